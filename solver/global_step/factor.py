"""The Cholesky factor L of the step's matrix: working it out, and solving with it.

The columns of a panel all end with the same rows. So a block is found by its row's *tail*: how many
blocks its column has from that row down.
"""

from almviz.solver.arrays import Floats, Ints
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
from almviz.solver.global_step.pattern import CUT, HALVES
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import as_index, called, inline
from almviz.solver.parallel.lanes import greatest, lanes_of, sqrt
from almviz.solver.parallel.member import Member, barrier
from almviz.solver.vectors import ZERO, Vector, add, dot, scale, sub

_LEAST_PIVOT = 1e-12  # of the block's trace. Only rounding, or a crushed solid, leaves less.


@formula
def _plus_product(sums: Columns, factor: Floats, entry: int, other: int) -> Columns:
    """sums + L(entry)·L(other)ᵀ"""
    block = columns_at(factor, entry)
    return add(sums, tuple(applied(block, row) for row in rows_at(factor, other)))


@formula
def _take_off_two(factor: Floats, entries: tuple[int, int], sums: tuple[Columns, Columns]) -> None:
    """Both are read before either is written, so an entry that is given twice counts once."""
    rests = [sub(columns_at(factor, at), own) for at, own in zip(entries, sums, strict=True)]
    for entry, rest in zip(entries, rests, strict=True):
        put_block(factor, entry, rest)


@formula
def _inverse_root(factor: Floats, entry: int) -> tuple[Vector, ...]:
    """The rows of L⁻¹, where LLᵀ is this block."""
    (xx, _, _), (yx, yy, _), (zx, zy, zz) = rows_at(factor, entry)
    least = _LEAST_PIVOT * (abs(xx) + abs(yy) + abs(zz))
    a = 1.0 / sqrt(greatest(abs(xx), least))
    l10, l20 = a * yx, a * zx
    b = 1.0 / sqrt(greatest(abs(yy - l10 * l10), least))
    l21 = b * (zy - l20 * l10)
    c = 1.0 / sqrt(greatest(abs(zz - l20 * l20 - l21 * l21), least))
    m10 = -b * l10 * a
    return (a, 0.0, 0.0), (m10, b, 0.0), (-c * (l20 * a + l21 * m10), -c * l21 * b, c)


@formula
def _times_transposed(block: Columns, rows: tuple[Vector, ...]) -> Columns:
    return tuple(applied(block, row) for row in rows)


@formula
def _transposed(rows: tuple[Vector, ...]) -> Columns:
    return tuple(lanes_of(*row, 0.0) for row in rows)


@inline
def _begin_column(eq: Equations, tails: Ints, own: int) -> None:
    pattern, offsets = eq.pattern, eq.pattern.factor.offsets
    for entry in range(offsets[own], offsets[own + 1]):
        put_block(eq.factor, entry, no_block())
    for entry in range(pattern.matrix.offsets[own], pattern.matrix.offsets[own + 1]):
        row = pattern.matrix.items[entry]
        if pattern.domain[row] == pattern.domain[own]:
            put_block(eq.factor, offsets[own + 1] - tails[row], columns_at(eq.matrix, entry))


@called
def _take_off(eq: Equations, tails: Ints, first: int, end: int, longest: int, least: int) -> None:
    """Eliminate with the columns of one panel from `first` up to `end`.

    Their rows with the tails from `longest` down to `least` are the columns that lose something.
    The sum over the panel stays in registers, for two rows at once.
    """
    offsets, rows = eq.pattern.factor
    bottom = offsets[end]
    for pair in range(longest, 0, -2):
        lower = max(pair - 1, 1)
        for tail in range(longest, max(least, lower) - 1, -1):
            upper, upper_sum, lower_sum = min(pair, tail), no_block(), no_block()
            for source in range(first, end):
                below = offsets[source + 1]
                upper_sum = _plus_product(upper_sum, eq.factor, below - upper, below - tail)
                lower_sum = _plus_product(lower_sum, eq.factor, below - lower, below - tail)
            below = offsets[rows[bottom - tail] + 1]
            entries = below - tails[rows[bottom - upper]], below - tails[rows[bottom - lower]]
            _take_off_two(eq.factor, entries, (upper_sum, lower_sum))


@called
def _gather_panel(eq: Equations, tails: Ints, panel: int, begin: int, end: int) -> None:
    """Give some of a panel's columns the matrix, less what all earlier panels take off."""
    pattern, (offsets, rows) = eq.pattern, eq.pattern.factor
    top = pattern.panels[panel]
    for entry in range(offsets[top], offsets[top + 1]):
        tails[rows[entry]] = offsets[top + 1] - entry
    for own in range(begin, end):
        _begin_column(eq, tails, own)
    for place in range(pattern.sources.offsets[panel], pattern.sources.offsets[panel + 1]):
        source, longest = pattern.sources.items[place], pattern.source_tails[place]
        bottom = offsets[pattern.panels[source + 1]]
        while longest and rows[bottom - longest] < begin:
            longest -= 1
        least = longest + 1
        while least > 1 and rows[bottom - least + 1] < end:
            least -= 1
        if least <= longest:
            _take_off(eq, tails, pattern.panels[source], pattern.panels[source + 1], longest, least)


@called
def _finish_panel(eq: Equations, tails: Ints, panel: int) -> None:
    offsets, top = eq.pattern.factor.offsets, eq.pattern.panels[panel]
    for own in range(top, eq.pattern.panels[panel + 1]):
        first, height = offsets[own], offsets[own + 1] - offsets[own]
        if own > top:
            _take_off(eq, tails, top, own, height, height)
        root = _inverse_root(eq.factor, first)
        put_block(eq.factor, first, _transposed(root))
        for entry in range(first + 1, first + height):
            put_block(eq.factor, entry, _times_transposed(columns_at(eq.factor, entry), root))


@called
def factorise(me: Member, eq: Equations) -> None:
    """Panel by panel, each from the panels to its left.

    Each half has a thread. In the cut they share out each panel's columns, and one finishes it.
    """
    panels, starts = eq.pattern.panels, eq.pattern.first_panels
    for half in own_halves(me):
        for panel in range(starts[half], starts[half + 1]):
            _gather_panel(eq, eq.tails[half], panel, panels[panel], panels[panel + 1])
            _finish_panel(eq, eq.tails[half], panel)
    for panel in range(starts[CUT], starts[CUT + 1]):
        barrier(me)
        top, width = panels[panel], panels[panel + 1] - panels[panel]
        for half in own_halves(me):
            begin, end = top + half * width // HALVES, top + (half + 1) * width // HALVES
            _gather_panel(eq, eq.tails[half], panel, begin, end)
        barrier(me)
        if me.rank == 0:
            _finish_panel(eq, eq.tails[0], panel)
    barrier(me)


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
