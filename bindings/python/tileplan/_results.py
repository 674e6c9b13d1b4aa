"""What the calls return."""

from __future__ import annotations

import json
import os
from functools import cached_property
from typing import Any, NamedTuple

from . import _native
from ._errors import InputError
from ._inputs import of_bytes, to_json
from ._tables import Row, Table, flat, html_table, shown

_DIRECTIONS = ("to_lower", "from_lower", "to_higher", "from_higher")
_LAYER_COLUMNS = ("name", "status", "objective", "lower_bound", "unit", "bound_by")
_HEADLINES = ("latency", "energy", "area", "utilization", "arena_bytes", "peak", "cycles")


class Verdict(NamedTuple):
    """What `check` found. It is true if the check passed."""

    valid: bool
    violation: str | None
    text: str

    def __bool__(self) -> bool:
        return self.valid

    def __str__(self) -> str:
        return self.text


def verdict_on(request: dict[str, Any]) -> Verdict:
    as_json, text = _native.check(to_json(request))
    fields = json.loads(as_json)
    return Verdict(fields["valid"], fields["violation"], text)


class _Rendered(NamedTuple):
    """A response without the planner behind it, as a pickle or a file holds it."""

    as_json: str
    as_text: str | None = None
    #: By format.
    files: dict[str, bytes | None] | None = None

    def json(self) -> str:
        return self.as_json

    def text(self) -> str | None:
        return self.as_text

    def render_all(self) -> dict[str, bytes | None]:
        return self.files or {}

    def save(self, path: str | os.PathLike[str], format: str | None) -> bool:
        files = {"json": self.as_json.encode() + b"\n", **self.render_all()}
        format = format or _native.format_of(path, list(files))
        if format not in files:
            raise InputError(f"this result cannot be written as {format}")
        if (contents := files[format]) is not None:
            _native.write_file(path, contents)
        return contents is not None


class Result:
    """A checked plan with its bound. The fields of its JSON, and its metrics, are attributes."""

    __module__ = "tileplan"

    def __init__(self, output: _native.Output | _Rendered) -> None:
        self._output = output

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Result:
        """Reads a result's JSON. It has all its figures and tables, but no report or picture."""
        result = cls(_Rendered(_native.read_text(path).strip()))
        try:
            is_result = "format" in result._fields
        except (ValueError, TypeError):
            is_result = False
        if not is_result:
            raise InputError(f"{os.fsdecode(path)}: this is not a result that tileplan wrote")
        return result

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return self.to_dict()

    def to_dict(self) -> dict[str, Any]:
        """The result as its JSON has it, in a copy of its own."""
        fields: dict[str, Any] = json.loads(self._output.json())
        return fields

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_"):
            for fields in (self._fields, self._fields.get("metrics") or {}):
                if name in fields:
                    return fields[name]
            # Without a plan there are no figures.
            if name in _HEADLINES and self._fields.get("metrics", {}) is None:
                return None
        raise AttributeError(f"this result has no `{name}`")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._fields, *(self._fields.get("metrics") or {})})

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Writes what `--output` would, by the extension. `format` asks for `mapping`, `orderings` or the like."""
        if not self._output.save(path, format):
            raise InputError(f"{os.fsdecode(path)}: not written, since there is no plan to put in it")

    def _as_input(self) -> Any:
        return of_bytes("result.json", self._output.json().encode())

    def check(self) -> Verdict:
        """Verifies the plan and its cost, as `tileplan check` does."""
        return verdict_on({"file": self._as_input()})

    @cached_property
    def results(self) -> list[Result]:
        """Of a comparison, one for each engine. Of a sweep, those of the front."""
        holders = self._fields.get("front", [self._fields])
        return [Result(_Rendered(json.dumps(each))) for holder in holders for each in holder.get("results", [])]

    @cached_property
    def arena(self) -> Result:
        """Of `plan`, the placement of its tensors."""
        return Result(_Rendered(json.dumps(self.__getattr__("arena"))))

    @cached_property
    def layers(self) -> Table:
        """Each layer's status and figures. A row also has the layer's `plan`, `problem` and `metrics`."""

        def row(layer: dict[str, Any]) -> Row:
            cells = {key: layer.get(key) for key in _LAYER_COLUMNS} | {"repeats": layer.get("repeats", 1)}
            return Row(cells | flat(layer["metrics"]), (layer["metrics"] or {}) | layer)

        return Table(row(layer) for layer in self._fields.get("layers", []))

    def _of_layers(self, part: str, key: str) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        layers = self._fields.get("layers", [])
        return [({"layer": each["name"]}, row) for each in layers for row in (each[part] or {}).get(key) or []]

    @cached_property
    def levels(self) -> Table:
        """Each operand in each memory, layer by layer."""
        return Table(
            Row(flat(layer, level) | dict(zip(_DIRECTIONS, level["word_accesses"], strict=True)), level)
            for layer, level in self._of_layers("metrics", "levels")
        )

    @cached_property
    def ports(self) -> Table:
        """The load on each port, layer by layer."""
        return Table(Row(flat(layer, port)) for layer, port in self._of_layers("metrics", "ports"))

    @cached_property
    def buffers(self) -> Table:
        """Each buffer with its offset, and with pools its memory."""
        placement = self._fields.get("arena", self._fields)
        problem, plan = placement.get("problem") or {}, placement.get("plan") or {}
        rows = [flat(buffer) for buffer in problem.get("buffers", [])]
        for row, offset in zip(rows, plan.get("offsets", []), strict=False):
            row["offset"] = offset
        for row, pool in zip(rows, plan.get("pools") or [], strict=False):
            row["pool"] = problem["pools"][pool]["name"] if isinstance(pool, int) else pool
        return Table(Row(row) for row in rows)

    @cached_property
    def points(self) -> Table:
        """Of a sweep, each chip and plan."""
        return Table(Row(flat(point), point) for point in self._fields.get("points", []))

    @cached_property
    def front(self) -> Table:
        """The plans that no other beats: of a sweep, under a deadline, or of `partition(front=True)`."""
        if "points" in self._fields:
            return Table(point for point in self.points if point["on_front"])
        own = [Row(flat(point), point) for point in (self._fields.get("details") or {}).get("front") or []]
        return Table(own or (Row(flat(layer, point), point) for layer, point in self._of_layers("details", "front")))

    def __reduce__(self) -> tuple[Any, ...]:
        output = self._output
        return Result, (_Rendered(output.json(), output.text(), output.render_all()),)

    def _headline(self) -> dict[str, Any]:
        keys = ("planner", "status", "agree", "objective", "lower_bound", "unit")
        return {key: self._fields[key] for key in keys if self._fields.get(key) is not None}

    def __repr__(self) -> str:
        return f"<Result {' '.join(f'{key}={shown(value)}' for key, value in self._headline().items())}>"

    def __str__(self) -> str:
        return self._output.text() or repr(self)

    def _repr_html_(self) -> str:
        from html import escape

        metrics = self._fields.get("metrics") or {}
        facts = self._headline() | {key: metrics[key] for key in _HEADLINES if key in metrics}
        notes = [self._fields.get("reason"), *self._fields.get("notes", [])]
        paragraphs = "".join(f'<p style="margin:4px 10px">{escape(note)}</p>' for note in notes if note)
        return f"<div>{html_table([list(facts), facts.values()])}{paragraphs}</div>"
