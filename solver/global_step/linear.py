"""Solving H·step = force: conjugate gradients, guided by a Cholesky factor of most of H."""

from typing import NamedTuple

from almviz.solver.arrays import Floats, Ints
from almviz.solver.global_step.blocks import (
    Equations,
    add_applied,
    add_to,
    own_halves,
    products,
    put_vector,
    total,
    totals,
    unknowns_in,
    vector_at,
)
from almviz.solver.global_step.factor import solve_backwards, solve_forwards
from almviz.solver.global_step.pattern import CUT, HALVES
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import as_index, called, inline
from almviz.solver.parallel.lanes import Lanes, lanes_at, put_lanes
from almviz.solver.parallel.member import Member, barrier
from almviz.solver.parallel.records import by_reference
from almviz.solver.vectors import ZERO, add, add_scaled, dot, scale, times

_MOST_ROUNDS = 100  # What they leave is for the next global step.
_LEFT, _CURVATURE = range(2)  # the lines of `totals`


@by_reference
class Links(NamedTuple):
    """The parts of H that the matrix has no place for. Each joins four unknowns."""

    hinges: Ints  # (H, 4), with N for a vertex that is not free
    turns: Floats  # (H, 4, WIDTH) √k·∇θ
    rows: Ints  # (R, 4) the same for the rows that have free vertices on both sides
    sides: Floats  # (R, 2, 4) their weights b, on the first side and on the second
    blocks: Floats  # (R, 6) N/m
    row_count: Ints  # (1,) how many are in use


@inline
def half_of(count: int, half: int) -> range:
    return range(half * count // HALVES, (half + 1) * count // HALVES)


@formula
def _apply_hinge(links: Links, hinge: int, vectors: Floats, out: Floats) -> None:
    ends = [(links.hinges[hinge, k], lanes_at(links.turns, hinge, k)) for k in range(4)]
    turn = total(sum(gradient * lanes_at(vectors, line, 0) for line, gradient in ends))
    for line, gradient in ends:
        put_lanes(out, line, 0, lanes_at(out, line, 0) + turn * gradient)


@formula
def _apply_row(links: Links, row: int, vectors: Floats, out: Floats) -> None:
    """Only what each side does to the other. The matrix has the rest."""
    lines, block = [links.rows[row, k] for k in range(4)], [links.blocks[row, k] for k in range(6)]
    weights = [[links.sides[row, side, k] for k in range(4)] for side in range(2)]
    moves: list[Lanes] = [
        sum(b * lanes_at(vectors, k, 0) for b, k in zip(own, lines, strict=True)) for own in weights
    ]
    first, second = (times(tuple(block), (move[0], move[1], move[2])) for move in moves)
    for line, b, other_b in zip(lines, *weights, strict=True):
        add_to(out, line, add_scaled(scale(b, second), other_b, first))


@inline
def _multiply(eq: Equations, links: Links, half: int) -> float:
    """One half's part of H·direction goes to its image. Returns that times the direction."""
    (offsets, rows), out, vectors = eq.pattern.matrix, eq.image[half], eq.direction
    count, curvature = len(eq.pattern.vertices), 0.0
    for own in range(count + 1):
        put_vector(out, own, ZERO)
    for own in half_of(count, half):
        a, gathered = vector_at(vectors, own), products(eq.matrix, offsets[own], vectors, own)
        for entry in range(offsets[own] + 1, offsets[own + 1]):
            add_applied(eq.matrix, entry, a, out, rows[entry])
            gathered = add(gathered, products(eq.matrix, entry, vectors, rows[entry]))
        add_to(out, own, totals(gathered))
    for hinge in half_of(len(links.hinges), half):
        _apply_hinge(links, hinge, vectors, out)
    for row in half_of(links.row_count[0], half):
        _apply_row(links, row, vectors, out)
    for own in range(count):
        curvature += dot(vector_at(vectors, own), vector_at(out, own))
    return curvature


@called
def _advance(eq: Equations, stretch: int, length: float) -> float:
    """Go along the direction, and begin to guide the force that is left. Returns its square."""
    first, second = eq.image[0], eq.image[1]
    for own in unknowns_in(eq, stretch):
        if length == 0.0:  # It is the first round.
            put_vector(eq.step, own, ZERO)
            put_vector(eq.direction, own, ZERO)
        else:
            add_to(eq.step, own, scale(length, vector_at(eq.direction, own)))
            add_to(
                eq.force, own, scale(-length, add(vector_at(first, own), vector_at(second, own)))
            )
    return solve_forwards(eq, stretch)


@called
def _turn(eq: Equations, stretch: int, kept: float) -> None:
    """The new direction is the guided force, plus a share of the old one."""
    solve_backwards(eq, stretch)
    for own in unknowns_in(eq, stretch):
        old = vector_at(eq.direction, own)
        put_vector(eq.direction, own, add_scaled(vector_at(eq.guided, own), kept, old))


@called
def solve(me: Member, eq: Equations, links: Links, share: float) -> float:
    """Find the step, until this share of the force is left, as the factor measures it.

    Returns the force times the step, in J.
    """
    sums, cut = eq.totals, as_index(CUT)
    before, goal, work, length, is_last = 1.0, 0.0, 0.0, 0.0, False
    for rounds in range(_MOST_ROUNDS + 1):
        for half in own_halves(me):
            sums[half, _LEFT, 0] = _advance(eq, half, length)
        barrier(me)
        if me.rank == 0:
            sums[0, _LEFT, 1] = sums[0, _LEFT, 0] + sums[1, _LEFT, 0] + _advance(eq, cut, length)
            _turn(eq, cut, sums[0, _LEFT, 1] / before)
        barrier(me)
        left = sums[0, _LEFT, 1]
        goal = share * share * left if rounds == 0 else goal
        if left <= goal or is_last:
            break
        for half in own_halves(me):
            _turn(eq, half, left / before)
        barrier(me)
        for half in own_halves(me):
            sums[half, _CURVATURE, 0] = _multiply(eq, links, half)
        barrier(me)
        curvature = sums[0, _CURVATURE, 0] + sums[1, _CURVATURE, 0]
        if curvature <= 0.0 and rounds > 0:
            break
        length, before = left / abs(curvature), left
        work += length * left
        # A force that is not finite is let into the step, which reports it.
        is_last = rounds + 1 == _MOST_ROUNDS or not length > 0.0
    return work
