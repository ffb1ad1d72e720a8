"""The actor that draws a mark."""

from typing import Any

import numpy as np
import pyvista as pv
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper

from almviz.solver.arrays import Floats
from almviz.view.marks import Mark, Style
from almviz.view.palette import Palette

_FEW = 12
_POINT_IN_ROOM, _THINNEST = 0.22, 0.65
_SMALLEST_POINT, _ROOM_FOR_ARROWS = 3.5, 36.0  # px


def rgb(colour: str) -> tuple[float, ...]:
    return tuple(channel / 255 for channel in bytes.fromhex(colour[1:]))


def actor_for(mesh: Any) -> Any:
    mapper, actor = vtkPolyDataMapper(), vtkActor()
    mapper.SetInputData(mesh)
    actor.SetMapper(mapper)
    return actor


class MarkActor:
    def __init__(self, mark: Mark) -> None:
        self._mark, self._mesh = mark, pv.PolyData()
        self.actor = actor_for(self._mesh)
        self.actor.PickableOff()
        look = self.actor.GetProperty()
        look.LightingOff()

    def show(
        self, corners: Floats | None, palette: Palette, scale: float, *, plain: bool, room: float
    ) -> None:
        """`plain` marks are opaque and a pixel wide, which is far faster on software GL.

        `room` is how far apart the vertices look, px. Many marks shrink to fit that.
        """
        self.actor.SetVisibility(corners is not None)
        if corners is None:
            return
        count, size, _ = corners.shape
        mesh = self._mesh
        if mesh.GetNumberOfPoints() != count * size:
            cells = pv.CellArray.from_regular_cells(np.arange(count * size).reshape(count, size))
            {1: mesh.SetVerts, 2: mesh.SetLines, 4: mesh.SetPolys}[size](cells)
            self._cells = cells  # VTK shares its memory
        mesh.SetPoints(pv.vtk_points(corners.reshape(-1, 3), deep=False))
        look = self.actor.GetProperty()
        look.SetColor(*rgb(palette.tint(self._mark.colour)))
        look.SetRenderPointsAsSpheres(self._mark.style == Style.POINT and not plain)
        look.SetOpacity(0.4 if self._mark.style == Style.PATCH and not plain else 1.0)
        width = 1.0 if plain else self._mark.size
        if count > _FEW and self._mark.style == Style.POINT:
            width = min(width, max(_POINT_IN_ROOM * room, _SMALLEST_POINT))
        elif count > _FEW and (self._mark.is_many or self._mark.colour == "error"):
            width *= np.clip(room / _ROOM_FOR_ARROWS, _THINNEST, 1.0)
        width *= scale
        look.SetPointSize(width)
        look.SetLineWidth(width)
