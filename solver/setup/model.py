"""Everything about a cloth that is worked out once and never changes."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from almviz.record.numbering import edges_of
from almviz.record.schema import EVERY_WORLD, HINGE
from almviz.solver.arrays import Flags, Floats, Groups, Ints, corners_by_vertex
from almviz.solver.geometry.tree import Tree, build_tree
from almviz.solver.material.bending import Bending, build_bending, given_bending, hinge_corners
from almviz.solver.material.damping import Damping, Viscous
from almviz.solver.material.elastic import Material, build_material
from almviz.solver.material.membrane import Membrane, build_membrane
from almviz.solver.material.solid import build_solid
from almviz.solver.parallel.records import by_reference, sealed
from almviz.solver.setup.cloth import Cloth
from almviz.solver.setup.colouring import colour_vertices
from almviz.solver.setup.pieces import Pieces, find_pieces
from almviz.solver.setup.topology import Surface, hinges_of, neighbours_of, surface_of

by_reference(Surface)  # Its own module is also used where there is no numba.


class RigidShape(NamedTuple):
    vertices: slice
    triangles: Ints  # their numbers
    tree: Tree
    terms: Any  # its line of RIGID_SHAPE


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    mass: Floats  # (V,) kg
    free: Flags  # (V,)
    moving: Flags  # (V,) free or driven
    movers: Ints  # the numbers of the moving vertices, but for those of rigid shapes
    rest: Floats  # (V, 3) m
    rest_triangles: Floats  # (T, 3, 3) m
    rest_tetrahedra: Floats  # (N, 4, 3) m
    gravity: Floats  # (3,) or (V, 3) m/s²
    world: Ints  # (V,)
    is_rigid: Flags  # (V,) whether each vertex is a rigid shape's
    is_placed: Flags  # (V,) held by another solver, which lets such vertices pass one another
    shapes: tuple[RigidShape, ...]
    radius: Floats  # (V,) m
    rest_exclusion: float  # m
    material: Material
    damping: Damping
    damped_hinges: Bending  # with k·L, N·m·s, for their stiffness
    colours: Groups
    neighbours: Groups  # along the edges of triangles
    surface: Surface
    pieces: Pieces
    vertex_tree: Tree  # of those that triangles use, but for rigid shapes
    triangle_tree: Tree
    edge_tree: Tree

    @functools.cached_property
    def is_tethered(self) -> bool:
        """Whether any triangle has both a vertex that can move and one that cannot."""
        can_move = self.moving[self.surface.triangles]
        return bool((can_move.any(axis=1) != can_move.all(axis=1)).any())

    @functools.cached_property
    def sweep_cost(self) -> int:
        """About how many rows cost as much as one sweep's elements."""
        batches = self.material.batches
        return 2 * int(batches.costs[: batches.offsets[-2]].sum()) + 1

    @functools.cached_property
    def leaves_pairs_out(self) -> bool:
        """Whether any pair that is near and can move may still be no row."""
        is_split = len(np.setdiff1d(self.world, EVERY_WORLD)) > 1
        return bool(is_split or self.is_rigid.any() or self.is_placed.any())

    @property
    def colour_count(self) -> int:
        return len(self.colours.offsets) - 1


def _own(array: Floats) -> Floats:
    """A copy in the one layout that the kernels are compiled for."""
    return np.array(array, np.float64, order="C")


def _rest_corners(given: Floats | None, cloth: Cloth, elements: Ints) -> Floats:
    return _own(cloth.rest[elements] if given is None else given)


def _membrane(cloth: Cloth, triangles: Ints, corners: Floats) -> Membrane:
    stretch, area = _own(cloth.stretch_stiffness), _own(cloth.area_stiffness)
    own = (stretch > 0) | (area > 0)
    membrane = build_membrane(corners[own], triangles[own], stretch[own], area[own])
    if cloth.rest_areas is None:
        return membrane
    weights = cloth.rest_areas[own] / membrane.area
    return membrane._replace(
        stretch_stiffness=weights * stretch[own], area_stiffness=weights * area[own]
    )


def _hinges(cloth: Cloth, triangles: Ints, column: str, of_triangles: Floats | None) -> Bending:
    """The hinges that have any stiffness, or any damping."""
    if cloth.hinges is not None or of_triangles is None:
        return given_bending(np.empty(0, HINGE) if cloth.hinges is None else cloth.hinges, column)
    hinges, hinge_triangles = hinges_of(triangles)
    stiffness = _own(of_triangles)[hinge_triangles]
    return build_bending(_own(cloth.rest), hinges[stiffness > 0], stiffness[stiffness > 0])


def _damping(
    cloth: Cloth, triangles: Ints, corners: Floats, hinges: Bending, material: Material
) -> Damping:
    count, solid = len(cloth.rest), material.solid
    viscosity = (
        np.zeros(len(triangles)) if cloth.membrane_damping is None else cloth.membrane_damping
    )
    own = viscosity > 0
    skin = build_membrane(corners[own], triangles[own], viscosity[own], viscosity[own])
    areas = skin.area if cloth.rest_areas is None else cloth.rest_areas[own]
    weights = np.abs(solid.volume) * (0.0 if cloth.solid_damping is None else cloth.solid_damping)
    by_triangle = corners_by_vertex(skin.triangles, count)
    return Damping(
        Viscous(skin.triangles, skin.shape, areas * viscosity[own], by_triangle),
        Viscous(solid.tetrahedra, solid.shape, weights, corners_by_vertex(solid.tetrahedra, count)),
        hinge_corners(hinges, material.batches),
        is_on=bool(own.any() or weights.any() or len(hinges.hinges)),
    )


def _rigid_shapes(cloth: Cloth, triangles: Ints) -> Iterator[RigidShape]:
    for terms in () if cloth.shapes is None else cloth.shapes:
        first, end = np.searchsorted(cloth.body, [terms["body"], terms["body"] + 1])
        own = np.flatnonzero(cloth.body[triangles[:, 0]] == terms["body"])
        tree = build_tree(triangles[own], cloth.rest, cloth.body, cloth.moving)
        yield RigidShape(slice(first, end), own, tree, terms)


def build_model(cloth: Cloth) -> Model:
    rest, free = _own(cloth.rest), np.array(cloth.free, np.bool_)
    triangles = np.array(cloth.triangles, np.int64, order="C")
    tetrahedra = np.array(cloth.tetrahedra, np.int64, order="C")
    rest_triangles = _rest_corners(cloth.rest_triangles, cloth, triangles)
    rest_tetrahedra = _rest_corners(cloth.rest_tetrahedra, cloth, tetrahedra)
    edges, is_rigid = edges_of(triangles), cloth.shape_of >= 0
    bending = _hinges(cloth, triangles, "stiffness", cloth.bend_stiffness)
    struts = tetrahedra[:, np.transpose(np.triu_indices(4, 1))].reshape(-1, 2)
    solid = build_solid(rest_tetrahedra, tetrahedra, _own(cloth.lame))
    damped = _hinges(cloth, triangles, "damping", cloth.bend_damping)
    tips = [hinges.hinges[:, 2:] for hinges in (bending, damped)]
    conflicts = neighbours_of(np.concatenate([edges, *tips, struts]), len(rest))
    colours, membrane = (
        colour_vertices(conflicts, free),
        _membrane(cloth, triangles, rest_triangles),
    )
    material = build_material(membrane, bending, solid, colours, free)
    on_surface = np.unique(triangles[~is_rigid[triangles]])[:, None]
    return Model(
        mass=_own(cloth.mass),
        free=free,
        moving=cloth.moving,
        movers=np.flatnonzero(cloth.moving & ~is_rigid).astype(np.uint32),
        rest=rest,
        rest_triangles=rest_triangles,
        rest_tetrahedra=rest_tetrahedra,
        gravity=_own(cloth.gravities),
        world=np.full(len(rest), EVERY_WORLD if cloth.world is None else cloth.world, np.int32),
        is_rigid=is_rigid,
        is_placed=~free & (cloth.carried is not None),
        shapes=tuple(_rigid_shapes(cloth, triangles)),
        radius=np.full(len(rest), 0.0 if cloth.radius is None else cloth.radius),
        rest_exclusion=float(cloth.rest_exclusion),
        material=sealed(material),
        damping=sealed(_damping(cloth, triangles, rest_triangles, damped, material)),
        damped_hinges=damped,
        colours=colours,
        neighbours=neighbours_of(edges, len(rest)),
        surface=sealed(surface_of(triangles, edges, len(rest))),
        pieces=find_pieces(conflicts, free),
        vertex_tree=sealed(build_tree(on_surface, rest, cloth.body, cloth.moving)),
        triangle_tree=sealed(build_tree(triangles, rest, cloth.body, cloth.moving)),
        edge_tree=sealed(build_tree(edges, rest, cloth.body, cloth.moving)),
    )
