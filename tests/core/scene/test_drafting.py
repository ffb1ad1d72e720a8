"""Scenes that are built step by step, with no text typed."""

import itertools

import numpy as np
import pytest

from almviz.core.meshes import primitives
from almviz.core.meshes.writing import obj_lines
from almviz.core.run.run import Run
from almviz.core.scene import drafting, placing
from almviz.core.scene.builder import build_scene
from almviz.core.scene.file import load_scene
from almviz.core.scene.materials import MATERIALS
from almviz.record.numbering import border_of
from tests.support import SHEET, default_scene_of, sheet


def built(document):
    return build_scene(document, source="test")


def points_of(scene, body):
    return scene.cloth.rest[scene.cloth.body == body]


def write_obj(path, points, triangles):
    path.write_text("".join(obj_lines(points, triangles)))
    return path


@pytest.mark.parametrize(
    ("shape", "volume"),
    [
        ({"sphere": {"radius": 0.5}}, np.pi / 6),
        ({"box": {"size": [1, 2, 3]}}, 6.0),
        ({"capsule": {"radius": 0.5, "length": 2}}, np.pi / 6 + np.pi / 2),
    ],
)
def test_a_collider_is_closed_faces_out_and_has_its_volume(shape, volume):
    cloth = default_scene_of({"name": "a", "fixed": True, **shape}).cloth
    assert not len(border_of(cloth.triangles))
    assert np.linalg.det(cloth.rest[cloth.triangles]).sum() / 6 == pytest.approx(volume, rel=0.02)


def test_a_material_has_its_published_numbers_and_a_bodys_own_keys_win():
    cloth = default_scene_of(sheet("a", material="Cotton")).cloth
    mu, lame = cloth.stretch_stiffness[0], cloth.area_stiffness[0]
    assert cloth.mass.sum() / 0.04 == pytest.approx(0.1503, rel=2e-3)
    assert lame / (lame + 2 * mu) == pytest.approx(0.243)
    assert 4 * mu * (lame + mu) / (lame + 2 * mu) == pytest.approx(0.821e6 * 0.318e-3)
    own = default_scene_of(sheet("a", material="cotton", vertex_mass=1.0, bend_stiffness=0)).cloth
    assert (own.mass[0], own.bend_stiffness[0], own.stretch_stiffness[0]) == (1.0, 0.0, mu)
    with pytest.raises(ValueError, match=r"a sheet cannot be of foam\. Choose from: silk, cotton"):
        default_scene_of(sheet("a", material="foam"))


@pytest.mark.parametrize("cells", [10, 30])
def test_a_material_bends_alike_on_any_mesh(cells):
    scene = default_scene_of(sheet("a", (cells, cells), 0.3 / cells, material="denim"))
    bending, radius = scene.inputs.model.material.bending, 1.0
    x, y, _ = scene.cloth.rest.T
    a, b, c, d = np.c_[radius * np.sin(x / radius), y, radius * np.cos(x / radius)][
        bending.hinges.T
    ]
    first, second = np.cross(b - a, c - a), np.cross(d - a, b - a)
    angles = np.arctan2(
        np.linalg.norm(np.cross(first, second), axis=1), (first * second).sum(axis=1)
    )
    inner_area = 0.3 * 0.3 * (cells - 1) / cells  # The two borders have no hinge.
    plate = 0.5 * MATERIALS["denim"].rigidity / radius**2 * inner_area
    assert 0.5 * bending.stiffness @ angles**2 == pytest.approx(plate, rel=1e-3)


@pytest.mark.parametrize("gravity", [[0, 0, -9.81], [0, -9.81, 0]])
def test_bodies_that_are_added_in_any_order_start_clear_of_each_other(gravity):
    random = np.random.default_rng(0)
    for _ in range(4):
        document = {"gravity": gravity, "solver": {}, "body": []}
        for shape in random.permutation([*placing.SHAPES, "sphere", "soft block"]).tolist():
            document = placing.with_shape(document, shape)
        scene = built(document)
        assert [problem.text for problem in Run(scene).problems] == []
        boxes = [
            (own.min(axis=0), own.max(axis=0)) for own in (points_of(scene, k) for k in range(8))
        ]
        for (low, high), (other_low, other_high) in itertools.combinations(boxes, 2):
            assert (low > other_high).any() or (other_low > high).any()
        assert scene.body_of((scene.start @ gravity).argmax()).name == "ground"


def test_a_wearer_stays_in_its_garment_and_a_mesh_that_would_cross_is_moved(tmp_path):
    ball, triangles = primitives.capsule(0.3)
    tube = triangles[(np.abs(ball[triangles, 2]) < 0.25).all(axis=1)]
    garment = write_obj(tmp_path / "garment.obj", ball * [1.1, 1.1, 2], tube)
    start = {"solver": {}, "body": [{"name": "garment", "mesh": str(garment)}]}
    start = placing.with_shape(start, "ground")
    worn = placing.with_mesh(start, write_obj(tmp_path / "wearer.obj", ball * [1, 1, 2], triangles))
    assert (worn["body"][2].get("position"), worn["body"][2]["fixed"]) == (None, True)
    assert points_of(built(worn), 1)[:, 2].max() < -0.6, "the ground makes way"
    for other in (write_obj(tmp_path / "wide.obj", ball * [2, 1, 2], triangles), garment):
        assert not [p for p in Run(built(placing.with_mesh(start, other))).problems if p.is_grave]


def test_a_body_ends_up_where_its_drag_showed_it():
    random, document = np.random.default_rng(1), placing.with_shape(placing.new_draft(), "box")
    turns = [*random.uniform(-180, 180, (6, 3)), [0, 90, 0], [30, -90, 10]]
    for place, degrees in enumerate(turns):
        if place >= 6:  # From no rotation, these end where two of the three angles are one.
            document = drafting.with_keys(document, 1, rotation=None)
        before = points_of(built(document), 1)
        axes = drafting.axes_of(drafting.vector_of(document["body"][1], "rotation"))
        stretch, shift = random.uniform(0.7, 1.4, 3), random.normal(size=3)
        motion = drafting.Motion(
            before.mean(axis=0), axes, stretch, drafting.axes_of(degrees), shift
        )
        document = drafting.with_motion(document, 1, motion, 0.4)
        assert points_of(built(document), 1) == pytest.approx(motion.of(before), abs=5e-4)


def test_pins_of_a_welded_mesh_are_those_that_were_chosen(tmp_path):
    points, triangles = primitives.grid((2, 2), 0.1, "standard")
    soup = write_obj(tmp_path / "a.obj", points[triangles.ravel()], np.arange(24).reshape(-1, 3))
    document = {"solver": {}, "body": [{"name": "a", "mesh": str(soup), "weld": 1e-6}]}
    document = drafting.with_pins(document, 0, np.array([4, 7, 8]), is_pinned=True)
    document = drafting.with_pins(document, 0, np.array([7]), is_pinned=False)
    assert np.flatnonzero(~built(document).cloth.free).tolist() == [4, 8]


def test_a_material_keeps_its_area_stiffness_when_its_stretch_is_edited(tmp_path):
    (path := tmp_path / "s.toml").write_text(SHEET + 'material = "wool"\n')
    run, change = Run(load_scene(str(path))), ("sheet.stretch_stiffness", 7.0)
    run.change(dict([change]))
    assert (
        run.inputs.cloth.area_stiffness[0]
        == load_scene(str(path), [change]).cloth.area_stiffness[0]
        != 7
    )
