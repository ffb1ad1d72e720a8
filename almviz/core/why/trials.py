"""A trial: the run again with some parameters changed, and what that did to the symptom."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from almviz.core.analysis.judge.through import LONGEST_BLOW
from almviz.core.analysis.verdict import CREEPING_SPEED, end_speed
from almviz.core.base.problem import Problem, ProblemKind
from almviz.core.makers.maker import Maker, Remake
from almviz.core.makers.tuning import Changes
from almviz.core.run.branch import Branch
from almviz.core.scene.scene import Scene
from almviz.core.why.motion import Motion
from almviz.core.why.symptom import Symptom
from almviz.solver.stepping.step import Checkpoint

_SAME_ONSET = 0.25  # of the frames that the symptom takes to begin
_SAME_SPEED = 2.0  # a factor
_FED_BY_FALSE_ENERGY = (ProblemKind.OVERSTRETCH, ProblemKind.UNBALANCED, ProblemKind.UNCONVERGED)
_HORIZON = 10.0  # lengths of a trial, to which the trend of a measure is carried on


class Question(NamedTuple):
    """What every trial is asked."""

    symptom: Symptom
    until: float  # s
    motion: Motion

    @property
    def own_motion(self) -> Motion | None:
        """The motion that the scene asks for, if that is the symptom."""
        return self.motion if self.motion.is_the_scenes_own else None


class Observation(NamedTuple):
    """What one run showed."""

    first_frame: int | None = None  # of the symptom
    problems: tuple[Problem, ...] = ()  # until it was stopped
    speed: float = math.nan  # m/s, at its end
    frame_seconds: float = math.nan  # the median time that the solver took for a frame
    seconds: float = math.nan  # how far it ran
    is_nearing: bool = False  # whether it ended on its way to the symptom
    is_braked: bool = False
    speed_limit: float = math.inf  # m/s that the motion budget allows
    was_cut_short: bool = False  # at a grave problem, before the symptom could show
    error: str = ""  # why there was no run
    overridden: str = ""  # which of its changes did not hold, in words
    recording: bytes = b""  # if it was asked for, and its maker has one


def _is_nearing(branch: Branch, maker: Maker, question: Question) -> bool:
    so_far = branch.time_of(branch.last) - maker.time
    if branch.failure or not so_far > 0.0:
        return False
    ahead = _HORIZON * (question.until - maker.time) / so_far - 1.0
    return question.symptom.is_nearing(branch, maker.frame, ahead)


def _problems(scene: Scene, branch: Branch, maker: Maker) -> tuple[Problem, ...]:
    """Leave out what another solver's frames had, and the trial has not taken over."""
    problems = branch.problems(scene)
    return tuple(p for p in problems if p.last >= maker.frame or p.kind == ProblemKind.SETUP)


def observation_of(
    scene: Scene, branch: Branch, maker: Maker, question: Question, frame_seconds: list[float]
) -> Observation:
    """What a run has shown so far."""
    symptom, own, tuning = question.symptom, question.own_motion, maker.tuning_of(branch.last)
    has_no_end = symptom.is_of_the_end and branch.failure
    return Observation(
        first_frame=None if has_no_end else symptom.first_frame(scene, branch, maker.frame),
        problems=_problems(scene, branch, maker),
        speed=end_speed(branch.series),
        frame_seconds=statistics.median(frame_seconds) if frame_seconds else math.nan,
        seconds=branch.time_of(branch.last),
        is_braked=bool(own and own.is_braked_in(branch.series, tuning.facts.friction)),
        speed_limit=tuning.speed_limit,
    )


def _is_certain(remake: Remake, first: int) -> bool:
    """Soft contact may yet push out what has sunk in, and the judge then takes its problem back."""
    branch = remake.branch
    age = branch.time_of(branch.last) - branch.time_of(first)
    return not remake.scene.may_sink or age > 1.2 * LONGEST_BLOW


def _go_on(
    remake: Remake,
    maker: Maker,
    question: Question,
    until: float,
    at_least: float,
    checkpoint: Checkpoint,
) -> Iterator[None]:
    """Yield as the run grows, until it has shown the symptom and has `at_least` frames."""
    symptom, looked_at = question.symptom, maker.frame

    def is_shown() -> bool:
        nonlocal looked_at
        scene, branch = remake.scene, remake.branch
        first = None if symptom.is_of_the_end else symptom.first_frame(scene, branch, looked_at)
        looked_at = branch.last if first is None else looked_at
        return first is not None and _is_certain(remake, first)

    has_shown = is_shown()
    for last in remake.grow(until, checkpoint) if at_least or not has_shown else ():
        if (has_shown := has_shown or is_shown()) and last - maker.frame >= at_least:
            return
        yield


def observe(
    maker: Maker,
    question: Question,
    *,
    at_least: float = 0.0,
    strict_from: float = math.inf,
    is_patient: bool = True,
    keeps_recording: bool = False,
    checkpoint: Checkpoint = None,
) -> Observation:
    """Run until the symptom shows, but for `at_least` frames.

    If it `is_patient`, a run that ends on its way to the symptom gets as long again, to arrive or
    to level off. From the time `strict_from` only a cure is of interest, and it stops at any grave
    problem.
    """
    ends = [question.until, 2.0 * question.until - maker.time][: 1 + is_patient]
    with maker.start(budget=0, threads=1, until=question.until, checkpoint=checkpoint) as remake:
        for until in ends:
            for _ in _go_on(remake, maker, question, until, at_least, checkpoint):
                seconds = remake.branch.time_of(remake.branch.last)
                is_strict = seconds >= strict_from
                problems = _problems(remake.scene, remake.branch, maker) if is_strict else ()
                if any(p.is_grave and _is_certain(remake, p.first) for p in problems):
                    return Observation(problems=problems, seconds=seconds, was_cut_short=True)
            seen = observation_of(
                remake.scene, remake.branch, maker, question, remake.frame_seconds
            )
            is_clear = seen.first_frame is None
            if not (is_nearing := is_clear and _is_nearing(remake.branch, maker, question)):
                break
        return seen._replace(
            is_nearing=is_nearing and is_patient,
            error=remake.trouble if is_clear else "",
            overridden=remake.overridden,
            recording=remake.recording() if keeps_recording else b"",
        )


class Effect(StrEnum):
    """The most promising come first."""

    CURES = "cures it"
    OTHER_PHYSICS = "goes with other physics"
    UNCONFIRMED = "not yet confirmed"
    LUCKY = "only on some seeds"
    DELAYS = "delays it"
    SLOWS = "slows it"
    TRADES = "trades it"
    UNSOUND = "is not sound"
    HIDES = "only hides it"
    HASTENS = "hastens it"
    QUICKENS = "speeds it up"
    NO_EFFECT = "no effect"
    OVERRIDDEN = "did not take effect"
    ERROR = "could not run"


@dataclass(frozen=True, kw_only=True, eq=False)
class Trial:
    changes: Changes
    label: str
    observations: tuple[Observation, ...]  # the run's own seed first
    seeds: tuple[int, ...]  # of those, counted from the run's own
    effect: Effect

    @property
    def own(self) -> Observation:
        return self.observations[0]


@dataclass(frozen=True)
class Baseline:
    """The unchanged run, on its own seed and then on others."""

    observations: tuple[Observation, ...]
    since: int  # the frame from which they were stepped
    question: Question

    @property
    def is_of_the_end(self) -> bool:
        return self.question.symptom.is_of_the_end

    @property
    def onset(self) -> int:
        assert self.observations[0].first_frame is not None
        return self.observations[0].first_frame

    @property
    def onsets(self) -> list[int]:
        return [each.first_frame for each in self.observations if each.first_frame is not None]

    @property
    def runs(self) -> int:
        """How many of them ran at all."""
        return sum(not each.error for each in self.observations)

    @property
    def frame_seconds(self) -> float:
        """That of the runs which went furthest, as frames with contact cost more."""
        timed = [each for each in self.observations if each.frame_seconds > 0.0]
        longest = max((each.seconds for each in timed), default=0.0)
        known = [each.frame_seconds for each in timed if each.seconds >= longest / 2]
        return statistics.median(known) if known else math.nan

    @property
    def tolerance(self) -> int:
        """A change that moves the onset by no more frames than this has no effect."""
        by_seed = max(abs(onset - self.onset) for onset in self.onsets)
        return max(2, by_seed, round(_SAME_ONSET * (self.onset - self.since)))

    def new_troubles(self, observation: Observation) -> list[Problem]:
        """Its grave problems, but for those that the run had before the symptom as well.

        Where the symptom is a motion, so is energy from nowhere, or a speed cap that is new:
        cloth that shakes in place, or is held back, has not been cured.
        """
        unchanged, also = self.observations[0].problems, set[ProblemKind]()
        before = {p.kind for p in unchanged if p.first < self.onset or p.first == 0}
        if self.question.motion.is_the_symptom:
            also = {ProblemKind.SPEED_CAP} - {p.kind for p in unchanged}
            also.add(ProblemKind.ENERGY_GAIN)
        new = (problem for problem in observation.problems if problem.kind not in before)
        return [problem for problem in new if problem.is_grave or problem.kind in also]

    def runs_away(self, observation: Observation) -> bool:
        """Whether a motion has given way to a faster one, as when a strip that climbed drops."""
        limit = max(CREEPING_SPEED, _SAME_SPEED * self.observations[0].speed)
        return self.question.motion.is_the_symptom and observation.speed > limit

    def count_clear(self, observations: tuple[Observation, ...]) -> int:
        return sum(self._judge_one(observation) == Effect.CURES for observation in observations)

    def judge(self, observations: tuple[Observation, ...], seeds: int) -> Effect:
        """A cure must be clean on as many seeds as this."""
        own, *others = map(self._judge_one, observations)
        if own != Effect.CURES:
            return own
        if failures := set(others) - {Effect.CURES}:
            if Effect.ERROR in failures:
                return Effect.ERROR
            return Effect.SLOWS if failures == {Effect.SLOWS} else Effect.LUCKY
        return Effect.CURES if len(observations) >= seeds else Effect.UNCONFIRMED

    def _judge_one(self, observation: Observation) -> Effect:
        if observation.error:
            return Effect.ERROR
        if observation.overridden:
            return Effect.OVERRIDDEN
        if observation.first_frame is None:
            grave = [problem for problem in observation.problems if problem.is_grave]
            if observation.was_cut_short:
                return Effect.UNSOUND
            kinds, unchanged = (
                {problem.kind for problem in observation.problems},
                self.observations[0],
            )
            is_slower = observation.speed_limit < unchanged.speed_limit / _SAME_SPEED
            is_capped = is_slower and ProblemKind.SPEED_CAP in kinds
            if observation.is_braked or is_capped or any(problem.holds_back for problem in grave):
                return Effect.HIDES
            if self.new_troubles(observation) or self.runs_away(observation):
                return Effect.TRADES
            if grave:
                return Effect.UNSOUND
            # Energy from nowhere is what is left of such a fault, just short of its threshold.
            kept = kinds & {problem.kind for problem in unchanged.problems}
            is_left = (
                ProblemKind.ENERGY_GAIN in kept
                and self.question.symptom.name in _FED_BY_FALSE_ENERGY
            )
            return Effect.SLOWS if observation.is_nearing or is_left else Effect.CURES
        if self.is_of_the_end:
            speeds = [each.speed for each in self.observations if each.first_frame is not None]
            if observation.speed < min(speeds) / _SAME_SPEED:
                return Effect.SLOWS
            is_faster = observation.speed > max(speeds) * _SAME_SPEED
            return Effect.QUICKENS if is_faster else Effect.NO_EFFECT
        shift = observation.first_frame - self.onset
        if abs(shift) <= self.tolerance:
            return Effect.NO_EFFECT
        return Effect.DELAYS if shift > 0 else Effect.HASTENS
