"""Adding a body to a scene's tables, at a size and a place where it overlaps nothing."""

import copy
import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from almviz.core.meshes.reading import read_mesh
from almviz.core.scene.bodies import build_body, read_body
from almviz.core.scene.builder import build_scene
from almviz.core.scene.drafting import gravity_in, tidy, vector_of
from almviz.core.scene.keys import FORMAT, Table
from almviz.core.scene.mesh_body import up_of
from almviz.record.numbering import border_of
from almviz.solver.arrays import Floats

_USUAL_SIZE, _LARGEST = 1.0, 10.0  # m; a larger body is probably not in metres, and sets no size
_CLEARANCE = 0.04  # of a new body's size
_SHEET_CELLS, _BLOCK_CELLS = 30, 4
SHAPES = ("sheet", "soft block", "ground", "sphere", "box", "capsule")


class _Box(NamedTuple):
    low: Floats
    high: Floats

    @property
    def size(self) -> float:
        return float((self.high - self.low).max())

    @property
    def middle(self) -> Floats:
        return 0.5 * (self.low + self.high)

    def meets(self, other: "_Box") -> bool:
        return bool((self.low <= other.high).all() and (other.low <= self.high).all())


def _box_of(document: Table, bodies: list[Table]) -> _Box | None:
    gravity = gravity_in(document)
    points = [build_body(read_body(body), Path(), gravity).arrays["rest"] for body in bodies]
    return _Box(np.vstack(points).min(axis=0), np.vstack(points).max(axis=0)) if bodies else None


def _is_ground(body: Table) -> bool:
    return bool(body.get("fixed") and "grid" in body)


def _shift(body: Table, by: Floats, size: float) -> None:
    body["position"] = tidy(vector_of(body, "position") + by, 10 * size)
    if not any(body["position"]):
        del body["position"]


def _free_name(document: Table, name: str) -> str:
    taken = {body["name"].casefold() for body in document["body"]}
    names = (f"{name} {count}" if count > 1 else name for count in itertools.count(1))
    return next(each for each in names if each.casefold() not in taken)


def new_draft() -> Table:
    document = {"format": FORMAT, "seconds": 3.0, "solver": {"friction": 0.5}, "body": []}
    return with_shape(document, "ground")


def with_shape(document: Table, shape: str) -> Table:
    """Add one of SHAPES, in proportion to what is there."""
    free = _box_of(document, [body for body in document["body"] if not body.get("fixed")])
    size = float(f"{free.size:.2g}") if free and free.size < _LARGEST else _USUAL_SIZE

    def part(share: float) -> float:
        return float(f"{share * size:.2g}")

    cells = {"cells": [_SHEET_CELLS] * 2, "cell": part(1 / _SHEET_CELLS), "diagonal": "alternating"}
    tables: dict[str, Table] = {
        "sheet": {"grid": cells, "material": "cotton"},
        "soft block": {
            "block": {"cells": [_BLOCK_CELLS] * 3, "size": [part(0.2)] * 3},
            "material": "foam",
        },
        "ground": {"grid": {"cells": [2, 2], "cell": size}, "fixed": True},
        "sphere": {"sphere": {"radius": part(0.2)}, "fixed": True},
        "box": {"box": {"size": [part(0.4)] * 3}, "fixed": True},
        "capsule": {"capsule": {"radius": part(0.08), "length": part(0.6)}, "fixed": True},
    }
    body = {"name": _free_name(document, shape), **tables[shape]}
    if shape == "capsule":  # It lies level, like a rail.
        body["rotation"] = [0.0, 90.0, 0.0]
    elif "grid" in body and up_of(gravity_in(document)) == "y":
        body["rotation"] = [-90.0, 0.0, 0.0]
    return placed(document | {"body": [*document["body"], body]}, len(document["body"]))


def with_mesh(document: Table, path: Path) -> Table:
    """A solid is foam. A closed surface that joins cloth is a collider, and any other is cloth."""
    mesh, others = read_mesh(path), document["body"]
    body: Table = {
        "name": _free_name(document, path.stem.strip() or "mesh"),
        "mesh": str(path.absolute()),
    }
    if len(mesh.tetrahedra):
        body["material"] = "foam"
    elif len(border_of(mesh.triangles)) or all(other.get("fixed") for other in others):
        body["material"] = "cotton"
    else:
        body["fixed"] = True
    document = copy.deepcopy(document | {"body": [*others, body]})
    if _fits_as_it_is(document):
        _make_room_on_ground(document)
        return document
    return placed(document, len(others))


def _fits_as_it_is(document: Table) -> bool:
    """A garment and its wearer are often in two files, and must stay as those have them."""
    from almviz.solver.geometry.crossing import find_crossings  # This import loads numba.

    *others, new = (body for body in document["body"] if not _is_ground(body))
    meshes = [body for body in others if "mesh" in body and "position" not in body]
    own, theirs = _box_of(document, [new]), _box_of(document, meshes)
    is_a_copy = any(
        body["mesh"] == new["mesh"] for body in meshes
    )  # Copies touch, but never cross.
    if is_a_copy or not (own and theirs and own.meets(theirs)):
        return False
    scene = build_scene(document | {"body": [*others, new]}, source="")
    crossings = find_crossings(scene.inputs.model, scene.cloth.rest.copy())
    sides = scene.cloth.body[np.c_[crossings.edges[:, 0], crossings.triangles[:, 0]]]
    return not ((sides == len(others)).sum(axis=1) == 1).any()


def placed(document: Table, number: int) -> Table:
    """Put a ground under everything, a collider on the ground, and any other body on top."""
    document = copy.deepcopy(document)
    body, up = document["body"][number], "xyz".index(up_of(gravity_in(document)))
    others = [other for other in document["body"] if other is not body]
    movers = [other for other in others if not other.get("fixed")]
    colliders = [other for other in others if other.get("fixed") and not _is_ground(other)]
    own, everything = _box_of(document, [body]), _box_of(document, others)
    assert own
    if everything is None:
        return document
    free, fixed = _box_of(document, movers), _box_of(document, colliders)
    shift, clearance = (fixed or free or everything).middle - own.middle, _CLEARANCE * own.size
    if _is_ground(body):
        shift[up] = everything.low[up] - 0.25 * clearance - own.high[up]
    elif not body.get("fixed"):
        shift[up] = everything.high[up] + clearance - own.low[up]
    else:
        ground = _box_of(document, [*filter(_is_ground, others)][:1])
        floor = ground.high[up] if ground else everything.low[up] - own.size - 2 * clearance
        shift[up] = floor + clearance - own.low[up]
        if fixed:
            shift[0] = fixed.high[0] + 4 * clearance - own.low[0]
        if free and free.meets(_Box(own.low + shift - clearance, own.high + shift + clearance)):
            lift = own.high[up] + shift[up] + 2 * clearance - free.low[up]
            for mover in movers:
                _shift(mover, lift * np.eye(3)[up], own.size)
    _shift(body, shift, own.size)
    _make_room_on_ground(document)
    return document


def _make_room_on_ground(document: Table) -> None:
    """Lower and widen a scene's only ground, until all else stands over it."""
    grounds, up = [*filter(_is_ground, document["body"])], "xyz".index(up_of(gravity_in(document)))
    rest = _box_of(document, [body for body in document["body"] if not _is_ground(body)])
    if len(grounds) != 1 or not rest or rest.size > _LARGEST:
        return
    ground, across = _box_of(document, grounds), np.arange(3) != up
    assert ground
    if ground.high[up] > ground.low[up] + 1e-9 * ground.size:  # A slope is left as it is.
        return
    if (depth := ground.high[up] - rest.low[up]) > 0.0:
        _shift(grounds[0], -(depth + 0.25 * _CLEARANCE * rest.size) * np.eye(3)[up], rest.size)
    reach = np.abs([rest.low - ground.middle, rest.high - ground.middle]).max(axis=0)
    if (more := float((reach[across] / (0.4 * (ground.high - ground.low)[across])).max())) > 1.0:
        grounds[0]["grid"]["cell"] = float(f"{1.1 * more * grounds[0]['grid']['cell']:.2g}")
