"""Examining a frame's positions: for crossings, strain, inverted solids and lost vertices."""

import dataclasses

import numpy as np

from almviz.core.frames.frame import Deformation, Frame
from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Floats, Ints
from almviz.solver.geometry.crossing import find_crossings
from almviz.solver.geometry.deformation import strains, volume_ratios
from almviz.solver.parallel.team import SOLO, Team
from almviz.solver.setup.model import Model


def lost_vertices(scene: Scene, positions: Floats) -> Ints:
    """Those with a coordinate that is not finite, or is absurdly large for the scene."""
    is_sound = np.abs(positions) < scene.farthest
    return np.empty(0, np.int64) if is_sound.all() else np.flatnonzero(~is_sound.all(axis=1))


def examined(scene: Scene, model: Model, frame: Frame, team: Team = SOLO) -> Frame:
    """Add what the frame's positions show. A frame that has lost vertices has no shape."""
    if len(lost := lost_vertices(scene, frame.positions)):
        return dataclasses.replace(frame, lost=lost)
    pose, triangles = frame.positions.copy(), model.triangle_tree  # Kernels take writable arrays.
    shape = Deformation(
        crossings=find_crossings(model, pose, team),
        strains=strains(triangles.primitives, model.rest_triangles, pose),
        volumes=volume_ratios(model.material.solid.tetrahedra, model.rest_tetrahedra, pose),
    )
    free = model.free.view() if frame.free is None else frame.free
    return dataclasses.replace(frame, shape=shape, free=free)
