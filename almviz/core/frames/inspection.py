"""Inspecting a frame beside the two before it. It takes positions alone, so it suits any solver."""

import math
from typing import NamedTuple

import numpy as np

from almviz.core.frames.frame import Frame
from almviz.core.frames.intrusions import Intrusion, penetration_in, tunnelling_in
from almviz.core.frames.merging import Merging, merging_in
from almviz.core.frames.overhang import Kinematics, Overhang, find_overhangs
from almviz.core.frames.sides import Sides
from almviz.core.frames.surfaces import Surfaces, surfaces_of
from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.geometry.crossing import Crossings
from almviz.solver.inspection.cones import ANY_FORCE, UNTOUCHED
from almviz.solver.inspection.parts import Posed
from almviz.solver.inspection.passages import Passages
from almviz.solver.inspection.supports import Nearness, Supports, find_supports
from almviz.solver.material.elastic import elastic_energies
from almviz.solver.parallel.team import Team
from almviz.solver.setup.inputs import Inputs

VISIBLE_STRAIN = 0.1
_BEFORE = [2, 0, 1]  # the corner before each of a triangle's
_UNKNOWN_SPEED = 10.0  # m/s at which a first frame with no velocities may be about to hit things
_SHAPE_REACH = 1.5  # times the distance at which a rigid shape begins to push


class Past(NamedTuple):
    """What led to a frame."""

    poses: list[Floats]  # of the last two frames, as far as there are such, and they are sound
    times: Floats  # s, of those and of the frame itself
    passages: Passages  # since the last
    sides_before: Sides
    sides: Sides
    is_blown_apart: bool  # whether a part's move since the last was too wild to follow


class Inspection(NamedTuple):
    depths: Floats  # (V,) m
    penetration: Intrusion | None
    tunnelling: Intrusion | None
    crossings: Crossings  # but for those that soft contact explains
    firm_crossings: int  # how many of them no depth of sinking would explain
    merging: Merging
    have_sides_changed: bool
    cones: Floats  # (lines, 4), as a Tally has its lines
    overhangs: list[Overhang]  # of each measured body
    stretches: Floats  # (lines, 2): the most that an edge has grown, as a strain, and its vertex
    areas: Floats  # (lines,) as shares of those at rest; the scene's is the least
    stored_energy: float  # J in the material, at the start and wherever the strain is visible
    fastest: tuple[float, float]  # the greatest RMS speed of a part, m/s, and its body
    held_spread: float  # m by which the held vertices' moves since the start differ
    drive_lag: tuple[float, float]  # m by which a driven vertex is behind its target, and which


def deep_crossings(scene: Scene, now: Posed, crossings: Crossings, *, is_start: bool) -> Crossings:
    """Leave out the slight ones, where contact may be soft."""
    if not (scene.may_sink and len(crossings.points) and crossings.is_complete):
        return crossings
    is_deep = ~surfaces_of(scene).are_slight(now, crossings, is_start=is_start)
    edges, triangles, points, _ = crossings
    return Crossings(edges[is_deep], triangles[is_deep], points[is_deep], is_complete=True)


def _firm_crossings(scene: Scene, now: Posed, crossings: Crossings) -> int:
    if not (scene.may_sink and len(crossings.points)):
        return len(crossings.points)
    return int(np.count_nonzero(~surfaces_of(scene).may_be_sunk(now, crossings)))


@np.errstate(all="ignore")
def inspect(
    scene: Scene, inputs: Inputs, frame: Frame, now: Posed, past: Past, team: Team
) -> Inspection:
    """`inputs` made the frame, or stand for those of the solver that did."""
    assert frame.shape
    scene, surfaces = frame.as_edited(scene), surfaces_of(scene)
    crossings = deep_crossings(scene, now, frame.shape.crossings, is_start=not frame.index)
    steps = np.diff(past.times)
    moves = np.diff([*past.poses, frame.positions], axis=0)
    mean = moves[-1] / steps[-1] if len(steps) else None
    velocities = mean if frame.velocities is None else frame.velocities
    travel = np.full(scene.vertex_count, _UNKNOWN_SPEED / inputs.settings.rate)
    if velocities is not None:
        travel = _lengths(velocities) * (steps[-1] if len(steps) else 1 / inputs.settings.rate)
    for move in moves[-1:]:
        travel = np.maximum(travel, _lengths(move))
    speeds = (_lengths(moves) / steps[:, None]).max(axis=0, initial=0.0)
    depths, penetration = penetration_in(surfaces, now, past.sides, crossings, speeds)
    is_held = ~frame.free_in(scene)
    if inputs.pull:
        is_held[inputs.pull.vertex] = True
    overhangs = [Overhang()] * len(scene.measured_bodies)
    cones = np.full((1 + len(overhangs), 4), ANY_FORCE)
    # In a mesh that has exploded, everything is near everything.
    if is_orderly := crossings.is_complete and not past.is_blown_apart:
        supports = _supports(scene, inputs, frame, now, travel, mean, is_held, team)
        cones = supports.cones[: len(cones)]
    if is_orderly and len(steps) == 2:
        first, second = moves / steps[:, None, None]
        motion = Kinematics(past.poses[-1], (first + second) / 2, (second - first) / steps.mean())
        overhangs = find_overhangs(scene, inputs.model, motion, now.parts, is_held, supports)
    stretches, stored_energy = _stretches(scene, inputs, frame, now), math.nan
    if scene.has_materials and (stretches[0, 0] > VISIBLE_STRAIN or not frame.index):
        stored_energy = float(elastic_energies(inputs.model.material, now.pose).sum())
    return Inspection(
        depths=depths,
        penetration=penetration,
        tunnelling=tunnelling_in(
            surfaces, now, past.passages, past.sides_before, frame.shape.crossings
        ),
        crossings=crossings,
        firm_crossings=_firm_crossings(scene, now, crossings),
        merging=merging_in(scene, inputs, frame.positions) if is_orderly else Merging(),
        have_sides_changed=past.sides is not past.sides_before,
        cones=cones,
        overhangs=overhangs,
        stretches=stretches,
        areas=surfaces.area_shares(now.pose)[: len(cones)],
        stored_energy=stored_energy,
        fastest=_fastest_part(surfaces, now.free, velocities),
        held_spread=_held_spread(scene, frame),
        drive_lag=_drive_lag(scene, frame),
    )


def _lengths(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("...a,...a->...", vectors, vectors))


def friction_of(scene: Scene, inputs: Inputs, bodies: Ints) -> Floats:
    """The coefficient of friction against each of these bodies; NaN if it is not known."""
    cloth, usual = scene.cloth, inputs.settings.friction if scene.knows_friction else math.nan
    own = np.full(len(scene.bodies), math.nan)
    if cloth.shapes is not None:
        own[cloth.shapes["body"]] = cloth.shapes["friction"]
    return np.where(np.isnan(own), usual, own)[bodies]


def _supports(
    scene: Scene,
    inputs: Inputs,
    frame: Frame,
    now: Posed,
    travel: Floats,
    velocities: Floats | None,
    is_held: Flags,
    team: Team,
) -> Supports:
    """Find the cone of the forces on all free bodies and on each, along the scene's axes."""
    cloth, surfaces = scene.cloth, surfaces_of(scene)
    reach = max(inputs.settings.reach, surfaces.least_reach)
    if cloth.shapes is not None:
        radius = 0.0 if cloth.radius is None else cloth.radius.max()
        reach = max(reach, _SHAPE_REACH * (radius + np.nan_to_num(cloth.shapes["margin"]).max()))
    angles = np.arctan(friction_of(scene, inputs, now.parts.body))
    # A damper carries load that adds nothing to friction, so sliding then tells nothing.
    is_damped = cloth.shapes is not None and (cloth.shapes["damping"] > 0).any()
    if velocities is None or is_damped or inputs.settings.contact_damping:
        velocities = np.zeros_like(now.pose)
    nearness = Nearness(float(reach), travel, velocities, angles, tuple(scene.axes[2].tolist()))
    firsts, has_free = scene.first_vertices, scene.has_free
    is_pinned = has_free & np.logical_or.reduceat(is_held & (now.parts.of_vertex >= 0), firsts)
    is_pinned |= surfaces.has_loose_mass
    found = find_supports(now, nearness, np.append(is_pinned.any(), is_pinned), team)
    cones = found.cones
    cones[:, :3] = cones[:, :3] @ scene.axes.T
    if frame.balance and (is_alone := has_free & (cones[1:, 3] == UNTOUCHED)).any():
        # The solver may know of a touch between edges that no probe is near.
        contact = frame.balance.contact
        sizes = np.add.reduceat(_lengths(contact), firsts)
        is_pushed = is_alone & (_lengths(np.add.reduceat(contact, firsts)) > 1e-6 * sizes)
        cones[np.append(is_pushed.any(), is_pushed), 3] = ANY_FORCE
    return found


def _stretches(scene: Scene, inputs: Inputs, frame: Frame, now: Posed) -> Floats:
    """A sliver's strain is large for a tiny move, so a short edge counts as one of usual length."""
    assert frame.shape
    found = np.tile([0.0, math.nan], (1 + len(scene.measured_bodies), 1))
    if not len(strained := np.flatnonzero(frame.shape.strains > VISIBLE_STRAIN)):
        return found
    corners = scene.cloth.triangles[strained]
    now_lengths, rest_lengths = (
        _lengths(points - points[:, _BEFORE])
        for points in (frame.positions[corners], inputs.model.rest_triangles[strained])
    )
    usual = now.parts.edge[now.parts.of_vertex[corners]]
    growths = (now_lengths - rest_lengths) / np.maximum(rest_lengths, usual)
    ends = np.where(now.free[corners], corners, corners[:, _BEFORE]).ravel()
    growths = np.where(now.free[ends], growths.ravel(), 0.0)
    found[0], bodies = (growths.max(), ends[growths.argmax()]), scene.cloth.body[ends]
    for body in np.flatnonzero(np.bincount(bodies)[: len(found) - 1]):
        worst = np.where(bodies == body, growths, -math.inf).argmax()
        found[1 + body] = growths[worst], ends[worst]
    return found


def _fastest_part(
    surfaces: Surfaces, free: Flags, velocities: Floats | None
) -> tuple[float, float]:
    owners = np.where(free, surfaces.parts.of_vertex + 1, 0)
    if velocities is None or not owners.any():
        return math.nan, math.nan
    squares = np.einsum("va,va->v", velocities, velocities)
    means = np.bincount(owners, squares)[1:] / np.maximum(np.bincount(owners)[1:], 1)
    return math.sqrt(means.max()), int(surfaces.parts.body[means.argmax()])


def _held_spread(scene: Scene, frame: Frame) -> float:
    if scene.knows_drives and not scene.cloth.driven.any() and scene.original is scene:
        return 0.0
    moves = (frame.positions - scene.start)[~frame.free_in(scene)]
    return float(np.linalg.norm(np.ptp(moves, axis=0))) if len(moves) else 0.0


def _drive_lag(scene: Scene, frame: Frame) -> tuple[float, float]:
    worst = (0.0, math.nan)
    for target in frame.inputs.targets if frame.inputs and frame.index else ():
        assert frame.inputs
        places = target.places(frame.inputs.model.rest, scene.clock_start + frame.time)
        lags = _lengths(places - frame.positions[target.vertices])
        if lags.max(initial=0.0) > worst[0]:
            worst = lags.max(), target.vertices[lags.argmax()]
    return worst
