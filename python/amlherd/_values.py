"""From Python's values to text, which is what every parameter is."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Union

from ._problem import Problem

if TYPE_CHECKING:
    import pandas

Batch = Union[str, "os.PathLike[str]", Mapping[str, Any]]
Rows = Union["pandas.DataFrame", Iterable[Any]]
Json = dict[str, Any]


class Table(NamedTuple):
    rows: list[dict[str, str]]
    texts: frozenset[str]
    """The columns that were given as text, and so come back as text whatever they look like."""


def to_table(rows: Rows) -> Table:
    columns = _columns_of_frame(rows) if hasattr(rows, "iloc") else _columns_of_records(rows)
    cells = zip(*([to_text(value) for value in values] for values in columns.values()))
    texts = (name for name, values in columns.items() if all(isinstance(v, str) or _is_missing(v) for v in values))
    return Table([dict(zip(columns, row)) for row in cells], frozenset(texts))


def _columns_of_records(rows: Iterable[Any]) -> dict[str, list[Any]]:
    if isinstance(rows, (str, bytes, Mapping)):
        remedy = 'Give a DataFrame or a list of dicts. For a file, use set={"rows": PATH}.'
        raise Problem("invalid_value", f"This is a {type(rows).__name__}.", remedy, "rows")
    records = [row if isinstance(row, Mapping) else {"value": row} for row in rows]
    keys = dict.fromkeys(key for record in records for key in record)
    return {str(key): [record.get(key) for record in records] for key in keys}


def _columns_of_frame(frame: Any) -> dict[str, list[Any]]:
    if frame.ndim == 1:
        frame = frame.to_frame("value" if frame.name is None else frame.name)
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    if frame.columns.has_duplicates:
        message = f"The column {frame.columns[frame.columns.duplicated()][0]!r} appears twice."
        raise Problem("invalid_value", message, "Remove or rename one.", "rows")
    return {str(name): _values_of(column) for name, column in frame.items()}


def _values_of(column: Any) -> list[Any]:
    # One gap makes pandas keep whole numbers as floats, and no program's `int` reads "3.0".
    if column.dtype.kind == "f" and column.hasnans and column.dropna().map(_is_whole).all():
        column = column.astype("Int64")
    # pandas leaves the time out if the whole column is of dates.
    if column.dtype.kind == "M":
        column = column.astype(str).where(column.notna())
    return list(column.array)


def _is_whole(number: float) -> bool:
    return abs(number) < 2**53 and number == int(number)


def _is_missing(value: Any) -> bool:
    """None, NaN, and pandas's NA and NaT, without importing pandas."""
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT"))


def to_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if _is_missing(value):
        return ""
    if isinstance(value, (list, tuple, range, Mapping)) or getattr(value, "ndim", 0) > 0:
        return to_json(value)
    plain = _plain(value)
    return json.dumps(plain) if isinstance(plain, bool) else str(plain)


def to_json(value: Any) -> str:
    return json.dumps(_plain(value), allow_nan=False, ensure_ascii=False)


def _plain(value: Any) -> Any:
    """What `json` can write. NumPy's numbers go by their text: a float32's 0.1 would otherwise be 0.10000000149."""
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if hasattr(value, "columns"):
        return to_table(value).rows
    if isinstance(value, (set, frozenset)):
        raise Problem("invalid_value", "A set has no order, so its items would have no numbers.", "Use sorted().")
    if isinstance(value, (list, tuple, range)) or getattr(value, "ndim", 0) > 0:
        return [_plain(each) for each in value]
    if _is_missing(value):
        return None
    kind = getattr(getattr(value, "dtype", None), "kind", None)
    if isinstance(value, float) or kind == "f":
        return str(value) if "inf" in str(value) else float(str(value))
    if kind in ("b", "i", "u"):
        return value.item()
    if isinstance(value, int):
        return value
    if callable(value) or re.search(r" at 0x\w+>$", str(value)):
        raise Problem("invalid_value", f"A job cannot be given {value!r}.", "Give its name, or a path, as text.")
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)
