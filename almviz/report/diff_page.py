"""The report of where two runs part."""

from pathlib import Path

from PIL import Image

from almviz.core.base.number_text import parameter_text
from almviz.core.diff import answer
from almviz.core.diff.search import Diff
from almviz.report.course_figures import difference_figure
from almviz.report.page import embedded, write_page


def write_diff(
    path: Path, diff: Diff, picture: Image.Image | None, notes: str, command: str
) -> None:
    a, b = diff.sides
    differing = diff.parameters | diff.provenance
    lines = [[name, *map(parameter_text, each[:2])] for name, each in differing.items()]
    write_page(
        path,
        "diff",
        notes,
        kind="diff",
        title=a.scene.title,
        names=(a.name, b.name),
        command=command,
        switches=[],
        headline=answer.headline(diff),
        details=answer.details(diff),
        differs=diff.first is not None,
        picture=picture and embedded(picture),
        figure=difference_figure(diff),
        parameters=[["", "A", "B"], *lines] if lines else [],
    )
