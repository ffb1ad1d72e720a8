import json
import os
import subprocess
import sys
from typing import NamedTuple

import pytest

from almviz.cli.main import main
from tests.support import PATIENCE


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def almviz(capsys, tmp_path, monkeypatch):
    """Runs a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda line: Outcome(main(line.split()), *capsys.readouterr())


@pytest.fixture
def spawn(tmp_path):
    """Runs one as a process with no display, and these environment variables."""

    def run(line, **variables):
        environment = {k: v for k, v in os.environ.items() if "DISPLAY" not in k} | variables
        command = [sys.executable, "-m", "almviz", *line.split()]
        done = subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    return run
