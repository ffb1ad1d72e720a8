"""A live run of one scene."""

from collections.abc import Mapping

import numpy as np

from almviz.core.errors import InputError, RunError
from almviz.core.events import Event
from almviz.core.frame import Frame
from almviz.core.measures import MEASURES, measure_frame
from almviz.core.scene import Scene
from almviz.core.series import Series, SeriesLog
from almviz.core.stepping import Checkpoint, Stepper
from solver.errors import StepError
from solver.state import State
from solver.switches import Settings


def changed_settings(settings: Settings, changes: Mapping[str, object]) -> Settings:
    try:
        return settings.changed(changes)
    except ValueError as error:
        raise InputError(str(error)) from None


class Run:
    """A Source that steps. One thread at a time may use it."""

    can_step = True
    frame: Frame
    settings: Settings  # for the next step
    events: tuple[Event, ...]
    _state: State
    _log: SeriesLog

    def __init__(self, scene: Scene, settings: Settings | None = None) -> None:
        self.scene = scene
        self._stepper = Stepper(scene)
        self._restart(settings or scene.settings)

    @property
    def series(self) -> Series:
        return self._log.series

    def reset(self) -> None:
        """Go to frame 0, keeping the switches."""
        self._restart(self.settings)

    def change(self, changes: Mapping[str, object]) -> None:
        """Set switches for the steps from here on."""
        settings = changed_settings(self.settings, changes)
        frame = self.frame
        if frame.index == 0:
            self._restart(settings)
            return
        assert frame.settings
        self.settings = settings
        self.events = tuple(event for event in self.events if event.frame < frame.index)
        if settings != frame.settings:
            event = Event(frame=frame.index, time=frame.time, before=frame.settings, after=settings)
            self.events += (event,)

    def step(self, checkpoint: Checkpoint | None = None) -> Frame:
        """One frame forward. Raises RunError, and stays where it is, if there is no such frame."""
        index = self.frame.index + 1
        try:
            state, frame = self._stepper.next_frame(self.settings, self._state, index, checkpoint)
        except StepError as error:
            raise RunError(f"Frame {index} failed: {error}.") from None
        values = measure_frame(self.scene, frame)
        if np.isinf(values).any():
            name = list(MEASURES)[int(np.isinf(values).argmax())]
            raise RunError(f"Frame {index} failed: its {name} is not finite.")
        self._log.append(values)
        self._state, self.frame = state, frame
        return frame

    def _restart(self, settings: Settings) -> None:
        try:
            self.frame = self._stepper.first_frame(settings)
        except StepError as error:
            raise RunError(f"The run cannot start: {error}.") from None
        self.settings = settings
        self.events = ()
        self._state = self._stepper.start
        self._log = SeriesLog()
        self._log.append(measure_frame(self.scene, self.frame))
