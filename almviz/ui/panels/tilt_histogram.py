"""How many rows lean by how much, for n and for d."""

import numpy as np
from PySide6.QtGui import QColor

from almviz.core.inspection import why_no_rows
from almviz.core.units import round_up
from almviz.ui.panels.plot import Curve, PlotPanel
from almviz.ui.session import Session
from almviz.view.options import Scope

_BINS = 30
_SPANS = (30.0, 60.0, 90.0)  # degrees


class TiltHistogram(PlotPanel):
    def __init__(self, session: Session) -> None:
        super().__init__(session, x_label="", y_label="Rows")
        self.scope = self.add_row_scope()

    def refresh(self) -> None:
        rows, moment = self.session.status.frame.rows, self.session.options.moment
        tilts = np.empty((2, 0))
        if rows is not None:
            geometry = rows.geometry(moment)
            moment, tilts = (
                geometry.moment,
                np.array([geometry.tilt_direction, geometry.tilt_normal]),
            )
            if self.scope.currentText() == Scope.LOADED:
                tilts = tilts[:, rows.loaded]
        self.axis_labels["bottom"] = f"Tilt from the vertical, {moment} (°)"
        d, n = self.use_curves([Curve("d", "direction"), Curve("n", "normal", True, 1.5)])

        largest = np.nan_to_num(tilts).max(initial=0.0)
        span = next((span for span in _SPANS if largest <= span), _SPANS[-1])
        edges = np.linspace(0.0, span, _BINS + 1)
        counts = [np.histogram(values[np.isfinite(values)], edges)[0] for values in tilts]
        fill = QColor(self.session.palette.direction)
        fill.setAlphaF(0.3)
        d.setData(edges, counts[0], stepMode="center", fillLevel=0, brush=fill)
        n.setData(edges, counts[1], stepMode="center")
        top = round_up(max(np.max(counts), 5))
        self.plot.setRange(xRange=(0, span), yRange=(0, top), padding=0.03)
        self.say_when_empty("" if tilts.size else why_no_rows(self.session.status.frame))
