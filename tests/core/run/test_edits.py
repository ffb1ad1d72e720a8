"""Pulls and edits in mid-run, through the public API."""

import shlex

import numpy as np
import pytest

import almviz
from almviz.cli.main import main
from almviz.core.analysis.ledger import impulses
from almviz.core.run.command import run_command
from almviz.core.run.run import Run
from almviz.core.scene.file import load_scene
from almviz.core.why.run_inquiry import RunInquiry
from almviz.core.why.symptom import parse_symptom
from tests.solver.test_never_through import judge
from tests.support import REMEDIES, play, same_bits, scene_of, sheet, sheet_recorder, small_scene

MIDDLE = 24  # of the patch's 49 vertices
BLOCK = """
[[body]]
name = "a.b"
block = { cells = [1, 1, 2], size = [0.1, 0.1, 0.2] }
drive = { vertices = [0], keys = [[0, 0, 0, 0], [1, 0.1, 0, 0]] }
"""


@pytest.fixture
def block(tmp_path):
    (tmp_path / "block.toml").write_text(BLOCK)
    return tmp_path / "block.toml"


@pytest.mark.parametrize(
    "changes",
    [
        {"gravity": [0, 0, -1.62]},
        {"patch.vertex_mass": 0.5},
        {"Patch.Density": 3},
        {"patch.stretch_stiffness": 10},
        {"patch.area_stiffness": 10, "patch.bend_stiffness": 0.1},
        {"patch.pin": [0, 6]},
        {"patch.fixed": True},
        {"plate.fixed": False, "plate.pin": [0]},
    ],
    ids=str,
)
def test_an_edit_at_the_start_is_the_same_as_the_scene_key(changes):
    still = {"jitter": 0, "patch.position": [0.013, 0.02, 0.02]}
    edited, built = (almviz.load("resting-patch", still | more) for more in ({}, changes))
    edited.set(changes)
    assert np.array_equal(edited.step(6).positions, built.step(6).positions)
    assert np.array_equal(edited.free, built.free)
    for key, values in built.measures.items():
        assert edited.measures[key] == pytest.approx(values, abs=1e-12, nan_ok=True), key


def test_a_solids_keys_are_its_lame_parameters_and_its_density(block):
    changes = {"a.b.density": 900, "a.b.stretch_stiffness": 50}
    edited, built = almviz.load(block), almviz.load(block, changes)
    edited.set(changes)
    assert np.array_equal(edited.step(5).positions, built.step(5).positions)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"a.b.density": 0}, "a.b.density must be a number above 0"),
        ({"a.b.density": 1, "a.b.vertex_mass": 1}, "both given"),
        ({"a.b.vertex_mass": 1e308}, "too large"),
        ({"a.b.bend_stiffness": 1}, "a solid has none"),
        ({"a.b.pin": [12]}, "vertices are 0 to 11"),
        ({"a.b.pin": [0]}, "is driven"),
        ({"a.b.fixed": "yes"}, "true or false"),
        ({"a.b.position": [0, 0, 1]}, "cannot change in mid-run. Give it with --set"),
        ({"a.b.densty": 1}, "Did you mean 'density'"),
        ({"a.c.density": 1}, "no body 'a.c'"),
        ({"density": 1}, "Did you mean 'a.b.density'"),
        ({"seconds": 1}, "cannot change in mid-run"),
        ({"gravity": [0, 0, np.nan]}, "gravity must be a list of 3"),
        ({"pull": [0, 0, 0, 0]}, "is driven, so it cannot be pulled"),
        ({"pull": [12, 0, 0, 0]}, "has no vertex 12"),
        ({"pull": [1.5, 0, 0, 0]}, "pull must be a vertex and then"),
        ({"pull": [1, 0, 0, 1e200]}, "too far"),
    ],
    ids=str,
)
def test_a_bad_value_is_refused_with_the_run_left_as_it_was(block, changes, words):
    run, plain = almviz.load(block), almviz.load(block)
    run.step(3)
    run.seek(2)
    with pytest.raises(almviz.InputError, match=words):
        run.set({"friction": 0.7, "gravity": [0, 0, 1]} | changes)
    assert (run.branches, run.switches) == ({1: "1: unchanged"}, plain.switches)
    assert np.array_equal(run.step(3).positions, plain.step(5).positions)


def test_fixing_a_body_stops_its_drive_and_a_pin_ends_its_pull(block):
    run = almviz.load(block)
    run.pull(5, [0, 0, 1])
    run.step(2)
    run.set({"a.b.pin": [5]})
    held = run.frame.positions[5]
    assert np.array_equal(run.step(2).positions[5], held)
    assert run.measures["impulse_pull_z"][2] > 0 == run.measures["impulse_pull_z"][3]
    run.set({"a.b.fixed": True})
    assert np.array_equal(run.frame.positions, run.step(2).positions)


@pytest.mark.parametrize("switches", [{}, {"setting": "remedies", "budget_rule": "distance"}])
@pytest.mark.parametrize("mass", [1e-4, 0.02, 2.0])
def test_the_spring_lifts_its_body_whatever_that_weighs(mass, switches):
    heavy = {"patch.vertex_mass": mass, "patch.stretch_stiffness": max(1000, 5e4 * mass)}
    run = almviz.load("resting-patch", heavy | switches)
    run.pull(MIDDLE, [0, 0, 0.8])
    frame = run.step(100)
    assert frame.positions[MIDDLE, 2] > 0.7
    assert run.measures["height"][-1] > 0.1
    if switches:  # With path_length, a vertex that swings down spends its budget on falling.
        assert frame.positions[MIDDLE, 2] == pytest.approx(0.8, abs=0.02)
        assert frame.positions[:49, 2].min() > 0.2


@pytest.mark.parametrize("switches", [{}, {"contact": "penalty", "substeps": 2}, REMEDIES])
def test_the_pull_is_in_the_balance_and_the_ledger_adds_up(switches):
    run, _ = play(small_scene(**switches), 3)
    for changes in (
        {"pull": [4, 0.1, 0.05, 0.2]},
        {"gravity": [3, -2, -5], "patch.vertex_mass": 0.05},
        {"patch.pin": [0], "plate.fixed": False},
    ):
        run.change(changes)
        balance = [run.step() for _ in range(3)][-1].balance
    assert np.flatnonzero(balance.pull.any(axis=1)).tolist() == [4]
    step = run.tree.stepper.begin(run.branch.inputs_into(12), run.branch.state(11))
    if run.settings.substeps == 1:
        step.run_to(step.schedule.applied_at)
        free = step.model.free
        assert balance.residual[free] == pytest.approx(step.read().unbalanced[free], abs=1e-9)
    for heading in np.eye(3):
        parts = impulses(run.series, heading)
        change = parts.pop("change")
        assert np.abs(parts["pull"][4:]).min() > 0 < np.abs(parts["gravity"][7:]).min()
        assert sum(parts.values()) == pytest.approx(change, abs=1e-9 * np.abs(change).max())


def test_a_hanging_sheet_hangs_by_its_weight():
    run = Run(
        scene_of(
            sheet("a", vertex_mass=0.1, bend_stiffness=10),
            solver={"iterations": 100, "contact": "off"},
        )
    )
    run.change({"pull": [4, 0, 0, 0.01]})
    frame = [run.step() for _ in range(240)][-1]
    assert frame.balance.pull[4] == pytest.approx([0, 0, 0.9 * 9.81], abs=0.01)
    assert run.problems == ()


@pytest.mark.parametrize("setting", ["normal_floor", "remedies"])
def test_a_vertex_cannot_be_pulled_through_the_plate(setting):
    run = Run(load_scene("resting-patch", [("filter_rings", 1), ("setting", setting)]))
    run.change({"pull": [MIDDLE, 0.03, 0.02, -5.0]})
    judge(run, 25)
    assert 0 < run.frame.positions[MIDDLE, 2] < 0.5 * run.settings.margin
    assert run.frame.balance.pull[MIDDLE, 2] < -10 * run.scene.weight


def test_measures_go_on_from_where_they_were():
    """Two sheets fly apart along x, at 0.1 m/s each, so their centre stays until one is heavier."""
    left, right = (
        sheet(name, position=[side, 0, side], velocity=[0.1 * side, 0, 0], vertex_mass=1.0)
        for name, side in (("left", -1), ("right", 1))
    )
    run, _ = play(scene_of(left, right, gravity=[0, 0, 0]), 6)
    for changes in ({"right.vertex_mass": 3}, {"right.fixed": True}, {"right.fixed": "scene"}):
        run.change(changes)
        for _ in range(6):
            run.step()
    speeds = np.repeat([0.0, 0.05, -0.1, -0.025], 6)
    assert run.series["velocity_x"][1:] == pytest.approx(speeds, abs=1e-9)
    assert run.series["position_x"][1:] == pytest.approx(np.cumsum(speeds) / 60, abs=1e-9)
    assert run.series["drift"] == pytest.approx(np.abs(run.series["position_x"]))
    assert run.series["height"] == pytest.approx(0.0, abs=1e-9)
    assert run.series["right.position_x"][-1] == pytest.approx(0.1 * 12 / 60)
    assert run.problems == ()


def test_a_change_is_undone_and_its_frames_are_kept():
    run = almviz.load("resting-patch")
    plain = run.step(4).positions
    run.seek(2)
    run.set({"patch.density": 5})
    run.undo()
    assert run.branches == {1: "1: unchanged"}
    run.seek(4)
    for height in (0.1, 0.2):
        run.pull(0, [0, 0, height])
        run.step()
    run.release()
    run.step()
    run.undo()
    assert np.array_equal(run.frame.positions, plain)
    assert run.branches == {
        1: "1: pulled vertex 0 at 4, let go of vertex 0 at 6",
        2: "2: unchanged",
    }
    assert np.array_equal(run.step(3).positions, almviz.load("resting-patch").step(7).positions)
    with pytest.raises(almviz.InputError, match="no change to undo"):
        run.undo()


def test_the_command_and_the_recording_of_a_poked_run_give_its_bits(tmp_path):
    run = Run(load_scene("resting-patch"))
    for changes in (
        {"patch.pin": [3, 0], "patch.stretch_stiffness": 500, "patch.area_stiffness": 1000},
        {"pull": [MIDDLE, 0.1, 0, 1 / 3], "patch.density": 2, "rho_floor": 0},
        {"pull": [MIDDLE, 0.1, 0, 0.4]},
        {"patch.pin": [], "patch.vertex_mass": 0.03, "gravity": [1, 0, -9], "pull": None},
        {"patch.vertex_mass": "scene", "patch.stretch_stiffness": "scene"},
    ):
        run.change(changes)
        run.step()
    assert [event.story.partition(" at frame")[0] for event in run.events][::2] == [
        "rho_floor 1 → 0, patch.density mixed → 2, pulled vertex 24",
        "gravity 0,0,-9.81 → 1,0,-9, patch.vertex_mass mixed → 0.03, freed vertices 0 3, "
        "let go of vertex 24",
    ]
    path = tmp_path / "poked.almrun"
    assert (
        main([*shlex.split(run_command(run.scene, run.branch, 5))[1:], "--record", str(path)]) == 0
    )
    stored = almviz.load(path)
    assert np.array_equal(stored.step(2).positions, [run.step(), run.step()][-1].positions)
    stored.save(path, rows_mb=0)
    assert almviz.load(path).seek(3).rows()["origin"][0] == "recomputed"


def test_a_pin_holds_against_what_another_solver_did(tmp_path):
    recorder, points = sheet_recorder(
        tmp_path / "a.almrun", stretch_stiffness=1, gravity=[0, 0, -1]
    )
    with recorder:
        for index in range(6):
            recorder.frame(index / 60, points, fixed=(np.arange(9) == 0) & (index < 2))
    run = almviz.load(tmp_path / "a.almrun")
    run.set({"body 1.pin": [8]})
    heights = run.step(5).positions[:, 2]
    assert heights[0] < 0 == heights[8]
    run.save(tmp_path / "b.almrun", rows_mb=0)
    assert almviz.load(tmp_path / "b.almrun").step().positions[8, 2] == 0


def test_why_makes_the_pull_again_and_names_it():
    run, _ = play(load_scene("resting-patch"), 10)
    run.change({"pull": [4, 0.5, 0.02, 0.03]})
    inquiry = RunInquiry(run, parse_symptom("drift > 0.03", run.scene), 1.0)
    finding = inquiry.find()
    assert same_bits(finding.frame, [run.step() for _ in range(finding.frame.index - 10)][-1])
    assert finding.motion.parts["pull"] > 0
    assert "--at 10:pull=4,0.5,0.02,0.03" in inquiry.command


def test_three_undos_leave_one_way_on_and_three_redos_return():
    run = almviz.load("resting-patch")
    for change in ({"pull": [0, 0, 0, 0.1]}, {"patch.pin": [6]}, {"patch.density": 5}):
        run.step(2)
        run.set(change)
    end, (whole,) = run.step(2), run.branches.values()
    for frame in (6, 4, 2):
        run.undo()
        assert (run.frame.index, len(run.branches)) == (frame, 2)
    assert list(run.branches.values()) == [whole, "2: unchanged"]
    for frame in (4, 6, 8):
        run.redo()
        assert run.frame.index == frame
    assert list(run.branches.values()) == [whole]
    assert np.array_equal(run.frame.positions, end.positions)
    run.undo()
    run.set(rho_floor=0)
    with pytest.raises(almviz.InputError, match="nothing to redo"):
        run.redo()
