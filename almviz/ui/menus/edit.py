"""The Edit menu: undoing a change, pinning a vertex, and letting go of the pull."""

import functools
from collections.abc import Callable

from PySide6.QtWidgets import QMenu

from almviz.core.scene.changes import PULL, setup_of
from almviz.ui.session.actions import Actions
from almviz.ui.session.building import Builder
from almviz.ui.session.editing import toggle_pin
from almviz.ui.session.session import Session


def fill_edit_menu(
    menu: QMenu, actions: Actions, session: Session, builder: Builder, reveal: Callable[[], None]
) -> None:
    """`reveal` brings the selected body's fields to the front."""
    player, add = session.player, functools.partial(actions.add_to, menu)

    def is_pinned() -> bool:
        vertex, scene = session.options.vertex, session.status.edited_scene
        return vertex is not None and not (
            scene.cloth.moving[vertex] or scene.body_of(vertex).fixed
        )

    def undo() -> None:
        """A change to the scene starts the run anew, so any change in the run is the later one."""
        status = session.status
        is_run_changed = status.events or setup_of(status.inputs) != setup_of(status.scene.inputs)
        (builder if builder.can_undo and not is_run_changed else player).undo()

    def redo() -> None:
        (builder if builder.can_redo and not session.status.can_redo else player).redo()

    add("undo", "&Undo the last change", undo, "Ctrl+Z", short="Undo")
    add("redo", "&Redo", redo, "Ctrl+Shift+Z")
    menu.addSeparator()
    text, pin = "&Pin or free the selected vertex", functools.partial(toggle_pin, session)
    add("pin", text, pin, "Ctrl+P", short="Pin", checked=is_pinned)
    add("release", "&Let go of the pulled vertex", lambda: player.change({PULL: None}), "Ctrl+L")
    add("edit body", "Change the &body, or gravity, in mid-run", reveal, "Ctrl+M")
    session.changed.connect(lambda: actions["release"].setEnabled(bool(session.status.inputs.pull)))
