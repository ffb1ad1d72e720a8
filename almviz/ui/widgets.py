"""Small widgets that the panels share."""

import html
from collections.abc import Callable, Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QWheelEvent
from PySide6.QtWidgets import QComboBox, QLabel, QScrollArea, QToolButton, QWidget


def label(text: str = "", style: str = "", *, wrap: bool = False) -> QLabel:
    """Always plain text: it may hold a scene's words. `style` is a name in the style sheet."""
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setObjectName(style)
    widget.setWordWrap(wrap)
    return widget


def placeholder(text: str = "") -> QLabel:
    """The line that says how to fill an empty panel."""
    widget = label(text, "muted", wrap=True)
    widget.setAlignment(Qt.AlignmentFlag.AlignCenter)
    widget.setMargin(16)
    return widget


def tooltip(*paragraphs: str) -> str:
    """Qt wraps a tooltip only if it is rich text."""
    return "".join(f"<p>{html.escape(text)}</p>" for text in paragraphs if text)


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Set a property that the style sheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().polish(widget)


def button(action: QAction) -> QToolButton:
    widget = QToolButton()
    widget.setDefaultAction(action)
    widget.setObjectName("framed")
    return widget


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return area


class Choices(QComboBox):
    """Reports only what the user picks, and leaves the wheel to the panel that scrolls it."""

    def __init__(self, options: Iterable[str], picked: Callable[[str], object], text: str) -> None:
        super().__init__()
        self.addItems(list(options))
        self.setToolTip(text)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.textActivated.connect(picked)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def show_choice(self, text: str) -> None:
        if not self.view().isVisible():  # else the user is choosing
            self.setCurrentText(text)
