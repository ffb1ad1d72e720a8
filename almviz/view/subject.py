"""One frame as the overlays see it: which rows are in scope, where they are, and at what size."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from almviz.core.base.number_text import round_up
from almviz.core.frames.fields import fields_of
from almviz.core.frames.frame import Frame
from almviz.core.frames.notes import Note
from almviz.core.frames.rows import RowGeometry
from almviz.core.run.ghosts import NO_GHOSTS, Ghosts
from almviz.core.scene.drafting import why_not_drafted
from almviz.core.scene.edited_cloth import scene_with
from almviz.core.scene.scene import Scene
from almviz.core.stepping.phase_frames import PlacedPlanes
from almviz.record.numbering import Kind
from almviz.solver.arrays import Flags, Floats, Ints
from almviz.solver.codes import Idle
from almviz.solver.setup.inputs import Inputs
from almviz.solver.setup.pull import Pull
from almviz.view.colouring import ColourScale, colour_scale, shown_values
from almviz.view.floor import Floor, floor_of
from almviz.view.options import Scope, ViewOptions

MOST_ROWS_DRAWN = 100_000
_MOST_IN_FULL = 5000  # rows; with more, each is only a few pixels, and is drawn as a plain line
_LONGEST_FORCE = 6.0  # margins


@dataclass(frozen=True, kw_only=True, eq=False)
class DrawnRows:
    """The rows to draw, each turned to point at one of its two sides.

    That is the side with the selected vertex, or else the free side, or else the upper one.
    """

    is_turned: Flags  # (N,) whether the pushed side is the pair's second
    tails: Floats  # (N, 3) the witness on the other side
    heads: Floats  # (N, 3) the witness on the pushed side
    normal: Floats
    direction: Floats
    force: Floats  # (N, 3) N, on the pushed side, as applied


def _thinned(chosen: Ints) -> Ints:
    return chosen[:: len(chosen) // MOST_ROWS_DRAWN + 1]


@np.errstate(all="ignore")
def spread_out(points: Floats, spacing: float) -> Ints:
    """Choose the first of these points in each cube with sides of `spacing`."""
    cubes = np.floor(points / spacing).astype(np.int64) & 0xFFFFF  # Three fit into one number.
    return np.sort(np.unique(cubes @ [1, 1 << 20, 1 << 40], return_index=True)[1])


@dataclass(frozen=True, eq=False)
class Subject:
    """What a stage draws: a frame of a scene, with the options for viewing it."""

    scene: Scene
    frame: Frame
    options: ViewOptions
    ghosts: Ghosts = NO_GHOSTS
    placed_planes: PlacedPlanes | None = None
    notes: tuple[Note, ...] = ()
    upcoming: Inputs | None = None  # The window draws the pins and the pull of the next step.
    paths: Mapping[int, Floats] = field(default_factory=dict)  # (F, 3) m, of traced vertices
    spacing: float = 0.0  # m. Of marks that are nearer to each other, only one is drawn.

    def __post_init__(self) -> None:
        if inputs := self.upcoming or self.frame.inputs:
            object.__setattr__(self, "scene", scene_with(self.scene, inputs.cloth))

    @property
    def pull(self) -> Pull | None:
        inputs = self.frame.inputs if self.frame.inside else self.upcoming or self.frame.inputs
        return inputs.pull if inputs else None

    @property
    def free(self) -> Flags:
        """(V,) as in the frame, but for what has been pinned or freed since."""
        now, then = self.scene.cloth.free, self.frame.as_edited(self.scene.original).cloth.free
        return np.where(now == then, self.frame.free_in(self.scene), now)

    @functools.cached_property
    def values(self) -> Floats:
        """Those of the field that colours the bodies."""
        return shown_values(self.scene, self.frame, self.options)

    @functools.cached_property
    def colour_scale(self) -> ColourScale | None:
        if not (name := self.options.field):
            return None
        return colour_scale(fields_of(self.scene)[name], self.values, self.options)

    @property
    def faded(self) -> frozenset[int]:
        """A chosen row lies between two surfaces, so all bodies fade for it."""
        if self.chosen_row is not None:
            return frozenset(range(len(self.scene.bodies)))
        return self.options.faded | self.options.cleared

    @property
    def is_being_built(self) -> bool:
        is_at_start = self.frame.index == 0 and not why_not_drafted(self.scene)
        return self.options.tool is not None and is_at_start

    @functools.cached_property
    def floor(self) -> Floor:
        return floor_of(self.scene.original).under(self.frame.drawn_positions)

    @property
    def has_shadows(self) -> bool:
        """They would cover a field's colours on the floor, and are false for what is cut away."""
        options, scale, body = self.options, self.colour_scale, self.floor.body
        is_coloured = body is not None and scale is not None and scale.field.is_of_fixed_bodies
        is_in_the_way = is_coloured or options.section or body in options.hidden | self.faded
        return "floor" in options.overlays and not is_in_the_way

    @functools.cached_property
    def has_marks(self) -> Flags:
        """(V,) whether each vertex's body gets overlays."""
        has_marks = np.ones(len(self.scene.bodies), np.bool_)
        has_marks[list(self.options.hidden | self.options.cleared)] = False
        return has_marks[self.scene.cloth.body]

    def is_kept(self, points: Floats) -> Flags:
        """Whether the section leaves each point."""
        section = self.options.section
        return section.keeps(points) if section else np.ones(points.shape[:-1], np.bool_)

    def shown_corners(self, pose: Floats, elements: Ints) -> Floats:
        """Place the elements (N, k) that are neither hidden nor cut away, as (M, k, 3)."""
        corners = pose[elements[self.has_marks[elements[:, 0]]]]
        return corners[self.is_kept(corners).all(axis=1)] if self.options.section else corners

    @property
    def margin(self) -> float:
        """The contact margin in metres, from which all glyphs take their size."""
        return (self.frame.settings or self.scene.settings).margin

    @property
    def geometry(self) -> RowGeometry | None:
        return None if self.frame.rows is None else self.frame.rows.geometry(self.options.moment)

    @functools.cached_property
    def in_scope(self) -> Ints:
        """The indices of the rows to draw, thinned out if they would bury the cloth."""
        rows, chosen = self.frame.rows, self._wanted_rows
        if rows and self.spacing and self.options.scope != Scope.VERTEX:
            if rows.forces:
                chosen = chosen[np.argsort(-rows.forces.normal[chosen], kind="stable")]
            corners = rows.vertices.take(chosen, axis=0)
            # An edge pair's second side stands in if its first is fixed, which may be far coarser.
            own = np.where(self.scene.is_of_fixed_body[corners[:, 0]], corners[:, 3], corners[:, 0])
            chosen = np.sort(
                chosen[spread_out(self.frame.positions.take(own, axis=0), self.spacing)]
            )
        return _thinned(chosen)

    @property
    def is_thinned(self) -> bool:
        return len(self.in_scope) < len(self._wanted_rows)

    @functools.cached_property
    def _wanted_rows(self) -> Ints:
        rows, vertex, scope = self.frame.rows, self.options.vertex, self.options.scope
        if rows is None or (scope == Scope.VERTEX and vertex is None):
            return np.empty(0, np.int64)
        if self.chosen_row is not None:  # It has a figure of its own, and the others give way.
            return np.empty(0, np.int64)
        if scope == Scope.VERTEX and vertex is not None:
            return self._shown_rows(rows.of_vertex(vertex))
        chosen: Ints = (
            np.flatnonzero(rows.pushing) if scope == Scope.LOADED else np.arange(len(rows))
        )
        return self._shown_rows(chosen)

    @functools.cached_property
    def hidden_rows(self) -> DrawnRows:
        """Those that `row_filter` hid. None has force, so "with force" means within the margin."""
        rows, geometry, options = self.frame.rows, self.geometry, self.options
        if rows is None or geometry is None or options.scope == Scope.VERTEX:
            chosen = self.in_scope
        elif options.scope == Scope.LOADED:
            chosen = self._shown_rows(np.flatnonzero(geometry.gap_direction < self.margin))
        else:
            chosen = self._shown_rows(np.arange(len(rows)))
        if rows is not None:
            chosen = chosen[rows.idle[chosen] == Idle.HIDDEN.value]
        return self.draw_rows(_thinned(chosen))

    def _shown_rows(self, chosen: Ints) -> Ints:
        """A row is drawn while a body that it can move is, unless the section has cut it away."""
        rows, geometry, options = self.frame.rows, self.geometry, self.options
        assert rows is not None
        assert geometry
        if options.hidden or options.cleared:
            is_drawn = self.has_marks & ~self.scene.is_of_fixed_body
            chosen = chosen[is_drawn[rows.vertices[chosen]].any(axis=1)]
        if options.section:
            chosen = chosen[options.section.keeps(0.5 * np.add(*rows.witnesses(chosen, geometry)))]
        return chosen

    @property
    def is_crowded(self) -> bool:
        """Whether rows are drawn as thin lines with no heads."""
        return len(self.in_scope) > _MOST_IN_FULL

    @functools.cached_property
    def chosen_row(self) -> int | None:
        return self.frame.row_of(self.options.row)

    @functools.cached_property
    def rows(self) -> DrawnRows:
        return self.draw_rows(self.in_scope)

    def draw_rows(self, chosen: Ints) -> DrawnRows:
        rows, geometry = self.frame.rows, self.geometry
        if rows is None or geometry is None:
            none = np.empty((0, 3))
            return DrawnRows(
                is_turned=np.empty(0, np.bool_),
                tails=none,
                heads=none,
                normal=none,
                direction=none,
                force=none,
            )
        corners, is_edge = rows.vertices.take(chosen, axis=0).T, rows.kind[chosen] == Kind.EE.value
        priority = self.scene.cloth.free.astype(np.int8)
        if self.options.vertex is not None:
            priority[self.options.vertex] += 2
        # Corner b is on the first side of an edge pair, and on the second side otherwise.
        a, b, c, d = priority[corners]
        second_side_lead = np.maximum(np.maximum(c, d), b * ~is_edge) - np.maximum(a, b * is_edge)
        direction = geometry.direction.take(chosen, axis=0)
        points_down = direction @ self.scene.axes[2] < 0.0
        turned = np.where(second_side_lead == 0, points_down, second_side_lead > 0)[:, None]
        sign = np.where(turned, -1.0, 1.0)
        p, w = rows.witnesses(chosen, geometry)
        return DrawnRows(
            is_turned=turned[:, 0],
            tails=np.where(turned, p, w),
            heads=np.where(turned, w, p),
            normal=sign * geometry.normal.take(chosen, axis=0),
            direction=sign * direction,
            force=sign * np.nan_to_num(rows.forces.total.take(chosen, axis=0))
            if rows.forces
            else np.zeros_like(p),
        )

    @functools.cached_property
    def net_forces(self) -> tuple[Floats, Floats]:
        """Where and how hard contact pushes the free vertices, or the selected one."""
        balance, vertices = self.frame.balance, self.scene.free_vertices
        if self.options.scope == Scope.VERTEX:
            vertices = np.array([] if self.options.vertex is None else [self.options.vertex], int)
        if balance is None or self.chosen_row is not None:
            return np.empty((0, 3)), np.empty((0, 3))
        vertices = vertices[self.has_marks[vertices] & self.is_kept(self.frame.positions[vertices])]
        vertices = vertices[~np.isnan(balance.contact[vertices, 0])]
        return self.frame.positions[vertices], balance.contact[vertices]

    def force_per_margin(self, forces: Floats) -> float:
        """Return the force in N that an arrow one margin long stands for, or 0 if none is drawn."""
        largest = float(np.linalg.norm(forces, axis=1).max(initial=0.0))
        return round_up(largest / _LONGEST_FORCE) if 1e-300 < largest < 1e300 else 0.0
