"""The verdict on a run: whether it came to rest, as far as that can be told."""

import math
from collections.abc import Iterable
from enum import StrEnum

from almviz.core.base.number_text import quantity
from almviz.core.base.problem import FAILURE_TITLES, Problem
from almviz.core.frames.series import SPEED_WINDOW, TIME_TOLERANCE, Series

SETTLED_SPEED = 1e-3  # m/s
CREEPING_SPEED = 20e-3  # m/s
# Cloth that has only begun to sink or slide is slow too. A cushion takes about this long to load.
_SHORTEST_JUDGED = 0.1  # s
TOO_SHORT = "too short to tell"


class Verdict(StrEnum):
    SETTLED = "settled"
    CREEPING = "creeping"
    MOVING = "moving"
    FAILED = "failed"


def verdict_of(speed: float) -> Verdict:
    if speed < SETTLED_SPEED:
        return Verdict.SETTLED
    return Verdict.CREEPING if speed < CREEPING_SPEED else Verdict.MOVING


def averaged_seconds(series: Series) -> float:
    """How long the last speed is averaged over."""
    times = series["time"]
    return min(float(times[-1] - times[0]), SPEED_WINDOW)


def is_too_short(series: Series) -> bool:
    return averaged_seconds(series) < _SHORTEST_JUDGED - TIME_TOLERANCE


def failure_among(problems: Iterable[Problem]) -> Problem | None:
    failures = (problem for problem in problems if problem.kind in FAILURE_TITLES)
    return min(failures, key=lambda problem: problem.first, default=None)


def failure_text(failure: Problem) -> str:
    if failure.ends_branch:
        return failure.text
    place = f" The first was vertex {failure.vertex} of {failure.body}." if failure.body else ""
    return f"Frame {failure.first} failed. {failure.text}{place}"


def judge(series: Series, problems: Iterable[Problem]) -> Verdict | None:
    """Give the verdict at the last frame, or None if it is too early or the speed is unknown."""
    if failure_among(problems):
        return Verdict.FAILED
    if math.isnan(speed := series.recent_speed()):
        return None
    verdict = verdict_of(speed)
    return None if verdict != Verdict.MOVING and is_too_short(series) else verdict


def holds(verdict: Verdict | None, problems: Iterable[Problem]) -> bool:
    is_at_rest = verdict in (Verdict.SETTLED, Verdict.CREEPING)
    return is_at_rest and not any(problem.is_grave for problem in problems)


def unsound_words(problems: Iterable[Problem]) -> str:
    """Name the grave problems that a verdict does not already tell of. Empty if there are none."""
    kinds = dict.fromkeys(p.kind for p in problems if p.makes_unsound)
    return f"unsound ({', '.join(kinds)})" if kinds else ""


def verdict_words(verdict: Verdict | None, problems: Iterable[Problem], *, is_short: bool) -> str:
    """Put a verdict into words. It never stands alone if the run has a grave problem."""
    words = str(verdict or (TOO_SHORT if is_short else "unknown"))
    unsound = unsound_words(problems)
    joiner = "but" if verdict in (Verdict.SETTLED, Verdict.CREEPING) else "and"
    return f"{words} {joiner} {unsound}" if unsound else words


def average_speed_words(series: Series) -> str:
    """Give the speed that the verdict rests on, and say that it is an average."""
    speed, seconds = quantity(series.recent_speed(), "m/s"), averaged_seconds(series)
    return f"{speed}, averaged over {seconds:.2g} s" if seconds and speed != "–" else speed
