"""A read-only view of a mapped layer."""

from __future__ import annotations

from typing import Any

from ..._layers import equation, relations
from ..datatypes import LayerDim, LayerOperand, MemoryOperand


class MemoryOperandLinks:
    """Which of the hardware's operands holds each of the layer's."""

    def __init__(self, data: dict[LayerOperand, MemoryOperand]) -> None:
        self.data = data
        self.layer_operands, self.mem_operands = list(data), list(data.values())

    def layer_to_mem_op(self, layer_op: LayerOperand) -> MemoryOperand:
        return self.data[layer_op]

    def mem_to_layer_op(self, mem_op: MemoryOperand) -> LayerOperand:
        return self.layer_operands[self.mem_operands.index(mem_op)]

    def __repr__(self) -> str:
        return repr(self.data)


class LayerNode:
    """From one layer's result."""

    def __init__(self, layer_id: int, result: dict[str, Any]) -> None:
        self._problem, layer = result["problem"], result["problem"]["layer"]
        self.id = layer_id
        self.name: str = result["name"]
        self.type: str = layer["operator_type"]
        self.equation = equation(layer, " = ", " * ")
        self.total_mac_count: int = result["metrics"]["macs"]
        self.layer_dim_sizes = {LayerDim(dim["name"]): int(dim["size"]) for dim in layer["dims"]}
        self.layer_dims = list(self.layer_dim_sizes)
        self.layer_operands = [LayerOperand(operand["name"]) for operand in layer["operands"]]
        holders = map(MemoryOperand, self._problem["memory_operands"])
        self.memory_operand_links = MemoryOperandLinks(dict(zip(self.layer_operands, holders, strict=True)))

    def __repr__(self) -> str:
        return self.name

    def __jsonrepr__(self) -> dict[str, Any]:
        layer = self._problem["layer"]
        bits = {operand["name"]: operand["bits"] for operand in layer["operands"]}
        return {
            "name": self.name,
            "type": self.type,
            "equation": self.equation,
            "equation_relations": relations(layer, "{input} = {stride}*{output} + {dilation}*{filter}"),
            "loop_dimensions": {dim.name: size for dim, size in self.layer_dim_sizes.items()},
            "operand_precision": bits | {"O_final": layer["final_output_bits"]},
            "user_spatial_mapping": {axis: dict(loops) for axis, loops in self._problem["spatial_mappings"][0].items()},
            "memory_operand_links": {key.name: value.name for key, value in self.memory_operand_links.data.items()},
        }
