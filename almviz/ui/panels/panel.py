"""The base of every panel."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QWidget

from almviz.ui.session.session import Session


class Panel(QWidget):
    """Calls `refresh` when the session changes, unless it is closed or behind another tab.

    During play it skips frames, which leaves the time to the 3D view.
    """

    def __init__(self, session: Session, **for_other_bases: str) -> None:
        super().__init__(**for_other_bases)  # type: ignore[arg-type]
        self.setObjectName("panel")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.session = session
        self._in_front = True
        session.panels_wanted.connect(self._refresh_if_seen)

    def refresh(self) -> None:
        raise NotImplementedError

    def set_in_front(self, in_front: bool) -> None:
        self._in_front = in_front
        focus = QApplication.focusWidget()
        if not in_front and focus and self.isAncestorOf(focus):
            focus.clearFocus()  # or the hidden widget would go on taking key presses
        self._refresh_if_seen()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _refresh_if_seen(self) -> None:
        if self._in_front and self.isVisible():
            self.refresh()
