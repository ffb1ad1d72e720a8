"""What the player works out while it is idle.

That is a step's convergence and planes, a field that is found on demand, the past of the followed
row and of traced vertices, and a recording's measures.
"""

import contextlib
import functools
import itertools
import time
from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from almviz.core.analysis.followed_row import FollowedRow, FollowedRowView
from almviz.core.frames.frame import Frame
from almviz.core.frames.series import SPEED_WINDOW
from almviz.core.player.worker import AbandonedError
from almviz.core.run.branch import Branch
from almviz.core.run.inside import convergence, placed_planes
from almviz.core.run.on_demand import with_field
from almviz.core.run.run import Run
from almviz.core.run.vertex_history import POSITION, Tracer
from almviz.core.stepping.phase_frames import Convergence, PlacedPlanes
from almviz.record.errors import InputError

_SLICE = 0.1  # s of work between two statuses

Value = TypeVar("Value")


class _Answer(Generic[Value]):
    """Something that is worked out once for each question, and kept while that stays the same."""

    def __init__(
        self, question: Callable[[], object], work: Callable[[Callable[[], None]], Value | None]
    ) -> None:
        """`question` says what the answer depends on, or gives None if nobody wants it."""
        self._question, self._work = question, work
        self._asked: object = None
        self._value: Value | None = None

    @property
    def is_missing(self) -> bool:
        return self._question() not in (None, self._asked)

    @property
    def value(self) -> Value | None:
        return self._value if self._question() == self._asked else None

    def fill(self, checkpoint: Callable[[], None]) -> None:
        kept = self._asked, self._value
        # It counts as answered from now on, so that an error in it is met only once.
        self._asked, self._value = self._question(), None
        try:
            self._value = self._work(checkpoint)
        except AbandonedError:
            self._asked, self._value = kept


class Interest(NamedTuple):
    """What the user is looking at, where that takes more stepping to show."""

    row: int | None = None  # a pair's key
    placed_planes: bool = False
    field: str | None = None  # one that is found on demand
    traced: tuple[int, ...] = ()  # vertices
    quantity: str = POSITION  # of those


class IdleWork:
    """It serves one run. Only the solver's thread may use it."""

    def __init__(self, run: Run, interest: Interest) -> None:
        self._run, self.tracer = run, Tracer(run)
        self.set_interest(interest)
        self._followed: FollowedRow | None = None
        self._followed_on: Branch | None = None
        self.can_read = True  # It is given up after an error, which is then met only once.
        self.convergence = _Answer[Convergence](
            self._step_in_view, lambda checkpoint: convergence(run, checkpoint, self.interest.row)
        )
        self.placed_planes = _Answer[PlacedPlanes](
            self._phase_in_view, functools.partial(placed_planes, run)
        )
        self.frame_with_field = _Answer[Frame](
            lambda: (run.frame, self.interest.field) if self.interest.field else None,
            lambda check: with_field(run, run.branch, run.frame, self.interest.field, check),
        )
        self.answers = (self.placed_planes, self.convergence, self.frame_with_field)

    def set_interest(self, interest: Interest) -> None:
        self.interest = interest
        self.tracer.want(interest.traced, interest.quantity)

    def _step_in_view(self) -> object:
        frame = self._run.frame
        substep = frame.inside and frame.inside.substep
        return self._run.branch, frame.index, substep, self.interest.row

    def _phase_in_view(self) -> object:
        frame = self._run.frame
        phase = (self._run.branch, frame.index, frame.inside and frame.inside.number)
        return phase if self.interest.placed_planes else None

    def follow(self, key: int | None) -> None:
        self._followed = None if key is None else FollowedRow(self._run.scene, key)

    def followed(self) -> FollowedRowView | None:
        """The followed row on the branch in view, with the frame in view noted."""
        run, followed, followed_on = self._run, self._followed, self._followed_on
        self._followed_on = run.branch
        if followed is None:
            return None
        if run.branch is not followed_on:
            is_child = followed_on and run.branch.parent == followed_on.number
            followed.keep_until(run.branch.fork if is_child else 0)
        followed.note(run.frame)
        return followed.view(run.series.frames)

    def fill_followed_row(self, checkpoint: Callable[[], None]) -> None:
        run, followed, until = self._run, self._followed, time.perf_counter() + _SLICE
        while followed and time.perf_counter() < until:
            if (index := followed.first_missing(run.series.frames)) is None:
                return
            checkpoint()
            followed.note(run.branch.frame(index, checkpoint))

    def fill_traces(self, checkpoint: Callable[[], None]) -> None:
        until = time.perf_counter() + _SLICE
        while time.perf_counter() < until and self.tracer.fill_one(checkpoint):
            checkpoint()

    def branch_to_measure(self) -> Branch | None:
        branches = (self._run.branch, *self._run.tree.branches) if self.can_read else ()
        return next((branch for branch in branches if len(branch.series.unmeasured())), None)

    def fill_measures(self, checkpoint: Callable[[], None]) -> None:
        """The frames that the caption's speed is averaged over come first, then all in order."""
        run, until = self._run, time.perf_counter() + _SLICE
        if not (branch := self.branch_to_measure()):
            return
        frames = branch.series.unmeasured()
        ages = run.frame.time - branch.series["time"][frames]
        frames = frames[np.argsort((ages < 0) | (ages > SPEED_WINDOW), kind="stable")]
        in_time = itertools.takewhile(lambda _: time.perf_counter() < until, frames[1:].tolist())
        with self._reading():
            run.tree.measure_frames(branch, itertools.chain([int(frames[0])], in_time), checkpoint)

    def catch_up(self) -> bool:
        with self._reading():
            return self._run.catch_up()

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            self.can_read = False
            raise
