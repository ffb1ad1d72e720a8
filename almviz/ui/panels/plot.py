"""The base of every plot: a themed pyqtgraph widget under a line of controls."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QHBoxLayout, QLabel, QVBoxLayout

from almviz.ui.panels.panel import Panel
from almviz.ui.session import Session
from almviz.ui.widgets import Choices, tooltip
from almviz.view.options import Scope
from almviz.view.palette import Palette


@dataclass(frozen=True)
class Curve:
    name: str
    colour: str  # a field of Palette
    dashed: bool = False
    width: float = 2.0  # px
    alpha: float = 1.0
    serial: int = 0  # tells apart curves that look the same

    def pen(self, palette: Palette) -> Any:
        style = Qt.PenStyle.DashLine if self.dashed else Qt.PenStyle.SolidLine
        colour = pg.mkColor(getattr(palette, self.colour))
        colour.setAlphaF(self.alpha)
        return pg.mkPen(colour, width=self.width, style=style)


class PlotPanel(Panel):
    def __init__(self, session: Session, *, x_label: str, y_label: str) -> None:
        super().__init__(session)
        self.graph = pg.PlotWidget(enableMenu=False)
        self.graph.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.plot = self.graph.getPlotItem()
        self.plot.hideButtons()
        self.plot.setMouseEnabled(x=False, y=False)
        self.plot.disableAutoRange()
        self.plot.showGrid(x=True, y=True, alpha=0.15)
        self.plot.layout.setContentsMargins(6, 6, 10, 5)
        self.plot.getAxis("left").setWidth(48)
        self.axis_labels = {"bottom": x_label, "left": y_label}
        for side in self.axis_labels:
            axis = self.plot.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setStyle(maxTickLevel=1, hideOverlappingLabels=False)
        self.curves: dict[Curve, Any] = {}
        self._styled: tuple[object, ...] = ()
        self._empty = pg.TextItem(anchor=(0.5, 0.5))
        self._empty.setParentItem(self.plot.vb)
        self.plot.vb.sigResized.connect(self._centre_message)

        self.key = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.key.setMinimumWidth(1)
        self.controls = QHBoxLayout()
        self.controls.setContentsMargins(8, 3, 8, 0)
        self.controls.addWidget(self.key, 1)
        self.column = layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(self.controls)
        layout.addWidget(self.graph, 1)

    def minimumSizeHint(self) -> QSize:
        return QSize(230, 130)

    def sizeHint(self) -> QSize:
        return QSize(330, 190)

    def use_curves(self, curves: list[Curve]) -> list[Any]:
        """The items that draw these curves, in the present theme."""
        palette = self.session.palette
        styled = (palette, curves, dict(self.axis_labels))
        if styled != self._styled:
            self._styled = styled
            for item in self.curves.values():
                self.plot.removeItem(item)
            self.curves = {c: pg.PlotCurveItem(pen=c.pen(palette), antialias=True) for c in curves}
            for item in self.curves.values():
                self.plot.addItem(item)
            self._restyle(palette)
        return list(self.curves.values())

    def add_choices(self, options: Iterable[str], text: str) -> Choices:
        choices = Choices(options, lambda _: self.refresh(), tooltip(text))
        self.controls.addWidget(choices)
        return choices

    def add_row_scope(self) -> Choices:
        text = "Which rows are counted. Most tilted rows belong to neighbours and carry no force."
        return self.add_choices([Scope.ALL, Scope.LOADED], text)

    def say_when_empty(self, text: str) -> None:
        if text != self._empty.toPlainText():
            self._empty.setText(text)

    def _restyle(self, palette: Palette) -> None:
        self.graph.setBackground(palette.panel)
        self._empty.setColor(palette.muted)
        for side, text in self.axis_labels.items():
            axis = self.plot.getAxis(side)
            axis.setPen(palette.muted)
            axis.setTextPen(palette.muted)
            axis.setLabel(text, color=palette.muted)
        self.key.setText(
            " ".join(
                f'<nobr><span style="color:{getattr(palette, curve.colour)}">'
                f"{'╍' if curve.dashed else '━'}</span>&nbsp;{curve.name}&nbsp;</nobr>"
                for curve in self.curves
                if curve.name
            )
        )

    def _centre_message(self) -> None:
        self._empty.setPos(self.plot.vb.boundingRect().center())
