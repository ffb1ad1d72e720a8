"""The built-in solver's frames, from a recording. What was not stored is found by stepping again.

What was stored always wins: a branch must start from what the user saw.
"""

import contextlib
import dataclasses
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from almviz.core.base.facts import Fact
from almviz.core.base.number_text import quantity
from almviz.core.frames.frame import Frame
from almviz.core.frames.rows import Origin
from almviz.core.frames.shape import examined
from almviz.core.recording.external_rows import derived_rows
from almviz.core.recording.own_frames import (
    ALL_ROWS,
    STATE,
    channels_of_all_rows,
    channels_of_loaded_rows,
    channels_of_state,
    state_in,
    with_stored_rows,
)
from almviz.core.recording.stored_branch import StoredBranch
from almviz.core.run.branch import Branch
from almviz.core.run.stepped_segment import SteppedSegment
from almviz.record.errors import RunError
from almviz.record.files.hdf5 import DamagedError
from almviz.solver.arrays import Flags, Floats
from almviz.solver.errors import StepError
from almviz.solver.settings.switches import Contact
from almviz.solver.stepping.state import State
from almviz.solver.stepping.step import Checkpoint

# In margins. Steps amplify a last bit, while a mass that is 5% off moves a resting patch by 3e-4.
_ROUNDING = 1e-6


@dataclass(frozen=True, kw_only=True, eq=False)
class StoredSegment(SteppedSegment):
    stored: StoredBranch

    def frame(self, branch: Branch, index: int, checkpoint: Checkpoint) -> Frame:
        if index == 0:
            if stored := self._with_stored_rows(branch, 0):  # A cut begins with a stepped frame.
                return dataclasses.replace(stored, start_problems=self.start_problems(branch))
            try:
                return _as_recomputed(super().frame(branch, 0, checkpoint))
            except RunError as error:
                return self._without_rows(branch, 0, f"This is the stored frame. {error}")
        return self._as_stored(branch, index) or self._stepped_again(branch, index, checkpoint)

    def frame_at_hand(self, branch: Branch, index: int, checkpoint: Checkpoint) -> Frame:
        if index == 0:
            return self.frame(branch, 0, checkpoint)
        return self._as_stored(branch, index) or self._without_rows(branch, index, "")

    def positions(self, branch: Branch, index: int, checkpoint: Checkpoint) -> Floats:
        return self.stored.positions(index)

    def path(self, branch: Branch, frames: range, vertex: int) -> tuple[Floats, Flags]:
        return self.stored.path(vertex, frames), np.ones(len(frames), np.bool_)

    def motion(self, branch: Branch, index: int, checkpoint: Checkpoint) -> Frame:
        if (velocities := self.stored.channels(index).get("vertex/velocity")) is None:
            return self.frame(branch, index, checkpoint)
        time, positions = branch.time_of(index), self.stored.positions(index)
        return Frame(index=index, time=time, positions=positions, velocities=velocities)

    def inside(self, branch: Branch, index: int, number: int, checkpoint: Checkpoint) -> Frame:
        if not self._can_step_again(branch, index, checkpoint):
            raise RunError(
                f"Stepping again does not give the stored frame {index}, so its phases are unknown."
            )
        return _as_recomputed(super().inside(branch, index, number, checkpoint))

    def channels(
        self, branch: Branch, index: int, wants_all_rows: bool, checkpoint: Checkpoint
    ) -> dict[str, Any]:
        """A state stays in the frame that had one, so that stepping again gives what it gave."""
        if index == 0:
            return dict(self.stored.channels(0))
        stored, rows = self.stored.channels(index), {}
        is_enough = ALL_ROWS in stored or not wants_all_rows
        frame = self._with_stored_rows(branch, index) if is_enough else None
        frame = frame or self._stepped_again(branch, index, checkpoint)
        if frame.knows(Fact.RESIDUALS) and frame.balance and not frame.caveat:
            rows = (channels_of_all_rows if wants_all_rows else channels_of_loaded_rows)(frame)
        elif frame.rows is not None and frame.rows.origin == Origin.RECORDED:
            rows = dict(stored)
        return rows | (channels_of_state(self._stored_state(index)) if STATE in stored else {})

    def has_all_rows(self, index: int) -> bool:
        return ALL_ROWS in self.stored.channels(index)

    def _as_stored(self, branch: Branch, index: int) -> Frame | None:
        return self._with_stored_rows(branch, index) if self.has_all_rows(index) else None

    def _with_stored_rows(self, branch: Branch, index: int) -> Frame | None:
        """The frame with all its rows, or with those that carry force, as far as the file has."""
        if "row/key" in (channels := self.stored.channels(index)):
            bare = self._without_rows(branch, index, "")
            with contextlib.suppress(DamagedError):  # They can be recomputed, like missing ones.
                return with_stored_rows(self.stepper.scene, bare, channels)
        return None

    def _examined(self, branch: Branch, frame: Frame) -> Frame:
        inputs = branch.inputs_into(frame.index)
        return examined(self.stepper.scene, inputs.model, dataclasses.replace(frame, inputs=inputs))

    def _stepped_again(self, branch: Branch, index: int, checkpoint: Checkpoint) -> Frame:
        """The result has the stored positions. If stepping misses them, the file's rows win."""
        try:
            frame = super().frame(branch, index, checkpoint)
        except StepError as error:
            return self._as_the_file_has_it(branch, index, f"fails ({error})")
        stored = self.stored.positions(index)
        apart = float(np.abs(frame.positions - stored).max())
        if apart == 0.0:
            return _as_recomputed(frame)
        is_rounding = apart <= _ROUNDING * branch.inputs_after(index - 1).settings.margin
        if is_rounding and not self._with_stored_rows(branch, index):
            caveat = (
                "The rows are from stepping again, which rounds otherwise: its positions "
                f"differ from the stored ones by up to {quantity(apart, 'm')}."
            )
            return dataclasses.replace(_as_recomputed(frame), positions=stored, caveat=caveat)
        cause = "as can happen with another version or processor"
        if self.stepper.scene.lacks_parts:
            cause = "as parts of the run have been cut away"
        outcome = f"gives other positions, by up to {quantity(apart, 'm')}, {cause}"
        return self._as_the_file_has_it(branch, index, outcome)

    def _as_the_file_has_it(self, branch: Branch, index: int, outcome: str) -> Frame:
        """`outcome` says what came of stepping again."""
        if frame := self._with_stored_rows(branch, index):
            caveat = (
                f"These are the stored rows with force, and no others. Stepping again {outcome}."
            )
            return dataclasses.replace(frame, caveat=caveat)
        caveat = (
            f"This is the stored frame, and its forces are not known. Stepping again {outcome}."
        )
        frame = self._without_rows(branch, index, caveat)
        with contextlib.suppress(StepError):
            if branch.inputs_into(index).settings.contact != Contact.OFF and frame.shape:
                return dataclasses.replace(frame, rows=derived_rows(self.stepper.scene, frame))
        return frame

    def _without_rows(self, branch: Branch, index: int, caveat: str) -> Frame:
        frame = Frame(
            index=index,
            time=branch.time_of(index),
            positions=self.stored.positions(index),
            settings=branch.inputs_after(index - 1).settings,
            caveat=caveat,
        )
        return self._examined(branch, frame)

    def _can_step_again(self, branch: Branch, index: int, checkpoint: Checkpoint) -> bool:
        rows = self._stepped_again(branch, index, checkpoint).rows
        return rows is not None and rows.origin == Origin.RECOMPUTED

    def _stored_state(self, index: int) -> State:
        return state_in(self.stored.channels(index), self.stored.positions(index))

    def _kept_state(self, branch: Branch, index: int) -> State | None:
        state = super()._kept_state(branch, index)
        is_stored = not state and STATE in self.stored.channels(index)
        return self._stored_state(index) if is_stored else state

    def _advance(self, branch: Branch, index: int, before: State, checkpoint: Checkpoint) -> State:
        try:
            return super()._advance(branch, index, before, checkpoint)
        except StepError:  # `_keep` gives it the stored positions.
            return before

    def _keep(self, branch: Branch, index: int, state: State) -> State:
        if STATE in self.stored.channels(index):
            state = self._stored_state(index)
        elif not np.array_equal(positions := self.stored.positions(index), state.positions):
            time = self.stepper.start.time + Fraction(branch.time_of(index))
            state = dataclasses.replace(state, time=time, positions=positions)
        return super()._keep(branch, index, state)


def _as_recomputed(frame: Frame) -> Frame:
    assert frame.rows is not None
    rows = dataclasses.replace(frame.rows.written_out, origin=Origin.RECOMPUTED)
    return dataclasses.replace(frame, rows=rows)
