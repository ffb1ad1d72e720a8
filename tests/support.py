"""Scenes, runs and pictures as the tests want them."""

import functools
import time
import zlib
from pathlib import Path

import av
import h5py
import numpy as np

from almviz import Recorder
from almviz.core.run.run import Run
from almviz.core.scene.builder import build_scene, normalise
from almviz.core.scene.file import load_scene
from almviz.solver.settings.named_settings import NAMED_SETTINGS

PATIENCE = 90  # s; only a hang takes this long

REMEDIES = {k: v for k, v in NAMED_SETTINGS["remedies"].switches.items() if k != "contact"}
FAULTY_SCENES = Path(__file__).parent / "scenes"
SHEET = '[[body]]\nname = "sheet"\ngrid = { cells = [2, 2], cell = 0.1 }\n'
STUDY = "[solver]\nsetting = 'study'\n"
# Free fall whose speed, squared, overflows in the ninth frame.
OVERFLOWING = (
    "gravity = [0, 0, -3.2e154]\n" + STUDY + "contact = 'off'\n" + SHEET + "stretch_stiffness = 0\n"
)


def sheet(name, cells=(2, 2), cell=0.1, **keys):
    return {"name": name, "grid": {"cells": list(cells), "cell": cell}, **keys}


def scene_of(*bodies, **top):
    """It has the study's solver, whose steps are cheap and whose faults the tests know."""
    return default_scene_of(
        *bodies, **top | {"solver": {"setting": "study"} | top.get("solver", {})}
    )


def default_scene_of(*bodies, **top):
    return build_scene(normalise({"body": list(bodies), **top}), source="test")


def play(scene, frames):
    """The run, and all its frames."""
    run = Run(scene)
    return run, [run.frame, *(run.step() for _ in range(frames))]


@functools.cache
def played(name, frames, *assignments):
    """The same for a bundled scene, shared between tests: do not step it further."""
    return play(load_scene(name, [text.split("=") for text in assignments]), frames)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def matching(image, colour, tolerance=24):
    """Which pixels of a PIL image have about this colour."""
    wanted = np.frombuffer(bytes.fromhex(colour[1:]), np.uint8).astype(int)
    return np.abs(np.asarray(image.convert("RGB")).astype(int) - wanted).max(axis=2) <= tolerance


def decoded(path):
    """The pictures of a video."""
    with av.open(f"file:{path}") as container:
        return [frame.to_image() for frame in container.decode(video=0)]


def central_difference(function, x, step=1e-6):
    """The derivative of `function` at the 3-vector x, with x's axis last."""
    columns = [(function(x + step * e) - function(x - step * e)) / (2 * step) for e in np.eye(3)]
    return np.stack(columns, axis=-1)


def full_block(block):
    xx, yy, zz, xy, xz, yz = block
    return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])


def small_scene(**switches):
    """A tilted sheet that lands on a plate within a few frames; a step takes well under 1 ms."""
    patch = sheet("patch", position=[0.013, 0.02, 0.024], rotation=[2, 1, 10], vertex_mass=0.02)
    solver = {"friction": 0.2, **switches}
    return scene_of(patch, sheet("plate", (2, 2), 0.2, fixed=True), jitter=1e-7, solver=solver)


def stack(count, **switches):
    """Light, stiff sheets under the remedies. Each presses on the last, and is turned from it."""
    sheets = [
        sheet(f"sheet {k}", position=[0.01, 0.02, 0.0199 * (k + 1)], rotation=[0, 0, 10 + 23 * k])
        for k in range(count)
    ]
    return scene_of(*sheets, sheet("plate", (2, 2), 0.3, fixed=True), solver=REMEDIES | switches)


def same_bits(first, second):
    """Whether two frames agree exactly, rows and multipliers included."""

    def arrays(frame):
        rows = frame.rows
        parts = [frame.time, frame.positions, frame.velocities, rows.keys, rows.at_anchor.normal]
        return [*parts, *(rows.forces or ()), *([rows.as_applied.direction] if rows.forces else [])]

    pairs = zip(arrays(first), arrays(second), strict=True)
    return all(np.array_equal(a, b, equal_nan=True) for a, b in pairs)


def record_as_other(path, run, frames, *, rows=False):
    """Our own frames, given to a Recorder as another solver would. Rows are turned and shuffled."""
    cloth, switches = run.scene.cloth, run.settings.as_dict()
    with Recorder(
        path,
        triangles=cloth.triangles,
        masses=cloth.mass,
        fixed=~cloth.free,
        gravity=cloth.gravity,
        margin=switches["margin"],
        gap=switches["gap"],
        solver="Mine",
        rest=cloth.rest,
        stretch_stiffness=cloth.stretch_stiffness,
        switches=switches,
    ) as recorder:
        for frame in frames:
            own, more = frame.rows, {}
            if rows and own.forces:
                is_ee = (own.kind == 2)[:, None]
                sign = np.where(is_ee, -1, 1)
                per_row = {
                    "pairs": np.where(is_ee, own.vertices[:, [2, 3, 0, 1]], own.vertices),
                    "kinds": np.where(is_ee[:, 0], "ee", "vt"),
                    "normals": sign * own.as_applied.normal,
                    "multipliers": own.forces.normal,
                    "rho": own.rho,
                    "forces": sign * own.forces.total,
                }
                more = {name: values[::-1] for name, values in per_row.items()}
                trials = [frames[frame.index - 1].positions, own.as_applied.pose]
                more |= {"velocities": frame.velocities, "trials": trials}
            recorder.frame(frame.time, frame.positions, **more)
    return path


def grid_of(cells, cell=0.05):
    """The points and triangles of a flat square sheet."""
    cloth = scene_of(sheet("sheet", (cells, cells), cell)).cloth
    return cloth.rest, cloth.triangles


def sheet_recorder(path, cells=2, **more):
    """A Recorder of a free sheet with no gravity, and that sheet's points."""
    points, triangles = grid_of(cells)
    arguments = {"masses": np.full(len(points), 0.01), "fixed": np.zeros(len(points), bool)}
    arguments |= {"gravity": [0, 0, 0], "margin": 0.005, "gap": 0.005} | more
    return Recorder(path, triangles=triangles, **arguments), points


def record_sheet(path, frames, *, spoil=lambda index, pose: pose, shift=1e-6, start=0.0, **more):
    """A sheet that creeps along x. `spoil` may change each frame's positions."""
    recorder, points = sheet_recorder(path, **more)
    with recorder:
        for index in range(frames):
            recorder.frame(
                start + index / 60, spoil(index, points + np.array([shift * index, 0, 0]))
            )
    return path


def with_vertex_at(value, vertex, frames):
    """Make a `spoil` for `record_sheet`."""

    def spoil(index, pose):
        if index in frames:
            pose[vertex] = value
        return pose

    return spoil


def set_in_mesh(path, name, value):
    """Change a recording's mesh with its checksum, as if another version had stepped it."""
    with h5py.File(path, "r+") as file:
        file[f"mesh/{name}"][:] = value
        file[f"mesh/{name}"].attrs["crc32"] = zlib.crc32(file[f"mesh/{name}"][:])


def flip_bit(path, place, bit=0):
    with open(path, "r+b") as file:
        file.seek(place)
        byte = file.read(1)[0]
        file.seek(place)
        file.write(bytes([byte ^ 1 << bit]))
