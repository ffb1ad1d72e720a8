"""What it costs to judge another solver's large run, against reading its positions."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

import almviz
from almviz.core.run.run import Run
from almviz.core.run.warm_up import warm_up
from almviz.core.scene.file import load_scene
from almviz.solver.arrays import Floats
from benchmarks.result import Result, at_most
from benchmarks.scenes import draped

_FRAMES, _RATE = 300, 150.0
_COARSE, _FINE = 31, 222  # cells along a side


def _refined(grid: Floats) -> Floats:
    """Interpolate the coarse grid's positions (V, 3) to the fine grid."""
    places = np.linspace(0, _COARSE, _FINE + 1)
    weights = np.maximum(1.0 - np.abs(places[:, None] - np.arange(_COARSE + 1)), 0.0)
    square = grid.reshape(_COARSE + 1, _COARSE + 1, 3)
    return np.einsum("ia,jb,abk->ijk", weights, weights, square, optimize=True).reshape(-1, 3)


def record(path: Path) -> None:
    """The motion is that of `drape`, so it has a landing, contact and folds."""
    run = Run(load_scene("drape", [("setting", "sound"), ("rate", _RATE)]), budget=0)
    refined, count = draped(_FINE), (_COARSE + 1) ** 2
    coarse, fine = run.scene.cloth, refined.cloth
    sheet = fine.triangles[fine.body[fine.triangles[:, 0]] == 0]
    ball = coarse.triangles[coarse.body[coarse.triangles[:, 0]] == 1] + sheet.max() + 1 - count
    with almviz.Recorder(
        path,
        triangles=np.r_[sheet, ball],
        fixed=np.r_[np.zeros(sheet.max() + 1, bool), ~coarse.free[count:]],
        masses=np.r_[fine.mass[fine.body == 0], coarse.mass[count:]],
        gravity=coarse.gravity,
        margin=refined.settings.margin,
        gap=refined.settings.gap,
    ) as recorder:
        for index in range(_FRAMES):
            pose = run.step().positions if index else run.frame.positions
            recorder.frame(index / _RATE, np.r_[_refined(pose[:count]), pose[count:]])


def _reading_seconds(path: Path) -> float:
    began = time.perf_counter()
    with h5py.File(path) as file:
        file["branches/1/positions"][...]
    return time.perf_counter() - began


def cost() -> Iterator[Result]:
    warm_up()
    with tempfile.TemporaryDirectory() as folder:
        record(path := Path(folder, "run.almrun"))
        readings = [_reading_seconds(path) for _ in range(3)]
        began = time.perf_counter()
        problems = almviz.load(path).problems
        judging = time.perf_counter() - began
        reading = statistics.median(readings + [_reading_seconds(path) for _ in range(3)])
    assert not any(problem["grave"] for problem in problems), problems
    detail = f"{judging:.3g} s against {reading:.3g}"
    yield at_most("Judging 300 frames of 50,000 vertices / h5py", judging / reading, 30, detail)
