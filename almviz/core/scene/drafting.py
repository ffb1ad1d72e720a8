"""Changing the bodies of a scene's tables. Each function returns new tables."""

import copy
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from almviz.core.meshes.formats import is_mesh
from almviz.core.scene.bodies import body_mesh, read_body
from almviz.core.scene.keys import BODY_KEYS, SCENE_KEYS, Table
from almviz.core.scene.scene import Scene
from almviz.core.scene.switch_text import solver_table
from almviz.record.errors import InputError
from almviz.solver.arrays import Floats, Ints
from almviz.solver.geometry.turning import turned
from almviz.solver.settings.switches import Settings

_OF_A_MATERIAL = ("density", "vertex_mass", "stretch_stiffness", "area_stiffness", "bend_stiffness")


def why_not_drafted(scene: Scene) -> str:
    if scene.recipe is None:
        return "This run's scene is fixed, as it was recorded."
    return "This scene starts in mid-run, from a state of its bodies." * bool(scene.resumed)


def draft_of(scene: Scene, settings: Settings) -> Table:
    """A scene's tables with these switches. They name meshes so that they open in any folder."""
    if reason := why_not_drafted(scene):
        raise InputError(reason)
    assert scene.recipe
    document = copy.deepcopy(scene.recipe.document)
    if settings != scene.settings:
        document["solver"] = solver_table(settings)
    if is_mesh(scene.source):  # These were chosen for the mesh alone, and auto suits any bodies.
        del document["look_for"]
        for name in ("margin", "gap"):
            if settings.value(name) == scene.settings.value(name):
                document["solver"].pop(name, None)
    for body in document["body"]:
        if "mesh" in body:
            body["mesh"] = str(scene.recipe.files[body["mesh"]])
    return document


def gravity_in(document: Table) -> tuple[float, ...]:
    return tuple(document.get("gravity", SCENE_KEYS["gravity"].default))


def vector_of(body: Table, name: str) -> Floats:
    """(3,) a body's position, rotation or scale."""
    return np.array(BODY_KEYS[name].domain.check(body.get(name, BODY_KEYS[name].default)), float)


def tidy(values: Iterable[float], size: float) -> list[float]:
    """Round numbers to a ten-thousandth of `size`, so that a file stays readable."""
    digits = 4 - int(np.floor(np.log10(size)))
    return [round(float(value), digits) + 0.0 for value in values]


def with_keys(document: Table, number: int, **keys: object) -> Table:
    """Set keys of a body. One that is None, or at its default, is left out."""
    document = copy.deepcopy(document)
    body = document["body"][number]
    for name, value in keys.items():
        body[name] = value
        if value is None or (name in BODY_KEYS and np.array_equal(value, BODY_KEYS[name].default)):  # type: ignore[arg-type]
            del body[name]
    return document


def with_material(document: Table, number: int, name: str) -> Table:
    return with_keys(document, number, material=name, **dict.fromkeys(_OF_A_MATERIAL))


def without_body(document: Table, number: int) -> Table:
    if len(document["body"]) == 1:
        raise InputError("A scene needs a body. Add another before you remove this one.")
    return document | {"body": [b for k, b in enumerate(document["body"]) if k != number]}


def with_pins(document: Table, number: int, vertices: Ints, *, is_pinned: bool) -> Table:
    """Pin or free some of a body's own vertices. Its key names them as they were before welding."""
    spec = read_body(document["body"][number])
    numbers = body_mesh(spec, Path(), gravity_in(document)).numbers
    pins = [pin for pin in spec["pin"] if numbers[pin] not in vertices]
    if is_pinned:
        pins += np.unique(numbers, return_index=True)[1][vertices].tolist()
    return with_keys(document, number, pin=sorted(pins) or None)


def axes_of(rotation: Floats) -> Floats:
    """(3, 3) where a rotation in degrees takes x, y and z, as rows."""
    return turned(np.eye(3), rotation)


def _degrees_of(axes: Floats) -> Floats:
    """The rotation that `axes_of` takes. When the turn about y is a right angle, z gets none."""
    level = np.hypot(axes[0, 0], axes[0, 1])
    about_x, about_z = np.arctan2(axes[1, 2], axes[2, 2]), np.arctan2(axes[0, 1], axes[0, 0])
    if level < 1e-7:
        about_x, about_z = np.arctan2(-axes[2, 1], axes[1, 1]), 0.0
    return np.degrees([about_x, np.arctan2(-axes[0, 2], level), about_z])


class Motion(NamedTuple):
    """A body is stretched along its own axes, turned about its centre, and then shifted."""

    centre: Floats
    axes: Floats  # (3, 3) its own, as rows
    stretch: Floats = np.ones(3)
    turn: Floats = np.eye(3)  # where it takes x, y and z, as rows
    shift: Floats = np.zeros(3)

    def of(self, points: Floats) -> Floats:
        stretched = (points - self.centre) @ self.axes.T * self.stretch @ self.axes
        return stretched @ self.turn + self.centre + self.shift


def at_rest(scene: Scene, number: int) -> Motion:
    """The motion that leaves a body of a scene file as it is."""
    assert scene.recipe
    rotation = vector_of(scene.recipe.document["body"][number], "rotation")
    return Motion(scene.cloth.rest[scene.cloth.body == number].mean(axis=0), axes_of(rotation))


def with_motion(document: Table, number: int, motion: Motion, size: float) -> Table:
    """`size` is the body's, m."""
    body = document["body"][number]
    scale = [float(f"{part:.4g}") for part in vector_of(body, "scale") * motion.stretch]
    keys: Table = {"position": tidy(motion.of(vector_of(body, "position")), size)}
    if (motion.stretch != 1.0).any():
        keys["scale"] = scale if len(set(scale)) > 1 else None if scale[0] == 1.0 else scale[0]
    if not np.array_equal(motion.turn, np.eye(3)):
        keys["rotation"] = tidy(_degrees_of(motion.axes @ motion.turn), 10.0)
    document = with_keys(document, number, **keys)
    drives = document["body"][number].get("drive", [])
    for drive in drives if isinstance(drives, list) else [drives]:
        if "pivot" in drive:
            drive["pivot"] = tidy(motion.of(np.array(drive["pivot"])), size)
    return document
