"""What two runs were made with, where that differs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from almviz.core.diff.sides import Side
from almviz.core.frames.events import parameters_at
from almviz.core.run.counterpart import clock_of
from almviz.core.scene.changes import PULL
from almviz.core.scene.edited_cloth import GRAVITY, MASSES, OF_BODIES, body_key, value_in
from almviz.core.scene.scene import Scene
from almviz.solver.setup.cloth import Cloth
from almviz.solver.setup.inputs import Inputs

_DAMPINGS = {"stretch_damping": "membrane_damping", "bend_damping": "bend_damping"}
_MOST_BODIES = 64  # whose keys are listed one by one
OTHER = "other"  # stands for B's value of something that is too large to list


class Parameter(NamedTuple):
    a: Any
    b: Any
    since: float = 0.0  # s, from which they differ


def differing_parameters(a: Side, b: Side, start: float, end: float) -> dict[str, Parameter]:
    """Each has its values at the first time, between these two, at which it differs."""
    changes = {clock_of(side.scene) + e.time for side in (a, b) for e in side.events if e.is_listed}
    found: dict[str, Parameter] = {}
    for time in sorted({start, *(time for time in changes if start < time < end)}):
        first, second = _values(a, time), _values(b, time)
        # Two solvers have few names in common, and the rest cannot be compared.
        names = (
            first | second if a.scene.solver_name == b.scene.solver_name else first.keys() & second
        )
        for name in (name for name in first | second if name in names):
            if repr(first.get(name)) != repr(second.get(name)) and first.get(name) != second.get(
                name
            ):
                found.setdefault(name, Parameter(first.get(name), second.get(name), time - start))
    for body in a.scene.bodies:  # One of these follows from the other, which has one value.
        keys = [f"{body.name}.{name}" for name in MASSES if f"{body.name}.{name}" in found]
        for key in sorted(keys, key=lambda key: None in found[key][:2])[1:]:
            del found[key]
    is_listed = {name.rpartition(".")[2] for name in found}
    arrays = (name for name, keys in _differing_arrays(a.scene, b.scene) if not is_listed & {*keys})
    return found | {name: Parameter("its own", OTHER) for name in arrays}


def _values(side: Side, time: float) -> dict[str, Any]:
    scene, branch = side.scene, side.branch
    frame = branch.series.frame_at(time - clock_of(scene)) if branch else 0
    inputs = branch.inputs_after(frame) if branch else scene.inputs
    values: dict[str, Any] = {"solver": scene.solver_name, GRAVITY: inputs.cloth.gravity.tolist()}
    if scene.other_solver and not (
        branch and branch.handover is not None and frame >= branch.handover
    ):
        rate = float(f"{1 / side.interval:.6g}")
        values |= {"margin": scene.settings.margin, "rate": rate, **scene.own_switches}
        values |= parameters_at(scene, side.events, frame + 1)
    else:
        settings = inputs.settings
        values |= {k: "auto" if v is None else v for k, v in settings.as_dict().items()}
        values[PULL] = [inputs.pull.vertex, *inputs.pull.target] if inputs.pull else None
    return values | _of_bodies(scene, inputs)


def _of_bodies(scene: Scene, inputs: Inputs) -> dict[str, Any]:
    values, cloth = {}, inputs.cloth
    names = OF_BODIES if scene.has_materials else (*MASSES, "pin", "fixed")
    for number, body in enumerate(scene.bodies[:_MOST_BODIES]):
        if cloth.shape_of[body.first_vertex] >= 0:
            continue
        for name in names:
            value = value_in(cloth, key := body_key(scene, number, name))
            values[key.text] = list(value) if isinstance(value, tuple) else value
        own = cloth.body[cloth.triangles[:, 0]] == number
        for name, array in _DAMPINGS.items():
            dampings = getattr(cloth, array)
            values[f"{body.name}.{name}"] = (
                0.0 if dampings is None else float(dampings[own].max(initial=0))
            )
    return values


def _paths(cloth: Cloth) -> list[Any]:
    return [array for drive in cloth.drives for array in vars(drive).values()]


def _differing_arrays(a: Scene, b: Scene) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield what differs though no single value may say so, with the keys that would."""
    if (a.other_solver is None) != (b.other_solver is None):
        return
    compared: dict[str, tuple[tuple[str, ...], list[list[Any]]]] = {
        "rest shape": ((), [[s.cloth.rest] for s in (a, b)]),
        "masses": (MASSES, [[s.cloth.mass] for s in (a, b)]),
        "stiffnesses": (
            OF_BODIES,
            [[s.cloth.stretch_stiffness, s.cloth.bend_stiffness, s.cloth.lame] for s in (a, b)],
        ),
        "drives": ((), [_paths(s.cloth) for s in (a, b)]),
    }
    if clock_of(a) == clock_of(b):
        compared["start velocities"] = ((), [[s.velocities] for s in (a, b)])
        if not a.other_solver and np.array_equal(a.cloth.rest, b.cloth.rest):
            compared["jitter or seed"] = ((), [[s.start] for s in (a, b)])
    for name, (keys, (first, second)) in compared.items():
        if len(first) != len(second) or not all(map(np.array_equal, first, second)):
            yield name, keys


def differing_provenance(a: Side, b: Side) -> dict[str, Parameter]:
    """The commit, the device and the versions. Two commands differ as a rule, so those are left."""

    def flat(side: Side) -> dict[str, Any]:
        own = {name: value for name, value in side.provenance.items() if name != "command"}
        versions = own.pop("versions", None)
        return own | (versions if isinstance(versions, dict) else {})

    first, second = flat(a), flat(b)
    names = (name for name in first if name in second and first[name] != second[name])
    return {name: Parameter(first[name], second[name]) for name in names}
