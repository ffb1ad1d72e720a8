"""Opening whatever a SOURCE names."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from almviz.core.scene.file import load_scene, source_files
from almviz.core.scene.overrides import split_assignment
from almviz.core.scene.scene import Scene
from almviz.core.sequences.sources import is_sequence
from almviz.record.errors import InputError
from almviz.record.schema import is_recording

if TYPE_CHECKING:
    from almviz.core.recording.reader import Recording
    from almviz.core.sequences.mesh_frames import Progress

Opened: TypeAlias = "Scene | Recording"


def open_source(
    source: str,
    overrides: Sequence[tuple[str, object]] = (),
    progress: "Progress | None" = None,
    *,
    may_grow: bool = False,
) -> Opened:
    """`progress` gets the frames of a sequence, which can take a while to read.

    With `may_grow`, which is for the window, a sequence may open before it has all its frames.
    """
    if is_sequence(source):
        from almviz.core.sequences.conversion import open_sequence  # brings in h5py and numba

        return open_sequence(source, overrides, progress, may_grow=may_grow)
    if not is_recording(source):
        return load_scene(source, overrides)
    if overrides:
        raise InputError(
            f"{source}: a recording's scene is fixed, so {overrides[0][0]} cannot be set on it. "
            "Change a switch at a frame instead, as --at does; that starts a branch."
        )
    from almviz.core.recording.reader import Recording  # brings in h5py and numba

    return Recording(source)


def split_branch(source: str) -> tuple[str, int | None]:
    """A recording's name may end in @N, for its branch with that number."""
    name, _, number = source.rpartition("@")
    is_given = is_recording(name) and number.isdecimal() and not Path(source).exists()
    return (name, int(number)) if is_given else (source, None)


def has_given_frames(source: str) -> bool:
    """Whether its frames are read, and not stepped."""
    return is_recording(source) or is_sequence(source)


def overrides_of(scene: Scene) -> list[tuple[str, object]]:
    """List what `open_source` needs beside the scene's source, to open it as it is."""
    if scene.recipe:
        return list(scene.recipe.overrides)
    return [*map(split_assignment, scene.overrides)] if is_sequence(scene.source) else []


def scene_of(opened: Opened) -> Scene:
    return opened if isinstance(opened, Scene) else opened.scene


def files_of(opened: Opened) -> list[Path]:
    """List the files that a run of it reads."""
    if isinstance(opened, Scene):
        return source_files(opened)
    from almviz.core.sequences.conversion import SequenceRecording

    return list(opened.files) if isinstance(opened, SequenceRecording) else [opened.path]
