"""What the pointer does while a scene is built: it drags handles, and boxes around pins."""

from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QRect, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QRubberBand

from almviz.solver.arrays import Floats
from almviz.ui.session.building import Builder
from almviz.view.handles import Handles, handles_of
from almviz.view.options import Tool
from almviz.view.stage import Stage

_PRESSES = (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick)
_VERBS = {Tool.MOVE: "moving", Tool.TURN: "turning", Tool.SCALE: "scaling"}
_AROUND = 4  # px beyond a box, so that a click pins the vertex under it


class BuildPointer:
    def __init__(self, builder: Builder, plotter: Any, stage: Stage) -> None:
        self._builder, self._plotter, self._stage = builder, plotter, stage
        self._start: Floats | None = None  # px, while it has the pointer
        self._held: tuple[Handles, int] | None = None
        self._band = QRubberBand(QRubberBand.Shape.Rectangle, plotter.parentWidget())

    def takes(self, event: QMouseEvent) -> bool:
        """Act on an event, and return whether it is the builder's alone."""
        subject, pixel = self._stage.subject, np.array(event.position().toTuple())
        project = self._stage.projection((self._plotter.width(), self._plotter.height()))
        is_left, modifiers = event.button() == Qt.MouseButton.LeftButton, event.modifiers()
        if event.type() in _PRESSES and is_left:
            self._start = self._held = None
            if not (subject and subject.is_being_built) or modifiers & modifiers.ShiftModifier:
                return False
            if (handles := handles_of(subject)) and (k := handles.at(pixel, project)) is not None:
                self._held = handles, k
            if self._held or subject.options.tool == Tool.PIN:
                self._start, self._stage.preset = pixel, None
        if (start := self._start) is None or subject is None:
            return False
        has_ended = event.type() == QEvent.Type.MouseButtonRelease and is_left
        if has_ended:
            self._start = None
        if self._held:
            (handles, handle), body = self._held, subject.options.bodies[0]
            motion = handles.dragged(handle, start, pixel, project)
            if not has_ended:
                self._builder.preview(body, motion)
            else:
                has_moved = not all(map(np.array_equal, motion, handles.rest))
                self._builder.move(body, motion if has_moved else None, _VERBS[handles.tool])
            return True
        low, high = np.minimum(start, pixel), np.maximum(start, pixel)
        self._band.setGeometry(QRect(*low.astype(int).tolist(), *(high - low).astype(int).tolist()))
        self._band.setVisible(not has_ended)
        if has_ended:
            seen = project(subject.scene.start)
            is_inside = ((seen >= low - _AROUND) & (seen <= high + _AROUND)).all(axis=1)
            is_pinned = not modifiers & modifiers.ControlModifier
            self._builder.pin(is_inside & subject.has_marks, is_pinned=is_pinned)
        return True
