import math
import threading

import numpy as np
import pytest

from almviz.core.frames.breakpoints import parse_condition
from almviz.core.player.pacing import Pacer
from almviz.core.player.player import Player
from almviz.core.recording.reader import Recording
from almviz.core.run.inside import convergence, step_phase
from almviz.core.run.run import Run
from almviz.core.run.saving import save_run
from almviz.core.run.warm_up import on_first_compile, warm_up
from almviz.core.scene.file import load_scene
from almviz.core.stepping.readout import DeferredRows
from almviz.solver.material import elastic
from almviz.solver.stepping import walk
from tests.support import play, played, record_as_other, same_bits, small_scene, wait_for


@pytest.fixture
def player():
    player = Player(load_scene("resting-patch", [("seconds", 0.5)]))
    yield player
    player.close()


def settled(player):
    wait_for(lambda: not player.is_busy and not player.status.playing)
    return player.status


def test_switches_and_play_wait_for_the_kernels(player):
    player.change({"rho_floor": 0})
    player.set_speed(math.inf)
    player.set_playing(True)
    wait_for(lambda: not player.is_busy)
    assert (player.status.can_step, player.status.frame.index) == (False, 0)
    player.start()
    status = settled(player)
    assert "scene's end" in status.note
    expected = played("resting-patch", 30, "rho_floor=0")[0].frame
    assert np.array_equal(status.frame.positions, expected.positions)


def test_commands_act_in_order(player):
    player.start()
    player.step()
    player.step()
    player.change({"friction": 0.2})
    player.step()
    status = settled(player)
    assert (status.frame.index, [event.frame for event in status.events]) == (3, [2])


def test_a_wrong_value_is_told_and_changes_nothing(player):
    player.start()
    player.change({"iterations": 0})
    status = settled(player)
    assert "iterations must be" in status.error
    assert status.settings.iterations == 6


def test_an_endless_step_can_be_abandoned(player):
    player.start()
    player.change({"iterations": 100_000, "substeps": 1000})
    player.set_playing(True)
    wait_for(lambda: player.status.playing)
    player.change({"iterations": 6, "substeps": 1})
    assert settled(player).frame.index == 30


def test_pacing_waits_when_ahead_and_catches_up_when_behind():
    pacer = Pacer(0.5, wall=100.0, time=2.0)
    assert pacer.wait(100.1, 2.1) == pytest.approx(0.1)
    assert pacer.wait(100.5, 2.1) == 0
    assert pacer.wait(100.5, 2.3) == pytest.approx(0.1)
    assert pacer.wait(200.0, 2.3) == 0
    assert pacer.wait(200.0, 2.6) == pytest.approx(0.1), "a long stall is not made up for"


def test_a_breakpoint_pauses_once_each_time_it_comes_true(player):
    player.start()
    player.set_breakpoints((parse_condition("frame > 2 and frame < 6 or frame == 9"),))
    stops = []
    for _ in range(3):
        player.set_playing(True)
        stops.append(settled(player).frame.index)
    assert stops == [3, 9, 30]
    player.seek(4)
    player.set_playing(True)
    assert settled(player).frame.index == 9, "it was true already at frame 5"


def test_a_change_between_two_seeks_acts_on_the_first_ones_frame(player):
    player.start()
    player.set_playing(True)
    settled(player)
    for index in (20, 3, 10):
        player.seek(index)
    player.change({"friction": 1})
    player.seek(5)
    player.toggle()
    player.toggle()
    assert [event.frame for event in settled(player).events] == [10]


def test_after_the_warm_up_nothing_is_compiled(tmp_path):
    warm_up()
    compiled = []
    with on_first_compile(lambda: compiled.append(True)):
        for contact in ("alm", "penalty", "off"):
            run, _ = play(load_scene("fold", [("contact", contact), ("rho_rule", "hessian")]), 2)
            save_run(run, tmp_path / "r.almrun", rows_budget=0)
            run = Run(Recording(str(tmp_path / "r.almrun")))
            step_phase(run, 1)
            convergence(run)
        play(load_scene("drape"), 14)  # it redetects, on several threads
        play(load_scene("gusset-bag", [("iterations", 1)]), 1)
        run = Run(
            Recording(
                str(record_as_other(tmp_path / "o.almrun", *play(small_scene(), 3), rows=True))
            )
        )
        step_phase(run, 1)
        run.seek(3)
        run.step()
    assert not compiled
    assert len(walk.walk.signatures) == len(elastic._add_energies.signatures) == 1


def test_play_straight_after_a_reset_does_not_cancel_it(player):
    player.start()
    player.set_playing(True)
    settled(player)
    gate = threading.Event()
    player.act(lambda run, _: gate.wait())  # so that all three are waiting at once
    player.reset()
    player.change({"friction": 1})
    player.toggle()
    gate.set()
    status = settled(player)
    assert (status.branch, status.events, status.frame.index) == (2, (), 30)


def test_a_run_that_is_behind_puts_off_its_rows_and_has_the_same(player, monkeypatch):
    monkeypatch.setattr(Pacer, "pace", lambda *_: 0.1)
    player.start()
    player.set_playing(True)
    wait_for(lambda: player.status.frame.index == 30)
    frame = settled(player).frame
    assert isinstance(frame.rows, DeferredRows)
    assert same_bits(frame, played("resting-patch", 30)[0].frame)
    player.step()
    assert not isinstance(settled(player).frame.rows, DeferredRows)
