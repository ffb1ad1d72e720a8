"""A thread's place in a team: its parts of a loop, and the barriers between loops."""

from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Floats, Ints
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.intrinsics import (
    add_atomically,
    give_way,
    read_atomically,
    relax,
    ticks,
)
from almviz.solver.parallel.jit import called, inline
from almviz.solver.parallel.lanes import WIDTH
from almviz.solver.parallel.records import by_reference, sealed

ROWS = 256  # how many go in one part of a loop
NOTES = 7
_QUEUE = ROWS + 2 * WIDTH
LINE = 16  # array slots between two members' entries, so that each has its own cache line
_TAKEN = LINE // 2
_SPINS = 500  # how often a waiting member polls before it offers its core to other threads
DISBANDED = 1 << 62  # an arrival count that opens every barrier, for use after an error


@by_reference
class Member(NamedTuple):
    """One thread's place in the team, with the arrays that it works in."""

    rank: int
    size: int
    reciprocal: int  # 2³²/size, rounded up: dividing by `size` would be slow
    # (size · LINE,) how many barriers each member has reached; and from _TAKEN on, how much of its
    # share has been taken since an even barrier, and since an odd one
    arrivals: Ints
    offers: Floats  # (size · LINE,) each member's last two values in `greatest_of`
    mail: Ints  # (size · LINE,) by which jobs are handed out
    # Its own: there it lists rows that need some work, which then goes through them in lanes.
    queue: Ints  # (ROWS + 2·WIDTH,)
    second_queue: Ints
    bits: Ints  # what it has found out about each four of them
    notes: Floats  # (lines, NOTES, WIDTH): some numbers for each of them
    waited: Floats  # (1,) ticks that it has spent waiting for the others


def new_members(size: int) -> list[Member]:
    (arrivals, mail), offers = np.zeros((2, size * LINE), np.int64), np.zeros(size * LINE)

    def new_member(rank: int) -> Member:
        queue, second_queue, bits = np.empty((3, _QUEUE), np.int64)
        own = (queue, second_queue, bits, np.empty((ROWS // WIDTH + 2, NOTES, WIDTH)), np.zeros(1))
        return Member(rank, size, _reciprocal(size), arrivals, offers, mail, *own)

    return [*map(new_member, range(size))]


def among(member: Member, size: int) -> Member:
    """The same member, when only the first `size` of the team work."""
    return sealed(member._replace(size=size, reciprocal=_reciprocal(size)))


def _reciprocal(size: int) -> int:
    return -(-(1 << 32) // size)


@inline
def parts(me: Member, count: int, length: int) -> range:
    """Return where this member's parts of a loop begin. They are dealt in turn, for even load."""
    return range(me.rank * length, count, me.size * length)


@inline
def part(first: int, count: int, length: int) -> range:
    return range(first, min(first + length, count))


@inline
def is_own(me: Member, row: int) -> bool:
    """Whether a row is in one of this member's parts of ROWS."""
    number = row // ROWS
    return number - (number * me.reciprocal >> 32) * me.size == me.rank


@formula
def share_of(me: Member, rank: int, count: int) -> tuple[int, int]:
    return rank * count * me.reciprocal >> 32, (rank + 1) * count * me.reciprocal >> 32


@inline
def share(me: Member, count: int) -> range:
    """Return this member's run of a loop whose items all cost the same."""
    first, end = share_of(me, me.rank, count)
    return range(first, end)


@called
def take(me: Member, count: int, last: int) -> int:
    """Return an item of a loop whose costs are not known, or `count` once all are taken.

    A member begins with `last` = −1. It takes its own share, and then helps with the others'.
    There can be one such loop between two barriers.
    """
    if me.size == 1:
        return last + 1
    counter, owner = _TAKEN + (me.arrivals[me.rank * LINE] & 1), me.rank
    for _ in range(me.size):
        first, end = share_of(me, owner, count)
        if read_atomically(me.arrivals, owner * LINE + counter) < end - first:
            item: int = first + add_atomically(me.arrivals, owner * LINE + counter, 1)
            if item < end:
                return item
        owner = owner + 1 if owner + 1 < me.size else 0
    return count


@called
def take_part(me: Member, count: int, last: int) -> int:
    """The same for `parts` of ROWS. Returns where one begins, or at least `count`.

    Its own parts come first, as their rows are in its cache. So they do not come in order.
    """
    if me.size == 1:
        return 0 if last < 0 else last + ROWS
    counter, owner = _TAKEN + (me.arrivals[me.rank * LINE] & 1), me.rank
    for _ in range(me.size):
        turn: int = add_atomically(me.arrivals, owner * LINE + counter, 1)
        if (turn * me.size + owner) * ROWS < count:
            return (turn * me.size + owner) * ROWS
        owner = owner + 1 if owner + 1 < me.size else 0
    return count


@inline
def barrier(me: Member) -> None:
    """Wait for all the other members. Afterwards, each sees everything that was written before."""
    if me.size > 1:
        _wait_for_all(me)


@called
def _wait_for_all(me: Member) -> None:
    own = me.rank * LINE
    me.arrivals[own + _TAKEN + (me.arrivals[own] + 1 & 1)] = 0
    own_arrivals = add_atomically(me.arrivals, own, 1) + 1
    for other in range(me.size):
        wait_until(me, me.arrivals, other * LINE, min(own_arrivals, DISBANDED))


@inline
def wait_until(me: Member, counts: Ints, place: int, least: int) -> None:
    if read_atomically(counts, place) >= least:
        return
    spins, began = 0, ticks()
    while read_atomically(counts, place) < least:
        spins += 1
        relax()
        if spins > _SPINS:
            give_way()
    me.waited[0] += ticks() - began


@inline
def greatest_of(me: Member, value: float) -> float:
    """Wait for all members, and return the greatest of their values."""
    turn = me.arrivals[me.rank * LINE] & 1  # Others may still be reading the last offer.
    me.offers[me.rank * LINE + turn] = value
    barrier(me)
    for other in range(me.size):
        value = max(value, me.offers[other * LINE + turn])
    return value


@inline
def any_member(me: Member, holds: bool) -> bool:
    return greatest_of(me, 1.0 if holds else 0.0) > 0.0
