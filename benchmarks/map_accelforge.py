"""Maps GEMMs with any bypass beside AccelForge, and costs AccelForge's mappings in tileplan's model.

Needs the accelforge package, and so Python 3.12 and Graphviz. With --full it goes up to a layer of GPT-3.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from common import ROOT, Bench, has_peer, measure, print_table

INPUTS = ROOT / "benchmarks/inputs/accelforge"
CHAINS = {"O": ["rf_O", "buffer", "dram"], "I": ["rf_I", "buffer", "dram"], "W": ["rf_W", "buffer", "dram"]}
SIZES = [(128, 128, 128), (512, 768, 3072), (2048, 12288, 4096)]
FLAGS = ["--hardware", INPUTS / "arch.tileplan.yaml", "--bypass=all", "--objective=energy", "--threads=1"]

# Prints the search's own CPU seconds, without Python's start and imports, and its mapping, outermost first.
ACCELFORGE = """
import json, sys, time
from accelforge import Spec
from accelforge.mapper import Metrics
from accelforge.util.parallel import set_n_parallel_jobs
set_n_parallel_jobs(1)
values = dict(zip("MCK", map(int, sys.argv[3:])), RF=0.03125, KEEP="Nothing")
spec = Spec.from_yaml(*sys.argv[1:3], jinja_parse_data=values)
spec.mapper.metrics = Metrics.ENERGY
started = time.process_time()
found = spec.map_workload_to_arch(print_progress=False)
seconds = time.process_time() - started
def flatten(node):
    if hasattr(node, "nodes"):
        return [each for child in node.nodes for each in flatten(child)]
    fields = ("rank_variable", "tile_shape", "name", "component")
    texts = {field: str(getattr(node, field, "")) for field in fields}
    return [texts | {"kind": type(node).__name__, "tensors": list(getattr(node, "tensors", []))}]
print(json.dumps([seconds, flatten(found.mapping())]))
"""


def workload(sizes: tuple[int, int, int]) -> list[dict[str, Any]]:
    return [
        {
            "id": 0,
            "operator_type": "Gemm",
            "equation": "O[m][k]+=I[m][c]*W[c][k]",
            "loop_dims": ["M", "C", "K"],
            "loop_sizes": sizes,
            "operand_precision": {"W": 8, "I": 8, "O": 16, "O_final": 16},
        }
    ]


def as_plan(nodes: list[dict[str, Any]], sizes: tuple[int, int, int]) -> dict[str, Any]:
    """A storage node holds the loops below it, down to the same tensor's next one."""
    left = dict(zip("MCK", sizes, strict=True))
    unrolled: dict[str, dict[str, int]] = {"D1": {}, "D2": {}}
    loops: list[list[object]] = []
    starts: dict[str, dict[str, int]] = {operand: {} for operand in CHAINS}
    for node in nodes:
        if node["kind"] == "Storage":
            for tensor in node["tensors"]:
                starts[tensor][node["component"]] = len(loops)
        elif node["kind"] in ("Temporal", "Spatial"):
            dim, tile = node["rank_variable"].upper(), int(float(node["tile_shape"]))
            factor, left[dim] = left[dim] // tile, tile
            if node["kind"] == "Temporal":
                loops.append([dim, factor])
            else:
                unrolled[node["name"]][dim] = unrolled[node["name"]].get(dim, 1) * factor
    levels = {}
    for operand, chain in CHAINS.items():
        ends = [len(loops), *(starts[operand][memory] for memory in chain if memory in starts[operand])]
        levels[operand] = [loops[outer:inner][::-1] for inner, outer in zip(ends, ends[1:], strict=False)]
    return {
        "spatial_mapping": {axis: list(factors.items()) for axis, factors in unrolled.items()},
        "temporal_levels": levels,
        "bypassed": {name: [each for each in chain if each not in starts[name]] for name, chain in CHAINS.items()},
    }


def row(bench: Bench, sizes: tuple[int, int, int], folder: Path) -> list[object]:
    layer, plan = folder / "layer.yaml", folder / "plan.json"
    layer.write_text(json.dumps(workload(sizes)))
    ours = bench.run("map", layer, *FLAGS, "--spatial=mixed", "--time-limit=600")
    files = [INPUTS / "arch.accelforge.yaml", INPUTS / "gemm.accelforge.yaml"]
    peer = measure([sys.executable, "-c", ACCELFORGE, *files, *sizes], cwd=folder)
    seconds, nodes = json.loads(peer.stdout.splitlines()[-1])
    plan.write_text(json.dumps(as_plan(nodes, sizes)))
    theirs = bench.run("map", layer, *FLAGS, "--evaluate", plan, "--work-limit=0").result["objective"]
    name, result = "x".join(map(str, sizes)), ours.result
    return [name, result["status"], result["objective"], theirs, ours.cpu_seconds, seconds, seconds / ours.cpu_seconds]


def main() -> None:
    bench = Bench.from_arguments(__doc__)
    if not has_peer("accelforge", "accelforge"):
        return
    with tempfile.TemporaryDirectory() as folder:
        rows = [row(bench, sizes, Path(folder)) for sizes in (SIZES if bench.full else SIZES[:1])]
    header = ["GEMM", "status", "pJ", "AccelForge's mapping, pJ", "CPU s", "AccelForge's CPU s", "times less"]
    print_table("Least energy with any bypass, in tileplan's model", header, rows)


if __name__ == "__main__":
    main()
