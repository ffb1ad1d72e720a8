"""A problem: anything that is wrong with a run, from a bad start to a step that failed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from almviz.solver.arrays import Floats


class ProblemKind(StrEnum):
    """The gravest come first. Where one tends to cause another, the cause comes first."""

    SETUP = "setup"  # a mistake in the scene or the program that can be named
    START = "start"  # bodies begin crossed or touching
    NOT_FINITE = "not_finite"
    STEP_FAILED = "step_failed"
    INVERTED = "inverted"
    TUNNELLING = "tunnelling"
    PENETRATION = "penetration"
    CROSSING = "crossing"
    NO_SEPARATOR = "no_separator"
    UNBALANCED = "unbalanced"
    OVERSTRETCH = "overstretch"
    UNCONVERGED = "unconverged"
    # The rest are not grave, unless a problem says that it has changed the outcome.
    UNITS = "units"  # sizes or gravity are unlikely to be in metres
    ENERGY_GAIN = "energy_gain"
    MARGIN = "margin"  # a body touches itself at rest
    SPEED_CAP = "speed_cap"
    WALL = "wall"
    SCENE = "scene"  # a warning from loading the scene


_RANKS = {kind: rank for rank, kind in enumerate(ProblemKind)}
_ALWAYS_GRAVE = tuple(ProblemKind)[1 : _RANKS[ProblemKind.UNITS]]
# These are three ways of going through a surface. Whichever came first is the cause of the others.
THROUGH_KINDS = (ProblemKind.TUNNELLING, ProblemKind.PENETRATION, ProblemKind.CROSSING)
# These are about the input. No switch causes them, so there is no asking why.
INPUT_KINDS = (ProblemKind.SETUP, ProblemKind.UNITS, ProblemKind.SCENE)
START_KINDS = (ProblemKind.START, ProblemKind.MARGIN, *INPUT_KINDS)
ASSUMED = "Assumed:"  # The warning that lists what a sequence's files do not say begins so.
FAILURE_TITLES = {ProblemKind.NOT_FINITE: "Not finite", ProblemKind.STEP_FAILED: "Step failed"}


@dataclass(frozen=True, kw_only=True)
class Problem:
    kind: ProblemKind
    title: str
    text: str
    first: int = 0  # frame
    last: int = 0
    frames: int = 1  # how many from the first to the last had it
    vertex: int | None = None  # where it is worst in its first frame
    body: str | None = None  # that vertex's
    other_body: str | None = None  # the one that it meets, which may be itself
    size: float | None = None  # how bad it gets, in SI units or as a count
    changes_outcome: bool = False  # It makes a kind grave that need not be.
    holds_back: bool = False  # whether a body moved less than it should have
    ends_branch: bool = False  # whether it is why there is no frame after `last`
    may_be_earlier: bool = False  # whether the frame before `first` has yet to be measured
    places: Floats = field(default_factory=lambda: np.empty((0, 3)), compare=False)  # m, to mark

    @property
    def is_grave(self) -> bool:
        """Whether the run's results cannot be trusted from here on."""
        return self.changes_outcome or self.kind in _ALWAYS_GRAVE

    @property
    def makes_unsound(self) -> bool:
        """Whether it is grave, and not a failure, which the verdict itself tells of."""
        return self.is_grave and self.kind not in FAILURE_TITLES

    @property
    def summary(self) -> str:
        """A few words for a caption or a table."""
        place = f" in {self.body}" if self.body else ""
        if self.other_body not in (None, self.body) and self.kind in THROUGH_KINDS[:2]:
            place = f" between {self.body} and {self.other_body}"
        if self.kind in START_KINDS:
            return f"{self.title}{place}"
        when = "after" if self.ends_branch else "by" if self.may_be_earlier else "from"
        return f"{self.title}{place} {when} frame {self.first}"

    @property
    def story(self) -> str:
        """When, where and how much, for a reader who has no other word of the run."""
        place = "" if self.vertex is None else f", at vertex {self.vertex}"
        return f"{self.summary}{place}: {self.text}"

    def as_dict(self) -> dict[str, Any]:
        return {
            "kind": str(self.kind),
            "first_frame": self.first,
            "last_frame": self.last,
            "body": self.body,
            "vertex": self.vertex,
            "text": self.text,
            "grave": self.is_grave,
            "other_body": self.other_body,
            "size": self.size,
        }


def assumptions_among(warnings: Iterable[str]) -> list[str]:
    return [warning for warning in warnings if warning.startswith(ASSUMED)]


def gravest_first(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    def rank(problem: Problem) -> tuple[int, ...]:
        family = THROUGH_KINDS[0] if problem.kind in THROUGH_KINDS else problem.kind
        return not problem.is_grave, _RANKS[family], problem.first, _RANKS[problem.kind]

    return tuple(sorted(problems, key=rank))


def first_of_each_kind(problems: Iterable[Problem]) -> list[Problem]:
    firsts: dict[ProblemKind, Problem] = {}
    for problem in problems:
        firsts.setdefault(problem.kind, problem)
    return list(firsts.values())


def failure_after(frame: int, kind: ProblemKind, text: str, vertex: int | None) -> Problem:
    """The problem that leaves a branch with no frame after this one."""
    return Problem(
        kind=kind,
        title=FAILURE_TITLES[kind],
        text=text,
        first=frame,
        last=frame,
        vertex=vertex,
        ends_branch=True,
    )


def up_to(problems: Iterable[Problem], frame: int) -> list[Problem]:
    return [problem for problem in problems if problem.first <= frame]
