"""Sums over one frame, from which its measures are read.

Each has a first line for the whole scene, and then one for each measured body. The scene's line is
of its free vertices. A body's is of its own free vertices, or of all of them if none is free.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from almviz.core.frames.frame import Frame
from almviz.core.frames.inspection import Inspection
from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Floats, Ints
from almviz.solver.contact.totals import TILT_COUNT, TILT_MAX, TILT_SUM, Total, total_rows


def centre(scene: Scene, values: Floats) -> Floats:
    """The mass-weighted mean over the free vertices, along the scene's axes."""
    return scene.axes @ (scene.mass_shares @ values)


class Before(NamedTuple):
    """The frame before. On an edited branch, measures of position go on from its values."""

    positions: Floats
    values: Callable[[str], Floats]  # of a measure, for each line


class Tally:
    """What the frame does not know is None."""

    def __init__(
        self,
        scene: Scene,
        frame: Frame,
        before: Before | None = None,
        inspection: Inspection | None = None,
    ) -> None:
        self.scene, self.frame, self.before = frame.as_edited(scene), frame, before
        self.inspection = inspection
        self.lines = 1 + len(scene.measured_bodies)

    def with_bodies(self, whole: Any, by_body: Floats | Ints) -> Floats:
        lines = np.empty((self.lines, *by_body.shape[1:]))
        lines[0], lines[1:] = whole, by_body[: self.lines - 1]
        return lines

    def sums(self, values: Floats) -> Floats:
        """Add up a value of each vertex."""
        by_body = np.add.reduceat(values, self.scene.first_vertices)
        return self.with_bodies(np.add.reduce(by_body), by_body)

    def greatest(self, values: Floats) -> Floats:
        """Take the greatest value of any vertex."""
        by_body = np.maximum.reduceat(values, self.scene.first_vertices)
        return self.with_bodies(by_body.max(), by_body)

    def centres(self, values: Floats) -> Floats:
        scene = self.scene
        by_body = np.add.reduceat(scene.body_shares[:, None] * values, scene.first_vertices)
        return self.with_bodies(centre(scene, values), by_body @ scene.axes.T)

    def counts(self, vertices: Ints, others: Ints | None = None) -> Floats:
        """Count things by the body of one vertex each, and by that of a second if it differs."""
        if not len(vertices):
            return np.zeros(self.lines)
        owners = self.scene.cloth.body[vertices]
        if others is not None:
            seconds = self.scene.cloth.body[others]
            owners = np.concatenate([owners, seconds[seconds != owners]])
        return self.with_bodies(len(vertices), np.bincount(owners, minlength=self.lines))

    def onwards(self, key: str, change: Floats) -> Floats:
        """The value of a measure that has changed so much with `moves`."""
        return self.before.values(key) + change if self.before else change

    @functools.cached_property
    def moves(self) -> Floats:
        """(V, 3) m, since the frame before or else since the start."""
        return self.frame.positions - (self.before.positions if self.before else self.scene.start)

    @functools.cached_property
    def shift(self) -> Floats:
        return self.centres(self.moves)

    @functools.cached_property
    def velocity(self) -> Floats | None:
        return None if self.frame.velocities is None else self.centres(self.frame.velocities)

    @functools.cached_property
    def squared_speeds(self) -> Floats | None:
        """(V,)"""
        velocities = self.frame.velocities
        return None if velocities is None else np.einsum("va,va->v", velocities, velocities)

    @functools.cached_property
    def free_mass(self) -> Floats:
        """(V,) kg, and 0 for a vertex that is not free."""
        return self.scene.cloth.mass * self.scene.cloth.free

    @functools.cached_property
    def contact_force(self) -> Floats | None:
        scene, balance = self.scene, self.frame.balance
        if balance is None:
            return None
        felt = scene.stands_for_body[:, None] * balance.contact
        by_body = np.add.reduceat(felt, scene.first_vertices) @ scene.axes.T
        return self.with_bodies(scene.axes @ (scene.cloth.free @ balance.contact), by_body)

    @functools.cached_property
    def residuals(self) -> Floats | None:
        """(V,) N, the length of each free vertex's residual, and 0 for the others."""
        if self.frame.balance is None:
            return None
        lengths = np.linalg.norm(self.frame.balance.residual, axis=1)
        return None if np.isnan(lengths).any() else lengths * self.frame.free_in(self.scene)

    @functools.cached_property
    def ledger(self) -> Floats | None:
        """(lines, parts, 3) N·s"""
        if self.frame.ledger is None:
            return None
        by_body = np.array(self.frame.ledger).swapaxes(0, 1)
        return self.with_bodies(by_body.sum(axis=0), by_body)

    @functools.cached_property
    def rows(self) -> Floats | None:
        """A column for each Total. A body's rows are those in which it has a side."""
        if (rows := self.frame.rows) is None or not rows.is_complete:
            return None
        return total_rows(rows.summary, self.scene.cloth.body, self.lines - 1)

    @functools.cached_property
    def tilts(self) -> dict[str, Floats] | None:
        """The mean and the greatest, in degrees. Each has a column for each `tilt_group`."""
        if self.rows is None:
            return None
        tilts = self.rows[:, Total.TILTS :]
        counts, sums, most = (tilts[:, own::3] for own in (TILT_COUNT, TILT_SUM, TILT_MAX))
        return {"mean": sums / counts, "max": np.where(counts > 0, most, np.nan)}
