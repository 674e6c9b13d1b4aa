"""Builds TensorFlow Lite models with the schema of the `tflite-micro` package."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

__all__ = ["SCALES", "Model", "Shape", "Subgraph", "Tensor", "packed", "schema"]

Shape = tuple[int, ...]
SCALES = {"int8": 0.05, "int16": 0.0002}


@dataclass(frozen=True)
class Tensor:
    """A tensor of one subgraph, with the shape that it has when the model runs."""

    index: int
    shape: Shape
    element: str


class Model:
    """The tables that all subgraphs share."""

    def __init__(self) -> None:
        self.table = schema.ModelT()
        self.table.version = 3
        self.table.buffers, self.table.operatorCodes, self.table.subgraphs = [schema.BufferT()], [], []

    def code_of(self, name: str) -> int:
        number = getattr(schema.BuiltinOperator, name)
        known = [code.builtinCode for code in self.table.operatorCodes]
        if number in known:
            return known.index(number)
        code = schema.OperatorCodeT()
        code.builtinCode, code.deprecatedBuiltinCode = number, min(number, 127)
        self.table.operatorCodes.append(code)
        return len(known)


def packed(table: Any) -> bytes:
    """The file of a model's table."""
    builder = flatbuffers.Builder(1024)
    builder.Finish(table.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


class Subgraph:
    """One more subgraph of a model."""

    def __init__(self, model: Model) -> None:
        self.model, self.index, self.table = model, len(model.table.subgraphs), schema.SubGraphT()
        self.table.tensors, self.table.operators, self.table.inputs, self.table.outputs = [], [], [], []
        model.table.subgraphs.append(self.table)

    def tensor(
        self, shape: Sequence[int], element: str, stored: Sequence[int] | None = None, scale: float | None = None
    ) -> Tensor:
        """`stored` is the shape in the file, if the kernel works out another."""
        table, index = schema.TensorT(), len(self.table.tensors)
        table.shape, table.type = list(shape if stored is None else stored), getattr(schema.TensorType, element.upper())
        table.name = f"t{self.index}_{index}"
        if scale := scale or SCALES.get(element):
            table.quantization = schema.QuantizationParametersT()
            table.quantization.scale, table.quantization.zeroPoint = [scale], [0]
        self.table.tensors.append(table)
        return Tensor(index, tuple(shape), element)

    def constant(self, values: Any, element: str = "int32", scale: float | None = None) -> Tensor:
        """Elements of four bits come two to a value, so the later half of `values` is not read."""
        array, buffer = np.asarray(values, dtype=element.replace("int4", "int8")), schema.BufferT()
        tensor = self.tensor(array.shape, element, scale=scale)
        buffer.data = np.frombuffer(array.tobytes(), dtype=np.uint8)
        self.table.tensors[tensor.index].buffer = len(self.model.table.buffers)
        self.model.table.buffers.append(buffer)
        return tensor

    def variable(self, shape: Sequence[int], element: str) -> Tensor:
        tensor = self.tensor(shape, element)
        self.table.tensors[tensor.index].isVariable = True
        return tensor

    def operator(
        self, name: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor], options: str = "", **fields: Any
    ) -> None:
        """`options` names the table of options, without that word, and `fields` fill it."""
        table = schema.OperatorT()
        table.opcodeIndex = self.model.code_of(name)
        table.inputs = [tensor.index for tensor in inputs]
        table.outputs = [tensor.index for tensor in outputs]
        if options:
            table.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            table.builtinOptions = getattr(schema, f"{options}OptionsT")()
            for field, value in fields.items():
                assert hasattr(table.builtinOptions, field), field
                setattr(table.builtinOptions, field, value)
        self.table.operators.append(table)

    def connect(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        self.table.inputs, self.table.outputs = [t.index for t in inputs], [t.index for t in outputs]
