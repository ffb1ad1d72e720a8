"""Finding the frame that is drawn in place of one that has blown up."""

import bisect
import dataclasses

import numpy as np

from almviz.core.frames.frame import Frame, LastGood
from almviz.core.frames.shape import lost_vertices
from almviz.core.run.branch import Branch
from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Floats


def last_good(scene: Scene, branch: Branch, frame: Frame) -> LastGood:
    # The frames that are known to have lost vertices are passed over without being read.
    is_lost = branch.series["lost"][: frame.index] > 0
    is_lost &= np.isnan(branch.series["crossings"][: frame.index])
    number, positions = -1, scene.start
    for index in np.flatnonzero(~is_lost)[::-1].tolist():
        if not len(lost_vertices(scene, earlier := branch.positions(index))):
            number, positions = index, earlier
            break
    went_first = lost_vertices(scene, branch.positions(number + 1))
    return LastGood(number, positions, went_first)


def with_last_good(scene: Scene, branch: Branch, frame: Frame) -> Frame:
    if not frame.has_blown_up:
        return frame
    return dataclasses.replace(frame, last_good=last_good(scene, branch, frame))


def drawn_poses(scene: Scene, branch: Branch, last: int) -> list[Floats]:
    """The positions that each frame up to `last` is drawn with."""
    poses, good = [], scene.start
    for own in map(branch.positions, range(last + 1)):
        good = good if len(lost_vertices(scene, own)) else own
        poses.append(good)
    return poses


def where_it_blew_up(scene: Scene, branch: Branch) -> int | None:
    """If a branch ends blown up, find a frame at which that began, without reading them all."""

    def has_blown_up(index: int) -> bool:
        return len(lost_vertices(scene, branch.positions(index))) > 0

    if not has_blown_up(branch.last):
        return None
    return bisect.bisect_left(range(branch.last), True, key=has_blown_up)
