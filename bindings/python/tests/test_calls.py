"""Each call gives what its command gives, from any kind of input."""

import json
import pickle
import typing
from pathlib import Path
from typing import Any

import pytest
from support import BUFFERS, ROOT, TINY, command

import tileplan as tp
from tileplan import _flags, _native

INPUTS = ROOT / "benchmarks/inputs"
CASES: dict[str, tuple[Any, dict[str, Any], list[object]]] = {
    "plan": (TINY, {"precision": {"W": 4}, "slack": 1}, [TINY, "--precision", "W=4", "--slack", 1]),
    "map": (TINY, {"hardware": "systolic", "objective": "edp"}, [TINY, "--hardware=systolic", "--objective=edp"]),
    "place": (INPUTS / "buffers.csv", {"alignment": 64}, [INPUTS / "buffers.csv", "--alignment", 64]),
    "partition": (None, {"matmul": (64, 32, 8), "target": "mk2"}, ["--matmul", "64x32x8", "--target", "mk2"]),
    "schedule": (
        [INPUTS / "fetch.s", INPUTS / "multiply.s"],
        {"machine": "gfx90a", "lds": (20, 2)},
        [INPUTS / "fetch.s", INPUTS / "multiply.s", "--machine", "gfx90a", "--lds", "20,2"],
    ),
    "critical-path": (INPUTS / "blocks.csv", {"grid": (2, 2)}, [INPUTS / "blocks.csv", "--grid", "2x2"]),
}


@pytest.mark.parametrize("planner", CASES)
def test_a_call_gives_what_its_command_gives(planner: str, capfd: pytest.CaptureFixture[str]) -> None:
    source, keywords, arguments = CASES[planner]
    result = getattr(tp, planner.replace("-", "_"))(source, **keywords)
    assert capfd.readouterr() == ("", "")
    printed = json.loads(command(planner, *arguments, "--json").stdout)
    assert (result.status, result.objective) == (printed["status"], printed["objective"])
    assert result.to_dict().get("problem") == printed.get("problem")
    assert result.check() and tp.check(result.to_dict())


def choices(annotation: Any) -> set[str]:
    if typing.get_origin(annotation) is typing.Literal:
        return set(typing.get_args(annotation))
    return {choice for part in typing.get_args(annotation) for choice in choices(part)}


@pytest.mark.parametrize("name", [*CASES, "explore"])
def test_the_typed_keywords_are_the_commands_flags(name: str) -> None:
    typed = typing.get_type_hints(getattr(_flags, name.title().replace("-", "")))
    settings = {each["key"].replace("-", "_"): each["kind"] for each in json.loads(_native.settings(name))}
    own_files = {"write_mapping", "histogram", "write_hardware"}
    others = {*typing.get_type_hints(_flags.Planning), *own_files, "workload", "input", "inputs", "space"}
    assert typed.keys() - others == settings.keys() - others
    expected = {key: set(kind["choice"]) for key, kind in settings.items() if isinstance(kind, dict)}
    assert {key: choices(typed[key]) for key in expected} == expected


def test_buffers_may_be_rows_dicts_an_array_or_a_dataframe() -> None:
    numpy, pandas = pytest.importorskip("numpy"), pytest.importorskip("pandas")
    frame = pandas.DataFrame(BUFFERS, columns=["id", "lower", "upper", "size"])
    numbers = numpy.array([row[1:] for row in BUFFERS])
    rows = [BUFFERS, iter(BUFFERS), numbers, frame.to_dict("records"), frame.itertuples(index=False)]
    for buffers in [*rows, frame, frame.set_index("id"), frame.astype({"size": float})]:
        assert tp.place(buffers, alignment=numpy.int64(8), time_limit=numpy.float32(60)).objective == 88


def test_a_model_may_be_a_proto() -> None:
    onnx = pytest.importorskip("onnx")
    text = """<ir_version: 8, opset_import: ["": 17]>
        g (float[rows, 8] x, float[8, 4] w) => (float[rows, 4] y) { y = MatMul(x, w) }"""
    model = onnx.parser.parse_model(text)
    for workload in (model, tp.Workload.load(model)):
        assert tp.plan(workload, dim={"rows": 3}).macs == 96
    layers = tp.Workload.load(model).to_dict(dim={"rows": 3})
    assert tp.map(layers, hardware="systolic").macs == 96


def test_hardware_and_workloads_are_values() -> None:
    chip, network = tp.Hardware.load("systolic"), tp.Workload.load(TINY)
    larger = chip.replace({"array": (64, 64), "buffer.size": "2MiB"})
    assert chip == tp.Hardware.from_dict(chip.to_dict()) != larger
    chip.to_dict().clear()
    with pytest.raises(AttributeError):
        chip.name = "other"
    expected = tp.map(TINY, hardware="systolic", set={"array": "64x64", "buffer.size": "2MiB"})
    for workload in (network, network.to_dict(), tp.Workload.from_dict(network.to_dict())):
        for hardware in (larger, larger.to_dict()):
            found = tp.map(workload, hardware=hardware)
            assert (found.energy, found.area) == pytest.approx((expected.energy, expected.area), rel=1e-12)


def test_bad_input_raises_the_commands_message(tmp_path: Path) -> None:
    path = tmp_path / "bad.csv"
    path.write_text("id,lower,upper,size\na,0,2,many\n")
    with pytest.raises(ValueError, match="line 2") as raised:
        tp.place(path)
    assert isinstance(raised.value, tp.InputError)
    assert command("place", path).stderr == f"error: {raised.value}\n"
    bad_keywords: list[tuple[dict[str, Any], str]] = [
        ({"alignmnet": 4}, "did you mean `alignment`"),
        ({"capacity": -1}, "capacity"),
        ({"engine": "loma"}, "no engine"),
        ({"capacity": object()}, "not a number"),
        ({"output": tmp_path / "absent/a.json"}, "folder"),
    ]
    for keywords, words in bad_keywords:
        with pytest.raises(tp.InputError, match=words):
            tp.place(BUFFERS, **keywords)
    with pytest.raises(tp.InputError, match="buffer.size"):
        tp.Hardware.load("systolic").replace({"bufer.size": 1})


def test_infeasible_is_a_status() -> None:
    result = tp.place(BUFFERS, capacity=80, time_limit=float("inf"))
    assert (result.status, result.plan, result.peak) == ("infeasible", None, None)


def test_a_comparison_has_a_result_for_each_engine() -> None:
    comparison = tp.compare("place", BUFFERS)
    assert comparison.agree and comparison.check()
    assert {"auto", "milp", "exhaustive"} <= {result.engine for result in comparison.results}
    assert {result.objective for result in comparison.results} == {88}


def test_keywords_write_the_commands_files(tmp_path: Path) -> None:
    html, mapping, model = (tmp_path / name for name in ("a.html", "mapping.yaml", "a.lp"))
    first = tp.map(TINY, hardware="systolic", objective="energy", output=html, write_mapping=mapping, write_model=model)
    assert html.read_text().startswith("<!") and model.read_text().startswith("Minimize")
    assert tp.map(TINY, hardware="systolic", objective="energy", mapping=mapping).objective == first.objective


def test_models_lists_and_prints() -> None:
    assert tp.models()["mk2"].kind == "target"
    assert tp.models("mk2") == (ROOT / "models/target/mk2.yaml").read_text()


def test_a_sweep_has_points_and_a_front(tmp_path: Path) -> None:
    space = {"hardware": "npu", "workloads": [{"name": "tiny", "input": str(TINY)}], "vary": {"array": ["2x2", "4x4"]}}
    sweep = tp.explore(space, output=tmp_path / "chips.jsonl", write_hardware=tmp_path / "front")
    assert sweep.status == "optimal" and sweep.check()
    assert {point["array"] for point in sweep.points} == {"2x2", "4x4"} and 0 < len(sweep.front) <= len(sweep.points)
    assert "4x4" in (tmp_path / "chips.jsonl").read_text() and list((tmp_path / "front").iterdir())
    assert pickle.loads(pickle.dumps(sweep)).points.to_records() == sweep.points.to_records()


def test_products_without_a_cost_are_warned_of() -> None:
    onnx = pytest.importorskip("onnx")
    text = """<ir_version: 8, opset_import: ["": 17]>
        g (float[4, 4] x, float[4, 4] w) => (float[4, 4] z) {
            y = MatMul(x, w)
            z = Einsum<equation = "ab,bc,cd->ad">(y, w, w)
        }"""
    for call in (tp.plan, tp.map):
        with pytest.warns(tp.UncostedWarning, match="1 Einsum"):
            call(onnx.parser.parse_model(text), hardware="npu")


def test_a_kernel_is_listed_scheduled_and_checked(tmp_path: Path) -> None:
    kernel, faster = ROOT / "tests/data/schedule/kernels/gemm16-gfx950.s", tmp_path / "faster.s"
    assert len(tp.blocks(kernel)) > 0
    tp.schedule(kernel, work_limit=100_000, output=faster)
    assert tp.check(kernel, faster) and tp.check(faster)
    faster.write_text(faster.read_text().replace("s_waitcnt", "; s_waitcnt"))
    assert "line" in str(tp.check(kernel, faster).violation)
