"""Builds the rest shapes of grids, blocks and colliders, and places and measures any body."""

import math

import numpy as np

from almviz.record.numbering import edges_of
from almviz.solver.arrays import Floats, Ints
from almviz.solver.geometry.turning import turned

_ROUND_CELLS, _MOST_RINGS = 8, 100


def grid(cells: tuple[int, int], cell: float, diagonal: str) -> tuple[Floats, Ints]:
    """Return the points and triangles of a level sheet centred on the origin, x running fastest."""
    x, y = np.meshgrid(*((np.arange(count + 1) - count / 2) * cell for count in cells))
    points = np.column_stack([x.ravel(), y.ravel(), np.zeros(x.size)])
    column, row = (index.ravel() for index in np.meshgrid(*map(np.arange, cells)))
    n = cells[0] + 1
    standard = np.array([[0, 1, n], [1, n + 1, n]])
    flipped = np.array([[0, 1, n + 1], [0, n + 1, n]])
    flip = (row + column) % 2 == 1 if diagonal == "alternating" else diagonal == "flipped"
    cuts = np.where(np.reshape(flip, (-1, 1, 1)), flipped, standard)
    return points, ((row * n + column)[:, None, None] + cuts).reshape(-1, 3)


def block(cells: tuple[int, int, int], size: tuple[float, ...]) -> tuple[Floats, Ints, Ints]:
    """Return the points, surface triangles and tetrahedra of a box centred on the origin.

    The points are numbered with x running fastest. Each cell has five tetrahedra, mirrored from
    one cell to the next so that their faces match.
    """
    counts = np.array(cells)
    lattice = np.indices(counts[::-1] + 1).reshape(3, -1).T[:, ::-1]
    origins = lattice[(lattice < counts).all(axis=1)]
    strides = np.cumprod([1, *(counts[:2] + 1)])
    # A cell's corner is numbered by the three bits z, y, x. The middle tetrahedron comes first.
    cut = np.array([[0, 3, 5, 6], [1, 0, 3, 5], [2, 0, 6, 3], [4, 0, 5, 6], [7, 3, 6, 5]])
    steps = ((np.stack([cut, cut ^ 1])[..., None] >> np.arange(3)) & 1) @ strides
    tetrahedra = ((origins @ strides)[:, None, None] + steps[origins.sum(axis=1) % 2]).reshape(
        -1, 4
    )

    sides = []
    for axis in range(3):
        for end, outward in ((0, -1), (counts[axis], 1)):
            is_on_side = (lattice[:, axis] == end)[tetrahedra]
            has_face = is_on_side.sum(axis=1) == 3
            faces = tetrahedra[has_face][is_on_side[has_face]].reshape(-1, 3)
            a, b, c = lattice[faces.T]
            is_inward = np.cross(b - a, c - a)[:, axis] * outward < 0
            sides.append(np.where(is_inward[:, None], faces[:, ::-1], faces))
    return (lattice / counts - 0.5) * size, np.concatenate(sides), tetrahedra


def box(size: tuple[float, ...]) -> tuple[Floats, Ints]:
    """Return the surface of a box centred on the origin."""
    return block((1, 1, 1), size)[:2]


def capsule(radius: float, length: float = 0.0) -> tuple[Floats, Ints]:
    """Return a capsule along z, centred on the origin. With no length it is a sphere.

    It is the surface of a cube whose cells are spread evenly by angle, so it has no poles.
    """
    half, straight = _ROUND_CELLS // 2, math.ceil(min(length / radius * 2.0, _MOST_RINGS))
    cells = (_ROUND_CELLS, _ROUND_CELLS, _ROUND_CELLS + straight)
    lattice, triangles, _ = block(cells, cells)
    used, numbers = np.unique(triangles, return_inverse=True)
    along = np.outer(lattice[used, 2].clip(-straight / 2, straight / 2), [0.0, 0.0, 1.0])
    on_cube = np.tan((lattice[used] - along) / half * np.pi / 4)
    points = radius * on_cube / np.linalg.norm(on_cube, axis=1, keepdims=True)
    return points + along * length / max(straight, 1), numbers.reshape(-1, 3)


def place(points: Floats, scale: Floats, rotation: Floats, position: Floats) -> Floats:
    """Scale, rotate by degrees about x, then y, then z, and move."""
    return turned(points * scale, rotation) + position


def triangle_areas(points: Floats, triangles: Ints) -> Floats:
    a, b, c = points[triangles.T]
    areas: Floats = 0.5 * np.linalg.norm(np.cross(b - a, c - a), axis=1)
    return areas


def median_edge(points: Floats, triangles: Ints) -> float:
    return float(np.median(np.linalg.norm(np.subtract(*points[edges_of(triangles).T]), axis=1)))


def volumes(points: Floats, tetrahedra: Ints) -> Floats:
    a, b, c, d = points[tetrahedra.T]
    return np.abs((np.cross(b - a, c - a) * (d - a)).sum(axis=1)) / 6


def lumped(elements: Ints, sizes: Floats, vertex_count: int) -> Floats:
    """Share each element's area or volume equally among its corners, and sum for each vertex."""
    corners = elements.shape[1]
    return np.bincount(elements.ravel(), np.repeat(sizes / corners, corners), vertex_count).astype(
        float
    )
