import re
from pathlib import Path

import numpy as np
import pytest

import almviz
from tests.support import played


def test_the_public_names():
    assert set(almviz.__all__) == {
        "AlmvizError",
        "Frame",
        "InputError",
        "MachineError",
        "NewtonRecorder",
        "Reader",
        "Recorder",
        "register_law",
        "Run",
        "RunError",
        "__version__",
        "assert_same",
        "assert_sound",
        "compare",
        "diff",
        "load",
        "register_rule",
        "scan",
        "why",
    }
    assert all(hasattr(almviz, name) for name in almviz.__all__)


def test_the_manuals_example(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[1] / "docs/python.md").read_text("utf-8")
    example, names = re.search(r"```python\n(.*?)```", page, re.S)[1], {}
    monkeypatch.chdir(tmp_path)
    exec(example, names)
    assert len(example.splitlines()) <= 10
    assert names["run"].measures["drift"][-2] <= 0.02 < names["run"].measures["drift"][-1]
    assert almviz.load(tmp_path / "drift.almrun").frame.index == names["run"].frame.index
    assert "cushion" in capsys.readouterr().out


def test_arrays_are_the_solvers():
    run = almviz.load("resting-patch", {"gravity": np.array([0, 0, -9.81]), "seed": np.int64(0)})
    frame, expected = run.step(np.int64(20)), played("resting-patch", 20)[0].frame
    rows = frame.rows(vertex=24)
    assert np.array_equal(frame.contact_forces, expected.balance.contact)
    own = rows["applied"]["weights"][rows["vertices"] == 24]
    assert own @ rows["force"] == pytest.approx(expected.balance.contact[24])
    assert np.array_equal(frame.positions, expected.positions)
    assert (run.triangles.shape, run.free.sum(), len(frame.rows()["kind"])) == ((360, 3), 49, 1830)


def test_branching():
    run = almviz.load("resting-patch", history_mb=0)
    end = run.step(6)
    run.seek(2)
    run.set(friction=0.5)
    assert (run.branch, run.switches["friction"], list(run.branches)) == (2, 0.5, [1, 2])
    run.step(4)
    run.branch = 1
    assert np.array_equal(run.frame.positions, end.positions)


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda run: run.set(rho_flor=0), "Did you mean"),
        (lambda run: run.step(-1), "frames must be"),
        (lambda run: run.seek(5), "no frame 5"),
        (lambda run: run.frame.rows(218), "no vertex 218"),
        (lambda run: setattr(run, "branch", 9), "no branch 9"),
        (lambda run: run.save("run.h5"), "almrun"),
    ],
)
def test_misuse_is_an_input_error(misuse, words):
    with pytest.raises(almviz.InputError, match=words):
        misuse(almviz.load("resting-patch"))
