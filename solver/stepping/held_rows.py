"""A step's rows at one moment. Only the awake ones are copied, until all are wanted."""

import copy
import functools
from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.contact.candidates import Candidates, rows_in_reach
from almviz.solver.contact.law import Law
from almviz.solver.contact.metric import Compliance
from almviz.solver.contact.repeats import Surroundings, hide_repeats
from almviz.solver.contact.rows import ASLEEP, Rows, blank_rows, is_of_shape, with_terms_of
from almviz.solver.contact.sleep import rebuild_listed
from almviz.solver.parallel.jit import as_index
from almviz.solver.parallel.jobs import team_kernel
from almviz.solver.parallel.member import ROWS, Member, part, parts
from almviz.solver.parallel.team import SOLO, Team
from almviz.solver.setup.topology import Surface
from almviz.solver.stepping.poses import Poses
from almviz.solver.vectors import load, store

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

    def only(self, is_chosen: Flags) -> "HeldRows":
        """The same with only some of the rows `in_reach`."""
        fewer = copy.copy(self)
        fewer.in_reach = self.in_reach[is_chosen]
        return fewer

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
        copied = _woken_copy(law, rows, chosen, poses.anchor, self._compliance, team)
        around = Surroundings(
            self._surface, self._candidates, poses.anchor, poses.origin, law.reach
        )
        hide_repeats(law, around, copied, team)
        return copied


def _woken_copy(
    law: Law, rows: Rows, chosen: Ints, anchor: Floats, compliance: Compliance, team: Team
) -> Rows:
    copied = with_terms_of(blank_rows(rows.keys[chosen]), rows, chosen)
    team.run(len(chosen), _copy_rows, law, rows, chosen, anchor, compliance, copied)
    return copied


@team_kernel
def _copy_rows(
    me: Member,
    law: Law,
    rows: Rows,
    chosen: Ints,
    anchor: Floats,
    compliance: Compliance,
    out: Rows,
) -> None:
    for first in parts(me, len(chosen), ROWS):
        count = as_index(0)
        for row in part(first, len(chosen), ROWS):
            old = chosen[row]
            for slot in range(4):
                out.vertices[row, slot] = rows.vertices[old, slot]
            out.split[row], out.idle[row] = rows.split[old], rows.idle[old]
            me.queue[count] = row
            count += rows.idle[old] == ASLEEP
            if rows.idle[old] != ASLEEP:
                store(out.normal, row, load(rows.normal, old))
                out.clearance[row], out.multiplier[row] = rows.clearance[old], rows.multiplier[old]
                out.rho_unfloored[row], out.rho_tangent[row] = (
                    rows.rho_unfloored[old],
                    rows.rho_tangent[old],
                )
                if law.friction > 0.0 or is_of_shape(rows, old):
                    store(out.multiplier_tangent, row, load(rows.multiplier_tangent, old))
        rebuild_listed(law, out, me.queue, count, anchor, compliance)
