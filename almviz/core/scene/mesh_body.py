"""Brings a body's mesh file into a scene: in metres, upright, and welded if the body asks."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from almviz.core.base.number_text import quantity
from almviz.core.meshes.faces import NO_TETRAHEDRA
from almviz.core.meshes.primitives import median_edge
from almviz.core.meshes.reading import locate, read_mesh
from almviz.core.meshes.repair import oddities, sound_faces
from almviz.core.meshes.solids import solid_of
from almviz.core.meshes.welding import first_neighbours, renumbered
from almviz.core.scene.keys import Table
from almviz.record.units import metres_per
from almviz.solver.arrays import Floats, Ints

USD_DEFAULT_UNIT = (
    "it has no metersPerUnit, so it is read in USD's default, cm; unit says otherwise"
)


class BodyMesh(NamedTuple):
    points: Floats  # (V, 3) m, before the body's scale, rotation and position
    triangles: Ints  # (T, 3)
    numbers: Ints  # For each vertex that `pin` can name, its number among the points.
    notes: tuple[str, ...] = ()
    tetrahedra: Ints = NO_TETRAHEDRA  # (N, 4)


def mesh_surface(spec: Table, folder: Path, gravity: Sequence[float]) -> BodyMesh:
    mesh = read_mesh(locate(folder, spec["mesh"]))
    points = mesh.points * (metres_per(spec["unit"]) if spec["unit"] else mesh.metres or 1.0)
    points = _upright(points, spec["up"] or mesh.up, gravity)
    notes = mesh.notes
    if mesh.is_unit_assumed and not spec["unit"]:
        notes += (USD_DEFAULT_UNIT,)
    body = BodyMesh(points, mesh.triangles, np.arange(len(points)), notes, mesh.tetrahedra)
    if spec["weld"] is None:
        return body
    outdated = set(oddities(mesh.points, mesh.triangles, mesh.tetrahedra))
    lasting = [note for note in notes if note not in outdated]
    return _welded(body, lasting, spec["weld"], spec["scale"])


def up_of(gravity: Sequence[float]) -> str:
    """It is z, unless gravity is mostly along −y. So a slope's gravity tilts nothing."""
    return "y" if -gravity[1] > max(abs(gravity[0]), abs(gravity[2])) else "z"


def _upright(points: Floats, up: str, gravity: Sequence[float]) -> Floats:
    """Give the mesh a quarter turn about x, if its up is not the scene's."""
    if up in ("", up_of(gravity)):
        return points
    signs = (1.0, -1.0, 1.0) if up == "y" else (1.0, 1.0, -1.0)
    return points[:, [0, 2, 1]] * signs + 0.0


def _welded(body: BodyMesh, notes: list[str], distance: float, scale: Sequence[float]) -> BodyMesh:
    points, triangles = body.points, body.triangles
    scaled = points * scale
    if distance >= (edge := median_edge(scaled, triangles)):
        raise ValueError(
            f"weld = {distance:g} m would collapse it, as its median edge is "
            f"{quantity(edge, 'm')}. Give a smaller distance, in metres."
        )
    kept, numbers = renumbered(first_neighbours(scaled, distance))
    if len(kept) < len(points):
        notes.append(
            f"welded {len(points):,} vertices into {len(kept):,}; pin and drive name them by "
            "their numbers from before that"
        )
    else:
        notes.append(f"weld joins nothing, as no two vertices are within {distance:g} m")
    points = points[kept]
    solid = solid_of(points, numbers[body.tetrahedra], notes)
    triangles = solid.surface if len(body.tetrahedra) else numbers[triangles]
    if not len(triangles := triangles[sound_faces(points, triangles, notes)]):
        raise ValueError(f"weld = {distance:g} m collapses every face. Give a smaller distance.")
    notes += oddities(points, triangles, solid.tetrahedra)
    return BodyMesh(points, triangles, numbers, tuple(notes), solid.tetrahedra)
