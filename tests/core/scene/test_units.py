"""`unit` and `up` bring a mesh into the scene, and what is unlikely to be metres is named."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import almviz
from almviz.core.meshes import primitives
from almviz.core.scene.file import bundled_scenes, load_scene
from almviz.core.scene.saving import save_scene
from almviz.core.scene.unit_check import unit_problems
from almviz.record.errors import InputError
from tests.core.meshes.samples import POINTS, obj
from tests.support import record_sheet, scene_of, sheet


@pytest.fixture
def mesh(tmp_path):
    """Writes the sample, which is 2 across, at a scale."""

    def write(scale):
        (tmp_path / f"{scale}.obj").write_bytes(obj(np.multiply(POINTS, scale)))
        return str(tmp_path / f"{scale}.obj")

    return write


@pytest.mark.parametrize(("unit", "scale"), [("cm", 100), ("MM", 1000)])
def test_a_bare_mesh_in_another_unit_gives_the_scene_of_one_in_metres(mesh, tmp_path, unit, scale):
    wanted, scene = load_scene(mesh(1)), load_scene(mesh(scale), [("unit", unit)])
    save_scene(scene, scene.settings, tmp_path / "saved.toml")
    for each in (scene, load_scene(str(tmp_path / "saved.toml"))):
        assert_allclose(each.start, wanted.start)
        assert (each.settings, unit_problems(each)) == (wanted.settings, ())


@pytest.mark.parametrize(
    ("up", "gravity", "last"),
    [
        ("y", [0, 0, -9.81], [2, -0.25, 0.5]),
        ("y", [0, -4, -9], [2, -0.25, 0.5]),
        ("y", [0, -9.81, 0], [2, 0.5, 0.25]),
        ("z", [0, -9.81, 0], [2, 0.25, -0.5]),
        ("z", [0, 0, 0], [2, 0.5, 0.25]),
    ],
)
def test_a_files_up_becomes_the_scenes_before_it_is_placed(mesh, up, gravity, last):
    body = {"name": "a", "mesh": mesh(100), "unit": "cm", "up": up, "scale": [1, 1, 3]}
    scene = scene_of(body | {"position": [1, 0, 0]}, gravity=gravity)
    assert_allclose(scene.start[-1], np.multiply(last, [1, 1, 3]) + np.array([1, 0, 0]))


def test_a_bare_mesh_that_is_stood_up_has_the_plate_under_it(mesh):
    scene = load_scene(mesh(1), [("up", "y")])
    assert np.ptp(scene.start[:5, 2]) == 1
    assert scene.start[-1, 2] == pytest.approx(-2 * scene.settings.margin, rel=0.01)


def test_wrong_uses_are_named(mesh):
    with pytest.raises(InputError, match="unit must be one of m, cm, mm"):
        load_scene(mesh(1), [("unit", "inch")])
    with pytest.raises(InputError, match="unit is for a mesh file, not a grid"):
        load_scene("slope", [("patch.unit", "cm")])
    with pytest.raises(InputError, match=r"Did you mean 'sphere\.unit'"):
        load_scene("drape", [("unit", "cm")])


@pytest.mark.parametrize(
    ("scale", "unit", "words"),
    [
        (10, None, "20 m across, which is unlikely. From cm it would be 200 mm"),
        (1000, "cm", "20 m across"),
        (0.5, "mm", "0.001 m across, which is very small"),
        (10, "m", None),
        (4, None, None),
        (0.01, None, None),
    ],
)
def test_a_size_that_is_unlikely(mesh, scale, unit, words):
    found = unit_problems(load_scene(mesh(scale), [("unit", unit)] if unit else []))
    assert [(p.kind, p.body, p.is_grave) for p in found] == [("units", "cloth", False)] * bool(
        words
    )
    assert all(words in problem.text and "--set unit=" in problem.text for problem in found)


def test_a_wide_floor_is_likely_and_a_huge_collider_is_not(tmp_path):
    floor = sheet("floor", cell=50, fixed=True, rotation=[30, 20, 0])
    assert unit_problems(scene_of(sheet("a"), floor)) == ()
    (tmp_path / "man.obj").write_bytes(obj(*primitives.block((1, 1, 1), (50, 25, 170))[:2]))
    man = {"name": "man", "mesh": str(tmp_path / "man.obj"), "fixed": True}
    assert [problem.body for problem in unit_problems(scene_of(sheet("a"), man))] == ["man"]


@pytest.mark.parametrize(
    ("gravity", "words"), [(981, "like cm/s²"), (9810, "like mm/s²"), (0.0981, "read as cm/s²")]
)
def test_a_recordings_gravity(tmp_path, gravity, words):
    path = record_sheet(tmp_path / "a.almrun", 2, gravity=[0, -gravity, 0])
    (problem,) = almviz.load(path).problems
    assert (problem["kind"], problem["grave"]) == ("units", False)
    assert words in problem["text"]
    assert 'recorder unit="cm"' in problem["text"]


def test_why_does_not_take_it_for_the_symptom(tmp_path):
    path = record_sheet(tmp_path / "a.almrun", 40, gravity=[0, 0, -981], shift=1e-3)
    answer = almviz.why(path)
    assert answer["symptom"] == "unconverged", "it does not fall"
    assert any("981" in sentence for sentence in answer["evidence"])


@pytest.mark.parametrize("name", bundled_scenes())
def test_bundled_scenes_are_likely(name):
    assert unit_problems(load_scene(name)) == ()
