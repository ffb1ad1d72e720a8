"""The timeline: drag it to scrub. It marks switch changes, problems, notes and other branches."""

from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QComboBox, QSizePolicy, QToolBar, QToolTip, QWidget

from almviz.core.base.number_text import MEGABYTE, round_up
from almviz.core.frames.events import listed_events, pulled_spans
from almviz.core.frames.notes import Log
from almviz.core.player.status import time_span
from almviz.record.wording import counted
from almviz.solver.arrays import Floats
from almviz.ui.session.actions import Actions
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import label, tooltip

_EDGE, _TRACK_Y, _NEAR = 14, 13, 5  # px
_LOG_TOP, _LOG_BOTTOM = _TRACK_Y + 3, _TRACK_Y + 8  # px between which a log's tick is drawn
_MOST_LOG_LINES = 5  # in a tooltip
_TICK_SPACING = 70  # px at least


class TimeStrip(QWidget):
    """The strip that shows a branch's frames, events and problems along time."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Timeline")
        self._pressed_at = QPointF()
        self._logs: tuple[Log, ...] = ()
        self._log_frames = np.empty(0, int)
        session.changed.connect(self.update)

    def sizeHint(self) -> QSize:
        return QSize(300, 20 + self.fontMetrics().height())

    def x_of(self, time: Any) -> Any:
        start, end = time_span(self._session.status)
        return _EDGE + (self.width() - 2 * _EDGE) * (time - start) / (end - start)

    def frame_under(self, x: float) -> int:
        status = self._session.status
        start, end = time_span(status)
        share = (x - _EDGE) / (self.width() - 2 * _EDGE)
        return status.series.frame_at(start + share * (end - start))

    def _log_places(self) -> Floats:
        """The x of each log."""
        status = self._session.status
        if self._logs != status.logs:
            self._logs = status.logs
            self._log_frames = np.array([log.frame for log in status.logs], int)
        return np.asarray(self.x_of(status.series["time"].take(self._log_frames, mode="clip")))

    def _logs_near(self, x: float) -> list[Log]:
        """Those of the nearest frame that has any, if that is close to x."""
        distances = np.abs(self._log_places() - x)
        nearest = np.flatnonzero(distances <= distances.min(initial=_NEAR))
        return [self._logs[line] for line in nearest]

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.position()
        self.mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        """A click on a log's tick goes to its frame, and to its vertex."""
        place = event.position()
        is_click = (place - self._pressed_at).manhattanLength() < _NEAR
        if is_click and place.y() >= _LOG_TOP and (logs := self._logs_near(place.x())):
            self._session.go_to_log(next((log for log in logs if log.vertex is not None), logs[0]))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._session.player.seek(self.frame_under(event.position().x()))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            status, x = self._session.status, event.pos().x()
            times = status.series["time"]
            lines = [f"Frame {self.frame_under(x)}. Drag to scrub."]
            events = listed_events(status.events)
            lines += [e.story for e in events if abs(self.x_of(e.time) - x) <= _NEAR]
            lines += [
                problem.summary
                for problem in status.problems
                if self.x_of(times[problem.first]) - _NEAR
                <= x
                <= self.x_of(times[problem.last]) + _NEAR
            ]
            lines += [
                f"{note.place}: {note.text}"
                for note in status.notes
                if abs(self.x_of(times[note.frame]) - x) <= _NEAR
            ]
            logs = self._logs_near(x)
            lines += [f"{log.place}: {log.text[:200]}" for log in logs[:_MOST_LOG_LINES]]
            if more := len(logs[_MOST_LOG_LINES:]):
                lines.append(f"And {counted(more, 'more line')}.")
            QToolTip.showText(event.globalPos(), tooltip(*lines), self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        status, palette, y = self._session.status, self._session.palette, _TRACK_Y
        times, span = status.series["time"], time_span(status)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)

            def bar(start: float, end: float, height: float, colour: str, width: float) -> None:
                painter.setPen(QPen(QColor(colour), width, c=Qt.PenCapStyle.RoundCap))
                left = self.x_of(start)
                painter.drawLine(
                    QPointF(left, height), QPointF(max(self.x_of(end), left + 0.5), height)
                )

            if zoomed := self._session.zoomed_times:
                left, right = map(self.x_of, zoomed)
                painter.fillRect(QRectF(left, 0, right - left, 2 * y), QColor(palette.window))
            bar(*span, y, palette.border, 5)
            longest = max(
                (branch.series["time"][-1] for branch in status.branches), default=span[0]
            )
            bar(span[0], longest, y, palette.ghost, 2)
            bar(span[0], times[-1], y, palette.accent, 5)
            for problem in reversed(status.problems):  # The gravest is drawn on top.
                colour = palette.error if problem.is_grave else palette.warning
                bar(times[problem.first], times[problem.last], y - 7, colour, 3)
            for start, end in pulled_spans(status.events, status.inputs, times[-1]):
                bar(start, end, y, palette.pull, 5)
            painter.setPen(QPen(QColor(palette.capped), 2, c=Qt.PenCapStyle.FlatCap))
            for x in np.unique(np.rint(self._log_places())).tolist():
                painter.drawLine(QPointF(x, _LOG_TOP), QPointF(x, _LOG_BOTTOM))
            self._paint_scale(painter, *span)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(palette.warning))
            for change in listed_events(status.events):
                x = self.x_of(change.time)
                painter.drawPolygon(
                    [QPointF(x, y - 1), QPointF(x - 5, y - 11), QPointF(x + 5, y - 11)]
                )
            painter.setPen(QPen(QColor(palette.note), 1.5))
            painter.setBrush(QColor(palette.note))
            for note in status.notes:  # Each is a flag on a pole.
                x = self.x_of(times[note.frame])
                painter.drawLine(QPointF(x, y), QPointF(x, y - 12))
                painter.drawRect(QRectF(x, y - 12, 8, 5))
            painter.setPen(QPen(QColor(palette.accent), 2))
            painter.setBrush(QColor(palette.trial if status.frame.inside else palette.panel))
            painter.drawEllipse(QPointF(self.x_of(status.frame.time), y), 5.5, 5.5)

    def _paint_scale(self, painter: QPainter, start: float, end: float) -> None:
        painter.setPen(QColor(self._session.palette.muted))
        step = round_up((end - start) * _TICK_SPACING / max(self.width(), 1))
        for time in np.arange(step * np.ceil(start / step - 1e-6), end + 1e-6 * step, step):
            text = f"{time + 0.0:.10g} s"
            width = self.fontMetrics().horizontalAdvance(text) + 2
            left = min(max(self.x_of(time) - width / 2, 0), self.width() - width)
            painter.drawText(QRectF(left, _TRACK_Y + 6, width, self.height()), text)


class TimelineBar(QToolBar):
    """The bottom toolbar: the choice of branch, the track, and the memory that history uses."""

    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__("Timeline", movable=False)
        self.setObjectName("timeline")
        self.toggleViewAction().setVisible(False)
        self._session = session
        self.branches = QComboBox()
        self.branches.setFixedWidth(250)
        self.branches.activated.connect(self._go_to_branch)
        self._listed: list[tuple[int, str]] = []
        self.track, self.memory = TimeStrip(session), label(style="muted")
        self.memory.setToolTip(tooltip("Run > Memory for history sets the budget."))
        self.memory.setMinimumWidth(self.fontMetrics().horizontalAdvance("1000 MB in memory"))
        self.memory.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.addWidget(label("Branch ", "muted"))
        self.addWidget(self.branches)
        self.addActions([actions["rename"], actions["delete"]])
        self.addWidget(self.track)
        self.addWidget(self.memory)
        session.changed.connect(self.refresh)

    def refresh(self) -> None:
        status = self._session.status
        self.memory.setText(f"{status.history_bytes / MEGABYTE:.0f} MB in memory")
        if self.branches.view().isVisible():
            return
        listed = [(branch.number, branch.name) for branch in status.branches]
        if listed != self._listed:
            self._listed = listed
            self.branches.clear()
            for number, name in listed:
                self.branches.addItem(name, number)
            self.branches.view().setMinimumWidth(
                min(self.branches.view().sizeHintForColumn(0), 600)
            )
        self.branches.setCurrentIndex(self.branches.findData(status.branch))
        hint = "Changing a switch on an earlier frame starts a branch."
        self.branches.setToolTip(tooltip(self.branches.currentText(), hint))

    def _go_to_branch(self, place: int) -> None:
        number = self.branches.itemData(place)
        self._session.player.act(lambda run, checkpoint: run.go_to_branch(number, checkpoint))
