"""Where frames come from, as far as those who show them need to know."""

from typing import Protocol

from almviz.core.events import Event
from almviz.core.frame import Frame
from almviz.core.scene import Scene
from almviz.core.series import Series


class Source(Protocol):
    @property
    def scene(self) -> Scene: ...

    @property
    def frame(self) -> Frame:
        """The frame in view."""

    @property
    def series(self) -> Series: ...

    @property
    def events(self) -> tuple[Event, ...]: ...

    @property
    def can_step(self) -> bool: ...
