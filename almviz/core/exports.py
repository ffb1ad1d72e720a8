"""A run's numbers as files for other programs."""

import csv
import math
from pathlib import Path

import numpy as np

from almviz.core.files import replacing
from almviz.core.scene import Scene
from almviz.core.series import Series
from solver.arrays import Floats


def write_npz(path: Path, scene: Scene, positions: Floats, times: Floats) -> None:
    cloth = scene.cloth
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, positions=positions, times=times, triangles=cloth.triangles, free=cloth.free)


def _cell(value: float) -> float | str:
    if math.isnan(value):
        return ""
    return int(value) if value.is_integer() and abs(value) < 1e15 else value


def write_csv(path: Path, series: Series) -> None:
    """A line for each frame and a column for each measure; what is unknown is left empty."""
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["frame", *series])
        for index, values in enumerate(series.table.tolist()):
            writer.writerow([index, *map(_cell, values)])
