"""A run's numbers as files for other programs."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from almviz.core.frames.frame import Frame
from almviz.core.frames.series import Series
from almviz.core.meshes.writing import obj_lines
from almviz.core.scene.scene import Scene
from almviz.record.files.atomic_write import replacing
from almviz.solver.arrays import Floats


def write_npz(
    path: Path, scene: Scene, positions: Floats, times: Floats, anchors: list[Floats] | None = None
) -> None:
    arrays: dict[str, Any] = {"triangles": scene.cloth.triangles, "free": scene.cloth.free}
    arrays |= {} if anchors is None else {"anchors": np.array(anchors)}
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, positions=positions, times=times, **arrays)


def write_obj(path: Path, scene: Scene, frame: Frame) -> None:
    """Vertex n of the scene is the file's n + 1, and each body is a group."""
    owners = scene.cloth.body[scene.cloth.triangles[:, 0]]
    names = {
        first: re.sub(
            r"[\s#\\]", "_", scene.bodies[owners[first]].name
        )  # they would split the line
        for first in np.flatnonzero(np.diff(owners, prepend=-1)).tolist()
    }
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", errors="replace") as file:
        file.write(f"# {scene.title}, frame {frame.index} at {frame.time:.6g} s, in metres\n")
        file.writelines(obj_lines(frame.positions, scene.cloth.triangles, names))


def _cell(value: object) -> object:
    if not isinstance(value, float):
        return as_text_cell(value) if isinstance(value, str) else value
    if math.isnan(value):
        return ""
    return int(value) if value.is_integer() and abs(value) < 1e15 else float(value)


def write_csv(path: Path, series: Series) -> None:
    """A line for each frame and a column for each measure."""
    lines = ([index, *series.at(index).values()] for index in range(series.frames))
    write_table(path, [["frame", *series], *lines])


def as_text_cell(text: str) -> str:
    """A spreadsheet takes text that begins with one of =+-@ for a formula."""
    is_number = re.fullmatch(r"[-+]?[0-9.]+(e[-+]?[0-9]+)?", text)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@")) and not is_number else text


def write_table(path: Path, lines: Iterable[Sequence[object]]) -> None:
    """As CSV. Text stays text, and what is unknown is left empty."""
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([_cell(value) for value in line] for line in lines)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")
