"""From items to a DataFrame."""

from __future__ import annotations

import re
from collections.abc import Collection
from datetime import datetime
from typing import Any

import pandas

from ._values import Json

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.0|\.[0-9]*[1-9])?([eE][-+]?[0-9]+)?")
_FLAGS = {"true": True, "false": False, "True": True, "False": False}


def to_frame(summary: Json, items: list[Json], texts: Collection[str]) -> pandas.DataFrame:
    """The columns are named as those of `amlherd results --format csv`, but each output has its own."""
    lasts = [item["attempts"][-1] if item["attempts"] else {} for item in items]
    first = _fields(items, stage="stage") | _fields(items, item="item", state="state", keep=True)
    last: dict[str, Any] = {
        **{f"group_{key}": _numbers(values) for key, values in _spread([i.get("group") for i in items]).items()},
        **_fields(items, job_label="jobLabel"),
        "attempts": [len(item["attempts"]) for item in items],
        "seconds": _numbers([_seconds(attempt) for attempt in lasts]),
        **_fields(lasts, job="job", cause="cause", message="message", keep=True),
        **_fields(lasts, studio="studio", reused_from="reusedFrom"),
        **_fields(items, no_metric="noMetric"),
        **{f"outputs.{name}": places for name, places in _spread([item["outputs"] for item in items]).items()},
    }
    own: dict[str, Any] = {}

    def add(scope: str, name: str, column: Any) -> None:
        own[f"{scope}.{name}" if name in first or name in last or name in own else name] = column

    for name, values in _spread([_metrics(summary, item) for item in items]).items():
        add("metrics", name, _numbers(values))
    ran_with = [item["params"] | at.get("overrides", {}).get("params", {}) for item, at in zip(items, lasts)]
    for name, values in _spread(ran_with).items():
        add("params", name, _typed(values, is_text=name in texts))
    return pandas.DataFrame(first | own | last)


def _fields(records: list[Json], keep: bool = False, **keys: str) -> dict[str, list[Any]]:
    """A column for each key. Without `keep`, only for those that some record has."""
    columns = {name: [record.get(key) for record in records] for name, key in keys.items()}
    return {name: values for name, values in columns.items() if keep or any(v is not None for v in values)}


def _spread(records: list[Any]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for record in records for name in record or {})
    return {name: [(record or {}).get(name) for record in records] for name in names}


def _metrics(summary: Json, item: Json) -> Json:
    stage = next((each for each in summary.get("stages", []) if each["name"] == item.get("stage")), summary)
    name = stage.get("metric", {}).get("name", None if item["metric"] is None else "metric")
    return {**({name: item["metric"]} if name else {}), **item.get("also", {})}


def _seconds(attempt: Json) -> float | None:
    if "endedAt" not in attempt:
        return None
    times = (attempt.get("startedAt") or attempt["submittedAt"], attempt["endedAt"])
    start, end = (datetime.fromisoformat(time.replace("Z", "+00:00")) for time in times)
    return max(0.0, (end - start).total_seconds())


def _numbers(values: list[Any]) -> pandas.Series[float]:
    return pandas.Series(values, dtype="float64")


def _typed(values: list[str | None], is_text: bool) -> pandas.Series[Any]:
    """Numbers or flags if all its values are. `007` and `1.10` stay text, since a number would lose their spelling."""
    given = [value for value in values if value]
    is_full = len(given) == len(values)
    if given and not is_text:
        if all(_WHOLE.fullmatch(value) for value in given):
            return pandas.Series([int(v) if v else None for v in values], dtype="int64" if is_full else "Int64")
        if all(_DECIMAL.fullmatch(value) for value in given):
            return _numbers([float(value) if value else None for value in values])
        if all(value in _FLAGS for value in given):
            return pandas.Series([_FLAGS.get(v or "") for v in values], dtype="bool" if is_full else "boolean")
    return pandas.Series([value or None for value in values], dtype=None if given else object)
