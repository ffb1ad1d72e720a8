"""The plan by which the Cholesky factor is worked out: its panels, and the room for their fronts.

A *panel* is a run of columns that have the same rows below the run. Its *front* is a dense lower
triangle of blocks, with a row and a column for each of the panel's rows. What is left of a front
once the panel's own columns are eliminated is added to the front of its *parent*, which is the
panel of its first row below the run.
"""

from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Groups, Ints, group_by
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.lanes import WIDTH, Index
from almviz.solver.parallel.records import by_reference

TILE = 4  # rows of blocks that are worked on at once
TILE_SIZE = 3 * TILE * WIDTH  # numbers in one column of those
# Rough costs, in products of two blocks: of a front, of each block that it hands on, and of each
# block of the factor in the solves.
_OF_A_FRONT, _OF_HANDING_ON, _OF_SOLVING = 50, 3, 12


@by_reference
class Panels(NamedTuple):
    columns: Ints  # (P + 1,) the first of each, and then N
    firsts: Ints  # (4,) the first panel of each stretch, and then P
    children: Groups
    fronts: Ints  # (P + 1,) where each begins in the room for them, and then the size of that
    in_parent: Groups  # for each of a panel's rows, its place among its parent's
    of_matrix: Ints  # for each entry of the matrix, its place among its panel's rows, or −1


@formula
def row_start(row: Index) -> Index:
    """Where a row begins in a front. Each tile has the columns up to that of its own last row."""
    tile = row >> 2
    return TILE_SIZE * 2 * tile * (tile + 1) + WIDTH * (row & 3)


@formula
def in_whole_tiles(rows: Index) -> Index:
    return (rows + TILE - 1) & -TILE


def plan_panels(
    matrix: Groups, factor: Groups, stretches: Ints, domain: Ints
) -> tuple[Panels, Groups]:
    """Also returns the factor's rows, with the blocks of zeros that wider panels give it."""
    columns, count = _first_columns(factor, stretches), len(domain)
    widths, lasts = np.diff(columns), columns[1:] - 1
    panel_of = np.arange(len(widths)).repeat(widths)
    of_entry = np.arange(count).repeat(np.diff(factor.offsets))
    # A panel's rows are its own columns, and the rows of the last of those.
    is_kept = (of_entry == lasts[panel_of[of_entry]]) | (of_entry == factor.items)
    owners, rows = panel_of[of_entry[is_kept]], factor.items[is_kept]
    offsets, codes = owners.searchsorted(np.arange(len(columns))), owners * count + rows
    heights = np.diff(offsets)
    parents = np.where(
        heights > widths, panel_of[rows.take(offsets[:-1] + widths, mode="clip")], -1
    )

    def place(panels: Ints, among_rows: Ints) -> Ints:
        return codes.searchsorted(panels * count + among_rows) - offsets[panels]

    of_entry = np.arange(count).repeat(np.diff(matrix.offsets))
    is_joined = domain[of_entry] == domain[matrix.items]
    firsts = columns.searchsorted(stretches)
    panels = Panels(
        columns=columns,
        firsts=firsts,
        children=group_by(parents[parents >= 0], np.flatnonzero(parents >= 0), len(parents)),
        fronts=_front_starts(parents, row_start(in_whole_tiles(heights)), firsts),
        in_parent=Groups(offsets, place(parents[owners], rows).astype(np.int32)),
        of_matrix=np.where(is_joined, place(panel_of[of_entry], matrix.items), -1).astype(np.int32),
    )
    # Each column has its panel's rows from its own on.
    lengths = heights[panel_of] - (np.arange(count) - columns[panel_of])
    ends = np.cumsum(lengths)
    taken = np.arange(lengths.sum()) + (offsets[1:][panel_of] - ends).repeat(lengths)
    return panels, Groups(np.r_[0, ends], rows.astype(np.uint32)[taken])


def _first_columns(factor: Groups, stretches: Ints) -> Ints:
    """A column joins the panel before it if the zeros that this adds cost less than a front."""
    (offsets, rows), own = factor, np.arange(len(factor.offsets) - 1)
    follows = np.r_[False, rows[offsets[:-2] + 1] == own[1:]][: len(own)] & ~np.isin(own, stretches)
    firsts, width, below = [], 0, 0
    for column, (height, may_join) in enumerate(
        zip(np.diff(offsets).tolist(), follows.tolist(), strict=True)
    ):
        # Each of the panel's columns would gain the rows that only this one has.
        added = width * (height - below) * (height + width // 2 + _OF_SOLVING)
        if not (may_join and below and added <= _OF_A_FRONT + _OF_HANDING_ON * below * below // 2):
            firsts.append(column)
            width = 0
        width, below = width + 1, height - 1
    return np.array([*firsts, len(own)])


def _front_starts(parents: Ints, sizes: Ints, firsts: Ints) -> Ints:
    """Each stretch has two stacks, and a front is on the other one than its children's.

    So it lies just above the fronts that are waiting for its parent or for a later ancestor.
    """
    starts, room = np.empty(len(parents) + 1, np.int64), 0
    for first, end in zip(firsts[:-1].tolist(), firsts[1:].tolist(), strict=True):
        own_parents, own_sizes = parents[first:end].tolist(), sizes[first:end].tolist()
        depths = [0] * (end - first)
        for own in reversed(range(end - first)):
            depths[own] = depths[own_parents[own] - first] + 1 if 0 <= own_parents[own] < end else 0
        tops, most, waiting = [0, 0], [0, 0], [0] * (end - first)
        for own, (parent, size, depth) in enumerate(
            zip(own_parents, own_sizes, depths, strict=True)
        ):
            stack = depth % 2
            starts[first + own], most[stack] = tops[stack], max(most[stack], tops[stack] + size)
            tops[stack] += size * (parent >= 0)
            tops[1 - stack] -= waiting[own]
            if depth:
                waiting[parent - first] += size
        starts[first:end] += room + most[0] * (np.array(depths, np.int64) % 2)
        room += sum(most)
    starts[-1] = room
    return starts
