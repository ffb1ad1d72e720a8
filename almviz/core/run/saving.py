"""Saving a run as a recording."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from almviz.core.base.problem import Problem
from almviz.core.frames.notes import Note
from almviz.core.frames.series import column_names, widened
from almviz.core.recording.bookmark import Bookmark
from almviz.core.recording.own_frames import channels_of_state
from almviz.core.recording.stored_branch import arrays_of_track
from almviz.core.recording.stored_scene import stored_scene
from almviz.core.run.branch import Branch
from almviz.core.run.run import Run
from almviz.core.scene.changes import Setup, edits_between, inputs_of, setup_of
from almviz.core.scene.file import source_files
from almviz.core.scene.scene import Scene
from almviz.core.scene.switch_text import differences
from almviz.record.errors import InputError
from almviz.record.files.guard import check_destination, protecting
from almviz.record.files.held_file import ChangedError
from almviz.record.files.open_files import file_stamp, is_same_file
from almviz.record.files.signals import handle_signals
from almviz.record.schema import BranchAbout
from almviz.record.writer import NewBranch, Writer, new_recording
from almviz.solver.stepping.step import Checkpoint

DEFAULT_ROWS_BUDGET = 5_000_000  # bytes, for the rows that carry no force
STATE_INTERVAL = 20  # frames
# A frame with all its rows takes about this many bytes, before it is compressed.
_ROW_BYTES, _VERTEX_BYTES, _FRAME_BYTES = 370, 145, 3000


def save_run(
    run: Run,
    path: Path,
    *,
    bookmark: Bookmark | None = None,
    rows_budget: int = DEFAULT_ROWS_BUDGET,
    checkpoint: Checkpoint = None,
) -> None:
    """Write the file whole or not at all. With no `bookmark`, a recording keeps the one it had."""
    check_destination(path, run.recording.path if run.recording else None)
    found = file_stamp(path)
    run.read_to_end(checkpoint)
    with contextlib.suppress(ChangedError):  # It is raised again if a frame of it is needed.
        run.catch_up()
    for branch in run.tree.branches:
        run.tree.measure_all(branch, checkpoint)
    write_run(run, path, _frames_with_all_rows(run, rows_budget), found, bookmark, checkpoint)


def _is_source(run: Run, path: Path) -> bool:
    if not run.recording:
        return False
    return path.resolve() == run.recording.path.resolve() or is_same_file(path, run.recording.path)


def _refuse_to_undo_other_writers(run: Run, path: Path, found: tuple[int, ...]) -> None:
    """Refuse a file that has been written since this run last read it, wrote it or `found` it."""
    if run.recording and _is_source(run, path):
        has_changed = run.recording.file.is_replaced  # The run has read all that it grew by.
    else:
        has_changed = run.saved_files.get(path.resolve(), found) != found
    if path.exists() and (has_changed or file_stamp(path) != found):
        raise InputError(
            f"{path}: the file has changed since it was opened or last saved, and saving would "
            "lose that. Choose another name, or delete the file first."
        )


def write_run(
    run: Run,
    path: Path,
    with_all_rows: Mapping[Branch, set[int]],
    found: tuple[int, ...],
    bookmark: Bookmark | None = None,
    checkpoint: Checkpoint = None,
    *,
    growing: Branch | None = None,
    take_up: Callable[[Writer], object] = lambda _: None,
) -> None:
    """Write these branches, with all rows of these frames, over the file whose stamp is `found`.

    `take_up` gets the writer once the file is in its place, and can add frames to `growing`.
    """
    scene, recording = run.scene, run.recording
    bookmark = bookmark or (recording.bookmark if recording else Bookmark())
    last_check = functools.partial(_refuse_to_undo_other_writers, run, path, found)
    last_check()
    is_own_file, (about, mesh) = _is_source(run, path), stored_scene(scene)
    about |= {"branch": run.branch.number, "frame": run.frame.index, "view": bookmark.as_dict()}
    about["provenance"] = run.provenance
    branches = {
        branch.number: NewBranch(
            _about(scene, branch, is_final=branch is not growing),
            arrays_of_track(branch.initial.track),
        )
        for branch in with_all_rows
    }

    def adopt() -> None:
        take_up(writer)
        run.saved_files[path.resolve()] = file_stamp(path)
        if run.loader and is_own_file:
            run.loader.read_saved_file()

    with (
        protecting(source_files(scene)),
        new_recording(
            path,
            about,
            mesh,
            branches,
            grows=growing is not None,
            compresses=True,
            carried=recording.file if recording else None,
            last_check=last_check,
            take_up=adopt,
        ) as (writer, check_writes),
    ):

        def check() -> None:
            check_writes()
            handle_signals()
            if checkpoint:
                checkpoint()

        writer.note(_journal(run))
        for branch, frames in with_all_rows.items():
            for index in range(branch.last + 1):
                check()
                rows = branch.segment_of(index).channels(branch, index, index in frames, check)
                append_frame(writer, scene, branch, index, rows, check, is_end=index == branch.last)


def append_frame(
    writer: Writer,
    scene: Scene,
    branch: Branch,
    index: int,
    channels: Mapping[str, Any],
    checkpoint: Checkpoint = None,
    *,
    is_end: bool = False,
) -> None:
    """Add a frame with these channels, and with its state if one is due."""
    if index in _stepped_frames(branch) and (is_end or index % STATE_INTERVAL == 0):
        channels = {**channels, **channels_of_state(branch.state(index, checkpoint))}
    measures = widened(branch.series.table[index], len(column_names(scene)))
    positions = branch.positions(index, checkpoint)
    writer.append(branch.number, branch.time_of(index), positions, channels, measures)


def _journal(run: Run) -> list[dict[str, Any]]:
    """The source's entries, but for those of frames that no branch has any more."""
    if not run.recording:
        return []
    ends = (branch.first_ours or branch.last + 2 for branch in run.tree.branches)
    end = max(ends)  # A log may follow the last frame.
    return [entry for entry in run.recording.reader.journal if entry.get("frame", 0) < end]


def size_with_all_rows(scene: Scene, rows: Any) -> Any:
    """About how many bytes frames with these numbers of rows take."""
    return _ROW_BYTES * np.nan_to_num(rows) + _VERTEX_BYTES * scene.vertex_count + _FRAME_BYTES


def _frames_with_all_rows(run: Run, budget: int) -> dict[Branch, set[int]]:
    """Choose frames outwards from the one in view, branch by branch, while there is room."""
    chosen: dict[Branch, set[int]] = {}
    for branch in dict.fromkeys([run.branch, *run.tree.branches]):
        frames = np.array(_stepped_frames(branch), int)
        distance = np.abs(branch.series["time"][frames] - run.frame.time)
        frames = frames[np.argsort(distance, kind="stable")]
        sizes = size_with_all_rows(run.scene, branch.series["rows"][frames])
        fits = np.cumsum(sizes) <= budget
        chosen[branch] = set(frames[fits].tolist())
        budget -= int(sizes[fits].sum())
    return chosen


def _stepped_frames(branch: Branch) -> range:
    """The frames that the built-in solver made, which have rows and states to store."""
    return range((branch.handover or 0) + 1, branch.last + 1) if branch.can_grow else range(0)


def _about(scene: Scene, branch: Branch, *, is_final: bool) -> BranchAbout:
    for inputs in (branch.initial, *(event.after for event in branch.events)):
        if dataclasses.replace(inputs, track=None) != inputs_of(scene, setup_of(inputs)):
            raise InputError(f"branch {branch.number} changes more than a recording can hold.")
    about = about_of_branch(
        scene, setup_of(branch.initial), branch.later, branch.notes, branch.failure
    )
    about |= {"name": branch.given_name, "parent": branch.parent, "fork": branch.fork}
    about |= {"handover": branch.handover, "measures": column_names(scene)}
    if is_final and not len(branch.series.unmeasured()):
        about["problems"] = [problem.as_dict() for problem in branch.problems(scene)]
    return about


def about_of_branch(
    scene: Scene,
    initial: Setup,
    later: Sequence[tuple[int, Setup]],
    notes: Iterable[Note],
    failure: Problem | None,
) -> BranchAbout:
    """The part of a branch's description that does not depend on its place in a tree."""
    befores = [initial, *(setup for _, setup in later)]
    return BranchAbout(
        settings=initial.settings.as_dict(),
        edits=edits_between(setup_of(scene.inputs), initial),
        events=[
            {
                "frame": frame,
                "changes": differences(before.settings, after.settings),
                "edits": edits_between(before, after),
            }
            for before, (frame, after) in zip(befores, later, strict=False)
        ],
        notes=[dataclasses.asdict(note) for note in notes],
        failure={"message": failure.text, "vertex": failure.vertex, "kind": failure.kind}
        if failure
        else None,
    )
