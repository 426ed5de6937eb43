"""Batches by way of the `amlherd` command, whose standard error is asked for as events."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Callable

from ._problem import BatchWarning, Problem
from ._progress import Progress, progress_for
from ._result import Result
from ._values import Batch, Json, Rows, to_json, to_table, to_text

_INTERRUPTED = 130


def run(
    batch: Batch,
    rows: Rows | None = None,
    set: Mapping[str, Any] | None = None,
    local: bool = False,
    *,
    key: str | None = None,
    datastores: Mapping[str, str | os.PathLike[str]] | None = None,
    timeout: float | None = None,
    progress: Progress = True,
) -> Result:
    """Starts a batch, or resumes it, and follows it to its end, as `amlherd run` does.

    Args:
        batch: The path of a batch file, or what one would hold. Paths in a dict start from the working folder.
        rows: A DataFrame or dicts, one for each item, in place of the batch's own.
        set: Changes a parameter, an input or any key of the batch.
        local: Runs the jobs' commands on this machine.
        key: The same key always gives the same batch.
        datastores: With `local`, a folder to stand in for each of these datastores.
        timeout: Stops waiting after so many seconds. The result's state is then `running`.
        progress: False to show none, or a function that is given the summary whenever it changes.

    Raises:
        Problem: For bad input, or a workspace that is out of reach before the batch begins; not for a failed batch.
        KeyboardInterrupt: As after Ctrl-C, nothing is canceled, and the same call goes on from there.
    """
    words = ["run", "-" if isinstance(batch, Mapping) else os.path.join(".", batch), *_timeout(timeout)]
    words += ["--local"] if local else []
    words += [] if key is None else [f"--key={key}"]
    words += [f"--datastore={name}={os.fspath(folder)}" for name, folder in (datastores or {}).items()]
    words += [f"--set={name}={to_text(value)}" for name, value in (set or {}).items()]
    table = None if rows is None else to_table(rows)
    with tempfile.TemporaryDirectory(prefix="amlherd-") as folder:
        if table:
            file = Path(folder, "rows.jsonl")
            file.write_text("".join(f"{json.dumps(row)}\n" for row in table.rows))
            words.append(f"--set=rows={to_json({'file': file, 'paths_from': Path.cwd()})}")
        result = _CommandLine.here().follow(words, progress, to_json(batch) if isinstance(batch, Mapping) else "")
    return replace(result, _texts=table.texts) if table else result


def results(batch: str = "@latest") -> Result:
    """A batch as it now stands, by its id or a unique prefix of one."""
    command_line = _CommandLine.here()
    return command_line.result_of(command_line.call(["status", batch]))


def _timeout(seconds: float | None) -> list[str]:
    return [] if seconds is None else [f"--timeout={max(seconds, 0.001):.3f}s"]


@dataclass(frozen=True)
class _CommandLine:
    folder: str
    """Settings and the ledger are found from here, so a result outlives a change of the working folder."""

    @staticmethod
    def here() -> _CommandLine:
        return _CommandLine(os.getcwd())

    def log(self, batch: str, item: int | str) -> str:
        return str(self.call(["logs", batch, str(item)])["log"])

    def retry(self, batch: str, *, progress: Progress = True) -> Result:
        return self.follow(["retry", batch], progress)

    def wait(self, batch: str, *, timeout: float | None = None, progress: Progress = True) -> Result:
        return self.follow(["watch", batch, *_timeout(timeout)], progress)

    def cancel(self, batch: str) -> Json:
        return dict(self.call(["cancel", batch]))

    def follow(self, words: list[str], progress: Progress, given: str = "") -> Result:
        return self.result_of(self.call(words, progress_for(progress), given))

    def result_of(self, summary: Json) -> Result:
        return Result(summary, self.call(["results", summary["id"]]), self)

    def call(self, words: list[str], show: Callable[[Json], object] = lambda summary: None, given: str = "") -> Any:
        """The one JSON value of a command. Input and output are files, since a full pipe would stop either side."""
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout:
            stdin.write(given.encode())
            stdin.seek(0)
            command, environment = [*_program(), *words, "--json"], _environment()
            with subprocess.Popen(
                command, cwd=self.folder, env=environment, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE
            ) as process:
                last = _listen(process, show)
            stdout.seek(0)
            answer = stdout.read()
        if process.returncode == _INTERRUPTED:
            raise KeyboardInterrupt(last["message"])
        if last["type"] == "error":
            raise Problem(last["code"], last["message"], last["remedy"], last.get("place"))
        try:
            return json.loads(answer)
        except ValueError:
            message = f"{command[0]} ended with status {process.returncode}, and gave no answer. {last['message']}"
            remedy = "Check that `amlherd --version` works. Stored batches are safe, and the call can be repeated."
            raise Problem("no_answer", message.strip(), remedy) from None


def _listen(process: subprocess.Popen[bytes], show: Callable[[Json], object]) -> Json:
    """Acts on the command's events until it ends. Gives its error, or else the last thing that it said."""
    last: Json = {"type": "note", "message": ""}
    try:
        for event in _events(process.stderr or ()):
            if event["type"] == "progress":
                show(event["summary"])
            elif event["type"] == "warning":
                warnings.warn(event["message"], BatchWarning, stacklevel=5)
            elif event["type"] in ("note", "error") and last["type"] != "error":
                last = event
    except BaseException:
        # The command is left to stop its local jobs and let go of the batch. Windows has no signal for that.
        process.send_signal(signal.SIGTERM if os.name == "nt" else signal.SIGINT)
        farewell = [event["message"] for event in _events(process.stderr or ()) if event["type"] == "note"]
        process.wait()
        print(*farewell[-1:], file=sys.stderr)
        raise
    return last


def _events(lines: Iterable[bytes]) -> Iterator[Json]:
    """What is no event, such as a message of Node's own, is a note."""
    for line in lines:
        is_event = line.startswith(b'{"type":') and line.endswith(b"}\n")
        yield json.loads(line) if is_event else {"type": "note", "message": line.decode(errors="replace").strip()}


def _program() -> list[str]:
    named = os.environ.get("AMLHERD_BIN", "").strip() or "amlherd"
    words = [os.path.abspath(named)] if os.path.isfile(named) and os.path.dirname(named) else shlex.split(named)
    first, *rest = ["node", *words] if words[0].endswith((".js", ".mjs")) else words
    found = shutil.which(first)
    if found:
        return [found, *rest]
    remedy = "Install the command with npm, or set AMLHERD_BIN to its path. `amlherd.Client` needs neither."
    raise Problem("no_command", f"There is no command {first!r}.", remedy)


def _environment() -> dict[str, str]:
    """A notebook's kernel is often started without its environment on the PATH, where local jobs look for `python`."""
    path, ours = os.environ.get("PATH", "").split(os.pathsep), os.path.dirname(sys.executable)
    return {**os.environ, "AMLHERD_EVENTS": "json", "PATH": os.pathsep.join(path if ours in path else [ours, *path])}
