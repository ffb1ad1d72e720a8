"""Where each element's blocks go in the matrix."""

from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Floats, Groups, Ints, group_by
from almviz.solver.global_step.pattern import CUT, Pattern
from almviz.solver.parallel.records import by_reference
from almviz.solver.setup.model import Model

_USUAL_DT = 1.0 / 240.0  # s
# A hinge that is weaker than this many times m/dt² stays out of the factor, which then costs a
# quarter as much.
_WEAK = 4.0


@by_reference
class Hinges(NamedTuple):
    """Those of bending and of its damping."""

    vertices: Ints  # (H, 4)
    stiffness: Floats  # (H,) k·L, N·m
    damping: Floats  # (H,) N·m·s


@by_reference
class Placed(NamedTuple):
    """The elements of one kind that have a free vertex."""

    elements: Groups  # those within each half, and then all others
    # For each of those and each pair of corners j ≤ i: twice its entry of the matrix, plus 1 if
    # the block goes in transposed; or −1 if a corner is held.
    entries: Ints


@by_reference
class Placing(NamedTuple):
    strong_hinges: Hinges
    weak_hinges: Hinges  # They have no place.
    triangles: Placed
    tetrahedra: Placed
    viscous_triangles: Placed
    viscous_tetrahedra: Placed
    hinges: Placed


@np.errstate(all="ignore")  # A stiffness that overflows is reported by the step.
def hinges_of(model: Model) -> tuple[Hinges, Hinges]:
    """The strong ones, and the weak ones that have a free vertex."""
    bent, damped = model.material.bending, model.damped_hinges
    vertices = np.concatenate([bent.hinges, damped.hinges])
    stiffness = np.r_[bent.stiffness, np.zeros(len(damped.hinges))]
    damping = np.r_[np.zeros(len(bent.hinges)), damped.stiffness]
    # At a wing's tip, |∇θ| is 1 over its height. The edge's ends add about as much again.
    x = model.rest[vertices]
    edges = x[:, 1] - x[:, 0]
    wings = np.linalg.norm(np.cross(edges[:, None], x[:, 2:] - x[:, :1]), axis=2)
    turning = 2.0 * np.square(np.linalg.norm(edges, axis=1)[:, None] / wings).sum(axis=1)
    masses = np.where(model.free, model.mass, np.inf)[vertices].min(axis=1)
    is_strong = (stiffness * _USUAL_DT + damping) * turning * _USUAL_DT > _WEAK * masses
    strong, weak = (
        Hinges(vertices[own], stiffness[own], damping[own])
        for own in (is_strong, ~is_strong & (masses < np.inf))
    )
    return strong, weak


def placing_of(model: Model, pattern: Pattern, strong: Hinges, weak: Hinges) -> Placing:
    kinds = (
        model.material.membrane.triangles,
        model.material.solid.tetrahedra,
        model.damping.triangles.elements,
        model.damping.tetrahedra.elements,
        strong.vertices,
    )
    # Neighbours in memory then belong to one half, whose thread has their vertices in its cache.
    order = pattern.unknown_of[weak.vertices].max(axis=1).argsort(kind="stable")
    weak = Hinges._make(column[order] for column in weak)
    return Placing(strong, weak, *(_placed(pattern, elements) for elements in kinds))


def _placed(pattern: Pattern, elements: Ints) -> Placed:
    count, unknowns = len(pattern.vertices), pattern.unknown_of[elements]
    highest, lowest = unknowns.max(axis=1), np.where(unknowns < 0, count, unknowns).min(axis=1)
    chosen = np.flatnonzero(highest >= 0)
    chosen = chosen[lowest[chosen].argsort(kind="stable")]
    first, last = (
        pattern.stretches.searchsorted(k[chosen], "right") - 1 for k in (lowest, highest)
    )
    by_stretch = group_by(np.where(first == last, first, CUT), chosen, CUT + 1)
    i, j = (unknowns[by_stretch.items][:, k] for k in np.tril_indices(elements.shape[1]))
    offsets, rows = pattern.matrix
    codes = np.arange(count).repeat(np.diff(offsets)) * count + rows
    entries = 2 * codes.searchsorted(np.minimum(i, j) * count + np.maximum(i, j)) + (i < j)
    return Placed(by_stretch, np.ascontiguousarray(np.where((i < 0) | (j < 0), -1, entries)))
