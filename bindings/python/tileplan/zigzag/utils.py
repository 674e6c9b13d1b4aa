"""Pickles, YAML, and objects as plain data."""

from __future__ import annotations

import copy
import json
import os
import pickle
from collections.abc import Mapping
from typing import Any, TypeVar

from .. import _native
from .._inputs import to_json

_T = TypeVar("_T")


def pickle_deepcopy(to_copy: _T) -> _T:
    return copy.deepcopy(to_copy)


def pickle_save(to_save: object, path: str | os.PathLike[str]) -> None:
    _native.write_file(path, pickle.dumps(to_save))


def pickle_load(path: str | os.PathLike[str]) -> Any:
    with open(path, "rb") as file:
        return pickle.load(file)


def open_yaml(path: str | os.PathLike[str]) -> Any:
    return json.loads(_native.read_yaml(to_json(path)))


def json_repr_handler(value: Any) -> Any:
    """Dicts, lists, numbers and text alone."""
    if isinstance(value, int | float | None):
        return value
    if hasattr(value, "__jsonrepr__"):
        return value.__jsonrepr__()
    if isinstance(value, Mapping):
        return {json_repr_handler(key): json_repr_handler(each) for key, each in value.items()}
    return [json_repr_handler(each) for each in value] if isinstance(value, list | tuple) else value
