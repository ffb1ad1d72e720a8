"""Normals for smooth shading, which keep the sharp edges of a box sharp."""

import numpy as np

from almviz.solver.arrays import Floats, Ints

_SHARP = np.cos(np.radians(40.0))  # between a face and the mean of those around its corner


def _face_normals(points: Floats, triangles: Ints) -> Floats:
    """(3, T), each twice as long as its triangle is large."""
    a, b, c = (points.T.take(corner, axis=1) for corner in triangles.T)
    u, v = b - a, c - a
    return u[[1, 2, 0]] * v[[2, 0, 1]] - u[[2, 0, 1]] * v[[1, 2, 0]]


def _unit(vectors: Floats) -> Floats:
    lengths = np.sqrt((vectors * vectors).sum(axis=0))
    return vectors / np.where(lengths > 0.0, lengths, 1.0)


@np.errstate(all="ignore")
def point_normals(points: Floats, triangles: Ints) -> Floats:
    """(N, 3) the mean of the normals of the triangles at each point, weighted by their areas."""
    corners, faces = triangles.T.ravel(), _face_normals(points, triangles)
    sums = [np.bincount(corners, np.tile(part, 3), len(points)) for part in faces]
    return _unit(np.array(sums)).T


@np.errstate(all="ignore")
def split_at_creases(points: Floats, triangles: Ints) -> tuple[Ints, Ints]:
    """Give each corner at a crease a point of its own, so that it is shaded as its face is.

    Returns the vertex that each new point stands for, and the triangles by the new numbers.
    """
    faces = _unit(_face_normals(points, triangles)).T
    agreement = np.einsum("tca,ta->tc", point_normals(points, triangles)[triangles], faces)
    is_creased = np.isin(triangles, triangles[agreement < _SHARP])
    own_keys = len(points) + np.arange(triangles.size).reshape(-1, 3)
    _, firsts, numbers = np.unique(
        np.where(is_creased, own_keys, triangles), return_index=True, return_inverse=True
    )
    return triangles.ravel()[firsts], numbers.reshape(-1, 3)
