import os

import numpy as np
import pytest

from almviz import Reader, load
from almviz.core.frames.notes import Note
from almviz.core.recording.reader import Recording
from almviz.core.run.run import Run
from almviz.core.run.saving import save_run
from tests.recorder.own_channels import LOG, record_channels
from tests.support import played, record_as_other, record_sheet, with_vertex_at

LIFTED = """
jitter = 1e-7
[solver]
setting = "study"
friction = 0.3
[[body]]
name = "lifted"
grid = { cells = [4, 4], cell = 0.1 }
position = [0.01, 0.02, 0.021]
drive = [{ vertices = [0], keys = [[0.07, 0, 0, 0], [0.9, 0.01, 0, 0.1]] }]
[[body]]
name = "far"
grid = { cells = [1, 1], cell = 0.1 }
position = [3, 0, 0]
pin = [0, 1]
[[body]]
name = "plate"
grid = { cells = [3, 3], cell = 0.2 }
fixed = true
"""


@pytest.fixture
def whole(almviz, tmp_path):
    (tmp_path / "s.toml").write_text(LIFTED)
    changes = "--at 3:lifted.pin=24 --at 12:friction=0.1 --at 14:far.density=2"
    assert almviz(f"run s.toml --frames 30 {changes} --record whole.almrun").code == 0
    return load("whole.almrun")


def pairs_of(run, frame):
    """Each row's force, by the numbers that its vertices had before any cut."""
    rows = run.seek(frame).rows()
    vertices = np.sort(run.original_vertices[rows["vertices"]], axis=1).tolist()
    return dict(
        zip(
            zip(rows["kind"], map(tuple, vertices), strict=True),
            rows["force"].tolist(),
            strict=True,
        )
    )


@pytest.mark.parametrize(
    "source",
    ["whole.almrun", "s.toml --at 3:lifted.pin=24 --at 12:friction=0.1 --at 14:far.density=2"],
)
def test_a_cut_of_frames_has_them_whole_and_goes_on_to_the_same_bits(almviz, whole, source):
    assert almviz(f"cut {source} part.almrun --frames 7:16 --json").json["frames"] == 9
    part = load("part.almrun")
    np.testing.assert_allclose(part.measures["time"], np.arange(10) / 60)
    np.testing.assert_array_equal(part.measures["rows"], whole.measures["rows"][7:17])
    assert part.measures["drift"][0] == 0
    assert [event["frame"] for event in part.events] == [5, 7]
    for frame in (0, 4, 9):
        np.testing.assert_array_equal(part.seek(frame).positions, whole.seek(frame + 7).positions)
        assert pairs_of(part, frame) == pairs_of(whole, frame + 7)
    np.testing.assert_array_equal(part.step(14).positions, whole.seek(30).positions)
    assert part.frame.time == pytest.approx(23 / 60)
    part.save("longer.almrun")
    assert almviz("cut longer.almrun again.almrun --frames 5:12").code == 0
    again = load("again.almrun")
    again.seek(7)
    np.testing.assert_array_equal(again.step(11).positions, whole.frame.positions)
    assert Reader("again.almrun").about["excerpt"]["frame"] == 12


def test_a_region_keeps_its_rows_and_forces_and_its_border_follows_the_run(almviz, whole):
    said = almviz("cut whole.almrun part.almrun --frames 10:20 --around 18 --radius 0.105 --json")
    part, numbers = load("part.almrun"), np.array(said.json["original_vertices"])
    assert numbers[part.free].tolist() == [13, 14, 17, 18, 19, 22, 23]
    assert not set(numbers) & {0, 25, 26, 27, 28}
    for frame in (0, 6, 10):
        own, old = part.seek(frame), whole.seek(frame + 10)
        np.testing.assert_array_equal(own.positions, old.positions[numbers])
        np.testing.assert_array_equal(own.contact_forces, old.contact_forces[numbers])
        assert pairs_of(part, frame).items() <= pairs_of(whole, frame + 10).items()
        at_middle = [
            pair for pair in pairs_of(whole, frame + 10) if pair[0] == "vt" and 18 in pair[1]
        ]
        assert at_middle
        assert set(at_middle) <= pairs_of(part, frame).keys()
    assert not [problem for problem in part.problems if problem["grave"]]
    part.seek(2)
    part.set(warm_start=0.999)
    np.testing.assert_allclose(part.step(8).positions, whole.seek(20).positions[numbers], atol=1e-3)
    assert part.step(5).index == 15


def test_bodies_are_kept_with_their_edits_and_notes(almviz, whole, tmp_path):
    run = Run(Recording("whole.almrun"))
    places = [(2, 26), (2, 3), (15, None), (2, None)]
    run.branch.notes = tuple(Note(text=f"={v}", frame=f, vertex=v) for f, v in places)
    save_run(run, tmp_path / "noted.almrun")
    assert almviz("cut noted.almrun far.almrun --frames 10: --body FAR").code == 0
    far = Run(Recording("far.almrun"))
    assert [(n.text, n.frame, n.vertex) for n in far.notes] == [("=26", 0, 1), ("=None", 5, None)]
    assert [event.label for event in far.events] == ["friction=0.1", "far.density=2"]
    far.seek(20)
    np.testing.assert_allclose(far.step().positions, whole.step().positions[25:29], atol=1e-12)


def test_a_cut_solid_is_closed_and_keeps_its_fault(almviz, tmp_path):
    run, _ = played("gusset-bag", 19)
    save_run(run, tmp_path / "bag.almrun", rows_budget=0)
    fault = run.problems[0]
    line = f"cut bag.almrun part.almrun --frames 16: --around {fault.vertex} --radius 0.016"
    assert almviz(line).code == 0
    part = load("part.almrun")
    found = part.problems[0]
    assert (found["kind"], found["first_frame"]) == ("inverted", fault.first - 16)
    assert part.original_vertices[found["vertex"]] == fault.vertex
    assert len(part.original_vertices) < 100
    assert os.path.getsize("part.almrun") < os.path.getsize("bag.almrun") / 3
    faces = part.triangles[np.isin(part.triangles, part.tetrahedra).all(axis=1)]
    sides = np.sort(faces[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2))
    assert not (np.unique(sides, axis=0, return_counts=True)[1] % 2).any()


def test_another_solvers_channels_rows_marks_and_logs_are_cut_with_their_elements(almviz, tmp_path):
    record_channels(tmp_path / "mine.almrun")
    assert almviz("cut mine.almrun part.almrun --frames 2:4 --around 8 --radius 0.01").code == 0
    part = load("part.almrun")
    assert part.original_vertices[:3].tolist() == [5, 7, 8]
    frame = part.seek(1)
    np.testing.assert_array_equal(frame.field("Error2")[:4], [15, 21, 24, np.nan])
    np.testing.assert_array_equal(frame.field("area")[:2], [7, np.nan])
    rows = frame.rows()
    assert rows["vertices"][:, 0].tolist() == [0, 2]
    assert (rows["friction"].tolist(), rows["force"][:, 2].tolist()) == ([0.5, 0.8], [5, 8])
    assert part.measures["cg_steps"].tolist() == [12, 13, 14]
    assert part.logs == [{"frame": 1, "text": LOG, "vertex": 1}]
    assert "marks/points/a & b" in Reader("part.almrun").channels(1)
    assert part.parameters["compliance"] == 1e-4


@pytest.mark.parametrize("region", ["", "--around 24 --radius 0.15"])
@pytest.mark.parametrize("first", [2, 8])
def test_a_run_that_almviz_took_over_is_cut_on_either_side_of_that(almviz, tmp_path, first, region):
    record_as_other(tmp_path / "other.almrun", *played("resting-patch", 10), rows=True)
    almviz("run other.almrun --continue-from 5 --frames 14 --record both.almrun")
    assert almviz(f"cut both.almrun part.almrun --frames {first}:12 {region}").code == 0
    part, both = load("part.almrun"), load("both.almrun")
    numbers = part.original_vertices
    np.testing.assert_array_equal(part.seek(12 - first).positions, both.seek(12).positions[numbers])
    assert "almviz's solver" in part.frame.provenance
    later = part.step(2)
    assert later.time == pytest.approx((14 - first) / 60)
    np.testing.assert_allclose(
        later.positions, both.seek(14).positions[numbers], atol=1e-3 if region else 1e-12
    )


def test_a_blown_up_end_is_kept_and_a_blown_up_start_is_refused(almviz, tmp_path):
    record_sheet(tmp_path / "a.almrun", 8, spoil=with_vertex_at(np.nan, 4, (5, 6, 7)))
    assert almviz("cut a.almrun b.almrun --frames 3: --around 4 --radius 0.01").code == 0
    assert [(p["kind"], p["first_frame"]) for p in load("b.almrun").problems] == [("not_finite", 2)]
    assert "frame 6 has blown up" in almviz("cut a.almrun c.almrun --frames 6:").err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("a.almrun a.almrun", "would overwrite the source"),
        ("a.almrun link.almrun", "would overwrite the source"),
        ("a.almrun b.npz", "must end in .almrun"),
        ("a.almrun b.almrun --frames 2:9", "there is no frame 9"),
        ("a.almrun b.almrun --frames 3:2", "is before frame 3"),
        ("a.almrun b.almrun --frames 3", "must be like 10:20"),
        ("a.almrun b.almrun --body bdy", "Did you mean 'body 1'"),
        ("a.almrun b.almrun --around 2", "--radius R"),
        ("a.almrun b.almrun --around 99 --radius 1", "no vertex 99"),
        ("a.almrun@4 b.almrun", "no branch 4"),
    ],
)
def test_a_bad_cut_is_refused_and_writes_nothing(almviz, tmp_path, line, words):
    before = record_sheet(tmp_path / "a.almrun", 4).read_bytes()
    (tmp_path / "link.almrun").symlink_to("a.almrun")
    outcome = almviz(f"cut {line}")
    assert (outcome.code, words in outcome.err) == (2, True), outcome.err
    assert sorted(os.listdir()) == ["a.almrun", "link.almrun"]
    assert (tmp_path / "a.almrun").read_bytes() == before
