"""A few runs on one clock."""

import contextlib
import itertools
import math
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from almviz.core.analysis.edge_on import EdgeOnView, edge_on_view
from almviz.core.analysis.frame_queries import hardest_pushed
from almviz.core.base.problem import ProblemKind, failure_after
from almviz.core.frames.frame import Frame
from almviz.core.frames.series import TIME_TOLERANCE, Series
from almviz.core.makers.choice import made_by
from almviz.core.makers.maker import Maker
from almviz.core.recording.reader import Recording
from almviz.core.run.branch import Branch
from almviz.core.run.history import DEFAULT_BUDGET
from almviz.core.run.last_good import drawn_poses, with_last_good
from almviz.core.run.opening import Opened, files_of, has_given_frames, scene_of
from almviz.core.run.run import Run
from almviz.core.scene.scene import Scene
from almviz.core.scene.unit_check import scene_warnings
from almviz.core.study.outcome import Figures, Outcome, figures_from, figures_of
from almviz.core.study.plan import MOST_COMPARED, Case, Study
from almviz.core.study.pool import Result, pool_for, result_of
from almviz.core.study.scratch import ScratchRecordings
from almviz.record.errors import InputError
from almviz.solver.arrays import Floats, Ints
from almviz.solver.stepping.step import Checkpoint

PARTING = 1 / 20  # of the margin


class RunAtTime(NamedTuple):
    """One run at one time."""

    frame: Frame
    drift: float  # m
    vertex: int | None  # pushed sideways hardest
    edge_on: EdgeOnView | None
    failure: str  # set if the run failed before that time; the frame is then its last good one


@dataclass(frozen=True, kw_only=True, eq=False)
class ComparedRun:
    """One finished run."""

    case: Case
    scene: Scene
    branch: Branch
    positions: list[Floats]  # for each frame
    seeds: list[Figures]  # the scene's own first
    made_by: str = ""  # of frames that were read, and not made for this comparison
    _stepping: threading.Lock = field(default_factory=threading.Lock)

    @property
    def series(self) -> Series:
        return self.branch.series

    @property
    def figures(self) -> Figures:
        return self.seeds[0]

    def reopened(self) -> Opened:
        """For a window of its own. A program's run is opened as it was recorded."""
        return (
            Recording(self.scene.source) if self.case.is_program else self.case.titled(self.scene)
        )

    def at_time(self, time: float, checkpoint: Checkpoint = None) -> RunAtTime:
        index = self.series.frame_at(time)
        with self._stepping:
            frame = self.branch.frame(index, checkpoint)
            frame = with_last_good(self.scene, self.branch, frame)
        is_past_end = self.figures.stopped and time > frame.time + TIME_TOLERANCE
        failure = f"failed after {frame.time:.2f} s" if is_past_end else ""
        if frame.has_blown_up:
            failure = f"has blown up at {frame.time:.2f} s"
        vertex = None if failure else hardest_pushed(self.scene, frame)
        edge_on = None if vertex is None else edge_on_view(self.scene, frame, vertex)
        return RunAtTime(frame, float(self.series["drift"][index]), vertex, edge_on, failure)

    def outline(self, time: float, edges: Ints) -> Floats:
        """The edges from above, (2, N) m, with a NaN between each and the next."""
        ends = self.positions[self.series.frame_at(time)][edges] @ self.scene.axes[:2].T
        return np.concatenate([ends, np.full((len(edges), 1, 2), np.nan)], axis=1).reshape(-1, 2).T


def parting_time(first: ComparedRun, second: ComparedRun) -> float | None:
    """When any vertex first differs by a twentieth of the margin; None if none ever does."""
    coarse, fine = sorted((first, second), key=lambda compared: compared.scene.settings.rate)
    limit = PARTING * min(compared.scene.settings.margin for compared in (first, second))
    for time, positions in zip(coarse.series["time"].tolist(), coarse.positions, strict=True):
        if time > fine.series["time"][-1] + 0.5 / fine.scene.settings.rate:
            break
        if time < fine.series["time"][0] - TIME_TOLERANCE:
            continue  # another solver's recording may begin late
        other = fine.positions[fine.series.frame_at(time)]
        if np.linalg.norm(positions - other, axis=1).max() >= limit:
            return float(time)
    return None


class Comparison:
    """Making one checks the study. `compute` runs it."""

    def __init__(self, study: Study) -> None:
        self.study, self.cases = study, study.cases(MOST_COMPARED)
        self._makers = [case.maker() for case in self.cases]
        # A program has nothing to open until it has run.
        self._opened = [None if case.is_program else case.open() for case in self.cases]
        self.seconds = study.duration()
        self.compared_runs: list[ComparedRun] = []
        self.partings: dict[tuple[int, int], float | None] = {}  # for runs with the same vertices
        self._kept = ScratchRecordings()

    @property
    def inspect_at(self) -> float:
        return min(self.study.inspect_at, self.seconds)

    @property
    def scenes(self) -> list[Scene]:
        made = [compared.scene for compared in self.compared_runs]
        return made or [scene_of(opened) for opened in self._opened if opened]

    @property
    def warnings(self) -> list[str]:
        notes = [warning for scene in self.scenes for warning in scene_warnings(scene)]
        notes += [
            problem.text
            for compared in self.compared_runs
            for problem in compared.branch.start_problems
        ]
        if self.study.seeds > 1:
            plain = (s.source for s in map(scene_of, filter(None, self._opened)) if s.seed is None)
            notes += [f"{source} has no jitter, so its seeds all give one run." for source in plain]
        return list(dict.fromkeys(notes))

    @property
    def files(self) -> list[Path]:
        read = (file for opened in self._opened if opened for file in files_of(opened))
        return [*read, *map(Path, self.study.programs)]

    @property
    def frame_seconds(self) -> float:
        """The tick of the runs' common clock: a frame of the one with the highest rate."""
        return 1 / max(compared.scene.settings.rate for compared in self.compared_runs)

    def compute(
        self,
        progress: Callable[[float], object],
        checkpoint: Checkpoint = None,
        executor: Executor | None = None,
        jobs: int = 0,
    ) -> None:
        """`progress` gets the share that is done. Programs, or all with an executor, run apart."""
        apart = [
            k
            for k, case in enumerate(self.cases)
            if case.is_program or (executor and self._makers[k])
        ]
        done = self._make_apart(apart, progress, checkpoint, executor, jobs) if apart else {}

        def report(share: float) -> None:
            progress((len(done) + share) / len(self.cases))

        for place, case in enumerate(self.cases):
            if place not in done:
                maker, opened = self._makers[place], self._opened[place]
                assert opened
                done[place] = (
                    self._make(case, maker, report, checkpoint)
                    if maker
                    else self._read(case, opened, checkpoint)
                )
        compared_runs = [done[place] for place in sorted(done)]
        self.partings = {
            (a, b): parting_time(compared_runs[a], compared_runs[b])
            for a, b in itertools.combinations(range(len(compared_runs)), 2)
            if compared_runs[a].scene.vertex_count == compared_runs[b].scene.vertex_count
        }
        self.compared_runs = compared_runs

    def reach(self) -> tuple[Floats, Floats]:
        """The least and greatest x and y that any vertex has in any run."""
        poses = ((compared, x) for compared in self.compared_runs for x in compared.positions)
        flat = (positions @ compared.scene.axes[:2].T for compared, positions in poses)
        ends = np.concatenate([[points.min(axis=0), points.max(axis=0)] for points in flat])
        return ends.min(axis=0), ends.max(axis=0)

    def records(self) -> list[dict[str, Any]]:
        def parting(a: int, b: int) -> float | None:
            return self.partings.get((min(a, b), max(a, b)))

        return [
            Outcome(compared.case, compared.figures).as_dict()
            | {
                "seeds": [figures.as_dict() for figures in compared.seeds],
                "first_differs": [parting(a, b) for b in range(len(self.compared_runs))],
            }
            for a, compared in enumerate(self.compared_runs)
        ]

    def _other_seeds(self, place: int) -> list[Maker]:
        maker, opened = self._makers[place], self._opened[place]
        assert maker
        is_plain = opened and scene_of(opened).seed is None
        return [maker if is_plain else maker.reseeded(more) for more in range(1, self.study.seeds)]

    def _make(
        self, case: Case, maker: Maker, progress: Callable[[float], object], checkpoint: Checkpoint
    ) -> ComparedRun:
        count, threads = self.study.seeds, self.study.threads
        remake = maker.start(budget=DEFAULT_BUDGET // len(self.cases), threads=threads)
        scene, branch, positions = remake.scene, remake.branch, [remake.branch.positions(0)]
        for last in remake.grow(self.seconds, checkpoint):
            positions.append(branch.positions(last))
            progress(min(branch.time_of(last) / self.seconds, 1.0) / count)
        seeds = [figures_from(scene, branch, self.seconds, self.inspect_at)]
        for other in self._other_seeds(self.cases.index(case)):
            seeds.append(figures_of(other, self.seconds, self.inspect_at, checkpoint, threads))
            progress(len(seeds) / count)
        return ComparedRun(case=case, scene=scene, branch=branch, positions=positions, seeds=seeds)

    def _make_apart(
        self,
        places: list[int],
        progress: Callable[[float], object],
        checkpoint: Checkpoint,
        executor: Executor | None,
        jobs: int,
    ) -> dict[int, ComparedRun]:
        """Each comes back as a recording. The clock ends with the first program that ends well."""
        recordings, troubles = dict[int, Recording](), dict[int, str]()
        with pool_for(executor, jobs, in_threads=True) as pool, contextlib.ExitStack() as stack:

            def submit(job: Callable[..., Result], *more: Any) -> Future[Result]:
                stack.callback((future := pool.submit(job, *more)).cancel)
                return future

            makers = {k: maker.portable() for k in places if (maker := self._makers[k])}
            for place, future in [(k, submit(makers[k].record, self.seconds)) for k in places]:
                content, troubles[place] = result_of(future, checkpoint)
                path = self._kept.add(self.cases[place].label, content)
                recordings[place] = Recording(str(path))
                progress(len(recordings) / len(self.cases) / self.study.seeds)
            ends = {k: recordings[k].seconds for k in places if self.cases[k].is_program}
            ended_well = [end for place, end in ends.items() if not troubles[place]]
            self.seconds = min(self.seconds, *ended_well or [max(ends.values(), default=math.inf)])
            others = {
                k: [
                    submit(figures_of, m.portable(), self.seconds, self.inspect_at)
                    for m in self._other_seeds(k)
                ]
                for k in places
            }
            done = {
                k: self._read(self.cases[k], recordings[k], checkpoint, troubles[k]) for k in places
            }
            for place, futures in others.items():
                done[place].seeds.extend(result_of(future, checkpoint) for future in futures)
        return done

    def _read(
        self, case: Case, opened: Opened, checkpoint: Checkpoint, trouble: str = ""
    ) -> ComparedRun:
        """The branch that was in view, up to the clock's end. Nothing is stepped."""
        budget, threads = DEFAULT_BUDGET // len(self.cases), self.study.threads
        run = Run(opened, budget=budget, threads=threads, checkpoint=checkpoint)
        scene, branch, last = run.scene, run.branch, run.series.frame_at(self.seconds)
        if last == 0 and has_given_frames(case.source):
            raise InputError(
                f"{case.source} has no motion in the {self.seconds:g} s that are compared: its "
                f"second frame is at {run.series['time'][:2][-1]:g} s. Runs are aligned by time."
            )
        if last < branch.last:
            branch.log, branch.failure = branch.log.copy_until(last), None
        if trouble:
            text = trouble[0].upper() + trouble[1:]
            branch.failure = failure_after(last, ProblemKind.STEP_FAILED, text, None)
        run.measure_all(checkpoint)
        return ComparedRun(
            case=case,
            scene=scene,
            branch=branch,
            positions=drawn_poses(scene, branch, last),
            seeds=[figures_from(scene, branch, self.seconds, self.inspect_at)],
            made_by=made_by(scene, branch),
        )
