"""How far each triangle and tetrahedron is from its rest shape. It needs no materials."""

import math

import numpy as np

from almviz.solver.arrays import Floats, Ints
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import inline, kernel
from almviz.solver.vectors import Vector, cross, dot, load, norm, scale, sub


def strains(triangles: Ints, rest: Floats, pose: Floats) -> Floats:
    """Each triangle's larger principal stretch, less 1. It is NaN if it has no area at rest.

    Here and below, `rest` has the corners of each element.
    """
    values = np.empty(len(triangles))
    _strains(triangles, rest, pose, values)
    return values


def volume_ratios(tetrahedra: Ints, rest: Floats, pose: Floats) -> Floats:
    """Each tetrahedron's volume over its rest volume, which is negative if it is inside out."""
    values = np.empty(len(tetrahedra))
    _volume_ratios(tetrahedra, rest, pose, values)
    return values


@formula
def _side(elements: Ints, element: int, corner: int, pose: Floats) -> Vector:
    return sub(load(pose, elements[element, corner]), load(pose, elements[element, 0]))


@inline
def _rest_side(rest: Floats, element: int, corner: int) -> Vector:
    return sub(load(rest[element], corner), load(rest[element], 0))


@kernel
def _strains(triangles: Ints, rest: Floats, pose: Floats, out: Floats) -> None:
    for t in range(len(triangles)):
        a, b = _rest_side(rest, t, 1), _rest_side(rest, t, 2)
        p, q = _side(triangles, t, 1, pose), _side(triangles, t, 2, pose)
        # u and v are the images of two unit vectors at right angles: along a, and across it.
        length = norm(a)
        u = scale(1.0 / length, p)
        v = scale(length / norm(cross(a, b)), sub(q, scale(dot(a, b) / length, u)))
        mean, half_difference = 0.5 * (dot(u, u) + dot(v, v)), 0.5 * (dot(u, u) - dot(v, v))
        stretch = math.sqrt(mean + math.sqrt(half_difference * half_difference + dot(u, v) ** 2))
        out[t] = stretch - 1.0 if stretch < math.inf else math.nan


@kernel
def _volume_ratios(tetrahedra: Ints, rest: Floats, pose: Floats, out: Floats) -> None:
    for t in range(len(tetrahedra)):
        base = cross(_side(tetrahedra, t, 1, pose), _side(tetrahedra, t, 2, pose))
        rest_base = cross(_rest_side(rest, t, 1), _rest_side(rest, t, 2))
        out[t] = dot(base, _side(tetrahedra, t, 3, pose)) / dot(rest_base, _rest_side(rest, t, 3))
