"""The picture and the bug report in the folder of a reduced run."""

from pathlib import Path

from PIL.Image import Image

from almviz.core.analysis.exports import write_text
from almviz.core.reducing.answer import bug_report
from almviz.core.reducing.folder import PICTURE, README, Written
from almviz.core.reducing.search import Reduction
from almviz.view.picture import save_png


def describe_small_case(
    reduction: Reduction, written: Written, folder: Path, picture: Image | None
) -> None:
    if picture:
        save_png(picture, folder / PICTURE)
    write_text(folder / README, bug_report(reduction, written, folder))
