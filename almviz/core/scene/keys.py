"""Declares each key of a scene file once, with its allowed values, default and help."""

import contextlib
import itertools
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from almviz.core.scene.materials import MATERIALS
from almviz.record.units import METRES_PER_UNIT
from almviz.record.wording import suggestion
from almviz.solver.settings.domains import (
    NON_NEGATIVE,
    POSITIVE,
    Choice,
    Flag,
    Number,
    UnknownNameError,
    reworded,
    wrong_value,
)

FORMAT = 1
DEFAULT_DENSITY = 0.2  # kg/m²
DEFAULT_SOLID_DENSITY = 200.0  # kg/m³

Table = dict[str, Any]


class Domain(Protocol):
    """The values that a key accepts."""

    def describe(self) -> str: ...
    def check(self, value: object) -> Any: ...


@dataclass(frozen=True)
class Text:
    """Accepts one line of text, and collapses its white space.

    Control characters are refused, because they would act on a terminal or split a table's cell.
    """

    may_be_empty: bool = True

    def describe(self) -> str:
        return "text in quotes" if self.may_be_empty else "text in quotes that is not empty"

    def check(self, value: object) -> str:
        if not isinstance(value, str) or not (self.may_be_empty or value.strip()):
            raise wrong_value(self.describe(), value)
        line = " ".join(value.split())
        if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in line):
            raise wrong_value("text without control characters", value)
        return line


class FileName(Text):
    """Accepts a file name and keeps it as written, because its spaces matter."""

    def check(self, value: object) -> str:
        super().check(value)
        return str(value)


@dataclass(frozen=True)
class List:
    """Accepts a list of numbers, which must have `length` items if that is given."""

    item: Number
    length: int | None = None
    or_one: bool = False  # If true, a single number is accepted and used for every item.

    def describe(self) -> str:
        text = f"a list{f' of {self.length}' if self.length else ''}, each {self.item.describe()}"
        return text + (", or one such number" if self.or_one else "")

    def check(self, value: object) -> tuple[Any, ...]:
        items = value
        if self.or_one and not isinstance(value, list | tuple):
            items = [value] * (self.length or 1)
        if not isinstance(items, list | tuple) or self.length not in (None, len(items)):
            raise wrong_value(self.describe(), value)
        try:
            return tuple(self.item.check(item) for item in items)
        except ValueError:
            raise wrong_value(self.describe(), value) from None


class Keyframes:
    """Accepts the path of a drive, as a list of [time, x, y, z]."""

    def describe(self) -> str:
        return "a list of [time, x, y, z], with rising times"

    def check(self, value: object) -> list[tuple[float, ...]]:
        if not isinstance(value, list | tuple) or not value:
            raise wrong_value(self.describe(), value)
        try:
            keys = [List(Number(), 4).check(key) for key in value]
        except ValueError:
            raise wrong_value(self.describe(), value) from None
        for earlier, later in itertools.pairwise(keys):
            if later[0] <= earlier[0]:
                raise ValueError(
                    f"must have rising times, but {later[0]:g} follows {earlier[0]:g}."
                )
        return keys


@dataclass(frozen=True)
class Key:
    domain: Domain
    default: Any
    help: str


REQUIRED = object()
_VECTOR = List(Number(), 3)
_ORIGIN = (0.0, 0.0, 0.0)
_VERTICES = List(Number(low=0, whole=True), or_one=True)

SCENE_KEYS: dict[str, Key] = {
    "format": Key(Number(low=1, whole=True), FORMAT, "The version of the file format."),
    "title": Key(Text(), None, "Shown in the window and in captions. By default the file's name."),
    "look_for": Key(Text(), "", "One line that says what to look for."),
    "seconds": Key(POSITIVE, 4.0, "How long a run lasts, s."),
    "gravity": Key(_VECTOR, (0.0, 0.0, -9.81), "m/s². Drift and tilt are measured against it."),
    "jitter": Key(NON_NEGATIVE, 0.0, "Normal noise on the free vertices' start, m."),
    "seed": Key(Number(low=0, whole=True), 0, "Seeds numpy's `default_rng` for the jitter."),
    "state": Key(
        FileName(may_be_empty=False),
        None,
        "[An `.npz` to start from](#starting-in-mid-run), relative to the scene file.",
    ),
}

GRID_KEYS: dict[str, Key] = {
    "cells": Key(List(Number(low=1, whole=True), 2), REQUIRED, "Cells along x and along y."),
    "cell": Key(POSITIVE, REQUIRED, "The side of a cell, m."),
    "diagonal": Key(
        Choice(("standard", "flipped", "alternating")), "standard", "How each cell is cut."
    ),
}

BLOCK_KEYS: dict[str, Key] = {
    "cells": Key(List(Number(low=1, whole=True), 3), REQUIRED, "Cells along x, y and z."),
    "size": Key(List(POSITIVE, 3), REQUIRED, "Of the whole block, m."),
}

_RADIUS = Key(POSITIVE, REQUIRED, "m")
SHAPE_KEYS = {
    "grid": GRID_KEYS,
    "block": BLOCK_KEYS,
    "sphere": {"radius": _RADIUS},
    "box": {"size": Key(List(POSITIVE, 3), REQUIRED, "m")},
    "capsule": {"radius": _RADIUS, "length": Key(POSITIVE, REQUIRED, "Of its straight part, m.")},
}

DRIVE_KEYS: dict[str, Key] = {
    "vertices": Key(_VERTICES, None, "The body's own vertices, from 0. By default all of them."),
    "keys": Key(Keyframes(), None, "Times in s, each with an offset from the start in m."),
    "turns": Key(
        Keyframes(), None, "Times in s, each with degrees about the scene's x, then y, then z."
    ),
    "pivot": Key(
        _VECTOR,
        None,
        "m: the point of the scene about which it turns, which then moves with `keys`. By default "
        "the mean of its vertices.",
    ),
}

MESH_KEYS: dict[str, Key] = {
    "unit": Key(
        Choice(tuple(METRES_PER_UNIT)),
        None,
        "Of the lengths in a mesh file. By default what the file says, or else m.",
    ),
    "up": Key(
        Choice(("z", "y")),
        None,
        "The axis that is up in a mesh file. By default what the file says, or else the scene's.",
    ),
    "weld": Key(NON_NEGATIVE, None, "m. A mesh's vertices that are this close become one."),
}

BODY_KEYS: dict[str, Key] = {
    "name": Key(Text(may_be_empty=False), REQUIRED, "Unique, whatever the letter case."),
    "mesh": Key(
        FileName(may_be_empty=False),
        None,
        "A [mesh file](#mesh-files), relative to the scene file.",
    ),
    **MESH_KEYS,
    "scale": Key(
        List(POSITIVE, 3, or_one=True),
        (1.0, 1.0, 1.0),
        "Applied first, to metres and to the scene's axes.",
    ),
    "rotation": Key(_VECTOR, _ORIGIN, "Degrees about x, then y, then z. Applied second."),
    "position": Key(_VECTOR, _ORIGIN, "m. Applied last."),
    "velocity": Key(_VECTOR, _ORIGIN, "Of the free vertices at the start, m/s."),
    "material": Key(
        Choice(tuple(MATERIALS)),
        None,
        "Gives the density and the three stiffnesses, where the body has none of its own.",
    ),
    "vertex_mass": Key(POSITIVE, None, "kg for each vertex. Give this or `density`."),
    "density": Key(
        POSITIVE,
        None,
        f"kg/m², or kg/m³ for a solid, lumped onto the vertices. {DEFAULT_DENSITY}, or "
        f"{DEFAULT_SOLID_DENSITY:g} for a solid, if neither is given.",
    ),
    "stretch_stiffness": Key(NON_NEGATIVE, 1000.0, "The Lamé parameter μ: N/m, or Pa for a solid."),
    "area_stiffness": Key(NON_NEGATIVE, None, "The Lamé parameter λ. By default the same as μ."),
    "bend_stiffness": Key(NON_NEGATIVE, 0.0, "N, for each interior edge."),
    "stretch_damping": Key(
        NON_NEGATIVE, 0.0, "N·s/m, or Pa·s for a solid. As Newton's `tri_kd`, it damps any strain."
    ),
    "bend_damping": Key(NON_NEGATIVE, 0.0, "N·s, for each interior edge, as Newton's `edge_kd`."),
    "fixed": Key(Flag(), False, "The whole body stays where it is."),
    "pin": Key(_VERTICES, (), "The body's own vertices that stay, from 0."),
}


@contextlib.contextmanager
def within(place: str) -> Iterator[None]:
    """Put `place` before the message of any ValueError raised in the block."""
    try:
        yield
    except ValueError as error:
        raise reworded(error, f"{place}: {error}") from None


def folded(table: object, what: str) -> dict[str, Any]:
    """Return the table with its keys in lower case. `what` names it in an error message."""
    if not isinstance(table, Mapping):
        raise ValueError(f"{what} {wrong_value('a table of keys', table)}")
    result: dict[str, Any] = {}
    for key, value in table.items():
        if key.casefold() in result:
            raise ValueError(f"{key!r} is given twice, in different letter case. Keep one.")
        result[key.casefold()] = value
    return result


def read_keys(
    table: Mapping[str, Any], keys: Mapping[str, Key], *, nested: tuple[str, ...] = ()
) -> dict[str, Any]:
    """Return each key's checked value, or its default. The caller reads the `nested` tables."""
    for name in table:
        if name not in keys and name not in nested:
            raise UnknownNameError(f"unknown key {name!r}. {suggestion(name, [*keys, *nested])}")
    values: dict[str, Any] = {}
    for name, key in keys.items():
        if name not in table and key.default is REQUIRED:
            raise ValueError(f"{name} is missing. Give {key.domain.describe()}.")
        try:
            values[name] = key.domain.check(table[name]) if name in table else key.default
        except ValueError as error:
            raise reworded(error, f"{name} {error}") from None
    return values
