"""The Build menu: a new scene, the bodies that can be added, and the tools."""

import functools
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QMenu

from almviz.core.meshes.formats import MESH_SUFFIXES
from almviz.core.scene.drafting import why_not_drafted
from almviz.core.scene.placing import SHAPES
from almviz.ui.panels.docks import Docks
from almviz.ui.session.actions import Actions
from almviz.ui.session.building import Builder
from almviz.ui.session.session import Session
from almviz.ui.widgets.dialogs import ask_to_open
from almviz.view.options import Tool

_TOOLS = {
    Tool.MOVE: "&Move the selected body",
    Tool.TURN: "&Turn it",
    Tool.SCALE: "&Scale it",
    Tool.PIN: "&Pin vertices with a box",
}


def fill_build_menu(
    menu: QMenu,
    actions: Actions,
    session: Session,
    builder: Builder,
    docks: Callable[[], Docks],
    may_drop_all: Callable[[], bool],
) -> None:
    def start_anew() -> None:
        if may_drop_all():
            builder.start_anew()
            docks().reveal("build")

    def add_shape(shape: str) -> None:
        docks().reveal("build")
        builder.add_shape(shape)

    def add_mesh() -> None:
        if path := ask_to_open(menu.parentWidget() or menu, "Add a mesh", "Meshes", MESH_SUFFIXES):
            docks().reveal("build")
            builder.add_mesh(Path(path))

    def use(tool: Tool) -> None:
        docks().reveal("build")
        docks().build.use(tool)
        if session.status.frame.index:
            session.player.seek(0)

    def is_used(tool: Tool) -> bool:
        return session.options.tool == tool

    def remove() -> None:
        builder.remove(session.options.bodies[0])

    add = functools.partial(actions.add_to, menu)
    add("new scene", "&New scene", start_anew, "Ctrl+N", short="New")
    menu.addSeparator()
    add("add mesh", "Add a mesh &file…", add_mesh, short="Mesh file…")
    for shape in SHAPES:
        add(
            f"add {shape}",
            f"Add a {shape}",
            functools.partial(add_shape, shape),
            short=shape.capitalize(),
        )
    menu.addSeparator()
    for key, (tool, text) in enumerate(_TOOLS.items(), 1):
        perform, checked = functools.partial(use, tool), functools.partial(is_used, tool)
        add(f"tool {tool}", text, perform, f"Alt+{key}", short=tool.capitalize(), checked=checked)
    add("remove body", "&Remove the selected body", remove, short="Remove")
    needing_a_file = [action for action in menu.actions() if action is not actions["new scene"]]

    def enable() -> None:
        can_build = not why_not_drafted(session.status.scene)
        for action in needing_a_file:
            is_removal = action is actions["remove body"]
            action.setEnabled(can_build and (bool(session.options.bodies) or not is_removal))

    session.changed.connect(enable)
