"""Truncation: the anchor follows the trial as far as the planes and the motion budget allow."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.codes import Cut
from almviz.solver.contact.law import Law
from almviz.solver.contact.planes import facing_ends, heights
from almviz.solver.contact.rows import ASLEEP, Rows, any_corner
from almviz.solver.geometry.closest import Pair, Weights, corners_of, load_pair, pair_at
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.intrinsics import lowest_bit
from almviz.solver.parallel.jit import as_index, called, inline
from almviz.solver.parallel.lanes import (
    WIDTH,
    Index,
    Lanes,
    Mask,
    bits_of,
    either,
    enqueue,
    greatest,
    is_not,
    lanes_before,
    least,
    put_lanes,
    quad_from,
    quad_in,
    quads_of,
    sqrt,
    where,
)
from almviz.solver.parallel.member import Member
from almviz.solver.parallel.records import by_reference
from almviz.solver.stepping.poses import Poses
from almviz.solver.vectors import Vector, add_scaled, dot, load, norm, store, sub

# Half the slab's thickness, in margins. With none, a gap decays to rounding error and closes.
SLAB = 1e-6
# Far from the origin the slab is thickened to stay this many roundings of a coordinate.
RESOLUTION = 16 * sys.float_info.epsilon

_PLANE, _BUDGET = Cut.PLANE.value, Cut.BUDGET.value


@by_reference
class Travel(NamedTuple):
    """What the commits of one step did to each vertex."""

    path: Floats  # (V,) m that the anchor has gone since detection
    moved: Flags  # (V,) in the last commit
    blocker: Ints  # (V,) the row whose plane it met first in the last commit, or −1
    last_cut: Ints  # (V,) Cut, in the last commit
    cut: Ints  # (V,) Cut, in any commit
    is_open: Flags  # (V,) False once no plane can change where it goes, nor its `cut`
    any_closed: Flags  # (1,)
    # Within a commit, the first plane among each thread's own rows.
    fraction: Floats  # (threads, V) of the way to the trial
    nearest: Ints  # (threads, V) its row


def new_travel(count: int, threads: int) -> Travel:
    return Travel(
        path=np.zeros(count),
        moved=np.zeros(count, np.bool_),
        blocker=np.full(count, -1),
        last_cut=np.zeros(count, np.int8),
        cut=np.zeros(count, np.int8),
        is_open=np.zeros(count, np.bool_),
        any_closed=np.zeros(1, np.bool_),
        fraction=np.ones((threads, count)),
        nearest=np.empty((threads, count), np.int64),
    )


@formula
def _shared_room(law: Law, gap: Lanes, x: Pair) -> float:
    """The gap less the slab, 2ε thick, that neither side may enter."""
    half_slab = greatest(
        least(SLAB * law.margin, 0.5 * gap), RESOLUTION * greatest(*map(abs, x[0]))
    )
    return greatest(gap - 2.0 * half_slab, 0.0)


@formula
def _noted(travel: Travel, rank: int, vertex: int) -> tuple[float, int]:
    return travel.fraction[rank, vertex], travel.nearest[rank, vertex]


@inline
def _is_before(rows: Rows, plane: tuple[float, int], other: tuple[float, int]) -> bool:
    """A plane is given by a fraction of the way and a row. The lower key breaks a tie."""
    is_tie = plane[0] == other[0] < 1.0
    return rows.keys[plane[1]] < rows.keys[other[1]] if is_tie else plane[0] < other[0]


@formula
def _rises(n: Vector, x: Pair, goal: Pair) -> Weights:
    """How far each of a pair's points wants to go along n."""
    return (
        dot(n, sub(goal[0], x[0])),
        dot(n, sub(goal[1], x[1])),
        dot(n, sub(goal[2], x[2])),
        dot(n, sub(goal[3], x[3])),
    )


@formula
def _approaches(split: Index, rise: Weights) -> tuple[float, float]:
    """How far each side wants to go towards the other. They share the room in this proportion."""
    first_rise, second_rise = facing_ends(split, rise)
    return greatest(-first_rise, 0.0), greatest(second_rise, 0.0)


@formula
def plane_level(law: Law, rows: Rows, row: int, poses: Poses) -> float:
    """Where a commit from these poses places the middle of a row's slab, as n·x."""
    split, n = rows.split[row], load(rows.normal, row)
    x = load_pair(poses.anchor, rows.vertices, row)
    first, second = _approaches(split, _rises(n, x, load_pair(poses.trial, rows.vertices, row)))
    share = where(first + second > 0.0, first / (first + second), 0.5)
    room = _shared_room(law, rows.clearance[row], x)
    first_end = facing_ends(split, heights(n, x))[0]
    return dot(n, x[0]) + first_end - share * room - 0.5 * (rows.clearance[row] - room)


def _fractions(law: Law, rows: Rows, row: Index, poses: Poses) -> tuple[Lanes, ...]:
    """Place a row's plane. Returns the share of its way after which each vertex meets it, or 1."""
    split, n, corners = rows.split[row], load(rows.normal, row), corners_of(rows.vertices, row)
    x = pair_at(poses.anchor, corners)
    rise = _rises(n, x, pair_at(poses.trial, corners))
    first_approach, second_approach = _approaches(split, rise)
    room = _shared_room(law, rows.clearance[row], x)

    def shared_out() -> Iterator[Lanes]:
        share, h = first_approach / (first_approach + second_approach), heights(n, x)
        first_end, second_end = facing_ends(split, h)
        for slot in range(4):
            closing, allowed = where(
                slot < split,
                (-rise[slot], h[slot] - first_end + share * room),
                (rise[slot], second_end - h[slot] + (1.0 - share) * room),
            )
            yield where(closing > allowed, allowed / closing, 1.0)

    is_tight = first_approach + second_approach > room
    return either(is_tight, lambda: tuple(shared_out()), lambda: (1.0,) * 4)


@formula
def _may_come_first(
    me: Member, law: Law, rows: Rows, row: Index, poses: Poses, travel: Travel
) -> int:
    """Note the fractions. Returns a bit for each slot and lane that no other plane precedes."""
    bits = 0
    for slot, fraction in enumerate(_fractions(law, rows, row, poses)):
        put_lanes(me.notes, 0, slot, fraction)
        noted = travel.fraction[me.rank, corners_of(rows.vertices, row)[slot]]
        bits |= bits_of((fraction < 1.0) & (fraction <= noted)) << WIDTH * slot
    return bits


@formula
def _may_stop(rows: Rows, row: Index, travel: Travel, lead: float, sparing: bool) -> int:
    """A bit for each row whose plane may stop a vertex."""
    room = rows.clearance[row]
    is_near = (rows.idle[row] != ASLEEP) & (room > 0.0) & (room <= 2.0 * lead)
    is_open = either(sparing, lambda: any_corner(rows, row, travel.is_open), lambda: True)
    return bits_of(is_near & is_open)


@called
def note_first_planes(
    me: Member,
    law: Law,
    rows: Rows,
    span: range,
    poses: Poses,
    travel: Travel,
    lead: float,
    sparing: bool,
) -> None:
    """Note each plane for the vertices that meet it before any other.

    No trial is further than `lead` from its anchor, with room to spare for the slab. If it is
    `sparing`, rows with no open vertex are left out, so `blocker` and `last_cut` may be wrong.
    """
    count = as_index(0)
    for first in range(span.start, span.stop, WIDTH):
        quad = quad_from(first, span.stop)
        bits = _may_stop(rows, quad, travel, lead, sparing) & lanes_before(first, span.stop)
        count = enqueue(me.queue, count, quad, bits)
    for first in quads_of(me.queue, count):
        bits = _may_come_first(me, law, rows, quad_in(me.queue, first), poses, travel)
        while bits:
            slot, lane = lowest_bit(bits) >> 2, lowest_bit(bits) & 3
            bits &= bits - 1
            row = me.queue[first + lane]
            vertex, plane = rows.vertices[row, slot], (me.notes[0, slot, lane], row)
            if _is_before(rows, plane, _noted(travel, me.rank, vertex)):
                travel.fraction[me.rank, vertex], travel.nearest[me.rank, vertex] = plane


@inline
def _first_plane(rows: Rows, travel: Travel, vertex: int, threads: int) -> tuple[float, int]:
    """The first plane that any thread noted. Their notes are cleared for the next commit."""
    first = (1.0, -1)
    for rank in range(threads):
        if travel.fraction[rank, vertex] < 1.0:
            if _is_before(rows, _noted(travel, rank, vertex), first):
                first = _noted(travel, rank, vertex)
            travel.fraction[rank, vertex] = 1.0
    return first


@formula
def _affordable(law: Law, move: Vector, path: float, from_origin: Vector) -> float:
    """The share of `move` that stays within the budget; 1 or more if all of it does."""
    length = norm(move)

    def within_distance() -> float:
        """The larger root t of |from_origin + t·move/length| = budget."""
        ahead = dot(from_origin, move) / length
        slack = greatest(law.budget * law.budget - dot(from_origin, from_origin), 0.0)
        return sqrt(ahead * ahead + slack) - ahead

    left = either(law.budget_on_path, lambda: greatest(law.budget - path, 0.0), within_distance)
    return where(length == 0.0, 1.0, left / length)


@formula
def _move_anchor(law: Law, poses: Poses, travel: Travel, vertex: int, fraction: float) -> Mask:
    x, goal = load(poses.anchor, vertex), load(poses.trial, vertex)
    move = sub(goal, x)
    share, cut = where(fraction < 1.0, (law.relaxation * fraction, _PLANE), (1.0, 0))
    budgeted = _affordable(law, move, travel.path[vertex], sub(x, load(poses.origin, vertex)))
    is_capped = budgeted < share
    share, cut = where(is_capped, (budgeted, cut | _BUDGET), (share, cut))
    reached = where(cut != 0, add_scaled(x, share, move), goal)
    store(poses.anchor, vertex, reached)
    travel.path[vertex] += share * norm(move)
    travel.moved[vertex] = (reached[0] != x[0]) | (reached[1] != x[1]) | (reached[2] != x[2])
    travel.last_cut[vertex] = cut
    return is_capped


@inline
def truncate(law: Law, rows: Rows, poses: Poses, travel: Travel, vertex: int, threads: int) -> bool:
    """Move one anchor towards its trial. Says whether the budget cut it."""
    fraction, travel.blocker[vertex] = _first_plane(rows, travel, vertex, threads)
    return _move_anchor(law, poses, travel, vertex, fraction)


@formula
def close_if_spent(law: Law, travel: Travel, vertex: int) -> Mask:
    """One that has gone the whole path of its budget stays where it is, whatever its planes say."""
    is_spent = law.budget_on_path & (travel.path[vertex] >= law.budget)
    travel.is_open[vertex] = is_open = is_not(is_spent & (travel.cut[vertex] == _PLANE | _BUDGET))
    return is_not(is_open)
