"""An inquiry: the fault, what the run shows, and the trials as they come in."""

import contextlib
import html
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QColor
from PySide6.QtWidgets import (
    QApplication,
    QHBoxLayout,
    QPushButton,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from almviz.core.makers.tuning import Changes
from almviz.core.player.worker import Check, Patience
from almviz.core.why import answer
from almviz.core.why.evidence import evidence
from almviz.core.why.finding import Finding
from almviz.core.why.inquiry import Inquiry
from almviz.core.why.trials import Effect, Trial
from almviz.record.errors import AlmvizError
from almviz.report.run_pages import write_inquiry
from almviz.ui.widgets.controls import Choices, Listing, label, placeholder, split, tooltip
from almviz.ui.widgets.dialogs import show_error
from almviz.ui.windows.study.base import StudyWindow
from almviz.ui.windows.study.fault_view import FaultView
from almviz.view.options import ViewOptions

TrialOpeners = dict[str, Callable[[Changes], None]]  # by the words that offer each


def _section(heading: str, sentences: list[str]) -> str:
    items = "".join(f'<li style="margin-bottom:3px">{html.escape(s)}</li>' for s in sentences)
    return f'<b>{heading}</b><ul style="margin:3px 0 8px -22px">{items}</ul>' if items else ""


class WhyWindow(StudyWindow):
    def __init__(self, inquiry: Inquiry, options: ViewOptions, openers: TrialOpeners) -> None:
        super().__init__(f"Why? {inquiry.title}", QSize(1180, 720), options.palette, inquiry.files)
        self.inquiry, self._options, self._openers = inquiry, options, openers
        self.view: FaultView | None = None
        self.trials: list[Trial] = []  # as the table has them
        self._share_found, self._evidence = 0.0, ""
        self._seen: tuple[object, ...] = ()
        self._just_opened = QTimer(self, singleShot=True)
        self.waiting = placeholder("Running, to look for the symptom… Close the window to stop.")
        self.setCentralWidget(self.waiting)
        self.expect_3d_view()
        self.export_menu.setEnabled(False)
        self.export_menu.addAction("Copy the answer as &Markdown", "Ctrl+Shift+C", self._copy)
        self._search()

    def poll(self) -> None:
        is_busy = self.worker.is_busy  # It is read first, so that no last trial is missed.
        finding, search = self.inquiry.finding, self.inquiry.search
        if not finding:
            self.progress.setValue(round(100 * self._share_found))
            if self.error:
                self.waiting.setText(self.error)
            return
        if not self.view:
            self._build(finding)
        if (now := (is_busy, search and search.done)) == self._seen:
            return
        self._seen = now
        self._show_answer(is_busy=is_busy)
        self.progress.setVisible(is_busy)
        has_more = bool(search and search.untried) and not is_busy  # While busy, a click stops it.
        self.stop.setVisible(bool(search and not search.is_complete) or has_more)
        self.stop.setText("Try every switch" if has_more else "Stop" if is_busy else "Go on")
        self.remark.setText(f"Trying: {search.stage}…" if is_busy and search else "")
        if search:
            self.progress.setRange(0, search.planned)
            self.progress.setValue(search.done)
            self._show_trials(search.ranked())

    def write_report(self, path: Path, notes: str) -> None:
        assert self.view
        assert self.inquiry.finding
        write_inquiry(path, self.inquiry, self.inquiry.finding, self.view.picture, notes)

    def closeEvent(self, event: QCloseEvent) -> None:
        super().closeEvent(event)
        if self.view:
            self.view.shut_down()
            self.view = None

    def _search(self) -> None:
        def work(checkpoint: Check) -> None:
            self.inquiry.find(checkpoint, lambda share: setattr(self, "_share_found", share))
            with contextlib.closing(self.inquiry.run(checkpoint=checkpoint)) as runs:
                for _ in runs:
                    pass

        self.worker.send(work, Patience.UNTIL_INTERRUPTED)

    def _stop_or_go_on(self) -> None:
        if self.worker.is_busy:
            self.worker.interrupt()
        else:
            if (search := self.inquiry.search) and search.untried:
                search.widen()
            self._search()

    def _build(self, finding: Finding) -> None:
        self.headline = label(answer.headline(self.inquiry, finding), "strong", wrap=True)
        self.headline.setContentsMargins(10, 8, 10, 6)
        self._evidence = _section(
            "What the run shows", evidence(finding) if finding.symptom else []
        )
        self.text = QTextBrowser()
        self.text.setFrameShape(QTextBrowser.Shape.NoFrame)
        self.text.document().setDocumentMargin(10)
        self.view = FaultView(finding, self._options.theme)
        self.table = Listing(answer.COLUMNS, self._open)
        self.table.setStyleSheet("QTreeView::item { padding: 1px 14px 1px 4px }")
        self.table.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.opening = Choices(list(self._openers), lambda _: None, "")
        self.stop = QPushButton()
        self.stop.setToolTip(tooltip("The trials that have finished are kept."))
        self.stop.clicked.connect(self._stop_or_go_on)
        report = QPushButton("Report…")
        report.setToolTip(tooltip("One HTML file, with the answer, the picture and the plots."))
        report.clicked.connect(self.ask_for_report)

        header, trials = QHBoxLayout(), QWidget()
        header.setContentsMargins(6, 4, 8, 2)
        header.addWidget(label("A click opens a trial"))
        header.addWidget(self.opening)
        header.addStretch()
        header.addWidget(self.stop)
        header.addWidget(report)
        column = QVBoxLayout(trials)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(header)
        column.addWidget(self.table, 1)
        upper = split(Qt.Orientation.Horizontal, {self.text: 54, self.view: 46})
        body = split(Qt.Orientation.Vertical, {upper: 60, trials: 40})
        trials.setVisible(self.inquiry.search is not None)

        self.show_column({self.headline: 0, body: 1})
        self.export_menu.setEnabled(True)
        self.progress.setFormat("%v of %m runs")

    def _show_answer(self, *, is_busy: bool) -> None:
        sentences = answer.answer(self.inquiry) if is_busy else answer.final_answer(self.inquiry)
        if is_busy and not sentences and self.inquiry.search:
            sentences = ["The trials are running."]
        bar = self.text.verticalScrollBar()
        place = bar.value()
        heading = "What changes it, so far" if is_busy else "What changes it"
        causes = answer.cause_sentences(self.inquiry)
        code = html.escape("\n".join(answer.code_of(self.inquiry)))
        self.text.setHtml(
            _section(answer.cause_heading(self.inquiry), causes)
            + (f'<pre style="margin:0 0 8px 18px; white-space:pre-wrap">{code}</pre>' * bool(code))
            + _section(heading, sentences)
            + self._evidence
        )
        bar.setValue(place)

    def _show_trials(self, trials: list[Trial]) -> None:
        search, palette = self.inquiry.search, self._options.palette
        assert search
        self.trials = trials
        self.table.show_lines([tuple(answer.table_line(search, trial)) for trial in trials])
        colours = {Effect.CURES: palette.accent, Effect.NO_EFFECT: palette.muted}
        for number, trial in enumerate(trials):
            if item := self.table.topLevelItem(number):
                for column in range(self.table.columnCount()):
                    item.setForeground(column, QColor(colours.get(trial.effect, palette.text)))

    def _open(self, line: int) -> None:
        if self._just_opened.isActive():  # One click can come both as a click and as a choice.
            return
        self._just_opened.start(0)
        open_trial = self._openers[self.opening.currentText()]
        try:
            open_trial(self.trials[line].changes)
        except AlmvizError as error:
            show_error(self, "Cannot open the trial", str(error))

    def _copy(self) -> None:
        assert self.inquiry.finding
        QApplication.clipboard().setText(answer.markdown(self.inquiry, self.inquiry.finding))
        self.remark.setText("Copied the answer as Markdown.")
