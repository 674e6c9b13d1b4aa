"""A mapping's loops, one by one."""

from __future__ import annotations

from ..cost_model.cost_model import CostModelEvaluation
from ..datatypes import Constants, LayerDim

#: A loop's dimension, its range, and the memory in which each operand has it.
NestLoop = tuple[LayerDim, tuple[int, int], tuple[str, ...]]


def get_temporal_loops(cme: CostModelEvaluation) -> list[NestLoop]:
    """Innermost first."""
    links, levels = cme.memory_operand_links, cme.temporal_mapping.mapping_dic_stationary
    homes = []
    for operand in links.layer_operands:
        chain = cme.mem_hierarchy_dict[links.layer_to_mem_op(operand)]
        homes.append([memory.name for memory, loops in zip(chain, levels[operand], strict=True) for _ in loops])
    order = [loop for loops in levels[Constants.OUTPUT_LAYER_OP] for loop in loops]
    return [(dim, (0, size), names) for (dim, size), names in zip(order, zip(*homes, strict=True), strict=True)]


def get_spatial_loops(cme: CostModelEvaluation) -> list[NestLoop]:
    """Outermost first. They belong to no memory."""
    levels = cme.spatial_mapping_dict_int[Constants.OUTPUT_LAYER_OP]
    return [(dim, (0, size), ("", "", "")) for loops in reversed(levels) for dim, size in reversed(loops)]
