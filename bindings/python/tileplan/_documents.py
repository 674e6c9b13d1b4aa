"""An accelerator and a network as values."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

from . import _native
from ._errors import InputError
from ._inputs import as_input, of_bytes, to_json
from ._layers import as_in_file


class _Document:
    """An input that never changes. It is held as JSON text, so no caller shares a part of it."""

    __slots__ = ("_input",)
    _input: str

    def __init__(self, input_json: str) -> None:
        object.__setattr__(self, "_input", input_json)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._input,)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._input == other._input

    def __hash__(self) -> int:
        return hash(self._input)

    def _as_input(self) -> Any:
        return json.loads(self._input)


class Hardware(_Document):
    """An accelerator."""

    __module__ = "tileplan"
    __slots__ = ()

    @classmethod
    def _read(cls, source: Any, edits: list[tuple[str, str]]) -> Hardware:
        return cls(f'{{"value": {_native.read_hardware(to_json(as_input(source)), edits)}}}')

    @classmethod
    def load(cls, source: str | os.PathLike[str]) -> Hardware:
        """Reads a hardware file, or the built-in accelerator of this name."""
        return cls._read(source, [])

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Hardware:
        """From what a hardware file would hold."""
        return cls._read(fields, [])

    def to_dict(self) -> dict[str, Any]:
        """What its hardware file would hold."""
        fields: dict[str, Any] = self._as_input()["value"]
        return fields

    def replace(self, edits: Mapping[str, Any]) -> Hardware:
        """A copy with the changes of `--set`, such as `{"array": "64x64", "buffer.size": "2MiB"}`."""

        def as_text(value: Any) -> str:
            return "x".join(map(as_text, value)) if isinstance(value, list) else str(value)

        return self._read(self, [(key, as_text(value)) for key, value in json.loads(to_json(edits)).items()])

    def __repr__(self) -> str:
        return f"<Hardware {self.to_dict()['name']!r}>"


class Workload(_Document):
    """A network."""

    __module__ = "tileplan"
    __slots__ = ()

    @classmethod
    def load(cls, source: Any) -> Workload:
        """Reads a workload file, the built-in workload of this name, or an `onnx.ModelProto`.

        A model is only decoded when it is planned, since its shapes may depend on `dim`.
        """
        found = as_input(source)
        if isinstance(found, str) and found.lower().endswith(".onnx"):
            try:
                with open(found, "rb") as file:
                    found = of_bytes(os.path.basename(found), file.read())
            except OSError as error:
                raise InputError(f"{found}: {error.strerror}") from None
        elif isinstance(found, str) or "value" in found:
            _native.read_layers(to_json({"input": found}))
            name = os.path.basename(found) if isinstance(found, str) else "workload"
            found = of_bytes(name, _native.read_yaml(to_json(found)).encode())
        return cls(to_json(found))

    @classmethod
    def from_dict(cls, layers: Iterable[Mapping[str, Any]]) -> Workload:
        """From the list of layers that a workload file would hold."""
        return cls.load(list(layers))

    def to_dict(self, **reading: Any) -> list[dict[str, Any]]:
        """The list of layers that a workload file would hold. Of an ONNX model, those are its products alone.

        `reading` takes `dim` and the other keywords that say how `map` reads a model.
        """
        if self._as_input()["name"].lower().endswith(".onnx"):
            found = json.loads(_native.read_layers(to_json({"input": self._as_input(), **reading})))
            return [as_in_file(index, name, layer) for index, (_, name, layer) in enumerate(found)]
        layers: list[dict[str, Any]] = json.loads(_native.read_yaml(self._input))
        return layers

    def __repr__(self) -> str:
        return f"<Workload {self._as_input()['name']!r}>"
