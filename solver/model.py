"""Everything about a cloth that is worked out once and never changes."""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Flags, Floats, Groups
from solver.cloth import Cloth
from solver.colouring import colour_vertices
from solver.geometry.tree import Tree, build_tree
from solver.material.bending import build_bending
from solver.material.elastic import Material
from solver.material.membrane import build_membrane
from solver.topology import edges_of, hinges_of, neighbours_of


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    mass: Floats  # (V,) kg
    free: Flags  # (V,)
    gravity: Floats  # (3,) m/s²
    material: Material
    colours: Groups
    neighbours: Groups  # along mesh edges
    triangle_tree: Tree
    edge_tree: Tree

    @property
    def colour_count(self) -> int:
        return len(self.colours.offsets) - 1


def _own(array: Floats) -> Floats:
    """A copy in the one layout that the kernels are compiled for."""
    return np.array(array, np.float64, order="C")


def build_model(cloth: Cloth) -> Model:
    rest, free = _own(cloth.rest), np.array(cloth.free, np.bool_)
    triangles = np.array(cloth.triangles, np.int64, order="C")
    edges = edges_of(triangles)
    hinges, hinge_triangles = hinges_of(triangles)
    bend_stiffness = _own(cloth.bend_stiffness)[hinge_triangles]
    hinges, bend_stiffness = hinges[bend_stiffness > 0], bend_stiffness[bend_stiffness > 0]
    conflicts = neighbours_of(np.concatenate([edges, hinges[:, 2:]]), len(rest))
    membrane = build_membrane(
        rest, triangles, _own(cloth.stretch_stiffness), _own(cloth.area_stiffness)
    )
    return Model(
        mass=_own(cloth.mass),
        free=free,
        gravity=_own(cloth.gravity),
        material=Material(membrane, build_bending(rest, hinges, bend_stiffness)),
        colours=colour_vertices(conflicts, free),
        neighbours=neighbours_of(edges, len(rest)),
        triangle_tree=build_tree(triangles, rest, cloth.body, free),
        edge_tree=build_tree(edges, rest, cloth.body, free),
    )
