"""Solids: V·[μ/2·(|F|²−3) − μ(J−1) + (λ+μ)/2·(J−1)²] for a tetrahedron of rest volume V.

This is the stable neo-Hookean energy of Smith et al. (2018) without its logarithm, and with λ
shifted so that small strains have the Lamé parameters μ and λ. With F = Σ xᵢgᵢᵀ, the gradient of
½|F|² at corner i is Σⱼ (gᵢ·gⱼ) xⱼ. J is linear in each corner, so the block is exact and definite.
"""

from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Floats, Ints
from almviz.solver.geometry.closest import load_pair
from almviz.solver.material.batches import Batches, Corners, pack_corners
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.lanes import lanes_at
from almviz.solver.parallel.records import by_reference
from almviz.solver.vectors import (
    Block,
    Vector,
    add_outer,
    add_scaled,
    cross,
    diagonal,
    dot,
    points_at,
    scale,
    sub,
)


@by_reference
class Solid(NamedTuple):
    tetrahedra: Ints  # (N, 4)
    volume: Floats  # (N,) m³ at rest; negative for one whose corners are in the mirrored order
    shape: Floats  # (N, 4, 4) gᵢ·gⱼ, 1/m²
    lame: Floats  # (N, 2) μ and λ, Pa


def build_solid(corners: Floats, tetrahedra: Ints, lame: Floats) -> Solid:
    """`corners` (N, 4, 3) are the tetrahedra's at rest."""
    sides = corners[:, 1:] - corners[:, :1]
    normals = np.cross(np.roll(sides, -1, axis=1), np.roll(sides, -2, axis=1))
    volume = (sides[:, 0] * normals[:, 0]).sum(axis=1) / 6
    g = np.concatenate([-normals.sum(axis=1, keepdims=True), normals], axis=1)
    g /= 6 * volume[:, None, None]
    shape = np.ascontiguousarray(np.einsum("tia,tja->tij", g, g))
    return Solid(tetrahedra, volume, shape, lame)


_VOLUME, _MU, _BULK, _SHAPE = range(4)  # The last is four columns: gᵢ·gⱼ, from j = i on.


def solid_corners(solid: Solid, batches: Batches) -> Corners:
    turns = np.arange(4)[:, None] ^ np.arange(4)  # This order keeps the volume's sign.
    shapes = solid.shape[:, turns[:, :1], turns].reshape(-1, 4)
    own = np.column_stack([solid.volume, solid.lame[:, 0], solid.lame.sum(axis=1)]).repeat(4, 0)
    corners = solid.tetrahedra[:, turns].reshape(-1, 4)
    return pack_corners(batches, corners, np.c_[own, shapes], [1.0] + [0.0] * 6)


@formula
def solid_corner(corners: Corners, line: int, pose: Floats, x: Vector) -> tuple[Vector, Block]:
    """The force on a tetrahedron's corner i, which is at x, and its block."""
    values = corners.values
    a = sub(points_at(pose, corners.others, line, 0), x)
    b = sub(points_at(pose, corners.others, line, 1), x)
    c = sub(points_at(pose, corners.others, line, 2), x)
    signed_volume, mu = lanes_at(values, line, _VOLUME), lanes_at(values, line, _MU)
    volume, bulk = abs(signed_volume), lanes_at(values, line, _BULK)

    stretch = scale(lanes_at(values, line, _SHAPE + 1), a)
    stretch = add_scaled(stretch, lanes_at(values, line, _SHAPE + 2), b)
    stretch = add_scaled(stretch, lanes_at(values, line, _SHAPE + 3), c)
    volume_gradient = scale(1.0 / (6.0 * signed_volume), cross(sub(c, a), sub(b, a)))
    pressure = bulk * (-dot(volume_gradient, a) - 1.0) - mu
    force = add_scaled(scale(-volume * mu, stretch), -volume * pressure, volume_gradient)
    block = diagonal(volume * mu * lanes_at(values, line, _SHAPE))
    return force, add_outer(block, volume * bulk, volume_gradient)


@formula
def solid_energy(solid: Solid, pose: Floats, t: int) -> float:
    """Return the elastic energy of tetrahedron `t`, in joules."""
    x, stretch = load_pair(pose, solid.tetrahedra, t), 0.0
    sides = sub(x[1], x[0]), sub(x[2], x[0]), sub(x[3], x[0])
    for i in range(3):
        for j in range(3):
            stretch += solid.shape[t, i + 1, j + 1] * dot(sides[i], sides[j])
    growth = dot(sides[0], cross(sides[1], sides[2])) / (6.0 * solid.volume[t]) - 1.0
    mu, bulk = solid.lame[t, 0], solid.lame[t, 0] + solid.lame[t, 1]
    density = 0.5 * mu * (stretch - 3.0) - mu * growth + 0.5 * bulk * growth * growth
    return abs(solid.volume[t]) * density
