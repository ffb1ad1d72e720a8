"""The built-in solver's frames, from a recording. What was not stored is found by stepping again.

What was stored always wins: a branch must start from what the user saw.
"""

import contextlib
import dataclasses
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from almviz.core.base.errors import RunError
from almviz.core.base.number_text import quantity
from almviz.core.frames.frame import Frame
from almviz.core.frames.rows import Origin
from almviz.core.frames.shape import examined
from almviz.core.recording.checks import DamagedError
from almviz.core.recording.external_rows import derived_rows
from almviz.core.recording.stored_branch import StoredBranch
from almviz.core.run.branch import Branch
from almviz.core.run.stepped_segment import SteppedSegment
from almviz.solver.arrays import Floats
from almviz.solver.errors import StepError
from almviz.solver.state import State
from almviz.solver.step import Checkpoint
from almviz.solver.switches import Contact

# In margins. Steps amplify a last bit, while a mass that is 5% off moves a resting patch by 3e-4.
_ROUNDING = 1e-6


@dataclass(frozen=True, kw_only=True, eq=False)
class StoredSegment(SteppedSegment):
    stored: StoredBranch

    def frame(self, branch: Branch, index: int, checkpoint: Checkpoint) -> Frame:
        if index == 0:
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

    def inside(self, branch: Branch, index: int, number: int, checkpoint: Checkpoint) -> Frame:
        if not self._can_step_again(branch, index, checkpoint):
            raise RunError(
                f"Stepping again does not give the stored frame {index}, so its phases are unknown."
            )
        return _as_recomputed(super().inside(branch, index, number, checkpoint))

    def has_stored_state(self, index: int) -> bool:
        return self.stored.has_state(index)

    def has_stored_rows(self, index: int) -> bool:
        return self.stored.has_rows(index)

    def _as_stored(self, branch: Branch, index: int) -> Frame | None:
        with contextlib.suppress(DamagedError):  # Such rows can be recomputed, like missing ones.
            if frame := self.stored.frame(index, branch.inputs_after(index - 1).settings):
                return self._examined(branch, frame)
        return None

    def _examined(self, branch: Branch, frame: Frame) -> Frame:
        inputs = branch.inputs_into(frame.index)
        return examined(self.stepper.scene, inputs.model, dataclasses.replace(frame, inputs=inputs))

    def _stepped_again(self, branch: Branch, index: int, checkpoint: Checkpoint) -> Frame:
        """The result has the stored positions. If stepping misses those, its rows are derived."""
        try:
            frame = super().frame(branch, index, checkpoint)
        except StepError as error:
            return self._with_derived_rows(branch, index, f"fails ({error})")
        stored = self.stored.positions(index)
        apart = float(np.abs(frame.positions - stored).max())
        if apart == 0.0:
            return _as_recomputed(frame)
        if apart <= _ROUNDING * branch.inputs_after(index - 1).settings.margin:
            caveat = (
                "The rows are from stepping again, which rounds otherwise: its positions "
                f"differ from the stored ones by up to {quantity(apart, 'm')}."
            )
            return dataclasses.replace(_as_recomputed(frame), positions=stored, caveat=caveat)
        outcome = (
            f"gives other positions, by up to {quantity(apart, 'm')}, "
            "as can happen with another version or processor"
        )
        return self._with_derived_rows(branch, index, outcome)

    def _with_derived_rows(self, branch: Branch, index: int, outcome: str) -> Frame:
        """`outcome` says what came of stepping again."""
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
        return self._stepped_again(branch, index, checkpoint).balance is not None

    def _kept_state(self, branch: Branch, index: int) -> State | None:
        state = super()._kept_state(branch, index)
        return self.stored.state(index) if not state and self.stored.has_state(index) else state

    def _advance(self, branch: Branch, index: int, before: State, checkpoint: Checkpoint) -> State:
        try:
            return super()._advance(branch, index, before, checkpoint)
        except StepError:  # `_keep` gives it the stored positions.
            return before

    def _keep(self, branch: Branch, index: int, state: State) -> State:
        if self.stored.has_state(index):
            state = self.stored.state(index)
        elif not np.array_equal(positions := self.stored.positions(index), state.positions):
            time = Fraction(branch.time_of(index))
            state = dataclasses.replace(state, time=time, positions=positions)
        return super()._keep(branch, index, state)


def _as_recomputed(frame: Frame) -> Frame:
    assert frame.rows is not None
    rows = dataclasses.replace(frame.rows.written_out, origin=Origin.RECOMPUTED)
    return dataclasses.replace(frame, rows=rows)
