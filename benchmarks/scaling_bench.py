"""Where HiGHS and enumeration stop scaling.

Runs the suite of small layers, on which both finish. Then it grows a seeded input of each planner, and gives
the largest size that each exact engine proves within the time limit, and the first that it does not.
"""

import json
import random
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from common import ROOT, Bench, print_table, records

ENGINES = ["milp", "exhaustive", "auto"]
Case = dict[str, object]


@dataclass(frozen=True)
class Ladder:
    """Inputs of one planner, from small to large."""

    planner: str
    measure: str
    sizes: Sequence[int]
    case: Callable[[int, Path], Case]


def convolution(objective: str, factors: int, folder: Path) -> Case:
    """A 3x3 convolution whose loops have this many prime factors left after the array's 32 x 32 unrolling."""
    sizes = {"K": 32, "C": 32, "OY": 1, "OX": 1, "FY": 3, "FX": 3}
    growth = [("OX", 7), ("OY", 7), *[(dim, 2) for dim in ("K", "C", "OX", "OY")] * 5]
    for dim, factor in growth[: factors - 2]:
        sizes[dim] *= factor
    layer = {
        "id": 0,
        "operator_type": "Conv",
        "equation": "O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]",
        "loop_dims": list(sizes),
        "loop_sizes": list(sizes.values()),
        "dimension_relations": ["ix=1*ox+1*fx", "iy=1*oy+1*fy"],
        "operand_precision": {"W": 8, "I": 8, "O": 16, "O_final": 8},
    }
    (folder / "layer.yaml").write_text(json.dumps([layer]))
    return {"input": "layer.yaml", "hardware": "systolic", "mapping": "systolic", "objective": objective}


def buffers(count: int, folder: Path) -> Case:
    """Random sizes and lifetimes, with about six buffers live at a time."""
    rng = random.Random(count)
    starts = [rng.randrange(count) for _ in range(count)]
    rows = [f"b{i},{start},{start + rng.randint(2, 10)},{rng.randint(1, 100)}\n" for i, start in enumerate(starts)]
    (folder / "buffers.csv").write_text("id,lower,upper,size\n" + "".join(rows))
    return {"input": "buffers.csv"}


def matmul(tiles: int, _: Path) -> Case:
    """A square matmul with about 100 x 100 outputs for each tile."""
    side = round(100 * tiles**0.5)
    return {"matmul": f"{side}x{side}x{side}", "target": "mk2", "tiles": tiles}


def streams(instructions: int, folder: Path) -> Case:
    """Three streams of loads and arithmetic, in which each instruction reads one of the two results before it."""
    rng = random.Random(instructions)

    def instruction(index: int) -> dict[str, object]:
        kind = rng.choice(["valu", "valu", "trans", "lds_read", "vmem_read"])
        return {"asm": kind, "class": kind, "defs": [f"v{index + 2}"], "uses": [f"v{index + rng.randrange(2)}"]}

    listed = [{"name": name, "instructions": [instruction(i) for i in range(instructions // 3)]} for name in "abc"]
    (folder / "streams.json").write_text(json.dumps({"arch": "gfx90a", "streams": listed}))
    return {"input": "streams.json"}


def factor(supernodes: int, folder: Path) -> Case:
    """A random block factor with up to three blocks under each diagonal one, laid out on a 2 x 2 grid."""
    rng = random.Random(supernodes)
    widths = [rng.randint(8, 128) for _ in range(supernodes)]
    rows = []
    for col, width in enumerate(widths):
        below = range(col + 1, min(col + 8, supernodes))
        for row in [col, *sorted(rng.sample(below, min(3, len(below))))]:
            rows.append(f"{col},{row},0,{width},{width if row == col else rng.randint(1, widths[row])}\n")
    (folder / "blocks.csv").write_text("".join(rows))
    return {"input": "blocks.csv", "grid": "2x2", "layout": "grid", "transport": "two-sided"}


LADDERS = [
    Ladder("map", "prime loop factors, for energy", range(4, 24, 2), partial(convolution, "energy")),
    Ladder("map", "prime loop factors, for latency", range(4, 24, 2), partial(convolution, "latency")),
    Ladder("place", "buffers", [6, 8, 10, 12, 16, 24, 48, 100, 200, 400, 1000], buffers),
    Ladder("partition", "tiles", [4**power for power in range(2, 11)], matmul),
    Ladder("schedule", "instructions", [9, 12, 15, 18, 21, 24, 30, 45, 60, 90, 150, 300], streams),
    Ladder("critical-path", "supernodes", [4, 6, 8, 10, 12, 14, 16, 24, 32, 48, 64], factor),
]


def run_suite(bench: Bench, suite: Path, *flags: object) -> tuple[Any, list[Any]]:
    """The summary and the records. One run at a time, so that none slows another."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "runs.jsonl"
        summary = bench.run("bench", suite, "--threads", 1, "--output", output, *flags).result
        runs = records(output)
    if faults := summary["disagreements"] + [run["error"] for run in runs if run["error"]]:
        raise RuntimeError(f"{suite}: {faults}")
    return summary, runs


def climb(bench: Bench, ladder: Ladder, seconds: int) -> list[str]:
    """For each engine, how far it gets before its first size without a proof."""
    reached = dict.fromkeys(ENGINES, "none")
    climbing = list(ENGINES)
    for size in ladder.sizes:
        if not climbing:
            break
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            case = {"planner": ladder.planner, "engine": climbing, **ladder.case(size, folder)}
            (folder / "suite.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in case.items()))
            _, runs = run_suite(bench, folder / "suite.toml", "--time-limit", seconds)
        for run in runs:
            if run["status"] in ("optimal", "infeasible"):
                # A plan that meets the formula bound says nothing of how far the engine's own proof reaches.
                by = " (by formula)" if run["bound_by"] == "formula" else ""
                reached[run["engine"]] = f"{size:,} in {run['seconds'] * 1e3:,.1f} ms{by}"
            else:
                reached[run["engine"]] += f"; not {size:,}"
                climbing.remove(run["engine"])
    return [reached[engine] + ("; the largest tried" if engine in climbing else "") for engine in ENGINES]


def main() -> None:
    bench = Bench.from_arguments(__doc__)
    summary, _ = run_suite(bench, ROOT / "benchmarks/small-layers.toml")
    fields = ["planner", "engine", "runs", "proved", "seconds", "time_ratio"]
    print_table(
        "The small layers: all engines agree (one thread)",
        ["planner", "engine", "runs", "proved", "seconds in all", "time over the fastest proof, geometric mean"],
        ([engine[field] for field in fields] for engine in summary["engines"]),
    )
    seconds = 60 if bench.full else 5
    print_table(
        f"Where each engine stops scaling: the largest size proved within {seconds} s (one thread, one input a size)",
        ["planner", "size", *ENGINES],
        ([ladder.planner, ladder.measure, *climb(bench, ladder, seconds)] for ladder in LADDERS),
    )


if __name__ == "__main__":
    main()
