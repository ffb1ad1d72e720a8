"""The selected vertex, and those that are kept beside it, against time."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction

from almviz.core.base.number_text import SI_UNITS, prefixed
from almviz.core.run.vertex_history import POSITION, quantities_of
from almviz.record.wording import counted
from almviz.solver.arrays import Floats
from almviz.ui.panels.time_plot import TimePlot
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import button, label, tooltip
from almviz.ui.widgets.curve import Curve, Line, axis_label
from almviz.view.palette import AXIS_COLOURS, TRACE_COLOURS

_MOVED = "Moved from the start"
_ALL_PARTS, _LENGTH = "x, y, z", "length"
_ABSURD = 1e150


def _part(values: Floats, part: str) -> Floats:
    if values.ndim == 1:
        return values
    return values[:, "xyz".index(part)] if len(part) == 1 else np.linalg.norm(values, axis=1)


class HistoryPlot(TimePlot):
    def __init__(self, session: Session, keep: QAction) -> None:
        super().__init__(session)
        self.quantity = self.add_choices([], "What to plot.")
        self.quantity.setMaxVisibleItems(25)
        self.quantity.setMinimumWidth(170)
        self.part = self.add_choices(
            [_ALL_PARTS, *"xyz", _LENGTH], "Which part of a vector. Several vertices share one."
        )
        self.waiting = label(style="muted")
        self.waiting.setMinimumWidth(1)
        self.waiting.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.controls.addWidget(self.waiting, 1)
        self.controls.addWidget(button(keep))
        self.column.insertWidget(1, self.key)
        self.key.setContentsMargins(8, 1, 0, 0)

    def set_in_front(self, in_front: bool) -> None:
        super().set_in_front(in_front)
        if not in_front:  # Nothing is stepped again for a plot that is out of sight.
            self.session.trace(POSITION)

    def refresh(self) -> None:
        status, quantities = self.session.status, quantities_of(self.session.status.scene)
        self.quantity.show_options([_MOVED, *(each.label for each in quantities.values())])
        name = [POSITION, *quantities][self.quantity.currentIndex()]
        self.quantity.setToolTip(tooltip(quantities[name].help))
        self.session.trace(name)
        traces, traced = status.traces, self.session.options.traced
        has_come = traces and traces.quantity == name and set(traces.values) >= set(traced)
        if not (traces and traced and has_come):
            self.waiting.clear()
            self.show_lines(
                {}, empty="Reading…" if traced else "Click a vertex to see its history."
            )
            return
        frames = status.series.frames  # The two may be of instants that are a frame apart.
        values = {vertex: traces.values[vertex][:frames] for vertex in traced}
        values = {v: np.where(np.abs(own) < _ABSURD, own, np.nan) for v, own in values.items()}
        if self.quantity.currentText() == _MOVED:
            values = {vertex: own - own[0] for vertex, own in values.items()}
        doing = "pause to fill in" if status.playing else "filling in"
        self.waiting.setText(f"{doing} {counted(traces.missing, 'frame')}…" * bool(traces.missing))
        self._draw(values, quantities[name].unit, is_whole=not traces.missing)

    def _draw(self, values: dict[int, Floats], unit: str, *, is_whole: bool) -> None:
        title, part = self.quantity.currentText(), self.part.currentText()
        is_vector = any(own.ndim > 1 for own in values.values())
        self.part.setVisible(is_vector)
        if is_vector and part == _ALL_PARTS and len(values) == 1:
            ((vertex, own),) = values.items()
            columns = {
                Curve(f"{axis} of {vertex}", colour): _part(own, axis)
                for axis, colour in zip("xyz", AXIS_COLOURS, strict=True)
            }
        else:
            of = f"{_LENGTH if part == _ALL_PARTS else part} of " if is_vector else "vertex "
            columns = {
                Curve(f"{of}{vertex}", colour): _part(own, part)
                for (vertex, own), colour in zip(values.items(), TRACE_COLOURS, strict=False)
            }
        largest = max(float(np.fmax.reduce(np.abs(own), initial=0.0)) for own in columns.values())
        factor, unit = prefixed(largest, unit) if unit in SI_UNITS else (1.0, unit)
        self.axis_labels["left"] = axis_label("Moved" if title == _MOVED else title, unit)
        times = self.session.status.series["time"]
        lines: dict[Curve, Line] = {c: (times[: len(y)], y / factor) for c, y in columns.items()}
        is_unknown = (
            is_whole and len(times) > 1 and all(np.isnan(y).all() for y in columns.values())
        )
        empty = "Not known in any frame." if is_unknown else "" if is_whole else " "
        self.show_lines(lines, from_zero=False, empty=empty)
