"""`rho_shared`: a vertex's support is shared out among its rows.

All of a vertex's rows update their multipliers at once, each as if it were alone, so together they
overshoot. With N = max(1, Σ|b|) over its rows that may carry force, the metric takes S/N for S.
"""

import numpy as np

from almviz.solver.arrays import Floats
from almviz.solver.contact.candidates import is_one_row
from almviz.solver.contact.law import Law
from almviz.solver.contact.planes import is_parallel
from almviz.solver.contact.repeats import Surroundings, is_repeat
from almviz.solver.geometry.closest import EDGE_EDGE, load_pair, witness_weights
from almviz.solver.parallel.jit import as_index, inline
from almviz.solver.parallel.jobs import team_kernel
from almviz.solver.parallel.member import ROWS, Member, barrier, part, parts
from almviz.solver.parallel.team import Team


def count_sharers(law: Law, around: Surroundings, team: Team) -> Floats:
    """Return N for each vertex, at the pose of a detection."""
    count, totals = len(around.candidates.keys), np.zeros(len(around.anchor))
    team.run(count, _sum_weights, law, around, np.zeros((count, 4)), totals)
    return np.maximum(totals, 1.0)


@inline
def _weigh(law: Law, around: Surroundings, row: int, weights: Floats) -> None:
    rows = around.candidates.rows
    if not is_one_row(around.candidates, as_index(row), around.origin, law.reach):
        return
    x = load_pair(around.anchor, rows.vertices, row)
    if rows.split[row] == EDGE_EDGE and is_parallel(law, x):
        return
    if law.hides_repeats and is_repeat(law, around, rows, as_index(row)):
        return
    b = witness_weights(rows.split[row], x)
    for slot in range(4):
        weights[row, slot] = abs(b[slot])


@team_kernel
def _sum_weights(me: Member, law: Law, around: Surroundings, weights: Floats, out: Floats) -> None:
    for first in parts(me, len(weights), ROWS):
        for row in part(first, len(weights), ROWS):
            _weigh(law, around, row, weights)
    barrier(me)
    if me.rank == 0:
        for row in around.candidates.by_key:
            for slot in range(4):
                out[around.candidates.rows.vertices[row, slot]] += weights[row, slot]
