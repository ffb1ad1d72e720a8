"""Energy that nothing supplied."""

from collections.abc import Iterator

import numpy as np

from almviz.core.analysis.judge.course import Course, peak_words
from almviz.core.analysis.verdict import CREEPING_SPEED
from almviz.core.base.number_text import quantity
from almviz.core.base.problem import Problem, ProblemKind, assumptions_among
from almviz.solver.arrays import Flags, Floats

ENERGY_SHARE = 0.1  # of the energy in play, which an implicit step may misplace
_TELLING_SHARE = 0.5  # of the energy that the scene supplied, for a gain in motion to be grave
_HUGE = 100.0  # times all that the scene could supply, for a gain of any form to be grave
_SLACK = 0.01  # a strain; a start that has more may hold energy that is not known
_DRAWN_IN = 0.8  # of its area


def drive_work(course: Course) -> Floats:
    """What drives and the pull have put in so far, J. After a frame that is not known, none is."""
    scene, work = course.scene, course.series["drive_work"].copy()
    if scene.knows_drives and not scene.cloth.drives:
        work[np.isnan(work)] = 0.0  # Only a pull can have done any, and that is always known.
    work[0] = 0.0
    return np.cumsum(work)


def _account(course: Course) -> tuple[Floats, Flags]:
    """Find how far the energy is above the least that the run has had, J, and where that is grave.

    Friction and damping only take energy out. The cushions' is counted in what the run had, and
    not in what it has, because a gap that has not converged overstates it.
    """
    scene, series = course.scene, course.series
    supplied = drive_work(course)
    elastic, cushion = series["elastic_energy"], series["cushion_energy"]
    kinetic, potential = series["kinetic_energy"], series["potential_energy"]
    active = kinetic + np.where(np.isnan(elastic), 0.0, elastic)
    energy = active + potential - supplied
    gain, is_grave = np.zeros(series.frames), np.zeros(series.frames, np.bool_)
    # A changed switch, mass or stiffness can bring energy, so the account then begins anew.
    for own, edited in course.periods:
        weight, mass = edited.load_of_gravity, edited.cloth.mass[edited.cloth.free].sum()
        creep = 0.5 * mass * CREEPING_SPEED**2
        had, known = energy[own] + cushion[own], np.flatnonzero(~np.isnan(energy[own]))[:1]
        if is_others := course.settings_of(own.start) is None:
            had[known] = energy[own][known]  # What it stores is not known, so only its start is.
        # Speeds that are found from positions are a frame's means. They lag behind the heights,
        # and those of a frame with a bounce are too low.
        lagging: Floats | float = 0.0
        if len(known) and is_others and np.isnan(kinetic[0]):
            known = np.flatnonzero(~np.isnan(energy[own]))[:2]
            known = known[[energy[own][known].argmax()]]
            had[: known[0] + 1] = np.nan
            had[known] = energy[own][known]
            lagging = np.fmax.accumulate(np.abs(np.diff(potential[own], prepend=np.nan)))
        excess = energy[own] - np.fmin.accumulate(had)
        in_play = np.fmax.accumulate(active[own]) + supplied[own]
        allowed = weight * scene.settings.margin + creep + ENERGY_SHARE * in_play + lagging
        gain[own] = np.where(excess > allowed, excess, 0.0)
        if not gain[own].any() or (is_others and not _is_all_energy_known(course)):
            continue
        first = own.start + known[0]
        at_first = active[first] + np.nan_to_num(cushion[first])
        fallen = potential[first] - np.fmin.accumulate(potential[own])
        given = at_first + fallen + supplied[own] - supplied[first]
        in_motion = kinetic[own] + potential[own] - potential[first] - (given - fallen)
        visible = weight * course.visible_distance(None) + creep
        is_grave[own] = in_motion > 2.0 * visible + _TELLING_SHARE * given
        is_grave[own] |= excess > _HUGE * (given + weight * course.size_of(None) + creep)
    return gain, is_grave & (gain > 0.0)


def _is_all_energy_known(course: Course) -> bool:
    """Another solver's run may start under tension, or be pushed by what was not recorded."""
    series = course.series
    # With no rest shape given, a start under tension shows only once the cloth draws together.
    is_tense = series["strain_max"][0] > _SLACK or (series["area_share"] < _DRAWN_IN).any()
    return course.knows_forces and not is_tense


def _source(course: Course, frame: int) -> str:
    if assumptions_among(course.scene.warnings):
        return (
            "That rests on what was assumed: a wrong rate or gravity gives the same, and so does a "
            "driven body that is taken to be free."
        )
    if course.settings_of(frame) is None:
        return "It came from the solver, or from energy that was stored at the start."
    return "The momentum ledger shows what pushes them."


def energy_gains(course: Course) -> Iterator[Problem]:
    if course.scene.lacks_parts:  # What was cut away may have supplied any amount.
        return
    gains, is_grave = _account(course)
    for frames in course.episodes(gains > 0.0):
        first, grave = int(frames[0]), frames[is_grave[frames]]
        text = f"The bodies gained {quantity(gains[first], 'J')} that no drive supplied. "
        text += _source(course, first) + peak_words(frames, gains, "J")
        if len(grave):
            text += f" From frame {grave[0]}, that is enough to change the outcome."
        yield course.problem(
            ProblemKind.ENERGY_GAIN,
            "Energy from nowhere",
            frames,
            text=text,
            size=float(gains[frames].max()),
            changes_outcome=len(grave) > 0,
        )
