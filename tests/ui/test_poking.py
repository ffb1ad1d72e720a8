"""Pulling with the mouse, pinning, and changing a body in the window."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

import almviz
from almviz.view.captions import caption
from tests.support import same_bits
from tests.ui.helpers import click_line, is_seen_at, legend_text, pixel_of
from tests.ui.user import LEFT

CONTROL, MIDDLE = Qt.KeyboardModifier.ControlModifier, 24


def grip(user, vertex):
    place = user.place_of(vertex)
    QTest.mousePress(user.viewport.plotter, LEFT, CONTROL, place)
    return place


def caption_text(user):
    lines = caption(user.status, user.viewport.stage.subject)
    return " ".join(phrase.text for line in lines for phrase in line)


def test_a_drag_during_play_replays_to_the_same_bits_and_is_saved(user, tmp_path):
    view, camera = user.viewport.plotter, user.viewport.stage.saved_camera()
    user.step(5)
    user.press("Space")
    place = grip(user, MIDDLE)
    for rise in range(10, 70, 10):
        QTest.mouseMove(view, place - QPoint(0, rise))
        index = user.status.frame.index
        user.wait(lambda index=index: user.status.frame.index > index + 3)
    QTest.mouseRelease(view, LEFT, CONTROL, place - QPoint(0, 60))
    user.wait(lambda: user.status.inputs.pull is None and not user.status.frame.inputs.pull)
    user.press("Space")
    user.rest()
    end = user.status.frame
    assert user.viewport.stage.saved_camera() == camera
    assert user.status.series["height"].max() > 0.03
    assert "pulled vertex 24 at frame" in caption_text(user)
    assert (len(user.status.events), len(user.docks.drift.markers)) == (7, 2)

    user.press("Shift+Home")
    user.rest()
    user.session.perform(lambda run, _: run.tree.history.set_budget(0))  # It must step again.
    user.step(end.index)
    assert user.status.frame is not end
    assert same_bits(user.status.frame, end)
    assert len(user.status.branches) == 1

    user.window.files.save(tmp_path / "poked.almrun")
    user.rest()
    opened = almviz.load(tmp_path / "poked.almrun")
    user.step(1)
    assert np.array_equal(opened.step().positions, user.status.frame.positions)


def test_while_paused_the_spring_stays_until_it_is_let_go(user):
    user.step(3)
    user.press("Left")
    user.rest()
    to = grip(user, MIDDLE) + QPoint(50, -70)
    QTest.mouseMove(user.viewport.plotter, to)
    QTest.mouseRelease(user.viewport.plotter, LEFT, CONTROL, to)
    user.rest()
    target = np.array(user.status.inputs.pull.target)
    assert pixel_of(user, target) == pytest.approx(to.toTuple(), abs=1.5)
    assert is_seen_at(user.see(), to.toTuple(), user.session.palette.pull)
    assert [branch.name for branch in user.status.branches][1] == "2: pulled vertex 24 at 2"
    assert "Esc lets go" in user.window.banner.text()

    user.step(1)
    table = user.docks.vertex.balance
    assert table.names["pull"].isVisible()
    assert float(table.cells["pull"][2].text()) > 0
    assert "pull on vertex 24, " in legend_text(user)
    user.press("Esc")
    user.rest()
    assert (user.status.inputs.pull, user.session.options.vertex) == (None, MIDDLE)
    user.press("Ctrl+Z")
    user.rest()
    assert (user.status.branch, user.status.frame.index, user.status.events) == (1, 2, ())


def test_pins_bodies_and_gravity_are_changed_and_a_bad_value_is_refused(user):
    user.step(2)
    QTest.mouseMove(user.viewport.plotter, grip(user, 49 + 14) + QPoint(0, 30))
    QTest.mouseRelease(user.viewport.plotter, LEFT, CONTROL)
    assert "plate is fixed as a whole" in user.window.banner.text()

    user.click_vertex(MIDDLE)
    user.press("Ctrl+P", "Ctrl+M")
    user.rest()
    assert user.window.commands["pin"].isChecked()
    assert "pinned" in legend_text(user)
    editor = user.docks.body.editor
    user.type_into(editor.fields["vertex_mass"], "-1")
    user.rest()
    assert "patch.vertex_mass must be a number above 0" in user.window.banner.text()
    assert editor.fields["vertex_mass"].text() == "0.02"
    user.type_into(editor.fields["vertex_mass"], "0.04")
    user.type_into(editor.fields["gravity"], "0 0 -5")
    click_line(user, user.docks.bodies.listing, 1)
    user.click(editor.fixed)
    user.step(8)
    assert user.status.events[0].label == (
        "gravity=0,0,-5, patch.vertex_mass=0.04, plate.fixed=false, pinned vertex 24"
    )
    corner = user.status.frame.positions[49]
    assert corner[2] < -0.02
    drawn = user.viewport.stage._surfaces._surfaces[0].actor.GetMapper().GetInput().points
    assert (drawn == corner).all(axis=1).any()
