"""Finds edges that pass through triangles. Rows miss these, as all their pairs may be far apart."""

from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.geometry.nearest import OVERLAPPING
from almviz.solver.geometry.tree import (
    Tree,
    box_of,
    can_move,
    first_leaf_quad,
    fit,
    leaves_near,
    moving_lanes,
    new_boxes,
    new_queues,
    used_lanes,
)
from almviz.solver.geometry.worlds import share_a_world
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import as_index, inline
from almviz.solver.parallel.jobs import team_kernel
from almviz.solver.parallel.lanes import ALL_LANES, WIDTH, bits_of
from almviz.solver.parallel.member import Member, barrier, take
from almviz.solver.parallel.records import by_reference
from almviz.solver.parallel.team import SOLO, Team
from almviz.solver.setup.model import Model
from almviz.solver.vectors import Vector, cross, dot, load, points_at, sub

# An end that is nearer to the triangle's plane than this share of the edge only touches it.
_GRAZING = 1e-9
_TESTS_PER_EDGE, _LEAST_TESTS = 100, 1_000_000  # An edge of a smooth sheet takes about 15.
_WORK_PER_EDGE = 2  # of the search around one, in rows


class Crossings(NamedTuple):
    """The edges that pass through a triangle, with one such triangle for each."""

    edges: Ints  # (N, 2) vertices
    triangles: Ints  # (N, 3) vertices
    points: Floats  # (N, 3) m
    is_complete: bool  # False if the mesh is so tangled that the search gave up counting


@by_reference
class _Search(NamedTuple):
    pose: Floats
    edges: Tree
    triangles: Tree
    edge_boxes: Floats
    triangle_boxes: Floats
    world: Ints
    is_rigid: Flags  # Rigid shapes may overlap each other.
    most_tests: int
    leaves: Ints  # a line for each member
    tests: Ints  # how many each member has made
    crossed: Ints  # (E,) a triangle, or −1
    along: Floats  # (E,) the share of the edge at which it does


def find_crossings(model: Model, pose: Floats, team: Team = SOLO) -> Crossings:
    """In an exploded mesh every edge is near every triangle, so the work is bounded.

    The search gives up only once it has found a crossing, so "none" is always true.
    """
    edges, triangles = model.edge_tree.primitives, model.triangle_tree
    crossed, along = np.full(len(edges), -1), np.zeros(len(edges))
    members = team.size_for(work := _WORK_PER_EDGE * len(edges))
    search = _Search(
        pose=pose,
        edges=model.edge_tree,
        triangles=triangles,
        edge_boxes=new_boxes(model.edge_tree),
        triangle_boxes=new_boxes(triangles),
        world=model.world,
        is_rigid=model.is_rigid,
        most_tests=max(_TESTS_PER_EDGE * len(edges), _LEAST_TESTS),
        leaves=new_queues(triangles, members),
        tests=np.zeros(members, np.int64),
        crossed=crossed,
        along=along,
    )
    is_complete = team.run(work, _cross, search)
    found = (crossed >= 0).nonzero()[0]
    if members > 1 and len(found) and search.tests.sum() > search.most_tests:
        return find_crossings(model, pose)  # Where it gives up must not depend on the threads.
    first, second = pose.take(edges[found, 0], axis=0), pose.take(edges[found, 1], axis=0)
    points = first + along[found, None] * (second - first)
    return Crossings(edges[found], triangles.primitives[crossed[found]], points, is_complete)


@team_kernel
def _cross(me: Member, search: _Search) -> bool:
    """Says whether this member has done all its work."""
    edges, tree, boxes, pose = search.edges, search.triangles, search.triangle_boxes, search.pose
    if me.rank == 0:
        fit(edges, pose, search.edge_boxes)
    if me.rank == me.size - 1:
        fit(tree, pose, boxes)
    barrier(me)
    tests, has_crossed, out, number = 0, False, search.leaves[me.rank], as_index(-1)
    while True:
        number = take(me, len(edges.quads), number)
        if number == len(edges.quads) or (has_crossed and tests > search.most_tests):
            search.tests[me.rank] = tests
            return number == len(edges.quads)
        quad, moving = first_leaf_quad(edges) + number, moving_lanes(edges, number)
        box, used = box_of(search.edge_boxes, quad), used_lanes(edges, number)
        near = out[leaves_near(tree, boxes, box, OVERLAPPING, moving == 0, as_index(0), out)]
        p, q = points_at(pose, edges.quads, number, 0), points_at(pose, edges.quads, number, 1)
        tests += len(near)
        for entry in near:
            leaf = as_index(entry)
            if leaf >= len(tree.order):
                continue
            bits = used & (moving | ALL_LANES * can_move(tree, leaf))
            bits &= _straddling(tree, leaf, pose, p, q)
            for lane in range(WIDTH * (bits > 0)):
                if bits >> lane & 1 and _pierces(search, WIDTH * number + lane, leaf):
                    used, has_crossed = used & ~(1 << lane), True


@formula
def _straddling(tree: Tree, leaf: int, pose: Floats, p: Vector, q: Vector) -> int:
    """A bit for each edge pq whose ends are on either side of a triangle's plane."""
    a, b, c = (sub(load(pose, tree.leaves[leaf, corner]), p) for corner in range(3))
    segment = sub(q, p)
    normal = cross(sub(b, a), sub(c, a))
    before, after = dot(normal, a), dot(normal, sub(a, segment))
    graze = _GRAZING * _GRAZING * dot(normal, normal) * dot(segment, segment)
    return bits_of((before * after < 0.0) & (before * before > graze) & (after * after > graze))


@inline
def _pierces(search: _Search, edge: int, leaf: int) -> bool:
    """Note it if the edge in one leaf, which straddles the triangle in another, goes through it."""
    i, j = search.edges.leaves[edge]
    k, m, n = search.triangles.leaves[leaf]
    if k in (i, j) or m in (i, j) or n in (i, j):
        return False
    if (search.is_rigid[i] and search.is_rigid[k]) or not share_a_world(search.world, i, k):
        return False
    pose, p = search.pose, load(search.pose, i)
    a, b, c = sub(load(pose, k), p), sub(load(pose, m), p), sub(load(pose, n), p)
    segment, normal = sub(load(pose, j), p), cross(sub(b, a), sub(c, a))
    turns = (dot(segment, cross(a, b)), dot(segment, cross(b, c)), dot(segment, cross(c, a)))
    if not (min(turns) >= 0.0 or max(turns) <= 0.0):
        return False
    number = search.edges.order[edge]
    search.crossed[number] = search.triangles.order[leaf]
    search.along[number] = dot(normal, a) / dot(normal, segment)
    return True
