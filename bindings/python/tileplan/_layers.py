"""A result's layers in the notation of a workload file."""

from __future__ import annotations

from typing import Any


def equation(layer: dict[str, Any], assign: str, multiply: str) -> str:
    """Such as `O[k]+=W[k][c]*I[c]`."""
    output, *inputs = (
        operand["name"] + ("".join(f"[{index.lower()}]" for index in operand["indices"]) or "[]")
        for operand in layer["operands"]
    )
    return str(output + assign + multiply.join(inputs))


def relations(layer: dict[str, Any], pattern: str) -> list[str]:
    """One for each sliding window, whose fields fill `pattern`."""
    return [pattern.format_map(window) for window in layer["windows"]]


def as_in_file(layer_id: int, name: str, layer: dict[str, Any]) -> dict[str, Any]:
    """An entry of a workload file, without the sources of its operands."""
    bits = {operand["name"]: operand["bits"] for operand in layer["operands"]}
    bounded = [window for window in layer["windows"] if window["extent"] is not None]
    extents = {
        "pr_loop_dims": [window["input"] for window in bounded],
        "pr_loop_sizes": [window["extent"] for window in bounded],
        "padding": [window["padding"] for window in bounded],
    }
    return {
        "id": layer_id,
        "name": name,
        "operator_type": layer["operator_type"],
        "equation": equation(layer, "+=", "*"),
        "dimension_relations": [
            each.lower() for each in relations(layer, "{input}={stride}*{output}+{dilation}*{filter}")
        ],
        "loop_dims": [dim["name"] for dim in layer["dims"]],
        "loop_sizes": [dim["size"] for dim in layer["dims"]],
        "operand_precision": bits | {"O_final": layer["final_output_bits"]},
    } | (extents if bounded else {})
