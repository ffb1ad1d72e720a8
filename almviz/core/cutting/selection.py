"""Some of a scene's elements, and the numbers that they have as a scene of their own."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from almviz.core.meshes.solids import solid_of
from almviz.core.meshes.welding import first_equals
from almviz.core.scene.scene import Excerpt, Scene, bodies_of
from almviz.record.intake.pairs import find
from almviz.record.numbering import (
    EDGE_BIT,
    NUMBER_BITS,
    NUMBER_MASK,
    edge_codes,
    edge_edge_key,
    edges_of,
    vertex_triangle_key,
)
from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.contact.readings import read_geometry
from almviz.solver.contact.rows import new_rows
from almviz.solver.setup.cloth import Cloth, Drive, Replay
from almviz.solver.stepping.state import Multipliers, State

_OF_VERTICES = ("rest", "mass", "free", "carried", "world", "vertex_gravity", "radius")
_OF_TRIANGLES = (
    *("stretch_stiffness", "area_stiffness", "bend_stiffness"),
    *("membrane_damping", "bend_damping", "rest_triangles", "rest_areas"),
)
_OF_TETRAHEDRA = ("lame", "solid_damping", "rest_tetrahedra")


@np.errstate(all="ignore")
def distances_to_triangles(scene: Scene, vertex: int, pose: Floats) -> Floats:
    """(T,) m. It is infinite for a triangle that has blown up."""
    triangles = scene.cloth.triangles
    keys = vertex_triangle_key(np.int64(vertex), np.arange(len(triangles)))
    gaps = read_geometry(new_rows(scene.inputs.model, keys), pose.copy()).gap_direction
    return np.where((triangles == vertex).any(axis=1), 0.0, np.nan_to_num(gaps, nan=np.inf))


def _new_numbers(kept: Ints, count: int) -> Ints:
    """Each old number's new one, or −1. The extra last entry serves an old number of −1."""
    numbers = np.full(count + 1, -1)
    numbers[kept[kept >= 0]] = np.flatnonzero(kept >= 0)
    return numbers


def taken(values: Any, numbers: Ints, missing: float) -> Any:
    """The values at these numbers. One that is −1, or beyond the values, gives `missing`."""
    is_there = (numbers >= 0) & (numbers < len(values))
    result = np.full((len(numbers), *values.shape[1:]), missing, values.dtype)
    result[is_there] = values[numbers[is_there]]
    return result


class Selection:
    """`vertices`, `triangles`, `tetrahedra` and `bodies` have the old number of each new one.

    A solid that is cut gets new faces where it was open, whose old number is −1.
    """

    def __init__(self, scene: Scene, inner: Flags, triangles: Flags | bool = False) -> None:
        """Keep all elements at the `inner` vertices, and those `triangles`. Shapes stay whole."""
        self.scene, cloth = scene, scene.cloth
        is_face = inner[cloth.triangles].any(axis=1) | triangles
        owners = cloth.body[cloth.triangles[:, 0]]
        is_face |= np.isin(owners, owners[is_face & (cloth.shape_of[cloth.triangles[:, 0]] >= 0)])
        is_corner = np.zeros_like(inner)
        is_corner[cloth.triangles[is_face]] = True
        is_solid = inner[cloth.tetrahedra].any(axis=1) | (is_corner[cloth.tetrahedra].sum(1) >= 3)
        self.tetrahedra = np.flatnonzero(is_solid)
        self.triangles, corners = self._faces(is_face)
        is_kept = np.isin(np.arange(len(inner)), np.append(corners, cloth.tetrahedra[is_solid]))
        is_kept |= inner & np.isin(cloth.body, cloth.body[is_kept])  # A vertex may have no element.
        self.vertices = np.flatnonzero(is_kept)
        self.numbers = _new_numbers(self.vertices, len(inner))
        self.corners = self.numbers[corners]
        self.bodies = np.unique(cloth.body[self.vertices])
        self.body_numbers = _new_numbers(self.bodies, len(scene.bodies))
        lost = np.delete(cloth.triangles, self.triangles[self.triangles >= 0], axis=0)
        self.is_at_cut = np.isin(self.vertices, np.append(lost, cloth.tetrahedra[~is_solid]))

    def _faces(self, is_face: Flags) -> tuple[Ints, Ints]:
        """The old numbers and the old corners of the new triangles."""
        cloth, numbers = self.scene.cloth, np.flatnonzero(is_face)
        if len(self.tetrahedra) in (0, len(cloth.tetrahedra)) and (
            is_face.all() or not len(self.tetrahedra)
        ):
            return numbers, cloth.triangles[numbers]
        surface = solid_of(cloth.rest, cloth.tetrahedra[self.tetrahedra], []).surface
        count = len(cloth.triangles)
        twins = first_equals(np.sort(np.concatenate([cloth.triangles, surface])))[count:]
        numbers, added = np.union1d(numbers, twins[twins < count]), surface[twins >= count]
        corners = np.concatenate([cloth.triangles[numbers], added])
        order = np.argsort(cloth.body[corners[:, 0]], kind="stable")
        return np.append(numbers, np.full(len(added), -1))[order], corners[order]

    @classmethod
    def whole(cls, scene: Scene) -> "Selection":
        return cls(scene, np.ones(scene.vertex_count, np.bool_))

    @property
    def is_whole(self) -> bool:
        return len(self.vertices) == self.scene.vertex_count and not self.is_at_cut.any()

    @functools.cached_property
    def edges(self) -> Ints:
        """The old numbers of the edges that the scene has declared."""
        return np.flatnonzero((self.numbers[self.scene.declared.edges] >= 0).all(axis=1))

    def border(self, cloth: Cloth) -> Flags:
        """The free vertices that have lost an element, and so cannot find their own way."""
        return self.is_at_cut & cloth.free[self.vertices]

    def cloth_of(self, whole: Cloth) -> Cloth:
        """`whole` is the scene's, or an edit of it. The border is left free."""
        parts: dict[str, Any] = {"edits": (), "overruled": None}
        for names, numbers in (
            (_OF_VERTICES, self.vertices),
            (_OF_TRIANGLES, self.triangles),
            (_OF_TETRAHEDRA, self.tetrahedra),
        ):
            arrays = {name: own for name in names if (own := getattr(whole, name)) is not None}
            parts |= {name: taken(array, numbers, 0) for name, array in arrays.items()}
        if "rest_triangles" in parts:
            is_added = self.triangles < 0
            parts["rest_triangles"][is_added] = parts["rest"][self.corners[is_added]]
        if whole.hinges is not None:
            hinges = whole.hinges[(self.numbers[whole.hinges["vertices"]] >= 0).all(axis=1)]
            hinges["vertices"] = self.numbers[hinges["vertices"]]
            parts["hinges"] = hinges
        if whole.shapes is not None:
            shapes = whole.shapes[self.body_numbers[whole.shapes["body"]] >= 0]
            shapes["body"] = self.body_numbers[shapes["body"]]
            parts["shapes"] = shapes if len(shapes) else None
        return dataclasses.replace(
            whole,
            **parts,
            triangles=self.corners,
            tetrahedra=self.numbers[whole.tetrahedra[self.tetrahedra]],
            body=self.body_numbers[whole.body[self.vertices]],
            drives=tuple(self._drives(whole)),
        )

    def _drives(self, whole: Cloth) -> Iterator[Drive | Replay]:
        for drive in whole.drives:
            if (is_kept := (numbers := self.numbers[drive.vertices]) >= 0).any():
                if isinstance(drive, Replay):
                    yield Replay(numbers[is_kept], drive.times, drive.positions[:, is_kept])
                else:
                    yield dataclasses.replace(drive, vertices=numbers[is_kept])

    def scene_with(self, cloth: Cloth, frame: int, time: float, **changes: Any) -> Scene:
        """The scene of a part of the cloth that begins at this frame of the old scene's run."""
        old = self.scene
        earlier = old.excerpt or Excerpt(old.title, 0, 0.0, np.arange(old.vertex_count))
        excerpt = earlier._replace(
            frame=earlier.frame + frame,
            time=earlier.time + time,
            vertices=earlier.vertices[self.vertices],
        )
        declared = dataclasses.replace(
            old.declared, edges=self.numbers[old.declared.edges[self.edges]]
        )
        return dataclasses.replace(
            old,
            **{"excerpt": excerpt, "seed": None, "recipe": None, "overrides": (), **changes},
            bodies=bodies_of(cloth, [old.bodies[number].name for number in self.bodies]),
            cloth=cloth,
            declared=declared,
        )

    def state_of(self, whole: State) -> State:
        rows, keys = self.rows_of(whole.multipliers.keys)
        return State(
            time=whole.time,
            positions=whole.positions[self.vertices],
            velocities=whole.velocities[self.vertices],
            accelerations=whole.accelerations[self.vertices],
            multipliers=Multipliers(keys, *(values[rows] for values in whole.multipliers[1:])),
        )

    def rows_of(self, keys: Ints) -> tuple[Ints, Ints]:
        """Find the pairs that are kept whole, in their new order, and give their new keys."""
        is_of_edges, first, second = keys >= EDGE_BIT, keys >> NUMBER_BITS, keys & NUMBER_MASK
        first &= NUMBER_MASK
        vertices, edges, triangles = self._numbers_in_keys
        first = np.where(is_of_edges, taken(edges, first, -1), taken(vertices, first, -1))
        second = np.where(is_of_edges, taken(edges, second, -1), taken(triangles, second, -1))
        new = np.where(
            is_of_edges, edge_edge_key(first, second), vertex_triangle_key(first, second)
        )
        rows = np.flatnonzero((first >= 0) & (second >= 0))
        rows = rows[np.argsort(new[rows], kind="stable")]
        return rows, new[rows]

    @functools.cached_property
    def _numbers_in_keys(self) -> tuple[Ints, Ints, Ints]:
        """The new numbers of the old vertices, edges and triangles."""
        triangles = self.scene.cloth.triangles
        ends = self.numbers[edges_of(triangles)]
        places, is_found = find(edge_codes(*edges_of(self.corners).T), edge_codes(*ends.T))
        edges = np.where(is_found & (ends >= 0).all(axis=1), places, -1)
        return self.numbers, edges, _new_numbers(self.triangles, len(triangles))


def with_replay(cloth: Cloth, vertices: Ints, times: Floats, positions: Floats) -> Cloth:
    """Send vertices along their path in a run, whatever moved them there. It is (F, N, 3) m."""
    if not len(vertices):
        return cloth
    free = cloth.free.copy()
    free[vertices] = False
    replay = Replay(vertices, times, positions)
    return dataclasses.replace(cloth, free=free, drives=(*cloth.drives, replay))
