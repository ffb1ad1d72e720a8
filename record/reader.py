"""Reading a recording of any format, as it is now or as it grows."""

from __future__ import annotations

import contextlib
import functools
import json
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from .files.hdf5 import arrays_under, check_members, require
from .files.held_file import HeldFile
from .parts import Part, array_of, as_bytes, checksum, journal_entries, verified
from .schema import CHANNELS, COUNTED_BY, FORMAT, FRAME, TRIAL, About, BranchAbout
from .upgrade import OlderFormat

Loaders = dict[str, Callable[[], Any]]


class _PresentFormat:
    """Each method is called inside `HeldFile.reading`."""

    def __init__(self, file: HeldFile) -> None:
        self._file = file
        self._lines: dict[int, Any] = {}  # each branch's, once they have been checked

    def check_links(self) -> None:
        check_members(self._file.root)

    def about(self) -> About:
        return self._json("about")

    def mesh(self) -> dict[str, Any]:
        return self._arrays("mesh")

    def branch_about(self, branch: int) -> BranchAbout:
        return self._json(f"branches/{branch}/about")

    def branch_arrays(self, branch: int) -> dict[str, Any]:
        return self._arrays(f"branches/{branch}/arrays")

    def times(self, branch: int) -> Any:
        lines = np.asarray(self._file[f"branches/{branch}/frames"][:], FRAME)
        require(len(lines), "it has no frames")
        verified(as_bytes(lines).reshape(len(lines), -1)[:, :-4], lines["check"][-1], "its frames")
        self._lines[branch] = lines
        return lines["time"].copy()

    def positions(self, branch: int, frame: int) -> Any:
        positions = np.asarray(self._file[f"branches/{branch}/positions"][frame], float)
        return verified(positions, self._line(branch, frame)["positions"], "its positions")

    def path(self, branch: int, frames: range, vertex: int) -> Any:
        return self._file[f"branches/{branch}/positions"][frames.start : frames.stop, vertex]

    def measures(self, branch: int, frames: range) -> tuple[list[str], Any]:
        if not (names := self.branch_about(branch).get("measures", [])):
            return [], np.empty((len(frames), 0))
        table = np.asarray(self._file[f"branches/{branch}/measures"][frames.start : frames.stop])
        wanted = self._lines[branch]["measures"][frames.start : frames.stop].tolist()
        require([*map(checksum, table)] == wanted, "the checksum of its measures is wrong")
        return names, table

    def loaders(self, branch: int, frame: int) -> Loaders:
        start, size, wanted = self._line(branch, frame)["contents"].tolist()
        contents = json.loads(verified(self._bytes(start, size), wanted, "its channels").tobytes())
        return {
            name: functools.partial(self._channel, name, Part(*part))
            for name, part in contents.items()
        }

    def journal(self, known: list[dict[str, Any]], size: int) -> tuple[list[dict[str, Any]], int]:
        """Read on from `size` bytes, whose entries are `known`. Returns all, and their size."""
        more = self._file["journal"][size:].tobytes()
        return known + journal_entries(more), size + len(more)

    def fingerprint(self, branch: int, last: int) -> object:
        """A line's check covers all frames up to it, with where their channels are."""
        return self._file[f"branches/{branch}/frames"][last].tobytes()

    def _line(self, branch: int, frame: int) -> Any:
        if frame >= len(self._lines.get(branch, ())):
            self.times(branch)
        return self._lines[branch][frame]

    def _bytes(self, start: int, size: int) -> Any:
        return self._file["values"][start : start + size]

    def _channel(self, name: str, part: Part) -> Any:
        return array_of(part, self._bytes(part.start, part.size), name)

    def _array(self, path: str) -> Any:
        dataset = self._file[path]
        return verified(dataset[()], dataset.attrs["crc32"], path)

    def _arrays(self, group: str) -> dict[str, Any]:
        names = arrays_under(self._file.root, group)
        return {name: self._array(f"{group}/{name}") for name in names}

    def _json(self, path: str) -> Any:
        return json.loads(self._array(path).tobytes())


class Channels(Mapping[str, Any]):
    """Those of one frame, by the names in `schema.py`. Each is read when it is first wanted."""

    def __init__(self, file: HeldFile, frame: int, loaders: Loaders, vertex_count: int) -> None:
        self._file, self._frame, self._loaders = file, frame, loaders
        self._vertex_count, self._read = vertex_count, dict[str, Any]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._loaders)

    def __len__(self) -> int:
        return len(self._loaders)

    def __contains__(self, name: object) -> bool:
        return name in self._loaders

    def __getitem__(self, name: str) -> Any:
        if name not in self._read:
            load = self._loaders[name]
            with self.checking():
                self._read[name] = self._typed(name, load())
        return self._read[name]

    def checking(self) -> contextlib.AbstractContextManager[None]:
        """In this block, a `require` that fails says that this frame is damaged."""
        return self._file.reading(f"frame {self._frame}")

    def _typed(self, name: str, values: Any) -> Any:
        kind = CHANNELS["vertex/trial"] if name.startswith(TRIAL) else CHANNELS.get(name)
        if kind is None:
            return np.array(values, float)
        element, count = name.partition("/")[0], len(values)
        if element in ("vertex", "trial"):
            count = self._vertex_count
        elif COUNTED_BY.get(element, name) != name:
            count = len(self[COUNTED_BY[element]])
        require(values.shape == (count, *kind.shape), f"{name} has the shape {values.shape}")
        return np.array(values, kind.base, order="C")


class Reader:
    """A recording, whose frames are read when they are wanted. So the file stays open.

    It raises InputError, on opening or later, where the file is not what it should be. Where no
    branch is named, it is the one that was in view when the file was saved.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.file = file = HeldFile(os.fspath(path))
        self._times: dict[int, Any] = {}
        self.journal: list[dict[str, Any]] = []
        self._journal_size = self._openings = 0
        with file.reading():
            self._layout = _layout_of(file)
            self._layout.check_links()
            self.about, self.mesh = self._layout.about(), self._layout.mesh()
            numbers = sorted(map(int, file["branches"]))
            self.branches = {number: self._layout.branch_about(number) for number in numbers}
            self.catch_up()

    def catch_up(self) -> list[int]:
        """Look at the file as it is now, and return the branches that have grown."""
        with self.file.reading():
            if self.file.openings == self._openings:
                return []
            times = {number: self._layout.times(number) for number in self.branches}
            for own in times.values():
                is_rising = own[0] >= 0 and (np.diff(own) > 0).all() and np.isfinite(own[-1])
                require(is_rising, "its times do not rise")
            grown = [n for n, own in times.items() if len(own) > len(self._times.get(n, ()))]
            # The journal is read second, so it has all that these frames need.
            self.journal, self._journal_size = self._layout.journal(
                self.journal, self._journal_size
            )
            self._times |= {number: times[number] for number in grown}
            lasts = {number: len(own) - 1 for number, own in self._times.items()}
            self.file.recognise_by(functools.partial(_identity, lasts))
            self._openings = self.file.openings
        return grown

    def times(self, branch: int | None = None) -> Any:
        """(F,) s"""
        return self._times[self._number(branch)]

    def positions(self, frame: int, branch: int | None = None) -> Any:
        """(V, 3) m"""
        frame = range(len(self.times(branch)))[frame]
        with self.file.reading(f"frame {frame}"):
            positions = self._layout.positions(self._number(branch), frame)
            require(positions.shape == self.mesh["start"].shape, "its positions have another shape")
            return positions

    def path(self, vertex: int, frames: range, branch: int | None = None) -> Any:
        """(F, 3) m: one vertex. A checksum is of a whole frame, so this read is not checked."""
        with self.file.reading():
            path = np.array(self._layout.path(self._number(branch), frames, vertex), float)
            require(path.shape == (len(frames), 3), "its positions have another shape")
            return path

    def channels(self, frame: int, branch: int | None = None) -> Channels:
        frame = range(len(self.times(branch)))[frame]
        with self.file.reading(f"frame {frame}"):
            loaders = self._layout.loaders(self._number(branch), frame)
        return Channels(self.file, frame, loaders, len(self.mesh["start"]))

    def measures(self, branch: int | None = None, first: int = 0) -> dict[str, Any]:
        """Those that the file has, from a frame on. Each is NaN where it is not known."""
        with self.file.reading():
            frames = range(first, len(self.times(branch)))
            names, table = self._layout.measures(self._number(branch), frames)
            require(table.shape == (len(frames), len(names)), "its measures have another shape")
            return dict(zip(names, table.T, strict=True))

    def branch_arrays(self, branch: int) -> dict[str, Any]:
        with self.file.reading():
            return self._layout.branch_arrays(branch)

    def _number(self, branch: int | None) -> int:
        return self.about["branch"] if branch is None else branch


def _layout_of(file: HeldFile) -> _PresentFormat | OlderFormat:
    return _PresentFormat(file) if file.format == FORMAT else OlderFormat(file)


def _identity(lasts: dict[int, int], file: HeldFile) -> list[object]:
    """Two files are one run if the one was made by adding frames to the other."""
    layout = _layout_of(file)
    parts: list[object] = [file.format, json.dumps(layout.about())]
    for number, last in lasts.items():
        parts += [json.dumps(layout.branch_about(number)), layout.fingerprint(number, last)]
    return parts
