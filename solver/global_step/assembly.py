"""The unbalanced forces at the trial, and their Hessian H, from inertia, elements and rows.

Each sum has a fixed order, with the rows by key, so the bits do not depend on the threads.
"""

from almviz.solver.arrays import Floats
from almviz.solver.contact.law import Law
from almviz.solver.contact.push import Push, wary_push
from almviz.solver.contact.rows import Rows
from almviz.solver.global_step.blocks import (
    Equations,
    add_to,
    columns_at,
    no_block,
    own_halves,
    put_block,
    put_vector,
    unknowns_in,
)
from almviz.solver.global_step.elements import (
    hinge_gradients,
    membrane_blocks,
    outer_blocks,
    solid_blocks,
    viscous_solid_blocks,
    viscous_triangle_blocks,
)
from almviz.solver.global_step.line_search import may_act
from almviz.solver.global_step.linear import Links
from almviz.solver.global_step.pattern import CUT
from almviz.solver.global_step.placing import Hinges, Placed, Placing
from almviz.solver.material.batches import sums_at
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import NO, as_index, called, inline
from almviz.solver.parallel.lanes import (
    WIDTH,
    Index,
    in_lane,
    lanes_of,
    put_lanes,
    quad_from,
    sqrt,
)
from almviz.solver.parallel.member import ROWS, Member, any_member, barrier, share, take_part
from almviz.solver.stepping.poses import Poses
from almviz.solver.stepping.sweep import System, add_inertia, put_material
from almviz.solver.vectors import Block, Vector, add, diagonal, scale


@formula
def _add_lane(matrix: Floats, code: int, blocks: Floats, first: int) -> None:
    """Add one lane of a block, whose first number is at `first`. See `Placed` for the code."""
    down, across = WIDTH * (3 - 2 * (code & 1)), WIDTH * (1 + 2 * (code & 1))
    more = tuple(
        lanes_of(*(blocks.flat[first + down * row + across * column] for row in range(3)), 0.0)
        for column in range(3)
    )
    put_block(matrix, code >> 1, add(columns_at(matrix, code >> 1), more))


@formula
def _add_symmetric(matrix: Floats, entry: int, factor: float, block: Block) -> None:
    xx, yy, zz, xy, xz, yz = block
    more = tuple(factor * lanes_of(*own, 0.0) for own in ((xx, xy, xz), (xy, yy, yz), (xz, yz, zz)))
    put_block(matrix, entry, add(columns_at(matrix, entry), more))


@inline
def _quads_in(placed: Placed, stretch: int) -> range:
    return range(placed.elements.offsets[stretch], placed.elements.offsets[stretch + 1], WIDTH)


@formula
def _quad(placed: Placed, stretch: int, first: int) -> Index:
    return placed.elements.items[quad_from(first, placed.elements.offsets[stretch + 1])]


@called
def _add_quad(eq: Equations, placed: Placed, stretch: int, first: int, blocks: Floats) -> None:
    for lane in range(min(placed.elements.offsets[stretch + 1] - first, WIDTH)):
        for pair in range(placed.entries.shape[1]):
            code = placed.entries[first + lane, pair]
            if code >= 0:
                _add_lane(eq.matrix, code, blocks, 9 * WIDTH * pair + lane)


@formula
def _turns(hinges: Hinges, quad: Index, pose: Floats, dt: float) -> tuple[Vector, ...]:
    root = sqrt(hinges.stiffness[quad] + hinges.damping[quad] / dt)
    return hinge_gradients(hinges.vertices, quad, pose, root)


@formula
def _note_turns(links: Links, quad: Index, turns: tuple[Vector, ...]) -> None:
    for lane in range(WIDTH):
        for corner, turn in enumerate(in_lane(turns, lane)):
            put_lanes(links.turns, quad[lane], corner, lanes_of(*turn, 0.0))


@called
def _add_elements(
    law: Law, system: System, pose: Floats, at: Placing, eq: Equations, room: Floats, stretch: int
) -> None:
    """Begin a stretch's columns with inertia, and add its elements."""
    offsets, blocks = eq.pattern.matrix.offsets, room[stretch % CUT]
    for own in unknowns_in(eq, stretch):
        for entry in range(offsets[own], offsets[own + 1]):
            put_block(eq.matrix, entry, no_block())
        inertia = system.inertia[eq.pattern.vertices[own]]
        _add_symmetric(eq.matrix, offsets[own], 1.0, diagonal(inertia))
    for first in _quads_in(at.triangles, stretch):
        membrane_blocks(system.material.membrane, _quad(at.triangles, stretch, first), pose, blocks)
        _add_quad(eq, at.triangles, stretch, first, blocks)
    for first in _quads_in(at.tetrahedra, stretch):
        solid_blocks(system.material.solid, _quad(at.tetrahedra, stretch, first), pose, blocks)
        _add_quad(eq, at.tetrahedra, stretch, first, blocks)
    for first in _quads_in(at.viscous_triangles, stretch):
        quad = _quad(at.viscous_triangles, stretch, first)
        viscous_triangle_blocks(system.damping.triangles, quad, pose, blocks)
        _add_quad(eq, at.viscous_triangles, stretch, first, blocks)
    for first in _quads_in(at.viscous_tetrahedra, stretch):
        quad = _quad(at.viscous_tetrahedra, stretch, first)
        viscous_solid_blocks(system.damping.tetrahedra, quad, pose, blocks)
        _add_quad(eq, at.viscous_tetrahedra, stretch, first, blocks)
    for first in _quads_in(at.hinges, stretch):
        outer_blocks(
            _turns(at.strong_hinges, _quad(at.hinges, stretch, first), pose, law.dt), blocks
        )
        _add_quad(eq, at.hinges, stretch, first, blocks)


@inline
def _put_forces(me: Member, eq: Equations, system: System, poses: Poses) -> None:
    batches = system.material.batches
    for batch in share(me, batches.offsets[len(batches.offsets) - 2]):  # The rest are held.
        put_material(system, poses, batch, NO)
        add_inertia(system, poses, batch)
        force = sums_at(system.sums, batch)[0]
        for lane in range(batches.sizes[batch]):
            own = eq.pattern.unknown_of[batches.vertices[batch, 0, lane]]
            put_vector(eq.force, own, in_lane(force, lane))


@inline
def _add_row(eq: Equations, links: Links, rows: Rows, row: int, push: Push) -> None:
    """Each side is a vertex, an edge or a triangle, so the matrix has places for its own blocks."""
    split, line, held = as_index(rows.split[row]), links.row_count[0], len(eq.pattern.vertices)
    (offsets, below), free_sides = eq.pattern.matrix, 0
    for slot in range(4):
        own, b = eq.pattern.unknown_of[rows.vertices[row, slot]], push.weights[slot]
        links.rows[line, slot] = own if own >= 0 else held
        links.sides[line, 0, slot] = b * (slot < split)
        links.sides[line, 1, slot] = b * (slot >= split)
        if own < 0:
            continue
        free_sides |= 1 if slot < split else 2
        add_to(eq.force, own, scale(b, push.force))
        for other_slot in range(0 if slot < split else split, slot + 1):
            other = links.rows[line, other_slot]
            if other != held:
                entry = offsets[min(own, other)]
                while below[entry] != max(own, other):
                    entry += 1
                _add_symmetric(eq.matrix, entry, b * push.weights[other_slot], push.block)
    for entry in range(6):
        links.blocks[line, entry] = push.block[entry]
    links.row_count[0] += free_sides == 3


@inline
def _add_rows(law: Law, system: System, poses: Poses, eq: Equations, links: Links) -> bool:
    candidates, links.row_count[0], has_rows = system.candidates, 0, False
    for place in range(len(candidates.by_key)):
        row = as_index(candidates.by_key[place])
        if may_act(law, candidates, row, poses):
            push = wary_push(law, candidates.rows, row, poses)
            if push.response.stiffness > 0.0:
                _add_row(eq, links, candidates.rows, row, push)
                has_rows = True
    return has_rows


@inline
def assemble(
    me: Member,
    law: Law,
    system: System,
    poses: Poses,
    placing: Placing,
    eq: Equations,
    links: Links,
    room: Floats,
) -> bool:
    """`links` must have room for every awake row. Says whether any row pushes."""
    _put_forces(me, eq, system, poses)
    for half in own_halves(me):
        _add_elements(law, system, poses.trial, placing, eq, room, half)
    barrier(me)
    has_rows = False
    if me.rank == 0:
        _add_elements(law, system, poses.trial, placing, eq, room, as_index(CUT))
        has_rows = _add_rows(law, system, poses, eq, links)
    count = len(links.hinges)
    start = take_part(me, count, as_index(-1))
    while start < count:
        for first in range(start, min(start + ROWS, count), WIDTH):
            quad = quad_from(first, count)
            _note_turns(links, quad, _turns(placing.weak_hinges, quad, poses.trial, law.dt))
        start = take_part(me, count, start)
    return any_member(me, has_rows)
