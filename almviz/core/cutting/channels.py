"""The channels of one frame, cut down to a selection."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from almviz.core.cutting.selection import Selection, taken
from almviz.core.recording.own_frames import ALL_ROWS
from almviz.record.schema import GEOMETRY, TRIAL, USER
from almviz.solver.arrays import Ints

_NONE = np.empty(0, np.int64)
_FOUND_AGAIN = [f"row/{p}{name}" for name in GEOMETRY.keys() - {"normal"} for p in ("", "anchor_")]


def cut_channels(channels: Mapping[str, Any], selection: Selection) -> dict[str, Any]:
    """A row is kept if all its vertices are. What is of a sweep or of the frame stays as it is."""
    kept, renumbered = dict[str, Ints](vertex=selection.vertices), dict[str, Any]()
    for element in ("row", "carried"):
        kept[element], renumbered[f"{element}/key"] = selection.rows_of(
            channels.get(f"{element}/key", _NONE)
        )
    if "row/vertices" in channels:
        renumbered["row/vertices"] = selection.numbers[channels["row/vertices"][kept["row"]]]
    vertices = taken(selection.numbers, channels.get("contact/vertex", _NONE), -1)
    shapes = taken(_shape_numbers(selection), channels.get("contact/shape", _NONE), -1)
    kept["contact"] = contacts = np.flatnonzero((vertices >= 0) & (shapes >= 0))
    renumbered |= {"contact/vertex": vertices[contacts], "contact/shape": shapes[contacts]}
    of_users = {
        "vertex": selection.vertices,
        "edge": selection.edges,
        "triangle": selection.triangles,
        "tetrahedron": selection.tetrahedra,
        "row": np.append(kept["row"], len(channels.get("row/key", ())) + contacts),
    }
    declared, cut = selection.scene.declared.channels, {}
    for name, values in channels.items():
        element = "vertex" if name.startswith(TRIAL) else name.partition("/")[0]
        channel = declared.get(name.removeprefix(USER)) if name.startswith(USER) else None
        if channel and channel.on in of_users:
            cut[name] = taken(values, of_users[channel.on], np.nan)
        else:
            cut[name] = renumbered.get(name, values[kept[element]] if element in kept else values)
    return cut


def _shape_numbers(selection: Selection) -> Ints:
    shapes = selection.scene.cloth.shapes
    is_kept = selection.body_numbers[_NONE if shapes is None else shapes["body"]] >= 0
    return np.where(is_kept, np.cumsum(is_kept) - 1, -1)


def only_loaded(channels: Mapping[str, Any]) -> Mapping[str, Any]:
    """Of the built-in solver's rows, leave out those with no force."""
    if ALL_ROWS not in channels:
        return channels
    is_loaded = channels["row/push"] > 0.0
    return {
        name: values[is_loaded] if name.startswith("row/") else values
        for name, values in channels.items()
        if name not in (ALL_ROWS, *_FOUND_AGAIN)
    }
