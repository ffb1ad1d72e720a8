"""Writing down what a step holds, as the parts of a frame."""

import numpy as np

from almviz.core.frames.frame import Balance
from almviz.core.frames.rows import Moment, Origin, RowGeometry, RowSet
from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Flags, Floats
from almviz.solver.codes import Idle
from almviz.solver.contact.readings import Forces, read_geometry, read_metric
from almviz.solver.contact.rows import Rows
from almviz.solver.parallel.team import SOLO, Team
from almviz.solver.step import Snapshot, Step
from almviz.solver.sweep import Reading
from almviz.solver.switches import Contact


def read_rows(
    scene: Scene,
    step: Step,
    applied: Snapshot | None = None,
    forces: Forces | None = None,
    moment: Moment = Moment.APPLIED,
) -> RowSet:
    """The rows are those of `applied`. A later redetection may have changed the step's own."""
    now = step.snapshot().rows
    if applied and not np.array_equal(now.keys, applied.rows.keys):
        now = step.rows_at_anchor(applied.rows, now)
    at_anchor = row_geometry(scene, Moment.ANCHOR, now, step.poses.anchor, team=step.team)
    rows = applied.rows if applied else now
    del now
    rho = unfloored = None
    if step.settings.contact == Contact.ALM:
        rho, unfloored = read_metric(step.law, rows), rows.rho_unfloored
        rho[rows.idle == Idle.DRIVEN.value] = unfloored[rows.idle == Idle.DRIVEN.value] = np.nan
    return RowSet(
        origin=Origin.RECORDED,
        keys=rows.keys,
        vertices=rows.vertices.view(np.int32),
        kind=rows.split,
        idle=rows.idle,
        rho=rho,
        rho_unfloored=unfloored,
        at_anchor=at_anchor,
        as_applied=applied
        and row_geometry(scene, moment, rows, applied.poses.trial, team=step.team),
        forces=forces,
    )


def row_geometry(
    scene: Scene,
    moment: Moment,
    rows: Rows,
    pose: Floats,
    planeless: Flags | None = None,
    team: Team = SOLO,
) -> RowGeometry:
    geometry = read_geometry(rows, pose, tuple(scene.axes[2].tolist()), planeless, team)
    return RowGeometry(moment=moment, **geometry._asdict())


def read_balance(step: Step, reading: Reading, forces: Forces) -> Balance:
    model, poses = step.model, step.poses._replace(trial=reading.trial)
    weight = model.mass[:, None] * model.gravity
    pull = step.spring and step.spring.forces(poses.trial)
    folded = step.system.inertia[:, None] * (poses.target - poses.trial)  # weight, inertia and pull
    inertia = folded - weight if pull is None else folded - weight - pull
    return Balance(
        weight=weight,
        inertia=np.where(model.free[:, None], inertia, 0.0),
        material=reading.material,
        contact=forces.on_vertices,
        pull=pull,
    )
