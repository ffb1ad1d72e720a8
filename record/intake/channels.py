"""A user's own channels and marks: their names, and their values in one frame."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..schema import ELEMENTS, MARK_SHAPES, MARKS, USER, Channel
from ..wording import suggestion
from .checks import numbers_of, one_line, shaped

_LONGEST_NAME = 80
_TILTS = (f"tilt_{v}_{how}{of}" for v in "nd" for how in ("mean", "max") for of in ("", "_loaded"))
_LEDGER = ("contact", "pins", "truncation", "residual", "gravity", "pull")
# almviz's own fields, measures and columns of rows. A test keeps this list up with them.
BUILT_IN_NAMES = frozenset(
    (
        *("strain", "volume", "residual", "contact_force", "speed", "gap", "loaded_rows", "depth"),
        *("error", "frame", "time", "drift", "position", "position_x", "position_y", "height"),
        *("velocity_x", "velocity_y", "smallest_gap", "lateral_force", "vertical_force", "rows"),
        *("kinetic_energy", "potential_energy", "elastic_energy", "vt_rows", "ee_rows"),
        *("wall_rows", "no_separator", "crossings", "truncated", "capped", "detections"),
        *("inverted", "strain_max", "residual_max", "residual_rms", "depth_max", "substeps"),
        *("iterations", "step_error", "kind", "vertices", "weights", "normal", "direction"),
        *("gap_normal", "gap_direction", "tilt_normal", "tilt_direction", "multiplier", "rho"),
        *("regime", "idle", "force", "origin", "applied", "difference", "jitter"),
        *_TILTS,
        *(f"momentum_change_{axis}" for axis in "xyz"),
        *(f"impulse_{part}_{axis}" for part in _LEDGER for axis in "xyz"),
    )
)
_NEEDED = {"edge": "edges", "tetrahedron": "tetrahedra"}  # the Recorder's argument for each


def _checked_name(what: str, name: object) -> str:
    if not isinstance(name, str) or name != one_line(name) or not 0 < len(name) <= _LONGEST_NAME:
        raise InputError(
            f"a {what}'s name must be one line of 1 to {_LONGEST_NAME} characters, with single "
            f"spaces between its words, not {name!r:.100}."
        )
    return name


class OwnChannels:
    def __init__(self, counts: Mapping[str, int]) -> None:
        """`counts` has the number of each element that the mesh has."""
        self._counts = counts
        self.declared: dict[str, Channel] = {}

    def checked(self, name: object, on: object, unit: object) -> Channel:
        """Raises InputError if it cannot be declared beside the others."""
        name = _checked_name("channel", name)
        if not isinstance(on, str) or on not in ELEMENTS:
            raise InputError(
                f"channel '{name}': on cannot be {on!r}. {suggestion(str(on), ELEMENTS)}"
            )
        if on in _NEEDED and not self._counts[on]:
            raise InputError(f"channel '{name}' is on {_NEEDED[on]}. Give the Recorder those.")
        channel = Channel(name, on, one_line(unit))
        taken = dict.fromkeys(BUILT_IN_NAMES, "almviz's own")
        for other in self.declared.values():
            if other != channel:
                owner = f"that of the channel '{other.name}', on each {other.on},"
                taken |= {each.casefold(): owner for each in (other.name, *other.measures)}
        for each in (name, *channel.measures):
            if owner := taken.get(each.casefold(), ""):
                raise InputError(
                    f"channel '{name}': the name '{each}' clashes with {owner.rstrip(',')}. "
                    f"Choose another, such as 'my_{name}'."
                )
        return channel

    def values(self, given: object, rows: Any) -> dict[str, Any]:
        """`rows` is the order in which the frame's rows are stored, or None if it has none."""
        if not isinstance(given, Mapping):
            raise InputError("channels must be a dict of names and values.")
        values = {}
        for name, value in given.items():
            if name not in self.declared:
                known = suggestion(str(name), self.declared) if self.declared else ""
                raise InputError(
                    f"there is no channel {name!r}. {known or 'Declare it with recorder.channel.'}"
                )
            if value is not None:
                values[USER + name] = self._shaped(self.declared[name], value, rows)
        return values

    def _shaped(self, channel: Channel, value: object, rows: Any) -> Any:
        title, on = f"channel '{channel.name}'", channel.on
        array = numbers_of(title, value, "a number or an array of numbers")
        if on == "row" and rows is None:
            raise InputError(f"{title} is on rows. Give pairs and kinds too.")
        lengths = {"frame": (), "sweep": array.shape[:1] or (1,)}.get(on)
        if lengths is None:
            lengths = (len(rows) if on == "row" else self._counts[on],)
        if array.shape not in (lengths, (*lengths, 3)):
            raise InputError(
                f"{title} has a number or a 3-vector for each {on}, so its shape must be "
                f"{lengths} or {(*lengths, 3)}, not {array.shape}."
            )
        return array[rows] if on == "row" else array


def marks_of(given: object, metres: float) -> dict[str, Any]:
    """Check a frame's marks, and return them as channels."""
    if not isinstance(given, Mapping) or not all(isinstance(v, Mapping) for v in given.values()):
        raise InputError("marks must be a dict such as {'hits': {'points': [[0, 0, 1]]}}.")
    channels = {}
    for name, parts in given.items():
        _checked_name("mark", name)
        for kind, value in parts.items():
            if kind not in MARK_SHAPES:
                raise InputError(
                    f"mark '{name}' cannot have {kind!r}. {suggestion(str(kind), MARK_SHAPES)}"
                )
            points = shaped(f"mark '{name}': {kind}", value, None, *MARK_SHAPES[kind])
            channels[f"{MARKS}{kind}/{name}"] = metres * points
    return channels
