"""The Inspect menu: going to a fault, colouring by a field, and looking inside."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtWidgets import QApplication, QInputDialog, QLineEdit, QMenu

from almviz.core.frames.fields import FIELDS, fields_of
from almviz.ui.panels.viewport import Viewport
from almviz.ui.session import bodies
from almviz.ui.session.actions import Actions, add_names
from almviz.ui.session.colours import Colours
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import tooltip
from almviz.ui.windows.centre import Centre
from almviz.view.camera import direction_to
from almviz.view.section import NEAR_SIDES


def fill_place_items(
    menu: QMenu, actions: Actions, session: Session, viewport: Viewport, centre: Centre
) -> None:
    def step_back() -> None:
        status = session.status
        if centre.is_at_start:
            centre.show_all()
        elif isinstance(field := QApplication.focusWidget(), QLineEdit):
            field.clearFocus()
        elif status.inputs.pull and status.frame.index == status.series.frames - 1:
            actions["release"].trigger()  # On an earlier frame, that would start a branch.
        elif session.options.row is not None:
            viewport.come_back_from_row()
            session.choose_row(None)
        elif centre.is_full and session.options.vertex is None:
            centre.show_all()
        else:
            session.select(None)

    def is_kept() -> bool:
        return session.options.vertex in session.options.kept

    def is_following() -> bool:
        return session.status.followed is not None

    hardest, add = session.choose_hardest_row, functools.partial(actions.add_to, menu)
    add("gravest", "Go to the gravest pro&blem", session.go_to_gravest, "G")
    text = "Select the vertex pushed sideways &hardest"
    add("hardest", text, session.select_hardest_pushed, "H", short="Find most pushed")
    add(
        "hardest row",
        "Choose the &row that pushes hardest",
        lambda: hardest(of_selection=False),
        "R",
    )
    text = "Choose the selected vertex's hardest row"
    add("own hardest row", text, lambda: hardest(of_selection=True), "Shift+R")
    add("fly", "&Fly to the selection", viewport.fly_to_selection, "F", short="Fly to")
    add("edge-on", "See the chosen row &edge-on", viewport.see_row_edge_on, "E", short="Edge-on")
    text = "P&lot the chosen row in time, or stop"
    add("follow", text, session.toggle_following, "P", short="Plot in time", checked=is_following)
    text = "&Keep the selected vertex's history in view, or let it go"
    add("keep", text, session.toggle_kept, "Y", short="Keep", checked=is_kept)
    add("keep none", "Let go of all kept histories", lambda: session.view(kept=()), "Shift+Y")
    add("deselect", "Let go of the pull, the row, or else the vertex", step_back, "Esc")


def fill_colour_items(menu: QMenu, actions: Actions, session: Session, colours: Colours) -> None:
    def is_chosen(name: str | None) -> bool:
        return session.options.field == name

    def ask_for_range() -> None:
        if not (name := session.options.field):
            session.say("Colour the bodies by a field first.")
            return
        unit = fields_of(session.status.scene)[name].unit
        unit = {"1": "as ratios", "": "as numbers"}.get(unit, f"in {unit}")
        now = " ".join(f"{end:.4g}" for end in session.options.held_range or ())
        question = tooltip(f"The least and the greatest value, {unit}")
        text, accepted = QInputDialog.getText(menu.parentWidget(), "Range", question, text=now)
        if accepted:
            colours.hold_at(text)

    menu.addSeparator()
    fields, add = menu.addMenu("&Colour by"), functools.partial(actions.add_to, menu)
    for name in (None, *FIELDS):
        choose, checked = (
            functools.partial(colours.choose, name),
            functools.partial(is_chosen, name),
        )
        text = FIELDS[name].label if name else "Bodies"
        actions.add_to(fields, f"field {name}", text, choose, checked=checked)
    fields.addSeparator()
    actions.add_to(fields, "next field", "The next field", lambda: colours.cycle(1), "C")
    actions.add_to(
        fields, "previous field", "The field before", lambda: colours.cycle(-1), "Shift+C"
    )
    add_names(
        fields,
        lambda: (name for name in fields_of(session.status.scene) if name not in FIELDS),
        colours.choose,
        is_chosen,
    )
    add(
        "worst",
        "Go to the &worst place, then the next",
        colours.go_to_worst,
        "W",
        short="Go to worst",
    )
    of_run = functools.partial(colours.go_to_worst_of_run, menu.parentWidget() or menu)
    add("worst of run", "Go to the worst place of the whole r&un", of_run, "M")
    add("worse", "Go back to the place before", lambda: colours.go_to_worst(-1), "Shift+W")
    is_log, is_held = lambda: session.options.is_log, lambda: bool(session.options.held_range)
    add("log", "Lo&g scale", colours.toggle_log, "L", short="Log scale", checked=is_log)
    add(
        "hold",
        "Fi&x the colours' range",
        colours.toggle_hold,
        "K",
        short="Fix range",
        checked=is_held,
    )
    add("range", "Set the colours' ra&nge…", ask_for_range)


def fill_body_items(menu: QMenu, actions: Actions, session: Session, viewport: Viewport) -> None:
    def on_chosen(act: Callable[[Sequence[int]], None]) -> Callable[[], None]:
        def perform() -> None:
            if chosen := session.options.bodies:
                act(chosen)
            else:
                session.say("Click a body first, in the 3D view or in the list of bodies.")

        return perform

    def hide(chosen: Sequence[int]) -> None:
        bodies.set_hidden(session, chosen, chosen[0] not in session.options.hidden)

    def fade(chosen: Sequence[int]) -> None:
        bodies.set_faded(session, chosen, chosen[0] not in session.options.faded)

    def toggle_section() -> None:
        """It begins across the axis that the camera looks along most."""
        if session.options.section:
            session.view(section=None)
        else:
            sides = np.array([*NEAR_SIDES.values()])
            facing = sides @ direction_to(viewport.stage.camera)
            nearest = np.abs(facing).argmax()
            bodies.cut(session, np.sign(facing[nearest]) * sides[nearest])

    menu.addSeparator()
    add, isolate = (
        functools.partial(actions.add_to, menu),
        functools.partial(bodies.isolate, session),
    )
    add("hide", "H&ide or show the selected body", on_chosen(hide), "V", short="Hide")
    add("fade", "Fade it, or make it solid", on_chosen(fade), "T", short="Fade")
    add("isolate", "Is&olate it", on_chosen(isolate), "I", short="Isolate")
    add(
        "section",
        "Cut a &section",
        toggle_section,
        "X",
        short="Section",
        checked=lambda: session.options.section is not None,
    )
    add(
        "show all",
        "Show &all bodies whole",
        lambda: bodies.show_all(session),
        "A",
        short="Show all",
    )
