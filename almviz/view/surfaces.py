"""The actors that draw the bodies: solid or faded, coloured by a field, and cut by a section."""

import functools
import itertools
from typing import Any

import numpy as np
import pyvista as pv
from PIL import ImageColor
from vtkmodules.vtkRenderingCore import vtkCellPicker

from almviz.core.frames.fields import Element
from almviz.core.meshes.primitives import median_edge
from almviz.core.scene.scene import Scene
from almviz.solver.arrays import Flags, Floats, Ints
from almviz.view.actors import actor_for, rgb
from almviz.view.camera import direction_to
from almviz.view.palette import BACK_TINT
from almviz.view.section import CutFaces, Section, cut_faces
from almviz.view.shading import point_normals, split_at_creases
from almviz.view.shadow import Shadow, clip
from almviz.view.subject import Subject

_FADED_OPACITY = 0.13
_EDGE_WIDTH = 3.0  # px
_PICK_TOLERANCE = 0.004  # of the view's diagonal, so that a border vertex can be hit
_FADING_EDGES = (14.0, 45.0)  # px long: shorter ones are not drawn, and longer ones in full
# GLSL. VTK's own colour for back faces is not used on a mesh that has colours.
_TINT_BACK = """//VTK::Color::Impl
if (!gl_FrontFacing) {
  ambientColor = mix(ambientColor, ambientIntensity * back.rgb, back.a);
  diffuseColor = mix(diffuseColor, diffuseIntensity * back.rgb, back.a);
}
"""


@functools.lru_cache(maxsize=2)
def _tetrahedra_behind(scene: Scene) -> Ints:
    """(T,) the tetrahedron that each triangle is a face of, or −1."""
    tetrahedra, triangles = scene.cloth.tetrahedra, scene.cloth.triangles
    faces = tetrahedra[:, [[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]]].reshape(-1, 3)
    _, places = np.unique(np.sort(np.concatenate([faces, triangles])), axis=0, return_inverse=True)
    behind = np.full(len(places), -1)
    behind[places[: len(faces)]] = np.arange(len(faces)) // 4
    return behind[places[len(faces) :]]


def _body_colours(subject: Subject) -> Ints:
    colours = subject.options.palette.body_colours(subject.scene)
    return np.array([*map(ImageColor.getrgb, colours)], np.uint8)


def _paint(mesh: Any, colours: Ints, *, at_points: bool) -> None:
    painted, other = (mesh.GetPointData(), mesh.GetCellData())[:: 1 if at_points else -1]
    painted.SetScalars(pv.convert_array(np.ascontiguousarray(colours), deep=True))
    other.SetScalars(None)
    mesh.Modified()


def _body_actor(mesh: Any) -> Any:
    actor = actor_for(mesh)
    actor.GetMapper().SetColorModeToDirectScalars()
    return actor


def _set_look(actor: Any, subject: Subject, edge_colour: str, scale: float, fade: float) -> None:
    """`fade` is 1 for edges that are drawn in full, and 0 for none."""
    look = actor.GetProperty()
    # Shading would be taken for a change in the field, so there is less of it then.
    ambient, diffuse = (0.78, 0.24) if subject.options.field else (0.5, 0.6)
    look.SetAmbient(ambient)
    look.SetDiffuse(diffuse)
    is_by_edge = subject.colour_scale and subject.colour_scale.field.element == Element.EDGE
    look.SetEdgeVisibility("edges" in subject.options.overlays and not is_by_edge and fade > 0)
    look.SetEdgeColor(*rgb(edge_colour))
    look.SetEdgeOpacity(fade * (0.35 if subject.options.field else 0.8))
    look.SetLineWidth(scale)


class _Surface:
    """The bodies that look alike. A vertex at a crease is several of its points."""

    def __init__(
        self, scene: Scene, bodies: Flags, *, fixed: bool, faded: bool, floor: bool
    ) -> None:
        self.is_fixed, self.is_faded, is_own = fixed, faded, bodies[scene.cloth.body]
        self._numbers = np.flatnonzero(is_own[scene.cloth.triangles[:, 0]])
        self.triangles = scene.cloth.triangles[self._numbers]
        self._vertices, self._faces = split_at_creases(scene.cloth.rest, self.triangles)
        self._edge = median_edge(scene.cloth.rest, self.triangles)
        corners = scene.cloth.rest[self.triangles]
        self._longest_edge = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max()
        self._mesh = pv.PolyData.from_regular_faces(scene.start[self._vertices], self._faces)
        self._points: Floats | None = None
        self._painted: object = None
        self.actor = _body_actor(self._mesh)
        self._shader = self.actor.GetShaderProperty()
        self._shader.AddFragmentShaderReplacement("//VTK::Color::Impl", True, _TINT_BACK, False)
        self.shadow = Shadow(self._mesh)
        self._is_floor, self._casts_shadow = floor, False

        # Seen edge-on, a flat sheet has no area, and its border is all that shows of it.
        edges = scene.fixed_border if fixed else scene.free_border
        point_of = np.zeros(scene.vertex_count, np.int64)
        point_of[self._vertices] = np.arange(len(self._vertices))
        ends = point_of[edges[is_own[edges[:, 0]]]]
        self._border_cells = pv.CellArray.from_regular_cells(ends, deep=True)
        lines = pv.PolyData()
        lines.SetPoints(self._mesh.GetPoints())
        lines.SetLines(self._border_cells)
        self.border = actor_for(lines)
        self.border.GetProperty().LightingOff()

    @property
    def actors(self) -> tuple[Any, ...]:
        return self.actor, self.border, self.shadow.actor

    def show(self, subject: Subject, scale: float) -> None:
        options, palette = subject.options, subject.options.palette
        # A fixed body may have been moved, by another solver or before an edit fixed it.
        points = subject.frame.drawn_positions.take(self._vertices, axis=0)
        if self._points is None or not np.array_equal(points, self._points):
            self._points = self._mesh.points[:] = points
            self._mesh.GetPoints().Modified()
            normals = np.ascontiguousarray(point_normals(points, self._faces), np.float32)
            self._mesh.GetPointData().SetNormals(pv.convert_array(normals, deep=True))
        self._colour(subject)
        tint = 0.0 if self.is_fixed or options.field else BACK_TINT
        self._shader.GetFragmentCustomUniforms().SetUniform4f("back", (*rgb(palette.back), tint))
        opacity = 1.0 if self.is_fixed else options.opacity
        self.actor.GetProperty().SetOpacity(min(opacity, _FADED_OPACITY if self.is_faded else 1.0))
        border = self.border.GetProperty()
        border.SetColor(*rgb(palette.ghost if self.is_fixed else palette.edge))
        border.SetLineWidth((1.0 if self.is_faded else 1.6) * scale)
        border.SetOpacity(0.4 if self.is_faded else 1.0)
        self._casts_shadow = subject.has_shadows and not (self.is_faded or self._is_floor)
        if self._casts_shadow:
            self.shadow.show(subject.floor, palette)

    def suit_camera(self, subject: Subject, scale: float, pixel: float, camera: Any) -> None:
        palette, eye = subject.options.palette, np.array(camera.GetPosition())
        fade = float(np.interp(self._edge / pixel, _FADING_EDGES, (0.0, 1.0)))
        # VTK fills a triangle with the edges' colour if one of its corners is behind the camera.
        may_show = self._longest_edge > 0.7 * camera.GetDistance()
        if may_show and ((self._mesh.points - eye) @ direction_to(camera)).max() > 0.0:
            fade *= camera.GetParallelProjection()
        colour = palette.fixed_edge if self.is_fixed else palette.edge
        _set_look(self.actor, subject, colour, scale, fade)
        # From below the floor, a shadow would hide what casts it.
        is_above = eye @ subject.floor.axes[2] > subject.floor.level
        self.shadow.actor.SetVisibility(bool(self._casts_shadow and is_above))

    def cut(self, section: Section | None) -> None:
        for mapper in (self.actor.GetMapper(), self.border.GetMapper()):
            mapper.RemoveAllClippingPlanes()
            if section:
                clip(mapper, -np.array(section.normal), -section.level)

    def _colour(self, subject: Subject) -> None:
        scale, palette = subject.colour_scale, subject.options.palette
        if scale is None or (self.is_fixed and not scale.field.is_of_fixed_bodies):
            if self._painted is not palette:
                owners = subject.scene.cloth.body[self._vertices]
                _paint(self._mesh, _body_colours(subject)[owners], at_points=True)
            self._painted = palette
            return
        self._painted, values = None, subject.values
        if scale.field.element == Element.EDGE:  # The edges are drawn over a plain surface.
            values = np.full(len(subject.scene.cloth.triangles), np.nan)
        elif scale.field.element == Element.TETRAHEDRON:
            values = np.append(values, np.nan)[_tetrahedra_behind(subject.scene)]
        at_points = scale.field.element == Element.VERTEX
        own = values[self._vertices if at_points else self._numbers]
        _paint(self._mesh, scale.colours(own, palette.fixed), at_points=at_points)


class _Inside:
    """The faces that the section cuts through solids."""

    def __init__(self) -> None:
        self._mesh = pv.PolyData()
        self.actor = _body_actor(self._mesh)
        self.faces: CutFaces | None = None

    def show(self, subject: Subject, scale: float) -> None:
        cloth, options, positions = (
            subject.scene.cloth,
            subject.options,
            subject.frame.drawn_positions,
        )
        owners = cloth.body[cloth.tetrahedra[:, 0]]
        self.faces = faces = options.section and cut_faces(
            options.section,
            positions,
            cloth.tetrahedra,
            ~np.isin(owners, list(options.hidden | subject.faded)),
        )
        self.actor.SetVisibility(bool(faces and len(faces.tetrahedra)))
        if not (faces and len(faces.tetrahedra)):
            return
        quads = np.arange(4 * len(faces.tetrahedra)).reshape(-1, 4)
        self._mesh.deep_copy(
            pv.PolyData.from_regular_faces(faces.mixed(positions).reshape(-1, 3), quads)
        )
        colours, unknown = subject.colour_scale, options.palette.fixed
        if colours is None:
            _paint(self._mesh, _body_colours(subject)[owners[faces.tetrahedra]], at_points=False)
        elif colours.field.element == Element.VERTEX:
            values = faces.mixed(subject.values[:, None]).ravel()
            _paint(self._mesh, colours.colours(values, unknown), at_points=True)
        else:
            is_of_solids = colours.field.element == Element.TETRAHEDRON
            values = (
                subject.values[faces.tetrahedra] if is_of_solids else np.full(len(quads), np.nan)
            )
            _paint(self._mesh, colours.colours(values, unknown), at_points=False)
        _set_look(self.actor, subject, options.palette.edge, scale, 1.0)


class _ColouredEdges:
    """The edges of a user's solver, while a channel on them is the field."""

    def __init__(self) -> None:
        self._mesh = pv.PolyData()
        self.actor = _body_actor(self._mesh)
        self.actor.PickableOff()
        self.actor.GetProperty().LightingOff()
        self.actor.GetProperty().RenderLinesAsTubesOn()  # A flat line would be half in the cloth.

    def show(self, subject: Subject, scale: float) -> None:
        colours = subject.colour_scale
        is_shown = bool(colours and colours.field.element == Element.EDGE)
        self.actor.SetVisibility(is_shown)
        if not (colours and is_shown):
            return
        ends = subject.frame.drawn_positions[subject.scene.declared.edges]
        is_drawn = subject.is_kept(ends).all(axis=1) & ~np.isnan(subject.values)
        points = ends[is_drawn].reshape(-1, 3)
        lines = pv.CellArray.from_regular_cells(np.arange(len(points)).reshape(-1, 2), deep=True)
        self._mesh.SetPoints(pv.vtk_points(points))
        self._mesh.SetLines(lines)
        unknown = subject.options.palette.fixed
        _paint(self._mesh, colours.colours(subject.values[is_drawn], unknown), at_points=False)
        self.actor.GetProperty().SetLineWidth(_EDGE_WIDTH * scale)


class BodyActors:
    """All bodies, in one renderer. Those that look alike share an actor, however many there are."""

    def __init__(self, renderer: Any) -> None:
        self._renderer, self._inside, self._edges = renderer, _Inside(), _ColouredEdges()
        self._surfaces: list[_Surface] = []
        self._grouped: object = None
        self._section: Section | None = None
        renderer.AddActor(self._inside.actor)
        renderer.AddActor(self._edges.actor)

    def show(self, subject: Subject, scale: float) -> None:
        scene, options = subject.scene, subject.options
        grouping = (scene, options.hidden, subject.faded)
        is_new, self._grouped = grouping != self._grouped, grouping
        if is_new:
            self._group(subject)
        for surface in self._surfaces:
            surface.show(subject, scale)
            if is_new or options.section != self._section:
                surface.cut(options.section)
        self._section = options.section
        self._inside.show(subject, scale)
        self._edges.show(subject, scale)

    def suit_camera(self, subject: Subject, scale: float, pixel: float, camera: Any) -> None:
        """`pixel` is in m."""
        for surface in self._surfaces:
            surface.suit_camera(subject, scale, pixel, camera)

    def pick(self, subject: Subject, x: float, y: float) -> int | None:
        """Find the vertex at a pixel. A faded body is hit only if nothing solid is behind it."""
        for faded in (False, True):
            picker = vtkCellPicker()
            picker.SetTolerance(_PICK_TOLERANCE)
            picker.PickFromListOn()
            by_actor = {each.actor: each for each in self._surfaces if each.is_faded == faded}
            for actor in (*by_actor, self._inside.actor):
                picker.AddPickList(actor)
            if not picker.Pick(x, y, 0.0, self._renderer) or (cell := picker.GetCellId()) < 0:
                continue
            positions = subject.frame.drawn_positions
            if surface := by_actor.get(picker.GetActor()):
                vertices = surface.triangles[cell]
            else:
                assert self._inside.faces
                vertices = subject.scene.cloth.tetrahedra[self._inside.faces.tetrahedra[cell]]
            distances = np.linalg.norm(positions[vertices] - picker.GetPickPosition(), axis=1)
            return int(vertices[np.lexsort((distances, ~subject.is_kept(positions[vertices])))[0]])
        return None

    def _group(self, subject: Subject) -> None:
        for surface in self._surfaces:
            for actor in surface.actors:
                self._renderer.RemoveActor(actor)
        scene, numbers = subject.scene, np.arange(len(subject.scene.bodies))
        is_shown = ~np.isin(numbers, list(subject.options.hidden))
        is_shown &= np.array([body.triangles > 0 for body in scene.bodies])
        is_faded = np.isin(numbers, list(subject.faded))
        is_fixed = np.array([body.fixed for body in scene.bodies])
        is_floor = numbers == subject.floor.body
        self._surfaces = [
            _Surface(scene, bodies, fixed=fixed, faded=faded, floor=floor)
            for floor, fixed, faded in itertools.product((True, False), repeat=3)
            if (
                bodies := is_shown & (is_floor == floor) & (is_fixed == fixed) & (is_faded == faded)
            ).any()
        ]
        for surface in self._surfaces:
            for actor in surface.actors:
                self._renderer.AddActor(actor)
