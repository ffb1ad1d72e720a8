"""Handing kernels to a team of threads."""

import multiprocessing
import os
import threading
import time

import numpy as np
import pytest

from almviz.core.frames.surfaces import surfaces_of
from almviz.solver.geometry import crossing
from almviz.solver.inspection import passages
from almviz.solver.parallel import team
from almviz.solver.parallel.intrinsics import read_atomically
from almviz.solver.parallel.jit import as_index
from almviz.solver.parallel.jobs import team_kernel
from almviz.solver.parallel.member import ROWS, barrier, take_part
from tests.support import scene_of, sheet, wait_for

pytestmark = pytest.mark.usefixtures("whole_team")
MUCH = 10**6
NOBODY, OPEN = -1, np.ones(1, np.int64)


@team_kernel
def note_takers(me, count, takers, sleeper, failing, gate):
    """The last member waits at the gate until it is opened. Returns the size of the team."""
    if me.rank == failing:
        raise ValueError("it was told to fail")
    while me.rank == me.size - 1 > 0 and not read_atomically(gate, 0):
        pass
    for _ in range(2):
        if me.rank != sleeper:
            first = take_part(me, count, as_index(-1))
            while first < count:
                takers[me.rank, first // ROWS] += 1
                first = take_part(me, count, first)
        barrier(me)
    return me.size


def call(crew, count=8 * ROWS, sleeper=NOBODY, failing=NOBODY, gate=OPEN, **limits):
    takers = np.zeros((crew.threads, 9), np.int64)
    size = crew.run(MUCH, note_takers, count, takers, sleeper, failing, gate, **limits)
    return size, takers.sum(axis=0).tolist()


@pytest.mark.parametrize(("threads", "sleeper"), [(1, NOBODY), (2, NOBODY), (2, 0), (3, 1)])
def test_each_part_is_taken_once_in_a_loop_even_if_a_member_takes_none(threads, sleeper):
    crew = team.Team(threads)
    for count, parts in ((0, 0), (1, 1), (ROWS, 1), (7 * ROWS + 1, 8)):
        assert call(crew, count, sleeper) == (threads, [2] * parts + [0] * (9 - parts))


def test_calls_may_have_any_size_and_come_while_helpers_poll_or_sleep():
    crew, rng = team.Team(4), np.random.default_rng(0)
    for size, pause in zip(rng.integers(1, 5, 200), rng.exponential(0.002, 200), strict=True):
        assert call(crew, most=size) == (size, [2] * 8 + [0])
        time.sleep(pause)


@pytest.mark.parametrize(
    ("failing", "error"), [(0, ValueError), (1, RuntimeError), (2, RuntimeError)]
)
def test_a_member_that_fails_does_not_leave_the_others_waiting(failing, error):
    crew = team.Team(3)
    with pytest.raises(error, match="fail"):
        call(crew, failing=failing)
    assert call(crew) == (3, [2] * 8 + [0])


def test_a_team_that_mostly_waits_works_alone_for_a_while(monkeypatch):
    crew = team.Team(2)
    call(crew)
    monkeypatch.setattr(team, "_STARVED", 0.8)
    for _ in range(3):
        assert crew.size_for(MUCH) == 2, "a hiccup is no reason"
        gate = np.zeros(1, np.int64)
        threading.Timer(0.1, gate.fill, [1]).start()
        call(crew, gate=gate)
    assert crew.size_for(MUCH) == 1
    wait_for(lambda: call(crew)[0] == 2)


def test_a_team_leaves_a_core_to_a_thread_that_asks(monkeypatch):
    monkeypatch.setattr(team, "usable_cores", lambda: 3)
    crews = team.Team(3), team.Team(2)
    with team.sparing_a_core():
        assert [call(crew)[0] for crew in crews] == [3, 2], "the size that was promised holds"
        assert [call(crew)[0] for crew in crews] == [2, 2]
    call(crews[0])
    assert call(crews[0])[0] == 3


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_gets_helpers_of_its_own():
    crew = team.Team(2)
    call(crew)
    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(call(crew)[0]))
    child.start()
    child.join(20)
    child.kill()
    assert child.exitcode == 2


def test_a_teams_threads_end_with_it():
    before, crew = set(threading.enumerate()), team.Team(3)
    call(crew)
    threads = set(threading.enumerate()) - before
    assert len(threads) == 2
    del crew
    wait_for(lambda: not any(thread.is_alive() for thread in threads))


@pytest.mark.parametrize("least_tests", [20_000, 40_000, 10**7])
def test_the_judge_finds_the_same_on_any_threads_even_where_it_gives_up(least_tests, monkeypatch):
    monkeypatch.setattr(team, "_LEAST_SHARE", 1)
    for module, each in ((crossing, "_TESTS_PER_EDGE"), (passages, "_TESTS_PER_PROBE")):
        monkeypatch.setattr(module, each, 0)
        monkeypatch.setattr(module, "_LEAST_TESTS", least_tests)
    scene = scene_of(sheet("a", (20, 20), 0.02), sheet("b", (20, 20), 0.02, position=[0, 0, 0.03]))
    surfaces, noise = surfaces_of(scene), np.random.default_rng(1).normal(size=scene.start.shape)
    before, now = (
        surfaces.posed(scene.start + size * noise, scene.cloth.free, 0.002) for size in (0.0, 0.03)
    )
    alone, *others = (
        (
            *crossing.find_crossings(scene.inputs.model, now.pose, crew),
            *passages.find_passages(now, before, before.pose, surfaces.rest, crew),
        )
        for crew in map(team.Team, (1, 2, 3))
    )
    assert all(all(map(np.array_equal, alone, other)) for other in others)
    edges, _, _, is_complete, probes, *_ = alone
    assert min(len(edges), len(probes)) > 0
    assert is_complete == (least_tests == 10**7)
