"""What `repro.py` asserts, for each kind of fault. It has numpy alone, and not the judge."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from almviz.core.analysis.verdict import CREEPING_SPEED
from almviz.core.base.problem import FAILURE_TITLES, THROUGH_KINDS, ProblemKind
from almviz.core.cutting.selection import distances_to_triangles
from almviz.core.frames.inspection import VISIBLE_STRAIN
from almviz.core.frames.merging import SAME_PLACE
from almviz.core.frames.surfaces import surfaces_of
from almviz.core.reducing.fault import Fault, Sighting
from almviz.core.reducing.newton_model import NewtonModel
from almviz.core.run.run import Run
from almviz.core.why.symptom import Holds
from almviz.record.numbering import edges_of
from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.inspection.parts import SHEET

_MOST_WATCHED = 300  # edges, and as many triangles
_FINER = 20  # times the steps, for a run that stands for the converged one


class Check(NamedTuple):
    values: dict[str, Any]  # for the text, with its `kind`
    arrays: Mapping[str, Any] = {}


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def check_of(
    fault: Fault, run: Run, sighting: Sighting, model: NewtonModel, is_border: Flags
) -> Check:
    """`run` is the case's, in Newton. The check is of the frame in which it shows the fault."""
    problem, scene, frame = sighting.problem, run.scene, sighting.frame
    kind, pose = problem.kind if problem else None, run.branch.positions(frame)
    if kind in FAILURE_TITLES:
        return Check({"kind": "finite"})
    if kind == ProblemKind.INVERTED:
        return Check({"kind": "volume"})
    if (
        kind == ProblemKind.OVERSTRETCH
        and (strain := run.series["stretch"][frame]) > VISIBLE_STRAIN
    ):
        return Check({"kind": "stretch", "limit": _rounded(max(0.5 * strain, VISIBLE_STRAIN))})
    if kind in THROUGH_KINDS and len(sighting.culprits):
        has_shape = (sighting.culprits >= model.count).any()
        crosses = len(sighting.culprits) > 1 and not (
            has_shape and run.series["depth_max"][frame] > 0
        )
        check = (None if crosses else _side(run, sighting, model.metres)) or _crossing(
            run, sighting, pose, is_border
        )
        return check._replace(
            arrays={**check.arrays, "shape_points": pose[model.count :] / model.metres}
        )
    key = fault.symptom.measure(run.branch, frame)
    body, name = run.series.split(key or "time")
    limit = CREEPING_SPEED if fault.symptom.is_of_the_end else None
    if isinstance(fault.symptom, Holds):
        limit = fault.symptom.condition.limit_of(key, run.series)
    if name in ("drift", "speed") and limit is not None:
        watched = scene.cloth.free & (True if body is None else scene.cloth.body == body)
        values = {"kind": name, "limit": limit / model.metres, "up": scene.axes[2].tolist()}
        return Check(values, {"watched": np.flatnonzero(watched)})
    limit = _rounded(scene.settings.margin / model.metres)
    return Check({"kind": "convergence", "finer": _FINER, "limit": limit})


def _height(pose: Floats, vertex: int, triangle: Ints) -> float:
    a, b, c = pose[triangle]
    normal = np.cross(b - a, c - a)
    return float((pose[vertex] - a) @ normal / np.linalg.norm(normal))


def _side(run: Run, sighting: Sighting, metres: float) -> Check | None:
    """A vertex must stay over the plane of the triangle that was nearest before the fault."""
    problem, scene, cloth = sighting.problem, run.scene, run.scene.cloth
    assert problem
    pose, depths = run.branch.positions(sighting.frame), run.branch.frame(sighting.frame).depths
    culprits = sighting.culprits
    vertex = int(culprits[0 if depths is None else depths[culprits].argmax()])
    names = {problem.body, problem.other_body}
    others = [
        k for k, body in enumerate(scene.bodies) if body.name in names and k != cloth.body[vertex]
    ]
    is_other = np.isin(cloth.body[cloth.triangles[:, 0]], others)
    if not is_other.any():
        return None
    before = run.branch.positions(max(problem.first - 1, 0))
    distances = np.where(is_other, distances_to_triangles(scene, vertex, before), np.inf)
    triangle = cloth.triangles[distances.argmin()]
    # A solid's faces look outwards. A sheet has two sides, and the vertex's is the one it began on.
    parts = surfaces_of(scene).parts
    if (
        parts.form[parts.of_vertex[triangle[0]]] == SHEET
        and _height(scene.start, vertex, triangle) < 0.0
    ):
        triangle = triangle[::-1]
    if problem.kind == ProblemKind.CROSSING and len(culprits) == 1:  # The layers have merged.
        limit = 2.0 * SAME_PLACE * scene.settings.margin
    else:
        allowed = run.series["penetration_allowed"][sighting.frame]
        limit = -np.fmin(allowed, -0.5 * _height(pose, vertex, triangle))
        limit = min(limit, 0.0)
    limit = _rounded(limit / metres)
    if _height(pose, vertex, triangle) > limit * metres:
        return None
    return Check({"kind": "side", "vertex": vertex, "triangle": triangle.tolist(), "limit": limit})


def _crossing(run: Run, sighting: Sighting, pose: Floats, is_border: Flags) -> Check:
    """Only the bodies that the fault names are watched, as cloth may sink into others a little."""
    scene, problem, place = run.scene, sighting.problem, int(sighting.culprits[0])
    assert problem
    triangles, owners = scene.cloth.triangles, scene.cloth.body
    nearest = np.argsort(distances_to_triangles(scene, place, pose), kind="stable")
    triangles = triangles[nearest[:_MOST_WATCHED]]
    # The border goes where the run had it, so no remedy could keep it from crossing.
    edges, triangles = (
        own[~is_border[own].any(axis=1)] for own in (edges_of(triangles), triangles)
    )
    names = {problem.body, problem.other_body}
    named = [number for number, body in enumerate(scene.bodies) if body.name in names]
    first, second = owners[edges[:, :1]], owners[triangles[:, 0]]
    may_cross = (np.minimum(first, second) == min(named)) & (
        np.maximum(first, second) == max(named)
    )
    may_cross &= ~(edges[:, None, :, None] == triangles[None, :, None, :]).any(axis=(2, 3))
    arrays = {"watched_edges": edges, "watched_triangles": triangles, "may_cross": may_cross}
    return Check({"kind": "crossing"}, arrays)
