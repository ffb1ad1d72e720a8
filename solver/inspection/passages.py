"""Which probes went through a surface between two poses, if all moved in straight lines.

A real path may have been bent. So a passage is sure only if no such path could have gone round.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Flags, Floats, Ints, only
from almviz.solver.geometry.closest import combine, edge_edge, vertex_triangle
from almviz.solver.geometry.hits import count_hits
from almviz.solver.geometry.nearest import (
    OVERLAPPING,
    nearest_triangle,
    next_leaf,
    seen_from,
    with_triangle,
)
from almviz.solver.geometry.tree import Box, enclose, fit, new_boxes, new_queues
from almviz.solver.inspection.depths import depth_in, nudged
from almviz.solver.inspection.near_misses import mark_near_misses
from almviz.solver.inspection.parts import (
    HALF_SPACE,
    SOLID,
    WORK_PER_PROBE,
    Posed,
    are_within,
    around,
    bounds_of,
    can_meet,
    is_probing,
    probe_at,
    probes_in_run,
    runs_of_probes,
    span_of,
)
from almviz.solver.parallel.jit import as_index, called, inline, kernel
from almviz.solver.parallel.jobs import team_kernel
from almviz.solver.parallel.member import LINE, Member, any_member, barrier, take
from almviz.solver.parallel.records import by_reference
from almviz.solver.parallel.team import SOLO, Team
from almviz.solver.vectors import Vector, add, add_scaled, cross, dot, load, norm, scale, sub, unit

# How far a path may bow out, as a share of its length: at most as a half circle does, by half of
# that if it began at rest, and by a little even if it goes on in the line that it was in.
_MOST_BOW, _BOW_FROM_REST, _LEAST_BOW = 0.5, 0.25, 0.05
_CREASE_EDGES = 3.0  # Within this many edges of a vertex, its own sheet may just be folding.
_OPPOSITE = -0.5  # a cosine between the faces by which a solid was entered and left
_WAYS_ROUND = 8
_TESTS_PER_PROBE, _LEAST_TESTS = 200, 1_000_000  # A smooth sheet takes about 15 with itself.
_QUICK, _EXACT = range(2)  # the columns of `tests`
_PASSAGES_PER_PROBE = 4
_BLOWN_APART = 2.0  # times a part's size. Turning it right round moves no vertex so far.


class Passages(NamedTuple):
    probe: Ints
    part: Ints  # the one that it went through
    is_sure: Flags
    distance: Floats  # m from where it went through, at the end


def _room_for(count: int) -> Passages:
    numbers = np.empty((2, count), np.int64)
    return Passages(numbers[0], numbers[1], np.empty(count, np.bool_), np.empty(count))


NO_PASSAGES = _room_for(0)


@by_reference
class _Sweep(NamedTuple):
    now: Posed
    before: Posed
    earlier: Floats  # (V, 3) the pose before that, or the same again
    rest: Floats
    boxes: Floats  # around both poses
    carried: Floats  # (V, 3) the pose before, with each part moved on by its mean motion
    carried_boxes: Floats  # around that and the pose now. They are smaller in a fall or a throw.
    stirs: Floats  # (P,) m: the furthest that a part's vertex moved beside that mean motion
    may_hit_own: Flags  # (V,) False if a vertex surely went through none of its own part
    queues: Ints  # a line for each member
    most_tests: int  # for each member, of the quick kind and again of the exact kind
    tests: Ints  # (members, LINE) how many it has made of those two kinds
    latest: Passages  # of each probe, with the part that it was last held against
    found: Passages
    is_straight: bool  # If so, every hit is a passage.


def find_passages(
    now: Posed,
    before: Posed,
    earlier: Floats,
    rest: Floats,
    team: Team = SOLO,
    *,
    is_straight: bool = False,
) -> Passages | None:
    """A probe passed through a sheet if it crossed it an odd number of times.

    It passed through a solid if it went from near one face to near an opposite one. A part
    that has blown apart cannot be followed, and gives None.
    """
    probes, tree = len(now.parts.probe_shares), now.parts.tree
    found = _room_for(_PASSAGES_PER_PROBE * probes)
    carried, carried_boxes = before.pose.copy(), new_boxes(tree)
    stirs = np.zeros(len(now.has_free))
    _carry(now, carried, carried_boxes, stirs)
    if (stirs > _BLOWN_APART * now.parts.size).any():
        return None
    boxes = new_boxes(tree)
    enclose(tree, before.boxes, now.boxes, boxes)
    enclose(tree, carried_boxes, now.boxes, carried_boxes)
    members = team.size_for(work := WORK_PER_PROBE * probes)
    sweep = _Sweep(
        now=now,
        before=before,
        earlier=np.array(earlier, order="C"),
        rest=rest,
        boxes=boxes,
        carried=carried,
        carried_boxes=carried_boxes,
        stirs=stirs,
        may_hit_own=np.ones(len(rest), np.bool_),
        queues=new_queues(tree, members),
        most_tests=max(_TESTS_PER_PROBE * probes, _LEAST_TESTS),
        tests=np.zeros((members, LINE), np.int64),
        latest=_room_for(probes),
        found=found,
        is_straight=is_straight,
    )
    count = team.run(work, _sweep, sweep)
    if members > 1 and sweep.tests.sum() > sweep.most_tests:
        # Where it gives up must not depend on the threads.
        return find_passages(now, before, earlier, rest, is_straight=is_straight)
    return only(found, slice(count))


def hits_along(path: list[Posed], rest: Floats, asked: Passages) -> Flags:
    """Whether each of these probes hits its part, on a path that is straight between its poses."""
    count, is_hit = len(path[0].has_free), np.zeros(len(asked.probe), np.bool_)
    for before, now in itertools.pairwise(path):
        found = find_passages(now, before, before.pose, rest, is_straight=True) or asked
        is_hit |= np.isin(asked.probe * count + asked.part, found.probe * count + found.part)
    return is_hit


@kernel
def _carry(now: Posed, pose: Floats, boxes: Floats, stirs: Floats) -> None:
    parts = now.parts
    for part in range(len(stirs)):
        first, end = parts.probes[part], parts.probes[part + 1]
        mean = (0.0, 0.0, 0.0)
        for probe in range(first, end):
            move = sub(probe_at(parts, now.pose, probe), probe_at(parts, pose, probe))
            mean = add_scaled(mean, 1.0 / (end - first), move)
        for probe in range(first, end * now.has_free[part]):
            vertex = parts.probe_ends[probe, 0]
            if parts.probe_shares[probe] == 0.0:
                pose[vertex, 0], pose[vertex, 1], pose[vertex, 2] = add(load(pose, vertex), mean)
                stirs[part] = max(
                    stirs[part], norm(sub(load(now.pose, vertex), load(pose, vertex)))
                )
    fit(parts.tree, pose, boxes)


@called
def _hits_on(
    sweep: _Sweep, rank: int, part: int, p: Vector, q: Vector, own: int
) -> tuple[int, int]:
    """Count the hits of a point that goes from p to q, and name a triangle that it hits.

    `own` is its probe if the part is its own, and else −1.
    """
    parts, tree = sweep.now.parts, sweep.now.parts.tree
    boxes, pose = (
        (sweep.boxes, sweep.before.pose) if own < 0 else (sweep.carried_boxes, sweep.carried)
    )
    count, hit, leaf, box = 0, -1, as_index(-1), around((p, p), (q, q))
    while True:
        leaf = next_leaf(tree, boxes, span_of(parts, part), box, OVERLAPPING, leaf)
        if leaf < 0:
            return count, hit
        sweep.tests[rank, _EXACT] += 1
        if own >= 0 and parts.probe_ends[own, 0] in (
            tree.leaves[leaf, 0],
            tree.leaves[leaf, 1],
            tree.leaves[leaf, 2],
        ):
            continue
        triangle = tree.order[leaf]
        first = with_triangle(p, tree, pose, triangle)
        more = count_hits(first, with_triangle(q, tree, sweep.now.pose, triangle))
        count, hit = count + more, triangle if more % 2 else hit


@called
def _relative_path(sweep: _Sweep, probe: int, triangle: int) -> tuple[Vector, float]:
    """A probe's move as a triangle saw it, and how far its real path may have bowed out, m."""
    parts, tree = sweep.now.parts, sweep.now.parts.tree
    earlier, before, now = sweep.earlier, sweep.before.pose, sweep.now.pose
    last = with_triangle(probe_at(parts, now, probe), tree, now, triangle)
    weights = vertex_triangle(last)
    old = combine(weights, with_triangle(probe_at(parts, earlier, probe), tree, earlier, triangle))
    start = combine(weights, with_triangle(probe_at(parts, before, probe), tree, before, triangle))
    move, previous = sub(combine(weights, last), start), sub(start, old)
    share = _BOW_FROM_REST
    if norm(previous) > _LEAST_BOW * norm(move):
        sine = norm(cross(unit(move), unit(previous))) if dot(move, previous) > 0.0 else 1.0
        share = min(sine + _LEAST_BOW, _MOST_BOW)
    return move, share * norm(move)


@called
def _is_clear_of_rim(now: Posed, sheet: int, end: Vector, move: Vector, room: float) -> bool:
    rims, ends, start = now.parts.rims, now.parts.rim_ends, sub(end, move)
    path = around((start, start), (end, end))
    for entry in range(rims.offsets[sheet], rims.offsets[sheet + 1]):
        a, b = (
            load(now.pose, ends[rims.items[entry], 0]),
            load(now.pose, ends[rims.items[entry], 1]),
        )
        if are_within(path, around((a, a), (b, b)), room):
            pair = (start, end, a, b)
            if norm(combine(edge_edge(pair), pair)) < room:
                return False
    return True


@called
def _blocks_all_round(now: Posed, solid: int, middle: Vector, axis: Vector, room: float) -> bool:
    """Whether the solid is in the way of each line along `axis` that is `room` from the middle."""
    tree, span = now.parts.tree, span_of(now.parts, solid)
    across = unit(cross(axis, (0.36, 0.48, 0.8)))
    other = cross(unit(axis), across)
    for way in range(_WAYS_ROUND):
        angle = 2.0 * math.pi * way / _WAYS_ROUND
        aside = add_scaled(scale(math.cos(angle), across), math.sin(angle), other)
        p = add_scaled(sub(middle, axis), room, aside)
        q, leaf, hits = add_scaled(p, 2.0, axis), as_index(-1), 0
        while not hits:
            leaf = next_leaf(tree, now.boxes, span, around((p, p), (q, q)), OVERLAPPING, leaf)
            if leaf < 0:
                return False
            first = with_triangle(p, tree, now.pose, tree.order[leaf])
            hits = count_hits(first, (q, first[1], first[2], first[3]))
    return True


@called
def _outwards(now: Posed, solid: int, p: Vector, depth: float) -> tuple[int, Vector, float]:
    """The nearest triangle of a solid, the way out of it there, and how far p is from it."""
    tree = now.parts.tree
    limit = depth + now.tolerance[solid] if depth else math.inf
    triangle = nearest_triangle(p, tree, now.boxes, span_of(now.parts, solid), now.pose, limit)
    between = seen_from(p, tree, now.pose, max(triangle, 0))[0]
    return max(triangle, 0), scale(-1.0 if depth else 1.0, unit(between)), norm(between)


@called
def _through_solid(sweep: _Sweep, rank: int, probe: int, solid: int, tolerance: float) -> float:
    """How far a probe is from a solid that it went through, or −1 if it did not."""
    now, before, parts = sweep.now, sweep.before, sweep.now.parts
    p = nudged(now, solid, probe_at(parts, before.pose, probe))
    q = nudged(now, solid, probe_at(parts, now.pose, probe))
    was_in, is_in = depth_in(before, solid, p), depth_in(now, solid, q)
    if max(was_in, is_in) > tolerance:  # The depth itself tells of that.
        return -1.0
    if not (was_in or is_in or _hits_on(sweep, rank, solid, p, q, as_index(-1))[0]):
        return -1.0
    entrance = _outwards(before, solid, p, was_in)[1]
    triangle, way_out, distance = _outwards(now, solid, q, is_in)
    move, bow = _relative_path(sweep, probe, triangle)
    if dot(entrance, way_out) > _OPPOSITE or dot(move, way_out) <= 0.0:
        return -1.0
    axis = scale(norm(move) + 2.0 * tolerance, unit(sub(way_out, entrance)))
    is_sure = _blocks_all_round(now, solid, add_scaled(q, -0.5, move), axis, bow + 2.0 * tolerance)
    return distance if is_sure else -1.0


@called
def _passage(sweep: _Sweep, rank: int, probe: int, part: int, other: int) -> tuple[float, bool]:
    """How far a probe is from where it passed `other`, or −1; and whether that is sure."""
    now, parts, is_own = sweep.now, sweep.now.parts, part == other
    tolerance = now.tolerance[part if now.has_free[part] else other]
    if parts.form[other] == SOLID and not (is_own or sweep.is_straight):
        return _through_solid(sweep, rank, probe, other, tolerance), True
    p = nudged(now, other, probe_at(parts, sweep.carried if is_own else sweep.before.pose, probe))
    q = nudged(now, other, probe_at(parts, now.pose, probe))
    count, triangle = _hits_on(sweep, rank, other, p, q, probe if is_own else as_index(-1))
    if sweep.is_straight or count % 2 == 0:
        return 0.0 if count and sweep.is_straight else -1.0, sweep.is_straight
    move, bow = _relative_path(sweep, probe, triangle)
    if is_own:
        at_rest = seen_from(probe_at(parts, sweep.rest, probe), parts.tree, sweep.rest, triangle)[0]
        if norm(at_rest) < _CREASE_EDGES * parts.edge[part] + norm(move):
            return -1.0, False
    is_sure = _is_clear_of_rim(now, other, q, move, bow + 2.0 * tolerance)
    return norm(seen_from(q, parts.tree, now.pose, triangle)[0]), is_sure


@inline
def _is_calm(sweep: _Sweep, part: int) -> bool:
    return 2.0 * sweep.stirs[part] < sweep.now.tolerance[part] and not sweep.is_straight


@inline
def _sift_own(me: Member, sweep: _Sweep) -> None:
    now, count, quad = sweep.now, len(sweep.now.parts.vertex_quads), as_index(-1)
    while True:
        quad = take(me, count, quad)
        if quad == count or sweep.tests[me.rank, _QUICK] >= sweep.most_tests:
            break
        part = now.parts.of_vertex[now.parts.vertex_quads[quad, 0, 0]]
        if part >= 0 and now.has_free[part] and not _is_calm(sweep, part):
            sweep.tests[me.rank, _QUICK] += mark_near_misses(
                now,
                sweep.carried,
                sweep.carried_boxes,
                quad,
                sweep.queues[me.rank],
                sweep.may_hit_own,
            )
    barrier(me)


@inline
def _may_pass(sweep: _Sweep, probe: int, part: int, other: int, bounds: Box) -> bool:
    now, parts = sweep.now, sweep.now.parts
    if part == other:
        return parts.probe_shares[probe] == 0.0 and sweep.may_hit_own[parts.probe_ends[probe, 0]]
    p, q = probe_at(parts, sweep.before.pose, probe), probe_at(parts, now.pose, probe)
    return are_within(around((p, p), (q, q)), bounds, now.tolerance[other])


@inline
def _hold_against(me: Member, sweep: _Sweep, part: int, other: int, bounds: Box) -> bool:
    """Fill in `latest` for a part's probes. Says whether any member has run out of tests."""
    parts, latest, run, is_spent = sweep.now.parts, sweep.latest, as_index(-1), False
    while True:
        run = take(me, runs_of_probes(parts, part), run)
        if run == runs_of_probes(parts, part):
            return any_member(me, is_spent)
        for probe in probes_in_run(parts, part, run):
            is_spent, found = sweep.tests[me.rank, _EXACT] > sweep.most_tests, (-1.0, False)
            is_near = not is_spent and _may_pass(sweep, probe, part, other, bounds)
            if is_near and is_probing(sweep.now, part, probe):
                found = _passage(sweep, me.rank, probe, part, other)
            latest.distance[probe], latest.is_sure[probe] = found


@inline
def _keep_passages(me: Member, sweep: _Sweep, part: int, other: int, count: int) -> int:
    """Every member counts them, and the first writes them down."""
    parts, latest, found = sweep.now.parts, sweep.latest, sweep.found
    for probe in range(parts.probes[part], parts.probes[part + 1]):
        if latest.distance[probe] >= 0.0 and count < len(found.probe):
            if me.rank == 0:
                found.probe[count], found.is_sure[count] = probe, latest.is_sure[probe]
                found.part[count], found.distance[count] = other, latest.distance[probe]
            count += 1
    barrier(me)
    return count


@team_kernel
def _sweep(me: Member, sweep: _Sweep) -> int:
    now, before, parts, count = sweep.now, sweep.before, sweep.now.parts, as_index(0)
    _sift_own(me, sweep)
    for other in range(len(parts.form)):
        bounds = around(bounds_of(now, other), bounds_of(before, other))
        for part in range(len(parts.form) * (parts.form[other] != HALF_SPACE)):
            own = around(bounds_of(now, part), bounds_of(before, part))
            if not (are_within(own, bounds, now.tolerance[other]) and can_meet(now, part, other)):
                continue
            if part == other and _is_calm(sweep, part):
                continue
            is_spent = _hold_against(me, sweep, part, other, bounds)
            count = _keep_passages(me, sweep, part, other, count)
            if is_spent or count == len(sweep.found.probe):
                return count
    return count
