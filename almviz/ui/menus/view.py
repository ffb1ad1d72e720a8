"""The View menu: camera, selection, overlays, panels and theme."""

import functools
from collections.abc import Callable, Iterable

from PySide6.QtWidgets import QLineEdit, QMenu

from almviz.core.frames.rows import CHOOSABLE_MOMENTS
from almviz.ui.panels.docks import Docks
from almviz.ui.panels.viewport import Viewport
from almviz.ui.session.actions import Actions, add_names
from almviz.ui.session.session import Session
from almviz.view.camera import Preset
from almviz.view.options import Scope
from almviz.view.overlays import OVERLAYS
from almviz.view.palette import PALETTES


def fill_camera_items(menu: QMenu, actions: Actions, session: Session, viewport: Viewport) -> None:
    for key, preset in enumerate(Preset, 1):
        name, look = preset.capitalize(), functools.partial(viewport.look, preset)
        menu.addAction(actions.add(preset, f"{name} view", look, str(key), short=name))
    menu.addAction(
        actions.add("all times", "Zoom the plots &out", lambda: session.zoom_times(None), "0")
    )


def fill_overlay_items(menu: QMenu, actions: Actions, session: Session) -> None:
    def is_shown(key: str) -> bool:
        return key in session.options.overlays

    def toggle(key: str) -> None:
        session.set_overlay(key, not is_shown(key))

    menu.addSeparator()
    overlays = menu.addMenu("&Overlays")
    for number, (key, overlay) in enumerate(OVERLAYS.items(), 1):
        perform, checked = functools.partial(toggle, key), functools.partial(is_shown, key)
        shortcut = f"Ctrl+{number}" if number < 10 else ""
        overlays.addAction(actions.add(key, overlay.label, perform, shortcut, checked=checked))
    add_names(
        overlays,
        lambda: session.status.scene.declared.marks,
        session.toggle_mark,
        lambda name: name not in session.options.hidden_marks,
    )
    _add_choices(menu.addMenu("&Draw"), actions, session, "scope", Scope)
    _add_choices(menu.addMenu("&Moment"), actions, session, "moment", CHOOSABLE_MOMENTS)


def fill_typing_items(menu: QMenu, actions: Actions, docks: Callable[[], Docks]) -> None:
    """Each goes to a field of a panel. The panels are made later, as they use the actions."""

    def typing_in(dock: str, field_of: Callable[[Docks], QLineEdit]) -> Callable[[], None]:
        def focus() -> None:
            docks().inspect("Vertex") if dock == "vertex" else docks().reveal(dock)
            field = field_of(docks())
            field.activateWindow()
            field.setFocus()
            field.selectAll()

        return focus

    menu.addSeparator()
    add = functools.partial(actions.add_to, menu)
    add("go to", "&Go to vertex…", typing_in("vertex", lambda d: d.vertex.number), "Ctrl+G")
    add("find rows", "&Find rows…", typing_in("all_rows", lambda d: d.all_rows.query), "Ctrl+F")
    add("note", "Pin a &note…", typing_in("notes", lambda d: d.notes.field), "N", short="Note")
    breakpoints = typing_in("breakpoints", lambda d: d.breakpoints.field)
    add("add breakpoint", "Add a &breakpoint…", breakpoints, "Ctrl+B")
    add("console", "Python &console", typing_in("console", lambda d: d.console.field), "Ctrl+J")


def fill_panel_items(menu: QMenu, actions: Actions, session: Session, docks: Docks) -> None:
    menu.addActions([docks.rows.copy_all, docks.all_rows.copy_all])
    actions["follow"].triggered.connect(lambda: docks.reveal("followed"))
    actions["section"].triggered.connect(lambda: docks.reveal("bodies"))
    menu.addSeparator()
    panels = menu.addMenu("&Panels")
    for name, dock in docks.all.items():  # The cross on a panel closes it.
        panels.addAction(dock.windowTitle(), functools.partial(docks.reveal, name))
    _add_choices(menu.addMenu("Th&eme"), actions, session, "theme", PALETTES)
    menu.addAction(actions.add("reset layout", "&Reset the layout", docks.reset))


def _add_choices(
    menu: QMenu, actions: Actions, session: Session, option: str, values: Iterable[str]
) -> None:
    def is_chosen(value: str) -> bool:
        return bool(getattr(session.options, option) == value)

    for value in values:
        choose = functools.partial(session.view, **{option: value})
        checked = functools.partial(is_chosen, value)
        menu.addAction(actions.add(value, value.capitalize(), choose, checked=checked))
