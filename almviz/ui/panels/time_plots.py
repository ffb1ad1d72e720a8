"""Measures against time, with the switch changes marked."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from almviz.core.measures import tilt_key
from almviz.core.units import round_up
from almviz.ui.panels.plot import Curve, PlotPanel
from almviz.ui.session import Session
from almviz.ui.widgets import Choices, label, tooltip
from almviz.view.options import Scope
from solver.arrays import Floats

_MOST_POINTS = 600
_LABEL_LEVELS = (0.92, 0.78, 0.64)  # of the plot's height, taken in turn so that labels stay apart


def thinned(times: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Keep each stretch's least and greatest value, so that no spike is lost."""
    stretch = len(values) // (_MOST_POINTS // 2)
    if stretch < 3:
        return times, values
    whole = len(values) // stretch * stretch
    blocks = np.nan_to_num(values[:whole]).reshape(-1, stretch)
    starts = np.arange(0, whole, stretch)
    extremes = [[0], starts + blocks.argmin(axis=1), starts + blocks.argmax(axis=1)]
    kept = np.unique(np.concatenate([*extremes, np.arange(whole - 1, len(values))]))
    return times[kept], values[kept]


def row_scope_choices(panel: PlotPanel) -> Choices:
    text = tooltip(
        "Which rows are counted. Most tilted rows belong to neighbours and carry no force."
    )
    choices = Choices([Scope.ALL, Scope.LOADED], lambda _: panel.refresh(), text)
    panel.controls.addWidget(choices)
    return choices


class TimePlot(PlotPanel):
    def __init__(self, session: Session, y_label: str, *, least_top: float) -> None:
        super().__init__(session, x_label="Time (s)", y_label=y_label)
        self._least_top = least_top
        self.markers: list[Any] = []
        self._marked: tuple[object, ...] = ()

    def show_curves(self, curves: dict[Curve, Floats]) -> None:
        status = self.session.status
        times = status.series["time"]
        top = self._least_top
        for item, values in zip(self.use_curves(list(curves)), curves.values(), strict=True):
            item.setData(*thinned(times, values), connect="finite")
            top = max(top, float(np.nan_to_num(values).max()))
        seconds = status.scene.seconds
        end = seconds * np.ceil(max(times[-1] / seconds - 1e-9, 1.0))
        # The ranges move in jumps, as redrawing the axes costs more than the curves.
        step = round_up(top) / 5
        self.plot.setRange(xRange=(0, end), yRange=(0, step * np.ceil(top / step)), padding=0.03)
        self.say_when_empty("Press Space to play." if len(times) == 1 else "")
        self._mark_events(end)

    def _mark_events(self, end: float) -> None:
        events, palette = self.session.status.events, self.session.palette
        if (events, palette, end) == self._marked:
            return
        self._marked = (events, palette, end)
        for marker in self.markers:
            self.plot.removeItem(marker)
        self.markers = []
        for number, event in enumerate(events):
            anchor = (0, 0.5) if event.time < 0.55 * end else (1, 0.5)
            marker = pg.InfiniteLine(
                event.time,
                pen=pg.mkPen(palette.warning, style=Qt.PenStyle.DashLine),
                label=event.label,
                labelOpts={
                    "position": _LABEL_LEVELS[number % len(_LABEL_LEVELS)],
                    "color": palette.warning,
                    "anchors": [anchor, anchor],
                },
            )
            marker.setToolTip(event.story)
            self.plot.addItem(marker)
            self.markers.append(marker)


class DriftPlot(TimePlot):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Drift (cm)", least_top=1.0)
        self.reading = label(style="strong")
        self.controls.addWidget(self.reading)

    def refresh(self) -> None:
        status = self.session.status
        drift = status.series["drift"]
        self.show_curves({Curve("centre of mass, across gravity", "accent"): 100 * drift})
        self.reading.setText(f"{100 * drift[status.frame.index]:.2f} cm")


class TiltPlot(TimePlot):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Tilt as applied (°)", least_top=1.0)
        self.scope = row_scope_choices(self)

    def refresh(self) -> None:
        series, loaded = self.session.status.series, self.scope.currentText() == Scope.LOADED
        curves = {
            ("max", "d"): Curve("d", "direction", width=3),
            ("max", "n"): Curve("n; thick largest, thin mean", "normal", dashed=True),
            ("mean", "d"): Curve("", "direction", width=1.5),
            ("mean", "n"): Curve("", "normal", dashed=True, width=1),
        }
        self.show_curves({c: series[tilt_key(*key, loaded=loaded)] for key, c in curves.items()})
