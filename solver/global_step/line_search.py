"""Taking the global step, or as much of it as the rows allow.

A step is blind to the rows that were not pushing, and to the place where a sliding row would stick.
Along the step d, at the share t of it, the energy falls at the rate

    (1 − t)·f·d + t·Σ (J·d)ᵀB(J·d) + Σ (push(t) − push(0))·(J·d)

That takes inertia and the elements as H has them, and the rows as they really are. The sweep that
follows mends what the elements did otherwise.
"""

from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Floats
from almviz.solver.codes import Idle
from almviz.solver.contact.candidates import Candidates
from almviz.solver.contact.law import Law
from almviz.solver.contact.push import may_push, wary_push
from almviz.solver.geometry.closest import combine, load_pair
from almviz.solver.parallel.jit import as_index, called, inline
from almviz.solver.parallel.records import by_reference
from almviz.solver.stepping.poses import Poses
from almviz.solver.vectors import dot, times

# The step ends past the lowest energy, so that the rows which it has met are pushing in the next.
# The energy may rise there at this share of the rate at which it first fell.
_OVERSHOOT = 0.3
MOST_HALVINGS = 8


@by_reference
class NewtonStep(NamedTuple):
    step: Floats  # (V, 3) m
    work: Floats  # (1,) J: the unbalanced forces times the step


NO_NEWTON_STEP = NewtonStep(np.zeros((0, 3)), np.zeros(1))


@inline
def may_act(law: Law, candidates: Candidates, row: int, poses: Poses) -> bool:
    if row >= candidates.awake_end[0] or candidates.rows.idle[row] != Idle.NO.value:
        return False
    return may_push(law, candidates.rows, row, poses)


@called
def row_work(law: Law, candidates: Candidates, poses: Poses, step: Floats) -> tuple[float, float]:
    """The rows' forces along a step, in J; and how fast their blocks say that this falls."""
    work, curvature = 0.0, 0.0
    for place in range(len(candidates.by_key)):
        row, rows = as_index(candidates.by_key[place]), candidates.rows
        if may_act(law, candidates, row, poses):
            push = wary_push(law, rows, row, poses)
            move = combine(push.weights, load_pair(step, rows.vertices, row))
            work += dot(push.force, move)
            curvature += dot(times(push.block, move), move)
    return work, curvature


@inline
def narrowed(
    short: float, long: float, t: float, work: float, curvature: float, of_rows: float
) -> tuple[float, float]:
    """The shares between which the step should end. Both are t if that will do.

    `of_rows` is how much their forces along the step have grown by t.
    """
    rate = (1.0 - t) * work + t * curvature + of_rows
    if rate < -_OVERSHOOT * work:
        return short, t
    return (t, long) if rate > 0.0 and t < 1.0 else (t, t)
