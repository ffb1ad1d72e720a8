"""The panel in which a scene is built: what can be added, the tools, and the selected body."""

import functools
from collections.abc import Iterable

from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from almviz.core.scene.drafting import why_not_drafted
from almviz.ui.panels.body_form import BodyForm
from almviz.ui.panels.panel import Panel
from almviz.ui.session.actions import Actions
from almviz.ui.session.building import Builder
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import button, label
from almviz.ui.widgets.key_names import with_modifier
from almviz.view.options import Tool

_MOVING = ("add sheet", "add mesh", "add soft block")
_FIXED = ("add ground", "add sphere", "add box", "add capsule")


def _hint(tool: Tool) -> str:
    return {
        Tool.MOVE: "Drag an arrow, or the dot between them.",
        Tool.TURN: "Drag a ring.",
        Tool.SCALE: "Drag a knob. The one in the middle keeps the shape.",
        Tool.PIN: f"Drag a box around them, near or far. {with_modifier('Ctrl', 'drag')} frees.",
    }[tool]


class BuildPanel(Panel):
    """While it is in front, the first frame has handles."""

    def __init__(self, session: Session, builder: Builder, actions: Actions) -> None:
        super().__init__(session)
        self.tool = Tool.MOVE
        self.buttons: dict[str, QWidget] = {}

        def line(title: str, names: Iterable[str]) -> QHBoxLayout:
            row, heading = QHBoxLayout(), label(title, "muted")
            row.setSpacing(3)
            heading.setMinimumWidth(self.fontMetrics().horizontalAdvance("Add, to move "))
            row.addWidget(heading)
            for name in names:
                row.addWidget(self.buttons.setdefault(name, button(actions[name])))
            row.addStretch()
            return row

        self.form, self.hint = BodyForm(session, builder), label(style="muted", wrap=True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 6, 8, 6)
        layout.setSpacing(4)
        layout.addLayout(line("Scene", ("new scene", "save scene", "undo", "redo")))
        layout.addLayout(line("Add, to move", _MOVING))
        layout.addLayout(line("Add, fixed", _FIXED))
        layout.addLayout(line("Tool", (*(f"tool {tool}" for tool in Tool), "remove body")))
        layout.addWidget(self.hint)
        layout.addWidget(self.form)
        layout.addStretch()

    def use(self, tool: Tool) -> None:
        self.tool = tool
        self.session.view(tool=tool)

    def set_in_front(self, in_front: bool) -> None:
        super().set_in_front(in_front)
        if (tool := self.tool if in_front else None) != self.session.options.tool:
            # Qt is in the midst of arranging the docks, and other panels may open with this.
            self.session.soon(functools.partial(self._offer_tool, tool is not None))

    def _offer_tool(self, is_wanted: bool) -> None:
        self.session.view(tool=self.tool if is_wanted and self._in_front else None)

    def refresh(self) -> None:
        status, bodies = self.session.status, self.session.options.bodies
        if reason := why_not_drafted(status.scene):
            hint = f"{reason} Begin a new one to build."
        elif status.frame.index:
            hint = (
                "The handles are in the first frame: Home goes there. A change starts the run anew."
            )
        elif bodies or self.tool == Tool.PIN:
            hint = _hint(self.tool)
        else:
            hint = "Click a body to move it, or to choose its material."
        self.hint.setText(hint)
        self.form.show_body(bodies[0] if bodies and not reason else None)
