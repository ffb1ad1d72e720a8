"""A run of one scene, as its user moves through it: the branch and the frame in view."""

import bisect
import dataclasses
import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from almviz.core.base.problem import Problem
from almviz.core.frames.events import Event, ParameterEvent
from almviz.core.frames.frame import Frame
from almviz.core.frames.notes import Log, Note
from almviz.core.frames.series import Series
from almviz.core.recording.reader import Recording
from almviz.core.run import handover
from almviz.core.run.branch import Branch
from almviz.core.run.counterpart import Counterpart
from almviz.core.run.history import DEFAULT_BUDGET
from almviz.core.run.last_good import last_good
from almviz.core.run.loading import Loader
from almviz.core.run.reference import Twin
from almviz.core.run.tree import BranchTree
from almviz.core.scene.changes import changed_inputs
from almviz.core.scene.scene import Scene
from almviz.record.errors import InputError
from almviz.record.provenance import present_provenance
from almviz.solver.settings.switches import Settings
from almviz.solver.setup.inputs import Inputs
from almviz.solver.stepping.step import Checkpoint

_MANY_ROWS = 100_000


class Undone(NamedTuple):
    """Where a run was before an undo."""

    branch: Branch
    frame: int
    inputs: Inputs  # of the step that leaves that frame
    words: str  # what was taken back


class Run:
    """A Source that steps. One thread at a time may use it.

    A method that raises, its checkpoint included, leaves the frame in view as it was.
    """

    can_step = True
    branch: Branch
    frame: Frame

    def __init__(
        self,
        source: Scene | Recording,
        *,
        budget: int = DEFAULT_BUDGET,
        changes: Iterable[Mapping[str, object]] = (),
        threads: int = 0,
        checkpoint: Checkpoint = None,
    ) -> None:
        """`changes` are made before anything is stepped."""
        self.scene = source.scene if isinstance(source, Recording) else source
        self.tree = BranchTree(self.scene, budget, threads)
        self.saved_files: dict[Path, tuple[int, ...]] = {}  # each one's stamp, as this run left it
        self._of_parameters: list[Event] = []  # as far as they have been asked for
        self.undone: list[Undone] = []  # since the last change, oldest first
        self.twin: Twin | None = None
        self.counterpart: Counterpart | None = None
        self.loader = Loader(self.tree, source) if isinstance(source, Recording) else None
        if self.recording:
            self.view(self.tree.numbered(self.recording.branch), self.recording.frame, checkpoint)
            for change in changes:
                self.change(change)
        else:
            inputs = functools.reduce(
                functools.partial(changed_inputs, self.scene), changes, self.scene.inputs
            )
            self.show(*self.tree.start(inputs))

    @property
    def recording(self) -> Recording | None:
        return self.loader.recording if self.loader else None

    @property
    def problems(self) -> tuple[Problem, ...]:
        """Those of the branch in view, among the frames that have been measured."""
        return self.branch.problems(self.scene)

    @property
    def series(self) -> Series:
        return self.branch.series

    @property
    def events(self) -> tuple[Event, ...]:
        return self.events_of(self.branch)

    def events_of(self, branch: Branch) -> tuple[Event, ...]:
        """The changes of another solver's parameters, and then those of our own inputs."""
        changes = self.recording.changes if self.recording else ()
        last, known = (
            branch.last if branch.handover is None else branch.handover,
            self._of_parameters,
        )
        count = bisect.bisect_right(changes, last, key=lambda change: change.frame)
        for place in range(len(known), count):
            (frame, values), before = changes[place], changes[place - 1]
            same = [name for name, *_ in values] == [name for name, *_ in before.values]
            known.append(
                ParameterEvent(
                    frame=frame - 1,
                    time=branch.time_of(frame - 1),
                    before=self.scene.inputs,
                    after=self.scene.inputs,
                    values=values,
                    goes_on=same and before.frame == frame - 1,
                )
            )
        return (*known[:count], *branch.events) if count else branch.events

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.branch.notes

    @property
    def logs(self) -> tuple[Log, ...]:
        """Another solver's, as far as the branch in view has its frames."""
        branch, logs = self.branch, self.recording.logs if self.recording else ()
        last = branch.last if branch.handover is None else branch.handover
        end = bisect.bisect_right(logs, last, key=lambda log: log.frame)
        if end == len(logs) or branch.handover is not None:
            return logs[:end]
        # No frame has followed the last lines.
        return (*logs[:end], *(log._replace(frame=last) for log in logs[end:]))

    @property
    def provenance(self) -> dict[str, Any]:
        return self.recording.provenance if self.recording else present_provenance("cpu")

    @property
    def inputs(self) -> Inputs:
        """The inputs of the next step."""
        return self.branch.inputs_after(self.frame.index)

    @property
    def settings(self) -> Settings:
        """The switches of the next step."""
        return self.inputs.settings

    @property
    def needs_handover(self) -> bool:
        """Whether the next frame can only come from taking over another solver's run."""
        is_at_end = self.frame.index == self.branch.last and not self.frame.inside
        return is_at_end and not self.branch.can_grow

    def can_take_over(self, index: int) -> bool:
        return index <= self.branch.last and not self.branch.segment_of(index).is_ours

    def catch_up(self) -> bool:
        """Add the frames that the recording's file has gained, and return whether it has any."""
        return self.loader.catch_up() if self.loader else False

    def await_frame(self, checkpoint: Checkpoint = None, *, of_any_writer: bool = False) -> bool:
        """At the end of another solver's frames, wait for its next. Say whether there is one.

        A program that almviz holds is let go for that frame. Another writer may take any time.
        """
        if self.needs_handover and self.loader:
            recording = self.loader.recording
            if of_any_writer or recording.producer or recording.is_converting:
                self.loader.wait_for_more(self.branch, checkpoint)
            else:
                self.catch_up()
        return not self.needs_handover

    def read_to_end(self, checkpoint: Checkpoint = None) -> None:
        """Take in all frames of a source that opened before they were converted."""
        while self.recording and self.recording.is_converting:
            if checkpoint:
                checkpoint()
            self.catch_up()

    def measure_all(self, checkpoint: Checkpoint = None) -> None:
        """Make the branch's measures and problems whole. A recording opens before they are."""
        self.read_to_end(checkpoint)
        self.tree.measure_all(self.branch, checkpoint)

    # Moving in time.

    def step(self, checkpoint: Checkpoint = None) -> Frame:
        """Go to the next frame, or from inside one to its end. Raises RunError if that fails."""
        index = self.frame.index if self.frame.inside else self.frame.index + 1
        self.await_frame(checkpoint)
        if index > self.branch.last and self.loader and not self.loader.is_ahead(self.branch):
            self.catch_up()
        if index > self.branch.last:
            frame = self._extend(checkpoint)
            self.show(self.branch, frame)
        else:
            self.seek(index, checkpoint)
        return self.frame

    def step_back(self, checkpoint: Checkpoint = None) -> None:
        self.seek(max(self.frame.index - 1, 0), checkpoint)

    def seek(self, index: int, checkpoint: Checkpoint = None) -> None:
        if index > self.branch.last:
            self.catch_up()
        if not 0 <= index <= self.branch.last:
            raise InputError(f"there is no frame {index}. This branch has 0 to {self.branch.last}.")
        self.view(self.branch, index, checkpoint)

    # Changing the inputs, and moving between branches.

    def change(self, changes: Mapping[str, object]) -> None:
        self.set_inputs(changed_inputs(self.scene, self.inputs, changes))
        self.undone = []

    def set_inputs(self, inputs: Inputs) -> None:
        """They hold from this frame on. If it has a future, that starts a branch."""
        branch, index = self.branch, self.frame.index
        inputs = dataclasses.replace(inputs, track=self.inputs.track)  # It is the branch's own.
        if inputs == self.inputs:
            return
        if self.can_take_over(index):
            self.take_over(inputs)
        elif parent := self._parent_restored_by(inputs):
            self.view(parent, index, None)
            self.tree.remove(branch)
        elif index == 0:
            self.show(*self.tree.start(inputs, branch))
        else:
            if index < branch.last:
                self.branch = self.tree.fork(branch, index)
            self.branch.set_from_last(inputs)

    def take_over(self, inputs: Inputs | None = None) -> None:
        """Go on from another solver's frame with our own solver, on a branch."""
        index = self.frame.index
        branch = handover.take_over(self.tree, self.branch, index, inputs or self.inputs)
        self.view(branch, index, None)

    def go_to_branch(self, number: int, checkpoint: Checkpoint = None) -> None:
        """Go to another branch at the same time, or to its end if it is shorter."""
        branch = self.tree.numbered(number)
        self.view(branch, branch.series.frame_at(self.frame.time), checkpoint)

    def _parent_restored_by(self, inputs: Inputs) -> Branch | None:
        """The parent, if these inputs undo the change that began a branch with no frames yet."""
        branch, index, parent = self.branch, self.frame.index, self.tree.find(self.branch.parent)
        is_unused = index == branch.last == branch.fork and not branch.given_name
        if is_unused and parent and parent.last > index and parent.inputs_after(index) == inputs:
            return parent
        return None

    def view(self, branch: Branch, index: int, checkpoint: Checkpoint) -> None:
        frame = branch.segment_of(index).frame(branch, index, checkpoint)
        if branch.series.is_measured(index):
            self.show(branch, branch.trail.with_depths(branch, frame, checkpoint))
        else:
            self.show(branch, self.tree.measure(branch, frame, checkpoint))

    def show(self, branch: Branch, frame: Frame) -> None:
        if frame.has_blown_up:
            shown = getattr(self, "frame", None)
            follows = shown and branch is self.branch and frame.index == shown.index + 1
            known = shown.last_good if shown and follows else None
            frame = dataclasses.replace(
                frame, last_good=known or last_good(self.scene, branch, frame)
            )
        if self.counterpart:
            frame = self.counterpart.measured(self.scene, frame, None)
        if notices := branch.notices_at(frame.index):
            provenance = " ".join([frame.provenance, *notices]).strip()
            frame = dataclasses.replace(frame, provenance=provenance)
        self.branch, self.frame = branch, frame

    def add_frame(self, checkpoint: Checkpoint) -> None:
        """Make the branch one frame longer, and leave the frame in view as it is."""
        if self.branch.can_grow or not self.await_frame(checkpoint):
            self._extend(checkpoint)

    def _extend(self, checkpoint: Checkpoint) -> Frame:
        if not self.branch.can_grow:
            self.take_over()
        return self.tree.extend(self.branch, checkpoint, self._let_go_of_rows)

    def _let_go_of_rows(self) -> None:
        """A run that only goes forward need not hold two large frames at once."""
        if not self.tree.history.budget and len(self.frame.rows or ()) > _MANY_ROWS:
            self.frame = dataclasses.replace(self.frame, rows=None)
