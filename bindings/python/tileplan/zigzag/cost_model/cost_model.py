"""The figures of one layer's mapping, and sums of them. Energies are in pJ and times in cycles."""

from __future__ import annotations

import copy
import math
from itertools import zip_longest
from typing import Any, NamedTuple, TypeVar

from ..datatypes import LayerDim, LayerOperand, Loop
from ..hardware.architecture.accelerator import Accelerator
from ..mapping.data_movement import FourWayDataMoving
from ..utils import json_repr_handler
from ..workload.layer_node import LayerNode

_TOTALS = (
    "mac_energy",
    "mem_energy",
    "energy_total",
    "data_onloading_cycle",
    "data_offloading_cycle",
    "systolic_drain_cycle",
    "ideal_cycle",
    "ideal_temporal_cycle",
    "latency_total0",
    "latency_total1",
    "latency_total2",
)
_BREAKDOWNS = ("mem_energy_breakdown", "mem_energy_breakdown_further", "memory_word_access")
_Evaluation = TypeVar("_Evaluation", bound="CostModelEvaluationABC")


class CostModelEvaluationABC:
    """What one layer and a sum of layers have in common. Breakdowns list an operand's memories from the innermost."""

    def __init__(self) -> None:
        self.mac_energy = self.mem_energy = self.energy_total = 0.0
        self.data_onloading_cycle = self.data_offloading_cycle = self.systolic_drain_cycle = 0.0
        self.ideal_cycle = self.ideal_temporal_cycle = 0.0
        #: Computing and stalling; with the first loads; with the last stores and the drain.
        self.latency_total0 = self.latency_total1 = self.latency_total2 = 0.0
        self.mem_energy_breakdown: dict[LayerOperand, list[float]] = {}
        self.mem_energy_breakdown_further: dict[LayerOperand, list[FourWayDataMoving]] = {}
        self.memory_word_access: dict[LayerOperand, list[FourWayDataMoving]] = {}
        self.accelerator: Accelerator | None = None
        self.layer_ids: list[int] = []

    @property
    def core(self) -> Accelerator | None:
        return self.accelerator

    @property
    def mac_spatial_utilization(self) -> float:
        return self.ideal_cycle / self.ideal_temporal_cycle

    @property
    def mac_utilization0(self) -> float:
        return self.ideal_cycle / self.latency_total0

    @property
    def mac_utilization1(self) -> float:
        return self.ideal_cycle / self.latency_total1

    @property
    def mac_utilization2(self) -> float:
        return self.ideal_cycle / self.latency_total2

    def __add__(self, other: CostModelEvaluationABC) -> CumulativeCME:
        total = CumulativeCME()
        total.accelerator, total.layer_ids = self.accelerator or other.accelerator, self.layer_ids + other.layer_ids
        for name in _TOTALS:
            setattr(total, name, getattr(self, name) + getattr(other, name))
        for name in _BREAKDOWNS:
            ours, theirs = getattr(self, name), getattr(other, name)
            for operand in ours | theirs:
                pairs = zip_longest(ours.get(operand, []), theirs.get(operand, []))
                getattr(total, name)[operand] = [b if a is None else a if b is None else a + b for a, b in pairs]
        return total

    def __mul__(self: _Evaluation, number: int) -> _Evaluation:
        product = copy.copy(self)
        for name in _TOTALS:
            setattr(product, name, getattr(self, name) * number)
        for name in _BREAKDOWNS:
            breakdown = getattr(self, name).items()
            setattr(product, name, {operand: [each * number for each in levels] for operand, levels in breakdown})
        return product

    def __simplejsonrepr__(self) -> dict[str, float]:
        return {"energy": self.energy_total, "latency": self.latency_total2}

    def _particulars(self) -> tuple[Any, dict[str, Any]]:
        """How full the memories are, and what was mapped."""
        return None, {"layer": self.layer_ids, "spatial_mapping": None, "temporal_mapping": None}

    def __jsonrepr__(self) -> Any:
        fullness, mapped = self._particulars()
        energy = {
            "energy_total": self.energy_total,
            "operational_energy": self.mac_energy,
            "memory_energy": self.mem_energy,
            "memory_energy_breakdown_per_level": self.mem_energy_breakdown,
            "memory_energy_breakdown_per_level_per_operand": self.mem_energy_breakdown_further,
        }
        latency = {
            "data_onloading": self.latency_total1 - self.latency_total0,
            "computation": self.latency_total0,
            "data_offloading": self.latency_total2 - self.latency_total1,
        }
        use = {
            "ideal": self.mac_spatial_utilization,
            "stalls": self.mac_utilization0,
            "stalls_onloading": self.mac_utilization1,
            "stalls_onloading_offloading": self.mac_utilization2,
        }
        memory = {"utilization": fullness, "word_accesses": self.memory_word_access}
        outputs = {"memory": memory, "energy": energy, "latency": latency, "spatial": {"mac_utilization": use}}
        return json_repr_handler({"outputs": outputs, "inputs": {"accelerator": self.accelerator, **mapped}})


class CumulativeCME(CostModelEvaluationABC):
    """A sum of evaluations."""

    def __str__(self) -> str:
        return "CumulativeCME"


class TemporalMapping(NamedTuple):
    """By operand, the loops of each memory, innermost first."""

    mapping_dic_stationary: dict[LayerOperand, list[list[Loop]]]


def _loops(pairs: list[Any]) -> list[Loop]:
    return [(LayerDim(dim), size) for dim, size in pairs]


class CostModelEvaluation(CostModelEvaluationABC):
    """From one layer's result, which must have a plan."""

    accelerator: Accelerator

    def __init__(self, layer_id: int, result: dict[str, Any]) -> None:
        super().__init__()
        metrics = result["metrics"]
        self.layer, self.layer_ids = LayerNode(layer_id, result), [layer_id]
        self.memory_operand_links = self.layer.memory_operand_links
        self.accelerator = Accelerator(result["problem"]["hardware"])
        self.mem_level_list = self.accelerator.mem_level_list
        self.mem_hierarchy_dict = self.accelerator.mem_hierarchy_dict

        self.mac_energy, self.mem_energy = metrics["mac_energy"], metrics["memory_energy"]
        self.energy_total = metrics["energy"]
        self.ideal_cycle, self.ideal_temporal_cycle = metrics["ideal_cycles"], metrics["compute_cycles"]
        self.stall_slack_comb: float = metrics["stall_cycles"]
        self.data_onloading_cycle, self.data_offloading_cycle = metrics["onload_cycles"], metrics["offload_cycles"]
        self.systolic_drain_cycle = metrics["drain_cycles"]
        self.latency_total0 = self.ideal_temporal_cycle + self.stall_slack_comb
        self.latency_total1 = self.latency_total0 + self.data_onloading_cycle
        self.latency_total2 = metrics["latency"]
        self.stall_slack_comb_collect: list[dict[str, float]] = [
            {port["port"]: port["stall_cycles"] for port in metrics["ports"] if port["memory"] == memory.name}
            for memory in self.mem_level_list
        ]

        #: By operand, the unrolled loops below each memory, and last those above the top one.
        self.spatial_mapping_dict_int: dict[LayerOperand, list[list[Loop]]] = {}
        temporal = result["plan"]["temporal_levels"].items()
        self.temporal_mapping = TemporalMapping(
            {LayerOperand(name): list(map(_loops, each)) for name, each in temporal}
        )
        for level in metrics["levels"]:
            operand = LayerOperand(level["operand"])
            self.spatial_mapping_dict_int.setdefault(operand, []).append(_loops(level["spatial_loops"]))
            self.mem_energy_breakdown.setdefault(operand, []).append(level["energy"])
            self.mem_energy_breakdown_further.setdefault(operand, []).append(
                FourWayDataMoving(level["access_energies"])
            )
            self.memory_word_access.setdefault(operand, []).append(FourWayDataMoving(level["word_accesses"]))
        for name, loops in metrics["spatial_loops_above"].items():
            self.spatial_mapping_dict_int[LayerOperand(name)].append(_loops(loops))
        self.mem_utili_shared = self._fullness(result["problem"]["layer"], metrics["levels"])

    def _fullness(self, layer: dict[str, Any], levels: list[dict[str, Any]]) -> dict[LayerOperand, list[float]]:
        """The share of each memory that all its operands take together."""
        output, used_bits = layer["operands"][0], dict.fromkeys((each.name for each in self.mem_level_list), 0.0)
        operand, elements = LayerOperand(output["name"]), 1
        loops = zip(
            self.spatial_mapping_dict_int[operand], self.temporal_mapping.mapping_dic_stationary[operand], strict=False
        )
        for level in levels:
            bits = level["stored_bits"]
            if level["operand"] == operand.name:
                # ZigZag counts outputs at their final width wherever no partial sum comes back from above.
                spatial, temporal = next(loops)
                elements *= math.prod(size for dim, size in spatial + temporal if dim.name in output["indices"])
                bits = elements * (output["bits"] if level["word_accesses"][3] else layer["final_output_bits"])
            used_bits[level["memory"]] += bits
        return {
            each: [used_bits[memory.name] / memory.memory_instance.size for memory in self.mem_hierarchy_dict[holder]]
            for each, holder in self.memory_operand_links.data.items()
        }

    def _particulars(self) -> tuple[Any, dict[str, Any]]:
        def as_text(mapping: dict[LayerOperand, list[list[Loop]]]) -> dict[LayerOperand, list[list[str]]]:
            return {operand: [list(map(str, loops)) for loops in levels] for operand, levels in mapping.items()}

        return self.mem_utili_shared, {
            "layer": self.layer,
            "spatial_mapping": as_text(self.spatial_mapping_dict_int),
            "temporal_mapping": as_text(self.temporal_mapping.mapping_dic_stationary),
        }

    def __repr__(self) -> str:
        return f"CostModelEvaluation({self.layer}, Core({self.accelerator.id}))"
