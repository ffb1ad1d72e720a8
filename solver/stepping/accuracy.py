"""`iterations = auto`: how far a step still is from converged.

A vertex has yet to take its Newton step, and to reach its trial if the last commit cut it short.
Over dt², that is the error of its acceleration. Each body is measured alone, weighted by mass:

    error = max(|mean error|, RMS error / 10) / (g·dt² + the RMS move that the forces made)
"""

import math

import numpy as np

from almviz.solver.arrays import Floats, Ints
from almviz.solver.global_step.line_search import NewtonStep
from almviz.solver.parallel.jit import kernel
from almviz.solver.settings.switches import Settings
from almviz.solver.setup.cloth import Cloth
from almviz.solver.stepping.pacing import OF_THE_MEAN, refinement
from almviz.solver.stepping.poses import Poses
from almviz.solver.vectors import add_scaled, dot, load, norm, store, sub

# The errors of single vertices cancel and die away, where that of the whole body adds up.
_VERTEX_ALLOWANCE = 10.0
_STILL = 0.5  # tolerances of g·dt². A move that is shorter than this counts as rest.


def step_error(
    cloth: Cloth,
    settings: Settings,
    fall: float,
    poses: Poses,
    cut: Ints,
    found: NewtonStep,
    *,
    has_rows: bool,
) -> tuple[float, int]:
    """The largest error of a body, and the vertex that has most of that. `fall` is g·dt², m.

    Below the step of a free fall, the mean's scale shrinks only as fast as dt, and the RMS error's
    not at all. So a step that does not converge is easier as two.
    """
    usual_fall = 2.0 * OF_THE_MEAN * cloth.free_sizes
    scales = np.maximum([np.sqrt(fall * usual_fall), usual_fall], fall)
    sums = np.zeros((3, len(usual_fall), 3))
    error, worst = _error(cloth.body, cloth.free_shares, scales, poses, cut, found.step, sums)
    # Friction is slow to give the last digits. Without rows they are cheap, so a tolerance below
    # the default then asks for up to three more.
    stricter = 1.0 if has_rows else min(max(refinement(settings), 1.0), 10.0) ** 3
    return stricter * error, worst


def would_stir(
    settings: Settings, fall: float, inertia: Floats, poses: Poses, found: NewtonStep
) -> bool:
    """Whether the energy that a step has yet to lose is large beside that of the motion.

    Cloth that has nearly stopped would be kept shaking by it. `inertia` (V,) is m/dt², N/m.
    """
    move = poses.trial - poses.start
    squares = np.einsum("va,va->v", move, move) + (_STILL * settings.tolerance * fall) ** 2
    return bool(found.work[0] > _VERTEX_ALLOWANCE * settings.tolerance * (inertia * squares).sum())


@kernel
def _error(
    body: Ints,
    shares: Floats,
    scales: Floats,
    poses: Poses,
    cut: Ints,
    newton_step: Floats,
    sums: Floats,
) -> tuple[float, int]:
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
    error, worst = 0.0, 0
    for own in range(len(means)):
        spread, move = math.sqrt(squares[own, 0]) / _VERTEX_ALLOWANCE, math.sqrt(squares[own, 1])
        mean = norm(load(means, own))
        of_body = max(mean / (scales[0, own] + move), spread / (scales[1, own] + move))
        if of_body > error:
            error, worst = of_body, int(largest[own, 1])
    return error, worst
