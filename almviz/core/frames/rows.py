"""The rows of a frame, written out for people to read. They never change."""

import dataclasses
import functools
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from almviz.core.base.facts import EVERYTHING, Fact
from almviz.core.scene.scene import Scene
from almviz.record.schema import Channel
from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.codes import Regime
from almviz.solver.contact.readings import FORCE_FIELDS, Forces
from almviz.solver.contact.row_fields import PerAxis, PerCorner, PerRow, row_fields
from almviz.solver.contact.totals import RowColumns
from almviz.solver.settings.switches import Settings


class Origin(StrEnum):
    RECORDED = "recorded"  # as the solver had them while it stepped
    RECOMPUTED = "recomputed"  # by stepping again from a recording's state, to the same positions
    DERIVED = "derived"  # found from another solver's positions


class Moment(StrEnum):
    APPLIED = "as applied"  # at the last dual update: the stored n, and the trial's d
    ANCHOR = "at the anchor"  # after the last commit, where n is d by construction
    TRIAL = "at the trial"  # inside a frame, in place of APPLIED: the stored n, and the trial now
    # Another solver's rows have these in place of ANCHOR and APPLIED.
    RECORDED = "as recorded"
    LAST_TRIAL = "at the last trial"


CHOOSABLE_MOMENTS = (Moment.APPLIED, Moment.ANCHOR)


def freeze(*values: object) -> None:
    """Make arrays read-only: frames are shared between threads."""
    for value in values:
        if isinstance(value, np.ndarray):
            value.setflags(write=False)


def cushions(scene: Scene, settings: Settings, vertices: Ints) -> tuple[Floats, Floats]:
    """The margin in m and the stiffness in N/m of each row, from its vertices (R, 4)."""
    cloth, switches = scene.cloth, (settings.margin, settings.contact_stiffness)
    margins, stiffnesses = (np.full(len(vertices), value, float) for value in switches)
    if cloth.shapes is None:
        return margins, stiffnesses
    lines = cloth.shape_of[vertices[:, 3]]
    shapes, radii = (
        cloth.shapes[lines],
        0.0 if cloth.radius is None else cloth.radius[vertices[:, 0]],
    )
    own_margins, own_stiffnesses = shapes["margin"] + radii, shapes["stiffness"]
    return (
        np.where((lines < 0) | np.isnan(own_margins), margins, own_margins),
        np.where((lines < 0) | np.isnan(own_stiffnesses), stiffnesses, own_stiffnesses),
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class RowGeometry:
    """All rows at one moment. What depends on n is NaN for a pair with no separator."""

    moment: Moment
    pose: Floats  # (V, 3) m
    weights: PerCorner  # b, with P − w = Σ bᵢxᵢ
    normal: PerAxis  # n
    direction: PerAxis  # d
    gap_normal: PerRow  # m
    gap_direction: PerRow  # m
    tilt_normal: PerRow  # degrees
    tilt_direction: PerRow  # degrees

    def __post_init__(self) -> None:
        freeze(*vars(self).values())


GEOMETRY_FIELDS = row_fields(RowGeometry)


@dataclass(frozen=True, kw_only=True, eq=False)
class RowSet:
    """The rows of a frame's last step."""

    origin: Origin
    keys: Ints  # (R,) each pair's identity, sorted
    vertices: Ints  # (R, 4)
    kind: Ints  # (R,) Kind
    idle: Ints  # (R,) Idle, as applied
    rho: Floats | None  # (R,) N/m, as applied; the penalty path has none
    rho_unfloored: Floats | None
    at_anchor: RowGeometry
    as_applied: RowGeometry | None  # nothing has been applied before the first step
    forces: Forces | None  # of another solver, only the total and its length are known
    given: Fact = EVERYTHING  # what the solver that made them tells
    is_complete: bool = True  # A recording may have only those that carry force.
    given_multiplier: Floats | None = None  # (R,) N
    may_push: Flags | None = None  # (R,) within its margin, with a load that was not recorded
    channels: tuple[tuple[Channel, Floats], ...] = ()  # a user's, each (R,) or (R, 3)

    def __post_init__(self) -> None:
        freeze(*vars(self).values(), *(self.forces or ()))

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def written_out(self) -> "RowSet":
        return self

    def only_loaded(self) -> "RowSet":
        """Those of the built-in solver's rows that carry force."""
        assert self.as_applied
        assert self.forces
        chosen = np.flatnonzero(self.loaded)

        def parts(owner: object, names: Iterable[str]) -> dict[str, Any]:
            whole = {name: getattr(owner, name) for name in names}
            return {name: values[chosen] for name, values in whole.items() if values is not None}

        return dataclasses.replace(
            self,
            **parts(self, ("keys", "vertices", "kind", "idle", "rho", "rho_unfloored")),
            at_anchor=dataclasses.replace(self.at_anchor, **parts(self.at_anchor, GEOMETRY_FIELDS)),
            as_applied=dataclasses.replace(
                self.as_applied, **parts(self.as_applied, GEOMETRY_FIELDS)
            ),
            forces=self.forces._replace(**parts(self.forces, FORCE_FIELDS)),
        )

    @functools.cached_property
    def summary(self) -> RowColumns:
        """What the measures are taken from. The tilts are as applied, and the gap at the anchor."""
        applied, unknown = self.as_applied, np.full(0 if self.as_applied else len(self), np.nan)
        return RowColumns(
            vertices=self.vertices,
            kind=self.kind,
            idle=self.idle,
            at_wall=self.at_wall,
            loaded=self.loaded,
            gap=self.at_anchor.gap_direction,
            tilt_normal=applied.tilt_normal if applied else unknown,
            tilt_direction=applied.tilt_direction if applied else unknown,
        )

    @functools.cached_property
    def force_sum(self) -> float | None:
        """Σf, N"""
        return None if self.forces is None else self.forces.normal.sum()

    def geometry(self, moment: Moment) -> RowGeometry:
        """The rows at that moment, or else at the anchor. The result says which it is."""
        return self.as_applied if moment == Moment.APPLIED and self.as_applied else self.at_anchor

    @property
    def force_moment(self) -> str:
        if not self.knows(Fact.REGIMES):
            return Moment.RECORDED
        return self.as_applied.moment if self.as_applied else Moment.APPLIED

    def knows(self, fact: Fact) -> bool:
        return fact in self.given

    @property
    def knows_load(self) -> bool:
        return self.knows(Fact.FORCES) or self.knows(Fact.MULTIPLIERS)

    @property
    def knows_every_load(self) -> bool:
        """A solver may give the forces of its rigid shapes, and not those of its pairs."""
        return self.knows_load and (self.may_push is None or not self.may_push.any())

    @property
    def pushing(self) -> Flags:
        """Whether each row carries force, or may do so for all that is known."""
        return self.loaded if self.may_push is None else self.loaded | self.may_push

    @property
    def loaded(self) -> Flags:
        """Whether each row is known to carry force."""
        loaded = self.forces.normal > 0.0 if self.forces else np.zeros(len(self), np.bool_)
        if self.given_multiplier is None:
            return loaded
        is_unknown = np.isnan(self.forces.normal) if self.forces else True
        return loaded | (is_unknown & (self.given_multiplier > 0.0))

    @property
    def at_wall(self) -> Flags:
        if self.forces is None:
            return np.zeros(len(self), np.bool_)
        return self.forces.regime == Regime.WALL.value

    def multiplier(self, moment: Moment) -> Floats | None:
        """λ, N: as applied, the one that went into the dual update; else the one that came out."""
        if not self.knows(Fact.REGIMES) or self.rho is None:
            return self.given_multiplier
        if self.forces is None:
            return np.zeros(len(self))
        return self.forces.incoming if moment == Moment.APPLIED else self.forces.normal

    def of_vertex(self, vertex: int) -> Ints:
        return np.flatnonzero(self.vertices.ravel() == vertex) // 4

    def find(self, key: int) -> int | None:
        row = int(np.searchsorted(self.keys, key))
        return row if row < len(self) and self.keys[row] == key else None

    def leading_vertex(self, row: int, free: Flags) -> int:
        """The vertex that stands for a row: the free one that takes most of its force."""
        vertices, weights = self._one_at_anchor(row)
        return int(vertices[(free[vertices] * (1.0 + np.abs(weights))).argmax()])

    def _one_at_anchor(self, row: int) -> tuple[Ints, Floats]:
        """A row's vertices, and their weights."""
        return self.vertices[row], self.at_anchor.weights[row]

    def weights_of(self, vertex: int, rows: Ints, geometry: RowGeometry) -> Floats:
        """The vertex's own weight b in each of its `rows`."""
        return geometry.weights[rows][self.vertices[rows] == vertex]

    def witnesses(self, rows: Ints, geometry: RowGeometry) -> tuple[Floats, Floats]:
        """P and w: the closest points on the first side and on the second, each (N, 3)."""
        weights = geometry.weights.take(rows, axis=0)
        corners = geometry.pose.take(self.vertices.take(rows, axis=0), axis=0)
        first = weights * (np.arange(4) < self.kind[rows, None])
        p, w = (np.einsum("ri,ria->ra", side, corners) for side in (first, first - weights))
        return p, w
