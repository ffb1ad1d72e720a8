"""Stepping the solver through one frame, and writing down what it did."""

import time
from collections.abc import Callable

import numpy as np

from almviz.core.frame import Balance, Frame, Moment, Origin, RowGeometry, RowSet
from almviz.core.scene import Scene
from solver.arrays import Floats
from solver.codes import Idle
from solver.contact.readings import read_forces, read_geometry, read_metric
from solver.contact.rows import Rows
from solver.material.elastic import evaluate_material
from solver.model import build_model
from solver.state import State, initial_state
from solver.step import Snapshot, Step
from solver.switches import Contact, Settings

# Called often during long work. It may raise, to abandon that work.
Checkpoint = Callable[[], None]


class Stepper:
    """Frames of one scene as functions of a state. It keeps nothing between calls."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.model = build_model(scene.cloth)
        self.start = initial_state(scene.start.copy(), scene.velocities.copy())

    @np.errstate(all="ignore")
    def first_frame(self, settings: Settings) -> Frame:
        """The start, with the rows that the first step finds."""
        step = Step(self.model, settings, self.start)
        step.run_to(1)
        return Frame(
            index=0,
            time=0.0,
            positions=self.scene.start.view(),
            velocities=self.scene.velocities.view(),
            settings=settings,
            rows=self._rows(step, None),
        )

    @np.errstate(all="ignore")
    def next_frame(
        self, settings: Settings, state: State, index: int, checkpoint: Checkpoint | None = None
    ) -> tuple[State, Frame]:
        """The frame numbered `index`, from the state before it. Raises StepError."""
        began = time.perf_counter()
        cut = np.zeros(self.scene.vertex_count, np.int8)
        for _ in range(settings.substeps):
            step = Step(self.model, settings, state)
            state = step.finish(checkpoint)
            cut |= step.travel.cut
        step_seconds = (time.perf_counter() - began) / settings.substeps
        assert step.applied
        rows = self._rows(step, step.applied)
        assert rows.forces
        return state, Frame(
            index=index,
            time=float(state.time),
            positions=state.positions.view(),
            velocities=state.velocities.view(),
            settings=settings,
            rows=rows,
            balance=self._balance(step.applied, rows.forces.on_vertices),
            cut=cut,
            step_seconds=step_seconds,
        )

    def _rows(self, step: Step, applied: Snapshot | None) -> RowSet:
        rows = applied.rows if applied else step.rows
        has_metric = step.settings.contact == Contact.ALM
        return RowSet(
            origin=Origin.RECORDED,
            keys=rows.keys.view(),
            vertices=rows.vertices.astype(np.int32),
            kind=rows.split.view(),
            idle=rows.idle.copy(),
            rho=read_metric(step.law, rows) if has_metric else None,
            rho_unfloored=rows.rho_unfloored.copy() if has_metric else None,
            at_anchor=self._geometry(Moment.ANCHOR, step.rows, step.poses.anchor),
            as_applied=self._geometry(Moment.APPLIED, rows, applied.poses.trial)
            if applied
            else None,
            forces=read_forces(*applied) if applied else None,
        )

    def _geometry(self, moment: Moment, rows: Rows, pose: Floats) -> RowGeometry:
        geometry = read_geometry(rows, pose)
        planeless = rows.idle == Idle.NO_SEPARATOR
        geometry.normal[planeless] = geometry.gap_normal[planeless] = np.nan
        geometry.direction[planeless & (geometry.gap_direction == 0.0)] = np.nan
        return RowGeometry(
            moment=moment,
            **geometry._asdict(),
            tilt_normal=self.scene.tilt(geometry.normal),
            tilt_direction=self.scene.tilt(geometry.direction),
        )

    def _balance(self, applied: Snapshot, contact: Floats) -> Balance:
        model, poses = self.model, applied.poses
        mass, free = model.mass[:, None], model.free[:, None]
        weight = mass * model.gravity
        pull = mass / applied.law.dt**2 * (poses.target - poses.trial)  # weight and inertia
        return Balance(
            weight=weight,
            inertia=np.where(free, pull - weight, 0.0),
            material=evaluate_material(model.material, poses.trial)[0],
            contact=contact,
        )
