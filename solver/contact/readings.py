"""Rows written out in full, for people to read. The step itself never reads these."""

import math
from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.codes import Idle
from almviz.solver.contact.law import Law, terms_of
from almviz.solver.contact.metric import metric
from almviz.solver.contact.push import Push, closest_direction, witness_of
from almviz.solver.contact.row_fields import (
    CodePerRow,
    PerAxis,
    PerCorner,
    PerRow,
    blank_columns,
    row_fields,
)
from almviz.solver.contact.rows import ASLEEP, Rows
from almviz.solver.contact.sieve import sift, sifted_push
from almviz.solver.contact.truncation import plane_level
from almviz.solver.geometry.angles import atan2
from almviz.solver.geometry.closest import corners_of
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import NO, as_index, inline, kernel
from almviz.solver.parallel.jobs import team_kernel
from almviz.solver.parallel.lanes import WIDTH, Index, Lanes, in_lane, quad_from, quads_of, where
from almviz.solver.parallel.member import ROWS, Member, part, parts
from almviz.solver.parallel.records import by_reference
from almviz.solver.parallel.team import SOLO, Team
from almviz.solver.stepping.poses import Poses
from almviz.solver.vectors import ZERO, Vector, add_scaled, cross, dot, load, norm, store, sub


@by_reference
class Geometry(NamedTuple):
    """The rows at one pose. What depends on n is NaN for a row that has none."""

    pose: Floats  # (V, 3) m
    weights: PerCorner  # b
    normal: PerAxis  # n
    direction: PerAxis  # d
    gap_normal: PerRow  # m
    gap_direction: PerRow  # m
    tilt_normal: PerRow  # the angle between its line and the vertical, 0° to 90°
    tilt_direction: PerRow


@by_reference
class Forces(NamedTuple):
    """The rows at one dual update. Forces are in N; vertex i feels bᵢ times a vector."""

    regime: CodePerRow  # Regime
    incoming: PerRow  # λ before the update
    normal: PerRow  # f, which λ becomes
    carried: PerRow  # the part of f that is old multiplier
    damping: PerRow
    friction: PerAxis
    total: PerAxis  # what acted
    total_other: PerAxis  # what the other force_direction gives from the same multipliers
    on_vertices: Floats  # (V, 3) the sum of bᵢ·total


FORCE_FIELDS = row_fields(Forces)
_UNKNOWN = (math.nan,) * 3
_GEOMETRY_FIELDS = row_fields(Geometry)


def read_geometry(
    rows: Rows,
    pose: Floats,
    up: Vector = (0.0, 0.0, 1.0),
    planeless: Flags | None = None,
    team: Team = SOLO,
) -> Geometry:
    """`planeless` rows have no n. By default they are those with no separator."""
    if planeless is None:
        planeless = rows.idle == Idle.NO_SEPARATOR.value
    geometry = Geometry(pose.copy(), **blank_columns(_GEOMETRY_FIELDS, len(rows.keys), np.empty))
    team.run(len(rows.keys), _read_geometry, rows, up, planeless, geometry)
    return geometry


def tilt_of(line: Vector, up: Vector) -> Lanes:
    across, along = norm(cross(line, up)), abs(dot(line, up))
    return where(across + along > 0.0, math.degrees(1.0) * atan2(across, along), math.nan)


@formula
def _write_witness(rows: Rows, row: Index, planeless: Flags, out: Geometry) -> None:
    (b, between), n = witness_of(rows, row, out.pose), load(rows.normal, row)
    gap, d = closest_direction(between, n)
    n = where(planeless[row], _UNKNOWN, n)
    out.gap_normal[row], out.gap_direction[row] = dot(n, between), gap
    store(out.normal, row, n)
    store(out.direction, row, where(gap == 0.0, n, d))
    for slot in range(4):
        out.weights.flat[4 * row + slot] = b[slot]


@formula
def _write_tilt(lines: Floats, row: Index, up: Vector, out: Floats) -> None:
    out[row] = tilt_of(load(lines, row), up)


@team_kernel
def _read_geometry(me: Member, rows: Rows, up: Vector, planeless: Flags, out: Geometry) -> None:
    for start in parts(me, len(planeless), ROWS):
        end = min(start + ROWS, len(planeless))
        for first in range(start, end, WIDTH):
            _write_witness(rows, quad_from(first, end), planeless, out)
        for lines, tilts in ((out.normal, out.tilt_normal), (out.direction, out.tilt_direction)):
            for first in range(start, end, WIDTH):
                _write_tilt(lines, quad_from(first, end), up, tilts)


def read_metric(law: Law, rows: Rows) -> Floats:
    """ρ of each row, N/m."""
    rho = np.empty(len(rows.keys))
    _read_metric(law, rows, rho)
    return rho


@kernel
def _read_metric(law: Law, rows: Rows, out: Floats) -> None:
    for row in range(len(rows.keys)):
        out[row] = metric(terms_of(law, rows, row), rows, row)


def read_plane_levels(law: Law, rows: Rows, poses: Poses) -> Floats:
    """Where a commit would now place each row's plane: the x with n·x = level, m."""
    levels = np.empty(len(rows.keys))
    _read_plane_levels(law, rows, poses, levels)
    return levels


@kernel
def _read_plane_levels(law: Law, rows: Rows, poses: Poses, out: Floats) -> None:
    for row in range(len(rows.keys)):
        out[row] = plane_level(law, rows, row, poses)


def read_forces(law: Law, rows: Rows, poses: Poses, team: Team = SOLO) -> Forces:
    """What a dual update would apply now."""
    return read_forces_of(law, rows, np.arange(len(rows.keys), dtype=np.uint32), poses, 2, team)


def read_forces_of(
    law: Law, rows: Rows, chosen: Ints, poses: Poses, ways: int, team: Team
) -> Forces:
    """Those of the chosen rows that are awake, summed in that order.

    `ways` is 2 to fill in `total_other` too, and 1 to leave it at zero.
    """
    columns = blank_columns(FORCE_FIELDS, len(rows.multiplier))
    columns["incoming"] = rows.multiplier
    forces = Forces(**columns, on_vertices=np.zeros_like(poses.trial))
    laws = (law, law._replace(along_normal=not law.along_normal))
    team.run((ways - 1) * len(chosen) // 2, _read_forces, laws, ways, rows, chosen, poses, forces)
    return forces


@team_kernel
def _read_forces(
    me: Member,
    laws: tuple[Law, Law],
    ways: int,
    rows: Rows,
    chosen: Ints,
    poses: Poses,
    out: Forces,
) -> None:
    """One member sums all that acted. Another may take the other direction."""
    for way in parts(me, ways, 1):
        _write_forces(me, laws[way], rows, chosen, poses, way > 0, out)


@inline
def _write_forces(
    me: Member, law: Law, rows: Rows, chosen: Ints, poses: Poses, is_other: bool, out: Forces
) -> None:
    for start in range(0, len(chosen), ROWS):
        awake = as_index(0)
        for number in part(start, len(chosen), ROWS):
            me.queue[awake] = 4 * as_index(chosen[number])
            awake += rows.idle[chosen[number]] != ASLEEP
        count = sift(me, law, rows, poses, awake, NO)
        for first in quads_of(me.queue, count):
            pushes = sifted_push(me, law, rows, poses, first)
            for lane in range(min(count - first, WIDTH)):
                place, push = in_lane(pushes, lane)
                if is_other:
                    store(out.total_other, place >> 2, push.force)
                else:
                    _write_force(rows, place >> 2, push, out)


@formula
def _write_force(rows: Rows, row: int, push: Push, out: Forces) -> None:
    out.regime[row], out.normal[row], _, out.carried[row] = push.response
    out.damping[row] = push.damping
    store(out.total, row, push.force)
    store(out.friction, row, sub(ZERO, push.drag))
    for vertex, b in zip(corners_of(rows.vertices, row), push.weights, strict=True):
        store(out.on_vertices, vertex, add_scaled(load(out.on_vertices, vertex), b, push.force))
