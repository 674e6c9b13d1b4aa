"""Flat tables of a result's parts."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, overload

from . import _native

#: A spreadsheet runs a cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def flat(*parts: Mapping[str, Any] | None) -> dict[str, Any]:
    """The parts' fields that fit into one cell each."""
    fields = ((key, value) for part in parts if part for key, value in part.items())
    return {key: value for key, value in fields if not isinstance(value, dict | list)}


class Row(Mapping[str, Any]):
    """A row whose cells are attributes too."""

    def __init__(self, cells: dict[str, Any], more: Mapping[str, Any] | None = None) -> None:
        self._cells = cells
        self._more = more or {}

    def __getitem__(self, key: str) -> Any:
        return self._cells[key] if key in self._cells else self._more[key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self:
            raise AttributeError(name)
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)

    def __repr__(self) -> str:
        return repr(self._cells)


class Table(Sequence[Row]):
    """Rows by position or by name."""

    __module__ = "tileplan"

    def __init__(self, rows: Iterable[Row]) -> None:
        self._rows = list(rows)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(key for row in self._rows for key in row))

    @overload
    def __getitem__(self, key: int | str) -> Row: ...
    @overload
    def __getitem__(self, key: slice) -> Table: ...
    def __getitem__(self, key: int | str | slice) -> Row | Table:
        if isinstance(key, slice):
            return Table(self._rows[key])
        if not isinstance(key, str):
            return self._rows[key]
        for row in self._rows:
            if row.get("name", row.get("id")) == key:
                return row
        raise KeyError(key)

    def __len__(self) -> int:
        return len(self._rows)

    def to_records(self) -> list[dict[str, Any]]:
        """A dict for each row, all with the same keys."""
        columns = self.columns
        return [{column: row._cells.get(column) for column in columns} for row in self._rows]

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """The table as CSV, which is also written to `path`. Names stay text in a spreadsheet."""
        import csv

        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        for cells in [self.columns, *(record.values() for record in self.to_records())]:
            writer.writerow(f"'{c}" if isinstance(c, str) and c.startswith(_FORMULA_STARTS) else c for c in cells)
        if path is not None:
            _native.write_file(path, text.getvalue().encode())
        return text.getvalue()

    def to_pandas(self) -> Any:
        """The table as a `pandas.DataFrame`."""
        import pandas

        return pandas.DataFrame(self.to_records(), columns=self.columns)

    def __repr__(self) -> str:
        return f"<Table of {len(self)} rows: {', '.join(self.columns)}>"

    def _repr_html_(self) -> str:
        shown = self.to_records()[:20]
        rest = f"<p>and {len(self) - len(shown):,} more rows</p>" if len(shown) < len(self) else ""
        return html_table([self.columns, *(record.values() for record in shown)]) + rest


def shown(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else value if isinstance(value, str) else json.dumps(value)
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def html_table(rows: Sequence[Iterable[Any]]) -> str:
    """The first row is the header. Styles are inline, so that they cannot reach the notebook."""
    from html import escape

    def line(cells: Iterable[Any], tag: str) -> str:
        style = 'style="padding:2px 10px;text-align:right"'
        return "<tr>" + "".join(f"<{tag} {style}>{escape(shown(cell))}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line(cells, "td") for cells in rows[1:])
    return f'<table style="border-collapse:collapse">{line(rows[0], "th")}{body}</table>'
