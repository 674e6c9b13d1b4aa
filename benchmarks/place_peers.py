"""Runs one installed peer on a table of buffers, and prints its figures as JSON.

Usage: place_peers.py omnimalloc|vela TABLE SECONDS THREADS
"""

import csv
import importlib
import json
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    """A buffer with a half-open lifetime."""

    lower: int
    upper: int
    size: int


def read_rows(path: Path) -> list[Row]:
    with path.open() as file:
        return [
            Row(int(row.get("lower") or row["start"]), int(row.get("upper") or int(row["end"]) + 1), int(row["size"]))
            for row in csv.DictReader(file)
        ]


def omnimalloc(rows: Sequence[Row], seconds: float, threads: int) -> list[int]:
    package = importlib.import_module("omnimalloc")
    allocators = importlib.import_module("omnimalloc.allocators.supermalloc")
    given = tuple(package.Allocation(id=i, size=row.size, start=row.lower, end=row.upper) for i, row in enumerate(rows))
    placed = allocators.SupermallocAllocator(timeout=seconds, num_threads=threads).allocate(given)
    return [allocation.offset for allocation in sorted(placed, key=lambda allocation: allocation.id)]


@dataclass(frozen=True)
class LiveRange:
    """What Vela's allocator reads of one of its live ranges. The end is inclusive."""

    start_time: int
    end_time: int
    size: int

    def get_alignment(self) -> int:
        return 1


def vela(rows: Sequence[Row]) -> list[int]:
    """Vela's tables are indexed by time, so it gets each time's rank, which changes no overlap."""
    rank = {moment: i for i, moment in enumerate(sorted({row.lower for row in rows} | {row.upper for row in rows}))}
    ranges = [LiveRange(rank[row.lower], rank[row.upper] - 1, row.size) for row in rows]
    allocator = importlib.import_module("ethosu.vela.hillclimb_allocation")
    return list(allocator.allocate_live_ranges(ranges, None, 1 << 62))


def main() -> None:
    peer, path = sys.argv[1], Path(sys.argv[2])
    rows, started = read_rows(path), time.perf_counter()
    offsets = vela(rows) if peer == "vela" else omnimalloc(rows, float(sys.argv[3]), int(sys.argv[4]))
    peak = max(offset + row.size for offset, row in zip(offsets, rows, strict=True))
    print(json.dumps({"peak": peak, "seconds": time.perf_counter() - started}))


if __name__ == "__main__":
    main()
