"""Opening a recording. Frames are read when they are wanted, so the file stays open.

Kernels do not check bounds, so every shape and vertex number is checked here.
"""

import contextlib
import dataclasses
import json
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import h5py
import numpy as np

from almviz.core.branch import Branch, Failure
from almviz.core.errors import AlmvizError, InputError
from almviz.core.events import Event
from almviz.core.frame import Frame, Origin
from almviz.core.measures import MEASURES
from almviz.core.recording.bookmark import read_bookmark
from almviz.core.recording.layout import FORMAT, KIND, ROW, VERTEX, unpack_frame
from almviz.core.scene import Body, Scene
from almviz.core.scene_builder import MAX_VERTICES
from almviz.core.scene_keys import Text
from almviz.core.series import SeriesLog
from solver.arrays import Floats
from solver.cloth import Cloth
from solver.codes import Idle, Kind, Regime
from solver.domains import POSITIVE
from solver.state import Multipliers, State
from solver.switches import Settings

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_TEXT = Text()


@contextlib.contextmanager
def _reading(source: str) -> Iterator[None]:
    try:
        yield
    except AlmvizError:
        raise
    except (
        OSError,
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RuntimeError,
    ) as error:
        cause = str(error).splitlines()[0][:160] if str(error) else type(error).__name__
        raise InputError(
            f"{source}: the recording is cut off or damaged ({cause}). Get a new copy of it."
        ) from None


def _require(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(what)


def _array(group: Any, name: str, dtype: Any, *shape: int | None) -> Any:
    """None in `shape` stands for any length."""
    dataset = group[name]
    fits = len(dataset.shape) == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, dataset.shape, strict=True)
    )
    _require(fits, f"{dataset.name} has the shape {dataset.shape}")
    return np.ascontiguousarray(dataset[()], dtype)


def _within(values: Any, end: int) -> bool:
    return bool(((values >= 0) & (values < end)).all())


def _about(group: Any) -> Any:
    return json.loads(group["about"][()])


def _changed(settings: Settings, stored: Any) -> Settings:
    """A ρ rule that is not loaded keeps its name: the stored frames can be shown without it."""
    changes = dict(stored)
    rule = _TEXT.check(changes.pop("rho_rule", settings.rho_rule))
    return dataclasses.replace(settings.changed(changes), rho_rule=rule)


def _read_scene(group: Any, source: str) -> Scene:
    about, count = _about(group), len(group["rest"])
    _require(0 < count <= MAX_VERTICES, f"it has {count:,} vertices")
    triangles = _array(group, "triangles", np.int64, None, 3)
    stiffnesses = ("stretch_stiffness", "area_stiffness", "bend_stiffness")
    cloth = Cloth(
        rest=_array(group, "rest", float, count, 3),
        triangles=triangles,
        body=_array(group, "body", np.int64, count),
        mass=_array(group, "mass", float, count),
        free=_array(group, "free", bool, count),
        gravity=_array(group, "gravity", float, 3),
        **{name: _array(group, name, float, len(triangles)) for name in stiffnesses},
    )
    bodies = tuple(
        Body(
            name=_TEXT.check(body["name"]),
            fixed=bool(body["fixed"]),
            **{name: int(body[name]) for name in ("first_vertex", "vertices", "triangles")},
        )
        for body in about["bodies"]
    )
    start, velocities = (_array(group, name, float, count, 3) for name in ("start", "velocities"))
    _require(len(triangles) and _within(triangles, count), "a triangle names no vertex")
    _require(_within(cloth.body, len(bodies)), "a vertex names no body")
    numbers = (cloth.rest, cloth.mass, cloth.gravity, start, velocities)
    _require(all(np.isfinite(array).all() for array in numbers), "the scene is not finite")
    return Scene(
        source=source,
        overrides=tuple(map(_TEXT.check, about["overrides"])),
        title=_TEXT.check(about["title"]),
        look_for=_TEXT.check(about["look_for"]),
        seconds=POSITIVE.check(about["seconds"]) or 0.0,
        settings=_changed(Settings(), about["settings"]),
        bodies=bodies,
        cloth=cloth,
        start=start,
        velocities=velocities,
        warnings=tuple(map(_TEXT.check, about["warnings"])),
    )


class _StoredBranch:
    """An Archive."""

    def __init__(self, group: Any, scene: Scene) -> None:
        self._group, self._source, self._count = group, scene.source, scene.vertex_count
        self._positions = group["positions"]
        _require(self._positions.shape[1:] == (self._count, 3), "its positions have another shape")
        self._states, self._frames = (set(map(int, group[name])) for name in ("states", "frames"))

    def positions(self, index: int) -> Floats:
        with _reading(f"{self._source}, frame {index}"):
            positions = np.array(self._positions[index], float)
            _require(np.isfinite(positions).all(), f"frame {index} is not finite")
            return positions

    def frame(self, index: int, time: float, settings: Settings) -> Frame | None:
        if index not in self._frames:
            return None
        with _reading(self._source):
            group = self._group[f"frames/{index}"]
            table = _array(group, "rows", ROW, None)
            known = (
                _within(table["vertices"], self._count)
                and _within(table["kind"] - 1, len(Kind))
                and _within(table["idle"], len(Idle))
                and _within(table["forces"]["regime"], len(Regime))
            )
            _require(known, f"the rows of frame {index} are not valid")
            bare = Frame(index=index, time=time, positions=self.positions(index))
            vertices = _array(group, "vertices", VERTEX, self._count)
            return unpack_frame(bare, settings, table, vertices, Origin(group.attrs["origin"]))

    def has_state(self, index: int) -> bool:
        return index in self._states

    def state(self, index: int) -> State:
        with _reading(self._source):
            group = self._group[f"states/{index}"]
            keys = _array(group, "keys", np.int64, None)
            numerator, denominator = map(int, group.attrs["time"].split("/"))
            return State(
                time=Fraction(numerator, denominator),
                positions=self.positions(index),
                velocities=_array(group, "velocities", float, self._count, 3),
                accelerations=_array(group, "accelerations", float, self._count, 3),
                multipliers=Multipliers(
                    keys,
                    _array(group, "multipliers", float, len(keys)),
                    _array(group, "tangent_multipliers", float, len(keys), 3),
                ),
            )


def _read_branch(group: Any, number: int, scene: Scene) -> Branch:
    about, stored = _about(group), group["measures"]
    # A frame is there once it has both; an append that was cut short may have left one.
    frames = min(len(group["positions"]), len(stored["time"]))
    table = np.full((frames, len(MEASURES)), np.nan)
    for column, key in enumerate(MEASURES):
        if key in stored:
            values = stored[key][:frames]
            table[: len(values), column] = values
    log = SeriesLog(table)
    times = log.series["time"]
    _require(
        frames and times[0] == 0 and (np.diff(times) > 0).all(), "its times do not rise from 0"
    )
    _require(not np.isinf(table).any(), "a measure is not finite")

    initial = before = _changed(Settings(), about["settings"])
    events: list[Event] = []
    for event in about["events"]:
        frame, after = int(event["frame"]), _changed(before, event["changes"])
        _require((events[-1].frame if events else 0) < frame < frames, "an event has no frame")
        events.append(Event(frame=frame, time=float(times[frame]), before=before, after=after))
        before = after
    failure = about["failure"]
    if failure:
        vertex = read_bookmark(failure, scene.vertex_count).vertex
        failure = Failure(_TEXT.check(failure["message"]), vertex)
    return Branch(
        number=number,
        initial=initial,
        log=log,
        events=tuple(events),
        given_name=_TEXT.check(about["name"]),
        parent=None if about["parent"] is None else int(about["parent"]),
        fork=int(about["fork"]),
        failure=failure,
        archive=_StoredBranch(group, scene),
        archived=frames - 1,
    )


def _open(source: str) -> Any:
    try:
        with open(source, "rb") as raw:
            signature = raw.read(len(_SIGNATURE))
    except OSError as error:
        raise InputError(f"{source}: cannot be read ({error.strerror}).") from None
    foreign = f"{source}: this is not an almviz recording"
    if signature != _SIGNATURE:
        raise InputError(f"{foreign}: it is {'not an HDF5 file' if signature else 'empty'}.")
    file = h5py.File(source, "r", locking=False)
    if str(file.attrs.get("kind")) != KIND:
        raise InputError(f"{foreign}, but some other HDF5 file.")
    if (version := int(file.attrs["format"])) > FORMAT:
        raise InputError(
            f"{source}: format {version} is newer than this almviz reads ({FORMAT}). "
            "Upgrade almviz."
        )
    return file


class Recording:
    """Raises InputError, on opening or later, where the file is not what it should be."""

    def __init__(self, source: str) -> None:
        with _reading(source):
            self._file = _open(source)
            self.scene = _read_scene(self._file["scene"], source)
            about = _about(self._file)
            self.branch, self.frame = int(about["branch"]), int(about["frame"])
            self.bookmark = read_bookmark(about["view"], self.scene.vertex_count)
            lengths = {branch.number: branch.last for branch in self.branches()}
            _require(0 <= self.frame <= lengths[self.branch], "the frame in view is missing")

    def branches(self) -> list[Branch]:
        with _reading(self.scene.source):
            groups = self._file["branches"]
            return [_read_branch(groups[n], int(n), self.scene) for n in sorted(groups, key=int)]
