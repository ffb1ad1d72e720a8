"""Small widgets that the panels share."""

import html
from collections.abc import Callable, Iterable, Sequence

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QAction, QGuiApplication, QKeyEvent, QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLineEdit,
    QListWidget,
    QScrollArea,
    QSpinBox,
    QSplitter,
    QToolButton,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from almviz.ui.widgets.theme import icon
from almviz.view.sizes import LARGEST_SIDE, SMALLEST_SIDE


def label(text: str = "", style: str = "", *, wrap: bool = False) -> QLabel:
    """Make a label. It is always plain text, as it may hold words from a scene file.

    `style` is a name in the style sheet.
    """
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setObjectName(style)
    widget.setWordWrap(wrap)
    return widget


class SteadyLabel(QLabel):
    """Plain text that changes with each frame.

    Its size is fixed between changes of length, or Qt would lay out the whole window each time.
    """

    def __init__(self, style: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setObjectName(style)

    def show_text(self, text: str, *, may_shrink: bool) -> None:
        self.setText(text)
        if may_shrink:
            self.setMinimumSize(0, 0)
        self.setFixedSize(self.sizeHint())  # The hint is never under the least size.


def placeholder(text: str = "") -> QLabel:
    """Make the label that says how to fill an empty panel."""
    widget = label(text, "muted", wrap=True)
    widget.setAlignment(Qt.AlignmentFlag.AlignCenter)
    widget.setMargin(16)
    return widget


def tooltip(*paragraphs: str) -> str:
    """Join paragraphs as rich text, because Qt wraps a tooltip only if it is rich text."""
    return "".join(f"<p>{html.escape(text)}</p>" for text in paragraphs if text)


def without_mnemonic(text: str) -> str:
    """A menu or a button takes & to mark the next letter, and && for the sign itself."""
    return text.replace("&", "&&")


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


def text_button(text: str, explanation: str, clicked: Callable[[], object]) -> QToolButton:
    widget = QToolButton()
    widget.setText(text)
    widget.setToolTip(tooltip(explanation))
    widget.setObjectName("framed")
    widget.clicked.connect(lambda: clicked())
    return widget


def size_boxes(size: tuple[int, int]) -> list[QSpinBox]:
    """For the width and the height of a picture."""
    boxes = [QSpinBox(minimum=SMALLEST_SIDE, maximum=LARGEST_SIDE, suffix=" px") for _ in size]
    for box, side, name in zip(boxes, size, ("Width", "Height"), strict=True):
        box.setValue(side)
        box.setToolTip(name)
    return boxes


def pair(first: QWidget, word: str, second: QWidget) -> QHBoxLayout:
    line = QHBoxLayout()
    line.addWidget(first, 1)
    line.addWidget(label(word))
    line.addWidget(second, 1)
    return line


def scrolling(content: QWidget, least_width: int) -> QScrollArea:
    area = QScrollArea()
    area.setMinimumWidth(least_width)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return area


def split(orientation: Qt.Orientation, shares: dict[QWidget, int]) -> QSplitter:
    splitter = QSplitter(orientation, childrenCollapsible=False)
    for widget in shares:
        splitter.addWidget(widget)
    splitter.setSizes([100 * share for share in shares.values()])
    return splitter


class Choices(QComboBox):
    """A drop-down list that reports only what the user picks, and ignores the mouse wheel.

    The wheel is left to the panel around it, which may scroll.
    """

    def __init__(self, options: Iterable[str], picked: Callable[[str], object], text: str) -> None:
        super().__init__()
        self.addItems(list(options))
        self.setToolTip(text)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.textActivated.connect(picked)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def show_options(self, texts: Sequence[str]) -> bool:
        """Offer these, and keep the choice if it is among them. Returns whether they are new."""
        if [*map(self.itemText, range(self.count()))] == list(texts):
            return False
        place, chosen = self.currentIndex(), self.currentText()
        self.clear()
        self.addItems(list(texts))
        self.setCurrentIndex(
            place if chosen and self.itemText(place) == chosen else max(self.findText(chosen), 0)
        )
        return True

    def show_choice(self, text: str) -> None:
        if not self.view().isVisible():  # else the user is choosing
            if self.findText(text) < 0:
                self.addItem(text)
            self.setCurrentText(text)


class TextField(QLineEdit):
    """A text field that submits on Enter, when it loses focus, or before any command runs."""

    finished = Signal(str)

    def __init__(self, *, takes_spaces: bool = False) -> None:
        super().__init__()
        self._takes_spaces, self._shown = takes_spaces, ""
        self.editingFinished.connect(self._submit)
        self.returnPressed.connect(self.finish)

    def show_text(self, text: str) -> None:
        self._shown = text
        if not self.isModified() and self.text() != text:
            self.setText(text)

    def finish(self) -> None:
        """Submit the text, and give the keyboard focus back to the window."""
        self._submit()
        self.clearFocus()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            if event.key() == Qt.Key.Key_Space and not self._takes_spaces:
                return False  # Space is left to the window, where it plays or pauses
            if event.key() == Qt.Key.Key_Escape:
                self.setText(self._shown)
                self.clearFocus()
                event.accept()
                return True
        return super().event(event)

    def _submit(self) -> None:
        if self.isModified():
            self.setModified(False)
            self.finished.emit(self.text().strip())


class NamedValues(QLabel):
    """A card with a line for each of a user's channels or parameters. It hides if empty."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.RichText, wordWrap=True, margin=5)
        self.setObjectName("card")
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setMinimumWidth(1)
        self.values: dict[str, str] = {}
        self.hide()

    def show_values(self, values: dict[str, str]) -> None:
        if values == self.values:
            return
        self.values = values
        # A long name may break after an underscore, or it would push its value out of sight.
        names = {name: html.escape(name).replace("_", "_\N{ZERO WIDTH SPACE}") for name in values}
        lines = (
            f'<tr><td>{names[name]}</td><td align="right">{html.escape(text)}</td></tr>'
            for name, text in values.items()
        )
        self.setText(f'<table width="100%" cellspacing="3">{"".join(lines)}</table>')
        self.setVisible(bool(values))


class Listing(QTreeWidget):
    """A flat table of plain text, which is refilled only when its lines change."""

    def __init__(self, headings: dict[str, str], picked: Callable[[int], object]) -> None:
        """`headings` has each column's tooltip; `picked` gets the number of a clicked line."""
        super().__init__()
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setFrameShape(QTreeWidget.Shape.NoFrame)
        self.setHeaderLabels(list(headings))
        for column, text in enumerate(headings.values()):
            self.headerItem().setToolTip(column, tooltip(text))
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.lines: list[tuple[str, ...]] = []
        for signal in (self.clicked, self.activated):
            signal.connect(lambda index: picked(index.row()))

    def show_lines(self, lines: Sequence[tuple[str, ...]]) -> None:
        for number, line in enumerate(lines):
            if number >= len(self.lines):
                self.addTopLevelItem(QTreeWidgetItem())
            if [line] != self.lines[number : number + 1] and (item := self.topLevelItem(number)):
                for column, text in enumerate(line):
                    item.setText(column, text)
                    item.setToolTip(column, tooltip(text))
        for number in reversed(range(len(lines), len(self.lines))):
            self.takeTopLevelItem(number)
        self.lines = list(lines)


class Paragraphs(QListWidget):
    """A list of texts that wrap, so that none is cut off. Each has a dot of some colour."""

    def __init__(self, picked: Callable[[int], object]) -> None:
        super().__init__()
        self.setWordWrap(True)
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.setFrameShape(QListWidget.Shape.NoFrame)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSpacing(2)
        self.setIconSize(QSize(9, 9))
        self.lines: list[tuple[str, str]] = []
        for signal in (self.clicked, self.activated):
            signal.connect(lambda index: picked(index.row()))

    def show_lines(self, lines: Sequence[tuple[str, str]]) -> None:
        """Each line is a text and a colour."""
        for number, (text, colour) in enumerate(lines):
            if number >= len(self.lines):
                self.addItem("")
            if [(text, colour)] != self.lines[number : number + 1]:
                self.item(number).setText(text)
                self.item(number).setIcon(icon("dot", colour))
        for number in reversed(range(len(lines), len(self.lines))):
            self.takeItem(number)
        self.lines = list(lines)


def fit_to_screen(window: QWidget, size: QSize) -> None:
    window.resize(size.boundedTo(QGuiApplication.primaryScreen().availableSize()))
    if window.size() != size:  # the screen is small, and the title bar needs room too
        window.setWindowState(Qt.WindowState.WindowMaximized)
