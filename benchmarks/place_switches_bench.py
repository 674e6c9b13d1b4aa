"""Measures `tileplan place` with each strategy and pruning rule left out.

Every run has one thread and a work limit, so the tables are the same on any machine.
"""

import csv
import json
import random
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import place_families
from common import Bench, print_table
from place_peers import Row, read_rows

RULES = ["stacking", "backjumping", "nogoods", "symmetry", "failure-weights", "restarts"]
STRATEGIES = ["probe", "descent", "blocks", "reweigh", "windows"]
LARGE_STRATEGIES = ["probe", "blocks", "reweigh", "repack", "repair", "insertion"]
POOL_PARTS = ["prices", "local-search", "annealing"]

# The arguments of each run of a set of inputs.
Runs = list[list[object]]


def write(path: Path, rows: Sequence[Row]) -> Path:
    with path.open("w", newline="") as file:
        table = [(index, row.lower, row.upper, row.size) for index, row in enumerate(rows)]
        csv.writer(file).writerows([("id", "lower", "upper", "size"), *table])
    return path


def thinned(path: Path, scratch: Path) -> Path:
    """Without a tenth of the buffers."""
    rng = random.Random(path.name)
    return write(scratch / f"thinned-{path.name}", [row for row in read_rows(path) if rng.random() >= 0.1])


def jittered(path: Path, scratch: Path) -> Path:
    """With each size changed by up to a tenth, so that none match by design."""
    rng = random.Random(path.name)
    rows = [Row(row.lower, row.upper, round(row.size * rng.uniform(0.9, 1.1))) for row in read_rows(path)]
    return write(scratch / f"jittered-{path.name}", rows)


def level_load(seed: int, scratch: Path) -> Path:
    """The same load at all times, so that the optimum is often above it."""
    rng, rows, live, time = random.Random(seed), list[Row](), list[tuple[int, int]](), 0
    count, load = rng.choice([40, 150]), rng.choice([20, 100, 10_000])
    while len(rows) < count:
        while (free := load - sum(size for _, size in live)) > 0:
            live.append((time, rng.randint(1, min(free, load * 3 // 5))))
        time += 1
        is_last = len(rows) + len(live) >= count
        ends = [is_last or rng.random() < 0.45 for _ in live]
        rows += [Row(lower, time, size) for (lower, size), end in zip(live, ends, strict=True) if end]
        live = [entry for entry, end in zip(live, ends, strict=True) if not end]
    return write(scratch / f"level-{seed}.csv", rows)


def with_pools(path: Path, capacity: int, scratch: Path) -> list[object]:
    pools = scratch / f"{path.stem}.yaml"
    fast = {"name": "sram", "capacity": capacity, "bytes_per_cycle": 16}
    pools.write_text(json.dumps([fast, {"name": "dram", "bytes_per_cycle": 2.3}]))
    return [path, "--pools", pools, "--engine", "search"]


def table(bench: Bench, title: str, switches: Sequence[str], sets: dict[str, Runs], work: int) -> None:
    def cell(runs: Runs, without: list[str]) -> str:
        limits = ["--threads", 1, "--work-limit", work, "--time-limit", 3600]
        results: list[Any] = [bench.run("place", *run, *limits, *without).result for run in runs]
        proved = sum(result["status"] == "optimal" for result in results)
        over = statistics.mean(100 * (result["objective"] / result["lower_bound"] - 1) for result in results)
        return f"{proved}; {over:.2f}%; {sum(result['work'] for result in results) // 1000:,}"

    rows = [["nothing", *(cell(runs, []) for runs in sets.values())]]
    rows += [[f"`{name}`", *(cell(runs, ["--without", name]) for runs in sets.values())] for name in switches]
    header = ["Left out", *(f"{name} ({len(runs)})" for name, runs in sets.items())]
    print_table(f"{title}, work limit {work:,}: proved; mean excess over the bound; thousands of work", header, rows)


def main() -> None:
    bench = Bench.from_arguments(__doc__)
    folder = bench.data("place")
    if folder is None:
        return
    with tempfile.TemporaryDirectory() as name:
        scratch, hard = Path(name), sorted(folder.glob("minimalloc/?.*.csv"))
        small: dict[str, Runs] = {
            "A to K": [[path] for path in hard],
            "thinned": [[thinned(path, scratch)] for path in hard],
            "jittered": [[jittered(path, scratch)] for path in hard],
            "level loads": [[level_load(seed, scratch)] for seed in range(16)],
        }
        table(bench, "Small inputs", [*STRATEGIES, *RULES], small, 100_000)

        traces = [folder / f"traces/somas_{name}.csv" for name in ("resnet50", "tiny_bert", "pangu_2.6B")]
        generated: Runs = []
        for family, count, case in place_families.cases(seed=0):
            if count == 3000 and family in ("guillotine", "thinned", "aligned"):
                case.write(scratch / f"{family}.csv")
                generated.append([jittered(scratch / f"{family}.csv", scratch)])
        large: dict[str, Runs] = {
            "jittered traces": [[jittered(path, scratch)] for path in traces],
            "jittered families of 3,000": generated,
        }
        table(bench, "Large inputs", LARGE_STRATEGIES, large, 600_000)

        pools: dict[str, Runs] = {
            "A, D, H": [with_pools(hard[index], 700_000, scratch) for index in (0, 3, 7)],
            "level loads": [
                with_pools(path, sum(row.size for row in read_rows(path) if row.lower == 0), scratch)
                for path in (level_load(seed, scratch) for seed in range(6))
            ],
        }
        table(bench, "Pools, `--engine search`", POOL_PARTS, pools, 600_000)


if __name__ == "__main__":
    main()
