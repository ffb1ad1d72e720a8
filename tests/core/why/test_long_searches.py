"""A search whose trials are long ends once it knows the cause. Here all count as long."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from almviz.core.base.problem import ProblemKind
from almviz.core.run.run import Run
from almviz.core.scene.file import load_scene
from almviz.core.why import agenda
from almviz.core.why.answer import record
from almviz.core.why.run_inquiry import RunInquiry
from almviz.core.why.symptom import parse_symptom
from almviz.core.why.trials import Effect
from tests.core.why.test_cases import changes, every_trial, why
from tests.core.why.test_search import CLEAR, FAULTY, inquiry_with, with_problem
from tests.support import FAULTY_SCENES, default_scene_of, scene_of, sheet


@pytest.fixture(autouse=True)
def _every_search_is_long(monkeypatch):
    monkeypatch.setattr(agenda, "_LONG", 0.0)


def searched(scene, symptom):
    inquiry = RunInquiry(Run(scene), parse_symptom(symptom, scene))
    finding = inquiry.find()
    with ThreadPoolExecutor(1) as executor:
        list(inquiry.run(executor))
    return inquiry.search, record(inquiry, finding)


def test_it_ends_at_the_likeliest_cure_and_says_what_it_left_out():
    answer = why(FAULTY_SCENES / "crumple.toml")
    assert answer["symptom"] == "crossing"
    assert changes(answer["cures"]) == [{"filter_rings": 1}]
    assert (answer["cures"][0]["seeds"], answer["complete"]) == (3, True)
    assert {"rho_scale": 4} in answer["untried"]
    assert len(every_trial(answer)) <= 2
    assert f"{len(answer['untried'])} single changes had no whole trial" in answer["answer"][-2]
    assert answer["answer"][-1].startswith("The run was looked at only until")
    assert not any("rho_scale has no effect" in line for line in answer["answer"])


def test_a_drift_that_the_sound_solver_lacks_is_not_called_the_scenes_own():
    answer = why("resting-patch", {"rho_floor": 0}, symptom="drift > 0.05", seconds=2)
    assert changes(answer["cures"]) == [{"rho_floor": 1}]
    assert not any("The scene itself" in line for line in answer["answer"])


def test_a_swing_is_the_scenes_own_after_one_trial():
    hanging = sheet("flag", (3, 3), 0.2, pin=[0, 3], stretch_stiffness=100.0)
    search, answer = searched(scene_of(hanging, seconds=0.6, solver={"substeps": 8}), "moving")
    assert answer["answer"][0].startswith("The scene itself moves like this. With setting=sound")
    assert (search.done, answer["cures"], answer["causes"]) == (2, [], [])


def test_a_cure_that_no_clue_points_to_is_found_all_the_same():
    inquiry, oracle = inquiry_with(
        lambda settings, _: (
            CLEAR
            if settings.warm_start < 1
            else FAULTY._replace(first_frame=40 + 90 * (settings.rigid_step == "global"))
        )
    )
    list(inquiry.run(oracle))
    assert [cure.changes for cure in inquiry.search.least_cures()] == [{"warm_start": 0.25}]
    assert not inquiry.search.untried


def test_every_switch_is_tried_on_request():
    def answer(settings, _):
        return CLEAR if settings.rho_floor or settings.rho_scale > 1 else FAULTY

    inquiry, oracle = inquiry_with(answer)
    list(inquiry.run(oracle))
    search = inquiry.search
    assert {"rho_scale": 4} in search.untried
    assert "--every-switch" not in inquiry.command
    search.widen()
    list(inquiry.run(oracle))
    assert (search.untried, search.trial_of({"rho_scale": 4}).effect) == ([], Effect.CURES)
    assert search.baseline.runs == 5
    assert inquiry.command.endswith("--every-switch")


def test_a_late_fault_is_screened_from_shortly_before_it(monkeypatch):
    monkeypatch.setattr(agenda, "_clues", lambda *_: [])
    keys = [[1.0, 0, 0, 0], [1.1, 0, 0, 0.2]]
    lifted = sheet("lifted", (1, 1), drive=[{"vertices": [0, 1, 2, 3], "keys": keys}])
    scene = scene_of(
        lifted,
        sheet("held", (1, 1), position=[1, 0, 0], pin=[0, 1, 2]),
        seconds=1.3,
        gravity=[0, 0, 0],
    )
    search, answer = searched(scene, "speed_cap")
    assert (answer["first_frame"], search.agenda.screen.maker.frame) == (61, 46)
    assert {"redetect": True} in changes(answer["cures"])
    assert all(cure["seconds"] >= 2.0 for cure in answer["cures"]), (
        "each is confirmed from the start"
    )
    assert {"rho_scale": 4} in search.screening.failed
    assert {"rho_scale": 4} in answer["untried"], "a screening proves nothing of a whole run"
    assert any("is changed from frame 46 on: " in line for line in answer["answer"])


def test_the_look_ends_soon_after_a_run_has_broken():
    inquiry = RunInquiry(Run(load_scene(str(FAULTY_SCENES / "crumple.toml"))), seconds=60)
    finding = inquiry.find()
    assert finding.series.frames - 1 <= 2 * finding.first + 1
    assert f"only until {finding.series['time'][-1]:.3g} s" in inquiry.remarks[0]


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ({}, {"tolerance": 0.01 / 16}),
        ({"rho_floor": 1}, {"rho_floor": 0, "tolerance": 0.01 / 16}),
        ({"iterations": 1, "tolerance": 0.5}, {"iterations": None, "tolerance": 0.01 / 16}),
        ({"tolerance": 1e-5}, {}),
    ],
)
def test_the_reference_keeps_no_switch_that_may_be_at_fault(given, wanted):
    scene = default_scene_of(sheet("flag"), solver=given)
    assert agenda.reference_changes(scene.settings, scene) == wanted


@pytest.mark.parametrize(
    ("reference", "is_own"),
    [
        (FAULTY, True),
        (FAULTY._replace(first_frame=10), True),
        (FAULTY._replace(first_frame=110), False),
        (with_problem(ProblemKind.ENERGY_GAIN)._replace(first_frame=40), False),
        (with_problem(ProblemKind.CROSSING)._replace(first_frame=40), False),
    ],
)
def test_only_a_sound_reference_that_moves_no_less_ends_the_search(reference, is_own):
    inquiry, oracle = inquiry_with(lambda own, _: reference if "iterations" in own.auto else FAULTY)
    list(inquiry.run(oracle))
    assert (oracle.runs == 2, bool(inquiry.search.untried)) == (is_own, is_own)
    assert "ending at" not in " ".join(record(inquiry, inquiry.finding)["answer"])
