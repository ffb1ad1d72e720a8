"""Pictures of the 3D view or the whole window, at any size."""

from pathlib import Path

from PIL import Image
from PySide6.QtCore import QPoint, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QWidget,
)

from almviz.record.errors import AlmvizError
from almviz.ui.panels.viewport import Viewport
from almviz.ui.session.session import Session
from almviz.ui.widgets.caption_labels import to_qimage
from almviz.ui.widgets.controls import label, pair, size_boxes
from almviz.ui.widgets.dialogs import ask_for_file
from almviz.view.picture import save_png
from almviz.view.sizes import DEFAULT_SIZE


def window_picture(viewport: Viewport, size: tuple[int, int], backdrop: str) -> Image.Image:
    """Draw the whole window afresh, scaled to fit into `size` and centred."""
    window = viewport.window()
    scale = min(size[0] / window.width(), size[1] / window.height())
    drawn = QImage(window.size() * scale, QImage.Format.Format_RGB32)
    drawn.setDevicePixelRatio(scale)
    drawn.fill(QColor(backdrop))
    with QPainter(drawn) as painter:
        window.render(painter, QPoint())
        place = QRectF(viewport.mapTo(window, QPoint()), viewport.size())
        pixels = (viewport.size() * scale).expandedTo(QSize(1, 1))
        painter.drawImage(
            place, to_qimage(viewport.picture((pixels.width(), pixels.height()), scale))
        )
    drawn = drawn.convertToFormat(QImage.Format.Format_RGBA8888)
    content = Image.frombytes("RGBA", (drawn.width(), drawn.height()), bytes(drawn.constBits()))
    image = Image.new("RGB", size, backdrop)
    image.paste(content, ((size[0] - content.width) // 2, (size[1] - content.height) // 2))
    return image


def copy_picture(session: Session, image: Image.Image) -> None:
    QApplication.clipboard().setImage(to_qimage(image))
    session.say(f"Copied a picture of {image.width}×{image.height} px to the clipboard.")


class PictureDialog(QDialog):
    def __init__(self, session: Session, viewport: Viewport, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export picture")
        self._session, self._viewport = session, viewport
        self.content = QComboBox()
        self.content.addItems(["3D view", "Whole window"])
        self.content.activated.connect(self._match_window_shape)
        self.sides = size_boxes(DEFAULT_SIZE)
        self.remark = label(style="muted", wrap=True)

        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.copy = buttons.addButton("Copy to clipboard", QDialogButtonBox.ButtonRole.ActionRole)
        self.save = buttons.addButton("Save as PNG…", QDialogButtonBox.ButtonRole.ActionRole)
        self.copy.clicked.connect(self._copy)
        self.save.clicked.connect(self._save)
        buttons.rejected.connect(self.reject)

        form = QFormLayout(self)
        form.addRow("Picture of", self.content)
        form.addRow("Size", pair(self.sides[0], "×", self.sides[1]))
        form.addRow(self.remark)
        form.addRow(buttons)
        self.copy.setAutoDefault(False)
        self.save.setDefault(True)

    def ask(self) -> None:
        """Open the dialog. Play is paused first, so that the picture is of the frame in view."""
        self._session.player.set_playing(False)
        self.remark.setText("It carries the legend, and a caption with scene, frame and switches.")
        self.setFocus(Qt.FocusReason.OtherFocusReason)
        self.open()

    def _match_window_shape(self) -> None:
        window, (width, height) = self._viewport.window(), self.sides
        if self.content.currentIndex():
            height.setValue(round(width.value() * window.height() / window.width()))

    def _picture(self) -> Image.Image:
        size = (self.sides[0].value(), self.sides[1].value())
        if self.content.currentIndex():
            return window_picture(self._viewport, size, self._session.palette.window)
        return self._viewport.picture(size)

    def _copy(self) -> None:
        copy_picture(self._session, self._picture())
        self.accept()

    def _save(self) -> None:
        status = self._session.status
        name = f"{Path(status.scene.source).stem}-frame-{status.frame.index}.png"
        path = ask_for_file(self, "Save picture", name)
        if path is None:
            return
        try:
            save_png(self._picture(), path)
        except AlmvizError as error:
            self.remark.setText(str(error))
        else:
            self._session.say(f"Saved {path}.")
            self.accept()
