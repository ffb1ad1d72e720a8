"""Rows that cannot matter yet sleep: they get no plane and no closest-point work.

A side of a pair has come no closer, since the search, than the furthest that any of its anchors has
gone. Its trial lies no further beyond any plane than its longest lead. So along n or d,

    gap at the trial ≥ distance at the search − Σ over both sides (greatest travel + greatest lead)

Cloth that moves as a whole has travelled far, and come no closer. So a row also remembers its last
clearance. That has shrunk by no more than the paths of its four anchors have grown since.

A row with no multiplier is released while that bound is above the margin, and stops no vertex while
it is above 0. A pair that far apart takes its plane from the anchor alone, never from the old n,
so a plane that is built late is the same plane.
"""

import math
from typing import NamedTuple

from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.contact.candidates import Candidates, is_row, places_before
from almviz.solver.contact.law import Law
from almviz.solver.contact.metric import Compliance
from almviz.solver.contact.planes import rebuild_plane
from almviz.solver.contact.repeats import Surroundings, hide_if_repeat
from almviz.solver.contact.rows import ASLEEP, Rows, any_corner
from almviz.solver.geometry.closest import VERTEX_TRIANGLE, corners_of, load_pair
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import as_index, called, inline
from almviz.solver.parallel.lanes import (
    WIDTH,
    Index,
    Mask,
    bits_of,
    either,
    enqueue,
    greatest,
    is_not,
    lanes_before,
    only_if,
    quad_from,
    quad_in,
    quads_of,
    where,
)
from almviz.solver.parallel.member import ROWS, Member, is_own, take_part
from almviz.solver.parallel.records import by_reference
from almviz.solver.setup.topology import Surface
from almviz.solver.stepping.poses import Poses
from almviz.solver.vectors import Vector, load, norm, sub

# The columns of `motion`: how far a vertex's anchor has gone since the search, a bound on how far
# its trial leads that anchor, and the length of the anchor's path since the detection.
TRAVEL, LEAD, PATH = range(3)

_GUARD = 0.001  # margins: covers rounding, and the slab
_HEADROOM = 0.005  # margins that a trial may move before rows are looked at again


@by_reference
class SleepWatch(NamedTuple):
    """All that decides whether a row must be awake."""

    motion: Floats  # (V, 3) m
    room: Floats  # (R,) m: each row's last clearance, plus its four paths at that time
    greatest: Floats  # (2,) m: of all travels, and of all leads
    outgrown: Flags  # (V,) whose trials left their bounds when last swept, with rows asleep
    is_touched: Flags  # (V,) any of whose rows has woken in this step
    moved: Flags  # (V,) whose anchors moved in the last commit
    compliance: Compliance
    surface: Surface


@formula
def bound_lead(law: Law, motion: Floats, poses: Poses, vertex: int) -> float:
    lead = norm(sub(load(poses.trial, vertex), load(poses.anchor, vertex)))
    motion[vertex, LEAD] = lead = lead + _HEADROOM * law.margin
    return lead


@formula
def bound_travel(motion: Floats, poses: Poses, searched: Floats, path: float, vertex: int) -> float:
    motion[vertex, TRAVEL] = travel = norm(sub(load(poses.anchor, vertex), load(searched, vertex)))
    motion[vertex, PATH] = path
    return travel


@formula
def has_outgrown(motion: Floats, poses: Poses, vertex: int) -> bool:
    """Whether the trial has left its bound."""
    return norm(sub(load(poses.trial, vertex), load(poses.anchor, vertex))) > motion[vertex, LEAD]


@formula
def horizon(law: Law, forces_follow: bool) -> float:
    """Rows that may come this close must be awake, m."""
    return where(law.plain, math.inf, law.margin * (forces_follow + _GUARD))


def _motion_of(rows: Rows, row: Index, motion: Floats, gap: float) -> Vector:
    """The greatest travel of a row's first side plus its second's; the room that it needs to sleep
    in, given its leads; and the sum of its paths.
    """
    a, b, c, d = load_pair(motion, rows.vertices, row)
    first, second = where(rows.split[row] == VERTEX_TRIANGLE, (a, b), (b, c))
    travel, lead = (
        greatest(a[k], first[k]) + greatest(second[k], c[k], d[k]) for k in (TRAVEL, LEAD)
    )
    needed = where(rows.multiplier[row] == 0.0, gap + lead, math.inf)
    return travel, needed, a[PATH] + b[PATH] + c[PATH] + d[PATH]


def _put_to_sleep(rows: Rows, row: Index, falls_asleep: Mask) -> None:
    """Here and elsewhere, only what is new is written: other threads read the same cache lines."""

    def write() -> None:
        rows.idle[row] = where(falls_asleep, ASLEEP, rows.idle[row])

    only_if(bits_of(falls_asleep) != 0, write)


@formula
def _needs_plane(candidates: Candidates, row: Index, watch: SleepWatch, gap: float) -> Mask:
    """Whether a row may come within `gap`, by its bounds. If not, it is put to sleep."""
    rows = candidates.rows
    travel, needed, paths = _motion_of(rows, row, watch.motion, gap)
    is_far = greatest(watch.room[row] - paths, candidates.distance[row] - travel) > needed
    _put_to_sleep(rows, row, is_far & (rows.idle[row] != ASLEEP))
    return is_not(is_far)


@formula
def _counts(law: Law, candidates: Candidates, row: Index, poses: Poses) -> Mask:
    """Whether a pair is a row. Only those can be awake."""
    is_awake = candidates.rows.idle[row] != ASLEEP
    return either(is_awake, lambda: True, lambda: is_row(candidates, row, poses.origin, law.reach))


@formula
def _sleep_if_clear(rows: Rows, row: Index, watch: SleepWatch, gap: float) -> int:
    """Look at rows that have new planes. Returns the end of those that stay awake."""
    _, needed, paths = _motion_of(rows, row, watch.motion, gap)
    room = rows.clearance[row]
    watch.room[row] = room + paths
    _put_to_sleep(rows, row, room > needed)
    ends = where(room > needed, 0, row + 1)
    return greatest(*(ends[lane] for lane in range(WIDTH)))


@formula
def _touch(rows: Rows, row: int, is_touched: Flags) -> None:
    corners = corners_of(rows.vertices, row)

    def mark() -> None:
        for corner in corners:
            is_touched[corner] = True

    a, b, c, d = (is_touched[corner] for corner in corners)
    only_if(is_not(a & b & c & d), mark)


@called
def rebuild_listed(
    law: Law, rows: Rows, queue: Ints, count: int, anchor: Floats, compliance: Compliance
) -> None:
    for first in quads_of(queue, count):
        rebuild_plane(law, rows, quad_in(queue, first), anchor, compliance)


@called
def _wake_listed(
    law: Law,
    candidates: Candidates,
    queue: Ints,
    listed: int,
    poses: Poses,
    watch: SleepWatch,
    gap: float,
) -> int:
    """Give each row that may come within `gap` a new plane. Returns the end of the awake ones."""
    rows, count, end = candidates.rows, as_index(0), as_index(0)
    for first in quads_of(queue, listed):
        quad = quad_in(queue, first)
        bits = bits_of(_needs_plane(candidates, quad, watch, gap))
        count = enqueue(queue, count, quad, bits & lanes_before(first, listed))
    if candidates.skin > 0.0:
        listed, count = count, as_index(0)
        for first in quads_of(queue, listed):
            quad = quad_in(queue, first)
            bits = bits_of(_counts(law, candidates, quad, poses))
            count = enqueue(queue, count, quad, bits & lanes_before(first, listed))
    rebuild_listed(law, rows, queue, count, poses.anchor, watch.compliance)
    for first in quads_of(queue, count):
        end = max(end, _sleep_if_clear(rows, quad_in(queue, first), watch, gap))
    for place in range(count):
        if rows.idle[queue[place]] != ASLEEP:
            _touch(rows, queue[place], watch.is_touched)
    if law.hides_repeats:
        around = Surroundings(watch.surface, candidates, poses.anchor, poses.origin, law.reach)
        for place in range(count):
            hide_if_repeat(law, around, rows, queue[place])
    return end


@formula
def _due(rows: Rows, row: Index, watch: SleepWatch, renews_planes: bool) -> int:
    """A bit for each row that is asleep, or whose plane is out of date."""
    moved = either(renews_planes, lambda: any_corner(rows, row, watch.moved), lambda: False)
    return bits_of((rows.idle[row] == ASLEEP) | moved)


@inline
def wake_rows(
    me: Member,
    law: Law,
    candidates: Candidates,
    end: int,
    poses: Poses,
    watch: SleepWatch,
    gap: float,
    renews_planes: bool,
    most_moved: bool,
) -> int:
    """Wake this member's rows before `end` that may come within `gap`. Returns their end.

    With `renews_planes` the anchor has moved, so planes that were built before are out of date.
    If `most_moved`, it does not pay to look for rows whose vertices all stayed.
    """
    rows, awake_end = candidates.rows, as_index(0)
    # Whether a row is hidden depends on its neighbours, which may move while it stays.
    renews_all = renews_planes and (most_moved or law.plain or law.hides_repeats)
    start = take_part(me, end, as_index(-1))
    while start < end:
        count, stop = as_index(0), min(start + ROWS, end)
        for first in range(start, stop, WIDTH):
            quad, used = quad_from(first, stop), lanes_before(first, stop)
            due = used if renews_all else _due(rows, quad, watch, renews_planes) & used
            count = enqueue(me.queue, count, quad, due)
            awake_end = max(awake_end, (due != used) * min(first + WIDTH, stop))
        awake_end = max(
            awake_end, _wake_listed(law, candidates, me.queue, count, poses, watch, gap)
        )
        start = take_part(me, end, start)
    return awake_end


@inline
def count_places(candidates: Candidates, vertex: int, end: int) -> int:
    """How many of a vertex's places in rows `wake_rows_of` would read."""
    places = places_before(candidates, end)
    return int(places.offsets[vertex + 1] - places.offsets[vertex])


@inline
def wake_rows_of(
    me: Member,
    law: Law,
    candidates: Candidates,
    vertices: Ints,
    end: int,
    poses: Poses,
    watch: SleepWatch,
    gap: float,
) -> int:
    """The same for the rows of those among some vertices that have outgrown their bounds."""
    offsets, places = places_before(candidates, end)
    idle, count, awake_end = candidates.rows.idle, as_index(0), as_index(0)
    for number in range(len(vertices)):
        vertex = vertices[number]
        for entry in range(offsets[vertex], offsets[vertex + watch.outgrown[vertex]]):
            me.queue[count] = row = as_index(places[entry]) >> 2
            count += (row < end) & (idle[row] == ASLEEP) & is_own(me, row)
            if count == ROWS:
                own_end = _wake_listed(law, candidates, me.queue, count, poses, watch, gap)
                count, awake_end = as_index(0), max(awake_end, own_end)
    return max(awake_end, _wake_listed(law, candidates, me.queue, count, poses, watch, gap))
