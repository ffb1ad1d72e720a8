"""A team of threads. Each member runs the same kernel on its own parts, with barriers in between.

numba's own parallel loops would double the time to compile, and its default threading layer aborts
when two threads of the program use it at once. No result depends on who does which part.
"""

import functools
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from almviz.solver.arrays import Floats, Ints
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.helpers import Helper
from almviz.solver.parallel.intrinsics import add_atomically, give_way, read_atomically
from almviz.solver.parallel.jit import called, inline, is_compiled
from almviz.solver.parallel.lanes import WIDTH
from almviz.solver.parallel.records import by_reference, sealed

Result = TypeVar("Result")

ROWS = 256  # how many go in one part of a loop
NOTES = 7
_QUEUE = ROWS + 2 * WIDTH
_LEAST_SHARE = 2500  # rows and vertices for each member; with fewer, barriers cost too much
_LINE = 16  # array slots between two members' entries, so that each has its own cache line
_TAKEN = _LINE // 2
_SPINS = 2000  # how often a waiting member polls before it offers its core to other threads
# When other programs have the cores, every barrier waits for a turn, and one thread is faster.
_STARVED = 0.6  # the team is starved if a member ran for less than this share of its calls' time
_WAKING = 1e-4  # s that a member may take to begin, on a core that was idle
_LEAST_SAMPLE = 0.02  # s of calls; less is too noisy to show that
_TICKS = 32  # of the threads' clock, which a sample must span to be read to a few per cent
_STRIKES = 3  # spans of _LEAST_SAMPLE in a row. A call counts as one at most: it may be a hiccup
_REST = 1.0  # s that a starved team then works on one thread, at least
_DISBANDED = 1 << 62  # an arrival count that opens every barrier, for use after an error


@by_reference
class Member(NamedTuple):
    """One thread's place in the team, with the arrays that it works in."""

    rank: int
    size: int
    reciprocal: int  # 2³²/size, rounded up: dividing by `size` would be slow
    # (size · _LINE,) how many barriers each member has reached; and from _TAKEN on, how much of its
    # share has been taken since an even barrier, and since an odd one
    arrivals: Ints
    offers: Floats  # (size · _LINE,) each member's last two values in `greatest_of`
    # Its own: there it lists rows that need some work, which then goes through them in lanes.
    queue: Ints  # (ROWS + 2·WIDTH,)
    second_queue: Ints
    bits: Ints  # what it has found out about each four of them
    notes: Floats  # (lines, NOTES, WIDTH): some numbers for each of them


def _new_member(rank: int, size: int, arrivals: Ints, offers: Floats) -> Member:
    queue, second_queue, bits = np.empty((3, _QUEUE), np.int64)
    notes = np.empty((ROWS // WIDTH + 2, NOTES, WIDTH))
    reciprocal = -(-(1 << 32) // size)
    return sealed(
        Member(rank, size, reciprocal, arrivals, offers, queue, second_queue, bits, notes)
    )


class _Alone(threading.local):
    """Each thread has a place of its own for when it works alone."""

    def __init__(self) -> None:
        self.member = _new_member(0, 1, np.zeros(1, np.int64), np.zeros(1))


_ALONE = _Alone()


def usable_cores() -> int:
    cores = getattr(os, "sched_getaffinity", None)
    return len(cores(0)) if cores else os.cpu_count() or 1


def _clock_tick() -> float:
    """Measure the step of `thread_time`, s. On Windows it is 15.6 ms, whatever Python reports."""
    before = time.thread_time()
    while (now := time.thread_time()) == before:
        pass
    return now - before


class Team:
    """Runs a kernel on several threads. Only one thread at a time may call it."""

    def __init__(self, threads: int = 0) -> None:
        """With `threads` = 0, there is one thread for each core."""
        self.threads = (threads or usable_cores()) if is_compiled() else 1
        self._helpers: list[Helper] = []
        self._members: dict[int, list[Member]] = {}  # by the size of the team
        self._rests_until, self._strikes, self._spans = 0.0, 0.0, 0.0
        self._least_sample = max(_TICKS * _clock_tick(), _LEAST_SAMPLE) if self.threads > 1 else 0.0
        self._sampled, self._busy = 0.0, 0.0  # s of calls, and of their least busy members

    def size_for(self, work: int) -> int:
        """Return how many members `work` gets. The answer holds until the next `run` has ended."""
        return 1 if self._rests_until else min(max(work // _LEAST_SHARE, 1), self.threads)

    def run(
        self, work: int, kernel: Callable[..., Result], *arguments: Any, most: int = sys.maxsize
    ) -> Result:
        """Call `kernel(member, *arguments)` on `size_for(work)` threads, or on the `most` that it
        can use. Return rank 0's result.
        """
        size = min(self.size_for(work), most)
        if size == 1:
            if self._rests_until and time.perf_counter() > self._rests_until:
                self._rests_until = 0.0
            return kernel(_ALONE.member, *arguments)
        members, helpers = self._gather(size)
        arrivals = members[0].arrivals
        began, lost = time.perf_counter(), [0.0] * size

        def serve(rank: int) -> Result:
            before = time.thread_time()
            try:
                return kernel(members[rank], *arguments)
            except BaseException:
                arrivals[:] = _DISBANDED  # or the others would wait for ever
                raise
            finally:
                lost[rank] = time.perf_counter() - began - (time.thread_time() - before)

        try:
            for rank, helper in enumerate(helpers, 1):
                helper.begin(functools.partial(serve, rank))
            result = serve(0)
            for helper in helpers:
                helper.wait()
        except BaseException:  # such as Ctrl+C, before every member has begun
            arrivals[:] = _DISBANDED
            self._helpers, self._members = [], {}
            for helper in helpers:
                helper.stop()
            raise
        took = time.perf_counter() - began
        self._rest_if_starved(took, took - max(lost) + _WAKING)
        return result

    def _gather(self, size: int) -> tuple[list[Member], list[Helper]]:
        """Members are used again, as each has reached equally many barriers when a call ends."""
        while len(self._helpers) < size - 1:
            self._helpers.append(Helper())
        if size not in self._members:
            arrivals, offers = np.zeros(size * _LINE, np.int64), np.zeros(size * _LINE)
            self._members[size] = [
                _new_member(rank, size, arrivals, offers) for rank in range(size)
            ]
        return self._members[size], self._helpers[: size - 1]

    def _rest_if_starved(self, took: float, busy: float) -> None:
        self._sampled, self._busy = self._sampled + took, self._busy + busy
        self._spans += min(took / _LEAST_SAMPLE, 1.0)
        if self._sampled >= self._least_sample:
            is_starved = self._busy < _STARVED * self._sampled
            self._strikes = self._strikes + self._spans if is_starved else 0.0
            if self._strikes >= _STRIKES:
                self._rests_until = time.perf_counter() + max(_REST, 10 * self._sampled)
            self._sampled = self._busy = self._spans = 0.0


SOLO = Team(1)  # it has no state, so any thread may use it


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
    There can be one such loop between two barriers, and none after a kernel's last.
    """
    if me.size == 1:
        return last + 1
    counter, owner = _TAKEN + (me.arrivals[me.rank * _LINE] & 1), me.rank
    for _ in range(me.size):
        first, end = share_of(me, owner, count)
        if read_atomically(me.arrivals, owner * _LINE + counter) < end - first:
            item: int = first + add_atomically(me.arrivals, owner * _LINE + counter, 1)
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
    counter, owner = _TAKEN + (me.arrivals[me.rank * _LINE] & 1), me.rank
    for _ in range(me.size):
        turn: int = add_atomically(me.arrivals, owner * _LINE + counter, 1)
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
    own = me.rank * _LINE
    me.arrivals[own + _TAKEN + (me.arrivals[own] + 1 & 1)] = 0
    own_arrivals = add_atomically(me.arrivals, own, 1) + 1
    for other in range(me.size):
        spins = 0
        while read_atomically(me.arrivals, other * _LINE) < min(own_arrivals, _DISBANDED):
            spins += 1
            if spins > _SPINS:
                give_way()


@inline
def greatest_of(me: Member, value: float) -> float:
    """Wait for all members, and return the greatest of their values."""
    turn = me.arrivals[me.rank * _LINE] & 1  # Others may still be reading the last offer.
    me.offers[me.rank * _LINE + turn] = value
    barrier(me)
    for other in range(me.size):
        value = max(value, me.offers[other * _LINE + turn])
    return value


@inline
def any_member(me: Member, holds: bool) -> bool:
    return greatest_of(me, 1.0 if holds else 0.0) > 0.0
