"""Frames that the built-in solver makes. Each is found again by stepping from a kept state."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from almviz.core.base.problem import Problem
from almviz.core.frames.frame import Frame
from almviz.core.recording.own_frames import channels_of_all_rows, channels_of_loaded_rows
from almviz.core.run.branch import Branch, Segment
from almviz.core.run.history import History
from almviz.core.stepping.phase_frames import (
    Convergence,
    PlacedPlanes,
    Stops,
    convergence_of,
    frame_inside,
    placed_planes,
    stops_of,
)
from almviz.core.stepping.stepper import Stepper
from almviz.record.errors import RunError
from almviz.solver.arrays import Flags, Floats
from almviz.solver.errors import StepError
from almviz.solver.setup.inputs import Inputs
from almviz.solver.stepping.state import State
from almviz.solver.stepping.step import Checkpoint


def first_frame(stepper: Stepper, inputs: Inputs) -> Frame:
    try:
        return stepper.first_frame(inputs)
    except StepError as error:
        raise RunError(f"The run cannot start: {error}.") from None


@dataclass(frozen=True, kw_only=True, eq=False)
class SteppedSegment(Segment):
    is_ours = True

    stepper: Stepper
    history: History

    def frame(self, branch: Branch, index: int, checkpoint: Checkpoint) -> Frame:
        if index == 0:
            return first_frame(self.stepper, branch.initial)
        inputs, before = self._step_into(branch, index, checkpoint)
        state, frame = self.stepper.next_frame(inputs, before, index, checkpoint)
        self._keep(branch, index, state)
        return frame

    def positions(self, branch: Branch, index: int, checkpoint: Checkpoint) -> Floats:
        return self.state(branch, index, checkpoint).positions

    def path(self, branch: Branch, frames: range, vertex: int) -> tuple[Floats, Flags]:
        states = [self._kept_state(branch, index) for index in frames]
        path = [state.positions[vertex] if state else np.full(3, np.nan) for state in states]
        return np.array(path), np.array([state is not None for state in states])

    def motion(self, branch: Branch, index: int, checkpoint: Checkpoint) -> Frame:
        state, time = self.state(branch, index, checkpoint), branch.time_of(index)
        positions, velocities = state.positions.view(), state.velocities.view()
        return Frame(index=index, time=time, positions=positions, velocities=velocities)

    def state(self, branch: Branch, index: int, checkpoint: Checkpoint) -> State:
        known = index
        while known >= self.first and not (state := self._kept_state(branch, known)):
            known -= 1
        if known < self.first:
            state = branch.state(known, checkpoint)
        assert state
        for later in range(known + 1, index + 1):
            state = self._keep(branch, later, self._advance(branch, later, state, checkpoint))
        return state

    def stops(self, branch: Branch, index: int, checkpoint: Checkpoint) -> Stops:
        if index == 0:
            return Stops(0)
        return stops_of(self.stepper.plan(*self._step_into(branch, index, checkpoint), checkpoint))

    def inside(self, branch: Branch, index: int, number: int, checkpoint: Checkpoint) -> Frame:
        inputs, before = self._step_into(branch, index, checkpoint)
        place = (index, branch.time_of(index))
        return frame_inside(self.stepper, inputs, before, place, number, checkpoint)

    def convergence(
        self,
        branch: Branch,
        index: int,
        substep: int | None,
        row: int | None,
        checkpoint: Checkpoint,
    ) -> Convergence | None:
        if index == 0 or not self._can_step_again(branch, index, checkpoint):
            return None
        inputs, before = self._step_into(branch, index, checkpoint)
        substep = -1 if substep is None else substep
        return convergence_of(self.stepper, inputs, before, substep, row, checkpoint)

    def placed_planes(
        self, branch: Branch, index: int, number: int | None, checkpoint: Checkpoint
    ) -> PlacedPlanes | None:
        if index == 0 or not self._can_step_again(branch, index, checkpoint):
            return None
        inputs, before = self._step_into(branch, index, checkpoint)
        return placed_planes(self.stepper, inputs, before, number, checkpoint)

    def anchors(self, branch: Branch, index: int, checkpoint: Checkpoint) -> list[Floats] | None:
        if not self._can_step_again(branch, index, checkpoint):
            return None
        return self.stepper.anchors(*self._step_into(branch, index, checkpoint), checkpoint)

    def channels(
        self, branch: Branch, index: int, wants_all_rows: bool, checkpoint: Checkpoint
    ) -> dict[str, Any]:
        if index == 0:
            return {}
        if wants_all_rows:
            return channels_of_all_rows(self.frame(branch, index, checkpoint))
        kept = self.history.loaded_rows(branch, index)
        return kept or channels_of_loaded_rows(self.frame(branch, index, checkpoint))

    def start_problems(self, branch: Branch) -> tuple[Problem, ...]:
        return self.stepper.start_problems(branch.initial.settings)

    @staticmethod
    def _step_into(branch: Branch, index: int, checkpoint: Checkpoint) -> tuple[Inputs, State]:
        """The inputs and the state from which a frame follows."""
        return branch.inputs_into(index), branch.state(index - 1, checkpoint)

    # A stored segment overrides the rest.

    def _can_step_again(self, branch: Branch, index: int, checkpoint: Checkpoint) -> bool:
        return True

    def _kept_state(self, branch: Branch, index: int) -> State | None:
        return self.history.get(branch, index) if index else self.stepper.start

    def _advance(self, branch: Branch, index: int, before: State, checkpoint: Checkpoint) -> State:
        return self.stepper.next_state(branch.inputs_into(index), before, checkpoint)

    def _keep(self, branch: Branch, index: int, state: State) -> State:
        self.history.put(branch, index, state)
        return state
