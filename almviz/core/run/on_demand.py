"""Giving a frame one field, at the least cost. Some fields are only worked out on demand."""

import dataclasses

import numpy as np

from almviz.core.frames.fields import DIFFERENCE, ERROR, JITTER, JITTER_FRAMES, ON_DEMAND
from almviz.core.frames.frame import Frame
from almviz.core.frames.shape import examined, lost_vertices
from almviz.core.run.branch import Branch
from almviz.core.run.reference import with_errors
from almviz.core.run.run import Run
from almviz.core.scene.scene import Scene
from almviz.solver.stepping.step import Checkpoint

ADDED_LATER = (*ON_DEMAND, DIFFERENCE)  # Even a whole frame lacks these, until `with_field`.
_OF_SHAPE = ("strain", "volume")
_DEGREE = 3  # of the curve that stands for smooth motion


def with_field(
    run: Run, branch: Branch, frame: Frame, name: str | None, checkpoint: Checkpoint = None
) -> Frame:
    """Add the named field to a frame, if it is one that no frame comes with."""
    if name == ERROR:
        return with_errors(run.tree, branch, frame, checkpoint)
    if name == JITTER and frame.jitters is None:
        return _with_jitters(run.scene, branch, frame, checkpoint)
    if name == DIFFERENCE and run.counterpart and frame.differences is None:
        return run.counterpart.measured(run.scene, frame, checkpoint)
    return frame


def needs_rows(scene: Scene, name: str) -> bool:
    """Whether it takes a frame's whole step, or all its rows, to know a field or a channel."""
    if channel := scene.declared.channels.get(name):
        return channel.on == "row"
    return name not in ("position", "velocity", "speed", *_OF_SHAPE, *ADDED_LATER)


def frame_with(run: Run, index: int, name: str, checkpoint: Checkpoint = None) -> Frame:
    """As much of a frame of the branch in view as it takes to read this field or channel."""
    branch = run.branch
    if needs_rows(run.scene, name):
        return branch.frame(index, checkpoint)
    if name in (*_OF_SHAPE, "position", *ADDED_LATER):
        positions = branch.positions(index, checkpoint).view()  # A frame makes its own read-only.
        frame = Frame(index=index, time=branch.time_of(index), positions=positions)
    else:
        frame = branch.segment_of(index).motion(branch, index, checkpoint)
    if name in _OF_SHAPE or len(lost_vertices(run.scene, frame.positions)):
        frame = examined(run.scene, run.scene.inputs.model, frame)
    return with_field(run, branch, frame, name, checkpoint)


@np.errstate(all="ignore")
def _with_jitters(scene: Scene, branch: Branch, frame: Frame, checkpoint: Checkpoint) -> Frame:
    first = frame.index - JITTER_FRAMES + 1
    if first < 0 or frame.inside or frame.has_blown_up:
        return frame
    poses = [branch.positions(index, checkpoint) for index in range(first, frame.index)]
    if any(len(lost_vertices(scene, pose)) for pose in poses):
        return frame
    times = branch.series["time"][first : frame.index + 1]
    powers = np.vander((times - times.mean()) / np.ptp(times), _DEGREE + 1)
    # The last columns span all motion that no such curve has: a least-squares fit leaves just that.
    rough = np.linalg.qr(powers, mode="complete")[0][:, _DEGREE + 1 :]
    # Offsets from this frame are exactly 0 at rest, and for its own line.
    misses = np.einsum("fk,fva->kva", rough[:-1], np.array(poses) - frame.positions)
    return dataclasses.replace(frame, jitters=np.sqrt((misses**2).sum(axis=(0, 2)) / JITTER_FRAMES))
