"""By how much two frames of one mesh differ, in each quantity that both have."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from almviz.core.diff.sides import Sample
from almviz.core.frames.channels import vertices_of
from almviz.core.scene.scene import Scene
from almviz.record.schema import CHANNELS, TRIAL, USER
from almviz.solver.arrays import Floats, Ints

POSITION, PAIRS = "position", "pairs"
# A row that a run does not have carries none of these.
_LOADS = (
    "force",
    "multiplier",
    "push",
    "incoming",
    "carried",
    "damping",
    "friction",
    "other_force",
)
_UNITS = {
    **dict.fromkeys((*_LOADS, "weight", "inertia", "material", "contact", "pull"), "N"),
    **dict.fromkeys(("rho", "rho_unfloored"), "N/m"),
    **dict.fromkeys(("trial", "gap_normal", "gap_direction"), "m"),
    "velocity": "m/s",
    "acceleration": "m/s²",
}
_NO_KEYS = np.empty(0, np.int64)


class Gap(NamedTuple):
    sizes: Floats  # (N,) for each element; the length, for a vector
    vertices: Ints | None  # (N, K) of each element. A sweep and a frame have none.
    unit: str
    magnitude: float  # of the largest value
    is_of_vertices: bool = False
    is_count: bool = False  # whether all its values are whole numbers


@np.errstate(all="ignore")
def _gap(
    a: Floats, b: Floats, vertices: Ints | None, unit: str, *, is_nan_lost: bool = False
) -> Gap:
    """With `is_nan_lost`, a NaN in only one is an infinite gap. Otherwise it is only unknown."""
    a, b = (
        values.reshape(len(values), -1) if len(values) else np.empty((0, 1)) for values in (a, b)
    )
    if a.shape != b.shape:  # One has numbers, and the other vectors.
        a, b = (np.linalg.norm(values, axis=1, keepdims=True) for values in (a, b))
    is_same = (a == b) | (np.isnan(a) & np.isnan(b))
    sizes = np.linalg.norm(np.where(is_same, 0.0, a - b), axis=1)
    known = np.abs(np.concatenate([a[np.isfinite(a)], b[np.isfinite(b)]]))
    return Gap(
        np.where(np.isnan(sizes), np.inf if is_nan_lost else 0.0, sizes),
        vertices,
        unit,
        float(known.max(initial=0.0)),
        is_count=bool(not unit and (known == known.round()).all()),
    )


def _of_vertices(a: Floats, b: Floats, unit: str, *, is_nan_lost: bool) -> Gap:
    """A user's channel has no values for the vertices of shapes, which come last."""
    count = min(len(a), len(b))
    gap = _gap(a[:count], b[:count], np.arange(count)[:, None], unit, is_nan_lost=is_nan_lost)
    return gap._replace(is_of_vertices=True)


def position_gap(a: Sample, b: Sample) -> Gap:
    """What interpolation can explain is taken off."""
    gap = _of_vertices(a.positions, b.positions, "m", is_nan_lost=True)
    with np.errstate(invalid="ignore"):
        return gap._replace(sizes=np.fmax(gap.sizes - a.slack - b.slack, 0.0))


class _Rows:
    """The rows, or the contacts with shapes, of two frames, matched by their pair."""

    def __init__(self, element: str, frames: tuple[Mapping[str, Any], Mapping[str, Any]]) -> None:
        if element == "row":
            keys = [own.get("row/key", _NO_KEYS) for own in frames]
            corners = [own.get("row/vertices", np.empty((0, 4), int)) for own in frames]
        else:
            vertices = [own.get("contact/vertex", _NO_KEYS).astype(np.int64) for own in frames]
            shapes = (own.get("contact/shape", _NO_KEYS) for own in frames)
            keys = [vertex << 32 | shape for vertex, shape in zip(vertices, shapes, strict=True)]
            corners = [np.repeat(own[:, None], 4, axis=1) for own in vertices]
        union, firsts = np.unique(np.concatenate(keys), return_index=True)
        self.vertices, self.places = (
            np.concatenate(corners)[firsts],
            [np.searchsorted(union, own) for own in keys],
        )
        self.is_shared = np.isin(union, keys[0]) & np.isin(union, keys[1])

    def spread(self, values: Floats, side: int) -> Floats:
        """One side's values for every pair, with 0 for those that it does not have."""
        result = np.zeros((len(self.vertices), *values.shape[1:]))
        result[self.places[side]] = values
        return result


def channel_gaps(
    scenes: tuple[Scene, Scene], frames: tuple[Mapping[str, Any], Mapping[str, Any]]
) -> Iterator[tuple[str, Gap]]:
    """Codes, such as a row's regime, show in its force, and marks are only for the eye."""
    (a, b), scene = frames, scenes[0]
    # Keys and the channels of triangles go by the order of the triangles.
    is_ordered_alike = np.array_equal(scene.cloth.triangles, scenes[1].cloth.triangles)
    rows = {element: _Rows(element, frames) for element in ("row", "contact") if is_ordered_alike}
    for name in sorted(a.keys() & b.keys(), key=_rank):
        element, _, own = name.partition("/")
        unit = _UNITS.get(own.removeprefix("anchor_"), "")
        if name.startswith(USER):
            yield from _users_gap(scenes, own, (a[name], b[name]), rows)
        elif name.startswith(TRIAL):
            yield f"trial {int(own) + 1}", _of_vertices(a[name], b[name], "m", is_nan_lost=True)
        elif name not in CHANNELS or CHANNELS[name].base.kind != "f":
            continue
        elif element == "vertex":
            yield own, _of_vertices(a[name], b[name], unit, is_nan_lost=own == "velocity")
        elif element == "sweep":
            yield from _sweep_gaps(own, a[name], b[name], unit)
        elif matched := rows.get(element):
            kept = matched.is_shared | (own in _LOADS)
            first, second = (matched.spread(each[name], k)[kept] for k, each in enumerate(frames))
            yield f"{element} {own}", _gap(first, second, matched.vertices[kept], unit)
    # Our own solver gives only its rows with force, so those that it lacks tell nothing.
    lists_all = scene.other_solver and scenes[1].other_solver and "row/regime" not in {*a, *b}
    for element, key in (("row", "row/key"), ("contact", "contact/vertex")):
        if lists_all and element in rows and key in a and key in b:
            sizes = np.where(rows[element].is_shared, 0.0, 1.0)
            name = PAIRS if element == "row" else "contacts"
            yield name, Gap(sizes, rows[element].vertices, "", 1.0, is_count=True)


def _rank(name: str) -> tuple[bool, bool, str]:
    """A user's own channels come first, and then those that say the most."""
    is_telling = name.partition("/")[2] in ("velocity", "force", "rho")
    return not name.startswith(USER), not is_telling, name


def _sweep_gaps(name: str, a: Floats, b: Floats, unit: str) -> Iterator[tuple[str, Gap]]:
    count = min(len(a), len(b))
    yield name, _gap(a[:count], b[:count], None, unit, is_nan_lost=True)
    yield f"sweeps of {name}", _gap(np.array([len(a)], float), np.array([len(b)], float), None, "")


def _users_gap(
    scenes: tuple[Scene, Scene], name: str, values: tuple[Floats, Floats], rows: dict[str, _Rows]
) -> Iterator[tuple[str, Gap]]:
    (a, b), (channel, other) = values, (each.declared.channels.get(name) for each in scenes)
    if not (channel and other and channel.on == other.on):
        return
    if channel.on == "sweep":
        yield from _sweep_gaps(name, a, b, channel.unit)
    elif channel.on == "frame":
        yield name, _gap(a[None], b[None], None, channel.unit, is_nan_lost=True)
    elif channel.on == "vertex":
        yield name, _of_vertices(a, b, channel.unit, is_nan_lost=True)
    elif channel.on == "row" and rows:
        pairs, contacts = rows["row"], rows["contact"]
        kept = np.append(pairs.is_shared, contacts.is_shared)
        first, second = (
            np.concatenate([pairs.spread(own[:count], k), contacts.spread(own[count:], k)])[kept]
            for k, (own, count) in enumerate(zip(values, map(len, pairs.places), strict=True))
        )
        vertices = np.concatenate([pairs.vertices, contacts.vertices])[kept]
        yield name, _gap(first, second, vertices, channel.unit, is_nan_lost=True)
    elif channel.on != "row":
        corners, others = (vertices_of(each, None, channel.on) for each in scenes)
        if corners is not None and len(a) == len(b) and np.array_equal(corners, others):  # type: ignore[arg-type]
            yield name, _gap(a, b, corners[: len(a)], channel.unit, is_nan_lost=True)
