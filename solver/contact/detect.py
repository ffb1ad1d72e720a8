"""Detection: every pair closer than the reach that can move and is not filtered."""

import math
from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Flags, Floats, Groups, Ints
from almviz.solver.contact.rows import NO_KEYS, edge_edge_key, pair_of_key, vertex_triangle_key
from almviz.solver.errors import StepError
from almviz.solver.geometry.closest import pair_at, squared_distance
from almviz.solver.geometry.tree import (
    Tree,
    box_of,
    can_move,
    first_leaf_quad,
    fit,
    leaf_box,
    leaves_near,
    moving_lanes,
    near_in_quad,
    new_boxes,
    new_queues,
    used_lanes,
)
from almviz.solver.geometry.worlds import share_a_world
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import YES, as_index, called, inline
from almviz.solver.parallel.jobs import team_kernel
from almviz.solver.parallel.lanes import (
    ALL_LANES,
    WIDTH,
    Index,
    Mask,
    bits_of,
    either,
    enqueue,
    is_not,
    lanes_at,
    lanes_before,
    lanes_of,
    least,
    quad_in,
    quads_of,
    sqrt,
    where,
)
from almviz.solver.parallel.member import ROWS, Member, barrier, take
from almviz.solver.parallel.records import by_reference
from almviz.solver.parallel.team import SOLO, Team
from almviz.solver.setup.model import Model

MAX_ROWS = 20_000_000
_FIRST_ROWS_PER_VERTEX = 64
ROWS_PER_QUERY = 10  # the work of searching around a vertex, in rows
_ROOM = 1.01  # for the tests that only sift, and round otherwise than the last one


@by_reference
class _Filter(NamedTuple):
    """What a scene leaves out. Rigid shapes have a search of their own."""

    world: Ints
    is_rigid: Flags
    is_placed: Flags
    rest: Floats
    rest_exclusion: float
    is_on: bool


@by_reference
class _Search(NamedTuple):
    pose: Floats
    left_out: _Filter
    neighbours: Groups
    reach: float
    rings: int
    max_rows: int
    vertices: Tree
    triangles: Tree
    edges: Tree
    vertex_boxes: Floats
    triangle_boxes: Floats
    edge_boxes: Floats
    # Each of the rest has a line for each thread.
    marks: Ints  # (V,) a bit for each lane of the query whose rings have reached the vertex
    marked: Ints  # vertices, each over the bits that it got
    leaves: Ints
    keys: Ints
    counts: Ints  # of keys


def detect_pairs(
    model: Model,
    pose: Floats,
    *,
    reach: float,
    rings: int,
    rest_exclusion: float = 0.0,
    team: Team = SOLO,
) -> Ints:
    """The sorted keys of the pairs."""
    if (rest_exclusion := max(rest_exclusion, model.rest_exclusion)) == math.inf:
        return NO_KEYS
    left_out = _Filter(
        model.world,
        model.is_rigid,
        model.is_placed,
        model.rest,
        rest_exclusion,
        model.leaves_pairs_out or rest_exclusion > 0.0,
    )
    trees = (model.vertex_tree, model.triangle_tree, model.edge_tree)
    work = ROWS_PER_QUERY * len(model.movers)
    boxes = [new_boxes(tree) for tree in trees]
    capacity = min(_FIRST_ROWS_PER_VERTEX * len(pose), MAX_ROWS) // team.size_for(work) + 1
    largest = max(trees, key=lambda tree: len(tree.order))
    while True:
        members = team.size_for(work)  # A team that was resting may be back for the second try.
        search = _Search(
            pose=pose,
            left_out=left_out,
            neighbours=model.neighbours,
            reach=float(reach),
            rings=int(rings),
            max_rows=MAX_ROWS,
            vertices=model.vertex_tree,
            triangles=model.triangle_tree,
            edges=model.edge_tree,
            vertex_boxes=boxes[0],
            triangle_boxes=boxes[1],
            edge_boxes=boxes[2],
            marks=np.zeros((members, len(pose)), np.uint8),
            marked=np.empty((members, WIDTH * len(pose) + 1), np.int64),
            leaves=new_queues(largest, members),
            keys=np.empty((members, capacity + WIDTH), np.int64),
            counts=np.zeros(members, np.int64),
        )
        team.run(work, _find_pairs, search)
        counts = search.counts.tolist()
        if sum(counts) > MAX_ROWS:
            raise StepError(
                f"the step needs over {MAX_ROWS:,} rows. The likely cause is a margin too large "
                f"for the mesh (margin + gap is {reach:g} m): lower it"
            )
        if max(counts) <= capacity:
            keys = np.concatenate([search.keys[rank, :count] for rank, count in enumerate(counts)])
            keys.sort()
            return keys
        capacity = sum(counts)


@team_kernel
def _find_pairs(me: Member, search: _Search) -> None:
    """The queries are the quads of edges, and then those of vertices."""
    if me.rank == 0:
        fit(search.edges, search.pose, search.edge_boxes)
    if me.rank == me.size - 1:
        fit(search.vertices, search.pose, search.vertex_boxes)
        fit(search.triangles, search.pose, search.triangle_boxes)
    barrier(me)
    count, listed, query, was_edges = as_index(0), as_index(0), as_index(-1), YES
    of_edges, of_vertices = len(search.edges.quads), len(search.vertices.quads)
    while count <= search.max_rows:
        query = take(me, of_edges + of_vertices, query)
        if query == of_edges + of_vertices:
            break
        is_edges = query < of_edges
        number = query if is_edges else query - of_edges
        if is_edges != was_edges:  # Lanes must be of one kind.
            count, listed, was_edges = _keep_near(search, me, listed, count), as_index(0), is_edges
        near = _sift(search, me.rank, number, is_edges)
        for place in range(near.start, near.stop):
            entry = as_index(search.leaves[me.rank, place])
            keys = _keys_with(search, number, entry >> WIDTH, is_edges)
            listed = enqueue(me.queue, listed, keys, entry)
            if listed >= ROWS:
                count, listed = _keep_near(search, me, listed, count), as_index(0)
    search.counts[me.rank] = _keep_near(search, me, listed, count)
    barrier(me)


@formula
def _mark(marks: Ints, marked: Ints, count: int, vertex: int, lanes: int) -> int:
    new = lanes & (marks[vertex] ^ ALL_LANES)
    marks[vertex], marked[count] = marks[vertex] | lanes, vertex << WIDTH | new
    return count + (new > 0)


@inline
def _mark_rings(search: _Search, rank: int, own: Tree, number: int) -> int:
    """Mark the vertices fewer than `rings` edges from each leaf of a quad, breadth first.

    Returns how many entries of `marked` that took.
    """
    marks, marked, (offsets, items) = search.marks[rank], search.marked[rank], search.neighbours
    head = tail = as_index(0)
    for end in range(own.quads.shape[1]):
        for lane in range(WIDTH):
            tail = _mark(marks, marked, tail, own.quads[number, end, lane], 1 << lane)
    for _ in range(1, search.rings):
        ring_end = tail
        if head == ring_end:
            break
        for place in range(head, ring_end):
            vertex, lanes = marked[place] >> WIDTH, marked[place] & ALL_LANES
            for entry in range(offsets[vertex], offsets[vertex + 1]):
                tail = _mark(marks, marked, tail, items[entry], lanes)
        head = ring_end
    return tail


@formula
def _unmarked(tree: Tree, leaf: int, marks: Ints) -> int:
    """A bit for each lane whose rings reach no corner of the leaf."""
    a, b, c = (marks[tree.leaves[leaf, corner]] for corner in (0, 1, tree.leaves.shape[1] - 1))
    return (a | b | c) ^ ALL_LANES


@called
def _sift(search: _Search, rank: int, number: int, is_edges: bool) -> slice:
    """List the leaves that a quad may pair with, each over a bit for its lanes that may."""
    own, tree = (search.edges, search.edges) if is_edges else (search.vertices, search.triangles)
    own_boxes = search.edge_boxes if is_edges else search.vertex_boxes
    boxes, reach = search.edge_boxes if is_edges else search.triangle_boxes, _ROOM * search.reach
    quad, out = first_leaf_quad(own) + number, search.leaves[rank]
    used, moving = used_lanes(own, number), moving_lanes(own, number)
    lowest = quad * is_edges  # Of two edges, that in the earlier leaf takes the pair.
    near = leaves_near(tree, boxes, box_of(own_boxes, quad), reach, moving == 0, lowest, out)
    if near.start == near.stop:
        return near
    marks, end, count = search.marks[rank], near.start, _mark_rings(search, rank, own, number)
    own_first = WIDTH * number if is_edges else -WIDTH
    for place in range(near.start, near.stop):
        leaf = as_index(out[place])
        if leaf >= len(tree.order):
            continue  # It only fills up the last quad.
        bits = near_in_quad(own_boxes, quad, leaf_box(tree, boxes, leaf), reach)
        bits &= _unmarked(tree, leaf, marks) & lanes_before(own_first, leaf)
        bits &= used if can_move(tree, leaf) else moving
        out[end] = leaf << WIDTH | bits
        end += bits > 0
    for place in range(count):
        marks[search.marked[rank, place] >> WIDTH] = 0
    return slice(near.start, end)


@formula
def _keys_with(search: _Search, number: int, leaf: int, is_edges: bool) -> Index:
    """The keys of a quad's pairs with one leaf."""

    def with_triangle() -> Index:
        vertices = lanes_at(search.vertices.quads, number, 0)
        return vertex_triangle_key(vertices, search.triangles.order[leaf])

    def with_edge() -> Index:
        tree, keys = search.edges, []
        other, other_stays = tree.order[leaf], is_not(can_move(tree, leaf))
        for lane in range(WIDTH):
            own = tree.order[least(WIDTH * number + lane, leaf)]
            # The first edge is the one that can move, or the lower of two such.
            is_first = ((own < other) | other_stays) & can_move(tree, WIDTH * number + lane)
            keys.append(edge_edge_key(*where(is_first, (own, other), (other, own))))
        return lanes_of(*keys)

    return either(is_edges, with_edge, with_triangle)


@formula
def _are_rows(search: _Search, keys: Index) -> Mask:
    split, corners = pair_of_key(keys, search.triangles.primitives, search.edges.primitives)
    is_near = squared_distance(split, pair_at(search.pose, corners)) < search.reach * search.reach
    left_out = search.left_out

    def is_kept() -> Mask:
        i, j, k, m = (left_out.is_placed[corner] for corner in corners)
        is_rigid = left_out.is_rigid[corners[0]] | left_out.is_rigid[corners[3]]
        at_rest = sqrt(squared_distance(split, pair_at(left_out.rest, corners)))
        is_out = is_rigid | (i & j & k & m) | (at_rest < left_out.rest_exclusion)
        return share_a_world(left_out.world, corners[0], corners[3]) & is_not(is_out)

    return is_near & either(left_out.is_on, is_kept, lambda: True)


@called
def _keep_near(search: _Search, me: Member, listed: int, count: int) -> int:
    """Add the rows among the keys in the queue to this member's, and return the new count.

    Counting goes on past the end, so that the caller learns how much room it takes.
    """
    out = search.keys[me.rank]
    for first in quads_of(me.queue, listed):
        keys, start = quad_in(me.queue, first), min(count, len(out) - WIDTH)
        bits = bits_of(_are_rows(search, keys)) & lanes_before(first, listed)
        count += enqueue(out, start, keys, bits) - start
    return count
