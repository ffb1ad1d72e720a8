"""Finding the few rows that push among the many that are awake, four rows at a time.

There are two tests, and the cheap one comes first.

1. A row is dropped if it has no multiplier, and its sides are a margin apart along n. That is safe,
   because no witness can be nearer than the sides are along any one direction.
2. The rest get their witness, and are dropped if their law releases them at that gap.

A row is named by its *place*, 4·row + slot, where the slot is the one of its four vertices that is
being swept. A row that passes becomes an *entry*: its place in the high bits, and in the low bits
the index in `Member.notes` at which its witness was saved, so that it is not worked out twice.
"""

from almviz.solver.contact.law import Law
from almviz.solver.contact.push import Push, keep_push, may_push, push_at, pushes, witness_of
from almviz.solver.contact.rows import ASLEEP, Rows
from almviz.solver.geometry.closest import EDGE_EDGE, VERTEX_TRIANGLE, Weights
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import NO, as_index, called
from almviz.solver.parallel.lanes import (
    ALL_LANES,
    WIDTH,
    Index,
    Lanes,
    bits_of,
    counting_from,
    either,
    enqueue,
    lanes_at,
    lanes_before,
    put_lanes,
    quad_in,
    quads_of,
    where,
)
from almviz.solver.parallel.member import NOTES, ROWS, Member, part, take_part
from almviz.solver.stepping.poses import Poses

_NOTE_BITS = 12


@formula
def _by_kind(law: Law, rows: Rows, places: Index, poses: Poses) -> int:
    """A bit for each row that may push. The bits of rows between edges are WIDTH places higher."""
    bits = bits_of(may_push(law, rows, places >> 2, poses))
    with_triangles = bits_of(rows.split[places >> 2] == VERTEX_TRIANGLE)
    return (bits & with_triangles) | (bits & (with_triangles ^ ALL_LANES)) << WIDTH


def own_weight(places: Index, b: Weights) -> Lanes:
    is_odd = (places & 1) != 0
    return where((places & 2) != 0, where(is_odd, b[3], b[2]), where(is_odd, b[1], b[0]))


@formula
def _note_witness(
    me: Member, split: int, rows: Rows, places: Index, poses: Poses, line: int
) -> None:
    b, between = witness_of(rows, places >> 2, poses.trial, split)
    for column, lanes in enumerate(b + between):
        put_lanes(me.notes, line, column, lanes)


@formula
def _matters(me: Member, law: Law, rows: Rows, places: Index, line: int, by_vertex: bool) -> int:
    """A bit for each place that matters."""
    b0, b1, b2, b3, x, y, z = (lanes_at(me.notes, line, column) for column in range(NOTES))
    acts = pushes(law, rows, places >> 2, (x, y, z))
    matters = either(
        by_vertex,
        lambda: acts & (own_weight(places, (b0, b1, b2, b3)) != 0.0),
        lambda: acts | (rows.multiplier[places >> 2] != 0.0),
    )
    return bits_of(matters)


@formula
def _entries(places: Index, line: int) -> Index:
    return places << _NOTE_BITS | counting_from(NOTES * WIDTH * line)


@called
def sift(me: Member, law: Law, rows: Rows, poses: Poses, listed: int, by_vertex: bool) -> int:
    """Keep the places whose rows push, or did so last. Returns how many they are.

    `by_vertex` keeps only those whose own vertex feels a push. Each kind of row gets lanes of its
    own. Those with a triangle go first, as their keys are lower.
    """
    with_triangles = between_edges = kept = lines = as_index(0)
    # A pass is several loops, as the processor overlaps the turns of a short one.
    for first in quads_of(me.queue, listed):
        me.bits[first >> 2] = _by_kind(law, rows, quad_in(me.queue, first), poses)
    for first in range(0, listed, WIDTH):
        places, used = quad_in(me.queue, first), lanes_before(first, listed)
        bits = me.bits[first >> 2]
        with_triangles = enqueue(me.queue, with_triangles, places, bits & used)
        between_edges = enqueue(me.second_queue, between_edges, places, bits >> WIDTH & used)
    for split in range(VERTEX_TRIANGLE, EDGE_EDGE + 1):
        queue = me.second_queue if split == EDGE_EDGE else me.queue
        count = between_edges if split == EDGE_EDGE else with_triangles
        for first in quads_of(queue, count):
            _note_witness(me, split, rows, quad_in(queue, first), poses, lines + (first >> 2))
        for first in range(0, count, WIDTH):
            places, line = quad_in(queue, first), lines + (first >> 2)
            me.bits[line] = _matters(me, law, rows, places, line, by_vertex)
        for first in range(0, count, WIDTH):
            bits = me.bits[lines] & lanes_before(first, count)
            kept = enqueue(me.queue, kept, _entries(quad_in(queue, first), lines), bits)
            lines += 1
    return kept


@formula
def sifted_push(me: Member, law: Law, rows: Rows, poses: Poses, first: int) -> tuple[Index, Push]:
    """Four places of the sifted queue, and the pushes of their rows."""
    entries = quad_in(me.queue, first)
    places, notes = entries >> _NOTE_BITS, entries & (1 << _NOTE_BITS) - 1
    b0, b1, b2, b3, x, y, z = (me.notes.flat[notes + WIDTH * column] for column in range(NOTES))
    witness = (b0, b1, b2, b3), (x, y, z)
    return places, push_at(law, rows, places >> 2, poses, witness, law.along_normal)


@formula
def _update(me: Member, law: Law, rows: Rows, poses: Poses, first: int) -> None:
    places, push = sifted_push(me, law, rows, poses, first)
    keep_push(rows, places >> 2, push)


@called
def update_multipliers(me: Member, law: Law, rows: Rows, end: int, poses: Poses) -> None:
    """The dual update, of the rows before `end`."""
    start = take_part(me, end, as_index(-1))
    while start < end:
        awake = as_index(0)
        for row in part(start, end, ROWS):
            me.queue[awake] = 4 * row
            awake += rows.idle[row] != ASLEEP
        for first in quads_of(me.queue, sift(me, law, rows, poses, awake, NO)):
            _update(me, law, rows, poses, first)
        start = take_part(me, end, start)
