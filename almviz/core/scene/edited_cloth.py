"""A scene's cloth after edits in mid-run, and the value that each editable key has in a cloth."""

import dataclasses
import functools
import weakref
from typing import Any, NamedTuple

import numpy as np

from almviz.core.meshes import primitives
from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Flags, Floats
from almviz.solver.setup.cloth import Cloth

GRAVITY = "gravity"
MASSES = ("vertex_mass", "density")
STIFFNESSES = ("stretch_stiffness", "area_stiffness", "bend_stiffness")
OF_BODIES = (*MASSES, *STIFFNESSES, "pin", "fixed")


class EditKey(NamedTuple):
    body: int  # −1 for gravity
    name: str
    text: str  # as `--at` takes it


Edits = tuple[tuple[EditKey, Any], ...]  # sorted, and only those that differ from the scene

# Equal edits give the same Cloth, so that they give equal Inputs and share a model.
_made = weakref.WeakKeyDictionary[Cloth, weakref.WeakValueDictionary[Edits, Cloth]]()


def body_key(scene: Scene, body: int, name: str) -> EditKey:
    return EditKey(body, name, f"{scene.bodies[body].name}.{name}")


class _Parts:
    """What belongs to one body of a cloth."""

    def __init__(self, cloth: Cloth, body: int) -> None:
        self.cloth, self.vertices = cloth, cloth.body == body
        self.first = int(self.vertices.argmax())
        self.triangles = self.vertices[cloth.triangles[:, 0]]
        self.tetrahedra = self.vertices[cloth.tetrahedra[:, 0]]
        self.is_solid = bool(self.tetrahedra.any())
        self.is_fixed = not cloth.moving[self.vertices].any()

    @functools.cached_property
    def shares(self) -> Floats:
        """(V,) the area or the volume that each of its vertices stands for, and 0 for the rest."""
        cloth = self.cloth
        if self.is_solid:
            elements = cloth.tetrahedra[self.tetrahedra]
            sizes = primitives.volumes(cloth.rest, elements)
        else:
            elements = cloth.triangles[self.triangles]
            sizes = primitives.triangle_areas(cloth.rest, elements)
        return primitives.lumped(elements, sizes, len(cloth.rest))

    @property
    def can_be_free(self) -> Flags:
        return ((self.shares > 0) | (self.cloth.free & self.vertices)) & ~self.cloth.driven

    @property
    def pinned(self) -> Flags:
        return self.can_be_free & ~self.cloth.free & (not self.is_fixed)


def is_solid(cloth: Cloth, body: int) -> bool:
    return _Parts(cloth, body).is_solid


def free_density(cloth: Cloth, body: int) -> float | None:
    """That of a body's free vertices, if they all have the same."""
    shares = _Parts(cloth, body).shares
    is_used = (shares > 0) & cloth.free
    values = cloth.mass[is_used] / shares[is_used]
    is_one = len(values) and np.ptp(values) <= 1e-12 * values.max()
    return float(f"{values[0]:.12g}") if is_one else None


def value_in(cloth: Cloth, key: EditKey) -> Any:
    """None if the body has no one such value."""
    if key in (edits := dict(cloth.edits)):
        return edits[key]
    if key.name == GRAVITY:
        return tuple(cloth.gravity.tolist()) if cloth.vertex_gravity is None else None
    parts = _Parts(cloth, key.body)
    if key.name == "fixed":
        return parts.is_fixed
    if key.name == "pin":
        return tuple((np.flatnonzero(parts.pinned) - parts.first).tolist())
    if key.name in MASSES:
        is_used = parts.shares > 0
        values = cloth.mass[is_used] / (parts.shares[is_used] if key.name == "density" else 1.0)
    elif parts.is_solid:
        values = np.pad(cloth.lame[parts.tetrahedra], [(0, 0), (0, 1)])
        values = values[:, STIFFNESSES.index(key.name)]
    else:
        values = getattr(cloth, key.name)[parts.triangles]
    if not len(values) or np.ptp(values) > 1e-12 * values.max():
        return None
    return float(f"{values[0]:.12g}" if key.name == "density" else values[0])


def edited_cloth(base: Cloth, edits: Edits) -> Cloth:
    """Raises ValueError, in words for the user, if the edits give no cloth that can be stepped."""
    if not edits:
        return base
    made = _made.setdefault(base, weakref.WeakValueDictionary())
    if (cloth := made.get(edits)) is None:
        cloth = made[edits] = _apply(base, edits)
    return cloth


def scene_with(scene: Scene, cloth: Cloth) -> Scene:
    """The scene as it is with an edited cloth. It keeps its axes and its start."""
    return _scene_with(scene.original, cloth) if cloth.edits else scene.original


@functools.lru_cache(maxsize=4)
def _scene_with(scene: Scene, cloth: Cloth) -> Scene:
    moves = np.logical_or.reduceat(cloth.moving, scene.first_vertices)
    bodies = (dataclasses.replace(b, fixed=not moves[k]) for k, b in enumerate(scene.bodies))
    return dataclasses.replace(scene, cloth=cloth, bodies=tuple(bodies), unedited=scene)


@np.errstate(all="ignore")
def _apply(base: Cloth, edits: Edits) -> Cloth:
    copied = ("mass", "free", "lame", "hinges", "carried", *STIFFNESSES)
    new: dict[str, Any] = {
        name: np.copy(old) for name in copied if (old := getattr(base, name)) is not None
    }
    changes: dict[str, Any] = {"edits": edits, "overruled": np.zeros(len(base.free), np.bool_)}
    for key, value in edits:
        if key.name == GRAVITY:
            changes |= {"gravity": np.array(value), "vertex_gravity": None}
    for body in {key.body for key, _ in edits if key.name != GRAVITY}:
        parts, own = _Parts(base, body), {k.name: v for k, v in edits if k.body == body}
        owner = next(key.text.rpartition(".")[0] for key, _ in edits if key.body == body)
        _set_materials(new, parts, own)
        changes["overruled"] |= _set_holds(new, parts, own, owner)
        masses = new["mass"][new["free"] & parts.vertices]
        if not np.isfinite(masses.sum()):
            raise ValueError(f"the mass of '{owner}' is too large to compute with.")
        if not masses.all():
            raise ValueError(f"'{owner}' would have free vertices with no mass. Give it one first.")
    drives = tuple(drive for drive in base.drives if not changes["overruled"][drive.vertices].any())
    return dataclasses.replace(base, **(new | changes), drives=drives)


def _set_materials(new: dict[str, Any], parts: _Parts, own: dict[str, Any]) -> None:
    if "vertex_mass" in own:
        new["mass"][parts.vertices] = own["vertex_mass"]
    if "density" in own:
        np.copyto(new["mass"], own["density"] * parts.shares, where=parts.shares > 0)
    for name in own.keys() & STIFFNESSES:
        if parts.is_solid:
            new["lame"][parts.tetrahedra, STIFFNESSES.index(name)] = own[name]
        else:
            new[name][parts.triangles] = own[name]
    if "bend_stiffness" in own and "hinges" in new:
        ends = new["hinges"]["vertices"][:, :2]
        lengths = np.linalg.norm(np.subtract(*parts.cloth.rest[ends.T]), axis=1)
        is_own = parts.vertices[ends[:, 0]]
        np.copyto(new["hinges"]["stiffness"], own["bend_stiffness"] * lengths, where=is_own)


def _set_holds(new: dict[str, Any], parts: _Parts, own: dict[str, Any], owner: str) -> Flags:
    """Returns the vertices whose hold is now the user's. Fixing a body stops its drives too."""
    base, pinned = parts.cloth, parts.pinned
    if "pin" in own:
        pinned = np.isin(np.arange(len(pinned)) - parts.first, own["pin"])
        if (is_driven := pinned & base.driven).any():
            raise ValueError(
                f"vertex {is_driven.argmax() - parts.first} of '{owner}' is driven, "
                "so it cannot be pinned."
            )
    is_fixed = own.get("fixed", parts.is_fixed)
    new["free"][parts.vertices] = (parts.can_be_free & ~pinned & (not is_fixed))[parts.vertices]
    if own.get("fixed") and "carried" in new:
        new["carried"][parts.vertices] = False
    return parts.vertices & ((new["free"] != base.free) | own.get("fixed", False))
