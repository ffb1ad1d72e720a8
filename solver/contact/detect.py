"""Detection: every pair closer than the reach that can move and is not filtered."""

from typing import NamedTuple

import numpy as np

from solver.arrays import Flags, Floats, Groups, Ints
from solver.contact.rows import edge_edge_key, vertex_triangle_key
from solver.errors import StepError
from solver.geometry.closest import Pair, Weights, combine, edge_edge, vertex_triangle
from solver.geometry.tree import Boxes, Tree, fit_boxes, gather_near, highest, lowest
from solver.jit import inline, kernel
from solver.model import Model
from solver.vectors import dot, load

MAX_ROWS = 20_000_000
_FIRST_ROWS_PER_VERTEX = 32


class _Search(NamedTuple):
    pose: Floats
    moving: Flags
    neighbours: Groups
    reach: float
    rings: int
    max_rows: int
    marks: Ints  # (V,) the last query that each vertex was too near to, along the mesh
    queue: Ints  # (V,)
    candidates: Ints


def detect_pairs(model: Model, pose: Floats, *, reach: float, rings: int) -> Ints:
    """The sorted keys of the pairs."""
    triangles, edges = model.triangle_tree, model.edge_tree
    triangle_boxes, edge_boxes = fit_boxes(triangles, pose), fit_boxes(edges, pose)
    capacity = min(_FIRST_ROWS_PER_VERTEX * len(pose), MAX_ROWS)
    while True:
        search = _Search(
            pose=pose,
            moving=model.moving,
            neighbours=model.neighbours,
            reach=float(reach),
            rings=int(rings),
            max_rows=MAX_ROWS,
            marks=np.full(len(pose), -1),
            queue=np.empty(len(pose), np.int64),
            candidates=np.empty(max(len(edges.order), len(triangles.order)), np.int64),
        )
        keys = np.empty(capacity, np.int64)
        count = _find_vertex_triangle(search, triangles, triangle_boxes, keys)
        count = _find_edge_edge(search, edges, edge_boxes, keys, count)
        if count > MAX_ROWS:
            raise StepError(
                f"the step needs over {MAX_ROWS:,} rows. The likely cause is a margin too large "
                f"for the mesh (margin + gap is {reach:g} m): lower it"
            )
        if count <= capacity:
            return np.sort(keys[:count])
        capacity = count


@inline
def _mark_rings(search: _Search, first: int, second: int, query: int) -> None:
    """Mark the vertices fewer than `rings` edges from either of two, breadth first."""
    search.marks[first] = search.marks[second] = query
    search.queue[0], search.queue[1] = first, second
    head, tail = 0, 1 if first == second else 2
    offsets, items = search.neighbours
    for _ in range(search.rings - 1):
        ring_end = tail
        if head == ring_end:
            break
        for place in range(head, ring_end):
            vertex = search.queue[place]
            for entry in range(offsets[vertex], offsets[vertex + 1]):
                if search.marks[items[entry]] != query:
                    search.marks[items[entry]] = query
                    search.queue[tail] = items[entry]
                    tail += 1
        head = ring_end


@inline
def _in_reach(search: _Search, weights: Weights, pair: Pair) -> bool:
    between = combine(weights, pair)
    return dot(between, between) < search.reach * search.reach


@inline
def _append(keys: Ints, count: int, key: int) -> int:
    """Counting goes on past the end, so that the caller learns how much room it takes."""
    if count < len(keys):
        keys[count] = key
    return count + 1


@kernel
def _find_vertex_triangle(search: _Search, tree: Tree, boxes: Boxes, keys: Ints) -> int:
    pose, marks, count = search.pose, search.marks, 0
    for vertex in range(len(pose)):
        if count > search.max_rows:
            break
        if search.neighbours.offsets[vertex] == search.neighbours.offsets[vertex + 1]:
            continue  # inside a solid, or used by no face
        p = load(pose, vertex)
        fixed = not search.moving[vertex]
        near = gather_near(tree, boxes, (p, p), search.reach, fixed, search.candidates)
        if near:
            _mark_rings(search, vertex, vertex, vertex)
        for triangle in search.candidates[:near]:
            a, b, c = tree.primitives[triangle]
            if marks[a] == vertex or marks[b] == vertex or marks[c] == vertex:
                continue
            pair = (p, load(pose, a), load(pose, b), load(pose, c))
            if _in_reach(search, vertex_triangle(pair), pair):
                count = _append(keys, count, vertex_triangle_key(vertex, triangle))
    return count


@kernel
def _find_edge_edge(search: _Search, tree: Tree, boxes: Boxes, keys: Ints, count: int) -> int:
    """Only edges that can move look for partners; of two such, the lower takes the pair."""
    pose, marks, moving = search.pose, search.marks, search.moving
    for edge in range(len(tree.primitives)):
        if count > search.max_rows:
            break
        a, b = tree.primitives[edge]
        if not (moving[a] or moving[b]):
            continue
        p, q, query = load(pose, a), load(pose, b), len(pose) + edge
        box = (lowest(p, q), highest(p, q))
        near = gather_near(tree, boxes, box, search.reach, False, search.candidates)
        _mark_rings(search, a, b, query)
        for other in search.candidates[:near]:
            c, d = tree.primitives[other]
            if (
                (other < edge and (moving[c] or moving[d]))
                or marks[c] == query
                or marks[d] == query
            ):
                continue
            pair = (p, q, load(pose, c), load(pose, d))
            if _in_reach(search, edge_edge(pair), pair):
                count = _append(keys, count, edge_edge_key(edge, other))
    return count
