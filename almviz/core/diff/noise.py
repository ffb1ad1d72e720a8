"""Noise: how far runs that count as the same are from each other, by time and place."""

import math
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from almviz.core.diff.gaps import POSITION, Gap, channel_gaps, position_gap
from almviz.core.diff.sides import Stream
from almviz.record.numbering import edges_of
from almviz.solver.arrays import Floats

CLEAR = 10.0  # times the noise, for a difference to stand clear of it
FRAMES_AROUND = 5  # Noise may set in that much earlier in one run than in the others.
_RINGS = 2  # of neighbours, whose noise counts for a vertex too
VISIBLE = 0.05  # of a body's size. Where less than that cannot be told, positions say little.

_Levels = dict[str, Floats]  # by quantity, for each vertex or for the whole frame


class Noise:
    """The first of the runs is the one that the others are held against."""

    def __init__(self, runs: Sequence[Stream]) -> None:
        self.runs, self._scene = runs, runs[0].scene
        cloth = self._scene.cloth
        struts = cloth.tetrahedra[:, np.transpose(np.triu_indices(4, 1))].reshape(-1, 2)
        edges = np.concatenate([edges_of(cloth.triangles), struts, self._scene.declared.edges])
        self._ends = np.concatenate([edges, edges[:, ::-1]]).T
        self._coming, self._held = self._levels(), deque[tuple[float, _Levels]]()
        self._so_far: _Levels = {}
        self._began = math.inf  # s: the first time that was asked for

    def at(self, time: float, interval: float) -> _Levels | None:
        """The largest in the frames around this time; None once the runs have ended.

        Noise that has only just begun cannot be far ahead in any run, so fewer later frames count.
        """
        held, reach = self._held, (FRAMES_AROUND + 0.5) * interval
        self._began = min(self._began, time)
        until = time + min(FRAMES_AROUND * interval, time - self._began) - 0.5 * interval
        while (not held or held[-1][0] < until) and (more := next(self._coming, None)):
            held.append(more)
        while len(held) > 1 and held[1][0] < time and held[0][0] < time - reach:
            held.popleft()
        if not held or held[-1][0] < time - 0.5 * interval:
            return None
        levels = dict(self._so_far)
        for _, own in held:
            _raise(levels, own)
        return levels

    def hides_a_body(self, levels: _Levels) -> bool:
        """Whether a difference that is plain to the eye could hide in most of some body."""
        cloth = self._scene.cloth
        is_hidden = cloth.free & (CLEAR * levels[POSITION] > VISIBLE * cloth.free_sizes[cloth.body])
        return bool(
            (2 * np.bincount(cloth.body, is_hidden) > np.bincount(cloth.body, cloth.free)).any()
        )

    def _levels(self) -> Iterator[tuple[float, _Levels]]:
        first, *others = self.runs
        for sample in first:
            levels: _Levels = {}
            for other in others:
                if own := other.at(sample.time):
                    gaps = dict(
                        channel_gaps(
                            (first.scene, other.scene), (sample.channels(), own.channels())
                        )
                    )
                    gaps[POSITION] = position_gap(sample, own)
                    _raise(levels, {name: _level(gap) for name, gap in gaps.items()})
            # A row comes and goes by a hair, so what rows and counts have once done is remembered.
            _raise(self._so_far, {name: own for name, own in levels.items() if not own.ndim})
            if levels:
                yield sample.time, {name: self._widened(own) for name, own in levels.items()}

    def _widened(self, level: Floats) -> Floats:
        if not level.ndim:
            return level
        level = np.pad(level, (0, self._scene.vertex_count - len(level)))
        for _ in range(_RINGS):
            np.maximum.at(level, self._ends[0], level[self._ends[1]])
        return level


def _level(gap: Gap) -> Floats:
    return gap.sizes if gap.is_of_vertices else np.asarray(gap.sizes.max(initial=0.0))


def _raise(levels: _Levels, to: _Levels) -> None:
    levels |= {name: np.maximum(levels.get(name, 0.0), own) for name, own in to.items()}
