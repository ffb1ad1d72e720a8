"""Smaller cases of a run: a later start, fewer bodies, and a region around its fault."""

import dataclasses
import functools
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from almviz.core.cutting.selection import Selection, distances_to_triangles, with_replay
from almviz.core.frames.shape import lost_vertices
from almviz.core.reducing.fault import SPARE_FRAMES, Fault
from almviz.core.run.branch import Branch
from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.settings.switches import FITTED, Settings
from almviz.solver.setup.cloth import Cloth, Drive, Replay
from almviz.solver.stepping.step import Checkpoint

SHORT = 10  # frames. A case that can be as short as this is not let grow longer.
_FRAMES_LOOKED_AT = 8  # before the fault, for what comes near it and what pushes there


class Plan(NamedTuple):
    start: int  # the run's frame from which it goes on
    bodies: frozenset[int]
    core: tuple[int, ...] | None = None  # the vertices that stay free; with None, bodies are whole
    has_partners: bool = True  # whether the elements that push the core are kept too
    holds_border: bool = False  # It stays where it starts, instead of moving as it did.


class Case(NamedTuple):
    plan: Plan
    selection: Selection
    scene: Scene  # for almviz's own solver, whichever made the run
    is_border: Flags  # (V,)
    frames: int  # within which the fault must show
    is_mended: bool = False  # whether it is to be run with its solver's usual remedies


class Cases:
    """`afterwards` is how many more frames of each case are run, to be sure of its fault."""

    def __init__(
        self, scene: Scene, branch: Branch, fault: Fault, afterwards: int, checkpoint: Checkpoint
    ) -> None:
        self._scene, self._branch, self._fault, self.checkpoint = scene, branch, fault, checkpoint
        shown = fault.sighting.frame
        self._end = shown + SPARE_FRAMES * (not fault.symptom.is_of_the_end)
        self._last = min(self._end + afterwards, branch.last)
        # A scene file has no changes in mid-run, so a case starts after the last of those.
        changes = (event.frame for event in branch.events if event.is_listed)
        self.earliest = max((frame for frame in changes if frame < max(fault.first, 1)), default=0)
        if branch.handover is not None and branch.handover < fault.first:
            self.earliest = max(self.earliest, branch.handover)
        # A fault's place is found shortly before it. A motion may go a long way, from the start.
        since = (
            max(fault.first - _FRAMES_LOOKED_AT, self.earliest) if fault.is_local else self.earliest
        )
        until = shown if fault.is_local else min(self._end, branch.last)
        self._near = (
            np.unique(np.linspace(since, until, 2 * _FRAMES_LOOKED_AT).round()).astype(int).tolist()
        )
        self._pose = functools.lru_cache(64)(self._sound_pose)
        self._cloth = functools.lru_cache(8)(self._cloth_from)
        self._state = functools.lru_cache(8)(lambda index: branch.state(index, self.checkpoint))

    @functools.cached_property
    def involved(self) -> frozenset[int]:
        """The bodies that the fault names."""
        problem, scene = self._fault.problem, self._scene
        names = {problem.body, problem.other_body} if problem else set()
        named = (number for number, body in enumerate(scene.bodies) if body.name in names)
        return frozenset((*named, *scene.cloth.body[self._fault.sighting.culprits].tolist()))

    @functools.cached_property
    def needed(self) -> frozenset[int]:
        """Without what it touches, a body's motion would be another, however alike it looked."""
        if self._fault.is_local:
            return self.involved
        return self.bodies_touching(
            self.involved or frozenset(np.flatnonzero(self._scene.has_free).tolist())
        )

    @functools.cached_property
    def nearest_first(self) -> Ints:
        """The free vertices, by how near they come to those at fault."""
        culprits, free = self._fault.sighting.culprits, self._cloth(self._near[0]).free
        distances = np.full(self._scene.vertex_count, np.inf)
        for pose in map(self._pose, self._near):
            for place in pose[culprits]:
                distances = np.minimum(distances, np.linalg.norm(pose - place, axis=1))
        order = np.argsort(distances, kind="stable")
        return order[free[order]]

    @functools.cached_property
    def nearest_of_own_body(self) -> Ints:
        owners = self._scene.cloth.body
        order = self.nearest_first
        return order[owners[order] == owners[self._fault.sighting.culprits[0]]]

    def free_vertices_of(self, bodies: frozenset[int]) -> tuple[int, ...]:
        cloth = self._cloth(self.earliest)
        return tuple(np.flatnonzero(cloth.free & np.isin(cloth.body, [*bodies])).tolist())

    def bodies_touching(self, bodies: frozenset[int]) -> frozenset[int]:
        owners = self._scene.cloth.body[self._pushing]
        return bodies | {*owners[np.isin(owners, [*bodies]).any(axis=1)].ravel().tolist()}

    def of(self, plan: Plan) -> Case | None:
        """It is None if the plan leaves nothing to run."""
        scene, start, cloth = self._scene, plan.start, self._cloth(plan.start)
        selection = self._selection(plan)
        if selection is None:
            return None
        state, part = selection.state_of(self._state(start)), selection.cloth_of(cloth)
        is_border, frames = selection.border(cloth), range(start, self._last + 1)
        drives = tuple(_from_time(drive, float(state.time)) for drive in part.drives)
        # Whatever was pulled, or moved by another solver, goes as it went. So does the border.
        is_sent = is_border | (part.driven & ~dataclasses.replace(part, carried=None).driven)
        if pull := self._branch.inputs_after(start).pull:
            is_sent |= selection.vertices == pull.vertex
        paths = np.array([self._pose(k)[selection.vertices[is_sent]] for k in frames])
        velocities = state.velocities.copy()
        if plan.holds_border:
            paths[:, is_border[is_sent]], velocities[is_border] = state.positions[is_border], 0.0
        times = self._branch.series["time"][start : frames.stop] - self._branch.time_of(start)
        part = dataclasses.replace(part, drives=drives, carried=None)
        part = with_replay(part, np.flatnonzero(is_sent), times, paths)
        settings, needed = self._settings(start, is_border), self._fault.sighting.steps - start
        count = max(self._end - start if needed > SHORT else min(self._end - start, SHORT), 1)
        small = selection.scene_with(
            part,
            start,
            self._branch.time_of(start),
            seconds=count / settings.rate,
            settings=settings,
            start=state.positions,
            velocities=velocities * part.moving[:, None],
            resumed=dataclasses.replace(state, time=Fraction(0)),
            other_solver=None,
            engine_model={},
            warnings=(),
            look_for="",
            source=scene.source,
        )
        assert small.excerpt
        small = dataclasses.replace(small, excerpt=small.excerpt._replace(lacks_parts=False))
        return Case(plan, selection, small, is_border, count)

    def _cloth_from(self, start: int) -> Cloth:
        """As it is in the step that leaves a frame."""
        branch = self._branch
        inputs = branch.inputs_after(start)
        if not (segment := branch.segment_of(min(start + 1, branch.last))).is_ours:
            inputs = dataclasses.replace(inputs, track=segment.track_from(start))
        return inputs.at(branch.time_of(start)).cloth

    def _settings(self, start: int, is_border: Flags) -> Settings:
        """What auto chose for the whole scene holds for its part too."""
        settings = self._branch.inputs_after(start).settings
        fixed = {name: getattr(settings, name) for name in FITTED}
        steps = self._branch.series["substeps"][max(self._fault.first, 1) : self._last + 1]
        if is_border.any() and "substeps" in settings.auto and np.isfinite(steps[:1]).any():
            fixed["substeps"] = int(steps[0])
        return settings.changed(fixed)

    def _sound_pose(self, index: int) -> Floats:
        """In a frame that has blown up, everything stays where it was."""
        while (
            len(lost_vertices(self._scene, pose := self._branch.positions(index, self.checkpoint)))
            and index
        ):
            index -= 1
        return pose

    @functools.cached_property
    def _pushing(self) -> Ints:
        """(R, 4) the vertices of the rows that push shortly before the fault."""
        frames = (self._branch.frame(index, self.checkpoint) for index in self._near)
        found = [frame.rows.vertices[frame.rows.pushing] for frame in frames if frame.rows]
        return np.unique(np.concatenate([np.empty((0, 4), int), *found]), axis=0)

    @functools.cached_property
    def _met(self) -> Flags:
        """(T,) the triangles of the fault's other bodies that were nearest, as no row may say."""
        cloth, culprits = self._scene.cloth, self._fault.sighting.culprits
        owners, met = cloth.body[cloth.triangles[:, 0]], np.zeros(len(cloth.triangles), np.bool_)
        for pose in map(self._pose, self._near if len(culprits) else ()):
            for body in self.involved - {int(cloth.body[culprits[0]])}:
                distances = distances_to_triangles(self._scene, int(culprits[0]), pose)
                met[np.where(owners == body, distances, np.inf).argmin()] = True
        return met

    def _selection(self, plan: Plan) -> Selection | None:
        scene, triangles = self._scene, self._scene.cloth.triangles
        inner = is_kept = np.isin(scene.cloth.body, [*plan.bodies])
        faces: Flags = np.zeros(len(triangles), np.bool_)
        if plan.core is not None:
            inner = is_kept & np.isin(np.arange(scene.vertex_count), plan.core)
            faces = self._met | np.isin(triangles, self._fault.sighting.culprits).all(axis=1)
            if plan.has_partners:
                rows = self._pushing[inner[self._pushing].any(axis=1)]
                faces |= _covering(triangles, rows[~inner[rows]], inner)
        faces &= is_kept[triangles[:, 0]]
        has_elements = inner[triangles].any() or inner[scene.cloth.tetrahedra].any()
        return Selection(scene, inner, faces) if has_elements else None


def _covering(triangles: Ints, vertices: Ints, inner: Flags) -> Flags:
    """Few triangles that have all these vertices, beside those at the `inner` ones."""
    is_wanted = np.isin(np.arange(len(inner)), vertices)
    counts = is_wanted[triangles].sum(axis=1)
    chosen = (counts == 3) | inner[triangles].any(axis=1)
    is_wanted[triangles[chosen]] = False
    for face in np.flatnonzero(counts)[np.argsort(-counts[counts > 0], kind="stable")]:
        if is_wanted[triangles[face]].any():
            chosen[face], is_wanted[triangles[face]] = True, False
    return chosen


def _from_time(drive: Drive | Replay, time: float) -> Drive | Replay:
    """The same path, on a clock that reads 0 at this time."""
    if isinstance(drive, Replay):
        return dataclasses.replace(drive, times=drive.times - time)
    shift = np.array([time, 0.0, 0.0, 0.0])
    turns = None if drive.turns is None else drive.turns - shift
    return dataclasses.replace(drive, keys=drive.keys - shift, turns=turns)


def growing_cores(order: Ints, least: int, growth: float) -> Iterator[tuple[int, ...]]:
    """Ever more of the first vertices."""
    size = float(least)
    while size < len(order):
        yield tuple(order[: int(size)].tolist())
        size = max(size * growth, size + 2)
    yield tuple(order.tolist())
