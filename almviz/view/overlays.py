"""The overlays. Checkboxes, menu items, actors and legend entries all come from this table."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from almviz.core.base.number_text import quantity
from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.codes import Cut
from almviz.view import glyphs
from almviz.view.handles import HANDLES
from almviz.view.marks import NOTHING, Mark, Style
from almviz.view.own_marks import own_marks
from almviz.view.palette import TRACE_COLOURS
from almviz.view.pointers import ON_LAST_GOOD, POINTERS
from almviz.view.row_figure import ROW_FIGURE
from almviz.view.shadow import LIFT
from almviz.view.subject import Subject, spread_out


@dataclass(frozen=True)
class Overlay:
    """A group of marks that the user switches on and off together."""

    label: str
    help: str
    marks: tuple[Mark, ...]
    scoped: bool = False  # whether it draws only the rows in scope


def _witnesses(subject: Subject) -> Floats:
    return np.concatenate([subject.rows.tails, subject.rows.heads])[:, None]


def _planes(subject: Subject) -> Floats:
    rows = subject.rows
    side = subject.margin * (0.4 if subject.is_crowded else 1.4)  # many large ones would merge
    return glyphs.squares(0.5 * (rows.tails + rows.heads), rows.normal, side)


# n and d usually coincide, so n is thinner, longer and on top, and d shows around it.
def _normals(subject: Subject) -> Floats:
    rows, size = subject.rows, subject.margin
    if subject.is_crowded:  # draw only the last dash, which reaches beyond d
        return glyphs.arrows(rows.tails + 1.3 * size * rows.normal, 0.5 * size * rows.normal, 0.0)
    return glyphs.arrows(rows.tails, 3.1 * size * rows.normal, 0.45 * size, dashes=4)


def _directions(subject: Subject) -> Floats:
    rows, size = subject.rows, subject.margin
    length, head = (1.2, 0.0) if subject.is_crowded else (2.2, 0.45)
    return glyphs.arrows(rows.tails, length * size * rows.direction, head * size)


def _force_mark(colour: str, name: str, read: Callable[[Subject], tuple[Floats, Floats]]) -> Mark:
    def build(subject: Subject) -> Floats:
        points, forces = read(subject)
        unit = subject.force_per_margin(forces)
        if not unit:
            return NOTHING
        head = 0.0 if subject.is_crowded else 0.6 * subject.margin
        return glyphs.arrows(points, forces * (subject.margin / unit), head)

    def scale(subject: Subject) -> str:
        unit = quantity(subject.force_per_margin(read(subject)[1]), "N")
        return f"{unit} per {quantity(subject.margin, 'm')}"

    def label(subject: Subject) -> str:
        moment = subject.frame.rows.force_moment if subject.frame.rows else ""
        return f"{name} {moment}, {scale(subject)}"

    return Mark(
        Style.ARROW, colour, 2.2, build, label, 2, lambda s: f"{name.split()[0]} {scale(s)}"
    )


def _placed_planes(subject: Subject) -> Floats:
    placed, rows = subject.placed_planes, subject.frame.rows
    if placed is None or rows is None:
        return NOTHING
    drawn = subject.in_scope if subject.chosen_row is None else [subject.chosen_row]
    own = np.isin(placed.keys, rows.keys[drawn])
    side = subject.margin * (0.4 if subject.is_crowded else 1.4)
    return glyphs.squares(placed.centres[own], placed.normals[own], side)


def _hidden_rows(subject: Subject) -> Floats:
    return glyphs.dashed(glyphs.segments(subject.hidden_rows.tails, subject.hidden_rows.heads), 3)


@functools.lru_cache(maxsize=2)
def _size_at_start(scene: Scene) -> float:
    return float(np.ptp(scene.start, axis=0).max())


def _start_outline(subject: Subject) -> Floats:
    scene = subject.scene
    if subject.is_being_built:
        return NOTHING
    lines = subject.shown_corners(scene.start, scene.free_border)
    return glyphs.dashed_outline(lines, _size_at_start(scene) / 40)


def _lines_of(subject: Subject, poses: tuple[Floats, ...], lines: Ints) -> Floats:
    return np.concatenate([subject.shown_corners(pose, lines) for pose in poses] or [NOTHING])


def _ghosts(subject: Subject) -> Floats:
    return _lines_of(subject, subject.ghosts.others, subject.scene.free_border)


def _converged(subject: Subject) -> Floats:
    return _lines_of(subject, subject.ghosts.converged, subject.scene.free_edges)


def _vertices(subject: Subject, which: Flags) -> Floats:
    return subject.shown_corners(subject.frame.positions, np.flatnonzero(which)[:, None])


def _held_vertices(*, driven: bool) -> Callable[[Subject], Floats]:
    def build(subject: Subject) -> Floats:
        scene, cloth = subject.scene, subject.scene.cloth
        is_held = ~subject.free & ~scene.is_of_fixed_body & (cloth.shape_of < 0)
        return _vertices(subject, is_held & (cloth.driven == driven))

    return build


def _trial(subject: Subject) -> Floats:
    """Return the trial's edges, and a line from each vertex's anchor to its trial."""
    frame, free = subject.frame, subject.scene.free_vertices
    if frame.inside is None:
        return NOTHING
    free = free[subject.has_marks[free] & subject.is_kept(frame.positions[free])]
    moves = glyphs.segments(frame.positions[free], frame.inside.trial[free])
    edges = subject.shown_corners(frame.inside.trial, subject.scene.free_edges)
    return np.concatenate([edges, moves])


def _trial_label(subject: Subject) -> str:
    solid = "the anchor" if subject.frame.settings else "the frame's end"
    return f"trial (the solid is {solid})"


def _blocking_planes(subject: Subject) -> Floats:
    inside, rows = subject.frame.inside, subject.frame.rows
    if inside is None or rows is None:
        return NOTHING
    is_shown = subject.has_marks & subject.is_kept(subject.frame.positions)
    blockers = np.unique(inside.blocker[(inside.blocker >= 0) & is_shown])
    p, w = rows.witnesses(blockers, rows.at_anchor)
    return glyphs.squares(0.5 * (p + w), rows.at_anchor.normal[blockers], 1.4 * subject.margin)


def _cut_vertices(cause: Cut) -> Callable[[Subject], Floats]:
    def build(subject: Subject) -> Floats:
        frame = subject.frame
        return NOTHING if frame.cut is None else _vertices(subject, frame.cut & cause.value > 0)

    return build


def _grid(subject: Subject) -> Floats:
    """A body that is the floor covers it, so that it is not taken for that body's edges."""
    floor = subject.floor
    is_endless = subject.scene.is_endless[subject.scene.first_vertices[floor.body or 0]]
    return floor.lines((2 if is_endless and floor.body is not None else -2) * LIFT * floor.cell)


def _grid_label(subject: Subject) -> str:
    return f"grid of {quantity(subject.floor.cell, 'm')}"


def _trail_mark(place: int) -> Mark:
    def build(subject: Subject) -> Floats:
        traced = subject.options.traced[place : place + 1]
        if not traced or (path := subject.paths.get(traced[0])) is None:
            return NOTHING
        lines = glyphs.segments(path[:-1], path[1:])
        return lines[(np.abs(lines) < subject.scene.farthest).all(axis=(1, 2))]

    def label(subject: Subject) -> str:
        return f"trail of {subject.options.traced[place]}"

    return Mark(Style.LINE, TRACE_COLOURS[place], 2.0, build, label)


OVERLAYS: dict[str, Overlay] = {
    "normals": Overlay(
        "n arrows",
        "Each row's stored plane normal.",
        (
            Mark(
                Style.DASHED_ARROW,
                "normal",
                1.5,
                _normals,
                "n, the stored plane normal",
                layer=2,
                short="n",
            ),
        ),
        scoped=True,
    ),
    "directions": Overlay(
        "d arrows",
        "From each row's witness to the closest point on the other side.",
        (
            Mark(
                Style.ARROW,
                "direction",
                2.8,
                _directions,
                "d, the closest-point direction",
                short="d",
            ),
        ),
        scoped=True,
    ),
    "witnesses": Overlay(
        "Witness points",
        "The closest point on each side of a row.",
        (
            Mark(
                Style.POINT, "witness", 5, _witnesses, "witness points", layer=2, short="witnesses"
            ),
        ),
        scoped=True,
    ),
    "planes": Overlay(
        "Division planes",
        "A patch at right angles to n, drawn mid-gap.",
        (
            Mark(
                Style.PATCH,
                "plane",
                1,
                _planes,
                "division planes, drawn mid-gap",
                short="planes, mid-gap",
            ),
        ),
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
        (Mark(Style.DASHES, "outline", 1.6, _start_outline, "start outline", short="start"),),
    ),
    "edges": Overlay("Mesh edges", "The edges of every triangle.", ()),
    "cuts": Overlay(
        "Truncated or capped vertices",
        "Held back by a plane or the motion budget in this frame; inside it, in the last commit.",
        (
            Mark(
                Style.POINT,
                "truncated",
                8,
                _cut_vertices(Cut.PLANE),
                "truncated by a plane",
                2,
                "truncated",
            ),
            Mark(Style.POINT, "capped", 5, _cut_vertices(Cut.BUDGET), "speed-capped", 2, "capped"),
        ),
    ),
    "trial": Overlay(
        "Trial, inside a frame",
        "The trial as a wire frame beside the solid anchor, and the planes that stopped a vertex.",
        (
            Mark(Style.LINE, "trial", 1.8, _trial, _trial_label, short="trial"),
            Mark(
                Style.PATCH,
                "truncated",
                1,
                _blocking_planes,
                "a plane that stopped a vertex",
                1,
                "stopping",
            ),
        ),
    ),
    "ghosts": Overlay(
        "Other branches",
        "The outline of the four newest other branches, at this time. A converged run shows all "
        "its edges.",
        (
            Mark(
                Style.LINE, "ghost", 2.2, _ghosts, "other branches at this time", short="branches"
            ),
            Mark(Style.LINE, "text", 1.2, _converged, "the converged run", short="converged"),
        ),
    ),
    "pins": Overlay(
        "Pinned and driven vertices",
        "Those of a body that is not fixed as a whole.",
        (
            Mark(Style.POINT, "outline", 8, _held_vertices(driven=False), "pinned", layer=0),
            Mark(Style.POINT, "driven", 8, _held_vertices(driven=True), "driven", layer=0),
        ),
    ),
    "placed_planes": Overlay(
        "Planes as committed",
        "Where the last commit really placed each plane: the side that wanted to come closer got "
        "more of the gap. It fills in on a paused frame.",
        (
            Mark(
                Style.PATCH,
                "placed_plane",
                1,
                _placed_planes,
                "planes where the last commit placed them",
                short="planes as committed",
            ),
        ),
        scoped=True,
    ),
    "hidden_rows": Overlay(
        "Hidden rows",
        "A dashed line between the witnesses of each row that row_filter hid for repeating a "
        "nearer one. With the rows with force, it draws those within the margin.",
        (
            Mark(
                Style.DASHES,
                "hidden_row",
                2.4,
                _hidden_rows,
                "hidden rows, which carry no force",
                layer=2,
                short="hidden rows",
            ),
        ),
        scoped=True,
    ),
    "floor": Overlay(
        "Grid and shadows",
        "A grid under the scene, whose cell is in the legend, and shadows straight down onto it.",
        (Mark(Style.LINE, "grid", 1.0, _grid, _grid_label, layer=0),),
    ),
    "trails": Overlay(
        "Trails",
        "The way of the selected vertex, and of those kept in the History plot, over the run.",
        tuple(map(_trail_mark, range(len(TRACE_COLOURS)))),
    ),
}


def draw_marks(subject: Subject) -> dict[Mark, Floats]:
    """Return the corners of every mark that is switched on and has something to show."""
    keys = subject.options.overlays
    if subject.chosen_row is not None:
        keys &= {"placed_planes"}
    marks = [mark for key, overlay in OVERLAYS.items() if key in keys for mark in overlay.marks]
    marks += [*own_marks(subject), *POINTERS, *ROW_FIGURE, *HANDLES]
    if subject.frame.has_blown_up:  # Its rows and forces belong to positions that are not drawn.
        marks = list(ON_LAST_GOOD)
    with np.errstate(all="ignore"):
        drawn = {mark: corners for mark in marks if len(corners := mark.build(subject))}
    for mark, corners in drawn.items():
        if subject.spacing and mark.style == Style.POINT and not mark.is_many:
            drawn[mark] = corners[spread_out(corners[:, 0], 0.5 * subject.spacing)]
    return drawn
