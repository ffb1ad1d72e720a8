"""A scene, built with the mouse."""

import tomllib

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from almviz.core.meshes import primitives
from almviz.core.meshes.writing import obj_lines
from almviz.core.scene.file import load_scene, scene_path
from almviz.view.handles import handles_of
from tests.ui.helpers import answer_dialog, legend_text, pixel_of
from tests.ui.user import LEFT


def press(user, *buttons):
    for name in buttons:
        user.click(user.docks.build.buttons[name])
        user.rest()


def at(user, point):
    return QPoint(*map(round, pixel_of(user, point)))


def points_of(user, body):
    scene = user.status.scene
    return scene.start[scene.cloth.body == body]


def drag(user, start, end):
    user.drag(user.viewport.plotter, at(user, start), at(user, end))
    user.rest()


def test_a_garment_on_a_ball_in_five_actions_saved_and_opened_elsewhere(user, tmp_path):
    (tmp_path / "shirt.obj").write_text(
        "".join(obj_lines(*primitives.grid((8, 8), 0.1, "standard")))
    )
    user.press("Ctrl+N")
    user.wait(lambda: user.session.options.tool)
    press(user, "add sphere")
    answer_dialog(str(tmp_path / "shirt.obj"))
    press(user, "add mesh")
    user.activate()
    user.choose(user.docks.build.form.material, "denim")
    assert "Wang, O'Brien and Ramamoorthi" in user.docks.build.form.source.text()
    user.viewport.setFocus()
    user.step(12)
    scene, frame = user.status.scene, user.status.frame
    assert user.status.problems == ()
    assert set(scene.cloth.body[frame.rows.vertices[frame.rows.loaded]].flat) == {1, 2}

    assert user.window.isWindowModified()
    (folder := tmp_path / "kept").mkdir()
    user.window.files.save_scene(folder / "mine.toml")
    user.rest()
    assert not user.window.isWindowModified()
    assert not list((tmp_path / "data").rglob("*.toml")), "the draft has gone"
    (tmp_path / "shirt.obj").rename(tmp_path / "gone.obj")
    saved = folder.rename(tmp_path / "moved") / "mine.toml"
    assert np.array_equal(load_scene(str(saved)).start, scene.start)
    ground, ball, shirt = tomllib.loads(saved.read_text())["body"]
    assert (ball["sphere"], shirt["material"], ground["fixed"]) == ({"radius": 0.2}, "denim", True)


def test_handles_numbers_pins_an_overlap_and_undo(user):
    user.press("Ctrl+N")
    user.wait(lambda: user.session.options.tool)
    press(user, "add box", "add sheet")
    start, form = points_of(user, 2), user.docks.build.form
    handles = handles_of(user.viewport.stage.subject)
    on_z = handles.centre + 0.7 * handles.reach * np.eye(3)[2]
    QTest.mousePress(user.viewport.plotter, LEFT, pos=at(user, on_z))
    QTest.mouseMove(user.viewport.plotter, end := at(user, on_z - [0, 0, 0.2]))
    assert "an edge through a triangle" in legend_text(user), "even before letting go"
    QTest.mouseRelease(user.viewport.plotter, LEFT, pos=end)
    user.rest()
    assert points_of(user, 2) - start == pytest.approx(np.tile([0, 0, -0.2], (961, 1)), abs=0.02)
    assert "'box' and 'sheet' start intersecting" in user.window.banner.text()
    user.press("Ctrl+Z")
    assert user.window.banner.text().startswith("Undid moving sheet.")
    assert np.array_equal(points_of(user, 2), start)

    press(user, "tool turn")
    ring = handles_of(user.viewport.stage.subject).lines(2)[:, 0]
    drag(user, ring[42], ring[46])
    assert [field.text() for field in form.vectors["rotation"]] == ["0", "0", "30"]
    user.type_into(form.vectors["rotation"][2], "0")
    press(user, "tool scale")
    centre, along = handles.centre, np.array([handles.reach, 0, 0])
    drag(user, centre + along, centre + 1.5 * along)
    assert np.ptp(points_of(user, 2), axis=0)[:2] / 0.99 == pytest.approx([1.5, 1.0], abs=0.06)
    user.type_into(form.vectors["scale"][1], "-2")
    assert "The scale must be" in user.window.banner.text()
    user.type_into(form.name, "BOX")
    assert "another body has this name" in user.window.banner.text()
    assert load_scene(user.status.scene.source).bodies[2].name == "sheet"

    press(user, "tool pin")
    user.press("2")
    corners, slack = points_of(user, 2)[[0, 30]], np.array([0.01, 0.005, 0])
    drag(user, corners[0] - slack, corners[1] + slack)
    cloth = user.status.scene.cloth
    assert np.flatnonzero(~cloth.free[cloth.body == 2]).tolist() == list(range(31))
    user.press("Ctrl+Z", "Ctrl+Shift+Z")
    assert user.window.banner.text() == "Redid pinning vertices."
    assert "31 pinned" in form.facts.text()
    press(user, "tool move")
    user.click(user.viewport.plotter, at(user, np.array([0.85, 0.8, 0.0])))
    press(user, "remove body")
    assert [body.name for body in user.status.scene.bodies] == ["box", "sheet"]


def test_a_second_mesh_joins_the_first_but_replaces_a_scene_file(user, tmp_path):
    meshes = [str(scene_path("drape").with_name(name)) for name in ("triangle.obj", "sphere.obj")]
    for mesh, names in zip(meshes, (["cloth", "plate"], ["cloth", "plate", "sphere"]), strict=True):
        user.window.files.take_dropped([mesh])
        user.rest()
        assert [body.name for body in user.status.scene.bodies] == names
    assert (user.status.scene.bodies[2].fixed, user.status.problems) == (True, ())
    user.window.files.take_dropped([str(bad := tmp_path / "missing.obj")])
    assert str(bad) in user.window.banner.text()
    draft = user.window.builder.draft
    user.window.files.rescue()
    user.window.close_without_asking()
    assert len(load_scene(str(draft)).bodies) == 3


def test_leaving_an_unsaved_scene_asks_first(user):
    user.window.commands["add capsule"].trigger()
    user.rest()
    QTimer.singleShot(200, lambda: QApplication.activeModalWidget().reject())
    user.window.commands["fold"].trigger()
    user.rest()
    assert [body.name for body in user.status.scene.bodies] == ["patch", "plate", "capsule"]
    answer_dialog()
    user.window.commands["fold"].trigger()
    user.rest()
    assert (user.status.scene.title, user.window.builder.can_undo) == ("Fold", False)
