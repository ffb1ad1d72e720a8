"""Small questions and messages."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QWidget

from almviz.core.units import MEGABYTE
from almviz.ui.preferences import Preferences

_MOST_MEGABYTES = 1_000_000


def _message(parent: QWidget, title: str, text: str) -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.Warning, title, text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


def show_error(parent: QWidget, title: str, message: str) -> None:
    _message(parent, title, message).open()


def confirm(parent: QWidget, title: str, question: str) -> bool:
    box, buttons = _message(parent, title, question), QMessageBox.StandardButton
    box.setStandardButtons(buttons.Yes | buttons.Cancel)
    return box.exec() == buttons.Yes


def ask_for_budget(
    parent: QWidget, preferences: Preferences, name: str, question: str, default: int
) -> int:
    """Lets the user change a stored budget. Returns it, in bytes."""
    now = min(preferences.megabytes(name, default) // MEGABYTE, _MOST_MEGABYTES)
    megabytes, accepted = QInputDialog.getInt(parent, "Budget", question, now, 0, _MOST_MEGABYTES)
    if accepted:
        preferences.save_megabytes(name, megabytes)
    return preferences.megabytes(name, default)


def ask_for_file(parent: QWidget, title: str, name: str, kind: str) -> Path | None:
    """Where to save. The dialog adds `name`'s suffix itself, so it can ask before replacing."""
    suffix = Path(name).suffix
    dialog = QFileDialog(parent, title, filter=f"{kind} (*{suffix} *{suffix.upper()})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(name)
    chosen = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return chosen
