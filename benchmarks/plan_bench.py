"""Times `tileplan plan` on whole networks, and checks its shapes against the onnx package."""

import math
import tempfile
from pathlib import Path
from typing import Any

from common import Bench, gap, has_peer, print_table

MINILM = "Xenova/all-MiniLM-L6-v2"
MINILM_DIMS = {"batch_size": 1, "sequence_length": 128}


def dim_flags(dims: dict[str, int]) -> list[str]:
    return [f"--dim={name}={length}" for name, length in dims.items()]


def light_networks() -> list[Path]:
    """The nine networks without weights that the onnx package holds."""
    import onnx

    return sorted((Path(onnx.__file__).parent / "backend/test/data/light").glob("light_*.onnx"))


def minilm() -> Path | None:
    if not has_peer("huggingface_hub", "huggingface_hub"):
        return None
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(MINILM, "onnx/model.onnx"))
    except OSError as cause:
        print(f"Skipped: {MINILM} could not be downloaded ({type(cause).__name__}).\n")
        return None


def peer_shapes(path: Path, dims: dict[str, int]) -> dict[str, list[int]]:
    """By onnx's inference. Where that leaves an axis open, by running its reference evaluator."""
    import numpy
    import onnx
    from onnx.reference import ReferenceEvaluator

    model = onnx.load(path)
    feeds = {}
    for value in model.graph.input:
        tensor = value.type.tensor_type
        for axis in tensor.shape.dim:
            axis.dim_value = dims.get(axis.dim_param, axis.dim_value)
        element = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        feeds[value.name] = numpy.ones([axis.dim_value for axis in tensor.shape.dim], element)
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    values = [
        value for value in [*graph.input, *graph.value_info, *graph.output] if value.type.tensor_type.HasField("shape")
    ]
    shapes = {value.name: [axis.dim_value for axis in value.type.tensor_type.shape.dim] for value in values}
    if not all(map(all, shapes.values())):
        results: Any = ReferenceEvaluator(model).run(None, feeds, intermediate=True)
        shapes = {name: list(numpy.shape(result)) for name, result in results.items()}
    return shapes | {tensor.name: list(tensor.dims) for tensor in graph.initializer}


def shapes(bench: Bench, networks: list[tuple[str, Path, dict[str, int]]]) -> None:
    rows = []
    for name, path, dims in networks:
        result = bench.run("plan", path, *dim_flags(dims), "--spatial=given", "--work-limit=1").result
        expected = peer_shapes(path, dims)
        tensors = [tensor for tensor in result["problem"]["graph"]["tensors"] if tensor["name"] in expected]
        equal = sum(tensor["shape"] == expected[tensor["name"]] for tensor in tensors)
        macs = sum(math.prod(dim["size"] for dim in layer["problem"]["layer"]["dims"]) for layer in result["layers"])
        rows.append([name, len(result["layers"]), macs, len(tensors), equal])
    print_table("Shapes beside the onnx package", ["network", "layers", "MACs", "tensors compared", "equal"], rows)


def whole_networks(bench: Bench, data: Path, exported: list[tuple[str, Path, dict[str, int]]], scratch: Path) -> None:
    mapping = f"--mapping={data / 'mapping/tpu_like.yaml'}"
    cases = [
        (f"{name}, mapping file", data / f"workload/{name}.onnx", [mapping]) for name in ("resnet18", "mobilenetv2")
    ]
    searched = [network for network in exported if bench.full or network[0] in ("resnet50", "MiniLM")]
    cases += [(f"{name}, spatial search", path, dim_flags(dims)) for name, path, dims in searched]
    rows = []
    for name, path, flags in cases:
        run = bench.run(
            "plan", path, "--hardware", data / "hardware/tpu_like.yaml", *flags, "--output", scratch / "report.html"
        )
        result, arena = run.result, run.result["arena"]
        rows.append(
            [
                name,
                result["status"],
                result["objective"],
                f"{gap(result):.3%}",
                arena["objective"],
                arena["status"],
                run.wall_seconds,
                run.peak_mib,
            ]
        )
    header = ["network", "status", "cycles", "gap", "arena bytes", "arena", "seconds", "MiB"]
    print_table("`plan` on tpu_like, report written", header, rows)


def spatial_search(bench: Bench, data: Path) -> None:
    command = ["map", data / "workload/resnet18.onnx", "--hardware", data / "hardware/tpu_like.yaml", "--objective=edp"]
    given = bench.run(*command, "--mapping", data / "mapping/tpu_like.yaml").result
    run = bench.run(*command, "--spatial=search")
    layers = run.result["layers"]
    proved = sum(layer["status"] == "optimal" for layer in layers)
    row = [f"{proved} of {len(layers)}", run.wall_seconds, given["layers"][0]["objective"] / layers[0]["objective"]]
    header = ["layers proved", "seconds", "first layer's EDP with the mapping file, over searched"]
    print_table("`map --spatial search --objective edp`, ResNet-18 on tpu_like", header, [row])


def deadline(bench: Bench, data: Path) -> None:
    command = ["plan", data / "workload/resnet18.onnx", "--hardware", data / "hardware/eyeriss_like.yaml"]
    rows = []
    for name, flags in [("mapping file", ["--mapping", data / "mapping/default.yaml"]), ("spatial search", [])]:
        fastest = bench.run(*command, *flags).result
        cycles = math.floor(1.05 * fastest["objective"])
        run = bench.run(*command, *flags, "--max-latency", cycles)
        saved = 1 - run.result["objective"] / fastest["metrics"]["energy"]
        rows.append(
            [
                name,
                cycles,
                run.result["status"],
                f"{gap(run.result):.3%}",
                f"{saved:.1%}",
                run.wall_seconds,
                run.peak_mib,
            ]
        )
    header = ["unrollings", "deadline", "status", "gap", "energy saved in the model", "seconds", "MiB"]
    print_table("`--max-latency` 5% above the least latency, ResNet-18 on eyeriss_like", header, rows)


def write_graph(path: Path, operators: int, branches: int) -> None:
    """Blocks of `branches` two-layer perceptrons of unlike widths, listed side by side and summed."""
    import onnx
    from onnx import helper

    def tensor(name: str, shape: list[int]) -> Any:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    widths = [32 * (1 + branch % 5) for branch in range(branches)]
    shapes = {f"{name}{width}": dims for width in widths for name, dims in [("up", [64, width]), ("down", [width, 64])]}
    weights = [
        onnx.TensorProto(name=name, dims=dims, data_type=onnx.TensorProto.FLOAT) for name, dims in shapes.items()
    ]
    nodes: list[Any] = []
    last = "x"
    while len(nodes) < operators:
        names = [(f"t{len(nodes)}_{branch}", width) for branch, width in enumerate(widths)]
        nodes += [helper.make_node("MatMul", [last, f"up{width}"], [f"{name}a"]) for name, width in names]
        nodes += [helper.make_node("Relu", [f"{name}a"], [f"{name}b"]) for name, _ in names]
        nodes += [helper.make_node("MatMul", [f"{name}b", f"down{width}"], [name]) for name, width in names]
        nodes.append(helper.make_node("Sum", [last, *(name for name, _ in names)], [last := f"sum{len(nodes)}"]))
    graph = helper.make_graph(nodes, "blocks", [tensor("x", [16, 64])], [tensor(last, [16, 64])], weights)
    onnx.save(helper.make_model(graph), path)


def large_graphs(bench: Bench, scratch: Path) -> None:
    rows = []
    for operators, branches in [(10_000, 1), (10_000, 8), (10_000, 3333), (100_000, 8)]:
        write_graph(scratch / "graph.onnx", operators, branches)
        for command in [["place"], ["plan", "--spatial=given"]][: 2 if operators == 10_000 else 1]:
            run = bench.run(*command, scratch / "graph.onnx")
            arena = run.result.get("arena", run.result)
            rows.append(
                [command[0], operators, branches, arena["status"], f"{gap(arena):.2%}", run.wall_seconds, run.peak_mib]
            )
    print_table("Large graphs", ["command", "operators", "branches a block", "arena", "gap", "seconds", "MiB"], rows)


def main() -> None:
    bench = Bench.from_arguments(__doc__)
    has_onnx = has_peer("onnx", "onnx")
    exported: list[tuple[str, Path, dict[str, int]]] = []
    if has_onnx:
        exported = [(path.stem.removeprefix("light_"), path, {}) for path in light_networks()]
        if path := minilm():
            exported.append(("MiniLM", path, MINILM_DIMS))
        shapes(bench, exported)
    with tempfile.TemporaryDirectory() as scratch:
        if data := bench.data("map"):
            whole_networks(bench, data, exported, Path(scratch))
            spatial_search(bench, data)
            deadline(bench, data)
        if has_onnx:
            large_graphs(bench, Path(scratch))


if __name__ == "__main__":
    main()
