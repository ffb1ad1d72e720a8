"""Sums the forces and stiffness blocks of all the elements at a vertex."""

from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Flags, Floats, Groups, Ints
from almviz.solver.material.batches import (
    Batches,
    Corners,
    Sums,
    build_batches,
    no_force,
    plus,
)
from almviz.solver.material.bending import (
    Bending,
    Hinges,
    add_hinges,
    bending_energy,
    hinge_corners,
)
from almviz.solver.material.membrane import (
    Membrane,
    membrane_corner,
    membrane_corners,
    membrane_energy,
)
from almviz.solver.material.solid import Solid, solid_corner, solid_corners, solid_energy
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import inline, kernel
from almviz.solver.parallel.jobs import team_kernel
from almviz.solver.parallel.lanes import WIDTH, Lanes, in_lane, quad_from
from almviz.solver.parallel.member import Member, share
from almviz.solver.parallel.records import by_reference
from almviz.solver.parallel.team import SOLO, Team
from almviz.solver.vectors import points_at, store


@by_reference
class Material(NamedTuple):
    membrane: Membrane
    bending: Bending
    solid: Solid
    # The same elements, corner by corner.
    batches: Batches
    triangles: Corners
    hinges: Hinges
    tetrahedra: Corners


@np.errstate(all="ignore")  # A stiffness that overflows is reported by the step.
def build_material(
    membrane: Membrane, bending: Bending, solid: Solid, colours: Groups, free: Flags
) -> Material:
    elements = (membrane.triangles, *np.hsplit(bending.hinges, 2), solid.tetrahedra)
    counts = np.array([np.bincount(each.ravel(), minlength=len(free)) for each in elements])
    batches = build_batches(colours, free, counts)
    triangles, hinges = membrane_corners(membrane, batches), hinge_corners(bending, batches)
    tetrahedra = solid_corners(solid, batches)
    return Material(membrane, bending, solid, batches, triangles, hinges, tetrahedra)


@inline
def material_of(material: Material, batch: int, pose: Floats) -> Sums:
    """For the lanes of a batch."""
    x, sums = points_at(pose, material.batches.vertices, batch, 0), no_force()
    triangles, tetrahedra = material.triangles, material.tetrahedra
    for line in range(triangles.offsets[batch], triangles.offsets[batch + 1]):
        sums = plus(sums, membrane_corner(triangles, line, pose, x))
    sums = add_hinges(material.hinges, batch, pose, x, sums)
    for line in range(tetrahedra.offsets[batch], tetrahedra.offsets[batch + 1]):
        sums = plus(sums, solid_corner(tetrahedra, line, pose, x))
    return sums


def evaluate_material(
    material: Material, pose: Floats, vertex: int | None = None, team: Team = SOLO
) -> tuple[Floats, Floats]:
    """Return each vertex's force (V, 3) in N and block (V, 3, 3) in N/m, or those of one."""
    forces, blocks, first, end = np.empty(pose.shape), np.empty((len(pose), 3, 3)), 0, len(pose)
    span = (0, len(material.batches.sizes))
    if vertex is not None:
        batch = int(material.batches.places[vertex]) // WIDTH
        span, first, end = (batch, batch + 1), vertex, vertex + 1
    work = int(material.batches.costs[slice(*span)].sum())
    team.run(work, _evaluate, material, pose, *span, forces, blocks)
    return forces[first:end], blocks[first:end]


@formula
def _put_own(sums: Sums, vertex: int, forces: Floats, blocks: Floats) -> None:
    force, (xx, yy, zz, xy, xz, yz) = sums
    store(forces, vertex, force)
    for place, entry in enumerate((xx, xy, xz, xy, yy, yz, xz, yz, zz)):
        blocks.flat[9 * vertex + place] = entry


@team_kernel
def _evaluate(
    me: Member, material: Material, pose: Floats, first: int, end: int, forces: Floats, out: Floats
) -> None:
    for number in share(me, end - first):
        sums = material_of(material, first + number, pose)
        for lane in range(material.batches.sizes[first + number]):
            vertex = material.batches.vertices[first + number, 0, lane]
            _put_own(in_lane(sums, lane), vertex, forces, out)


def elastic_energies(material: Material, pose: Floats) -> Floats:
    """The energy of all elements, J, as (V,) with each element's at its first vertex."""
    energies = np.zeros(len(pose))
    _add_energies(material, pose, energies)
    return energies


@inline
def _add_at_firsts(elements: Ints, first: int, energies: Lanes, out: Floats) -> None:
    for lane in range(min(len(elements) - first, WIDTH)):
        out[elements[first + lane, 0]] += in_lane(energies, lane)


@kernel
def _add_energies(material: Material, pose: Floats, out: Floats) -> None:
    membrane, bending, solid = material.membrane, material.bending, material.solid
    for first in range(0, len(membrane.triangles), WIDTH):
        energies = membrane_energy(membrane, pose, quad_from(first, len(membrane.triangles)))
        _add_at_firsts(membrane.triangles, first, energies, out)
    for first in range(0, len(bending.hinges), WIDTH):
        energies = bending_energy(bending, pose, quad_from(first, len(bending.hinges)))
        _add_at_firsts(bending.hinges, first, energies, out)
    for tetrahedron in range(len(solid.tetrahedra)):
        out[solid.tetrahedra[tetrahedron, 0]] += solid_energy(solid, pose, tetrahedron)
