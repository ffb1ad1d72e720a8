"""The runs of a comparison side by side, under one camera."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image

from almviz.core.base.number_text import centimetres
from almviz.core.base.problem import up_to
from almviz.core.study.comparison import Comparison, RunAtTime
from almviz.view.camera import Preset
from almviz.view.captions import Paragraph, Phrase, legend
from almviz.view.marks import Style
from almviz.view.options import ViewOptions
from almviz.view.palette import RUN_COLOURS
from almviz.view.picture import offscreen_plotter
from almviz.view.plates import INSET, Placed, draw_plate, lay_over
from almviz.view.stage import Stage
from almviz.view.subject import Subject

_CELL = (480, 320)  # px in a picture


def grid_shape(count: int) -> tuple[int, int]:
    """Return the rows and columns of a grid for `count` runs."""
    columns = 2 if count == 4 else min(count, 3)
    return math.ceil(count / columns), columns


class StageGrid:
    """One stage for each run of a comparison, all in one plotter."""

    def __init__(self, plotter: Any, comparison: Comparison, options: ViewOptions) -> None:
        """The plotter must have the shape that `grid_shape` gives for these runs."""
        self._runs, self.options = comparison.compared_runs, options
        self.shape = grid_shape(len(self._runs))
        plotter.link_views()
        for renderer in plotter.renderers:
            renderer.set_background(options.palette.panel)
        self.stages = [Stage(plotter, plotter.renderers[k]) for k in range(len(self._runs))]
        reach = np.concatenate([compared.positions[k] for compared in self._runs for k in (0, -1)])
        # A run that falls away must not shrink all the others.
        start = np.concatenate([compared.positions[0] for compared in self._runs])
        slack = 0.25 * np.ptp(start, axis=0).max()
        is_near = (reach > start.min(axis=0) - slack) & (reach < start.max(axis=0) + slack)
        self.stages[0].framed = reach[is_near.all(axis=1)]
        for stage in self.stages[1:]:
            stage.preset = None  # the camera is shared, and the first stage places it
        self._at_times: Sequence[RunAtTime] = ()

    def close(self) -> None:
        for stage in self.stages:
            stage.close()

    def show(self, at_times: Sequence[RunAtTime], scale: float = 1.0) -> None:
        self._at_times = at_times
        for stage, compared, at_time in zip(self.stages, self._runs, at_times, strict=True):
            stage.show(Subject(compared.scene, at_time.frame, self.options), scale)

    def look(self, preset: Preset) -> None:
        self.stages[0].look(preset)

    def plates(self, size: tuple[int, int], scale: float) -> list[Placed]:
        """Return each run's label and one legend, with their places in a picture of this size."""
        (rows, columns), palette, inset = self.shape, self.options.palette, round(scale * INSET / 2)
        placed = []
        for k, (compared, at_time) in enumerate(zip(self._runs, self._at_times, strict=True)):
            number = Phrase(f"{k + 1}", palette.text, True, Style.LINE, RUN_COLOURS[k])
            words = (Phrase(part, palette.text) for part in compared.case.label.split(", "))
            facts = f"drift {centimetres(at_time.drift)} at {at_time.frame.time:.2f} s"
            state = Phrase(
                at_time.failure or facts, palette.error if at_time.failure else palette.text, True
            )
            text: tuple[Paragraph, ...] = ((number, *words, state),)
            for problem in up_to(compared.figures.grave_problems, at_time.frame.index)[:1]:
                text += ((Phrase(problem.summary, palette.error),),)
            plate = draw_plate(text, palette.panel, size[0] // columns, scale)
            row, column = divmod(k, columns)
            placed.append(
                (plate, column * size[0] // columns + inset, row * size[1] // rows + inset)
            )
        subject = self.stages[0].subject
        assert subject
        marks = dict.fromkeys(mark for stage in self.stages for mark in stage.marks)
        is_thinned = any(stage.subject and stage.subject.is_thinned for stage in self.stages)
        which = f"{self.options.scope}{', thinned out' * is_thinned}, {self.options.moment}"
        note = Phrase(which, palette.muted)
        plate = draw_plate(((*legend(subject, marks)[0], note),), palette.panel, size[0], scale)
        return [*placed, (plate, inset, size[1] - inset - plate.height)]

    def picture_of(
        self, at_times: Sequence[RunAtTime], scale: float = 1.0, size: tuple[int, int] | None = None
    ) -> Image.Image:
        """With a size in px, the scale follows from that."""
        self.show(at_times)
        natural = np.multiply(_CELL, self.shape[::-1])
        if size:
            scale = float(np.clip((size / natural).min(), 0.7, None))
        size = size or (round(scale * natural[0]), round(scale * natural[1]))
        placed: list[Placed] = []  # They say what is drawn at the picture's size.
        image = self.stages[0].capture(
            size, scale, self.stages[1:], lambda: placed.extend(self.plates(size, scale))
        )
        return lay_over(image, placed)


@contextlib.contextmanager
def headless_grid(comparison: Comparison) -> Iterator[StageGrid]:
    plotter = offscreen_plotter(grid_shape(len(comparison.compared_runs)))
    grid = StageGrid(plotter, comparison, ViewOptions())
    try:
        yield grid
    finally:
        grid.close()
        plotter.close()
