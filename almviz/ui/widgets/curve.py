"""A curve of a plot: its name and how it is drawn."""

from dataclasses import dataclass
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt

from almviz.solver.arrays import Floats
from almviz.view.palette import Palette

Line = tuple[Floats, Floats]


@dataclass(frozen=True)
class Curve:
    name: str
    colour: str  # a field of Palette, or #rrggbb
    dashed: bool = False
    width: float = 2.0  # px
    alpha: float = 1.0
    title: str = ""  # its name in exported data, where `name` would not be enough

    def tint(self, palette: Palette) -> str:
        return palette.tint(self.colour)

    def pen(self, palette: Palette) -> Any:
        style = Qt.PenStyle.DashLine if self.dashed else Qt.PenStyle.SolidLine
        colour = pg.mkColor(self.tint(palette))
        colour.setAlphaF(self.alpha)
        return pg.mkPen(colour, width=self.width, style=style)


def axis_label(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name
