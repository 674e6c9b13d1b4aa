"""A read-only view of the hardware that a layer was mapped on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...datatypes import MemoryOperand, OADimension


@dataclass(frozen=True)
class MemoryInstance:
    """One copy of a memory; `size` is in bits."""

    name: str
    size: int
    r_cost: float
    w_cost: float
    area: float


@dataclass(repr=False)
class MemoryLevel:
    """A memory with the operands that it holds and the axes that one copy spans."""

    memory_instance: MemoryInstance
    operands: list[MemoryOperand]
    served_dimensions: list[OADimension]

    @property
    def name(self) -> str:
        return self.memory_instance.name

    def __repr__(self) -> str:
        axes = "{" + ", ".join(map(str, self.served_dimensions)) + "}" if self.served_dimensions else "set()"
        return f"MemoryLevel(instance={self.name},operands={self.operands}, served_dimensions={axes})"


class Accelerator:
    """From the `hardware` of a result's problem."""

    def __init__(self, hardware: dict[str, Any]) -> None:
        self.id = 0
        self.name: str = hardware["name"]
        self._hardware = hardware
        self.mem_level_list = [
            MemoryLevel(
                MemoryInstance(*(memory[key] for key in ("name", "size_bits", "read_energy", "write_energy", "area"))),
                [MemoryOperand(name) for name in memory["operands"]],
                [OADimension(name) for name in memory["served_axes"]],
            )
            for memory in hardware["memories"]
        ]
        self.mem_hierarchy_dict: dict[MemoryOperand, list[MemoryLevel]] = {}
        for level in self.mem_level_list:
            for operand in level.operands:
                self.mem_hierarchy_dict.setdefault(operand, []).append(level)

    def get_memory_level(self, mem_op: MemoryOperand, mem_lv: int) -> MemoryLevel:
        """An operand's memories count from the innermost."""
        return self.mem_hierarchy_dict[mem_op][mem_lv]

    def __jsonrepr__(self) -> dict[str, Any]:
        axes, chains = self._hardware["axes"], self.mem_hierarchy_dict.items()
        return {
            "id": self.id,
            "name": self.name,
            "operational_array": {
                "operational_unit": {"energy_cost": self._hardware["mac_energy"], "area": self._hardware["mac_area"]},
                "dimensions": {axis["name"]: axis["length"] for axis in axes},
                "systolic_dimensions": [axis["name"] for axis in axes if axis["is_systolic"]],
            },
            "memory_hierarchy": [repr(level) for level in self.mem_level_list],
            "mem_hierarchy_dict": {operand.name: [repr(level) for level in chain] for operand, chain in chains},
            "mem_size_dict": {operand.name: [each.memory_instance.size for each in chain] for operand, chain in chains},
        }
