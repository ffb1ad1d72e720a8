"""Which blocks of the step's matrix and of its Cholesky factor are not zero.

The unknowns are the free vertices. They are cut into two halves, which share no element and so can
each have a thread. The vertices along the cut come after both.
"""

from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Flags, Floats, Groups, Ints
from almviz.solver.global_step.ordering import eliminated
from almviz.solver.global_step.panels import Panels, plan_panels
from almviz.solver.parallel.records import by_reference

HALVES, CUT = 2, 2  # The three stretches of unknowns are the halves 0 and 1, and then the cut.
# A cut of more vertices than this is left out of the factor, whose cost grows with its cube.
# Conjugate gradients then join the two sides.
_LONGEST_CUT = 600
_LARGEST_PART = 8000  # vertices. A larger one gets a sparser factor if it is cut first.


@by_reference
class Pattern(NamedTuple):
    vertices: Ints  # (N,) of each unknown
    unknown_of: Ints  # (V,) or −1 for a vertex that is not free
    domain: Ints  # (N,) The factor joins no two unknowns of different domains.
    stretches: Ints  # (4,) the first unknown of each, and then N
    matrix: Groups  # the rows of each column, from the diagonal down
    factor: Groups  # the same for the factor
    panels: Panels


def build_pattern(rest: Floats, links: Ints, free: Flags) -> Pattern:
    """`links` (L, 2) are the pairs of vertices that share an element."""
    count, numbers = int(free.sum()), np.cumsum(free) - 1
    links, places = _distinct(numbers[links[free[links].all(axis=1)]], count), rest[free]
    stretch, (domain, lateness) = _stretches(places, links), _dissected(places, links)
    if np.count_nonzero(stretch == CUT) > _LONGEST_CUT:
        stretch[stretch == CUT] = 0
    lateness[stretch == CUT] = lateness.max(initial=0) + 1
    order, blocks = eliminated(links[np.equal(*domain[links.T])], lateness)
    order = order[stretch[order].argsort(kind="stable")]
    vertices, unknown_of, renumbered = (
        np.flatnonzero(free)[order],
        np.full(len(free), -1),
        order.argsort(),
    )
    unknown_of[vertices] = np.arange(count)
    matrix, factor = (_by_column(renumbered[pairs], count) for pairs in (links, blocks))
    stretches = np.searchsorted(stretch[order], np.arange(CUT + 2))
    panels, factor = plan_panels(matrix, factor, stretches, domain[order])
    return Pattern(vertices, unknown_of, domain[order], stretches, matrix, factor, panels)


def _distinct(pairs: Ints, count: int) -> Ints:
    """Each pair once, with its lower number first, in rising order."""
    codes = np.sort(np.minimum(*pairs.T) * count + np.maximum(*pairs.T))
    is_new = np.diff(codes, prepend=-1) > 0  # For millions, np.unique is ten times slower.
    return np.column_stack(np.divmod(codes[is_new], max(count, 1)))


def _by_column(pairs: Ints, count: int) -> Groups:
    diagonal = np.arange(count).repeat(2).reshape(-1, 2)
    columns, rows = _distinct(np.r_[diagonal, pairs], count).T
    return Groups(columns.searchsorted(np.arange(count + 1)), rows.copy())


def _stretches(places: Floats, links: Ints) -> Ints:
    """Halve the points along the axis that gives the shortest cut. It is taken from the half 0."""

    def halved(along: Floats) -> Ints:
        stretch = np.zeros(len(along), np.int64)
        stretch[along.argsort(kind="stable")[len(along) // 2 :]] = 1
        sides = stretch[links]
        stretch[links[sides < sides[:, ::-1]]] = CUT
        return stretch

    return min(map(halved, places.T), key=lambda stretch: np.count_nonzero(stretch == CUT))


def _dissected(places: Floats, links: Ints) -> tuple[Ints, Ints]:
    """Cut a large part in two, and those again. Returns each point's domain and lateness.

    A cut is later than all that is within its two sides. One that is too long parts their domains.
    """
    domain, lateness = np.zeros((2, len(places)), np.int64)
    stretch = _stretches(places, links)
    if is_parted := np.count_nonzero(stretch == CUT) > _LONGEST_CUT:
        stretch[stretch == CUT] = 0
    elif len(places) <= _LARGEST_PART:
        return domain, lateness
    for half in range(HALVES):
        is_own = stretch == half
        own_links = (np.cumsum(is_own) - 1)[links[is_own[links].all(axis=1)]]
        own_domain, lateness[is_own] = _dissected(places[is_own], own_links)
        domain[is_own] = 2 * own_domain + half * is_parted
    lateness[stretch == CUT] = lateness.max() + 1
    return domain, lateness
