"""A mark: one kind of shape that is drawn with the bodies, with one actor and one legend entry."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

import numpy as np

from almviz.solver.arrays import Floats
from almviz.view.subject import Subject

NOTHING = np.empty((0, 1, 3))
LAYERS = 4


class Style(Enum):
    POINT = "point"
    LINE = "line"
    DASHES = "dashes"
    ARROW = "arrow"
    DASHED_ARROW = "dashed arrow"
    PATCH = "patch"


@dataclass(frozen=True)
class Mark:
    style: Style
    colour: str  # a field of Palette, or #rrggbb
    size: float  # px
    build: Callable[[Subject], Floats]  # gives the corners, in a shape that `glyphs` describes
    label: str | Callable[[Subject], str]  # With none, it is not in the legend.
    layer: int = 1  # 0 is among the bodies; each higher one is drawn over all below it
    short: str | Callable[[Subject], str] | None = None  # its label in the window, with less room

    @property
    def is_many(self) -> bool:
        """Whether this mark is drawn once for each row or vertex."""
        is_arrow = self.style in (Style.ARROW, Style.DASHED_ARROW)
        return is_arrow or self.colour in ("witness", "plane", "placed_plane")

    def legend(self, subject: Subject, *, is_short: bool = False) -> str:
        label = self.short if is_short and self.short is not None else self.label
        return label if isinstance(label, str) else label(subject)
