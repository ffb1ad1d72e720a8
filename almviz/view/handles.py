"""The handles by which a body is moved, turned and scaled, and what a drag of each one does."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from almviz.core.scene.drafting import Motion, at_rest, axes_of
from almviz.solver.arrays import Floats
from almviz.view import glyphs
from almviz.view.callouts import Callout
from almviz.view.marks import NOTHING, Mark, Style
from almviz.view.options import Tool
from almviz.view.palette import AXIS_COLOURS
from almviz.view.picking import distances_to_lines
from almviz.view.subject import Subject

Projection = Callable[[Floats], Floats]

MIDDLE = 3  # the number of the handle in the middle, after those of the three axes
_REACH = 0.22  # of the scene's size
_RING_SIDES = 48
_NEAR = 9.0  # px
_DEGREES = 5.0  # A turn snaps to this.
_DOUBLING = 120.0  # px of a drag to the right that make a body twice as large


class Handles(NamedTuple):
    tool: Tool
    rest: Motion  # of its body
    centre: Floats
    reach: float  # m

    @property
    def axes(self) -> Floats:
        return self.rest.axes if self.tool == Tool.SCALE else np.eye(3)

    def lines(self, axis: int) -> Floats:
        """(N, 2, 3)"""
        along, first, second = self.reach * np.roll(self.axes, -axis, axis=0)
        if self.tool == Tool.TURN:
            angles = np.linspace(0.0, 2.0 * np.pi, _RING_SIDES + 1)[:, None]
            ring = self.centre + np.cos(angles) * first + np.sin(angles) * second
            return glyphs.segments(ring[:-1], ring[1:])
        head = 0.18 * self.reach * (self.tool == Tool.MOVE)
        return glyphs.arrows(self.centre[None], along[None], head)

    def at(self, pixel: Floats, project: Projection) -> int | None:
        """The handle under a pixel."""
        if self.tool != Tool.TURN and np.linalg.norm(project(self.centre[None]) - pixel) < _NEAR:
            return MIDDLE
        lines = map(self.lines, range(3))
        distances = [
            distances_to_lines(pixel, project(k[:, 0]), project(k[:, 1])).min() for k in lines
        ]
        return int(np.argmin(distances)) if min(distances) < _NEAR else None

    def dragged(self, handle: int, start: Floats, end: Floats, project: Projection) -> Motion:
        """What a drag from one pixel to another does to the body."""
        middle = project(self.centre[None])[0]
        seen = project(self.centre + self.reach * self.axes) - middle  # (3, 2) px
        if self.tool == Tool.TURN:
            # The ring looks like an ellipse, in whose own axes the pointer has an angle.
            ring = np.roll(seen, -handle, axis=0)[1:].T
            u, v = np.linalg.pinv(ring, 0.05) @ np.column_stack([start - middle, end - middle])
            degrees = np.degrees(np.diff(np.arctan2(v, u))[0])
            turn = axes_of(_DEGREES * round(degrees / _DEGREES) * np.eye(3)[handle])
            return self.rest._replace(turn=turn)
        if handle == MIDDLE and self.tool == Tool.SCALE:
            return self.rest._replace(stretch=np.full(3, 2.0 ** ((end - start)[0] / _DOUBLING)))
        if handle == MIDDLE:  # The shortest shift that looks like the drag is across the view.
            return self.rest._replace(shift=self.reach * np.linalg.pinv(seen.T) @ (end - start))
        share = float((end - start) @ seen[handle] / max(seen[handle] @ seen[handle], _NEAR**2))
        if self.tool == Tool.SCALE:
            return self.rest._replace(
                stretch=np.where(np.eye(3)[handle], max(1 + share, 0.05), 1.0)
            )
        return self.rest._replace(shift=share * self.reach * self.axes[handle])


def handles_of(subject: Subject) -> Handles | None:
    scene, options = subject.scene.original, subject.options
    if not (subject.is_being_built and options.bodies) or options.tool == Tool.PIN:
        return None
    assert options.tool
    centre = subject.frame.drawn_positions[scene.cloth.body == options.bodies[0]].mean(axis=0)
    reach = _REACH * float(np.ptp(scene.landmarks, axis=0).max())
    return Handles(options.tool, at_rest(scene, options.bodies[0]), centre, reach)


def _lines(axis: int, subject: Subject) -> Floats:
    return handles.lines(axis) if (handles := handles_of(subject)) else NOTHING


def _knobs(subject: Subject) -> Floats:
    if not (handles := handles_of(subject)) or handles.tool == Tool.TURN:
        return NOTHING
    tips = handles.axes[: 3 * (handles.tool == Tool.SCALE)]
    return handles.centre + handles.reach * np.vstack([np.zeros(3), tips])[:, None]


HANDLES = (
    *(
        Mark(Style.LINE, colour, 3.5, functools.partial(_lines, axis), "", layer=3)
        for axis, colour in enumerate(AXIS_COLOURS)
    ),
    Mark(Style.POINT, "text", 13, _knobs, "", layer=3),
)


def handle_callouts(subject: Subject) -> Iterator[Callout]:
    if handles := handles_of(subject):
        for axis, name in enumerate("xyz"):
            lines = handles.lines(axis)
            tip = lines[_RING_SIDES // 8 if handles.tool == Tool.TURN else 0, 1]
            yield Callout(tip, name, AXIS_COLOURS[axis])
