"""With an empty cache, two large kernels are compiled here and the others in a second process.

Run as a program, this module is that process.
"""

import contextlib
import os
import subprocess
import sys
import threading

import numpy as np

from almviz.core.frames.frame import Frame
from almviz.core.frames.inspection import Past, inspect
from almviz.core.frames.series import measure_frame
from almviz.core.frames.setup_checks import problems_of_start
from almviz.core.frames.shape import examined
from almviz.core.frames.sides import ALL_RIGHT, distances_of
from almviz.core.frames.surfaces import surfaces_of
from almviz.core.scene.file import DEFAULT_SCENE, load_scene
from almviz.core.scene.scene import Scene
from almviz.core.stepping.readout import DeferredRows, read_rows
from almviz.solver.contact.carry import are_finite
from almviz.solver.inspection.cones import unexplained_motion
from almviz.solver.inspection.passages import NO_PASSAGES, find_passages
from almviz.solver.material.elastic import elastic_energies
from almviz.solver.parallel.jit import awaits_compiling
from almviz.solver.parallel.team import SOLO, usable_cores
from almviz.solver.setup.inputs import Inputs
from almviz.solver.stepping.poses import motion_after
from almviz.solver.stepping.state import NO_MULTIPLIERS, State, initial_state
from almviz.solver.stepping.step import Step
from almviz.solver.stepping.walk import walk


def compile_side_by_side(scene: Scene, inputs: Inputs, state: State) -> None:
    """Whatever the second process leaves undone is compiled when it is first called."""
    if not awaits_compiling(walk) or usable_cores() < 2:
        return
    command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    with (
        contextlib.suppress(OSError),
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet) as other,
    ):
        Step(inputs.changed({"contact": "off"}), state).run_to(1)  # It needs no search.
        _compile_passages(scene)  # That leaves both processes about as much to do.
        other.wait()


def _compile_passages(scene: Scene) -> None:
    surfaces = surfaces_of(scene)
    now = surfaces.posed(scene.start, scene.cloth.free, scene.settings.margin)
    find_passages(now, now, now.pose, surfaces.rest)


@np.errstate(all="ignore")
def _compile_the_others() -> None:
    """Search for pairs and read a frame out, as around a step, but take none."""
    scene = load_scene(DEFAULT_SCENE)
    step = Step(scene.inputs, initial_state(scene.start.copy(), scene.velocities.copy()))
    held = step.hold()
    are_finite(NO_MULTIPLIERS.normal, NO_MULTIPLIERS.tangent)
    motion_after(step.poses, step.state, scene.settings.dt)
    problems_of_start(scene, scene.settings)
    DeferredRows(scene, held, held, SOLO)
    elastic_energies(step.model.material, step.poses.start)
    frame = Frame(index=0, time=0.0, positions=scene.start, rows=read_rows(scene, held))
    frame, surfaces = examined(scene, step.model, frame), surfaces_of(scene)
    now = surfaces.posed(scene.start, scene.cloth.free, scene.settings.margin)
    past = Past([], np.zeros(1), NO_PASSAGES, ALL_RIGHT, ALL_RIGHT, is_blown_apart=False)
    distances_of(ALL_RIGHT, now)
    unexplained_motion(np.zeros((1, 4)), np.zeros((1, 3)), np.zeros((1, 3)), np.zeros(1))
    measure_frame(scene, frame, None, inspect(scene, scene.inputs, frame, now, past, SOLO))


def _end_with_the_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    _compile_the_others()
