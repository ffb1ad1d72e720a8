"""What a user must be told without asking."""

import numpy as np

from almviz.core.source import Source
from almviz.core.units import counted
from solver.switches import BudgetRule, Settings


def _speed_cap(count: float, settings: Settings) -> str:
    remedies = "More substeps or a larger gap raise the cap"
    if settings.budget_rule == BudgetRule.PATH_LENGTH:
        remedies += "; with budget_rule=distance, going back and forth does not count"
    return (
        f"The motion budget held back {counted(count, 'vertex', 'vertices')}: "
        f"it caps speed at {settings.budget / settings.dt:.3g} m/s. {remedies}."
    )


def _no_separator(count: float, _: Settings) -> str:
    return (
        f"{counted(count, 'pair')} had no separator. Such a pair touches or crosses, "
        "and has no plane and no force."
    )


_NOTICES = {"no_separator": _no_separator, "capped": _speed_cap}  # by the measure that counts it


def frame_notices(source: Source) -> list[str]:
    frame, series = source.frame, source.series
    return [
        notice(series[key][frame.index], frame.settings)
        for key, notice in _NOTICES.items()
        if frame.settings and series[key][frame.index] > 0
    ]


def run_notices(source: Source) -> list[str]:
    """Each kind once, with how often it happened."""
    notices = []
    for key, notice in _NOTICES.items():
        counts = source.series[key]
        frames = np.flatnonzero(counts > 0)
        if len(frames) and source.frame.settings:
            text = notice(counts[frames[0]], source.frame.settings)
            notices.append(
                f"In {counted(len(frames), 'frame')}, first in frame {frames[0]}: {text}"
            )
    return notices
