"""What it costs to look for problems, and to open a recording."""

import functools
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import almviz
from almviz.core.frames.series import measure_frame
from almviz.core.frames.shape import examined
from almviz.core.run.opening import open_source
from almviz.core.run.run import Run
from almviz.core.scene.file import load_scene
from almviz.solver.arrays import Floats
from benchmarks.result import Result, at_most
from benchmarks.scenes import patch_on_plate


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def _checks_and_frames(run: Run, frames: int) -> tuple[float, float]:
    """Each frame's checks are made a second time, alone. All its measures count as checks."""
    branch, team, checks, whole = run.branch, run.tree.stepper.team, 0.0, 0.0
    run.step()
    for _ in range(frames):
        trail = branch.trail.until(branch.last)
        whole += _seconds(run.step) + _seconds(lambda: run.problems)
        began = time.perf_counter()
        frame = examined(run.scene, run.inputs.model, run.frame, team)
        measure_frame(run.scene, frame, None, trail.inspect(branch, frame, None, team))
        checks += time.perf_counter() - began + _seconds(lambda: run.problems)
    return checks, whole


def _drifting_waves(start: Floats) -> Iterator[Floats]:
    """A patch slides over its plate, while waves that are some cells long lift it off and on."""
    is_patch = start[:, 2] > 0
    for index in range(8):
        lift = 0.02 * (1 + np.sin(12 * start[:, 0] + 0.5 * index))
        yield start + is_patch[:, None] * np.c_[np.full((len(lift), 2), 0.004 * index), lift]


def _inspection_seconds(path: Path) -> float:
    """Time all checks of another solver's frames, without reading them."""
    run = Run(open_source(str(path)))
    branch, frames = run.branch, [run.branch.frame(index) for index in range(8)]

    def check() -> None:
        for frame in frames:
            own = examined(run.scene, run.inputs.model, frame)
            run.tree.measure(branch, own, None)
            branch.problems(run.scene)

    return min(_seconds(check) for _ in range(3))


def problems() -> Iterator[Result]:
    checks, whole = _checks_and_frames(Run(load_scene("drape")), 120)
    yield at_most("Checks over the rest of a frame, drape", checks / (whole - checks), 0.25)
    with tempfile.TemporaryDirectory() as folder:
        small, large = (
            _inspection_seconds(_record(Path(folder, f"{cells}.almrun"), cells, _drifting_waves))
            for cells in (69, 222)
        )
    yield at_most("Checks of 100,000 vertices, over those of 10,000", large / small, 12)


def _record(path: Path, cells: int, poses: Callable[[Floats], Iterator[Floats]]) -> Path:
    scene = patch_on_plate(cells, cells + 2)
    cloth, settings = scene.cloth, scene.settings
    with almviz.Recorder(
        path,
        triangles=cloth.triangles,
        masses=cloth.mass,
        fixed=~cloth.free,
        gravity=cloth.gravity,
        margin=settings.margin,
        gap=settings.gap,
    ) as recorder:
        for index, pose in enumerate(poses(scene.start)):
            recorder.frame(index / 60, pose)
    return path


def _ratio(work: Callable[[Path], object], first: Path, second: Path, turns: int) -> float:
    times = [
        [_seconds(functools.partial(work, path)) for path in (first, second)] for _ in range(turns)
    ]
    return float(np.divide(*np.median(times, axis=0)))


def opening() -> Iterator[Result]:
    noise = np.random.default_rng(0).normal
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        long = _record(folder / "long.almrun", 6, lambda start: iter([start] * 5000))
        short = _record(folder / "short.almrun", 6, lambda start: iter([start] * 50))
        yield at_most(
            "Opening 5,000 recorded frames, over 50", _ratio(almviz.load, long, short, 9), 2
        )
        calm = _record(folder / "calm.almrun", 70, lambda start: iter([start] * 3))
        exploded = _record(
            folder / "exploded.almrun",
            70,
            lambda start: iter([start, start + noise(0, 10, start.shape), start]),
        )
        ratio = _ratio(lambda path: almviz.load(path).problems, exploded, calm, 3)
        yield at_most("Opening and measuring with an exploded frame, over calm", ratio, 1.2)
