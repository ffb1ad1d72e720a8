"""The 3D view, with its caption and legend, and picking."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image
from PySide6.QtCore import QEvent, QObject, QSize, Qt, QTimer
from PySide6.QtGui import QGuiApplication, QShowEvent

from almviz.core.recording.bookmark import Bookmark, Camera
from almviz.core.why.finding import Finding
from almviz.solver.arrays import Floats
from almviz.ui.panels.plotter_view import StageView
from almviz.ui.panels.pointer import Pointer
from almviz.ui.session.building import Builder
from almviz.ui.session.session import Session
from almviz.view.camera import Preset
from almviz.view.fault import show_finding
from almviz.view.flights import fly_to_row, fly_to_selection
from almviz.view.picture import callout_sheet, plates, take_picture
from almviz.view.plates import Placed
from almviz.view.row_figure import row_figure
from almviz.view.sizes import REPORT_SIZE
from almviz.view.subject import Subject

_LEGIBLE = 0.3  # of the view's height, that a chosen row must span
_ROOMY = 340  # px of height below which the caption and legend shrink
_SAMPLES = 4  # for each pixel, to smooth edges
_NO_PATHS: dict[int, Floats] = {}
_SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")


class Viewport(StageView):
    def __init__(self, session: Session, builder: Builder) -> None:
        super().__init__(multi_samples=0)
        self._session = session
        self.pointer = Pointer(session, builder, self.plotter, self.stage)
        self.plotter.installEventFilter(self)
        self.setFocusProxy(self.plotter)
        if QGuiApplication.platformName() == "xcb":  # The other platforms are not tested with it.
            # With a surface of its own, a new frame does not send all the window through OpenGL.
            self.setAttribute(Qt.WidgetAttribute.WA_DontCreateNativeAncestors)
            self.setAttribute(Qt.WidgetAttribute.WA_NativeWindow)

        self.plates: list[Placed] = []  # the caption, the legend and the colour bar
        self._driver, self._is_painted = "", False
        self.plotter.frameSwapped.connect(self._note_paint, Qt.ConnectionType.SingleShotConnection)
        self._before_row: tuple[Camera, Preset | None] | None = None
        self._bookmark: Bookmark | None = None
        session.changed.connect(self.refresh)
        session.flight_wanted.connect(self.fly)
        session.row_chosen.connect(self._fly_to_chosen_row)

    def minimumSizeHint(self) -> QSize:
        return QSize(280, 200)

    def showEvent(self, event: QShowEvent) -> None:
        if self.testAttribute(Qt.WidgetAttribute.WA_NativeWindow):
            self.window().windowHandle().installEventFilter(self)

    def shut_down(self) -> None:
        self._session.changed.disconnect(self.refresh)
        self.pointer.takes(QEvent(QEvent.Type.Leave))
        super().shut_down()

    def refresh(self) -> None:
        status, options, subject = self._session.status, self._session.options, self.stage.subject
        # Multisampling doubles the cost of a frame on software GL, so there it waits for a pause.
        # The first paint has none either, which readies the shaders that playing needs.
        is_rough = not self._is_painted or (status.playing and self._is_software())
        samples = 0 if is_rough else _SAMPLES
        window = self.plotter.render_window
        if options.row is None:
            self._before_row = None
        frame = self._session.preview or status.frame
        paths = status.traces.paths if status.traces else _NO_PATHS
        is_stale = not (
            subject
            and subject.frame is frame
            and subject.ghosts is status.ghosts
            and subject.placed_planes is status.placed_planes
            and subject.notes == status.notes
            and subject.options == options
            and subject.upcoming == status.inputs
            and subject.paths is paths
        )
        if is_stale:
            subject = Subject(
                status.scene,
                frame,
                options,
                status.ghosts,
                status.placed_planes,
                status.notes,
                status.inputs,
                paths,
            )
            self.pointer.look_again()
            self.stage.show(subject, self.devicePixelRatioF())
        if status.bookmark is not self._bookmark:
            self._bookmark = status.bookmark
            if status.bookmark and status.bookmark.camera:
                self.stage.restore_camera(status.bookmark.camera)
        if is_stale or samples != window.GetMultiSamples():
            window.SetMultiSamples(samples)
            self.plotter.render()
        self._place_plates()

    def look(self, preset: Preset) -> None:
        self.stage.look(preset)
        self.plotter.render()

    def fly(self, flight: Callable[[Any, Subject], None]) -> None:
        if self._session.options.row is not None and not self._before_row:
            self._before_row = self.stage.saved_camera(), self.stage.preset
        self.stage.fly(flight)
        self.plotter.render()

    def come_back_from_row(self) -> None:
        """Put the camera where it was before it flew to a row."""
        if self._before_row:
            camera, preset = self._before_row
            self.stage.restore_camera(camera)
            self.stage.preset = preset
            self.plotter.render()

    def fly_to_selection(self) -> None:
        if self._session.options.vertex is None:
            self._session.say("Click a vertex first. F then flies to it.")
        else:
            self.fly(fly_to_selection)

    def see_row_edge_on(self) -> None:
        if self.stage.subject and row_figure(self.stage.subject):
            self._session.view(element=None)
            self.fly(functools.partial(fly_to_row, is_edge_on=True))
        else:
            self._session.say("Choose a row first. E then turns the camera to see it edge-on.")

    def picture(self, size: tuple[int, int], scale: float | None = None) -> Image.Image:
        """Draw the view afresh. With `scale` it is as the window has it, with the short caption."""
        try:
            return take_picture(self.stage, self._session.status, size, scale, is_short=bool(scale))
        finally:
            self.plotter.render()

    def picture_of(self, finding: Finding) -> Image.Image:
        """Draw a finding for a report, and then put the view back as it was."""
        stage, subject = self.stage, self.stage.subject
        camera, preset = stage.saved_camera(), stage.preset
        assert subject
        try:
            show_finding(stage, finding)
            return take_picture(stage, finding, REPORT_SIZE)
        finally:
            stage.framed = None
            stage.show(subject, self.devicePixelRatioF())
            stage.restore_camera(camera)
            stage.preset = preset
            self.plotter.render()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched.isWindowType():
            # Around a view with its own surface, Qt does not repaint what a menu has uncovered.
            if event.type() == QEvent.Type.Expose:
                self.window().update()
            return False
        if event.type() in (QEvent.Type.Resize, QEvent.Type.DevicePixelRatioChange):
            self._fit()
        return self.pointer.takes(event)

    def _fly_to_chosen_row(self) -> None:
        """A row that can be read where it is leaves the camera alone."""
        subject, size = self.stage.subject, (self.plotter.width(), self.plotter.height())
        if subject and (figure := row_figure(subject)):
            seen = self.stage.projection(size)(figure.points)
            is_in_view = ((seen > 0) & (seen < size)).all()
            if not is_in_view or np.ptp(seen, axis=0).max() < _LEGIBLE * size[1]:
                self.fly(fly_to_row)

    def _note_paint(self) -> None:
        self._is_painted = True
        QTimer.singleShot(0, self._session, self._session.announce)

    def _fit(self) -> None:
        if self.stage.subject:
            self.stage.show(self.stage.subject, self.devicePixelRatioF())
            self._refit()
            self._place_plates()

    def _is_software(self) -> bool:
        if not self._driver:
            report = self.plotter.render_window.ReportCapabilities()
            self._driver = report.casefold().partition("extensions")[0]
        return any(name in self._driver for name in _SOFTWARE_RENDERERS)

    def _pixels(self) -> tuple[tuple[int, int], float]:
        """The view's size in device pixels, and the scale of its text."""
        shrunk = min(max(self.plotter.height() / _ROOMY, 0.8), 1.0)
        return self._device_size(), shrunk * self.devicePixelRatioF()

    def _place_plates(self) -> None:
        self.plates = plates(self.stage, self._session.status, *self._pixels(), is_short=True)
        self._place_callouts()

    def _place_callouts(self) -> None:
        if self.stage.subject:
            self._labels.show(
                [*self.plates, callout_sheet(self.stage, self.plates, *self._pixels())]
            )
