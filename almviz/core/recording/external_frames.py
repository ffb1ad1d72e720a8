"""Another solver's frames: what it recorded, what follows from that, and nothing else."""

import dataclasses
import itertools
from fractions import Fraction
from typing import Any

import numpy as np

from almviz.core.base.facts import Fact
from almviz.core.frames.channels import channel_values, vertices_of
from almviz.core.frames.frame import Balance, Frame, Inside
from almviz.core.frames.rows import Moment
from almviz.core.frames.shape import examined, lost_vertices
from almviz.core.recording.external_rows import ROW_VALUES, Given, external_rows, given_in
from almviz.core.recording.reader import Recording
from almviz.core.recording.stored_branch import StoredBranch
from almviz.core.recording.stored_rows import pairs_in
from almviz.core.scene.scene import Scene
from almviz.core.stepping.phase_frames import Convergence
from almviz.record.errors import InputError
from almviz.record.files.hdf5 import require
from almviz.record.reader import Channels
from almviz.record.schema import ABSURD, FIXED, FREE, MARK_SHAPES, MARKS, MOVED, TRIAL, USER
from almviz.record.wording import counted
from almviz.solver.arrays import Floats, Ints
from almviz.solver.errors import StepError
from almviz.solver.setup.track import Track
from almviz.solver.stepping.state import NO_MULTIPLIERS, Multipliers, State

_NAMES = {
    Fact.VELOCITIES: "velocities",
    Fact.PAIRS: "pairs",
    Fact.NORMALS: "n",
    Fact.MULTIPLIERS: "λ",
    Fact.RHO: "ρ",
    Fact.FORCES: "forces",
    Fact.TRIALS: "trials",
}
_BLOWN_UP = "This frame's positions have blown up, so nothing is derived from them."


class ExternalFrames:
    """The frames that another solver made, on one branch of a recording."""

    def __init__(self, scene: Scene, recording: Recording) -> None:
        assert scene.other_solver
        self._scene, self._recording = scene, recording
        self._model, self.solver = scene.inputs.model, scene.other_solver

    @property
    def _stored(self) -> StoredBranch:
        return self._recording.longest_external

    def positions(self, index: int) -> Floats:
        return self._stored.positions(index)

    def path(self, vertex: int, frames: range) -> Floats:
        return self._stored.path(vertex, frames)

    @np.errstate(all="ignore")
    def motion(self, index: int) -> Frame:
        """A frame with its positions, velocities and channels, and nothing that is derived."""
        given, time = self._sound_part(index)[0], float(self._stored.times[index])
        frame = Frame(index=index, time=time, positions=self.positions(index), given=Fact.NOTHING)
        if not len(lost_vertices(self._scene, frame.positions)):
            frame = dataclasses.replace(frame, velocities=self._velocities(index, given))
        return self._with_users_own(frame, given.channels, None)

    def channels(self, index: int) -> Channels:
        return self._stored.channels(index)

    @np.errstate(all="ignore")
    def frame(self, index: int) -> Frame:
        (given, lost), bare = self._sound_part(index), self._bare(index)
        if bare.has_blown_up:
            provenance = f"Recorded by {self.solver.name}: positions that have blown up."
            frame = dataclasses.replace(bare, provenance=provenance, caveat=_BLOWN_UP)
            return self._with_users_own(frame, given.channels, None)
        before = self._sound_positions(index - 1) if index else None
        # The forces on its fixed vertices are not known, so neither is their work if they move.
        is_held = (
            before is not None and (before == bare.positions)[~bare.free_in(self._scene)].all()
        )
        bare = dataclasses.replace(
            bare,
            velocities=self._velocities(index, given),
            lost=lost,
            drive_work=0.0 if is_held else None,
        )
        if Fact.TRIALS not in given.of_frame:
            return self._with_rows(bare, given, None)
        trial = given.channels[_trials(given.channels)[-1]]
        return self._with_rows(bare, given, (trial, Moment.LAST_TRIAL))

    def convergence(self, index: int) -> Convergence | None:
        if (residuals := self.channels(index).get("sweep/residual")) is None:
            return None
        unknown = np.full(len(residuals), np.nan)
        return Convergence(residuals, unknown, unknown, unknown, self.solver.residual)

    def track_from(self, index: int) -> Track | None:
        """What it held and moved from this frame on; None if that is just what the scene has."""
        frames, free = range(index, self._stored.last_external + 1), self._scene.cloth.free
        found = self._recording.roles(frames)
        if not found or (found[0] == np.where(free, FREE, FIXED)).all():
            return None
        roles, lines = found
        vertices = np.flatnonzero((roles == MOVED).any(axis=0))
        positions = np.empty((len(frames), len(vertices), 3))
        for line, frame in enumerate(frames if len(vertices) else ()):
            # In a frame that has blown up, they stay where they were.
            sound = self._sound_positions(frame)
            positions[line] = positions[line - 1] if sound is None else sound[vertices]
        times = self._stored.times[index : frames.stop]
        return Track(times=times, roles=roles, lines=lines, vertices=vertices, positions=positions)

    def trial_count(self, index: int) -> int:
        """Count the trials that can be shown: those before the first that has blown up."""
        if self._sound_positions(index) is None:
            raise InputError(f"Frame {index} has blown up, so its inside cannot be shown.")
        channels = self.channels(index)
        trials = (channels[name] for name in _trials(channels))
        is_sound = (not len(lost_vertices(self._scene, trial)) for trial in trials)
        return sum(itertools.takewhile(bool, is_sound))

    def inside(self, index: int, number: int) -> Frame:
        """The frame at the recorded trial with this number, from 1. Only its pose is known."""
        given, count = self._sound_part(index)[0], self._scene.vertex_count
        trial = given.channels[f"{TRIAL}{number - 1}"]
        inside = Inside(
            number=number,
            count=self.trial_count(index),
            substep=0,
            sweep=number,
            label=f"recorded trial {number}",
            trial=trial,
            blocker=np.full(count, -1),
            shortfall=np.full(count, np.nan),
        )
        if number < len(_trials(given.channels)):
            kept = ~(Fact.MULTIPLIERS | Fact.RHO | Fact.FORCES)  # Those are of the last trial.
            given = Given(given.channels, given.of_frame & kept, given.of_contacts & kept)
        bare = dataclasses.replace(self._bare(index), inside=inside)
        return self._with_rows(bare, given, (trial, Moment.TRIAL))

    def state(self, index: int) -> State:
        """The state from which the built-in solver can go on."""
        given = self._sound_part(index)[0]
        velocities, before = self._velocities(index, given), max(index - 1, 0)
        if velocities is None:
            velocities = np.zeros_like(self._scene.start)
        accelerations, times = np.zeros_like(velocities), self._stored.times
        earlier = self._velocities(before, self._sound_part(before)[0])
        if index and earlier is not None:
            accelerations = (velocities - earlier) / (times[index] - times[before])
        multipliers, roles = NO_MULTIPLIERS, self._roles(index)
        if Fact.MULTIPLIERS in given.of_frame:
            keys, normal = given.channels["row/key"], given.channels["row/multiplier"]
            keys, normal = keys[normal > 0], normal[normal > 0]
            multipliers = Multipliers(keys, normal, np.zeros((len(keys), 3)))
        return State(
            time=Fraction(float(times[index])).limit_denominator(10**9),
            positions=self.positions(index),
            velocities=velocities * (roles != FIXED)[:, None],
            accelerations=accelerations,
            multipliers=multipliers,
        )

    def handover_notice(self, index: int) -> str:
        given = self._sound_part(index)[0].of_frame
        start = "its recorded λ" if Fact.MULTIPLIERS in given else "cold multipliers"
        if Fact.VELOCITIES not in given:
            start += " and derived velocities" if index else ", from rest"
        return f"almviz's solver goes on from {self.solver.name}'s frame {index}, with {start}."

    def _roles(self, index: int) -> Ints:
        found = self._recording.roles(range(index, index + 1))
        return found[0][0] if found else np.where(self._model.free, FREE, FIXED)

    def _bare(self, index: int) -> Frame:
        frame = Frame(
            index=index,
            time=float(self._stored.times[index]),
            positions=self.positions(index),
            free=self._roles(index) == FREE,
            given=Fact.NOTHING,
        )
        return examined(self._scene, self._model, frame)

    def _sound_positions(self, index: int) -> Floats | None:
        positions = self.positions(index)
        return None if len(lost_vertices(self._scene, positions)) else positions

    def _sound_part(self, index: int) -> tuple[Given, Ints]:
        """Leave out what has blown up among a frame's other values, and name its vertices."""
        channels, sound, of_contacts = given_in(self.channels(index))
        lost: list[Ints] = [np.empty(0, np.int64)]
        for fact in sound & ~Fact.PAIRS:
            if fact == Fact.TRIALS:
                vertices = lost_vertices(self._scene, channels[_trials(channels)[-1]])
            elif fact == Fact.VELOCITIES:
                vertices = _absurd(channels["vertex/velocity"])
            else:
                rows = _absurd(channels[f"row/{ROW_VALUES[fact]}"])
                corners = pairs_in(channels, self._scene).vertices[rows].ravel()
                vertices = corners[self._model.free[corners]]
                vertices = vertices if len(vertices) else corners
            if len(vertices):
                sound, lost = sound & ~fact, [*lost, vertices]
        for fact in of_contacts & ~Fact.PAIRS:
            if len(rows := _absurd(channels[f"contact/{ROW_VALUES[fact]}"])):
                of_contacts, lost = of_contacts & ~fact, [*lost, channels["contact/vertex"][rows]]
        return Given(channels, sound, of_contacts), np.unique(np.concatenate(lost))

    def _velocities(self, index: int, given: Given) -> Floats | None:
        if Fact.VELOCITIES in given.of_frame:
            return given.channels["vertex/velocity"]
        if index == 0:
            return None
        before, now = self._sound_positions(index - 1), self._sound_positions(index)
        if before is None or now is None:
            return None
        return (now - before) / (self._stored.times[index] - self._stored.times[index - 1])

    def _with_rows(self, bare: Frame, given: Given, trial: tuple[Floats, Moment] | None) -> Frame:
        caveats = [text for frame, text in self._recording.notices if frame == bare.index]
        if len(bare.lost):
            caveats.append("What has blown up among its recorded values is left out.")
        rows = places = balance = None
        try:
            rows, places = external_rows(self._scene, bare, given, trial)
        except StepError as error:
            caveats.append(f"No pairs are derived: {error}.")
        if rows is not None and rows.forces:
            cloth, unknown = self._scene.cloth, np.full_like(bare.positions, np.nan)
            weight = cloth.mass[:, None] * cloth.gravities
            # A cut has the sums too, as it lacks the rows with what was cut away.
            contact = given.channels.get("vertex/contact", rows.forces.on_vertices)
            balance = Balance(weight=weight, inertia=unknown, material=unknown, contact=contact)
        known = given.of_frame if rows is None else rows.given
        frame = dataclasses.replace(bare, given=known, rows=rows, balance=balance)
        frame = self._with_users_own(frame, given.channels, places)
        provenance = self._provenance(frame, given)
        return dataclasses.replace(frame, caveat=" ".join(caveats), provenance=provenance)

    def _with_users_own(self, frame: Frame, channels: Channels, places: Ints | None) -> Frame:
        """Add the channels and the marks. `places` says where each row is in a channel of rows."""
        values, marks = {}, {}
        with channels.checking():
            for channel in self._scene.declared.channels.values():
                own = channels.get(USER + channel.name)
                if own is None or (channel.on == "row" and places is None):
                    continue
                shape = own.shape if channel.on == "frame" else own.shape[1:]
                require(shape in ((), (3,)), f"{channel.name} has the shape {own.shape}")
                if (elements := vertices_of(self._scene, frame, channel.on)) is not None:
                    # The shapes' vertices and triangles, and derived rows, get the NaN at the end.
                    order = np.arange(len(elements)).clip(max=len(own))
                    own = np.r_[own, np.full((1, *shape), np.nan)]
                    own = own[places if channel.on == "row" else order]
                values[channel.name] = own
            for path in (path for path in channels if path.startswith(MARKS)):
                _, kind, name = path.split("/", 2)
                marks[name, kind] = channels[path].reshape(-1, *MARK_SHAPES[kind])
        frame = dataclasses.replace(frame, channels=values, marks=marks)
        if frame.rows is None or not (of_rows := self._scene.declared.on("row")):
            return frame
        columns = tuple((each, channel_values(self._scene, frame, each)) for each in of_rows)
        return dataclasses.replace(frame, rows=dataclasses.replace(frame.rows, channels=columns))

    def _provenance(self, frame: Frame, all_given: Given) -> str:
        channels, given, of_contacts = all_given
        recorded, derived = ["positions", *(_NAMES[part] for part in given)], []
        if Fact.VELOCITIES not in given and frame.velocities is not None:
            derived.append("velocities")
        if Fact.PAIRS in of_contacts:
            parts = " and ".join(_NAMES[part] for part in of_contacts & ~Fact.PAIRS)
            recorded.append("contacts with shapes" + f" and their {parts}" * bool(parts))
        if "sweep/residual" in channels:
            recorded.append("residuals")
        if frame.channels:
            recorded.append(counted(len(frame.channels), "channel"))
        if frame.rows is not None:
            derived += [] if Fact.PAIRS in given else ["pairs"]
            if self._model.shapes and Fact.PAIRS not in of_contacts:
                derived.append("contacts with shapes")
            derived += ["witnesses", "d", "gaps"]
        if frame.balance:
            derived.append("force on each vertex")
        provenance = f"Recorded by {self.solver.name}: {', '.join(recorded)}."
        return f"{provenance} Derived: {', '.join(derived)}." if derived else provenance


def _trials(channels: Channels) -> list[str]:
    return [f"{TRIAL}{sweep}" for sweep in range(sum(name.startswith(TRIAL) for name in channels))]


def _absurd(values: Any) -> Ints:
    """Find the lines of an array that have a NaN or a huge value."""
    is_sound = np.abs(values) < ABSURD
    return np.flatnonzero(~(is_sound.all(axis=1) if is_sound.ndim > 1 else is_sound))
