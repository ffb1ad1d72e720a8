"""As much of each row as a frame's measures need, which is far less than a person reads."""

from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Floats, Ints
from almviz.solver.codes import Idle, Regime
from almviz.solver.contact.push import closest_direction, witness_of
from almviz.solver.contact.readings import Forces, tilt_of
from almviz.solver.contact.rows import ASLEEP, Rows, is_of_shape
from almviz.solver.contact.totals import RowColumns
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import called
from almviz.solver.parallel.jobs import team_kernel
from almviz.solver.parallel.lanes import WIDTH, Index, quad_from, where
from almviz.solver.parallel.member import ROWS, Member, parts
from almviz.solver.parallel.records import by_reference
from almviz.solver.parallel.team import Team
from almviz.solver.stepping.poses import Poses
from almviz.solver.vectors import ZERO, Vector, load, unit


@by_reference
class Surveyed(NamedTuple):
    """The rows as they were applied. Only the awake ones need have planes and forces."""

    rows: Rows
    chosen: Ints  # in key order
    poses: Poses
    forces: Forces
    end: Floats  # (V, 3) m: the anchor after the last commit
    up: Vector


def survey(source: Surveyed, team: Team) -> tuple[RowColumns, Floats]:
    """Also returns each row's f, N. A row that sleeps is not told apart as idle."""
    count = len(source.chosen)
    columns = RowColumns(
        np.empty((count, 4), np.int32),
        *(np.empty(count, kind) for kind in (np.int8, np.int8, bool, bool, float, float, float)),
    )
    team.run(count, _survey, source, columns, force := np.empty(count))
    return columns, force


@formula
def _write_as_applied(
    source: Surveyed, place: Index, at_anchor: Vector, at_trial: Vector, out: RowColumns
) -> None:
    rows, row = source.rows, source.chosen[place]
    is_awake = rows.idle[row] != ASLEEP
    n = where(is_awake, load(rows.normal, where(is_awake, row, 0)), unit(at_anchor))
    out.tilt_normal[place] = tilt_of(n, source.up)
    out.tilt_direction[place] = tilt_of(closest_direction(at_trial, n)[1], source.up)


@formula
def _write_gap(source: Surveyed, place: Index, at_end: Vector, out: RowColumns) -> None:
    """At the anchor, only a rigid shape can be passed through."""
    rows, row = source.rows, source.chosen[place]
    is_shape = is_of_shape(rows, row)
    n = where(is_shape, load(rows.normal, where(is_shape, row, 0)), ZERO)
    out.gap[place] = closest_direction(at_end, n)[0]


@formula
def _write_state(source: Surveyed, place: int, out: RowColumns, force: Floats) -> None:
    rows, forces, row = source.rows, source.forces, source.chosen[place]
    for slot in range(4):
        out.vertices.flat[4 * place + slot] = rows.vertices.flat[4 * row + slot]
    is_awake = rows.idle[row] != ASLEEP
    own = where(is_awake, row, 0)
    out.kind[place], out.idle[place] = rows.split[row], where(is_awake, rows.idle[row], Idle.NO)
    force[place] = f = where(is_awake, forces.normal[own], 0.0)
    out.loaded[place], out.at_wall[place] = f > 0.0, is_awake & (forces.regime[own] == Regime.WALL)


@called
def _between(source: Surveyed, first: int, pose: Floats) -> Vector:
    return witness_of(source.rows, _rows_from(source.chosen, first), pose)[1]


@formula
def _rows_from(chosen: Ints, first: int) -> Index:
    return chosen[quad_from(first, chosen.shape[0])]


@team_kernel
def _survey(me: Member, source: Surveyed, out: RowColumns, force: Floats) -> None:
    for start in parts(me, len(force), ROWS):
        for first in range(start, min(start + ROWS, len(force)), WIDTH):
            place, at_anchor = (
                quad_from(first, len(force)),
                _between(source, first, source.poses.anchor),
            )
            _write_as_applied(
                source, place, at_anchor, _between(source, first, source.poses.trial), out
            )
            _write_gap(source, place, _between(source, first, source.end), out)
        for row in range(start, min(start + ROWS, len(force))):
            _write_state(source, row, out, force)
