"""What the solver is given: the rest shape and materials of all bodies, as plain arrays."""

import functools
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.geometry.turning import turned

_NEARLY_STRAIGHT, _MOST_PARTS = 10.0, 360  # degrees of a turn, and such parts between two keys


class Target(Protocol):
    """Vertices that are not free, and where they are sent."""

    @property
    def vertices(self) -> Ints: ...

    def places(self, rest: Floats, time: float) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Drive:
    """Vertices that are sent along one path. They are not free."""

    vertices: Ints
    keys: Floats  # (N, 4): a time in s, rising, and an offset from the rest shape in m
    turns: Floats | None = None  # (M, 4): a time, and degrees about x, then y, then z
    pivot: Floats | None = None  # (3,) m at rest, about which they turn; it moves with the keys

    def offset(self, time: float) -> Floats:
        return _between_keys(self.keys, time)

    def places(self, rest: Floats, time: float) -> Floats:
        points = rest[self.vertices]
        if self.turns is not None and (degrees := _between_keys(self.turns, time)).any():
            assert self.pivot is not None
            points = self.pivot + turned(points - self.pivot, degrees)
        return points + self.offset(time)

    @property
    def times(self) -> Floats:
        """Instants between which each vertex goes nearly straight, s."""
        if self.turns is None:
            return self.keys[:, 0]
        degrees = np.abs(np.diff(self.turns[:, 1:], axis=0)).sum(axis=1)
        counts = np.clip(np.ceil(degrees / _NEARLY_STRAIGHT), 1, _MOST_PARTS).astype(int)
        parts = map(np.linspace, self.turns[:-1, 0], self.turns[1:, 0], counts + 1)
        return np.unique(np.concatenate([self.keys[:, 0], self.turns[:, 0], *parts]))


@dataclass(frozen=True, eq=False)
class Replay:
    """Vertices that move as they did in a run: straight from frame to frame, and then no more."""

    vertices: Ints
    times: Floats  # (F,) s, rising
    positions: Floats  # (F, N, 3) m
    columns: Ints | None = None  # their places among the N, if they are not all of those

    def places(self, rest: Floats, time: float) -> Floats:
        own = slice(None) if self.columns is None else self.columns
        frame, share = divmod(float(np.interp(time, self.times, np.arange(len(self.times)))), 1.0)
        before = self.positions[int(frame), own]
        return before + share * (self.positions[int(frame) + 1, own] - before) if share else before


def _between_keys(keys: Floats, time: float) -> Floats:
    """A value is linear between keys, and held before the first and after the last."""
    return np.array([np.interp(time, keys[:, 0], keys[:, k]) for k in (1, 2, 3)])


@dataclass(frozen=True, kw_only=True, eq=False)
class Cloth:
    """All bodies of a scene, with their vertices numbered in one sequence."""

    rest: Floats  # (V, 3) m
    triangles: Ints  # (T, 3): all cloth, and the surface of each solid and rigid shape
    body: Ints  # (V,) the body of each vertex
    mass: Floats  # (V,) kg
    free: Flags  # (V,)
    stretch_stiffness: Floats  # (T,) N/m
    area_stiffness: Floats  # (T,) N/m
    bend_stiffness: Floats  # (T,) N
    gravity: Floats  # (3,) m/s²
    tetrahedra: Ints = field(default_factory=lambda: np.empty((0, 4), np.int64))
    lame: Floats = field(default_factory=lambda: np.empty((0, 2)))  # of each, μ and λ in Pa
    drives: tuple[Drive | Replay, ...] = ()

    # Only a cloth that was edited in mid-run has these.
    edits: tuple[tuple[Any, Any], ...] = ()  # the keys and values that made it from the scene's
    overruled: Flags | None = None  # (V,) those that were pinned or freed, whatever a track says

    # They are None where there is no damping.
    membrane_damping: Floats | None = None  # (T,) N·s/m
    bend_damping: Floats | None = None  # (T,) N·s
    solid_damping: Floats | None = None  # (N,) Pa·s

    # Only a scene that comes from another solver has the rest.
    carried: Flags | None = None  # (V,) held vertices that it moves
    world: Ints | None = None  # (V,) two worlds never meet, but each meets EVERY_WORLD
    vertex_gravity: Floats | None = None  # (V, 3) m/s², where it is not the same for all
    shapes: Any = None  # a table of RIGID_SHAPE
    radius: Floats | None = None  # (V,) m that each vertex keeps from them
    rest_exclusion: float = 0.0  # m. Pairs that are nearer at rest are no rows; inf leaves none.
    # Its elements may have rest shapes that do not fit together as one pose.
    rest_triangles: Floats | None = None  # (T, 3, 3) m: the corners of each
    rest_areas: Floats | None = None  # (T,) m², by which their energies count
    rest_tetrahedra: Floats | None = None  # (N, 4, 3) m
    hinges: Any = None  # a table of HINGE, in place of `bend_stiffness`

    @functools.cached_property
    def driven(self) -> Flags:
        """(V,) whether a drive, or another solver, moves each vertex."""
        driven = np.full(len(self.free), False if self.carried is None else self.carried)
        for drive in self.drives:
            driven[drive.vertices] = True
        return driven

    @functools.cached_property
    def moving(self) -> Flags:
        """(V,) whether each vertex is free or driven."""
        return np.asarray(self.free, np.bool_) | self.driven

    @functools.cached_property
    def free_shares(self) -> Floats:
        """(V,) each vertex's share of its body's free mass."""
        mass = np.where(self.free, self.mass, 0.0)
        totals = np.bincount(self.body, mass)[self.body]
        return np.divide(mass, totals, out=mass, where=totals > 0.0)

    @functools.cached_property
    def free_sizes(self) -> Floats:
        """(B,) the diagonal of each body's box at rest, m; infinite if it has no free vertex."""
        used = np.union1d(self.triangles, np.flatnonzero(self.free))
        low, high = np.full((2, self.body.max() + 1, 3), [[[np.inf]], [[-np.inf]]])
        np.minimum.at(low, self.body[used], self.rest[used])
        np.maximum.at(high, self.body[used], self.rest[used])
        sizes = np.linalg.norm(high - low, axis=1)
        return np.where((np.bincount(self.body, self.free) > 0) & (sizes > 0.0), sizes, np.inf)

    @functools.cached_property
    def shape_of(self) -> Ints:
        """(V,) each vertex's line in `shapes`, or −1."""
        lines = np.full(self.body.max() + 1, -1)
        if self.shapes is not None:
            lines[self.shapes["body"]] = np.arange(len(self.shapes))
        return lines[self.body]

    @property
    def gravities(self) -> Floats:
        """(V, 3) m/s², or (3,) if that stands for all."""
        return self.gravity if self.vertex_gravity is None else self.vertex_gravity
