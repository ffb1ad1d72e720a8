"""The line above the 3D view: what went wrong, what is going on, or what to try."""

from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from almviz.core.analysis.problems import pressing_problems
from almviz.core.base.problem import INPUT_KINDS, START_KINDS, Problem
from almviz.core.makers.adapters import FIRST_STEP
from almviz.core.player.status import Status, measuring_note
from almviz.core.why.symptom import HasProblem
from almviz.ui.bars.unit_offer import UnitOffer
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import restyle, tooltip
from almviz.ui.widgets.key_names import with_modifier
from almviz.ui.widgets.why_button import WHY_HELP, shrink_button


class _Message(NamedTuple):
    text: str
    level: str
    problem: Problem | None = None  # the one that it is about


def _problem_message(status: Status) -> _Message | None:
    frame = status.frame
    if not (pressing := pressing_problems(status.problems, frame.index)):
        return _Message(frame.caveat, "warning") if frame.caveat else None
    gravest, *others = pressing
    if gravest.kind in START_KINDS and frame.index == 0:
        sentences = [problem.text for problem in status.problems if problem.kind in START_KINDS]
        others = [problem for problem in others if problem.kind not in START_KINDS]
    else:
        sentences = [f"{gravest.summary}.", gravest.text]
    if others:
        sentences.append(f"Also: {'; '.join(problem.title.lower() for problem in others)}.")
    if frame.caveat and not frame.has_blown_up:
        sentences.append(frame.caveat)
    return _Message(" ".join(sentences), "error" if gravest.is_grave else "warning", gravest)


def _hint(session: Session) -> str:
    status, frame = session.status, session.status.frame
    is_at_end = frame.index == status.series.frames - 1
    if (pull := status.inputs.pull) and is_at_end and not status.playing:
        return f"A spring pulls vertex {pull.vertex} from the next step. Space plays. Esc lets go."
    if status.playing and status.scene.other_solver and status.series.frames == 1:
        return f"Waiting for {status.scene.solver_name}'s first frame. {FIRST_STEP}"
    if frame.provenance:
        return f"{measuring_note(status)} {frame.provenance}".strip()
    if session.options.tool and frame.index == 0:
        return "Add bodies, drag their handles, and choose their materials. Space plays."
    hint = ""
    if not (is_at_end or status.playing):
        hint = "Changing a switch here starts a branch, and keeps the old future."
    elif frame.index == 0:
        hint = "Space plays."
        if session.options.vertex is None:
            hint += f" Click a vertex to read its rows; {with_modifier('Ctrl', 'drag')} pulls it."
    return f"{status.scene.look_for} {hint}".strip() or status.scene.title


def _message(session: Session) -> _Message:
    """Choose the most pressing text."""
    status = session.status
    if error := status.error or session.file_error:
        return _Message(error, "error", next((p for p in status.problems if p.text == error), None))
    if session.remark:
        return _Message(session.remark, "info")
    if session.preparing and not status.can_step:
        return _Message(session.preparing, "warning")
    about_problem = _problem_message(status)
    if status.says_why_paused and about_problem and about_problem.level == "error":
        return about_problem._replace(text=f"{about_problem.text} {status.note}")
    if status.note:
        return _Message(status.note, "info")
    if inside := status.frame.inside:
        return _Message(f"Phase {inside.number} of {inside.count}: {inside.label}", "info")
    return about_problem or _Message(_hint(session), "info")


class Banner(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("banner")
        self._label = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self._label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._label.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.go_there = QPushButton("Go there")
        self.go_there.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.go_there.setToolTip(tooltip("To the problem's first frame, and its vertex."))
        self.go_there.clicked.connect(self._go_there)
        self.why = QPushButton("Why?")
        self.why.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.why.setToolTip(tooltip(WHY_HELP))
        self.why.clicked.connect(self._ask_why)
        self.shrink = shrink_button(
            lambda: session.cut_asked.emit(self._problem),
            lambda: session.reduction_asked.emit(self._problem),
        )
        self.shrink.setSizePolicy(self.why.sizePolicy())
        buttons = QGridLayout()
        buttons.setSpacing(1)
        for button in (self.go_there, self.why):
            button.setStyleSheet("padding: 2px 8px")
        buttons.addWidget(self.go_there, 0, 0, 1, 2)
        buttons.addWidget(self.why, 1, 0)
        buttons.addWidget(self.shrink, 1, 1)
        self.units, self._layout = UnitOffer(session), (layout := QHBoxLayout())
        column = QVBoxLayout(self)
        column.setContentsMargins(8, 3, 8, 3)
        column.setSpacing(2)
        column.addLayout(layout)
        column.addWidget(self.units)
        layout.setSpacing(6)
        layout.addWidget(self._label, 1)
        layout.addLayout(buttons)
        # Two lines always, so that a passing warning does not resize the view below.
        lines = self.fontMetrics().lineSpacing()
        self._label.setMinimumHeight(2 * lines + 5)
        self._label.setMaximumHeight(5 * lines + 5)
        self._session, self.is_pressing = session, False
        self._problem: Problem | None = None
        session.changed.connect(self.refresh)

    def add_beside_text(self, widget: QWidget) -> None:
        self._layout.insertWidget(1, widget, 3)

    def text(self) -> str:
        return self._label.text()

    def refresh(self) -> None:
        text, level, self._problem = _message(self._session)
        self._label.setText(text)
        self.is_pressing = level != "info" or bool(
            self._session.remark or self._session.status.note
        )
        self.setToolTip(
            tooltip(text) if level != "info" or self._session.remark else ""
        )  # It may not all fit.
        self.go_there.setVisible(self._problem is not None and self._problem.vertex is not None)
        self.why.setVisible(self._problem is not None and self._problem.kind not in INPUT_KINDS)
        self.shrink.setVisible(not self.why.isHidden())
        for widget in (self, self._label):
            restyle(widget, "level", level)

    def _go_there(self) -> None:
        if self._problem:
            self._session.go_to(self._problem)

    def _ask_why(self) -> None:
        if self._problem:
            self._session.why_asked.emit(HasProblem(self._problem.kind))
