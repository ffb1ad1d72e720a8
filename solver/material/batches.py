"""Batches: four vertices of one colour, whose elements are worked out side by side."""

from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Flags, Floats, Groups, Ints
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.lanes import WIDTH, lanes_at, lanes_of, put_lanes
from almviz.solver.parallel.records import by_reference
from almviz.solver.vectors import Block, Vector, add, add_block

_RUN = 64  # vertices that may change places. Those further apart would share no cache line.
_OWN_COST = 3  # of a vertex, in corners


@by_reference
class Batches(NamedTuple):
    vertices: Ints  # (B, 1, WIDTH); a batch that is not full repeats its first
    sizes: Ints  # (B,)
    offsets: (
        Ints  # where each colour's batches begin, then those of the held vertices, then the end
    )
    costs: Ints  # (B,) in lines of corners
    places: Ints  # (V,) WIDTH·batch + lane


@by_reference
class Corners(NamedTuple):
    """The corners of one kind of element. Each line has one corner for each vertex of a batch."""

    offsets: Ints  # (B + 1,) lines
    others: Ints  # (N, k − 1, WIDTH) the element's other vertices
    values: Floats  # (N, P, WIDTH) its constants


def build_batches(colours: Groups, free: Flags, counts: Ints) -> Batches:
    """`counts` (K, V) are each vertex's corners of each kind. Like ones share a batch."""
    places, ends = np.empty(len(free), np.int64), [0]
    groups = np.split(colours.items, colours.offsets[1:-1]) if free.any() else []
    for group in (*groups, np.flatnonzero(~free)):
        numbers = np.arange(len(group))
        places[group[np.lexsort((*counts[:, group], numbers // _RUN))]] = WIDTH * ends[-1] + numbers
        ends.append(ends[-1] - (-len(group) // WIDTH))
    vertices = np.full((ends[-1], WIDTH), -1)
    vertices.ravel()[places] = np.arange(len(free))
    sizes, vertices = (vertices >= 0).sum(axis=1), np.where(vertices < 0, vertices[:, :1], vertices)
    costs = _OWN_COST + counts[:, vertices].max(axis=2).sum(axis=0)
    return Batches(vertices[:, None].astype(np.uint32), sizes, np.array(ends), costs, places)


def pack_corners(batches: Batches, corners: Ints, values: Floats, idle: list[float]) -> Corners:
    """`corners` (C, k) each begin with their own vertex, and have `values` (C, P).

    A vertex with fewer corners than its batch has lines gets some of no size, with `idle` values.
    """
    owners, counts = corners[:, 0], np.bincount(corners[:, 0], minlength=len(batches.places))
    depths = counts[batches.vertices[:, 0]].max(axis=1)
    offsets, ranks = np.cumsum(np.r_[0, depths]), np.empty(len(owners), np.int64)
    ranks[np.argsort(owners, kind="stable")] = np.arange(len(owners))
    batch, lane = np.divmod(batches.places[owners], WIDTH)
    lines = offsets[batch] + ranks - (np.cumsum(counts) - counts)[owners]
    others = batches.vertices.repeat(depths, axis=0).repeat(corners.shape[1] - 1, axis=1)
    table = np.full((offsets[-1], len(idle), WIDTH), np.array(idle)[:, None])
    others[lines, :, lane], table[lines, :, lane] = corners[:, 1:], values
    return Corners(offsets, others, table)


SUMS = 9  # columns in a table of lanes: a force, and then a block
Sums = tuple[Vector, Block]


@formula
def no_force() -> Sums:
    zero = lanes_of(*[0.0] * WIDTH)
    return (zero, zero, zero), (zero, zero, zero, zero, zero, zero)


@formula
def plus(sums: Sums, more: Sums) -> Sums:
    return add(sums[0], more[0]), add_block(sums[1], 1.0, more[1])


@formula
def put_sums(table: Floats, line: int, sums: Sums) -> None:
    for column, lanes in enumerate(sums[0] + sums[1]):
        put_lanes(table, line, column, lanes)


@formula
def sums_at(table: Floats, line: int) -> Sums:
    x, y, z, xx, yy, zz, xy, xz, yz = (lanes_at(table, line, column) for column in range(SUMS))
    return (x, y, z), (xx, yy, zz, xy, xz, yz)


@formula
def add_at_place(table: Floats, place: int, sums: Sums) -> None:
    """Add to one lane of one line. The place is WIDTH·line + lane."""
    for column, value in enumerate(sums[0] + sums[1]):
        table.flat[WIDTH * (SUMS * (place >> 2) + column) + (place & 3)] += value
