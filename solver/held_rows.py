"""A step's rows at one moment. Only the awake ones are copied, until all are wanted."""

import functools
from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Ints
from almviz.solver.contact.candidates import Candidates, rows_in_reach
from almviz.solver.contact.law import Law
from almviz.solver.contact.metric import Compliance
from almviz.solver.contact.repeats import Surroundings, hide_repeats
from almviz.solver.contact.rows import ASLEEP, Rows
from almviz.solver.contact.sleep import copy_rows
from almviz.solver.parallel.team import SOLO, Team
from almviz.solver.poses import Poses
from almviz.solver.topology import Surface

_OF_AWAKE_ROWS = (
    "normal",
    "clearance",
    "rho_unfloored",
    "rho_tangent",
    "multiplier",
    "multiplier_tangent",
)


class Snapshot(NamedTuple):
    """All that decides the rows' forces at one moment of a step."""

    law: Law
    rows: Rows
    poses: Poses


class HeldRows:
    """It shares nothing that the step goes on to change, so any thread may read it, at any time."""

    def __init__(
        self,
        law: Law,
        candidates: Candidates,
        poses: Poses,
        compliance: Compliance,
        surface: Surface,
    ) -> None:
        live, end = candidates.rows, candidates.awake_end[0] + 1
        awake = {name: getattr(live, name)[:end].copy() for name in _OF_AWAKE_ROWS}
        self.law, self.rows = law, live._replace(idle=live.idle.copy(), **awake)
        self.poses = Poses(poses.start, poses.target, *(pose.copy() for pose in poses[2:]))
        self._candidates, self._compliance, self._surface = candidates, compliance, surface

    @functools.cached_property
    def in_reach(self) -> Ints:
        """Which of `rows` are rows indeed, in key order."""
        return rows_in_reach(self._candidates, self.poses.origin, self.law.reach)

    def snapshot(self, team: Team = SOLO) -> Snapshot:
        """Write out every row, with its plane."""
        return Snapshot(self.law, self._woken(self.rows, self.in_reach, team), self.poses)

    def planes_of(self, earlier: "HeldRows", pairs: Rows, team: Team = SOLO) -> Rows:
        """The `pairs` of an earlier snapshot, with the planes of now.

        A redetection in between may have found other pairs.
        """
        is_same_search = self._candidates is earlier._candidates
        if is_same_search and np.array_equal(self.poses.origin, earlier.poses.origin):
            return self._woken(self.rows, earlier.in_reach, team)
        now, asleep = (
            self.snapshot(team).rows,
            pairs._replace(idle=np.full_like(pairs.idle, ASLEEP)),
        )
        rows = self._woken(asleep, np.arange(len(pairs.keys), dtype=np.uint32), team)
        _, here, there = np.intersect1d(rows.keys, now.keys, True, return_indices=True)
        rows.normal[here], rows.idle[here] = now.normal[there], now.idle[there]
        return rows

    def _woken(self, rows: Rows, chosen: Ints, team: Team) -> Rows:
        law, poses = self.law, self.poses
        copied = copy_rows(law, rows, chosen, poses.anchor, self._compliance, team)
        around = Surroundings(
            self._surface, self._candidates, poses.anchor, poses.origin, law.reach
        )
        hide_repeats(law, around, copied, team)
        return copied
