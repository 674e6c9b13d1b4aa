"""The memory planner on real exports, under ExecuTorch's own verifier and runtime."""

from typing import Any

import pytest

from tileplan.executorch import plan_memory

planning = pytest.importorskip("executorch.exir.memory_planning")
models = pytest.importorskip("executorch_models")


@pytest.mark.parametrize("name", ["u-net", "encoder", "branches"])
def test_the_arena_is_never_above_greedys_and_outputs_are_equal(name: str) -> None:
    def planned(algorithm: Any) -> tuple[int, Any]:
        # Exporting runs the verifier on the plan.
        return models.export_and_run(name, [algorithm])  # type: ignore[no-any-return]

    (greedy_bytes, expected), (our_bytes, found) = planned(planning.greedy), planned(plan_memory)
    assert our_bytes <= greedy_bytes
    assert found.equal(expected)
