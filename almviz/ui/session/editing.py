"""Edits that act on what is selected."""

from collections.abc import Iterable

from almviz.core.player.status import Status
from almviz.core.scene.edited_cloth import body_key, value_in
from almviz.ui.session.session import Session


def _why_no_edit(status: Status, vertex: int) -> str:
    scene = status.edited_scene
    body = scene.body_of(vertex)
    if not status.can_step:
        return "The solver is not ready yet."
    if not scene.has_materials:
        return "The recording has no materials, so almviz's solver cannot go on from it."
    if scene.cloth.shape_of[vertex] >= 0:
        return f"{body.name} is a rigid shape, and stays as it was recorded."
    if body.fixed:
        return f"{body.name} is fixed as a whole. Untick Fixed in the inspector's Body tab first."
    return f"Vertex {vertex} follows a drive." if scene.cloth.driven[vertex] else ""


def why_not_pulled(status: Status, vertex: int) -> str:
    pinned = (
        "" if status.inputs.cloth.free[vertex] else f"Vertex {vertex} is pinned. Free it first."
    )
    return _why_no_edit(status, vertex) or pinned


def toggle_pin(session: Session) -> None:
    status, vertex = session.status, session.options.vertex
    if vertex is None:
        session.say("Click a vertex first, to pin or free it.")
    elif reason := _why_no_edit(status, vertex):
        session.say(reason)
    else:
        scene = status.scene
        key = body_key(scene, int(scene.cloth.body[vertex]), "pin")
        pins = {*value_in(status.inputs.cloth, key)} ^ {vertex - scene.body_of(vertex).first_vertex}
        session.player.change({key.text: sorted(pins)})


def edit_bodies(session: Session, bodies: Iterable[int], name: str, value: object) -> None:
    scene = session.status.scene
    session.player.change({body_key(scene, body, name).text: value for body in bodies})
