"""Finding the drawn row at a place in the view, and saying what is under the pointer."""

import functools
from collections.abc import Callable

import numpy as np

from almviz.core.frames.channels import channel_readings
from almviz.core.frames.fields import FIELDS, Element, corners_of, field_values
from almviz.core.frames.frame import Frame
from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Floats
from almviz.view.subject import Subject

_ARROW_LENGTH = 2.2  # margins, as d is drawn


def pixels_per_margin(
    subject: Subject, place: Floats, project: Callable[[Floats], Floats]
) -> float:
    """How large the margin looks at a place, from which all glyphs take their size."""
    seen = project(place + subject.margin * np.concatenate([np.zeros((1, 3)), np.eye(3)]))
    return float(np.nan_to_num(np.linalg.norm(seen[1:] - seen[0], axis=1)).max())


def distances_to_lines(pixel: Floats, starts: Floats, ends: Floats) -> Floats:
    """All are in px. A line that is behind the camera is infinitely far."""
    along = ends - starts
    lengths = np.maximum((along * along).sum(axis=1), 1e-9)
    shares = np.clip(((pixel - starts) * along).sum(axis=1) / lengths, 0.0, 1.0)
    return np.nan_to_num(
        np.linalg.norm(starts + shares[:, None] * along - pixel, axis=1), nan=np.inf
    )


def nearest_row(
    subject: Subject, pixel: Floats, project: Callable[[Floats], Floats]
) -> tuple[int, float] | None:
    """Find the row whose arrow passes nearest to a pixel, and how near that is, px."""
    if not len(subject.in_scope):
        return None
    rows = subject.rows
    tails = project(rows.tails)
    tips = project(rows.tails + _ARROW_LENGTH * subject.margin * rows.direction)
    nearest = (distances := distances_to_lines(pixel, tails, tips)).argmin()
    return int(subject.in_scope[nearest]), float(distances[nearest])


@functools.lru_cache(maxsize=1)
def _all_fields(scene: Scene, frame: Frame) -> dict[str, Floats]:
    return {name: field_values(scene, frame, name) for name in FIELDS}


def vertex_readings(scene: Scene, frame: Frame, vertex: int) -> dict[str, str]:
    """Give each field's known value at a vertex, or the worst of the elements around it."""
    readings = {}
    for name, values in _all_fields(scene, frame).items():
        field = FIELDS[name]
        own = values[(corners_of(scene, field.element) == vertex).any(axis=1)]
        if len(own := own[~np.isnan(own)]):
            word = "least" if field.is_low_worst else "largest"
            label = field.label if field.element == Element.VERTEX else f"{field.label}, {word}"
            readings[label] = field.text(own.min() if field.is_low_worst else own.max())
    return channel_readings(scene, frame, vertex) | readings
