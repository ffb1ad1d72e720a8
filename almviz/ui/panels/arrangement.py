"""Where each panel sits until the user moves it, and which are open."""

import itertools
from collections.abc import Iterable

from PySide6.QtCore import QByteArray, QCoreApplication, QEvent, Qt, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget

_Area = Qt.DockWidgetArea
_WIDE, _TALL = Qt.Orientation.Horizontal, Qt.Orientation.Vertical

# The stacks of tabs, by dock name. Saved layouts hold these names: never change one.
_TOP = ("switches", "vertex", "overlays", "build")
_LOWER_LEFT = ("drift", "bodies", "problems", "notes", "breakpoints")
_LOWER_RIGHT = ("tilt_histogram",)
_TABLES = ("rows", "all_rows", "stopped", "console", "timing", "logs")
_PLOTS = ("history", "measure", "ledger", "followed", "convergence", "tilt")
_STACKS = (_TOP, _LOWER_LEFT, _LOWER_RIGHT, _TABLES, _PLOTS)
_OPEN_AT_FIRST = ("switches", "vertex", "overlays", "build", "bodies")
_COLUMN = 470  # px. At 1366x768, this leaves the 3D view more than half of the window.
_LOWER, _BOTTOM = 0.29, 0.27  # of the window's height


class Dock(QDockWidget):
    closed = Signal()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.closed.emit()
        super().closeEvent(event)


class Arrangement:
    """A panel opens when it has something to say, unless the user has closed it."""

    def __init__(self, window: QMainWindow, docks: dict[str, Dock]) -> None:
        self._window, self.all = window, docks
        self.closed: set[str] = set()  # by the user
        self._offered: dict[str, bool] = {}
        self._self_opened: set[str] = set()
        self.is_put_away = False
        self._were_in_front: dict[Dock, bool] = {}  # of each dock that has been put away
        self._is_sized = False
        for name, dock in docks.items():
            dock.closed.connect(lambda name=name: self._note_choice(name, is_open=False))
            dock.toggleViewAction().triggered.connect(
                lambda is_open, name=name: self._note_choice(name, is_open=is_open)
            )
        window.setDockNestingEnabled(True)
        window.setTabPosition(_Area.AllDockWidgetAreas, QTabWidget.TabPosition.South)

    def arrange(self) -> None:
        """Put every dock where it is on a first start."""
        window, docks = self._window, self.all
        self.bring_back()
        window.setCorner(Qt.Corner.BottomLeftCorner, _Area.LeftDockWidgetArea)
        window.setCorner(Qt.Corner.BottomRightCorner, _Area.RightDockWidgetArea)
        for dock in docks.values():
            dock.setFloating(False)
            window.removeDockWidget(dock)
        for name in (_TOP[0], _LOWER_LEFT[0]):
            window.addDockWidget(_Area.RightDockWidgetArea, docks[name])
        window.splitDockWidget(docks[_LOWER_LEFT[0]], docks[_LOWER_RIGHT[0]], _WIDE)
        for name in (_TABLES[0], _PLOTS[0]):
            window.addDockWidget(_Area.BottomDockWidgetArea, docks[name])
        for first, *others in _STACKS:
            for name in others:
                window.tabifyDockWidget(docks[first], docks[name])
        for name, dock in docks.items():
            dock.setVisible(name in _OPEN_AT_FIRST)
        docks[_TOP[0]].raise_()
        self.closed, self._offered, self._self_opened, self._is_sized = set(), {}, set(), False

    def restore(self, state: QByteArray, closed: set[str] | None) -> None:
        """Put the docks where they were left. One that is newer than that joins its usual stack."""
        size = self._window.size()
        if not self._window.restoreState(state):
            return
        # Qt writes each name with its length in bytes before it, in UTF-16.
        stored = bytes(state.data())
        known = {n for n in self.all if (2 * len(n)).to_bytes(4) + n.encode("utf-16-be") in stored}
        for stack in _STACKS:
            hosts = [self.all[n] for n in stack if n in known and not self.all[n].isFloating()]
            for host, name in itertools.product(hosts[:1], set(stack) - known):
                self._window.tabifyDockWidget(host, self.all[name])
                self.all[name].setVisible(name in _OPEN_AT_FIRST)
                host.raise_()
        if closed is None:  # All panels but the logs were open then, unless the user closed them.
            closed = {name for name in known - {"logs"} if self.all[name].isHidden()}
        self.closed, self._is_sized = closed, True
        if layout := self._window.layout():  # Side by side, those docks had made the window grow.
            layout.activate()
        self._window.resize(size)

    def state(self) -> QByteArray:
        """The layout to store. What opened by itself will do so again, so it is closed first."""
        self.bring_back()
        for name in self._self_opened:
            self.all[name].hide()
        return self._window.saveState()

    def set_sizes(self) -> None:
        """Size the docks that are open, unless the user has had a say in that."""
        if self._is_sized or self.is_put_away:
            return
        height = self._window.height()
        self._resize([_TOP], _COLUMN, _WIDE)
        if not self.all[_LOWER_RIGHT[0]].isHidden():
            self._resize([_LOWER_LEFT, _LOWER_RIGHT], _COLUMN // 2, _WIDE)
        self._resize([_LOWER_LEFT], round(_LOWER * height), _TALL)
        self._is_sized = True

    def reveal(self, name: str) -> None:
        self.bring_back()
        self._note_choice(name, is_open=True)
        self._open(name)

    def offer(self, name: str, has_something: bool, *, in_front: bool = True) -> None:
        """Open a panel when it gets something to say, and close it when that is gone."""
        if self.is_put_away or self._offered.get(name, False) == has_something:
            return
        self._offered[name], dock = has_something, self.all[name]
        if has_something and dock.isHidden() and name not in self.closed:
            self._self_opened.add(name)
            self._open(name, in_front=in_front, may_cover={*self._self_opened, *_OPEN_AT_FIRST})
        elif not has_something and name in self._self_opened:
            self._self_opened.remove(name)
            dock.hide()

    def put_away(self) -> None:
        """Hide all docks, until `bring_back`."""
        if not self.is_put_away:
            self.is_put_away = True
            shown = [dock for dock in self.all.values() if not dock.isHidden()]
            self._were_in_front = {dock: not dock.visibleRegion().isEmpty() for dock in shown}
            for dock in shown:
                dock.hide()

    def bring_back(self) -> None:
        if self.is_put_away:
            self.is_put_away = False
            widths = {dock: dock.width() for dock, was in self._were_in_front.items() if was}
            for dock in self._were_in_front:
                dock.show()
            self._lay_out()
            for dock in widths:
                dock.raise_()
            self._window.resizeDocks(list(widths), list(widths.values()), _WIDE)

    def raise_floating(self) -> None:
        """Raise the floating docks, which lie behind the window if they were restored first."""
        for dock in self.all.values():
            if dock.isFloating() and dock.isVisible():
                dock.hide()
                dock.show()
                dock.raise_()

    def _note_choice(self, name: str, *, is_open: bool) -> None:
        self._self_opened.discard(name)
        self.closed = self.closed - {name} if is_open else self.closed | {name}

    def _open(self, name: str, *, in_front: bool = True, may_cover: Iterable[str] = ()) -> None:
        """With `may_cover`, it does not come to the front of any other panel than those."""
        window, dock, bottom = self._window, self.all[name], _Area.BottomDockWidgetArea
        was_hidden, others = dock.isHidden(), [d for d in self.all.values() if not d.isHidden()]
        dock.show()
        self._lay_out()
        tabs = {d.objectName() for d in window.tabifiedDockWidgets(dock) if not d.isHidden()}
        if was_hidden and not tabs and window.dockWidgetArea(dock) == bottom:
            beside = [other for other in others if window.dockWidgetArea(other) == bottom]
            if not beside:
                window.resizeDocks([dock], [round(_BOTTOM * window.height())], _TALL)
            half = (window.width() - _COLUMN) // 2
            window.resizeDocks([*beside, dock], [half] * (len(beside) + 1), _WIDE)
        if in_front and tabs <= set(may_cover or tabs):
            dock.raise_()

    def _lay_out(self) -> None:
        """A dock that has just been shown has no tab to raise, until the window is laid out."""
        QCoreApplication.sendEvent(self._window, QEvent(QEvent.Type.LayoutRequest))

    def _resize(self, stacks: Iterable[tuple[str, ...]], size: int, way: Qt.Orientation) -> None:
        docks = [self.all[n] for stack in stacks for n in stack if not self.all[n].isHidden()]
        self._window.resizeDocks(docks, [size] * len(docks), way)
