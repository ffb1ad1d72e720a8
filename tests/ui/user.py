"""Someone at the window, with a mouse and a keyboard."""

import os

from PIL import ImageGrab
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QCheckBox

from tests.support import PATIENCE
from tests.ui.helpers import pixel_of

LEFT = Qt.MouseButton.LeftButton


class User:
    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window
        self.session, self.docks, self.viewport = window.session, window.docks, window.viewport

    @property
    def status(self):
        return self.session.status

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=1000 * PATIENCE)

    def activate(self):
        self.window.activateWindow()
        self.wait(self.window.isActiveWindow)

    def rest(self):
        """Wait until the solver has done all that was asked, and the window shows it."""
        player = self.session.player
        self.wait(
            lambda: not player.is_busy and player.status is self.status and not self.status.playing
        )

    def press(self, *keys):
        for key in keys:
            QTest.keySequence(self.window.focusWidget() or self.window, QKeySequence(key))

    def step(self, frames):
        self.press(*["Right"] * frames)
        self.rest()

    def play_to_end(self):
        self.press("Space")
        self.rest()

    def click(self, widget, point=None):
        if isinstance(widget, QCheckBox):
            point = QPoint(8, widget.height() // 2)
        QTest.mouseClick(widget, LEFT, pos=point or widget.rect().center())

    def type_into(self, editor, text):
        self.click(editor)
        editor.selectAll()
        QTest.keyClicks(editor, text)
        QTest.keyClick(editor, Qt.Key.Key_Return)

    def choose(self, box, text):
        self.click(box)
        view = box.view()
        view.setCurrentIndex(box.model().index(box.findText(text), 0))
        QTest.keyClick(view, Qt.Key.Key_Return)
        self.activate()

    def place_of(self, vertex):
        return QPoint(*map(round, pixel_of(self, self.status.frame.positions[vertex])))

    def click_vertex(self, vertex):
        self.click(self.viewport.plotter, self.place_of(vertex))

    def drag(self, widget, start, end):
        QTest.mousePress(widget, LEFT, pos=start)
        for part in (0.5, 1.0):
            QTest.mouseMove(widget, start + (end - start) * part)
        QTest.mouseRelease(widget, LEFT, pos=end)

    def see(self, widget=None, *, repaint=True):
        """Grab the screen where the widget is. By default that is the 3D view."""
        widget = widget or self.viewport
        self.qtbot.wait(30)
        if repaint:
            self.window.repaint()
        self.qtbot.wait(30)
        corner = widget.mapToGlobal(QPoint())
        box = (corner.x(), corner.y(), corner.x() + widget.width(), corner.y() + widget.height())
        return ImageGrab.grab(box, xdisplay=os.environ["DISPLAY"])
