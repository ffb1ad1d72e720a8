import shutil

import numpy as np
import pytest

from almviz import InputError, load
from almviz.core.scene.file import load_scene
from almviz.core.scene.saving import save_scene
from tests.support import FAULTY_SCENES, SHEET, STUDY


def saved(source, folder):
    folder.mkdir(exist_ok=True)
    scene = load_scene(str(source))
    save_scene(scene, scene.settings, folder / "saved.toml")
    return scene


def test_a_saved_bundled_scene_opens_anywhere_even_without_its_meshes(tmp_path):
    scene = saved("drape", tmp_path / "first")
    assert ".." not in (tmp_path / "first/saved.toml").read_text()
    assert len(list((tmp_path / "first").glob("sphere-*.obj"))) == 1
    shutil.move(tmp_path / "first/saved.toml", tmp_path)
    np.testing.assert_array_equal(load_scene(str(tmp_path / "saved.toml")).start, scene.start)


@pytest.mark.parametrize("name", ["two-panels.obj", "tube.gltf"])
def test_a_saved_scene_takes_its_meshes_along_and_replaces_no_other(tmp_path, name):
    (source := tmp_path / "source").mkdir()
    shutil.copy(FAULTY_SCENES / name, source)
    if name.endswith("gltf"):  # Its buffer moves into a second file.
        import base64
        import json

        gltf = json.loads((source / name).read_text())
        (source / "b.bin").write_bytes(base64.b64decode(gltf["buffers"][0]["uri"].split(",")[1]))
        gltf["buffers"][0]["uri"] = "b.bin"
        (source / name).write_text(json.dumps(gltf))
    (first := tmp_path / "first").mkdir()
    (first / name).write_text("another file")
    scene = saved(source / name, first)
    shutil.rmtree(source)
    moved = first.rename(tmp_path / "moved")
    again = saved(moved / "saved.toml", tmp_path / "second")
    np.testing.assert_array_equal(again.start, scene.start)
    np.testing.assert_array_equal(again.cloth.triangles, scene.cloth.triangles)
    assert (moved / name).read_text() == "another file"
    assert {f.name for f in (tmp_path / "second").iterdir()} < {f.name for f in moved.iterdir()}


@pytest.fixture
def with_state(tmp_path):
    def write(keys="", **arrays):
        (tmp_path / "s.toml").write_text(
            f"state = 's.npz'\ngravity = [0, 0, 0]\n{STUDY}{SHEET}{keys}"
        )
        points = np.array([[x, y, 1.0] for y in (-0.1, 0, 0.1) for x in (-0.1, 0, 0.1)])
        arrays = {k: v for k, v in ({"positions": points} | arrays).items() if v is not None}
        np.savez(tmp_path / "s.npz", **arrays)
        return tmp_path / "s.toml"

    return write


def test_a_scene_starts_from_its_state_file_and_takes_that_along(with_state, tmp_path):
    saved(with_state(velocities=np.tile([0.06, 0, 0], (9, 1))), tmp_path / "away")
    (tmp_path / "s.npz").unlink()
    frame = load(tmp_path / "away/saved.toml").step(10)
    np.testing.assert_allclose(frame.positions[4], [0.01, 0, 1], atol=1e-9)


def test_a_bodys_key_wins_over_the_state_files_array(with_state):
    masses = np.arange(1.0, 10.0)
    assert load_scene(str(with_state(mass=masses))).cloth.mass.tolist() == masses.tolist()
    assert (
        load_scene(str(with_state("vertex_mass = 2", mass=masses))).cloth.mass.tolist() == [2] * 9
    )


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"positions": np.zeros((4, 3))}, r"the scene needs \(9, 3\)"),
        ({"positions": None}, "lacks the array 'positions'"),
        ({"velocitys": np.zeros((9, 3))}, "Did you mean 'velocities'"),
        ({"velocities": np.full((9, 3), np.nan)}, "not finite"),
        ({"velocities": np.array([{}])}, "plain arrays"),
        ({"triangles": [[0, 1, 2]]}, "for other triangles"),
        ({"mass": np.zeros(9)}, "no mass"),
        (
            {"replay/vertices": [99], "replay/times": [0], "replay/positions": [[[0, 0, 0]]]},
            "no vertex",
        ),
    ],
)
def test_a_wrong_state_file_is_refused_by_its_cause(with_state, arrays, words):
    with pytest.raises(InputError, match=f"state 's.npz': .*{words}"):
        load_scene(str(with_state(**arrays)))
