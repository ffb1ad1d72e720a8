"""Stepping the solver through one frame."""

import functools
import time
from collections.abc import Callable

import numpy as np

from almviz.core.flaws import find_flaws
from almviz.core.frame import Flaw, Frame, Ledger
from almviz.core.readout import read_balance, read_ledger, read_rows
from almviz.core.scene import Scene
from solver.contact.readings import read_forces
from solver.material.elastic import elastic_energy
from solver.model import build_model
from solver.state import State, initial_state
from solver.step import Step
from solver.switches import Contact, Settings

# Called often during long work. It may raise, to abandon that work.
Checkpoint = Callable[[], None] | None


class Stepper:
    """Frames of one scene as functions of a state. Its methods may raise StepError."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.model = build_model(scene.cloth)
        self.start = initial_state(scene.start.copy(), scene.velocities.copy())
        self.steps = 0  # how many it has begun, which is what scrubbing costs
        self._flaws = functools.lru_cache(8)(functools.partial(find_flaws, scene, self.model))

    def flaws(self, settings: Settings) -> tuple[Flaw, ...]:
        """Of the start. With contact off, bodies may be where they like."""
        is_off = settings.contact == Contact.OFF
        return () if is_off else self._flaws(settings.margin, settings.filter_rings)

    def begin(self, settings: Settings, state: State) -> Step:
        self.steps += 1
        return Step(self.model, settings, state)

    @np.errstate(all="ignore")
    def first_frame(self, settings: Settings) -> Frame:
        """The start, with the rows that the first step finds."""
        step = self.begin(settings, self.start)
        step.run_to(1)
        return Frame(
            index=0,
            time=0.0,
            positions=self.scene.start.view(),
            velocities=self.scene.velocities.view(),
            settings=settings,
            rows=read_rows(self.scene, step),
            elastic_energy=elastic_energy(self.model.material, self.start.positions),
            flaws=self.flaws(settings),
        )

    def skip(self, settings: Settings, state: State, steps: int, checkpoint: Checkpoint) -> State:
        """The state some steps on, with nothing read out."""
        for _ in range(steps):
            state = self.begin(settings, state).finish(checkpoint)
        return state

    @np.errstate(all="ignore")
    def next_frame(
        self, settings: Settings, state: State, index: int, checkpoint: Checkpoint = None
    ) -> tuple[State, Frame]:
        """The frame numbered `index`, from the state before it."""
        seconds, impulses = 0.0, np.zeros((len(Ledger._fields), 2))
        cut = np.zeros(self.scene.vertex_count, np.int8)
        for _ in range(settings.substeps):
            began = time.perf_counter()
            step = self.begin(settings, state)
            state = step.finish(checkpoint)
            seconds += time.perf_counter() - began
            applied = step.applied
            assert applied
            forces = read_forces(*applied)
            balance = read_balance(step, applied, forces)
            impulses += read_ledger(self.scene, step, applied, balance, state)
            cut |= step.travel.cut
        return state, Frame(
            index=index,
            time=float(state.time),
            positions=state.positions.view(),
            velocities=state.velocities.view(),
            settings=settings,
            rows=read_rows(self.scene, step, applied, forces),
            balance=balance,
            cut=cut,
            ledger=Ledger(*impulses),
            elastic_energy=elastic_energy(self.model.material, state.positions),
            step_seconds=seconds / settings.substeps,
        )
