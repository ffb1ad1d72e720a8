"""Rows written out in full, for people to read. The step itself never reads these."""

from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.contact.law import Law
from solver.contact.metric import metric
from solver.contact.push import closest_direction, row_push
from solver.contact.rows import Rows
from solver.geometry.closest import combine, load_pair, witness_weights
from solver.jit import kernel
from solver.poses import Poses
from solver.vectors import add_scaled, dot, load, scale, store


class Geometry(NamedTuple):
    """The rows at one pose."""

    pose: Floats  # (V, 3) m
    weights: Floats  # (R, 4) b
    normal: Floats  # (R, 3) n; zero with no separator
    direction: Floats  # (R, 3) d
    gap_normal: Floats  # (R,) m
    gap_direction: Floats  # (R,) m


class Forces(NamedTuple):
    """The rows at one dual update. Forces are in N; vertex i feels bᵢ times a vector."""

    regime: Ints  # (R,) Regime
    incoming: Floats  # (R,) λ before the update
    normal: Floats  # (R,) f, which λ becomes
    carried: Floats  # (R,) the part of f that is old multiplier
    damping: Floats  # (R,)
    friction: Floats  # (R, 3)
    total: Floats  # (R, 3) what acted
    total_other: Floats  # (R, 3) what the other force_direction gives from the same multipliers
    on_vertices: Floats  # (V, 3) the sum of bᵢ·total


def read_geometry(rows: Rows, pose: Floats) -> Geometry:
    count = len(rows.keys)
    geometry = Geometry(
        pose=pose.copy(),
        weights=np.empty((count, 4)),
        normal=rows.normal.copy(),
        direction=np.empty((count, 3)),
        gap_normal=np.empty(count),
        gap_direction=np.empty(count),
    )
    _read_geometry(rows, geometry)
    return geometry


@kernel
def _read_geometry(rows: Rows, out: Geometry) -> None:
    for row in range(len(rows.keys)):
        x, n = load_pair(out.pose, rows.vertices, row), load(rows.normal, row)
        b = witness_weights(rows.split[row], x)
        between = combine(b, x)
        out.gap_normal[row] = dot(n, between)
        out.gap_direction[row], d = closest_direction(between, n)
        store(out.direction, row, d)
        for slot in range(4):
            out.weights[row, slot] = b[slot]


def read_metric(law: Law, rows: Rows) -> Floats:
    """ρ of each row, N/m."""
    rho = np.empty(len(rows.keys))
    _read_metric(law, rows, rho)
    return rho


@kernel
def _read_metric(law: Law, rows: Rows, out: Floats) -> None:
    for row in range(len(rows.keys)):
        out[row] = metric(law, rows, row)


def read_forces(law: Law, rows: Rows, poses: Poses) -> Forces:
    """What a dual update would apply now."""
    count = len(rows.keys)
    forces = Forces(
        regime=np.empty(count, np.int8),
        incoming=rows.multiplier.copy(),
        normal=np.empty(count),
        carried=np.empty(count),
        damping=np.empty(count),
        friction=np.empty((count, 3)),
        total=np.empty((count, 3)),
        total_other=np.empty((count, 3)),
        on_vertices=np.zeros_like(poses.trial),
    )
    _read_forces(law, rows, poses, forces)
    return forces


@kernel
def _read_forces(law: Law, rows: Rows, poses: Poses, out: Forces) -> None:
    for row in range(len(rows.keys)):
        push = row_push(law, rows, row, poses, law.along_normal)
        out.regime[row] = push.response.regime.value
        out.normal[row] = push.response.force
        out.carried[row] = push.response.carried
        out.damping[row] = push.damping
        store(out.friction, row, scale(-1.0, push.drag))
        store(out.total, row, push.force)
        store(out.total_other, row, row_push(law, rows, row, poses, not law.along_normal).force)
        for slot in range(4):
            vertex = rows.vertices[row, slot]
            felt = add_scaled(load(out.on_vertices, vertex), push.weights[slot], push.force)
            store(out.on_vertices, vertex, felt)
