"""Writes the node tests of the `onnx` package into a folder, and prints what is expected of each.

The outputs' shapes are taken out of the models, so that they must be inferred. Their element types stay declared.
"""

import json
import math
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

MOST_FOLDED_ELEMENTS = 256


def macs(node: onnx.NodeProto, shapes: dict[str, list[int]]) -> int | None:
    """The multiply-accumulates of a single node, from the shapes of its real inputs and outputs."""
    inputs = [shapes.get(name, []) for name in node.input]
    output = next((shapes.get(name, []) for name in node.output if name), [])
    attributes = {attribute.name: attribute.i for attribute in node.attribute}
    match node.op_type:
        case "Conv" | "ConvInteger" | "QLinearConv":
            return math.prod(output) * math.prod(inputs[3 if node.op_type == "QLinearConv" else 1][1:])
        case "ConvTranspose":
            return math.prod(inputs[0]) * math.prod(inputs[1][1:])
        case "MatMul" | "MatMulInteger" | "QLinearMatMul" | "Gemm":
            return math.prod(output) * inputs[0][-2 if attributes.get("transA") else -1]
        case "RNN" | "GRU" | "LSTM":
            return math.prod(inputs[0][:2]) * (math.prod(inputs[1]) + math.prod(inputs[2]))
        case "Attention":
            past = inputs[4][2] if len(inputs) > 4 and inputs[4] else 0
            return (past + inputs[1][-2]) * (math.prod(inputs[0]) + math.prod(output))
    return None


def write(case: Any, folder: Path) -> dict[str, Any]:
    graph, (inputs, outputs) = case.model.graph, case.data_sets[0]
    shapes = {}
    for info, data in zip([*graph.input, *graph.output], [*inputs, *outputs], strict=True):
        if isinstance(data, onnx.TensorProto):
            shapes[info.name] = list(data.dims)
        elif isinstance(data, np.ndarray | np.generic):
            shapes[info.name] = list(data.shape)
    # Axes, sizes and scales are constants in a real model.
    kinds = {node.op_type for node in graph.node}
    for info, data in list(zip(graph.input, inputs, strict=True))[1:]:
        is_small = isinstance(data, np.ndarray | np.generic) and data.size <= MOST_FOLDED_ELEMENTS
        if is_small and (data.dtype in (np.int64, np.bool_) or kinds & {"Resize", "Upsample", "OneHot"}):
            graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(data), info.name))
    for output in graph.output:
        if output.type.HasField("tensor_type"):
            output.type.tensor_type.ClearField("shape")
    constants = {tensor.name for tensor in graph.initializer}
    open_inputs = [info for info in graph.input if info.name not in constants]
    onnx.save(case.model, folder / f"{case.name}.onnx")
    return {
        "name": case.name,
        "types": sorted(kinds),
        "shapes": {output.name: shapes[output.name] for output in graph.output if output.name in shapes},
        # A first axis of 0 is how some exporters write an open batch.
        "empty": [f"{info.name}:0" for info in open_inputs if shapes.get(info.name, [])[:1] == [0]],
        "macs": macs(graph.node[0], shapes) if len(graph.node) == 1 else None,
    }


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases()
    json.dump([write(case, Path(sys.argv[1])) for case in cases], sys.stdout)
