"""Pictures of a frame, with their caption and legend."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyvista as pv
from PIL import Image

from almviz.core.frames.source import Source
from almviz.record.files.atomic_write import replacing
from almviz.view.callouts import draw_callouts
from almviz.view.captions import caption, legend, short_caption, short_legend
from almviz.view.colour_bar import draw_colour_bar
from almviz.view.handles import handle_callouts
from almviz.view.plates import INSET, NO_PLATE, Placed, draw_plate, lay_over
from almviz.view.pointers import pointer_callouts
from almviz.view.row_figure import row_callouts, row_figure
from almviz.view.stage import Stage

_NATURAL_SIZE = (1000, 620)  # px at which text and lines are as large as in the window
_MOST_COVERED = 1 / 7
_MOST_AVOIDED = 60  # lines of one mark; labels keep off a figure, but cannot keep off a forest


def plates(
    stage: Stage, source: Source, size: tuple[int, int], scale: float, *, is_short: bool = False
) -> list[Placed]:
    """Return the caption, the legend and the colour bar, with their places in a view of this size.

    Short ones are for the window, and shrink until they cover at most a seventh of it.
    """
    subject = stage.subject
    assert subject
    palette, colours = subject.options.palette, subject.colour_scale
    texts = (
        (short_caption(source, subject), short_legend(subject, stage.marks))
        if is_short
        else (caption(source, subject), legend(subject, stage.marks))
    )
    for shrunk in (1.0, 0.92, 0.84, 0.76, 0.68) if is_short else (1.0,):
        top, bottom = (draw_plate(text, palette.panel, size[0], shrunk * scale) for text in texts)
        bar = draw_colour_bar(colours, palette, shrunk * scale) if colours else NO_PLATE
        if sum(p.width * p.height for p in (top, bottom, bar)) <= _MOST_COVERED * size[0] * size[1]:
            break
    inset = round(scale * INSET * (0.5 if is_short else 1.0))
    above_legend = size[1] - 2 * inset - bottom.height - bar.height
    return [
        (top, inset, inset),
        (bottom, inset, size[1] - inset - bottom.height),
        (bar, size[0] - inset - bar.width, above_legend),
    ]


def callout_sheet(
    stage: Stage, others: list[Placed], size: tuple[int, int], scale: float
) -> Placed:
    """Draw the labels that are tied to places, as the camera now sees those."""
    subject = stage.subject
    assert subject
    if not (
        callouts := [*row_callouts(subject), *pointer_callouts(subject), *handle_callouts(subject)]
    ):
        return NO_PLATE, 0, 0
    lines = [
        corners
        for mark, corners in stage.marks.items()
        if mark.layer >= 2 and corners.shape[1] == 2 and len(corners) <= _MOST_AVOIDED
    ]
    if figure_of_row := row_figure(subject):  # Its plane is kept clear inside too.
        lines.append(figure_of_row.plane[[[0, 2], [1, 3]]])
    boxes = [(x, y, x + plate.width, y + plate.height) for plate, x, y in others]
    figure, project = np.concatenate([np.empty((0, 2, 3)), *lines]), stage.projection(size)
    sheet = draw_callouts(callouts, figure, project, boxes, size, subject.options.palette, scale)
    return sheet, 0, 0


def take_picture(
    stage: Stage,
    source: Source,
    size: tuple[int, int],
    scale: float | None = None,
    *,
    is_short: bool = False,
) -> Image.Image:
    scale = scale or max(min(size[0] / _NATURAL_SIZE[0], size[1] / _NATURAL_SIZE[1]), 0.7)
    placed: list[Placed] = []

    def place() -> None:
        placed.extend(plates(stage, source, size, scale, is_short=is_short))
        placed.append(callout_sheet(stage, placed, size, scale))

    return lay_over(stage.capture(size, scale, also=place), placed)


def offscreen_plotter(shape: tuple[int, int] = (1, 1)) -> pv.Plotter:
    if sys.platform == "linux":
        # Ask for EGL, or VTK would first try X and complain if there is none.
        os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkEGLRenderWindow")
    return pv.Plotter(off_screen=True, window_size=[64, 64], shape=shape, border=False)


@contextlib.contextmanager
def headless_stage() -> Iterator[Stage]:
    plotter = offscreen_plotter()
    stage = Stage(plotter)
    try:
        yield stage
    finally:
        stage.close()
        plotter.close()


def save_png(image: Image.Image, path: Path) -> None:
    with replacing(path) as scratch:
        image.save(scratch, format="PNG")
