"""The Cholesky factor L of the step's matrix: working it out, and solving with it.

This is the multifrontal method, by the plan of `panels`. A block of a front is found from the start
of its row, plus TILE_SIZE for each column. Its three columns of lanes are _ACROSS apart.
"""

from almviz.solver.arrays import Floats
from almviz.solver.global_step.blocks import (
    Columns,
    Equations,
    add_applied,
    add_to,
    applied,
    columns_at,
    no_block,
    own_halves,
    products,
    put_block,
    put_vector,
    totals,
    unknowns_in,
    vector_at,
)
from almviz.solver.global_step.panels import TILE, TILE_SIZE, in_whole_tiles, row_start
from almviz.solver.global_step.pattern import CUT
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import as_index, called, inline
from almviz.solver.parallel.lanes import WIDTH, greatest, lanes_of, put_run, run_at, sqrt
from almviz.solver.parallel.member import Member, barrier
from almviz.solver.vectors import ZERO, Vector, add, dot, scale, sub

_LEAST_PIVOT = 1e-12  # of the block's trace. Only rounding, or a crushed solid, leaves less.
_ACROSS = TILE * WIDTH
_AT_ONCE = 32  # columns that are eliminated together. A tile of so many fits in the fastest cache.
_FLUSH = 1e-20  # To add this and take it off leaves no subnormal single, which would be slow.


def _columns(fronts: Floats, place: int, length: int) -> Columns:
    a, b, c = (run_at(fronts, place + _ACROSS * axis, length) for axis in range(3))
    return a, b, c


@formula
def _block_at(fronts: Floats, place: int) -> Columns:
    return _columns(fronts, place, WIDTH)


@formula
def _tile_at(fronts: Floats, place: int) -> Columns:
    return _columns(fronts, place, _ACROSS)


@formula
def _rows_at(fronts: Floats, place: int) -> tuple[Vector, ...]:
    return tuple(
        (fronts[at], fronts[at + _ACROSS], fronts[at + 2 * _ACROSS])
        for at in (place, place + 1, place + 2)
    )


@formula
def _put(fronts: Floats, place: int, block_or_tile: Columns) -> None:
    for axis, column in enumerate(block_or_tile):
        put_run(fronts, place + _ACROSS * axis, column)


@formula
def _add_block(fronts: Floats, place: int, block: Columns) -> None:
    _put(fronts, place, add(_block_at(fronts, place), block))


@formula
def _times_transposed(tile: Columns, rows: tuple[Vector, ...]) -> Columns:
    return tuple(applied(tile, row) for row in rows)


@formula
def _less_product(rest: Columns, fronts: Floats, tile: int, block: int) -> Columns:
    """rest − tile·blockᵀ"""
    return sub(rest, _times_transposed(_tile_at(fronts, tile), _rows_at(fronts, block)))


@formula
def _inverse_root(block: tuple[Vector, ...]) -> tuple[Vector, ...]:
    """The rows of L⁻¹, where LLᵀ is the block with these rows."""
    (xx, _, _), (yx, yy, _), (zx, zy, zz) = block
    least = _LEAST_PIVOT * (abs(xx) + abs(yy) + abs(zz))
    a = 1.0 / sqrt(greatest(abs(xx), least))
    l10, l20 = a * yx, a * zx
    b = 1.0 / sqrt(greatest(abs(yy - l10 * l10), least))
    l21 = b * (zy - l20 * l10)
    c = 1.0 / sqrt(greatest(abs(zz - l20 * l20 - l21 * l21), least))
    m10 = -b * l10 * a
    return (a, 0.0, 0.0), (m10, b, 0.0), (-c * (l20 * a + l21 * m10), -c * l21 * b, c)


@formula
def _transposed(rows: tuple[Vector, ...]) -> Columns:
    return tuple(lanes_of(*row, 0.0) for row in rows)


@formula
def _flushed(block: Columns) -> Columns:
    return tuple(column + _FLUSH - _FLUSH for column in block)


@inline
def _height_of(eq: Equations, panel: int) -> int:
    offsets = eq.pattern.panels.in_parent.offsets
    return int(offsets[panel + 1] - offsets[panel])


@inline
def _gather_front(eq: Equations, panel: int) -> None:
    """Give a front the panel's columns of the matrix, and what is left of its children's."""
    panels, fronts, offsets = eq.pattern.panels, eq.fronts, eq.pattern.matrix.offsets
    front, top = panels.fronts[panel], panels.columns[panel]
    for place in range(front, front + row_start(in_whole_tiles(_height_of(eq, panel)))):
        fronts[place] = 0.0
    for own in range(top, panels.columns[panel + 1]):
        for entry in range(offsets[own], offsets[own + 1]):
            if panels.of_matrix[entry] >= 0:
                place = front + row_start(panels.of_matrix[entry]) + TILE_SIZE * (own - top)
                _add_block(fronts, place, columns_at(eq.matrix, entry))
    for number in range(panels.children.offsets[panel], panels.children.offsets[panel + 1]):
        child = panels.children.items[number]
        places, first = panels.in_parent.items, panels.in_parent.offsets[child]
        width = panels.columns[child + 1] - panels.columns[child]
        for row in range(width, _height_of(eq, child)):
            source = panels.fronts[child] + row_start(row)
            target = front + row_start(places[first + row])
            for column in range(width, row + 1):
                block = _block_at(fronts, source + TILE_SIZE * column)
                _add_block(fronts, target + TILE_SIZE * places[first + column], block)


@inline
def _take_off(fronts: Floats, front: int, row: int, column: int, first: int, end: int) -> Columns:
    """The tile from this row on in one column, less what the columns `first` to `end` take off."""
    tile, block = front + row_start(row), front + row_start(column)
    rest = _tile_at(fronts, tile + TILE_SIZE * column)
    for source in range(first, end):
        rest = _less_product(rest, fronts, tile + TILE_SIZE * source, block + TILE_SIZE * source)
    return rest


@inline
def _finish_column(eq: Equations, panel: int, column: int, first: int) -> None:
    """The columns from `first` up to it have yet to take off their part."""
    fronts, front, height = eq.fronts, eq.pattern.panels.fronts[panel], _height_of(eq, panel)
    top, at = column & -TILE, front + TILE_SIZE * column
    pivots = _take_off(fronts, front, top, column, first, column)
    _put(fronts, at + row_start(top), pivots)
    root = _inverse_root(_rows_at(fronts, at + row_start(column)))
    _put(fronts, at + row_start(top), _times_transposed(pivots, root))
    for row in range(top + TILE, height, TILE):
        rest = _take_off(fronts, front, row, column, first, column)
        _put(fronts, at + row_start(row), _times_transposed(rest, root))
    entry = eq.pattern.factor.offsets[eq.pattern.panels.columns[panel] + column]
    put_block(eq.factor, entry, _transposed(root))
    for row in range(column + 1, height):
        put_block(eq.factor, entry + row - column, _flushed(_block_at(fronts, at + row_start(row))))


@called
def _factorise_stretch(eq: Equations, stretch: int) -> None:
    panels, fronts = eq.pattern.panels, eq.fronts
    for panel in range(panels.firsts[stretch], panels.firsts[stretch + 1]):
        _gather_front(eq, panel)
        front, height = panels.fronts[panel], _height_of(eq, panel)
        width = panels.columns[panel + 1] - panels.columns[panel]
        for first in range(0, width, _AT_ONCE):
            end = min(first + _AT_ONCE, width)
            for column in range(first, end):
                _finish_column(eq, panel, column, first)
            for row in range(end & -TILE, height, TILE):
                for column in range(end, min(row + TILE, height)):
                    rest = _take_off(fronts, front, row, column, first, end)
                    _put(fronts, front + row_start(row) + TILE_SIZE * column, rest)


@inline
def factorise(me: Member, eq: Equations) -> None:
    """Each half has a thread, and then the first works out the cut."""
    for half in own_halves(me):
        _factorise_stretch(eq, half)
    barrier(me)
    if me.rank == 0:
        _factorise_stretch(eq, as_index(CUT))


@called
def solve_forwards(eq: Equations, stretch: int) -> float:
    """guided = L⁻¹·force, for one stretch. Returns its square. The cut comes after both halves."""
    (offsets, rows), spread, square = eq.pattern.factor, eq.spread[stretch % CUT], 0.0
    for own in unknowns_in(eq, as_index(CUT)) if stretch == CUT else range(0):
        add_to(spread, own, vector_at(eq.spread[1], own))
        put_vector(eq.spread[1], own, ZERO)
    for own in unknowns_in(eq, stretch):
        add_to(spread, own, vector_at(eq.force, own))
        solved = totals(products(eq.factor, offsets[own], spread, own))
        put_vector(spread, own, ZERO)
        put_vector(eq.guided, own, solved)
        square += dot(solved, solved)
        for entry in range(offsets[own] + 1, offsets[own + 1]):
            add_applied(eq.factor, entry, scale(-1.0, solved), spread, rows[entry])
    return square


@called
def solve_backwards(eq: Equations, stretch: int) -> None:
    """guided = L⁻ᵀ·guided, for one stretch. The cut comes before both halves."""
    (offsets, rows), out, starts = eq.pattern.factor, eq.guided, eq.pattern.stretches
    for own in range(starts[stretch + 1] - 1, starts[stretch] - 1, -1):
        known = no_block()
        for entry in range(offsets[own + 1] - 1, offsets[own], -1):
            known = add(known, products(eq.factor, entry, out, rows[entry]))
        rest = sub(vector_at(out, own), totals(known))
        put_vector(out, own, ZERO)
        add_applied(eq.factor, offsets[own], rest, out, own)
