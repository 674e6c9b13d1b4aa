"""From a call's keywords to a result."""

from __future__ import annotations

import json
import os
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from . import _native
from ._errors import UncostedWarning
from ._inputs import as_buffers, as_input, as_inputs, to_json
from ._results import Result

#: A path, with its format unless its extension tells it.
_File = tuple[Any, str | None]
#: The keywords that name a file to write, each with the file's format.
_SIDE_FILES = {
    "write_mapping": "mapping",
    "orderings": "orderings",
    "histogram": "histogram",
    "certificate": "certificate",
}
#: The keywords whose flags join several sizes with an `x`.
_SHAPES = ("matmul", "grid")
#: How the reader's note on products without a cost starts.
_PRODUCTS_LEFT_OUT = "the MACs leave out"
#: What requests call the argument that a command takes without a flag.
_MAIN_INPUTS = ("workload", "input", "inputs", "space")


@cache
def _input_keywords(command: str) -> dict[str, bool]:
    """Those that take files, and whether each takes several."""
    settings = [each for each in json.loads(_native.settings(command)) if each["kind"] == "input"]
    return {each["key"].replace("-", "_"): each["is_list"] for each in settings}


def _request(command: str, main_input: Any, keywords: dict[str, Any]) -> str:
    inputs = _input_keywords(command)
    if main_input is not None:
        key = next(key for key in _MAIN_INPUTS if key in inputs)
        keywords[key] = as_buffers(main_input) if command == "place" else main_input
    for key, value in keywords.items():
        if key in inputs and value is not None:
            keywords[key] = as_inputs(value) if inputs[key] else as_input(value)
        elif key in _SHAPES and not isinstance(value, str) and hasattr(value, "__len__"):
            keywords[key] = "x".join(map(str, value))
    return to_json(keywords)


def _show_progress(report: Mapping[str, Any]) -> None:
    figures = ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in report.items() if key != "kind")
    print(f"\r{figures:<79}", end="", file=sys.stderr, flush=True)


def _listener(progress: bool | Callable[[dict[str, Any]], object] | None) -> Callable[[str], None] | None:
    if not progress:
        return None
    function = progress if callable(progress) else _show_progress

    def listen(report: str) -> None:
        function(json.loads(report))

    return listen


def _take_files(keywords: dict[str, Any]) -> list[_File]:
    outputs = keywords.pop("output", None) or []
    files: list[_File] = [(path, None) for path in ([outputs] if isinstance(outputs, str | os.PathLike) else outputs)]
    named = [(keywords.pop(key, None), format) for key, format in _SIDE_FILES.items()]
    return files + [(path, format) for path, format in named if path is not None]


def _finish(ended: tuple[_native.Output | None, BaseException | None], files: list[_File], progress: Any) -> Result:
    """Writes the files, of an interrupted run too."""
    output, interruption = ended
    if progress is True:
        print(f"\r{'':<79}\r", end="", file=sys.stderr, flush=True)
    if output is not None:
        for path, format in files:
            output.save(path, format)
    if interruption is not None:
        vars(interruption)["result"] = None if output is None else Result(output)
        raise interruption
    assert output is not None
    return Result(output)


def run(planner: str, main_input: Any, flags: Mapping[str, Any], *, compares: bool = False) -> Result:
    """Runs a planner, or each of its engines."""
    keywords = dict(flags)
    progress, model, files = keywords.pop("progress", None), keywords.pop("write_model", None), _take_files(keywords)
    if flags.get("orderings") is not None:
        keywords["orderings"] = True
    request = _request(planner, main_input, keywords)
    result = _finish(_native.run(planner, request, compares, files, model, _listener(progress)), files, progress)
    if planner in ("plan", "map", "partition") and not compares:
        for note in result.notes:
            if note.startswith(_PRODUCTS_LEFT_OUT):
                warnings.warn(note, UncostedWarning, stacklevel=3)
    return result


def sweep(space: Any, flags: Mapping[str, Any]) -> Result:
    """Runs `explore`, whose `.jsonl` output is written as it goes."""
    keywords = dict(flags)
    progress, folder, files = (
        keywords.pop("progress", None),
        keywords.pop("write_hardware", None),
        _take_files(keywords),
    )
    records = next((path for path, _ in files if os.fspath(path).lower().endswith(".jsonl")), None)
    files = [file for file in files if file[0] is not records]
    request = _request("explore", space, keywords)
    return _finish(_native.explore(request, files, records, folder, _listener(progress)), files, progress)
