"""Caption, legend and other images, laid over a 3D view."""

from collections.abc import Sequence

from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QLabel, QWidget

from almviz.view.plates import Placed


def to_qimage(image: Image.Image) -> QImage:
    data = image.convert("RGBA").tobytes()
    return QImage(data, image.width, image.height, QImage.Format.Format_RGBA8888).copy()


class CaptionLabels:
    def __init__(self, view: QWidget, count: int) -> None:
        """Give a `view` that has no layout, or each new image has the window laid out again."""
        self._view, self._labels = view, [QLabel(view) for _ in range(count)]
        self._images: list[Image.Image | None] = [None] * count
        for label in self._labels:
            label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def show(self, plates: Sequence[Placed]) -> None:
        ratio = self._view.devicePixelRatioF()
        for label, (image, x, y), old in zip(self._labels, plates, self._images, strict=True):
            if image is not old:
                pixmap = QPixmap.fromImage(to_qimage(image))
                pixmap.setDevicePixelRatio(ratio)
                label.setPixmap(pixmap)
                label.adjustSize()
            label.move(round(x / ratio), round(y / ratio))
        self._images = [image for image, _, _ in plates]
