import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from almviz.view.options import Scope
from almviz.view.overlays import OVERLAYS
from tests.support import matching
from tests.ui.user import LEFT


def differing(first, second):
    """Count the pixels that differ, leaving out the caption and the legend."""
    return (np.abs(np.asarray(first).astype(int) - np.asarray(second)).max(axis=2) > 12)[
        80:-110
    ].sum()


def test_every_overlay_changes_the_picture(open_window):
    user = open_window("light-patch")
    user.step(40)
    user.session.select(24)
    user.docks.reveal("overlays")
    user.wait(lambda: user.status.traces)
    user.session.view(overlays=frozenset())
    bare = user.see()
    # The trial is checked in test_stopped.py, the other branches in bars/test_timeline.py, pins in
    # test_bodies.py, the planes as committed in test_rows.py and hidden rows below.
    elsewhere = ("trial", "ghosts", "pins", "placed_planes", "hidden_rows")
    for key in [key for key in OVERLAYS if key not in elsewhere]:
        user.click(user.docks.overlays.boxes[key])
        assert differing(user.see(), bare) > 40, key
        user.click(user.docks.overlays.boxes[key])
    assert differing(user.see(), bare) == 0


def test_hidden_rows_are_drawn_once_the_filter_hides_some(user):
    def change_of_picture():
        user.session.view(overlays=frozenset())
        bare = user.see()
        user.click(user.docks.overlays.boxes["hidden_rows"])
        return differing(user.see(), bare)

    user.docks.reveal("overlays")
    user.step(2)
    assert change_of_picture() == 0
    user.session.player.change({"row_filter": "nearest"})
    user.step(1)
    assert change_of_picture() > 40


def test_a_click_from_above_takes_the_upper_sheet(user):
    user.session.view(opacity=0.3)
    user.press("2")
    for vertex in (0, 6, 24, 27, 48):  # each has a plate vertex 20 mm under it
        user.click_vertex(vertex)
        assert user.session.options.vertex == vertex
    user.click_vertex(63)
    assert user.session.options.vertex == 63
    user.click(user.viewport.plotter, QPoint(3, 200))
    assert user.session.options.vertex is None


def test_a_drag_turns_the_camera_and_picks_nothing(user):
    before, start = user.see(), user.place_of(24)
    user.drag(user.viewport.plotter, start, start + QPoint(60, 10))
    assert differing(user.see(), before) > 2000
    assert user.session.options.vertex is None


def test_vtks_own_keys_do_nothing(user):
    before = user.see()
    user.press("S", "Q", "U", "J")
    assert differing(user.see(), before) == 0


def test_a_large_export_leaves_a_small_view_working(user):
    user.window.resize(1000, 620)
    before = user.see()
    user.press("Ctrl+Shift+C")
    image = QApplication.clipboard().image()
    assert (image.width(), image.height()) == (1920, 1080)
    assert np.array_equal(user.see(), before)
    user.drag(user.viewport.plotter, QPoint(150, 150), QPoint(200, 160))
    assert not np.array_equal(user.see(), before)
    user.click_vertex(24)
    assert user.session.options.vertex == 24


def test_a_flat_sheet_shows_edge_on(user):
    user.session.view(overlays=frozenset())
    user.press("3")
    dark = np.asarray(user.see().convert("L"))[80:-80] < 200
    assert dark.sum(axis=1).max() > 0.9 * user.viewport.width()


def test_a_scene_a_hundred_times_larger_or_smaller_looks_the_same(open_window):
    pictures = []
    for size in (1, 100, 0.01):
        lengths = {"patch.scale": 1, "plate.scale": 1, "margin": 0.02, "gap": 0.01}
        vectors = {"patch.position": [0, 0, 0.02 * size], "gravity": [0, 0, -9.81 * size]}
        user = open_window(
            **{key: size * value for key, value in lengths.items()}, **vectors, jitter=0
        )
        user.session.view(scope=Scope.ALL, overlays=frozenset({"normals", "directions", "planes"}))
        user.step(1)
        pictures.append(user.viewport.stage.capture((600, 400), 1.0))
    for colour in (user.session.palette.normal, user.session.palette.direction):
        usual, *others = (matching(picture, colour, 70) for picture in pictures)
        assert usual.sum() > 300
        assert all((usual & other).sum() > 0.8 * (usual | other).sum() for other in others)


@pytest.mark.parametrize(
    "modifier", [Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier]
)
def test_no_drag_turns_the_view_upside_down(user, modifier):
    view, camera = user.viewport.plotter, user.viewport.stage.camera
    start = QPoint(3, 100)  # beside the mesh, on which a drag with Ctrl would pull
    for way in ((300, -80), (-280, 260), (40, 270), (40, 270), (40, -95)):
        before, end = camera.GetPosition(), start + QPoint(*way)
        QTest.mousePress(view, LEFT, modifier, start)
        QTest.mouseMove(view, end)
        QTest.mouseRelease(view, LEFT, modifier, end)
        assert camera.GetPosition() != before
        assert camera.GetViewUp()[2] > -1e-9
        assert np.cross(camera.GetDirectionOfProjection(), camera.GetViewUp())[2] == pytest.approx(
            0
        ), "no roll"
