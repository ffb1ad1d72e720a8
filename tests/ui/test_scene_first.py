"""The window's layout, and the ways to its commands."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt, QTimer, QUrl
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from almviz.core.frames.fields import Element, corners_of
from almviz.core.scene.file import bundled_scenes, load_scene
from almviz.ui.menus.study import StudyDialog
from almviz.ui.windows.manual import ManualWindow
from almviz.ui.windows.start_page import thumbnail_file
from almviz.view.options import Spot
from almviz.view.palette import PALETTES, TRACE_COLOURS
from tests.support import decoded
from tests.ui.helpers import answer_dialog, click_line, is_seen_at, pixel_of


def in_sight(user):
    return {name for name, dock in user.docks.all.items() if not dock.visibleRegion().isEmpty()}


def share_of_view(user):
    user.qtbot.wait(30)
    return user.viewport.width() * user.viewport.height() / (1366 * 768)


def test_the_view_has_half_the_window_and_panels_open_when_they_have_something_to_say(open_window):
    user = open_window()
    at_first = share_of_view(user), in_sight(user)
    assert at_first[0] >= 0.5
    assert at_first[1] == {"switches", "drift", "tilt_histogram"}
    user.press("F11")
    assert (share_of_view(user) > 0.95, in_sight(user)) == (True, set())
    user.session.say("Something must be said.")
    assert user.window.banner.isVisible()
    user.press("F11")
    assert (share_of_view(user), in_sight(user)) == (
        pytest.approx(at_first[0], abs=0.01),
        at_first[1],
    )
    user.step(2)
    user.click_vertex(24)
    assert share_of_view(user) < 0.5
    assert in_sight(user) == {"vertex", "rows", "history", "drift", "tilt_histogram"}
    user.press("F11", "F11")
    user.qtbot.wait(30)
    assert user.docks.history.width() == pytest.approx(user.docks.rows.width(), abs=20)
    user.docks.all["history"].close()
    user.press("Esc")
    assert share_of_view(user) >= 0.5
    user.session.player.open(load_scene("cotton"))
    user.rest()
    assert (share_of_view(user) >= 0.5, in_sight(user)) == (True, {"vertex", "bodies"})

    user.session.select(3)
    user.press("F11")
    user.window.close()
    user = open_window()
    assert share_of_view(user) >= 0.5, "neither the full view nor what opened by itself is kept"
    assert user.window.toolbar.isVisible()
    user.click_vertex(24)
    user.qtbot.wait(30)
    assert in_sight(user) & {"rows", "history"} == {"rows"}, "what was closed stays closed"


def test_the_inspector_shows_what_was_selected_last_and_a_fault_stays_in_sight(open_window):
    user = open_window("gusset-bag")
    inspector, pointer, plotter = user.docks.inspector, user.viewport.pointer, user.viewport.plotter
    user.step(19)
    QTest.mouseMove(plotter, plotter.rect().center() + QPoint(-60, -60))
    user.press("G")
    user.wait(lambda: inspector.page == "Problem")
    assert inspector.problem.title.text() == "Inverted tetrahedra"
    assert inspector.problem.facts.values["First frame"].startswith("18,")
    user.qtbot.wait(250)
    assert not pointer.readout.isVisible()
    user.press("X")
    options, spot = user.session.options, user.session.options.element
    assert spot == Spot(Element.TETRAHEDRON, spot.number)
    corners = user.status.frame.positions[corners_of(user.status.scene, spot.kind)[spot.number]]
    assert options.section.keeps(corners).all()
    user.press("X", "R")
    assert inspector.page == "Row"
    user.press("Esc")
    assert inspector.page == "Vertex"
    user.docks.reveal("bodies")
    click_line(user, user.docks.bodies.listing, 3, 1)
    assert (inspector.page, inspector.body.name.text()) == ("Body", "block 3")


def test_commands_are_found_by_name_and_by_a_right_click(user):
    def find(text):
        user.press("Ctrl+Shift+P")
        QTest.keyClicks(user.window.search.field, text)
        QTest.keyClick(user.window.search.field, Qt.Key.Key_Return)
        user.activate()

    find("WITNESS over")
    assert "witnesses" in user.session.options.overlays
    find("friction")
    user.wait(lambda: user.docks.switches.editors["friction"].editor.hasFocus())
    user.viewport.setFocus()
    QTest.mouseClick(user.viewport.plotter, Qt.MouseButton.RightButton, pos=user.place_of(10))
    user.wait(QApplication.activePopupWidget)
    menu = QApplication.activePopupWidget()
    user.click(menu, menu.actionGeometry(user.window.commands["pin"]).center())
    user.rest()
    assert not user.status.inputs.cloth.free[10]
    user.activate()
    user.press("Ctrl+Z")
    user.rest()
    assert user.window.banner.text().startswith("Undid pinned vertex 10 at frame 0.")


def test_a_closed_menu_leaves_no_trace(user):
    before = np.asarray(user.see(user.window.toolbar))
    menu = user.window.menuBar().actions()[3].menu()
    for _ in range(2):
        menu.popup(user.window.toolbar.mapToGlobal(QPoint(60, 0)))
        user.qtbot.wait(100)
        menu.hide()
        user.qtbot.wait(100)
        assert np.array_equal(user.see(user.window.toolbar, repaint=False), before)


def test_the_start_page_and_the_tutorial(user, tmp_path):
    assert all(
        thumbnail_file(name, theme).exists() for name in bundled_scenes() for theme in PALETTES
    )
    page, centre = user.window.start_page, user.window.centre
    centre.show_start_page()
    user.press("Esc")
    assert user.viewport.isVisible()
    centre.show_start_page()
    user.click(page.buttons["tutorial"])
    manual = user.window.findChild(ManualWindow)
    assert manual.pages.currentText() in manual.page.toPlainText()[:80]
    manual.follow(QUrl("window.md#what-is-remembered"))
    assert (manual.pages.currentText(), manual.page.verticalScrollBar().value() > 0) == (
        "The window",
        True,
    )
    manual.close()
    click_line(user, page.scenes, list(bundled_scenes()).index("fold"))
    user.rest()
    assert (user.status.scene.title, share_of_view(user) >= 0.5) == ("Fold", True)
    user.activate()
    user.press("Ctrl+K")
    assert user.window.findChild(StudyDialog).sources.text() == "fold"


def test_a_program_is_watched_from_the_window(user, tmp_path):
    (tmp_path / "m.xml").write_text(
        '<mujoco><worldbody><flexcomp name="c" type="grid" count="3 3 1" spacing=".1 .1 .1" '
        'dim="2"><edge equality="true"/></flexcomp></worldbody></mujoco>'
    )
    dialog = user.window.files.watch_dialog
    user.window.commands["watch"].trigger()
    dialog.engine.setCurrentText("MuJoCo")
    user.type_into(dialog.arguments, "'unclosed")
    user.type_into(dialog.program, str(tmp_path / "m.xml"))
    assert dialog.remark.text() == "No closing quotation"
    dialog.arguments.clear()
    user.click(dialog.go)
    user.wait(lambda: user.status.scene.other_solver and user.status.frame.index > 2)
    assert user.status.scene.solver_name.startswith("MuJoCo")


def test_histories_trails_and_the_worst_of_the_run(open_window):
    user = open_window(gravity=[8, 0, -9.81])
    user.step(14)
    frames = user.session.perform(lambda run, _: [run.branch.frame(k) for k in range(15)])
    plot = user.docks.history
    user.click_vertex(3)
    user.wait(lambda: len(plot.data) == 3)
    path = np.array([frame.positions[3] for frame in frames])
    assert pytest.approx(1e3 * (path - path[0])) == np.array([y for _, y in plot.data.values()]).T
    user.press("Y")
    user.click_vertex(45)
    assert user.session.options.traced == (3, 45)
    user.choose(plot.quantity, "Residual")
    user.wait(lambda: user.status.traces.quantity == "residual" and not user.status.traces.missing)
    residuals = np.array([np.linalg.norm(frame.balance.residual, axis=1) for frame in frames[1:]])
    assert [curve.name for curve in plot.data] == ["vertex 3", "vertex 45"]
    unit = 1e3 if "mN" in plot.axis_labels["left"] else 1.0
    assert (
        pytest.approx(unit * residuals[:, [3, 45]])
        == np.array([y[1:] for _, y in plot.data.values()]).T
    )
    user.session.view(overlays=frozenset({"trails"}))
    for vertex, colour in zip((3, 45), TRACE_COLOURS, strict=False):
        assert is_seen_at(user.see(), pixel_of(user, frames[7].positions[vertex]), colour)

    user.viewport.setFocus()
    user.press("M")
    frame, vertex = np.unravel_index(residuals[:, :49].argmax(), (14, 49))
    assert (user.status.frame.index, user.session.options.vertex) == (frame + 1, vertex)
    assert "the worst of all 15 frames" in user.window.banner.text()
    user.window.colours.choose("jitter")
    user.press("End", "Space")
    user.wait(lambda: user.status.playing and user.status.frame.index > 15)
    assert user.status.frame.jitters is not None


def test_a_video_of_some_frames_with_the_present_camera(user, tmp_path):
    user.step(6)
    user.drag(user.viewport.plotter, QPoint(30, 200), QPoint(130, 260))
    dialog = user.window.files.movie_dialog
    user.press("Ctrl+Shift+E")
    for box, value in (
        (dialog.first, 2),
        (dialog.last, 5),
        *zip(dialog.sides, (320, 240), strict=True),
    ):
        box.setValue(value)
    answer_dialog(str(tmp_path / "v.mp4"))
    user.click(dialog.go)
    pictures = decoded(tmp_path / "v.mp4")
    assert (len(pictures), user.status.frame.index) == (4, 6)
    user.session.go_to_frame(5)
    assert np.abs(np.asarray(pictures[-1], int) - user.viewport.picture((320, 240))).mean() < 3.5

    def name_it_wrongly():
        files = QApplication.activeModalWidget()
        asked.append(files.directory().path())
        files.findChild(QLineEdit, "fileNameEdit").setText("v.avi")
        files.accept()
        QTimer.singleShot(100, read_and_give_up)

    def read_and_give_up():
        asked.append(QApplication.activeModalWidget().text())
        QApplication.activeModalWidget().accept()
        QTimer.singleShot(100, lambda: QApplication.activeModalWidget().reject())

    asked = []
    user.window.commands["video"].trigger()
    QTimer.singleShot(200, name_it_wrongly)
    user.click(dialog.go)
    assert asked == [str(tmp_path), "The name must end in .mp4 or .gif."]


def test_what_is_typed_while_the_console_is_busy_is_text(user):
    console, seen = user.docks.console, []

    def type_on():
        seen.append(console.busy.isVisible())
        QTest.keyClicks(QApplication.focusWidget(), "print('vib', run.frame.index)")
        QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)

    user.session.select(3)
    user.press("Ctrl+J")
    QTest.keyClicks(console.field, "_ = run.step(60)")
    QTimer.singleShot(20, type_on)
    console.field.execCmd()
    assert (seen, console.output.toPlainText().splitlines()[-1]) == ([True], "vib 60")
    assert (user.session.options.hidden, console.busy.isVisible()) == (frozenset(), False)
