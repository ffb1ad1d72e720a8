"""Finding any command, panel or switch by typing a part of its name."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QDialog, QLineEdit, QMainWindow, QMenu, QVBoxLayout

from almviz.solver.settings.switches import SWITCHES
from almviz.ui.panels.docks import Docks
from almviz.ui.widgets.controls import Listing
from almviz.ui.widgets.key_names import key_name

_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class Command(NamedTuple):
    text: str
    place: str
    keys: str
    perform: Callable[[], object]
    about: str = ""  # more words by which it is found
    is_enabled: bool = True


def _plain(text: str) -> str:
    return "&".join(part.replace("&", "") for part in text.split("&&"))


def commands_in(menu: QMenu, place: str) -> Iterator[Command]:
    """Those of its submenus too."""
    menu.aboutToShow.emit()  # Some menus are only filled then.
    for action in menu.actions():
        if isinstance(inner := action.menu(), QMenu):
            yield from commands_in(inner, f"{place} > {_plain(action.text())}")
        elif not action.isSeparator():
            keys = key_name(action.shortcut())
            yield Command(
                _plain(action.text()),
                place,
                keys,
                action.trigger,
                action.iconText(),
                action.isEnabled(),
            )


def menus_of(window: QMainWindow) -> Iterator[tuple[QMenu, str]]:
    for title in window.menuBar().actions():
        if isinstance(menu := title.menu(), QMenu):
            yield menu, _plain(title.text())


class SearchDialog(QDialog):
    def __init__(self, window: QMainWindow, docks: Docks) -> None:
        super().__init__(window)
        self.setWindowTitle("Find a command")
        self._window, self._docks = window, docks
        self._commands: list[Command] = []
        self.found: list[Command] = []
        self.field = QLineEdit(placeholderText="A command, a panel or a switch")
        self.field.textChanged.connect(self._search)
        self.field.returnPressed.connect(lambda: self._perform(self.listing.currentIndex().row()))
        self.field.installEventFilter(self)
        self.listing: Listing = Listing(
            {"Command": "", "Keys": "", "Where it is": ""}, self._perform
        )
        self.listing.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        layout = QVBoxLayout(self)
        layout.addWidget(self.field)
        layout.addWidget(self.listing)
        self.resize(720, 380)

    def ask(self) -> None:
        self._commands = [
            c for pair in menus_of(self._window) for c in commands_in(*pair) if c.is_enabled
        ]
        self._commands += [
            Command(name, "Switches", "", functools.partial(self._go_to_switch, name), switch.help)
            for name, switch in SWITCHES.items()
        ]
        self.field.clear()
        self._search("")
        self.open()
        self.activateWindow()
        self.field.setFocus()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() in _LIST_KEYS:
            return QCoreApplication.sendEvent(self.listing, event)
        return False

    def _search(self, text: str) -> None:
        """Every word must be there. Those with more of them in their own name come first."""
        words = text.casefold().split()

        def count(text: str) -> int:
            return sum(word in text.casefold() for word in words)

        found = [c for c in self._commands if count(f"{c.text} {c.place} {c.about}") == len(words)]
        self.found = sorted(found, key=lambda c: (-count(c.text), len(c.text) * bool(words)))
        self.listing.show_lines([(c.text, c.keys, c.place) for c in self.found])
        self.listing.setCurrentIndex(self.listing.model().index(0, 0))

    def _perform(self, line: int) -> None:
        if self.isVisible() and 0 <= line < len(self.found):
            self.accept()
            self._window.activateWindow()
            self.found[line].perform()

    def _go_to_switch(self, name: str) -> None:
        self._docks.reveal("switches")
        self._docks.switches.go_to(name)
