"""From the names of sources to the sides of a comparison."""

import contextlib
import math
from collections.abc import Callable, Sequence
from pathlib import Path

from almviz.core.diff.sides import Side, side_of_program
from almviz.core.makers.built_in import BuiltInMaker
from almviz.core.makers.launch import Launch, is_program, program_changes
from almviz.core.makers.program_maker import program_maker
from almviz.core.run.opening import files_of, open_source, split_branch
from almviz.core.run.run import Run
from almviz.core.scene.changes import setup_of
from almviz.core.scene.scene import Scene
from almviz.solver.stepping.step import Checkpoint

Overrides = Sequence[tuple[str, object]]


def open_side(
    source: str,
    overrides: Overrides,
    launch: Launch,
    seconds: float | None,
    stack: contextlib.ExitStack,
    checkpoint: Checkpoint = None,
    budget: int = 0,
) -> Callable[[], Side]:
    """A program is started at once, and the result waits for it. So several can run together."""
    if is_program(source, launch):
        maker = program_maker(source, launch, program_changes(overrides))
        return side_of_program(source, maker, seconds or math.inf, stack, checkpoint)
    name, branch = split_branch(source)
    if isinstance(opened := open_source(name, overrides), Scene):
        side = Side(
            name=source,
            maker=BuiltInMaker(scene=opened, initial=setup_of(opened.inputs)),
            budget=budget,
        )
    else:
        side = Side.of_run(source, Run(opened, budget=budget, checkpoint=checkpoint), branch)
    return lambda: side


def files_of_side(side: Side) -> list[Path]:
    if side.program:
        return [Path(side.program.program)]
    return files_of(side.run.recording if side.run and side.run.recording else side.scene)
