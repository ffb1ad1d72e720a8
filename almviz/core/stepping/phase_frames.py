"""Looking inside a frame, by stepping again from the state before it."""

import bisect
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from almviz.core.frames.frame import Frame, Inside
from almviz.core.frames.rows import Moment
from almviz.core.frames.shape import examined
from almviz.core.stepping.readout import read_balance, read_rows
from almviz.core.stepping.stepper import Stepper
from almviz.solver.arrays import Floats, Ints
from almviz.solver.contact.readings import read_forces, read_geometry, read_plane_levels
from almviz.solver.contact.rows import Rows
from almviz.solver.settings.laws import law_named
from almviz.solver.settings.switches import Contact, Settings
from almviz.solver.setup.inputs import Inputs
from almviz.solver.stepping.held_rows import Snapshot
from almviz.solver.stepping.pacing import with_counts
from almviz.solver.stepping.phases import ALL_COLOURS, Action, Schedule, schedule_of
from almviz.solver.stepping.state import State
from almviz.solver.stepping.step import Checkpoint, Step


class Stops(NamedTuple):
    """The phases of a frame, numbered from 1: how many there are, and which end something."""

    total: int
    sweep_ends: tuple[int, ...] = ()  # through all substeps
    step_ends: tuple[int, ...] = ()

    def place_of(self, number: int) -> tuple[int, int]:
        """A phase's step, and its place within that. Both count from 0."""
        substep = bisect.bisect_left(self.step_ends, number)
        return substep, number - 1 - (0, *self.step_ends)[substep]

    def sweeps_of(self, substep: int) -> list[int]:
        return [end for end in self.sweep_ends if self.place_of(end)[0] == substep]


def stops_of(plan: Sequence[Inputs]) -> Stops:
    sweep_ends, step_ends = list[int](), [0]
    for inputs in plan:
        schedule = schedule_of(inputs.settings, inputs.model.colour_count)
        sweep_ends += [step_ends[-1] + end for end in _sweep_ends(schedule, inputs.settings)]
        step_ends.append(step_ends[-1] + len(schedule.phases))
    return Stops(step_ends[-1], tuple(sweep_ends), tuple(step_ends[1:]))


def _begin_at(
    stepper: Stepper, plan: Sequence[Inputs], before: State, substep: int, checkpoint: Checkpoint
) -> Step:
    return stepper.begin(plan[substep], stepper.skip(plan[:substep], before, checkpoint))


def _sweep_ends(schedule: Schedule, settings: Settings) -> list[int]:
    """How many of a step's phases are done when each of its sweeps is."""
    last = Action.COMMIT if law_named(settings.contact).commits_each_colour else Action.SWEEP
    ends = {p.sweep: k + 1 for k, p in enumerate(schedule.phases) if p.sweep and p.action == last}
    return list(ends.values())


def phase_label(schedule: Schedule, place: int) -> str:
    action, sweep, colour = schedule.phases[place]
    name = action.name.lower().replace("_", " ")
    if action == Action.DETECT and place:
        return "second detection"
    if action == Action.COMMIT and schedule.phases[place - 1].action == Action.GLOBAL_STEP:
        name = "commit after global step"
    elif action == Action.COMMIT:
        if all(later.action == Action.COMMIT for later in schedule.phases[place - 1 :]):
            return "final commit"
        name = f"commit after {'sweep' if sweep else 'the guess'}"
    return (
        name
        + (f" {sweep}" if sweep else "")
        + (f", colour {colour}" if colour != ALL_COLOURS else "")
    )


@np.errstate(all="ignore")
def frame_inside(
    stepper: Stepper,
    inputs: Inputs,
    before: State,
    frame: tuple[int, float],
    number: int,
    checkpoint: Checkpoint,
) -> Frame:
    """The frame with this index and time, as it was when `number` of its phases were done."""
    plan = stepper.plan(inputs, before, checkpoint)
    substep, place = (stops := stops_of(plan)).place_of(number)
    step = _begin_at(stepper, plan, before, substep, checkpoint)
    settings = with_counts(inputs.settings, len(plan), step.sweeps)
    phases, poses = step.schedule.phases, step.poses

    shortfall = np.zeros(len(poses.start))
    commits = [k for k in range(place + 1) if phases[k].action == Action.COMMIT]
    if commits:
        step.run_to(commits[-1], checkpoint)
        goal = poses.trial.copy()
        step.run_to(commits[-1] + 1, checkpoint)
        shortfall = np.linalg.norm(goal - poses.anchor, axis=1)
    # A dual update shows the forces that it stores, and moves nothing.
    step.run_to(place + (phases[place].action != Action.DUAL_UPDATE), checkpoint)
    held, label = step.hold(), phase_label(step.schedule, place)
    rows = read_rows(stepper.scene, held, held, Moment.TRIAL, step.team)
    assert rows.forces
    inside = Frame(
        index=frame[0],
        time=frame[1],
        positions=poses.anchor,
        settings=settings,
        inputs=inputs,
        rows=rows,
        balance=read_balance(step, step.read(), rows.forces.on_vertices),
        cut=step.travel.last_cut,
        inside=Inside(
            number=number,
            count=stops.total,
            substep=substep,
            sweep=phases[place].sweep,
            label=f"step {substep + 1}, {label}" if settings.substeps > 1 else label,
            trial=poses.trial,
            blocker=step.blockers(rows.keys),
            shortfall=shortfall,
        ),
    )
    return examined(stepper.scene, step.model, inside)


class PlacedPlanes(NamedTuple):
    """The planes that one commit placed. A pair with no separator has none."""

    keys: Ints  # (N,) sorted
    normals: Floats  # (N, 3)
    centres: Floats  # (N, 3) m: the point of each that is nearest to the middle of its pair


@np.errstate(all="ignore")
def placed_planes(
    stepper: Stepper, inputs: Inputs, before: State, number: int | None, checkpoint: Checkpoint
) -> PlacedPlanes | None:
    """Find those of the last commit among a frame's first phases, or all, within the same step."""
    stops = stops_of(plan := stepper.plan(inputs, before, checkpoint))
    substep, place = stops.place_of(number or stops.total)
    step = _begin_at(stepper, plan, before, substep, checkpoint)
    commits = [k for k in range(place + 1) if step.schedule.phases[k].action == Action.COMMIT]
    if not commits:
        return None
    step.run_to(commits[-1], checkpoint)
    passes: deque[Snapshot] = deque(maxlen=1)  # A redetection commits again, with new planes.
    step.before_commit = lambda: passes.append(step.snapshot())
    step.run_to(commits[-1] + 1, checkpoint)
    law, rows, poses = passes.pop()
    weights = read_geometry(rows, poses.anchor).weights
    middles = 0.5 * np.einsum("ri,ria->ra", np.abs(weights), poses.anchor[rows.vertices])
    off = read_plane_levels(law, rows, poses) - (middles * rows.normal).sum(axis=1)
    centres, is_placed = middles + off[:, None] * rows.normal, rows.clearance > 0.0
    return PlacedPlanes(rows.keys[is_placed], rows.normal[is_placed], centres[is_placed])


RMS_RESIDUAL = "RMS residual (N)"


class Convergence(NamedTuple):
    """One step, with a value for each sweep."""

    residual: Floats  # N: the RMS over the free vertices, as the dual update meets it
    multiplier: Floats  # N: Σλ after the dual update; NaN where there is none
    # Of one chosen row, NaN where its pair is no row.
    row_multiplier: Floats  # N: λ after the dual update; on the penalty path, its force
    row_gap: Floats  # m: the gap that its force answers, at the trial
    label: str = RMS_RESIDUAL  # Another solver's residual is of a kind of its own.


@np.errstate(all="ignore")
def convergence_of(
    stepper: Stepper,
    inputs: Inputs,
    before: State,
    substep: int,
    key: int | None,
    checkpoint: Checkpoint,
) -> Convergence:
    """A `substep` of −1 is the last."""
    step = _begin_at(stepper, stepper.plan(inputs, before, checkpoint), before, substep, checkpoint)
    is_alm, free = inputs.settings.contact == Contact.ALM, step.model.free
    ends = _sweep_ends(step.schedule, inputs.settings)
    sweeps = Convergence(*np.full((4, len(ends)), np.nan))
    for sweep, end in enumerate(ends):
        step.run_to(end, checkpoint)
        applied = step.snapshot()
        forces = read_forces(*applied)
        unbalanced = read_balance(step, step.read(), forces.on_vertices).residual[free]
        sweeps.residual[sweep] = np.sqrt(np.square(unbalanced).sum() / max(len(unbalanced), 1))
        sweeps.multiplier[sweep] = forces.normal.sum() if is_alm else np.nan
        if len(own := np.flatnonzero(applied.rows.keys == key)):
            row = Rows._make(column[own] if len(column) else column for column in applied.rows)
            geometry = read_geometry(row, applied.poses.trial)
            along_normal = step.law.along_normal or step.model.is_rigid[row.vertices[0, 3]]
            gaps = geometry.gap_normal if along_normal else geometry.gap_direction
            sweeps.row_multiplier[sweep], sweeps.row_gap[sweep] = forces.normal[own[0]], gaps[0]
    return sweeps
