import os
import sys
import threading

import pytest

from almviz.core.player.worker import Patience, Worker
from tests.support import wait_for

SEEK, LONG, SHORT, SAVE = list(Patience)[1:]


@pytest.mark.parametrize(
    ("sent", "interrupts", "closes", "done"),
    [
        ([SEEK, SEEK, LONG, SHORT, SEEK], False, False, [1, 2, 3, 4]),
        ([SEEK, LONG, SHORT, SAVE], True, False, [0, 2, 3]),
        ([SEEK, LONG, SHORT, SAVE], False, True, [3]),
    ],
)
def test_what_cancels_each_kind_of_job(sent, interrupts, closes, done):
    finished, gate = [], threading.Event()
    worker = Worker(lambda: None, pytest.fail)
    worker.send(lambda _: wait_for(lambda: gate.is_set() or worker.is_closed))
    for place, patience in enumerate(sent):
        worker.send(lambda check, place=place: check() or finished.append(place), patience)
    worker.send(lambda _: None, interrupts=interrupts)
    if not closes:
        gate.set()
        wait_for(lambda: not worker.is_busy)
    worker.close()
    assert finished == done


def test_any_command_cancels_idle_work():
    began, answered = threading.Event(), threading.Event()

    def endless(check):
        began.set()
        wait_for(check)

    worker = Worker(lambda: None if began.is_set() else (0.0, endless), pytest.fail)
    wait_for(began.is_set)
    worker.send(lambda _: answered.set())
    assert wait_for(answered.is_set)
    worker.close()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a priority is the whole process's")
def test_its_thread_gives_way_to_the_window_and_no_other_does():
    own, seen = os.nice(0), []
    worker = Worker(lambda: None, pytest.fail)
    worker.send(lambda _: seen.append(os.nice(0)), SAVE)
    worker.close()
    assert (seen, os.nice(0)) == ([min(own + 10, 19)], own)
