"""Measures `tileplan place` beside its peers.

The default run gives the peers and the many open cases shorter limits, and says so in each table.
--full uses 10 s throughout and all 44 pool runs.
"""

import csv
import json
import os
import random
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import place_families
from common import Bench, has_peer, measure, print_table, records

HARD_SET = "ABCDEFGHIJK"
CAPACITY = 1_048_576
THREADS = os.cpu_count() or 1
PEERS = Path(__file__).with_name("place_peers.py")


def recorded(folder: Path) -> dict[str, dict[str, str]]:
    with (folder / "baselines.csv").open() as file:
        return {row["instance"]: row for row in csv.DictReader(file)}


def hard_name(letter: str) -> str:
    return f"minimalloc/{letter}.{CAPACITY}.csv"


def excess(result: Any, least: int) -> float:
    """In per cent."""
    return float(100 * (result["objective"] / least - 1))


def fitting(bench: Bench, folder: Path) -> None:
    rows: list[list[Any]] = []
    for letter in HARD_SET:
        path = folder / hard_name(letter)
        runs = [bench.run("place", path, "--capacity", CAPACITY, "--threads", 1, "--seed", seed) for seed in range(5)]
        seconds = [run.cpu_seconds for run in runs]
        theirs = float(recorded(folder)[hard_name(letter)]["minimalloc_cpu_s"])
        rows.append([letter, sum(run.exit_code == 0 for run in runs), statistics.median(seconds), max(seconds), theirs])
    rows.append(["all", *(sum(row[column] for row in rows) for column in range(1, 5))])
    header = ["input", "fits, of 5 seeds", "median CPU s", "worst CPU s", "MiniMalloc CPU s (recorded)"]
    print_table("A to K at 1,048,576 bytes, one thread", header, rows)


def minimising(bench: Bench, folder: Path) -> None:
    packages = {"omnimalloc": ("omnimalloc", "omnimalloc"), "vela": ("ethosu", "ethos-u-vela")}
    peers = [peer for peer, package in packages.items() if has_peer(*package)]
    peer_seconds, vela_seconds = (10, 60) if bench.full else (1, 4)
    rows = []
    for letter in HARD_SET:
        path = folder / hard_name(letter)
        result = bench.run("place", path).result
        row = [letter, result["status"], result["objective"], result["lower_bound"], result["seconds"]]
        for peer in peers:
            # Vela has no time limit of its own.
            run = measure(
                [
                    "timeout",
                    vela_seconds if peer == "vela" else 120,
                    sys.executable,
                    PEERS,
                    peer,
                    path,
                    peer_seconds,
                    THREADS,
                ]
            )
            row.append(run.result["peak"] if run.exit_code == 0 else "no plan in time")
        rows.append([*row, int(recorded(folder)[hard_name(letter)]["supermalloc_peak"])])
    names = {"omnimalloc": f"omnimalloc, {peer_seconds} s", "vela": f"Vela, up to {vela_seconds} s"}
    header = ["input", "status", "peak", "bound", "s", *(names[peer] for peer in peers), "omnimalloc, 10 s (recorded)"]
    print_table(f"A to K, minimising for 10 s on {THREADS} threads", header, rows)


def traces(bench: Bench, folder: Path) -> None:
    limit, rows = 10 if bench.full else 2, []
    for name, known in recorded(folder).items():
        if name.startswith("traces/"):
            run = bench.run("place", folder / name, "--time-limit", limit)
            result, best = run.result, int(known["best_known"])
            figures = [result["objective"], best, excess(result, result["lower_bound"]), run.wall_seconds, run.peak_mib]
            rows.append([Path(name).stem, int(known["buffers"]), result["status"], *figures])
    header = ["trace", "buffers", "status", "peak", "best known (recorded)", "% over bound", "wall s", "MiB"]
    print_table(f"Traces, {limit} s", header, rows)


def million(bench: Bench, scratch: Path) -> None:
    rng, path, stored = random.Random(0), scratch / "million.csv", scratch / "million.json"
    lifetimes: dict[str, Callable[[], int]] = {
        "heavy-tailed": lambda: min(int(20 * rng.paretovariate(1.1)), 1_000_000),
        "exponential": lambda: 1 + int(rng.expovariate(1 / 50)),
    }
    rows = []
    for name, lifetime in lifetimes.items():
        with path.open("w") as file:
            file.write("id,lower,upper,size\n")
            for index in range(1_000_000):
                file.write(f"{index},{index},{index + lifetime()},{int(2 ** rng.uniform(6, 20))}\n")
        for limit in (0, 2):
            run = bench.run("place", path, "--time-limit", limit)
            stored.write_text(run.stdout)
            passes = measure([bench.binary, "check", stored]).exit_code == 0
            over = excess(run.result, run.result["lower_bound"])
            rows.append([name, limit, over, run.wall_seconds, run.cpu_seconds, run.peak_mib, passes])
    header = ["lifetimes", "--time-limit", "% over bound", "wall s", "CPU s", "MiB", "`check` passes"]
    print_table("A million generated buffers", header, rows)


def integer_model(bench: Bench, folder: Path, scratch: Path) -> None:
    lines, rows = (folder / hard_name("A")).read_text().splitlines(keepends=True), []
    for count in (20, 30, 50):
        (scratch / "rows.csv").write_text("".join(lines[: count + 1]))
        run = bench.run("place", scratch / "rows.csv", "--engine", "milp")
        rows.append([count, run.result["status"], run.result["objective"], run.wall_seconds])
    print_table("`milp` on the first rows of A", ["rows", "status", "peak", "wall s"], rows)


def pool_records(bench: Bench, folder: Path, scratch: Path) -> None:
    rows = []
    for record in records(folder / "pools.jsonl"):
        (scratch / "pools.yaml").write_text(json.dumps(record["pools"]))
        (scratch / "buffers.json").write_text(json.dumps(record.get("buffers")))
        path = folder / record["input"] if "input" in record else scratch / "buffers.json"
        result = bench.run("place", path, "--pools", scratch / "pools.yaml").result
        figures = [result["objective"], result["lower_bound"], result["seconds"], record["best"], record["proved"]]
        rows.append([record["id"], result["status"], *("-" if figure is None else figure for figure in figures)])
    print_table("Pools, 10 s", ["case", "status", "cycles", "bound", "s", "recorded", "recorded as proved"], rows)


def pools_on_hard_set(bench: Bench, folder: Path, scratch: Path) -> None:
    settings = [(share, is_random) for share in (50, 75) for is_random in (False, True)]
    gaps: dict[tuple[int, bool], list[float]] = {setting: [] for setting in settings}
    for index, letter in enumerate(HARD_SET):
        title, *lines = (folder / hard_name(letter)).read_text().splitlines()
        load = int(recorded(folder)[hard_name(letter)]["max_load"])
        chosen = settings if bench.full else [settings[index // 2 % 4]] * (index % 2 == 0)
        for share, is_random in chosen:
            rng = random.Random(letter)
            table = [f"{title},accesses", *(f"{line},{rng.randint(2, 10) if is_random else 2}" for line in lines)]
            (scratch / "buffers.csv").write_text("\n".join(table))
            fast = {"name": "sram", "capacity": load * share // 100, "bytes_per_cycle": 16}
            (scratch / "pools.yaml").write_text(json.dumps([fast, {"name": "dram", "bytes_per_cycle": 2.3}]))
            result = bench.run("place", scratch / "buffers.csv", "--pools", scratch / "pools.yaml").result
            gaps[share, is_random].append(excess(result, result["lower_bound"]))
    groups = {f"{share}%, {'2 to 10' if is_random else '2'}": found for (share, is_random), found in gaps.items()}
    groups["all"] = [gap for found in gaps.values() for gap in found]
    rows = [[name, len(found), found.count(0), statistics.mean(found), max(found)] for name, found in groups.items()]
    header = ["SRAM share of max load, accesses", "runs", "proved", "mean % over bound", "worst"]
    print_table("Pools on A to K, 10 s" + ("" if bench.full else ", 6 of the 44 runs"), header, rows)


def families(bench: Bench, scratch: Path) -> None:
    limit = 5
    cells: dict[str, list[str]] = {}
    found = []
    for family, _, case in place_families.cases(seed=0):
        case.write(scratch / "case.csv")
        result = bench.run("place", scratch / "case.csv", "--time-limit", limit).result
        if not result["lower_bound"] <= case.optimum <= result["objective"]:
            raise RuntimeError(f"{family}: the optimum {case.optimum} is outside the reported range")
        is_proved, over = result["status"] == "optimal", excess(result, case.optimum)
        cells.setdefault(family, []).append(f"{result['seconds']:.2f} s" if is_proved else f"+{over:.1f}%")
        found.append((is_proved, over))
    header = ["family", *(f"{count:,}" for count in place_families.SIZES)]
    title = f"Generated families, {limit} s: time to a proof, or excess over the optimum"
    print_table(title, header, [[family, *row] for family, row in cells.items()])
    proved, worst = sum(is_proved for is_proved, _ in found), max(over for _, over in found)
    print(f"Proved: {proved} of {len(found)}. Worst excess: {worst:.1f}%.\n")


def main() -> None:
    bench = Bench.from_arguments(__doc__)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if folder := bench.data("place"):
            fitting(bench, folder)
            minimising(bench, folder)
            traces(bench, folder)
            integer_model(bench, folder, scratch)
            pool_records(bench, folder, scratch)
            pools_on_hard_set(bench, folder, scratch)
        million(bench, scratch)
        families(bench, scratch)


if __name__ == "__main__":
    main()
