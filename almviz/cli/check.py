"""Load a scene or a recording, and print its counts, sizes, warnings and problems."""

import json
from collections.abc import Iterator

import numpy as np

from almviz.cli import arguments
from almviz.cli.arguments import (
    Options,
    file_option,
    source_from,
)
from almviz.cli.output import Exit, check_outputs, print_json, print_table, warn
from almviz.cli.progress import measure_with_progress, telling_of_compilation
from almviz.core.base.problem import Problem, assumptions_among, first_of_each_kind
from almviz.core.run.opening import Opened, files_of, scene_of
from almviz.core.scene.saving import save_scene
from almviz.core.scene.scene import Scene
from almviz.core.scene.unit_check import body_size, scene_warnings
from almviz.record.errors import RunError
from almviz.record.wording import counted
from almviz.solver.errors import StepError
from almviz.solver.settings.support import support_of
from almviz.solver.settings.switches import FITTED, SWITCHES, Settings

PARAMETERS = (
    arguments.SOURCE,
    *arguments.OVERRIDES,
    arguments.JSON,
    file_option("--save-scene F.toml", "write it, with any --set, as a scene file"),
)


@np.errstate(all="ignore")
def _stiffness_ratio(scene: Scene) -> float | None:
    """K/ρ before the floor, for the least supported free vertex against a fixed surface."""
    from almviz.solver.material.elastic import evaluate_material

    cloth, settings = scene.cloth, scene.settings
    if not cloth.free.any() or scene.other_solver:
        return None
    blocks = evaluate_material(scene.inputs.model.material, scene.start.copy())[1]
    try:
        support = support_of(settings.rho_rule, cloth.mass, blocks, settings.dt, cloth.free).min()
    except StepError as error:
        raise RunError(f"{scene.source}: {error}.") from None
    return float(settings.contact_stiffness / (settings.rho_scale * support))


def _problems(opened: Opened) -> tuple[tuple[Problem, ...], tuple[Problem, ...]]:
    """Find those of the start, and all that are known. A recording's frames are measured."""
    from almviz.core.analysis.problems import known_at_start
    from almviz.core.run.run import Run
    from almviz.core.stepping.stepper import Stepper

    if isinstance(opened, Scene):
        start_problems = Stepper(opened).start_problems(opened.settings)
        return start_problems, known_at_start(opened, start_problems)
    measure_with_progress(run := Run(opened, budget=0), run.branch.last)
    return run.branch.start_problems, run.problems


def _switch_lines(settings: Settings) -> Iterator[tuple[str, str]]:
    """The margin, and whatever else auto chooses."""
    for name in FITTED:
        if name == "margin" or (name in settings.auto and getattr(settings, name)):
            how = " (auto)" * (name in settings.auto)
            yield name, f"{getattr(settings, name):g} {SWITCHES[name].unit}{how}"
    if "substeps" in settings.auto:
        yield "substeps", f"{settings.substeps} in free fall (auto)"
    if "iterations" in settings.auto:
        until = f"until the error is below {settings.tolerance:g}"
        yield "iterations", f"{until}, and at most {settings.max_iterations} (auto)"


def execute(options: Options) -> int:
    scene = scene_of(opened := source_from(options))
    check_outputs(options, files_of(opened), save_scene=".toml")
    from almviz.core.analysis.problems import run_notices

    with telling_of_compilation():
        (start_problems, problems), ratio = _problems(opened), _stiffness_ratio(scene)
    cap = None if scene.other_solver else scene.settings.speed_cap
    warnings = [*scene_warnings(scene), *(problem.text for problem in start_problems)]
    for warning in (*warnings, *run_notices(problems)):
        warn(warning)
    if options.save_scene:
        save_scene(scene, scene.settings, options.save_scene)
    if options.json:
        known = scene.settings.as_dict()
        if scene.other_solver:
            known = {name: known[name] for name in ("margin", "gap")}
        fields = ("name", "vertices", "triangles", "first_vertex", "fixed")
        print_json(
            {
                "title": scene.title,
                "vertices": scene.vertex_count,
                "free_vertices": len(scene.free_vertices),
                "triangles": len(scene.cloth.triangles),
                "bodies": [
                    {name: getattr(body, name) for name in fields}
                    | {"size": body_size(scene, body)}
                    for body in scene.bodies
                ],
                "weight": scene.weight,
                "speed_cap": cap,
                "k_over_rho": ratio,
                "settings": known,
                "tetrahedra": len(scene.cloth.tetrahedra),
                "warnings": warnings,
                "problems": [problem.as_dict() for problem in problems],
                "chosen": scene.settings.chosen,
                "parameters": scene.other_solver.parameters if scene.other_solver else known,
                "channels": [channel._asdict() for channel in scene.declared.channels.values()],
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
        kind, triangles = scene.role_of(body), counted(body.triangles, "triangle")
        size = body_size(scene, body)
        sides = " × ".join(f"{side if side > 1e-9 * size.max() else 0:.3g}" for side in size)
        lines.append(("body", f"{body.name}: {kind}, {span}, {triangles}, {sides} m"))
    assumed = ", from assumed masses" if assumptions_among(scene.warnings) else ""
    lines.append(("weight", f"{scene.weight:.3g} N{assumed}"))
    lines += _switch_lines(scene.settings)
    if scene.other_solver:
        lines.append(("solver", scene.other_solver.name))
        own = scene.other_solver.parameters
        lines += [
            ("parameter", f"{name} = {json.dumps(own[name], ensure_ascii=False)}") for name in own
        ]
    else:
        lines.append(("speed cap", "none" if cap is None else f"{cap:.3g} m/s"))
    for channel in scene.declared.channels.values():
        unit = f", in {channel.unit}" if channel.unit else ""
        lines.append(("channel", f"{channel.name}: on each {channel.on}{unit}"))
    if ratio is not None:
        lines.append(("K/ρ", f"{ratio:.4g} before the floor, at the least supported vertex"))
    lines.append(("warnings", str(len(warnings) or "none")))
    if problems or not isinstance(opened, Scene):
        found = [problem.summary for problem in first_of_each_kind(problems)]
        lines.append(("problems", "; ".join(found) or "none"))
    print_table(lines)
    return Exit.OK
