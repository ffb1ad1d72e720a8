"""Finding the global step. It needs no memory of earlier steps, and only keeps its arrays."""

import numpy as np

from almviz.solver.arrays import Floats, Ints
from almviz.solver.contact.law import Law
from almviz.solver.global_step.assembly import assemble
from almviz.solver.global_step.blocks import Equations, new_equations, vector_at
from almviz.solver.global_step.factor import factorise
from almviz.solver.global_step.line_search import NewtonStep
from almviz.solver.global_step.linear import Links, solve
from almviz.solver.global_step.pattern import HALVES, build_pattern
from almviz.solver.global_step.placing import Placing, hinges_of, placing_of
from almviz.solver.parallel.jit import inline
from almviz.solver.parallel.jobs import team_kernel
from almviz.solver.parallel.lanes import WIDTH
from almviz.solver.parallel.member import Member, any_member, share
from almviz.solver.parallel.records import sealed
from almviz.solver.parallel.team import Team
from almviz.solver.setup.model import Model
from almviz.solver.stepping.poses import Poses
from almviz.solver.stepping.sweep import System
from almviz.solver.vectors import ZERO, norm, store

_LEFT = 0.1  # of the force, by the linear solve
_NEGLIGIBLE = 1e-6  # of the error that is allowed. With more, the sweeps push bodies along.


class GlobalStep:
    def __init__(self, model: Model) -> None:
        self.model, (strong, weak) = model, hinges_of(model)
        elements = (model.surface.triangles, model.material.solid.tetrahedra, strong.vertices)
        pairs = [own[:, np.transpose(np.triu_indices(own.shape[1], 1))] for own in elements]
        links = np.concatenate([own.reshape(-1, 2) for own in pairs])
        pattern = build_pattern(model.rest, links, model.free)
        self._equations = sealed(new_equations(pattern))
        self._placing = sealed(placing_of(model, pattern, strong, weak))
        lines = np.where(pattern.unknown_of < 0, len(pattern.vertices), pattern.unknown_of)
        self._links = _new_links(lines[self._placing.weak_hinges.vertices].astype(np.uint32), 1)
        self._room = np.empty((HALVES, 10, 9, WIDTH))  # for the blocks of four elements
        self.found = sealed(NewtonStep(np.zeros_like(model.rest), np.zeros(1)))

    def find(self, law: Law, system: System, poses: Poses, allowed: float, team: Team) -> bool:
        """Fill in `found`, and say whether any row pushes.

        The step is 0 if it would be far shorter than the error that is `allowed`, in m.
        """
        eq, rows = self._equations, system.candidates.awake_end.item() + 1
        if len(self._links.rows) < rows:
            self._links = _new_links(self._links.hinges, 2 * rows)
        parts = (self._placing, eq, self._links, self._room, _NEGLIGIBLE * allowed, self.found)
        return team.run(len(eq.factor), _find, law, system, poses, *parts, most=HALVES)


def _new_links(hinges: Ints, rows: int) -> Links:
    """They have room for this many rows."""
    links = Links(
        hinges=hinges,
        turns=np.empty((len(hinges), 4, WIDTH)),
        rows=np.empty((rows, 4), np.int64),
        sides=np.empty((rows, 2, 4)),
        blocks=np.empty((rows, 6)),
        row_count=np.zeros(1, np.int64),
    )
    return sealed(links)


@inline
def _may_move(me: Member, eq: Equations, inertia: Floats, least: float) -> bool:
    """H is at least m/dt², so the step is no longer than if inertia alone held each vertex."""
    may_move = False
    for own in share(me, len(eq.pattern.vertices)):
        may_move |= not norm(vector_at(eq.force, own)) < least * inertia[eq.pattern.vertices[own]]
    return any_member(me, may_move)


@team_kernel
def _find(
    me: Member,
    law: Law,
    system: System,
    poses: Poses,
    placing: Placing,
    eq: Equations,
    links: Links,
    room: Floats,
    least: float,
    found: NewtonStep,
) -> bool:
    has_rows, work = assemble(me, law, system, poses, placing, eq, links, room), 0.0
    moves = _may_move(me, eq, system.inertia, least)
    if moves:
        factorise(me, eq)
        work = solve(me, eq, links, _LEFT)
    for own in range(len(eq.pattern.vertices) if me.rank == 0 else 0):
        store(found.step, eq.pattern.vertices[own], vector_at(eq.step, own) if moves else ZERO)
    found.work[0] = work  # Every member has the same.
    return has_rows
