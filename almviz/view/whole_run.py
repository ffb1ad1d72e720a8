"""The field that colours the bodies, over many frames: its range, and its worst place."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from almviz.core.frames.fields import fields_of
from almviz.core.run.on_demand import frame_with
from almviz.core.run.run import Run
from almviz.solver.arrays import Floats
from almviz.solver.stepping.step import Checkpoint
from almviz.view.colouring import Range, range_of, shown_values
from almviz.view.options import ViewOptions


def _values(
    run: Run, frames: Iterable[int], options: ViewOptions, checkpoint: Checkpoint
) -> Iterator[Floats]:
    assert options.field
    for index in frames:
        if checkpoint:
            checkpoint()
        yield shown_values(run.scene, frame_with(run, index, options.field, checkpoint), options)


def held_over(
    run: Run, frames: Iterable[int], options: ViewOptions, checkpoint: Checkpoint = None
) -> Range | None:
    """Find one range of colours for these frames, so that a colour means the same in each."""
    if options.held_range or not options.field:
        return options.held_range
    return range_of(_values(run, frames, options, checkpoint), is_log=options.is_log)


def worst_frame(
    run: Run, options: ViewOptions, checkpoint: Checkpoint, note_share: Callable[[float], None]
) -> int | None:
    """The first frame of the branch in view that has the field's worst value, if any has one."""
    assert options.field
    sign = -1.0 if fields_of(run.scene)[options.field].is_low_worst else 1.0
    count, worst, found = run.series.frames, -np.inf, None
    for index, values in enumerate(_values(run, range(count), options, checkpoint)):
        note_share(index / count)
        if (own := np.fmax.reduce(sign * values, initial=-np.inf)) > worst:
            worst, found = own, index
    return found
