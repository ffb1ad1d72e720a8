"""Making runs that differ only by chance, where the user has given none."""

import contextlib
import dataclasses

import numpy as np

from almviz.core.diff.sides import Side, Stream, side_of_program
from almviz.core.makers.built_in import maker_at
from almviz.core.run.counterpart import clock_of
from almviz.solver.stepping.step import Checkpoint

SEEDS = 3
# Of the scene's size. It is far above a last bit, so that it tips whatever a last bit could.
_NUDGE = 1e-12


def can_be_seeded(side: Side) -> bool:
    return bool(side.program or not (side.scene.other_solver or side.scene.lacks_parts))


def seeded_scene(
    side: Side, stream: Stream, same_until: float | None, until: float, checkpoint: Checkpoint
) -> list[Stream]:
    """Step it again from the last time at which both runs had the same bits, with slight nudges.

    The first is not nudged. It stands in for the run itself, which other code may have made.
    If the runs never had the same bits, the scene's own jitter counts as noise too.
    """
    scene, branch = side.scene, stream.branch
    frame = 0 if same_until is None else branch.series.frame_at(same_until - clock_of(scene))
    size = _NUDGE * float(np.abs(scene.moving_points(scene.start)).max())
    if same_until is None and not scene.resumed and len(free := scene.free_vertices):
        size = max(size, float(np.sqrt(np.square(scene.start - scene.cloth.rest)[free].mean())))
    maker = maker_at(scene, branch, frame)
    makers = [maker, *(maker.nudged(size, seed) for seed in range(1, SEEDS + 1))]
    return [Side(name="", maker=own).stream(until, checkpoint, threads=1) for own in makers]


def seeded_program(
    side: Side, until: float, stack: contextlib.ExitStack, checkpoint: Checkpoint, *, nudges: bool
) -> list[Stream]:
    """Plain repeats show what a GPU does. With `nudges`, they show what a last bit does too."""
    assert side.program
    makers = [dataclasses.replace(side.program, seed=nudges * (k + 1)) for k in range(SEEDS)]
    waits = [side_of_program("", maker, until, stack, checkpoint) for maker in makers]
    return [each.stream(until, checkpoint) for each in (side, *(wait() for wait in waits))]
