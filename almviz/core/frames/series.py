"""Every measure against time, for the whole scene and for each body."""

from collections.abc import Iterator, Mapping

import numpy as np

from almviz.core.base.conditions import folded_name
from almviz.core.frames.channels import channel_measures
from almviz.core.frames.clues import BODY_CLUES, CLUES
from almviz.core.frames.frame import Frame
from almviz.core.frames.inspection import Inspection
from almviz.core.frames.measures import MEASURES
from almviz.core.frames.rows import freeze
from almviz.core.frames.tally import Before, Tally
from almviz.core.scene.scene import Scene
from almviz.record.schema import USER, Channel
from almviz.solver.arrays import Floats, Ints

SPEED_WINDOW = 0.5  # s
TIME_TOLERANCE = 1e-9  # s: instants closer than this are the same

_OF_BODIES = {**{key: measure.read for key, measure in MEASURES.items()}, **BODY_CLUES}
# A line of the table has those for the scene, its other clues, and those for each body.
# Last comes each measure of a channel, for the scene and then for each body.
_COLUMNS = {key: column for column, key in enumerate([*_OF_BODIES, *CLUES])}


def column_names(scene: Scene) -> list[str]:
    """Name each column of the table. A body goes by its number here."""
    bodies = [f"{body}." for body in range(len(scene.measured_bodies))]
    built_in = [*_COLUMNS, *(body + key for body in bodies for key in _OF_BODIES)]
    return built_in + [
        f"{body}{USER}{key}" for key in scene.declared.measures for body in ("", *bodies)
    ]


def blank_table(frames: int, scene: Scene) -> Floats:
    return np.full((frames, len(column_names(scene))), np.nan)


def widened(table: Floats, width: int) -> Floats:
    """Give a table or a line the columns of channels that were declared after it was made."""
    if table.shape[-1] >= width:
        return table
    return np.pad(
        table, [(0, 0)] * (table.ndim - 1) + [(0, width - table.shape[-1])], constant_values=np.nan
    )


@np.errstate(all="ignore")
def measure_frame(
    scene: Scene, frame: Frame, before: Before | None = None, inspection: Inspection | None = None
) -> Floats:
    """Make a frame's line of the table. It is NaN where the frame does not know."""
    tally = Tally(scene, frame, before, inspection)
    values = np.full((len(_OF_BODIES), tally.lines), np.nan)
    for number, reading in enumerate(_OF_BODIES.values()):
        if (value := reading(tally)) is not None:
            values[number] = value
    clues = np.array([read(tally) for read in CLUES.values()], np.float64)
    if frame.has_blown_up and not frame.settings:  # One such frame would flatten every plot.
        values[1:] = np.nan
    return np.concatenate(
        [values[:, 0], clues, values[:, 1:].T.ravel(), channel_measures(scene, frame)]
    )


class Series(Mapping[str, Floats]):
    """One read-only array for each measure, with a value for each frame from 0.

    It lists the scene's measures. It also looks up clues, and a body's measure as `BODY.measure`.
    """

    def __init__(
        self, table: Floats, bodies: tuple[str, ...] = (), of_channels: Mapping[str, Channel] = {}
    ) -> None:
        """`of_channels` has the measures of channels, each with its channel."""
        self.table, self.bodies = table.view(), bodies  # (frames, columns)
        self.of_channels = of_channels
        self.built_in_end = len(_COLUMNS) + len(bodies) * len(_OF_BODIES)
        freeze(self.table)

    def __getitem__(self, key: str) -> Floats:
        return self.of_body(*self.split(key))

    def __iter__(self) -> Iterator[str]:
        return iter((*MEASURES, *self.of_channels))

    def __len__(self) -> int:
        return len(MEASURES) + len(self.of_channels)

    def split(self, key: str) -> tuple[int | None, str]:
        """A key's body, if it names one, and its measure. Either name may have dots in it."""
        if key in _COLUMNS:
            return None, key
        folded, own = key.casefold(), {name.casefold(): name for name in self.of_channels}
        if folded in own:
            return None, own[folded]
        if (last := folded.rpartition(".")[2]) in _OF_BODIES:
            own[last] = last
        for end, name in own.items():
            body = self.number_of(folded[: -len(end) - 1]) if folded.endswith(f".{end}") else None
            if body is not None:
                return body, name
        raise KeyError(key)

    def unit_of(self, key: str) -> str:
        """A measure's: SI, degrees, "1" for a ratio, none for a count, or its channel's own."""
        name = self.split(key)[1]
        return (self.of_channels.get(name) or MEASURES[name]).unit

    @property
    def frames(self) -> int:
        """How many frames it has, frame 0 included."""
        return len(self.table)

    def number_of(self, body: str) -> int | None:
        """Find a body by its name, in any letter case."""
        folded = folded_name(body)
        return next((k for k, name in enumerate(self.bodies) if folded_name(name) == folded), None)

    def until(self, frame: int) -> "Series":
        return Series(self.table[: frame + 1], self.bodies, self.of_channels)

    def at(self, frame: int) -> dict[str, float]:
        """The scene's measures in one frame."""
        built_in = dict(zip(MEASURES, self.table[frame].tolist(), strict=False))
        return built_in | {key: float(self[key][frame]) for key in self.of_channels}

    def of_each_line(self, frame: int, key: str) -> Floats:
        """A measure in one frame: the scene's, and then each body's."""
        line, column = self.table[frame], _COLUMNS[key]
        return np.r_[
            line[column], line[len(_COLUMNS) + column : self.built_in_end : len(_OF_BODIES)]
        ]

    def of_body(self, body: int | None, key: str) -> Floats:
        """A measure or a clue of a measured body, by its number; or with None, of the scene."""
        if key in self.of_channels:
            own = list(self.of_channels).index(key) * (1 + len(self.bodies))
            return self.table[:, self.built_in_end + own + (0 if body is None else 1 + body)]
        first = 0 if body is None else len(_COLUMNS) + body * len(_OF_BODIES)
        return self.table[:, first + _COLUMNS[key]]

    def is_measured(self, frame: int) -> bool:
        return not np.isnan(self["side_changes"][frame])

    def unmeasured(self) -> Ints:
        """The frames of a recording that have yet to be measured."""
        return np.flatnonzero(np.isnan(self["side_changes"]))

    @property
    def frame_seconds(self) -> float:
        """How long its frames usually last. With one frame there is no telling, and it is 1."""
        return float(np.median(np.diff(self["time"]))) if self.frames > 1 else 1.0

    def frame_at(self, time: float) -> int:
        """The frame nearest to a time."""
        return int(np.abs(self["time"] - time).argmin())

    def recent_speed(self, frame: int = -1) -> float:
        """The RMS vertex speed, averaged over the 0.5 s up to `frame`, m/s."""
        return self.average(self["speed"], frame)

    def last_frames(self, seconds: float, frame: int = -1) -> slice:
        """The frames whose steps fill this time up to `frame`, or frame 0 if that is all."""
        times = self["time"][: frame % self.frames + 1]
        first = int(np.searchsorted(times, times[-1] - seconds + TIME_TOLERANCE))
        return slice(max(first, min(len(times) - 1, 1)), len(times))

    def average(self, speeds: Floats, frame: int = -1) -> float:
        """Over the 0.5 s up to `frame`. A frame's speed is that of the step into it."""
        if not (frames := self.last_frames(SPEED_WINDOW, frame)).start:
            return float(speeds[0])
        durations = np.diff(self["time"][frames.start - 1 : frames.stop])
        return float(np.average(speeds[frames], weights=durations))


class SeriesLog:
    """It grows at its end. In a Series that was handed out, only what was unknown can change."""

    def __init__(self, table: Floats, scene: Scene) -> None:
        """`table` has the frames so far, at least one. The log takes it for its own."""
        self._table, self._scene = table, scene  # The table has room to grow.
        self._publish(len(table))

    @property
    def nbytes(self) -> int:
        return self._table.nbytes

    def copy_until(self, frame: int) -> "SeriesLog":
        return SeriesLog(self._table[: frame + 1].copy(), self._scene)

    def append(self, values: Floats) -> None:
        frames = self.series.frames
        if frames == len(self._table):
            self._table = np.concatenate([self._table, np.empty_like(self._table[::4])])
        self._table = widened(self._table, len(values))
        self._table[frames] = values
        self._publish(frames + 1)

    def fill_in(self, frame: int, values: Floats) -> None:
        """Add what was not known of a frame. One of our own that has overflowed stays unknown."""
        if len(values) > self._table.shape[1]:
            self._publish(self.series.frames)
        line, is_kept = self._table[frame], np.isfinite(values)
        is_kept[self.series.built_in_end :] = True
        np.copyto(line, values, where=np.isnan(line) & is_kept)

    def _publish(self, frames: int) -> None:
        scene = self._scene
        if keys := scene.declared.measures:
            self._table = widened(self._table, len(column_names(scene)))
        self.series = Series(self._table[:frames], scene.measured_bodies, keys)
