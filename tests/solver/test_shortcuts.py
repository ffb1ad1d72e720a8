"""Threads, sleeping rows and reused pairs save time, and change no bit."""

import numpy as np
import pytest

from almviz.core.run.run import Run
from almviz.core.scene.file import load_scene
from almviz.core.stepping.stepper import Stepper
from almviz.solver.codes import Idle
from almviz.solver.contact.candidates import rows_in_reach
from almviz.solver.contact.readings import read_forces
from almviz.solver.contact.rows import ASLEEP
from almviz.solver.contact.skin import includes_rows_of
from almviz.solver.global_step.rigid import BATCH
from almviz.solver.parallel import team
from almviz.solver.stepping.phases import Action
from almviz.solver.stepping.step import advance
from almviz.solver.stepping.workspace import Workspace
from benchmarks.scenes import patch_on_plate
from tests.solver.random_scenes import KINDS, random_scene
from tests.support import same_bits, scene_of, sheet, stack

pytestmark = pytest.mark.usefixtures("whole_team")


@pytest.mark.parametrize("kind", KINDS)
def test_any_number_of_threads_gives_the_same_bits(kind, monkeypatch):
    monkeypatch.setattr(team, "_LEAST_SHARE", 1)
    scene = random_scene(kind, np.random.default_rng(5))
    runs = [Run(scene, threads=count) for count in (1, 2, 3)]
    for _ in range(15):
        first, *others = (run.step() for run in runs)
        assert all(same_bits(first, other) for other in others)
    assert runs[0].series["truncated"][1:].max() > 0


@pytest.mark.parametrize("contact", ["alm", "penalty"])
def test_so_does_a_scene_large_enough_to_be_shared_out(contact):
    scene = patch_on_plate(20, 24)
    changes = [{"contact": contact, "friction": 0.3, "contact_stiffness": 1.0, "rho_scale": 0.01}]
    runs = [Run(scene, threads=count, changes=changes) for count in (1, 3)]
    assert team.Team(3).size_for(len(runs[0].frame.rows)) == 3
    assert all(same_bits(runs[0].step(), runs[1].step()) for _ in range(8))


def test_so_do_the_remedies_on_several_batches_of_pieces(monkeypatch):
    monkeypatch.setattr(team, "_LEAST_SHARE", 1)
    runs = [Run(stack(BATCH + 3, friction=0.3), threads=count) for count in (1, 3)]
    assert all(same_bits(runs[0].step(), runs[1].step()) for _ in range(4))


def searches_of(scene, steps):
    """Count them, and hold each step to one that has searched anew."""
    stepper = Stepper(scene)
    state, inputs, searches = stepper.start, stepper.scene.inputs, []
    for _ in range(steps):
        fresh, step = advance(inputs, state), stepper.begin(inputs, state)
        state = step.finish()
        assert np.array_equal(fresh.positions, state.positions)
        assert all(map(np.array_equal, fresh.multipliers, state.multipliers))
        searches.append(step.system.candidates)
    return len(set(map(id, searches))), state


def test_reused_pairs_give_what_a_new_search_gives():
    assert 1 < searches_of(load_scene("slope"), 60)[0] < 60, "some steps searched, and some did not"


def test_a_fall_needs_no_search_until_something_comes_near():
    pair = [sheet(name, position=[x, 0, z]) for name, x, z in (("a", 0, 0.6), ("b", 0.02, 0.6205))]
    scene = scene_of(*pair, sheet("plate", fixed=True), solver={"redetect": True})
    searches, state = searches_of(scene, 18)
    assert state.positions[:9, 2].max() < 0.2, "it has gone many times its budget"
    assert searches <= 3
    assert len(searches_of(scene, 26)[1].multipliers.keys), "the plate was found in time"


def test_a_shared_move_counts_where_a_pin_stretches_a_triangle():
    scene = scene_of(sheet("a", (1, 2), 0.2, pin=[0, 1]))
    model, pose = scene.inputs.model, scene.start.copy()
    kept = Workspace().candidates(scene.inputs, pose, np.zeros_like(pose))
    assert includes_rows_of(model, kept, pose + 1e-5 * model.free[:, None], scene.settings.reach)
    moved = pose + [0, 0, 0.3] * model.free[:, None]
    assert not includes_rows_of(model, kept, moved, scene.settings.reach)


@pytest.mark.parametrize("idle", [Idle.NO, ASLEEP])
def test_rows_are_stored_by_key_if_the_last_ones_were_awake(idle):
    upper = sheet("a", (6, 6), 0.07, position=[0.013, 0.02, 0.015], rotation=[0, 0, 11])
    scene, workspace = scene_of(upper, sheet("plate", (8, 8), fixed=True)), Workspace()
    first = workspace.candidates(scene.inputs, scene.start, None)
    first.rows.idle[:] = idle
    second = workspace.candidates(scene.inputs, scene.start + 1e-9, None)
    assert second is not first
    assert np.array_equal(second.rows.keys, second.keys) == (idle != ASLEEP)


def test_pairs_at_the_very_reach_are_the_same_with_a_skin_and_without():
    upper = sheet("a", (6, 6), 0.07, position=[0.013, 0.02, 0.03], rotation=[0, 0, 11])
    scene = scene_of(upper, sheet("plate", (8, 8), fixed=True))
    found = []
    for velocities in (None, np.zeros_like(scene.start)):
        candidates = Workspace().candidates(scene.inputs, scene.start, velocities)
        found.append(candidates.rows.keys[rows_in_reach(candidates, scene.start, 0.03)])
    assert len(found[1]), "rounding lets some in"
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("kind", KINDS)
def test_no_sleeping_row_has_force_or_would_stop_a_vertex(kind):
    scene = random_scene(kind, np.random.default_rng(1))
    stepper, inputs = Stepper(scene), scene.inputs.changed({"redetect": False, "gap": 0.03})
    state, slept = stepper.start, 0
    for _ in range(20):
        step = stepper.begin(inputs, state)
        for done, phase in enumerate(step.schedule.phases[1:], 1):
            step.run_to(done)
            live, (law, rows, poses) = step.system.candidates.rows, step.snapshot()
            is_asleep = np.isin(rows.keys, live.keys[live.idle == ASLEEP])
            slept += is_asleep.sum()
            if phase.action in (Action.SWEEP, Action.DUAL_UPDATE):
                assert not read_forces(law, rows, poses).total[is_asleep].any()
            rises = np.einsum(
                "ria,ra->ri", (poses.trial - poses.anchor)[rows.vertices], rows.normal
            )
            is_first = np.arange(4) < rows.split[:, None]
            approach = np.maximum(-rises * is_first, 0).max(1) + np.maximum(
                rises * ~is_first, 0
            ).max(1)
            assert (approach < rows.clearance)[is_asleep].all()
        state = step.finish()
    assert slept > 0
