"""Depths, sides and passages: their values, their words, and ipctk's view of them."""

import itertools

import ipctk
import numpy as np
import pytest

import almviz
from almviz.core.frames.surfaces import surfaces_of
from almviz.core.run import tree
from almviz.core.run.inside import anchors
from almviz.core.run.opening import open_source
from almviz.core.run.run import Run
from almviz.core.scene.file import load_scene
from almviz.record.intake import surfaces
from almviz.solver.inspection.passages import find_passages
from tests import support
from tests.judge import scripted_runs as script
from tests.judge.scripted_runs import GROUND, MARGIN, UP, G, falling, record, sheet
from tests.judge.table import PLATE
from tests.support import FAULTY_SCENES, played, scene_of

EXACT = ipctk.TightInclusionCCD(tolerance=1e-10, conservative_rescaling=1 - 1e-9)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.almrun"


def of_kind(run, kind):
    return [problem for problem in run.problems if problem["kind"] == kind]


def test_a_sheet_that_falls_through_the_ground_is_grave_from_the_frame_in_which_it_passes(path):
    run = almviz.load(record(path, [sheet(at=(0, 0, 0.086))], falling(), 40, shapes=GROUND))
    depths = np.maximum(0.5 * G * (np.arange(41) / 60) ** 2 - 0.086, 0)
    (problem,) = run.problems
    assert 0 < depths[8] < MARGIN / 2, "its first depth is within the tolerance"
    assert (problem["kind"], problem["first_frame"], problem["grave"]) == ("penetration", 8, True)
    assert (problem["body"], problem["other_body"]) == ("body 1", "ground")
    assert problem["size"] == pytest.approx(depths[-1])
    assert "'body 1' is 2.09 m behind 'ground'" in problem["text"]
    assert run.measures["depth_max"] == pytest.approx(depths)
    assert run.seek(30).field("depth") == pytest.approx([depths[30]] * 49 + [0] * 4)


def test_the_depth_in_a_box_is_the_distance_to_its_nearest_face(path):
    points, triangles = sheet(at=(0.11, 0.02, 0.03))
    corners, faces = surfaces.box([0.4, 0.4, 0.1])
    loose = corners[faces].reshape(-1, 3), np.arange(36).reshape(-1, 3)  # as an STL file has it
    run = almviz.load(record(path, [(points, triangles), loose], falling(0), 1, held=[1]))
    inside = np.maximum(([0.2, 0.2, 0.05] - np.abs(points)).min(axis=1), 0)
    assert run.frame.field("depth")[:49] == pytest.approx(inside)
    assert run.measures["body 1.depth_max"][0] == pytest.approx(0.02)


def test_soft_contact_has_its_depth_and_no_problem(path):
    run = almviz.load(script.on_a_ball(path, 5e-4))
    assert run.measures["crossings"].min() > 0
    assert run.measures["depth_max"] == pytest.approx(5e-4, abs=0.05 * MARGIN)
    assert run.problems == []


def test_a_sheet_that_leaps_a_plate_and_stops_does_not_hold(tmp_path):
    (points, triangles), (plate, faces) = sheet(at=(0.01, 0.02, 0)), PLATE
    poses = [np.r_[points + (0.05 if k < 10 else -0.05) * UP, plate] for k in range(60)]
    np.savez(tmp_path / "a.npz", positions=poses, triangles=np.r_[triangles, faces + 49])
    run = almviz.load(tmp_path / "a.npz")
    leap, behind = (problem for problem in run.problems if problem["grave"])
    assert (leap["kind"], leap["first_frame"], leap["last_frame"]) == ("tunnelling", 10, 10)
    assert (leap["other_body"], leap["size"]) == ("body 2", pytest.approx(0.05, rel=1e-3))
    assert (behind["kind"], behind["first_frame"], behind["last_frame"]) == ("penetration", 10, 59)


def test_a_frames_side_is_the_same_in_whichever_order_frames_are_read(path):
    script.sinking(path, 0.05, 1, PLATE)
    in_order = almviz.load(path).measures["depth_max"]
    assert in_order[60] == pytest.approx(0.05 - MARGIN)
    run = almviz.load(path)
    for _ in range(2):
        for index in (60, 3, 41, 17, 40):
            assert run.seek(index).field("depth").max() == pytest.approx(in_order[index])
        run.save(path)
        run = almviz.load(path)


def test_a_branch_keeps_the_sides_of_its_own_past():
    run = almviz.load("resting-patch")
    run.step(10)
    run.seek(2)
    run.set(contact="off")
    depths = run.step(20).field("depth")
    assert depths[:49] == pytest.approx(-run.frame.positions[:49, 2])
    run.branch = 1
    assert not run.step(3).field("depth").any()
    assert run.problems == []


@pytest.mark.parametrize("frames_round", [3, 4, 5])
def test_cloth_that_swings_round_an_edge_has_not_gone_through_it(path, frames_round):
    run = almviz.load(script.round_an_edge(path, frames_round))
    poses = [run.seek(index).positions for index in range(11)]
    mesh = ipctk.CollisionMesh(poses[0], ipctk.edges(run.triangles), run.triangles)
    chords = (ipctk.is_step_collision_free(mesh, a, b) for a, b in itertools.pairwise(poses))
    assert all(chords) == (frames_round != 3), "straight lines do cut the plate"
    assert run.problems == []


def test_a_sheet_through_a_sheet_is_not_blamed_on_a_rigid_shape(path):
    points, triangles = sheet(at=(0.01, 0.02, 0.2))
    points[:, 2] += 0.3 * points[:, 0]
    bodies = [(points, triangles), sheet(at=(0, 0, 0.1))]
    run = almviz.load(record(path, bodies, falling(), 9, shapes=GROUND, pins=[49]))
    (problem,) = of_kind(run, "crossing")
    assert {problem["body"], problem["other_body"]} == {"body 1", "body 2"}
    assert "shape" not in problem["text"]


def hits_between(scene, before, after):
    own = surfaces_of(scene)
    first, last = (own.posed(x, scene.cloth.free, scene.settings.margin) for x in (before, after))
    return find_passages(last, first, first.pose, own.rest, is_straight=True)


def test_ipctk_agrees_on_which_vertices_hit_a_triangle(soak):
    scene = scene_of(support.sheet("a", (1, 1)), support.sheet("b", (1, 1), position=[0, 0, 1]))
    chance, triangles, total = np.random.default_rng(5), scene.cloth.triangles, 0
    for _ in range(400 if soak else 40):
        before, after = chance.uniform(0, 0.1, (2, 8, 3))
        found, parts = hits_between(scene, before, after), surfaces_of(scene).parts
        ours = set(zip(parts.probe_ends[found.probe, 0].tolist(), found.part.tolist(), strict=True))
        theirs = {
            (vertex, int(corners[0]) // 4)
            for vertex, corners in itertools.product(range(8), triangles)
            if vertex not in corners
            and EXACT.point_triangle_ccd(*before[[vertex, *corners]], *after[[vertex, *corners]])[0]
        }
        assert ours == theirs
        total += len(ours)
    assert total > 20


def test_ipctk_agrees_on_which_leaps_go_through(path, soak):
    """Tilted sheets glide past or through a plate. None of them grazes its rim."""
    chance, outcomes = np.random.default_rng(7), set()
    for _ in range(60 if soak else 10):
        points, triangles = sheet(3, at=(chance.choice([0.1, 0.9]), chance.uniform(-0.2, 0.2), 0))
        points[:, 2] += (points[:, :2] - points[0, :2]) @ chance.uniform(-0.1, 0.1, 2)
        run = almviz.load(script.leap(path, PLATE, (points, triangles)))
        poses = [run.seek(index).positions for index in range(9)]
        mesh = ipctk.CollisionMesh(poses[0], ipctk.edges(run.triangles), run.triangles)
        hit = [
            index + 1
            for index, (a, b) in enumerate(itertools.pairwise(poses))
            if not ipctk.is_step_collision_free(mesh, a, b, narrow_phase_ccd=EXACT)
        ]
        assert [problem["first_frame"] for problem in of_kind(run, "tunnelling")] == hit
        outcomes.add(len(hit))
    assert outcomes == {0, 1}


@pytest.mark.parametrize(
    ("source", "frames"),
    [(FAULTY_SCENES / "crumple.toml", 14), (FAULTY_SCENES / "finger.toml", 12)],
)
def test_nothing_passes_on_any_commit_of_our_own_runs(source, frames, soak):
    run, _ = played(str(source), 60 if soak else frames, "filter_rings=1", "redetect=true")
    commits = [x for index in range(1, run.branch.last + 1) for x in anchors(run, index)]
    assert len(commits) > 200
    for before, after in itertools.pairwise([run.scene.start, *commits]):
        assert not len(hits_between(run.scene, before, after).probe)


def test_a_passage_that_only_the_frames_suggest_is_cleared_by_the_commits():
    """In one long frame, a driven sheet goes round the plate and comes back under its middle."""
    keys = [[0, 0, 0, 0], [0.3, 0.5, 0, 0], [0.6, 0.5, 0, -0.1], [0.9, 0, 0, -0.1]]
    carried = support.sheet(
        "a", position=[0, 0, 0.05], drive=[{"keys": keys, "vertices": [0, 2, 6, 8]}]
    )
    solver = {"rate": 1, "substeps": 200, "redetect": True}
    run = Run(scene_of(carried, support.sheet("plate", (2, 2), 0.3, fixed=True), solver=solver))
    assert len(hits_between(run.scene, run.scene.start, run.step().positions).probe)
    assert run.frame.positions[:9, 2].max() < -0.04
    assert [problem.kind for problem in run.problems if problem.is_grave] == []


def test_a_sheet_in_a_closed_mesh_is_buried_unless_the_faces_look_inwards(tmp_path):
    corners, faces = surfaces.box([1, 1, 1])
    for winding, kinds in ((1, ["setup", "penetration"]), (-1, [])):
        lines = [
            *(f"v {x} {y} {z}" for x, y, z in corners),
            *(f"f {a} {b} {c}" for a, b, c in faces[:, ::winding] + 1),
        ]
        (tmp_path / f"{winding}.obj").write_text("\n".join(lines))
        body = f'[[body]]\nname = "drum"\nmesh = "{winding}.obj"\nfixed = true\n'
        (tmp_path / "s.toml").write_text(support.SHEET + body)
        problems = Run(load_scene(str(tmp_path / "s.toml"))).problems
        assert [problem.kind for problem in problems] == kinds
        assert all("turn that mesh's faces inwards" in problem.text for problem in problems[:1])


def test_a_second_thread_changes_no_measure(path, monkeypatch):
    monkeypatch.setattr(tree, "_MANY_VERTICES", 0)
    points, triangles = sheet(3, at=(0.1, 0, 0))
    script.leap(path, PLATE, (points, triangles))
    alone, shared = (Run(open_source(str(path)), threads=count) for count in (1, 2))
    for run in (alone, shared):
        run.measure_all()
    assert np.array_equal(alone.series.table, shared.series.table, equal_nan=True)
    assert not len(shared.series.unmeasured())
    assert "tunnelling" in (problem.kind for problem in shared.problems)
