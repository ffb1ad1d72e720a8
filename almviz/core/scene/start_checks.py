"""What is too near at a scene's start: a crossing, a touch, a seam, two pins, or its own rows."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from almviz.core.base.number_text import listed, quantity, round_down, round_up
from almviz.core.base.problem import Problem, ProblemKind
from almviz.core.scene.scene import Scene
from almviz.core.scene.seams import Seams, find_seams
from almviz.record.wording import counted
from almviz.solver.arrays import Flags, Floats, Ints, only
from almviz.solver.contact.detect import detect_pairs
from almviz.solver.contact.readings import read_geometry
from almviz.solver.contact.rows import new_rows
from almviz.solver.errors import StepError
from almviz.solver.geometry.crossing import Crossings
from almviz.solver.settings.switches import Settings
from almviz.solver.setup.cloth import Cloth
from almviz.solver.setup.model import Model, build_model

_TOUCHING = 1e-3  # of the margin, or of the median edge if that is less
_HELD = 0.05  # A pair whose free vertices weigh less than this in it can hardly be moved.
_MOST_LISTED = 12  # of each kind
_OPEN_SEAM = "Open seam"


class _Pairs(NamedTuple):
    vertices: Ints  # (N, 2): the nearest vertex of each side
    gaps: Floats
    places: Floats
    free_shares: Floats  # the weights of its free vertices, summed

    def where(self, chosen: Ints) -> "_Pairs":
        return only(self, chosen)


@np.errstate(all="ignore")
def find_start_problems(
    scene: Scene, settings: Settings, crossings: Crossings, may_touch: Flags
) -> tuple[Problem, ...]:
    """`may_touch` (V,) marks the colliders that another solver's cloth can lie right on."""
    model, margin, rings = scene.inputs.model, settings.margin, settings.filter_rings
    edges = model.edge_tree.primitives
    edge = float(np.median(np.linalg.norm(np.subtract(*scene.start[edges.T]), axis=1)))
    sides = np.column_stack([crossings.edges[:, 0], crossings.triangles[:, 0]])
    seams, touch = find_seams(scene, margin), _TOUCHING * min(margin, edge)
    if "rest_exclusion" in settings.auto:  # Whatever auto skips must be reported.
        touch = max(touch, settings.rest_exclusion)
    is_on_seam = seams.is_on_seam
    # The least noise makes the two sides of a seam cross, and the seam is the thing to mend.
    is_at_seam = is_on_seam[crossings.edges].any(axis=1)
    is_at_seam &= is_on_seam[crossings.triangles].any(axis=1)
    crossed = _Pairs(sides, np.zeros(len(sides)), crossings.points, np.ones(len(sides)))
    crossing = _by_bodies(scene, crossed.where(np.flatnonzero(~is_at_seam)))
    touching, others = {}, list[Problem]()
    if crossings.is_complete:  # A start that is wholly tangled has far too many pairs to list.
        with contextlib.suppress(StepError):  # The first step will say that they are too many.
            pairs = pairs_within(model, scene.start, touch + seams.widths.max(), rings)
            is_across = is_on_seam[pairs.vertices].all(axis=1)
            is_touching = ~is_across & (pairs.gaps <= touch)
            is_touching &= ~may_touch[pairs.vertices].any(axis=1)
            touching = _by_bodies(scene, pairs.where(np.flatnonzero(is_touching)))
            others += _open_seams(scene, seams, pairs.where(np.flatnonzero(is_across)), touch)
            others += _close_pins(scene, settings, touch)
            others += _crowded(scene, model, margin, rings, touch, edge, is_on_seam)
    if not any(problem.title == _OPEN_SEAM for problem in others):
        crossing = _by_bodies(scene, crossed)
    start_problems = [
        _meeting(scene, bodies, crossing.get(bodies) or touching[bodies], bodies in crossing)
        for bodies in sorted(crossing.keys() | touching.keys())
    ]
    return (*start_problems[:_MOST_LISTED], *others[:_MOST_LISTED])


def gaps_at_rest(cloth: Cloth, reach: float, rings: int) -> Floats:
    """Those of the pairs within reach, m. If these are too many to list, half of it stands in."""
    model = build_model(cloth)
    try:
        return pairs_within(model, model.rest, reach, rings).gaps
    except StepError:
        return np.array([0.5 * reach])


def pairs_within(model: Model, pose: Floats, reach: float, rings: int) -> _Pairs:
    rows = new_rows(model, detect_pairs(model, pose, reach=reach, rings=rings))
    geometry = read_geometry(rows, pose)
    b = geometry.weights
    nearest = np.take_along_axis(rows.vertices, np.c_[b.argmax(axis=1), b.argmin(axis=1)], axis=1)
    middles = 0.5 * np.einsum("ri,ria->ra", np.abs(b), pose[rows.vertices])
    free_shares = (np.abs(b) * model.free[rows.vertices]).sum(axis=1)
    return _Pairs(nearest.astype(np.int64), geometry.gap_direction, middles, free_shares)


def _by_bodies(scene: Scene, pairs: _Pairs) -> dict[tuple[int, int], _Pairs]:
    bodies = np.sort(scene.cloth.body[pairs.vertices], axis=1)
    codes = bodies @ [len(scene.bodies), 1]
    return {
        divmod(code, len(scene.bodies)): pairs.where(np.flatnonzero(codes == code))
        for code in np.unique(codes)[: 10 * _MOST_LISTED].tolist()
    }


def _problem(scene: Scene, kind: ProblemKind, title: str, message: str, pairs: _Pairs) -> Problem:
    """The word PLACE in `message`, after the bodies' names, becomes that of the closest pair."""
    closest = pairs.gaps.argmin()
    ends = pairs.vertices[closest]
    vertex = int(ends[scene.cloth.moving[ends].argmax()])
    size = np.abs(pairs.places[closest]).max()
    point = ", ".join(f"{x if abs(x) > 1e-5 * size else 0:.4g}" for x in pairs.places[closest])
    message = f"({point}) m, by vertex {vertex}".join(message.rsplit("PLACE", 1))
    other = scene.body_of(int(ends[int(ends[0] == vertex)])).name
    return Problem(
        kind=kind, title=title, text=message, vertex=vertex, other_body=other, places=pairs.places
    )


def _meeting(scene: Scene, bodies: tuple[int, int], pairs: _Pairs, crosses: bool) -> Problem:
    first, second = (scene.bodies[number].name for number in bodies)
    verb, title = ("intersecting", "Starts crossed") if crosses else ("touching", "Starts touching")
    who = f"Bodies '{first}' and '{second}' start {verb}"
    if bodies[0] == bodies[1]:
        who = f"Body '{first}' starts {verb} itself"
    message = (
        f"{who} in {counted(len(pairs.gaps), 'place')}, such as PLACE. "
        "Contact cannot part what has met: move them a margin apart."
    )
    return _problem(scene, ProblemKind.START, title, message, pairs)


def _open_seams(scene: Scene, seams: Seams, pairs: _Pairs, touch: float) -> Iterator[Problem]:
    """`pairs` are those across a seam that are inside the margin."""
    for bodies, own in _by_bodies(scene, pairs).items():
        names = [scene.bodies[number].name for number in bodies]
        who = f"Body '{names[0]}' has"
        if bodies[0] != bodies[1]:
            who = f"Bodies '{names[0]}' and '{names[1]}' meet at"
        is_own = np.isin(scene.cloth.body, bodies) & seams.is_on_seam
        # Any distance closes a seam of equal points. This one is a touch, to a round number.
        weld = round_up(max(1.01 * seams.widths[is_own].max(), touch))
        remedy = f"Close it with the body's key weld, as in --set '{names[0]}.weld={weld:g}'."
        if scene.other_solver:
            remedy = "If they are one cloth, weld them in the mesh that the solver is given."
        message = (
            f"{who} an open seam: {counted(is_own.sum(), 'border vertex', 'border vertices')} lie "
            f"on others without being joined to them, such as at PLACE. {remedy}"
        )
        kind = ProblemKind.START if own.gaps.min() < touch else ProblemKind.MARGIN
        yield _problem(scene, kind, _OPEN_SEAM, message, own)


def _close_pins(scene: Scene, settings: Settings, touch: float) -> Iterator[Problem]:
    """No force can part two held points, so the rows between them push for ever.

    A pin that is near a collider is usual, and counts only if it is within the wall's gap.
    """
    is_pin = ~scene.cloth.free & ~scene.stands_for_body
    if scene.excerpt:  # The border of a cut lies where the run left it.
        is_pin &= ~scene.cloth.driven
    if not is_pin.any():
        return
    pairs = pairs_within(scene.inputs.model, scene.start, settings.margin, settings.filter_rings)
    limits = np.where(is_pin[pairs.vertices].all(axis=1), settings.margin, settings.wall_gap)
    is_stuck = (pairs.free_shares < _HELD) & is_pin[pairs.vertices].any(axis=1)
    is_stuck &= (pairs.gaps > touch) & (pairs.gaps < limits * (1 - _TOUCHING))
    for bodies, own in _by_bodies(scene, pairs.where(np.flatnonzero(is_stuck))).items():
        first, second = (scene.bodies[number].name for number in bodies)
        pins = [str(pin) for pin in np.unique(own.vertices[is_pin[own.vertices]])]
        safe = round_down(0.95 * own.gaps.min())
        more = [f"{len(pins) - _MOST_LISTED} more"] * (len(pins) > _MOST_LISTED)
        message = (
            f"The pins of '{first}'{f' and {second!r}' * (first != second)} are held "
            f"{quantity(own.gaps.min(), 'm')} from what they touch, inside the margin of "
            f"{quantity(settings.margin, 'm')}: vertices {listed([*pins[:_MOST_LISTED], *more])}. "
            "The nearest are at PLACE. Contact cannot part them, and strains the cloth beside "
            f"them. Move them a margin apart, or use margin = {safe:g}."
        )
        # A wall's multiplier grows without bound if its gap can never open.
        is_walled = is_pin[own.vertices].all(axis=1) & (own.gaps < settings.wall_gap)
        yield dataclasses.replace(
            _problem(scene, ProblemKind.SETUP, "Pins too close", message, own),
            size=float(own.gaps.min()),
            changes_outcome=bool(is_walled.any()) and not scene.may_sink,
        )


def _crowded(
    scene: Scene,
    model: Model,
    margin: float,
    rings: int,
    touch: float,
    edge: float,
    is_on_seam: Flags,
) -> Iterator[Problem]:
    """Find the bodies that have rows of their own inside the margin at rest.

    The search widens from half an edge, as a far too large margin has far too many pairs.
    """
    reach = min(0.5 * edge, margin)
    found: dict[tuple[int, int], _Pairs] = {}
    while not found and 0 < reach < 2 * margin:
        pairs = pairs_within(model, model.rest, min(reach, margin), rings)
        first, second = scene.cloth.body[pairs.vertices.T]
        is_own = (first == second) & scene.cloth.free[pairs.vertices].any(axis=1)
        is_own &= ~is_on_seam[pairs.vertices].all(axis=1)
        is_inside = (pairs.gaps >= touch) & (pairs.gaps < margin * (1 - _TOUCHING))
        found = _by_bodies(scene, pairs.where(np.flatnonzero(is_own & is_inside)))
        reach *= 2
    safe = round_down(0.95 * min((own.gaps.min() for own in found.values()), default=margin))
    for (body, _), own in found.items():
        message = (
            f"The margin, {quantity(margin, 'm')}, is too large for body "
            f"'{scene.bodies[body].name}': it touches itself at rest, and will swell. Its own rows "
            f"are as close as {quantity(own.gaps.min(), 'm')} at PLACE. With margin = {safe:g} it "
            "would not."
        )
        yield _problem(scene, ProblemKind.MARGIN, "Margin too large", message, own)
