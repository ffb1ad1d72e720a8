"""What the pointer does in the 3D view: it picks, pulls, turns the camera, and reads values."""

import math
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent

from almviz.ui.panels.build_pointer import BuildPointer
from almviz.ui.panels.grip import Grip
from almviz.ui.session.building import Builder
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import label
from almviz.view.picking import nearest_row, pixels_per_margin, vertex_readings
from almviz.view.stage import Stage

_CLICK_SLOP = 4  # px that the pointer may move and still click
_ON_A_VERTEX, _ON_A_ROW, _NEAR_A_ROW = 8, 5, 30  # px
_LEGIBLE_MARGIN = 14  # px; arrows that are smaller than this would catch clicks meant for the cloth
_DEGREES_PER_PIXEL = 0.4
_HOVER_MS = 120
_Modifier = Qt.KeyboardModifier


def _is_vtk_key(event: QEvent) -> bool:
    """Return whether VTK would act on this key. It has its own shortcuts, which must not run."""
    if not isinstance(event, QKeyEvent) or event.type() == QEvent.Type.ShortcutOverride:
        return False
    return event.key() not in (Qt.Key.Key_Tab, Qt.Key.Key_Backtab)


class Orbit:
    """A drag with the left button turns the camera. VTK's own would roll it upside down."""

    def __init__(self, plotter: Any, stage: Stage) -> None:
        self._plotter, self._stage, self._is_turning = plotter, stage, False
        self._last: QPointF | None = None

    def takes_alone(self, event: QEvent) -> bool:
        """Like `takes`, for any event of a view in which the pointer only moves the camera."""
        if event.type() in (QEvent.Type.MouseButtonPress, QEvent.Type.Wheel):
            self._stage.preset = None
        return self.takes(event) if isinstance(event, QMouseEvent) else _is_vtk_key(event)

    def takes(self, event: QMouseEvent) -> bool:
        """Act on an event, and return whether VTK must not see it. VTK pans and zooms."""
        kind, where = event.type(), event.position()
        if kind in (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick):
            is_left = event.button() == Qt.MouseButton.LeftButton
            is_ours = is_left and not event.modifiers() & _Modifier.ShiftModifier
            self._last, self._is_turning = where if is_ours else None, False
            return is_ours
        if self._last is None:
            return False
        if kind == QEvent.Type.MouseButtonRelease:
            self._last = None
        elif (move := where - self._last).manhattanLength() > _CLICK_SLOP or self._is_turning:
            self._last, self._is_turning = where, True
            self._stage.turn(-_DEGREES_PER_PIXEL * move.x(), _DEGREES_PER_PIXEL * move.y())
            self._plotter.render()
        return True


class Pointer(QObject):
    menu_wanted = Signal(QPoint, bool)  # on the screen, and whether a body is there

    def __init__(self, session: Session, builder: Builder, plotter: Any, stage: Stage) -> None:
        super().__init__(plotter)
        self._session, self._plotter, self._stage = session, plotter, stage
        self._orbit = Orbit(plotter, stage)
        self._building = BuildPointer(builder, plotter, stage)
        self._grip = Grip(session, plotter, stage, self._vertex_at)
        self._pressed_at: QPointF | None = None
        self._resting_at: QPointF | None = None
        self.readout = label(style="readout")
        self.readout.setParent(plotter.parentWidget())
        self.readout.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.readout.hide()
        self._timer = QTimer(self, singleShot=True, interval=_HOVER_MS)
        self._timer.timeout.connect(self._read_out)
        # After a flight, the pointer rests on something that the user did not point at.
        session.flight_wanted.connect(lambda _: self._rest_at(None))
        plotter.setMouseTracking(True)

    def takes(self, event: QEvent) -> bool:
        """Act on an event of the view, and return whether VTK must not see it."""
        if event.type() == QEvent.Type.Wheel:
            self._stage.preset = None
        if event.type() in (QEvent.Type.Wheel, QEvent.Type.Leave):
            self._rest_at(None)
        if not isinstance(event, QMouseEvent):
            return _is_vtk_key(event)
        if self._building.takes(event):
            self._rest_at(None)
            return True
        self._track(event)
        return self._grip.takes(event, is_drag=self._pressed_at is None) or self._orbit.takes(event)

    def look_again(self) -> None:
        """The readout is of the frame in view, so it goes when that changes."""
        self._rest_at(self._resting_at)

    def _track(self, event: QMouseEvent) -> None:
        kind, where = event.type(), event.position()
        is_hovering = kind == QEvent.Type.MouseMove and event.buttons() == Qt.MouseButton.NoButton
        self._rest_at(where if is_hovering else None)
        if kind in (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick):
            self._pressed_at = where
        elif self._pressed_at is None:
            return
        elif (where - self._pressed_at).manhattanLength() > _CLICK_SLOP:
            self._pressed_at = self._stage.preset = None  # a drag: the camera is now the user's
        elif kind == QEvent.Type.MouseButtonRelease:
            self._pressed_at = None
            if event.button() == Qt.MouseButton.LeftButton:
                self._pick(where, wants_row=bool(event.modifiers() & _Modifier.ControlModifier))
            elif event.button() == Qt.MouseButton.RightButton:
                if (
                    vertex := self._vertex_at(where)
                ) is not None and self._session.options.row is None:
                    self._select(vertex)
                self.menu_wanted.emit(event.globalPosition().toPoint(), vertex is not None)

    def _select(self, vertex: int | None) -> None:
        """While a scene is built, a click selects a body."""
        if (subject := self._stage.subject) and subject.is_being_built:
            bodies = () if vertex is None else (int(subject.scene.cloth.body[vertex]),)
            self._session.view(vertex=None, row=None, bodies=bodies)
        else:
            self._session.select(vertex)

    def _vertex_at(self, where: QPointF) -> int | None:
        ratio = self._plotter.devicePixelRatioF()
        return self._stage.pick(ratio * where.x(), ratio * (self._plotter.height() - where.y()))

    def _pick(self, where: QPointF, *, wants_row: bool) -> None:
        subject, vertex, pixel = (
            self._stage.subject,
            self._vertex_at(where),
            np.array(where.toTuple()),
        )
        project = self._stage.projection((self._plotter.width(), self._plotter.height()))
        if subject and subject.frame.rows and (found := nearest_row(subject, pixel, project)):
            row, distance = found
            place = subject.frame.positions[subject.frame.rows.vertices[row, 0]]
            off_vertex = np.inf
            if vertex is not None:
                off_vertex = math.dist(project(subject.frame.positions[[vertex]])[0], pixel)
            is_plain = (
                distance <= _ON_A_ROW
                and off_vertex > _ON_A_VERTEX
                and pixels_per_margin(subject, place, project) >= _LEGIBLE_MARGIN
            )
            if is_plain or (wants_row and distance <= _NEAR_A_ROW):
                self._session.choose_row(int(subject.frame.rows.keys[row]))
                return
        self._select(vertex)

    def _rest_at(self, where: QPointF | None) -> None:
        self._resting_at = where
        self.readout.hide()
        self._timer.stop()
        if where is not None and not self._session.status.playing:
            self._timer.start()

    def _read_out(self) -> None:
        where, subject = self._resting_at, self._stage.subject
        if where is None or not subject or (vertex := self._vertex_at(where)) is None:
            return
        if subject.is_being_built or subject.scene.cloth.body[vertex] in subject.options.cleared:
            return  # The card would cover the handles, or what this body was faded to show.
        readings = vertex_readings(subject.scene, subject.frame, vertex)
        lines = [f"Vertex {vertex} of {subject.scene.body_of(vertex).name}"]
        self.readout.setText("\n".join(lines + [f"{k}: {v}" for k, v in readings.items()]))
        self.readout.adjustSize()
        room, corner = self._plotter.size() - self.readout.size(), where.toPoint() + QPoint(16, 16)
        if corner.x() > room.width():
            corner.setX(round(where.x()) - self.readout.width() - 12)
        self.readout.move(max(corner.x(), 0), min(corner.y(), room.height()))
        self.readout.show()
        self.readout.raise_()
