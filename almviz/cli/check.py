"""Load a scene, and print its counts, speed cap, K/ρ and warnings."""

import argparse

import numpy as np

from almviz.cli.arguments import Parser, add_json, add_source, source_from
from almviz.cli.output import Exit, print_json, print_table, warn
from almviz.core.errors import RunError
from almviz.core.opening import scene_of
from almviz.core.scene import Scene
from almviz.core.units import counted
from solver.errors import StepError
from solver.support import RULES, inertia, support_of


def configure(parser: Parser) -> None:
    add_source(parser)
    add_json(parser)


@np.errstate(all="ignore")
def _stiffness_ratio(scene: Scene) -> float | None:
    """K/ρ before the floor, for the least supported free vertex against a fixed surface."""
    cloth, settings = scene.cloth, scene.settings
    if not cloth.free.any():
        return None
    blocks = np.empty((0, 3, 3))
    if RULES.get(settings.rho_rule) is not inertia:  # the usual check loads no kernels
        from solver.material.elastic import evaluate_material
        from solver.model import build_model

        blocks = evaluate_material(build_model(cloth).material, scene.start.copy())[1]
    try:
        support = support_of(settings.rho_rule, cloth.mass, blocks, settings.dt, cloth.free).min()
    except StepError as error:
        raise RunError(f"{scene.source}: {error}.") from None
    return float(settings.contact_stiffness / (settings.rho_scale * support))


def execute(options: argparse.Namespace) -> int:
    scene = scene_of(source_from(options))
    cap, ratio = scene.settings.speed_cap, _stiffness_ratio(scene)
    for warning in scene.warnings:
        warn(warning)
    if options.json:
        fields = ("name", "vertices", "triangles", "first_vertex", "fixed")
        print_json(
            {
                "title": scene.title,
                "vertices": scene.vertex_count,
                "free_vertices": len(scene.free_vertices),
                "triangles": len(scene.cloth.triangles),
                "bodies": [{name: getattr(body, name) for name in fields} for body in scene.bodies],
                "weight": scene.weight,
                "speed_cap": cap,
                "k_over_rho": ratio,
                "settings": scene.settings.as_dict(),
                "warnings": scene.warnings,
            }
        )
        return Exit.OK
    lines = [
        ("scene", scene.title),
        ("vertices", f"{scene.vertex_count:,}, of which {len(scene.free_vertices):,} are free"),
        ("triangles", f"{len(scene.cloth.triangles):,}"),
    ]
    for body in scene.bodies:
        span = f"vertices {body.first_vertex} to {body.first_vertex + body.vertices - 1}"
        kind = "fixed" if body.fixed else "free"
        lines.append(
            ("body", f"{body.name}: {kind}, {span}, {counted(body.triangles, 'triangle')}")
        )
    lines.append(("weight", f"{scene.weight:.3g} N"))
    lines.append(("speed cap", "none, with contact off" if cap is None else f"{cap:.3g} m/s"))
    if ratio is not None:
        lines.append(("K/ρ", f"{ratio:.4g} before the floor, at the least supported vertex"))
    lines.append(("warnings", str(len(scene.warnings) or "none")))
    print_table(lines)
    return Exit.OK
