"""The views of a comparison. Each shows the runs at one time."""

from collections.abc import Callable, Sequence

import numpy as np
import pyqtgraph as pg
from PIL import Image
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QVBoxLayout, QWidget

from almviz.core.analysis.frame_queries import why_none_is_pushed
from almviz.core.analysis.ledger import drift_heading, summed_lines
from almviz.core.frames.rows import Moment
from almviz.core.study.comparison import ComparedRun, Comparison, RunAtTime
from almviz.ui.panels.ledger import LEDGER_CURVES
from almviz.ui.panels.plotter_view import PlotterView
from almviz.ui.panels.pointer import Orbit
from almviz.ui.panels.tilt_histogram import show_tilts
from almviz.ui.widgets.controls import label
from almviz.ui.widgets.curve import Curve, Line
from almviz.ui.widgets.edge_on import EdgeOnDiagram
from almviz.ui.widgets.graph import Graph
from almviz.view.camera import Preset
from almviz.view.grid import StageGrid, grid_shape
from almviz.view.options import ViewOptions
from almviz.view.palette import RUN_COLOURS, Palette


def _run_curves(comparison: Comparison) -> list[Curve]:
    """Return a curve for each run. Later ones are thinner, so that runs which coincide all show."""
    compared_runs = comparison.compared_runs
    return [
        Curve(
            str(k + 1),
            RUN_COLOURS[k],
            width=3.5 - 2 * k / max(len(compared_runs) - 1, 1),
            title=f"{k + 1}: {compared.case.label}",
        )
        for k, compared in enumerate(compared_runs)
    ]


class GridView(PlotterView):
    """The runs in 3D, side by side under one camera."""

    def __init__(self, comparison: Comparison, options: ViewOptions) -> None:
        count = len(comparison.compared_runs)
        super().__init__(count + 1, multi_samples=0, shape=grid_shape(count), border=False)
        self.grid = StageGrid(self.plotter, comparison, options)
        self._orbit = Orbit(self.plotter, self.grid.stages[0])
        self._at_times: Sequence[RunAtTime] = ()
        self.setMinimumSize(400, 260)
        self.plotter.installEventFilter(self)

    def shut_down(self) -> None:
        self.grid.close()
        super().shut_down()

    def show_runs(self, at_times: Sequence[RunAtTime]) -> None:
        self._at_times = at_times
        self.grid.show(at_times, self.devicePixelRatioF())
        self._fit()
        self.plotter.render()

    def look(self, preset: Preset) -> None:
        self.grid.look(preset)
        self.plotter.render()

    def picture_of(
        self, at_times: Sequence[RunAtTime], scale: float = 1.0, size: tuple[int, int] | None = None
    ) -> Image.Image:
        try:
            return self.grid.picture_of(at_times, scale, size)
        finally:
            self.grid.show(self._at_times or at_times, self.devicePixelRatioF())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and self._at_times:
            self._fit()
        return self._orbit.takes_alone(event)

    def _fit(self) -> None:
        size, (rows, columns) = self.plotter.size(), self.grid.shape
        self.grid.stages[0].refit(size.width() * rows / max(size.height() * columns, 1))
        text_scale = self.devicePixelRatioF() * (0.75 if columns > 2 else 0.88)
        self._labels.show(self.grid.plates(self._device_size(), text_scale))


class TopView(Graph):
    """The outlines of all runs, seen from above."""

    def __init__(self, comparison: Comparison, palette: Palette) -> None:
        super().__init__(x_label="x (m)", y_label="y (m)")
        self.colours, self._comparison = palette, comparison
        self.title = "From above"
        self._still: dict[Curve, Line] = {}
        for curve, fixed in (
            (Curve("fixed", "ghost", width=1.2), True),
            (Curve("start", "text", True, 1), False),
        ):
            outlines = (
                compared.outline(
                    0.0, compared.scene.fixed_border if fixed else compared.scene.free_border
                )
                for compared in comparison.compared_runs
            )
            x, y = np.concatenate(list(outlines), axis=1)
            self._still[curve] = (x, y)
        low, high = comparison.reach()
        self.plot.setAspectLocked(True)
        self._range = {"xRange": (low[0], high[0]), "yRange": (low[1], high[1])}

    def show_time(self, time: float) -> None:
        lines: dict[Curve, Line] = {}
        for curve, compared in zip(
            _run_curves(self._comparison), self._comparison.compared_runs, strict=True
        ):
            x, y = compared.outline(time, compared.scene.free_border)
            lines[curve] = (x, y)
        self.draw_lines(lines | self._still)
        self.plot.setRange(**self._range, padding=0.04)


class DriftView(Graph):
    """Each run's drift against time. A click goes to that time."""

    def __init__(
        self, comparison: Comparison, palette: Palette, go_to: Callable[[float], None]
    ) -> None:
        super().__init__(x_label="Time (s)", y_label="Drift (cm)")
        self.colours, self.title = palette, "; ".join(c.title for c in _run_curves(comparison))
        series = (compared.series for compared in comparison.compared_runs)
        lines = {
            c: (s["time"], 100 * s["drift"])
            for c, s in zip(_run_curves(comparison), series, strict=True)
        }
        self.draw_lines(lines)
        top = max(1.0, *(float(np.nan_to_num(drift).max()) for _, drift in lines.values()))
        self.plot.setYRange(0, top, padding=0.03)
        self._whole = (0.0, comparison.seconds)
        self.allow_zoom()
        self.refresh()
        self.cursor_line = pg.InfiniteLine(0.0, pen=palette.text)
        self.plot.addItem(self.cursor_line)
        self.graph.scene().sigMouseClicked.connect(
            lambda click: go_to(self.plot.vb.mapSceneToView(click.scenePos()).x())
        )

    def refresh(self) -> None:
        self.show_span(self._whole)


class RunCard(QWidget):
    """A run's name, above the diagram of its hardest-pushed vertex or its tilt histogram."""

    def __init__(
        self, place: int, compared: ComparedRun, content: EdgeOnDiagram | Graph, palette: Palette
    ) -> None:
        super().__init__()
        self.content, self._palette = content, palette
        name = label(f"{place + 1}: {compared.case.label}", wrap=True)
        name.setStyleSheet(f"border-top: 3px solid {RUN_COLOURS[place]}; padding-top: 2px")
        self.vertex = label(style="strong")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 0)
        layout.setSpacing(1)
        layout.addWidget(name)
        layout.addWidget(self.vertex)
        layout.addWidget(content, 1)
        layout.addStretch()
        if isinstance(content, Graph):
            content.colours, content.title = palette, compared.case.label

    def show_run(self, at_time: RunAtTime) -> None:
        is_graph = isinstance(self.content, Graph)
        named = "" if is_graph or at_time.vertex is None else f"Vertex {at_time.vertex}"
        self.vertex.setText(at_time.failure or named)
        self.vertex.setVisible(bool(at_time.failure) or not is_graph)
        self.content.setVisible(not at_time.failure)
        if isinstance(self.content, Graph):
            show_tilts(self.content, at_time.frame, Moment.APPLIED, loaded_only=False)
        else:
            empty = why_none_is_pushed(at_time.frame)
            self.content.show_view(at_time.edge_on, self._palette, empty, None)


class LedgerCard(RunCard):
    """A run's momentum ledger along its own drift, summed from the start."""

    def __init__(self, place: int, compared: ComparedRun, palette: Palette) -> None:
        series = compared.series
        parts, unit = summed_lines(series, drift_heading(series))
        self.graph = graph = Graph(x_label="Time (s)", y_label=f"Impulse ({unit})")
        super().__init__(place, compared, graph, palette)
        self.vertex.hide()
        lines = {LEDGER_CURVES[part]: (series["time"], values) for part, values in parts.items()}
        graph.draw_lines(lines)
        graph.say_when_empty("" if lines else "Another solver's ledger is not known.")
        graph.plot.autoRange(padding=0.04)
        self.cursor_line = pg.InfiniteLine(0.0, pen=palette.text)
        graph.plot.addItem(self.cursor_line)

    def show_run(self, at_time: RunAtTime) -> None:
        self.cursor_line.setValue(at_time.frame.time)
