"""Comparing what chaos leaves alone: problems, energy, and whether a run comes to rest."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from almviz.core.analysis.verdict import Verdict, end_speed, verdict_of
from almviz.core.base.number_text import quantity
from almviz.core.base.problem import Problem, ProblemKind
from almviz.core.diff.difference import Difference
from almviz.core.diff.sides import Stream
from almviz.core.frames.series import SPEED_WINDOW, Series
from almviz.solver.stepping.step import Checkpoint

_CLEAR = 5.0  # times the range among the runs of the noise, for an average to stand clear of it
_OF_THE_ENERGY = 0.05  # that has been in play, below which a difference is not reported
_ENERGIES = ("kinetic_energy", "potential_energy", "elastic_energy")


class _Ending(NamedTuple):
    series: Series
    grave: dict[ProblemKind, Problem]
    speed: float  # m/s


def _ending(stream: Stream, time: float, checkpoint: Checkpoint) -> _Ending:
    branch = stream.judged(time, checkpoint)
    grave = {p.kind: p for p in reversed(branch.problems(stream.scene)) if p.is_grave}
    return _Ending(branch.series, grave, end_speed(branch.series))


def stable_differences(
    runs: tuple[Stream, Stream], noise: Sequence[Stream], time: float, checkpoint: Checkpoint
) -> Iterator[Difference]:
    """Up to a time. Nothing counts in which the runs of the noise differ among themselves."""
    a, b, *alike = (_ending(stream, time, checkpoint) for stream in (*runs, *noise))
    ends = (a.series.frames - 1, b.series.frames - 1)
    # One grave problem brings on others by chance, so only a sound run and a broken one differ.
    if bool(a.grave) != bool(b.grave) and len({bool(each.grave) for each in alike}) == 1:
        broken = a if a.grave else b
        problem = min(broken.grave.values(), key=lambda each: each.first)
        began = float(broken.series["time"][problem.first])
        frames = (a.series.frame_at(began), b.series.frame_at(began))
        text = f"only {'A' if a.grave else 'B'} has a grave problem. {problem.story}"
        yield Difference(str(problem.kind), frames, began, vertex=problem.vertex, text=text)

    known = [k for k in _ENERGIES if all(np.isfinite(e.series[k][-1]) for e in (a, b, *alike))]
    first, second, *others = (_mean_energy(each.series, known) for each in (a, b, *alike))
    in_play = (
        min(max(np.nanmax(np.abs(each.series[k])) for k in known) for each in (a, b))
        if known
        else 0.0
    )
    allowed = max(_CLEAR * (noise_size := float(np.ptp(others))), _OF_THE_ENERGY * in_play)
    if (size := abs(first - second)) > allowed:
        yield Difference("energy", ends, time, size, "J", noise=noise_size, allowed=allowed)

    verdicts = {verdict_of(each.speed) for each in (a, b)}
    is_agreed = len({verdict_of(each.speed) for each in alike}) == 1
    if verdicts == {Verdict.SETTLED, Verdict.MOVING} and is_agreed:
        speeds = [quantity(each.speed, "m/s") for each in (a, b)]
        text = f"only one comes to rest. A ends at {speeds[0]}, and B at {speeds[1]}."
        yield Difference("rest", ends, time, abs(a.speed - b.speed), "m/s", text=text)


def _mean_energy(series: Series, parts: list[str]) -> float:
    frames = series.last_frames(SPEED_WINDOW)
    return float(sum(np.nanmean(series[part][frames]) for part in parts))
