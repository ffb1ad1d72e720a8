"""Hiding, isolating and fading bodies, and cutting through them."""

from collections.abc import Iterable

import numpy as np

from almviz.core.frames.fields import corners_of
from almviz.core.scene.scene import Scene
from almviz.record.schema import EVERY_WORLD
from almviz.solver.arrays import Floats, Ints
from almviz.ui.session.session import Session
from almviz.view.section import section_through


def set_hidden(session: Session, bodies: Iterable[int], is_hidden: bool) -> None:
    hidden, own = session.options.hidden, frozenset(bodies)
    session.view(hidden=hidden | own if is_hidden else hidden - own)


def set_faded(session: Session, bodies: Iterable[int], is_faded: bool) -> None:
    options, own = session.options, frozenset(bodies)
    faded = options.faded | own if is_faded else options.faded - own
    session.view(faded=faded, cleared=options.cleared - own)


def isolate(session: Session, bodies: Iterable[int]) -> None:
    """Hide all the others. If they are hidden already, show them again."""
    others = frozenset(range(len(session.status.scene.bodies))) - frozenset(bodies)
    hidden = frozenset() if session.options.hidden == others else others
    session.view(hidden=hidden, cleared=frozenset())


def worlds_of(scene: Scene) -> Ints:
    """(B,) each body's world, or EVERY_WORLD."""
    worlds = scene.cloth.world
    return (
        np.full(len(scene.bodies), EVERY_WORLD) if worlds is None else worlds[scene.first_vertices]
    )


def hidden_for_world(scene: Scene, world: int | None) -> frozenset[int]:
    """The bodies of all other worlds. With None there are none."""
    worlds = worlds_of(scene)
    is_shown = np.isin(worlds, worlds if world is None else (world, EVERY_WORLD))
    return frozenset(np.flatnonzero(~is_shown).tolist())


def show_all(session: Session) -> None:
    session.view(hidden=frozenset(), faded=frozenset(), cleared=frozenset(), section=None)


def cut(session: Session, normal: Floats) -> None:
    """Lay the section through the selected vertex, or else the first solid, or else what moves.

    A place that is pointed out stays whole: the section passes just before it.
    """
    scene, options = session.status.scene, session.options
    positions, triangles = session.status.frame.drawn_positions, scene.cloth.triangles
    if spot := options.element:
        points = _foremost(positions[corners_of(scene, spot.kind)[spot.number]], normal)
    elif (vertex := options.vertex) is not None:
        around = triangles[(triangles == vertex).any(axis=1) & bool(options.cleared)]
        points = _foremost(positions[np.append(around, vertex)], normal)
    elif len(solids := scene.cloth.tetrahedra):  # Only a solid has an inside.
        points = positions[scene.cloth.body == scene.cloth.body[solids[0, 0]]]
    else:
        points = scene.moving_points(positions)
    session.view(section=section_through(points.mean(axis=0), normal))


def _foremost(points: Floats, normal: Floats) -> Floats:
    """(1, 3) a place a little beyond all these points, so that rounding cuts none of them away."""
    return points[[(points @ normal).argmax()]] + 1e-3 * np.ptp(points, axis=0).max() * normal
