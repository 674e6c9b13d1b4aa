"""A figure for each of the four directions."""

from __future__ import annotations

from collections.abc import Iterable

from ..hardware.architecture.memory_port import DataDirection

__all__ = ["DataDirection", "FourWayDataMoving"]


class FourWayDataMoving:
    """Accesses or energies, in the order of `DataDirection`."""

    def __init__(self, figures: Iterable[float]) -> None:
        self.data = dict(zip(DataDirection, figures, strict=True))

    def get(self, direction: DataDirection) -> float:
        return self.data[direction]

    def __add__(self, other: FourWayDataMoving) -> FourWayDataMoving:
        return FourWayDataMoving(figure + other.data[direction] for direction, figure in self.data.items())

    def __mul__(self, factor: float) -> FourWayDataMoving:
        return FourWayDataMoving(figure * factor for figure in self.data.values())

    def __jsonrepr__(self) -> dict[str, float]:
        return {direction.value: figure for direction, figure in self.data.items()}

    def __repr__(self) -> str:
        return f"FourWayDataMoving({self.__jsonrepr__()})"
