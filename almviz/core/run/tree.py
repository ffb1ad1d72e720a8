"""The branches of a run: starting, forking, lengthening and removing them."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from almviz.core.base.problem import ProblemKind, failure_after
from almviz.core.frames.frame import Frame
from almviz.core.frames.measures import MEASURES
from almviz.core.frames.series import SeriesLog, blank_table, measure_frame
from almviz.core.frames.tally import Before
from almviz.core.recording.own_frames import channels_of_loaded_rows
from almviz.core.run.branch import Branch, BranchView
from almviz.core.run.history import History
from almviz.core.run.stepped_segment import SteppedSegment, first_frame
from almviz.core.run.trail import Trail
from almviz.core.scene.keys import Text
from almviz.core.scene.scene import Scene
from almviz.core.stepping.stepper import Stepper
from almviz.record.errors import InputError, RunError
from almviz.solver.arrays import Floats
from almviz.solver.errors import NotFiniteError, StepError
from almviz.solver.setup.inputs import Inputs
from almviz.solver.stepping.step import Checkpoint

_MANY_VERTICES = 2000  # With fewer, two threads would mostly wait for Python's lock.
# A frame's rows with force are read at once only where that takes a small share of its stepping.
_READING, _READING_A_ROW, _WORTH_READING = 6e-4, 5e-7, 0.04  # s, s, and that share


class BranchTree:
    """All branches of one scene, with the solver and the kept states that they share."""

    def __init__(self, scene: Scene, budget: int, threads: int) -> None:
        self.scene, self.stepper = scene, Stepper(scene, threads)
        self.threads = threads
        self.branches: list[Branch] = []
        self.history = History(self.branches, budget)

    @property
    def views(self) -> tuple[BranchView, ...]:
        usual = self.scene.inputs
        return tuple(BranchView(b.number, b.name(usual), b.series, b.events) for b in self.branches)

    def find(self, number: int | None) -> Branch | None:
        return next((branch for branch in self.branches if branch.number == number), None)

    def numbered(self, number: int) -> Branch:
        if branch := self.find(number):
            return branch
        numbers = ", ".join(str(branch.number) for branch in self.branches)
        raise InputError(f"there is no branch {number}. Choose from: {numbers}.")

    def stepped_from(self, first: int, notice: str = "") -> SteppedSegment:
        return SteppedSegment(
            first=first, notice=notice, stepper=self.stepper, history=self.history
        )

    def start(self, inputs: Inputs, origin: Branch | None = None) -> tuple[Branch, Frame]:
        """Begin a branch at frame 0. An `origin` that has no other frame is used again."""
        frame = first_frame(self.stepper, inputs)
        branch = Branch(
            number=self.next_number(),
            segments=[self.stepped_from(0)],
            initial=inputs,
            log=SeriesLog(blank_table(1, self.scene), self.scene),
            trail=Trail(self.scene),
            parent=origin.number if origin else None,
        )
        frame = self.measure(branch, frame, None)
        if origin and origin.last == 0:
            origin.segments, origin.trail = branch.segments, branch.trail
            origin.initial, origin.log, origin.failure = inputs, branch.log, None
            return origin, frame
        self.branches.append(branch)
        return branch, frame

    def fork(self, parent: Branch, index: int, notice: str = "") -> Branch:
        """Make a branch that shares its parent's frames up to this one, and has no others yet."""
        past = [segment for segment in parent.segments if segment.first <= index]
        child = Branch(
            number=self.next_number(),
            segments=[*past, self.stepped_from(index + 1, notice)],
            initial=parent.initial,
            log=parent.log.copy_until(index),
            trail=parent.trail.until(index),
            events=parent.events,
            notes=tuple(note for note in parent.notes if note.frame <= index),
            parent=parent.number,
            fork=index,
        )
        self.branches.append(child)
        self.history.share(parent, child)
        return child

    def extend(
        self, branch: Branch, checkpoint: Checkpoint, before_reading: Callable[[], None]
    ) -> Frame:
        """Step a branch's next frame. If that fails, note why and raise RunError."""
        last = branch.last
        if branch.is_edited:  # Its measures go on from the last frame's.
            self.measure_frames(
                branch, [] if branch.series.is_measured(last) else [last], checkpoint
            )
        inputs, before = branch.inputs_into(last + 1), branch.state(last, checkpoint)
        try:
            state, frame = self.stepper.next_frame(
                inputs, before, last + 1, checkpoint, before_reading
            )
            earlier = Before(before.positions, functools.partial(branch.series.of_each_line, last))
            frame, values = self._judged(
                branch, frame, earlier if branch.is_edited else None, checkpoint
            )
            if (is_infinite := np.isinf(values[: len(MEASURES)])).any():
                raise NotFiniteError(f"its {list(MEASURES)[is_infinite.argmax()]} is not finite")
        except StepError as error:
            is_overflow = isinstance(error, NotFiniteError)
            kind = ProblemKind.NOT_FINITE if is_overflow else ProblemKind.STEP_FAILED
            text = f"Frame {last + 1} failed: {error}."
            branch.failure = failure_after(last, kind, text, error.vertex)
            raise RunError(text) from None
        branch.log.append(np.where(np.isinf(values), np.nan, values))
        self.history.put(branch, last + 1, state)
        assert frame.settings
        stepping = frame.solver_seconds if frame.work else 0.0
        reading = _READING + _READING_A_ROW * branch.series["loaded_rows"][-1]
        if self.history.budget and reading < _WORTH_READING * stepping:
            self.keep_loaded_rows(branch, frame)
        return frame

    def keep_loaded_rows(self, branch: Branch, frame: Frame) -> None:
        """Spare a save the work of stepping this frame again, if it has just been stepped."""
        if frame.ledger and not self.history.loaded_rows(branch, frame.index):
            self.history.put_loaded_rows(branch, frame.index, channels_of_loaded_rows(frame))

    def measure(self, branch: Branch, frame: Frame, checkpoint: Checkpoint) -> Frame:
        """Fill in the measures that a frame lacks, and return it with its depths."""
        frame, values = self._judged(branch, frame, None, checkpoint)
        branch.log.fill_in(frame.index, values)
        return frame

    def _judged(
        self, branch: Branch, frame: Frame, before: Before | None, checkpoint: Checkpoint
    ) -> tuple[Frame, Floats]:
        if inspection := branch.trail.inspect(branch, frame, checkpoint, self.stepper.team):
            frame = dataclasses.replace(frame, depths=inspection.depths)
        return frame, measure_frame(self.scene, frame, before, inspection)

    def measure_frames(self, branch: Branch, frames: Iterable[int], checkpoint: Checkpoint) -> None:
        for index in frames:
            if checkpoint:
                checkpoint()
            frame = branch.segment_of(index).frame_at_hand(branch, index, checkpoint)
            self.measure(branch, frame, checkpoint)

    def measure_all(self, branch: Branch, checkpoint: Checkpoint, until: int | None = None) -> None:
        series = branch.series if until is None else branch.series.until(until)
        frames: list[int] = series.unmeasured().tolist()
        is_read = all(not branch.segment_of(index).is_ours for index in frames)
        if not (is_read and self.scene.vertex_count > _MANY_VERTICES and self.threads != 1):
            self.measure_frames(branch, frames, checkpoint)
            return
        # A frame's rows and crossings need no other frame, so a second thread finds the next one's.
        with ThreadPoolExecutor(1) as reader:
            ahead = (reader.submit(branch.segment_of(k).frame, branch, k, None) for k in frames)
            for now, _ in itertools.pairwise(itertools.chain(ahead, [None])):
                if checkpoint:
                    checkpoint()
                assert now
                self.measure(branch, now.result(), checkpoint)

    def rename(self, number: int, name: str) -> None:
        """An empty name brings back the automatic one."""
        branch = self.numbered(number)
        try:
            branch.given_name = Text().check(name)
        except ValueError as error:
            raise InputError(f"a branch's name {error}") from None

    def remove(self, branch: Branch) -> None:
        self.branches.remove(branch)
        self.history.forget(branch)

    def next_number(self) -> int:
        numbers = (max(branch.number, branch.parent or 0) for branch in self.branches)
        return max(numbers, default=0) + 1
