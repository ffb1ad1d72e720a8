"""The runs that are compared, each as a stream of frames that can be read by time."""

import contextlib
import functools
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from almviz.core.cutting.channels import only_loaded
from almviz.core.frames.events import Event
from almviz.core.makers.built_in import BuiltInMaker
from almviz.core.makers.program_maker import ProgramMaker
from almviz.core.recording.own_frames import channels_of_loaded_rows
from almviz.core.run.branch import Branch
from almviz.core.run.counterpart import clock_of
from almviz.core.run.run import Run
from almviz.core.scene.scene import Scene
from almviz.record.provenance import present_provenance
from almviz.solver.arrays import Floats
from almviz.solver.stepping.step import Checkpoint

_SAME_INSTANT = 1e-3  # of the time between two frames. A clock in single precision is that far off.


class Sample(NamedTuple):
    frame: int
    time: float  # s. That of a cut is on the clock of the run that it was cut from.
    positions: Floats  # (V, 3) m
    channels: Callable[[], Mapping[str, Any]]  # by the names in a recording
    slack: Floats | float = 0.0  # (V,) m by which positions between two frames may be off


class Stream:
    """One pass over a run. It holds only four frames at a time."""

    def __init__(
        self, scene: Scene, branch: Branch, samples: Iterator[Sample], run: Run | None
    ) -> None:
        self.scene, self.branch, self._run = scene, branch, run
        self._samples, self._held = samples, deque[Sample](maxlen=4)

    def __iter__(self) -> Iterator[Sample]:
        return self._samples

    def at(self, time: float) -> Sample | None:
        """Times must rise. Between frames there are only positions, and outside the run nothing."""
        held = self._held
        self._read_until(lambda: len(held) > 1 and held[-1].time >= time)
        if not held:
            return None
        nearest = min(held, key=lambda sample: abs(sample.time - time))
        interval = held[-1].time - held[-2].time if len(held) > 1 else 1 / self.scene.settings.rate
        if abs(nearest.time - time) <= _SAME_INSTANT * interval:
            return nearest
        if not held[0].time < time < held[-1].time:
            return None
        self._read_until(lambda: held[-2].time > time)
        return _between(list(held), time, nearest.frame)

    def judged(self, time: float, checkpoint: Checkpoint) -> Branch:
        """Its branch up to a time, with every frame measured."""
        last = self.branch.series.frame_at(time - clock_of(self.scene))
        if self._run:
            self._run.tree.measure_all(self.branch, checkpoint, last)
        return self.branch.up_to(last)

    def _read_until(self, is_enough: Callable[[], bool]) -> None:
        while not is_enough() and (sample := next(self._samples, None)):
            self._held.append(sample)


@np.errstate(all="ignore")
def _between(samples: list[Sample], time: float, frame: int) -> Sample:
    """A path strays from its chord by an eighth of its second difference, and at a kink by half."""
    times, poses = np.array([s.time for s in samples]), np.array([s.positions for s in samples])
    later, steps = int(np.searchsorted(times, time)), np.diff(times)
    velocities = np.diff(poses, axis=0) / steps[:, None, None]
    changes = np.diff(velocities, axis=0) if len(samples) > 2 else velocities
    slack = np.linalg.norm(changes, axis=2).max(axis=0) * steps[later - 1]
    positions = poses[later - 1] + (time - times[later - 1]) * velocities[later - 1]
    return Sample(frame, time, positions, dict, np.nan_to_num(slack, nan=np.inf))


@dataclass(frozen=True, kw_only=True, eq=False)
class Side:
    """It is either a branch of a run, or a scene that is stepped as it is read."""

    name: str
    run: Run | None = None
    branch: Branch | None = None
    maker: BuiltInMaker | None = None
    budget: int = 0  # bytes for a scene's past frames, if they will be looked at again
    program: ProgramMaker | None = None  # what made the run, if it may be run again

    @classmethod
    def of_run(cls, name: str, run: Run, branch: int | None = None, **more: Any) -> "Side":
        own = run.branch if branch is None else run.tree.numbered(branch)
        return cls(name=name, run=run, branch=own, **more)

    @property
    def scene(self) -> Scene:
        owner = self.run or self.maker
        assert owner
        return owner.scene

    @property
    def span(self) -> tuple[float, float]:
        """The times of its first frame and its last, s. A scene's lasts for its `seconds`."""
        ends = self.branch.series["time"][[0, -1]] if self.branch else (0.0, self.scene.seconds)
        return clock_of(self.scene) + float(ends[0]), clock_of(self.scene) + float(ends[1])

    @property
    def interval(self) -> float:
        """The usual time between two frames, s."""
        if self.branch and self.branch.last:
            return float(np.median(np.diff(self.branch.series["time"])))
        return 1.0 / self.scene.settings.rate

    @property
    def events(self) -> tuple[Event, ...]:
        return self.run.events_of(self.branch) if self.run and self.branch else ()

    @property
    def provenance(self) -> dict[str, Any]:
        return self.run.provenance if self.run else present_provenance("cpu")

    def stream(self, until: float, checkpoint: Checkpoint, threads: int = 0) -> Stream:
        if self.run and self.branch:
            samples = _read(self.scene, self.branch, checkpoint)
            return Stream(self.scene, self.branch, samples, self.run)
        assert self.maker
        remake, clock = self.maker.start(budget=self.budget, threads=threads), clock_of(self.scene)

        def stepped() -> Iterator[Sample]:
            branch = remake.branch
            last = branch.last
            yield Sample(last, clock + branch.time_of(last), branch.positions(last), dict)
            for index in remake.grow(until - clock, checkpoint):
                frame = remake.latest
                channels = functools.cache(functools.partial(channels_of_loaded_rows, frame))
                yield Sample(index, clock + frame.time, frame.positions, channels)

        return Stream(self.scene, remake.branch, stepped(), None)


def _read(scene: Scene, branch: Branch, checkpoint: Checkpoint) -> Iterator[Sample]:
    def channels(index: int) -> Mapping[str, Any]:
        return only_loaded(branch.segment_of(index).channels(branch, index, False, checkpoint))

    for index in range(branch.last + 1):
        if checkpoint:
            checkpoint()
        time, read = clock_of(scene) + branch.time_of(index), functools.partial(channels, index)
        yield Sample(index, time, branch.positions(index, checkpoint), functools.cache(read))


def side_of_program(
    name: str,
    maker: ProgramMaker,
    until: float,
    stack: contextlib.ExitStack,
    checkpoint: Checkpoint,
) -> Callable[[], Side]:
    """Start it, and return what waits for its end. Its recording lasts until `stack` is closed."""
    watching = stack.enter_context(
        maker.start(budget=0, threads=1, until=until, checkpoint=checkpoint)
    )

    def finished() -> Side:
        return Side.of_run(name, watching.whole_run(checkpoint), program=maker)

    return finished
