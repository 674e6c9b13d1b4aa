"""Speed of pricing, growth with size, and the layouts found by `tileplan critical-path`.

The original program is not a package, so its figures are the recorded ones of the data folder.
"""

import statistics
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from common import Bench, gap, print_table, records

REPEATS = 9
Block = tuple[int, int, int, int]


def pricing(bench: Bench, folder: Path, expected: list[Any]) -> None:
    record = next(r for r in expected if r["kind"] == "eval" and (r["input"], r["grid"]) == ("s1_16x16.csv", [16, 16]))
    runs = [bench.run("critical-path", folder / record["input"], "--grid", "16x16") for _ in range(REPEATS)]
    seconds, mib = statistics.median(run.wall_seconds for run in runs), max(run.peak_mib for run in runs)
    original = record["original"]
    print_table(
        f"critical-path: s1_16x16.csv on 16x16 with all transports (whole process, median of {REPEATS})",
        ["program", "seconds", "peak MiB"],
        [
            ["tileplan", seconds, mib],
            ["the original, as recorded (CPU seconds, MB)", original["cpu_s"], original["peak_mb"]],
            ["ratio", original["cpu_s"] / seconds, original["peak_mb"] / mib],
        ],
    )


def chain() -> Iterator[Block]:
    """One block in each level. An odd number of them ends with a diagonal block."""
    node = 0
    while True:
        yield node, node, 16, 16
        yield node, node + 1, 16, 16
        node += 1


def dissection(rows: range, cols: range) -> Iterator[tuple[int, int]]:
    """A mesh's points in nested dissection order."""
    if len(rows) * len(cols) <= 2:
        yield from ((row, col) for row in rows for col in cols)
    elif len(rows) >= len(cols):
        middle = len(rows) // 2
        yield from dissection(rows[:middle], cols)
        yield from dissection(rows[middle + 1 :], cols)
        yield from ((rows[middle], col) for col in cols)
    else:
        yield from ((row, col) for col, row in dissection(cols, rows))


def write_stencil(path: Path, side: int) -> None:
    """The 5-point stencil on a square mesh."""
    number = {point: index for index, point in enumerate(dissection(range(side), range(side)), start=1)}
    pairs = [(own, number.get(near)) for (row, col), own in number.items() for near in ((row + 1, col), (row, col + 1))]
    lines = [f"{max(own, near)} {min(own, near)}\n" for own, near in pairs if near]
    banner = f"%%MatrixMarket matrix coordinate pattern symmetric\n{len(number)} {len(number)} {len(lines)}\n"
    path.write_text(banner + "".join(lines))


def growth(bench: Bench) -> None:
    rows: list[list[object]] = []

    def measure(name: str, path: Path, *flags: object) -> None:
        run = bench.run("critical-path", path, "--grid", "16x16", *flags)
        blocks, levels = (run.result["metrics"][count] for count in ("dag_nodes", "dag_levels"))
        per_block = [run.wall_seconds / blocks * 1e6, run.peak_mib * 2**20 / blocks]
        rows.append([name, blocks, levels, run.wall_seconds, run.cpu_seconds, run.peak_mib, *per_block])

    with tempfile.TemporaryDirectory() as scratch:
        matrix, blocks = Path(scratch, "stencil.mtx"), Path(scratch, "blocks.csv")
        for side in (180, 560, *([1750] if bench.full else [])):
            write_stencil(matrix, side)
            bench.run("critical-path", matrix, "--factor", "--grid", "1x1", "--output", blocks, "--time-limit", 600)
            measure(f"{side}x{side} stencil, block CSV", blocks)
            measure(f"{side}x{side} stencil, `--factor`", matrix, "--factor")
        for count in (100_001, 1_000_001, *([10_000_001] if bench.full else [])):
            lines = (f"{col},{row},0,{width},{height}\n" for col, row, width, height in islice(chain(), count))
            blocks.write_text("".join(lines))
            measure("one chain", blocks)
    print_table(
        "critical-path: growth with size (16x16, all transports, JSON output)",
        ["input", "blocks", "levels", "seconds", "CPU seconds", "peak MiB", "µs a block", "bytes a block"],
        rows,
    )


def whole_solve(bench: Bench) -> None:
    rows: list[list[object]] = []
    with tempfile.TemporaryDirectory() as scratch:
        matrix = Path(scratch, "mesh.mtx")
        for side in (316, 1000):
            points = range(1, side * side + 1)
            lines = [f"{at} {at - 1}\n" for at in points if at % side != 1] + [
                f"{at} {at - side}\n" for at in points[side:]
            ]
            banner = f"%%MatrixMarket matrix coordinate pattern symmetric\n{len(points)} {len(points)} {len(lines)}\n"
            matrix.write_text(banner + "".join(lines))
            flags = ["--ordering", "amd", "--solve", "both", "--grid", "16x16", "--time-limit", 600]
            run = bench.run("critical-path", matrix, *flags)
            rows.append(
                [len(points), run.result["metrics"]["dag_nodes"], run.wall_seconds, run.cpu_seconds, run.peak_mib]
            )
    print_table(
        "critical-path: a 2-D mesh ordered, factored and priced in both solves (16x16, all transports, JSON output)",
        ["points", "blocks in both solves", "seconds", "CPU seconds", "peak MiB"],
        rows,
    )


def layouts(bench: Bench, folder: Path, expected: list[Any]) -> None:
    proved: list[list[object]] = []
    unproved: list[list[object]] = []
    for record in (r for r in expected if r["kind"] == "assign"):
        grid, total = "{}x{}".format(*record["grid"]), record["total"].replace("_", "-")
        flags = ["--grid", grid, "--transport", record["transport"], "--total", total, "--layout", record["mode"]]
        arguments = ["critical-path", folder / record["input"], *flags]
        case = f"{Path(record['input']).stem} {grid} {record['transport']} {total} {record['mode']}"
        run = bench.run(*arguments, "--time-limit", 5)
        result = run.result
        to_best = f"{result['objective'] / record['best_s']:.4f}"
        if record["proof"] != "none":
            milp = bench.run(*arguments, "--engine", "milp", "--time-limit", 30)
            timed = [result["status"], run.wall_seconds, milp.result["status"], milp.wall_seconds]
            proved.append([case, to_best, *timed])
        else:
            plain_gap = 1 - record["lower_bound_s"] / result["objective"]
            gains = [record[start] / result["objective"] for start in ("cyclic_s", "one_rank_s")]
            seeds = [bench.run(*arguments, "--time-limit", 5, "--seed", seed).result for seed in range(1, 5)]
            times = [other["objective"] for other in (result, *seeds)]
            shares = [gap(result), plain_gap, max(times) / min(times) - 1]
            unproved.append([case, to_best, *gains, *(f"{share:.1%}" for share in shares)])
    print_table(
        "critical-path: layouts with a recorded optimum",
        ["case", "time / optimum", "`auto`", "seconds", "`milp`, 30 s limit", "seconds"],
        proved,
    )
    print_table(
        "critical-path: other layouts (`auto`, 5 s; gains are in the model)",
        ["case", "time / best known", "gain over cyclic", "gain over one rank", "gap", "plain gap", "five seeds apart"],
        unproved,
    )


def main() -> None:
    bench = Bench.from_arguments(__doc__)
    path = bench.data("critical-path/expected.jsonl")
    if path:
        pricing(bench, path.parent, records(path))
    growth(bench)
    whole_solve(bench)
    if path:
        layouts(bench, path.parent, records(path))


if __name__ == "__main__":
    main()
