"""An inquiry into a run: one of our own solver, or a recording of any."""

import collections
import functools
import math
import os
import shlex
import sys
import weakref
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor

from almviz.core.base.problem import INPUT_KINDS
from almviz.core.frames.series import TIME_TOLERANCE
from almviz.core.makers.built_in import BuiltInMaker
from almviz.core.makers.choice import WHY_NO_MAKER, maker_of, maker_of_frame, tuning_of_recording
from almviz.core.makers.program_tuning import ProgramTuning
from almviz.core.makers.tuning import Changes, ContactFacts
from almviz.core.run.branch import Branch, Later
from almviz.core.run.command import words_of_run
from almviz.core.run.history import DEFAULT_BUDGET
from almviz.core.run.opening import Opened, files_of, open_source, overrides_of
from almviz.core.run.run import Run
from almviz.core.scene.changes import setup_of
from almviz.core.scene.scene import Scene
from almviz.core.scene.switch_text import format_value
from almviz.core.study.plan import MOST_COMPARED, Study
from almviz.core.why.agenda import agenda_for, is_long
from almviz.core.why.finding import Finding, examine, frame_before
from almviz.core.why.inquiry import Inquiry
from almviz.core.why.search import Search
from almviz.core.why.second_opinion import (
    LEAST_PATIENCE,
    SecondOpinion,
    ask_reference,
    reference_for,
)
from almviz.core.why.suspects import suspects_in
from almviz.core.why.symptom import Symptom, grave_symptom, gravest_symptom
from almviz.core.why.trials import Question, Trial
from almviz.solver.settings.switches import switch_name
from almviz.solver.stepping.step import Checkpoint

_LEAST_RUN_ON = 0.5  # s past the symptom's first frame


class RunInquiry(Inquiry):
    """Making one takes what it needs from a run, which it then leaves alone."""

    def __init__(
        self,
        run: Run,
        asked: Symptom | None = None,
        seconds: float | None = None,
        checkpoint: Checkpoint = None,
        later: Later = (),
        extra: Sequence[Changes] = (),
        *,
        every_switch: bool = False,
    ) -> None:
        """With no symptom it takes the gravest.

        `later` are changes that are yet to come, and `extra` are trials that the user has named.
        With `every_switch`, even a long search does not end once it knows the cause.
        """
        run.measure_all(checkpoint)
        self.scene, self.asked, self._asked_seconds = run.scene, asked, seconds
        self.title, self.files = run.scene.title, files_of(run.recording or run.scene)
        self.suspects, self.remarks, self._extra = [], [], list(extra)
        self._every_switch = every_switch
        self._of_program = tuning_of_recording(run.recording) if run.recording else None
        self._reference: Callable[..., SecondOpinion] | None = None
        self._made = weakref.WeakKeyDictionary[Run, list[tuple[Changes, Branch]]]()
        self._threads, self._branch = run.tree.threads, run.branch.number
        branch = run.branch.up_to(run.series.frame_at(seconds)) if seconds else run.branch
        end = branch.time_of(branch.last)
        self.seconds = seconds or (end if run.recording else max(end, run.scene.seconds))
        self._maker = maker_of(run.scene, branch, later)
        self._words = words_of_run(run.scene, setup_of(branch.initial), (*branch.later, *later))

        symptom = asked or gravest_symptom(run.scene, branch)
        first = symptom.first_frame(run.scene, branch) if symptom else None
        is_over = end >= self.seconds - TIME_TOLERANCE or branch.failure or not self._maker
        if not (is_over or (asked and not asked.is_of_the_end and first is not None)):
            return
        finding = examine(run.scene, branch, symptom, checkpoint).with_journal_of(run)
        if first is None:
            self._plan(finding, branch, None)
        elif self._of_program and not branch.segment_of(first).is_ours:
            self._plan_reading(finding, branch, self._of_program)
        else:
            run_up = frame_before(finding)
            self._plan(finding, branch, maker_of_frame(run.scene, branch, first, run_up, later))

    def find(
        self,
        checkpoint: Checkpoint = None,
        each: Callable[[float], object] = id,
        executor: Executor | None = None,
        jobs: int = 0,
    ) -> Finding:
        if self.finding:
            return self.finding
        assert self._maker
        remake = self._maker.start(budget=DEFAULT_BUDGET, threads=self._threads)
        scene, branch, asked = self.scene, remake.branch, self.asked
        awaited = None if asked and asked.is_of_the_end else asked
        tuning, enough = self._maker.tuning_of(0), math.inf
        for last in remake.grow(self.seconds, checkpoint):
            each((now := branch.time_of(last)) / self.seconds)
            if awaited and awaited.first_frame(scene, branch, last) is not None:
                break
            if not (asked or self._every_switch or scene.may_sink) and is_long(tuning, now):
                # A run that has broken is slow, and what goes wrong long after follows from that.
                is_broken = (
                    grave := grave_symptom(scene, branch)
                ) and grave.name not in INPUT_KINDS
                enough = min(enough, now + min(now, _LEAST_RUN_ON)) if is_broken else math.inf
                if enough - TIME_TOLERANCE <= now < self.seconds - TIME_TOLERANCE:
                    self.remarks.append(
                        f"The run was looked at only until {now:.3g} s, as it had broken by then. "
                        "Its problems and their peaks are those until that time."
                    )
                    break
        finding = examine(scene, branch, asked or gravest_symptom(scene, branch), checkpoint)
        self._plan(finding, branch, self._maker)
        return finding

    def run(
        self, executor: Executor | None = None, *, jobs: int = 0, checkpoint: Checkpoint = None
    ) -> Generator[Trial | None, None, None]:
        if self._reference and not self.second_opinion:
            self.second_opinion = self._reference(checkpoint=checkpoint)
        yield from super().run(executor, jobs=jobs, checkpoint=checkpoint)

    def open_trial(self, run: Run, changes: Changes, checkpoint: Checkpoint = None) -> None:
        """Make a trial a branch of a run of this scene, and go to the time of the symptom."""
        assert self.finding
        made = self._made.setdefault(run, [])
        for tried, branch in made:
            if tried == changes and branch in run.tree.branches:
                run.go_to_branch(branch.number, checkpoint)
                run.seek(run.series.frame_at(self.finding.frame.time), checkpoint)
                return
        if run.tree.find(self._branch):
            run.go_to_branch(self._branch, checkpoint)
        self._trial_maker.changed(changes).play_in(run, self.finding.frame, checkpoint)
        made.append((changes, run.branch))

    def comparison_of(self, changes: Changes) -> Study | None:
        """It has each of the trial's changes apart, too."""
        search, scene = self.search, self.scene
        assert search
        assert self.finding
        if (given := self._trial_maker.overrides()) is None or 2 ** len(changes) > MOST_COMPARED:
            return None
        return Study(
            sources=(scene.source,),
            vary={key: (search.tuning.value(key), new) for key, new in changes.items()},
            overrides=tuple(each for each in given if switch_name(each[0]) not in changes),
            seconds=search.question.until,
            inspect_at=float(f"{self.finding.frame.time:.3g}"),
            threads=self._threads,
        )

    def reopened(self) -> Opened:
        """What was asked about, for a run of its own."""
        scene = self.scene
        return scene if scene.recipe else open_source(scene.source, overrides_of(scene))

    @property
    def command(self) -> str:
        words, asked = ["almviz", "why", *self._words], self.asked
        if asked:
            words += ["--symptom", asked.name]
        if self._asked_seconds or (self.scene.recipe and self.seconds != self.scene.seconds):
            words += ["--seconds", format_value(self.seconds)]
        if self.search and self.search.is_widened:
            words.append("--every-switch")
        return shlex.join(words)

    def _remade(self, changes: Changes, checkpoint: Checkpoint) -> tuple[Scene, Branch]:
        assert self.finding
        remake = self._trial_maker.changed(changes).start(
            budget=DEFAULT_BUDGET, threads=self._threads
        )
        collections.deque(remake.grow(self.finding.frame.time, checkpoint), maxlen=0)
        return remake.scene, remake.branch

    def _plan_reading(self, finding: Finding, branch: Branch, tuning: ProgramTuning) -> None:
        """A program's recording is only read. Our switches would say nothing of its solver."""
        self.tuning, self.suspects = tuning, suspects_in(finding, tuning.facts)
        assert finding.symptom
        setup, asked = tuning.setup, ["--symptom", self.asked.name] if self.asked else []
        launch = setup.launch._replace(
            python=None if setup.python == sys.executable else setup.python
        )
        command = shlex.join(["almviz", "why", setup.program, *asked, *launch.options()])
        folder = "" if setup.folder == os.getcwd() else f", in {setup.folder}"
        self.remarks.append(
            "Nothing is confirmed, as a recording is never run again. To try its causes in "
            f"{setup.solver or finding.scene.solver_name}, run this{folder}: {command}"
        )
        if isinstance(reference := reference_for(finding, branch), SecondOpinion):
            self.second_opinion = reference
        else:
            question = Question(finding.symptom, self.seconds, finding.motion)
            self._reference = functools.partial(ask_reference, reference, question, LEAST_PATIENCE)
        self.finding = finding

    def _plan(self, finding: Finding, branch: Branch, maker: BuiltInMaker | None) -> None:
        """Trials run at least as far past the symptom's first frame as it took to get there."""
        if maker and not maker.stands_in_for:
            self.tuning = maker.tuning_of(finding.frame.index)
        self.suspects = suspects_in(finding, self.tuning.facts if self.tuning else ContactFacts())
        if maker and (symptom := finding.symptom) and symptom.name not in INPUT_KINDS:
            onset, until = finding.frame.time, self.seconds
            if not symptom.is_of_the_end:
                until = max(until, onset + max(onset - maker.time, _LEAST_RUN_ON))
            motion, velocities = finding.motion, finding.frame.velocities
            if maker.taken_over is not None and velocities is not None and not motion.parts:
                motion = motion.since(maker.taken_over, velocities)
            self._trial_maker, question = maker, Question(symptom, until, motion)
            own = self.suspects if self.tuning else []
            agenda = agenda_for(finding, branch, maker, own)
            self.search = Search(
                maker, question, finding.frame.index, suspects=own, extra=self._extra, agenda=agenda
            )
            if self._every_switch:
                self.search.widen()
        elif finding.symptom and not maker and finding.symptom.name not in INPUT_KINDS:
            self.remarks.append(f"No switch was tried: {WHY_NO_MAKER}")
        self.finding = finding
