"""One branch of a recording. Its frames are read when they are wanted."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from almviz.core.base.problem import Problem, ProblemKind, failure_after
from almviz.core.frames.events import Event
from almviz.core.frames.notes import Note
from almviz.core.frames.series import blank_table, column_names
from almviz.core.recording.bookmark import read_bookmark
from almviz.core.recording.stored_scene import TEXT, stored_settings
from almviz.core.scene.changes import with_edits
from almviz.core.scene.cloth_arrays import typed
from almviz.core.scene.fitting import refitted
from almviz.core.scene.scene import Scene
from almviz.record.files.hdf5 import all_below, require
from almviz.record.reader import Reader
from almviz.record.schema import MOVED
from almviz.solver.arrays import Floats
from almviz.solver.setup.inputs import Inputs
from almviz.solver.setup.track import Track

_TRACK = ("times", "roles", "lines", "vertices", "positions")


def arrays_of_track(track: Track | None) -> dict[str, Any]:
    """A branch keeps its track whole, as the branch that it was taken from may be deleted."""
    return {f"track/{name}": getattr(track, name) for name in _TRACK} if track else {}


def _track_in(arrays: dict[str, Any], scene: Scene) -> Track | None:
    if "track/times" not in arrays:
        return None
    times = typed(arrays, "track/times", float, None)
    roles = typed(arrays, "track/roles", np.uint8, None, scene.vertex_count)
    lines = typed(arrays, "track/lines", np.int64, len(times))
    vertices = typed(arrays, "track/vertices", np.int64, None)
    is_sound = (
        len(times)
        and all_below(lines, len(roles))
        and np.array_equal(vertices, np.flatnonzero((roles == MOVED).any(axis=0)))
    )
    require(is_sound, "a branch's track is not valid")
    positions = typed(arrays, "track/positions", float, len(times), len(vertices), 3)
    return Track(times=times, roles=roles, lines=lines, vertices=vertices, positions=positions)


class StoredBranch:
    """Its methods raise InputError where the file is damaged."""

    def __init__(self, reader: Reader, number: int, scene: Scene) -> None:
        self._reader, self._scene, about = reader, scene, reader.branches[number]
        self.times = times = reader.times(number)
        require(times[0] == 0 or scene.other_solver, "its times do not begin at 0")
        self.channels = functools.partial(reader.channels, branch=number)
        self.path = functools.partial(reader.path, branch=number)
        self.number, self.name, self.fork = number, TEXT.check(about["name"]), int(about["fork"])
        self.parent = None if about["parent"] is None else int(about["parent"])
        self.last = len(times) - 1
        track = _track_in(reader.branch_arrays(number), scene)
        inputs = dataclasses.replace(scene.inputs, track=track)
        self.initial = self._changed(inputs, about.get("settings", {}), about.get("edits", {}))
        self.events = tuple(self._read_events(about["events"]))
        self.failure = self._read_failure(about["failure"]) if about["failure"] else None
        self.notes = tuple(map(self._read_note, about.get("notes", ())))
        handover = about.get("handover")
        is_possible = handover is None or (scene.other_solver and 0 <= handover <= self.last)
        require(is_possible, "no such handover")
        self.handover = None if handover is None else int(handover)
        self.last_external = self.last if self.handover is None else self.handover

    def measures(self, first: int = 0) -> Floats:
        """Read a series' table from a frame on. What the file does not have is NaN."""
        table = blank_table(self.last + 1 - first, self._scene)
        stored = self._reader.measures(self.number, first) | {"time": self.times[first:]}
        for column, name in enumerate(column_names(self._scene)):
            if name in stored:
                table[:, column] = stored[name][: len(table)]
        with self._reader.file.reading():
            require(
                not any(np.isinf(own).any() for own in stored.values()), "a measure is infinite"
            )
        return table

    def positions(self, index: int) -> Floats:
        """Those of another solver may have blown up. Ours stops before it gives a NaN."""
        positions = self._reader.positions(index, self.number)
        is_external = self._scene.other_solver and index <= self.last_external
        if not (is_external or np.isfinite(positions).all()):
            with self._reader.file.reading():
                require(False, f"frame {index} is not finite")
        return positions

    def _changed(self, inputs: Inputs, switches: Any, edits: Any) -> Inputs:
        before = inputs.settings
        settings = refitted(before, stored_settings(before, switches), self._scene.cloth)
        inputs = dataclasses.replace(inputs, settings=settings)
        return with_edits(self._scene, inputs, dict(edits))

    def _read_events(self, stored: list[dict[str, Any]]) -> Iterator[Event]:
        before, earlier = self.initial, 0
        for event in stored:
            frame = int(event["frame"])
            after = self._changed(before, event["changes"], event.get("edits", {}))
            require(earlier < frame <= self.last, "an event has no frame")
            yield Event(frame=frame, time=float(self.times[frame]), before=before, after=after)
            before, earlier = after, frame

    def _read_note(self, stored: dict[str, Any]) -> Note:
        place, frame = read_bookmark(stored, self._scene), int(stored["frame"])
        require(0 <= frame <= self.last, "a note has no frame")
        return Note(
            text=TEXT.check(stored["text"]), frame=frame, vertex=place.vertex, row=place.row
        )

    def _read_failure(self, stored: dict[str, Any]) -> Problem:
        text, vertex = TEXT.check(stored["message"]), read_bookmark(stored, self._scene).vertex
        return failure_after(self.last, ProblemKind(stored["kind"]), text, vertex)
