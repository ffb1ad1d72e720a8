"""A scene: bodies ready to simulate, and the switches that a run starts with."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from almviz.core.base.limits import MOST_MEASURED_BODIES
from almviz.core.base.number_text import parameter_text
from almviz.core.scene.declared import Declared
from almviz.record.errors import InputError
from almviz.record.numbering import border_of, edges_of
from almviz.record.schema import ABSURD
from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.settings.switches import STUDY, SWITCHES, Settings, switch_name
from almviz.solver.setup.cloth import Cloth
from almviz.solver.setup.inputs import Inputs
from almviz.solver.stepping.state import State, initial_state

# Times the scene's extent. A body of 1 m would have to fall for four hours to get so far.
_BLOWN_UP = 1e9


@dataclass(frozen=True, kw_only=True)
class Body:
    name: str
    first_vertex: int
    vertices: int
    triangles: int
    fixed: bool


def bodies_of(cloth: Cloth, names: Sequence[str]) -> tuple[Body, ...]:
    counts, faces, movers = (
        np.bincount(owners, minlength=len(names)).tolist()
        for owners in (cloth.body, cloth.body[cloth.triangles[:, 0]], cloth.body[cloth.moving])
    )
    firsts = itertools.accumulate(counts, initial=0)
    return tuple(
        Body(
            name=name,
            first_vertex=first,
            vertices=counts[k],
            triangles=faces[k],
            fixed=not movers[k],
        )
        for k, (name, first) in enumerate(zip(names, firsts, strict=False))
    )


class Recipe(NamedTuple):
    """How a scene was made from files, so that it can be made again."""

    overrides: tuple[tuple[str, object], ...]  # switches included
    document: dict[str, Any]  # its tables, with the overrides in them
    files: dict[str, Path]  # its meshes and its state, by the name that the document has for each


class OtherSolver(NamedTuple):
    """What made the frames of a recording, if almviz did not."""

    name: str
    has_materials: bool
    parameters: dict[str, Any]  # its own settings, by its own names
    filter_rings: int  # of the pairs that are derived from its positions
    knows_friction: bool = True  # whether the switch `friction` is the solver's, and no default
    residual: str = "Residual, as recorded"  # what it gives for each sweep, as an axis is labelled


class Excerpt(NamedTuple):
    """Where a scene that was cut from a run lies in that run. It is the first of several cuts."""

    source: str  # the name of that run
    frame: int  # that run's number for frame 0
    time: float  # s on that run's clock, of frame 0
    vertices: Ints  # (V,) their numbers in that run
    lacks_parts: bool = False  # whether its frames were made with vertices that it does not have


@dataclass(frozen=True, kw_only=True, eq=False)
class Scene:
    source: str  # the bundled name or path that it came from
    overrides: tuple[str, ...]  # KEY=VALUE for each key but the switches that was set on top
    title: str
    look_for: str
    seconds: float
    settings: Settings
    bodies: tuple[Body, ...]
    cloth: Cloth
    start: Floats  # (V, 3) m: the rest shape plus jitter
    velocities: Floats  # (V, 3) m/s at the start
    warnings: tuple[str, ...]
    seed: int | None = None  # of the jitter, if it has any and came from a scene file
    recipe: Recipe | None = None  # a recording has none
    other_solver: OtherSolver | None = None
    declared: Declared = field(default_factory=Declared)
    excerpt: Excerpt | None = None
    resumed: State | None = None  # If it begins in mid-run, this has the rest of its first state.
    engine_model: Mapping[str, Any] = field(default_factory=dict)  # a watched engine's own arrays
    unedited: "Scene | None" = None  # the scene of which this is a state after edits in mid-run

    @property
    def original(self) -> "Scene":
        return self.unedited or self

    @property
    def vertex_count(self) -> int:
        return len(self.start)

    @property
    def first_state(self) -> State:
        positions, velocities = self.start.copy(), self.velocities.copy()
        if self.resumed:
            return replace(self.resumed, positions=positions, velocities=velocities)
        return initial_state(positions, velocities)

    @property
    def clock_start(self) -> float:
        """The time of frame 0 on the clock that states and drives go by, s."""
        return float(self.resumed.time) if self.resumed else 0.0

    @property
    def original_vertices(self) -> Ints:
        return self.excerpt.vertices if self.excerpt else np.arange(self.vertex_count)

    @property
    def lacks_parts(self) -> bool:
        return self.excerpt is not None and self.excerpt.lacks_parts

    @property
    def has_materials(self) -> bool:
        """Whether the built-in solver can step it. A recording may leave them out."""
        return not self.other_solver or self.other_solver.has_materials

    @property
    def may_sink(self) -> bool:
        """Whether contact may be soft. Division planes let nothing sink in."""
        return self.other_solver is not None or self.cloth.shapes is not None

    @property
    def knows_drives(self) -> bool:
        """Whether it has the path of each held vertex. Otherwise only the frames show them."""
        return self.other_solver is None

    @property
    def knows_friction(self) -> bool:
        return not self.other_solver or self.other_solver.knows_friction

    @property
    def solver_name(self) -> str:
        return self.other_solver.name if self.other_solver else "almviz"

    @property
    def parameters(self) -> dict[str, Any]:
        """Another solver's own settings, by its own names."""
        return self.other_solver.parameters if self.other_solver else {}

    @property
    def parameter_words(self) -> list[str]:
        """Each of another solver's own parameters, as NAME=VALUE on one line."""
        given = {"margin": self.settings.margin, "gap": self.settings.gap} | self.parameters
        return [f"{parameter_text(name)}={parameter_text(value)}" for name, value in given.items()]

    @property
    def solver_words(self) -> str:
        """Another solver's name and parameters. It is empty for almviz's own scene."""
        return f"{self.solver_name} ({' '.join(self.parameter_words)})" if self.other_solver else ""

    @property
    def inputs(self) -> Inputs:
        """The inputs of the first step."""
        return Inputs(self.settings, self.cloth, self.cloth.drives)

    @functools.cached_property
    def own_switches(self) -> dict[str, object]:
        """Those that it gives itself, and not by default or through a named setting."""
        values = self.settings.as_dict()
        if self.recipe:
            given = set(map(switch_name, self.recipe.document["solver"]))
            return {name: value for name, value in values.items() if name in given}
        # A recording does not say which they were, but for those that no default explains.
        return {
            name: value
            for name, value in values.items()
            if value not in (Settings().value(name), STUDY.value(name))
            or (SWITCHES[name].is_physical and value is not None)
        }

    @functools.cached_property
    def free_vertices(self) -> Ints:
        return np.flatnonzero(self.cloth.free)

    @functools.cached_property
    def mass_shares(self) -> Floats:
        """(V,) each vertex's share of the free mass."""
        mass = self.cloth.mass * self.cloth.free
        return mass / (mass.sum() or 1.0)

    @functools.cached_property
    def measured_bodies(self) -> tuple[str, ...]:
        """The names of the bodies that have measures of their own."""
        return tuple(body.name for body in self.bodies[:MOST_MEASURED_BODIES])

    @functools.cached_property
    def first_vertices(self) -> Ints:
        """Where each body's vertices begin."""
        return np.array([body.first_vertex for body in self.bodies])

    @functools.cached_property
    def is_of_fixed_body(self) -> Flags:
        """(V,) whether each vertex's body is fixed as a whole."""
        return np.array([body.fixed for body in self.bodies])[self.cloth.body]

    @functools.cached_property
    def has_free(self) -> Flags:
        """(B,) whether each body has a free vertex."""
        return np.logical_or.reduceat(self.cloth.free, self.first_vertices)

    @functools.cached_property
    def stands_for_body(self) -> Flags:
        """(V,) the vertices that a body's measures are of: its free ones, or else all of them."""
        return self.cloth.free | ~self.has_free[self.cloth.body]

    @functools.cached_property
    def standing_counts(self) -> Ints:
        """(B,) how many of those each body has."""
        return np.add.reduceat(self.stands_for_body, self.first_vertices, dtype=np.int64)

    @functools.cached_property
    def body_shares(self) -> Floats:
        """(V,) each of those vertices' share of its body. Fixed vertices may have no mass."""
        weights = np.where(self.cloth.free, self.cloth.mass, self.stands_for_body)
        return weights / np.add.reduceat(weights, self.first_vertices)[self.cloth.body]

    @functools.cached_property
    def farthest(self) -> float:
        """A coordinate beyond this, m, can only come from a solver that has blown up."""
        return min(
            _BLOWN_UP * max(float(np.abs(self.landmarks).max()), self.settings.reach), ABSURD
        )

    @functools.cached_property
    def axes(self) -> Floats:
        """Two lateral directions and then up, as rows: x, y and z if gravity is along −z or 0."""
        gravity = self.original.cloth.gravity
        up = -gravity / np.abs(gravity).max() if gravity.any() else np.array([0.0, 0.0, 1.0])
        up /= np.linalg.norm(up)
        first = np.eye(3)[0 if abs(up[0]) < 0.9 else 1]
        first = first - (first @ up) * up
        first /= np.linalg.norm(first)
        return np.array([first, np.cross(up, first), up])

    @functools.cached_property
    def weight(self) -> float:
        """The weight of the free vertices, N downwards."""
        cloth = self.cloth
        if cloth.vertex_gravity is not None:
            return float((cloth.mass * cloth.free) @ -cloth.vertex_gravity @ self.axes[2])
        return float(cloth.mass[cloth.free].sum()) * float(-cloth.gravity @ self.axes[2])

    @functools.cached_property
    def load_of_gravity(self) -> float:
        """The same, whichever way each is pulled."""
        cloth = self.cloth
        return float((cloth.mass * cloth.free * np.linalg.norm(cloth.gravities, axis=-1)).sum())

    @functools.cached_property
    def is_endless(self) -> Flags:
        """(V,) whether each vertex is a corner of what is drawn of an endless plane."""
        shapes = self.cloth.shapes
        endless = [] if shapes is None else shapes["body"][shapes["is_endless"]]
        return np.isin(self.cloth.body, endless)

    @functools.cached_property
    def landmarks(self) -> Floats:
        """(N, 3): the start, and the corners of the space that each drive goes through."""
        places = [self.start[~self.is_endless]]
        for body in np.unique(self.cloth.body[self.is_endless]):  # The cloth is over its middle.
            places.append(self.start[self.cloth.body == body].mean(axis=0, keepdims=True))
        for drive in self.cloth.drives:
            for points in (drive.places(self.start, time) for time in drive.times):
                places.append(np.array([points.min(axis=0), points.max(axis=0)]))
        return np.concatenate(places)

    @functools.cached_property
    def free_border(self) -> Ints:
        """The border edges of the bodies that can move, (N, 2)."""
        return self._of_bodies(border_of(self.cloth.triangles), fixed=False)

    @functools.cached_property
    def fixed_border(self) -> Ints:
        return self._of_bodies(border_of(self.cloth.triangles), fixed=True)

    @functools.cached_property
    def free_edges(self) -> Ints:
        return self._of_bodies(edges_of(self.cloth.triangles), fixed=False)

    def _of_bodies(self, lines: Ints, *, fixed: bool) -> Ints:
        return lines[self.is_of_fixed_body[lines[:, 0]] == fixed]

    def moving_points(self, positions: Floats) -> Floats:
        """Those of the vertices that can move, or all of them if none can."""
        return positions[self.cloth.moving] if self.cloth.moving.any() else positions

    def lateral(self, vectors: Floats) -> Floats:
        """The length of each vector's part across gravity."""
        lengths: Floats = np.hypot(vectors @ self.axes[0], vectors @ self.axes[1])
        return lengths

    def body_of(self, vertex: int) -> Body:
        return self.bodies[self.cloth.body[vertex]]

    def is_remake_of(self, other: "Scene") -> bool:
        """Whether it is the same file, edited, with the same keys set and as many vertices."""
        is_same = (self.source, self.vertex_count) == (other.source, other.vertex_count)
        return is_same and self.overrides == other.overrides and self.recipe is not None

    def role_of(self, body: Body) -> str:
        has_free = self.cloth.free[body.first_vertex : body.first_vertex + body.vertices].any()
        return "fixed" if body.fixed else "free" if has_free else "driven"

    def check_vertex(self, vertex: int) -> None:
        if not 0 <= vertex < self.vertex_count:
            raise InputError(
                f"{self.source} has no vertex {vertex}. Give one from 0 to {self.vertex_count - 1}."
            )
