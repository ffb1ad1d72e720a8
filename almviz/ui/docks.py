"""The panels, and where each sits until the user moves it."""

from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget

from almviz.ui.panels.overlays import OverlaysPanel
from almviz.ui.panels.panel import Panel
from almviz.ui.panels.rows import RowsPanel
from almviz.ui.panels.switches import SwitchesPanel
from almviz.ui.panels.tilt_histogram import TiltHistogram
from almviz.ui.panels.time_plots import DriftPlot, TiltPlot
from almviz.ui.panels.vertex import VertexPanel
from almviz.ui.session import Session
from almviz.ui.widgets import scrolling

AnyPanel = TypeVar("AnyPanel", bound=Panel)
_Area = Qt.DockWidgetArea
_WIDE, _TALL = Qt.Orientation.Horizontal, Qt.Orientation.Vertical

# Each area's stacks of tabs, by dock name. Saved layouts hold these names: never change one.
_LAYOUT = {
    _Area.LeftDockWidgetArea: [["switches"], ["overlays"]],
    _Area.RightDockWidgetArea: [["vertex"], ["rows"]],
    _Area.BottomDockWidgetArea: [["drift"], ["tilt_histogram", "tilt"]],
}


class Docks:
    def __init__(
        self, window: QMainWindow, session: Session, vertex_actions: list[QAction]
    ) -> None:
        self._window = window
        self.all: dict[str, QDockWidget] = {}
        self.switches = self._add("switches", "Switches", SwitchesPanel(session), scrolls=True)
        self.overlays = self._add("overlays", "Overlays", OverlaysPanel(session), scrolls=True)
        self.vertex = self._add(
            "vertex", "Vertex", VertexPanel(session, vertex_actions), scrolls=True
        )
        self.rows = self._add("rows", "Rows", RowsPanel(session))
        self.drift = self._add("drift", "Drift", DriftPlot(session))
        self.tilt_histogram = self._add("tilt_histogram", "Tilt histogram", TiltHistogram(session))
        self.tilt = self._add("tilt", "Tilt against time", TiltPlot(session))
        window.setDockNestingEnabled(True)
        window.setTabPosition(_Area.AllDockWidgetAreas, QTabWidget.TabPosition.South)
        self.arrange()

    def _add(self, name: str, title: str, panel: AnyPanel, *, scrolls: bool = False) -> AnyPanel:
        dock = self.all[name] = QDockWidget(title, self._window)
        dock.setObjectName(name)
        dock.setWidget(scrolling(panel) if scrolls else panel)
        dock.visibilityChanged.connect(panel.set_in_front)
        return panel

    def arrange(self) -> None:
        """The layout of a first start."""
        window, docks = self._window, self.all
        window.setCorner(Qt.Corner.BottomLeftCorner, _Area.LeftDockWidgetArea)
        window.setCorner(Qt.Corner.BottomRightCorner, _Area.RightDockWidgetArea)
        for dock in docks.values():
            dock.setFloating(False)
            window.removeDockWidget(dock)
        for area, stacks in _LAYOUT.items():
            for first, *others in stacks:
                window.addDockWidget(area, docks[first])
                for name in others:
                    window.tabifyDockWidget(docks[first], docks[name])
                for name in (first, *others):
                    docks[name].show()
                docks[first].raise_()
        self.set_sizes()

    def set_sizes(self) -> None:
        width, height = self._window.width(), self._window.height()
        widths = {"switches": 262, "vertex": max(round(0.3 * width), 380), "drift": 340}
        widths["tilt_histogram"] = widths["drift"]
        heights = {"switches": height - 410, "overlays": 300, "drift": round(0.28 * height)}
        heights |= {"vertex": 330, "rows": height - 440}
        for sizes, orientation in ((widths, _WIDE), (heights, _TALL)):
            self._window.resizeDocks(
                [self.all[n] for n in sizes], list(sizes.values()), orientation
            )

    def reveal(self, name: str) -> None:
        self.all[name].show()
        self.all[name].raise_()
