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
from almviz.solver.arrays import Floats
from benchmarks.result import Result, at_most
from benchmarks.scenes import draped

_FRAMES, _RATE = 300, 150.0
_COARSE, _SPLIT = 32, 7  # cells along a side, and fine cells along each of those
_MARGIN, _GAP = 0.002, 0.0005  # m


def _refined(grid: Floats) -> Floats:
    """Place the fine grid's vertices on the triangles of the coarse grid (V, 3)."""
    places = np.arange(_COARSE * _SPLIT + 1) / _SPLIT
    cells = np.minimum(places.astype(int), _COARSE - 1)
    (i, j), (u, v) = (np.meshgrid(own, own, indexing="ij") for own in (cells, places - cells))
    # Mirrored, a cell has its diagonal from the corner (i, j) to (i + 1, j + 1).
    square = grid.reshape(_COARSE + 1, _COARSE + 1, 3)[:, ::-1]
    low, high, beside = square[i, j], square[i + 1, j + 1], square[i + (u > v), j + (u <= v)]
    far, near = np.maximum(u, v)[..., None], np.minimum(u, v)[..., None]
    points: Floats = low + far * (beside - low) + near * (high - beside)
    return points[:, ::-1].reshape(-1, 3)


def record(path: Path) -> None:
    """The motion is that of coarser cloth on a ball, so it has a landing, contact and folds."""
    changes = {"rate": _RATE, "margin": _MARGIN}
    run, fine = Run(draped(_COARSE), budget=0, changes=[changes]), draped(_COARSE * _SPLIT).cloth
    count = (_COARSE + 1) ** 2
    with almviz.Recorder(
        path,
        triangles=fine.triangles,
        fixed=~fine.free,
        masses=fine.mass,
        gravity=fine.gravity,
        margin=_MARGIN,
        gap=_GAP,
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
