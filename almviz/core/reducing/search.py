"""The search for the smallest case that still has a run's fault. Each step is checked by a run."""

import itertools
import math
from collections.abc import Callable, Iterator
from enum import Enum
from typing import NamedTuple

from almviz.core.reducing.cases import Case, Cases, Plan, growing_cores
from almviz.core.reducing.fault import Fault, Sighting
from almviz.core.reducing.testers import Tester
from almviz.core.run.run import Run
from almviz.record.errors import RunError
from almviz.solver.stepping.step import Checkpoint

_LEADS = (4, 2, 8)  # frames before the fault. With more, a cure has time to act.
_GROWTH, _BOLD_GROWTH = 1.3, 2.0  # from one region to the next; the second is for a slow solver
_LEAST_UNCHECKED = 12  # free vertices, where no remedy can show that the border forces nothing
_MOST_TRIMS, _FEW_TRIMS = 32, 4  # runs that try to take vertices from the best region


class _Tried(Enum):
    KEPT = "kept"
    LOST = "no smaller, or without the fault"
    FORCED = "its border forces the fault"


class Found(NamedTuple):
    case: Case
    sighting: Sighting
    is_mended: bool  # whether its solver's remedies were seen to take the fault away


class Reduction:
    """`found` has ever smaller cases, so the search can be stopped at any time."""

    def __init__(self, run: Run, fault: Fault, tester: Tester) -> None:
        self.run, self.scene, self.branch = run, run.scene, run.branch
        self.fault, self.tester = fault, tester
        self.cases = Cases(self.scene, self.branch, fault, tester.afterwards, None)
        self.found: list[Found] = []
        self.runs, self.is_complete = 0, False
        self.trouble = ""  # why the last case that could not be run could not
        self._tried: set[Plan] = set()
        self._all = frozenset(range(len(self.scene.bodies)))
        self._can_be_mended: bool | None = None
        self._each: Callable[[], object] = lambda: None

    @property
    def best(self) -> Found | None:
        return self.found[-1] if self.found else None

    def whole_case(self) -> Case:
        """The one to write where none has shown the fault."""
        case = self.cases.of(Plan(self._start(max(_LEADS)), self._all))
        assert case
        return case

    def search(
        self, checkpoint: Checkpoint = None, each: Callable[[], object] = lambda: None
    ) -> None:
        """`each` is called after every run."""
        self.cases.checkpoint, self._each = checkpoint, each
        if self._find_start():
            assert self.best
            start = self.best.case.plan.start
            is_short = start >= self._start(max(_LEADS))
            starts = [*dict.fromkeys(map(self._start, _LEADS))] if is_short else [start]
            if not (self.fault.is_local and self._find_region(starts)):
                self._drop_bodies_at_once()
            self._polish()
        self.is_complete = True

    def _start(self, lead: int) -> int:
        return max(self.fault.first - lead, self.cases.earliest)

    def _find_start(self) -> bool:
        """Some faults take long to build up, so the start goes back until the whole scene fails."""
        for lead in (min(_LEADS) * 2**k for k in itertools.count()):
            if self._try(Plan(self._start(lead), self._all)) == _Tried.KEPT:
                return True
            if self._start(lead) == self.cases.earliest or self.trouble:
                break
        return False

    def _find_region(self, starts: list[int]) -> bool:
        """Small cases are cheap, and a larger one may lose the fault again. So regions grow."""
        assert self.best
        least = len(self.fault.sighting.culprits)
        if not self.tester.mended(self.best.case):
            least = max(least, _LEAST_UNCHECKED)
        orders = (self.cases.nearest_first, self.cases.nearest_of_own_body)
        growth = _BOLD_GROWTH if self.tester.is_slow else _GROWTH
        for core in sorted(
            (c for each in orders for c in growing_cores(each, least, growth)), key=len
        ):
            for start in starts:
                if (verdict := self._try(Plan(start, self._all, core))) == _Tried.KEPT:
                    return True
                if verdict == _Tried.FORCED and self.tester.is_slow:
                    break
        return False

    def _drop_bodies_at_once(self) -> None:
        assert self.best
        plan, needed = self.best.case.plan, self.cases.needed
        for bodies in (needed, self.cases.bodies_touching(needed)):
            if self._try(plan._replace(bodies=bodies)) == _Tried.KEPT:
                break
        plan = self.best.case.plan  # Of a collider, only what pushes is needed.
        self._try(plan._replace(core=self.cases.free_vertices_of(plan.bodies)))

    def _polish(self) -> None:
        assert self.best
        own = set(self.best.case.selection.bodies.tolist()) - self.cases.needed
        for body in sorted(own)[:_MOST_TRIMS]:
            self._try(self.best.case.plan._replace(bodies=self.best.case.plan.bodies - {body}))
        if self.best.case.plan.core is not None and self.fault.is_local:
            self._try(self.best.case.plan._replace(has_partners=False))
            runs = self.runs
            for plan in self._trims():
                if self.runs - runs >= (_FEW_TRIMS if self.tester.is_slow else _MOST_TRIMS):
                    break
                self._try(plan)
            if self.best.case.is_border.any():
                self._try(self.best.case.plan._replace(holds_border=True), may_be_as_large=True)

    def _trims(self) -> Iterator[Plan]:
        """Leave out ever smaller parts of the core, the farthest first."""
        assert self.best
        culprits = set(self.fault.sighting.culprits.tolist())
        others = [
            vertex for vertex in reversed(self.best.case.plan.core or ()) if vertex not in culprits
        ]
        size = len(others) // 4
        while size:
            for first in range(0, len(others), size):
                plan, left_out = self.best.case.plan, set(others[first : first + size])
                yield plan._replace(core=tuple(v for v in plan.core or () if v not in left_out))
            size //= 2

    def _try(self, plan: Plan, *, may_be_as_large: bool = False) -> _Tried:
        """Keep a case if it is smaller, has the fault whatever the rounding, and is not forced."""
        case, best = None if plan in self._tried else self.cases.of(plan), self.best
        self._tried.add(plan)
        most = best.case.scene.vertex_count - (not may_be_as_large) if best else math.inf
        if not (case and case.scene.vertex_count <= most and (sighting := self._shown_in(case))):
            return _Tried.LOST
        is_mended = False
        if best and self._can_be_mended is not False and (mended := self.tester.mended(case)):
            frames = min(sighting.steps + 1, case.frames)
            is_mended = self._is_mended(mended._replace(frames=frames))
            if not is_mended and self._is_whole_mended():
                return _Tried.FORCED
        if best and not self._shown_in(self.tester.nudged(case)):
            return _Tried.LOST
        self._can_be_mended = is_mended or self._can_be_mended
        self.found.append(Found(case, sighting, is_mended))
        return _Tried.KEPT

    def _is_whole_mended(self) -> bool:
        """If so, a case that fails even with the remedies is only forced to by its border."""
        if self._can_be_mended is None:
            start = min(self.found[0].case.plan.start, self._start(_LEADS[0]))
            whole = self.cases.of(Plan(start, self._all))
            mended = whole and self.tester.mended(whole)
            self._can_be_mended = bool(mended and self._is_mended(mended))
        return self._can_be_mended

    def _is_mended(self, case: Case) -> bool:
        run = self._outcome(case)[0]
        return bool(run and not self.fault.is_left_in(run.scene, run.branch, case.is_border))

    def _shown_in(self, case: Case) -> Sighting | None:
        return self._outcome(case)[1]

    def _outcome(self, case: Case) -> tuple[Run | None, Sighting | None]:
        outcome: tuple[Run | None, Sighting | None] = None, None
        try:
            outcome = self.tester.run(case, self.cases.checkpoint)
        except RunError as error:
            self.trouble = str(error)
        self.runs += 1
        self._each()
        return outcome
