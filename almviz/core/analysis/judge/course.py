"""What the judge is given of a branch, and what all its detectors share."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from almviz.core.base.number_text import quantity
from almviz.core.base.problem import Problem, ProblemKind, assumptions_among
from almviz.core.frames.clues import vertex_clue
from almviz.core.frames.events import Event, listed_events
from almviz.core.frames.series import Series
from almviz.core.frames.surfaces import surfaces_of
from almviz.core.scene.edited_cloth import scene_with
from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.settings.switches import Settings
from almviz.solver.setup.inputs import Inputs

_SAME_EPISODE = 0.5  # s: repeats closer than this are one problem
_VISIBLE_SHARE = 0.05  # of a body's size
# Words of a sequence's assumptions, and of an adapter's warnings, that put its forces in doubt.
_ASSUMED_FORCES = ("gravity", "rate", "fixed")
_UNRECORDED_FORCES = (
    "sets forces",
    "attached to",
    "has springs",
    "does not have",
    "gravity changed",
    "mass changed",
    "mu changed",
    "friction changed",
)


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

    @functools.cached_property
    def steps(self) -> Floats:
        """How long each frame took, s; 0 for the first."""
        times = self.series["time"]
        return np.append(0.0, times[1:] - times[:-1])

    @functools.cached_property
    def periods(self) -> list[tuple[slice, Scene]]:
        """The frames between two changes of the inputs, with the scene as it is in them."""
        changes = [event.frame + 1 for event in listed_events(self.events)] + [self.first_ours or 0]
        starts = sorted({0, *(frame for frame in changes if frame < self.series.frames)})
        return [
            (slice(first, end), scene_with(self.scene, self.inputs_of(first).cloth))
            for first, end in itertools.pairwise([*starts, self.series.frames])
        ]

    @functools.cached_property
    def knows_forces(self) -> bool:
        """Whether weight, contact and pins are all that acts, and gravity and time are true."""
        warnings = self.scene.warnings if self.scene.other_solver else ()
        assumed = any(
            word in text for text in assumptions_among(warnings) for word in _ASSUMED_FORCES
        )
        unrecorded = any(word in text for text in warnings for word in _UNRECORDED_FORCES)
        return not (assumed or unrecorded or self.scene.lacks_parts)

    def episodes(self, has_it: Flags) -> Iterator[Ints]:
        """Yield the frames of each stretch of time that has a problem."""
        if not len(frames := has_it.nonzero()[0]):
            return
        times = self.series["time"][frames]
        is_apart = (times[1:] - times[:-1] > _SAME_EPISODE) & (frames[1:] - frames[:-1] > 1)
        yield from np.split(frames, is_apart.nonzero()[0] + 1)

    def vertex_in(self, value: float) -> int | None:
        """Read a clue that is a vertex's number."""
        return int(value) if 0 <= value < self.scene.vertex_count else None

    def body_in(self, value: float) -> str | None:
        """Read a clue that is a body's number, and give its name."""
        return self.scene.bodies[int(value)].name if 0 <= value < len(self.scene.bodies) else None

    def problem(self, kind: ProblemKind, title: str, frames: Ints, **more: Any) -> Problem:
        """Its vertex is the one that its first frame noted for this kind, unless one is given."""
        first = int(frames[0])
        if "vertex" not in more:
            more["vertex"] = self.vertex_in(self.series[vertex_clue(kind)][first])
        return Problem(
            kind=kind,
            title=title,
            first=first,
            last=int(frames[-1]),
            frames=len(frames),
            may_be_earlier=first > 0 and not self.series.is_measured(first - 1),
            **more,
        )

    def size_of(self, body: int | None) -> float:
        """The diagonal of a body's largest part at rest, or of the largest that can move, m."""
        parts = surfaces_of(self.scene).parts
        is_own = surfaces_of(self.scene).can_move if body is None else parts.body == body
        return float(parts.size[is_own].max(initial=0.0))

    def visible_distance(self, body: int | None) -> float:
        """A body that is out of place by less than this has the same outcome, m."""
        return max(self.initial.settings.margin, _VISIBLE_SHARE * self.size_of(body))


Detector = Callable[[Course], Iterable[Problem]]


def peak_words(frames: Ints, sizes: Floats, unit: str = "") -> str:
    """Say where a problem is largest, if that is not its first frame. A count has no unit."""
    if (peak := int(frames[sizes[frames].argmax()])) == frames[0] or math.isnan(sizes[peak]):
        return ""
    if unit:
        return f" The amount peaks at {quantity(sizes[peak], unit)} in frame {peak}."
    return f" The count peaks at {sizes[peak]:,.0f} in frame {peak}."
