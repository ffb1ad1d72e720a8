"""A user's program as a maker: it is run again, in its own Python, with changes."""

import contextlib
import dataclasses
import math
import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from almviz.core.base.number_text import listed
from almviz.core.frames.series import TIME_TOLERANCE
from almviz.core.makers.adapters import Engine, engines
from almviz.core.makers.launch import Launch, engines_for
from almviz.core.makers.maker import Made, Maker, Remake
from almviz.core.makers.program import Program
from almviz.core.makers.program_tuning import ProgramSetup
from almviz.core.makers.tuning import Changes, Tuning
from almviz.core.recording.reader import Recording
from almviz.core.run.run import Run
from almviz.record.errors import AlmvizError, InputError, RunError
from almviz.record.watch.terms import SUBSTEPS, Trial
from almviz.solver.stepping.step import Checkpoint

LONGEST_RUN = 30.0  # s of its own time, after which a program that never ends is ended
LONGEST_SILENCE = 600.0  # s without a frame, for a run with no time limit. Kernels take minutes.
_LOOK_AGAIN = 0.05  # s


@dataclass(frozen=True, kw_only=True, eq=False)
class ProgramMaker(Maker):
    has_own_process = True

    program: str
    launch: Launch
    engines: tuple[Engine, ...]  # to try in turn
    folder: str = field(default_factory=os.getcwd)
    changes: Changes = field(default_factory=dict)
    seed: int = 0
    simulation: int = 0  # which of the program's
    # These are known once it has run.
    solver: str = ""
    tuning: Tuning | None = None
    usual_end: tuple[float, str] = (0.0, "")  # the time that it reaches, and how it then fails
    usual_seconds: float = math.nan  # that it takes

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """Substeps multiply, as the trial's are of the run that was asked about."""
        work = self.tuning.work_of(dict(changes)) if self.tuning else 1.0
        merged = self.changes | dict(changes)
        if SUBSTEPS in changes:
            merged[SUBSTEPS] *= self.changes.get(SUBSTEPS, 1)
        seconds = self.usual_seconds * max(work, 1.0)
        return dataclasses.replace(self, changes=merged, usual_seconds=seconds)

    def reseeded(self, more: int) -> Self:
        return dataclasses.replace(self, seed=more)

    def tuning_of(self, frame: int) -> Tuning:
        assert self.tuning
        return self.tuning

    @property
    def time_limit(self) -> float:
        """In s. The minute and a half is for kernels that only a change needs."""
        usual = 90.0 + 4.0 * self.usual_seconds
        return self.launch.timeout or (math.inf if math.isnan(usual) else usual)

    def start(
        self, *, budget: int, threads: int, until: float = math.inf, checkpoint: Checkpoint = None
    ) -> "Watching":
        errors = []
        for engine in self.engines:
            try:
                return Watching(self, engine, until, checkpoint)
            except AlmvizError as error:
                errors.append(error)
        raise next((error for error in errors if isinstance(error, RunError)), errors[0])

    def record(self, until: float, checkpoint: Checkpoint = None) -> Made:
        with self.start(budget=0, threads=1, until=until, checkpoint=checkpoint) as watching:
            watching.wait(checkpoint)
            return Made(watching.recording(), watching.trouble or watching.overridden)


def program_maker(program: str, launch: Launch, changes: Changes) -> ProgramMaker:
    own = engines_for(program)
    return ProgramMaker(program=program, launch=launch, engines=own, changes=changes)


def maker_of_watched(recording: Recording) -> ProgramMaker | None:
    """That of a program which this process is watching. A file alone is never run again."""
    if not recording.producer:
        return None
    setup = ProgramSetup.of(recording)
    program, launch = setup.program, setup.launch
    return ProgramMaker(
        program=program, launch=launch, engines=(engines()[setup.engine],), folder=setup.folder
    )


class Watching(Remake):
    """Making one waits for the program's first step."""

    def __init__(
        self, maker: ProgramMaker, engine: Engine, until: float, checkpoint: Checkpoint
    ) -> None:
        self._maker, self.engine, launch = maker, engine, maker.launch
        self.began = self._last_heard = time.monotonic()
        self._until, self._stopped_for = LONGEST_RUN if until == math.inf else until, ""
        self._frames_heard = 0
        runs_on = until < math.inf  # A viewer's own count of frames gives way to a time.
        trial = Trial(maker.changes, maker.seed, maker.simulation, self._until, runs_on)
        with contextlib.ExitStack() as stack:
            self.program = program = stack.enter_context(
                Program(
                    engine,
                    maker.program,
                    launch.arguments,
                    python=launch.python,
                    world=launch.world,
                    unit=launch.unit,
                    trial=trial,
                    folder=maker.folder,
                )
            )
            while program.is_running and len(program.paths) <= maker.simulation:
                self._pause(checkpoint)
            if len(program.paths) <= maker.simulation:
                if isinstance(program.refusal, InputError):
                    raise type(program.refusal)(f"{maker.program}: {program.refusal}")
                cause = self._stopped_for or program.trouble or "it ended before its first step."
                hint = f"To see its output, run it with almviz {engine.name}."
                raise RunError(f"{maker.program}: {cause.rstrip('.')}. {hint}")
            self._open()
            self._stack = stack.pop_all()

    @property
    def setup(self) -> ProgramSetup:
        return ProgramSetup.of(self._recording)

    @property
    def end(self) -> float:
        return self.branch.time_of(self.branch.last)

    @property
    def has_reached_its_limit(self) -> bool:
        return self.end >= self._until - max(TIME_TOLERANCE, 1e-6 * self._until)

    @property
    def trouble(self) -> str:
        """A failure that the unchanged program has at its end too is not the trial's."""
        end, usual = self._maker.usual_end
        if self._stopped_for or self.program.is_running or self.has_reached_its_limit:
            return self._stopped_for
        failure, is_short = self.program.trouble, self.end < 0.99 * min(end, self._until)
        if is_short and not failure:
            return f"the program ended at {self.end:.3g} s, and unchanged it reaches {end:.3g} s."
        return failure if is_short or failure.partition(":")[0] != usual.partition(":")[0] else ""

    @property
    def overridden(self) -> str:
        setup = self.setup
        places = (f"{key}{place and f', at {place}'}" for key, place in setup.overridden.items())
        said = [f"the program overrode {listed([*places])}."] if setup.overridden else []
        said += [f"the program has no option --{key.partition('.')[2]}." for key in setup.ignored]
        return " ".join(said)

    def grow(self, until: float, checkpoint: Checkpoint = None) -> Iterator[int]:
        # A quick program may have made many frames, or all, before its recording was opened.
        self._catch_up(checkpoint, is_last=not self.program.is_running)
        yield self.branch.last
        while self.end < until - TIME_TOLERANCE:
            is_running = self.program.is_running  # It is read first, so that no frame is missed.
            if self._catch_up(checkpoint, is_last=not is_running):
                yield self.branch.last
            if not is_running:
                return
            self._pause(checkpoint)
        if self.has_reached_its_limit:  # What it says of its last frame comes after that frame.
            self.wait(checkpoint)
            self._run.measure_all(checkpoint)
            yield self.branch.last

    def wait(self, checkpoint: Checkpoint) -> None:
        """Let it run to its end."""
        while self.program.is_running:
            self._pause(checkpoint)
        self._catch_up(checkpoint, is_last=True, measures=False)

    def whole_run(self, checkpoint: Checkpoint) -> Run:
        """Let it run to its end. Raises RunError if that is not the run that was asked for."""
        self.wait(checkpoint)
        if trouble := self._stopped_for or self.overridden:
            raise RunError(f"{self._maker.program}: {trouble}")
        self._open()
        return self._run

    def recording(self) -> bytes:
        self.program.let_go()
        self.program.wait_until_done()
        return self.program.paths[self._maker.simulation].read_bytes()

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _open(self) -> None:
        self._recording = Recording(str(self.program.paths[self._maker.simulation]))
        self._run, self._opened_with = Run(self._recording, budget=0, threads=1), self._news()
        self.scene, self.branch = self._run.scene, self._run.branch
        self.frame_seconds = self.program.frame_seconds(self._maker.simulation)

    def _news(self) -> tuple[int, int]:
        return len(self._recording.notices), self._recording.role_changes

    def _catch_up(self, checkpoint: Checkpoint, *, is_last: bool, measures: bool = True) -> bool:
        """A run takes in warnings and pins when it is opened, and the judge goes by them.

        A program may change its pins in every frame, so those wait until there is a fault.
        """
        has_grown, (notices, roles) = self._run.catch_up(), self._news()
        if measures:
            self._run.measure_all(checkpoint)
        has_other_pins = roles != self._opened_with[1] and (
            is_last or any(problem.is_grave for problem in self._run.problems)
        )
        if notices == self._opened_with[0] and not has_other_pins:
            return has_grown
        self._open()
        self._run.measure_all(checkpoint)
        return True

    def _pause(self, checkpoint: Checkpoint) -> None:
        if checkpoint:
            checkpoint()
        now, limit = time.monotonic(), self._maker.time_limit
        if (frames := self.program.frames_received) != self._frames_heard:
            self._frames_heard, self._last_heard = frames, now
        if now - self.began > limit:
            self._stopped_for = f"it was stopped at its time limit of {limit:.0f} s."
        elif limit == math.inf and now - self._last_heard > LONGEST_SILENCE:
            self._stopped_for = f"it was stopped after {LONGEST_SILENCE:.0f} s with no new frame."
        if self._stopped_for:
            self.program.let_go()
        self.program.wait_until_done(_LOOK_AGAIN)
