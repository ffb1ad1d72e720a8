"""The Cholesky factor L of the step's matrix: working it out, and solving with it."""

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
    rows_at,
    totals,
    unknowns_in,
    vector_at,
)
from almviz.solver.global_step.pattern import CUT, PANEL
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import as_index, called
from almviz.solver.parallel.lanes import greatest, lanes_of, sqrt
from almviz.solver.parallel.team import Member, barrier
from almviz.solver.vectors import ZERO, Vector, add, dot, scale, sub

_LEAST_PIVOT = 1e-12  # of the block's trace. Only rounding, or a crushed solid, leaves less.


@formula
def _plus_product(sums: Columns, factor: Floats, entry: int, other: int) -> Columns:
    """sums + L(entry)·L(other)ᵀ"""
    block = columns_at(factor, entry)
    return add(sums, tuple(applied(block, row) for row in rows_at(factor, other)))


@formula
def _take_off_two(column: Floats, rows: tuple[int, int], sums: tuple[Columns, Columns]) -> None:
    """Both are read before either is written, so a row that is given twice counts once."""
    rests = [sub(columns_at(column, row), own) for row, own in zip(rows, sums, strict=True)]
    for row, rest in zip(rows, rests, strict=True):
        put_block(column, row, rest)


@formula
def _inverse_root(column: Floats, row: int) -> tuple[Vector, ...]:
    """The rows of L⁻¹, where LLᵀ is this block."""
    (xx, _, _), (yx, yy, _), (zx, zy, zz) = rows_at(column, row)
    least = _LEAST_PIVOT * (abs(xx) + abs(yy) + abs(zz))
    a = 1.0 / sqrt(greatest(abs(xx), least))
    l10, l20 = a * yx, a * zx
    b = 1.0 / sqrt(greatest(abs(yy - l10 * l10), least))
    l21 = b * (zy - l20 * l10)
    c = 1.0 / sqrt(greatest(abs(zz - l20 * l20 - l21 * l21), least))
    m10 = -b * l10 * a
    return (a, 0.0, 0.0), (m10, b, 0.0), (-c * (l20 * a + l21 * m10), -c * l21 * b, c)


@formula
def _taken_block(column: Floats, row: int) -> Columns:
    """Read it, and leave 0 there."""
    block = columns_at(column, row)
    put_block(column, row, no_block())
    return block


@formula
def _times_transposed(block: Columns, rows: tuple[Vector, ...]) -> Columns:
    return tuple(applied(block, row) for row in rows)


@formula
def _transposed(rows: tuple[Vector, ...]) -> Columns:
    return tuple(lanes_of(*row, 0.0) for row in rows)


@called
def _begin_column(eq: Equations, half: int, own: int) -> None:
    pattern, column = eq.pattern, eq.column[half]
    for entry in range(pattern.matrix.offsets[own], pattern.matrix.offsets[own + 1]):
        row = pattern.matrix.items[entry]
        if pattern.domain[row] == pattern.domain[own]:
            put_block(column, row, columns_at(eq.matrix, entry))


@called
def _take_off(eq: Equations, half: int, own: int, begin: int, end: int) -> None:
    """Eliminate with the columns from `begin` up to `end`.

    A panel's columns are summed in registers, for two rows at once. They all end with the same
    rows, so a block is found by how far it is from the end.
    """
    pattern, column, (offsets, rows) = eq.pattern, eq.column[half], eq.pattern.factor
    for place in range(pattern.panels.offsets[own], pattern.panels.offsets[own + 1]):
        first, tail = pattern.panels.items[place], pattern.tails[place]
        stop = min(pattern.panel_ends[first], own)
        for upper in range(tail if begin <= first < end else 0, 0, -2):
            lower, upper_sum, lower_sum = max(upper - 1, 1), no_block(), no_block()
            for source in range(first, stop):
                bottom = offsets[source + 1]
                upper_sum = _plus_product(upper_sum, eq.factor, bottom - upper, bottom - tail)
                lower_sum = _plus_product(lower_sum, eq.factor, bottom - lower, bottom - tail)
            bottom = offsets[stop]
            _take_off_two(
                column, (rows[bottom - upper], rows[bottom - lower]), (upper_sum, lower_sum)
            )


@called
def _finish_column(eq: Equations, half: int, own: int) -> None:
    column, (offsets, rows) = eq.column[half], eq.pattern.factor
    root = _inverse_root(column, own)
    _taken_block(column, own)
    put_block(eq.factor, offsets[own], _transposed(root))
    for entry in range(offsets[own] + 1, offsets[own + 1]):
        put_block(eq.factor, entry, _times_transposed(_taken_block(column, rows[entry]), root))


@called
def factorise(me: Member, eq: Equations) -> None:
    """Column by column, each from the columns to its left.

    Each half has a thread. In the cut they share what the earlier columns do to the next few, and
    one then finishes those. A thread alone does the same sums in the same order.
    """
    (offsets, rows), count, zero = eq.pattern.factor, len(eq.pattern.vertices), as_index(0)
    for half in own_halves(me):
        for own in unknowns_in(eq, half):
            _begin_column(eq, half, own)
            _take_off(eq, half, own, zero, own)
            _finish_column(eq, half, own)
    barrier(me)
    begin = eq.pattern.stretches[CUT]
    while begin < count:
        end = min((begin // PANEL + 1) * PANEL, count)
        for half in own_halves(me):
            for own in range(begin + half, end, 2):
                _begin_column(eq, half, own)
                _take_off(eq, half, own, zero, begin)
                for entry in range(offsets[own], offsets[own + 1]):
                    put_block(eq.factor, entry, _taken_block(eq.column[half], rows[entry]))
        barrier(me)
        for own in range(begin, end if me.rank == 0 else begin):
            for entry in range(offsets[own], offsets[own + 1]):
                put_block(eq.column[0], rows[entry], columns_at(eq.factor, entry))
            _take_off(eq, zero, own, begin, own)
            _finish_column(eq, zero, own)
        barrier(me)
        begin = end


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
