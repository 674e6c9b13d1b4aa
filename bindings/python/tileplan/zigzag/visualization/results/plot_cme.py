"""Each layer's energy and latency as stacked bars."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from ...cost_model.cost_model import CostModelEvaluation, CostModelEvaluationABC

_LONGEST_LABEL = 28


def _energies(cme: CostModelEvaluation) -> dict[str, float]:
    parts = {"MAC": cme.mac_energy}
    for operand, energies in cme.mem_energy_breakdown.items():
        chain = cme.mem_hierarchy_dict[cme.memory_operand_links.layer_to_mem_op(operand)]
        parts |= {f"{memory.name}, {operand}": energy for memory, energy in zip(chain, energies, strict=True)}
    return parts


def _cycles(cme: CostModelEvaluation) -> dict[str, float]:
    return {
        "ideal computation": cme.ideal_cycle,
        "idle multipliers": cme.ideal_temporal_cycle - cme.ideal_cycle,
        "stalls": cme.latency_total0 - cme.ideal_temporal_cycle,
        "loading": cme.latency_total1 - cme.latency_total0,
        "offloading": cme.latency_total2 - cme.latency_total1,
    }


def _literal(name: str) -> str:
    """Matplotlib reads what stands between two dollar signs as a formula."""
    return name.replace("$", r"\$")


def _stack(axes: Any, layers: list[dict[str, float]], colours: Any, label: str) -> None:
    tops = [0.0] * len(layers)
    for index, part in enumerate(dict.fromkeys(part for layer in layers for part in layer)):
        heights = [layer.get(part, 0.0) for layer in layers]
        axes.bar(range(len(layers)), heights, bottom=tops, label=_literal(part), color=colours(index % colours.N))
        tops = [top + height for top, height in zip(tops, heights, strict=True)]
    axes.set_ylabel(label)
    axes.set_ylim(0, 1.05 * max(tops))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, reverse=True)


def bar_plot_cost_model_evaluations_breakdown(
    cmes: Iterable[CostModelEvaluationABC], save_path: str | os.PathLike[str]
) -> None:
    """Saves the plot in the format that the path's extension names. It needs matplotlib."""
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    layers = [cme for cme in cmes if isinstance(cme, CostModelEvaluation)]
    figure = Figure(figsize=(max(8, 4 + 0.3 * len(layers)), 8), layout="constrained")
    above, below = figure.subplots(nrows=2, sharex=True)
    _stack(above, [_energies(cme) for cme in layers], colormaps["tab20"], "Energy (pJ)")
    _stack(below, [_cycles(cme) for cme in layers], colormaps["tab10"], "Latency (cycles)")
    names = [_literal(f"{cme.layer.id}: {cme.layer.name[-_LONGEST_LABEL:]}") for cme in layers]
    below.set_xticks(range(len(layers)), names, rotation=60, ha="right", rotation_mode="anchor")
    os.makedirs(os.path.dirname(save_path) or ".", exist_ok=True)
    figure.savefig(save_path)
