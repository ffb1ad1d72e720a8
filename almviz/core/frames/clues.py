"""Clues: numbers of a frame that problems are found from, besides its measures.

They are kept with the measures, so that a problem has its place without stepping again.
"""

from collections.abc import Callable

import numpy as np

from almviz.core.base.problem import ProblemKind
from almviz.core.frames.frame import Frame
from almviz.core.frames.rows import cushions
from almviz.core.frames.tally import Tally
from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Flags
from almviz.solver.codes import Cut, Idle
from almviz.solver.contact.totals import RowColumns
from almviz.solver.switches import Contact

Place = tuple[int | None, int | None]  # a vertex, and a pair's key
Locator = Callable[[Tally], Place]

_NOWHERE = (None, None)
_ROUNDING = 1e-6  # of the margin: a move in one step that no one would call motion


def _lost_vertex(tally: Tally) -> Place:
    lost = tally.frame.lost
    return (int(lost[0]), None) if len(lost) else _NOWHERE


def _most_inverted(tally: Tally) -> Place:
    """The corner that has gone through the opposite face is the nearest to the centre."""
    frame = tally.frame
    if frame.shape is None or not (frame.shape.volumes <= 0).any():
        return _NOWHERE
    corners = tally.scene.cloth.tetrahedra[np.nanargmin(frame.shape.volumes)]
    points = frame.positions[corners]
    return int(corners[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]), None


def _crossed_vertex(tally: Tally) -> Place:
    """Of the first crossing's five vertices, the nearest one that can move."""
    frame = tally.frame
    if frame.shape is None or not len((crossings := frame.shape.crossings).points):
        return _NOWHERE
    vertices = np.concatenate([crossings.edges[0], crossings.triangles[0]])
    distances = np.linalg.norm(frame.positions[vertices] - crossings.points[0], axis=1)
    is_still = ~tally.scene.cloth.moving[vertices]
    return int(vertices[np.lexsort((distances, is_still))[0]]), None


def _closest_row(which: Callable[[RowColumns], Flags]) -> Locator:
    def locate(tally: Tally) -> Place:
        rows = tally.frame.rows
        if not rows or not len(faulty := which(rows.summary).nonzero()[0]):
            return _NOWHERE
        row = faulty[rows.summary.gap[faulty].argmin()]
        return rows.leading_vertex(row, tally.scene.cloth.free), int(rows.keys[row])

    return locate


def _least_balanced(tally: Tally) -> Place:
    return _NOWHERE if tally.residuals is None else (int(tally.residuals.argmax()), None)


def _most_energetic(tally: Tally) -> Place:
    if tally.squared_speeds is None:
        return _NOWHERE
    return int((tally.free_mass * tally.squared_speeds).argmax()), None


def _capped_vertex(tally: Tally) -> Place:
    cut = tally.frame.cut
    if cut is None or not len(capped := (cut & Cut.BUDGET.value).nonzero()[0]):
        return _NOWHERE
    return int(capped[0]), None


_LOCATORS: dict[ProblemKind, Locator] = {
    ProblemKind.NOT_FINITE: _lost_vertex,
    ProblemKind.INVERTED: _most_inverted,
    ProblemKind.CROSSING: _crossed_vertex,
    ProblemKind.NO_SEPARATOR: _closest_row(lambda rows: rows.idle == Idle.NO_SEPARATOR.value),
    ProblemKind.UNBALANCED: _least_balanced,
    ProblemKind.ENERGY_GAIN: _most_energetic,
    ProblemKind.SPEED_CAP: _capped_vertex,
    ProblemKind.WALL: _closest_row(lambda rows: rows.at_wall),
}


def worst_place(kind: ProblemKind, scene: Scene, frame: Frame) -> Place:
    """Say where this kind of problem is worst in a frame, as far as the frame knows."""
    return _LOCATORS[kind](Tally(scene, frame)) if kind in _LOCATORS else _NOWHERE


def vertex_clue(kind: ProblemKind) -> str:
    return f"{kind}_vertex"


def _vertex_of(locate: Locator) -> Callable[[Tally], int | None]:
    return lambda tally: locate(tally)[0]


def _load(tally: Tally) -> float | None:
    """The forces that the scene itself accounts for, N.

    They are the weight, the pull, what the material puts on the pins and drives, and the force that
    would stop all motion within one step. A scene with none of these still has its rounding.
    """
    frame, scene = tally.frame, tally.scene
    if not (frame.balance and frame.settings) or tally.squared_speeds is None:
        return None
    held = np.where(frame.free_in(scene)[:, None], 0.0, frame.balance.material)
    dt = frame.settings.dt
    speeds = np.sqrt(tally.squared_speeds) + _ROUNDING * frame.settings.margin / dt
    if frame.balance.pull is not None:
        held += frame.balance.pull
    stopping = tally.free_mass @ speeds / dt
    return scene.load_of_gravity + np.linalg.norm(held, axis=1).sum() + stopping


def _own_crossings(tally: Tally) -> int | None:
    """Count the edges that pass through their own body."""
    if (shape := tally.frame.shape) is None:
        return None
    body, crossings = tally.scene.cloth.body, shape.crossings
    return int((body[crossings.edges[:, 0]] == body[crossings.triangles[:, 0]]).sum())


def _row_force_sum(tally: Tally) -> float | None:
    rows = tally.frame.rows
    return None if rows is None else rows.force_sum


def _cushion_energy(tally: Tally) -> float | None:
    """Σ ½K(R − gap)² over the rows inside the margin, J, and the penalty path's barrier."""
    if tally.frame.rows is None or (settings := tally.frame.settings) is None:
        return None
    rows = tally.frame.rows.summary
    margins, stiffnesses = cushions(tally.scene, settings, rows.vertices)
    inside = ((rows.gap < margins) & (rows.idle == Idle.NO.value)).nonzero()[0]
    gaps, margin, k = (values[inside] for values in (rows.gap, margins, stiffnesses))
    barrier = 0.0
    if settings.contact == Contact.PENALTY:  # Below R/2 a pair's force is K(R/2)²/gap.
        half, is_pair = (
            0.5 * settings.margin,
            tally.scene.cloth.shape_of[rows.vertices[inside, 3]] < 0,
        )
        barrier = half * half * np.log(half / gaps[is_pair & (gaps > 0) & (gaps < half)]).sum()
        gaps = np.where(is_pair, np.maximum(gaps, half), gaps)
    return float(0.5 * k @ np.square(margin - gaps)) + settings.contact_stiffness * barrier


# Each gives one number for the whole scene, or None if the frame does not know.
CLUES: dict[str, Callable[[Tally], float | None]] = {
    "lost": lambda tally: len(tally.frame.lost),  # It is known once a frame has been measured.
    "residual_sum": lambda tally: None if tally.residuals is None else tally.residuals.sum(),
    "own_crossings": _own_crossings,
    "load": _load,
    "row_force_sum": _row_force_sum,
    "cushion_energy": _cushion_energy,
    "drive_work": lambda tally: tally.frame.drive_work,
    **{vertex_clue(kind): _vertex_of(locate) for kind, locate in _LOCATORS.items()},
}
