"""Each vertex's places in the rows. A place is 4·row + slot."""

import functools
from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Flags, Groups, Ints
from almviz.solver.geometry.closest import corners_of
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import as_index, called
from almviz.solver.parallel.lanes import only_if
from almviz.solver.parallel.member import Member, barrier, share
from almviz.solver.parallel.records import by_reference


@by_reference
class PlaceScratch(NamedTuple):
    """What a team needs to list places."""

    is_listed: Flags  # (V,)
    counts: Ints  # (members, V) of the places in each member's rows
    next_entries: Ints  # (members, V) where its next one goes


def new_listing(is_listed: Flags, members: int) -> PlaceScratch:
    counts = np.empty((2, members, len(is_listed)), np.int64)
    return PlaceScratch(is_listed, counts[0], counts[1])


def blank_places(vertices: int, rows: int) -> Groups:
    return Groups(np.zeros(vertices + 1, np.int64), np.empty(4 * rows, np.uint32))


@called
def list_places(
    me: Member, listing: PlaceScratch, vertices: Ints, order: Ints, end: int, out: Groups
) -> None:
    """A counting sort of the rows before `end`, which keeps the `order`. `vertices` is (R, 4)."""
    is_listed, counts, total = listing.is_listed, listing.counts, 0
    for vertex in range(len(is_listed)):
        counts[me.rank, vertex] = 0
    for number in share(me, len(order)):
        if order[number] < end:
            _count(vertices, as_index(order[number]), counts[me.rank])
    barrier(me)
    entries = listing.next_entries[me.rank]
    for vertex in range(len(is_listed)):
        for rank in range(me.size):
            entries[vertex] = total if rank == me.rank else entries[vertex]
            total += counts[rank, vertex] * is_listed[vertex]
        if me.rank == 0:
            out.offsets[vertex + 1] = total
    for number in share(me, len(order)):
        if order[number] < end:
            _enter(vertices, as_index(order[number]), is_listed, entries, out.items)
    barrier(me)


@formula
def _count(vertices: Ints, row: int, counts: Ints) -> None:
    for vertex in corners_of(vertices, row):
        counts[vertex] += 1


@formula
def _enter(vertices: Ints, row: int, is_listed: Flags, entries: Ints, places: Ints) -> None:
    def enter(slot: int, vertex: int) -> None:
        places[entries[vertex]] = 4 * row + slot
        entries[vertex] += 1

    for slot, vertex in enumerate(corners_of(vertices, row)):
        only_if(is_listed[vertex], functools.partial(enter, slot, vertex))
