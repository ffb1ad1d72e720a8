"""The buttons that stand beside a problem or a breakpoint."""

from collections.abc import Callable

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QMenu,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from almviz.ui.widgets.controls import text_button

WHY_HELP = "Try one switch at a time, to find what changes this."
_Index = QModelIndex | QPersistentModelIndex
_ROOM = 50  # px


def why_button(clicked: Callable[[], object]) -> QToolButton:
    button = text_button("Why?", WHY_HELP, clicked)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    button.setStyleSheet("padding: 0")
    button.setMaximumWidth(_ROOM)
    return button


def shrink_button(cut: Callable[[], object], reduce: Callable[[], object]) -> QToolButton:
    button = text_button("Shrink", "Make a small case of this problem, to send.", lambda: None)
    menu = QMenu(button)
    menu.addAction("Cut a recording around it…", cut)
    menu.addAction("Reduce it to a small scene that fails…", reduce)
    button.setMenu(menu)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    button.setStyleSheet("QToolButton { padding: 0 } QToolButton::menu-indicator { image: none }")
    return button


def stacked(*buttons: QToolButton) -> QWidget:
    column = QVBoxLayout(widget := QWidget())
    column.setContentsMargins(0, 0, 0, 0)
    column.setSpacing(1)
    for button in buttons:
        button.setFixedWidth(_ROOM)
        column.addWidget(button)
    return widget


class ButtonBeside(QStyledItemDelegate):
    """It keeps the right edge of a list's items free of text, and puts their widgets there."""

    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        size, view = super().sizeHint(self._narrowed(option), index), self.parent()
        buttons = view.indexWidget(index) if isinstance(view, QAbstractItemView) else None
        return size.expandedTo(buttons.sizeHint()) if buttons else size

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        super().paint(painter, self._narrowed(option), index)

    def updateEditorGeometry(
        self, editor: QWidget, option: QStyleOptionViewItem, index: _Index
    ) -> None:
        size, cell = editor.sizeHint(), option.rect
        editor.setGeometry(cell.right() - size.width() - 2, cell.top(), size.width(), size.height())

    @staticmethod
    def _narrowed(option: QStyleOptionViewItem) -> QStyleOptionViewItem:
        narrow = QStyleOptionViewItem(option)
        narrow.rect = option.rect.adjusted(0, 0, -_ROOM, 0)
        return narrow
