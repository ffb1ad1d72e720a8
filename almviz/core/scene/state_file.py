"""A scene's `state`: arrays for a start in mid-run, and for what a body's keys cannot say."""

import dataclasses
import zipfile
import zlib
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from almviz.core.base.limits import MAX_MESH_BYTES
from almviz.core.meshes.welding import first_equals
from almviz.core.scene.cloth_arrays import CARRIED, arrays_of_cloth, read_cloth, read_resumed, typed
from almviz.core.scene.keys import Table, Text
from almviz.core.scene.scene import Excerpt
from almviz.record.files.hdf5 import all_below, require
from almviz.record.wording import suggestion
from almviz.solver.arrays import Floats
from almviz.solver.setup.cloth import Cloth
from almviz.solver.stepping.state import State

# These arrays have a value for each of some elements. Any of the keys gives a body its own instead.
OF_KEYS = {
    "mass": ("vertices", ("density", "vertex_mass")),
    "stretch_stiffness": ("triangles", ("stretch_stiffness",)),
    "area_stiffness": ("triangles", ("area_stiffness", "stretch_stiffness")),
    "bend_stiffness": ("triangles", ("bend_stiffness",)),
    "membrane_damping": ("triangles", ("stretch_damping",)),
    "bend_damping": ("triangles", ("bend_damping",)),
    "lame": ("tetrahedra", ("stretch_stiffness", "area_stiffness")),
    "solid_damping": ("tetrahedra", ("stretch_damping",)),
}
WITHOUT_KEYS = (
    *("rest_triangles", "rest_areas", "rest_tetrahedra", "hinges", "shapes"),
    *("radius", "rest_exclusion", "world", "vertex_gravity"),
)
REPLAY = ("replay/vertices", "replay/times", "replay/positions")
ORIGINAL = ("original/source", "original/frame", "original/time", "original/vertices")
_NAMES = (
    *("positions", "velocities", "accelerations", "triangles", "tetrahedra"),
    *(*CARRIED, *REPLAY, *ORIGINAL, *OF_KEYS, *WITHOUT_KEYS),
)


def read_state_file(
    path: Path, cloth: Cloth, velocities: Floats, tables: Sequence[Table]
) -> tuple[Cloth, State, Excerpt | None]:
    """The others are as the bodies' `tables` give them. Errors are ValueErrors for users."""
    given, count = _arrays_in(path), len(cloth.rest)
    try:
        if (shape := given["positions"].shape) != (count, 3):
            raise ValueError(f"positions has the shape {shape}, and the scene needs ({count}, 3)")
        cloth = _with_arrays(cloth, given, tables)
        if "velocities" in given:
            velocities = typed(given, "velocities", float, count, 3)
        start = typed(given, "positions", float, count, 3)
        state = read_resumed(given, start, velocities * cloth.moving[:, None], Fraction(0))
        return cloth, state, _excerpt(given, count) if ORIGINAL[0] in given else None
    except KeyError as error:
        raise ValueError(f"it lacks the array {error}.") from None
    except (ValueError, TypeError) as error:
        raise ValueError(f"{str(error).rstrip('.')}.") from None


def _arrays_in(path: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        require(size <= MAX_MESH_BYTES, f"it unpacks to {size / 1e6:,.0f} MB")
        with np.load(path) as arrays:
            given = dict(arrays)
    except OSError as error:
        raise ValueError(f"cannot be read ({error.strerror}).") from None
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"it is no .npz of plain arrays that almviz can read ({error}).") from None
    for name in sorted(given.keys() - set(_NAMES)):
        raise ValueError(f"it has an unknown array '{name}'. {suggestion(name, _NAMES)}")
    return {name: np.asarray(array) for name, array in given.items()}


def _excerpt(given: dict[str, Any], count: int) -> Excerpt:
    source, frame, time = (given[name].item() for name in ORIGINAL[:3])
    vertices = typed(given, ORIGINAL[3], np.int64, count)
    return Excerpt(Text().check(source), int(frame), float(time), vertices)


def _with_arrays(built: Cloth, given: dict[str, Any], tables: Sequence[Table]) -> Cloth:
    arrays, count = arrays_of_cloth(built), len(built.rest)
    owners = {"vertices": built.body}
    for name, corners in (("triangles", 3), ("tetrahedra", 4)):
        if name in given:  # The multipliers and the other arrays go by the file's own order.
            own = typed(given, name, np.int64, None, corners)
            firsts = first_equals(np.sort(np.concatenate([own, arrays[name]])))[len(own) :]
            require(
                all_below(own, count) and all_below(firsts, len(own)), f"it is for other {name}"
            )
            arrays[name] = own
        owners[name] = built.body[arrays[name][:, 0]]
    for name, (elements, keys) in OF_KEYS.items():
        bodies = owners[elements]
        if name in arrays and elements != "vertices":
            of_bodies = np.zeros((len(tables), *arrays[name].shape[1:]))
            of_bodies[built.body[getattr(built, elements)[:, 0]]] = arrays[name]
            arrays[name] = of_bodies[bodies]
        if name in given:
            own = typed(given, name, float, len(bodies), *[2] * (name == "lame"))
            require((np.isfinite(own) & (own >= 0.0)).all(), f"{name} is negative or not finite")
            has_key = np.array([any(key in table for key in keys) for table in tables])[bodies]
            own[has_key] = arrays.get(name, np.zeros_like(own))[has_key]
            arrays[name] = own
    arrays |= {name: given[name] for name in WITHOUT_KEYS if name in given}
    if REPLAY[0] in given:
        prefix = f"drives/{len(built.drives)}/"
        arrays |= {name.replace("replay/", prefix): given[name] for name in REPLAY}
    cloth = read_cloth(arrays)
    free = cloth.free & ~cloth.driven
    require((cloth.mass[free] > 0.0).all(), "a free vertex has no mass")
    return dataclasses.replace(cloth, free=free, hinges=_hinges(cloth, tables))


def _hinges(cloth: Cloth, tables: Sequence[Table]) -> Any:
    """The file's hinges stand in place of the keys for bending, unless a body gives those."""
    if (hinges := cloth.hinges) is None:
        return None
    ends = hinges["vertices"][:, :2]
    lengths = np.linalg.norm(np.subtract(*cloth.rest[ends.T]), axis=1)
    for column in ("stiffness", "damping"):
        values = np.array([table.get(f"bend_{column}", np.nan) for table in tables], float)
        own = values[cloth.body[ends[:, 0]]] * lengths
        hinges[column] = np.where(np.isnan(own), hinges[column], own)
    return hinges
