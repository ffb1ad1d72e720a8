"""`iterations = auto`: how far a step still is from converged.

A vertex has yet to take its Newton step, and to reach its trial if the last commit cut it short.
Over dt², that is the error of its acceleration. Each body is measured alone, weighted by mass:

    error = max(|mean error|, RMS error / 10) / (g·dt² + the RMS move that the forces made)
"""

import math
from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Floats, Ints
from almviz.solver.global_step.line_search import NewtonStep
from almviz.solver.parallel.jit import kernel
from almviz.solver.parallel.records import by_reference, sealed
from almviz.solver.settings.switches import Settings
from almviz.solver.setup.cloth import Cloth
from almviz.solver.stepping.pacing import OF_THE_MEAN, refinement
from almviz.solver.stepping.poses import Poses
from almviz.solver.vectors import add_scaled, dot, load, norm, store, sub

# The errors of single vertices cancel and die away, where that of the whole body adds up.
_VERTEX_ALLOWANCE = 10.0
_STILL = 0.5  # tolerances of g·dt². A move that is shorter than this counts as rest.


@by_reference
class ErrorScales(NamedTuple):
    """What the errors of steps of one length are measured by."""

    body: Ints  # (V,)
    shares: Floats  # (V,) of its body's free mass
    inertia: Floats  # (V,) m/dt², N/m; 0 if it is not free
    of_bodies: Floats  # (2, B) m, for the mean error and for the RMS error
    still: float  # m
    sums: Floats  # (3, B, 3) room to work in


def error_scales(cloth: Cloth, settings: Settings, fall: float, inertia: Floats) -> ErrorScales:
    """`fall` is g·dt², m.

    Below the step of a free fall, the mean's scale shrinks only as fast as dt, and the RMS error's
    not at all. So a step that does not converge is easier as two.
    """
    usual_fall = 2.0 * OF_THE_MEAN * cloth.free_sizes
    scales = ErrorScales(
        body=cloth.body,
        shares=cloth.free_shares,
        inertia=inertia,
        of_bodies=np.maximum([np.sqrt(fall * usual_fall), usual_fall], fall),
        still=_STILL * settings.tolerance * fall,
        sums=np.zeros((3, len(usual_fall), 3)),
    )
    return sealed(scales)


def step_error(
    settings: Settings,
    scales: ErrorScales,
    poses: Poses,
    cut: Ints,
    found: NewtonStep,
    *,
    has_rows: bool,
) -> tuple[float, int, bool]:
    """The largest error of a body, the vertex that has most of that, and whether it would stir.

    It would if the energy that the step has yet to lose is large beside that of the motion. Cloth
    that has nearly stopped would be kept shaking by that.
    """
    scales.sums.fill(0.0)
    error, worst, of_motion = _error(scales, poses, cut, found.step)
    # Friction is slow to give the last digits. Without rows they are cheap, so a tolerance below
    # the default then asks for up to three more.
    stricter = 1.0 if has_rows else min(max(refinement(settings), 1.0), 10.0) ** 3
    would_stir = found.work.item() > _VERTEX_ALLOWANCE * settings.tolerance * of_motion
    return stricter * error, worst, would_stir


@kernel
def _error(
    scales: ErrorScales, poses: Poses, cut: Ints, newton_step: Floats
) -> tuple[float, int, float]:
    """The last is twice the kinetic energy, J, if each vertex moved at least a little."""
    body, shares, sums, of_motion = scales.body, scales.shares, scales.sums, 0.0
    means, squares, largest = sums[0], sums[1], sums[2]
    for vertex in range(len(body)):
        trial, own, share = load(poses.trial, vertex), body[vertex], shares[vertex]
        lag = sub(trial, load(poses.anchor, vertex))
        left = add_scaled(load(newton_step, vertex), 1.0 if cut[vertex] else 0.0, lag)
        forced, square = sub(trial, load(poses.target, vertex)), share * dot(left, left)
        store(means, own, add_scaled(load(means, own), share, left))
        squares[own, 0] = squares[own, 0] + square
        squares[own, 1] = squares[own, 1] + share * dot(forced, forced)
        if square > largest[own, 0]:
            largest[own, 0], largest[own, 1] = square, vertex
        path = sub(trial, load(poses.start, vertex))
        of_motion += scales.inertia[vertex] * (dot(path, path) + scales.still * scales.still)
    error, worst, of_bodies = 0.0, 0, scales.of_bodies
    for own in range(len(means)):
        spread, move = math.sqrt(squares[own, 0]) / _VERTEX_ALLOWANCE, math.sqrt(squares[own, 1])
        mean = norm(load(means, own))
        of_body = max(mean / (of_bodies[0, own] + move), spread / (of_bodies[1, own] + move))
        if of_body > error:
            error, worst = of_body, int(largest[own, 1])
    return error, worst, of_motion
