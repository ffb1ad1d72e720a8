import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from almviz import load
from almviz.core.reducing.search import Reduction
from tests.support import (
    FAULTY_SCENES,
    PATIENCE,
    played,
    record_as_other,
    record_sheet,
    with_vertex_at,
)

ROOT = Path(__file__).parents[2]
SKIRT = ROOT.parent / "shared/meshes/skirt1252.obj"
CRUMPLE = f"{FAULTY_SCENES / 'crumple.toml'} --set setting=study"


@pytest.fixture(autouse=True)
def _without_pictures(request, monkeypatch):
    """Finding out whether the machine can draw takes a process, so only one test does that."""
    if "picture" not in request.node.name:
        monkeypatch.setattr("almviz.cli.reduce.picture_of_finding", lambda _: None)


def kinds_in(folder, **overrides):
    """Run a case where it has been moved to, and list its grave problems."""
    run = load(Path(folder, "scene.toml"), overrides)
    run.step(len(load(Path(folder, "run.almrun")).measures["time"]) - 1)
    return {problem["kind"] for problem in run.problems if problem["grave"]}


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        ("gusset-bag", "inverted"),
        pytest.param(
            f"{SKIRT} --set setting=study",
            "crossing",
            marks=pytest.mark.skipif(not SKIRT.exists(), reason="no public meshes"),
        ),
    ],
    ids=["bag", "skirt"],
)
def test_a_fault_is_reduced_to_a_tenth_and_keeps_its_cure(almviz, source, kind):
    outcome = almviz(f"reduce {source} --out deep/case --json")
    case = outcome.json
    assert (outcome.code, case["symptom"], case["mended_by_remedies"]) == (0, kind, True)
    assert case["vertices"] <= case["vertices_before"] / 10
    assert 1 <= case["frames"] <= 10 < case["frames_before"]
    shutil.move("deep/case", "moved")
    assert kind in kinds_in("moved")
    assert kind not in kinds_in("moved", setting="sound")
    assert load("moved/scene.toml").original_vertices.tolist() == case["original_vertices"]
    assert kind not in {problem["kind"] for problem in load("moved/scene.toml").problems}


def test_the_folder_has_a_picture_and_a_report_and_replaces_nothing(almviz):
    assert almviz(f"reduce {CRUMPLE} --set title=*a*_<b> --out case").code == 0
    names = {"scene.toml", "state.npz", "meshes", "run.almrun", "picture.png", "README.md"}
    assert set(os.listdir("case")) == names
    report = Path("case/README.md").read_text()
    assert report.startswith(r"# crossing, in \*a\*\_\<b\>")
    assert "almviz run scene.toml --strict" in report
    assert almviz("run case/scene.toml --strict").code == 4
    before = Path("case/scene.toml").read_text()
    again = almviz("reduce case/scene.toml --out case")
    assert (again.code, "would be overwritten" in again.err) == (2, True)
    assert Path("case/scene.toml").read_text() == before


def test_a_recording_is_reduced_from_after_its_last_change(almviz):
    almviz(
        f"run {FAULTY_SCENES / 'crumple.toml'} --frames 24 --at 9:setting=study --at "
        "9:sheet.density=0.3 --record a.almrun"
    )
    case = almviz("reduce a.almrun --symptom crossing --out case --json").json
    assert (case["survives"], case["start_frame"] >= 9) == (True, True)
    assert case["vertices"] < case["vertices_before"]
    assert "density = 0.3" in Path("case/scene.toml").read_text()
    assert "crossing" in kinds_in("case")


def test_a_drift_keeps_its_body_its_plate_and_its_beginning(almviz):
    case = almviz(
        "reduce resting-patch --set rho_floor=0 --symptom drift>0.03 --out case --json"
    ).json
    run = load("case/scene.toml")
    assert (run.free.sum(), 49 < case["vertices"] < 218) == (49, True)
    assert run.step(100, until="drift > 0.03").index == case["frames"]
    cured = load("case/scene.toml", {"rho_floor": 1})
    cured.step(case["frames"])
    assert cured.measures["drift"].max() < 0.015


@pytest.mark.long
def test_a_step_that_fails_is_kept_with_the_frame_that_it_fails_in(almviz):
    Path("p.py").write_text(
        "import almviz\nalmviz.register_rule('own', lambda m, b, dt: m / dt**2)"
    )
    line = "gusset-bag --set force_direction=closest_point --symptom not_finite"
    case = almviz(f"reduce {line} --plugin p.py --out case --json").json
    assert (case["survives"], case["frames_before"]) == (True, 17)
    assert almviz("run case/scene.toml --plugin case/plugins/1-p.py").code == 1


def test_ctrl_c_keeps_the_best_so_far(almviz, monkeypatch):
    def stop(*_):
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Reduction, "_polish", stop)
    outcome = almviz(f"reduce {CRUMPLE} --out case --json")
    assert (outcome.code, outcome.json["complete"]) == (130, False)
    assert outcome.json["vertices"] < outcome.json["vertices_before"]
    assert "crossing" in kinds_in("case")


def test_a_fault_that_ours_does_not_have_is_kept_as_a_cut_and_said_so(almviz, tmp_path):
    run, frames = played("resting-patch", 12)
    frames = [
        *frames[:10],
        *(type(f)(**vars(f) | {"positions": f.positions * [1, 1, -1]}) for f in frames[10:]),
    ]
    record_as_other(tmp_path / "other.almrun", run, frames)
    outcome = almviz("reduce other.almrun --out case --json")
    assert (outcome.code, outcome.json["survives"], outcome.json["scene_shows_it"]) == (
        0,
        False,
        False,
    )
    assert "does not survive" in outcome.json["text"]
    assert outcome.json["symptom"] in {
        problem["kind"] for problem in load("case/run.almrun").problems
    }


def test_what_cannot_be_reduced_is_refused_and_nothing_is_written(almviz):
    record_sheet("bare.almrun", 8, spoil=with_vertex_at(float("nan"), 4, (6, 7)))
    for line, words in {
        "resting-patch --seconds 0.1": "has no grave problem",
        "resting-patch --seconds 0.1 --symptom crossing": "does not show 'crossing'",
        "bare.almrun": "'almviz cut' with --frames 1:7 --around 4",
    }.items():
        outcome = almviz(f"reduce {line} --out case")
        assert (outcome.code, words in outcome.err) == (2, True), outcome.err
    assert os.listdir() == ["bare.almrun"]


PROGRAMS = ROOT / "tests/programs"
IN_NEWTON = [
    (
        ROOT / "examples/two_sheets.py",
        "soft",
        "penetration",
        ("ke = 0.3", "ke = 3000"),
        ("ke=0.3", "ke=3000"),
    ),
    (
        ROOT / "examples/two_sheets.py",
        "no-self-contact",
        "crossing",
        ("self_contact=False", "self_contact=True"),
    ),
    (
        PROGRAMS / "xpbd_ramp.py",
        "blind",
        "penetration",
        (
            "contacts = None",
            "pipeline = newton.CollisionPipeline(model); contacts = pipeline.contacts()",
        ),
        ("        solver.step", "        pipeline.collide(now, contacts)\n        solver.step"),
    ),
    (
        PROGRAMS / "paddle.py",
        "soft",
        "penetration",
        ("ke = 0.1", "ke = 3000"),
        ("ke=0.1", "ke=3000"),
    ),
]


@pytest.mark.parametrize(
    "row",
    [
        pytest.param(
            row, id=row[0].stem + row[1], marks=[pytest.mark.long] * (row is not IN_NEWTON[1])
        )
        for row in IN_NEWTON
    ],
)
def test_a_newton_program_gets_a_plain_test_that_fails_until_it_is_mended(
    almviz, row, soak, monkeypatch
):
    if not soak:  # Each further run takes seconds, and our own solver's tests cover this stage.
        monkeypatch.setattr(Reduction, "_polish", lambda _: None)
    program, argument, kind, *mends = row
    case = almviz(f"reduce {program} --out case --json -- {argument}").json
    assert (case["symptom"], case["solver"].split()[0]) == (kind, "Newton")
    assert case["vertices"] < case["vertices_before"]
    text = Path("case/repro.py").read_text()
    assert "almviz" not in text
    assert case["repro_fails_with"]
    for old, new in mends:
        assert old in text
        text = text.replace(old, new)
    Path("case/repro.py").write_text(text)
    mended = subprocess.run(
        [sys.executable, "case/repro.py"], capture_output=True, text=True, timeout=5 * PATIENCE
    )
    assert mended.returncode == 0, mended.stderr
