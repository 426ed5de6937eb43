from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

from ._progress import Progress, as_html, in_words
from ._values import Json

if TYPE_CHECKING:
    import pandas


class Source(Protocol):
    """Where a result came from: the command line, or a service."""

    def log(self, batch: str, item: int | str) -> str: ...

    def retry(self, batch: str, *, progress: Progress = True) -> Result: ...

    def wait(self, batch: str, *, timeout: float | None = None, progress: Progress = True) -> Result: ...

    def cancel(self, batch: str) -> Json: ...


@dataclass(frozen=True, repr=False)
class Result:
    """A batch as it stood when it was read."""

    summary: Json
    """As in `amlherd status --json`."""
    items: list[Json]
    """As in `amlherd results --json`: best first if there is a metric. Their `params` are text."""
    _source: Source
    _texts: Collection[str] = ()

    @property
    def id(self) -> str:
        return str(self.summary["id"])

    @property
    def state(self) -> str:
        """`succeeded`, `failed` or `canceled`; or `running` or `paused`, if it was not followed to its end."""
        return str(self.summary["state"])

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each item, in the order of `items`, with numbers as numbers."""
        from ._frame import to_frame

        return to_frame(self.summary, self.items, self._texts)

    def log(self, item: int | str) -> str:
        """The log of an item's latest attempt. `item` is a number, `STAGE/N` or `then`."""
        return self._source.log(self.id, item)

    def retry(self, *, progress: Progress = True) -> Result:
        """Runs again what did not succeed, and follows the batch to its end."""
        return replace(self._source.retry(self.id, progress=progress), _texts=self._texts)

    def wait(self, *, timeout: float | None = None, progress: Progress = True) -> Result:
        """Follows the batch to its end, or for `timeout` seconds."""
        return replace(self._source.wait(self.id, timeout=timeout, progress=progress), _texts=self._texts)

    def cancel(self) -> Json:
        """Cancels the live jobs and starts no more. Gives the summary."""
        return self._source.cancel(self.id)

    def __repr__(self) -> str:
        return f"<amlherd.Result {in_words(self.summary)[0]}>"

    def _repr_html_(self) -> str:
        return as_html(self.summary)
