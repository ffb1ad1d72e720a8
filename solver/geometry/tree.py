"""A tree of boxes over edges or triangles: ordered once at rest, refitted for each pose.

It is a complete binary tree stored as a heap: node k has children 2k and 2k + 1, the root is 1,
and the second half are leaves of one primitive each. Searches take two levels at once: the four
nodes from 4k on are quad k, and are tested side by side. Each search is for a whole quad of leaves,
whose four primitives then meet each leaf that it found side by side.
"""

import math
from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import as_index, called, inline, kernel
from almviz.solver.parallel.lanes import (
    ALL_LANES,
    WIDTH,
    bits_of,
    counting_from,
    enqueue,
    greatest,
    lanes_at,
    lanes_before,
    least,
    put_lanes,
    where,
)
from almviz.solver.parallel.records import by_reference
from almviz.solver.vectors import Vector, points_at


@by_reference
class Tree(NamedTuple):
    primitives: Ints  # (N, 1), (N, 2) or (N, 3) vertices
    order: Ints  # (N,) the primitive in each leaf
    leaves: Ints  # (N, k) the vertices of each leaf
    quads: Ints  # (quads of leaves, k, WIDTH) the same; one that is not full repeats the last leaf
    can_move: Ints  # (quads,) a bit for each node that has a free or driven vertex under it


LOW, HIGH = 0, 3  # Boxes are (quads, 6, WIDTH): the least x, y and z, and then the greatest.
Box = tuple[Vector, Vector]


def build_tree(primitives: Ints, rest: Floats, body: Ints, moving: Flags) -> Tree:
    """Order the primitives by halving them along their longest extent, level by level.

    Bodies are kept apart in the tree, because they will move apart.
    """
    count = len(primitives)
    leaves = max(1 << (count - 1).bit_length(), WIDTH * WIDTH)
    centres = rest[primitives].mean(axis=1)
    order = np.argsort(body[primitives[:, 0]], kind="stable")
    new_body = np.diff(body[primitives[order, 0]], prepend=-1) != 0
    places = np.arange(count)
    span = leaves
    while span > 2:
        begins = new_body | (places % span == 0)
        starts, segment = np.flatnonzero(begins), np.cumsum(begins) - 1
        points = centres[order]
        extent = np.maximum.reduceat(points, starts) - np.minimum.reduceat(points, starts)
        order = order[np.lexsort((points[places, extent.argmax(axis=1)[segment]], segment))]
        span //= 2

    moves = np.zeros(2 * leaves, np.bool_)
    moves[leaves : leaves + count] = moving[primitives[order]].any(axis=1)
    while leaves > 1:
        moves[leaves // 2 : leaves] = moves[leaves : 2 * leaves].reshape(-1, 2).any(axis=1)
        leaves //= 2
    bits = moves.reshape(-1, WIDTH) @ (1 << np.arange(WIDTH))
    corners = primitives[order].astype(np.uint32)
    quads = np.r_[corners, corners[-1:].repeat(-count % WIDTH, axis=0)]
    quads = quads.reshape(-1, WIDTH, primitives.shape[1]).transpose(0, 2, 1).copy()
    return Tree(primitives, order, corners, quads, bits)


def new_boxes(tree: Tree) -> Floats:
    return np.empty((len(tree.can_move), 6, WIDTH))


@formula
def first_leaf_quad(tree: Tree) -> int:
    return tree.can_move.shape[0] >> 1


@inline
def top_of(tree: Tree) -> int:
    """The first node of the highest level that is searched: 4 or 8."""
    first = first_leaf_quad(tree)
    while first > 3:
        first >>= 2
    return WIDTH * first


@formula
def box_of(boxes: Floats, node: int) -> Box:
    first = 6 * WIDTH * (node >> 2) + (node & 3)
    x, y, z, high_x, high_y, high_z = (boxes.flat[first + WIDTH * column] for column in range(6))
    return (x, y, z), (high_x, high_y, high_z)


@formula
def _fit_leaves(tree: Tree, pose: Floats, number: int, boxes: Floats) -> None:
    last = tree.quads.shape[1] - 1
    points = [points_at(pose, tree.quads, number, least(last, corner)) for corner in range(3)]
    for axis, values in enumerate(zip(*points, strict=True)):
        put_lanes(boxes, first_leaf_quad(tree) + number, LOW + axis, least(math.inf, *values))
        put_lanes(boxes, first_leaf_quad(tree) + number, HIGH + axis, greatest(-math.inf, *values))


@formula
def _fit_parent(boxes: Floats, quad: int, is_used: bool) -> None:
    for column in range(6):
        outermost, of_none = (least, math.inf) if column < HIGH else (greatest, -math.inf)
        own = outermost(*(boxes[quad, column, lane] for lane in range(WIDTH)))
        boxes[quad >> 2, column, quad & 3] = where(is_used, own, of_none)


@inline
def _with_siblings(count: int, level: int) -> int:
    """Searches begin at both quads of a level of two. Elsewhere they never reach an empty quad."""
    return level if level <= 2 else count


@called
def fit(tree: Tree, pose: Floats, boxes: Floats) -> None:
    """Only every other level gets boxes, as searches pass over the rest."""
    first, count = first_leaf_quad(tree), len(tree.quads)
    for number in range(count):
        _fit_leaves(tree, pose, number, boxes)
    while first:
        parents = max(_with_siblings((count + WIDTH - 1) >> 2, first >> 2), 1)
        for quad in range(first, first + min(WIDTH * parents, first)):
            _fit_parent(boxes, quad, quad < first + count)
        first, count = first >> 2, (count + WIDTH - 1) >> 2


@formula
def _enclose_quad(first: Floats, second: Floats, quad: int, out: Floats) -> None:
    for column in range(6):
        both = lanes_at(first, quad, column), lanes_at(second, quad, column)
        put_lanes(out, quad, column, least(*both) if column < HIGH else greatest(*both))


@kernel
def enclose(tree: Tree, first: Floats, second: Floats, out: Floats) -> None:
    """Give each node the box around those that it has in two poses."""
    leaves = first_leaf_quad(tree)
    for quad in range(leaves >> 1):  # The level between these and the leaves has no boxes.
        _enclose_quad(first, second, quad, out)
    for quad in range(leaves, leaves + len(tree.quads)):
        _enclose_quad(first, second, quad, out)


@formula
def near_in_quad(boxes: Floats, quad: int, box: Box, reach: float) -> int:
    """A bit for each of the quad's nodes that is within `reach` of the box."""
    total = 0.0
    for axis in range(3):
        above = lanes_at(boxes, quad, LOW + axis) - box[1][axis]
        below = box[0][axis] - lanes_at(boxes, quad, HIGH + axis)
        apart = greatest(above, below, 0.0)
        total = total + apart * apart
    return bits_of(total < reach * reach)


@formula
def _append_nodes(out: Ints, count: int, first: int, bits: int, lowest: int) -> int:
    nodes = counting_from(first)
    return enqueue(out, count, nodes, bits & bits_of(nodes >= lowest))


def new_queues(tree: Tree, *shape: int) -> Ints:
    """Room for `leaves_near` to work in."""
    return np.empty((*shape, 3 * len(tree.can_move) + WIDTH), np.uint32)


@called
def leaves_near(
    tree: Tree, boxes: Floats, box: Box, reach: float, is_still: bool, lowest: int, out: Ints
) -> slice:
    """List the leaves within `reach` of the box, from the quad `lowest` on, in a slice of `out`.

    If what is in the box `is_still`, those that cannot move are left out.
    """
    first, shift, fixed = first_leaf_quad(tree), 0, 0 if is_still else ALL_LANES
    while first >> shift > 3:
        shift += 2
    out[0], out[1], head, tail = first >> shift, 3, 0, first >> shift  # quad 1, or quads 2 and 3
    while shift >= 0:
        level_end, offset = tail, 0 if shift else first  # Leaves count from 0.
        lowest_node = (WIDTH * lowest >> shift) - WIDTH * offset
        for place in range(head, level_end):
            quad = as_index(out[place])
            bits = near_in_quad(boxes, quad, box, reach) & (tree.can_move[quad] | fixed)
            tail = _append_nodes(out, tail, WIDTH * (quad - offset), bits, lowest_node)
        head, shift = level_end, shift - 2
    return slice(head, tail)


@formula
def moving_lanes(tree: Tree, number: int) -> int:
    """A bit for each leaf of one quad, counted from 0, that can move."""
    return tree.can_move[first_leaf_quad(tree) + number]


@formula
def can_move(tree: Tree, leaf: int) -> bool:
    return moving_lanes(tree, leaf >> 2) >> (leaf & 3) & 1 > 0


@formula
def used_lanes(tree: Tree, number: int) -> int:
    return lanes_before(WIDTH * number, tree.order.shape[0])


@formula
def leaf_box(tree: Tree, boxes: Floats, leaf: int) -> Box:
    return box_of(boxes, WIDTH * first_leaf_quad(tree) + leaf)
