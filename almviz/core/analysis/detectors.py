"""How each kind of problem is found in a run's measures, and how it is put into words.

The manual's page on problems gives the reason for each threshold.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from almviz.core.analysis.verdict import CREEPING_SPEED
from almviz.core.base.number_text import counted, quantity
from almviz.core.base.problem import FAILURE_TITLES, ProblemKind, assumptions_among
from almviz.core.frames.events import Event, listed_events
from almviz.core.frames.series import Series
from almviz.core.scene.edited_cloth import scene_with
from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Floats
from almviz.solver.inputs import Inputs
from almviz.solver.switches import BudgetRule, Contact, Settings

UNBALANCED_LOADS = 100.0  # The residuals must add up to this many times the loads,
UNBALANCED_SHARE = 0.1  # and to this share of the rows' forces.
ENERGY_SHARE = 0.1  # of the energy in play, which an implicit step may misplace


@dataclass(frozen=True, kw_only=True)
class Course:
    """A branch, as far as problems are found from it."""

    scene: Scene
    series: Series
    initial: Inputs
    events: tuple[Event, ...] = ()
    first_ours: int | None = 0  # the first frame that almviz's solver made, if it made any

    def settings_of(self, frame: int) -> Settings | None:
        """The switches that made a frame, or None if another solver made it."""
        if self.first_ours is None or frame < self.first_ours:
            return None
        return self.inputs_of(frame).settings

    def inputs_of(self, frame: int) -> Inputs:
        return next((e.after for e in reversed(self.events) if e.frame < frame), self.initial)


@dataclass(frozen=True)
class Detector:
    title: str
    size: Callable[[Course], Floats]  # A frame has the problem where this is above 0.
    explain: Callable[[Course, int, float], str]  # It gets a frame, and the size there.
    unit: str = ""  # of the size; a count has none


def _count(key: str) -> Callable[[Course], Floats]:
    return lambda course: course.series[key]


def _lost(course: Course, frame: int, count: float) -> str:
    vertices = counted(count, "vertex", "vertices")
    return f"The solver blew up: {vertices} had values that are not finite, or absurdly large."


def _inverted(course: Course, frame: int, count: float) -> str:
    return (
        f"{counted(count, 'tetrahedron', 'tetrahedra')} turned flat or inside out. The solid is "
        "being crushed, by its load or by contact forces that have not converged."
    )


def _left_to_cross(course: Course, frame: int) -> str:
    """Say so if another solver's scene does not forbid this crossing."""
    cloth, is_own = course.scene.cloth, course.series["own_crossings"][frame] > 0
    if is_own and cloth.rest_exclusion == math.inf:
        return "Nothing stops that, as self-contact is off."
    if cloth.shapes is not None and not is_own:
        if not cloth.shapes["pushes"].any():
            return "Its rigid shapes stop nothing, as the solver is given no contacts with them."
        return "A rigid shape pushes only vertices, so the edges between them can cut into it."
    return ""


def _crossed(course: Course, frame: int, count: float) -> str:
    crossed, settings = counted(count, "edge"), course.settings_of(frame)
    allowed = _left_to_cross(course, frame)
    if settings is None:
        return f"Derived from the positions: {crossed} passed through a triangle. {allowed}".strip()
    if settings.contact == Contact.OFF:
        cause = "Nothing stops that with contact=off."
    elif allowed:
        cause = allowed
    elif course.series["crossings"][0] > 0:
        cause = "The scene starts crossed, and contact cannot part what has met."
    elif settings.filter_rings > 1 and course.series["own_crossings"][frame] > 0:
        cause = (
            f"With filter_rings={settings.filter_rings}, parts of a body that are fewer edges "
            "apart than that have no rows, and can cross. Only filter_rings=1 rules it out."
        )
    else:
        cause = "Look for a drive that forces it, a pair with no separator, or an earlier crossing."
    return f"{crossed} passed through a triangle. {cause}"


def _no_separator(course: Course, frame: int, count: float) -> str:
    return (
        f"{counted(count, 'pair')} had no separator. Such a pair touches or crosses, "
        "and has no plane and no force."
    )


def _leftover_force(course: Course) -> Floats:
    series = course.series
    leftover = series["residual_sum"]
    is_far_out = (leftover > UNBALANCED_LOADS * series["load"]) & (
        leftover > UNBALANCED_SHARE * series["row_force_sum"]
    )
    return np.where(is_far_out, leftover, 0.0)


def _unbalanced(course: Course, frame: int, leftover: float) -> str:
    return (
        f"The step left {quantity(leftover, 'N')} unbalanced, against loads of "
        f"{quantity(course.series['load'][frame], 'N')}, so its forces mean nothing. "
        "Raise iterations or substeps, or lower the stiffness."
    )


def _energy_gain(course: Course) -> Floats:
    """Find how far the energy is above the least that the run has had, J.

    Friction and damping only take energy out. The cushions' is counted in what the run had, and
    not in what it has, because a gap that has not converged overstates it.
    """
    scene, series = course.scene, course.series
    work = series["drive_work"].copy()
    if not scene.other_solver and not scene.cloth.drives:
        work[np.isnan(work)] = 0.0  # Only a pull can have done any, and that is always known.
    work[0] = 0.0
    supplied = np.cumsum(work)  # Once a frame's work is unknown, so is all that follows.
    elastic, cushion = series["elastic_energy"], series["cushion_energy"]
    active = series["kinetic_energy"] + np.where(np.isnan(elastic), 0.0, elastic)
    energy = active + series["potential_energy"] - supplied
    gain = np.zeros(series.frames)
    # A changed switch, mass or stiffness can bring energy, so the account then begins anew.
    changes = [event.frame + 1 for event in listed_events(course.events)] + [course.first_ours or 0]
    starts = sorted({0, *(frame for frame in changes if frame < series.frames)})
    for first, end in itertools.pairwise([*starts, series.frames]):
        own, edited = slice(first, end), scene_with(scene, course.inputs_of(first).cloth)
        mass = edited.cloth.mass[edited.cloth.free].sum()
        least = edited.load_of_gravity * scene.settings.margin + 0.5 * mass * CREEPING_SPEED**2
        had = energy[own] + cushion[own]
        if course.settings_of(first) is None:  # What it stores is not known, so only its start is.
            known = np.flatnonzero(~np.isnan(energy[own]))[:1]
            had[known] = energy[own][known]
        excess = energy[own] - np.fmin.accumulate(had)
        allowed = least + ENERGY_SHARE * (np.fmax.accumulate(active[own]) + supplied[own])
        gain[own] = np.where(excess > allowed, excess, 0.0)
    return gain


def _gained(course: Course, frame: int, gain: float) -> str:
    gained = f"The bodies gained {quantity(gain, 'J')} that no drive supplied."
    if assumptions_among(course.scene.warnings):
        return (
            f"{gained} That rests on what was assumed: a wrong rate or gravity gives the same, and "
            "so does a driven body that is taken to be free."
        )
    if course.settings_of(frame) is None:
        return f"{gained} It came from the solver, or from energy that was stored at the start."
    return f"{gained} The momentum ledger shows what pushes them."


def _speed_cap(course: Course, frame: int, count: float) -> str:
    settings = course.settings_of(frame) or course.initial.settings
    held = f"The motion budget held back {counted(count, 'vertex', 'vertices')}"
    if settings.redetect:
        return (
            f"{held}: redetect met its bound of {counted(settings.max_detections, 'detection')} "
            "in a step. Raise max_detections, substeps or gap."
        )
    remedies = "redetect=true lifts the cap, and more substeps or a larger gap raise it"
    if settings.budget_rule == BudgetRule.PATH_LENGTH:
        remedies += "; with budget_rule=distance, going back and forth does not count"
    return f"{held}: it caps speed at {settings.budget / settings.dt:.3g} m/s. {remedies}."


def _wall(course: Course, frame: int, count: float) -> str:
    return f"{counted(count, 'row')} reached the wall: the cushion is too soft for the load."


DETECTORS = {
    ProblemKind.NOT_FINITE: Detector(FAILURE_TITLES[ProblemKind.NOT_FINITE], _count("lost"), _lost),
    ProblemKind.INVERTED: Detector("Inverted tetrahedra", _count("inverted"), _inverted),
    ProblemKind.CROSSING: Detector("Crossed", _count("crossings"), _crossed),
    ProblemKind.NO_SEPARATOR: Detector("No separator", _count("no_separator"), _no_separator),
    ProblemKind.UNBALANCED: Detector("Unbalanced forces", _leftover_force, _unbalanced, "N"),
    ProblemKind.ENERGY_GAIN: Detector("Energy from nowhere", _energy_gain, _gained, "J"),
    ProblemKind.SPEED_CAP: Detector("Speed cap", _count("capped"), _speed_cap),
    ProblemKind.WALL: Detector("Rows at the wall", _count("wall_rows"), _wall),
}
