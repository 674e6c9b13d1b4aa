"""The Python package: its start, the cost of a call, and its stand-ins beside ZigZag and ExecuTorch."""

import importlib
import resource
import statistics
import sys
import tempfile
import time

from common import ROOT, Bench, has_peer, measure, print_table

ZIGZAG_SCRIPT = """
import logging, sys, time, warnings
from {package}.api import get_hardware_performance_zigzag as call
logging.disable(); warnings.simplefilter("ignore")
started = time.process_time()
energy, latency, _ = call(*sys.argv[1:4], dump_folder=sys.argv[4], loma_show_progress_bar=False)
print([latency, time.process_time() - started])
"""


def calls() -> None:
    script = "import time; started = time.perf_counter(); import tileplan; print(time.perf_counter() - started)"
    importing_s = statistics.median(measure([sys.executable, "-c", script]).result for _ in range(9))
    tileplan = importlib.import_module("tileplan")
    buffers = [(index, index + 3, 16 * (1 + index * 7 % 11)) for index in range(20)]
    rows = []
    for _ in range(2):
        started = time.perf_counter()
        solving_s = sum(tileplan.place(buffers).seconds for _ in range(5000))
        beyond_ms = (time.perf_counter() - started - solving_s) / 5
        rows.append([importing_s * 1000, beyond_ms, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024])
    print_table("Twice 5,000 calls of `place`", ["import, ms", "a call beyond its solve, ms", "peak MiB so far"], rows)


def beside_zigzag(bench: Bench) -> None:
    data = bench.data("map")
    if data is None or not has_peer("zigzag", "zigzag-dse"):
        return
    files = [data / "workload/resnet18.onnx", data / "hardware/tpu_like.yaml", data / "mapping/tpu_like.yaml"]
    rows = []
    for package, repeats in (("tileplan.zigzag", 9), ("zigzag", 1)):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-c", ZIGZAG_SCRIPT.format(package=package), *files, folder]
            runs = sorted((measure(command) for _ in range(repeats)), key=lambda run: run.cpu_seconds)
        rows.append([package, *runs[repeats // 2].result, runs[repeats // 2].cpu_seconds])
    print_table("ResNet-18 on `tpu_like`, files written", ["", "cycles", "CPU s of the call", "of the process"], rows)


def beside_executorch() -> None:
    if not has_peer("executorch", "executorch"):
        return
    sys.path.append(str(ROOT / "bindings/python/tests"))
    models = importlib.import_module("executorch_models")
    greedy = importlib.import_module("executorch.exir.memory_planning").greedy
    ours = importlib.import_module("tileplan.executorch").plan_memory
    rows = []
    for name in models.MODELS:
        (theirs, expected), (planned, found) = (models.export_and_run(name, [each]) for each in (greedy, ours))
        rows.append([name, theirs, planned, "yes" if found.equal(expected) else "NO"])
    print_table("ExecuTorch's planned memory, bytes", ["model", "greedy", "tileplan", "equal outputs"], rows)


if __name__ == "__main__":
    settings = Bench.from_arguments(__doc__)
    if has_peer("tileplan", "tileplan"):
        calls()
        beside_zigzag(settings)
        beside_executorch()
