"""Runs models, with and without our plans, on the real TensorFlow Lite Micro runtime."""

import argparse
import csv
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tflite_micro import runtime

from common import ROOT, print_table
from micro_builder import schema
from micro_models import random_model, with_random_plan

ARENA_BYTES = 16 << 20
OVERLAP = ["--share", "overlap", "--kernels", "reference"]
SETTINGS = {
    "default": [],
    "in-place": ["--share", "in-place", "--kernels", "reference"],
    "overlap": OVERLAP,
    "kept": ["--share", "in-place", "--kernels", "reference", "--keep-input", "t0_0"],
    "kept and aligned": [*OVERLAP, "--keep-input", "t0_0", "--alignment", "32"],
    # The capacity is just under the head without a plan.
    "capacity": ["--kernels", "reference", "--capacity"],
    "own plan": [],
    "replanned": ["--replan"],
}
FAULTS = ["heads grown", "outputs changed", "heads misstated", "false bounds", "false fits"]


@dataclass(frozen=True)
class Ran:
    """What the runtime made of a model. There are no outputs to compare under a plan that may overlap."""

    head: int
    outputs: list[bytes] | None


def head_of(interpreter: Any) -> int:
    """The runtime prints it straight to standard error."""
    with tempfile.TemporaryFile("w+") as log:
        saved = os.dup(2)
        os.dup2(log.fileno(), 2)
        interpreter.print_allocations()
        os.dup2(saved, 2)
        os.close(saved)
        log.seek(0)
        return int(re.findall(r"Arena allocation head (\d+)", log.read())[0])


def run(model: bytes, keeps_first_input: bool = False) -> Ran:
    """Invokes it twice, so that state and kept inputs count. The first input is the same both times."""
    interpreter, outputs = runtime.Interpreter.from_bytes(model, arena_size=ARENA_BYTES), []
    graph = schema.Model.GetRootAs(model, 0).Subgraphs(0)
    for trip in range(2):
        for index in range(trip if keeps_first_input else 0, graph.InputsLength()):
            details, rng = interpreter.get_input_details(index), np.random.default_rng(index * (1 + trip))
            spread = {"int8": 25, "int16": 5000}.get(np.dtype(details["dtype"]).name, 1)
            interpreter.set_input((rng.uniform(-2, 2, details["shape"]) * spread).astype(details["dtype"]), index)
        interpreter.invoke()
        outputs += [interpreter.get_output(index).tobytes() for index in range(graph.OutputsLength())]
    return Ran(head_of(interpreter), outputs)


def compare(binary: Path, path: Path, before: Ran, flags: Sequence[str]) -> tuple[Any, Ran | None, list[str]]:
    """Plans a model. Returns the result, the run of the written model, and the faults that this shows."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "planned.tflite")
        limits = ["--threads", "1", "--work-limit", "200000", "--time-limit", "600"]
        command = [str(binary), "place", str(path), *flags, *limits, "--json", "--output", str(copy)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            raise RuntimeError(f"{command}: {done.stderr}")
        result = json.loads(done.stdout)
        after = run(copy.read_bytes(), "--keep-input" in flags) if done.returncode == 0 else None
    if after is None:
        return result, None, []
    model, is_free = result["details"]["model"], not {"--alignment", "--keep-input"} & set(flags)
    head = model["heads"][0]
    announced, has_own_plan = head["planned" if model["attached"] else "unplanned"], before.outputs is None
    found = [
        is_free and after.head > before.head,
        not has_own_plan and after.outputs != before.outputs,
        (head["unplanned"], announced) != (before.head, after.head),
        # With several libraries the bound is on the highest of their heads.
        len(model["heads"]) == 1 and result["lower_bound"] > after.head and (is_free or model["attached"]),
        "--capacity" in flags and after.head > int(flags[-1]),
    ]
    return result, after, [fault for fault, is_found in zip(FAULTS, found, strict=True) if is_found]


def random_models(binary: Path, seeds: range, names: Iterable[str]) -> int:
    """Returns the number of faults."""
    counts: dict[str, Counter[str]] = {name: Counter() for name in names}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.tflite")
        for seed in seeds:
            model = random_model(seed)
            plain = run(model)
            for name, count in counts.items():
                given = with_random_plan(model, seed) if name in ("own plan", "replanned") else model
                before = Ran(run(given).head, None) if name == "own plan" else plain
                flags = SETTINGS[name] + ([str(plain.head - 16)] if name == "capacity" else [])
                path.write_bytes(given)
                result, after, faults = compare(binary, path, before, flags)
                count.update(faults)
                count["proved"] += result["status"] == "optimal"
                count["attached"] += result["details"]["model"]["attached"]
                count["not written"] += after is None
                if faults:
                    print(f"seed {seed}, {name}: {faults}", file=sys.stderr)
    columns = ["proved", "attached", "not written", *FAULTS]
    rows = [[name, *(count[column] for column in columns)] for name, count in counts.items()]
    print_table(f"{len(seeds):,} random models", ["settings", *columns], rows)
    return sum(count[fault] for count in counts.values() for fault in FAULTS)


def given_models(binary: Path, paths: Iterable[Path]) -> int:
    """Returns the number of faults."""
    rows, count = [], 0
    for path in paths:
        before = run(path.read_bytes())
        row: list[object] = [path.stem, before.head]
        for flags in ([], ["--kernels", "reference"], OVERLAP):
            result, after, faults = compare(binary, path, before, flags)
            count += len(faults) + (after is None)
            row.append(", ".join([f"{after.head:,}" if after else "not written", *faults]))
        rows.append([*row, result["status"], result["seconds"]])
    print_table("Heads in bytes", ["model", "as it is", "default", "reference", "overlap", "status", "s"], rows)
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="*", help="in place of those of the data folder")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/tileplan")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data", help="see docs/figures.md")
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 1000], metavar=("FIRST", "END"))
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    arguments = parser.parse_args()
    paths, facts = arguments.models, arguments.data / "place/tflite/facts.csv"
    if not paths and facts.exists():
        paths = [facts.with_name(f"{row['model']}.tflite") for row in csv.DictReader(facts.read_text().splitlines())]
    if not paths:
        print("Skipped: place/tflite is not in the data folder.\n")
    faults = given_models(arguments.binary, paths)
    faults += random_models(arguments.binary, range(*arguments.seeds), arguments.settings)
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
