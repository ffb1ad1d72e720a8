"""A team of threads. Each member runs the same kernel on its own parts, with barriers in between.

numba's own parallel loops would double the time to compile, and its default threading layer aborts
when two threads of the program use it at once. No result depends on who does which part.
"""

import contextlib
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from almviz.solver.parallel.intrinsics import ticks
from almviz.solver.parallel.jit import is_compiled, kernel
from almviz.solver.parallel.jobs import IS_DISMISSED, serve
from almviz.solver.parallel.member import Member, among, new_members

Result = TypeVar("Result")

_LEAST_SHARE = 1000  # rows and vertices for each member; with fewer, sharing costs too much
# When other programs have the cores, every barrier waits for a turn, and one thread is faster.
# Alone, the first member would take at most the team's size times as long as it now works.
_STARVED = 0.8  # The team is starved if that is less than this share of its calls' time.
_SAMPLE = 0.02  # s of calls; less is too noisy to show that
_STRIKES = 3  # samples in a row. A call counts as one at most: it may be a hiccup.
_REST = 1.0  # s on one thread, at least, for a team that is still starved after its first rest
_NAP = 0.01  # s between two looks for a job that is late, as its kernel is being compiled


class _Alone(threading.local):
    """Each thread has a place of its own for when it works alone."""

    def __init__(self) -> None:
        self.member = among(new_members(1)[0], 1)


_ALONE = _Alone()
_core_is_wanted = threading.Event()


def usable_cores() -> int:
    cores = getattr(os, "sched_getaffinity", None)
    return len(cores(0)) if cores else os.cpu_count() or 1


@contextlib.contextmanager
def sparing_a_core() -> Iterator[None]:
    """Teams leave a core to this thread meanwhile. Else all would wait for one who lost it."""
    _core_is_wanted.set()
    try:
        yield
    finally:
        _core_is_wanted.clear()


@kernel
def _now() -> int:
    now: int = ticks()
    return now


def compile_teamwork() -> None:
    (dismissed,) = new_members(1)
    dismissed.mail[IS_DISMISSED] = True
    serve(dismissed)
    _now()


class _Helper:
    """The thread of a member other than the first. It sleeps once no job has come for a while."""

    def __init__(self, member: Member) -> None:
        self.member, self.is_wanted = member, False
        self._start()

    def call_up(self) -> None:
        self.is_wanted = True
        if not self._thread.is_alive():  # The process has been forked.
            self._start()
        elif not self.bell.is_set():
            self.bell.set()

    def _start(self) -> None:
        self.bell = threading.Event()
        self._thread = threading.Thread(target=self._work, name="solver team", daemon=True)
        self._thread.start()

    def _work(self) -> None:
        while not self.member.mail[IS_DISMISSED]:
            serve(self.member)
            self.bell.wait(_NAP if self.is_wanted or self.member.mail[IS_DISMISSED] else None)
            self.bell.clear()


def _dismiss(helpers: list[_Helper]) -> None:
    for helper in helpers:
        helper.member.mail[IS_DISMISSED] = True
        helper.bell.set()


class Team:
    """Runs a kernel on several threads. Only one thread at a time may call it."""

    def __init__(self, threads: int = 0) -> None:
        """With `threads` = 0, there is one thread for each core."""
        self.threads = (threads or usable_cores()) if is_compiled() else 1
        self._members = new_members(self.threads)
        self._leaders: dict[int, Member] = {}  # the first member, by the size of the team
        self._helpers: list[_Helper] = []
        weakref.finalize(self, _dismiss, self._helpers)
        self._at_work, self._sparing = self.threads, max(min(self.threads, usable_cores() - 1), 1)
        self._rests_until, self._strikes, self._spans = 0.0, 0.0, 0.0
        self._sampled, self._alone = 0.0, 0.0  # s of calls, and that they would take on one thread

    def size_for(self, work: int) -> int:
        """Return how many members `work` gets. The answer holds until the next `run` has ended."""
        return min(max(work // _LEAST_SHARE, 1), self._at_work)

    def run(
        self, work: int, kernel: Callable[..., Result], *arguments: Any, most: int = sys.maxsize
    ) -> Result:
        """Call a `team_kernel` on `size_for(work)` threads, or on the `most` that it can use.

        Return the first member's result.
        """
        size = min(self.size_for(work), most)
        result = (
            kernel(_ALONE.member, *arguments) if size == 1 else self._lead(size, kernel, arguments)
        )
        if time.perf_counter() < self._rests_until:
            self._at_work = 1
        else:
            self._at_work = self._sparing if _core_is_wanted.is_set() else self.threads
        return result

    def _lead(self, size: int, kernel: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
        leader = self._leaders[size] if size in self._leaders else self._gather(size)
        helpers, leader.waited[0] = self._helpers[: size - 1], 0.0
        for helper in helpers:
            helper.call_up()
        began, first_tick = time.perf_counter(), _now()
        try:
            result = kernel(leader, *arguments)
        finally:
            for helper in helpers:
                helper.is_wanted = False
        took, idle = time.perf_counter() - began, leader.waited.item() / max(_now() - first_tick, 1)
        self._rest_if_starved(took, size * took * (1.0 - idle))
        return result

    def _gather(self, size: int) -> Member:
        compile_teamwork()  # A helper could not report a failure of that, and would be waited for.
        for member in self._members[len(self._helpers) + 1 : size]:
            self._helpers.append(_Helper(member))
        self._leaders[size] = among(self._members[0], size)
        return self._leaders[size]

    def _rest_if_starved(self, took: float, alone: float) -> None:
        self._sampled, self._alone = self._sampled + took, self._alone + alone
        self._spans += min(took / _SAMPLE, 1.0)
        if self._sampled >= _SAMPLE:
            is_starved = self._alone < _STARVED * self._sampled
            least = _REST if self._strikes >= _STRIKES else 0.0
            self._strikes = self._strikes + self._spans if is_starved else 0.0
            if self._strikes >= _STRIKES:
                self._rests_until = time.perf_counter() + max(least, 10 * self._sampled)
            self._sampled = self._alone = self._spans = 0.0


SOLO = Team(1)  # it has no state, so any thread may use it
