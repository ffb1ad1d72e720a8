"""Reads a mesh file as points and triangles. Errors are ValueErrors written for users."""

import hashlib
import os
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import numpy as np

from almviz.core.meshes.faces import NO_TETRAHEDRA, Faces, check_corners, check_counts
from almviz.core.meshes.formats import (
    SOLID_SUFFIXES,
    SPLITTING_SUFFIXES,
    is_mesh,
    read_bytes,
    read_faces,
    unknown_format,
)
from almviz.core.meshes.polygons import triangulate
from almviz.core.meshes.repair import oddities, sound_faces
from almviz.core.meshes.solids import solid_of, with_surface
from almviz.core.meshes.welding import first_equals, renumbered
from almviz.record.files.open_files import file_stamp
from almviz.record.wording import counted
from almviz.solver.arrays import Floats, Ints

_LARGEST_COORDINATE = 1e30  # Products of larger lengths overflow.


class Mesh(NamedTuple):
    """Its coordinates are the file's own. The last five fields are as in Faces."""

    points: Floats  # (V, 3)
    triangles: Ints  # (T, 3)
    notes: tuple[str, ...]  # Each is a clause that says what was changed or is odd.
    metres: float | None = None
    is_unit_assumed: bool = False
    up: str = ""
    parts: tuple[Path, ...] = ()
    tetrahedra: Ints = NO_TETRAHEDRA  # With any, the triangles are their surface.


class Elements(NamedTuple):
    triangles: Ints  # (T, 3)
    tetrahedra: Ints  # (N, 4)
    faces: Ints  # (T,) the file's face that each triangle is cut from, or −1
    cells: Ints  # (N,) each tetrahedron's number in the file


# A scan loads its scene again for every run, so the latest meshes are cached by their content.
# Each is kept with the stamps that its other files had.
_cache: dict[tuple[bytes, Path], tuple[Mesh, object]] = {}
_CACHE_SIZE = 4


def locate(folder: Path, name: str) -> Path:
    """Return the path of a mesh file that a scene in `folder` names.

    A scene written on another system may use backslashes, or another letter case.
    """
    if os.path.exists(folder / name):
        return folder / name
    path = folder
    for part in Path(name.replace("\\", "/")).parts:
        matches = []
        if not os.path.exists(path / part) and os.access(path, os.R_OK) and os.path.isdir(path):
            matches = [other for other in os.listdir(path) if other.casefold() == part.casefold()]
        path /= matches[0] if len(matches) == 1 else part
    return path if os.path.exists(path) else _bundled_original(path.name) or path


def name_of_copy(path: Path, content: bytes) -> str:
    """It ends in a hash of the content, so that it never takes the name of a different file."""
    ending = f"-{hashlib.sha256(content).hexdigest()[:8]}"
    return path.stem.removesuffix(ending) + ending + path.suffix


def _bundled_original(name: str) -> Path | None:
    """A saved scene may be moved without its copy of a bundled mesh."""
    stem, suffix = Path(name).stem.rpartition("-")[0], Path(name).suffix
    path = Path(str(resources.files("almviz.scenes") / (stem + suffix)))
    return path if os.path.isfile(path) and name_of_copy(path, path.read_bytes()) == name else None


def read_mesh(path: Path) -> Mesh:
    if not is_mesh(path.name):
        raise ValueError(unknown_format(path.suffix))
    key = (hashlib.sha256(read_bytes(path)).digest(), path.absolute())
    mesh, stamps = _cache.get(key, (None, None))
    if mesh is None or stamps != [*map(file_stamp, mesh.parts)]:
        (faces,) = read_faces([path])
        mesh = _mesh_of(faces, path.suffix.casefold())
        _cache[key] = mesh, [*map(file_stamp, mesh.parts)]
    for old in list(_cache)[:-_CACHE_SIZE]:
        _cache.pop(old, None)
    return mesh


def check_faces(faces: Faces, suffix: str) -> None:
    """Refuse a mesh that has no faces, too many, or a face with a missing vertex."""
    if not len(faces.sizes) + len(faces.tetrahedra):
        has = f"{len(faces.points):,} points but" if len(faces.points) else "no vertices and"
        raise ValueError(f"it has {has} no faces. Cloth needs a surface.")
    check_corners(faces, _first_number(suffix))
    check_counts(0, int(np.maximum(faces.sizes - 2, 0).sum()))


@np.errstate(all="ignore")
def sound_elements(faces: Faces, notes: list[str]) -> Elements:
    """Cut faces into triangles, add the tetrahedra's surface, and note what had to be left out."""
    if short_faces := int((faces.sizes < 3).sum()):
        notes.append(f"left out {counted(short_faces, 'degenerate face')}, of under three corners")
    triangles, solid = triangulate(faces), solid_of(faces.points, faces.tetrahedra, notes)
    owners = np.repeat(np.arange(len(faces.sizes)), np.maximum(faces.sizes - 2, 0))
    if len(faces.tetrahedra):
        triangles, numbers = with_surface(solid, triangles)
        owners = np.append(owners, -1)[numbers]
    if not len(kept := sound_faces(faces.points, triangles, notes)):
        raise ValueError("all its faces are degenerate: none has any area.")
    return Elements(triangles[kept], solid.tetrahedra, owners[kept], solid.kept)


def _first_number(suffix: str) -> int:
    """Return the number that a format gives to its first vertex."""
    return 1 if suffix == ".obj" else 0


@np.errstate(all="ignore")
def _mesh_of(faces: Faces, suffix: str) -> Mesh:
    check_faces(faces, suffix)
    points, corners, notes = faces.points, faces.corners, list(faces.notes)
    if not (is_valid := (np.abs(points) < _LARGEST_COORDINATE).all(axis=1)).all():
        vertex = is_valid.argmin() + _first_number(suffix)
        raise ValueError(f"vertex {vertex} is not finite, or too large.")
    if suffix in SPLITTING_SUFFIXES:
        kept, numbers = renumbered(first_equals(points))
        if len(kept) < len(points):
            notes.append(f"welded {len(points):,} vertices into {len(kept):,}")
        points, corners = points[kept], numbers[corners]
    check_counts(len(points))
    points = np.array(points, np.float64)
    given = faces.tetrahedra if suffix in SOLID_SUFFIXES else NO_TETRAHEDRA
    placed = Faces(points, faces.sizes, corners, tetrahedra=given)
    triangles, tetrahedra, *_ = sound_elements(placed, notes)
    if len(tetrahedra):
        surface = solid_of(points, given, []).surface
        if (loose := len(triangles) - len(surface)) > 0:
            notes.append(f"left out {counted(loose, 'triangle')}, of no tetrahedron")
            triangles = surface
    notes += oddities(points, triangles, tetrahedra)
    said = (faces.metres, faces.is_unit_assumed, faces.up, faces.parts)
    return Mesh(points, triangles, tuple(notes), *said, tetrahedra)
