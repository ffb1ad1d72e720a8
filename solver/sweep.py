"""The sweep: one 3x3 Newton step for each free vertex, on m/(2dt²)·|x−y|² + elements + rows."""

from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Groups
from solver.contact.law import Law
from solver.contact.push import row_push
from solver.contact.rows import Rows
from solver.jit import inline, kernel
from solver.material.elastic import Material, material_at
from solver.poses import Poses
from solver.vectors import (
    Block,
    Vector,
    add,
    add_block,
    add_scaled,
    diagonal,
    load,
    solve,
    store,
    sub,
)


class System(NamedTuple):
    """What a sweep minimises."""

    inertia: Floats  # (V,) m/dt², N/m
    material: Material
    colours: Groups
    rows: Rows
    places: Groups  # each free vertex's 4·row + slot
    proposed: Floats  # (V, 3) m: where each vertex's last Newton step led


@inline
def _assemble(law: Law, system: System, poses: Poses, vertex: int) -> tuple[Vector, Block]:
    """The unbalanced force on a vertex at the trial, and its block."""
    x, inertia = load(poses.trial, vertex), system.inertia[vertex]
    force, block = material_at(system.material, poses.trial, vertex)
    force = add_scaled(force, inertia, sub(load(poses.target, vertex), x))
    block = add_block(block, 1.0, diagonal(inertia))
    for entry in range(system.places.offsets[vertex], system.places.offsets[vertex + 1]):
        place = system.places.items[entry]
        push = row_push(law, system.rows, place >> 2, poses, law.along_normal)
        b = push.weights[place & 3]
        if b != 0.0:
            force, block = add_scaled(force, b, push.force), add_block(block, b * b, push.block)
    return force, block


@inline
def sweep_colours(law: Law, system: System, poses: Poses, first: int, end: int) -> None:
    """Rows can join vertices of one colour, so all of them read the trial before any is moved."""
    offsets, vertices = system.colours
    for colour in range(first, end):
        members = vertices[offsets[colour] : offsets[colour + 1]]
        for vertex in members:
            force, block = _assemble(law, system, poses, vertex)
            store(system.proposed, vertex, add(load(poses.trial, vertex), solve(block, force)))
        for vertex in members:
            store(poses.trial, vertex, load(system.proposed, vertex))


def read_residuals(law: Law, system: System, poses: Poses) -> Floats:
    """What a sweep would find unbalanced on each free vertex, (V, 3) N."""
    residuals = np.zeros_like(poses.trial)
    _read_residuals(law, system, poses, residuals)
    return residuals


@kernel
def _read_residuals(law: Law, system: System, poses: Poses, out: Floats) -> None:
    for vertex in system.colours.items:
        store(out, vertex, _assemble(law, system, poses, vertex)[0])
