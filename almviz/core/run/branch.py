"""A branch: one course of a run from frame 0, as a list of segments."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from almviz.core.analysis.judge.course import Course
from almviz.core.analysis.problems import find_problems
from almviz.core.base.problem import Problem
from almviz.core.frames.events import Event, listed_events, words_of_change
from almviz.core.frames.frame import Frame
from almviz.core.frames.notes import Note
from almviz.core.frames.series import Series, SeriesLog
from almviz.core.run.trail import Trail
from almviz.core.scene.changes import Setup, setup_of
from almviz.core.scene.scene import Scene
from almviz.core.stepping.phase_frames import Convergence, PlacedPlanes, Stops
from almviz.solver.arrays import Flags, Floats
from almviz.solver.setup.inputs import Inputs
from almviz.solver.setup.track import Track
from almviz.solver.stepping.state import State
from almviz.solver.stepping.step import Checkpoint

Later = tuple[tuple[int, Setup], ...]  # each acts from the step that leaves its frame


@dataclass(frozen=True, kw_only=True, eq=False)
class Segment(ABC):
    """Consecutive frames that come from one place: they are stepped, stored or external.

    A segment lasts until the next begins. Branches share the segments of their common past, so
    each method is told which branch is asking. What a segment knows of a frame is in `Frame.given`.
    """

    is_ours: ClassVar[bool]  # whether almviz's solver made its frames

    first: int  # its first frame
    notice: str = ""  # how it goes on from the frame before, if a viewer must be told

    @abstractmethod
    def frame(self, branch: "Branch", index: int, checkpoint: Checkpoint) -> Frame: ...

    @abstractmethod
    def positions(self, branch: "Branch", index: int, checkpoint: Checkpoint) -> Floats: ...

    @abstractmethod
    def path(self, branch: "Branch", frames: range, vertex: int) -> tuple[Floats, Flags]:
        """One vertex, (F, 3) m, and whether each frame is at hand. The others are NaN."""

    @abstractmethod
    def motion(self, branch: "Branch", index: int, checkpoint: Checkpoint) -> Frame:
        """A frame that has its positions, velocities and channels, and perhaps no more."""

    @abstractmethod
    def state(self, branch: "Branch", index: int, checkpoint: Checkpoint) -> State:
        """The state from which the built-in solver can go on."""

    @abstractmethod
    def stops(self, branch: "Branch", index: int, checkpoint: Checkpoint) -> Stops:
        """The stops inside a frame. Raises InputError if they are not known."""

    @abstractmethod
    def inside(self, branch: "Branch", index: int, number: int, checkpoint: Checkpoint) -> Frame:
        """The frame as it was when `number` of its phases were done."""

    @abstractmethod
    def convergence(
        self,
        branch: "Branch",
        index: int,
        substep: int | None,
        row: int | None,
        checkpoint: Checkpoint,
    ) -> Convergence | None:
        """How one step of a frame converged, by default its last; None if that is not known.

        `row` is the key of a pair to follow through its sweeps.
        """

    def placed_planes(
        self, branch: "Branch", index: int, number: int | None, checkpoint: Checkpoint
    ) -> PlacedPlanes | None:
        """Those of the last commit in a frame, or in its first `number` phases, if it is known."""
        return None

    @abstractmethod
    def anchors(self, branch: "Branch", index: int, checkpoint: Checkpoint) -> list[Floats] | None:
        """The anchor after each commit of a frame; None if those are not known."""

    @abstractmethod
    def start_problems(self, branch: "Branch") -> tuple[Problem, ...]:
        """What is wrong at frame 0 of a branch that begins with this segment."""

    def frame_at_hand(self, branch: "Branch", index: int, checkpoint: Checkpoint) -> Frame:
        """As much of a frame as a recording gives without stepping, to measure it by."""
        return self.frame(branch, index, checkpoint)

    def track_from(self, index: int) -> Track | None:
        """What another solver held and moved from this frame on, for ours to follow."""
        return None

    @abstractmethod
    def channels(
        self, branch: "Branch", index: int, wants_all_rows: bool, checkpoint: Checkpoint
    ) -> Mapping[str, Any]:
        """What a recording keeps of a frame, beside its time, positions and measures."""

    def has_all_rows(self, index: int) -> bool:
        """Whether a recording has the frame's rows that carry no force, too."""
        return False


class BranchView(NamedTuple):
    """A branch at one instant, for other threads."""

    number: int
    name: str
    series: Series
    events: tuple[Event, ...]


@dataclass(kw_only=True, eq=False)
class Branch:
    """It holds its whole past, shared or not, so that any other branch can be deleted."""

    number: int
    segments: list[Segment]  # if the last is ours, the branch can be stepped further
    initial: Inputs
    log: SeriesLog
    trail: Trail
    events: tuple[Event, ...] = ()
    given_name: str = ""
    parent: int | None = None  # a branch's number
    fork: int = 0  # the last frame that it shares with its parent
    notes: tuple[Note, ...] = ()
    failure: Problem | None = None  # why there is no frame after the last

    @property
    def series(self) -> Series:
        return self.log.series

    @property
    def last(self) -> int:
        return self.series.frames - 1

    @property
    def can_grow(self) -> bool:
        """Whether stepping adds frames to it."""
        return self.segments[-1].is_ours

    @property
    def handover(self) -> int | None:
        """The frame of another solver from which ours went on, if there is one."""
        return self.first_ours - 1 if self.first_ours else None

    @property
    def first_ours(self) -> int | None:
        return next((segment.first for segment in self.segments if segment.is_ours), None)

    @property
    def later(self) -> Later:
        return tuple((event.frame, setup_of(event.after)) for event in self.events)

    @property
    def start_problems(self) -> tuple[Problem, ...]:
        return self.segments[0].start_problems(self)

    @property
    def is_edited(self) -> bool:
        """Whether any of its frames has had other masses, holds or gravity than the scene's."""
        return bool(self.initial.cloth.edits) or any(e.after.cloth.edits for e in self.events)

    def up_to(self, index: int) -> "Branch":
        """The same without its later frames. If it has any, the result is in no tree."""
        if index >= self.last:
            return self
        return dataclasses.replace(
            self, log=self.log.copy_until(index), trail=self.trail.until(index), failure=None
        )

    def problems(self, scene: Scene, until: int | None = None) -> tuple[Problem, ...]:
        """List those up to a frame, gravest first, among the frames that have been measured."""
        until = self.last if until is None else until
        course = Course(
            scene=scene,
            series=self.series.until(until),
            initial=self.initial,
            events=self.events,
            first_ours=self.first_ours,
        )
        failures = [self.failure] if self.failure and until == self.last else []
        return find_problems(course, [*self.start_problems, *failures])

    def segment_of(self, index: int) -> Segment:
        return next(segment for segment in reversed(self.segments) if segment.first <= index)

    def time_of(self, index: int) -> float:
        return float(self.series["time"][index])

    def frame(self, index: int, checkpoint: Checkpoint = None) -> Frame:
        frame = self.segment_of(index).frame(self, index, checkpoint)
        return self.trail.with_depths(self, frame, checkpoint)

    def commits(self, index: int, checkpoint: Checkpoint) -> list[Floats] | None:
        """The anchor after each commit of a frame; None if those are not known."""
        return self.segment_of(index).anchors(self, index, checkpoint)

    def positions(self, index: int, checkpoint: Checkpoint = None) -> Floats:
        return self.segment_of(index).positions(self, index, checkpoint)

    def path(self, vertex: int) -> tuple[Floats, Flags]:
        """One vertex in all frames, (F, 3) m, and whether each is at hand without stepping."""
        ends = [*(segment.first for segment in self.segments[1:]), self.last + 1]
        parts = [
            segment.path(self, frames, vertex)
            for segment, end in zip(self.segments, ends, strict=True)
            if (frames := range(segment.first, min(end, self.last + 1)))
        ]
        return np.concatenate([p for p, _ in parts]), np.concatenate([known for _, known in parts])

    def state(self, index: int, checkpoint: Checkpoint = None) -> State:
        return self.segment_of(index).state(self, index, checkpoint)

    def notices_at(self, index: int) -> list[str]:
        """The notices of the segments so far, and of one that begins right after this frame."""
        return [s.notice for s in self.segments if s.notice and s.first <= index + 1]

    def inputs_after(self, index: int) -> Inputs:
        """The settings, model and targets of the step that leaves this frame."""
        return next((e.after for e in reversed(self.events) if e.frame <= index), self.initial)

    def inputs_into(self, index: int) -> Inputs:
        """The inputs that make a frame, with what another solver held and moved meanwhile."""
        return self.inputs_after(index - 1).at(self.time_of(max(index - 1, 0)))

    def set_from_last(self, inputs: Inputs) -> None:
        """Choose the inputs for the frames that are yet to come."""
        last, self.failure = self.last, None
        self.events = tuple(event for event in self.events if event.frame < last)
        before = self.inputs_after(last)
        if inputs != before:
            self.events += (
                Event(frame=last, time=self.time_of(last), before=before, after=inputs),
            )

    def name(self, usual: Inputs) -> str:
        """The name that the user gave it, or else one that says what sets it apart."""
        if self.given_name:
            return self.given_name
        if not self.can_grow:
            return f"{self.number}: as recorded"
        changes = [] if self.handover is None else [f"almviz from {self.handover}"]
        changes += words_of_change(usual, self.initial)
        changes += [f"{event.label} at {event.frame}" for event in listed_events(self.events)]
        return f"{self.number}: " + (", ".join(changes[-2:]) or "unchanged")
