"""Conditions on a run's measures, such as `drift > 2 cm`, and the breakpoints that have them."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from almviz.core.base.conditions import Comparison, folded_name, parse
from almviz.core.frames.series import Series, blank_table
from almviz.core.scene.scene import Scene
from almviz.record.errors import InputError
from almviz.record.wording import suggestion
from almviz.solver.arrays import Floats


def _measure(part: Comparison, series: Series) -> tuple[Floats, str]:
    """Its values in all frames, and their unit. They are NaN if the run has no such measure."""
    if part.name == "frame":
        return np.arange(series.frames, dtype=float), ""
    try:
        return series[part.name], series.unit_of(part.name)
    except KeyError:
        return np.full(series.frames, math.nan), ""


def _holds(part: Comparison, series: Series, frame: int) -> bool:
    values, unit = _measure(part, series)
    return bool(part.is_met(values[frame], unit))


def _is_due(part: Comparison, series: Series, since: int, ahead: float) -> bool:
    """Whether it holds in the last frame, or would if its measure went on closing in.

    The nearest value so far must gain in both of the last two quarters, without dying away.
    `ahead` is how long it may take, in lengths of the frames from `since` on.
    """
    (values, unit), last = _measure(part, series), series.frames - 1
    if _holds(part, series, last) or part.operator[0] not in "<>":
        return _holds(part, series, last)
    sign, limit = 1.0 if ">" in part.operator else -1.0, part.limit_in(unit)
    nearest = np.fmax.accumulate(sign * (np.abs(values) if part.is_absolute else values)[since:])
    half, three_quarters, end = nearest[np.array([2, 3, 4]) * (last - since) // 4]
    earlier, later = three_quarters - half, end - three_quarters
    is_steady = limit is not None and earlier > 0.0 and later >= 0.5 * earlier
    return bool(is_steady and end + 4.0 * ahead * later >= sign * (limit or 0.0))


def _check(part: Comparison, series: Series) -> None:
    try:
        unit = "" if part.name == "frame" else series.unit_of(part.name)
    except KeyError:
        body, _, measure = part.name.rpartition(".")
        names, bodies = [*map(folded_name, series)], [*map(folded_name, series.bodies)]
        if measure in names:
            raise InputError(f"no body '{body}' has measures. {suggestion(body, bodies)}") from None
        if f"{measure}_max" in names:
            hint = f"That channel has {measure}_max, {measure}_min and {measure}_mean."
        else:
            hint = suggestion(measure, names if body else ["frame", *names])
        raise InputError(f"'{measure}' is not a measure. {hint}") from None
    part.check_unit(unit)


@dataclass(frozen=True)
class Condition:
    text: str
    alternatives: tuple[tuple[Comparison, ...], ...]  # It holds if all parts of any one hold.

    @property
    def _parts(self) -> Iterable[Comparison]:
        return itertools.chain(*self.alternatives)

    def holds(self, series: Series, frame: int) -> bool:
        return bool(self.measures_that_hold(series, frame))

    def is_nearing(self, series: Series, since: int, ahead: float) -> bool:
        """Whether it would hold within `ahead` lengths of the run, if that went on as it ends."""
        return any(all(_is_due(p, series, since, ahead) for p in ps) for ps in self.alternatives)

    def check(self, scene: Scene) -> None:
        """Raise InputError if the scene has no such measure, or a unit does not suit one."""
        series = Series(blank_table(1, scene), scene.measured_bodies, scene.declared.measures)
        for part in self._parts:
            _check(part, series)

    def unknown(self, series: Series) -> list[str]:
        """Its measures that no frame has a value for."""
        return [part.name for part in self._parts if np.isnan(_measure(part, series)[0]).all()]

    def measures_that_hold(self, series: Series, frame: int) -> list[str]:
        """The measures of the alternatives that hold in a frame."""
        holding = (ps for ps in self.alternatives if all(_holds(p, series, frame) for p in ps))
        return [part.name for parts in holding for part in parts]

    def limit_of(self, key: str, series: Series) -> float | None:
        """The value that a measure must exceed for it to hold, if it says so."""
        parts = (part for part in self._parts if part.name == key and ">" in part.operator)
        return next((part.limit_in(series.unit_of(key)) for part in parts), None)

    def readings(self, series: Series, frame: int) -> str:
        """A value has its unit if the condition gives one, which may be another."""
        texts = {}
        for part in self._parts:
            values, unit = _measure(part, series)
            unit = unit if part.unit and unit != "1" else ""
            texts[part.name] = f"{part.name} = {values[frame]:.6g} {unit}".strip()
        return ", ".join(texts.values())

    def report(self, series: Series, frame: int) -> str:
        return f"Breakpoint '{self.text}' at frame {frame}: {self.readings(series, frame)}."


class Breakpoints:
    """The conditions that stop play, each on the frame where it comes true."""

    def __init__(self, conditions: Iterable[Condition] = ()) -> None:
        self.conditions: tuple[Condition, ...] = ()
        self._unfired: set[Condition] = set()  # they stop play even if they held before
        self.replace(conditions)

    def replace(self, conditions: Iterable[Condition], *, restored: bool = False) -> None:
        """If a new condition already holds, play stops once, on the next frame.

        Those that are `restored` from a recording are not new.
        """
        old, self.conditions = self.conditions, tuple(conditions)
        if not restored:
            self._unfired |= set(self.conditions) - set(old)

    def check(self, series: Series, frame: int) -> str | None:
        """Say why play stops at this frame, if it does."""
        hits = [
            condition
            for condition in self.conditions
            if condition.holds(series, frame)
            and (condition in self._unfired or not condition.holds(series, frame - 1))
        ]
        self._unfired -= set(hits)
        return hits[0].report(series, frame) if hits else None


def parse_condition(text: str) -> Condition:
    """Read it, whatever it names. `Condition.check` holds the names against a scene."""
    text, alternatives = parse(text)
    comparisons = (tuple(t for t in terms if isinstance(t, Comparison)) for terms in alternatives)
    return Condition(text, tuple(comparisons))
