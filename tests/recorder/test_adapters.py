"""The manual's adapter, installed as a third party would."""

import re
from pathlib import Path

import pytest

import almviz
from almviz.cli.main import main
from almviz.core.makers.adapters import engines

ENGINE = """
import numpy as np

class World:
    triangles, masses = [[0, 1, 2]], [0.1] * 3

    def __init__(self):
        self.x, self.time = np.eye(3), 0.0

    def step(self, dt):
        self.x, self.time = self.x + [dt, 0, 0], self.time + dt
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/plugins.md").read_text("utf-8")
    (site := tmp_path / "site/mine-1.dist-info").mkdir(parents=True)
    (site / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (site / "entry_points.txt").write_text("[almviz.adapters]\nmysim = mysim_almviz:Adapter\n")
    (site.parent / "mysim_almviz.py").write_text(re.findall(r"```python\n(.*?)```", page, re.S)[-1])
    (tmp_path / "mysim.py").write_text(ENGINE)
    monkeypatch.syspath_prepend(site.parent)
    monkeypatch.chdir(tmp_path)
    engines.cache_clear()
    yield
    engines.cache_clear()


def test_it_gives_a_command_of_its_own(installed, capfd):
    Path("sim.py").write_text("import mysim\nworld = mysim.World()\nwhile True: world.step(0.01)")
    line = "mysim sim.py --no-window --frames 50 --last 10 --record a.almrun"
    assert main(line.split()) == 0
    run = almviz.load("a.almrun")
    assert run.measures["time"] == pytest.approx([0.01 * frame for frame in range(41, 51)])
    assert run.seek(9).positions[0] == pytest.approx([1.5, 0, 0])
    assert main(["--help"]) == 0
    assert "mysim" in capfd.readouterr().out.partition("Commands")[2]


def test_a_frame_that_cannot_be_recorded_does_not_disturb_the_program(installed, capfd):
    program = "import mysim\nw = mysim.World()\nw.step(1)\nw.x = w.x[:2]\nw.step(1)\nprint('done')"
    Path("sim.py").write_text(program)
    assert main(["mysim", "sim.py", "--no-window", "--record", "a.almrun"]) == 1
    out, err = capfd.readouterr()
    assert out.startswith("done\n1 frame to 1 s")
    assert "positions must have the shape (3, 3)" in err
