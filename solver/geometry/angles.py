"""The angle of a direction in the plane, for lanes. The system's atan2 takes only one number."""

import math

from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.lanes import Lanes, where

_TAN_EIGHTH = math.tan(math.pi / 8)
# atan(t) = t + t³·P(t²) for |t| ≤ tan(π/8), to 1e-17: Taylor's series, with Chebyshev's economy.
_P = (
    -0.3333333333333333,
    0.19999999999995643,
    -0.14285714284690054,
    0.11111111016993042,
    -0.09090904643318888,
    0.07692184597340589,
    -0.06664529928267209,
    0.05858299254810951,
    -0.05086189029096255,
    0.03925178980948389,
    -0.019200190093057356,
)


def _small_atan(t: Lanes) -> Lanes:
    """Terms are summed in pairs, so that few wait for one another."""
    z = t * t
    z2 = z * z
    z4 = z2 * z2
    low = (_P[0] + _P[1] * z) + (_P[2] + _P[3] * z) * z2
    middle = (_P[4] + _P[5] * z) + (_P[6] + _P[7] * z) * z2
    high = (_P[8] + _P[9] * z) + _P[10] * z2
    return t + t * z * (low + (middle + high * z4) * z4)


@formula
def atan2(y: Lanes, x: Lanes) -> Lanes:
    """From −π to π, and 0 at the origin."""
    is_steep = abs(y) > abs(x)
    rise, run = where(is_steep, abs(x), abs(y)), where(is_steep, abs(y), abs(x))
    is_wide = rise > _TAN_EIGHTH * run  # Then it is measured from the diagonal.
    t = where(is_wide, rise - run, rise) / where(is_wide, rise + run, run)
    angle = where(run > 0.0, _small_atan(t), 0.0) + where(is_wide, 0.25 * math.pi, 0.0)
    angle = where(is_steep, 0.5 * math.pi - angle, angle)
    angle = where(x < 0.0, math.pi - angle, angle)
    return where(y < 0.0, -angle, angle)
