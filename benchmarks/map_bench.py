"""Times `tileplan map` beside ZigZag, and checks it against ZigZag's recorded results."""

import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from common import ROOT, Bench, Measured, gap, has_peer, measure, print_table, records

ARCHITECTURES = {
    "tpu_like": "tpu_like",
    "meta_prototype": "meta_prototype_like",
    "edge_tpu_like": "edge_tpu_like",
    "tesla_npu_like": "tesla_npu_like",
    "ascend_like": "ascend_like",
    "eyeriss_like": "default",
}

OWN_UNROLLINGS = {
    "systolic": {"D1": [["K", 32]], "D2": [["C", 32]]},
    "dot-product": {"D1": [["K", 16]], "D2": [["C", 16]], "D3": [["OX", 4]]},
    "scratchpad": {"D1": [["K", 16]], "D2": [["C", 12]]},
}
ZIGZAGS = "--timing=zigzag"

# Prints the search's own CPU seconds, without Python's start and imports, then energy and latency.
ZIGZAG = """
import logging, sys, time
from zigzag.api import get_hardware_performance_zigzag as run
logging.disable(logging.CRITICAL)
started = time.process_time()
energy, latency, _ = run(*sys.argv[1:4], dump_folder="dump", loma_show_progress_bar=False)
print(time.process_time() - started, energy, latency)
"""


def write(folder: Path, name: str, value: object) -> Path:
    """JSON is YAML too."""
    (folder / name).write_text(json.dumps(value))
    return folder / name


def machine(data: Path, name: str) -> list[object]:
    return ["--hardware", data / f"hardware/{name}.yaml", "--mapping", data / f"mapping/{ARCHITECTURES[name]}.yaml"]


def run_record(bench: Bench, data: Path, folder: Path, record: Any, *flags: object) -> Measured:
    entry = {"name": "default"} | {key: record[key] for key in ("spatial_mapping", "memory_operand_links")}
    layer, mapping = write(folder, "layer.yaml", [record["layer"]]), write(folder, "mapping.yaml", [entry])
    hardware = data / record["hardware"] if record["hardware"].endswith(".yaml") else record["hardware"]
    return bench.run("map", layer, "--hardware", hardware, "--mapping", mapping, *flags)


def beside_zigzag(bench: Bench, data: Path, folder: Path) -> None:
    network = data / "workload/resnet18.onnx"

    def row(name: str, *flags: object) -> list[Any]:
        runs = [bench.run("map", network, *machine(data, "tpu_like"), *flags) for _ in range(9)]
        result = runs[0].result
        proved = sum(layer["status"] == "optimal" for layer in result["layers"])
        seconds = statistics.median(run.cpu_seconds for run in runs)
        return [name, seconds, runs[0].peak_mib, result["metrics"]["latency"], f"{proved} of 21"]

    rows = [
        row("tileplan"),
        row("tileplan --timing zigzag --engine loma", ZIGZAGS, "--engine=loma"),
        row("tileplan --timing zigzag", ZIGZAGS),
    ]
    rates: list[list[object]] = []
    shapes = [each for each in records(data / "loma_best.jsonl") if each["hardware"].endswith("/tpu_like.yaml")]
    counted = [each for each in shapes if each["lpf_limit"] == 6]
    orderings = sum(each["orderings_evaluated"] for each in counted)
    rates.append(["tileplan, limit 6, whole process", orderings, orderings / rows[1][1]])
    deeper = bench.run("map", network, *machine(data, "tpu_like"), "--engine=loma", "--lpf-limit=8", ZIGZAGS)
    distinct = {json.dumps(layer["problem"]): layer["details"] for layer in deeper.result["layers"]}
    count = sum(details["orderings_evaluated"] for details in distinct.values())
    rates.append(["tileplan, limit 8, whole process", count, count / deeper.cpu_seconds])
    if has_peer("zigzag", "zigzag-dse"):
        files = [network, data / "hardware/tpu_like.yaml", data / "mapping/tpu_like.yaml"]
        peer = measure([sys.executable, "-c", ZIGZAG, *files], cwd=folder)
        search_seconds, _, latency = map(float, peer.stdout.split()[-3:])
        rows.append(["ZigZag", peer.cpu_seconds, peer.peak_mib, latency, "no bound"])
        orderings = sum(each["orderings_evaluated"] * len(each["same_shape"]) for each in counted)
        rates.append(["ZigZag, limit 6, without its imports", orderings, orderings / search_seconds])
    header = ["program", "CPU s", "MiB", "latency, cycles", "layers proved", "CPU time over tileplan's"]
    print_table("ResNet-18 on tpu_like, least latency", header, [[*each, each[1] / rows[0][1]] for each in rows])
    print_table("LOMA's speed on the same network", ["program", "orderings", "orderings per CPU s"], rates)


def shapes_on_architectures(bench: Bench, data: Path, folder: Path) -> None:
    shapes = [each for each in records(data / "loma_best.jsonl") if "-r18_" in each["id"] and each["lpf_limit"] == 6]
    rows: list[list[object]] = []
    optima: dict[str, float] = {}
    for objective, engine in [("energy", "auto"), ("edp", "auto"), ("latency", "auto"), ("energy", "milp")]:

        def value(mapping: Any, objective: str = objective) -> float:
            return float(mapping["energy"] * mapping["latency"] if objective == "edp" else mapping[objective])

        flags = [f"--objective={objective}", f"--engine={engine}", "--time-limit=2", ZIGZAGS]
        runs = [run_record(bench, data, folder, record, *flags) for record in shapes]
        found = [run.result["objective"] for run in runs]
        loma = [value(record[f"best_{objective}"]) for record in shapes]
        known = [min(map(value, [each[f"best_{objective}"], *each["reference"].values()])) for each in shapes]
        if objective == "energy":
            known = [
                optima.setdefault(record["id"], min(pair)) for record, *pair in zip(shapes, found, known, strict=True)
            ]
        seconds = [run.wall_seconds for run in runs]
        rows.append(
            [
                objective,
                engine,
                f"{sum(run.result['status'] == 'optimal' for run in runs)} of {len(runs)}",
                statistics.median(seconds),
                max(seconds),
                sum(ours > other * (1 + 1e-9) for ours, other in zip(found, known, strict=True)),
                f"{max(1 - ours / other for ours, other in zip(found, loma, strict=True)):.1%}",
            ]
        )
    header = ["objective", "engine", "proved", "median s", "slowest s", "worse than a known plan", "most below LOMA"]
    print_table("ResNet-18's 12 shapes on six architectures, ZigZag's timing, 2 s each", header, rows)


def buffered_timing(bench: Bench, data: Path, folder: Path) -> None:
    shapes = [each for each in records(data / "loma_best.jsonl") if "-r18_" in each["id"] and each["lpf_limit"] == 6]
    shapes += [
        each | {"hardware": name, "spatial_mapping": unrolling}
        for each in shapes
        if each["hardware"].endswith("/tpu_like.yaml")
        for name, unrolling in OWN_UNROLLINGS.items()
    ]
    rows: list[list[object]] = []
    optima = set()
    for engine in ["auto", "milp"]:
        flags = [f"--engine={engine}", "--time-limit=60", "--without=slack-hint"]
        runs = [run_record(bench, data, folder, record, *flags) for record in shapes]
        optima.add(tuple(run.result["objective"] for run in runs))
        seconds = [run.cpu_seconds for run in runs]
        proved = sum(run.result["status"] == "optimal" for run in runs)
        by_highs = sum(run.result["bound_by"] == "milp" for run in runs)
        rows.append([engine, f"{proved} of {len(runs)}", by_highs, sum(seconds), max(seconds), len(optima) == 1])
    header = ["engine", "proved", "by HiGHS", "CPU s in all", "slowest, CPU s", "same optima"]
    print_table("ResNet-18's 12 shapes on nine architectures, least latency, one process each", header, rows)
    totals = [run_record(bench, data, folder, record, "--replay").result["metrics"] for record in shapes]
    ratios = [each["replayed_cycles"] / each["latency"] for each in totals]
    row = [min(ratios), statistics.geometric_mean(ratios), max(ratios)]
    print_table("Replay over claim of those optima", ["least", "geometric mean", "greatest"], [row])


def port_limits(bench: Bench, data: Path, folder: Path) -> None:
    questions = []
    for record in records(data / "ports.jsonl"):
        questions.append((record, ["--objective=roofline"], record["least_roofline"]))
        questions.append((record, ["--objective=energy"], record["least_energy"]))
        for limit in record["limits"]:
            flags = ["--objective=energy", f"--max-port-cycles={limit['max_port_cycles']}"]
            questions.append((record, flags, limit["energy"]))
    rows = []
    for engine in ["auto", "milp"]:
        right, seconds = 0, []
        for record, flags, expected in questions:
            run = run_record(bench, data, folder, record, *flags, f"--engine={engine}")
            status, found = run.result["status"], run.result["objective"]
            right += (
                status == "infeasible" if expected is None else status == "optimal" and abs(found / expected - 1) < 1e-9
            )
            seconds.append(run.wall_seconds)
        rows.append([engine, f"{right} of {len(questions)}", statistics.median(seconds), max(seconds)])
    print_table("Rooflines and port limits", ["engine", "reproduced and proved", "median s", "slowest s"], rows)


def rules(bench: Bench) -> None:
    shared = ["resnet18", "--hardware", ROOT / "benchmarks/inputs/shared3.yaml", "--mapping=systolic"]
    searched = ["resnet18", "--hardware=systolic", "--layer=res4b_2", "--objective=energy", "--spatial=search"]
    given = ["resnet18", "--hardware=scratchpad", "--layer=res4b_2"]
    questions: dict[str, list[Any]] = {
        "case-formulas": searched,
        "mirror-images": searched,
        "first-dive": given,
        "arc-pruning": given,
        "dominance": [*shared, "--objective=edp"],
        "learned-lines": shared,
        "certain-stall": shared,
        "energy-relaxation": ["transformer-block", "--hardware=scratchpad", "--objective=energy", "--bypass=all"],
    }
    rows = []
    for rule, question in questions.items():
        runs = [bench.run("map", *question, "--threads=1", f"--without=slack-hint{off}") for off in ("", f",{rule}")]
        rows.append([rule, *(run.result["work"] for run in runs), *(run.cpu_seconds for run in runs)])
    print_table("Each rule left out", ["rule", "work", "without", "CPU s", "without"], rows)


def other_networks(bench: Bench, data: Path) -> None:
    rows = []
    for network in ["mobilenetv2", "alexnet"]:
        runs = [bench.run("map", data / f"workload/{network}.onnx", *machine(data, name)) for name in ARCHITECTURES]
        gaps = [gap(layer) for run in runs for layer in run.result["layers"]]
        rows.append(
            [network, f"{gaps.count(0)} of {len(gaps)}", f"{max(gaps):.2%}", max(run.wall_seconds for run in runs)]
        )
    header = ["network", "layers proved", "widest gap", "slowest architecture, s"]
    print_table("Other networks on the six, default settings", header, rows)


def large_layers(bench: Bench, data: Path) -> None:
    inputs = ROOT / "benchmarks/inputs"
    machines = {name: machine(data, name) for name in ["tpu_like", "eyeriss_like"]}
    machines["shared3"] = ["--hardware", inputs / "shared3.yaml", "--mapping", "systolic"]
    rows = []
    for name, flags in machines.items():
        for objective in ["energy", "latency", "edp"] if bench.full else ["energy", "latency"]:
            run = bench.run("map", inputs / "large-layers.yaml", *flags, f"--objective={objective}")
            gaps = [f"{gap(layer):.2%}" if gap(layer) else "proved" for layer in run.result["layers"]]
            rows.append([name, objective, *gaps, run.wall_seconds, run.peak_mib])
    header = ["hardware", "objective", "GEMM 2048x12288x4096", "conv, batch 16", "conv, batch 8", "s", "MiB"]
    print_table("Gaps on three large layers, in one run of 10 s", header, rows)


def main() -> None:
    bench = Bench.from_arguments(__doc__)
    if (data := bench.data("map")) is None:
        return
    with tempfile.TemporaryDirectory() as name:
        beside_zigzag(bench, data, Path(name))
        shapes_on_architectures(bench, data, Path(name))
        buffered_timing(bench, data, Path(name))
        port_limits(bench, data, Path(name))
    rules(bench)
    other_networks(bench, data)
    large_layers(bench, data)


if __name__ == "__main__":
    main()
