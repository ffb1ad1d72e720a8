import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.ui.user import LEFT


def point_at(panel, x):
    middle = sum(panel.plot.viewRange()[1]) / 2
    return panel.graph.mapFromScene(panel.plot.vb.mapViewToScene(QPointF(x, middle)))


def turn_wheel(panel, x, notches):
    place, plain = QPointF(point_at(panel, x)), Qt.KeyboardModifier.NoModifier
    steps = (QPoint(), QPoint(0, 120 * notches), Qt.MouseButton.NoButton, plain)
    event = QWheelEvent(
        place,
        panel.graph.viewport().mapToGlobal(place),
        *steps,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(panel.graph.viewport(), event)


def test_time_plots_zoom_and_pan_together_and_read_out_values(open_window):
    user = open_window(seconds=1)
    user.step(40)
    user.docks.reveal("tilt")
    drift, tilt = user.docks.drift, user.docks.tilt
    turn_wheel(drift, 0.3, 5)
    low, high = drift.plot.viewRange()[0]
    assert 0.1 < low < 0.3 < high < 0.6
    assert tilt.plot.viewRange()[0] == pytest.approx([low, high])
    user.step(1)
    assert drift.plot.viewRange()[0] == pytest.approx([low, high])
    view = drift.graph.viewport()
    start = point_at(drift, 0.35)
    QTest.mousePress(view, LEFT, pos=start)
    for step in range(1, 5):
        user.qtbot.wait(20)
        QTest.mouseMove(view, start - QPoint(10 * step, 0))
    QTest.mouseRelease(view, LEFT, pos=start - QPoint(40, 0))
    assert tilt.plot.viewRange()[0][0] > low + 0.01
    assert user.status.frame.index == 41, "a drag is no click"

    QTest.mouseMove(view, point_at(drift, 20 / 60))
    user.wait(drift.readout.text.isVisible)
    assert (
        drift.readout.text.text()
        == f"0.333333 s\ndrift: {100 * user.status.series['drift'][20]:.4g} cm"
    )
    user.press("0")
    assert tilt.plot.viewRange()[0] == pytest.approx([0, 1], abs=0.04)


def test_a_frames_phases_are_reached_by_slider_jumps_and_the_convergence_plot(open_window):
    user = open_window(substeps=3)
    user.step(10)
    user.docks.reveal("convergence")
    plot, phases = user.docks.convergence, user.window.phases
    user.wait(lambda: user.status.convergence)
    assert not phases.isVisible()
    user.click(plot.graph.viewport(), point_at(plot, 4))
    user.rest()
    assert user.window.banner.text().endswith("step 3, sweep 4")
    user.press("Ctrl+Shift+Left", "Ctrl+Left")
    user.rest()
    assert user.window.banner.text().endswith("step 2, sweep 6")
    slider = phases.slider
    handle = QPoint(round(slider.width() * slider.value() / slider.maximum()), slider.height() // 2)
    user.drag(slider, handle, QPoint(0, handle.y()))
    user.rest()
    assert user.window.banner.text() == "Phase 1 of 69: step 1, detect"

    user.press("Right")
    user.rest()
    user.press("R")
    user.wait(lambda: user.status.convergence and (user.status.convergence.row_gap[-1:] > 0).any())
    rows = user.status.frame.rows
    row = rows.find(user.session.options.row)
    (_, gaps), (_, multipliers) = plot.data.values()
    assert gaps[-1] == 1e3 * rows.as_applied.gap_normal[row]
    assert multipliers[-1] == rows.forces.normal[row]
