"""How often a point goes through a triangle, while all four points move in straight lines."""

import math

from almviz.solver.geometry.closest import Pair
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import called, inline
from almviz.solver.vectors import add, add_scaled, cross, dot, sub

_BISECTIONS = 50

Cubic = tuple[float, float, float, float]  # Bernstein coefficients


@formula
def _volume_cubic(first: Pair, last: Pair) -> Cubic:
    """Six times the signed volume of a point and a triangle, from the first pose to the last."""
    (p, b, c), (q, e, f) = ([sub(x[k], x[1]) for k in (0, 2, 3)] for x in (first, last))
    early, mixed, late = cross(b, c), add(cross(b, f), cross(e, c)), cross(e, f)
    inner = (dot(p, mixed) + dot(q, early)) / 3.0, (dot(q, mixed) + dot(p, late)) / 3.0
    return dot(p, early), inner[0], inner[1], dot(q, late)


@formula
def _is_above(f: Cubic, t: float) -> bool:
    s = 1.0 - t
    return s * s * (s * f[0] + 3.0 * t * f[1]) + t * t * (3.0 * s * f[2] + t * f[3]) > 0.0


@inline
def _turning_times(f: Cubic) -> tuple[float, float, float]:
    """The ends of three stretches of [0, 1], in each of which the cubic only rises or falls."""
    a, b, c = f[3] - 3.0 * f[2] + 3.0 * f[1] - f[0], f[2] - 2.0 * f[1] + f[0], f[1] - f[0]
    if not b * b > a * c:
        return 0.0, 0.0, 1.0
    q = -b - math.copysign(math.sqrt(b * b - a * c), b)
    first, second = min(max(c / q, 0.0), 1.0), min(max(q / a, 0.0), 1.0) if a else 1.0
    return min(first, second), max(first, second), 1.0


@formula
def _is_within_sides(first: Pair, last: Pair, t: float) -> bool:
    p, *corners = (add_scaled(x, t, sub(y, x)) for x, y in zip(first, last, strict=True))
    a, b, c = (sub(corner, p) for corner in corners)
    normal = cross(sub(b, a), sub(c, a))
    u, v, w = (dot(cross(x, y), normal) for x, y in ((b, c), (c, a), (a, b)))
    return (u > 0.0) & (v > 0.0) & (w > 0.0)


@called
def count_hits(first: Pair, last: Pair) -> int:
    """Count the times that a point goes through a triangle."""
    f = _volume_cubic(first, last)
    if min(f) > 0.0 or max(f) <= 0.0:
        return 0
    count, start = 0, 0.0
    for end in _turning_times(f):
        low, high, is_above = start, end, _is_above(f, start)
        if is_above != _is_above(f, end):
            for _ in range(_BISECTIONS):
                middle = 0.5 * (low + high)
                low, high = (middle, high) if _is_above(f, middle) == is_above else (low, middle)
            count += _is_within_sides(first, last, high)
        start = end
    return count
