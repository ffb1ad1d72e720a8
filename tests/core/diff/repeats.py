"""Repeated runs with and without a planted change, to count what `diff` gets wrong."""

import dataclasses
from typing import NamedTuple

import numpy as np

from almviz import Recorder, diff, load
from almviz.core.scene.changes import changed_inputs
from almviz.core.scene.file import load_scene
from almviz.core.stepping.stepper import Stepper


class Subject(NamedTuple):
    source: str
    overrides: dict
    frames: int
    changes: tuple  # each is small, and first acts on the step that leaves `PLANTED_AT`


PLANTED_AT = 12
_GRAVITY = {"gravity": (0, 0, -9.91)}
SUBJECTS = {
    "resting": Subject("resting-patch", {}, 60, ({"patch.vertex_mass": 0.021}, {"iterations": 5})),
    "sliding": Subject("resting-patch", {"rho_floor": 0}, 60, (_GRAVITY, {"friction": 0.05})),
    "thrashing": Subject("light-patch", {}, 60, ({"rho_floor": 0.9}, {"margin": 0.018})),
    "folding": Subject("fold", {}, 60, (_GRAVITY, {"sheet.stretch_stiffness": 500})),
    "slope": Subject("slope", {}, 60, ({"friction": 0.28}, _GRAVITY)),
    "stack": Subject("sheet-stack", {}, 40, ({"contact_stiffness": 900}, _GRAVITY)),
    "draping": Subject(
        "drape",
        {"cloth.grid.cells": (12, 12), "cloth.grid.cell": 0.05},
        60,
        (_GRAVITY, {"friction": 0.2}),
    ),
}


def record_like_a_gpu(path, subject, seed, change=None):
    """Each frame is rounded to float32, up or down by chance, and given as another solver's."""
    scene = load_scene(subject.source, subject.overrides.items())
    stepper, inputs, cloth = Stepper(scene, threads=1), scene.inputs, scene.cloth
    state, chance = stepper.start, np.random.default_rng(seed)
    mesh = {"triangles": cloth.triangles, "masses": cloth.mass, "fixed": ~cloth.free}
    sizes = {"margin": scene.settings.margin, "gap": scene.settings.gap}
    with Recorder(path, **mesh, **sizes, gravity=cloth.gravity, rest=cloth.rest) as recorder:
        for index in range(subject.frames + 1):
            dither = 6e-8 * cloth.free[:, None] * chance.uniform(-1, 1, scene.start.shape)
            positions = (state.positions * (1 + dither * bool(index))).astype(np.float32)
            recorder.frame(float(state.time), positions, velocities=state.velocities.astype("f4"))
            if change and index == PLANTED_AT:
                inputs = changed_inputs(scene, inputs, change)
            state = stepper.next_state(
                inputs, dataclasses.replace(state, positions=positions.astype(float))
            )
    return path


def with_noise_runs(subject, folder, repeats, noise=3):
    """Yield whether a change was planted, and the record."""
    runs = [
        record_like_a_gpu(folder / f"{k}.almrun", subject, k) for k in range(repeats + noise + 1)
    ]
    for k in range(repeats):
        yield False, diff(runs[k], runs[k + 1], noise=runs[k + 2 : k + 2 + noise])
    for k, change in enumerate(subject.changes):
        changed = record_like_a_gpu(folder / f"changed{k}.almrun", subject, 100 + k, change)
        yield True, diff(runs[k], changed, noise=runs[k + 1 : k + 1 + noise])


def with_seeds(subject, repeats):
    """The same for our own runs. A last bit of gravity stands for code that rounds otherwise."""

    def run(change, at):
        own = load(subject.source, subject.overrides, threads=1)
        own.step(at)
        own.set(change)
        own.step(subject.frames - at)
        return own

    usual = run({}, 0)
    gravity = np.array(load_scene(subject.source, subject.overrides.items()).cloth.gravity)
    for k in range(repeats):
        yield False, diff(usual, run({"gravity": gravity * (1 + 2e-15 * (k + 1))}, k))
    for change in subject.changes:
        yield True, diff(usual, run(change, PLANTED_AT))
