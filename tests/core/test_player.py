import math

import numpy as np
import pytest

from almviz.core.pacing import Pacer
from almviz.core.player import Player
from almviz.core.scene_file import load_scene
from tests.support import played, wait_for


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
