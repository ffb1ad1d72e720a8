"""Fields: a number for each vertex, edge, triangle or tetrahedron of a frame.

Colours, the way to the worst place, hovering, Python and the manual all come from this table.
"""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from almviz.core.base.number_text import quantity
from almviz.core.frames.channels import channel_sizes, value_text, vertices_of
from almviz.core.frames.frame import Frame
from almviz.core.frames.rows import freeze
from almviz.core.scene.scene import Scene
from almviz.record.errors import InputError
from almviz.record.schema import Channel
from almviz.record.wording import suggestion
from almviz.solver.arrays import Floats, Ints

ERROR, DIFFERENCE, JITTER = "error", "difference", "jitter"
ON_DEMAND = (ERROR, JITTER)  # No frame comes with these.
JITTER_FRAMES = 8


class Element(StrEnum):
    VERTEX = "vertex"
    EDGE = "edge"
    TRIANGLE = "triangle"
    TETRAHEDRON = "tetrahedron"


def corners_of(scene: Scene, element: Element) -> Ints:
    """The vertices of each element of a kind, (N, 1) to (N, 4)."""
    vertices = vertices_of(scene, None, element)
    assert vertices is not None
    return vertices


@dataclass(frozen=True)
class Field:
    label: str
    unit: str  # SI; "1" for a ratio, and none for a count
    element: Element
    help: str
    read: Callable[[Scene, Frame], Floats | None]  # None if the frame does not know
    is_low_worst: bool = False
    is_of_fixed_bodies: bool = False  # whether it says anything about them
    is_channel: bool = False  # Its unit is then the user's own text.

    @property
    def is_count(self) -> bool:
        return not (self.unit or self.is_channel)

    def text(self, value: float) -> str:
        if self.is_channel:
            return value_text(value, self.unit)
        if np.isnan(value):
            return "–"
        if self.unit == "1":
            return f"{100 * value + 0.0:.3g}%"
        return quantity(value, self.unit) if self.unit else f"{value:,.0f}"


def _lengths(vectors: Floats | None) -> Floats | None:
    return None if vectors is None else np.sqrt(np.einsum("va,va->v", vectors, vectors))


def _residual(scene: Scene, frame: Frame) -> Floats | None:
    lengths = _lengths(frame.balance.residual if frame.balance else None)
    return None if lengths is None else lengths * frame.free_in(scene)


def _gap(scene: Scene, frame: Frame) -> Floats | None:
    if (rows := frame.rows) is None:
        return None
    gaps = np.full(scene.vertex_count, np.inf)
    np.minimum.at(gaps, rows.vertices.ravel(), np.repeat(rows.at_anchor.gap_direction, 4))
    return np.where(np.isinf(gaps), np.nan, gaps)


def _loaded_rows(scene: Scene, frame: Frame) -> Floats | None:
    if (rows := frame.rows) is None or not rows.knows_every_load:
        return None
    return np.bincount(rows.vertices[rows.loaded].ravel(), minlength=scene.vertex_count).astype(
        float
    )


FIELDS = {
    "strain": Field(
        "Strain",
        "1",
        Element.TRIANGLE,
        "The larger principal stretch from the rest shape, less 1.",
        lambda _, frame: frame.shape.strains if frame.shape else None,
    ),
    "volume": Field(
        "Volume",
        "1",
        Element.TETRAHEDRON,
        "Over the rest volume. It is negative when the tetrahedron is inside out.",
        lambda _, frame: frame.shape.volumes if frame.shape else None,
        is_low_worst=True,
    ),
    "residual": Field(
        "Residual",
        "N",
        Element.VERTEX,
        "How far from converged: the length of the force left unbalanced, as applied. It is 0 "
        "where a vertex is held.",
        _residual,
    ),
    "contact_force": Field(
        "Contact force",
        "N",
        Element.VERTEX,
        "The length of the net force of its rows, as applied.",
        lambda _, frame: _lengths(frame.balance.contact if frame.balance else None),
        is_of_fixed_bodies=True,
    ),
    "speed": Field(
        "Speed",
        "m/s",
        Element.VERTEX,
        "The length of the velocity.",
        lambda _, frame: _lengths(frame.velocities),
    ),
    "gap": Field(
        "Gap",
        "m",
        Element.VERTEX,
        "The smallest among its rows, at the anchor. A vertex with no row has none.",
        _gap,
        is_low_worst=True,
        is_of_fixed_bodies=True,
    ),
    "loaded_rows": Field(
        "Rows with force",
        "",
        Element.VERTEX,
        "How many of its rows carry force, as applied.",
        _loaded_rows,
        is_of_fixed_bodies=True,
    ),
    "depth": Field(
        "Depth",
        "m",
        Element.VERTEX,
        "How far it is inside a solid, behind a plane, or through a sheet; 0 if it is not.",
        lambda _, frame: frame.depths,
    ),
    JITTER: Field(
        "Jitter",
        "m",
        Element.VERTEX,
        f"How much it shakes: its root-mean-square distance, over the last {JITTER_FRAMES} frames, "
        "from the cubic curve in time that fits them best. Sliding and falling give 0. An impact "
        "shows for as long as it is among those frames.",
        lambda _, frame: frame.jitters,
    ),
    ERROR: Field(
        "Error",
        "m",
        Element.VERTEX,
        "How far it is from where the setting converged puts it, from the previous frame's state. "
        "That is stepped when it is asked for, and in the window only while paused.",
        lambda _, frame: frame.errors,
    ),
    DIFFERENCE: Field(
        "Difference",
        "m",
        Element.VERTEX,
        "How far it is from where another run has it at the same time. Study > Find the first "
        "difference chooses that run.",
        lambda _, frame: frame.differences,
        is_of_fixed_bodies=True,
    ),
}


def _of_channel(channel: Channel, scene: Scene, frame: Frame) -> Floats:
    sizes = channel_sizes(scene, frame, channel)
    if channel.on != "row":
        return sizes
    largest = np.full(scene.vertex_count, np.nan)
    if frame.rows is not None:
        np.fmax.at(largest, frame.rows.vertices.ravel(), np.repeat(sizes, 4))
    return largest


@functools.cache  # A picture's legend is redrawn only when its field is another.
def _field_of(channel: Channel) -> Field:
    is_of_rows = channel.on == "row"
    return Field(
        channel.name,
        channel.unit,
        Element.VERTEX if is_of_rows else Element(channel.on),
        f"As recorded{', the largest among its rows' * is_of_rows}. A vector goes by its length.",
        functools.partial(_of_channel, channel),
        is_of_fixed_bodies=True,
        is_channel=True,
    )


def fields_of(scene: Scene) -> dict[str, Field]:
    """The built-in ones, and then those of the scene's channels."""
    return FIELDS | {each.name: _field_of(each) for each in scene.declared.on(*Element, "row")}


def name_among(known: Iterable[str], text: object, what: str) -> str:
    """Find a name in any letter case."""
    names = {name.casefold(): name for name in known}
    if (name := names.get(str(text).casefold())) is None:
        raise InputError(f"'{text}' is not a {what}. {suggestion(str(text), names.values())}")
    return name


@np.errstate(all="ignore")
def field_values(scene: Scene, frame: Frame, name: str) -> Floats:
    """Read a field. It is NaN where it is unknown."""
    field = fields_of(scene)[name]
    values = field.read(scene, frame)
    if values is None:
        values = np.full(len(corners_of(scene, field.element)), np.nan)
    freeze(values)
    return values
