"""Notices sizes and gravity that are unlikely to be in metres.

The manual's page on problems gives the reason for each threshold.
"""

import math
import weakref
from collections.abc import Iterator

import numpy as np

from almviz.core.base.number_text import quantity
from almviz.core.base.problem import Problem, ProblemKind
from almviz.core.meshes.formats import is_mesh
from almviz.core.scene.scene import Body, Scene
from almviz.record.schema import is_recording
from almviz.record.units import METRES_PER_UNIT
from almviz.solver.arrays import Floats

_LARGEST, _SMALLEST = 10.0, 0.002  # m
_EARTH = 9.81  # m/s²
_STRONG_GRAVITY = (100.0, 20_000.0)  # m/s²; from the Moon's in cm/s² to twice the Earth's in mm/s²

_found: weakref.WeakKeyDictionary[Scene, tuple[Problem, ...]] = weakref.WeakKeyDictionary()


def body_size(scene: Scene, body: Body) -> Floats:
    """Return its extents along x, y and z at rest, m. Vertices of no face do not count."""
    points = _surface_points(scene, body)
    return np.ptp(points, axis=0) if len(points) else np.zeros(3)


def _given_unit(scene: Scene) -> str | None:
    """Return the `unit` that was set on a bare mesh or a sequence."""
    pairs = (text.casefold().partition("=") for text in reversed(scene.overrides))
    return next((value for key, _, value in pairs if key in ("unit", "cloth.unit")), None)


@np.errstate(all="ignore")
def unit_problems(scene: Scene) -> tuple[Problem, ...]:
    """Return one problem or none. The window asks at every frame, so the answer is kept."""
    if scene not in _found:
        odd_size = None if scene.excerpt else next(_odd_sizes(scene), None)
        sentences = [*([odd_size[1]] if odd_size else []), *_odd_gravity(scene)]
        problem = Problem(
            kind=ProblemKind.UNITS,
            title="Unlikely units",
            text=" ".join([*sentences, _remedy(scene, odd_size[0] if odd_size else None)]),
            body=odd_size[0].name if odd_size else None,
        )
        _found[scene] = (problem,) if sentences else ()
    return _found[scene]


def scene_warnings(scene: Scene) -> list[str]:
    """List all that can be said against a scene without the solver."""
    return [*(problem.text for problem in unit_problems(scene)), *scene.warnings]


def _surface_points(scene: Scene, body: Body) -> Floats:
    own = slice(body.first_vertex, body.first_vertex + body.vertices)
    is_used = np.zeros(scene.vertex_count, np.bool_)
    is_used[scene.cloth.triangles] = True
    return scene.cloth.rest[own][is_used[own]]


def _table_of(scene: Scene, body: Body) -> dict[str, object]:
    """Return the body's keys as its scene file has them. A recording has none."""
    return scene.recipe.document["body"][scene.bodies.index(body)] if scene.recipe else {}


def _odd_sizes(scene: Scene) -> Iterator[tuple[Body, str]]:
    """Yield each body of an unlikely size, with a sentence. `unit = m` says that it is meant."""
    starts, rest = scene.first_vertices, scene.cloth.rest
    spans = (np.maximum.reduceat(rest, starts) - np.minimum.reduceat(rest, starts)).max(axis=1)
    has_free = np.logical_or.reduceat(scene.cloth.free, starts)
    is_suspect = spans >= _LARGEST
    if has_free.any() and spans[has_free].max() < _SMALLEST:
        is_suspect |= has_free
    for number in np.flatnonzero(is_suspect):
        body = scene.bodies[number]
        unit = _table_of(scene, body).get("unit") if scene.recipe else _given_unit(scene)
        if str(unit).casefold() == "m" or (scene.recipe and is_mesh(scene.source) and number):
            continue
        size = float(body_size(scene, body).max())
        said = f"Body '{body.name}' is {size:.3g} m across"
        if size < _SMALLEST and has_free[number]:
            yield body, f"{said}, which is very small for cloth."
        elif (size if has_free[number] else _thickness(scene, body)) >= _LARGEST:
            as_cm, as_mm = (quantity(size * METRES_PER_UNIT[each], "m") for each in ("cm", "mm"))
            others = "" if unit else f" From cm it would be {as_cm}, and from mm {as_mm}."
            yield body, f"{said}, which is unlikely.{others}"


def _thickness(scene: Scene, body: Body) -> float:
    """Return its extent along its thinnest direction. A floor may be as wide as it likes."""
    points = _surface_points(scene, body)
    points = (points - points.mean(axis=0)) / (scale := np.abs(points).max())
    return float(scale * np.ptp(points @ np.linalg.eigh(points.T @ points)[1][:, 0]))


def _odd_gravity(scene: Scene) -> Iterator[str]:
    gravity = math.hypot(*scene.cloth.gravity)
    if _STRONG_GRAVITY[0] <= gravity <= _STRONG_GRAVITY[1]:
        unit = "cm" if gravity < 300 * _EARTH else "mm"
        yield f"Gravity is {gravity:.4g} m/s², which looks like {unit}/s²."
    for unit in ("cm", "mm"):
        if math.isclose(gravity, _EARTH * METRES_PER_UNIT[unit], rel_tol=0.01):
            yield f"Gravity is {gravity:.3g} m/s², as if the Earth's had been read as {unit}/s²."


def _remedy(scene: Scene, body: Body | None) -> str:
    is_file_of_frames = scene.other_solver and not is_recording(scene.source)
    if scene.other_solver and not is_file_of_frames:
        return 'If the solver does not work in metres, give its recorder unit="cm" or "mm".'
    if body and (is_file_of_frames or is_mesh(scene.source)):
        return "Say which unit the file is in with --set unit=cm, mm or m."
    if body and "mesh" in _table_of(scene, body):
        return 'Say which unit its file is in with the body\'s key unit = "cm", "mm" or "m".'
    return "Give it in SI: unit converts only the lengths in a mesh file."
