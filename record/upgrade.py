"""Formats 1 to 3, read as the present one. No other code knows of them.

The file is left as it is, so it opens at once, and can be followed while an older almviz writes it.
Saving the run gives a file in the present format.
"""

from __future__ import annotations

import contextlib
import functools
import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .files.hdf5 import arrays_under, check_members, member, require
from .files.held_file import HeldFile
from .schema import GEOMETRY, TRIAL, About, BranchAbout

Loaders = dict[str, Callable[[], Any]]

# The bits of `given`, which says what another solver recorded in a frame.
_VELOCITIES, _PAIRS, _TRIALS = 1, 2, 64
_GIVEN_VALUES = {
    "normal": (4, "normals"),
    "multiplier": (8, "multipliers"),
    "rho": (16, "rho"),
    "force": (32, "forces"),
}
_PAIR = {"key": "keys", "vertices": "vertices", "kind": "kind"}
# Where each channel is in the table of rows of one of almviz's own frames.
_ROW_FIELDS = {
    **{name: (field,) for name, field in _PAIR.items()},
    **{name: (name,) for name in ("idle", "rho", "rho_unfloored")},
    **{n: ("forces", n) for n in ("regime", "incoming", "carried", "damping", "friction")},
    "push": ("forces", "normal"),
    "force": ("forces", "total"),
    "other_force": ("forces", "total_other"),
    **{name: ("as_applied", name) for name in GEOMETRY},
    **{f"anchor_{name}": ("at_anchor", name) for name in GEOMETRY},
}
_VERTEX_FIELDS = ("velocity", "trial", "weight", "inertia", "material", "contact", "cut")
_STATE_ARRAYS = {
    "vertex/velocity": "velocities",
    "vertex/acceleration": "accelerations",
    "carried/key": "keys",
    "carried/normal": "multipliers",
    "carried/tangent": "tangent_multipliers",
}


class OlderFormat:
    """It has the methods of the reader's `_PresentFormat`, and is called as that is."""

    def __init__(self, file: HeldFile) -> None:
        self._file = file

    def check_links(self) -> None:
        check_members(self._file.root, skipped=("states", "frames"))  # They grow with the run.

    def about(self) -> About:
        about = self._json("scene/about") | self._json("about")
        about["provenance"] = {"versions": {"almviz": str(self._file.root.attrs["almviz"])}}
        if (other := about.get("other_solver")) and "seconds" in about:
            # A save filled in the switches that were not given, with no friction.
            other.setdefault("knows_friction", bool(about["settings"].get("friction")))
        return about  # type: ignore[no-any-return,unused-ignore]

    def mesh(self) -> dict[str, Any]:
        mesh = self._arrays("scene")
        # A hole in a file reads as zeros, which pass HDF5's checksum. These are never all zeros.
        names = ["triangles", *(["mass"] if mesh["free"].any() else [])]
        names += [] if "other" in self._file.root else ["start", "rest"]
        require(all(mesh[name].any() for name in names), "a part of the scene was never written")
        return mesh

    def branch_about(self, branch: int) -> BranchAbout:
        about = self._json(f"branches/{branch}/about")
        if failure := about["failure"]:
            is_overflow = "not finite" in failure["message"]
            failure.setdefault("kind", "not_finite" if is_overflow else "step_failed")
        return about  # type: ignore[no-any-return,unused-ignore]

    def branch_arrays(self, branch: int) -> dict[str, Any]:
        return {f"track/{k}": v for k, v in self._arrays(f"branches/{branch}/track").items()}

    def times(self, branch: int) -> Any:
        """A frame is there once it has a time and positions; an append may have been cut short."""
        times = np.array(self._file[f"branches/{branch}/measures/time"], float)
        times = times[: len(self._file[f"branches/{branch}/positions"])]
        if (is_unwritten := np.isnan(times)).any():
            require(is_unwritten[is_unwritten.argmax() :].all(), "some of its times are missing")
            times = times[: is_unwritten.argmax()]
        require(len(times), "it has no frames")
        return times

    def positions(self, branch: int, frame: int) -> Any:
        is_external = self._is_external(branch, frame)
        if frame == 0 and not is_external:
            return np.array(self._lines("scene/start"), float)
        positions = np.array(self._line(f"branches/{branch}/positions", frame), float)
        if not positions.any():  # Another solver may really have collapsed, as its strain shows.
            strains = self._file[f"branches/{branch}/measures"].get("strain_max", ())
            has_collapsed = is_external and not (frame < len(strains) and strains[frame] > -1.0)
            require(has_collapsed, f"frame {frame} was never written")
        return positions

    def path(self, branch: int, frames: range, vertex: int) -> Any:
        path = self._file[f"branches/{branch}/positions"][frames.start : frames.stop, vertex]
        path[0] = self.positions(branch, frames.start)[vertex]  # Frame 0 may be the scene's.
        return path

    def measures(self, branch: int, frames: range) -> tuple[list[str], Any]:
        group, columns = f"branches/{branch}", dict[str, Any]()
        if "table" in self._file[group]:
            values = self._lines(f"{group}/table/values", frames.start, frames.stop)
            columns = dict(zip(self._json(f"{group}/table/columns"), values.T, strict=True))
        single = list(self._file[f"{group}/measures"])
        places = {name: place for place, name in enumerate(dict.fromkeys([*columns, *single]))}
        table = np.full((len(frames), len(places)), np.nan)
        for name, values in columns.items():
            table[: len(values), places[name]] = values
        for name in single:
            values = self._file[f"{group}/measures/{name}"][frames.start : frames.stop]
            np.copyto(table[: len(values), places[name]], values, where=~np.isnan(values))
        return list(places), table

    def loaders(self, branch: int, frame: int) -> Loaders:
        if self._is_external(branch, frame):
            return self._of_another_solver(frame)
        return self._rows(f"branches/{branch}/frames/{frame}") | self._state(branch, frame)

    def journal(self, known: list[dict[str, Any]], size: int) -> tuple[list[dict[str, Any]], int]:
        if not self._has_more():
            return [], 0
        changes = np.flatnonzero(np.diff(self._file["other/more"]["roles"], prepend=-1))
        notices = (
            {"kind": "notice", "frame": frame, "text": text.decode(errors="ignore")}
            for frame, text in self._file["other/notices"][:].tolist()
        )
        return [*({"kind": "roles", "frame": frame} for frame in changes.tolist()), *notices], 0

    def fingerprint(self, branch: int, last: int) -> object:
        parts = [self._file[f"branches/{branch}/measures/time"][last]]
        for frame in {0, last // 2, last}:
            with contextlib.suppress(OSError):  # A damaged frame is reported when it is shown.
                parts.append(self._file[f"branches/{branch}/positions"][frame].tobytes())
        return parts

    def _is_external(self, branch: int, frame: int) -> bool:
        if "other" not in self._file.root:
            return False
        handover = self.branch_about(branch).get("handover")
        return handover is None or frame <= handover

    def _has_more(self) -> bool:
        """Format 3 added roles, contacts with shapes, residuals and notices."""
        return "more" in self._file.root.get("other", ()) and len(self._file["other/more"]) > 0

    def _of_another_solver(self, frame: int) -> Loaders:
        entry, later = self._line("other/entries", frame), functools.partial
        given, loaders = int(entry["given"]), Loaders()
        if given & _VELOCITIES:
            loaders["vertex/velocity"] = later(self._line, "other/velocities", frame)
        if given & _TRIALS:
            for sweep, line in enumerate(range(*entry["trials"].tolist())):
                loaders[f"{TRIAL}{sweep}"] = later(self._line, "other/trials", line)
        loaders |= self._given("row", "other/rows", entry["rows"], given, _PAIR)
        if not self._has_more():
            return loaders
        more = self._line("other/more", frame)
        if frame == 0 or more["roles"] != self._line("other/more", frame - 1)["roles"]:
            loaders["vertex/role"] = later(self._line, "other/roles", int(more["roles"]))
        if len(span := range(*more["residuals"].tolist())):
            loaders["sweep/residual"] = later(self._lines, "other/residuals", span.start, span.stop)
        sides, given = {"vertex": "vertex", "shape": "shape"}, int(more["given"])
        return loaders | self._given(
            "contact", "other/shape_contacts", more["contacts"], given, sides
        )

    def _given(
        self, element: str, path: str, span: Any, given: int, sides: dict[str, str]
    ) -> Loaders:
        if not given & _PAIRS:
            return {}
        fields = sides | {k: field for k, (bit, field) in _GIVEN_VALUES.items() if given & bit}
        paths = {name: (field,) for name, field in fields.items()}
        return self._columns(element, paths, path, *span.tolist())

    def _rows(self, group: str) -> Loaders:
        if group not in self._file.root:
            return {}
        loaders = self._columns("row", _ROW_FIELDS, f"{group}/rows")
        loaders |= self._columns("vertex", {n: (n,) for n in _VERTEX_FIELDS}, f"{group}/vertices")
        if "pull" in (members := member(self._file.root, group)):
            loaders["vertex/pull"] = functools.partial(self._lines, f"{group}/pull")
        is_recomputed = members.attrs["origin"] == "recomputed"
        return loaders | {"frame/all_rows": lambda: np.array([is_recomputed])}

    def _state(self, branch: int, frame: int) -> Loaders:
        """It is a group of its own, or an entry in the log of a file that grew."""
        group, log = f"branches/{branch}/states/{frame}", f"branches/{branch}/state_log"
        later = functools.partial
        if group in self._file.root:
            time = member(self._file.root, group).attrs["time"].encode()
            loaders: Loaders = {
                k: later(self._lines, f"{group}/{v}") for k, v in _STATE_ARRAYS.items()
            }
        else:
            entries = self._file[f"{log}/entries"] if frame and log in self._file.root else None
            if entries is None or not len(found := np.flatnonzero(entries["frame"] == frame)):
                return {}
            place, fields = int(found[0]), {n: (n,) for n in ("key", "normal", "tangent")}
            time, span = entries[place]["time"], entries[place]["multipliers"].tolist()
            loaders = self._columns("carried", fields, f"{log}/multipliers", *span)
            loaders["vertex/velocity"] = later(self._line, f"{log}/velocities", place)
            loaders["vertex/acceleration"] = later(self._line, f"{log}/accelerations", place)
        return loaders | {"frame/exact_time": lambda: np.frombuffer(time, np.uint8)}

    def _columns(
        self, element: str, fields: Mapping[str, tuple[str, ...]], path: str, *span: int
    ) -> Loaders:
        """The table is read once, for all its columns."""
        table = functools.cache(functools.partial(self._lines, path, *span))

        def column(names: tuple[str, ...]) -> Any:
            require(not span or len(table()) == span[1] - span[0], f"{path} is cut off")
            return functools.reduce(lambda part, name: part[name], names, table())

        return {f"{element}/{k}": functools.partial(column, own) for k, own in fields.items()}

    def _lines(self, path: str, first: int = 0, end: int | None = None) -> Any:
        """Read along the first axis. HDF5 gives zeros for a chunk that it lacks, and no error."""
        dataset = self._file[path] if path.count("/") < 4 else member(self._file.root, path)
        values = dataset[first:end]
        if dataset.chunks and len(values):
            lines, corner = dataset.chunks[0], (0,) * (values.ndim - 1)
            for begin in range(first - first % lines, first + len(values), lines):
                if not values[max(begin - first, 0) : begin - first + lines].view(np.uint8).any():
                    is_stored = dataset.id.get_chunk_info_by_coord((begin, *corner)).size > 0
                    require(is_stored, f"{dataset.name} lacks a chunk")
        return values

    def _line(self, path: str, index: int) -> Any:
        return self._lines(path, index, index + 1)[0]

    def _arrays(self, group: str) -> dict[str, Any]:
        names = (name for name in arrays_under(self._file.root, group) if name != "about")
        return {name: self._lines(f"{group}/{name}") for name in names}

    def _json(self, path: str) -> Any:
        return json.loads(self._file[path][()])
