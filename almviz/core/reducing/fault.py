"""The fault that a reduction must keep, and whether a smaller run has the same one."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from almviz.core.analysis.problems import locate
from almviz.core.base.number_text import listed
from almviz.core.base.problem import (
    INPUT_KINDS,
    THROUGH_KINDS,
    Problem,
    ProblemKind,
    first_of_each_kind,
)
from almviz.core.frames.frame import Frame
from almviz.core.frames.series import TIME_TOLERANCE
from almviz.core.run.branch import Branch
from almviz.core.run.run import Run
from almviz.core.scene.scene import Scene
from almviz.core.why.finding import examine, frame_before
from almviz.core.why.symptom import Symptom, grave_symptom
from almviz.record.errors import InputError, RunError
from almviz.solver.arrays import Flags, Ints
from almviz.solver.stepping.step import Checkpoint

SPARE_FRAMES = 6  # A smaller run may show the fault that much later.
_OF_WHOLE_BODIES = (ProblemKind.UNCONVERGED, ProblemKind.ENERGY_GAIN)


class Sighting(NamedTuple):
    """The first frame by which a run is known to have the fault."""

    frame: int
    problem: Problem | None
    culprits: Ints  # the vertices of the element at fault, or else the one vertex, if any is known

    @property
    def steps(self) -> int:
        """How many frames a run must be asked for. A step that fails makes none."""
        return max(self.frame + bool(self.problem and self.problem.ends_branch), 1)


def culprits_of(problem: Problem, scene: Scene, frame: Frame) -> Ints:
    vertex = locate(problem, scene, frame)[0]
    if shape := frame.shape:
        if problem.kind == ProblemKind.INVERTED:
            return scene.cloth.tetrahedra[np.nanargmin(shape.volumes)]
        sides = np.column_stack([shape.crossings.edges, shape.crossings.triangles])
        if problem.kind == ProblemKind.CROSSING and len(
            own := sides[(sides == vertex).any(axis=1)]
        ):
            return own[0]
    return np.array([] if vertex is None else [vertex], int)


def _first_like(own: Problem, problems: Iterable[Problem]) -> Problem | None:
    def traits(problem: Problem) -> object:
        return problem.kind, problem.title, {problem.body, problem.other_body}

    alike = (p for p in problems if traits(p) == traits(own) and p.is_grave >= own.is_grave)
    return next(alike, None)


@dataclass(frozen=True, kw_only=True, eq=False)
class Fault:
    symptom: Symptom
    first: int  # the frame in which it begins
    sighting: Sighting
    is_local: bool  # A motion is a whole body's, and a driven border would only act it out.

    @property
    def problem(self) -> Problem | None:
        return self.sighting.problem

    def seen_in(self, scene: Scene, branch: Branch, is_border: Flags) -> Sighting | None:
        """In another run. It must not start with it, and its border must not carry it out."""
        if not self.problem:
            first = self.symptom.first_frame(scene, branch)
            is_new = first is not None and (first > 0 or not self.sighting.frame)
            last = branch.last if self.symptom.is_of_the_end else first
            return Sighting(last, None, np.empty(0, int)) if is_new and last is not None else None
        if not (problem := _first_like(self.problem, branch.problems(scene))):
            return None
        if self.first and not (problem.first or problem.ends_branch or self._has_crept_in):
            return None
        sighting = _first_sighting(scene, branch, problem)
        is_early = self.sighting.frame and not (sighting.frame or problem.ends_branch)
        return None if is_early or is_border[sighting.culprits].any() else sighting

    def is_left_in(self, scene: Scene, branch: Branch, is_border: Flags) -> bool:
        """Whether a run with remedies still has it, if only as another way through the surface."""
        own = self.problem
        for other in branch.problems(scene) if own and own.kind in THROUGH_KINDS else ():
            assert own
            is_between_same = {other.body, other.other_body} == {own.body, own.other_body}
            if other.kind in THROUGH_KINDS and other.kind != own.kind and is_between_same:
                sighting = _first_sighting(scene, branch, other)
                if sighting.frame and not is_border[sighting.culprits].any():
                    return True
        return self.seen_in(scene, branch, is_border) is not None

    @property
    def _has_crept_in(self) -> bool:
        """Sinking counts from where it began, though it is a problem only once it is deep."""
        return self.sighting.frame > self.first


def _first_sighting(scene: Scene, branch: Branch, problem: Problem) -> Sighting:
    frames = range(problem.first, branch.last + 1)
    seen = ((index, _first_like(problem, branch.problems(scene, index))) for index in frames)
    index, own = next(((index, own) for index, own in seen if own), (branch.last, problem))
    return Sighting(index, own, culprits_of(own, scene, branch.frame(index)))


def _step_until_shown(
    run: Run, asked: Symptom | None, until: float, checkpoint: Checkpoint
) -> Symptom | None:
    """With no symptom asked for, it stops soon after the first grave problem. Later ones follow."""
    scene, branch = run.scene, run.branch
    with contextlib.suppress(RunError):  # The branch keeps its failure.
        while True:
            symptom = asked or grave_symptom(scene, branch)
            if (
                symptom
                and not symptom.is_of_the_end
                and symptom.first_frame(scene, branch) is not None
            ):
                earlier = branch.last - SPARE_FRAMES
                if earlier >= 0 and symptom.first_frame(scene, branch.up_to(earlier)) is not None:
                    break
            elif branch.time_of(branch.last) >= until - TIME_TOLERANCE:
                break
            run.add_frame(checkpoint)
    return asked or grave_symptom(scene, branch)


def find_fault(
    run: Run,
    asked: Symptom | None,
    seconds: float | None,
    checkpoint: Checkpoint = None,
    chosen: Problem | None = None,
) -> Fault:
    """A scene is stepped until it shows one. Raises InputError if the run has none.

    `chosen` says which problem is meant, where there are several of the kind that is asked for.
    """
    run.measure_all(checkpoint)
    scene, branch = run.scene, run.branch
    if run.recording and not (seconds and branch.can_grow):
        symptom = asked or grave_symptom(scene, branch)
    else:
        symptom = _step_until_shown(run, asked, seconds or scene.seconds, checkpoint)
    finding = examine(scene, branch, symptom, checkpoint) if symptom else None
    if not (finding and finding.symptom and finding.first is not None):
        raise InputError(_why_none(run, asked))
    symptom, problem = finding.symptom, chosen or finding.problem
    culprits = np.array([] if finding.vertex is None else [finding.vertex], int)
    sighting = Sighting(finding.frame.index, None, culprits)
    if problem:
        sighting = _first_sighting(scene, branch, problem)
    is_motion = finding.motion.is_the_symptom or (problem and problem.kind in _OF_WHOLE_BODIES)
    first = problem.first if problem else finding.first
    if finding.motion.is_the_symptom and not problem:
        first = frame_before(finding)  # Cloth that is already sliding slides on in any solver.
    return Fault(
        symptom=symptom,
        first=first,
        sighting=sighting,
        is_local=len(sighting.culprits) > 0 and not is_motion,
    )


def _why_none(run: Run, asked: Symptom | None) -> str:
    length = f"in its {run.branch.time_of(run.branch.last):.3g} s"
    if asked:
        return (
            f"{run.scene.source} does not show '{asked.name}' {length}, so there is nothing to "
            "reduce."
        )
    kinds = [str(p.kind) for p in first_of_each_kind(run.problems) if p.kind not in INPUT_KINDS]
    slight = f" Its slight ones are {listed(kinds)}." * bool(kinds)
    return (
        f"{run.scene.source} has no grave problem {length}, so there is nothing to reduce.{slight} "
        "Name a fault with --symptom, such as 'drift > 0.05'."
    )
