"""The shadow that a surface casts straight down onto the floor.

It is the surface itself, pressed flat. That needs no second pass, so software GL can afford it.
"""

from typing import Any

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkPlane
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from almviz.solver.arrays import Floats
from almviz.view.actors import actor_for, rgb
from almviz.view.floor import Floor
from almviz.view.palette import Palette

LIFT = 2e-3  # grid cells above the floor, or the depth buffer could not tell the two apart
_PRESSED = 1e-3  # of its height, a surface keeps. So a plane can still cut off what lies too low.
_DARKNESS = 0.82


def clip(mapper: Any, normal: Floats, level: float) -> None:
    """Draw only where normal·x is above the level."""
    plane = vtkPlane()
    plane.SetOrigin(*(level * normal))
    plane.SetNormal(*normal)
    mapper.AddClippingPlane(plane)


class Shadow:
    def __init__(self, mesh: Any) -> None:
        self.actor, self._floor = actor_for(mesh), list[object]()
        self.actor.PickableOff()
        self.actor.GetMapper().ScalarVisibilityOff()
        self.actor.GetProperty().LightingOff()

    def show(self, floor: Floor, palette: Palette) -> None:
        under = palette.ground if floor.body is None else palette.fixed
        self.actor.GetProperty().SetColor(*(_DARKNESS * part for part in rgb(under)))
        if self._floor == (placed := [floor.level, *floor.axes.flat]):
            return
        self._floor, normal, lift = placed, floor.axes[2], LIFT * floor.cell
        flattening, matrix = np.eye(4), vtkMatrix4x4()
        flattening[:3, :3] -= (1.0 - _PRESSED) * np.outer(normal, normal)
        flattening[:3, 3] = ((1.0 - _PRESSED) * floor.level + lift) * normal
        matrix.DeepCopy(flattening.ravel().tolist())
        self.actor.SetUserMatrix(matrix)
        mapper = self.actor.GetMapper()
        mapper.RemoveAllClippingPlanes()
        if floor.extent is not None:  # It must not cover what has sunk in, or slid over the edge.
            clip(mapper, normal, floor.level + lift + 2 * _PRESSED * lift)
            for axis, low, high in zip(floor.axes, *floor.extent, strict=False):
                clip(mapper, axis, low)
                clip(mapper, -axis, -high)
