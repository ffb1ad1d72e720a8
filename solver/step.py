"""One step: model, settings and state go in, and a new state comes out."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.contact.detect import detect_pairs
from solver.contact.law import Law, law_of
from solver.contact.metric import Compliance
from solver.contact.planes import rebuild_planes
from solver.contact.push import update_multipliers
from solver.contact.rows import (
    NO_KEYS,
    Rows,
    carry_multipliers,
    kept_multipliers,
    new_rows,
    rows_by_vertex,
)
from solver.contact.truncation import Travel, new_travel, truncate
from solver.errors import StepError
from solver.jit import inline, kernel
from solver.material.elastic import evaluate_material
from solver.model import Model
from solver.phases import ALL_COLOURS, Action, schedule_of
from solver.poses import Poses, initial_guess, new_poses
from solver.state import State
from solver.support import RULES, inertia, support_of
from solver.sweep import System, sweep_colours
from solver.switches import Contact, Settings
from solver.vectors import load, store

# Rows and vertices times phases in one kernel call: some tens of ms, so that a step can be stopped.
_WORK_PER_CALL = 500_000


class Snapshot(NamedTuple):
    """All that decides the rows' forces at one moment of a step."""

    law: Law
    rows: Rows
    poses: Poses


class _Work(NamedTuple):
    system: System
    poses: Poses
    guess: Floats
    travel: Travel
    compliance: Compliance


class Step:
    """A step in progress: `run_to` any of its phases, or `finish` it."""

    @np.errstate(all="ignore")  # overflow is reported by `finish`
    def __init__(self, model: Model, settings: Settings, state: State) -> None:
        self.model, self.settings, self.state = model, settings, state
        self.law = law_of(settings)
        self.schedule = schedule_of(settings, model.colour_count)
        self.done = 0  # phases
        self.poses = new_poses(model, settings, state)
        self.travel = new_travel(len(model.mass))
        self.rows = self._find_rows()
        self.applied: Snapshot | None = None  # at the last dual update, once it is reached
        stiffness = model.mass / settings.dt**2
        places = rows_by_vertex(self.rows, model.free)
        proposed = self.poses.start.copy()
        self.system = System(stiffness, model.material, model.colours, self.rows, places, proposed)
        self._work = _Work(
            system=self.system,
            poses=self.poses,
            guess=initial_guess(model, settings, state, self.poses),
            travel=self.travel,
            compliance=self._compliance(),
        )

    def run_to(self, end: int, checkpoint: Callable[[], None] | None = None) -> None:
        """Go on until `end` phases are done. `checkpoint` is called often, and may raise."""
        stride = max(_WORK_PER_CALL // (len(self.rows.keys) + len(self.model.mass)), 1)
        applied_at = self.schedule.applied_at
        while self.done < end:
            if checkpoint:
                checkpoint()
            stop = min(end, self.done + stride, applied_at if self.done < applied_at else end)
            _run_phases(self.law, self._work, self.schedule.table[self.done : stop])
            self.done = stop
            if stop == applied_at:
                self.applied = self.snapshot()

    def snapshot(self) -> Snapshot:
        rows, poses = self.rows, self.poses
        changing = Rows._make([*rows[:3], *(array.copy() for array in rows[3:])])
        moving = Poses(poses.start, poses.target, poses.trial.copy(), poses.anchor.copy())
        return Snapshot(self.law, changing, moving)

    @np.errstate(all="ignore")
    def finish(self, checkpoint: Callable[[], None] | None = None) -> State:
        """Raises StepError if anything that the future depends on is not finite."""
        self.run_to(len(self.schedule.phases), checkpoint)
        settings, poses = self.settings, self.poses
        velocities = (poses.anchor - poses.start) / settings.dt
        accelerations = (velocities - self.state.velocities) / settings.dt
        for name, values in (("position", poses.trial), ("velocity", accelerations)):
            if not np.isfinite(values).all():
                vertex = int(np.isfinite(values).all(axis=1).argmin())
                raise StepError(f"the {name} of vertex {vertex} is not finite", vertex)
        multipliers = kept_multipliers(self.rows)
        if not math.isfinite(multipliers.normal.sum() + multipliers.tangent.sum()):
            raise StepError("a multiplier is not finite")
        return State(
            time=self.state.time + 1 / (Fraction(settings.rate) * settings.substeps),
            positions=poses.anchor,
            velocities=velocities,
            accelerations=accelerations,
            multipliers=multipliers,
        )

    def _find_rows(self) -> Rows:
        """The half of detection that sizes the step's arrays. Its phase then gives n and ρ."""
        model, settings = self.model, self.settings
        if settings.contact == Contact.OFF:
            return new_rows(model, NO_KEYS)
        start, rings = self.poses.start, settings.filter_rings
        rows = new_rows(model, detect_pairs(model, start, reach=settings.reach, rings=rings))
        if settings.contact == Contact.ALM:
            carry_multipliers(rows, self.state.multipliers, float(settings.warm_start))
        return rows

    def _compliance(self) -> Compliance:
        model, dt = self.model, self.settings.dt
        tangent = np.where(model.free, dt**2 / model.mass, 0.0)
        if RULES.get(self.settings.rho_rule) is inertia:  # the same, without evaluating the blocks
            return Compliance(tangent, tangent)
        blocks = evaluate_material(model.material, self.poses.start)[1]
        support = support_of(self.settings.rho_rule, model.mass, blocks, dt, model.free)
        return Compliance(1.0 / support, tangent)


@inline
def _copy(source: Floats, destination: Floats) -> None:
    for vertex in range(len(source)):
        store(destination, vertex, load(source, vertex))


@kernel
def _run_phases(law: Law, work: _Work, phases: Ints) -> None:
    system, poses, guess, travel, compliance = work
    for place in range(len(phases)):
        action, _, colour = phases[place]
        if action == Action.GUESS.value:
            _copy(guess, poses.trial)
        elif action == Action.SWEEP.value:
            first, end = colour, colour + 1
            if colour == ALL_COLOURS:
                first, end = 0, len(system.colours.offsets) - 1
            sweep_colours(law, system, poses, first, end)
            if law.contact_off:
                _copy(poses.trial, poses.anchor)
        elif action == Action.DUAL_UPDATE.value:
            update_multipliers(law, system.rows, poses)
        else:  # detection and commits both end with new planes at the anchor
            if action == Action.COMMIT.value:
                truncate(law, system.rows, poses, travel)
                if law.penalty:
                    _copy(poses.anchor, poses.trial)
            rebuild_planes(law, system.rows, poses.anchor, travel.moved, compliance)


def advance(model: Model, settings: Settings, state: State) -> State:
    return Step(model, settings, state).finish()
