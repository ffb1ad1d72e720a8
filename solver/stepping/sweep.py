"""The sweep: one 3x3 Newton step for each free vertex, on m/(2dt²)·|x−y|² + elements + rows."""

import functools
from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.contact.candidates import Candidates, places_before
from almviz.solver.contact.law import Law
from almviz.solver.contact.rows import ASLEEP, Rows
from almviz.solver.contact.sieve import own_weight, sift, sifted_push
from almviz.solver.material.batches import add_at_place, no_force, put_sums, sums_at
from almviz.solver.material.damping import Damping, add_damping
from almviz.solver.material.elastic import Material, material_of
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import YES, as_index, called, inline
from almviz.solver.parallel.lanes import WIDTH, in_lane, lanes_at, only_if, quads_of
from almviz.solver.parallel.member import ROWS, Member, barrier, share, take
from almviz.solver.parallel.records import by_reference
from almviz.solver.parallel.tables import Table
from almviz.solver.stepping.poses import Poses
from almviz.solver.vectors import (
    Vector,
    add,
    add_block,
    add_scaled,
    diagonal,
    load,
    points_at,
    scale,
    solve,
    store,
    sub,
)


@by_reference
class System(NamedTuple):
    """What a sweep minimises."""

    inertia: Floats  # (V,) m/dt², N/m, with the pull folded in
    batch_inertia: Floats  # (B, 1, WIDTH) the same
    material: Material
    damping: Damping
    candidates: Candidates
    proposed: Floats  # (V, 3) m: where each vertex's last Newton step led
    sums: Floats  # (B, SUMS, WIDTH) the unbalanced forces, and their blocks
    is_touched: Flags  # (V,) whether any of a vertex's rows has woken in this step
    awake: Ints  # (V,) how many were awake when it was last swept


@by_reference
class Reading(NamedTuple):
    """What a sweep would find at one moment. Each is (V, 3)."""

    trial: Floats  # m
    material: Floats  # N, with damping
    contact: Floats  # N, on the vertices that are free or driven
    unbalanced: Floats  # N, on those that are free


def blank_reading(count: int) -> Reading:
    shape = (count, 3)
    return Reading(np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros(shape))


@inline
def put_material(system: System, poses: Poses, batch: int, with_blocks: bool) -> None:
    """Begin a batch's sums with its elements' forces and blocks, damping included.

    Blocks that are not wanted are not worked out, as the compiler drops what is unused.
    """
    material = system.material
    force, block = material_of(material, batch, poses.trial)
    put_sums(system.sums, batch, (force, block if with_blocks else no_force()[1]))
    if system.damping.is_on:
        add_damping(system.damping, material.batches, batch, poses.start, poses.trial, system.sums)


@formula
def add_inertia(system: System, poses: Poses, batch: int) -> None:
    vertices, inertia = system.material.batches.vertices, lanes_at(system.batch_inertia, batch, 0)
    lag = sub(
        points_at(poses.target, vertices, batch, 0), points_at(poses.trial, vertices, batch, 0)
    )
    force, block = sums_at(system.sums, batch)
    sums = add_scaled(force, inertia, lag), add_block(block, 1.0, diagonal(inertia))
    put_sums(system.sums, batch, sums)


@formula
def _add_pushes(
    me: Member, law: Law, system: System, poses: Poses, first: int, count: int, contact: Floats
) -> None:
    rows = system.candidates.rows
    places, push = sifted_push(me, law, rows, poses, first)
    b, vertices = own_weight(places, push.weights), rows.vertices.flat[places]
    felt = scale(b, push.force), tuple(b * b * entry for entry in push.block)

    def add_lane(lane: int) -> None:
        vertex, own = vertices[lane], in_lane(felt, lane)
        place = system.material.batches.places[vertex]
        add_at_place(system.sums, place, own)
        only_if(
            contact.shape[0] > 0, lambda: store(contact, vertex, add(load(contact, vertex), own[0]))
        )

    for lane in range(WIDTH):
        only_if(first + lane < count, functools.partial(add_lane, lane))


@called
def _add_listed(
    me: Member, law: Law, system: System, poses: Poses, listed: int, contact: Floats
) -> None:
    """Add the rows at the places in the queue to their vertices' sums, and to any `contact`."""
    count = sift(me, law, system.candidates.rows, poses, listed, YES)
    for first in quads_of(me.queue, count):
        _add_pushes(me, law, system, poses, first, count, contact)


@formula
def _look_ahead(rows: Rows, row: int) -> None:
    """A vertex's rows lie far apart in memory, so they are sent for as they are listed."""
    for column, width in ((rows.vertices, 4), (rows.normal, 3), (rows.multiplier, 1)):
        if isinstance(column, Table):
            column.prefetch(width * row)


@called
def assemble(
    me: Member, law: Law, system: System, poses: Poses, span: slice, reading: Reading, reads: bool
) -> None:
    """Put the unbalanced forces of some batches, and their blocks, in the sums, as a team."""
    batches, idle, count = system.material.batches, system.candidates.rows.idle, as_index(0)
    offsets, places = places_before(system.candidates, system.candidates.awake_end[0])
    contact, queue = reading.contact[: len(reading.contact) * reads], me.queue
    taken = as_index(-1)
    while True:
        taken = take(me, span.stop - span.start, taken)
        batch = span.start + taken
        if batch == span.stop:
            break
        put_material(system, poses, batch, YES)
        if reads:
            _write_forces(system, batch, reading.material)
        add_inertia(system, poses, batch)
        for lane in range(batches.sizes[batch]):
            vertex = batches.vertices[batch, 0, lane]
            awake = -count
            for entry in range(offsets[vertex], offsets[vertex + system.is_touched[vertex]]):
                queue[count] = place = places[entry]
                count += idle[place >> 2] != ASLEEP
                _look_ahead(system.candidates.rows, place >> 2)
                if count == ROWS:
                    _add_listed(me, law, system, poses, count, contact)
                    count, awake = as_index(0), awake + ROWS
            system.awake[vertex] = awake + count
    _add_listed(me, law, system, poses, count, contact)
    barrier(me)


@inline
def _write_forces(system: System, batch: int, out: Floats) -> None:
    batches, force = system.material.batches, sums_at(system.sums, batch)[0]
    for lane in range(batches.sizes[batch]):
        store(out, batches.vertices[batch, 0, lane], in_lane(force, lane))


@formula
def newton_step(system: System, poses: Poses, batch: int) -> Vector:
    force, block = sums_at(system.sums, batch)
    x = points_at(poses.trial, system.material.batches.vertices, batch, 0)
    return add(x, solve(block, force))


@inline
def read(me: Member, law: Law, system: System, poses: Poses, reading: Reading) -> None:
    """The reading must be blank."""
    batches = system.material.batches
    assemble(me, law, system, poses, slice(0, len(batches.sizes)), reading, YES)
    for batch in share(me, len(batches.sizes)):
        if batch < batches.offsets[len(batches.offsets) - 2]:  # The rest are held.
            _write_forces(system, batch, reading.unbalanced)
        for lane in range(batches.sizes[batch]):
            vertex = batches.vertices[batch, 0, lane]
            store(reading.trial, vertex, load(poses.trial, vertex))
    barrier(me)
