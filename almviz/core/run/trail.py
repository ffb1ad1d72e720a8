"""What a branch remembers of its past, so that each frame is inspected beside those before it."""

import dataclasses
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from almviz.core.frames.frame import Frame
from almviz.core.frames.inspection import Inspection, Past, deep_crossings, inspect
from almviz.core.frames.intrusions import penetration_in
from almviz.core.frames.series import Series
from almviz.core.frames.shape import lost_vertices
from almviz.core.frames.sides import ALL_RIGHT, Sides, sides_after, sides_at_start
from almviz.core.frames.surfaces import surfaces_of
from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Floats, only
from almviz.solver.inspection.parts import Posed
from almviz.solver.inspection.passages import NO_PASSAGES, Passages, find_passages, hits_along
from almviz.solver.parallel.team import SOLO, Team
from almviz.solver.settings.switches import Contact
from almviz.solver.setup.inputs import Inputs
from almviz.solver.stepping.step import Checkpoint

_KEPT_EVERY = 16  # frames; the sides of the others are found again from these


class Frames(Protocol):
    """A branch, as far as its trail needs it."""

    @property
    def series(self) -> Series: ...

    def positions(self, index: int, checkpoint: Checkpoint = None) -> Floats: ...

    def commits(self, index: int, checkpoint: Checkpoint) -> list[Floats] | None: ...

    def inputs_after(self, index: int) -> Inputs: ...


@dataclass(eq=False)
class Trail:
    scene: Scene
    _sides: dict[int, Sides] = field(default_factory=dict)
    _poses: dict[int, Floats] = field(default_factory=dict)  # of the last frames that were read

    def until(self, index: int) -> "Trail":
        """A copy for a branch that shares the frames up to this one."""
        sides = {frame: own for frame, own in self._sides.items() if frame <= index}
        poses = {frame: own for frame, own in self._poses.items() if frame <= index}
        return Trail(self.scene, sides, poses)

    def portable(self, branch: Frames, index: int) -> "Trail":
        """A copy that goes on from this frame with no need of the earlier ones."""
        poses = {k: branch.positions(k) for k in range(max(index - 1, 0), index + 1)}
        return Trail(self.scene, {index: self._sides_at(branch, index, None)}, poses)

    def with_depths(self, branch: Frames, frame: Frame, checkpoint: Checkpoint) -> Frame:
        if frame.shape is None:
            return frame
        sides = self._sides_at(branch, frame.index, checkpoint)
        now = self._posed(branch, frame.index, frame.positions)
        crossings = deep_crossings(self.scene, now, frame.shape.crossings, is_start=not frame.index)
        depths, _ = penetration_in(surfaces_of(self.scene), now, sides, crossings)
        return dataclasses.replace(frame, depths=depths)

    def inspect(
        self, branch: Frames, frame: Frame, checkpoint: Checkpoint, team: Team = SOLO
    ) -> Inspection | None:
        """The branch has the frames before this one. A frame that has blown up gives None."""
        if frame.shape is None:
            return None
        index, now = frame.index, self._posed(branch, frame.index, frame.positions)
        before = self._sides_at(branch, max(index - 1, 0), checkpoint)
        poses = self._poses_before(branch, index, checkpoint)
        passages, sides = self._step(branch, index, now, poses, before, checkpoint, team)
        times = np.r_[branch.series["time"][index - len(poses) : index], frame.time]
        past = Past(poses, times, passages or NO_PASSAGES, before, sides, passages is None)
        inspection = inspect(self.scene, branch.inputs_after(index - 1), frame, now, past, team)
        self._keep(index, frame.positions, sides)
        return inspection

    def _posed(self, branch: Frames, index: int, pose: Floats) -> Posed:
        inputs = branch.inputs_after(index - 1)
        return surfaces_of(self.scene).posed(pose, inputs.cloth.free, inputs.settings.margin)

    def _poses_before(self, branch: Frames, index: int, checkpoint: Checkpoint) -> list[Floats]:
        poses: list[Floats] = []
        for earlier in range(max(index - 2, 0), index):
            pose = self._poses.get(earlier)
            pose = branch.positions(earlier, checkpoint) if pose is None else pose
            poses = [] if len(lost_vertices(self.scene, pose)) else [*poses, pose]
        return poses

    def _keep(self, index: int, pose: Floats, sides: Sides) -> None:
        self._poses = {k: own for k, own in self._poses.items() if k == index - 1} | {index: pose}
        first = min(self._sides, default=0)  # All others can be found from this one.
        kept = {
            k: own
            for k, own in self._sides.items()
            if k % _KEPT_EVERY == 0 or k in (first, index - 1)
        }
        # In a run where nothing changes sides, the first entry stands for all.
        if index % _KEPT_EVERY or sides is not kept.get(first):
            kept[index] = sides
        self._sides = kept

    def _sides_at(self, branch: Frames, index: int, checkpoint: Checkpoint) -> Sides:
        """Go on from the last that are kept, through each frame in which they may have changed."""
        surfaces = surfaces_of(self.scene)
        if not surfaces.has_sides:
            return ALL_RIGHT
        if (known := max((k for k in self._sides if k <= index), default=None)) is None:
            known, self._sides[0] = 0, ALL_RIGHT
            if self.scene.may_sink:
                posed = self._posed(branch, 0, self.scene.start)
                self._sides[0] = sides_at_start(surfaces, posed, self.scene.axes[2])
        sides = self._sides[known]
        changes = branch.series["side_changes"][known + 1 : index + 1]
        for frame in (known + 1 + np.flatnonzero(changes != 0)).tolist():
            if checkpoint:
                checkpoint()
            poses = self._poses_before(branch, frame, checkpoint)
            if not len(lost_vertices(self.scene, pose := branch.positions(frame, checkpoint))):
                now = self._posed(branch, frame, pose)
                sides = self._step(branch, frame, now, poses, sides, checkpoint, SOLO)[1]
                self._keep(frame, pose, sides)
        return sides

    def _step(
        self,
        branch: Frames,
        index: int,
        now: Posed,
        poses: list[Floats],
        sides: Sides,
        checkpoint: Checkpoint,
        team: Team,
    ) -> tuple[Passages | None, Sides]:
        """Find the passages into a frame, and the sides after them."""
        if not poses:
            return NO_PASSAGES, sides
        surfaces, before = surfaces_of(self.scene), self._posed(branch, index, poses[-1])
        if (passages := find_passages(now, before, poses[0], surfaces.rest, team)) is None:
            return None, sides
        if not passages.is_sure.any():
            return passages, sides_after(surfaces, sides, passages, now)
        # Our solver's planes guard all but rigid shapes, and it moves straight between commits.
        is_guarded = ~surfaces.is_shape[passages.part]
        is_guarded &= ~surfaces.is_shape[surfaces.of_probe[passages.probe]]
        is_guarded &= branch.inputs_after(index - 1).settings.contact != Contact.OFF
        if (is_guarded & passages.is_sure).any() and (commits := branch.commits(index, checkpoint)):
            path = [before, *(self._posed(branch, index, pose) for pose in commits)]
            is_real = ~is_guarded | hits_along(path, surfaces.rest, passages)
            passages = only(passages, is_real)
        return passages, sides_after(surfaces, sides, passages, now)
