"""The floor of a scene, on which the grid and the shadows lie."""

import functools
from typing import NamedTuple

import numpy as np

from almviz.core.base.number_text import round_up
from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Floats

_CELLS = 10  # across the scene, at most
_FLAT = 1e-6  # of its size
_LEAST_UPRIGHT = 0.5  # the cosine of the steepest slope that counts as a floor


class Floor(NamedTuple):
    """Its places are along its own axes, in m."""

    axes: Floats  # (3, 3) two directions in it, and then its upward normal
    level: float
    low: Floats  # (2,) one corner of the grid
    high: Floats
    cell: float
    body: int | None  # the flat, fixed body that it lies on, if there is one
    extent: Floats | None  # (2, 2) that body's corners

    def under(self, positions: Floats) -> "Floor":
        """With no body to lie on, it sinks by whole cells to stay below everything."""
        if self.body is not None:
            return self
        depth = max(self.level - float((positions @ self.axes[2]).min()), 0.0)
        return self._replace(level=self.level - self.cell * np.ceil(depth / self.cell))

    def lines(self, lift: float) -> Floats:
        """(N, 2, 3) the grid, `lift` m above the floor."""
        ends = []
        for along in (0, 1):
            places = np.arange(self.low[along], self.high[along] + 0.5 * self.cell, self.cell)
            lines = np.full((len(places), 2, 3), self.level + lift)
            lines[:, :, along] = places[:, None]
            lines[:, :, 1 - along] = self.low[1 - along], self.high[1 - along]
            ends.append(lines)
        return np.concatenate(ends) @ self.axes


def _plane_of(scene: Scene, body: int) -> Floats | None:
    """The axes of a body that is flat, faces up, and has all that moves above it."""
    points, up = scene.start[scene.cloth.body == body], scene.axes[2]
    centred = points - points.mean(axis=0)
    normal = np.linalg.eigh(centred.T @ centred)[1][:, 0]
    normal *= np.sign(normal @ up)
    slack = _FLAT * np.abs(centred).max()
    if normal @ up < _LEAST_UPRIGHT or np.abs(centred @ normal).max() > slack:
        return None
    if ((scene.moving_points(scene.start) - points[0]) @ normal).min() < -slack:
        return None
    first = scene.axes[0] - (scene.axes[0] @ normal) * normal
    first /= np.linalg.norm(first)
    return np.array([first, np.cross(normal, first), normal])


@functools.lru_cache(maxsize=12)  # A comparison draws up to nine scenes.
def floor_of(scene: Scene) -> Floor:
    """The widest flat, fixed body under the scene; or else a level plane at its lowest point."""
    fixed = [number for number, body in enumerate(scene.bodies) if body.fixed and body.triangles]
    sizes = {k: np.ptp(scene.start[scene.cloth.body == k], axis=0).max() for k in fixed[:100]}
    planes = ((k, _plane_of(scene, k)) for k in sorted(sizes, key=lambda k: -sizes[k]))
    body, axes = next(((k, own) for k, own in planes if own is not None), (None, scene.axes))
    places, extent = scene.landmarks @ axes.T, None
    level = float(places[:, 2].min())
    if body is not None:
        own = scene.start[scene.cloth.body == body] @ axes.T
        level, extent = float(own[0, 2]), np.array([own.min(axis=0), own.max(axis=0)])[:, :2]
    size = float(np.ptp(places, axis=0).max()) or 1.0
    cell, middle = round_up(size / _CELLS), 0.5 * (places.min(axis=0) + places.max(axis=0))[:2]
    low, high = (cell * np.round((middle + side * 0.8 * size) / cell) for side in (-1, 1))
    return Floor(axes, level, low, high, cell, body, extent)
