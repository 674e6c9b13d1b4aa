"""Measures `tileplan explore`: the shipped space, a sweep for two networks, and memory against the number of chips.

The sweep needs exports/smollm2-23.onnx in the data folder, which network_exports.py makes. It has 8 chips, and
1,000 with --full.
"""

import csv
import json
import tempfile
from collections import Counter
from pathlib import Path

from common import Bench, Measured, measure, print_table

Rows = list[dict[str, str]]
SCALING = {"tie": {"buffer.bandwidth": "32 * array.D1"}, "scale": {"dram": {"area_per_port_bit": 0.004}}}
HEADER = ["sweep", "chips", "skipped", "open", "plans on the front", "CPU s", "peak MiB"]


def explore(bench: Bench, folder: Path, space: object, *flags: object) -> tuple[Measured, Rows]:
    """Sweeps on one thread, with a time limit that no plan meets."""
    table = folder / "points.csv"
    measured = measure([bench.binary, "explore", space, "--threads", 1, "--time-limit", 600, "-o", table, *flags])
    if measured.exit_code != 0:
        raise RuntimeError(measured.stderr or measured.stdout)
    with table.open() as file:
        return measured, list(csv.DictReader(file))


def front(rows: Rows) -> set[tuple[str, ...]]:
    """The distinct chips and totals on the front."""
    has_totals = any(row["workload"] == "total" and row["latency"] for row in rows)
    members = (row for row in rows if row["on_front"] == "true" and (row["workload"] == "total" or not has_totals))
    return {(row["chip"], row["latency"], row["energy"]) for row in members}


def summary(name: str, measured: Measured, rows: Rows) -> list[object]:
    chips = Counter(status for _, status in {(row["chip"], row["status"]) for row in rows})
    count, unproved = len({row["chip"] for row in rows}), chips["open"] + chips["feasible"]
    return [name, count, chips["beaten"], unproved, len(front(rows)), measured.cpu_seconds, measured.peak_mib]


def write_space(folder: Path, workloads: list[object], vary: dict[str, object]) -> Path:
    path = folder / "space.yaml"
    path.write_text(json.dumps({"hardware": "npu", "workloads": workloads, "vary": vary, **SCALING}))
    return path


def shipped(bench: Bench, folder: Path) -> None:
    measured, rows = explore(bench, folder, "edge-npu", "--write-hardware", folder)
    print_table("The shipped space", HEADER, [summary("edge-npu", measured, rows)])
    members = {(row["chip"], row["command"]): row for row in rows if row["on_front"] == "true"}
    same = 0
    for (chip, command), row in members.items():
        file = folder / (chip.replace("=", "-").replace(" ", "_") + ".yaml")
        alone = bench.run(*command.split(), "transformer-block", "--hardware", file, "--time-limit", 600).result
        same += all(alone["metrics"][figure] == float(row[figure]) for figure in ("area", "latency", "energy"))
    print(f"Planned alone from their written files, {same} of {len(members)} members give the same figures.\n")


def two_networks(bench: Bench, folder: Path) -> None:
    decoder = bench.data("exports/smollm2-23.onnx")
    if decoder is None:
        return
    step = {"input": str(decoder), "dim": {"sequence_length": 1, "past_sequence_length": 2047}}
    vary: dict[str, object] = {
        "array": ["32x32", "64x64"],
        "buffer.size": ["1MiB", "4MiB"],
        "dram.bandwidth": [64, 256],
    }
    if bench.full:
        vary = {
            "array": [f"{side}x{side // part}" for side in (8, 16, 32, 64, 128) for part in (2, 1)],
            "buffer.size": [f"{kib}KiB" for kib in (256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 8192)],
            "dram.bandwidth": [32, 48, 64, 96, 128, 192, 256, 384, 512, 1024],
        }
    space, records = write_space(folder, ["resnet18", step], vary), folder / "chips.jsonl"
    skipping = explore(bench, folder, space, "-o", records)
    print_table("ResNet-18 and a decoding step of SmolLM2", HEADER, [summary("two networks", *skipping)])
    # From the same records, so that only the skipped chips are planned.
    _, whole = explore(bench, folder, space, "-o", records, "--no-skip")
    print(f"With no chip skipped the front is {'the same' if front(whole) == front(skipping[1]) else 'DIFFERENT'}.\n")


def memory(bench: Bench, folder: Path) -> None:
    layer = {"id": 0, "operator_type": "Gemm", "equation": "O[k]+=I[c]*W[c][k]", "loop_dims": ["C", "K"]}
    layer |= {"loop_sizes": [8, 8], "operand_precision": {"W": 8, "I": 8, "O": 16, "O_final": 8}}
    rows = []
    for count in (100, 1000, 10_000) if bench.full else (100, 1000):
        vary: dict[str, object] = {"buffer.size": {"from": "1KiB", "to": f"{count}KiB", "step": "1KiB"}}
        rows.append(
            summary("one small layer", *explore(bench, folder, write_space(folder, [{"input": [layer]}], vary)))
        )
    print_table("Memory against the number of chips", HEADER, rows)


def main() -> None:
    bench = Bench.from_arguments(__doc__)
    for part in (shipped, memory, two_networks):
        with tempfile.TemporaryDirectory() as folder:
            part(bench, Path(folder))


if __name__ == "__main__":
    main()
