"""What touches each body in a frame, and which ways that can push it."""

import math
from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.geometry.closest import combine, vertex_triangle
from almviz.solver.geometry.nearest import nearest_triangle, next_leaf, seen_from, with_triangle
from almviz.solver.inspection.cones import ANY_FORCE, UNTOUCHED, WIDEST, Cone, cone_in, merged
from almviz.solver.inspection.depths import depth_in
from almviz.solver.inspection.parts import (
    HALF_SPACE,
    SHEET,
    WORK_PER_PROBE,
    Posed,
    are_within,
    bounds_of,
    can_meet,
    is_probing,
    probe_at,
    probes_in_run,
    runs_of_probes,
    span_of,
)
from almviz.solver.parallel.jit import as_index, called, inline
from almviz.solver.parallel.jobs import team_kernel
from almviz.solver.parallel.member import Member, barrier, take
from almviz.solver.parallel.team import Team
from almviz.solver.vectors import Vector, add_scaled, dot, norm, scale, sub, unit

_UNKNOWN_FRICTION = WIDEST - math.radians(5)  # an angle, whose coefficient is 3.7
_SLIDING = 0.05  # m/s. Solvers that smooth their friction let cloth creep more slowly than this.
_FRICTION_SLACK = 0.3  # of its angle, each way. A pyramid of friction is weaker across its faces.
_LEVEL = 0.2  # the least cosine with the vertical, for a sheet to have an upper side


class Supports(NamedTuple):
    cones: Floats  # (1 + B, 4): what colliders can do to all free bodies, and then anything to each
    is_touched: Flags  # (V,) by another body
    is_near_own: Flags  # (P,) whether another piece of the same body is near


class Nearness(NamedTuple):
    reach: float  # m within which two surfaces may push each other
    travel: Floats  # (V,) m that each vertex goes in a frame, in which it may touch and leave
    velocities: Floats  # (V, 3) m/s, the mean ones of the frame
    friction: Floats  # (P,) the angle of friction against each part, rad; NaN if it is not known
    up: Vector


def find_supports(now: Posed, nearness: Nearness, is_held: Flags, team: Team) -> Supports:
    """`is_held` says of each cone whether a pin gives it any force at all."""
    flags = np.zeros_like(now.free), np.zeros_like(now.has_free)
    found = Supports(np.zeros((len(is_held), 4)), *flags)
    found.cones[:, 2], found.cones[:, 3] = 1.0, np.where(is_held, ANY_FORCE, UNTOUCHED)
    travels = np.zeros(len(now.has_free) + 1)  # The last is for the vertices of no part.
    np.maximum.at(travels, now.parts.of_vertex, nearness.travel)
    triangles = np.empty(count := len(now.parts.probe_shares), np.int64)
    team.run(WORK_PER_PROBE * count, _find_supports, now, nearness, travels, triangles, found)
    return found


@called
def _triangle_within(now: Posed, part: int, p: Vector, reach: float, guess: int) -> int:
    """Find any of a part's triangles within reach of p, or −1. The guess is tried first."""
    tree, span, leaf = now.parts.tree, span_of(now.parts, part), as_index(-1)
    if now.parts.form[part] == HALF_SPACE:
        between, face = seen_from(p, tree, now.pose, tree.order[span[0]])
        return tree.order[span[0]] if dot(between, face) < reach else -1
    if not are_within((p, p), bounds_of(now, part), reach):
        return -1
    while guess < 0 or not norm(seen_from(p, tree, now.pose, guess)[0]) < reach:
        leaf = next_leaf(tree, now.boxes, span, (p, p), reach, leaf)
        if leaf < 0:
            return -1
        guess = tree.order[leaf]
    return guess


@called
def _push(now: Posed, part: int, p: Vector, near: int, up: Vector) -> tuple[Vector, Vector, int]:
    """A part's nearest point to p, the way that it pushes p, and the triangle there.

    `near` is any triangle of it. The nearer that is, the shorter is the search.
    """
    tree, form = now.parts.tree, now.parts.form[part]
    between, face = seen_from(p, tree, now.pose, near)
    if form == HALF_SPACE:
        return p, face, near
    nearest = nearest_triangle(
        p, tree, now.boxes, span_of(now.parts, part), now.pose, 1.001 * norm(between)
    )
    nearest = near if nearest < 0 else nearest
    between, face = seen_from(p, tree, now.pose, nearest)
    if norm(between) < now.tolerance[part] * (1.0 if form == SHEET else 1e-3):
        # It may have sunk through, so its side tells nothing. Cloth mostly lies on top of things.
        upwards = math.copysign(1.0, dot(face, up)) * (abs(dot(face, up)) > _LEVEL)
        return sub(p, between), scale(upwards, face), nearest
    is_inside = form != SHEET and depth_in(now, part, p) > 0.0
    return sub(p, between), scale(-1.0 if is_inside else 1.0, unit(between)), nearest


@inline
def _cone_of_contact(normal: Vector, slip: Vector, friction: float) -> Cone:
    """Where it clearly slides, friction must be near its limit, and against the slip."""
    tangent = add_scaled(slip, -dot(slip, normal), normal)
    if math.isnan(friction):
        return normal, _UNKNOWN_FRICTION
    if norm(tangent) < _SLIDING or not norm(normal):
        return normal, friction
    lean = (1.0 - _FRICTION_SLACK) * friction
    axis = add_scaled(scale(math.cos(lean), normal), -math.sin(lean), unit(tangent))
    return axis, _FRICTION_SLACK * friction


@inline
def _may_widen(now: Posed, pushed: int, pusher: int, cones: Floats) -> bool:
    is_open = cones[1 + now.parts.body[pushed], 3] < WIDEST
    return now.has_free[pushed] and (is_open or (cones[0, 3] < WIDEST and not now.has_free[pusher]))


@inline
def _widen(cones: Floats, line: int, more: Cone) -> None:
    axis, cones[line, 3] = merged(cone_in(cones, line), more)
    cones[line, 0], cones[line, 1], cones[line, 2] = axis


@inline
def _note_push(now: Posed, pushed: int, pusher: int, cone: Cone, cones: Floats) -> None:
    if now.has_free[pushed]:
        own = cone if norm(cone[0]) else (cone[0], ANY_FORCE)
        _widen(cones, 1 + now.parts.body[pushed], own)
        if not now.has_free[pusher]:
            _widen(cones, as_index(0), own)


@inline
def _reach_of(now: Posed, near: Nearness, probe: int, far: float) -> float:
    ends = now.parts.probe_ends
    return float(far + max(near.travel[ends[probe, 0]], near.travel[ends[probe, 1]]))


@inline
def _find_triangles(
    me: Member, now: Posed, near: Nearness, part: int, other: int, far: float, out: Ints
) -> None:
    """Give each of a part's probes a triangle of the other part that is within its reach, or −1."""
    parts, run = now.parts, as_index(-1)
    while True:
        run, guess = take(me, runs_of_probes(parts, part), run), as_index(-1)
        if run == runs_of_probes(parts, part):
            break
        for probe in probes_in_run(parts, part, run):
            p, reach = probe_at(parts, now.pose, probe), _reach_of(now, near, probe, far)
            is_asked = is_probing(now, part, probe)
            out[probe] = found = _triangle_within(now, other, p, reach, guess) if is_asked else -1
            guess = guess if found < 0 else found
    barrier(me)


@called
def _note_touches(
    now: Posed, near: Nearness, part: int, other: int, far: float, triangles: Ints, out: Supports
) -> None:
    parts, tree, touched = now.parts, now.parts.tree, out.is_touched
    friction = near.friction[other if now.has_free[part] else part]
    own = tree.order[parts.leaves[part]]  # The last one is a good guess.
    for probe in range(parts.probes[part], parts.probes[part + 1]):
        triangle = triangles[probe]
        if triangle < 0:
            continue
        p, reach = probe_at(parts, now.pose, probe), _reach_of(now, near, probe, far)
        touched[parts.probe_ends[probe, 0]] = touched[parts.probe_ends[probe, 1]] = True
        for corner in range(3):
            touched[tree.primitives[triangle, corner]] = True
        if _may_widen(now, part, other, out.cones) or _may_widen(now, other, part, out.cones):
            point, push, triangle = _push(now, other, p, triangle, near.up)
            if now.has_free[other]:
                # Beside cloth's border, the way to a probe is aslant even on a flat surface.
                found = _triangle_within(now, part, point, 1.001 * reach, own)
                _, pushed_back, own = _push(now, part, point, own if found < 0 else found, near.up)
                push = scale(-1.0, pushed_back)
            weights = vertex_triangle(with_triangle(p, tree, now.pose, triangle))
            speed = probe_at(parts, near.velocities, probe)
            slip = combine(weights, with_triangle(speed, tree, near.velocities, triangle))
            axis, angle = _cone_of_contact(push, slip, friction)
            _note_push(now, part, other, (axis, angle), out.cones)
            _note_push(now, other, part, (scale(-1.0, axis), angle), out.cones)


@team_kernel
def _find_supports(
    me: Member, now: Posed, near: Nearness, travels: Floats, triangles: Ints, out: Supports
) -> None:
    parts = now.parts
    for other in range(len(parts.form)):
        for part in range(len(parts.form)):
            if part == other:
                continue
            reach = near.reach + travels[other]
            is_near = are_within(bounds_of(now, part), bounds_of(now, other), reach + travels[part])
            if now.has_free[part] and now.has_free[other] and parts.body[part] == parts.body[other]:
                if is_near:
                    out.is_near_own[part] = True
            elif (is_near or parts.form[other] == HALF_SPACE) and can_meet(now, part, other):
                _find_triangles(me, now, near, part, other, reach, triangles)
                if me.rank == 0:
                    _note_touches(now, near, part, other, reach, triangles, out)
                barrier(me)
