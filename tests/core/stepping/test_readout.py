"""Rows that are written out late are those that would have been written at once."""

import numpy as np
import pytest

from almviz.core.analysis.row_arrays import row_arrays
from almviz.core.run.run import Run
from almviz.core.scene.file import load_scene
from almviz.core.stepping import readout
from tests.solver.random_scenes import KINDS, random_scene


def stepped(scene, count, *, defers):
    run = Run(scene)
    run.tree.stepper.defers_rows = defers
    return run, [run.step() for _ in range(count)]


def assert_late_is_prompt(scene, count):
    (late, late_frames), (prompt, prompt_frames) = (
        stepped(scene, count, defers=defers) for defers in (True, False)
    )
    for one, other in zip(late_frames, prompt_frames, strict=True):
        every = np.arange(len(other.rows))
        np.testing.assert_equal(row_arrays(one.rows, every), row_arrays(other.rows, every))
        free = scene.cloth.free
        for row in every[:: len(every) // 5 + 1]:
            assert one.rows.leading_vertex(row, free) == other.rows.leading_vertex(row, free)
        np.testing.assert_array_equal(one.balance.contact, other.balance.contact)
    np.testing.assert_allclose(late.series.table, prompt.series.table, rtol=1e-12)
    assert late.problems == prompt.problems
    return late_frames


def has_contact(frames):
    return any(frame.balance.contact.any() for frame in frames)


@pytest.mark.parametrize("kind", KINDS)
def test_after_later_steps_and_searches(kind):
    scenes = [random_scene(kind, np.random.default_rng(seed)) for seed in range(3)]
    runs = [assert_late_is_prompt(scene, 10) for scene in scenes]
    assert any(map(has_contact, runs))


def test_after_later_steps_have_reused_the_same_pairs():
    assert has_contact(assert_late_is_prompt(load_scene("resting-patch"), 30))


def test_measures_and_problems_write_out_no_rows(monkeypatch):
    run, calls = Run(load_scene("resting-patch", [("contact_stiffness", 0.01)])), []
    read_rows = readout.read_rows
    monkeypatch.setattr(readout, "read_rows", lambda *held: calls.append(1) or read_rows(*held))
    for _ in range(20):
        frame, _ = run.step(), run.problems
    assert any(problem.kind == "wall" and problem.vertex is not None for problem in run.problems)
    assert not calls
    assert len(frame.rows.vertices) == len(frame.rows.forces.normal) == len(frame.rows) > 0
    assert len(calls) == 1
