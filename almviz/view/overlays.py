"""The overlays. Checkboxes, menu items, actors and legend entries all come from this table."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

import numpy as np

from almviz.core.row_table import name_pair
from almviz.core.scene import Scene
from almviz.core.units import quantity
from almviz.view import glyphs
from almviz.view.subject import Subject
from solver.arrays import Floats
from solver.codes import Cut
from solver.topology import border_of

_NOTHING = np.empty((0, 1, 3))


class Style(Enum):
    POINT = "point"
    LINE = "line"
    DASHES = "dashes"
    ARROW = "arrow"
    DASHED_ARROW = "dashed arrow"
    PATCH = "patch"


@dataclass(frozen=True)
class Mark:
    """One actor, and its legend entry."""

    style: Style
    colour: str  # a field of Palette
    size: float  # px
    build: Callable[[Subject], Floats]  # see glyphs
    label: str | Callable[[Subject], str]
    layer: int = 1  # 0 is among the bodies; each higher one is drawn over all below it

    def legend(self, subject: Subject) -> str:
        return self.label if isinstance(self.label, str) else self.label(subject)


@dataclass(frozen=True)
class Overlay:
    label: str
    help: str
    marks: tuple[Mark, ...]
    scoped: bool = False  # draws only the rows in scope


def _witnesses(subject: Subject) -> Floats:
    return np.concatenate([subject.rows.tails, subject.rows.heads])[:, None]


def _planes(subject: Subject) -> Floats:
    rows = subject.rows
    return glyphs.squares(0.5 * (rows.tails + rows.heads), rows.normal, 1.4 * subject.margin)


# n and d usually coincide, so n is thinner, longer and on top, and d shows around it.
def _normals(subject: Subject) -> Floats:
    rows, size = subject.rows, subject.margin
    return glyphs.arrows(rows.tails, 3.1 * size * rows.normal, 0.45 * size, dashes=4)


def _directions(subject: Subject) -> Floats:
    rows, size = subject.rows, subject.margin
    return glyphs.arrows(rows.tails, 2.2 * size * rows.direction, 0.45 * size)


def _force_mark(colour: str, name: str, read: Callable[[Subject], tuple[Floats, Floats]]) -> Mark:
    def build(subject: Subject) -> Floats:
        points, forces = read(subject)
        unit = subject.force_per_margin(forces)
        if not unit:
            return _NOTHING
        return glyphs.arrows(points, forces * (subject.margin / unit), 0.6 * subject.margin)

    def label(subject: Subject) -> str:
        unit = quantity(subject.force_per_margin(read(subject)[1]), "N")
        return f"{name} as applied, {unit} per {quantity(subject.margin, 'm')}"

    return Mark(Style.ARROW, colour, 2.2, build, label, layer=2)


@functools.lru_cache(maxsize=2)
def _start_outline(scene: Scene) -> Floats:
    border = border_of(scene.cloth.triangles)
    moving = np.array([not body.fixed for body in scene.bodies])
    lines = scene.start[border[moving[scene.cloth.body[border[:, 0]]]]]
    return glyphs.dashed_outline(lines, float(np.ptp(scene.start, axis=0).max()) / 40)


def _cut_vertices(cause: Cut) -> Callable[[Subject], Floats]:
    def build(subject: Subject) -> Floats:
        frame = subject.frame
        return _NOTHING if frame.cut is None else frame.positions[frame.cut & cause.value > 0, None]

    return build


OVERLAYS: dict[str, Overlay] = {
    "normals": Overlay(
        "n arrows",
        "Each row's stored plane normal.",
        (Mark(Style.DASHED_ARROW, "normal", 1.5, _normals, "n, the stored plane normal", layer=2),),
        scoped=True,
    ),
    "directions": Overlay(
        "d arrows",
        "From each row's witness to the closest point on the other side.",
        (Mark(Style.ARROW, "direction", 2.8, _directions, "d, the closest-point direction"),),
        scoped=True,
    ),
    "witnesses": Overlay(
        "Witness points",
        "The closest point on each side of a row.",
        (Mark(Style.POINT, "witness", 5, _witnesses, "witness points", layer=2),),
        scoped=True,
    ),
    "planes": Overlay(
        "Division planes",
        "A patch at right angles to n. It is drawn mid-gap; each commit places the plane anew.",
        (Mark(Style.PATCH, "plane", 1, _planes, "division planes, drawn mid-gap"),),
        scoped=True,
    ),
    "row_forces": Overlay(
        "Row forces",
        "What each row applied at the last dual update. The legend has the scale.",
        (_force_mark("row_force", "row force", lambda s: (s.rows.heads, s.rows.force)),),
        scoped=True,
    ),
    "net_forces": Overlay(
        "Net contact force",
        "The sum of the row forces on each free vertex. The legend has the scale.",
        (_force_mark("net_force", "net contact force", lambda s: s.net_forces),),
    ),
    "outline": Overlay(
        "Start outline",
        "The border of each free body at frame 0.",
        (Mark(Style.DASHES, "outline", 1.6, lambda s: _start_outline(s.scene), "start outline"),),
    ),
    "edges": Overlay("Mesh edges", "The edges of every triangle.", ()),
    "cuts": Overlay(
        "Truncated or capped vertices",
        "Vertices that a plane or the motion budget held back in any commit of this frame.",
        (
            Mark(Style.POINT, "truncated", 11, _cut_vertices(Cut.PLANE), "truncated by a plane", 2),
            Mark(Style.POINT, "capped", 7, _cut_vertices(Cut.BUDGET), "speed-capped", 3),
        ),
    ),
}


def _selected_vertex(subject: Subject) -> Floats:
    vertex = subject.options.vertex
    return _NOTHING if vertex is None else subject.frame.positions[[vertex], None]


def _vertex_label(subject: Subject) -> str:
    vertex = subject.options.vertex or 0
    return f"vertex {vertex} of {subject.scene.body_of(vertex).name}"


def _chosen_pair(subject: Subject) -> Floats:
    """Both primitives, and the line between their witnesses."""
    rows, geometry, row = subject.frame.rows, subject.geometry, subject.chosen_row
    if rows is None or geometry is None or row is None:
        return _NOTHING
    sides = [[1, 2], [2, 3], [3, 1]] if rows.kind[row] == 1 else [[0, 1], [2, 3]]
    between = glyphs.segments(*rows.witnesses(np.array([row]), geometry))
    return np.concatenate([geometry.pose[rows.vertices[row][sides]], between])


def _pair_label(subject: Subject) -> str:
    assert subject.frame.rows is not None
    assert subject.chosen_row is not None
    return f"row {name_pair(subject.scene, subject.frame.rows, subject.chosen_row)}"


SELECTION = (
    Mark(Style.POINT, "selection", 12, _selected_vertex, _vertex_label, layer=3),
    Mark(Style.LINE, "selection", 3, _chosen_pair, _pair_label, layer=3),
)
LAYERS = 4


def draw_marks(subject: Subject) -> dict[Mark, Floats]:
    """Every mark that is switched on and has something to show."""
    shown = (overlay for key, overlay in OVERLAYS.items() if key in subject.options.overlays)
    marks = [*(mark for overlay in shown for mark in overlay.marks), *SELECTION]
    with np.errstate(all="ignore"):
        return {mark: corners for mark in marks if len(corners := mark.build(subject))}
