"""The built-in solver's frames and states as a recording's channels, and back."""

import dataclasses
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from almviz.core.base.facts import EVERYTHING, Fact
from almviz.core.frames.frame import Balance, Frame
from almviz.core.frames.rows import Moment, Origin, RowGeometry, RowSet
from almviz.core.recording.stored_rows import forces_on_vertices, geometry_at, pairs_in
from almviz.core.scene.scene import Scene
from almviz.record.files.hdf5 import all_below, require
from almviz.record.reader import Channels
from almviz.record.schema import GEOMETRY
from almviz.solver.arrays import Floats
from almviz.solver.codes import Idle, Regime
from almviz.solver.contact.readings import Forces
from almviz.solver.settings.switches import Contact
from almviz.solver.stepping.state import Multipliers, State

ALL_ROWS, STATE = "frame/all_rows", "frame/exact_time"
# Each of these has the channel's name, and then the solver's.
_FORCES = {
    **{name: name for name in ("regime", "incoming", "carried", "damping", "friction")},
    "push": "normal",
    "force": "total",
    "other_force": "total_other",
}
_CARRIED = {"key": "keys", "normal": "normal", "tangent": "tangent"}
_BALANCE = ("weight", "inertia", "material", "contact", "pull")
_METRIC = ("rho", "rho_unfloored")


def channels_of_state(state: State) -> dict[str, Any]:
    carried = {f"carried/{k}": getattr(state.multipliers, own) for k, own in _CARRIED.items()}
    time = f"{state.time.numerator}/{state.time.denominator}".encode()
    motion = {"vertex/velocity": state.velocities, "vertex/acceleration": state.accelerations}
    return carried | motion | {STATE: np.frombuffer(time, np.uint8)}


def state_in(channels: Channels, positions: Floats) -> State:
    with channels.checking():
        return State(
            time=Fraction(*map(int, channels[STATE].tobytes().split(b"/"))),
            positions=positions,
            velocities=channels["vertex/velocity"],
            accelerations=channels["vertex/acceleration"],
            multipliers=Multipliers(*(channels[f"carried/{name}"] for name in _CARRIED)),
        )


def _channels_of_rows(rows: RowSet, geometry: Mapping[str, object]) -> dict[str, Any]:
    columns = {"key": rows.keys, "vertices": rows.vertices, "kind": rows.kind, "idle": rows.idle}
    columns |= {name: getattr(rows.forces, own) for name, own in _FORCES.items()}
    columns |= {name: getattr(rows, name) for name in _METRIC if getattr(rows, name) is not None}
    for name in geometry:
        columns[name] = getattr(rows.as_applied, name)
        columns[f"anchor_{name}"] = getattr(rows.at_anchor, name)
    return {f"row/{name}": values for name, values in columns.items()}


def channels_of_all_rows(frame: Frame) -> dict[str, Any]:
    """Everything that a stepped frame shows."""
    rows = frame.rows
    assert rows is not None
    assert rows.as_applied
    of_vertices = {name: getattr(frame.balance, name) for name in _BALANCE}
    of_vertices |= {"velocity": frame.velocities, "trial": rows.as_applied.pose, "cut": frame.cut}
    channels = {f"vertex/{k}": values for k, values in of_vertices.items() if values is not None}
    channels[ALL_ROWS] = np.array([rows.origin == Origin.RECOMPUTED])
    return channels | _channels_of_rows(rows, GEOMETRY)


def channels_of_loaded_rows(frame: Frame) -> dict[str, Any]:
    """A stepped frame's rows with force. All their geometry but n follows from the two poses."""
    assert frame.rows is not None
    rows = frame.rows.only_loaded()
    assert rows.as_applied
    trial, is_needed = rows.as_applied.pose, np.zeros(len(frame.positions), np.bool_)
    is_needed[rows.vertices] = True
    is_needed &= (trial != frame.positions).any(axis=1)
    sparse = {"vertex/trial": np.where(is_needed[:, None], trial, np.nan)}
    return sparse | _channels_of_rows(rows, {"normal": None})


def with_stored_rows(scene: Scene, bare: Frame, channels: Channels) -> Frame:
    """Add what the channels have to a frame that has only its time, positions and settings."""
    assert bare.settings
    with channels.checking():
        pairs, trial = pairs_in(channels, scene), channels["vertex/trial"]
        trial = np.where(np.isnan(trial), bare.positions, trial)
        idle, forces = channels["row/idle"], {v: channels[f"row/{k}"] for k, v in _FORCES.items()}
        is_valid = all_below(idle, len(Idle)) and all_below(forces["regime"], len(Regime))
        require(is_valid, "its rows are not valid")

        def geometry(prefix: str, moment: Moment, pose: Floats) -> RowGeometry:
            if ALL_ROWS not in channels:
                return geometry_at(scene, moment, pairs, channels[f"row/{prefix}normal"], pose)
            parts = {name: channels[f"row/{prefix}{name}"] for name in GEOMETRY}
            return RowGeometry(moment=moment, pose=pose, **parts)

        applied = geometry("", Moment.APPLIED, trial)
        given: dict[str, Any] = {name: channels.get(f"vertex/{name}") for name in _BALANCE}
        if given["contact"] is None:
            cloth, unknown = bare.as_edited(scene).cloth, np.full_like(trial, np.nan)
            contact = forces_on_vertices(pairs.vertices, applied, forces["total"])
            given = {"weight": cloth.mass[:, None] * cloth.gravities, "contact": contact}
            given |= {"inertia": unknown, "material": unknown}
        balance, has_metric = Balance(**given), bare.settings.contact == Contact.ALM
        rows = RowSet(
            origin=Origin.RECOMPUTED if np.any(channels.get(ALL_ROWS, 0)) else Origin.RECORDED,
            **pairs._asdict(),
            idle=idle,
            is_complete=ALL_ROWS in channels,
            rho=channels["row/rho"] if has_metric else None,
            rho_unfloored=channels["row/rho_unfloored"] if has_metric else None,
            at_anchor=geometry("anchor_", Moment.ANCHOR, bare.positions),
            as_applied=applied,
            forces=Forces(**forces, on_vertices=balance.contact),
        )
        return dataclasses.replace(
            bare,
            given=EVERYTHING if ALL_ROWS in channels else ~(Fact.RESIDUALS | Fact.COMMITS),
            velocities=channels.get("vertex/velocity"),
            rows=rows,
            balance=balance,
            cut=channels.get("vertex/cut"),
        )
