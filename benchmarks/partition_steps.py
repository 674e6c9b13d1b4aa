"""Holds `tileplan partition` against the convolutions that Poplibs recorded.

Each record is a whole training step, so it is priced as three layers and the rearrangements between them.
"""

import csv
import json
import statistics
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from common import ROOT, Bench, print_table

TILES = {"mk1": 1216, "mk2": 1472}
Pair = tuple[int, int]


@dataclass(frozen=True)
class Conv:
    """A grouped convolution in two dimensions. `inputs`, `outputs` and `kernel` are sizes by dimension."""

    batch: int
    groups: int
    in_channels: int
    out_channels: int
    inputs: Pair
    outputs: Pair
    kernel: Pair
    stride: int = 1
    dilation: int = 1

    def backward(self) -> "Conv":
        """The gradient of the inputs."""
        if self.kernel[1] > self.outputs[1] * self.stride:
            # As a convolution it would be nearly all padding, so it is the matmul of its positions by its taps.
            taps = self.in_channels * self.kernel[0] * self.kernel[1]
            return Conv(self.batch, self.groups, self.out_channels, taps, self.outputs, self.outputs, (1, 1))
        # The matrix unit skips the zeros that a stride puts between the gradient's positions. SLIC cannot.
        field = self.inputs if self.stride == 1 or self.groups > 1 else self.outputs
        inputs = self.outputs if self.stride == 1 else field
        return Conv(self.batch, self.groups, self.out_channels, self.in_channels, inputs, field, self.kernel)

    def weight_update(self) -> "Conv":
        """The gradient of the weights: the outputs' gradient is the kernel, and the batch is summed over."""
        exchanged = replace(self, batch=self.in_channels, in_channels=self.batch)
        return replace(exchanged, outputs=self.kernel, kernel=self.outputs, stride=1, dilation=self.stride)

    def rearranged_elements(self) -> list[int]:
        """The weights for the backward pass, both operands of the update, and the update into the weights."""
        weights = self.in_channels * self.out_channels * self.kernel[0] * self.kernel[1]
        inputs = self.batch * self.in_channels * self.inputs[0] * self.inputs[1]
        outputs = self.batch * self.out_channels * self.outputs[0] * self.outputs[1]
        return [self.groups * elements for elements in (weights, inputs, outputs, weights)]

    def layer(self, number: int) -> dict[str, Any]:
        """In ZigZag's workload format."""
        sizes = zip(self.inputs, self.outputs, self.kernel, strict=True)
        padding = [max(0, (out - 1) * self.stride + (taps - 1) * self.dilation + 1 - size) for size, out, taps in sizes]
        return {
            "id": number,
            "operator_type": "Conv",
            "equation": "O[b][g][k][oy][ox]+=W[g][k][c][fy][fx]*I[b][g][c][iy][ix]",
            "loop_dims": ["B", "G", "K", "C", "OY", "OX", "FY", "FX"],
            "loop_sizes": [self.batch, self.groups, self.out_channels, self.in_channels, *self.outputs, *self.kernel],
            "dimension_relations": [f"i{d}={self.stride}*o{d}+{self.dilation}*f{d}" for d in "yx"],
            "pr_loop_dims": ["IY", "IX"],
            "pr_loop_sizes": list(self.inputs),
            "padding": [[total - total // 2, total // 2] for total in padding],
            "operand_precision": {"W": 16, "I": 16, "O": 32, "O_final": 16},
            "operand_source": {"W": number, "I": number},
        }


def rearrangement_cycles(elements: int, tiles: int) -> int:
    """Regrouping a tile's share is the manual's `X` and `copy`; laying it out anew is its `expand`."""
    share = -(-elements // tiles)
    exchange = -(-share // 2)
    return exchange + 400 + 12 * -(-share // 24) + -(-3 * (exchange + share) // 2)


def recorded() -> list[tuple[dict[str, str], Conv]]:
    lines = (ROOT / "benchmarks/partition_recorded_convolutions.csv").read_text().splitlines()

    def conv(row: dict[str, str]) -> Conv:
        batch, groups, ins, outs = (int(row[key]) for key in ("batch", "groups", "in_channels", "out_channels"))
        inputs, outputs, kernel = ((int(row[f"{key}_y"]), int(row[f"{key}_x"])) for key in ("in", "out", "kernel"))
        return Conv(batch, groups, ins, outs, inputs, outputs, kernel, int(row["stride"]))

    return [(row, conv(row)) for row in csv.DictReader(line for line in lines if not line.startswith("#"))]


def step_ratios(bench: Bench, target: str, *flags: object) -> list[float]:
    """For each record, the model's cycles over the recorded ones."""
    records = recorded()
    passes = [each for _, conv in records for each in (conv, conv.backward(), conv.weight_update())]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "steps.yaml")
        path.write_text(json.dumps([each.layer(number) for number, each in enumerate(passes)]))
        layers = bench.run("partition", path, "--target", target, "--time-limit", 600, *flags).result["layers"]
    ratios = []
    for index, (row, conv) in enumerate(records):
        cycles = sum(layer["objective"] for layer in layers[3 * index : 3 * index + 3])
        cycles += sum(rearrangement_cycles(elements, TILES[target]) for elements in conv.rearranged_elements())
        ratios.append(cycles / int(row[target]))
    return ratios


def kind_of(conv: Conv) -> str:
    return "depthwise" if conv.groups > 1 else "few channels" if conv.in_channels < 16 else "others"


def compare_with_poplibs(bench: Bench) -> None:
    records = recorded()
    ratios = {target: step_ratios(bench, target) for target in TILES}
    print_table(
        "partition: a training step in the model over the cycles that Poplibs recorded",
        ["record", *TILES],
        ([row["name"], *(f"{ratios[target][i]:.2f}" for target in TILES)] for i, (row, _) in enumerate(records)),
    )
    rows: list[list[object]] = []
    for target in TILES:
        for kind in ("depthwise", "few channels", "others", "all"):
            own = [r for r, (_, conv) in zip(ratios[target], records, strict=True) if kind in (kind_of(conv), "all")]
            spread = [f"{ratio:.2f}" for ratio in (min(own), statistics.median(own), max(own))]
            rows.append([target, kind, len(own), *spread, sum(abs(ratio - 1) <= 0.25 for ratio in own)])
    header = ["target", "kind", "records", "least", "median", "greatest", "within 25%"]
    print_table("partition: those ratios by kind of layer", header, rows)


if __name__ == "__main__":
    compare_with_poplibs(Bench.from_arguments(__doc__))
