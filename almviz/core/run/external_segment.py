"""Frames that another solver made. They cannot be stepped again."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from almviz.core.base.problem import Problem
from almviz.core.frames.frame import Frame
from almviz.core.recording.external_frames import ExternalFrames
from almviz.core.run.branch import Branch, Segment
from almviz.core.stepping.phase_frames import Convergence, Stops
from almviz.core.stepping.stepper import Stepper
from almviz.record.errors import InputError
from almviz.record.reader import Channels
from almviz.solver.arrays import Flags, Floats
from almviz.solver.setup.track import Track
from almviz.solver.stepping.state import State
from almviz.solver.stepping.step import Checkpoint


@dataclass(frozen=True, kw_only=True, eq=False)
class ExternalSegment(Segment):
    is_ours = False

    frames: ExternalFrames
    stepper: Stepper

    def frame(self, branch: Branch, index: int, checkpoint: Checkpoint) -> Frame:
        frame = self.frames.frame(index)
        if index == 0:
            return dataclasses.replace(frame, start_problems=self.start_problems(branch))
        return frame

    def positions(self, branch: Branch, index: int, checkpoint: Checkpoint) -> Floats:
        return self.frames.positions(index)

    def path(self, branch: Branch, frames: range, vertex: int) -> tuple[Floats, Flags]:
        return self.frames.path(vertex, frames), np.ones(len(frames), np.bool_)

    def motion(self, branch: Branch, index: int, checkpoint: Checkpoint) -> Frame:
        return self.frames.motion(index)

    def state(self, branch: Branch, index: int, checkpoint: Checkpoint) -> State:
        return self.frames.state(index)

    def stops(self, branch: Branch, index: int, checkpoint: Checkpoint) -> Stops:
        if not (count := self.frames.trial_count(index)):
            raise InputError(
                f"{self.frames.solver.name} recorded no trials for frame {index}, "
                "so its inside is not known."
            )
        return Stops(count, sweep_ends=tuple(range(1, count + 1)), step_ends=(count,))

    def inside(self, branch: Branch, index: int, number: int, checkpoint: Checkpoint) -> Frame:
        return self.frames.inside(index, number)

    def convergence(
        self,
        branch: Branch,
        index: int,
        substep: int | None,
        row: int | None,
        checkpoint: Checkpoint,
    ) -> Convergence | None:
        return self.frames.convergence(index)

    def channels(
        self, branch: Branch, index: int, wants_all_rows: bool, checkpoint: Checkpoint
    ) -> Channels:
        return self.frames.channels(index)

    def track_from(self, index: int) -> Track | None:
        return self.frames.track_from(index)

    def anchors(self, branch: Branch, index: int, checkpoint: Checkpoint) -> None:
        return None

    def start_problems(self, branch: Branch) -> tuple[Problem, ...]:
        scene = self.stepper.scene
        assert scene.other_solver
        rings = {"filter_rings": scene.other_solver.filter_rings, "rest_exclusion": 0.0}
        return self.stepper.start_problems(scene.settings.changed(rings))
