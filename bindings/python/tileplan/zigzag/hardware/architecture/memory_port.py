"""The four ways in which data passes a memory."""

from enum import Enum


class DataDirection(str, Enum):
    """Reads and writes, towards the array (low) or away from it (high)."""

    RD_OUT_TO_LOW = "rd_out_to_low"
    WR_IN_BY_LOW = "wr_in_by_low"
    RD_OUT_TO_HIGH = "rd_out_to_high"
    WR_IN_BY_HIGH = "wr_in_by_high"

    def __str__(self) -> str:
        return str(self.value)
