"""The controls of the section plane, which cuts through the bodies."""

import functools
import math

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QGridLayout,
    QHBoxLayout,
    QSlider,
    QWidget,
)

from almviz.solver.arrays import Floats
from almviz.ui.session import bodies
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import button, label, text_button, tooltip
from almviz.view.section import NEAR_SIDES, Section, section_through

_STEPS = 1000  # of the slider that moves the section


class SectionControls(QWidget):
    def __init__(self, session: Session, toggle: QAction) -> None:
        super().__init__()
        self._session = session
        self._pivot: Floats | None = None  # It stays put while a slider turns the plane.
        row = QHBoxLayout()
        row.setSpacing(3)
        row.addWidget(button(toggle))
        self.axes = {
            axis: text_button(axis, f"Cut across {axis}.", functools.partial(self._cut_along, axis))
            for axis in NEAR_SIDES
        }
        self.flip = text_button("Flip", "Cut away the other side.", self._flip)
        for widget in (*self.axes.values(), self.flip):
            row.addWidget(widget)
        row.addStretch()
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(1)
        grid.addLayout(row, 4, 0, 1, 2)  # Under the sliders, it stays put when they come and go.
        self.sliders: dict[str, QSlider] = {}
        self._of_a_section: list[QWidget] = []
        for name, text, ends in (
            ("Move", "Along its normal.", (0, _STEPS)),
            ("Turn", "About z, in degrees.", (-180, 180)),
            ("Tilt", "Towards z, in degrees.", (-90, 90)),
        ):
            slider = self.sliders[name] = QSlider(Qt.Orientation.Horizontal)
            slider.setRange(*ends)
            slider.setToolTip(tooltip(text))
            slider.valueChanged.connect(self._move if name == "Move" else self._turn)
            self._of_a_section += [label(name, "muted"), slider]
            for column, part in enumerate(self._of_a_section[-2:]):
                grid.addWidget(part, len(self.sliders), column)
        self.sliders["Move"].setPageStep(_STEPS // 25)
        self._shown: Section | None = None

    def refresh(self) -> None:
        section = self._session.options.section
        for widget in (self.flip, *self._of_a_section):
            widget.setVisible(section is not None)
        if section and section != self._shown:  # Something other than a slider has set it.
            (x, y, z), (low, high) = section.normal, self._levels(section)
            angles = map(math.degrees, (math.atan2(y, x), math.asin(min(max(z, -1.0), 1.0))))
            values = (_STEPS * (section.level - low) / (high - low), *angles)
            for slider, value in zip(self.sliders.values(), values, strict=True):
                slider.blockSignals(True)
                slider.setValue(round(min(max(value, slider.minimum()), slider.maximum())))
                slider.blockSignals(False)
            self._pivot = None
        self._shown = section

    def _points(self) -> Floats:
        status = self._session.status
        return status.scene.moving_points(status.frame.drawn_positions)

    def _levels(self, section: Section) -> tuple[float, float]:
        levels = self._points() @ section.normal
        slack = self._session.status.scene.settings.margin
        return float(levels.min() - slack), float(levels.max() + slack)

    def _cut_along(self, axis: str) -> None:
        bodies.cut(self._session, np.array(NEAR_SIDES[axis]))

    def _flip(self) -> None:
        if section := self._session.options.section:
            normal = np.array(section.normal)
            self._session.view(section=section_through(section.level * normal, -normal))

    def _move(self, step: int) -> None:
        if section := self._session.options.section:
            low, high = self._levels(section)
            self._pivot = None
            self._set(section._replace(level=low + (high - low) * step / _STEPS))

    def _turn(self, _: int) -> None:
        if section := self._session.options.section:
            if self._pivot is None:
                middle = self._points().mean(axis=0)
                self._pivot = middle - section.heights(middle) * np.array(section.normal)
            turn, tilt = (math.radians(self.sliders[name].value()) for name in ("Turn", "Tilt"))
            normal = [
                math.cos(tilt) * math.cos(turn),
                math.cos(tilt) * math.sin(turn),
                math.sin(tilt),
            ]
            self._set(section_through(self._pivot, np.array(normal)))

    def _set(self, section: Section) -> None:
        self._shown = section
        self._session.view(section=section)
