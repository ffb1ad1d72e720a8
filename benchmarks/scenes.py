"""The scenes that are timed."""

import contextlib
import dataclasses
import importlib.util
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from almviz.core.scene.builder import build_scene, normalise
from almviz.core.scene.file import load_scene
from almviz.core.scene.scene import Scene

_CELL = 0.05  # m
_COTTON = {"density": 0.15, "stretch_stiffness": 1000.0, "bend_stiffness": 1e-4}


def _sheet(name: str, cells: int, **keys: object) -> dict[str, object]:
    grid = {"cells": [cells, cells], "cell": _CELL}
    return {"name": name, "grid": grid, "vertex_mass": 0.02, **keys}


_STUDY = {"solver": {"setting": "study"}}  # Its work in a step is fixed, as Newton's is.


def patch_on_plate(patch: int, plate: int) -> Scene:
    bodies = [
        _sheet("patch", patch, position=[0.0125, 0.02, 0.02]),
        _sheet("plate", plate, fixed=True),
    ]
    return build_scene(normalise({"body": bodies, **_STUDY}), source=f"{patch} on {plate}")


def draped(cells: int) -> Scene:
    """A square of cotton of 0.8 m falls 15 mm onto a ball. It names no switch but friction."""
    grid = {"cells": [cells, cells], "cell": 0.8 / cells}
    cloth = {"name": "cloth", "grid": grid, "position": [0, 0, 0.165], **_COTTON}
    ball = {"name": "ball", "sphere": {"radius": 0.15}, "fixed": True}
    keys = {"body": [cloth, ball], "solver": {"friction": 0.5}}
    return build_scene(normalise(keys), source=f"cotton of {cells} cells")


@contextlib.contextmanager
def garments() -> Iterator[dict[str, tuple[str, int]]]:
    """Scenes that name no switch, each as a file with its length in frames.

    The shirt is the one that comes with Newton, as a bare mesh.
    """
    here, newton = Path(__file__).parent, importlib.util.find_spec("newton")
    assert newton
    assert newton.origin
    stage = Path(newton.origin).parent / "examples" / "assets" / "unisex_shirt.usd"
    cloth = load_scene(str(stage)).cloth
    faces = cloth.triangles[cloth.body[cloth.triangles[:, 0]] == 0] + 1
    with tempfile.TemporaryDirectory() as folder:
        with (shirt := Path(folder, "shirt.obj")).open("w") as file:
            np.savetxt(file, cloth.rest[cloth.body == 0], "v %.17g %.17g %.17g")
            np.savetxt(file, faces, "f %d %d %d")
        yield {
            "cotton": (str(here.parent / "scenes" / "cotton.toml"), 120),
            "tablecloth": (str(here / "tablecloth.toml"), 120),
            "shirt": (str(shirt), 60),
        }


def crumpling(cells: int = 32) -> Scene:
    """A weightless sheet, soft enough to be crushed by its own inward motion."""
    body = _sheet("sheet", cells, stretch_stiffness=1.0)
    scene = build_scene(
        normalise({"body": [body], "gravity": [0, 0, 0], **_STUDY}), source="crumpling"
    )
    x, y, _ = scene.start.T
    velocities = -0.6 * scene.start
    velocities[:, 2] = 0.1 * np.sin(17 * x + 5 * y) + 0.1 * np.sin(23 * y - 7 * x)
    return dataclasses.replace(scene, velocities=velocities)
