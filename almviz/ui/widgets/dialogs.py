"""Small questions and messages."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QProgressDialog, QWidget

from almviz.core.base.number_text import MEGABYTE
from almviz.record.errors import AlmvizError, RunError
from almviz.ui.widgets.preferences import Preferences

Item = TypeVar("Item")
_MOST_MEGABYTES = 1_000_000


def message_box(
    parent: QWidget, title: str, text: str, icon: QMessageBox.Icon = QMessageBox.Icon.Warning
) -> QMessageBox:
    box = QMessageBox(icon, title, text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


def show_error(parent: QWidget, title: str, message: str) -> None:
    message_box(parent, title, message).open()


def confirm(parent: QWidget, title: str, question: str) -> bool:
    box, buttons = message_box(parent, title, question), QMessageBox.StandardButton
    box.setStandardButtons(buttons.Yes | buttons.Cancel)
    return box.exec() == buttons.Yes


def ask_for_budget(
    parent: QWidget, preferences: Preferences, name: str, question: str, default: int
) -> int:
    """Let the user change a stored memory budget, and return it in bytes."""
    now = min(preferences.megabytes(name, default) // MEGABYTE, _MOST_MEGABYTES)
    megabytes, accepted = QInputDialog.getInt(parent, "Budget", question, now, 0, _MOST_MEGABYTES)
    if accepted:
        preferences.save_megabytes(name, megabytes)
    return preferences.megabytes(name, default)


def ask_for_notes(parent: QWidget, so_far: str) -> str | None:
    question = "Your notes, for the top of the page"
    notes, accepted = QInputDialog.getMultiLineText(parent, "Report", question, so_far)
    return notes if accepted else None


def choose(parent: QWidget, title: str, question: str, items: list[str]) -> str | None:
    item, accepted = QInputDialog.getItem(parent, title, question, items, editable=False)
    return item if accepted else None


def ask_for_file(parent: QWidget, title: str, name: str, kind: str) -> Path | None:
    """Ask where to save. The dialog adds `name`'s suffix itself, so it can ask before replacing."""
    suffix = Path(name).suffix
    dialog = QFileDialog(parent, title, filter=f"{kind} (*{suffix} *{suffix.upper()})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(name)
    chosen = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return chosen


def save_as(parent: QWidget, title: str, name: str, write: Callable[[Path], object]) -> None:
    """Ask where to save, and call `write` with that path. An error is shown in a message box."""
    if path := ask_for_file(parent, title, name, f"{Path(name).suffix[1:].upper()} files"):
        try:
            write(path)
        except AlmvizError as error:
            show_error(parent, title, str(error))


def with_progress(parent: QWidget, text: str, items: Sequence[Item]) -> Iterator[Item]:
    """Yield the items while a progress dialog keeps the window alive. Cancel raises RunError."""
    dialog = QProgressDialog(text, "Cancel", 0, len(items), parent)
    dialog.setWindowModality(Qt.WindowModality.WindowModal)
    dialog.setMinimumDuration(0)
    try:
        for done, item in enumerate(items):
            dialog.setValue(done)
            if dialog.wasCanceled():
                raise RunError("Cancelled. Nothing was written.")
            yield item
    finally:
        dialog.close()
        dialog.deleteLater()
