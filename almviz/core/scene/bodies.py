"""Builds the arrays of one [[body]] table. Errors are ValueErrors written for users."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from almviz.core.meshes import primitives
from almviz.core.scene.keys import (
    BODY_KEYS,
    DEFAULT_DENSITY,
    DEFAULT_SOLID_DENSITY,
    DRIVE_KEYS,
    MESH_KEYS,
    SHAPE_KEYS,
    Keyframes,
    Table,
    folded,
    read_keys,
    within,
)
from almviz.core.scene.materials import MATERIALS, materials_for
from almviz.core.scene.mesh_body import BodyMesh, mesh_surface
from almviz.solver.arrays import Floats, Ints
from almviz.solver.setup.cloth import Drive

_SURFACES: dict[str, Callable[..., tuple[Floats, Ints]]] = {
    "grid": primitives.grid,
    "sphere": primitives.capsule,
    "box": primitives.box,
    "capsule": primitives.capsule,
}


class BuiltBody(NamedTuple):
    """The arrays of one body, with its vertices numbered from 0."""

    arrays: dict[str, Any]  # The keys are the names of the fields of Cloth.
    velocities: Floats
    drives: list[Drive]
    notes: tuple[str, ...]


def read_body(table: Table) -> Table:
    """Return the body's checked keys. Exactly one of mesh and the shapes has a value."""
    spec = read_keys(table, BODY_KEYS, nested=(*SHAPE_KEYS, "drive"))
    given = [name for name in (*SHAPE_KEYS, "mesh") if name in table]
    if not given:
        raise ValueError(
            "it has no shape. Add a mesh, a block, or grid = { cells = [6, 6], cell = 0.1 }."
        )
    if len(given) > 1:
        raise ValueError(f"{' and '.join(given)} are given. Keep one shape.")
    if "mesh" not in table and (keys_given := [name for name in MESH_KEYS if name in table]):
        raise ValueError(f"{keys_given[0]} is for a mesh file, not a {given[0]}. Leave it out.")
    for name, keys in SHAPE_KEYS.items():
        with within(name):
            spec[name] = read_keys(table[name], keys) if name in table else None
    if spec["vertex_mass"] and spec["density"]:
        raise ValueError("vertex_mass and density are both given. Keep one.")
    spec["given"] = set(table)
    drives = table.get("drive", [])
    spec["drive"] = []
    for number, drive in enumerate(drives if isinstance(drives, list) else [drives], 1):
        with within(f"drive number {number}"):
            spec["drive"].append(path := read_keys(folded(drive, "it"), DRIVE_KEYS))
            if not (path["keys"] or path["turns"]):
                raise ValueError(f"keys is missing. Give {Keyframes().describe()}, or give turns.")
            if path["pivot"] and not path["turns"]:
                raise ValueError("pivot is for turns. Give those too, or leave it out.")
    return spec


def declared_vertex_count(spec: Table) -> int:
    """Return the vertex count of a grid or block without building it, or 0 for a mesh file."""
    shape = spec["grid"] or spec["block"]
    return math.prod(count + 1 for count in shape["cells"]) if shape else 0


@np.errstate(all="ignore")
def build_body(spec: Table, folder: Path, gravity: tuple[float, ...]) -> BuiltBody:
    """Build a body from the result of `read_body`. A mesh file's name is relative to `folder`."""
    points, triangles, numbers, notes, tetrahedra = body_mesh(spec, folder, gravity)
    rest = primitives.place(points, spec["scale"], spec["rotation"], spec["position"])
    areas, volumes = (
        primitives.triangle_areas(rest, triangles),
        primitives.volumes(rest, tetrahedra),
    )
    sizes = np.concatenate([areas, volumes])
    if not (np.isfinite(sizes).all() and (sizes > 0).all()):
        raise ValueError(
            "its triangles are too small or too large to compute with. "
            "Check its size, scale and position, which are in metres."
        )
    count, is_solid = len(rest), len(tetrahedra) > 0
    if spec["material"]:
        spec = _with_material(spec, primitives.median_edge(rest, triangles), is_solid=is_solid)
    elements, sizes = (tetrahedra, volumes) if is_solid else (triangles, areas)
    shares = primitives.lumped(elements, sizes, count)
    density = spec["density"] or (DEFAULT_SOLID_DENSITY if is_solid else DEFAULT_DENSITY)
    mass = np.full(count, spec["vertex_mass"]) if spec["vertex_mass"] else density * shares
    if not np.isfinite(mass).all():
        raise ValueError("its density is too large to compute with.")

    free = (shares > 0) & (not spec["fixed"])
    free[_checked_vertices(spec["pin"], numbers, "pin")] = False
    drives = _drives(spec, numbers, rest)
    for drive in drives:
        free[drive.vertices] = False
    stretch, area = spec["stretch_stiffness"], spec["area_stiffness"]
    lame = (stretch, stretch if area is None else area)
    cloth_stiffnesses = (0.0, 0.0, 0.0) if is_solid else (*lame, spec["bend_stiffness"])
    for key in ("bend_stiffness", "bend_damping"):
        if is_solid and spec[key]:
            notes += (f"a solid has no {key}, so that has no effect",)
    arrays = {
        "rest": rest,
        "triangles": triangles,
        "tetrahedra": tetrahedra,
        "mass": mass,
        "free": free,
        "lame": np.full((len(tetrahedra), 2), lame),
        "membrane_damping": np.full(len(triangles), spec["stretch_damping"] * (not is_solid)),
        "bend_damping": np.full(len(triangles), spec["bend_damping"] * (not is_solid)),
        "solid_damping": np.full(len(tetrahedra), spec["stretch_damping"]),
    }
    for name, value in zip(("stretch", "area", "bend"), cloth_stiffnesses, strict=True):
        arrays[f"{name}_stiffness"] = np.full(len(triangles), value)
    return BuiltBody(arrays, np.where(free[:, None], spec["velocity"], 0.0), drives, notes)


def body_mesh(spec: Table, folder: Path, gravity: tuple[float, ...]) -> BodyMesh:
    if spec["mesh"]:
        with within(f"mesh '{spec['mesh']}'"):
            return mesh_surface(spec, folder, gravity)
    for name, build in _SURFACES.items():
        if spec[name]:
            points, triangles = build(**spec[name])
            return BodyMesh(points, triangles, np.arange(len(points)))
    points, triangles, tetrahedra = primitives.block(**spec["block"])
    return BodyMesh(points, triangles, np.arange(len(points)), tetrahedra=tetrahedra)


def _with_material(spec: Table, edge: float, *, is_solid: bool) -> Table:
    if (name := spec["material"]) not in (possible := materials_for(is_solid=is_solid)):
        kind = "a solid" if is_solid else "a sheet"
        raise ValueError(f"{kind} cannot be of {name}. Choose from: {', '.join(possible)}.")
    keys = MATERIALS[name].keys(is_solid=is_solid, edge=edge)
    return spec | {key: value for key, value in keys.items() if key not in spec["given"]}


def _checked_vertices(named: tuple[int, ...], numbers: Ints, key: str) -> Ints:
    """Return the body's vertices for those that a key names. `numbers` is as in BodyMesh."""
    if named and max(named) >= len(numbers):
        raise ValueError(
            f"{key} names vertex {max(named)}, but the body's vertices are 0 to {len(numbers) - 1}."
        )
    return np.unique(numbers[list(named)])


def _drives(spec: Table, numbers: Ints, rest: Floats) -> list[Drive]:
    drives, is_held = [], np.zeros(len(numbers), np.bool_)
    is_held[numbers[list(spec["pin"])]] = True
    for drive in spec["drive"]:
        chosen = drive["vertices"]
        vertices = (
            np.unique(numbers) if chosen is None else _checked_vertices(chosen, numbers, "drive")
        )
        if not len(vertices):
            raise ValueError("a drive names no vertices. Leave vertices out to drive all of them.")
        if is_held[vertices].any():
            raise ValueError(
                f"vertex {vertices[is_held[vertices].argmax()]} is in a drive, and also pinned or "
                "in another drive. Keep one."
            )
        is_held[vertices] = True
        keys, turns, pivot = np.array(drive["keys"] or [(0.0,) * 4]), None, None
        if drive["turns"]:
            turns = np.array(drive["turns"])
            pivot = np.array(drive["pivot"] or rest[vertices].mean(axis=0))
        drives.append(Drive(vertices, keys, turns, pivot))
    return drives
