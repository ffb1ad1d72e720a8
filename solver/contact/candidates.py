"""The pairs that may be rows, and the arrays for them. Steps share these, only to save time.

Pairs are searched for a skin beyond the reach. They then include every row of any pose within half
a skin, so a scene that hardly moves needs no new search and no new arrays. They are stored in
bands, nearest first, so that those which are awake lie together. Within a band they go by key.
"""

from typing import NamedTuple

import numpy as np

from almviz.record.numbering import EDGE_BIT
from almviz.solver.arrays import Flags, Floats, Groups, Ints
from almviz.solver.contact.places import PlaceScratch, blank_places, list_places, new_listing
from almviz.solver.contact.rows import (
    ASLEEP,
    SHAPE_TERMS,
    Rows,
    blank_rows,
    name_vertices,
    pair_of_key,
)
from almviz.solver.contact.shapes import ShapeRows
from almviz.solver.geometry.closest import load_pair, pair_at, squared_distance
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import as_index, called, inline, kernel
from almviz.solver.parallel.jobs import team_kernel
from almviz.solver.parallel.lanes import WIDTH, Index, Mask, either, is_not, quad_from, sqrt, where
from almviz.solver.parallel.member import Member, barrier, share_of
from almviz.solver.parallel.records import by_reference, sealed
from almviz.solver.parallel.team import Team
from almviz.solver.setup.model import Model

_BANDS, _NEAR_BANDS = 32, 12
_BAND_SHARES = np.square(np.arange(_BANDS) / (_BANDS - 1))


@by_reference
class Candidates(NamedTuple):
    rows: Rows
    places: Groups  # each moving vertex's 4·row + slot, in key order
    near_places: Groups  # the same for the rows up to `near_band`, which are far fewer
    near_band: int
    keys: Ints  # sorted
    by_key: Ints  # the row of each of those
    distance: Floats  # (R,) m at `pose`
    band_tops: Floats  # m
    band_ends: Ints  # rows
    awake_end: Ints  # (1,) no row from here on is awake, or has a multiplier
    pose: Floats  # (V, 3) where they were searched for
    skin: float  # m


class Found(NamedTuple):
    """What a search found."""

    keys: Ints  # of the pairs
    of_shapes: ShapeRows
    skin: float  # m


@by_reference
class _Sorting(NamedTuple):
    first_of_edges: int
    triangles: Ints
    edges: Ints
    is_rigid: Flags
    distance: Floats  # of each key
    bands: Ints
    listing: PlaceScratch


def build_candidates(
    model: Model, found: Found, pose: Floats, nearest: float, reach: float, team: Team
) -> Candidates:
    """The pairs that are no further apart than `nearest`, in m, make up the first band."""
    keys, of_shapes, skin = found
    keys = np.union1d(keys, of_shapes.keys) if len(of_shapes.keys) else keys
    count, rows = len(keys), blank_rows(np.empty_like(keys))
    if len(of_shapes.keys):
        rows = rows._replace(shape_terms=np.full((count, SHAPE_TERMS), np.nan))
    places = blank_places(len(pose), count)
    candidates = Candidates(
        rows=rows,
        places=places,
        near_places=blank_places(len(pose), count) if skin else places,
        near_band=_NEAR_BANDS if skin else _BANDS - 1,  # With no skin, they serve only one step.
        keys=keys,
        by_key=np.empty(count, np.uint32),
        distance=np.empty(count),
        # They are narrow at first, where most of the rows that matter are.
        band_tops=nearest + (reach + skin - nearest) * _BAND_SHARES,
        band_ends=np.zeros(_BANDS, np.int64),
        awake_end=np.zeros(1, np.int64),
        pose=pose.copy(),
        skin=float(skin),
    )
    candidates = sealed(candidates)
    if count:
        sorting = _Sorting(
            first_of_edges=int(keys.searchsorted(EDGE_BIT)),
            triangles=model.triangle_tree.primitives,
            edges=model.edge_tree.primitives,
            is_rigid=model.is_rigid,
            distance=np.empty(count),
            bands=np.empty(count, np.uint8),
            listing=new_listing(model.moving, team.size_for(count)),
        )
        team.run(count, _sort_into_bands, sorting, candidates)
    if len(of_shapes.keys):
        rows.shape_terms[candidates.by_key[keys.searchsorted(of_shapes.keys)]] = of_shapes.terms
    return candidates


@formula
def _measure(sorting: _Sorting, place: Index, candidates: Candidates) -> None:
    pose, tops = candidates.pose, candidates.band_tops
    split, corners = pair_of_key(candidates.keys[place], sorting.triangles, sorting.edges)
    gap = sqrt(squared_distance(split, pair_at(pose, corners)))
    # A rigid shape's rows have margins of their own, and so never sleep.
    sorting.distance[place] = gap = where(sorting.is_rigid[corners[3]], 0.0, gap)
    band = 0
    for stride in (16, 8, 4, 2, 1):
        band += stride * is_not(gap <= tops[band + stride - 1])
    sorting.bands[place] = band


@team_kernel
def _sort_into_bands(me: Member, sorting: _Sorting, out: Candidates) -> None:
    """A counting sort, and then the lists of each vertex's places."""
    keys, rows, (own_start, own_end) = out.keys, out.rows, share_of(me, me.rank, len(out.keys))
    middle = min(max(sorting.first_of_edges, own_start), own_end)
    for start, end in ((own_start, middle), (middle, own_end)):
        for first in range(start, end, WIDTH):
            _measure(sorting, quad_from(first, end), out)
    barrier(me)
    # Each member counts all the rows, to learn where its own rows belong.
    before, totals = me.queue[:_BANDS], me.second_queue[:_BANDS]
    for band in range(_BANDS):
        totals[band] = 0
    for place in range(len(keys)):
        if place == own_start:
            for band in range(_BANDS):
                before[band] = totals[band]
        totals[sorting.bands[place]] += 1
    total = 0
    for band in range(_BANDS):
        before[band] += total
        out.band_ends[band] = total = total + totals[band]
    for place in range(own_start, own_end):
        out.by_key[place] = row = before[sorting.bands[place]]
        before[sorting.bands[place]] += 1
        rows.keys[row], rows.idle[row] = keys[place], ASLEEP
        out.distance[row] = sorting.distance[place]
        name_vertices(rows, row, keys[place], sorting.triangles, sorting.edges)
    list_places(me, sorting.listing, rows.vertices, out.by_key, len(keys), out.places)
    if out.skin > 0.0:
        near_end = out.band_ends[out.near_band]
        list_places(me, sorting.listing, rows.vertices, out.by_key, near_end, out.near_places)


@formula
def is_row(candidates: Candidates, row: Index, origin: Floats, reach: float) -> Mask:
    """Whether the pair is within reach at the pose of the step's detection."""
    rows, skin = candidates.rows, candidates.skin

    def is_in_reach() -> Mask:
        x = load_pair(origin, rows.vertices, row)
        return squared_distance(rows.split[row], x) < reach * reach

    is_sure = (skin == 0.0) | (candidates.distance[row] + skin < reach)
    return either(is_sure, lambda: True, is_in_reach)


@called
def is_one_row(candidates: Candidates, row: int, origin: Floats, reach: float) -> bool:
    """The same, in one copy for all who ask about single pairs."""
    return is_row(candidates, row, origin, reach)


@inline
def row_of(candidates: Candidates, key: int) -> int:
    """Return where the pair with this key is stored, or −1 if it is no candidate."""
    low, high = 0, len(candidates.keys)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if candidates.keys[middle] < key else (low, middle)
    is_found = low < len(candidates.keys) and candidates.keys[low] == key
    return as_index(candidates.by_key[low]) if is_found else -1


@inline
def places_before(candidates: Candidates, end: int) -> Groups:
    """The shortest list of each vertex's places that includes the rows before `end`."""
    is_near = end <= candidates.band_ends[candidates.near_band]
    return candidates.near_places if is_near else candidates.places


@inline
def end_of_band(candidates: Candidates, distance: float) -> int:
    """The row from which on none is as near as `distance`."""
    band = 0
    while band + 1 < len(candidates.band_tops) and not distance <= candidates.band_tops[band]:
        band += 1
    return candidates.band_ends[band]


def rows_in_reach(candidates: Candidates, origin: Floats, reach: float) -> Ints:
    """The candidates that are rows, in key order."""
    if not candidates.skin:
        return candidates.by_key
    rows = np.empty_like(candidates.by_key)
    return rows[: _list_rows(candidates, origin, reach, np.empty(len(rows), np.bool_), rows)]


@formula
def _mark(candidates: Candidates, row: Index, origin: Floats, reach: float, out: Flags) -> None:
    out[row] = is_row(candidates, row, origin, reach)


@kernel
def _list_rows(
    candidates: Candidates, origin: Floats, reach: float, is_in: Flags, out: Ints
) -> int:
    count = 0
    for first in range(0, len(is_in), WIDTH):
        _mark(candidates, quad_from(first, len(is_in)), origin, reach, is_in)
    for place in range(len(out)):
        out[count] = row = candidates.by_key[place]
        count += is_in[row]
    return count
