"""ZigZag's entry call."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from .. import _calls, _native
from .._inputs import as_input, to_json
from .._results import Result
from .cost_model.cost_model import CostModelEvaluation, CostModelEvaluationABC, CumulativeCME
from .opt.loma.engine import NoValidLoopOrderingFoundException
from .utils import pickle_save

_OBJECTIVES = {"latency": "latency", "energy": "energy", "EDP": "edp"}
#: The search is exact and ends by itself. ZigZag has no limit, so this only guards against a hang.
_TIME_LIMIT_S = 3600


def get_hardware_performance_zigzag(
    workload: Any,
    accelerator: Any,
    mapping: Any,
    *,
    temporal_mapping_search_engine: Literal["loma", "salsa"] = "loma",
    temporal_mapping_type: Literal["uneven", "even"] = "uneven",
    opt: str = "latency",
    dump_folder: str | os.PathLike[str] | None = None,
    pickle_filename: str | os.PathLike[str] | None = None,
    lpf_limit: int = 6,
    nb_spatial_mappings_generated: int = 3,
    in_memory_compute: bool = False,
    exploit_data_locality: bool = False,
    enable_mix_spatial_mapping: bool = False,
    loma_show_progress_bar: bool = True,
) -> tuple[float, float, list[tuple[CostModelEvaluationABC, list[tuple[CostModelEvaluation, Any]]]]]:
    """Maps every layer, writes ZigZag's files, and returns `(energy, latency, [(total, [(cme, extra), ...])])`.

    The engine, `lpf_limit` and `nb_spatial_mappings_generated` only say how much of the space ZigZag visits. The
    search here covers all that they could reach.
    """
    if opt not in _OBJECTIVES:
        raise NotImplementedError(f"opt={opt!r}: choose from {', '.join(_OBJECTIVES)}")
    if in_memory_compute:
        raise NotImplementedError("in_memory_compute: tileplan has no model of in-memory computing")
    if temporal_mapping_type not in ("uneven", "even"):
        raise ValueError(f"temporal_mapping_type={temporal_mapping_type!r}: choose from uneven, even")
    flags: dict[str, Any] = {
        "hardware": accelerator,
        "mapping": mapping,
        "objective": _OBJECTIVES[opt],
        "spatial": "mixed" if enable_mix_spatial_mapping else "given",
        "even": temporal_mapping_type == "even",
        "timing": "zigzag",
        "pad": "none",
        "bypass": "none",
        "time_limit": _TIME_LIMIT_S,
    }
    # In ZigZag, mixed unrollings switch data locality on too.
    if exploit_data_locality or enable_mix_spatial_mapping:
        result = _calls.plan(workload, fuse="tensors", operators="products", **flags)
    else:
        result = _calls.map(workload, **flags)
    layers = _planned_layers(result)
    ids = [layer_id for layer_id, _, _ in json.loads(_native.read_layers(to_json({"input": as_input(workload)})))]
    cmes = [_evaluation(layer_id, layer) for layer_id, layer in zip(ids, layers, strict=True)]

    total = sum(cmes, CumulativeCME())
    _add_copies(total, result.metrics)
    folder = f"outputs/{datetime.now():%Y-%m-%d %H-%M-%S.%f}" if dump_folder is None else os.fspath(dump_folder)
    _write_files(folder, pickle_filename or os.path.join(folder, "list_of_cmes.pickle"), total, cmes)
    return total.energy_total, total.latency_total2, [(total, [(cme, (cme.layer, [])) for cme in cmes])]


def get_hardware_performance_zigzag_imc(*args: Any) -> Any:
    """Refused, since tileplan has no model of in-memory computing."""
    return get_hardware_performance_zigzag(*args, in_memory_compute=True)


def _planned_layers(result: Result) -> list[dict[str, Any]]:
    """The layers' results, after warning of all that ZigZag would log and of latencies that no chip can meet."""
    if result.objective is None:
        raise NoValidLoopOrderingFoundException(result.reason or "no mapping was found within the time limit")
    layers: list[dict[str, Any]] = result._fields["layers"]
    messages = []
    if result.status != "optimal":
        messages.append(f"the search ended before it had a proof: the lower bound is {result.lower_bound}")
    too_fast = [layer for layer in layers if layer["metrics"]["latency"] < layer["metrics"]["roofline"]]
    if too_fast:
        messages.append(
            f"in {len(too_fast)} of {len(layers)} layers, such as {too_fast[0]['name']}, ZigZag's latency is less than "
            "the cycles for which one port is busy; tileplan.map gives one that hardware can meet"
        )
    for message in messages:
        warnings.warn(message, stacklevel=3)
    for note in result.notes:
        _log(note)
    return layers


def _log(note: str) -> None:
    import logging

    logging.getLogger("tileplan.zigzag").info(note)


def _evaluation(layer_id: int, layer: dict[str, Any]) -> CostModelEvaluation:
    cme, repeats = CostModelEvaluation(layer_id, layer), layer.get("repeats", 1)
    return cme if repeats == 1 else cme * repeats


def _add_copies(total: CostModelEvaluationABC, metrics: dict[str, Any]) -> None:
    """A tensor that stays on chip may still have to be copied out, and that belongs to no layer."""
    energy, cycles = metrics.get("copy_energy", 0), metrics.get("copy_cycles", 0)
    total.mem_energy += energy
    total.energy_total += energy
    total.data_offloading_cycle += cycles
    total.latency_total2 += cycles


def _write_files(
    folder: str,
    pickle_path: str | os.PathLike[str],
    total: CostModelEvaluationABC,
    cmes: Sequence[CostModelEvaluation],
) -> None:
    for each in (folder, os.path.dirname(pickle_path)):
        os.makedirs(each or ".", exist_ok=True)
    pickle_save(list(cmes), pickle_path)
    files: dict[str, Any] = {"overall_simple.json": total.__simplejsonrepr__()}
    for cme in cmes:
        # A name from a model must not lead out of the folder, or take another layer's file.
        name = cme.layer.name.translate(dict.fromkeys(map(ord, "/\\:\0" if os.name == "nt" else "/\0"), "_"))
        while f"{name}_complete.json" in files:
            name = f"{name}_{cme.layer.id}"
        files[f"{name}_complete.json"] = cme.__jsonrepr__()
    for name, contents in files.items():
        _native.write_file(os.path.join(folder, name), json.dumps(contents).encode())
