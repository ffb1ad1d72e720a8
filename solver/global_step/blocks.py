"""The arrays of the linear solve, and the arithmetic on their entries.

A 3×3 block is three columns of lanes, and a vector is one. Their last lane is always 0.
"""

import math
from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Floats
from almviz.solver.global_step.pattern import HALVES, Pattern
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import inline
from almviz.solver.parallel.lanes import WIDTH, Lanes, lanes_at, lanes_of, put_lanes
from almviz.solver.parallel.member import Member
from almviz.solver.parallel.records import by_reference
from almviz.solver.vectors import Vector

Columns = tuple[Lanes, Lanes, Lanes]

_CACHE_LINE = 64  # bytes


@by_reference
class Equations(NamedTuple):
    """Each vector is (N + 1, 1, WIDTH). Its last line takes what belongs to held vertices.

    Each half sums into arrays of its own, so the bits are the same on one thread as on two.
    """

    pattern: Pattern
    matrix: Floats  # (entries, 3, WIDTH) N/m, the lower half
    # L, with L⁻ᵀ in place of each diagonal block. It only guides the solve, whose time goes to
    # reading it. So it is rounded to single precision, once it has been worked out in double.
    factor: Floats
    fronts: Floats  # room to work it out in
    force: Floats  # N, which the solve uses up
    step: Floats  # m
    guided: Floats
    direction: Floats
    # The rest have a first axis for the halves.
    spread: Floats  # a vector: what the columns so far take off the force
    image: Floats  # a vector: H·direction
    totals: Floats  # (2, 16) two sums, with room to keep them on cache lines of their own


def _aligned_zeros(shape: tuple[int, ...], kind: type = float) -> Floats:
    """numpy aligns only to 16 bytes, so half of all lanes would straddle two cache lines."""
    room: Floats = np.zeros(math.prod(shape) + _CACHE_LINE, kind)
    return room[-room.ctypes.data % _CACHE_LINE // room.itemsize :][: math.prod(shape)].reshape(
        shape
    )


def new_equations(pattern: Pattern) -> Equations:
    count = len(pattern.vertices)
    force, step, guided, direction = _aligned_zeros((4, count + 1, 1, WIDTH))
    spread, image = _aligned_zeros((2, HALVES, count + 1, 1, WIDTH))
    return Equations(
        pattern=pattern,
        matrix=_aligned_zeros((len(pattern.matrix.items), 3, WIDTH)),
        factor=_aligned_zeros((len(pattern.factor.items), 3, WIDTH), np.float32),
        fronts=_aligned_zeros((pattern.panels.fronts[-1],)),
        force=force,
        step=step,
        guided=guided,
        direction=direction,
        spread=spread,
        image=image,
        totals=np.zeros((HALVES, 2, 16)),
    )


@inline
def own_halves(me: Member) -> range:
    return range(me.rank, HALVES, me.size)


@inline
def unknowns_in(eq: Equations, stretch: int) -> range:
    return range(eq.pattern.stretches[stretch], eq.pattern.stretches[stretch + 1])


@formula
def vector_at(vectors: Floats, line: int) -> Vector:
    return vectors.flat[4 * line], vectors.flat[4 * line + 1], vectors.flat[4 * line + 2]


@formula
def put_vector(vectors: Floats, line: int, a: Vector) -> None:
    put_lanes(vectors, line, 0, lanes_of(*a, 0.0))


@formula
def add_to(vectors: Floats, line: int, more: Vector) -> None:
    put_lanes(vectors, line, 0, lanes_at(vectors, line, 0) + lanes_of(*more, 0.0))


@formula
def columns_at(blocks: Floats, entry: int) -> Columns:
    return lanes_at(blocks, entry, 0), lanes_at(blocks, entry, 1), lanes_at(blocks, entry, 2)


@formula
def put_block(blocks: Floats, entry: int, block: Columns) -> None:
    for axis in range(3):
        put_lanes(blocks, entry, axis, block[axis])


@formula
def no_block() -> Columns:
    return (lanes_of(0.0, 0.0, 0.0, 0.0),) * 3


def applied(block: Columns, a: tuple[float, ...]) -> Lanes:
    return block[0] * a[0] + block[1] * a[1] + block[2] * a[2]


def total(lanes: Lanes) -> float:
    return lanes[0] + lanes[1] + lanes[2]


@formula
def add_applied(blocks: Floats, entry: int, a: Vector, out: Floats, line: int) -> None:
    put_lanes(out, line, 0, lanes_at(out, line, 0) + applied(columns_at(blocks, entry), a))


@formula
def products(blocks: Floats, entry: int, vectors: Floats, line: int) -> Columns:
    """Their `totals` are the transposed block times the vector."""
    return tuple(column * lanes_at(vectors, line, 0) for column in columns_at(blocks, entry))


@formula
def totals(columns: Columns) -> Vector:
    return total(columns[0]), total(columns[1]), total(columns[2])
