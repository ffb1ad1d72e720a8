"""Whether the resting patch runs live."""

import statistics
import tempfile
import time
from collections.abc import Iterator

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

from almviz.core.run import Run
from almviz.core.scene_file import load_scene
from almviz.ui.app import prepare
from almviz.ui.preferences import Preferences
from almviz.ui.window import MainWindow
from benchmarks.result import Result

_FRAMES = 1200


def step_cost() -> Iterator[Result]:
    run = Run(load_scene("resting-patch"))
    steps, frames = [], []
    for _ in range(_FRAMES):
        began = time.perf_counter()
        steps.append(run.step().step_seconds or 0.0)
        frames.append(time.perf_counter() - began)
    for name, times, limit in (("Step", steps, 0.25), ("Step, rows and measures", frames, 1.0)):
        cost = statistics.median(times)
        share = cost * run.settings.rate
        measured = f"{share:.2f} ({1e3 * cost:.2f} ms)"
        yield Result(f"{name} / frame", measured, f"under {limit:g}", share < limit)


def playback() -> Iterator[Result]:
    """Plays the scene in the real window, with a vertex selected so that every panel works."""
    application = QApplication([])
    prepare(application)
    scene = load_scene("resting-patch", [("seconds", 10)])
    with tempfile.TemporaryDirectory() as folder:
        store = QSettings(f"{folder}/settings.ini", QSettings.Format.IniFormat)
        window = MainWindow(scene, Preferences(store))
        session = window.session
        drawn: list[tuple[float, float]] = []  # wall time and simulated time

        def follow() -> None:
            status = session.status
            if status.playing or drawn:
                drawn.append((time.perf_counter(), status.frame.time))
            if drawn and not status.playing:
                application.exit()
            elif status.can_step and not (status.playing or session.player.is_busy):
                session.player.set_playing(True)

        window.show()
        session.select(24)
        session.changed.connect(follow)
        session.player.start()
        application.exec()
        window.close()
    wall, simulated = (last - first for first, last in zip(drawn[0], drawn[-1], strict=True))
    steps, pace = session.status.frame.index, simulated / wall
    measured = f"{pace:.2f} ({steps} steps, {len(drawn)} drawn)"
    yield Result("Simulated / wall time", measured, "0.97 or more", pace >= 0.97 and steps == 600)
