"""Batches by way of a running service."""

from __future__ import annotations

import getpass
import http.client
import json
import math
import os
import re
import sys
import time
import urllib.error
import urllib.request
import uuid
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote, urlencode, urlsplit

from ._problem import BatchWarning, Problem
from ._progress import Progress, progress_for
from ._result import Result
from ._values import Batch, Json, Rows, to_json, to_table, to_text

_TRIES = 5
_REQUEST_SECONDS = 240
_CHECK_URL = "Check that the address is that of an amlherd service, and that it is running."


class _PassingProblem(Problem):
    """The service did not answer, or asked for patience."""


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the key to wherever it points."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Client:
    """A running service. It needs no Node and no Azure credential, and so uploads nothing.

    Args:
        url: The service's address. By default `AMLHERD_URL`.
        key: The service's key. By default `AMLHERD_KEY`.
        owner: Whose batches these are. By default `AMLHERD_OWNER`, or else the user's name.
    """

    def __init__(self, url: str | None = None, key: str | None = None, *, owner: str | None = None) -> None:
        address = urlsplit((url or os.environ.get("AMLHERD_URL", "")).strip())
        is_near = bool(re.fullmatch(r"localhost|127(\.\d+){3}|::1", address.hostname or ""))
        if not address.hostname or not (address.scheme == "https" or (address.scheme == "http" and is_near)):
            remedy = "Give https://NAME.azurewebsites.net, or the address that `amlherd serve` printed."
            raise Problem("bad_url", "The service's address must be https, or http on loopback.", remedy, "url")
        key = (key or os.environ.get("AMLHERD_KEY", "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise Problem("bad_key", "The key holds characters that no key has.", "Copy it again.", "key")
        self.url = f"{address.scheme}://{address.netloc}{address.path.rstrip('/').removesuffix('/api')}"
        self._headers = {"x-functions-key": key, "x-amlherd-owner": quote(owner or _user())}
        self._opener = urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler({} if is_near else None))
        self._pause_seconds = 0.25 if is_near else 2.0

    def run(
        self,
        batch: Batch,
        rows: Rows | None = None,
        set: Mapping[str, Any] | None = None,
        *,
        key: str | None = None,
        timeout: float | None = None,
        progress: Progress = True,
    ) -> Result:
        """Like `amlherd.run`, for a batch that names no local file, or for `{"template": NAME}`."""
        table = None if rows is None else to_table(rows)
        started = self.start(batch, table.rows if table else None, set, key=key)
        result = self.wait(started["id"], timeout=timeout, progress=progress)
        return replace(result, _texts=table.texts) if table else result

    def start(
        self, batch: Batch, rows: Rows | None = None, set: Mapping[str, Any] | None = None, *, key: str | None = None
    ) -> Json:
        """Starts a batch, or joins an unfinished one of the same content, and gives its summary at once."""
        changes = {name: to_text(value) for name, value in (set or {}).items()}
        changes |= {} if rows is None else {"rows": to_json(to_table(rows).rows)}
        body = {"batch": batch if isinstance(batch, Mapping) else _read(batch), "set": changes or None, "key": key}
        body = {name: value for name, value in body.items() if value is not None}
        # Without a key, a second try could start a second batch.
        summary = self._summary("POST", ["batches"], {"resume": "true"}, body, tries=1 if key is None else _TRIES)
        for warning in summary.get("warnings", []):
            warnings.warn(warning, BatchWarning, stacklevel=2)
        return summary

    def wait(self, batch: str, *, timeout: float | None = None, progress: Progress = True) -> Result:
        """Follows a batch to its end, or for `timeout` seconds. A service that stops answering is waited for."""
        show, summary = progress_for(progress), self.status(batch)
        end = time.monotonic() + (math.inf if timeout is None else timeout)
        shown = None
        try:
            while True:
                if summary != shown:
                    show(shown := summary)
                if summary["state"] not in ("running", "paused") or time.monotonic() >= end:
                    return self._result_of(summary)
                time.sleep(max(0, min(self._pause_seconds, end - time.monotonic())))
                try:
                    summary = self._summary("GET", ["batches", summary["id"]], tries=1)
                except _PassingProblem as problem:
                    summary = summary | {"waitingOn": problem.message}
        except KeyboardInterrupt:
            print(f"Interrupted. {summary['id']} goes on in the service.", file=sys.stderr)
            raise

    def status(self, batch: str = "@latest") -> Json:
        """The summary of a batch, by its id or a unique prefix of one."""
        return self._summary("GET", ["batches", batch])

    def results(self, batch: str = "@latest") -> Result:
        """A batch as it now stands."""
        return self._result_of(self.status(batch))

    def log(self, batch: str, item: int | str) -> str:
        """The log of an item's latest attempt. `item` is a number, `STAGE/N` or `then`."""
        summary, log = self.status(batch), b""
        stage, _, number = str(summary["then"]["item"] if item == "then" and "then" in summary else item).rpartition(
            "/"
        )
        stage, number = (stage, number) if stage or number.isdigit() else (number, "0")
        path = ["batches", summary["id"], "items", number, "log"]
        while True:
            part, headers = self._send("GET", path, {"from": len(log)} | ({"stage": stage} if stage else {}))
            log += part
            if not part or len(log) >= int(headers["x-log-size"]):
                return log.decode(errors="replace")

    def retry(self, batch: str, *, progress: Progress = True) -> Result:
        """Runs again what did not succeed, and follows the batch to its end."""
        return self.wait(self._act(batch, "retry")["id"], progress=progress)

    def cancel(self, batch: str) -> Json:
        """Cancels the live jobs and starts no more. Gives the summary, which is `running` until Azure confirms."""
        return self._act(batch, "cancel")

    def __repr__(self) -> str:
        return f"<amlherd.Client {self.url}>"

    def _act(self, batch: str, verb: str) -> Json:
        """The service counts a repeated request once, by its idempotency key."""
        path = ["batches", self.status(batch)["id"], verb]
        return self._summary("POST", path, body={}, headers={"idempotency-key": str(uuid.uuid4())})

    def _result_of(self, summary: Json) -> Result:
        return Result(summary, list(self._items(summary["id"])), self)

    def _items(self, batch: str) -> Iterator[Json]:
        query = {"order": "rank", "limit": "1000"}
        while True:
            page = self._json("GET", ["batches", batch, "items"], query)
            yield from page["value"]
            if not page.get("nextLink"):
                return
            # Only the cursor is taken from the link, so that no reply can send the key elsewhere.
            query["cursor"] = parse_qs(urlsplit(page["nextLink"]).query)["cursor"][0]

    def _summary(self, *request: Any, **options: Any) -> Json:
        """The polling address is left out: it holds a token, and notebooks get shared."""
        return {name: value for name, value in self._json(*request, **options).items() if name != "statusQueryGetUri"}

    def _json(self, *request: Any, **options: Any) -> Json:
        answer, _ = self._send(*request, **options)
        try:
            return dict(json.loads(answer))
        except (ValueError, TypeError):
            raise _PassingProblem("bad_reply", f"{self.url} did not answer with JSON.", _CHECK_URL) from None

    def _send(
        self,
        method: str,
        path: list[str],
        query: Json | None = None,
        body: Json | None = None,
        headers: dict[str, str] | None = None,
        tries: int = _TRIES,
    ) -> tuple[bytes, http.client.HTTPMessage]:
        url = f"{self.url}/api/{'/'.join(quote(part, safe='') for part in path)}?{urlencode(query or {})}"
        data = None if body is None else to_json(body).encode()
        all_headers = {"content-type": "application/json", **self._headers, **(headers or {})}
        request = urllib.request.Request(url, data, all_headers, method=method)
        for failures in range(tries - 1):
            with suppress(_PassingProblem):
                return self._try(request)
            time.sleep(0.25 * 2**failures)
        return self._try(request)

    def _try(self, request: urllib.request.Request) -> tuple[bytes, http.client.HTTPMessage]:
        try:
            with self._opener.open(request, timeout=_REQUEST_SECONDS) as reply:
                return reply.read(), reply.headers
        except urllib.error.HTTPError as error:
            with error:
                raise self._problem_in(error) from None
        except (OSError, http.client.HTTPException) as error:
            message = f"{self.url} did not answer ({getattr(error, 'reason', error)})."
            raise _PassingProblem("unreachable", message, _CHECK_URL) from None

    def _problem_in(self, error: urllib.error.HTTPError) -> Problem:
        if error.code == 401:
            return Problem("wrong_key", f"{self.url} refused the key.", "Give the service's key.")
        kind = _PassingProblem if error.code in (408, 429) or error.code >= 500 else Problem
        try:
            report = json.load(error)
            return kind(report["code"], report["detail"], report["remedy"], report.get("place"))
        except (OSError, ValueError, KeyError, TypeError):
            return kind("bad_reply", f"{self.url} answered with status {error.code}.", _CHECK_URL)


def _user() -> str:
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return os.environ.get("AMLHERD_OWNER", "").strip() or getpass.getuser()
    return ""


def _read(file: str | os.PathLike[str]) -> str:
    try:
        return Path(file).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise Problem("unreadable_file", f"It cannot be read: {error}.", "Check the path.", os.fspath(file)) from None
