"""The search and its judgement, on a solver whose answers are made up."""

import dataclasses
from concurrent.futures import Executor, Future

import numpy as np
import pytest

import almviz
from almviz.core.base.problem import Problem, ProblemKind
from almviz.core.makers.switch_tuning import SwitchTuning
from almviz.core.scene.file import load_scene
from almviz.core.why.evidence import course_of_sweeps
from almviz.core.why.run_inquiry import RunInquiry
from almviz.core.why.symptom import parse_symptom
from almviz.core.why.trials import Effect, Observation
from almviz.solver.settings.switches import MEASURED, OF_THE_SOLVER, STUDY, Settings
from tests.support import played

FAULTY = Observation(first_frame=40, speed=0.05, frame_seconds=0.01, seconds=2.0)
CLEAR = Observation(speed=0.0, frame_seconds=0.02, seconds=2.0)


class Oracle(Executor):
    def __init__(self, answer, seed):
        self.answer, self.seed, self.runs = answer, seed, 0

    def submit(self, job, maker, *more):
        self.runs += 1
        (future := Future()).set_result(
            self.answer(maker.initial.settings, maker.scene.seed - self.seed)
        )
        return future


def inquiry_with(answer):
    run = played("resting-patch", 120, "rho_floor=0")[0]
    inquiry = RunInquiry(run, parse_symptom("drift > 0.05", run.scene), 2.0)
    return inquiry, Oracle(answer, run.scene.seed)


def search_with(answer):
    inquiry, oracle = inquiry_with(answer)
    list(inquiry.run(oracle))
    return inquiry.search


def with_problem(kind):
    return CLEAR._replace(problems=(Problem(kind=kind, first=9, last=9, title="", text=""),))


@pytest.mark.parametrize(
    ("observation", "effect"),
    [
        (CLEAR, Effect.CURES),
        (with_problem(ProblemKind.WALL), Effect.CURES),
        (FAULTY._replace(first_frame=44), Effect.NO_EFFECT),
        (FAULTY._replace(first_frame=110), Effect.DELAYS),
        (FAULTY._replace(first_frame=10), Effect.HASTENS),
        (CLEAR._replace(is_nearing=True), Effect.SLOWS),
        (CLEAR._replace(is_braked=True), Effect.HIDES),
        (CLEAR._replace(speed=1.0), Effect.TRADES),
        (with_problem(ProblemKind.CROSSING), Effect.TRADES),
        (with_problem(ProblemKind.ENERGY_GAIN), Effect.TRADES),
        (with_problem(ProblemKind.SPEED_CAP), Effect.TRADES),
        (Observation(error="it died"), Effect.ERROR),
    ],
)
def test_what_counts_as_a_cure(observation, effect):
    search = search_with(lambda settings, seed: observation if settings.rho_floor else FAULTY)
    assert search.effects_by_switch()["rho_floor"] == {effect}
    assert search.effects_by_switch()["force_direction"] == {Effect.NO_EFFECT}


def test_a_cure_must_hold_on_other_seeds():
    search = search_with(
        lambda settings, seed: CLEAR if settings.rho_floor and seed < 2 else FAULTY
    )
    assert search.effects_by_switch()["rho_floor"] == {Effect.LUCKY}


def test_a_fault_that_comes_and_goes_needs_more_seeds():
    search = search_with(
        lambda settings, seed: CLEAR if settings.rho_floor or seed == 3 else FAULTY
    )
    assert len(search.ranked()[0].observations) == 5


def test_two_changes_that_each_delay_it_are_tried_together():
    def answer(settings, seed):
        count = (settings.iterations > 6) + (settings.rho_floor > 0)
        return (FAULTY, FAULTY._replace(first_frame=100), CLEAR)[count]

    best = (search := search_with(answer)).ranked()[0]
    assert (best.effect, set(best.changes)) == (Effect.CURES, {"iterations", "rho_floor"})
    assert search.cost(best) == 2


def test_a_named_setting_is_cut_down_to_what_it_needs():
    needed = {"rigid_step": True, "row_filter": "nearest"}
    search = search_with(lambda given, seed: CLEAR if given.changed(needed) == given else FAULTY)
    assert search.ranked()[0].changes == needed


def test_a_stopped_search_goes_on_where_it_was():
    def answer(settings, seed):
        return CLEAR if settings.rho_floor else FAULTY

    inquiry, oracle = inquiry_with(answer)
    runs = inquiry.run(oracle)
    for _ in range(12):
        next(runs)
    runs.close()
    kept = inquiry.search.trials
    # Five runs were unchanged, and three confirmed the likeliest change.
    assert (len(kept), inquiry.search.is_complete) == (5, False)
    list(inquiry.run(oracle))
    whole = search_with(answer)
    assert inquiry.search.done == whole.done
    assert [t.changes for t in inquiry.search.ranked()] == [t.changes for t in whole.ranked()]


@pytest.mark.parametrize("given", [{}, {"rho_floor": 0, "iterations": 1, "relaxation": 0.99}])
def test_every_numerical_switch_is_tried_with_values_that_it_takes(given):
    almviz.register_rule("mine", lambda mass, block, dt: mass)
    settings = STUDY.changed(given)
    singles = SwitchTuning(settings, load_scene("resting-patch")).single_changes()
    assert all(settings.changed(each) != settings for each in singles)
    tried = {name for each in singles for name in each}
    assert tried == set(OF_THE_SOLVER) - {"tolerance", "max_iterations"}, "those are for auto"
    assert "friction" not in tried
    assert {"contact": "off"} not in singles
    assert {"rho_rule": "mine"} in singles


def test_with_automatic_counts_their_tolerance_is_tried_in_their_place():
    tried = {
        name
        for each in SwitchTuning(Settings(), load_scene("resting-patch")).single_changes()
        for name in each
    }
    assert tried >= {"tolerance", "max_iterations", "rigid_step"}
    assert tried.isdisjoint(MEASURED)


@pytest.mark.parametrize(
    ("residual", "course"),
    [
        ([8, 4, 2, 1, 0.5], "converge"),
        ([8, 7.5, 7, 6.5, 6], "converge slowly"),
        ([8, 3, 3, 3, 3], "stall"),
        ([8, 2, 6, 2, 6], "oscillate"),
        ([1, 2, 4, 8, 16], "diverge"),
        ([1, 1e-12, 3e-12, 1e-12, 3e-12], "converge"),
    ],
)
def test_the_course_of_the_sweeps(residual, course):
    assert course_of_sweeps(np.array(residual, float), np.ones(5)) == course


@pytest.mark.parametrize(
    ("overrides", "is_nearing"), [(("rho_floor=0",), True), ((), False)], ids=["slides", "settles"]
)
def test_a_trend_is_carried_on_unless_it_dies_away(overrides, is_nearing):
    run = played("resting-patch", 120, *overrides)[0]
    symptom = parse_symptom(f"drift > {2 * run.series['drift'][-1]:.6f}", run.scene)
    assert symptom.is_nearing(run.branch, 0, 9.0) == is_nearing
    assert not symptom.is_nearing(run.branch, 0, 0.1)


def test_a_trial_that_keeps_an_earlier_grave_problem_is_no_cure():
    stretched = with_problem(ProblemKind.OVERSTRETCH)
    faulty = FAULTY._replace(problems=stretched.problems)
    search = search_with(lambda settings, seed: stretched if settings.rho_floor else faulty)
    assert search.effects_by_switch()["rho_floor"] == {Effect.UNSOUND}
    assert search.least_cures() == []


def test_a_trial_that_freezes_the_motion_only_hides_the_fault():
    (problem,) = with_problem(ProblemKind.UNCONVERGED).problems
    frozen = CLEAR._replace(problems=(dataclasses.replace(problem, holds_back=True),))
    search = search_with(lambda settings, seed: frozen if settings.rho_floor else FAULTY)
    assert search.effects_by_switch()["rho_floor"] == {Effect.HIDES}


@pytest.mark.parametrize(("name", "enough"), [("rho_scale", 20), ("gap", 1e-3), ("substeps", 7)])
def test_a_number_that_helps_is_followed_to_about_the_least_that_cures(name, enough):
    usual = getattr(STUDY, name)

    def answer(settings, seed):
        way = np.log(getattr(settings, name) / usual) / np.log(enough / usual)
        return CLEAR if way >= 1 else FAULTY._replace(first_frame=round(40 + 70 * max(way, 0)))

    (cure,) = search_with(answer).least_cures()
    assert list(cure.changes) == [name]
    assert 1 <= (cure.changes[name] / enough) ** np.sign(enough - usual) <= 1.5


def test_a_number_that_stops_helping_is_not_followed_further():
    later = FAULTY._replace(first_frame=100)
    search = search_with(lambda settings, seed: later if settings.rho_scale > 1 else FAULTY)
    assert max(trial.changes.get("rho_scale", 1) for trial in search.trials) == 16


def test_a_worker_that_dies_on_the_unchanged_run_does_not_end_the_search():
    deaths = [Observation(error="it died")]

    def answer(settings, seed):
        return CLEAR if settings.rho_floor else deaths.pop() if deaths else FAULTY

    assert search_with(answer).ranked()[0].changes == {"rho_floor": 1}


@pytest.mark.parametrize(("limit", "effect"), [(0.001, Effect.HIDES), (3.0, Effect.CURES)])
def test_a_change_that_lowers_the_speed_cap_onto_the_cloth_is_no_cure(limit, effect):
    unchanged = FAULTY._replace(speed_limit=1.0)
    baseline = search_with(lambda *_: unchanged).baseline
    motion = dataclasses.replace(baseline.question.motion, is_the_symptom=False)
    baseline = dataclasses.replace(baseline, question=baseline.question._replace(motion=motion))
    capped = with_problem(ProblemKind.SPEED_CAP)._replace(speed_limit=limit)
    assert baseline.judge((capped,), seeds=1) == effect
