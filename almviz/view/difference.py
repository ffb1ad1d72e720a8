"""The picture of a difference between two runs."""

from PIL.Image import Image

from almviz.core.diff.search import Diff
from almviz.core.diff.showing import go_to_difference, reopened
from almviz.core.frames.fields import DIFFERENCE
from almviz.core.run.run import Run
from almviz.view.options import Scope, ViewOptions
from almviz.view.picture import headless_stage, take_picture
from almviz.view.sizes import REPORT_SIZE
from almviz.view.subject import Subject


def picture_of_difference(diff: Diff) -> Image:
    run = Run(reopened(diff), budget=0)
    go_to_difference(diff, run)
    vertex = diff.first.vertex if diff.first else None
    options = ViewOptions(field=DIFFERENCE, scope=Scope.VERTEX, vertex=vertex)
    with headless_stage() as stage:
        stage.framed = run.frame.drawn_positions
        stage.show(Subject(run.scene, run.frame, options, notes=run.notes))
        return take_picture(stage, run, REPORT_SIZE)
