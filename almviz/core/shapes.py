"""A body's rest shape and its placement."""

import numpy as np

from solver.arrays import Floats, Ints


def grid(cells: tuple[int, int], cell: float, diagonal: str) -> tuple[Floats, Ints]:
    """A level sheet centred on the origin, x running fastest."""
    x, y = np.meshgrid(*((np.arange(count + 1) - count / 2) * cell for count in cells))
    points = np.column_stack([x.ravel(), y.ravel(), np.zeros(x.size)])
    column, row = (index.ravel() for index in np.meshgrid(*map(np.arange, cells)))
    n = cells[0] + 1
    standard = np.array([[0, 1, n], [1, n + 1, n]])
    flipped = np.array([[0, 1, n + 1], [0, n + 1, n]])
    flip = (row + column) % 2 == 1 if diagonal == "alternating" else diagonal == "flipped"
    cuts = np.where(np.reshape(flip, (-1, 1, 1)), flipped, standard)
    return points, ((row * n + column)[:, None, None] + cuts).reshape(-1, 3)


def place(points: Floats, scale: Floats, rotation: Floats, position: Floats) -> Floats:
    """Scale, rotate by degrees about x, then y, then z, and move."""
    points = points * scale
    for axis, angle in enumerate(np.radians(rotation)):
        u, v = (axis + 1) % 3, (axis + 2) % 3
        cos, sin = np.cos(angle), np.sin(angle)
        first, second = points[:, u].copy(), points[:, v].copy()
        points[:, u], points[:, v] = cos * first - sin * second, sin * first + cos * second
    return points + position


def triangle_areas(points: Floats, triangles: Ints) -> Floats:
    a, b, c = points[triangles.T]
    areas: Floats = 0.5 * np.linalg.norm(np.cross(b - a, c - a), axis=1)
    return areas
