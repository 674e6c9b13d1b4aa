"""Measures `tileplan partition`: its engines, its speed, and its distance from Poplibs' recorded cycles.

Poplibs' planner needs a closed SDK, so no peer runs here.
"""

import csv
import json
import random
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import partition_steps
from common import ROOT, Bench, print_table

Case = tuple[str, list[object]]
F16 = ["--partials", "f16"]


@dataclass(frozen=True)
class Inputs:
    """Writes the files of generated cases."""

    folder: Path

    def write(self, stem: str, suffix: str, value: object) -> Path:
        path = self.folder / f"{stem}{suffix}"
        path.write_text(json.dumps(value))
        return path

    def convolution(self, batch: int, side: int, kernel: int, stride: int, inputs: int, outputs: int) -> Case:
        """Square, and padded so that the output's side is the input's over the stride."""
        output = side // stride
        layer = {
            "id": 0,
            "operator_type": "Conv",
            "equation": "O[b][k][oy][ox]+=W[k][c][fy][fx]*I[b][c][iy][ix]",
            "loop_dims": ["B", "K", "C", "OY", "OX", "FY", "FX"],
            "loop_sizes": [batch, outputs, inputs, output, output, kernel, kernel],
            "dimension_relations": [f"ix={stride}*ox+1*fx", f"iy={stride}*oy+1*fy"],
            "pr_loop_dims": ["IX", "IY"],
            "pr_loop_sizes": [side, side],
            "padding": [[kernel // 2] * 2] * 2,
            "operand_precision": {"W": 8, "I": 8, "O": 16, "O_final": 8},
        }
        name = f"B={batch}, {side}x{side}, {kernel}x{kernel} stride {stride}, {inputs} to {outputs}"
        return name, [self.write(f"conv-{batch}-{side}-{kernel}-{stride}-{inputs}-{outputs}", ".yaml", [layer])]

    def pinned(self, case: Case, units: int, *flags: object, target: str = "mk2") -> Case:
        """In one orientation, with one count of convolution units."""
        pins = self.write(f"units-{units}", ".json", {"swapOperands": False, "numAmpConvUnits": units})
        label = " ".join(map(str, [target, *flags]))
        return f"{case[0]}; {label}", [*case[1], "--target", target, "--vertices", "amp", "--constraints", pins, *flags]


def matmul(shape: str) -> Case:
    return shape, ["--matmul", shape]


def known_cases(inputs: Inputs) -> list[Case]:
    return [
        inputs.pinned(matmul("64x64x64"), 8, "--tiles", 16),
        inputs.pinned(matmul("512x512x512"), 8),
        inputs.pinned(matmul("1000x512x10000"), 8),
        inputs.pinned(matmul("3584x3584x3584"), 16, "--dtype", "f32"),
        inputs.pinned(matmul("4096x4096x4096"), 16, *F16, "--memory-limit", 65536),
        inputs.pinned(matmul("16x16384x64"), 8),
        inputs.pinned(matmul("384x64x384"), 16, *F16, "--groups", 16),
        inputs.pinned(inputs.convolution(4, 56, 3, 1, 64, 64), 8),
        inputs.pinned(inputs.convolution(8, 14, 3, 1, 256, 256), 16, *F16),
        inputs.pinned(inputs.convolution(4, 7, 3, 1, 512, 512), 8, target="mk1"),
        inputs.pinned(inputs.convolution(4, 224, 7, 2, 4, 64), 8),
    ]


def random_cases(inputs: Inputs, count: int) -> Iterator[Case]:
    """With both orientations and all counts of convolution units open."""
    rng = random.Random(0)
    for _ in range(count):
        if rng.random() < 0.5:
            name, arguments = matmul("x".join(str(round(2 ** rng.uniform(4, 12))) for _ in range(3)))
        else:
            shape = [rng.choice(sizes) for sizes in ([1, 2, 4, 8], [7, 14, 28, 56], [1, 3, 3, 5], [1, 1, 2])]
            name, arguments = inputs.convolution(*shape, *(2 ** rng.randint(4, 9) for _ in range(2)))
        arguments += ["--target", "mk2", "--off-chip", "--tiles", rng.choice([4, 64, 256, 1216, 1472])]
        arguments += ["--memory-proportion", rng.choice([0.01, 0.05, 0.2, 0.6])]
        yield name, arguments + rng.choice([[], F16, ["--dtype", "f32"]])


def solve(bench: Bench, arguments: list[object], engine: str = "auto") -> Any:
    return bench.run("partition", *arguments, "--engine", engine, "--threads", 1, "--time-limit", 60).result


def compare_engines(bench: Bench, inputs: Inputs) -> None:
    engines = ["exhaustive", "milp", "auto", "swap"]
    groups = {"the 11 known": known_cases(inputs), "random": list(random_cases(inputs, 300 if bench.full else 60))}
    results = {
        group: [{engine: solve(bench, arguments, engine) for engine in engines} for _, arguments in cases]
        for group, cases in groups.items()
    }
    print_table(
        "partition: the known optima (one thread)",
        ["case", "plans", "optimum", *(f"{engine}, ms" for engine in engines)],
        (
            [name, by["exhaustive"]["work"], by["exhaustive"]["objective"], *(by[e]["seconds"] * 1e3 for e in engines)]
            for (name, _), by in zip(groups["the 11 known"], results["the 11 known"], strict=True)
        ),
    )
    rows: list[list[object]] = []
    for group, cases in results.items():
        infeasible = sum(by["exhaustive"]["status"] == "infeasible" for by in cases)
        for engine in engines:
            seconds = [by[engine]["seconds"] for by in cases]
            proved = sum(by[engine]["status"] in ("optimal", "infeasible") for by in cases)
            equal = sum(by[engine]["objective"] == by["exhaustive"]["objective"] for by in cases)
            label = f"{group}: {len(cases)}, {infeasible} infeasible"
            rows.append([label, engine, proved, equal, statistics.median(seconds) * 1e3, max(seconds) * 1e3])
    header = ["cases", "engine", "proved", "equal to exhaustive", "median, ms", "slowest, ms"]
    print_table("partition: the engines against enumeration (one thread)", header, rows)


def measure_auto(bench: Bench, inputs: Inputs) -> None:
    large_convolution = inputs.convolution(32, 224, 3, 1, 64, 64)
    cases: list[Case] = [
        matmul("512x512x512"),
        ("4096x4096x4096, f16 partials", [*matmul("4096x4096x4096")[1], *F16]),
        large_convolution,
        ("4096x4096x4096, --front", [*matmul("4096x4096x4096")[1], "--front"]),
        ("resnet18", ["resnet18"]),
        ("mobilenetv2", ["mobilenetv2"]),
        ("transformer-block", ["transformer-block"]),
        ("resnet18, --front", ["resnet18", "--front"]),
        ("40960x4096x4096 on 14,720 tiles", [*matmul("40960x4096x4096")[1], "--tiles", 14720]),
        (f"{large_convolution[0]} on 14,720 tiles", [*large_convolution[1], "--tiles", 14720]),
        ("resnet18 on 14,720 tiles", ["resnet18", "--tiles", 14720]),
    ]
    rows = []
    for name, arguments in cases:
        runs = [bench.run("partition", *arguments, "--target", "mk2") for _ in range(5)]
        result = runs[0].result
        planning = statistics.median(run.result["seconds"] for run in runs)
        process = statistics.median(run.wall_seconds for run in runs)
        rows.append([name, len(result["layers"]), result["status"], planning * 1e3, process * 1e3, runs[0].peak_mib])
    header = ["work", "layers", "status", "planning, ms", "whole process, ms", "peak MiB"]
    print_table("partition: `auto` on Mk2 (median of 5 runs)", header, rows)


def compare_with_poplibs(bench: Bench) -> None:
    lines = (ROOT / "benchmarks/partition_recorded.csv").read_text().splitlines()
    recorded = list(csv.DictReader(line for line in lines if not line.startswith("#")))
    rows = []
    for target in ("mk1", "mk2"):
        ratios = [
            solve(bench, ["--matmul", f"{row['m']}x{row['k']}x{row['n']}", "--target", target])["objective"]
            / int(row[target])
            for row in recorded
        ]
        within = [sum(abs(ratio - 1) <= share for ratio in ratios) for share in (0.1, 0.15)]
        spread = [f"{ratio:.2f}" for ratio in (min(ratios), statistics.median(ratios), max(ratios))]
        rows.append([target, len(ratios), *spread, *within])
    header = ["target", "matmuls", "least", "median", "greatest", "within 10%", "within 15%"]
    print_table("partition: the model's optimum over the cycles that Poplibs recorded", header, rows)


def main() -> None:
    bench = Bench.from_arguments(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        compare_engines(bench, Inputs(Path(folder)))
        measure_auto(bench, Inputs(Path(folder)))
    compare_with_poplibs(bench)
    partition_steps.compare_with_poplibs(bench)


if __name__ == "__main__":
    main()
