"""A script for ZigZag gives the same figures with only its imports changed."""

import importlib
import json
import logging
from pathlib import Path
from typing import Any

import pytest
from support import ROOT, shared

from tileplan.zigzag.api import get_hardware_performance_zigzag
from tileplan.zigzag.opt.loma.engine import NoValidLoopOrderingFoundException
from tileplan.zigzag.utils import open_yaml
from tileplan.zigzag.visualization.results.plot_cme import bar_plot_cost_model_evaluations_breakdown
from tileplan.zigzag.visualization.results.print_mapping import print_mapping

pytestmark = pytest.mark.filterwarnings("ignore:.*ZigZag's latency is less")
SYSTOLIC = [str(ROOT / f"models/{kind}/systolic.yaml") for kind in ("hardware", "mapping")]
SCALARS = [
    "energy_total",
    "mac_energy",
    "mem_energy",
    "ideal_cycle",
    "ideal_temporal_cycle",
    "latency_total0",
    "latency_total1",
    "latency_total2",
    "mac_utilization0",
    "mac_utilization1",
    "mac_utilization2",
    "mac_spatial_utilization",
]


def convolution(layer_id: int, name: str, sizes: list[int], source: int) -> dict[str, Any]:
    return {
        "id": layer_id,
        "name": name,
        "operator_type": "Conv",
        "equation": "O[b][k][oy][ox]+=W[k][c][fy][fx]*I[b][c][iy][ix]",
        "dimension_relations": ["ix=1*ox+1*fx", "iy=1*oy+1*fy"],
        "loop_dims": ["B", "K", "C", "OY", "OX", "FY", "FX"],
        "loop_sizes": sizes,
        "operand_precision": {"W": 8, "I": 8, "O": 16, "O_final": 8},
        "operand_source": {"I": source, "W": layer_id},
    }


NETWORK = [convolution(3, "stem/a", [1, 48, 64, 2, 5, 1, 3], 3), convolution(7, "b", [1, 64, 48, 2, 5, 1, 1], 3)]
#: One order for each layer, so that both tools choose the same mapping.
PINS = {
    "stem/a": [["FX", 3], ["C", 2], ["OX", 5], ["OY", 2], ["K", 2]],
    "b": [["C", 2], ["OX", 5], ["K", 2], ["OY", 2]],
}


def script(package: str, folder: Path, hardware: str, mapping: str, **keywords: Any) -> dict[str, Any]:
    """What a user's script reads, as plain data."""

    def module(name: str) -> Any:
        return importlib.import_module(f"{package}.{name}")

    call = module("api").get_hardware_performance_zigzag
    energy, latency, [(total, pairs)] = call(NETWORK, hardware, mapping, dump_folder=str(folder), **keywords)
    cmes = module("utils").pickle_load(str(folder / "list_of_cmes.pickle"))
    directions, names = list(module("hardware.architecture.memory_port").DataDirection), module("datatypes")

    def sums(cme: Any) -> dict[str, Any]:
        found: dict[str, Any] = {name: getattr(cme, name) for name in SCALARS}
        for operand in map(names.LayerOperand, "OWI"):
            found[f"energy of {operand}"] = cme.mem_energy_breakdown[operand]
            for name in ("mem_energy_breakdown_further", "memory_word_access"):
                found[f"{name} of {operand}"] = [
                    [x.get(way) for way in directions] for x in getattr(cme, name)[operand]
                ]
        return found

    def layer(cme: Any) -> dict[str, Any]:
        weights = cme.memory_operand_links.layer_to_mem_op(names.Constants.LAYER_OP_W)
        file = json.loads((folder / f"{cme.layer.name.replace('/', '_')}_complete.json").read_text())
        return sums(cme) | {
            "layer": [
                cme.layer.id,
                cme.layer.total_mac_count,
                str(cme.layer.layer_dims),
                str(cme.layer.layer_dim_sizes),
            ],
            "spatial": str(cme.spatial_mapping_dict_int),
            "temporal": str(cme.temporal_mapping.mapping_dic_stationary),
            "nest": str(
                [module("mapping.utils").get_temporal_loops(cme), module("mapping.utils").get_spatial_loops(cme)]
            ),
            "stalls": cme.stall_slack_comb_collect,
            "memories": [level.memory_instance.name for level in cme.mem_level_list + cme.mem_hierarchy_dict[weights]],
            "top": cme.accelerator.get_memory_level(weights, 1).memory_instance.name,
            "file": [
                file["outputs"],
                *(file["inputs"][key] for key in ("layer", "spatial_mapping", "temporal_mapping")),
            ],
        }

    return {
        "returned": [energy, latency, len(pairs), [(way.name, way.value) for way in directions]],
        "simple": json.loads((folder / "overall_simple.json").read_text()),
        "layers": [layer(cme) for cme in cmes],
        "sums": [sums(each) for each in (total, cmes[0] + cmes[1], cmes[0] * 12)],
    }


def leaves(value: Any, path: str = "") -> dict[str, Any]:
    if not isinstance(value, dict | list):
        return {path: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, part in parts for key, leaf in leaves(part, f"{path}/{name}").items()}


@pytest.fixture
def zigzag(monkeypatch: pytest.MonkeyPatch) -> None:
    pytest.importorskip("zigzag.api")
    monkeypatch.setattr(logging, "basicConfig", lambda **_: None)


@pytest.mark.usefixtures("zigzag")
@pytest.mark.parametrize("chip", ["systolic", "tpu_like"])
def test_every_figure_of_one_mapping_equals_zigzags(chip: str, tmp_path: Path) -> None:
    hardware = SYSTOLIC[0] if chip == "systolic" else str(shared(f"map/hardware/{chip}.yaml"))
    if chip == "systolic":
        # With room for one sum, no two places for the output's first cut cost the same.
        fields = open_yaml(hardware)
        next(memory for memory in fields["memories"].values() if memory["operands"] == ["O"])["size"] = 16
        hardware = str(tmp_path / "hardware.yaml")
        Path(hardware).write_text(json.dumps(fields))
    common = {
        "spatial_mapping": {"D1": ["K, 32"], "D2": ["C, 32"]},
        "memory_operand_links": {"O": "O", "W": "I2", "I": "I1"},
    }
    entries = [{"name": name, "temporal_ordering": order, **common} for name, order in PINS.items()]
    mapping = tmp_path / "mapping.yaml"
    mapping.write_text(json.dumps([*entries, {"name": "default", **common}]))
    theirs, ours = (
        script(package, tmp_path / package, hardware, str(mapping), opt="energy", loma_show_progress_bar=False)
        for package in ("zigzag", "tileplan.zigzag")
    )
    found, expected = leaves(ours), leaves(theirs)
    assert found.keys() == expected.keys()
    assert {key: (found[key], value) for key, value in expected.items() if found[key] != pytest.approx(value)} == {}


@pytest.mark.usefixtures("zigzag")
@pytest.mark.parametrize(("opt", "index"), [("energy", 0), ("latency", 1)])
def test_the_objective_is_never_worse_than_zigzags(opt: str, index: int, tmp_path: Path) -> None:
    keywords = {"opt": opt, "lpf_limit": 3, "loma_show_progress_bar": False}
    theirs, ours = (script(each, tmp_path / each, *SYSTOLIC, **keywords) for each in ("zigzag", "tileplan.zigzag"))
    assert ours["returned"][index] <= theirs["returned"][index] * (1 + 1e-9)


def energy(folder: Path, **keywords: Any) -> float:
    return get_hardware_performance_zigzag(NETWORK, *SYSTOLIC, opt="energy", dump_folder=folder, **keywords)[0]


def test_each_option_works_or_is_refused_by_name(tmp_path: Path) -> None:
    plain = energy(tmp_path)
    assert energy(tmp_path, temporal_mapping_type="even") >= plain
    local = energy(tmp_path, exploit_data_locality=True)
    assert energy(tmp_path, enable_mix_spatial_mapping=True) <= local < plain
    with pytest.raises(NotImplementedError, match="in_memory_compute"):
        energy(tmp_path, in_memory_compute=True)
    with pytest.raises(NotImplementedError, match="opt"):
        get_hardware_performance_zigzag(NETWORK, *SYSTOLIC, opt="area")


def test_a_layer_that_does_not_fit_raises_zigzags_exception(tmp_path: Path) -> None:
    hardware = open_yaml(SYSTOLIC[0])
    hardware["memories"]["dram"]["size"] = 64
    with pytest.raises(NoValidLoopOrderingFoundException, match="dram"):
        get_hardware_performance_zigzag(NETWORK, hardware, SYSTOLIC[1], dump_folder=tmp_path)


def test_a_latency_that_no_port_can_meet_is_warned_of(tmp_path: Path) -> None:
    with pytest.warns(UserWarning, match="one port is busy"):
        get_hardware_performance_zigzag("resnet18", *SYSTOLIC, dump_folder=tmp_path)


def test_a_nest_prints_and_a_plot_is_saved(tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> None:
    _, _, [(total, pairs)] = get_hardware_performance_zigzag(NETWORK, *SYSTOLIC, dump_folder=tmp_path)
    print_mapping(pairs[0][0])
    printed = capsys.readouterr().out
    assert all(words in printed for words in ("stem/a", "for FX in [0, 3):", "parfor K in [0, 24):"))
    pytest.importorskip("matplotlib")
    bar_plot_cost_model_evaluations_breakdown([total, *(cme for cme, _ in pairs)], tmp_path / "plots/bars.png")
    assert (tmp_path / "plots/bars.png").read_bytes().startswith(b"\x89PNG")
