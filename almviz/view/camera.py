"""Camera presets. Every distance follows the scene, so that any scale looks the same."""

import math
from collections.abc import Callable
from enum import StrEnum
from typing import Any

import numpy as np

from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Floats

VIEW_ANGLE = 28.0  # degrees, vertically
_FILL = (0.94, 0.72)  # of the view's width and height; the caption and legend take the rest


class Preset(StrEnum):
    OBLIQUE = "oblique"
    TOP = "top"
    SIDE = "side"


# Each pose is the direction towards the camera and the screen's up, in the scene's axes.
_POSES = {
    Preset.OBLIQUE: ((0.36, -0.80, 0.52), (0.0, 0.0, 1.0)),
    Preset.TOP: ((0.0, 0.0, 1.0), (0.0, 1.0, 0.0)),
    Preset.SIDE: ((0.0, -1.0, 0.0), (0.0, 0.0, 1.0)),
}
_SLOPE = math.tan(math.radians(VIEW_ANGLE / 2))


def apply_preset(camera: Any, preset: Preset, scene: Scene, points: Floats, aspect: float) -> None:
    """Frame `points` in a view `aspect` times as wide as it is high."""
    back, up = (np.array(vector) @ scene.axes for vector in _POSES[preset])
    back /= np.linalg.norm(back)
    right = np.cross(up, back)
    right /= np.linalg.norm(right)
    basis = np.array([right, np.cross(back, right), back])
    in_camera_axes = points @ basis.T
    middle = 0.5 * (in_camera_axes.min(axis=0) + in_camera_axes.max(axis=0))
    parallel = preset != Preset.OBLIQUE
    for _ in range(4):  # perspective shifts the middle of the picture; a few rounds find it
        local = in_camera_axes - middle
        reach = np.maximum(np.abs(local[:, 0]) / aspect / _FILL[0], np.abs(local[:, 1]) / _FILL[1])
        distance = float((reach / _SLOPE + local[:, 2]).max())
        if parallel:
            break
        projected = local[:, :2] * distance / (distance - local[:, 2:])
        middle[:2] += 0.5 * (projected.min(axis=0) + projected.max(axis=0))
    camera.SetViewAngle(VIEW_ANGLE)
    camera.SetParallelProjection(parallel)
    camera.SetParallelScale(float(reach.max()))
    camera.SetFocalPoint(*(middle @ basis))
    camera.SetPosition(*(middle @ basis + distance * back))
    camera.SetViewUp(*up)


def half_height(camera: Any) -> float:
    """From the focal point to the top of the view, m."""
    if camera.GetParallelProjection():
        return camera.GetParallelScale()
    return camera.GetDistance() * _SLOPE


def direction_to(camera: Any) -> Floats:
    return -np.array(camera.GetDirectionOfProjection())


def close_in(
    camera: Any, point: Floats, reach: float, back: Floats | None = None, up: Floats | None = None
) -> None:
    """Look at a point, with `reach` m from it to the view's top.

    `back` is the direction from it to the camera. That and `up` stay as they are, if not given.
    """
    back = direction_to(camera) if back is None else back
    camera.SetParallelScale(reach)
    camera.SetFocalPoint(*point)
    camera.SetPosition(*(point + back * reach / _SLOPE))
    if up is not None:
        camera.SetViewUp(*up)


def orbit(camera: Any, up: Floats, around: float, over: float) -> None:
    """Turn the camera as on a turntable, by degrees. It never rolls, and never turns over."""
    focus, view_up = np.array(camera.GetFocalPoint()), np.array(camera.GetViewUp())
    offset = np.array(camera.GetPosition()) - focus
    right = np.cross(view_up, offset)
    right /= np.linalg.norm(right)
    view_up = np.cross(offset, right) / np.linalg.norm(offset)
    elevation = math.degrees(math.atan2(offset @ up / np.linalg.norm(offset), view_up @ up))
    over = min(max(over, min(-90.0 - elevation, 0.0)), max(90.0 - elevation, 0.0))
    for axis, degrees in ((right, -over), (up, around)):
        offset, view_up = (_turned(vector, axis, degrees) for vector in (offset, view_up))
    camera.SetPosition(*(focus + offset))
    camera.SetViewUp(*view_up)


def _turned(vector: Floats, axis: Floats, degrees: float) -> Floats:
    """Rodrigues' formula."""
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return cosine * vector + sine * np.cross(axis, vector) + (1 - cosine) * (axis @ vector) * axis


def projection(camera: Any, size: tuple[int, int]) -> Callable[[Floats], Floats]:
    """Make a function that gives points (N, 3) in px from the top left; NaN if behind it."""
    matrix = camera.GetCompositeProjectionTransformMatrix(size[0] / max(size[1], 1), -1, 1)
    rows = np.array([[matrix.GetElement(row, column) for column in range(4)] for row in (0, 1, 3)])

    def project(points: Floats) -> Floats:
        x, y, depth = rows[:, :3] @ points.T + rows[:, 3:]
        depth = np.where(depth > 0.0, depth, np.nan)
        return 0.5 * np.column_stack([1.0 + x / depth, 1.0 - y / depth]) * size

    return project


def fit_clipping(camera: Any, centre: Floats, radius: float) -> None:
    """Keep a sphere between the near and far planes."""
    offset = centre - np.array(camera.GetPosition())
    depth = float(offset @ np.array(camera.GetDirectionOfProjection()))
    far = max(depth + radius, 2.0 * camera.GetDistance())
    near = depth - radius
    if not camera.GetParallelProjection():
        near = min(max(near, 0.02 * camera.GetDistance()), 0.5 * far)
    camera.SetClippingRange(near, far)
