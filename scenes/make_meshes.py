"""Makes the bundled scenes' meshes. Run `python -m scenes.make_meshes` to write them again."""

from pathlib import Path

import numpy as np

from almviz.core.meshes import primitives
from almviz.core.meshes.writing import obj_lines
from almviz.solver.arrays import Floats, Ints

_BAG_SIZE, _BAG_CELLS = (0.25, 0.12, 0.30), (10, 4, 12)
_FOLD_DEPTH = 0.025  # Each side is folded inward by this much, in m.
_FOLD_HEIGHT = 0.075  # The fold reaches its full depth this far above the bottom, in m.
_OVAL = 0.8  # The skirt and its form are this deep for their width.


def _box(cells: tuple[int, int, int], size: tuple[float, ...], *, lid: bool) -> tuple[Floats, Ints]:
    points, triangles, _ = primitives.block(cells, size)
    if not lid:
        triangles = triangles[(points[triangles, 2] < points[:, 2].max()).any(axis=1)]
    used, numbers = np.unique(triangles, return_inverse=True)
    return points[used], numbers.reshape(-1, 3)


def bag() -> tuple[Floats, Ints]:
    """Return an open bag with its bottom at z = 0. Its last 28 vertices are the rim."""
    points, triangles = _box(_BAG_CELLS, _BAG_SIZE, lid=False)
    x, y, z = points.T
    z += _BAG_SIZE[2] / 2
    crease = 1 - np.abs(y) / (_BAG_SIZE[1] / 2)
    x -= np.sign(x) * _FOLD_DEPTH * crease * np.minimum(z / _FOLD_HEIGHT, 1)
    return points, triangles


def sphere() -> tuple[Floats, Ints]:
    """Return a sphere of radius 1, made from a cube whose cells are spread evenly by angle."""
    points, triangles = _box((8, 8, 8), (2, 2, 2), lid=True)
    points = np.tan(points * np.pi / 4)
    return points / np.linalg.norm(points, axis=1, keepdims=True), triangles


def triangle() -> tuple[Floats, Ints]:
    """Return a level, equilateral triangle whose edges are 1 m from its centre."""
    angles = np.radians([90, 210, 330])
    return 2 * np.c_[np.cos(angles), np.sin(angles), np.zeros(3)], np.array([[0, 1, 2]])


def _turned(radii: Floats, heights: Floats, around: int) -> tuple[Floats, Ints]:
    """Return a tube through these rings, from the bottom up, with its triangles facing out."""
    angles = np.linspace(0.0, 2.0 * np.pi, around + 1)
    _, triangles = primitives.grid((around, len(heights) - 1), 1.0, "alternating")
    ring, place = np.divmod(triangles, around + 1)
    x, y = (radii[:, None] * wave(angles[:-1]) for wave in (np.cos, np.sin))
    points = np.column_stack([x.ravel(), _OVAL * y.ravel(), np.repeat(heights, around)])
    return points, ring * around + place % around


def skirt() -> tuple[Floats, Ints]:
    """Return a wide cone whose waist is at z = 0. Its rings are closer where it is narrower."""
    radii = np.geomspace(0.55, 0.135, 13)
    return _turned(radii, 0.55 * (radii[-1] - radii), 48)


def form() -> tuple[Floats, Ints]:
    """Return a closed dress form, from the knees to the ribs."""
    heights = np.array([0.4, 0.4, 0.6, 0.75, 0.82, 0.88, 0.94, 1.0, 1.06, 1.14, 1.2, 1.2])
    radii = np.array([0.0, 0.12, 0.15, 0.178, 0.18, 0.168, 0.145, 0.122, 0.118, 0.128, 0.138, 0.0])
    points, triangles = _turned(radii, heights, 24)
    points, numbers = np.unique(points.round(7) + 0.0, axis=0, return_inverse=True)
    triangles = numbers[triangles]
    return points, triangles[primitives.triangle_areas(points, triangles) > 0.0]


def texts() -> dict[str, str]:
    """Return the text of each OBJ file by its name."""
    meshes = {"bag.obj": bag(), "sphere.obj": sphere(), "triangle.obj": triangle()}
    meshes |= {"skirt.obj": skirt(), "form.obj": form()}
    return {
        name: "# Written by make_meshes.py\n" + "".join(obj_lines(points.round(7) + 0.0, triangles))
        for name, (points, triangles) in meshes.items()
    }


if __name__ == "__main__":
    for name, text in texts().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
