"""The bases of every 3D view."""

from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QVBoxLayout, QWidget
from pyvistaqt import QtInteractor

from almviz.ui.widgets.caption_labels import CaptionLabels
from almviz.view.stage import Stage


class PlotterView(QWidget):
    """A plotter with images laid over it. A subclass filters its events, once it is ready to."""

    def __init__(self, images: int, **for_plotter: Any) -> None:
        super().__init__()
        self.plotter = QtInteractor(self, auto_update=False, **for_plotter)
        self.plotter.setAcceptDrops(False)  # The window opens dropped files.
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.plotter)
        self._labels = CaptionLabels(self.plotter, images)

    def shut_down(self) -> None:
        self.plotter.removeEventFilter(self)
        self.plotter.close()

    def _device_size(self) -> tuple[int, int]:
        ratio, size = self.devicePixelRatioF(), self.plotter.size()
        return round(ratio * size.width()), round(ratio * size.height())


class StageView(PlotterView):
    """One stage, under its caption, legend, colour bar and callouts."""

    def __init__(self, multi_samples: int) -> None:
        super().__init__(4, multi_samples=multi_samples)
        self.stage = Stage(self.plotter)
        # Callouts follow the camera. It changes many times in one move, so they wait their turn.
        self._camera_moved = QTimer(self, singleShot=True, interval=0)
        self._camera_moved.timeout.connect(self._follow_camera)
        self._observer = self.stage.camera.AddObserver("ModifiedEvent", self._note_camera)

    def shut_down(self) -> None:
        self.stage.camera.RemoveObserver(self._observer)
        self._camera_moved.stop()
        self.stage.close()
        super().shut_down()

    def _refit(self) -> None:
        self.stage.refit(self.plotter.width() / max(self.plotter.height(), 1))

    def _note_camera(self, *_: object) -> None:
        self._camera_moved.start()

    def _follow_camera(self) -> None:
        if self.stage.subject and self.stage.suit_zoom():
            self._place_plates()
            self.plotter.render()
        else:
            self._place_callouts()

    def _place_plates(self) -> None:
        raise NotImplementedError

    def _place_callouts(self) -> None:
        raise NotImplementedError
