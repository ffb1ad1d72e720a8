"""The order in which the Cholesky factor eliminates the unknowns, and the blocks that it then has.

Eliminating an unknown links all its neighbours with each other. Those form a *clique*, and are the
rows of its column. The next unknown is always the one that would add the fewest links, by the
estimate of Rothberg and Eisenstat (1998). A cloth's factor then has about n·log n blocks.
"""

import math
from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Groups, Ints, group_by
from almviz.solver.parallel.jit import as_index, inline, kernel
from almviz.solver.parallel.records import by_reference

_FINENESS = 4  # scores for each unit of √(2·new links). With fewer, ties decide too much.
_FIRST_ROOM = 32  # rows for each column. The search begins again with more if they do not fit.


@by_reference
class _Graph(NamedTuple):
    """A clique goes by the number of the unknown that left it. Each array is (N,) unless noted."""

    starts: Ints  # of each unknown's list
    ends: Ints
    lists: Ints  # (2·L,) an unknown's neighbours, and the cliques that it is in
    lateness: Ints
    turn: Ints  # in which each was eliminated, or −1
    order: Ints  # the unknown of each turn
    cliques: Groups  # by turn
    parent: Ints  # the first of its clique to be eliminated, or −1
    seen: Ints  # the last turn in which it was looked at
    outside: Ints  # how many of a clique are not in the newest one
    # A ring of unknowns for each score, and then for each lateness. Their heads are from N on.
    before: Ints
    after: Ints


def eliminated(links: Ints, lateness: Ints) -> tuple[Ints, Ints]:
    """`links` (L, 2) each stand once. An unknown goes after all that have less `lateness`, from 0.

    Returns the order, and the pairs (column, row) of unknowns for which the factor has a block.
    """
    count, room = len(lateness), _FIRST_ROOM
    while True:
        offsets, lists = group_by(links.ravel(), links[:, ::-1].ravel(), count)
        turn, order, parent, seen, outside = np.full((5, count), -1)
        cliques = Groups(np.zeros(count + 1, np.int64), np.empty(room * count, np.int64))
        rings = np.tile(np.arange(2 * count + lateness.max(initial=0)), (2, 1))
        own = (turn, order, cliques, parent, seen, outside, rings[0], rings[1])
        if _eliminate(_Graph(offsets, offsets[1:].copy(), lists, lateness, *own)):
            break
        room *= 2
    places, sizes = np.empty(count, np.int64), np.ones(count, np.int64)
    _place_below_parents(order, parent, sizes, places)
    columns = order.repeat(np.diff(cliques.offsets))
    return places.argsort(), np.c_[columns, cliques.items[: len(columns)]]


@inline
def _leave_ring(graph: _Graph, own: int) -> None:
    before, after = graph.before[own], graph.after[own]
    graph.after[before], graph.before[after] = after, before


@inline
def _join_ring(graph: _Graph, own: int, degree: int, linked: int) -> int:
    """`linked` of its `degree` neighbours have links with each other already. Returns the head."""
    count = len(graph.turn)
    score = min(int(_FINENESS * math.sqrt(degree * degree - linked * linked)), count - 1)
    head = 2 * count - 1 + graph.lateness[own] if graph.lateness[own] else count + score
    after = graph.after[head]
    graph.before[own], graph.after[own] = head, after
    graph.after[head] = graph.before[after] = own
    return head


@inline
def _form_clique(graph: _Graph, pivot: int, turn: int) -> None:
    """It takes the place of all the cliques that the pivot was in."""
    offsets, members = graph.cliques
    end, graph.seen[pivot] = offsets[turn], turn
    for entry in range(graph.starts[pivot], graph.ends[pivot]):
        other = graph.lists[entry]
        if graph.turn[other] < 0:
            end = _add_member(graph, other, turn, end)
        else:
            graph.parent[other] = pivot
            for place in range(offsets[graph.turn[other]], offsets[graph.turn[other] + 1]):
                end = _add_member(graph, members[place], turn, end)
    offsets[turn + 1] = end


@inline
def _add_member(graph: _Graph, member: int, turn: int, end: int) -> int:
    if graph.seen[member] == turn:
        return end
    graph.seen[member], graph.cliques.items[end] = turn, member
    return end + 1


@inline
def _count_outsiders(graph: _Graph, member: int, turn: int) -> None:
    offsets = graph.cliques.offsets
    for entry in range(graph.starts[member], graph.ends[member]):
        other = graph.lists[entry]
        if graph.turn[other] >= 0:
            if graph.seen[other] != turn:
                graph.seen[other] = turn
                graph.outside[other] = offsets[graph.turn[other] + 1] - offsets[graph.turn[other]]
            graph.outside[other] -= 1


@inline
def _renew_list(graph: _Graph, member: int, pivot: int, turn: int) -> int:
    """Put the new clique in place of what it covers. Returns a bound on the other neighbours."""
    end, others = graph.starts[member], 0
    for entry in range(graph.starts[member], graph.ends[member]):
        other = graph.lists[entry]
        is_clique = graph.turn[other] >= 0 and other != pivot
        if graph.parent[other] < 0 if is_clique else graph.seen[other] != turn:
            graph.lists[end], end = other, end + 1
            others += graph.outside[other] if is_clique else 1
    graph.lists[end], graph.ends[member] = pivot, end + 1
    return others


@kernel
def _eliminate(graph: _Graph) -> bool:
    """Says whether there was room for the cliques."""
    count, (offsets, members) = len(graph.turn), graph.cliques
    for own in range(count):
        _join_ring(graph, own, graph.ends[own] - graph.starts[own], as_index(0))
    lowest = count
    for turn in range(count):
        if offsets[turn] + count > len(members):
            return False
        while graph.after[lowest] == lowest:
            lowest += 1
        pivot = graph.after[lowest]
        _leave_ring(graph, pivot)
        graph.turn[pivot], graph.order[turn] = turn, pivot
        _form_clique(graph, pivot, turn)
        linked = offsets[turn + 1] - offsets[turn] - 1
        for place in range(offsets[turn], offsets[turn + 1]):
            _count_outsiders(graph, members[place], turn)
        for place in range(offsets[turn], offsets[turn + 1]):
            member = members[place]
            degree = linked + _renew_list(graph, member, pivot, turn)
            _leave_ring(graph, member)
            lowest = min(lowest, _join_ring(graph, member, degree, linked))
    return True


@kernel
def _place_below_parents(order: Ints, parent: Ints, sizes: Ints, places: Ints) -> None:
    """Put each unknown just after all that descend from it. The factor keeps its blocks, and the
    columns that work on each other lie together.
    """
    for own in order:
        if parent[own] >= 0:
            sizes[parent[own]] += sizes[own]
    free_end = len(order)
    for turn in range(len(order) - 1, -1, -1):
        own = order[turn]
        end = free_end if parent[own] < 0 else sizes[parent[own]]
        if parent[own] < 0:
            free_end -= sizes[own]
        else:
            sizes[parent[own]] -= sizes[own]
        # From here on, its entry in `sizes` is the end of the room for its children.
        places[own] = sizes[own] = end - 1
