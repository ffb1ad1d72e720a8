"""The membrane: A·[μ/2·(|F|²−2) − μ(J−1) + (λ+μ)/2·(J−1)²] for a triangle of rest area A.

With F = Σ xᵢgᵢᵀ, the gradient of ½|F|² at corner i is Σⱼ (gᵢ·gⱼ) xⱼ. With e the side opposite i,
N the cross product of two sides and n̂ its direction:

    J = |N|/2A        ∇J = n̂ × e / 2A        ∇²J = |e|²/(2A|N|) · n̂n̂ᵀ

The block is exact, except that the bracket's ∂/∂J is clamped at 0 where it multiplies ∇²J.
"""

from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Floats, Ints
from almviz.solver.material.batches import Batches, Corners, pack_corners
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.lanes import Index, Lanes, lanes_at, where
from almviz.solver.parallel.records import by_reference
from almviz.solver.vectors import (
    Block,
    Vector,
    add_outer,
    add_scaled,
    cross,
    diagonal,
    dot,
    load,
    norm,
    points_at,
    scale,
    sub,
)


@by_reference
class Membrane(NamedTuple):
    triangles: Ints  # (T, 3)
    area: Floats  # (T,) m², at rest
    shape: Floats  # (T, 3, 3) gᵢ·gⱼ, 1/m²
    stretch_stiffness: Floats  # (T,) μ, N/m
    area_stiffness: Floats  # (T,) λ, N/m


def build_membrane(corners: Floats, triangles: Ints, stretch: Floats, area: Floats) -> Membrane:
    """`corners` (T, 3, 3) are the triangles' at rest."""
    opposite = np.roll(corners, -2, axis=1) - np.roll(corners, -1, axis=1)
    twice_area = np.linalg.norm(np.cross(opposite[:, 0], opposite[:, 1]), axis=1)
    shape = np.einsum("tia,tja->tij", opposite, opposite) / twice_area[:, None, None] ** 2
    return Membrane(triangles, twice_area / 2, np.ascontiguousarray(shape), stretch, area)


_AREA, _MU, _BULK, _SHAPE = range(4)  # The last is three columns: gᵢ·gᵢ, gᵢ·gⱼ and gᵢ·gₖ.


def membrane_corners(membrane: Membrane, batches: Batches) -> Corners:
    turns = np.array([[0, 1, 2], [1, 2, 0], [2, 0, 1]])
    mu, shapes = membrane.stretch_stiffness, membrane.shape[:, turns[:, :1], turns].reshape(-1, 3)
    own = np.column_stack([membrane.area, mu, mu + membrane.area_stiffness]).repeat(3, axis=0)
    corners = membrane.triangles[:, turns].reshape(-1, 3)
    return pack_corners(batches, corners, np.c_[own, shapes], [1.0] + [0.0] * 5)


@formula
def membrane_corner(corners: Corners, line: int, pose: Floats, x: Vector) -> tuple[Vector, Block]:
    """The force on a triangle's corner i, which is at x, and its block."""
    values = corners.values
    to_j = sub(points_at(pose, corners.others, line, 0), x)
    to_k = sub(points_at(pose, corners.others, line, 1), x)
    area, mu = lanes_at(values, line, _AREA), lanes_at(values, line, _MU)
    bulk = lanes_at(values, line, _BULK)

    stretch = scale(lanes_at(values, line, _SHAPE + 1), to_j)
    stretch = add_scaled(stretch, lanes_at(values, line, _SHAPE + 2), to_k)
    force = scale(-area * mu, stretch)
    block = diagonal(area * mu * lanes_at(values, line, _SHAPE))

    normal, side = cross(to_j, to_k), sub(to_k, to_j)
    size = norm(normal)
    normal = scale(where(size > 0.0, 1.0 / size, 0.0), normal)
    area_gradient = scale(0.5 / area, cross(normal, side))
    pressure = bulk * (0.5 * size / area - 1.0) - mu
    force = add_scaled(force, -area * pressure, area_gradient)
    block = add_outer(block, area * bulk, area_gradient)
    bulge = where(pressure > 0.0, 0.5 * pressure * dot(side, side) / size, 0.0)
    return force, add_outer(block, bulge, normal)


@formula
def membrane_energy(membrane: Membrane, pose: Floats, t: Index) -> Lanes:
    """Return the elastic energy of triangle `t`, in joules."""
    a, b, c = (load(pose, membrane.triangles[t, corner]) for corner in range(3))
    u, v = sub(b, a), sub(c, a)
    shape, area, mu = membrane.shape, membrane.area[t], membrane.stretch_stiffness[t]
    stretch = shape[t, 1, 1] * dot(u, u) + 2.0 * shape[t, 1, 2] * dot(u, v)
    stretch += shape[t, 2, 2] * dot(v, v)
    growth = 0.5 * norm(cross(u, v)) / area - 1.0
    bulk = mu + membrane.area_stiffness[t]
    return area * (0.5 * mu * (stretch - 2.0) - mu * growth + 0.5 * bulk * growth * growth)
