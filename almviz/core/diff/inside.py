"""Going on inside a frame of two of our own runs, to the first phase that differs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from almviz.core.base.number_text import quantity
from almviz.core.diff.difference import Inside
from almviz.core.diff.rounding import DOUBLE
from almviz.core.diff.sides import Stream
from almviz.core.frames.rows import Moment, RowSet
from almviz.core.stepping.phase_frames import phase_label
from almviz.core.stepping.readout import read_rows
from almviz.core.stepping.stepper import Stepper
from almviz.record.errors import AlmvizError
from almviz.solver.arrays import Floats, Ints
from almviz.solver.errors import StepError
from almviz.solver.stepping.phases import Action
from almviz.solver.stepping.state import State
from almviz.solver.stepping.step import Checkpoint

_OF_ROWS = {"row rho": "N/m", "row force": "N"}
_ROW_ROUNDING = 1e4 * DOUBLE  # of the largest, as a force is a small gap times a large stiffness


class _Phase(NamedTuple):
    substep: int
    substeps: int
    sweep: int
    label: str
    poses: dict[str, Floats]
    rows: RowSet


def _phases(stream: Stream, index: int, state: State, checkpoint: Checkpoint) -> Iterator[_Phase]:
    stepper = Stepper(stream.scene, threads=1)
    plan = stepper.plan(stream.branch.inputs_into(index), state, checkpoint)
    for substep, inputs in enumerate(plan, 1):
        step = stepper.begin(inputs, state)
        for place, phase in enumerate(step.schedule.phases):
            # A dual update shows the forces that it stores, and moves nothing.
            step.run_to(place + (phase.action != Action.DUAL_UPDATE), checkpoint)
            held, label = step.hold(), phase_label(step.schedule, place)
            rows = read_rows(stream.scene, held, held, Moment.TRIAL, step.team)
            poses = {"trial": step.poses.trial.copy(), "anchor": step.poses.anchor.copy()}
            yield _Phase(substep, len(plan), phase.sweep, label, poses, rows)
        state = step.finish(checkpoint)


def _steps_again(stream: Stream, index: int, tolerance: float, checkpoint: Checkpoint) -> bool:
    branch, stepper = stream.branch, Stepper(stream.scene, threads=1)
    before = branch.state(index - 1, checkpoint)
    again = stepper.next_state(branch.inputs_into(index), before, checkpoint).positions
    return bool(np.abs(again - branch.positions(index, checkpoint)).max() <= tolerance)


@np.errstate(all="ignore")
def first_phase(
    runs: tuple[Stream, Stream], frames: tuple[int, int], tolerance: float, checkpoint: Checkpoint
) -> Inside | str:
    """Step both from A's state, so that only their inputs differ. Text says why it cannot."""
    places = list(zip(runs, frames, strict=True))
    if not all(index and run.branch.segment_of(index).is_ours for run, index in places):
        return ""
    try:
        stale = [
            n
            for n, own in zip("AB", places, strict=True)
            if not _steps_again(*own, tolerance, checkpoint)
        ]
        if stale:
            return (
                f"Stepping again does not give the frame of {' or of '.join(stale)}, "
                "so other code made it, or it was cut. What happened inside is not known."
            )
        state = runs[0].branch.state(frames[0] - 1, checkpoint)
        walks = (_phases(run, index, state, checkpoint) for run, index in places)
        for number, (a, b) in enumerate(zip(*walks, strict=False), 1):
            if found := _in_phase(Inside(a.substep, a.sweep, a.label, number, ""), a, b, tolerance):
                return found
    except (StepError, AlmvizError) as error:
        return f"The frame cannot be stepped again, so what happened inside is not known: {error}"
    return (
        "From the same state, both step this frame alike. So the difference came in with its state."
    )


def _in_phase(place: Inside, a: _Phase, b: _Phase, tolerance: float) -> Inside | None:
    if a.substeps != b.substeps:
        return place._replace(quantity="substeps", values=(str(a.substeps), str(b.substeps)))
    if (a.substep, a.label) != (b.substep, b.label):
        return place._replace(quantity="phase", values=(a.label, b.label))
    keys = np.union1d(a.rows.keys[a.rows.loaded], b.rows.keys[b.rows.loaded])
    for name in a.poses:
        if (sizes := np.linalg.norm(a.poses[name] - b.poses[name], axis=1)).max() > tolerance:
            vertex = int(sizes.argmax())
            place = place._replace(quantity=name, vertex=vertex, size=sizes[vertex], unit="m")
            own = np.concatenate([rows.keys[rows.of_vertex(vertex)] for rows in (a.rows, b.rows)])
            row = _worst_row(place, "row force", np.intersect1d(keys, own), a.rows, b.rows)
            return place._replace(row=row.row, pair=row.pair) if row else place
    found = (_worst_row(place, name, keys, a.rows, b.rows) for name in _OF_ROWS)
    return next(filter(None, found), None)


def _values(name: str, keys: Ints, rows: RowSet) -> Floats:
    """A row that is not there has no force, and an unknown ρ."""
    assert rows.forces
    own = (
        rows.forces.total
        if name == "row force"
        else None
        if rows.rho is None
        else rows.rho[:, None]
    )
    values = np.zeros((len(keys), 3)) if name == "row force" else np.full((len(keys), 1), np.nan)
    if own is not None:
        values[np.isin(keys, rows.keys)] = own[np.isin(rows.keys, keys)]
    return values


def _worst_row(place: Inside, name: str, keys: Ints, a: RowSet, b: RowSet) -> Inside | None:
    first, second = (_values(name, keys, rows) for rows in (a, b))
    sizes = np.nan_to_num(np.linalg.norm(first - second, axis=1))
    lengths = np.linalg.norm([first, second], axis=2)
    if not sizes.max(initial=0.0) > _ROW_ROUNDING * np.nan_to_num(lengths).max(initial=0.0):
        return None
    key, unit = int(keys[worst := sizes.argmax()]), _OF_ROWS[name]
    rows = a if a.find(key) is not None else b
    pair = tuple(rows.vertices[rows.find(key)].tolist())
    values = (quantity(lengths[0, worst], unit), quantity(lengths[1, worst], unit))
    return place._replace(
        quantity=name,
        vertex=pair[0],
        row=key,
        pair=pair,
        values=values,
        size=sizes[worst],
        unit=unit,
    )
