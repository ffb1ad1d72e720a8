"""Running a case in the solver that had the fault."""

import contextlib
import dataclasses
from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from almviz.core.reducing.cases import Case
from almviz.core.reducing.fault import Fault, Sighting
from almviz.core.run.run import Run
from almviz.core.scene.changes import with_switches
from almviz.core.scene.scene import Scene
from almviz.record.errors import RunError
from almviz.solver.settings.named_settings import SETTING, SOUND
from almviz.solver.settings.switches import GLOBAL, Contact
from almviz.solver.stepping.step import Checkpoint

Outcome = tuple[Run, Sighting | None]
_BUDGET = 50_000_000  # bytes, for the few frames of a case


class Tester(ABC):
    solver: str
    remedies: str  # in words
    nudge: float  # a share of the scene's size, a little above its solver's rounding
    is_slow = False  # whether even a tiny case takes about as long as the whole run
    afterwards = 0  # frames that a case must go on for, to be sure of its fault

    def __init__(self, fault: Fault) -> None:
        self.fault = fault

    @abstractmethod
    def run(self, case: Case, checkpoint: Checkpoint) -> Outcome:
        """Raises RunError if it cannot even start."""

    @abstractmethod
    def mended(self, case: Case) -> Case | None:
        """The case with the `remedies`, or None if it has those already."""

    def nudged(self, case: Case) -> Case:
        """The case as another machine's rounding might have it."""
        scene = case.scene
        size = (
            self.nudge * np.abs(scene.moving_points(scene.start)).max() * scene.cloth.free[:, None]
        )
        start = scene.start + size * np.random.default_rng(0).normal(size=scene.start.shape)
        return case._replace(scene=dataclasses.replace(scene, start=start))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return


class BuiltInTester(Tester):
    solver, remedies, nudge = "almviz", f"{SETTING}={SOUND}", 1e-12

    def run(self, case: Case, checkpoint: Checkpoint) -> Outcome:
        run, seen = Run(case.scene, budget=_BUDGET), None
        with contextlib.suppress(RunError):  # The branch keeps its failure.
            while not seen and run.branch.last < case.frames:
                run.add_frame(checkpoint)
                if not self.fault.symptom.is_of_the_end:
                    seen = self.fault.seen_in(case.scene, run.branch, case.is_border)
        return run, seen or self.fault.seen_in(case.scene, run.branch, case.is_border)

    def mended(self, case: Case) -> Case | None:
        scene: Scene = case.scene
        if scene.settings.rigid_step == GLOBAL and scene.settings.contact != Contact.OFF:
            return None
        settings = with_switches(scene, scene.inputs, {SETTING: SOUND}).settings
        return case._replace(scene=dataclasses.replace(scene, settings=settings), is_mended=True)
