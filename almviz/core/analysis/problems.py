"""What went wrong in a run, found without being asked."""

import dataclasses
import itertools
import math
import textwrap
from collections.abc import Iterable, Iterator

import numpy as np

from almviz.core.analysis.detectors import DETECTORS, Course
from almviz.core.base.number_text import counted, quantity
from almviz.core.base.problem import (
    START_KINDS,
    Problem,
    ProblemKind,
    first_of_each_kind,
    gravest_first,
)
from almviz.core.frames.clues import Place, vertex_clue, worst_place
from almviz.core.frames.frame import Frame
from almviz.core.scene.scene import Scene
from almviz.core.scene.unit_check import unit_problems

_SAME_EPISODE = 0.5  # s: repeats closer than this are one problem


@np.errstate(all="ignore")
def find_problems(course: Course, known: Iterable[Problem] = ()) -> tuple[Problem, ...]:
    """List a branch's problems, gravest first. `known` are those of its start and its end."""
    scene = course.scene
    return gravest_first(
        problem
        if problem.vertex is None
        else dataclasses.replace(problem, body=scene.body_of(problem.vertex).name)
        for problem in (*known, *unit_problems(scene), *_episodes(course))
    )


def _episodes(course: Course) -> Iterator[Problem]:
    series = course.series
    for kind, detector in DETECTORS.items():
        sizes = detector.size(course)
        if not len(frames := (sizes > 0).nonzero()[0]):
            continue
        times = series["time"][frames]
        is_apart = (times[1:] - times[:-1] > _SAME_EPISODE) & (frames[1:] - frames[:-1] > 1)
        for start, end in itertools.pairwise([0, *(is_apart.nonzero()[0] + 1), len(frames)]):
            episode = frames[start:end]
            first = int(episode[0])
            vertex = float(series[vertex_clue(kind)][first])
            is_located = not math.isnan(vertex) and 0 <= vertex < course.scene.vertex_count
            text = detector.explain(course, first, float(sizes[first]))
            if (peak := int(episode[sizes[episode].argmax()])) != first:
                if detector.unit:
                    text += f" The amount peaks at {quantity(sizes[peak], detector.unit)}"
                else:
                    text += f" The count peaks at {sizes[peak]:,.0f}"
                text += f" in frame {peak}."
            yield Problem(
                kind=kind,
                title=detector.title,
                text=text,
                first=first,
                last=int(episode[-1]),
                frames=len(episode),
                may_be_earlier=first > 0 and not series.is_measured(first - 1),
                vertex=int(vertex) if is_located else None,
            )


def locate(problem: Problem, scene: Scene, frame: Frame) -> Place:
    """Say where a problem is, given its first frame. That also tells its row, if it has one."""
    if problem.ends_branch or problem.kind in START_KINDS:
        return problem.vertex, None
    vertex, row = worst_place(problem.kind, scene, frame)
    return problem.vertex if vertex is None else vertex, row


def scene_problems(scene: Scene) -> list[Problem]:
    return [
        Problem(
            kind=ProblemKind.SCENE, title=textwrap.shorten(text, 34, placeholder="…"), text=text
        )
        for text in scene.warnings
    ]


def pressing_problems(problems: Iterable[Problem], frame: int) -> list[Problem]:
    """Choose what a viewer of this frame must be told: all that is grave, and what is going on."""
    return first_of_each_kind(
        problem
        for problem in problems
        if problem.is_grave or problem.first <= frame <= problem.last
    )


def run_notices(problems: Iterable[Problem]) -> list[str]:
    """Name each kind that was found in the frames once, with how often it happened."""
    found = [p for p in problems if p.kind not in START_KINDS and not p.ends_branch]
    notices = []
    for problem in first_of_each_kind(found):
        frames = sum(other.frames for other in found if other.kind == problem.kind)
        place = f" At vertex {problem.vertex} of {problem.body}." if problem.body else ""
        notices.append(
            f"In {counted(frames, 'frame')}, first in frame {problem.first}: {problem.text}{place}"
        )
    return notices
