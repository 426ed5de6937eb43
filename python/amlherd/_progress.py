"""A followed batch, shown in a notebook's cell or on standard error."""

from __future__ import annotations

import sys
import time
from html import escape
from typing import Any, Callable, Union

from ._values import Json

Progress = Union[bool, Callable[[Json], object]]

_STATES = ("succeeded", "failed", "canceled", "stopped", "active", "waiting")


def in_words(summary: Json) -> list[str]:
    counts = summary["counts"]
    tally = ", ".join(f"{counts[state]:,} {state}" for state in _STATES if counts[state])
    lines = [f"{summary['id']} {summary['state']}: {tally or 'no items'}"]
    if "stages" in summary:
        lines.append(", ".join(f"{stage['name']} {stage['state']}" for stage in summary["stages"]))
    for part in (part for part in summary.get("stages", [summary]) if "best" in part):
        best = part["best"]
        value = best.get("group", {}).get("mean", best["metric"])
        item = f"{best['stage']}/{best['item']}" if "stage" in best else best["item"]
        lines.append(f"Best {part['metric']['name']}: {value:.6g}, item {item}")
    lines += [f"Waiting on: {summary['waitingOn']}"] if "waitingOn" in summary else []
    lines += [summary["reason"]] if "reason" in summary else []
    return ["".join(each if each.isprintable() else " " for each in line) for line in lines]


def as_html(summary: Json) -> str:
    counts = summary["counts"]
    done = counts["total"] - counts["waiting"] - counts["active"]
    bar = f'<progress value="{done}" max="{max(1, counts["total"])}"></progress>'
    return f"{bar} {'<br>'.join(map(escape, in_words(summary)))}"


def progress_for(progress: Progress) -> Callable[[Json], object]:
    if callable(progress):
        return progress
    if not progress:
        return lambda summary: None
    ipython = sys.modules.get("IPython")
    return _InCell() if ipython and hasattr(ipython.get_ipython(), "kernel") else _InLines()


class _InCell:
    """One output that is drawn again in place. It needs no widget, so it also shows in a saved notebook."""

    _handle: Any = None

    def __call__(self, summary: Json) -> None:
        bundle = {"text/html": as_html(summary), "text/plain": "\n".join(in_words(summary))}
        if self._handle:
            self._handle.update(bundle, raw=True)
        else:
            self._handle = sys.modules["IPython.display"].display(bundle, raw=True, display_id=True)


class _InLines:
    """Lines come ever more rarely as time passes, so that a weekend's log stays readable."""

    def __init__(self) -> None:
        self._began = self._due = time.monotonic()
        self._said: list[str] = []

    def __call__(self, summary: Json) -> None:
        lines, now = in_words(summary), time.monotonic()
        is_only_counts = lines[1:] == self._said[1:] and summary["state"] == "running"
        if lines == self._said or (is_only_counts and now < self._due):
            return
        print(*(line for line in lines if line not in self._said), sep="\n", file=sys.stderr, flush=True)
        self._said, self._due = lines, now + min(60, max(1, (now - self._began) / 20))
