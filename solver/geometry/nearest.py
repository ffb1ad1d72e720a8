"""Finding the triangles that are near a point or a box, among a span of a tree's leaves."""

from almviz.solver.arrays import Floats
from almviz.solver.geometry.closest import Pair, combine, vertex_triangle
from almviz.solver.geometry.tree import Box, Tree, first_leaf_quad, near_in_quad, top_of
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.intrinsics import lowest_bit
from almviz.solver.parallel.jit import as_index, called
from almviz.solver.parallel.lanes import WIDTH
from almviz.solver.vectors import Vector, cross, dot, load, norm, sub, unit

Span = tuple[int, int]  # the first leaf, and the one after the last

TIE = 1e-9  # Triangles whose distances differ by less than this share meet at the nearest point.
OVERLAPPING = 1e-150  # m: a reach that finds only boxes which overlap. Its square is above 0.


@called
def next_leaf(tree: Tree, boxes: Floats, span: Span, box: Box, reach: float, after: int) -> int:
    """Find the first leaf beyond `after` that is within `reach` of the box. Both may be −1."""
    leaves, top = WIDTH * first_leaf_quad(tree), top_of(tree)
    # A node has 2**depth leaves under it.
    node, depth = (top, lowest_bit(leaves) - lowest_bit(top)) if after < 0 else (leaves + after, 0)
    is_done = after >= 0
    while True:
        if is_done:
            while node >= 2 * top and node & 3 == 3:  # It climbs out of each quad that is finished.
                node, depth = node >> 2, depth + 2
            node += 1
        node = max(node, (leaves + span[0]) >> depth)
        if (node << depth) - leaves >= span[1]:
            return -1
        near = near_in_quad(boxes, node >> 2, box, reach) >> (node & 3)
        node, is_done = node + lowest_bit(near) if near else node | 3, near == 0
        if near and depth == 0:
            return node - leaves if node - leaves < span[1] else -1
        if near:
            node, depth = node * WIDTH, depth - 2


@formula
def with_triangle(p: Vector, tree: Tree, pose: Floats, triangle: int) -> Pair:
    a, b, c = (load(pose, tree.primitives[triangle, corner]) for corner in range(3))
    return p, a, b, c


@formula
def seen_from(p: Vector, tree: Tree, pose: Floats, triangle: int) -> tuple[Vector, Vector]:
    """The way from a triangle's nearest point to p, and the triangle's own normal."""
    pair = with_triangle(p, tree, pose, triangle)
    face = unit(cross(sub(pair[2], pair[1]), sub(pair[3], pair[1])))
    return combine(vertex_triangle(pair), pair), face


@called
def nearest_triangle(
    p: Vector, tree: Tree, boxes: Floats, span: Span, pose: Floats, limit: float
) -> int:
    """Of those that meet at the nearest point, take the one that faces p most squarely.

    It gives −1 if none is within `limit`, m.
    """
    best, distance, height, leaf = -1, limit, -1.0, as_index(-1)
    while True:
        leaf = next_leaf(tree, boxes, span, (p, p), (1.0 + TIE) * distance + OVERLAPPING, leaf)
        if leaf < 0:
            return best
        between, face = seen_from(p, tree, pose, tree.order[leaf])
        length, own_height = norm(between), abs(dot(between, face))
        is_tie = length <= (1.0 + TIE) * distance and own_height > height
        if length < (1.0 - TIE) * distance or is_tie:
            best, distance, height = tree.order[leaf], length, own_height
