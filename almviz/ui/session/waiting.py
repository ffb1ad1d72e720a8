"""A dialog that stands for long work on the solver's thread, and can stop it."""

from typing import Self

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressDialog, QWidget

from almviz.ui.session.session import Session

_SHOWN_AFTER_MS, _LOOK_AGAIN_MS, _STEPS = 300, 100, 1000


class Waiting:
    """Use it in a `with` block. The solver's thread may call `note_share` and set `text`."""

    def __init__(self, session: Session, parent: QWidget, text: str, stop: str = "Cancel") -> None:
        self.text, self._share = text, -1.0
        self.dialog = dialog = QProgressDialog(text, stop, 0, 0, parent)
        dialog.setWindowTitle("almviz")
        dialog.setWindowModality(Qt.WindowModality.WindowModal)
        dialog.setMinimumWidth(380)
        dialog.setAutoReset(False)
        dialog.canceled.connect(lambda: session.player.set_playing(False))
        self._timer = QTimer(dialog, interval=_LOOK_AGAIN_MS)
        self._timer.timeout.connect(self._refresh)

    def note_share(self, share: float) -> None:
        self._share = share

    def __enter__(self) -> Self:
        self.dialog.setMinimumDuration(_SHOWN_AFTER_MS)
        self.dialog.setValue(0)
        self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.stop()
        self.dialog.reset()
        self.dialog.deleteLater()

    def _refresh(self) -> None:
        self.dialog.setLabelText(self.text)
        if self._share >= 0.0 and not self.dialog.wasCanceled():
            self.dialog.setMaximum(_STEPS)
            self.dialog.setValue(round(_STEPS * min(self._share, 1.0)))
