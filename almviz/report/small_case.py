"""The folder of a reduced run, with its picture and its bug report."""

from collections.abc import Callable
from pathlib import Path

from PIL.Image import Image

from almviz.core.analysis.exports import write_text
from almviz.core.reducing.answer import bug_report
from almviz.core.reducing.folder import PICTURE, README, Written, write_folder
from almviz.core.reducing.search import Reduction
from almviz.core.why.finding import Finding
from almviz.solver.stepping.step import Checkpoint
from almviz.view.picture import save_png


def write_small_case(
    reduction: Reduction,
    folder: Path,
    draw: Callable[[Finding], Image | None],
    checkpoint: Checkpoint = None,
) -> Written:
    """`draw` gives the picture of a finding's frame, or None if that cannot be drawn."""

    def describe(written: Written, scratch: Path) -> None:
        if picture := draw(written.finding):
            save_png(picture, scratch / PICTURE)
        write_text(scratch / README, bug_report(reduction, written, scratch))

    return write_folder(reduction, folder, describe, checkpoint)
