"""A comparison: its runs on one clock."""

import functools
import html
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import (
    QApplication,
    QHBoxLayout,
    QScrollArea,
    QTabWidget,
    QTextBrowser,
    QWidget,
)

from almviz.core.study import summary
from almviz.core.study.comparison import Comparison, RunAtTime
from almviz.report.pages import write_comparison
from almviz.ui.widgets.controls import placeholder, split
from almviz.ui.widgets.dialogs import with_progress
from almviz.ui.widgets.edge_on import EdgeOnDiagram
from almviz.ui.widgets.graph import Graph, add_plot_menu
from almviz.ui.widgets.movie_form import MovieChoice, MovieForm
from almviz.ui.widgets.scrubber import Scrubber
from almviz.ui.windows.study.base import Debug, StudyWindow
from almviz.ui.windows.study.compare_views import DriftView, GridView, LedgerCard, RunCard, TopView
from almviz.view.camera import Preset
from almviz.view.movie import plan_movie, save_movie
from almviz.view.options import Scope, ViewOptions
from almviz.view.palette import RUN_COLOURS


def _html_table(table: summary.Table, muted: str, *, with_links: bool) -> str:
    lines = []
    for number, line in enumerate(table):
        cells = list(map(html.escape, line))
        if number and with_links:
            cells[0] = f'<span style="color:{RUN_COLOURS[number - 1]}">━</span> {cells[0]}'
            cells.append(f'<a href="run:{number - 1}">open</a>')
        style = "padding-right:12px" + ("" if number else f";color:{muted}")
        lines.append("".join(f'<td style="{style}">{cell}</td>' for cell in cells))
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


class CompareWindow(StudyWindow):
    def __init__(self, comparison: Comparison, options: ViewOptions, debug: Debug) -> None:
        super().__init__("Compare", QSize(1500, 920), options.palette, comparison.files)
        self.comparison, self._debug = comparison, debug
        overlays = options.overlays - {"row_forces", "net_forces"}  # each would have its own scale
        scope = Scope.ALL if options.scope == Scope.ALL else Scope.LOADED
        self._options = ViewOptions(overlays=overlays, scope=scope, theme=options.theme)
        self.is_ready, self._share_done = False, 0.0
        self._asked: float | None = None  # the time that the worker last went to
        self._newest: tuple[float, list[RunAtTime]] | None = None
        self.shown: tuple[float, list[RunAtTime]] | None = None
        self.setCentralWidget(placeholder("Running… Close the window to stop."))
        self.expect_3d_view()
        self.export_menu.setEnabled(False)
        self.remark.setText(" ".join(comparison.warnings))
        if not comparison.compared_runs:
            set_progress = functools.partial(setattr, self, "_share_done")
            self.worker.send(functools.partial(comparison.compute, set_progress))

    def poll(self) -> None:
        if not self.is_ready:
            self.progress.setValue(round(100 * self._share_done))
            if not self.comparison.compared_runs:
                return
            self._build()
        time, is_idle = self.scrubber.time, not self.worker.is_busy
        newest = self._newest
        if is_idle and time != self._asked:
            self._asked = time
            self.worker.send(lambda _: setattr(self, "_newest", (time, self._runs_at(time))))
        if newest is not self.shown:
            self.shown = newest
            self._draw()

    def write_report(self, path: Path, notes: str) -> None:
        comparison = self.comparison
        picture = self.views.picture_of(self._runs_at(comparison.seconds), 1.25)
        write_comparison(path, comparison, self._runs_at(comparison.inspect_at), picture, notes)

    def save_movie(self, path: Path, choice: MovieChoice) -> None:
        self.scrubber.set_playing(False)
        frame = self.comparison.frame_seconds
        movie = plan_movie(path, choice.first * frame, choice.last * frame, frame, choice.speed)
        times = with_progress(self, "Drawing the runs…", movie.times)
        save_movie(
            movie, (self.views.picture_of(self._runs_at(t), size=choice.size) for t in times)
        )
        self.remark.setText(f"Saved {path}.")

    def closeEvent(self, event: QCloseEvent) -> None:
        super().closeEvent(event)
        if self.is_ready:
            self.is_ready = False
            self.scrubber.set_playing(False)
            self.views.shut_down()

    def _runs_at(self, time: float) -> list[RunAtTime]:
        return [
            compared.at_time(time, self.worker.until_closed)
            for compared in self.comparison.compared_runs
        ]

    def _build(self) -> None:
        comparison, palette = self.comparison, self._options.palette
        rate = 1 / comparison.frame_seconds
        self.scrubber = Scrubber(self, palette, 1 / rate, round(comparison.seconds * rate))
        self.scrubber.go_to(round(comparison.inspect_at * rate))
        self.views, self.top = GridView(comparison, self._options), TopView(comparison, palette)
        self.drift = DriftView(
            comparison, palette, lambda time: self.scrubber.go_to(round(time * rate))
        )
        compared_runs = list(enumerate(comparison.compared_runs))
        self.edge_on_cards = [
            RunCard(k, compared, EdgeOnDiagram(), palette) for k, compared in compared_runs
        ]
        self.tilt_cards = [
            RunCard(k, compared, Graph(x_label="", y_label="Rows"), palette)
            for k, compared in compared_runs
        ]
        self.ledger_cards = [LedgerCard(k, compared, palette) for k, compared in compared_runs]

        self.tabs = QTabWidget(documentMode=True)
        self.tabs.addTab(self._table(), "What the numbers show")
        self.tabs.addTab(_side_by_side(self.edge_on_cards), "The vertex pushed sideways hardest")
        self.tabs.addTab(_side_by_side(self.tilt_cards), "Tilt histograms")
        self.tabs.addTab(_side_by_side(self.ledger_cards), "The ledger, along the drift")
        self.tabs.currentChanged.connect(lambda _: self._draw())
        plots = split(Qt.Orientation.Vertical, {self.top: 55, self.drift: 45})
        upper = split(Qt.Orientation.Horizontal, {self.views: 70, plots: 30})
        body = split(Qt.Orientation.Vertical, {upper: 66, self.tabs: 34})
        self.show_column({body: 1, self.scrubber: 0})
        self._fill_menus()
        self.progress.hide()
        self.is_ready = True

    def _table(self) -> QTextBrowser:
        comparison, muted = self.comparison, self._options.palette.muted
        conclusions = "".join(
            f"<li>{html.escape(line)}</li>" for line in summary.conclusions(comparison)
        )
        results = _html_table(summary.results_table(comparison), muted, with_links=True)
        partings = _html_table(summary.partings_table(comparison), muted, with_links=False)
        self.table = QTextBrowser(openLinks=False)
        self.table.setFrameShape(QTextBrowser.Shape.NoFrame)
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.table.setHtml(
            f"<table><tr><td>{results}</td>"
            f'<td style="padding-left:30px">{partings}</td></tr></table>'
            f"<ul>{conclusions}</ul>"
        )
        self.table.anchorClicked.connect(self._follow_link)
        return self.table

    def _fill_menus(self) -> None:
        export, comparison = self.export_menu, self.comparison
        export.setEnabled(True)
        self.movie_form = form = MovieForm(self, self.save_movie)
        last = round(comparison.seconds / comparison.frame_seconds)
        export.addAction("3D views as a &video or a GIF…", lambda: form.ask("comparison", last))
        add_plot_menu(export, "&Top view", self.top)
        add_plot_menu(export, "&Drift", self.drift)
        export.addAction("Copy the table as &Markdown", "Ctrl+Shift+C", self._copy_markdown)
        runs = self.menuBar().addMenu("&Open in the debugger")
        view = self.menuBar().addMenu("&View")
        for place, compared in enumerate(comparison.compared_runs):
            text = f"&{place + 1}: {compared.case.label.replace('&', '&&')}"
            runs.addAction(text, functools.partial(self._open, place))
        for key, preset in enumerate(Preset, 1):
            look = functools.partial(self.views.look, preset)
            view.addAction(f"{preset.capitalize()} view", str(key), look)

    def _copy_markdown(self) -> None:
        QApplication.clipboard().setText(summary.markdown(self.comparison))
        self.remark.setText("Copied the table as Markdown.")

    def _follow_link(self, link: QUrl) -> None:
        self._open(int(link.path()))

    def _open(self, place: int) -> None:
        self.scrubber.set_playing(False)
        compared = self.comparison.compared_runs[place]
        self._debug(compared.reopened(), self.scrubber.time)

    def _draw(self) -> None:
        if self.shown is None:
            return
        time, at_times = self.shown
        self.views.show_runs(at_times)
        self.top.show_time(time)
        self.drift.cursor_line.setValue(time)
        cards_by_tab: list[Sequence[RunCard]] = [
            [],
            self.edge_on_cards,
            self.tilt_cards,
            self.ledger_cards,
        ]
        for card, at_time in zip(cards_by_tab[self.tabs.currentIndex()], at_times, strict=False):
            card.show_run(at_time)


def _side_by_side(cards: Sequence[RunCard]) -> QScrollArea:
    strip, area = QWidget(), QScrollArea(widgetResizable=True)
    strip.setObjectName("panel")
    layout = QHBoxLayout(strip)
    layout.setContentsMargins(0, 0, 0, 0)
    for card in cards:
        layout.addWidget(card, 1)
    area.setWidget(strip)
    return area
