"""Results as tables, files, text and pickles."""

import pickle
from pathlib import Path

import pytest
from support import BUFFERS, ROOT, TINY, python

import tileplan as tp

LAYERS = ROOT / "benchmarks/inputs/small-layers.yaml"


@pytest.fixture(scope="module")
def mapped() -> tp.Result:
    return tp.map(LAYERS, hardware="systolic", mapping="systolic", time_limit=600)


def test_layers_come_by_position_or_name_and_add_up(mapped: tp.Result) -> None:
    assert mapped.layers[mapped.layers[1].name] == mapped.layers[1]
    assert sum(layer.energy for layer in mapped.layers) == pytest.approx(mapped.energy)
    assert sum(level.energy for level in mapped.levels) == pytest.approx(sum(x.memory_energy for x in mapped.layers))
    assert "temporal_levels" in mapped.layers[0].plan
    with pytest.raises(KeyError):
        mapped.layers["absent"]


def test_tables_are_flat(mapped: tp.Result) -> None:
    front = tp.partition(matmul="256x256x256", target="mk2", tiles=16, front=True).front
    for table in (mapped.layers, mapped.levels, mapped.ports, tp.plan(TINY).buffers, front):
        records = table.to_records()
        assert records and not any(isinstance(cell, dict | list) for row in records for cell in row.values())
        assert table.to_csv().count("\n") == len(table) + 1


def test_a_table_becomes_a_dataframe(mapped: tp.Result) -> None:
    pytest.importorskip("pandas")
    assert mapped.layers.to_pandas()["latency"].sum() == mapped.latency


def test_buffers_have_their_offsets_and_pools() -> None:
    pools = [{"name": "sram", "capacity": 48, "bytes_per_cycle": 16}, {"name": "dram", "bytes_per_cycle": 1}]
    buffers = tp.place(BUFFERS, pools=pools).buffers
    assert [(each.id, each.pool, each.offset) for each in buffers] == [
        ("a", "sram", 0),
        ("b", "dram", 0),
        ("c", "sram", 0),
    ]


def test_names_stay_text() -> None:
    result = tp.place([("=1+1", 0, 1, 8), ("<script>", 0, 1, 8)], capacity=8)
    assert "'=1+1" in result.buffers.to_csv()
    for html in (result._repr_html_(), result.buffers._repr_html_()):
        assert "<script" not in html and "<style" not in html


def test_repr_is_a_line_and_str_the_terminals_text(mapped: tp.Result) -> None:
    assert "\n" not in repr(mapped) and "optimal" in repr(mapped)
    assert f"{mapped.latency:,.0f}" in str(mapped) and str(mapped).count("\n") > 3


def test_a_saved_result_loads_and_a_forged_one_fails(mapped: tp.Result, tmp_path: Path) -> None:
    mapped.save(tmp_path / "result.json")
    loaded = tp.Result.load(tmp_path / "result.json")
    assert loaded.to_dict() == mapped.to_dict() and loaded.check() and tp.check(tmp_path / "result.json")
    verdict = tp.check(mapped.to_dict() | {"objective": 1})
    assert not verdict and "objective" in str(verdict.violation)
    with pytest.raises(tp.InputError, match="not a result"):
        tp.Result.load(LAYERS)


def test_no_result_is_saved_over_its_input(tmp_path: Path) -> None:
    path, text = tmp_path / "a.csv", "id,lower,upper,size\na,0,2,40\n"
    path.write_text(text)
    with pytest.raises(tp.InputError, match="is an input"):
        tp.place(path).save(path)
    assert path.read_text() == text


def test_pickles_load_in_a_new_process(mapped: tp.Result, tmp_path: Path) -> None:
    values = (mapped, mapped.layers, tp.Hardware.load("systolic"), tp.Workload.load(TINY), tp.InputError("bad"))
    (tmp_path / "all.pickle").write_bytes(pickle.dumps(values))
    script = """
import pickle
result, layers, chip, network, error = pickle.load(open("all.pickle", "rb"))
import tileplan
assert result.check() and layers[0].status == "optimal" and isinstance(error, tileplan.InputError)
assert tileplan.map(network, hardware=chip).status == "optimal"
result.save("report.html")
print(result, end="")
"""
    ran = python("-c", script, cwd=tmp_path)
    assert (ran.stderr, ran.stdout) == ("", str(mapped))
    mapped.save(tmp_path / "first.html")
    assert (tmp_path / "report.html").read_bytes() == (tmp_path / "first.html").read_bytes()
