"""The frame in which a symptom first shows, in 3D."""

from PIL import Image
from PySide6.QtCore import QEvent, QObject

from almviz.core.why.finding import Finding
from almviz.ui.panels.plotter_view import StageView
from almviz.ui.panels.pointer import Orbit
from almviz.view.fault import show_finding
from almviz.view.picture import callout_sheet, plates, take_picture
from almviz.view.sizes import REPORT_SIZE

_TEXT_SCALE = 0.85


class FaultView(StageView):
    def __init__(self, finding: Finding, theme: str) -> None:
        super().__init__(multi_samples=4)
        self._finding, self._orbit = finding, Orbit(self.plotter, self.stage)
        self._theme = theme
        self.setMinimumSize(320, 220)
        show_finding(self.stage, finding, theme, self.devicePixelRatioF())
        self.plotter.installEventFilter(self)

    def picture(self, finding: Finding) -> Image.Image:
        """Another finding is seen through the present camera, and the view is then as it was."""
        camera = self.plotter.camera_position

        def show(shown: Finding) -> None:
            if finding is not self._finding:
                show_finding(self.stage, shown, self._theme, self.devicePixelRatioF())
                self.plotter.camera_position = camera
                self._refit()

        try:
            show(finding)
            return take_picture(self.stage, finding, REPORT_SIZE)
        finally:
            show(self._finding)
            self.plotter.render()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._refit()
            self._camera_moved.start()
        return self._orbit.takes_alone(event)

    def _place_plates(self) -> None:
        self._place_callouts()

    def _place_callouts(self) -> None:
        size, scale = self._device_size(), _TEXT_SCALE * self.devicePixelRatioF()
        placed = plates(self.stage, self._finding, size, scale, is_short=True)
        self._labels.show([*placed, callout_sheet(self.stage, placed, size, scale)])
