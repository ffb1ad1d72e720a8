"""What overlays cost, against the bare meshes, and what a vertex's history costs."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from almviz import Recorder
from almviz.core.frames.fields import FIELDS
from almviz.core.meshes import primitives
from almviz.core.recording.reader import Recording
from almviz.core.run.run import Run
from almviz.core.run.vertex_history import POSITION, Tracer
from almviz.core.scene.file import load_scene
from almviz.core.scene.scene import Scene
from almviz.view.options import Scope, ViewOptions
from almviz.view.overlays import OVERLAYS
from almviz.view.picture import offscreen_plotter, plates
from almviz.view.stage import Stage
from almviz.view.subject import Subject
from benchmarks.result import Result, at_most
from benchmarks.scenes import patch_on_plate

_STORED = 1000  # frames
_BARE = ViewOptions(overlays=frozenset({"edges"}))
_ALL = ViewOptions(overlays=frozenset(OVERLAYS), scope=Scope.ALL)


def _run_of(scene: Scene) -> Run:
    """Its rows are written out as it steps, or the first to draw a frame would pay for them."""
    run = Run(scene)
    run.tree.stepper.defers_rows = False
    return run


def overlays() -> Iterator[Result]:
    """From a frame to its finished picture at 1280x800, as in playback: with no multisampling."""
    plotter = offscreen_plotter()
    window, stage = plotter.render_window, Stage(plotter)
    window.SetMultiSamples(0)
    window.SetSize(1280, 800)
    for scene, options, name, target in (
        (load_scene("resting-patch"), ViewOptions(), "default overlays", 2),
        (patch_on_plate(100, 128), ViewOptions(), "default overlays", 2),
        (patch_on_plate(40, 48), _ALL, "all overlays", 5),
    ):
        run, times = _run_of(scene), {_BARE: [], options: []}  # type: ignore[var-annotated]
        for _ in range(20):
            run.step()
            for chosen, taken in times.items():
                began = time.perf_counter()
                stage.show(Subject(scene, run.frame, chosen))
                window.Render()
                window.WaitForCompletion()
                taken.append(1e3 * (time.perf_counter() - began))
        bare, full = (statistics.median(taken[5:]) for taken in times.values())
        assert stage.subject
        detail = f"{full:.0f} ms, {len(stage.subject.in_scope):,} rows drawn"
        yield at_most(f"{scene.source}: {name} / bare meshes", full / bare, target, detail)
    yield from _fields(stage, window)
    stage.close()
    plotter.close()


def vertex_history() -> Iterator[Result]:
    """A vertex's path through a recording that has just been opened, against drawing its frames."""
    plotter = offscreen_plotter()
    window, stage = plotter.render_window, Stage(plotter)
    window.SetMultiSamples(0)
    window.SetSize(1280, 800)
    for cells in (6, 31, 100, 220):
        points, triangles = primitives.grid((cells, cells), 1.0 / cells, "standard")
        with tempfile.TemporaryDirectory() as folder:
            path, count = f"{folder}/a.almrun", len(points)
            of_vertices = {"masses": np.ones(count), "fixed": np.zeros(count, bool)}
            contact = {"gravity": [0, 0, 0], "margin": 0.1 / cells, "gap": 0.1 / cells}
            with Recorder(path, triangles=triangles, **of_vertices, **contact) as recorder:  # type: ignore[arg-type]
                for index in range(_STORED):
                    recorder.frame(index / 60, points + 1e-4 * index)
            run, reading, drawing = Run(Recording(path)), [], []
            for index in range(6):
                began = time.perf_counter()
                tracer = Tracer(run)
                tracer.want([index * count // 7], POSITION)
                tracer.view()
                reading.append(time.perf_counter() - began)
                run.seek(index)
                began = time.perf_counter()
                stage.show(Subject(run.scene, run.frame, ViewOptions()))
                window.Render()
                window.WaitForCompletion()
                drawing.append(time.perf_counter() - began)
        read, drawn = statistics.median(reading), statistics.median(drawing)
        name = f"One of {count:,} vertices in {_STORED:,} frames / drawing one"
        yield at_most(name, read / drawn, 5, f"{1e3 * read:.0f} ms")
    stage.close()
    plotter.close()


def _fields(stage: Stage, window: Any) -> Iterator[Result]:
    """Each field against none, with the same overlays. The colour bar counts with it."""
    for scene in (load_scene("drape"), load_scene("gusset-bag"), patch_on_plate(100, 128)):
        run = _run_of(scene)
        times: dict[str | None, list[float]] = {name: [] for name in (None, *FIELDS)}
        for _ in range(12):
            run.step()
            for name, taken in times.items():
                began = time.perf_counter()
                stage.show(Subject(scene, run.frame, ViewOptions(field=name)))
                plates(stage, run, (1280, 800), 1.0, is_short=True)
                window.Render()
                window.WaitForCompletion()
                taken.append(time.perf_counter() - began)
        medians = {name: statistics.median(taken[2:]) for name, taken in times.items()}
        slowest = max(FIELDS, key=medians.__getitem__)
        ratio = medians[slowest] / medians[None]
        yield at_most(f"{scene.source}: the dearest field / none", ratio, 1.3, slowest)
