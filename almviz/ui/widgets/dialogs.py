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


def ask_to_open(
    parent: QWidget, title: str, kind: str, suffixes: Sequence[str], near: str = ""
) -> str:
    """It begins in the folder `near`, or else where the last file was opened."""
    patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in suffixes)
    kinds, preferences = f"{kind} ({patterns});;All files (*)", Preferences.current
    hidden = QFileDialog.Option.HideNameFilterDetails  # They are too many to read.
    folder = near or preferences.folder("open")
    if path := QFileDialog.getOpenFileName(parent, title, folder, kinds, options=hidden)[0]:
        preferences.save_folder("open", Path(path).parent)
    return path


def ask_for_file(parent: QWidget, title: str, name: str, also: Sequence[str] = ()) -> Path | None:
    """Ask where to save, until the name has `name`'s suffix or one of `also`.

    The dialog adds a suffix that is left out, so it can ask before replacing.
    """
    suffixes, preferences = list(dict.fromkeys([Path(name).suffix, *also])), Preferences.current
    kinds = [f"{suffix[1:].upper()} files (*{suffix} *{suffix.upper()})" for suffix in suffixes]
    dialog = QFileDialog(parent, title, preferences.folder("save"), ";;".join(kinds))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffixes[0])
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(suffixes[kinds.index(kind)]))
    dialog.selectFile(name)
    try:
        while dialog.exec():
            if (path := Path(dialog.selectedFiles()[0])).suffix.casefold() in suffixes:
                preferences.save_folder("save", path.parent)
                return path
            message_box(parent, title, f"The name must end in {' or '.join(suffixes)}.").exec()
        return None
    finally:
        dialog.deleteLater()


def save_as(
    parent: QWidget,
    title: str,
    name: str,
    write: Callable[[Path], object],
    also: Sequence[str] = (),
) -> None:
    """Ask where to save, and call `write` with that path. An error is shown in a message box."""
    if path := ask_for_file(parent, title, name, also):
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
