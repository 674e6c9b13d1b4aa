"""A mapping as a loop nest."""

from __future__ import annotations

from ...cost_model.cost_model import CostModelEvaluation, CostModelEvaluationABC
from ...mapping.utils import get_spatial_loops, get_temporal_loops


def print_mapping(cme: CostModelEvaluationABC, offsets: int = 2) -> None:
    """Prints the loops from the outermost, each `offsets` spaces further in. A sum of layers has none."""
    if not isinstance(cme, CostModelEvaluation):
        return
    temporal = get_temporal_loops(cme)[::-1]
    rows = [["Temporal Loops", *map(str, cme.memory_operand_links.layer_operands)]]
    for depth, (dim, (start, end), memories) in enumerate(temporal):
        rows.append([f"{' ' * offsets * depth}for {dim} in [{start}, {end}):", *memories])
    rows.append(["Spatial Loops", "", "", ""])
    for dim, (start, end), blanks in get_spatial_loops(cme):
        rows.append([f"{' ' * offsets * len(temporal)}parfor {dim} in [{start}, {end}):", *blanks])
    widths = [max(map(len, column)) for column in zip(*rows, strict=False)]
    print(f"Loop ordering for {cme.layer.name}; {cme.layer.equation}")
    for row in rows:
        print("    ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=False)).rstrip())
    print()
