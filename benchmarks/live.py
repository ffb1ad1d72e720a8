"""Whether a run is live, and the window stays so."""

import contextlib
import gc
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

import numpy as np
from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtWidgets import QApplication

from almviz.core.run.run import Run
from almviz.core.scene.file import load_scene
from almviz.core.scene.scene import Scene
from almviz.ui.app import prepare
from almviz.ui.widgets.preferences import Preferences
from almviz.ui.window import MainWindow
from benchmarks.defaults import seconds_in_turns
from benchmarks.result import Result, at_least, at_most, shown
from benchmarks.scenes import patch_on_plate

_FRAMES = 1200


def step_cost() -> Iterator[Result]:
    run = Run(load_scene("resting-patch"))
    run.tree.stepper.defers_rows = False  # The window's player does the same.
    steps, frames = [], []
    for _ in range(_FRAMES):
        began = time.perf_counter()
        steps.append(work.step_seconds if (work := run.step().work) else 0.0)
        frames.append(time.perf_counter() - began)
    for name, times, limit in (("Step", steps, 0.25), ("Step, rows and measures", frames, 1.0)):
        cost = statistics.median(times)
        share = cost * run.settings.rate
        measured = f"{share:.2f} ({1e3 * cost:.2f} ms)"
        yield Result(f"{name} / frame", measured, f"under {limit:g}", share < limit)


@contextlib.contextmanager
def _window(scene: Scene, *, selects: bool = True) -> Iterator[MainWindow]:
    """The real one. If it `selects` a vertex, every panel works."""
    gc.collect()  # Or it would pause to collect the last benchmark's window.
    if not QApplication.instance():
        prepare(QApplication([]))
    with tempfile.TemporaryDirectory() as folder:
        store = QSettings(f"{folder}/settings.ini", QSettings.Format.IniFormat)
        window = MainWindow(scene, Preferences(store))
        window.show()
        if selects:
            window.session.select(24)
        yield window
        window.close_without_asking()


def playback() -> Iterator[Result]:
    with _window(load_scene("resting-patch", [("seconds", 10)])) as window:
        session, loop = window.session, QEventLoop()
        drawn: list[tuple[float, float]] = []  # wall time and simulated time

        def follow() -> None:
            status = session.status
            if status.playing or drawn:
                drawn.append((time.perf_counter(), status.frame.time))
            if drawn and not status.playing:
                loop.exit()
            elif status.can_step and not (status.playing or session.player.is_busy):
                session.player.set_playing(True)

        session.changed.connect(follow)
        session.player.start()
        loop.exec()
    wall, simulated = (last - first for first, last in zip(drawn[0], drawn[-1], strict=True))
    steps, pace = session.status.frame.index, simulated / wall
    measured = f"{pace:.2f} ({steps} steps, {len(drawn)} drawn)"
    yield Result("Simulated / wall time", measured, "0.97 or more", pace >= 0.97 and steps == 600)


def _played_seconds(scene: Scene, frames: int) -> float:
    """From pressing Play in the window until it shows that frame."""
    with _window(scene, selects=False) as window:
        session, shown_at = window.session, time.perf_counter()
        session.player.start()
        _longest_gap(lambda: session.status.can_step and time.perf_counter() > shown_at + 2)
        loop, began = QEventLoop(), time.perf_counter()

        def follow() -> None:
            if session.status.frame.index >= frames:
                loop.exit()

        session.changed.connect(follow)
        session.player.set_playing(True)
        loop.exec()
        return (time.perf_counter() - began) * frames / session.status.frame.index


def playing() -> Iterator[Result]:
    """Each ratio is the median of three turns."""
    for setting in ("study", "sound"):
        scene, rounds = load_scene("drape", [("setting", setting)]), []
        for _ in range(3):
            (headless,), alone = seconds_in_turns([scene], 120), _played_seconds(scene, 120)
            with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
                try:
                    rounds.append((headless / alone, alone / _played_seconds(scene, 120)))
                finally:
                    busy.kill()
        in_window, beside = map(statistics.median, zip(*rounds, strict=True))
        yield at_least(f"drape, {setting}: rate in the window / with none", in_window, 0.7)
        yield at_least("The same beside a busy process / alone", beside, 0.4)


def _longest_gap(until: Callable[[], bool]) -> float:
    """Between two ticks of a 2 ms timer, ms."""
    ticks, loop, timer = [time.perf_counter()], QEventLoop(), QTimer(interval=2)

    def tick() -> None:
        ticks.append(time.perf_counter())
        if until():
            loop.exit()

    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    timer.stop()
    return 1e3 * float(np.diff(ticks).max())


def stall() -> Iterator[Result]:
    """First with the window told of no frame, so that all that holds it up is the solver."""
    with _window(patch_on_plate(100, 128)) as window:
        session, player, shown_at = window.session, window.session.player, time.perf_counter()
        _longest_gap(lambda: time.perf_counter() > shown_at + 2)  # its first paint
        session.blockSignals(True)
        player.start()
        player.set_playing(True)
        by_solver = _longest_gap(lambda: player.status.frame.index >= 20)
        session.blockSignals(False)
        in_all = _longest_gap(lambda: player.status.frame.index >= 40)
    yield at_most("100 on 128: longest stall by the solver, ms", by_solver, 100)
    yield shown("The same with the window's own drawing, ms", f"{in_all:.0f}")
