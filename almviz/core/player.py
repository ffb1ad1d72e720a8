"""The solver's thread. It takes commands, does all stepping, and publishes immutable statuses."""

import contextlib
import dataclasses
import queue
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from almviz.core.errors import AlmvizError
from almviz.core.events import Event
from almviz.core.frame import Frame
from almviz.core.measures import measure_frame
from almviz.core.pacing import Pacer
from almviz.core.run import Run, changed_settings
from almviz.core.scene import Scene
from almviz.core.series import TIME_TOLERANCE, Series
from solver.switches import Settings


@dataclass(frozen=True, kw_only=True, eq=False)
class Status:
    """A Source as it was at one instant, and what the player was doing."""

    scene: Scene
    frame: Frame
    series: Series
    settings: Settings  # for the next step
    events: tuple[Event, ...] = ()
    can_step: bool = False
    playing: bool = False
    speed: float = 1.0  # asked for, as a multiple of real time
    pace: float | None = None  # achieved
    note: str = ""
    error: str = ""


def _unstarted(scene: Scene) -> Status:
    """What can be shown before the kernels are there."""
    frame = Frame(index=0, time=0.0, positions=scene.start.view())
    series = Series(measure_frame(scene, frame)[None])
    return Status(scene=scene, frame=frame, series=series, settings=scene.settings)


class _AbandonedError(Exception):
    """The step is no longer wanted. A step changes nothing until it ends, so it can be dropped."""


class Player:
    """Its methods return at once and act in order. Read `status` from any thread."""

    def __init__(self, scene: Scene) -> None:
        self.status = _unstarted(scene)
        self._run: Run | None = None
        self._kernels_ready = False
        self._pacer = Pacer(1.0, 0.0, 0.0)
        self._commands: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._sent = self._done = 0
        self._epoch = 0  # raised to cancel the single steps that were asked for before
        self._closed = False
        self._thread = threading.Thread(target=self._serve, name="almviz solver", daemon=True)
        self._thread.start()

    @property
    def is_busy(self) -> bool:
        """Whether `status` has yet to answer a command."""
        return self._done != self._sent

    def start(self) -> None:
        """The kernels are in the cache, so they can be loaded without an unstoppable wait."""

        def begin() -> None:
            self._kernels_ready = True
            self._open(self.status.scene, self.status.settings, playing=self.status.playing)

        self._send(begin)

    def open(self, scene: Scene) -> None:
        self._send(lambda: self._open(scene, scene.settings), urgent=True)

    def set_playing(self, playing: bool) -> None:
        self._send(lambda: self._set_motion(playing=playing), urgent=not playing)

    def toggle(self) -> None:
        self._send(lambda: self._set_motion(playing=not self.status.playing), urgent=True)

    def set_speed(self, speed: float) -> None:
        self._send(lambda: self._set_motion(speed=speed))

    def step(self) -> None:
        epoch = self._epoch
        self._command(lambda run: run.step(self._checkpoint(lambda: self._epoch != epoch)))

    def reset(self) -> None:
        self._command(Run.reset, urgent=True)

    def change(self, changes: Mapping[str, object]) -> None:
        def apply() -> None:
            if self._run:
                self._run.change(changes)
                self._publish()
            else:
                settings = changed_settings(self.status.settings, changes)
                self._open(self.status.scene, settings, playing=self.status.playing)

        self._send(apply, spoils_play=False)

    def close(self) -> None:
        self._closed = True
        self._send(lambda: None, urgent=True)
        self._thread.join()

    def _command(self, act: Callable[[Run], object], *, urgent: bool = False) -> None:
        """Pause, and act on the run if there is one."""

        def perform() -> None:
            self._update(playing=False)
            if self._run:
                act(self._run)
                self._publish()

        self._send(perform, urgent=urgent)

    def _send(
        self, command: Callable[[], None], *, urgent: bool = False, spoils_play: bool = True
    ) -> None:
        self._epoch += urgent
        self._sent += 1
        self._commands.put(lambda: self._attempt(command, pause_on_error=spoils_play))

    # All that follows runs in the solver's thread.

    def _serve(self) -> None:
        while not self._closed:
            run, wait = self._run, None
            if run and self.status.playing:
                wait = min(self._pacer.wait(time.perf_counter(), run.frame.time), 60.0)
            try:
                command = self._commands.get(timeout=wait)
            except queue.Empty:
                self._attempt(self._play_one, pause_on_error=True)
            else:
                if not self._closed:
                    command()
                self._done += 1

    def _attempt(self, work: Callable[[], None], *, pause_on_error: bool) -> None:
        try:
            with contextlib.suppress(_AbandonedError):
                work()
            return
        except AlmvizError as error:
            message = str(error)
        except MemoryError:
            message = "Out of memory. Use a coarser mesh or a smaller margin."
        except Exception as error:  # a bug must not leave the window waiting on a dead thread
            traceback.print_exc()
            message = f"Internal error: {error!r}. The details are on standard error."
        self._update(error=message, playing=self.status.playing and not pause_on_error)

    @staticmethod
    def _checkpoint(is_unwanted: Callable[[], bool]) -> Callable[[], None]:
        def check() -> None:
            if is_unwanted():
                raise _AbandonedError

        return check

    def _play_one(self) -> None:
        """A waiting command cuts the step short, so a changed switch acts on this very step."""
        run = self._run
        assert run
        end, before = run.scene.seconds - TIME_TOLERANCE, run.frame.time
        frame = run.step(self._checkpoint(lambda: self.is_busy))
        if before < end <= frame.time:
            note = (
                f"Paused at the scene's end, {run.scene.seconds:g} s. Space plays on; Home resets."
            )
            self._publish(playing=False, note=note)
        else:
            pace = self._pacer.pace(time.perf_counter(), frame.time)
            self._publish(pace=pace, error=self.status.error)

    def _open(self, scene: Scene, settings: Settings, *, playing: bool = False) -> None:
        if self._kernels_ready:
            self._run = Run(scene, settings)
            self._publish()
        else:
            speed = self.status.speed
            self.status = dataclasses.replace(_unstarted(scene), settings=settings, speed=speed)
        self._set_motion(playing=playing)

    def _set_motion(self, **motion: Any) -> None:
        self._update(**motion, pace=None, note="", error="")
        self._pacer = Pacer(self.status.speed, time.perf_counter(), self.status.frame.time)

    def _publish(self, **more: Any) -> None:
        run = self._run
        assert run
        self._update(
            scene=run.scene,
            frame=run.frame,
            series=run.series,
            settings=run.settings,
            events=run.events,
            can_step=run.can_step,
            **{"note": "", "error": "", **more},
        )

    def _update(self, **changes: Any) -> None:
        self.status = dataclasses.replace(self.status, **changes)
