"""The stage: a plotter's actors and camera, kept in step with a frame."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PIL import Image
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkUnsignedCharArray
from vtkmodules.vtkRenderingCore import vtkCamera, vtkLight, vtkRenderer

from almviz.core.meshes.primitives import median_edge
from almviz.core.recording.bookmark import Camera
from almviz.solver.arrays import Floats
from almviz.view.actors import MarkActor, rgb
from almviz.view.camera import Preset, apply_preset, fit_clipping, half_height, orbit, projection
from almviz.view.handles import handles_of
from almviz.view.marks import LAYERS, Mark
from almviz.view.overlays import draw_marks
from almviz.view.subject import Subject
from almviz.view.surfaces import BodyActors
from almviz.view.triad import Triad

_SLACK = 0.12  # of the size of what is framed
_SHRUNK = 0.25  # of that size: the frames after an exploded one are framed again
_LARGEST_SUPERSAMPLED = 2600  # px on the longer side
_CROWDED_EDGE = 24.0  # px. On a mesh that looks finer than this, marks are thinned out.
_MARKS_APART = 20.0  # px


def _corners(points: Floats) -> tuple[Floats, Floats]:
    """Of the box around the points. numpy is far faster along lines than across them."""
    lines = np.ascontiguousarray(points.T)
    return lines.min(axis=1), lines.max(axis=1)


class Stage:
    """Draws one frame in one renderer.

    Marks are drawn over the bodies, or the contact under a cloth would be hidden.
    """

    def __init__(self, plotter: Any, renderer: Any = None) -> None:
        """Give `renderer` when several stages share the plotter's window."""
        self._window, base = plotter.render_window, renderer or plotter.renderer
        self.camera = base.camera
        self.preset: Preset | None = Preset.OBLIQUE  # None once the user has moved the camera
        self.framed: Floats | None = None  # what a preset frames, if not the frame in view
        self.subject: Subject | None = None
        self.marks: dict[Mark, Floats] = {}
        self._surfaces = BodyActors(base)
        self._actors: dict[Mark, MarkActor] = {}
        self._scale = self._edge = 1.0  # The edge is the median of what moves, m.
        self._bounds = (np.zeros(3), 1.0)  # the centre and radius of a sphere around the scene
        # A preset frames the scene again when a vertex leaves this box.
        self._in_view = (np.full(3, -np.inf), np.full(3, np.inf))

        self._window.SetNumberOfLayers(LAYERS)
        self._layers = [base]
        for layer in range(1, LAYERS):
            renderer = vtkRenderer()
            renderer.SetLayer(layer)
            renderer.SetViewport(base.GetViewport())
            renderer.InteractiveOff()
            renderer.SetUseOIT(False)
            renderer.SetActiveCamera(self.camera)
            self._window.AddRenderer(renderer)
            self._layers.append(renderer)
        light = vtkLight()
        light.SetLightTypeToCameraLight()
        light.SetPosition(0.3, 0.45, 1.0)
        base.RemoveAllLights()
        base.AddLight(light)
        self._triad = Triad()
        self._layers[-1].AddViewProp(self._triad.actor)
        self._observer = base.AddObserver("StartEvent", self._before_render)

    def close(self) -> None:
        self._layers[0].RemoveObserver(self._observer)

    def show(self, subject: Subject, scale: float = 1.0) -> None:
        """Draw the subject. `scale` multiplies the width of lines and the size of points."""
        previous, self.subject, self._scale = self.subject, subject, scale
        if previous is None or previous.scene.original is not subject.scene.original:
            self._set_scene(subject, previous)
        pulled_to = np.reshape(subject.pull.target if subject.pull else [], (-1, 3))
        low, high = _corners(
            np.r_[subject.frame.drawn_positions, subject.scene.landmarks, pulled_to]
        )
        # The grid reaches beyond the scene.
        self._bounds = (0.5 * (low + high), 1.5 * float((high - low).max()) + 10 * subject.margin)
        low, high = _corners(self.framed_points())
        has_left = ((low < self._in_view[0]) | (high > self._in_view[1])).any()
        has_shrunk = (high - low).max() < _SHRUNK * np.subtract(*self._in_view[::-1]).max()
        if self.framed is None and (has_left or has_shrunk):
            self.refit()
        self._surfaces.show(subject, scale)
        self.suit_zoom(is_new=subject is not previous)

    def suit_zoom(self, *, is_new: bool = False) -> bool:
        """Thin out and size the marks for the camera as it is. Returns whether they are others."""
        assert self.subject
        subject, pixel = self.subject, self._pixel()
        room, spacing = self._edge / pixel, 0.0
        if room < _CROWDED_EDGE:  # It changes in steps, so that marks do not flicker in a zoom.
            spacing = 2.0 ** (round(2 * math.log2(_MARKS_APART * pixel)) / 2)
        if spacing != subject.spacing:
            self.subject = subject = dataclasses.replace(subject, spacing=spacing)
            is_new = True
        if is_new:
            self.marks = draw_marks(subject)
        palette = subject.options.palette
        self._layers[0].SetBackground(*rgb(palette.ground))
        for mark in [mark for mark in self.marks if mark not in self._actors]:
            self._actors[mark] = MarkActor(mark)
            self._layers[mark.layer].AddActor(self._actors[mark].actor)
        for mark, actor in self._actors.items():
            is_plain = subject.is_crowded and mark.is_many
            actor.show(self.marks.get(mark), palette, self._scale, plain=is_plain, room=room)
        for layer in range(1, LAYERS - 1):  # Even an empty layer takes time to clear.
            self._layers[layer].SetDraw(any(mark.layer == layer for mark in self.marks))
        return is_new

    def _pixel(self) -> float:
        """How long a pixel is at the focal point, m. It is a pixel before scaling."""
        return 2.0 * half_height(self.camera) * self._scale / max(self._layers[0].GetSize()[1], 1)

    def look(self, preset: Preset) -> None:
        self.preset = preset
        self.refit()

    def refit(self, aspect: float | None = None) -> None:
        """Frame the scene again, unless the user has chosen a view."""
        if self.preset and self.subject:
            width, height = self._layers[0].GetSize()
            aspect = aspect or max(width, 1) / max(height, 1)
            points = self.framed_points() if self.framed is None else self.framed
            apply_preset(self.camera, self.preset, self.subject.scene, points, aspect)
            low, high = points.min(axis=0), points.max(axis=0)
            self._in_view = (low - _SLACK * (high - low).max(), high + _SLACK * (high - low).max())

    def saved_camera(self) -> Camera:
        camera = self.camera
        return Camera(
            position=camera.GetPosition(),
            focal_point=camera.GetFocalPoint(),
            up=camera.GetViewUp(),
            parallel=bool(camera.GetParallelProjection()),
            parallel_scale=camera.GetParallelScale(),
        )

    def restore_camera(self, saved: Camera) -> None:
        self.preset = None
        self.camera.SetPosition(*saved.position)
        self.camera.SetFocalPoint(*saved.focal_point)
        self.camera.SetViewUp(*saved.up)
        self.camera.SetParallelProjection(saved.parallel)
        self.camera.SetParallelScale(saved.parallel_scale)

    def fly(self, flight: Callable[[Any, Subject], None]) -> None:
        assert self.subject
        self.preset = None
        flight(self.camera, self.subject)

    def turn(self, around: float, over: float) -> None:
        assert self.subject
        self.preset = None
        orbit(self.camera, self.subject.scene.axes[2], around, over)

    def pick(self, x: float, y: float) -> int | None:
        """Return the vertex seen at a device pixel, which is counted from the bottom left."""
        return self._surfaces.pick(self.subject, x, y) if self.subject else None

    def projection(self, size: tuple[int, int]) -> Callable[[Floats], Floats]:
        return projection(self.camera, size)

    def unproject(self, pixel: tuple[float, float], beside: Floats) -> list[float]:
        """Return the point that is seen at a device pixel, as far from the camera as `beside`."""
        base = self._layers[0]
        base.SetWorldPoint(*beside, 1.0)
        base.WorldToDisplay()
        base.SetDisplayPoint(*pixel, base.GetDisplayPoint()[2])
        base.DisplayToWorld()
        *point, weight = base.GetWorldPoint()
        return [value / weight for value in point]

    def capture(
        self,
        size: tuple[int, int],
        scale: float,
        beside: Sequence["Stage"] = (),
        also: Callable[[], object] | None = None,
    ) -> Image.Image:
        """Render the window at any size, and leave it as it was.

        `beside` lists the other stages that share the window. `also` is called while the camera
        is as the picture has it.
        """

        def rescale(new_scale: float) -> None:
            for stage in (self, *beside):
                if stage.subject:
                    stage.show(stage.subject, new_scale)

        window, factor = self._window, 2 if max(size) <= _LARGEST_SUPERSAMPLED else 1
        width, height = factor * size[0], factor * size[1]
        old_size, old_scale, old_camera = window.GetSize(), self._scale, vtkCamera()
        old_camera.DeepCopy(self.camera)
        old_samples = window.GetMultiSamples()
        try:
            window.SetMultiSamples(0)  # reducing a larger picture smooths it instead
            window.SetSize(width, height)
            self.refit()
            rescale(factor * scale)
            window.Render()
            if also:
                also()
            pixels = vtkUnsignedCharArray()
            window.GetPixelData(0, 0, width - 1, height - 1, 1, pixels, 0)
            image = Image.fromarray(vtk_to_numpy(pixels).reshape(height, width, 3)[::-1])
        finally:
            window.SetMultiSamples(old_samples)
            window.SetSize(*old_size)
            self.camera.DeepCopy(old_camera)
            rescale(old_scale)
        return image.reduce(factor)

    def framed_points(self, pose: Floats | None = None) -> Floats:
        """What a preset frames: the bodies that are not hidden, in a pose and on their way."""
        subject = self.subject
        assert subject
        scene, positions = subject.scene, subject.frame.drawn_positions if pose is None else pose
        is_shown = ~np.isin(scene.cloth.body, list(subject.options.hidden))
        handles = handles_of(subject)
        tips = handles.centre + handles.reach * handles.axes if handles else np.empty((0, 3))
        if is_shown.all() or not is_shown.any():
            return np.r_[positions.compress(~scene.is_endless, axis=0), scene.landmarks, tips]
        if (is_shown & ~scene.is_endless).any():
            is_shown &= ~scene.is_endless
        return np.r_[positions[is_shown], scene.start[is_shown], tips]

    def _set_scene(self, subject: Subject, previous: Subject | None) -> None:
        cloth = subject.scene.cloth
        moving = cloth.triangles[cloth.moving[cloth.triangles].any(axis=1)]
        self._edge = median_edge(cloth.rest, moving) if len(moving) else math.inf
        if previous and not subject.scene.is_remake_of(previous.scene):
            self.preset = self.preset or Preset.OBLIQUE
        self.refit()

    def _before_render(self, *_: object) -> None:
        fit_clipping(self.camera, *self._bounds)
        if self.subject:
            self._surfaces.suit_camera(self.subject, self._scale, self._pixel(), self.camera)
            colour = self.subject.options.palette.muted
            self._triad.show(self.camera, colour, self._scale, self._layers[0].GetSize())
