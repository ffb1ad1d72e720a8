"""A mesh file that is opened without a scene file gets a scene that suits it."""

import numpy as np
import pytest

from almviz.core.meshes import primitives
from almviz.core.scene.file import load_scene
from almviz.core.scene.saving import save_scene
from almviz.record.errors import InputError
from tests.core.meshes.samples import obj
from tests.support import play


@pytest.mark.parametrize("size", [1e-3, 1.0, 1e3])
def test_a_bare_mesh_lands_and_rests_at_any_scale(tmp_path, size):
    points, triangles = primitives.grid((4, 4), 0.1 * size, "standard")
    (tmp_path / "sheet.obj").write_bytes(obj(points + 7 * size, triangles))
    scene = load_scene(str(tmp_path / "sheet.obj"))
    run, frames = play(scene, 60 if size < 1000 else 600)
    margin, plate = scene.settings.margin, scene.start[-1, 2]
    assert (scene.warnings, run.branch.start_problems) == ((), ())
    assert margin == pytest.approx(0.02 * size, rel=0.1)
    assert frames[-1].positions[:25, 2] - plate == pytest.approx(margin, rel=0.1)


def test_a_bare_mesh_saved_as_a_scene_gives_the_same_run(tmp_path):
    (tmp_path / "网 格").mkdir()
    (mesh := tmp_path / "网 格" / "My  Sheet.OBJ").write_bytes(obj())
    scene = load_scene(str(mesh), [("cloth.pin", "0,3")])
    save_scene(scene, scene.settings, tmp_path / "saved.toml")
    text = (tmp_path / "saved.toml").read_text()
    assert '"网 格/My  Sheet.OBJ"' in text
    (tmp_path / "windows.toml").write_text(text.replace("/My  Sheet.OBJ", "\\\\my  sheet.obj"))
    ends = [
        play(load_scene(str(tmp_path / name)), 5)[1][-1].positions
        for name in ("saved.toml", "windows.toml")
    ]
    np.testing.assert_array_equal(ends, [play(scene, 5)[1][-1].positions] * 2)
    mesh.rename(mesh.with_name("My Sheets.obj"))
    with pytest.raises(InputError, match=r"body 'cloth': mesh .* no such file. Did you mean"):
        load_scene(str(tmp_path / "saved.toml"))
