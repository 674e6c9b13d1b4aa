"""A memory-planning algorithm for ExecuTorch.

from executorch.exir import ExecutorchBackendConfig
from executorch.exir.memory_planning import MemoryPlanningAlgorithmSuite, greedy
from executorch.exir.passes import MemoryPlanningPass
from tileplan.executorch import plan_memory

suite = MemoryPlanningAlgorithmSuite([greedy, plan_memory])
config = ExecutorchBackendConfig(memory_planning_pass=MemoryPlanningPass(suite))
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ._calls import place

__all__ = ["plan_memory"]

#: ExecuTorch keeps memory 0 for constants.
_DEFAULT_MEMORY = 1


def _storage(spec: Any) -> tuple[Any, int]:
    """The tensor that owns this one's bytes, and where in it they start."""
    offset, seen = 0, {id(spec)}
    # Releases before `storage_base` knew only whole tensors that are written in place.
    while (base := getattr(spec, "storage_base", getattr(spec, "inplace_base", None))) is not None:
        if id(base) in seen:
            raise ValueError("the tensors' storage bases form a cycle")
        seen.add(id(base))
        offset += getattr(spec, "storage_base_offset", 0)
        spec = base
    return spec, offset


def plan_memory(
    alignment: int,
    specs: Iterable[Any],
    graph_module: Any,
    graph_signature: Any = None,
    extra_padding: int = 0,
    *,
    time_limit: float = 10,
) -> Any:
    """Places the tensors of each memory for the least peak, within `time_limit` seconds for each."""
    from executorch.exir.memory_planning import MemoryAlgoResult, SpecAllocResult, greedy

    specs = list(specs)
    # The search starts from ExecuTorch's own plan, so it never ends above it.
    start = greedy(alignment, specs, graph_module, graph_signature, extra_padding)
    reserved = getattr(graph_module, "input_mem_buffer_sizes", None) or []
    tenants: dict[int, dict[Any, list[tuple[Any, int]]]] = defaultdict(lambda: defaultdict(list))
    for spec in specs:
        owner, offset = _storage(spec)
        tenants[_DEFAULT_MEMORY if owner.mem_id is None else owner.mem_id][owner].append((spec, offset))

    result = MemoryAlgoResult({}, list(start.bufsizes))
    for memory, owners in tenants.items():
        floor = reserved[memory] if memory < len(reserved) else 0
        buffers = [
            {
                "lower": min(spec.lifetime[0] for spec, _ in group),
                # ExecuTorch's lifetimes include their last step.
                "upper": max(spec.lifetime[1] for spec, _ in group) + 1,
                "size": owner.allocated_memory,
                "hint": start.spec_dict[owner].mem_offset - floor,
            }
            for owner, group in owners.items()
        ]
        placed = place(buffers, alignment=alignment, time_limit=time_limit)
        for group, base in zip(owners.values(), placed.plan["offsets"], strict=True):
            for spec, offset in group:
                # The verifier wants one object id for all tensors that share any byte.
                result.spec_dict[spec] = SpecAllocResult(memory, 0, floor + base + offset)
        result.bufsizes[memory] = floor + placed.objective + extra_padding
    return result
