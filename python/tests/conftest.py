import json
import os
import subprocess
from pathlib import Path

import pytest

import amlherd

ROOT = Path(__file__).parents[2]
MAIN = ROOT / "dist/bin/main.js"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """An empty working folder, and no settings but the built command. Local jobs find the folder in `$HERE`."""
    for name in [name for name in os.environ if name.startswith(("AMLHERD_", "AZURE", "AzureWebJobs"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AMLHERD_BIN", str(MAIN))
    monkeypatch.setenv("HERE", str(tmp_path))
    monkeypatch.setenv("NODE_OPTIONS", f"--require {json.dumps(str(ROOT / 'test/support/loopback-only.cjs'))}")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def service(project):
    command = ["node", MAIN, "serve", "--local", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        settings = json.loads("".join(iter(server.stdout.readline, "}\n")) + "}")
        yield amlherd.Client(settings["AMLHERD_URL"], settings["AMLHERD_KEY"])
        server.terminate()


@pytest.fixture(params=["command line", "service"])
def run(request):
    if request.param == "service":
        return request.getfixturevalue("service").run
    return lambda *args, **options: amlherd.run(*args, local=True, **options)
