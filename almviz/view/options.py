"""How a frame is looked at. None of it reaches the solver."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from almviz.core.frames.fields import Element
from almviz.core.frames.rows import Moment
from almviz.view.palette import PALETTES, Palette
from almviz.view.section import Section


class Scope(StrEnum):
    """Which contact rows the overlays draw."""

    VERTEX = "selected vertex"
    LOADED = "rows with force"
    ALL = "all rows"


class Tool(StrEnum):
    """What the pointer does to a scene that is being built."""

    MOVE = "move"
    TURN = "turn"
    SCALE = "scale"
    PIN = "pin"


class Spot(NamedTuple):
    kind: Element
    number: int


@dataclass(frozen=True, kw_only=True)
class ViewOptions:
    overlays: frozenset[str] = frozenset(
        {
            "normals",
            "directions",
            "outline",
            "edges",
            "cuts",
            "trial",
            "ghosts",
            "pins",
            "floor",
            "trails",
        }
    )
    hidden_marks: frozenset[str] = frozenset()  # by the names that a user's solver gave them
    scope: Scope = Scope.LOADED
    moment: Moment = Moment.APPLIED
    opacity: float = 1.0  # of the free bodies
    theme: str = "light"
    vertex: int | None = None
    kept: tuple[int, ...] = ()  # vertices whose histories are shown beside the selected one's
    row: int | None = None  # the chosen pair's key, which stays the same from frame to frame
    element: Spot | None = None  # an edge, triangle or tetrahedron that is pointed out

    field: str | None = None  # that colours the bodies
    is_log: bool = False
    held_range: tuple[float, float] | None = None  # of the colours; else each frame has its own

    # Bodies go by their numbers.
    bodies: tuple[int, ...] = ()  # that are selected
    hidden: frozenset[int] = frozenset()
    faded: frozenset[int] = frozenset()
    cleared: frozenset[int] = frozenset()  # faded for as long as a place is being pointed out
    section: Section | None = None
    tool: Tool | None = None

    @property
    def traced(self) -> tuple[int, ...]:
        """The vertices whose histories are shown."""
        return tuple(dict.fromkeys([*self.kept, *([] if self.vertex is None else [self.vertex])]))

    @property
    def palette(self) -> Palette:
        return PALETTES[self.theme]
