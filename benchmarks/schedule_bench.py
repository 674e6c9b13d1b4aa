"""Measures `tileplan schedule`: whole kernels, large files, the suite, long streams, and the greedy engine's growth.

rocRoller is no package, so the peer is its greedy rules as tileplan runs them. All cycles are the model's.
"""

import json
import re
import statistics
import tempfile
from pathlib import Path
from typing import Any

from common import ROOT, Bench, Measured, print_table
from schedule_kernels import Compiler, instruction_count, stream

STREAMS = ROOT / "tests/data/schedule"
MIXES = [
    ("gfx90a", "stage mma direct epilogue"),
    ("gfx90a", "fused fused fused fused"),
    ("gfx90a", "stage mma fused scalar"),
    ("gfx90a", "direct mma scalar fused"),
    ("gfx90a", "mma direct scalar epilogue"),
    ("gfx90a", "stage mma scalar direct"),
    ("gfx942", "stage mma fused epilogue"),
    ("gfx942", "mma direct scalar fused"),
    ("gfx942", "mma mma mma mma"),
]


def above(cycles: int, least: int) -> str:
    return f"{cycles / least - 1:.1%}"


def greedy_cycles(result: Any) -> tuple[int, int]:
    """Of `priority` with `linear-weighted`, and of the best pairing."""
    totals = [pairing["cycles"] for pairing in result["details"]["greedy"]]
    return totals[0], min(totals)


def kernels(bench: Bench) -> None:
    rows = []
    for path in sorted((STREAMS / "kernels").glob("*.s")):
        run = bench.run("schedule", path, "--time-limit=1", "--threads=1")
        result = run.result
        cycles = [result["metrics"]["input_cycles"], *greedy_cycles(result), result["objective"], result["lower_bound"]]
        rows.append([path.stem, len(result["plan"]["order"]), *cycles, result["status"], run.cpu_seconds])
    header = ["loop", "instructions", "input", "priority with linear-weighted", "best greedy", "auto", "bound"]
    print_table(
        "schedule: compiled kernels, in model cycles, on one thread for 1 s", [*header, "status", "CPU s"], rows
    )


def large_file(kernel: str, least_instructions: int, least_lines: int) -> str:
    """A kernel whose loop is unrolled, and whose last block is repeated with a label before each copy."""
    head, rest = kernel.split(".LBB0_2:", 1)
    comment, rest = rest.split("\n", 1)
    branch = re.search(r"\ts_cbranch_\w+ .LBB0_2\n", rest)
    assert branch is not None
    body, tail = rest[: branch.start()], rest[branch.start() :]
    loop = body * -(-least_instructions // instruction_count(body))
    end = tail.index("\ts_endpgm")
    start = tail.index("\n", tail.rindex("\n.LBB", 0, end) + 1) + 1
    stores = tail[start:end] + "\ts_waitcnt 0\n\ts_nop 7\n"
    copies = range(-(-least_lines // stores.count("\n")))
    epilogue = "".join(f"\ts_cbranch_execz .Lcopy{copy}\n.Lcopy{copy}:\n{stores}" for copy in copies)
    return f"{head}.LBB0_2:{comment}\n{loop}{tail[:start]}{stores}{epilogue}{tail[end:]}"


def large_files(bench: Bench) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for kernel in sorted((STREAMS / "kernels").glob("*.s")):
            path, text = Path(folder, kernel.name), large_file(kernel.read_text(), 2_000, 100_000)
            path.write_text(text)
            listed = bench.run("schedule", path, "--list")
            run = bench.run("schedule", path, "--threads=1", "--output", Path(folder, "out.s"))
            result = run.result
            cycles = [result["metrics"]["input_cycles"], result["objective"], result["lower_bound"]]
            sizes = [text.count("\n"), len(result["plan"]["order"])]
            usage = [run.cpu_seconds, round(run.peak_mib)]
            rows.append([kernel.stem, *sizes, listed.cpu_seconds, *cycles, above(cycles[1], cycles[2]), *usage])
    header = ["unrolled from", "lines", "instructions in the loop", "--list CPU s", "input", "auto", "bound"]
    title = "schedule: large files, in model cycles, on one thread for 10 s"
    print_table(title, [*header, "above the bound", "CPU s with the output", "MiB"], rows)


def suite(bench: Bench) -> None:
    rows, excesses = [], []
    for case in json.loads((STREAMS / "suite.json").read_text())["cases"]:
        arguments = [STREAMS / f"streams-{case['arch']}.json", "--streams", ",".join(case["streams"])]
        arguments += [f"--{name}={case[name]['latency']},{case[name]['capacity']}" for name in ("vmem", "lds")]
        runs = [bench.run("schedule", *arguments, "--engine", engine) for engine in ("auto", "search", "milp")]
        optimum, result = case["optimum"], runs[0].result
        times = [
            run.wall_seconds if run.result["objective"] == run.result["lower_bound"] == optimum else "not proved"
            for run in runs
        ]
        default, best = greedy_cycles(result)
        excesses.append(default / optimum - 1)
        size = f"{case['arch']}, {len(case['streams'])}, {len(case['order'])}"
        rows.append([size, default, best, optimum, result["metrics"]["strict_cycles"], *times])
    header = ["chip, streams, instructions", "priority with linear-weighted", "best greedy", "optimum", "strict count"]
    print_table("schedule: the suite, in model cycles", [*header, "auto s", "search s", "milp s"], rows)
    print(f"Priority with linear-weighted is {statistics.mean(excesses):.1%} above the optimum on average.\n")


def run_mix(bench: Bench, compiler: Compiler, chip: str, loops: str, length: int) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{loop}.s") for loop in loops.split()]
        for path in paths:
            path.write_text(stream(compiler, path.stem, chip, length))
        return bench.run("schedule", *paths, "--independent")


def real_length(bench: Bench) -> None:
    compiler = Compiler.find()
    if compiler is None:
        print("Skipped: streams of real length, since llc is not installed.\n")
        return
    rows = []
    for (chip, loops), length in [*((mix, 250) for mix in MIXES), *((mix, 2500) for mix in MIXES[:2])]:
        if not compiler.knows(chip):
            print(f"Skipped: {loops}, since llc {compiler.version} does not know {chip}.\n")
            continue
        run = run_mix(bench, compiler, chip, loops, length)
        result = run.result
        cycles, bound = result["objective"], result["lower_bound"]
        totals = [*greedy_cycles(result), cycles, result["metrics"]["strict_cycles"], bound]
        size = len(result["plan"]["order"])
        rows.append([f"{chip}: {loops}", size, *totals, above(cycles, bound), run.wall_seconds, round(run.peak_mib)])
    header = ["streams", "instructions", "priority with linear-weighted", "best greedy", "auto", "strict count"]
    title = f"schedule: unrolled loops from llc {compiler.version}, in model cycles, with a limit of 10 s"
    print_table(title, [*header, "bound", "above the bound", "s", "MiB"], rows)


def greedy_growth(bench: Bench) -> None:
    """The seven compiled streams, each repeated. The time is the whole command's, with its JSON result."""
    compiled = json.loads((STREAMS / "streams-gfx90a.json").read_text())
    length = sum(len(one["instructions"]) for one in compiled["streams"])
    flags = ["--independent", "--machine=gfx90a", "--engine=greedy", "--time-limit=60"]
    rows = []
    for wanted in [10_000, 100_000, 200_000, *([999_000] if bench.full else [])]:
        repeats = -(-wanted // length)
        streams = [{**one, "instructions": one["instructions"] * repeats} for one in compiled["streams"]]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "all.json").write_text(json.dumps({**compiled, "streams": streams}))
            for one in streams:
                Path(folder, f"{one['name']}.s").write_text("".join(f"{i['asm']}\n" for i in one["instructions"]))
            for kind, pattern in (("JSON", "*.json"), ("assembly", "*.s")):
                inputs = sorted(Path(folder).glob(pattern))
                run = bench.run("schedule", *inputs, *flags)
                size = repeats * length
                rows.append([size, kind, run.wall_seconds, 1e6 * run.wall_seconds / size, round(run.peak_mib)])
    header = ["instructions", "input", "s", "µs per instruction", "MiB"]
    print_table("schedule: the greedy engine, reading and writing included", header, rows)


if __name__ == "__main__":
    settings = Bench.from_arguments(__doc__)
    kernels(settings)
    large_files(settings)
    suite(settings)
    real_length(settings)
    greedy_growth(settings)
