"""Builds a Scene from the tables of a scene file. Errors are ValueErrors written for users."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from almviz.core.base.limits import check_vertex_count
from almviz.core.meshes.reading import locate
from almviz.core.scene.bodies import BuiltBody, build_body, declared_vertex_count, read_body
from almviz.core.scene.fitting import fitted
from almviz.core.scene.keys import FORMAT, SCENE_KEYS, SHAPE_KEYS, Table, folded, read_keys, within
from almviz.core.scene.scene import Scene, bodies_of
from almviz.solver.settings.named_settings import SETTING, with_setting
from almviz.solver.settings.switches import Settings, switch_name
from almviz.solver.setup.cloth import Cloth


def normalise(document: Mapping[str, Any]) -> Table:
    """Return the tables with lower-case keys, `solver` as a table and `body` as a list."""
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
        for shape in SHAPE_KEYS.keys() & body:
            body[shape] = folded(body[shape], shape)
    return top


def build_scene(
    document: Table, *, source: str, overrides: tuple[str, ...] = (), folder: Path = Path()
) -> Scene:
    """Build a scene from the result of `normalise`. Mesh files are relative to `folder`."""
    for key in document:
        if switch_name(key) or key == SETTING:
            raise ValueError(f"{key} is a switch. Move it under [solver].")
    top = read_keys(document, SCENE_KEYS, nested=("solver", "body"))
    with within("[solver]"):
        settings = with_setting(Settings(), document["solver"], {})
    specs = _read_bodies(document["body"])

    parts, count = [], 0
    for spec in specs:
        with within(f"body '{spec['name']}'"):
            part = build_body(spec, folder, top["gravity"])
        parts.append(part)
        count += len(part.velocities)
        check_vertex_count(count, "the scene has at least", "Use coarser meshes.")
    cloth = _join(parts, top["gravity"])
    start, velocities = cloth.rest.copy(), np.concatenate([part.velocities for part in parts])
    resumed = excerpt = None
    if top["state"]:
        from almviz.core.scene.state_file import read_state_file  # This import loads h5py.

        with within(f"state '{top['state']}'"):
            path = locate(folder, top["state"])
            cloth, resumed, excerpt = read_state_file(path, cloth, velocities, document["body"])
        start, velocities = resumed.positions.copy(), resumed.velocities
    with within("[solver]"):
        settings = fitted(settings, cloth)

    noise = np.random.default_rng(top["seed"]).normal(0.0, top["jitter"], (cloth.free.sum(), 3))
    start[cloth.free] += noise
    if not np.isfinite(start).all():
        raise ValueError("jitter is too large to compute with. Give it in metres.")
    warnings = [] if cloth.moving.any() else ["No vertex is free, so nothing will move."]
    for spec, part in zip(specs, parts, strict=True):
        warnings += [f"Body '{spec['name']}': {note}." for note in part.notes]
        of_motion = () if resumed else _motion_warnings(spec, part, settings)
        warnings += [f"Body '{spec['name']}' {text}" for text in of_motion]
    return Scene(
        source=source,
        overrides=overrides,
        title=top["title"] or Path(source).stem,
        look_for=top["look_for"],
        seconds=top["seconds"],
        settings=settings,
        bodies=bodies_of(cloth, [spec["name"] for spec in specs]),
        cloth=cloth,
        start=start,
        velocities=velocities,
        resumed=resumed,
        excerpt=excerpt,
        seed=top["seed"] if top["jitter"] else None,
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _read_bodies(tables: list[Table]) -> list[Table]:
    if not tables:
        raise ValueError("the scene has no bodies. Add a [[body]] with a name and a shape.")
    specs: dict[str, Table] = {}
    for number, table in enumerate(tables, 1):
        with within(f"body {table['name']!r}" if "name" in table else f"body number {number}"):
            spec = read_body(table)
            if spec["name"].casefold() in specs:
                raise ValueError("another body has this name. Rename one.")
        specs[spec["name"].casefold()] = spec
    total = sum(map(declared_vertex_count, specs.values()))
    check_vertex_count(total, "the scene has", "Give its bodies fewer cells.")
    return list(specs.values())


def _join(parts: list[BuiltBody], gravity: tuple[float, ...]) -> Cloth:
    counts = [len(part.velocities) for part in parts]
    placed = list(zip(parts, itertools.accumulate(counts, initial=0), strict=False))
    arrays: dict[str, Any] = {
        name: np.concatenate([part.arrays[name] for part in parts]) for name in parts[0].arrays
    }
    for name in ("triangles", "tetrahedra"):
        arrays[name] = np.concatenate([part.arrays[name] + first for part, first in placed])
    for name in ("membrane_damping", "bend_damping", "solid_damping"):
        arrays[name] = arrays[name] if arrays[name].any() else None
    return Cloth(
        **arrays,
        body=np.repeat(np.arange(len(parts)), counts),
        gravity=np.array(gravity),
        drives=tuple(
            dataclasses.replace(drive, vertices=drive.vertices + first)
            for part, first in placed
            for drive in part.drives
        ),
    )


@np.errstate(all="ignore")
def _motion_warnings(spec: Table, part: BuiltBody, settings: Settings) -> Iterator[str]:
    """Yield a warning for each way in which the body will not move as its keys ask.

    Each warning is a sentence without its subject, which is the body.
    """
    speeds = {"starts": math.hypot(*spec["velocity"]), "is driven": 0.0}
    if speeds["starts"] and not part.arrays["free"].any():
        speeds["starts"] = 0.0
        yield f"is {'driven' if part.drives else 'fixed'}, so its velocity has no effect."
    for drive in part.drives:
        rest, times = part.arrays["rest"], drive.times
        for early, late in itertools.pairwise(times):
            moves = np.linalg.norm(drive.places(rest, late) - drive.places(rest, early), axis=1)
            speeds["is driven"] = max(speeds["is driven"], moves.max() / (late - early))
        if (drive.places(rest, 0.0) != rest[drive.vertices]).any():
            what = "offset" if drive.offset(0.0).any() else "turn"
            yield f"has a drive whose first {what} is not 0, so its vertices begin with a jump."
    for verb, speed in speeds.items():
        if settings.speed_cap is not None and speed > settings.speed_cap:
            yield (
                f"{verb} at {speed:.3g} m/s, above the speed cap of {settings.speed_cap:.3g} m/s. "
                "redetect = true lifts the cap."
            )
