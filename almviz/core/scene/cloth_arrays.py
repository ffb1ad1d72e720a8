"""A cloth and a first state as named arrays, and back. Errors are ValueErrors."""

import dataclasses
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from almviz.core.scene.keys import Keyframes
from almviz.record.files.hdf5 import all_below, require
from almviz.record.schema import HINGE, MAX_VERTICES, RIGID_SHAPE
from almviz.solver.arrays import Floats
from almviz.solver.setup.cloth import Cloth, Drive, Replay
from almviz.solver.stepping.state import NO_MULTIPLIERS, Multipliers, State

CARRIED = ("carried/key", "carried/normal", "carried/tangent")  # as Multipliers has them


def typed(arrays: Mapping[str, Any], name: str, dtype: Any, *shape: int | None) -> Any:
    """Kernels do not check bounds, so shapes are checked here. None stands for any length."""
    array = arrays[name]
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    require(fits, f"{name} has the shape {array.shape}")
    return np.array(array, dtype, order="C")


def arrays_of_cloth(cloth: Cloth) -> dict[str, Any]:
    arrays = {field.name: getattr(cloth, field.name) for field in dataclasses.fields(Cloth)}
    drives, _ = arrays.pop("drives"), arrays.pop("edits")
    arrays["rest_exclusion"] = np.array([length]) if (length := arrays["rest_exclusion"]) else None
    for number, drive in enumerate(drives):
        arrays |= {f"drives/{number}/{name}": array for name, array in vars(drive).items()}
    return {name: array for name, array in arrays.items() if array is not None}


def arrays_of_resumed(state: State) -> dict[str, Any]:
    """What a state has beside its time, positions and velocities."""
    return {
        "accelerations": state.accelerations,
        **dict(zip(CARRIED, state.multipliers, strict=True)),
    }


def read_resumed(
    arrays: Mapping[str, Any], start: Floats, velocities: Floats, time: Fraction
) -> State:
    accelerations, multipliers = np.zeros_like(start), NO_MULTIPLIERS
    if "accelerations" in arrays:
        accelerations = typed(arrays, "accelerations", float, *start.shape)
    if CARRIED[0] in arrays:
        keys = typed(arrays, CARRIED[0], np.int64, None)
        require((np.diff(keys) > 0).all(), f"{CARRIED[0]} does not rise")
        normal = typed(arrays, CARRIED[1], float, len(keys))
        multipliers = Multipliers(keys, normal, typed(arrays, CARRIED[2], float, len(keys), 3))
    numbers = (start, velocities, accelerations, *multipliers)
    require(all(np.isfinite(array).all() for array in numbers), "its first state is not finite")
    return State(
        time=time,
        positions=start,
        velocities=velocities,
        accelerations=accelerations,
        multipliers=multipliers,
    )


def read_cloth(mesh: Any) -> Cloth:
    count = len(mesh["rest"])
    require(0 < count <= MAX_VERTICES, f"it has {count:,} vertices")
    triangles = typed(mesh, "triangles", np.int64, None, 3)
    require(len(triangles) and all_below(triangles, count), "a triangle names no vertex")
    solids = {}
    if "tetrahedra" in mesh:
        solids["tetrahedra"] = typed(mesh, "tetrahedra", np.int64, None, 4)
        solids["lame"] = typed(mesh, "lame", float, len(solids["tetrahedra"]), 2)
        require(all_below(solids["tetrahedra"], count), "a tetrahedron names no vertex")
    drive_count = len({name.split("/")[1] for name in mesh if name.startswith("drives/")})
    drives = tuple(_read_drive(mesh, f"drives/{number}/") for number in range(drive_count))
    require(all(all_below(drive.vertices, count) for drive in drives), "a drive names no vertex")
    stiffnesses = ("stretch_stiffness", "area_stiffness", "bend_stiffness")
    cloth = Cloth(
        rest=typed(mesh, "rest", float, count, 3),
        triangles=triangles,
        body=typed(mesh, "body", np.int64, count),
        mass=typed(mesh, "mass", float, count),
        free=typed(mesh, "free", bool, count),
        gravity=typed(mesh, "gravity", float, 3),
        **{name: typed(mesh, name, float, len(triangles)) for name in stiffnesses},
        **solids,
        drives=drives,
    )
    return dataclasses.replace(cloth, **_read_extras(mesh, cloth))


def _read_drive(mesh: Any, own: str) -> Drive | Replay:
    def path(name: str) -> Floats:
        return np.array(Keyframes().check(typed(mesh, own + name, float, None, 4).tolist()))

    vertices = typed(mesh, own + "vertices", np.int64, None)
    if own + "positions" in mesh:
        times = typed(mesh, own + "times", float, None)
        positions = typed(mesh, own + "positions", float, len(times), len(vertices), 3)
        require(len(times) and (np.diff(times) > 0).all(), f"{own}times do not rise")
        require(np.isfinite(positions).all(), f"{own}positions is not finite")
        return Replay(vertices, times, positions)
    if own + "turns" not in mesh:
        return Drive(vertices, path("keys"))
    require(np.isfinite(pivot := typed(mesh, own + "pivot", float, 3)).all(), "a pivot is lost")
    return Drive(vertices, path("keys"), path("turns"), pivot)


def _read_extras(mesh: Any, cloth: Cloth) -> dict[str, Any]:
    """What not every scene has."""
    count, faces = len(cloth.rest), len(cloth.triangles)
    layouts: dict[str, tuple[Any, ...]] = {
        "carried": (bool, count),
        "world": (np.int32, count),
        "vertex_gravity": (float, count, 3),
        "radius": (float, count),
        "rest_triangles": (float, faces, 3, 3),
        "rest_areas": (float, faces),
        "rest_tetrahedra": (float, len(cloth.tetrahedra), 4, 3),
        "membrane_damping": (float, faces),
        "bend_damping": (float, faces),
        "solid_damping": (float, len(cloth.tetrahedra)),
        "hinges": (HINGE, None),
        "shapes": (RIGID_SHAPE, None),
    }
    extras = {name: typed(mesh, name, *how) for name, how in layouts.items() if name in mesh}
    if "rest_exclusion" in mesh:
        extras["rest_exclusion"] = float(typed(mesh, "rest_exclusion", float, 1)[0])
    if "hinges" in extras:
        require(all_below(extras["hinges"]["vertices"], count), "a hinge names no vertex")
    if "shapes" in extras:
        has_faces = np.isin(extras["shapes"]["body"], cloth.body[cloth.triangles[:, 0]])
        require(has_faces.all(), "a shape names no body")
    return extras
