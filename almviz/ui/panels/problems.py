"""What went wrong in this branch."""

from PySide6.QtWidgets import QVBoxLayout

from almviz.core.analysis.frame_queries import LOADING
from almviz.core.base.problem import INPUT_KINDS, START_KINDS, Problem, ProblemKind
from almviz.core.player.status import measuring_note
from almviz.core.why.symptom import HasProblem
from almviz.ui.panels.panel import Panel
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import Paragraphs, placeholder, tooltip
from almviz.ui.widgets.why_button import ButtonBeside, shrink_button, stacked, why_button

_NONE = (
    "None so far. Mistakes in the set-up, anything that goes through a surface, overstretch, "
    "motion that the forces do not explain, and energy from nowhere are listed here."
)


def _story(problem: Problem) -> str:
    """Say what and where. The inspector has the rest."""
    if problem.kind == ProblemKind.SCENE:
        return problem.text
    heading = problem.summary
    if problem.frames > 1:
        heading += f" to {problem.last} ({problem.frames}×)"
    if problem.vertex is not None and problem.kind not in START_KINDS:
        heading += f", vertex {problem.vertex}"
    return f"{heading}."


class ProblemsPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.listing, self.note = Paragraphs(self._go_to), placeholder()
        self.listing.setItemDelegate(ButtonBeside(self.listing))
        self.listing.setToolTip(
            tooltip("The grave ones are red. Click one to go there, and to read about it.")
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.listing, 1)
        layout.addWidget(self.note)

    def refresh(self) -> None:
        status, palette = self.session.status, self.session.palette
        self.listing.show_lines(
            [(_story(p), palette.error if p.is_grave else palette.warning) for p in status.problems]
        )
        for line, problem in enumerate(status.problems):
            self._offer_why(line, is_offered=problem.kind not in INPUT_KINDS)
        none = LOADING if status.frame.is_loading else _NONE
        self.note.setText(measuring_note(status) or ("" if status.problems else none))
        self.note.setVisible(bool(self.note.text()))
        self.listing.setVisible(bool(status.problems))

    def _offer_why(self, line: int, *, is_offered: bool) -> None:
        """A warning about the scene has no frame, so no run can show or cure it."""
        item = self.listing.item(line)
        if not is_offered:
            self.listing.removeItemWidget(item)
        elif not self.listing.itemWidget(item):
            session = self.session
            shrink = shrink_button(
                lambda: session.cut_asked.emit(session.status.problems[line]),
                lambda: session.reduction_asked.emit(session.status.problems[line]),
            )
            self.listing.setItemWidget(
                item, stacked(why_button(lambda: self._ask_why(line)), shrink)
            )

    def _ask_why(self, line: int) -> None:
        self.session.why_asked.emit(HasProblem(self.session.status.problems[line].kind))

    def _go_to(self, line: int) -> None:
        self.session.go_to(self.session.status.problems[line])
