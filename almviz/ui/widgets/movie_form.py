"""The dialog that asks which frames a movie has, how fast they play, and at what size."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QSpinBox, QWidget

from almviz.ui.widgets.controls import label, pair, size_boxes
from almviz.ui.widgets.dialogs import save_as
from almviz.view.movie import GIF, MOVIE_SIZES, VIDEO

_SPEEDS = {"Real time": 1.0, "Half speed": 0.5, "A quarter": 0.25, "A tenth": 0.1, "Twice": 2.0}


class MovieChoice(NamedTuple):
    first: int
    last: int
    speed: float = 1.0
    size: tuple[int, int] = MOVIE_SIZES[VIDEO]


class MovieForm(QDialog):
    def __init__(self, parent: QWidget, save: Callable[[Path, MovieChoice], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export a video")
        self._owner, self._save, self._name = parent, save, ""
        self.first, self.last, self.speed = QSpinBox(), QSpinBox(), QComboBox()
        self.first.valueChanged.connect(self.last.setMinimum)
        self.speed.addItems(list(_SPEEDS))
        self.sides = size_boxes(MOVIE_SIZES[VIDEO])
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.go = buttons.addButton("Save as…", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._ask_where)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        form.addRow("Frames", pair(self.first, "to", self.last))
        form.addRow("Speed", self.speed)
        form.addRow("Size", pair(self.sides[0], "×", self.sides[1]))
        text = f"It has the present camera, with legend and caption. A name in {GIF} gives a GIF."
        form.addRow(label(text, "muted", wrap=True))
        form.addRow(buttons)
        self.go.setDefault(True)

    def ask(self, name: str, last: int) -> None:
        """A range that the user has chosen stays, as long as the run is the same."""
        if (name, last) != (self._name, self.last.maximum()):
            for box, value in ((self.first, 0), (self.last, last)):
                box.setMaximum(last)
                box.setValue(value)
        self._name = name
        self.open()

    def _ask_where(self) -> None:
        self.accept()
        size, speed = (self.sides[0].value(), self.sides[1].value()), self.speed.currentText()
        choice = MovieChoice(self.first.value(), self.last.value(), _SPEEDS[speed], size)
        title, name = self.windowTitle(), self._name + VIDEO
        save_as(self._owner, title, name, lambda path: self._save(path, choice), also=[GIF])
