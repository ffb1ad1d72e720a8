"""Vertices through all frames of a branch."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from almviz.core.frames.channels import channel_values
from almviz.core.frames.fields import Element, field_values, fields_of
from almviz.core.frames.frame import Frame
from almviz.core.run.on_demand import ADDED_LATER, frame_with, needs_rows
from almviz.core.run.run import Run
from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Flags, Floats
from almviz.solver.stepping.step import Checkpoint

POSITION = "position"


class Quantity(NamedTuple):
    label: str
    unit: str
    help: str
    read: Callable[[Scene, Frame], Floats | None]  # (V,) or (V, 3); None if the frame does not know


def _force(term: str, label: str, text: str) -> Quantity:
    return Quantity(label, "N", text, lambda _, frame: getattr(frame.balance, term, None))


_VECTORS = {
    POSITION: Quantity("Position", "m", "At the end of each frame.", lambda _, f: f.positions),
    "velocity": Quantity("Velocity", "m/s", "At the end of each frame.", lambda _, f: f.velocities),
    "forces.contact": _force("contact", "Force: contact", "The net force of its rows, as applied."),
    "forces.material": _force("material", "Force: material", "Membrane, bending and solid."),
    "forces.inertia": _force("inertia", "Force: inertia", "−m·a, towards its trial."),
    "forces.weight": _force("weight", "Force: weight", "m·g"),
}


def quantities_of(scene: Scene) -> dict[str, Quantity]:
    """All that a vertex has a history of: its motion, its forces, and its fields and channels."""
    quantities = dict(_VECTORS)
    for name, field in fields_of(scene).items():
        read = functools.partial(field_values, name=name)
        if (channel := scene.declared.channels.get(name)) and channel.on == "vertex":
            read = functools.partial(channel_values, channel=channel)
        if field.element == Element.VERTEX:
            quantities[name] = Quantity(field.label, field.unit, field.help, read)
    return quantities


def _stacked(lines: Sequence[Floats]) -> Floats:
    """A frame that lacks a quantity has one NaN for it, even if it is a vector."""
    return np.array(np.broadcast_arrays(*lines))


def vertex_history(
    run: Run, vertex: int, names: Sequence[str] = (), checkpoint: Checkpoint = None
) -> dict[str, Floats]:
    """Each has a line for each frame. With no names, it has all that frames come with and know."""
    scene, branch, quantities = run.scene, run.branch, quantities_of(run.scene)
    scene.check_vertex(vertex)
    usual = [name for name in quantities if name not in (*_VECTORS, *ADDED_LATER)]
    wanted = [name for name in dict.fromkeys(names or usual) if name != POSITION]
    lines: dict[str, list[Floats]] = {name: [] for name in wanted}
    path, is_at_hand = branch.path(vertex)
    for index in range(branch.last + 1) if wanted or not is_at_hand.all() else ():
        if checkpoint:
            checkpoint()
        whole = None
        if any(needs_rows(scene, name) for name in wanted):
            whole = branch.frame(index, checkpoint)
        for name in wanted:
            is_in_whole = name not in ADDED_LATER
            frame = whole if whole and is_in_whole else frame_with(run, index, name, checkpoint)
            values = quantities[name].read(scene, frame)
            lines[name].append(np.array(np.nan if values is None else values[vertex]))
        if wanted or not is_at_hand[index]:
            path[index] = branch.positions(index, checkpoint)[vertex]
    history = {name: _stacked(own) for name, own in lines.items()}
    return {"time": branch.series["time"].copy(), POSITION: path} | {
        name: values
        for name, values in history.items()
        if names or name == "speed" or not np.isnan(values).all()
    }


class Traces(NamedTuple):
    """The traced vertices at one instant, for other threads. What is not known yet is NaN."""

    paths: dict[int, Floats]  # (F, 3) m
    quantity: str
    values: dict[int, Floats]  # (F,) or (F, 3)
    missing: int  # frames that have not been looked at yet


class _Trace:
    """One quantity of one vertex. A number is kept in the first of its three columns."""

    def __init__(self) -> None:
        self.values, self.is_vector = np.empty((0, 3)), False
        self.is_seen: Flags = np.empty(0, np.bool_)

    def resize(self, frames: int) -> None:
        more = max(frames - len(self.is_seen), 0)
        self.values = np.concatenate([self.values[:frames], np.full((more, 3), np.nan)])
        self.is_seen = np.concatenate([self.is_seen[:frames], np.zeros(more, np.bool_)])


class Tracer:
    """It collects the histories that a viewer wants, from the frames that it is shown or reads."""

    def __init__(self, run: Run) -> None:
        self._run, self._branch, self._quantities = run, run.branch, quantities_of(run.scene)
        self._traces: dict[tuple[int, str], _Trace] = {}
        self._vertices: tuple[int, ...] = ()
        self._quantity, self._made_of = POSITION, self._identity()

    def want(self, vertices: Iterable[int], quantity: str) -> None:
        """Those that were meant for another scene are left out."""
        self._vertices = tuple(v for v in vertices if v < self._run.scene.vertex_count)
        self._quantity = quantity if quantity in self._quantities else POSITION
        self._traces = {k: trace for k, trace in self._traces.items() if k[0] in self._vertices}

    def view(self) -> Traces | None:
        if not self._vertices:
            return None
        self._keep_up()
        frame, quantity = self._run.frame, self._quantity
        is_in_frame = quantity not in ADDED_LATER
        self._note(frame, (POSITION, quantity) if is_in_frame else (POSITION,))
        paths = {v: self._traces[v, POSITION].values.copy() for v in self._vertices}
        own = {v: self._traces[v, quantity] for v in self._vertices}
        values = {v: t.values[:, slice(3) if t.is_vector else 0].copy() for v, t in own.items()}
        return Traces(paths, quantity, values, int(self._missing().sum()))

    def fill_one(self, checkpoint: Checkpoint) -> bool:
        """Read the first frame that is missing, and return whether there was one."""
        self._keep_up()
        if not (missing := self._missing()).any():
            return False
        scene, quantity = self._run.scene, self._quantity
        frame = frame_with(self._run, int(missing.argmax()), quantity, checkpoint)
        names = [POSITION, quantity]
        if needs_rows(scene, quantity):  # The step has been paid for, so all that it gives is kept.
            names = [name for name in self._quantities if name not in ADDED_LATER]
        self._note(frame, names)
        return True

    def _identity(self) -> tuple[object, ...]:
        """What changes the values of frames that a branch already has."""
        return self._run.branch.log, self._run.counterpart

    def _keep_up(self) -> None:
        run, before, (log, counterpart) = self._run, self._branch, self._made_of
        self._branch, self._made_of = run.branch, self._identity()
        if counterpart is not run.counterpart or log is not run.branch.log:
            is_child = run.branch.parent == before.number and counterpart is run.counterpart
            for trace in self._traces.values():
                trace.resize(run.branch.fork + 1 if is_child and run.branch.fork else 0)
        frames, new = run.series.frames, [v for v in self._vertices if not self._has_path(v)]
        for vertex in self._vertices:
            for name in (POSITION, self._quantity):
                self._traces.setdefault((vertex, name), _Trace())
        for trace in self._traces.values():
            trace.resize(frames)
        # A path is shown at once. Reading each frame later also checks it against its checksum.
        for vertex in new:
            trace = self._traces[vertex, POSITION]
            trace.values, trace.is_vector = run.branch.path(vertex)[0], True

    def _has_path(self, vertex: int) -> bool:
        trace = self._traces.get((vertex, POSITION))
        return trace is not None and len(trace.is_seen) > 0

    def _missing(self) -> Flags:
        names = (POSITION, self._quantity)
        seen = [self._traces[vertex, name].is_seen for vertex in self._vertices for name in names]
        return ~np.all(seen, axis=0) if seen else np.empty(0, np.bool_)

    def _note(self, frame: Frame, names: Iterable[str]) -> None:
        for name in () if frame.inside else names:
            values = self._quantities[name].read(self._run.scene, frame)
            for vertex in self._vertices:
                if (vertex, name) not in self._traces:
                    self._traces[vertex, name] = _Trace()
                    self._traces[vertex, name].resize(self._run.series.frames)
                trace = self._traces[vertex, name]
                trace.is_seen[frame.index] = True
                if values is not None:
                    trace.values[frame.index] = values[vertex]
                    trace.is_vector |= values.ndim > 1
