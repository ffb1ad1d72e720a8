"""A quick test that clears most vertices of having gone through their own surface."""

import functools

from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.geometry.nearest import OVERLAPPING
from almviz.solver.geometry.tree import Box, leaves_near
from almviz.solver.inspection.parts import Posed
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import NO, as_index, inline
from almviz.solver.parallel.lanes import WIDTH, Lanes, bits_of, greatest, is_not, lanes_at, least
from almviz.solver.vectors import add, dot, load, points_at, sub

_ROOM = 1e-6  # tolerances. It is more than the nudge that the exact test gives a vertex.


@formula
def _box_of_paths(now: Posed, before: Floats, quad: int, room: float) -> Box:
    ends: list[Lanes] = [
        points_at(pose, now.parts.vertex_quads, quad, 0) for pose in (before, now.pose)
    ]
    values = [[end[axis][lane] for end in ends for lane in range(WIDTH)] for axis in range(3)]
    x, y, z = (least(*own) - room for own in values)
    high_x, high_y, high_z = (greatest(*own) + room for own in values)
    return (x, y, z), (high_x, high_y, high_z)


@formula
def _may_hit(now: Posed, before: Floats, quad: int, leaf: int, room: float) -> int:
    """A bit for each vertex that may have met a triangle of its own part.

    As the vertex sees it, the triangle stays within the hull of its three corners before and its
    three corners now. If all six lie to one side, along their mean, it was never met.
    """
    parts, corners = now.parts, [now.parts.tree.leaves[leaf, corner] for corner in range(3)]
    vertices = lanes_at(parts.vertex_quads, quad, 0)
    offsets = [
        sub(load(pose, corner), points_at(pose, parts.vertex_quads, quad, 0))
        for pose in (before, now.pose)
        for corner in corners
    ]
    axis = functools.reduce(add, offsets)
    nearest = least(*(dot(axis, offset) for offset in offsets))
    is_clear = (nearest > 0.0) & (nearest * nearest > room * room * dot(axis, axis))
    for corner in corners:
        is_clear |= vertices == corner
    return bits_of(is_not(is_clear) & (parts.of_vertex[vertices] == parts.of_vertex[corners[0]]))


@inline
def mark_near_misses(
    now: Posed, before: Floats, boxes: Floats, quad: int, queue: Ints, out: Flags
) -> int:
    """Mark those of four vertices that need the exact test. Returns how many tests this took.

    `boxes` are around each triangle in both poses.
    """
    parts, room, bits = now.parts, 0.0, 0
    for lane in range(WIDTH):
        part = max(parts.of_vertex[parts.vertex_quads[quad, 0, lane]], 0)
        room = max(room, _ROOM * now.tolerance[part])
    box = _box_of_paths(now, before, quad, room)
    near = leaves_near(parts.tree, boxes, box, OVERLAPPING, NO, as_index(0), queue)
    for place in range(near.start, near.stop):
        if queue[place] < len(parts.tree.order):
            bits |= _may_hit(now, before, quad, as_index(queue[place]), room)
    for lane in range(WIDTH):
        out[parts.vertex_quads[quad, 0, lane]] = bits >> lane & 1 > 0
    return near.stop - near.start
