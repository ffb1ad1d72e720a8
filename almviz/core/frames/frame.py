"""A frame: its time and positions, and whatever else its source knows. It never changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from almviz.core.base.facts import EVERYTHING, Fact
from almviz.core.base.problem import Problem
from almviz.core.frames.rows import RowSet, freeze
from almviz.core.scene.edited_cloth import scene_with
from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.geometry.crossing import Crossings
from almviz.solver.settings.switches import Settings
from almviz.solver.setup.inputs import Inputs


@dataclass(frozen=True, kw_only=True, eq=False)
class Balance:
    """The forces on each vertex at the trial, as applied. Each is (V, 3) N, NaN if unknown."""

    weight: Floats
    inertia: Floats  # −m·a, where a takes the vertex to the trial
    material: Floats
    contact: Floats
    pull: Floats | None = None

    def __post_init__(self) -> None:
        freeze(*vars(self).values())

    @property
    def residual(self) -> Floats:
        """What the iteration left unbalanced. A fixed vertex's support takes all of it."""
        total = self.weight + self.inertia + self.material + self.contact
        return total if self.pull is None else total + self.pull


class Ledger(NamedTuple):
    """The change in the momentum of each body's free vertices, and the six parts of it.

    Each is (B, 3) N·s, along the scene's axes.
    """

    change: Floats
    contact: Floats
    pins: Floats
    truncation: Floats
    residual: Floats
    gravity: Floats
    pull: Floats


class Miss(NamedTuple):
    """How far from converged the worst of a frame's steps was, as it began its last sweep."""

    share: float  # to be held against the switch `tolerance`
    vertex: int


class SolverWork(NamedTuple):
    """What the steps of a frame took."""

    detections: int  # the most in one step
    step_error: Miss | None  # Only automatic iterations measure it.
    step_seconds: float  # wall time of one step
    phase_seconds: Mapping[str, float]  # the parts of that which are in kernels


class Deformation(NamedTuple):
    """What follows from the positions alone, whichever solver made them."""

    crossings: Crossings
    strains: Floats  # (T,) the larger principal stretch, less 1
    volumes: Floats  # (N,) over the rest volumes


class LastGood(NamedTuple):
    """The last frame before a run blew up, which is drawn in place of those after it."""

    number: int  # −1 if there is none, and the scene's start stands in
    positions: Floats  # (V, 3) m
    went_first: Ints  # the vertices that were lost in the frame after it


@dataclass(frozen=True, kw_only=True, eq=False)
class Inside:
    """A frame that is stopped after one of its phases. Its positions are the anchor so far."""

    number: int  # phases done, through all substeps
    count: int
    substep: int  # from 0
    sweep: int  # the one that this phase is or follows; 0 before the first
    label: str
    trial: Floats  # (V, 3) m
    blocker: Ints  # (V,) the row whose plane each vertex met in the last commit, or −1
    shortfall: Floats  # (V,) m from the trial, at which the last commit left each vertex

    def __post_init__(self) -> None:
        freeze(*vars(self).values())


@dataclass(frozen=True, kw_only=True, eq=False)
class Frame:
    index: int
    time: float  # s
    positions: Floats  # (V, 3) m
    given: Fact = EVERYTHING  # what the solver that made it tells; the rest is derived or unknown
    velocities: Floats | None = None  # (V, 3) m/s
    free: Flags | None = None  # (V,) in this frame; another solver may hold and release vertices
    settings: Settings | None = None  # the switches that made it, with the numbers that auto chose
    inputs: Inputs | None = None  # all that made it, if our solver did
    rows: RowSet | None = None
    balance: Balance | None = None
    cut: Ints | None = None  # (V,) Cut, in any commit of the frame; inside it, in the last
    ledger: Ledger | None = None
    elastic_energies: Floats | None = None  # (V,) J, each element's at its first vertex
    drive_work: float | None = None  # J that driven vertices and the pull put in, during this frame
    shape: Deformation | None = None
    depths: Floats | None = None  # (V,) m inside or behind something, by its branch's past
    errors: Floats | None = None  # (V,) m from the reference, which is only stepped on demand
    jitters: Floats | None = None  # (V,) m from smooth motion; it too is found on demand
    differences: Floats | None = None  # (V,) m from another run, once one has been chosen
    lost: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # vertices that blew up
    last_good: LastGood | None = None  # set for a viewer if the positions cannot be drawn
    work: SolverWork | None = None  # if it has been stepped here
    channels: Mapping[str, Floats] = field(default_factory=dict)  # a user's, as far as it has them
    marks: Mapping[tuple[str, str], Floats] = field(default_factory=dict)  # by name and kind
    inside: Inside | None = None
    is_loading: bool = False  # It only stands in for frame 0, until the solver has been loaded.
    caveat: str = ""  # what a viewer must be told about where this frame came from
    provenance: str = ""  # in another solver's run: what was recorded, derived or stepped
    start_problems: tuple[Problem, ...] = ()  # frame 0 has them

    def __post_init__(self) -> None:
        freeze(*vars(self).values(), *self.channels.values())

    def knows(self, fact: Fact) -> bool:
        return fact in self.given

    def row_of(self, key: int | None) -> int | None:
        """Where a pair is among its rows, if it is."""
        return None if self.rows is None or key is None else self.rows.find(key)

    def as_edited(self, scene: Scene) -> Scene:
        """The scene with the masses, holds and gravity that made this frame."""
        return scene_with(scene, self.inputs.cloth) if self.inputs else scene

    def free_in(self, scene: Scene) -> Flags:
        return scene.cloth.free if self.free is None else self.free

    @property
    def solver_seconds(self) -> float:
        """The wall time of all its steps; NaN if that is not known."""
        return (
            self.work.step_seconds * self.settings.substeps
            if self.work and self.settings
            else np.nan
        )

    @property
    def has_blown_up(self) -> bool:
        """Whether its positions are beyond use. Other values may be lost while these are sound."""
        return len(self.lost) > 0 and self.shape is None

    @property
    def drawn_positions(self) -> Floats:
        return self.last_good.positions if self.last_good else self.positions
