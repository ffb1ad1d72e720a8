"""Writing some frames of a selection as a recording of their own."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from almviz.core.base.problem import START_KINDS, first_of_each_kind
from almviz.core.cutting.channels import cut_channels, only_loaded
from almviz.core.cutting.choice import Cut
from almviz.core.cutting.selection import Selection, with_replay
from almviz.core.frames.events import parameters_at
from almviz.core.frames.notes import Note
from almviz.core.frames.series import column_names, widened
from almviz.core.recording.bookmark import Bookmark
from almviz.core.recording.own_frames import STATE, channels_of_state
from almviz.core.recording.stored_branch import arrays_of_track
from almviz.core.recording.stored_scene import stored_scene
from almviz.core.run.run import Run
from almviz.core.run.saving import (
    DEFAULT_ROWS_BUDGET,
    STATE_INTERVAL,
    about_of_branch,
    size_with_all_rows,
)
from almviz.core.scene.changes import Setup, setup_of
from almviz.core.scene.file import source_files
from almviz.core.scene.scene import Scene
from almviz.record.errors import InputError
from almviz.record.files.guard import check_destination, protecting
from almviz.record.files.signals import handle_signals
from almviz.record.schema import FIXED, FREE, MOVED, BranchAbout
from almviz.record.writer import NewBranch, new_recording
from almviz.solver.arrays import Floats, Ints
from almviz.solver.setup.track import Track
from almviz.solver.stepping.step import Checkpoint

Progress = Callable[[range], Iterable[int]]

# These count from frame 0, so they are measured again. Without the last, a frame is unmeasured.
_FROM_THE_START = (
    *("time", "drift", "position_x", "position_y", "potential_energy", "held_spread"),
    "side_changes",
)
_ROLE = "vertex/role"


def cut_run(
    run: Run, path: Path, cut: Cut, checkpoint: Checkpoint = None, progress: Progress = iter
) -> Scene:
    """Write a part of the branch in view, whole or not at all, and return that part's scene."""
    with protecting([run.recording.path] if run.recording else source_files(run.scene)):
        check_destination(path)
        cut.check(run.scene)
        run.read_to_end(checkpoint)
        frames = cut.frames_of(run.branch)
        run.tree.measure_all(run.branch, checkpoint, frames[-1])
        selection = cut.selection_of(run.scene, run.branch, checkpoint)
        cutter = _Cutter(run, frames, selection, checkpoint)
        cutter.write(path, cutter.new_vertex(cut.vertex), progress)
        return cutter.scene


class _Cutter:
    def __init__(
        self, run: Run, frames: range, selection: Selection, checkpoint: Checkpoint
    ) -> None:
        self._run, self._branch, self._old = run, run.branch, run.scene
        self._frames, self._selection, self._checkpoint = frames, selection, checkpoint
        self._began = self._branch.time_of(frames.start)
        self._times = self._branch.series["time"][frames.start : frames.stop] - self._began
        self._events = [e for e in self._branch.events if frames.start < e.frame < frames.stop]
        self._initial = self._branch.inputs_after(frames.start)
        cloths = (self._old.cloth, self._initial.cloth, *(e.after.cloth for e in self._events))
        self._border = np.any([selection.border(cloth) for cloth in cloths], axis=0)
        self._room = DEFAULT_ROWS_BUDGET  # bytes, for the rows that carry no force
        self.scene = self._scene()

    def write(self, path: Path, vertex: int | None, progress: Progress) -> None:
        about, mesh = stored_scene(self.scene)
        about |= {"branch": 1, "frame": 0, "view": Bookmark(vertex=vertex).as_dict()}
        about["provenance"] = self._run.provenance
        branches = {1: NewBranch(self._about(), arrays_of_track(self._track()))}
        with new_recording(path, about, mesh, branches, grows=False, compresses=True) as opened:
            (writer, check_writes), roles = opened, None
            writer.note(self._journal())
            for index in progress(self._frames):
                check_writes()
                handle_signals()
                if self._checkpoint:
                    self._checkpoint()
                own, channels = index - self._frames.start, self._channels(index)
                if self._old.other_solver and self._is_external(index):
                    before, roles = roles, self._roles(index)
                    if not np.array_equal(before, roles):  # type: ignore[arg-type]
                        channels[_ROLE] = roles
                        writer.note([{"kind": "roles", "frame": own}])
                writer.append(
                    1, self._times[own], self._pose(index), channels, self._measures(index)
                )

    def new_vertex(self, vertex: int | None) -> int | None:
        number = -1 if vertex is None else int(self._selection.numbers[vertex])
        return None if number < 0 else number

    def _pose(self, index: int) -> Floats:
        return self._branch.positions(index, self._checkpoint)[self._selection.vertices]

    def _paths(self, vertices: Ints, frames: range) -> Floats:
        """(F, N, 3) m"""
        return np.array([self._pose(index)[vertices] for index in frames if len(vertices)])

    def _is_external(self, index: int) -> bool:
        """A recording with another solver's scene must begin with a frame that counts as its."""
        is_first = index == self._frames.start and self._old.other_solver is not None
        return is_first or not self._branch.segment_of(index).is_ours

    def _scene(self) -> Scene:
        old, selection, first = self._old, self._selection, self._frames.start
        self._check_start()
        cloth, border = selection.cloth_of(old.cloth), np.flatnonzero(self._border)
        state, other = (
            selection.state_of(self._branch.state(first, self._checkpoint)),
            old.other_solver,
        )
        if other:
            carried = cloth.driven | self._border
            free = cloth.free & ~self._border
            cloth = dataclasses.replace(cloth, free=free, carried=carried) if len(border) else cloth
            other = other._replace(parameters=parameters_at(old, self._run.events, first))
        else:
            times = float(state.time) + self._times
            cloth = with_replay(cloth, border, times, self._paths(border, self._frames))
        scene = selection.scene_with(
            cloth,
            first,
            self._began,
            seconds=float(self._times[-1]) or 1.0 / old.settings.rate,
            settings=old.settings if other else self._initial.settings,
            start=state.positions,
            velocities=state.velocities,
            resumed=None if other else state,
            other_solver=other,
            engine_model=old.engine_model if selection.is_whole else {},
            warnings=tuple(self._warnings()),
        )
        excerpt = scene.excerpt
        assert excerpt
        excerpt = excerpt._replace(lacks_parts=excerpt.lacks_parts or not selection.is_whole)
        span = f"{excerpt.frame} to {excerpt.frame + len(self._frames) - 1}"
        part = "A part of " if excerpt.lacks_parts else "Cut from "
        return dataclasses.replace(
            scene, excerpt=excerpt, look_for=f"{part}'{excerpt.source}', frames {span}."
        )

    def _check_start(self) -> None:
        first = self._frames.start
        if not (np.abs(self._pose(first)) < self._old.farthest).all():
            raise InputError(f"frame {first} has blown up. Begin the cut at a frame before it.")

    def _warnings(self) -> Iterator[str]:
        frames = self._frames
        for text in self._old.warnings:
            if not (match := re.match(r"In frame (\d+): ", text)):
                yield text
            elif int(match[1]) < frames.stop:
                yield f"In frame {max(int(match[1]) - frames.start, 0)}: {text[match.end() :]}"
        if self._selection.is_whole or self._old.lacks_parts:
            return
        yield "Parts of the run have been cut away, so its energy and its motion are not judged."
        grave = (p for p in self._branch.problems(self._old, frames[-1]) if p.is_grave)
        found = first_of_each_kind(p for p in grave if p.kind not in START_KINDS)
        if found:
            summaries = "; ".join(problem.summary for problem in found)
            yield f"The whole run is not sound. By its own frames: {summaries}."

    def _setup(self, whole: Setup) -> Setup:
        """With the edits of the bodies that are kept, and a pull on a vertex that is still free."""
        selection, edits = self._selection, []
        for key, value in whole.edits:
            if key.body >= 0 and (body := int(selection.body_numbers[key.body])) < 0:
                continue
            own = value
            if key.name == "pin":
                pins = selection.numbers[
                    self._old.bodies[key.body].first_vertex + np.array(value, int)
                ]
                pins = pins[(pins >= 0) & ~self._border[pins]]
                own = tuple((pins - self.scene.bodies[body].first_vertex).tolist())
            edits.append((key._replace(body=body) if key.body >= 0 else key, own))
        pull, vertex = whole.pull, self.new_vertex(whole.pull.vertex if whole.pull else None)
        pull = pull._replace(vertex=vertex) if pull and vertex is not None else None
        return Setup(whole.settings, tuple(edits), None if pull and self._border[vertex] else pull)

    def _about(self) -> BranchAbout:
        branch, frames = self._branch, self._frames
        later = [(e.frame - frames.start, self._setup(setup_of(e.after))) for e in self._events]
        failure = branch.failure if frames[-1] == branch.last else None
        about = about_of_branch(
            self.scene,
            self._setup(setup_of(self._initial)),
            later,
            filter(None, map(self._note, branch.notes)),
            failure and dataclasses.replace(failure, vertex=self.new_vertex(failure.vertex)),
        )
        about |= {"name": branch.given_name, "parent": None, "fork": 0, "handover": None}
        if branch.handover is not None and branch.handover < frames[-1]:
            about["handover"] = max(branch.handover - frames.start, 0)
        about["measures"] = column_names(self.scene) if self._selection.is_whole else []
        return about

    def _note(self, note: Note) -> Note | None:
        """One on a vertex follows it through all frames, so it is kept if that is."""
        frames, vertex = self._frames, self.new_vertex(note.vertex)
        if vertex is None and not (note.vertex is None and note.frame in frames):
            return None
        keys = self._selection.rows_of(np.array([] if note.row is None else [note.row], int))[1]
        frame = min(max(note.frame - frames.start, 0), len(frames) - 1)
        return Note(text=note.text, frame=frame, vertex=vertex, row=next(iter(keys.tolist()), None))

    def _roles(self, index: int) -> Ints:
        assert self._run.recording
        stored = self._run.recording
        at = min(index, stored.longest_external.last_external)
        found = stored.roles(range(at, at + 1))
        roles = found[0][0] if found else np.where(self._old.cloth.free, FREE, FIXED)
        return np.where(self._border, MOVED, roles[self._selection.vertices]).astype(np.uint8)

    def _track(self) -> Track | None:
        """What our solver follows, where it has gone on from another's frame."""
        track, frames, handover = self._initial.track, self._frames, self._branch.handover
        if handover is None or handover >= frames[-1]:
            return None
        if self._selection.is_whole:
            return track and dataclasses.replace(track, times=track.times - self._began)
        roles = np.array([self._roles(index) for index in frames])
        moved, (roles, lines) = (
            np.flatnonzero((roles == MOVED).any(axis=0)),
            np.unique(roles, axis=0, return_inverse=True),
        )
        paths = self._paths(moved, frames).reshape(len(frames), len(moved), 3)
        return Track(
            times=self._times, roles=roles, lines=lines.ravel(), vertices=moved, positions=paths
        )

    def _journal(self) -> Iterator[dict[str, Any]]:
        frames, recording = self._frames, self._run.recording
        for entry in recording.reader.journal if recording else ():
            if "frame" not in entry and entry["kind"] != "roles":
                yield entry
        for log in self._run.logs:
            if log.frame in frames:
                own = {"frame": log.frame - frames.start, "vertex": self.new_vertex(log.vertex)}
                yield {"kind": "log", "text": log.text, **own}
        external = range(frames.start, min(frames.stop, self._branch.first_ours or frames.stop))
        for entry in recording.reader.journal if recording else ():
            is_later = entry["kind"] == "change" and entry["frame"] > frames.start
            if (is_later or entry["kind"] == "notice") and entry["frame"] in external:
                yield entry | {"frame": entry["frame"] - frames.start}
        if self._old.other_solver and self._branch.segment_of(frames.start).is_ours:
            text = "almviz's solver made this frame, as it went on from the other's."
            yield {"kind": "notice", "frame": 0, "text": text}

    def _channels(self, index: int) -> dict[str, Any]:
        branch, selection, checkpoint = self._branch, self._selection, self._checkpoint
        segment, is_whole = branch.segment_of(index), selection.is_whole
        size = size_with_all_rows(self._old, branch.series["rows"][index])
        # A whole scene's rows can be found again, so its cut has no more of them than the source.
        is_wanted = (
            segment.has_all_rows(index) or index == self._frames.start or not self._run.recording
        )
        wants_all = not is_whole or (is_wanted and size <= self._room)
        channels = dict(segment.channels(branch, index, wants_all, checkpoint))
        channels.pop(_ROLE, None)
        if not is_whole and "vertex/contact" not in channels:
            # The rows that are kept no longer add up to the force on a vertex.
            balance = segment.frame(branch, index, checkpoint).balance
            channels |= {"vertex/contact": balance.contact} if balance else {}
        # A part cannot be stepped to the same frames again, so each of its frames has a state.
        own = index - self._frames.start
        is_due = not is_whole or index == self._frames[-1] or own % STATE_INTERVAL == 0
        if segment.is_ours and index and (is_due or STATE in channels):
            state = branch.state(index, checkpoint)
            if self._old.other_solver:
                state = dataclasses.replace(state, time=state.time - Fraction(self._began))
            channels |= channels_of_state(state)
        elif index and not own and not segment.is_ours and "vertex/velocity" not in channels:
            channels["vertex/velocity"] = branch.state(index, checkpoint).velocities
        if is_whole:
            self._room -= size * wants_all
            return channels
        channels = cut_channels(channels, selection)
        size = size_with_all_rows(self.scene, len(channels.get("row/key", ())))
        self._room -= size
        return channels if self._room >= 0 else dict(only_loaded(channels))

    def _measures(self, index: int) -> Floats:
        if not self._selection.is_whole:
            return np.empty(0)
        names = column_names(self._old)
        line = widened(self._branch.series.table[index], len(names))
        is_stale = [name.rpartition(".")[2] in _FROM_THE_START for name in names]
        return np.where(is_stale, np.nan, line)
