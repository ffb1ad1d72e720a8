"""The defaults against other solvers on the CPU, over whole runs."""

import itertools
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import mujoco

import almviz
from almviz.core.run.run import Run
from almviz.core.scene.file import load_scene
from almviz.core.scene.scene import Scene
from benchmarks.defaults import seconds_in_turns
from benchmarks.result import Result, at_least, shown
from benchmarks.scenes import garments

_FLEX_DRAPE = """
<mujoco>
  <option timestep="0.002" solver="CG" tolerance="1e-6"/>
  <size memory="100M"/>
  <worldbody>
    <geom type="sphere" size="0.15" friction="0.5"/>
    <flexcomp name="cloth" type="grid" dim="2" count="32 32 1" spacing="0.025 0.025 0.025"
              pos="0 0 0.165" mass="0.18" radius="0.004">
      <edge equality="true" damping="0.001"/>
      <contact selfcollide="auto" friction="0.5"/>
    </flexcomp>
  </worldbody>
</mujoco>
"""
_OVER_NEWTON = 20
# Its default buffers would drop pairs where fine cloth lies on a coarse collider.
_BUFFERS = {"particle_vertex_contact_buffer_size": 256, "particle_edge_contact_buffer_size": 1024}
# Substeps and iterations. Each pair costs about twice as much as the one before.
_NEWTON_LADDER = ((2, 5), (4, 5), (8, 5), (8, 10), (16, 10), (32, 10), (32, 20), (64, 20))


def against_mujoco() -> Iterator[Result]:
    """They take turns of a tenth of a second. MuJoCo's time is that of its steps alone."""
    scene = load_scene("drape", [("setting", "sound")])
    Run(scene).step()
    model, run = mujoco.MjModel.from_xml_string(_FLEX_DRAPE), Run(scene, budget=0)
    data, ours, theirs = mujoco.MjData(model), 0.0, 0.0
    for _ in range(20):
        began = time.perf_counter()
        for _ in range(6):
            run.step()
            assert not any(problem.is_grave for problem in run.problems)
        between = time.perf_counter()
        mujoco.mj_step(model, data, 50)
        ours, theirs = ours + between - began, theirs + time.perf_counter() - between
    detail = f"{ours:.3g} s against {theirs:.3g}"
    yield at_least("drape: MuJoCo's flex cloth / our defaults", theirs / ours, 6, detail)


def _try_newton(scene: Scene, frames: int, path: Path, most: float) -> tuple[float, str]:
    """The seconds of its steps for a whole run, and its first grave problem.

    The run is judged as it grows, and ends at such a problem. It also ends, with an estimate, once
    it is plain that it would take over `most` seconds.
    """
    from benchmarks.newton_run import NewtonRun

    run, seconds, settings = NewtonRun(scene, steps_first=False, **_BUFFERS), 0.0, scene.settings
    with almviz.NewtonRecorder(path, run.solver, run.state, substeps=settings.substeps) as recorder:
        for frame in range(1, frames + 1):
            began = time.perf_counter()
            for _ in range(settings.substeps // 2):
                run.two_steps()
            seconds += time.perf_counter() - began
            recorder.frame(frame / settings.rate, run.state)
            if frame == 3 and seconds * frames / frame > most:
                break
            if frame % 6 == 0:
                for problem in almviz.load(path).problems:
                    if problem["grave"]:
                        return seconds * frames / frame, problem["kind"]
    return seconds * frames / frame, "" if frame == frames else "not run to its end"


def against_newton() -> Iterator[Result]:
    """Newton gets our margin, gap and stiffness, and ever more work until the judge passes it.

    The climb ends once it has cost more than the target asks for. The ratio is then a lower bound.
    """
    with garments() as scenes, tempfile.TemporaryDirectory() as folder:
        paths = (Path(folder, f"{number}.almrun") for number in itertools.count())
        for name, (source, frames) in ({"drape": ("drape", 120)} | scenes).items():
            scene = load_scene(source, [("setting", "sound")])
            (ours,) = seconds_in_turns([scene], frames)
            for substeps, iterations in _NEWTON_LADDER:
                counts = scene.settings.changed({"substeps": substeps, "iterations": iterations})
                most = _OVER_NEWTON * ours
                own = replace(scene, settings=counts)
                theirs, fault = _try_newton(own, frames, next(paths), most)
                tried = f"{name}: Newton with {substeps} steps of {iterations} iterations"
                yield shown(tried, f"{theirs:.3g} s, {fault or 'sound'}")
                if not fault or theirs > most:
                    break
            detail = f"{'or more: ' * bool(fault)}{ours:.3g} s against {theirs:.3g}"
            yield at_least(f"{name}: Newton / our defaults", theirs / ours, _OVER_NEWTON, detail)
