"""The histogram of the rows' tilt from the vertical, for n and for d."""

import numpy as np
from PySide6.QtGui import QColor

from almviz.core.analysis.frame_queries import tilt_counts, why_no_rows
from almviz.core.base.number_text import round_up
from almviz.core.frames.frame import Frame
from almviz.core.frames.rows import Moment
from almviz.ui.panels.plot import PlotPanel
from almviz.ui.session.session import Session
from almviz.ui.widgets.curve import Curve
from almviz.ui.widgets.graph import Graph
from almviz.view.options import Scope

_CURVES = (Curve("d", "direction"), Curve("n", "normal", True, 1.5))


def show_tilts(graph: Graph, frame: Frame, moment: Moment, *, loaded_only: bool) -> None:
    rows, tilts = frame.rows, np.empty((2, 0))
    if rows is not None:
        geometry = rows.geometry(moment)
        moment, tilts = geometry.moment, np.array([geometry.tilt_direction, geometry.tilt_normal])
        tilts = tilts[:, rows.loaded] if loaded_only else tilts
    graph.axis_labels["bottom"] = f"Tilt, {moment} (°)"
    edges, counts = tilt_counts(tilts)
    middles = 0.5 * (edges[:-1] + edges[1:])
    # An unknown n gets no curve, because counts of 0 would look like a measurement.
    knows_n = not tilts.size or np.isfinite(tilts[1]).any()
    curves = zip(_CURVES if knows_n else _CURVES[:1], counts, strict=False)
    d, *others = graph.set_lines({c: (middles, k.astype(float)) for c, k in curves})
    fill = QColor(graph.colours.direction)
    fill.setAlphaF(0.3)
    d.setData(edges, counts[0], stepMode="center", fillLevel=0, brush=fill)
    for n in others:
        n.setData(edges, counts[1], stepMode="center")
    top = round_up(max(float(np.max(counts)), 5.0))
    graph.plot.getAxis("left").setWidth(graph.fontMetrics().horizontalAdvance(f"{top:04.0f}") + 26)
    graph.plot.setYRange(0, top, padding=0.03)
    graph.show_span((0.0, float(edges[-1])))
    graph.say_when_empty("" if tilts.size else why_no_rows(frame))


class TiltHistogram(PlotPanel):
    def __init__(self, session: Session) -> None:
        super().__init__(session, x_label="", y_label="Rows")
        self.scope = self.add_row_scope()
        self.allow_zoom()

    def refresh(self) -> None:
        session, loaded_only = self.session, self.scope.currentText() == Scope.LOADED
        show_tilts(self, session.status.frame, session.options.moment, loaded_only=loaded_only)
