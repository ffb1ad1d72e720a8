"""A recording's scene, written and read."""

import dataclasses
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from almviz.core.scene.cloth_arrays import (
    arrays_of_cloth,
    arrays_of_resumed,
    read_cloth,
    read_resumed,
    typed,
)
from almviz.core.scene.declared import Declared
from almviz.core.scene.fitting import fitted
from almviz.core.scene.keys import Text
from almviz.core.scene.scene import Body, Excerpt, OtherSolver, Scene
from almviz.record.files.hdf5 import all_below, require
from almviz.record.schema import ENGINE, About
from almviz.solver.arrays import Floats
from almviz.solver.settings.domains import POSITIVE
from almviz.solver.settings.switches import OF_THE_SOLVER, STUDY, Settings, switch_name
from almviz.solver.setup.cloth import Cloth

TEXT = Text()


# Rigid shapes have no planes, so a vertex that had no budget left could not stop at one.
_BESIDE_SHAPES = {"budget_rule": "distance", "redetect": True}


def stored_scene(scene: Scene) -> tuple[About, dict[str, Any]]:
    """A scene's description, and the arrays of its mesh."""
    about = About(
        title=scene.title,
        look_for=scene.look_for,
        seconds=scene.seconds,
        overrides=list(scene.overrides),
        warnings=list(scene.warnings),
        settings=scene.settings.as_dict(),
        chosen=scene.settings.chosen,
        bodies=[dataclasses.asdict(body) for body in scene.bodies],
        other_solver=scene.other_solver._asdict() if scene.other_solver else None,
    )
    arrays = arrays_of_cloth(scene.cloth)
    arrays |= {"start": scene.start, "velocities": scene.velocities, "edges": scene.declared.edges}
    arrays |= {ENGINE + name: array for name, array in scene.engine_model.items()}
    if scene.excerpt:
        about["excerpt"] = scene.excerpt._asdict()
        arrays["original_vertices"] = about["excerpt"].pop("vertices")
    if scene.resumed:
        about["clock"] = str(scene.resumed.time)
        arrays |= arrays_of_resumed(scene.resumed)
    return about, arrays


def stored_settings(settings: Settings, stored: Any) -> Settings:
    """A rule or a law that is not loaded keeps its name: stored frames can be shown without it."""
    changes = dict(stored)
    names: dict[str, Any] = {
        key: TEXT.check(changes.pop(key)) for key in changes.keys() & {"rho_rule", "contact"}
    }
    return dataclasses.replace(settings.changed(changes), **names)


def read_scene(about: About, mesh: Mapping[str, Any], source: str, times: Floats) -> Scene:
    """`times` are the first branch's. A Recorder's scene takes its length and rate from them."""
    cloth = read_cloth(mesh)
    bodies = tuple(
        Body(
            name=TEXT.check(body["name"]),
            fixed=bool(body["fixed"]),
            **{name: int(body[name]) for name in ("first_vertex", "vertices", "triangles")},
        )
        for body in about["bodies"]
    )
    require(all_below(cloth.body, len(bodies)), "a vertex names no body")
    shape = cloth.rest.shape
    start, velocities = (typed(mesh, name, float, *shape) for name in ("start", "velocities"))
    numbers = (cloth.rest, cloth.mass, cloth.gravity, cloth.lame, start, velocities)
    require(all(np.isfinite(array).all() for array in numbers), "the scene is not finite")
    edges = typed(mesh, "edges", np.int64, None, 2) if "edges" in mesh else Declared().edges
    require(all_below(edges, len(start)), "an edge names no vertex")
    warnings, other = [*map(TEXT.check, about["warnings"])], about.get("other_solver")
    if "seconds" in about:
        seconds, settings = about["seconds"], stored_settings(STUDY, about["settings"])
        settings = dataclasses.replace(
            settings.changed(about.get("chosen", {})), auto=settings.auto
        )
    else:
        seconds, settings = times[-1] or 1.0, _given_settings(about, cloth, times, warnings)
    clock = Fraction(*map(int, about["clock"].split("/"))) if "clock" in about else None
    return Scene(
        source=source,
        overrides=tuple(map(TEXT.check, about["overrides"])),
        title=TEXT.check(about["title"]),
        look_for=TEXT.check(about["look_for"]),
        seconds=POSITIVE.check(seconds) or 0.0,
        settings=settings,
        bodies=bodies,
        cloth=cloth,
        start=start,
        velocities=velocities,
        warnings=tuple(warnings),
        declared=Declared(edges),
        other_solver=_other_solver(other, about, settings) if other else None,
        excerpt=_excerpt(about["excerpt"], mesh, len(start)) if "excerpt" in about else None,
        resumed=None if clock is None else read_resumed(mesh, start, velocities, clock),
        engine_model={k.removeprefix(ENGINE): v for k, v in mesh.items() if k.startswith(ENGINE)},
    )


def _excerpt(stored: dict[str, Any], mesh: Mapping[str, Any], count: int) -> Excerpt:
    return Excerpt(
        source=TEXT.check(stored["source"]),
        frame=int(stored["frame"]),
        time=float(stored["time"]),
        vertices=typed(mesh, "original_vertices", np.int64, count),
        lacks_parts=bool(stored["lacks_parts"]),
    )


def _other_solver(stored: dict[str, Any], about: About, settings: Settings) -> OtherSolver:
    """A Recorder stores only the switches that it was given. A save fills in the defaults."""
    given = {switch_name(key): value for key, value in about["settings"].items()}
    knows_friction = bool(stored.get("knows_friction", "friction" in given))
    rings = settings.filter_rings if "filter_rings" in given else STUDY.filter_rings
    other = OtherSolver(
        TEXT.check(stored["name"]),
        bool(stored["has_materials"]),
        dict(stored.get("parameters", {})),
        STUDY.changed({"filter_rings": stored.get("filter_rings", rings)}).filter_rings,
        knows_friction,
    )
    return other._replace(residual=TEXT.check(stored.get("residual", other.residual)))


def _pace(times: Floats, dt: float | None) -> dict[str, float]:
    """`dt` is the other solver's, if the steps in a frame were not known when it began."""
    interval = float(np.median(np.diff(times))) if len(times) > 1 else None
    if dt is None:
        return {"rate": float(f"{1 / interval:.9g}")} if interval else {}
    substeps = max(round((interval or 1.0 / STUDY.rate) / dt), 1)
    return {"rate": float(f"{1 / (substeps * dt):.9g}"), "substeps": substeps}


def _given_settings(about: About, cloth: Cloth, times: Floats, warnings: list[str]) -> Settings:
    """The Recorder cannot check switches, and a wrong one must not cost the run.

    Switches that say how a run is solved describe a variant of the study's solver.
    """
    given, other = about["settings"], about.get("other_solver") or {}
    changes = {"margin": given["margin"], "gap": given["gap"]}
    is_variant = any(switch_name(key) in OF_THE_SOLVER for key in given.keys() - changes)
    usual = Settings() if other.get("may_use_defaults") and not is_variant else STUDY
    settings = usual.changed(changes | ({} if cloth.shapes is None else _BESIDE_SHAPES))
    for key, value in (_pace(times, other.get("dt")) | given).items():
        try:
            if switch_name(key) not in changes:
                settings = settings.changed({key: value})
        except ValueError as error:
            warnings.append(TEXT.check(f"A recorded switch is ignored: {error}"))
    return fitted(settings, cloth)
