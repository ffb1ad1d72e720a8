"""`row_filter = nearest`: finding the rows that only repeat a nearer one.

Near an inner edge of a flat plate, a vertex has rows with the triangles on both sides. The extra
row is tilted, and lifts the vertex as a bump would. Such a row is hidden: it keeps its plane, and
carries no force. It is hidden only by a pair that is itself a row and is at least as near, so the
nearest of them always pushes.
"""

from typing import NamedTuple

from almviz.record.numbering import NUMBER_MASK
from almviz.solver.arrays import Floats, Ints
from almviz.solver.codes import Idle
from almviz.solver.contact.candidates import Candidates, is_one_row, row_of
from almviz.solver.contact.law import Law
from almviz.solver.contact.planes import is_parallel
from almviz.solver.contact.rows import Rows, edge_edge_key, vertex_triangle_key
from almviz.solver.geometry.closest import (
    VERTEX_TRIANGLE,
    Weights,
    combine,
    load_pair,
    witness_weights,
)
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import as_index, called, inline
from almviz.solver.parallel.jobs import team_kernel
from almviz.solver.parallel.member import ROWS, Member, part, parts
from almviz.solver.parallel.team import Team
from almviz.solver.setup.topology import Surface
from almviz.solver.vectors import Vector, dot, load, norm, scale, sub, unit

_RISE = 1e-6  # The sine from which a way leads nearer. Below it lies rounding noise.


class Surroundings(NamedTuple):
    """All that decides whether a pair repeats another."""

    surface: Surface
    candidates: Candidates
    anchor: Floats  # (V, 3) m
    origin: Floats  # (V, 3) m: the pose of the detection, which decided what is a row
    reach: float  # m


@inline
def _has_row(around: Surroundings, key: int) -> bool:
    row = row_of(around.candidates, key)
    return row >= 0 and is_one_row(around.candidates, row, around.origin, around.reach)


@inline
def _has_corner(triangles: Ints, triangle: int, vertex: int) -> bool:
    a, b, c = triangles[triangle]
    return bool((a == vertex) | (b == vertex) | (c == vertex))


@formula
def _leads_along(way: Vector, axis: Vector) -> bool:
    return dot(way, axis) > _RISE * norm(way)


@inline
def _meets_triangle_at(around: Surroundings, vertex: int, first: int, second: int) -> bool:
    """Whether the vertex has a row with a triangle that has both these corners."""
    offsets, corners = around.surface.corners
    for corner in corners[offsets[first] : offsets[first + 1]]:
        triangle = corner // 3
        if _has_corner(around.surface.triangles, triangle, second) and _has_row(
            around, vertex_triangle_key(vertex, triangle)
        ):
            return True
    return False


@inline
def _has_better_triangle(
    around: Surroundings, vertex: int, own: int, first: int, second: int, between: Vector
) -> bool:
    """Look at the triangles that share the witness, on the edge or corner `first`, `second`.

    One that rises towards the vertex is nearer. The others are just as near, and the one with the
    lowest number stands for them all.
    """
    triangles, (offsets, corners) = around.surface.triangles, around.surface.corners
    witness, axis = sub(load(around.anchor, vertex), between), unit(between)
    for corner in corners[offsets[first] : offsets[first + 1]]:
        triangle = corner // 3
        if triangle == own or not _has_corner(triangles, triangle, second):
            continue
        is_better = triangle < own
        for other in triangles[triangle]:
            if other != first and other != second:
                is_better |= _leads_along(sub(load(around.anchor, other), witness), axis)
        if is_better and _has_row(around, vertex_triangle_key(vertex, triangle)):
            return True
    return False


@inline
def _is_on_border(surface: Surface, first: int, second: int) -> bool:
    """A border's edge has one triangle, and its vertex has more edges than triangles."""
    (offsets, corners), ends = surface.corners, surface.ends.offsets
    if first == second:
        return bool(offsets[first + 1] - offsets[first] < ends[first + 1] - ends[first])
    count = 0
    for corner in corners[offsets[first] : offsets[first + 1]]:
        count += _has_corner(surface.triangles, corner // 3, second)
    return count == 1


@inline
def _edge_joining(surface: Surface, first: int, second: int) -> int:
    offsets, ends = surface.ends
    for end in ends[offsets[first] : offsets[first + 1]]:
        if surface.edges[end >> 1, 1 - (end & 1)] == second:
            return as_index(end >> 1)
    return as_index(0)


@inline
def _meets_edge(law: Law, around: Surroundings, edge: int, other: int) -> bool:
    """Whether two edges have a row that is not idle for being parallel."""
    row = max(  # At most one of the two orders is a candidate.
        row_of(around.candidates, edge_edge_key(edge, other)),
        row_of(around.candidates, edge_edge_key(other, edge)),
    )
    if row < 0 or not is_one_row(around.candidates, row, around.origin, around.reach):
        return False
    return not is_parallel(law, load_pair(around.anchor, around.candidates.rows.vertices, row))


@inline
def _has_nearer_edge(
    law: Law, around: Surroundings, vertex: int, first: int, second: int, between: Vector
) -> bool:
    """Whether one of the vertex's own edges leads nearer to the witness, and has a row there.

    That is so for a vertex of a plate just outside the border of a sheet, which it would push
    aside. It is asked only at borders: at a crease, such rows are what keeps the fold open.
    """
    surface, (offsets, ends) = around.surface, around.surface.ends
    x, axis = load(around.anchor, vertex), scale(-1.0, unit(between))
    for end in ends[offsets[vertex] : offsets[vertex + 1]]:
        edge = end >> 1
        other = surface.edges[edge, 1 - (end & 1)]
        if not _leads_along(sub(load(around.anchor, other), x), axis):
            continue
        if first == second:
            if _meets_triangle_at(around, first, vertex, other):
                return True
            continue
        if _meets_edge(law, around, as_index(edge), _edge_joining(surface, first, second)):
            return True
    return False


@inline
def _vertex_triangle_repeats(
    law: Law, around: Surroundings, rows: Rows, row: int, b: Weights, between: Vector
) -> bool:
    if b[1] != 0.0 and b[2] != 0.0 and b[3] != 0.0:
        return False
    first = second = as_index(-1)  # They become the ends of the witness's edge, or its corner.
    for slot in range(1, 4):
        if b[slot] != 0.0:
            second = as_index(rows.vertices[row, slot])
            first = second if first < 0 else first
    vertex, triangle = as_index(rows.vertices[row, 0]), rows.keys[row] & NUMBER_MASK
    if _has_better_triangle(around, vertex, triangle, first, second, between):
        return True
    return _is_on_border(around.surface, first, second) and _has_nearer_edge(
        law, around, vertex, first, second, between
    )


@inline
def _edge_edge_repeats(around: Surroundings, rows: Rows, row: int, b: Weights) -> bool:
    """A witness at an end is a vertex, whose row with a triangle of the other edge covers it."""
    for slot in range(4):
        if b[slot ^ 1] == 0.0:
            vertices, other = rows.vertices[row], 2 if slot < 2 else 0
            first, second = as_index(vertices[other]), as_index(vertices[other + 1])
            if _meets_triangle_at(around, as_index(vertices[slot]), first, second):
                return True
    return False


@called
def is_repeat(law: Law, around: Surroundings, rows: Rows, row: int) -> bool:
    """It depends on the anchor alone, so a row that is woken late gets the same answer."""
    x = load_pair(around.anchor, rows.vertices, row)
    b = witness_weights(rows.split[row], x)
    if rows.split[row] == VERTEX_TRIANGLE:
        return _vertex_triangle_repeats(law, around, rows, row, b, combine(b, x))
    return _edge_edge_repeats(around, rows, row, b)


@inline
def hide_if_repeat(law: Law, around: Surroundings, rows: Rows, row: int) -> None:
    if rows.idle[row] == Idle.NO.value and is_repeat(law, around, rows, as_index(row)):
        rows.idle[row] = Idle.HIDDEN.value


def hide_repeats(law: Law, around: Surroundings, rows: Rows, team: Team) -> None:
    """Hide those among copied rows, some of which were asleep and so were never looked at."""
    if law.hides_repeats:
        team.run(len(rows.keys), _hide_repeats, law, around, rows)


@team_kernel
def _hide_repeats(me: Member, law: Law, around: Surroundings, rows: Rows) -> None:
    for first in parts(me, len(rows.keys), ROWS):
        for row in part(first, len(rows.keys), ROWS):
            hide_if_repeat(law, around, rows, row)
