"""Python's values as the JSON that a request takes. Nothing is written to a file."""

from __future__ import annotations

import binascii
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

from ._errors import InputError


def plain(value: Any) -> Any:
    """For `json.dumps`: NumPy's numbers and arrays, paths, and any mapping or iterable."""
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    raise TypeError(f"a value of type {type(value).__name__} is not a number, text, a list or a dict")


def to_json(value: Any) -> str:
    """JSON has no infinity, so it becomes the text that the readers take for it."""
    try:
        try:
            return json.dumps(value, default=plain, allow_nan=False)
        except ValueError:
            names = {"Infinity": "inf", "-Infinity": "-inf", "NaN": "nan"}
            return json.dumps(json.loads(json.dumps(value, default=plain), parse_constant=names.get))
    except (TypeError, ValueError) as error:
        raise InputError(error) from None


def of_bytes(name: str, contents: bytes) -> dict[str, str]:
    return {"name": name, "bytes": binascii.b2a_base64(contents, newline=False).decode()}


def as_input(value: Any) -> Any:
    """A path, a built-in name, a model, a table, or the dict or list that a file would hold."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if hasattr(type(value), "_as_input"):
        return value._as_input()
    if hasattr(value, "SerializeToString"):
        return of_bytes("model.onnx", value.SerializeToString())
    if hasattr(value, "to_csv") and hasattr(value, "columns"):
        # A named index, such as the ids, is one of the columns.
        table = value.to_csv(index=value.index.name is not None)
        return of_bytes("table.csv", table.encode())
    return {"value": value}


def as_inputs(value: Any) -> list[Any]:
    """For a flag that takes several files."""
    return [as_input(each) for each in (value if isinstance(value, list | tuple) else [value])]


def as_buffers(value: Any) -> Any:
    """Rows may also be tuples, in the order of the table's columns."""
    if not isinstance(value, Iterable) or isinstance(value, str | Mapping) or hasattr(value, "columns"):
        return value
    return [_buffer(row) for row in value]


def _buffer(row: Any) -> Any:
    if hasattr(row, "_asdict"):
        return row._asdict()
    if isinstance(row, Mapping) or not isinstance(row, Iterable):
        return row
    cells = list(row)
    columns = ["lower", "upper", "size"] if len(cells) == 3 else ["id", "lower", "upper", "size", "alignment"]
    if not 3 <= len(cells) <= len(columns):
        raise InputError(f"a row is (lower, upper, size), (id, lower, upper, size[, alignment]) or a dict, not {row!r}")
    return dict(zip(columns, cells, strict=False))
