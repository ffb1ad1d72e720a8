"""Stepping the solver through one frame."""

import functools
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from almviz.core.base.problem import Problem
from almviz.core.frames.frame import Frame, Miss, SolverWork
from almviz.core.frames.rows import RowSet
from almviz.core.frames.setup_checks import problems_of_start
from almviz.core.frames.shape import examined
from almviz.core.scene.scene import Scene
from almviz.core.stepping.cold_start import compile_side_by_side
from almviz.core.stepping.ledger import Account
from almviz.core.stepping.readout import DeferredRows, read_balance, read_rows
from almviz.solver.arrays import Floats
from almviz.solver.material.elastic import elastic_energies
from almviz.solver.settings.switches import MEASURED, STUDY, Contact, Settings
from almviz.solver.setup.inputs import Inputs
from almviz.solver.stepping.pacing import MOST_SUBSTEPS, MOST_TRIES, substeps_for, with_counts
from almviz.solver.stepping.state import State
from almviz.solver.stepping.step import Checkpoint, Step
from almviz.solver.stepping.walk import ACCOUNTS
from almviz.solver.stepping.workspace import Workspace

# A step that has not converged after this share of its iterations is cheaper to take as two.
_PATIENCE = 0.25
# No other switch bears on what is wrong before the first step.
_SWITCHES_OF_THE_START = ("auto", "contact", "margin", "hard_gap", "filter_rings", "rest_exclusion")


def _more_steps(step: Step, checkpoint: Checkpoint) -> int | None:
    """Settle a step. If it proves too long, say how many the frame should have."""
    settings = step.settings
    step.settle(checkpoint, math.ceil(_PATIENCE * settings.max_iterations))
    step.run_to(step.schedule.last_sweep_at, checkpoint)
    accelerations = (
        (step.poses.anchor - step.poses.start) / settings.dt - step.state.velocities
    ) / settings.dt
    wanted = substeps_for(settings, step.inputs.cloth, accelerations)
    is_too_long = step.error > settings.tolerance or wanted > 2 * settings.substeps
    return max(wanted, 2 * settings.substeps) if is_too_long else None


class Effort:
    """It adds up what the steps of one frame took, and what they left."""

    def __init__(self, first: Step) -> None:
        self.cut, self.seconds = np.zeros_like(first.travel.cut), np.zeros(len(ACCOUNTS))
        self.sweeps = self.detections = 0  # the most in one step
        self.error: Miss | None = None

    def add(self, step: Step) -> None:
        self.cut |= step.travel.cut
        self.seconds += step.seconds()
        self.sweeps = max(self.sweeps, step.sweeps)
        self.detections = max(self.detections, step.detections)
        if step.error >= (self.error.share if self.error else 0.0):
            self.error = Miss(step.error, step.worst)


class Stepper:
    """It makes frames of one scene from inputs and a state. Its methods may raise StepError."""

    def __init__(self, scene: Scene, threads: int = 0, *, plain: bool = False) -> None:
        """0 threads is one for each core. Neither they nor the plain mode change a result."""
        self.scene, self.model = scene, scene.inputs.model
        self.start = scene.first_state
        self.steps = 0  # how many it has begun, which is what scrubbing costs
        self.defers_rows = True  # It pays unless each frame's rows are looked at.
        self._workspace = Workspace(threads, plain=plain)
        self.team = self._workspace.team
        self._planned: tuple[Inputs, State, list[int]] | None = None  # with each step's sweeps
        self._start_problems: dict[tuple[object, ...], tuple[Problem, ...]] = {}

    def start_problems(self, settings: Settings) -> tuple[Problem, ...]:
        """Say what is wrong before the first step."""
        own = {name: getattr(settings, name) for name in _SWITCHES_OF_THE_START}
        if (key := tuple(own.values())) not in self._start_problems:
            self._start_problems[key] = problems_of_start(self.scene, replace(STUDY, **own))
        return self._start_problems[key]

    def begin(self, inputs: Inputs, state: State, *, reads: bool = False) -> Step:
        """Begin a step. The one that was begun before is spoiled, and raises if it is used."""
        if not self.steps:
            compile_side_by_side(self.scene, inputs, state)
        self.steps += 1
        return Step(inputs, state, self._workspace, reads)

    @np.errstate(all="ignore")
    def first_frame(self, inputs: Inputs) -> Frame:
        """Make frame 0, with the rows that the first step finds."""
        step, settings = self.begin(inputs, self.start), inputs.settings
        step.run_to(0 if settings.contact == Contact.OFF else 1)
        frame = Frame(
            index=0,
            time=0.0,
            positions=self.scene.start.view(),
            velocities=self.scene.velocities.view(),
            settings=settings,
            inputs=inputs,
            rows=read_rows(self.scene, step.hold(), team=step.team),
            elastic_energies=elastic_energies(step.model.material, self.start.positions),
            start_problems=self.start_problems(settings),
        )
        return examined(self.scene, step.model, frame)

    def _steps_of(
        self,
        inputs: Inputs,
        state: State,
        checkpoint: Checkpoint,
        begin: Callable[[Inputs, State], Step] | None = None,
    ) -> Iterator[tuple[int, Step]]:
        """Yield a frame's steps with their numbers, each as soon as its schedule is final.

        With automatic substeps, a step that proves too long begins the frame again from number 0.
        """
        begin, settings = begin or self.begin, inputs.settings
        count, tries = settings.substeps, 1
        if "substeps" in settings.auto:
            count, tries = substeps_for(settings, inputs.cloth, state.accelerations), MOST_TRIES
        for left in reversed(range(tries)):
            own = replace(inputs, settings=with_counts(settings, count, settings.iterations))
            now = state
            for number in range(count):
                step = begin(own, now)
                if left and count < MOST_SUBSTEPS and (more := _more_steps(step, checkpoint)):
                    count = min(more, MOST_SUBSTEPS)
                    break
                step.settle(checkpoint)
                yield number, step
                now = step.finish(checkpoint)
            else:
                return

    def next_state(self, inputs: Inputs, state: State, checkpoint: Checkpoint = None) -> State:
        """Take a frame's steps with nothing read out."""
        return deque(self._steps_of(inputs, state, checkpoint), maxlen=1)[0][1].finish()

    def plan(self, inputs: Inputs, state: State, checkpoint: Checkpoint = None) -> list[Inputs]:
        """The inputs of each step of the next frame, with numbers in place of automatic counts."""
        if inputs.settings.auto.isdisjoint(MEASURED):
            return [inputs] * inputs.settings.substeps
        if self._planned is None or self._planned[:2] != (inputs, state):
            deque(
                self._planning(inputs, state, self._steps_of(inputs, state, checkpoint)), maxlen=0
            )
        assert self._planned
        sweeps, given = self._planned[2], replace(inputs.settings, auto=frozenset())
        return [replace(inputs, settings=with_counts(given, len(sweeps), own)) for own in sweeps]

    def _planning(
        self, inputs: Inputs, state: State, steps: Iterator[tuple[int, Step]]
    ) -> Iterator[tuple[int, Step]]:
        """Pass a frame's steps on, and remember their sweeps for a look inside that frame."""
        sweeps: list[int] = []
        for number, step in steps:
            sweeps[number:] = [step.sweeps]
            yield number, step
        self._planned = inputs, state, sweeps

    def skip(self, plan: Iterable[Inputs], state: State, checkpoint: Checkpoint = None) -> State:
        """Take some steps of a plan, and return the state after them."""
        for inputs in plan:
            state = self.begin(inputs, state).finish(checkpoint)
        return state

    def anchors(self, inputs: Inputs, state: State, checkpoint: Checkpoint = None) -> list[Floats]:
        """List the anchor after each commit of the next frame; with contact off, each step's."""
        anchors: list[Floats] = []
        for own in self.plan(inputs, state, checkpoint):
            step = self.begin(own, state)
            step.anchors = []
            state = step.finish(checkpoint)
            anchors += step.anchors or [state.positions]
        return anchors

    @np.errstate(all="ignore")
    def next_frame(
        self,
        inputs: Inputs,
        state: State,
        index: int,
        checkpoint: Checkpoint = None,
        before_reading: Callable[[], None] | None = None,
    ) -> tuple[State, Frame]:
        """Make the frame numbered `index` from the state before it.

        `before_reading` is called once its steps have succeeded, before memory is taken for rows.
        """
        steps = self._steps_of(inputs, state, checkpoint, functools.partial(self.begin, reads=True))
        seconds, began = 0.0, time.perf_counter()
        for number, step in self._planning(inputs, state, steps):
            if number == 0:
                account, effort = Account(inputs.model, step.state), Effort(step)
            if number + 1 == step.settings.substeps:
                step.run_to(step.schedule.applied_at, checkpoint)
                paused, applied = time.perf_counter(), step.hold()
                began += time.perf_counter() - paused
            state = step.finish(checkpoint)
            seconds += time.perf_counter() - began
            account.add(step, state)
            effort.add(step)
            began = time.perf_counter()
        count = step.settings.substeps
        if before_reading:
            before_reading()
        rows: RowSet
        if self.defers_rows:
            rows = DeferredRows(self.scene, applied, step.hold(), step.team)
            contact = rows.contact
        else:
            rows = read_rows(self.scene, step.hold(), applied, team=step.team)
            assert rows.forces
            contact = rows.forces.on_vertices
        frame = Frame(
            index=index,
            time=float(state.time - self.start.time),
            positions=state.positions.view(),
            velocities=state.velocities.view(),
            settings=with_counts(inputs.settings, count, effort.sweeps),
            inputs=inputs,
            rows=rows,
            balance=read_balance(step, step.reading, contact),
            cut=effort.cut,
            ledger=account.ledger(self.scene),
            drive_work=account.drive_work,
            elastic_energies=elastic_energies(step.model.material, state.positions),
            work=SolverWork(
                detections=effort.detections,
                step_error=effort.error,
                step_seconds=seconds / count,
                phase_seconds=dict(zip(ACCOUNTS, (effort.seconds / count).tolist(), strict=True)),
            ),
        )
        return state, examined(self.scene, step.model, frame, step.team)
