"""The panels, and what each must have to say before it opens by itself."""

from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMainWindow

from almviz.core.scene.switch_text import solver_table
from almviz.solver.settings.named_settings import DRIFT_STUDY, SETTING
from almviz.ui.panels.arrangement import Arrangement, Dock
from almviz.ui.panels.bodies import BodiesPanel
from almviz.ui.panels.breakpoints import BreakpointsPanel
from almviz.ui.panels.build import BuildPanel
from almviz.ui.panels.console import ConsolePanel
from almviz.ui.panels.convergence import ConvergencePlot
from almviz.ui.panels.followed import FollowedPlot
from almviz.ui.panels.inspector import Inspector
from almviz.ui.panels.ledger import LedgerPlot
from almviz.ui.panels.logs import LogsPanel
from almviz.ui.panels.measures import DriftPlot, MeasurePlot, TiltPlot
from almviz.ui.panels.notes import NotesPanel
from almviz.ui.panels.overlays import OverlaysPanel
from almviz.ui.panels.panel import Panel
from almviz.ui.panels.problems import ProblemsPanel
from almviz.ui.panels.rows import AllRowsPanel, RowsPanel
from almviz.ui.panels.stopped import StoppedPanel
from almviz.ui.panels.switches import SwitchesPanel
from almviz.ui.panels.tilt_histogram import TiltHistogram
from almviz.ui.panels.timing import TimingPanel
from almviz.ui.panels.vertex_history import HistoryPlot
from almviz.ui.session.actions import Actions
from almviz.ui.session.building import Builder
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import scrolling

AnyPanel = TypeVar("AnyPanel", bound=Panel)


class Docks(Arrangement):
    """Creates every panel in its dock. `all` has the docks by name."""

    def __init__(
        self, window: QMainWindow, session: Session, builder: Builder, actions: Actions
    ) -> None:
        self._window, self._session, self.all, add = window, session, {}, self._add
        self.inspector = inspector = add("vertex", "Inspector", Inspector(session, actions))
        self.vertex, self.row, self.body = inspector.vertex, inspector.row, inspector.body
        self.switches = add("switches", "Switches", SwitchesPanel(session), scroll_width=245)
        self.overlays = add("overlays", "Overlays", OverlaysPanel(session), scroll_width=225)
        self.build = add("build", "Build", BuildPanel(session, builder, actions), scroll_width=400)
        bodies = BodiesPanel(session, actions["isolate"], actions["show all"], actions["section"])
        self.bodies = add("bodies", "Bodies", bodies, scroll_width=225)
        self.problems = add("problems", "Problems", ProblemsPanel(session))
        self.breakpoints = add("breakpoints", "Breakpoints", BreakpointsPanel(session))
        self.notes = add("notes", "Notes", NotesPanel(session))
        self.rows = add("rows", "Contact rows of the vertex", RowsPanel(session, actions["follow"]))
        self.all_rows = add("all_rows", "All contact rows", AllRowsPanel(session))
        self.stopped = add("stopped", "Vertices held back", StoppedPanel(session))
        self.console = add("console", "Python", ConsolePanel(session))
        self.timing = add("timing", "Time of a step", TimingPanel(session))
        self.logs = add("logs", "The solver's log", LogsPanel(session))
        self.history = add(
            "history", "History of the vertex", HistoryPlot(session, actions["keep"])
        )
        self.drift = add("drift", "Drift", DriftPlot(session))
        self.measure = add("measure", "Any measure", MeasurePlot(session))
        self.ledger = add("ledger", "Momentum", LedgerPlot(session))
        self.followed = add("followed", "Row in time", FollowedPlot(session))
        self.tilt_histogram = add("tilt_histogram", "Tilt of n and d", TiltHistogram(session))
        self.tilt = add("tilt", "Tilt in time", TiltPlot(session))
        self.convergence = add("convergence", "Convergence", ConvergencePlot(session))
        super().__init__(window, self.all)
        self._scene: object = None
        self._is_of_study = False
        session.changed.connect(self._offer_panels)
        actions["deselect"].triggered.connect(self._offer_vertex_panels)
        inspector.has_news.connect(self._raise_inspector)
        self.arrange()

    def _add(self, name: str, title: str, panel: AnyPanel, *, scroll_width: int = 0) -> AnyPanel:
        """Put a panel in a new dock. Given `scroll_width`, its least width in px, it scrolls."""
        dock = self.all[name] = Dock(title, self._window)
        dock.setObjectName(name)
        dock.setWidget(scrolling(panel, scroll_width) if scroll_width else panel)
        dock.visibilityChanged.connect(panel.set_in_front)
        return panel

    def reset(self) -> None:
        self.arrange()
        self._offer_panels()

    def inspect(self, page: str) -> None:
        self.reveal("vertex")
        self.inspector.show_page(page)

    def _raise_inspector(self) -> None:
        """While a scene is built, its own panel shows the selected body."""
        if not (self._session.options.tool and self.inspector.page == "Body"):
            self.all["vertex"].raise_()

    def _offer_vertex_panels(self) -> None:
        """They resize the 3D view. So they wait for a pause, and stay after a click that misses."""
        vertex, rows = self._session.options.vertex, self._session.status.frame.rows
        if vertex is None or (rows is not None and len(rows.of_vertex(vertex))):
            self.offer("rows", vertex is not None)
        self.offer("history", bool(self._session.options.traced))

    def _offer_panels(self) -> None:
        status, options = self._session.status, self._session.options
        count = len(status.problems)
        self.all["problems"].setWindowTitle(f"Problems ({count})" if count else "Problems")
        if not self._window.isVisible():
            return
        if QApplication.mouseButtons() != Qt.MouseButton.NoButton:
            return  # The 3D view must not change its size in the midst of a drag.
        if status.scene is not self._scene:
            self._scene = status.scene
            self._offer_vertex_panels()
            setting = solver_table(status.scene.settings).get(SETTING)
            self._is_of_study = setting == DRIFT_STUDY and not status.scene.other_solver
        for name in ("drift", "tilt_histogram"):
            self.offer(name, self._is_of_study)
        # In the study's scenes it would cover the drift. The banner names the gravest anyway.
        is_grave = any(problem.is_grave for problem in status.problems)
        self.offer("problems", bool(count), in_front=is_grave and not self._is_of_study)
        self.offer("notes", bool(status.notes), in_front=False)
        self.offer("breakpoints", bool(status.breakpoints), in_front=False)
        self.offer("logs", bool(status.logs))
        if options.vertex is not None and not (status.inputs.pull or status.playing):
            self._offer_vertex_panels()
        self.offer("followed", status.followed is not None)
        for name in ("stopped", "convergence"):
            self.offer(name, status.frame.inside is not None)
        self.set_sizes()
