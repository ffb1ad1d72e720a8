"""Writes any scene as a scene file with its meshes and its state, whatever it came from."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from almviz.core.meshes.solids import solid_of
from almviz.core.meshes.writing import msh_lines, obj_lines
from almviz.core.scene.cloth_arrays import arrays_of_cloth, arrays_of_resumed
from almviz.core.scene.edited_cloth import free_density, is_solid
from almviz.core.scene.keys import FORMAT, Table
from almviz.core.scene.saving import scene_text
from almviz.core.scene.scene import Scene
from almviz.core.scene.state_file import OF_KEYS, ORIGINAL, REPLAY, WITHOUT_KEYS
from almviz.core.scene.switch_text import solver_table
from almviz.solver.setup.cloth import Drive, Replay

SCENE, STATE, MESHES = "scene.toml", "state.npz", "meshes"
_SAME = 1e-12  # Values of one body that differ by less than this share are one.


def write_scene_folder(scene: Scene, folder: Path) -> None:
    """A material that is one number for a body becomes its key. The rest goes into the state."""
    (folder / MESHES).mkdir()
    tables = [_body(scene, number, folder) for number in range(len(scene.bodies))]
    whole, state = arrays_of_cloth(scene.cloth), scene.first_state
    arrays = {
        "positions": state.positions,
        "velocities": state.velocities,
        **arrays_of_resumed(state),
    }
    arrays |= {
        name: whole[name] for name in ("triangles", "tetrahedra", *WITHOUT_KEYS) if name in whole
    }
    for name, (_, keys) in OF_KEYS.items():
        lacking = (k for k, table in enumerate(tables) if not table.keys() & set(keys))
        if name in whole and any(_has_any(scene, number, name) for number in lacking):
            arrays[name] = whole[name]
    if replays := [drive for drive in scene.cloth.drives if isinstance(drive, Replay)]:
        times = np.unique(np.concatenate([replay.times for replay in replays]))
        paths = [np.concatenate([r.places(scene.cloth.rest, t) for r in replays]) for t in times]
        vertices = np.concatenate([replay.vertices for replay in replays])
        arrays |= dict(zip(REPLAY, (vertices, times, np.array(paths)), strict=True))
    if scene.excerpt:
        arrays |= dict(zip(ORIGINAL, map(np.asarray, scene.excerpt), strict=False))
    np.savez_compressed(folder / STATE, **arrays)
    document = {"format": FORMAT, "title": scene.title, "look_for": scene.look_for}
    document |= {
        "seconds": scene.seconds,
        "gravity": (scene.cloth.gravity + 0.0).tolist(),
        "state": STATE,
    }
    document |= {"solver": solver_table(scene.settings), "body": tables}
    (folder / SCENE).write_text(scene_text(document), encoding="utf-8", errors="replace")


def _values_of(scene: Scene, body: int, name: str) -> Any:
    cloth, elements = scene.cloth, OF_KEYS[name][0]
    owners = cloth.body if elements == "vertices" else cloth.body[getattr(cloth, elements)[:, 0]]
    array = getattr(cloth, name)
    return (
        np.zeros(0)
        if array is None
        else array[(owners == body) & (cloth.free if name == "mass" else True)]
    )


def _has_any(scene: Scene, body: int, name: str) -> bool:
    """Whether the body needs this array, as the default of its key would be wrong."""
    return len(_values_of(scene, body, name)) > 0 and _can_move(scene, body)


def _can_move(scene: Scene, body: int) -> bool:
    return bool(scene.has_free[body])


def _one(values: Any) -> float | None:
    is_one = len(values) and np.ptp(values) <= _SAME * np.max(values)
    return float(values[0]) if is_one else None


def _materials(scene: Scene, number: int) -> Table:
    cloth, keys = scene.cloth, Table()
    if mass := _one(_values_of(scene, number, "mass")):
        keys["vertex_mass"] = mass
    if density := free_density(cloth, number):
        keys = {"density": density}
    if is_solid(cloth, number):
        first, second = _values_of(scene, number, "lame").T
        own = {"stretch_damping": _values_of(scene, number, "solid_damping")}
    else:
        first, second = (_values_of(scene, number, f"{n}_stiffness") for n in ("stretch", "area"))
        own = {"stretch_damping": _values_of(scene, number, "membrane_damping")}
        if cloth.hinges is None:
            own |= {
                name: _values_of(scene, number, name) for name in ("bend_stiffness", "bend_damping")
            }
    # Another solver's solid may have a skin, whose stiffness the keys of a solid would take away.
    has_skin = is_solid(cloth, number) and _values_of(scene, number, "stretch_stiffness").any()
    if _one(first) is not None and _one(second) is not None and not has_skin:
        keys |= {"stretch_stiffness": _one(first), "area_stiffness": _one(second)}
    return keys | {key: value for key, values in own.items() if (value := _one(values))}


def _body(scene: Scene, number: int, folder: Path) -> Table:
    body, cloth = scene.bodies[number], scene.cloth
    own, first = cloth.body == number, body.first_vertex
    name = f"{MESHES}/{number + 1}-{re.sub(r'[^A-Za-z0-9]+', '-', body.name).strip('-')[:40]}"
    if is_solid(cloth, number):
        name += ".msh"
        solid = solid_of(cloth.rest, cloth.tetrahedra[own[cloth.tetrahedra[:, 0]]], [])
        lines = msh_lines(cloth.rest[own], solid.tetrahedra - first)
    else:
        name += ".obj"
        lines = obj_lines(cloth.rest[own], cloth.triangles[own[cloth.triangles[:, 0]]] - first)
    (folder / name).write_text("".join(lines), encoding="ascii")
    table: Table = {"name": body.name, "mesh": name}
    if _can_move(scene, number):
        table |= _materials(scene, number)
        if len(pins := np.flatnonzero(~cloth.moving[own])):
            table["pin"] = pins.tolist()
    elif not cloth.moving[own].all():
        table["fixed"] = True
    drives = [d for d in cloth.drives if isinstance(d, Drive) and own[d.vertices[0]]]
    return table | ({"drive": [_drive(drive, first) for drive in drives]} if drives else {})


def _drive(drive: Drive, first: int) -> Table:
    arrays = vars(drive) | {"vertices": drive.vertices - first}
    return {name: array.tolist() for name, array in arrays.items() if array is not None}
