"""What a recording holds. Its writer, its reader and every solver take that from here.

A recording is a mesh, a description, and branches of frames. A frame is a time, positions and any
of the channels below. Everything is in SI units. The manual has the file's layout.
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypedDict

import numpy as np

KIND, FORMAT = "almviz recording", 4
RECORDING_SUFFIX = ".almrun"
MAX_VERTICES = 2_000_000
ABSURD = 1e20  # Only a solver that has blown up gives a position, speed or force beyond this.

ELEMENTS = ("vertex", "edge", "triangle", "tetrahedron", "row", "sweep", "frame")
MARK_SHAPES = {"points": (3,), "lines": (2, 3), "arrows": (2, 3)}
# The beginnings of these channels' names: user/NAME, marks/KIND/NAME, and trial/SWEEP from 0.
USER, MARKS, TRIAL = "user/", "marks/", "trial/"
ENGINE = "engine/"  # The mesh may have a watched engine's own arrays, under names that begin so.

_NUMBER, _VECTOR, _CODE = np.dtype("<f8"), np.dtype(("<f8", (3,))), np.dtype("i1")
GEOMETRY = {
    "weights": np.dtype(("<f8", (4,))),  # b, with P − w = Σ bᵢxᵢ
    "normal": _VECTOR,  # n
    "direction": _VECTOR,  # d
    **dict.fromkeys(("gap_normal", "gap_direction"), _NUMBER),  # m
    **dict.fromkeys(("tilt_normal", "tilt_direction"), _NUMBER),  # degrees
}
# Each name begins with its element, and the type is that of one element's value.
CHANNELS: dict[str, np.dtype[Any]] = {
    "vertex/velocity": _VECTOR,  # m/s
    "vertex/acceleration": _VECTOR,  # m/s²
    "vertex/role": np.dtype("u1"),  # It holds until a later frame gives it again.
    "vertex/trial": _VECTOR,  # m, at the last dual update; NaN stands for the position
    **{f"vertex/{name}": _VECTOR for name in ("weight", "inertia", "material", "contact", "pull")},
    "vertex/cut": _CODE,  # Bit 1 says that a plane held it back, and bit 2 the motion budget.
    # A row is a vertex and a triangle, or two edges. Rows are in the order of their keys.
    "row/key": np.dtype("<i8"),
    "row/vertices": np.dtype(("<i4", (4,))),
    "row/kind": _CODE,
    "row/idle": _CODE,  # 0 no, 1 parallel, 2 no separator, 3 driven, 4 hidden
    "row/regime": _CODE,  # 0 released, 1 cushion, 2 wall, 3 barrier
    **{f"row/{name}": _NUMBER for name in ("rho", "rho_unfloored")},  # N/m
    **{f"row/{n}": _NUMBER for n in ("multiplier", "incoming", "push", "carried", "damping")},  # N
    **{f"row/{name}": _VECTOR for name in ("force", "friction", "other_force")},  # N
    **{f"row/{name}": kind for name, kind in GEOMETRY.items()},  # as applied
    **{f"row/anchor_{name}": kind for name, kind in GEOMETRY.items()},  # at the frame's positions
    # A contact is a vertex and a rigid shape.
    "contact/vertex": np.dtype("<i4"),
    "contact/shape": np.dtype("<i4"),
    "contact/normal": _VECTOR,
    "contact/force": _VECTOR,  # N
    "contact/multiplier": _NUMBER,  # N
    "contact/rho": _NUMBER,  # N/m
    # These are the multipliers with which the next step begins, in N.
    "carried/key": np.dtype("<i8"),
    "carried/normal": _NUMBER,
    "carried/tangent": _VECTOR,
    "sweep/residual": _NUMBER,
    "frame/exact_time": np.dtype("u1"),  # s, as the ASCII of a fraction
    # Without this, almviz's own frame has only its rows with force. 1 if it was stepped again.
    "frame/all_rows": _CODE,
}
# The channel whose length all others of its element share.
COUNTED_BY = {"row": "row/key", "contact": "contact/vertex", "carried": "carried/key"}

FREE, FIXED, MOVED = ROLES = range(3)  # A moved vertex is held, and has moved since it was free.
EVERY_WORLD = -1
# A rigid shape is a body that is moved from outside, and that pushes vertices by a law of its own.
# Where its margin, stiffness, damping or friction is NaN, the switch of that name holds.
RIGID_SHAPE = np.dtype(
    [
        ("body", "<i8"),
        ("is_endless", "?"),  # a plane, which goes on beyond its triangles
        ("is_sheet", "?"),  # a plane that ends with them, and so has no inside
        ("pushes", "?"),  # whether the solver looked for its contacts at all
        ("margin", "<f8"),  # m, on top of the vertex's radius
        ("stiffness", "<f8"),  # N/m
        ("damping", "<f8"),  # N·s/m
        ("friction", "<f8"),
        ("slip_speed", "<f8"),  # m/s, below which the penalty path's friction fades; NaN for ours
    ]
)
# A hinge is its edge's ends and then its wing tips, with k·L in N·m, θ₀ in rad, and k·L in N·m·s.
HINGE = np.dtype(
    [("vertices", "<i8", 4), ("stiffness", "<f8"), ("rest_angle", "<f8"), ("damping", "<f8")]
)
# A frame's line. It has the start, size and CRC-32 of its list of channels, and the CRC-32 of its
# positions and of its measures. `check` is the CRC-32 of all lines so far, without their `check`.
FRAME = np.dtype(
    [
        ("time", "<f8"),
        ("contents", "<i8", 3),
        ("positions", "<u4"),
        ("measures", "<u4"),
        ("check", "<u4"),
    ]
)


class Channel(NamedTuple):
    """One that a user has declared."""

    name: str
    on: str  # one of ELEMENTS
    unit: str

    @property
    def measures(self) -> tuple[str, ...]:
        if self.on == "frame":
            return (self.name,)
        return tuple(f"{self.name}_{summary}" for summary in ("max", "min", "mean"))


class About(TypedDict, total=False):
    """The description of a run. `seconds` and `chosen` are there once almviz has saved it."""

    title: str
    look_for: str
    seconds: float
    overrides: list[str]
    warnings: list[str]
    bodies: list[dict[str, Any]]
    settings: dict[str, Any]  # the switches of almviz's solver, with null for auto
    chosen: dict[str, Any]  # the numbers that auto stood for
    other_solver: dict[str, Any] | None  # its `name` and `parameters`, among others
    provenance: dict[str, Any]
    excerpt: dict[str, Any]  # where it lies in the run that it was cut from
    clock: str  # s, as a fraction: the time of frame 0 for states and drives, if that is not 0
    branch: int  # the one in view
    frame: int
    view: dict[str, Any]


class BranchAbout(TypedDict, total=False):
    name: str
    parent: int | None
    fork: int
    handover: int | None  # the last frame of another solver, if almviz's goes on from it
    settings: dict[str, Any]
    edits: dict[str, Any]
    events: list[dict[str, Any]]
    failure: dict[str, Any] | None
    notes: list[dict[str, Any]]
    problems: list[dict[str, Any]]  # for other programs; almviz finds them again
    measures: list[str]  # the names of the columns


def is_recording(source: str) -> bool:
    return source.casefold().endswith(RECORDING_SUFFIX)
