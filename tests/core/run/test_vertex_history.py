"""A vertex through time, and the fields that look back over frames."""

import itertools
import shutil

import numpy as np
import pytest

import almviz
from almviz.core.frames.fields import field_values
from almviz.core.recording.reader import Recording
from almviz.core.run.on_demand import frame_with
from almviz.core.run.run import Run
from almviz.core.run.saving import save_run
from almviz.core.run.vertex_history import Tracer
from almviz.core.scene.file import load_scene
from almviz.record.errors import InputError
from tests.release.stored import FOLDER
from tests.support import play, record_as_other, sheet_recorder, small_scene


def filled(tracer):
    while tracer.fill_one(None):
        pass
    return tracer.view()


def test_jitter_is_the_shaking_alone_even_on_uneven_frames(tmp_path):
    (recorder, points), random = sheet_recorder(tmp_path / "a.almrun"), np.random.default_rng(0)
    with recorder:
        for index, time in enumerate(np.cumsum(random.uniform(0.014, 0.02, 12))):
            pose = points + np.array([3.0 * time, 0.0, -4.9 * time**2])
            pose[4, 1] += 1e-4 * (-1) ** index
            recorder.frame(time, pose)
    run = almviz.load(tmp_path / "a.almrun")
    jitter = run.seek(11).field("jitter")
    assert jitter[4] == pytest.approx(1e-4, rel=0.15)
    assert np.delete(jitter, 4).max() < 1e-12
    history = run.history(4, "jitter")["jitter"]
    assert (np.isnan(history).tolist(), history[11]) == ([True] * 7 + [False] * 5, jitter[4])


@pytest.mark.parametrize("budget", [0, 10**8])
def test_a_trace_has_the_solvers_own_numbers_and_follows_the_branch(budget):
    run = Run(load_scene("resting-patch"), budget=budget)
    frames = [run.frame, *(run.step() for _ in range(6))]
    tracer = Tracer(run)
    tracer.want([3, 24], "forces.contact")
    first = tracer.view()
    assert (first.missing, np.isnan(first.values[3][2]).all()) == (6, True)
    assert np.isnan(first.paths[3]).any() == (budget == 0), "what is at hand is there at once"
    traces = filled(tracer)
    assert np.array_equal(traces.values[24][1:], [f.balance.contact[24] for f in frames[1:]])
    tracer.want([3, 24], "speed")
    assert tracer.view().missing == 0, "one pass gives all that a step knows"

    run.seek(3)
    run.change({"gravity": [5, 0, 0]})
    later = [run.step() for _ in range(4)]
    assert np.array_equal(filled(tracer).paths[3], [f.positions[3] for f in (*frames[:4], *later)])
    run.go_to_branch(1)
    assert np.array_equal(filled(tracer).paths[3], [frame.positions[3] for frame in frames])


def test_named_quantities_of_a_recording_are_read_without_stepping(tmp_path, monkeypatch):
    run = almviz.load("resting-patch")
    frames = [run.frame, *(run.step() for _ in range(5))]
    assert run.history(7, "speed", "Speed")["speed"].shape == (6,)
    run.save(tmp_path / "a.almrun")
    stored = almviz.load(tmp_path / "a.almrun")
    monkeypatch.setattr("almviz.core.stepping.stepper.Stepper.next_frame", None)
    history = stored.history(7, "Position")
    assert list(history) == ["time", "position"]
    assert np.array_equal(history["position"], [frame.positions[7] for frame in frames])
    with pytest.raises(InputError, match=r"'sped' is not a quantity\. Did you mean 'speed'"):
        stored.history(7, "sped")


def test_a_damaged_position_is_found_as_the_trace_fills_in(tmp_path):
    recorder, points = sheet_recorder(path := tmp_path / "a.almrun")
    with recorder:
        for index in range(5):
            recorder.frame(index, points + (index == 3) * 0.123456 * np.eye(9, 3))
    mark = np.float64(points[0, 0] + 0.123456).tobytes()
    path.write_bytes(path.read_bytes().replace(mark, np.float64(7.0).tobytes()))
    tracer = Tracer(Run(Recording(str(path))))
    tracer.want([0], "position")
    with pytest.raises(InputError, match=r"frame 3.*checksum"):
        filled(tracer)


@pytest.mark.parametrize("kind", ["stepped", "stored", "another solver's", "an older format"])
def test_the_cheap_ways_to_a_field_and_a_path_give_what_whole_frames_have(kind, tmp_path):
    run, frames = play(small_scene(), 4)
    if kind == "stored":
        save_run(run, tmp_path / "a.almrun", rows_budget=0)
    elif kind == "another solver's":
        record_as_other(tmp_path / "a.almrun", run, frames, rows=True)
    elif kind == "an older format":
        shutil.copy(FOLDER / "format-2-branched.almrun", tmp_path / "a.almrun")
    if kind != "stepped":
        run = Run(Recording(str(tmp_path / "a.almrun")))
    run.seek(2)
    run.change({"gravity": [1, 0, -9]})  # The branch then has frames of two origins.
    run.step()
    whole = [run.branch.frame(index) for index in range(4)]
    assert np.array_equal(run.branch.path(3)[0], [frame.positions[3] for frame in whole])
    for name, frame in itertools.product(("speed", "strain", "volume", "gap"), whole):
        cheap = field_values(run.scene, frame_with(run, frame.index, name), name)
        np.testing.assert_array_equal(cheap, field_values(run.scene, frame, name), name)
