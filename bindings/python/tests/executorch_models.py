"""Small models to export with ExecuTorch, for its test and its benchmark."""

from typing import Any

import torch
from executorch.exir import ExecutorchBackendConfig, to_edge
from executorch.exir.memory_planning import MemoryPlanningAlgorithmSuite
from executorch.exir.passes import MemoryPlanningPass
from executorch.runtime import Runtime
from torch import nn


def _u_net() -> tuple[Any, Any]:
    widths = [3, 8, 20, 36]
    down = nn.ModuleList(nn.Conv2d(a, b, 3, stride=2, padding=1) for a, b in zip(widths, widths[1:], strict=False))
    up = nn.ModuleList(nn.Conv2d(a + b, a, 3, padding=1) for a, b in zip(widths, widths[1:], strict=False))

    def forward(x: Any, depth: int = 0) -> Any:
        if depth == len(down):
            return x
        inner = nn.functional.interpolate(forward(down[depth](x).relu(), depth + 1), scale_factor=2.0)
        return up[depth](torch.cat([x, inner], dim=1)).relu()

    return _module(lambda x: forward(x), down=down, up=up), torch.randn(1, 3, 32, 32)


def _encoder() -> tuple[Any, Any]:
    layer = nn.TransformerEncoderLayer(48, 3, dim_feedforward=160, dropout=0.0)
    return nn.TransformerEncoder(layer, 2, enable_nested_tensor=False), torch.randn(20, 1, 48)


def _branches() -> tuple[Any, Any]:
    """ExecuTorch plans the bodies of a condition first, and the outer graph above them."""
    first, last = nn.Linear(16, 40), nn.Linear(40, 8)

    def forward(x: Any) -> Any:
        y = first(x)
        return last(torch.cond(y.sum() > 0, lambda z: z.sin() + z.cos(), lambda z: z.relu() * 2, (y,)) + y)

    return _module(forward, first=first, last=last), torch.randn(6, 16)


def _module(forward: Any, **parts: Any) -> Any:
    return type("Model", (nn.ModuleDict,), {"forward": lambda _, x: forward(x)})(parts)


MODELS = {"u-net": _u_net, "encoder": _encoder, "branches": _branches}


def export_and_run(name: str, algorithms: list[Any]) -> tuple[int, Any]:
    """The bytes of the planned memory, and the model's output on ExecuTorch's runtime."""
    torch.manual_seed(0)
    model, example = MODELS[name]()
    config = ExecutorchBackendConfig(memory_planning_pass=MemoryPlanningPass(MemoryPlanningAlgorithmSuite(algorithms)))
    program = to_edge(torch.export.export(model.eval(), (example,))).to_executorch(config)
    method = Runtime.get().load_program(program.buffer).load_method("forward")
    return sum(program.executorch_program.execution_plan[0].non_const_buffer_sizes), method.execute([example])[
        0
    ].clone()
