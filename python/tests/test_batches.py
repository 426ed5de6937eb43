"""The package against the real command line, and against `amlherd serve`."""

import http.server
import os
import signal
import threading
from pathlib import Path

import numpy
import pandas
import pytest

import amlherd


def batch(command, **settings):
    return {"job": {"command": command, "environment": "azureml:env:1"}, "retry": 1, "poll": "1s", **settings}


SCORE = {"name": "score", "goal": "maximize", "regex": r"score=(\S+)", "wait": "1s"}


def test_ranks_a_frame_and_retries_what_failed(run):
    rows = pandas.DataFrame({"lr": [0.1, 1e-05, 0.5], "zip": ["007", "12", "--fast"], "note": ["a b; é", None, "'"]})
    command = """echo "[$PARAM_NOTE]" score=$PARAM_LR; [ $PARAM_LR != 0.5 -o -e "$HERE/mended" ]"""
    seen = []
    result = run(batch(command, metric=SCORE, matrix={"n": [1]}), rows, {"n": 2}, progress=seen.append)

    assert (result.state, result.summary["counts"]["failed"]) == ("failed", 1)
    assert seen[-1]["state"] == "failed"
    assert result.items[0]["params"] == {"lr": "0.1", "zip": "007", "note": "a b; é", "n": "2"}
    assert result.log(0) == "[a b; é] score=0.1\n"
    frame = result.to_pandas()
    pandas.testing.assert_frame_equal(frame[["lr", "zip"]], rows[["lr", "zip"]])
    assert frame.score.tolist()[:2] == [0.1, 1e-05]
    assert (frame.n.sum(), frame.cause[2]) == (6, "program")

    Path("mended").touch()
    assert result.retry(progress=False).to_pandas().item.tolist() == [2, 0, 1]


def test_takes_a_file_with_rows_and_changes(run):
    Path("b.yml").write_text(
        "job: {command: 'echo $PARAM_A', environment: 'azureml:e:1'}\nmatrix: {v: [1.10]}\npoll: 1s"
    )
    result = run(Path("b.yml"), [{"a": 1}, {"b": True}], {"name": "renamed"}, key="k", progress=False)
    assert [item["params"] for item in result.items] == [
        {"a": "1", "b": "", "v": "1.10"},
        {"a": "", "b": "true", "v": "1.10"},
    ]
    assert (result.summary["name"], result.summary["key"]) == ("renamed", "k")
    assert "statusQueryGetUri" not in result.summary


def test_gives_every_stage_with_its_own_metric(run):
    first = batch("echo score=$PARAM_X", metric=SCORE)
    second = batch("echo loss=${{stages.a.best.params.x}}0", metric=SCORE | {"name": "loss", "regex": r"\d+"})
    result = run({"stages": {"a": first, "b": second}}, [{"x": 1}, {"x": 2}], progress=False)
    frame = result.to_pandas().fillna({"score": 0, "loss": 0})
    assert frame[["stage", "item", "score", "loss"]].values.tolist() == [
        ["a", 1, 2, 0],
        ["a", 0, 1, 0],
        ["b", 0, 0, 20],
    ]
    assert (result.log("a/1"), result.log("b")) == ("score=2\n", "loss=20\n")
    assert "Best score: 2, item a/1" in result._repr_html_()


def test_errors_carry_the_code_and_the_remedy(run):
    with pytest.raises(amlherd.Problem, match='Did you mean "concurrency"') as raised:
        run(batch("true", concurency=2))
    assert (raised.value.code, raised.value.remedy) == ("unknown_key", 'Did you mean "concurrency"?')


def test_an_interrupt_cancels_nothing_and_the_same_call_goes_on(run, capsys):
    held = batch('while [ -d "$HERE" -a ! -e "$HERE/go" ]; do sleep 0.1; done; echo $PARAM_X', matrix={"a": [1]})
    seen = []

    def interrupt(summary):
        seen.append(summary["id"])
        if summary["attempts"]:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.warns(amlherd.BatchWarning, match="PARAM_X"), pytest.raises(KeyboardInterrupt):
        run(held, [{"b": 1}], progress=interrupt)
    assert f"Interrupted. {seen[0]}" in capsys.readouterr().err

    with pytest.warns(amlherd.BatchWarning):
        waiting = run(held, [{"b": 1}], timeout=0.1, progress=False)
    assert (waiting.id, waiting.state) == (seen[0], "running")
    Path("go").touch()
    assert waiting.wait().state == "succeeded"
    assert f"{seen[0]} succeeded: 1 succeeded" in capsys.readouterr().err


def test_paths_start_from_the_working_folder(project, monkeypatch):
    for name, text in {"src/show.sh": 'cat "$1" "$2"', "data/a.txt": "local ", "lake/b.txt": "stored"}.items():
        Path(name).parent.mkdir()
        Path(name).write_text(text)
    written = batch("sh show.sh ${{inputs.file}} ${{inputs.other}}", matrix={"n": numpy.arange(1)})
    other = {"type": "uri_file", "path": "azureml://datastores/lake/paths/b.txt"}
    written["job"] |= {"code": Path("src"), "inputs": {"file": {"type": "uri_file", "path": "src"}, "other": other}}
    result = amlherd.run(written, [{"file": Path("data/a.txt")}], local=True, datastores={"lake": "lake"})
    assert amlherd.results().items == result.items
    monkeypatch.chdir(project / "src")
    assert result.log(0) == "local stored"


def test_says_what_is_missing(monkeypatch):
    with pytest.raises(amlherd.Problem, match="--local"):
        amlherd.run(batch("true"))
    with pytest.raises(amlherd.Problem, match="no rows"):
        amlherd.run(batch("true"), pandas.DataFrame({"a": []}), local=True)
    for command, code in (("no-such-amlherd", "no_command"), ("false", "no_answer")):
        monkeypatch.setenv("AMLHERD_BIN", command)
        with pytest.raises(amlherd.Problem) as raised:
            amlherd.results()
        assert raised.value.code == code


def test_a_client_reads_every_page_and_needs_no_node(service, monkeypatch):
    monkeypatch.setenv("PATH", "")
    started = service.start(batch("sleep 60", concurrency=1), range(1100))
    service.cancel(started["id"])
    result = service.wait("@latest", progress=False)
    assert (result.state, result.to_pandas().value.tolist()) == ("canceled", list(range(1100)))
    with pytest.raises(amlherd.Problem, match="refused the key"):
        amlherd.Client(service.url, "another").status()


def test_a_client_keeps_its_key_to_the_service():
    with pytest.raises(amlherd.Problem, match="https"):
        amlherd.Client("http://service.invalid", "key")
    paths = []

    class Redirect(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response(302)
            self.send_header("location", "/elsewhere")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Redirect) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with pytest.raises(amlherd.Problem, match="status 302"):
            amlherd.Client(f"http://127.0.0.1:{server.server_port}", "key").status()
        server.shutdown()
    assert len(paths) == 1
