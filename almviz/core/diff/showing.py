"""Taking a run to the first difference, with the other run as its counterpart."""

import contextlib

from almviz.core.diff.search import Diff
from almviz.core.recording.reader import Recording
from almviz.core.run.counterpart import Counterpart, clock_of
from almviz.core.run.opening import Opened
from almviz.core.run.playing import play
from almviz.core.run.run import Run
from almviz.record.errors import RunError
from almviz.solver.stepping.step import Checkpoint


def reopened(diff: Diff) -> Opened:
    """A's source, for a run of its own."""
    a = diff.sides[0]
    return Recording(str(a.run.recording.path), a.scene) if a.run and a.run.recording else a.scene


def go_to_difference(diff: Diff, run: Run, checkpoint: Checkpoint = None) -> None:
    """`run` is of A. Where the runs agree, it goes to the last frame that was compared."""
    a, other = diff.sides[0], diff.streams[1]
    run.counterpart = Counterpart(other.scene, other.branch)
    time = (diff.first.time if diff.first else diff.course.times[-1]) - clock_of(a.scene)
    if a.branch:
        run.go_to_branch(a.branch.number, checkpoint)
    else:
        with contextlib.suppress(RunError):  # The branch keeps its failure.
            play(run, until=time, checkpoint=checkpoint)
    run.seek(run.series.frame_at(time), checkpoint)
