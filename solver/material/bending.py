"""Bending: ½·k·L·(θ−θ₀)² for an interior edge of rest length L, with the block k·L·∇θ∇θᵀ.

A hinge is its edge x₀x₁ and the wing tips x₂ and x₃. A tip turns θ by its normal over its height
above the edge. The edge's ends take the opposite, shared by where the tips' feet fall.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from almviz.solver.arrays import Floats, Ints
from almviz.solver.geometry.angles import atan2
from almviz.solver.geometry.closest import Pair, load_pair
from almviz.solver.material.batches import Batches, Corners, Sums, pack_corners
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import NO, YES, inline, kernel
from almviz.solver.parallel.lanes import Index, Lanes, lanes_at, least, put_lanes, where
from almviz.solver.parallel.records import by_reference
from almviz.solver.vectors import (
    Vector,
    add_outer,
    add_scaled,
    cross,
    dot,
    norm,
    points_at,
    scale,
    sub,
)


@by_reference
class Bending(NamedTuple):
    hinges: Ints  # (H, 4)
    stiffness: Floats  # (H,) k·L, N·m
    rest_angle: Floats  # (H,) rad


class Hinges(NamedTuple):
    """A hinge reads the same from x₁, x₀, x₃, x₂. So each corner is some hinge's x₀ or x₂."""

    ends: Corners
    tips: Corners


_STIFFNESS, _REST_ANGLE = range(2)


def build_bending(rest: Floats, hinges: Ints, stiffness: Floats) -> Bending:
    length = np.linalg.norm(rest[hinges[:, 1]] - rest[hinges[:, 0]], axis=1)
    return Bending(hinges, stiffness * length, _angles(*rest[hinges.T]))


def given_bending(table: Any, strength: str) -> Bending:
    """Take the hinges that have some of this column from a table of HINGE."""
    own = table[table[strength] > 0]
    return Bending(*(own[name].copy() for name in ("vertices", strength, "rest_angle")))


def hinge_corners(bending: Bending, batches: Batches) -> Hinges:
    both = bending.hinges[:, [[0, 1, 2, 3], [1, 0, 3, 2]]].reshape(-1, 4)
    values = np.column_stack([bending.stiffness, bending.rest_angle]).repeat(2, axis=0)
    orders = ([0, 1, 2, 3], [2, 0, 1, 3])
    return Hinges(*(pack_corners(batches, both[:, own], values, [0.0, 0.0]) for own in orders))


def at_rest_in(hinges: Hinges, batches: Batches, pose: Floats, factor: float) -> Hinges:
    """The same hinges with the angles of this pose, and their stiffness times `factor`."""
    bent = Hinges(*(corners._replace(values=factor * corners.values) for corners in hinges))
    _note_angles(bent, batches, pose)
    return bent


@formula
def _note_angle(corners: Corners, line: int, pose: Floats, own: Vector, is_tip: bool) -> None:
    a, b, c = (points_at(pose, corners.others, line, k) for k in range(3))
    put_lanes(
        corners.values, line, _REST_ANGLE, _angle(where(is_tip, (a, b, own, c), (own, a, b, c)))
    )


@kernel
def _note_angles(hinges: Hinges, batches: Batches, pose: Floats) -> None:
    for batch in range(len(batches.sizes)):
        own = points_at(pose, batches.vertices, batch, 0)
        for is_tip, corners in ((NO, hinges.ends), (YES, hinges.tips)):
            for line in range(corners.offsets[batch], corners.offsets[batch + 1]):
                _note_angle(corners, line, pose, own, is_tip)


def _angles(*x: Floats) -> Floats:
    edge = x[1] - x[0]
    left, right = np.cross(edge, x[2] - x[0]), np.cross(x[3] - x[0], edge)
    sines, cosines = (np.cross(right, left) * edge).sum(axis=-1), (left * right).sum(axis=-1)
    return np.arctan2(sines, np.linalg.norm(edge, axis=-1) * cosines)


def _angle(x: Pair) -> Lanes:
    edge, first = sub(x[1], x[0]), sub(x[2], x[0])
    left, right = cross(edge, first), cross(sub(x[3], x[0]), edge)
    return atan2(norm(edge) * dot(right, first), dot(left, right))


@formula
def bending_energy(bending: Bending, pose: Floats, hinge: Index) -> Lanes:
    bend = abs(_angle(load_pair(pose, bending.hinges, hinge)) - bending.rest_angle[hinge])
    bend = least(bend, 2.0 * math.pi - bend)
    return 0.5 * bending.stiffness[hinge] * bend * bend


@formula
def _turns(
    corners: Corners, line: int, edge: Vector, first: Vector, second: Vector
) -> tuple[Lanes, Vector, Vector]:
    """θ − θ₀ within [−π, π], and ∇θ at each tip. The vectors lead from x₀ to the other three."""
    left, right, length = cross(edge, first), cross(second, edge), norm(edge)
    angle = atan2(length * dot(right, first), dot(left, right))
    bend = angle - lanes_at(corners.values, line, _REST_ANGLE)
    bend = bend - where(abs(bend) > math.pi, where(bend > 0.0, 2.0 * math.pi, -2.0 * math.pi), 0.0)
    left_size, right_size = dot(left, left), dot(right, right)
    has_wings = (left_size > 0.0) & (right_size > 0.0)
    left = scale(where(has_wings, length / left_size, 0.0), left)
    return bend, left, scale(where(has_wings, length / right_size, 0.0), right)


def _add_turn(corners: Corners, line: int, bend: Lanes, gradient: Vector, sums: Sums) -> Sums:
    k = lanes_at(corners.values, line, _STIFFNESS)
    return add_scaled(sums[0], -k * bend, gradient), add_outer(sums[1], k, gradient)


@formula
def _add_end(ends: Corners, line: int, pose: Floats, x: Vector, sums: Sums) -> Sums:
    edge, first, second = (sub(points_at(pose, ends.others, line, k), x) for k in range(3))
    bend, left, right = _turns(ends, line, edge, first, second)
    along = where(dot(edge, edge) > 0.0, 1.0 / dot(edge, edge), 0.0)
    gradient = scale(along * dot(first, edge) - 1.0, left)
    gradient = add_scaled(gradient, along * dot(second, edge) - 1.0, right)
    return _add_turn(ends, line, bend, gradient, sums)


@formula
def _add_tip(tips: Corners, line: int, pose: Floats, x: Vector, sums: Sums) -> Sums:
    origin, end, other = (points_at(pose, tips.others, line, k) for k in range(3))
    bend, gradient, _ = _turns(tips, line, sub(end, origin), sub(x, origin), sub(other, origin))
    return _add_turn(tips, line, bend, gradient, sums)


@inline
def add_hinges(hinges: Hinges, batch: int, pose: Floats, x: Vector, sums: Sums) -> Sums:
    """Add the forces on a batch's vertices, which are at x, and their blocks."""
    ends, tips = hinges
    for line in range(ends.offsets[batch], ends.offsets[batch + 1]):
        sums = _add_end(ends, line, pose, x, sums)
    for line in range(tips.offsets[batch], tips.offsets[batch + 1]):
        sums = _add_tip(tips, line, pose, x, sums)
    return sums
