"""The names of operands and loop dimensions."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, order=True, repr=False)
class _Name:
    """Equal to another of the same class and name."""

    name: str

    def __repr__(self) -> str:
        return self.name

    def __jsonrepr__(self) -> str:
        return self.name


class _Operand(_Name):
    def is_output(self) -> bool:
        return self.name == "O"

    def is_final_output(self) -> bool:
        return self.name == "O_final"


class LayerOperand(_Operand):
    """As a layer calls it: `I`, `W` or `O`."""


class MemoryOperand(_Operand):
    """As the hardware calls it: `I1`, `I2` or `O`."""


class LayerDim(_Name):
    """A loop dimension, in upper case."""

    def __init__(self, name: str) -> None:
        super().__init__(name.upper())


class OADimension(_Name):
    """An axis of the array."""


class Constants:
    """The usual operands."""

    LAYER_OP_I, LAYER_OP_W = LayerOperand("I"), LayerOperand("W")
    OUTPUT_LAYER_OP, FINAL_OUTPUT_LAYER_OP = LayerOperand("O"), LayerOperand("O_final")
    MEM_OP_1, MEM_OP_2 = MemoryOperand("I1"), MemoryOperand("I2")
    OUTPUT_MEM_OP, FINAL_OUTPUT_MEM_OP = MemoryOperand("O"), MemoryOperand("O_final")
    UNKNOWN_DIM_OPERATOR = LayerDim("*")


Loop = tuple[LayerDim, int]
