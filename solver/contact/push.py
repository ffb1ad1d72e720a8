"""One row at the trial. Sweeps, dual updates and the numbers shown to users all come from here."""

import math
from typing import NamedTuple

from almviz.solver.arrays import Floats
from almviz.solver.codes import Idle, Regime
from almviz.solver.contact.law import (
    RELEASED,
    Law,
    Response,
    Terms,
    alm_response,
    friction_response,
    penalty_response,
    plugin_response,
    smooth_friction_response,
    terms_of,
)
from almviz.solver.contact.metric import metric
from almviz.solver.contact.planes import clearance
from almviz.solver.contact.rows import Rows, is_of_shape
from almviz.solver.geometry.closest import Weights, combine, load_pair, witness_weights
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import called
from almviz.solver.parallel.lanes import Index, Mask, either, is_not, least, where
from almviz.solver.stepping.poses import Poses
from almviz.solver.vectors import (
    ZERO,
    ZERO_BLOCK,
    Block,
    Vector,
    add_outer,
    dot,
    load,
    norm,
    scale,
    store,
    sub,
)

_ON_THE_CONE = 1.0 - 1e-9  # A clamped λₜ is friction·λ long, but for rounding.


class Push(NamedTuple):
    """Vertex i gets the force bᵢ·force and the block bᵢ²·block."""

    weights: Weights
    response: Response
    damping: float  # N, along the same direction as the response
    drag: Vector  # the new λₜ, N; friction is its opposite
    force: Vector  # N
    block: Block  # N/m


_NO_PUSH = Push((0.0, 0.0, 0.0, 0.0), RELEASED, 0.0, ZERO, ZERO, ZERO_BLOCK)


def closest_direction(between: Vector, n: Vector) -> tuple[float, Vector]:
    """The gap |P − w| and d. Both change sign once the pair has passed through its plane."""
    length = norm(between)
    gap = where(dot(between, n) < 0.0, -length, length)
    return where(length == 0.0, (0.0, n), (gap, scale(1.0 / gap, between)))


@formula
def may_push(law: Law, rows: Rows, row: Index, poses: Poses) -> Mask:
    """A quick test. Any other row has no multiplier, and is released wherever its witness is."""
    margin, x = terms_of(law, rows, row).margin, load_pair(poses.trial, rows.vertices, row)
    room = clearance(rows.split[row], load(rows.normal, row), x)
    return (rows.multiplier[row] != 0.0) | is_not(room >= margin)


Witness = tuple[Weights, Vector]  # b, and P − w in m


@formula
def witness_of(rows: Rows, row: Index, pose: Floats, split: int | None = None) -> Witness:
    """A caller that knows the rows' `split` spares looking it up."""
    x = load_pair(pose, rows.vertices, row)
    b = witness_weights(rows.split[row] if split is None else split, x)
    return b, combine(b, x)


class _Press(NamedTuple):
    """A row with neither damping nor friction."""

    acts: Mask
    terms: Terms
    gap: float  # m, along e
    e: Vector  # the direction of the force
    response: Response


def _press(law: Law, rows: Rows, row: Index, between: Vector, along_normal: bool) -> _Press:
    # A shape's one triangle stands for its surface, so d would lean as soon as the vertex left it.
    terms, along_normal = terms_of(law, rows, row), along_normal | is_of_shape(rows, row)
    n = load(rows.normal, row)
    gap, e = either(
        along_normal, lambda: (dot(n, between), n), lambda: closest_direction(between, n)
    )
    response = either(
        law.has_multipliers,
        lambda: alm_response(terms, gap, rows.multiplier[row], metric(terms, rows, row)),
        lambda: either(
            law.own_force != 0,
            lambda: plugin_response(law.own_force, terms, gap),
            lambda: penalty_response(terms, gap),
        ),
    )
    acts = (rows.idle[row] == Idle.NO) & (response.regime != Regime.RELEASED)
    return _Press(acts, terms, gap, e, response)


def pushes(law: Law, rows: Rows, row: Index, between: Vector) -> Mask:
    return _press(law, rows, row, between, law.along_normal).acts


@called
def wary_push(law: Law, rows: Rows, row: int, poses: Poses) -> Push:
    """The push for a step that moves a whole piece, and so goes far if friction misleads it.

    The guess presses a sliding piece in, and the step is about to undo that. So a row that slid at
    its last dual update rubs with no more than the load that it had then. Once the multipliers have
    converged, the force is the sweeps' own.
    """
    return _wary_push(law, rows, row, poses)


@formula
def _wary_push(law: Law, rows: Rows, row: int, poses: Poses) -> Push:
    last_load, last_drag = rows.multiplier[row], norm(load(rows.multiplier_tangent, row))
    slid = last_drag > _ON_THE_CONE * terms_of(law, rows, row).friction * last_load
    witness, most_load = witness_of(rows, row, poses.trial), where(slid, last_load, math.inf)
    return push_at(law, rows, row, poses, witness, law.along_normal, most_load)


def push_at(
    law: Law,
    rows: Rows,
    row: Index,
    poses: Poses,
    witness: Witness,
    along_normal: bool,
    wary_load: float | None = None,
) -> Push:
    b, between = witness
    acts, terms, gap, e, response = _press(law, rows, row, between, along_normal)

    def resistance() -> tuple[float, float, Vector, Block]:
        slip = sub(between, combine(b, load_pair(poses.start, rows.vertices, row)))
        closing_speed = -dot(e, slip) / law.dt
        damper = where((gap < terms.margin) & (closing_speed > 0.0), terms.damping, 0.0)
        pressed = response.force if wary_load is None else least(response.force, wary_load)
        limit, old_drag = terms.friction * pressed, load(rows.multiplier_tangent, row)
        trust = law.trust_in_slip if wary_load is None else None
        friction = either(
            terms.slip > 0.0,
            lambda: smooth_friction_response(slip, e, limit, terms.slip),
            lambda: friction_response(old_drag, rows.rho_tangent[row], slip, e, limit, trust),
        )
        damping = where(damper > 0.0, (damper * closing_speed, damper / law.dt), (0.0, 0.0))
        return *damping, *where(limit > 0.0, friction, (ZERO, ZERO_BLOCK))

    damping, damper_stiffness, drag, block = either(
        (terms.damping > 0.0) | (terms.friction > 0.0),
        resistance,
        lambda: (0.0, 0.0, ZERO, ZERO_BLOCK),
    )
    force = sub(scale(response.force + damping, e), drag)
    block = add_outer(block, response.stiffness + damper_stiffness, e)
    return where(acts, Push(b, response, damping, drag, force, block), _NO_PUSH)


@formula
def keep_push(rows: Rows, row: Index, push: Push) -> None:
    """The dual update. Damping stays out of λ, where it would grow by a factor of 1 + K/ρ."""
    rows.multiplier[row] = push.response.force
    store(rows.multiplier_tangent, row, push.drag)
