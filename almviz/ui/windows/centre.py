"""The middle of the window: the 3D view under its banner, or the start page in their place."""

from collections.abc import Sequence

from PySide6.QtWidgets import QStackedWidget, QVBoxLayout, QWidget

from almviz.ui.bars.banner import Banner
from almviz.ui.panels.docks import Docks
from almviz.ui.panels.viewport import Viewport
from almviz.ui.session.session import Session


class Centre(QStackedWidget):
    """The start page and the full view both put the docks and the bars away."""

    def __init__(self, session: Session, banner: Banner, viewport: Viewport) -> None:
        super().__init__()
        self._session, self._banner, self._viewport = session, banner, viewport
        self._scene, self._frame = session.status.scene, 0
        self._view = QWidget()
        column = QVBoxLayout(self._view)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(banner)
        column.addWidget(viewport, 1)
        self.addWidget(self._view)

    def surround(self, start_page: QWidget, docks: Docks, bars: Sequence[QWidget]) -> None:
        self._start_page, self._docks, self._bars = start_page, docks, bars
        self.addWidget(start_page)
        self._session.changed.connect(self._refresh)
        for dock in docks.all.values():
            dock.visibilityChanged.connect(self._follow_docks)

    @property
    def is_at_start(self) -> bool:
        return self.currentWidget() is not self._view

    @property
    def is_full(self) -> bool:
        return self._docks.is_put_away and not self.is_at_start

    def show_start_page(self) -> None:
        self._session.player.set_playing(False)
        self._clear()
        self.setCurrentWidget(self._start_page)
        self._start_page.setFocus()

    def toggle_full(self) -> None:
        if self._docks.is_put_away:
            self.show_all()
        else:
            self._clear()
            self._session.announce()

    def show_all(self) -> None:
        """Bring back the 3D view, the docks and the bars."""
        self.setCurrentWidget(self._view)
        self._docks.bring_back()
        for bar in self._bars:
            bar.show()
        self._viewport.setFocus()
        self._session.soon(self._session.announce)

    def _clear(self) -> None:
        self._docks.put_away()
        for bar in self._bars:
            bar.hide()

    def _follow_docks(self) -> None:
        """A command has asked for a panel."""
        if not self._docks.is_put_away and self._bars[-1].isHidden():
            self.show_all()

    def _refresh(self) -> None:
        status, before, self._scene = self._session.status, self._scene, self._session.status.scene
        if self.is_at_start and (status.scene is not before or status.frame.index > self._frame):
            self.show_all()
        self._frame = status.frame.index
        # Even the full view says what has gone wrong.
        self._banner.setVisible(not self.is_full or self._banner.is_pressing)
