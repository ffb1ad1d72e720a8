"""The inspector: it shows what was selected last: a problem, a body, a vertex or a row."""

import functools

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QTabWidget, QVBoxLayout

from almviz.core.analysis.body_facts import body_facts
from almviz.core.base.problem import INPUT_KINDS, START_KINDS, Problem
from almviz.core.scene.scene import Scene
from almviz.core.why.symptom import HasProblem
from almviz.ui.panels.body_editor import BodyEditor
from almviz.ui.panels.panel import Panel
from almviz.ui.panels.row_card import RowCard
from almviz.ui.panels.vertex import VertexPanel
from almviz.ui.session.actions import Actions
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import NamedValues, button, label, restyle, scrolling, text_button
from almviz.ui.widgets.why_button import WHY_HELP, shrink_button

_LEAST_WIDTH = 375  # px


@functools.lru_cache(maxsize=4)
def _facts(scene: Scene, number: int) -> str:
    return ". ".join(body_facts(scene, number)) + "."


class BodyCard(Panel):
    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__(session)
        self.name, self.facts = label(style="strong", wrap=True), label(style="muted", wrap=True)
        self.editor, header, layout = BodyEditor(session), QHBoxLayout(), QVBoxLayout(self)
        header.addWidget(self.name, 1)
        for name in ("hide", "fade", "isolate"):
            header.addWidget(button(actions[name]))
        layout.setContentsMargins(8, 6, 8, 4)
        layout.addLayout(header)
        layout.addWidget(self.facts)
        layout.addWidget(self.editor)
        layout.addStretch()

    def refresh(self) -> None:
        scene, chosen = self.session.status.edited_scene, self.session.options.bodies
        self.name.setText(", ".join(scene.bodies[number].name for number in chosen))
        hint = "Select a body to read it, and to change it from the next step on."
        self.facts.setText(_facts(scene, chosen[0]) if chosen else hint)
        self.editor.show_bodies(chosen)


class ProblemCard(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.title, self.text = label(style="muted", wrap=True), label(wrap=True)
        self.facts, self._problem = NamedValues(), list[Problem]()
        self.go_there = text_button(
            "Go there", "To its first frame, and its vertex.", lambda: session.go_to(*self._problem)
        )
        self.why = text_button(
            "Why?", WHY_HELP, lambda: session.why_asked.emit(HasProblem(self._problem[0].kind))
        )
        self.shrink = shrink_button(
            lambda: session.cut_asked.emit(*self._problem),
            lambda: session.reduction_asked.emit(*self._problem),
        )
        header, layout = QHBoxLayout(), QVBoxLayout(self)
        header.addWidget(self.title, 1)
        for widget in (self.go_there, self.why, self.shrink):
            header.addWidget(widget)
        layout.setContentsMargins(8, 6, 8, 4)
        layout.addLayout(header)
        layout.addWidget(self.facts)
        layout.addWidget(self.text)
        layout.addStretch()

    def refresh(self) -> None:
        if not (problem := self.session.problem):
            return
        self._problem, times = [problem], self.session.status.series["time"]
        self.title.setText(problem.title)
        restyle(self.title, "level", "error" if problem.is_grave else "")
        self.text.setText(problem.text)
        facts = {"The run is": "not sound" if problem.is_grave else "to be read with care"}
        if problem.kind not in (*START_KINDS, *INPUT_KINDS):
            facts["First frame"] = f"{problem.first}, at {times[problem.first]:.3f} s"
            facts["Frames with it"] = f"{problem.frames:,}, the last being {problem.last}"
        places = {"Body": problem.body, "Other body": problem.other_body, "Vertex": problem.vertex}
        self.facts.show_values(
            facts | {k: str(v) for k, v in places.items() if v not in (None, "")}
        )
        for widget in (self.why, self.shrink):
            widget.setVisible(problem.kind not in INPUT_KINDS)


class Inspector(Panel):
    """Its tabs lead to the rest of the selection, such as a row's vertex and that vertex's body."""

    has_news = Signal()  # The user has selected something else.

    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__(session)
        self.problem, self.body = ProblemCard(session), BodyCard(session, actions)
        self.vertex = VertexPanel(session, [actions[name] for name in ("pin", "hardest", "fly")])
        of_row = ("edge-on", "placed_planes", "follow", "note")
        self.row = RowCard(session, [actions[name] for name in of_row])
        self._pages = {
            "Problem": self.problem,
            "Body": self.body,
            "Vertex": self.vertex,
            "Row": self.row,
        }
        self.tabs, layout = QTabWidget(documentMode=True), QVBoxLayout(self)
        for title, page in self._pages.items():
            self.tabs.addTab(scrolling(page, _LEAST_WIDTH), title)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.tabs)
        self.show_page("Vertex")
        self._selected: dict[str, object] = dict.fromkeys(self._pages)
        session.changed.connect(self._follow_selection)

    @property
    def page(self) -> str:
        return self.tabs.tabText(self.tabs.currentIndex())

    def show_page(self, title: str) -> None:
        self.tabs.setCurrentIndex(list(self._pages).index(title))

    def refresh(self) -> None:
        """Each page does that itself."""

    def set_in_front(self, in_front: bool) -> None:
        for page in self._pages.values():
            page.set_in_front(in_front)

    def _follow_selection(self) -> None:
        options, problem, before = self.session.options, self.session.problem, self._selected
        self._selected = {  # If several change at once, the first of these is shown.
            "Problem": problem and (problem.kind, problem.first, problem.vertex),
            "Row": options.row,
            "Vertex": options.vertex,
            "Body": options.bodies or None,
        }
        for title in ("Problem", "Row"):
            if self._selected[title] is None and self.page == title:
                self.show_page("Vertex")
            place, is_there = list(self._pages).index(title), self._selected[title] is not None
            if self.tabs.isTabVisible(place) != is_there:
                self.tabs.setTabVisible(place, is_there)
        for title, selected in self._selected.items():
            if selected not in (None, before[title]):
                self.show_page(title)
                self.has_news.emit()
                return
