import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMenu

from almviz.core.scene.file import load_scene
from almviz.view.colouring import RAMP
from almviz.view.picking import vertex_readings
from tests.recorder.own_channels import HOSTILE, record_channels
from tests.support import matching


@pytest.fixture
def user(open_window, tmp_path):
    user = open_window(str(record_channels(tmp_path / "own.almrun")))
    user.step(2)
    return user


def opened(user, title):
    (menu,) = (menu for menu in user.window.findChildren(QMenu) if menu.title() == title)
    menu.aboutToShow.emit()
    return {action.text(): action for action in menu.actions()}


def test_a_channel_colours_the_cloth_and_is_read_at_a_vertex(user):
    user.session.view(hidden=frozenset({1}), hidden_marks=frozenset({"a & b"}))
    user.viewport.stage.refit()
    for name, vertex, words in (("tension", 4, "tension 3 N at edge 2"), ("Error2", 8, "16 mm")):
        opened(user, "&Colour by")[name].trigger()
        assert matching(user.see(), RAMP[-1], 40).sum() > 200
        user.press("W")
        assert (user.session.options.vertex, words in user.session.remark) == (vertex, True)
    wanted = {"Error2": "16 mm", HOSTILE: "(3, 0, 4) <u>", "tension": "3 N", "friction": "800 mN"}
    assert wanted.items() <= user.docks.vertex.channels.values.items()
    assert wanted.items() <= vertex_readings(user.status.scene, user.status.frame, 8).items()
    assert "&lt;b&gt;a &amp; b" in user.docks.vertex.channels.text()
    user.session.select(1)
    assert user.docks.vertex.channels.values["tension on 2 edges"] == "1 N, -2 N"
    hovered = vertex_readings(user.status.scene, user.status.frame, 1)
    assert hovered["tension, largest of 2 edges"] == "-2 N"
    assert user.docks.switches.parameters.values == {"compliance": "0.0001", "<k>": "v"}

    user.session.player.open(load_scene("resting-patch"))
    user.wait(lambda: user.status.scene.source == "resting-patch")
    assert user.session.options.field is None
    assert "tension" not in opened(user, "&Colour by")
    user.docks.reveal("overlays")
    assert (user.docks.all["logs"].isHidden(), user.docks.overlays.marks) == (True, {})


def test_a_channel_of_rows_is_a_column_that_can_be_filtered_and_followed(user):
    user.docks.reveal("all_rows")
    user.type_into(user.docks.all_rows.query, "friction > 300 mN")
    model = user.docks.all_rows.model
    column = model.column_keys.index("user/friction")
    assert [model.index(line, column).data() for line in range(model.rowCount())] == ["0.8", "0.5"]
    assert not user.docks.all_rows.table.isColumnHidden(column)
    user.session.choose_row(int(model.keys[1]))
    user.wait(lambda: user.docks.row.channels.values == {"friction": "500 mN"})
    user.window.commands["follow"].trigger()
    user.wait(lambda: user.status.followed and not user.status.followed.missing)
    user.choose(user.docks.followed.quantity, "friction")
    ((_, values),) = user.docks.followed.data.values()
    assert values[1:].tolist() == [0.5] * 5


def test_channels_are_plotted(user):
    user.wait(lambda: not user.status.unmeasured)
    user.docks.reveal("measure")
    user.docks.all["measure"].setFixedHeight(400)  # A low plot has room only for the unit.
    user.choose(plot := user.docks.measure.choice, f"{HOSTILE}_max")
    assert user.docks.measure.reading.text() == "5 <u>"
    assert HOSTILE in user.docks.measure.plot.getAxis("left").label.toPlainText()
    user.choose(plot, "cg_steps")
    ((_, values),) = user.docks.measure.data.values()
    assert values[1:].tolist() == [11, 12, 13, 14, 15]
    user.docks.reveal("convergence")
    user.choose(user.docks.convergence.subject, "left")
    assert np.array(*user.docks.convergence.data.values()).tolist() == [[1, 2], [1, 0.1]]


def test_a_click_on_a_log_goes_to_its_frame_and_vertex(user):
    logs, strip = user.docks.logs, user.window.timeline.track
    assert logs.isVisible()
    line = logs.lines.index(0)
    assert line.data() == "Frame 3, vertex 7:  <i>line search</i> failed at =A1"
    for widget, point in (
        (logs.listing.viewport(), logs.listing.visualRect(line).topLeft() + QPoint(9, 5)),
        (strip, QPoint(round(strip.x_of(3 / 60)) + 2, 19)),
    ):
        user.session.select(None)
        user.session.go_to_frame(0)
        user.click(widget, point)
        user.wait(lambda: (user.status.frame.index, user.session.options.vertex) == (3, 7))
    user.type_into(logs.query, "DONE")
    assert [log.text for log in logs.lines.logs] == ["done"]


def test_each_mark_is_an_overlay(user):
    def drawn():
        return sorted(len(c) for m, c in user.viewport.stage.marks.items() if m.label == "a & b")

    assert drawn() == [1, 5], "a point, and an arrow's shaft with four barbs"
    user.click(user.docks.overlays.marks["a & b"])
    assert drawn() == []
    opened(user, "&Overlays")["a && b"].trigger()
    assert drawn() == [1, 5]
