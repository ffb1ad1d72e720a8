"""The built-in solver as a maker: where a run begins, and what is changed in it on the way."""

import contextlib
import dataclasses
import math
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from almviz.core.frames.frame import Frame
from almviz.core.frames.series import TIME_TOLERANCE, SeriesLog
from almviz.core.makers.maker import Made, Maker, Remake
from almviz.core.makers.packed_plugins import load_plugins, pack_plugins
from almviz.core.makers.switch_tuning import SwitchTuning
from almviz.core.makers.tuning import Tuning
from almviz.core.run.branch import Branch, Later
from almviz.core.run.playing import play
from almviz.core.run.run import Run
from almviz.core.run.saving import save_run
from almviz.core.run.stepped_segment import SteppedSegment
from almviz.core.run.trail import Trail
from almviz.core.run.tree import BranchTree
from almviz.core.scene.changes import Setup, inputs_of, setup_of
from almviz.core.scene.file import load_scene
from almviz.core.scene.fitting import refitted
from almviz.core.scene.scene import Scene
from almviz.core.scene.switch_text import differences
from almviz.record.errors import RunError
from almviz.record.schema import RECORDING_SUFFIX
from almviz.solver.arrays import Floats
from almviz.solver.setup.inputs import Inputs
from almviz.solver.setup.track import Track
from almviz.solver.stepping.state import State
from almviz.solver.stepping.step import Checkpoint

_NUDGE = 5e-6  # margins. It is the jitter of the bundled patch, far below what anyone would see.


class Handover(NamedTuple):
    """The frame of another solver from which ours goes on."""

    past: Floats  # the table of measures up to it
    state: State
    track: Track | None
    trail: Trail


@dataclass(frozen=True, kw_only=True, eq=False)
class BuiltInMaker(Maker):
    solver = "almviz"

    scene: Scene
    initial: Setup
    later: Later = ()
    handover: Handover | None = None
    stands_in_for: str = ""
    plugins: bytes = b""

    @property
    def frame(self) -> int:
        return len(self.handover.past) - 1 if self.handover else 0

    @property
    def time(self) -> float:
        return float(self.handover.state.time) - self.scene.clock_start if self.handover else 0.0

    @property
    def taken_over(self) -> Floats | None:
        """(V, 3) m/s, the velocities that it takes over from the solver that it stands in for."""
        return self.handover.state.velocities if self.handover else None

    def portable(self) -> Self:
        used = (setup.settings for _, setup in ((0, self.initial), *self.later))
        return dataclasses.replace(self, plugins=pack_plugins(used))

    def start(
        self, *, budget: int, threads: int, until: float = math.inf, checkpoint: Checkpoint = None
    ) -> "Stepping":
        if self.plugins:
            load_plugins(self.plugins)
        return Stepping(self, budget=budget, threads=threads)

    def record(self, until: float, checkpoint: Checkpoint = None) -> Made:
        if self.plugins:
            load_plugins(self.plugins)
        run = Run(self.scene, threads=1)
        with contextlib.suppress(RunError):  # The branch keeps its failure.
            self._play_in(run, math.inf, until, checkpoint)
        with tempfile.TemporaryDirectory(prefix="almviz-") as folder:
            save_run(run, path := Path(folder, f"run{RECORDING_SUFFIX}"), checkpoint=checkpoint)
            return Made(path.read_bytes(), "")

    def with_setup(self, setup: Setup) -> Self:
        return dataclasses.replace(self, initial=setup, later=())

    def tuning_of(self, frame: int) -> Tuning:
        setup = next((s for at, s in reversed(self.later) if at < frame), self.initial)
        return SwitchTuning(setup.settings, self.scene)

    def overrides(self) -> list[tuple[str, object]] | None:
        """What `--set` must give its source for this run; None if that cannot say it."""
        scene, settings = self.scene, self.initial.settings
        if scene.recipe is None or self.later or self.initial != Setup(settings):
            return None
        return [*scene.recipe.overrides, *differences(scene.settings, settings).items()]

    def inputs(self, setup: Setup) -> Inputs:
        track = self.handover.track if self.handover else None
        return dataclasses.replace(inputs_of(self.scene, setup), track=track)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        def switched(setup: Setup) -> Setup:
            before = setup.settings
            return setup._replace(
                settings=refitted(before, before.changed(changes), self.scene.cloth)
            )

        later = tuple((at, switched(setup)) for at, setup in self.later)
        return dataclasses.replace(self, initial=switched(self.initial), later=later)

    def reseeded(self, more: int) -> Self:
        """A run that has no jitter gets a slight one."""
        scene = self.scene
        if scene.recipe and scene.seed is not None:
            scene = load_scene(scene.source, [*scene.recipe.overrides, ("seed", scene.seed + more)])
            return dataclasses.replace(self, scene=scene)
        return self.nudged(_NUDGE * self.initial.settings.margin, more)

    def nudged(self, size: float, seed: int) -> Self:
        """With normal noise of this size, in m, on the free vertices of its first state."""
        scene = self.scene
        is_free = self.inputs(self.initial).cloth.free[:, None]
        nudge = size * is_free * np.random.default_rng(seed).normal(size=scene.start.shape)
        if not self.handover:
            return dataclasses.replace(
                self, scene=dataclasses.replace(scene, start=scene.start + nudge)
            )
        state = self.handover.state
        state = dataclasses.replace(state, positions=state.positions + nudge)
        return dataclasses.replace(self, handover=self.handover._replace(state=state))

    def play_in(self, run: Run, last: Frame, checkpoint: Checkpoint = None) -> None:
        """Make it as a branch of a run of its scene, as far as the time of `last`."""
        self._play_in(run, last.index, last.time, checkpoint)

    def _play_in(self, run: Run, last: float, until: float, checkpoint: Checkpoint) -> None:
        run.seek(self.frame, checkpoint)
        if self.handover:
            run.take_over(self.inputs(self.initial))
        else:
            run.set_inputs(self.inputs(self.initial))
        for frame, setup in self.later:
            if frame < last:
                play(run, frames=frame - run.frame.index, checkpoint=checkpoint)
                run.set_inputs(self.inputs(setup))
        play(run, until=until, checkpoint=checkpoint)


def maker_from(
    scene: Scene, branch: Branch, handover: int | None, to_come: Later = ()
) -> BuiltInMaker:
    """Take a branch's changes. With `handover`, begin at that frame of another solver."""
    later = (*branch.later, *to_come)
    maker = BuiltInMaker(scene=scene, initial=setup_of(branch.initial), later=later)
    if handover is None:
        return maker
    track = branch.initial.track
    if handover != branch.handover:
        track = branch.segment_of(handover).track_from(handover)
    past, trail = (
        branch.series.until(handover).table.copy(),
        branch.trail.portable(branch, handover),
    )
    given = Handover(past, branch.state(handover), track, trail)
    return dataclasses.replace(maker, handover=given, stands_in_for=scene.solver_name)


def maker_at(scene: Scene, branch: Branch, frame: int) -> BuiltInMaker:
    """One that goes on from a frame of our own solver, with the branch's later changes."""
    return dataclasses.replace(
        maker_from(scene, branch, frame or None),
        initial=setup_of(branch.inputs_after(frame)),
        later=tuple(change for change in branch.later if change[0] > frame),
        stands_in_for="",
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class _Resumed(SteppedSegment):
    """It goes on from a state that it is given, and has no frames before that."""

    given: State
    given_at: int

    def _kept_state(self, branch: Branch, index: int) -> State | None:
        return self.given if index == self.given_at else super()._kept_state(branch, index)


class Stepping(Remake):
    latest: Frame

    def __init__(self, maker: BuiltInMaker, *, budget: int, threads: int) -> None:
        self._maker, self._tree = maker, BranchTree(maker.scene, budget, threads)
        self.scene, self.frame_seconds = maker.scene, []
        self.branch, self.latest = self._tree.start(maker.inputs(maker.initial))
        if maker.handover:
            self.branch.log = SeriesLog(maker.handover.past.copy(), maker.scene)
            self.branch.trail = dataclasses.replace(maker.handover.trail, scene=maker.scene).until(
                maker.frame
            )
            self.branch.segments = [
                _Resumed(
                    first=0,
                    stepper=self._tree.stepper,
                    history=self._tree.history,
                    given=maker.handover.state,
                    given_at=maker.frame,
                )
            ]

    def grow(self, until: float, checkpoint: Checkpoint = None) -> Iterator[int]:
        branch, later = self.branch, dict(self._maker.later)
        with contextlib.suppress(RunError):
            while branch.time_of(branch.last) < until - TIME_TOLERANCE:
                if branch.last in later:
                    branch.set_from_last(self._maker.inputs(later[branch.last]))
                self.latest = frame = self._tree.extend(branch, checkpoint, lambda: None)
                self.frame_seconds.append(frame.solver_seconds)
                yield frame.index
