"""The search for what changes a symptom: which trials are made, and in which order."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future

from almviz.core.base.problem import START_KINDS, ProblemKind
from almviz.core.makers.maker import Maker
from almviz.core.makers.tuning import Changes
from almviz.core.study.pool import as_finished
from almviz.core.why.agenda import Agenda
from almviz.core.why.following import Following, first_remedy
from almviz.core.why.ranking import ranked
from almviz.core.why.screening import Screening
from almviz.core.why.suspects import Suspect
from almviz.core.why.trials import Baseline, Effect, Observation, Question, Trial, observe
from almviz.solver.stepping.step import Checkpoint

OTHER_SEEDS = 4  # for the unchanged run
_CONFIRMING = 2  # other seeds for a cure, if the unchanged run shows the symptom on all of its own
_MOST_REPEATS, _MOST_SEEDS = 12, 30  # for a program that does not always show it
_LUCK = 0.02  # the most that the chance may be, that a change with no effect passes for a cure
_TIMED_FRAMES = 8
_PAIRED = 5  # the most promising changes, which are tried two at a time
_PROMISING = (Effect.LUCKY, Effect.DELAYS, Effect.SLOWS, Effect.TRADES, Effect.UNSOUND)
_NO_BETTER = (Effect.NO_EFFECT, Effect.QUICKENS, Effect.HASTENS)
_MOST_STEPS = 3  # further with one number
# A trial may sweep a vertex this often, within these multiples of the unchanged run's work.
_VERTEX_SWEEPS, _WORK_WITH_A_CURE, _WORK_WITH_NONE = 1e8, (4, 16), (16, 256)
_NO_AGENDA = Agenda()


class Search:
    """`run` fills it in. Other threads may read it meanwhile."""

    def __init__(
        self,
        maker: Maker,
        question: Question,
        frame: int,
        *,
        suspects: Sequence[Suspect] = (),
        extra: Sequence[Changes] = (),
        agenda: Agenda = _NO_AGENDA,
        guesses: bool = False,
        first: Observation | None = None,
        clean_runs: int = 0,
        keep: Callable[[str, bytes], object] = lambda *_: None,
        read_trial: Callable[[Changes], list[Suspect]] = lambda _: [],
    ) -> None:
        """The changes are from the parameters that made `frame`, and `extra` are the user's.

        `first` is the unchanged run, if it is not to be made again, and `clean_runs` came before it
        without the symptom. `keep` gets each trial's label and recording. For `guesses` and
        `read_trial`, see Following.
        """
        self.maker, self.question, self.tuning = maker, question, maker.tuning_of(frame)
        singles = self.tuning.single_changes()
        self._singles = [*(changes for changes in extra if changes not in singles), *singles]
        self._extra, self.agenda = list(extra), agenda
        self.screening = Screening(agenda.screen, question) if agenda.screen else None
        self._suspects, self._guesses, self._keep = list(suspects), guesses, keep
        self._known = [first, *[Observation()] * clean_runs] if first else []
        self.following = Following(self, read_trial)
        self.baseline: Baseline | None = None
        self.trials: tuple[Trial, ...] = ()
        self.done = self.planned = 0  # runs
        self.stage, self.is_complete, self.is_widened = "", False, False
        self._order = list(self._singles)  # in which they are listed, with the others as they come
        self._has_all_seeds = False  # of the unchanged run
        self._seeded = functools.cache(lambda more: maker.reseeded(more) if more else maker)

    @property
    def is_reproduced(self) -> bool:
        return bool(self.baseline and self.baseline.observations[0].first_frame is not None)

    @property
    def is_beyond_switches(self) -> bool:
        """Whether every trial is unsound from a mistake in its set-up or its start."""
        made = [trial.own.problems for trial in self.trials if not trial.own.error]
        return bool(made) and all(
            any(p.is_grave and p.kind in START_KINDS for p in ps) for ps in made
        )

    @property
    def alike_in_reference(self) -> Trial | None:
        """The trial with the sound setting, if that is sound and moves no less than the run."""
        trial = self.trial_of(self.agenda.reference or {})
        if not (trial and self.is_reproduced and trial.effect in _NO_BETTER):
            return None
        doubts = (ProblemKind.ENERGY_GAIN, ProblemKind.SPEED_CAP)
        return None if any(p.is_grave or p.kind in doubts for p in trial.own.problems) else trial

    @property
    def untried(self) -> list[Changes]:
        """The single changes that it left out, as it knew the cause without them."""
        has_ended = self.is_complete and self.agenda.is_hurried and self.is_reproduced
        return [changes for changes in self._singles if has_ended and not self.trial_of(changes)]

    def widen(self) -> None:
        """Let the next `run` try every switch, however long that takes."""
        self.agenda = self.agenda._replace(is_hurried=False)
        self.is_complete, self.is_widened = False, True

    @property
    def seeds(self) -> int:
        """How many a cure must hold on, the run's own included."""
        if self.baseline and self.maker.has_own_process:
            return next((n for n in range(_MOST_SEEDS) if self._luck(n) <= _LUCK), _MOST_SEEDS)
        is_reliable = self.baseline and len(self.baseline.onsets) > OTHER_SEEDS
        return 1 + (_CONFIRMING if is_reliable else OTHER_SEEDS)

    @property
    def is_too_rare(self) -> bool:
        """Whether so few unchanged runs show it that no count of clean trials would be proof."""
        return self.maker.has_own_process and self._luck(self.seeds) > _LUCK

    def _luck(self, clean: int) -> float:
        """Fisher's exact test: the chance that all faults fall on the unchanged runs by luck."""
        assert self.baseline
        runs, faults = self.baseline.runs, len(self.baseline.onsets)
        return math.comb(runs, faults) / math.comb(runs + clean, faults)

    def ranked(self) -> list[Trial]:
        return ranked(self.trials, self.tuning, self.question.symptom, self._order)

    def least_cures(self) -> list[Trial]:
        """The cures, but for those that go further than another one does in the same way."""
        cures = self._cures()
        return [
            cure
            for cure in cures
            if not any(self.tuning.is_less(other.changes, cure.changes) for other in cures)
        ]

    def effects_by_switch(self) -> dict[str, set[Effect]]:
        """What each switch did alone. A value that has not been tried yet is unconfirmed."""
        effects: dict[str, set[Effect]] = {}
        further_ones = (trial.changes for trial in self.trials if len(trial.changes) == 1)
        for changes in (*self._singles, *further_ones):
            trial = self.trial_of(changes)
            effect = trial.effect if trial else Effect.UNCONFIRMED
            effects.setdefault(next(iter(changes)), set()).add(effect)
        return effects

    def cost(self, trial: Trial) -> float:
        """The solver's time for a frame, over that of the unchanged run."""
        return trial.own.frame_seconds / self.baseline.frame_seconds if self.baseline else math.nan

    def run(self, pool: Executor, checkpoint: Checkpoint = None) -> Iterator[Trial | None]:
        """Yield after each run, with the trial if that has told something new of one.

        A search that was stopped goes on from where it was.
        """
        self._pool, self._checkpoint, self.planned = pool, checkpoint, self.done
        self._early: tuple[tuple[Changes, int], Future[Observation]] | None = None
        if self.agenda.is_hurried and self.agenda.reference and not self.baseline:
            yield from self._ask_the_reference(self.agenda.reference)
        is_explained = self.agenda.is_hurried and bool(self.alike_in_reference)
        has_more = self._extra or first_remedy(self._suspects, self.tuning)
        if not self._has_all_seeds and (has_more or not is_explained):
            yield from self._measure_the_unchanged()
        if self.is_reproduced and not self.is_too_rare:
            yield from self.attempt("what you asked for", self._extra)
            if not is_explained:
                yield from self._try_the_switches()
            guesses = self._guesses and not self._cures()
            yield from self.following.follow(self._suspects, guesses=guesses)
        self.stage, self.is_complete = "", True

    def _try_the_switches(self) -> Iterator[Trial | None]:
        def is_answered() -> bool:
            return self.agenda.is_hurried and bool(self._cures())

        for wave in self.agenda.likely:
            if not is_answered():
                yield from self.attempt("the likeliest switches", wave)
        if self.screening and self.agenda.is_hurried and not is_answered():
            yield from self._screen(self.screening)
        if is_answered():
            return
        yield from self.attempt("one switch at a time", self._singles)
        if not self.is_beyond_switches:
            if not any(map(self._is_cure, self._singles)):
                yield from self._combine()
            if not is_answered():
                yield from self._go_further()

    def _ask_the_reference(self, reference: Changes) -> Iterator[Trial | None]:
        """It is compared with the run's own seed alone, as the others may never be needed."""
        self.stage, seen = "a solver that converges", list[Observation]()
        for (changes, _), observation in self._observe([(reference, 0), ({}, 0)]):
            seen.insert(len(seen) if changes else 0, observation)
            yield None
        if seen[0].first_frame is not None:
            self._known = [seen[0]]
            self.baseline = Baseline((seen[0],), self.maker.frame, self.question)
            self._order.append(reference)
            yield self._note(reference, 0, seen[1])

    def _screen(self, screening: Screening) -> Iterator[Trial | None]:
        self.stage = "screening"
        untried = [changes for changes in self._singles if not self.trial_of(changes)]
        self.planned += len(new := screening.new_among(untried))
        for _ in screening.run(new, self._pool, self._checkpoint):
            self.done += 1
            yield None
        yield from self.attempt("those that stop it, from the start", screening.passed)

    def trial_of(self, changes: Changes) -> Trial | None:
        return next((trial for trial in self.trials if trial.changes == changes), None)

    def _cures(self) -> list[Trial]:
        return [trial for trial in self.ranked() if trial.effect == Effect.CURES]

    def _is_cure(self, changes: Changes) -> bool:
        return bool((trial := self.trial_of(changes)) and trial.effect == Effect.CURES)

    def _has_helped(self, changes: Changes) -> bool:
        return bool((trial := self.trial_of(changes)) and trial.effect in _PROMISING)

    def _has_gained(self, changes: Changes, before: Changes) -> bool:
        """Whether a further step has done better than the one before it."""
        new, old = self.trial_of(changes), self.trial_of(before)
        if not (new and old and self.baseline and self._has_helped(changes)):
            return False
        if self.question.symptom.is_of_the_end:
            return new.own.speed < old.own.speed
        if new.own.first_frame is None or old.own.first_frame is None:
            return new.own.first_frame is None
        return new.own.first_frame - old.own.first_frame > self.baseline.tolerance

    def _most_work(self, bounds: tuple[int, int]) -> float:
        """The most sweeps that a trial may take, over those of the unchanged run."""
        sweeps = (self.question.until - self.maker.time) * self.tuning.sweeps_per_second
        return min(max(bounds[0], _VERTEX_SWEEPS / sweeps), bounds[1])

    def _go_further(self) -> Iterator[Trial | None]:
        """Go on with each number that helps, for as long as it does, and find the least cure."""
        singles = self._singles
        cured = {name for changes in singles if self._is_cure(changes) for name in changes}
        going = {
            name: changes
            for changes in filter(self._has_helped, singles)
            for name in self.tuning.numbers_in(changes)
            if name not in cured
        }
        most_work = self._most_work(_WORK_WITH_A_CURE if self._cures() else _WORK_WITH_NONE)
        for _ in range(_MOST_STEPS):
            steps = {
                name: step
                for name, changes in going.items()
                if (step := self.tuning.further(changes, name))
                and self.tuning.work_of(step) <= most_work
            }
            yield from self.attempt("going on with the numbers that help", list(steps.values()))
            for name, changes in steps.items():
                if self._is_cure(changes):
                    yield from self._find_least(changes, name, going[name][name])
            going = {n: step for n, step in steps.items() if self._has_gained(step, going[n])}

    def _find_least(
        self, cure: Changes, name: str, failing: float
    ) -> Generator[Trial | None, None, Changes]:
        while (middle := self.tuning.halfway(name, failing, cure[name])) is not None:
            yield from self.attempt("finding the least that cures", [cure | {name: middle}])
            if self._is_cure(cure | {name: middle}):
                cure = cure | {name: middle}
            else:
                failing = middle
        return cure

    def _combine(self) -> Iterator[Trial | None]:
        """Try several changes at once. Cut the first that cures down to what it needs."""
        stages = [[*self.tuning.named_changes().values(), *self._promising_pairs()]]
        if not self.question.own_motion:  # No more work stops what the scene asks for.
            stages += self.tuning.thorough_changes(self._most_work(_WORK_WITH_NONE))
        for number, stage in enumerate(stages):
            words = "all safeguards, with ever more work" if number else "named settings and pairs"
            yield from self.attempt(words, stage, is_strict=number > 0)
            if cure := min(filter(self._is_cure, stage), key=len, default=None):
                yield from self._cut_down(cure)
                return

    def _promising_pairs(self) -> list[Changes]:
        best: dict[str, Changes] = {}
        for trial in self.ranked():
            if trial.effect in _PROMISING and trial.changes in self._singles:
                best.setdefault(next(iter(trial.changes)), trial.changes)
        return [a | b for a, b in itertools.combinations(list(best.values())[:_PAIRED], 2)]

    def _cut_down(self, cure: Changes) -> Iterator[Trial | None]:
        """Leave out each change that it can do without, and then lessen each number."""
        for name in list(cure):
            if rest := {key: value for key, value in cure.items() if key != name}:
                yield from self.attempt("cutting the cure down", [rest], is_strict=True)
                cure = rest if self._is_cure(rest) else cure
        for name in self.tuning.numbers_in(cure):
            cure = yield from self._find_least(cure, name, self.tuning.value(name))

    def _measure_the_unchanged(self) -> Iterator[None]:
        # The likeliest trial is begun now, as it would otherwise leave the other cores idle.
        likely = [changes for wave in self.agenda.likely for changes in wave]
        if not self._singles:
            likely = [first_remedy(self._suspects, self.tuning)]
        if likeliest := next((each for each in likely if not self.trial_of(each)), None):
            self._early = (likeliest, 0), self._submit((likeliest, 0))
        self.stage, observations = "the unchanged run", dict[int, Observation]()
        observations.update(enumerate(self._known))
        for count in (1 + OTHER_SEEDS, _MOST_REPEATS)[: 1 + self.maker.has_own_process]:
            seeds = list(range(len(observations), count))
            for _ in range(2):  # All else rests on these, so one whose worker died is made again.
                for (_, seed), observation in self._observe([({}, seed) for seed in seeds]):
                    observations[seed] = observation
                    yield None
                seeds = [seed for seed in seeds if observations[seed].error]
            if all(each.first_frame is not None or each.error for each in observations.values()):
                break
        ordered = tuple(observations[seed] for seed in sorted(observations))
        self.baseline = Baseline(ordered, self.maker.frame, self.question)
        self._has_all_seeds = True

    def attempt(
        self, stage: str, wanted: list[Changes], *, is_strict: bool = False, confirms: bool = True
    ) -> Iterator[Trial | None]:
        """Make the trials that are new. If it `confirms`, the clear ones get other seeds."""
        self.stage = stage
        for changes in wanted:
            if changes not in self._order:
                self._order.append(changes)
        new = [(each, 0) for each in self._order if each in wanted and not self.trial_of(each)]
        for (changes, seed), observation in self._observe(new, is_strict=is_strict):
            yield self._note(changes, seed, observation)
        self.stage = "confirming on other seeds"
        more = [
            (trial.changes, seed)
            for trial in self.trials
            for seed in range(self.seeds if trial.effect == Effect.UNCONFIRMED else 0)
            if confirms and trial.changes in wanted and seed not in trial.seeds
        ]
        unsettled = [changes for changes, _ in more]
        for (changes, seed), observation in self._observe(more, is_strict=True):
            trial = self._note(changes, seed, observation)
            if is_settled := trial.effect != Effect.UNCONFIRMED and changes in unsettled:
                unsettled = [each for each in unsettled if each != changes]
            yield trial if is_settled else None
            if not unsettled and self.seeds > 1 + OTHER_SEEDS:
                break  # Many seeds may be left, and they would change nothing.

    def _note(self, changes: Changes, seed: int, observation: Observation) -> Trial:
        assert self.baseline
        old, label = self.trial_of(changes), self.tuning.label_of(changes)
        if observation.recording:
            self._keep(label, observation.recording)
        observations = (*(old.observations if old else ()), observation._replace(recording=b""))
        effect = self.baseline.judge(observations, self.seeds)
        if effect == Effect.CURES and not self.tuning.counts_as_cure(changes):
            effect = Effect.OTHER_PHYSICS
        seeds = (*(old.seeds if old else ()), seed)
        trial = Trial(
            changes=changes, label=label, observations=observations, seeds=seeds, effect=effect
        )
        self.trials = (*(other for other in self.trials if other is not old), trial)
        return trial

    def _least_frames(self, changes: Changes, seed: int) -> float:
        """The unchanged run is timed. If its symptom is a motion, its last speed is needed too."""
        if changes:
            return 0
        return math.inf if seed == 0 and self.question.motion.is_the_symptom else _TIMED_FRAMES

    def _observe(
        self, runs: list[tuple[Changes, int]], *, is_strict: bool = False
    ) -> Iterator[tuple[tuple[Changes, int], Observation]]:
        """Make runs side by side. Each is some changes and a seed."""

        def submit(run: tuple[Changes, int]) -> Future[Observation]:
            if self._early and self._early[0] == run:
                future, self._early = self._early[1], None
                return future
            return self._submit(run, is_strict=is_strict)

        self.planned += len(runs)
        with contextlib.closing(as_finished(runs, submit, self._checkpoint)) as finished:
            for run, result in finished:
                self.done += 1
                yield run, Observation(error=result) if isinstance(result, str) else result

    def _submit(self, run: tuple[Changes, int], *, is_strict: bool = False) -> Future[Observation]:
        maker = self._seeded(run[1]).changed(run[0])
        is_hurried = self.agenda.is_hurried and bool(run[0])
        job = functools.partial(
            observe,
            at_least=self._least_frames(*run),
            strict_from=0.0 if is_strict else self.agenda.strict_from if is_hurried else math.inf,
            is_patient=not maker.has_own_process,
            keeps_recording=bool(run[0]) and not run[1],
        )
        return self._pool.submit(job, maker.portable(), self.question)
