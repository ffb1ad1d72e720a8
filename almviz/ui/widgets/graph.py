"""A themed pyqtgraph widget under a line of controls, with its key."""

import dataclasses
import functools
import html
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QHBoxLayout, QLabel, QMenu, QSizePolicy, QVBoxLayout, QWidget

from almviz.ui.widgets.curve import Curve, Line
from almviz.ui.widgets.dialogs import save_as
from almviz.ui.widgets.plot_export import FORMATS, export_plot
from almviz.ui.widgets.plot_readout import PlotReadout
from almviz.view.palette import PALETTES, Palette

Span = tuple[float, float]

_SLACK = 0.02  # of a curve's length, beyond its ends, within which the pointer still reads it


def _unit_of(axis_label: str) -> str:
    unit = re.search(r"\(([^()]*)\)$", axis_label)
    return unit[1] if unit and unit[1] != "count" else ""


class Graph(QWidget):
    def __init__(self, *, x_label: str, y_label: str) -> None:
        super().__init__()
        self.colours = PALETTES["light"]
        self.title = ""  # shown only in an exported picture
        self.data: dict[Curve, Line] = {}  # every point of what is drawn
        self.graph = pg.PlotWidget(enableMenu=False)
        self.graph.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.graph.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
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
        self.plot.vb.sigResized.connect(self._fit_label)
        self.readout = PlotReadout(self.graph, self._readings_at)
        self._zoomed: Span | None = None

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

    def refresh(self) -> None:
        """Bring `data` up to date, if it can lag while the plot is hidden."""

    def allow_zoom(self) -> None:
        """The wheel zooms and a drag pans, along x. A double click shows everything again."""
        self.plot.setMouseEnabled(x=True, y=False)
        self.plot.vb.sigRangeChangedManually.connect(
            lambda: self.zoom(tuple(self.plot.viewRange()[0]))
        )
        self.graph.scene().sigMouseClicked.connect(
            lambda click: self.zoom(None) if click.double() else None
        )

    @property
    def zoomed(self) -> Span | None:
        """What the user has zoomed to, along x."""
        return self._zoomed

    def zoom(self, span: Span | None) -> None:
        self._zoomed = span
        self.refresh()

    def show_span(self, whole: Span) -> None:
        self.plot.setXRange(*(self.zoomed or whole), padding=0.0 if self.zoomed else 0.03)

    def _readings_at(self, x: float) -> tuple[float, list[str]]:
        """Give the x of the nearest point, and each curve's value there with its axis."""
        nearest, lines = x, list[str]()
        for curve, (xs, ys) in reversed(self.data.items()):
            if len(xs) and xs[0] - _SLACK * np.ptp(xs) <= x <= xs[-1] + _SLACK * np.ptp(xs):
                place = np.abs(xs - x).argmin()
                nearest = nearest if lines else float(xs[place])
                side = "right" if "(right)" in curve.name else "left"
                unit = _unit_of(self.axis_labels[side])
                value = "–" if np.isnan(ys[place]) else f"{ys[place]:.4g} {unit}".strip()
                name = (curve.title or curve.name).removesuffix(f" ({side})")
                lines.insert(0, f"{name}: {value}")
        unit = _unit_of(self.axis_labels["bottom"])
        where = f"{nearest:.6g} {unit}" if unit else f"{self.axis_labels['bottom']} {nearest:.6g}"
        return nearest, [where.strip(), *lines] if lines else []

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        add_plot_menu(menu, "Export the plot", self)
        if self.zoomed:
            menu.addAction("Zoom out to all of it", lambda: self.zoom(None))
        menu.exec(event.globalPos())
        menu.deleteLater()

    def minimumSizeHint(self) -> QSize:
        return QSize(220, 130)

    def sizeHint(self) -> QSize:
        return QSize(330, 190)

    def use_curves(self, curves: list[Curve]) -> list[Any]:
        """Return the plot items that draw these curves, in the present theme."""
        palette = self.colours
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

    def set_lines(self, lines: dict[Curve, Line]) -> list[Any]:
        """Keep the data for export, and return the plot items to draw it with."""
        self.data = lines
        return self.use_curves(list(lines))

    def draw_lines(self, lines: dict[Curve, Line]) -> None:
        """Draw every point as it is. A curve breaks at NaN."""
        for item, line in zip(self.set_lines(lines), lines.values(), strict=True):
            item.setData(*line, connect="finite")

    def thicken(self, factor: float) -> None:
        for curve, item in self.curves.items():
            item.setPen(dataclasses.replace(curve, width=factor * curve.width).pen(self.colours))

    def say_when_empty(self, text: str) -> None:
        if text != self._empty.toPlainText():
            self._empty.setText(text)

    def _restyle(self, palette: Palette) -> None:
        self.graph.setBackground(palette.panel)
        self._empty.setColor(palette.muted)
        self.readout.restyle(palette)
        for side, text in self.axis_labels.items():
            axis = self.plot.getAxis(side)
            axis.setPen(palette.muted)
            axis.setTextPen(palette.muted)
            axis.setLabel(html.escape(text), color=palette.muted)
        self._fit_label()
        self.key.setText(
            " ".join(
                f'<nobr><span style="color:{curve.tint(palette)}">'
                f"{'╍' if curve.dashed else '━'}</span>&nbsp;{html.escape(curve.name)}&nbsp;</nobr>"
                for curve in self.curves
                if curve.name
            )
        )

    def _fit_label(self) -> None:
        """A low plot would cut the unit off its label, so there the unit stands alone."""
        text, axis = self.axis_labels["left"], self.plot.getAxis("left")
        if self.isVisible() and self.fontMetrics().horizontalAdvance(text) > axis.height() + 8:
            text = _unit_of(text) or text
        if axis.labelText != html.escape(text):
            axis.setLabel(html.escape(text), color=self.colours.muted)
        axis.resizeEvent()  # pyqtgraph centres a label only then, and not when its text changes.

    def _centre_message(self) -> None:
        self._empty.setPos(self.plot.vb.boundingRect().center())


def add_plot_menu(menu: QMenu, title: str, graph: Graph) -> QMenu:
    def write(path: Path) -> None:
        export_plot(graph, path, path.suffix.casefold())

    formats = menu.addMenu(title)
    for suffix in FORMATS:
        ask = functools.partial(save_as, graph, "Export the plot", f"plot{suffix}", write, FORMATS)
        formats.addAction(f"As {suffix[1:].upper()}…", ask)
    return formats
