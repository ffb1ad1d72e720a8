"""The parts of a scene, which are its connected surfaces, and the points that probe them."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from almviz.record.numbering import sides_of
from almviz.solver.arrays import Flags, Floats, Groups, Ints, group_by
from almviz.solver.geometry.nearest import Span
from almviz.solver.geometry.tree import Box, Tree, build_tree, fit, leaf_box, new_boxes
from almviz.solver.geometry.worlds import share_a_world
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import inline, kernel
from almviz.solver.parallel.lanes import greatest, least
from almviz.solver.parallel.records import by_reference
from almviz.solver.setup.model import Model
from almviz.solver.setup.pieces import lowest_connected
from almviz.solver.setup.topology import neighbours_of
from almviz.solver.vectors import Vector, add_scaled, load, store, sub

_LONG_EDGE = 1.5  # times a usual one of cloth. A grid's diagonals are shorter, and get no probes.
_SPARE_PROBES = 10_000  # on edges, beyond one for each vertex
_FLAT = 1.0 - 1e-9  # a cosine
WORK_PER_PROBE = 6  # of a search around one, in rows
_RUN = 64  # probes that a member takes at once


class Form(IntEnum):
    SHEET = 0  # It has two sides, and nothing may go from one to the other through it.
    SOLID = 1  # It is closed, and nothing may be in it.
    HALF_SPACE = 2  # an endless plane


SHEET, SOLID, HALF_SPACE = (form.value for form in Form)


@by_reference
class Parts(NamedTuple):
    """A probe is a point of a surface: a vertex, or a place on an edge that is long."""

    tree: Tree  # of all triangles, with each part's leaves together
    vertex_quads: Ints  # (Q, 1, WIDTH) vertices, by fours that are near each other at rest
    leaves: Ints  # (P + 1,) where each part's begin
    of_vertex: Ints  # (V,) or −1 for a vertex of no triangle
    first_vertex: Ints  # (P,)
    form: Ints  # (P,) Form
    body: Ints  # (P,)
    world: Ints  # (P,)
    edge: Floats  # (P,) m: the median of the shortest side of each triangle
    size: Floats  # (P,) m: the diagonal of its box at rest
    rims: Groups  # of each part, its border edges, as lines of `rim_ends`
    rim_ends: Ints  # (B, 2) vertices
    is_on_rim: Flags  # (V,)
    probes: Ints  # (P + 1,) where each part's begin
    probe_ends: Ints  # (N, 2) vertices; a vertex's probe has it twice
    probe_shares: Floats  # (N,) of the way from the first end to the second


@by_reference
class Posed(NamedTuple):
    """The parts in one frame."""

    parts: Parts
    pose: Floats  # (V, 3) m
    boxes: Floats  # of the tree
    bounds: Floats  # (2·P, 3) m: each part's least corner, and then its greatest
    free: Flags  # (V,)
    has_free: Flags  # (P,) A part with no free vertex is a collider.
    tolerance: Floats  # (P,) m that its vertices may sink into something


def _welded(model: Model, body: Ints) -> Ints:
    """The triangles, with held border vertices that lie in one place made one, as a box's may."""
    triangles = model.triangle_tree.primitives
    codes, counts = np.unique(sides_of(triangles)[0], return_counts=True)
    loose = np.unique(np.divmod(codes[counts == 1], 1 << 32))
    loose, same = loose[~model.free[loose]], np.arange(len(body))
    keys = np.column_stack([body[loose], model.world[loose], model.rest[loose] + 0.0])
    _, firsts, places = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    same[loose] = loose[firsts][places]
    return same[triangles]


def _medians(values: Floats, owners: Ints) -> Floats:
    counts = np.bincount(owners)
    return values[np.lexsort((values, owners))][np.cumsum(counts) - (counts + 1) // 2]


def _probed_edges(model: Model, welded: Ints) -> Ints:
    """Leave out the edges within a flat face that never moves. Its rim meets all that they do."""
    codes, firsts, places, counts = np.unique(
        sides_of(welded)[0], return_index=True, return_inverse=True, return_counts=True
    )
    a, b, c = model.rest[welded.T]
    normals = np.cross(b - a, c - a)
    normals = (normals / np.linalg.norm(normals, axis=1, keepdims=True)).repeat(3, axis=0)
    is_bent = np.bincount(places, ~((normals * normals[firsts[places]]).sum(axis=1) > _FLAT)) > 0
    edges = np.column_stack(np.divmod(codes, 1 << 32))
    return edges[is_bent | (counts != 2) | model.moving[edges].any(axis=1)]


def _probes(model: Model, edges: Ints, usual: float) -> tuple[Ints, Floats]:
    """Probes along long edges let a rod or a rim be seen to pass between two vertices.

    They are half a `usual` edge apart, so that one falls well within any strip of cloth.
    """
    lengths = np.linalg.norm(model.rest[edges[:, 0]] - model.rest[edges[:, 1]], axis=1)
    is_long = lengths > usual * np.where(model.free[edges].any(axis=1), _LONG_EDGE, 1.0)
    spacings = np.where(is_long & (usual > 0.0), 2.0 * lengths / usual, 0.0)
    spacings /= max(spacings.sum() / (len(model.rest) + _SPARE_PROBES), 1.0)
    counts, vertices = spacings.astype(np.int64), np.unique(edges)
    steps = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts) + 1
    ends = np.concatenate([np.column_stack([vertices, vertices]), edges.repeat(counts, axis=0)])
    return ends, np.concatenate([np.zeros(len(vertices)), steps / np.repeat(counts + 1, counts)])


@np.errstate(all="ignore")
def find_parts(model: Model, body: Ints) -> Parts:
    """Every closed part is a solid here. `body` is (V,)."""
    triangles, welded = model.triangle_tree.primitives, _welded(model, body)
    links = np.concatenate([welded[:, :2], welded[:, 1:]])
    lowest = lowest_connected(neighbours_of(links, len(body)))[welded[:, 0]]
    first_vertex, of_triangle = np.unique(lowest, return_inverse=True)
    of_vertex, count = np.full(len(body), -1), len(first_vertex)
    of_vertex[triangles] = of_triangle[:, None]
    codes, counts = np.unique(sides_of(welded)[0], return_counts=True)
    rim_ends = np.column_stack(np.divmod(codes[counts % 2 == 1], 1 << 32))
    rim_ends = rim_ends[rim_ends[:, 0] != rim_ends[:, 1]]
    rims = group_by(of_vertex[rim_ends[:, 0]], np.arange(len(rim_ends)), count)
    is_on_rim = np.zeros(len(body), np.bool_)
    is_on_rim[triangles] = np.isin(welded, rim_ends)
    form = np.where(np.diff(rims.offsets) > 0, SHEET, SOLID)
    for shape in model.shapes:
        if shape.terms["is_endless"]:
            form[of_vertex[shape.vertices]] = HALF_SPACE
    sides = model.rest_triangles - np.roll(model.rest_triangles, 1, axis=1)
    edge = _medians(np.linalg.norm(sides, axis=2).min(axis=1), of_triangle)
    has_free = np.bincount(of_triangle, model.free[triangles].any(axis=1)) > 0
    edges = _probed_edges(model, welded)
    edges = edges[form[of_vertex[edges[:, 0]]] != HALF_SPACE]
    ends, shares = _probes(model, edges, edge[has_free].min(initial=math.inf))
    probes = group_by(of_vertex[ends[:, 0]], np.arange(len(ends)), count)
    tree = model.triangle_tree
    if (np.diff(of_triangle[tree.order]) < 0).any():
        tree = build_tree(triangles, model.rest, of_vertex, model.moving)
    leaves, corners = np.r_[0, np.cumsum(np.bincount(of_triangle))], model.rest[tree.leaves.ravel()]
    low, high = (each.reduceat(corners, 3 * leaves[:-1]) for each in (np.minimum, np.maximum))
    return Parts(
        tree=tree,
        vertex_quads=model.vertex_tree.quads,
        leaves=leaves,
        of_vertex=of_vertex,
        first_vertex=first_vertex,
        form=form,
        body=body[first_vertex].astype(np.int64),
        world=model.world[first_vertex],
        edge=edge,
        size=np.linalg.norm(high - low, axis=1),
        rims=rims,
        rim_ends=np.ascontiguousarray(rim_ends),
        is_on_rim=is_on_rim,
        probes=probes.offsets,
        probe_ends=ends[probes.items],
        probe_shares=shares[probes.items],
    )


def posed(parts: Parts, pose: Floats, free: Flags, tolerance: Floats) -> Posed:
    count = len(parts.form)
    own = np.array(pose, order="C"), new_boxes(parts.tree), np.empty((2 * count, 3))
    result = Posed(parts, *own, np.array(free), np.zeros(count, np.bool_), tolerance)
    _fit_parts(result)
    return result


@kernel
def _fit_parts(now: Posed) -> None:
    parts = now.parts
    fit(parts.tree, now.pose, now.boxes)
    for part in range(len(parts.form)):
        box = leaf_box(parts.tree, now.boxes, parts.leaves[part])
        for leaf in range(parts.leaves[part], parts.leaves[part + 1]):
            box = around(box, leaf_box(parts.tree, now.boxes, leaf))
        store(now.bounds, 2 * part, box[0])
        store(now.bounds, 2 * part + 1, box[1])
    for vertex in range(len(now.free)):
        if now.free[vertex] and parts.of_vertex[vertex] >= 0:
            now.has_free[parts.of_vertex[vertex]] = True


@formula
def around(first: Box, second: Box) -> Box:
    x, y, z = map(least, first[0], second[0])
    high_x, high_y, high_z = map(greatest, first[1], second[1])
    return (x, y, z), (high_x, high_y, high_z)


@formula
def are_within(first: Box, second: Box, reach: float) -> bool:
    above, below = sub(first[0], second[1]), sub(second[0], first[1])
    return greatest(*above, *below) <= reach


@formula
def bounds_of(now: Posed, part: int) -> Box:
    return load(now.bounds, 2 * part), load(now.bounds, 2 * part + 1)


@formula
def span_of(parts: Parts, part: int) -> Span:
    return parts.leaves[part], parts.leaves[part + 1]


@formula
def probe_at(parts: Parts, pose: Floats, probe: int) -> Vector:
    first, second = (load(pose, parts.probe_ends[probe, end]) for end in range(2))
    return add_scaled(first, parts.probe_shares[probe], sub(second, first))


@inline
def runs_of_probes(parts: Parts, part: int) -> int:
    return int((parts.probes[part + 1] - parts.probes[part] + _RUN - 1) // _RUN)


@inline
def probes_in_run(parts: Parts, part: int, run: int) -> range:
    first = parts.probes[part] + _RUN * run
    return range(first, min(first + _RUN, parts.probes[part + 1]))


@inline
def can_meet(now: Posed, part: int, other: int) -> bool:
    """Two colliders may overlap: nothing in a solver keeps them apart."""
    is_free = now.has_free[part] or now.has_free[other]
    return is_free and share_a_world(now.parts.world, part, other)


@inline
def is_probing(now: Posed, part: int, probe: int) -> bool:
    """A pin may be in the thing that it is pinned to."""
    ends = now.parts.probe_ends
    return not now.has_free[part] or (now.free[ends[probe, 0]] and now.free[ends[probe, 1]])
