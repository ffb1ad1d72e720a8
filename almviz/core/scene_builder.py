"""From the tables of a scene file to a Scene. Every error is a ValueError in users' words."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from almviz.core import shapes
from almviz.core.scene import Body, Scene
from almviz.core.scene_keys import (
    BODY_KEYS,
    DEFAULT_DENSITY,
    FORMAT,
    GRID_KEYS,
    SCENE_KEYS,
    folded,
    read_keys,
    refuse_unsupported,
)
from solver.cloth import Cloth
from solver.switches import Settings, switch_name

MAX_VERTICES = 2_000_000

Table = dict[str, Any]


@contextlib.contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def normalise(document: Mapping[str, Any]) -> Table:
    """The same tables with keys in lower case, and with `solver` and `body` in their shapes."""
    top = folded(document, "the scene")
    version = top.get("format")
    if isinstance(version, int | float) and version > FORMAT:
        raise ValueError(
            f"format {version} is newer than this almviz reads ({FORMAT}). Upgrade almviz."
        )
    top["solver"] = folded(top.get("solver", {}), "solver")
    bodies = top.get("body", [])
    if not isinstance(bodies, list):
        raise ValueError(
            "body must be a list of tables. Begin each with [[body]], in two brackets."
        )
    top["body"] = [folded(body, "each body") for body in bodies]
    for body in top["body"]:
        if "grid" in body:
            body["grid"] = folded(body["grid"], "grid")
    return top


def build_scene(document: Table, *, source: str, overrides: tuple[str, ...] = ()) -> Scene:
    """`document` comes from `normalise`."""
    for key in document:
        if switch_name(key):
            raise ValueError(f"{key} is a switch. Move it under [solver].")
    top = read_keys(document, SCENE_KEYS, nested=("solver", "body"))
    with _within("[solver]"):
        for key in document["solver"]:
            refuse_unsupported(key)
        settings = Settings().changed(document["solver"])
    specs = _read_bodies(document["body"])

    parts, bodies, first = [], [], 0
    for number, spec in enumerate(specs):
        with _within(f"body '{spec['name']}'"):
            part = _build_body(spec, number, first)
        count, faces = len(part["rest"]), len(part["triangles"])
        fixed = not part["free"].any()
        bodies.append(
            Body(
                name=spec["name"], first_vertex=first, vertices=count, triangles=faces, fixed=fixed
            )
        )
        parts.append(part)
        first += count
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    velocities = arrays.pop("velocities")
    cloth = Cloth(**arrays, gravity=np.array(top["gravity"]))

    start = cloth.rest.copy()
    noise = np.random.default_rng(top["seed"]).normal(0.0, top["jitter"], (cloth.free.sum(), 3))
    start[cloth.free] += noise
    if not np.isfinite(start).all():
        raise ValueError("jitter is too large to compute with. Give it in metres.")
    return Scene(
        source=source,
        overrides=overrides,
        title=top["title"] or Path(source).stem,
        look_for=top["look_for"],
        seconds=top["seconds"],
        settings=settings,
        bodies=tuple(bodies),
        cloth=cloth,
        start=start,
        velocities=velocities,
        seed=top["seed"] if top["jitter"] else None,
        warnings=tuple(_warnings(specs, bodies, settings)),
    )


def _read_bodies(tables: list[Table]) -> list[Table]:
    if not tables:
        raise ValueError("the scene has no bodies. Add a [[body]] with a name and a grid.")
    specs: dict[str, Table] = {}
    for number, table in enumerate(tables, 1):
        with _within(f"body {table['name']!r}" if "name" in table else f"body number {number}"):
            spec = read_keys(table, BODY_KEYS, nested=("grid",))
            if "grid" not in table:
                raise ValueError("it has no shape. Add grid = { cells = [6, 6], cell = 0.1 }.")
            with _within("grid"):
                spec["grid"] = read_keys(table["grid"], GRID_KEYS)
            if spec["vertex_mass"] and spec["density"]:
                raise ValueError("vertex_mass and density are both given. Keep one.")
            if spec["name"].casefold() in specs:
                raise ValueError("another body has this name. Rename one.")
        specs[spec["name"].casefold()] = spec
    total = sum(math.prod(n + 1 for n in spec["grid"]["cells"]) for spec in specs.values())
    if total > MAX_VERTICES:
        raise ValueError(
            f"the scene has {total:,} vertices, and the limit is {MAX_VERTICES:,}. "
            "Give its grids fewer cells."
        )
    return list(specs.values())


@np.errstate(all="ignore")
def _build_body(spec: Table, number: int, first_vertex: int) -> Table:
    points, triangles = shapes.grid(**spec["grid"])
    rest = shapes.place(points, spec["scale"], spec["rotation"], spec["position"])
    areas = shapes.triangle_areas(rest, triangles)
    if not (np.isfinite(areas).all() and (areas > 0).all()):
        raise ValueError(
            "its triangles are too small or too large to compute with. "
            "Check cell, scale and position, which are in metres."
        )
    count = len(rest)
    if spec["pin"] and max(spec["pin"]) >= count:
        raise ValueError(
            f"pin names vertex {max(spec['pin'])}, but the body's vertices are 0 to {count - 1}."
        )
    free = np.full(count, not spec["fixed"])
    free[list(spec["pin"])] = False
    if spec["vertex_mass"]:
        mass = np.full(count, spec["vertex_mass"])
    else:
        thirds = np.repeat(areas / 3, 3)
        mass = (spec["density"] or DEFAULT_DENSITY) * np.bincount(triangles.ravel(), thirds, count)
    stretch, area = spec["stretch_stiffness"], spec["area_stiffness"]
    return {
        "rest": rest,
        "triangles": triangles + first_vertex,
        "body": np.full(count, number),
        "mass": mass,
        "free": free,
        "stretch_stiffness": np.full(len(triangles), stretch),
        "area_stiffness": np.full(len(triangles), stretch if area is None else area),
        "bend_stiffness": np.full(len(triangles), spec["bend_stiffness"]),
        "velocities": np.where(free[:, None], spec["velocity"], 0.0),
    }


def _warnings(specs: list[Table], bodies: list[Body], settings: Settings) -> Iterator[str]:
    if all(body.fixed for body in bodies):
        yield "No vertex is free, so nothing will move."
    for spec, body in zip(specs, bodies, strict=True):
        speed = math.hypot(*spec["velocity"])
        if speed and body.fixed:
            yield f"Body '{body.name}' is fixed, so its velocity has no effect."
        elif settings.speed_cap is not None and speed > settings.speed_cap:
            yield (
                f"Body '{body.name}' starts at {speed:g} m/s, above the speed cap of "
                f"{settings.speed_cap:.3g} m/s. More substeps or a larger gap raise the cap."
            )
