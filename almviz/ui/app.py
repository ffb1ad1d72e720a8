"""Starting the application."""

import signal
import sys

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from almviz.core.conditions import Condition
from almviz.core.opening import Opened
from almviz.ui.preferences import Preferences
from almviz.ui.window import MainWindow

# The solver takes the GIL back after each kernel. At Python's 5 ms it would mostly wait.
_SWITCH_INTERVAL = 0.0002  # s


def prepare(application: QApplication) -> None:
    application.setApplicationName("almviz")
    application.setStyle("Fusion")
    font = application.font()
    if sys.platform == "linux":
        font.setPointSizeF(min(font.pointSizeF(), 9.0))
    application.setFont(font)
    sys.setswitchinterval(_SWITCH_INTERVAL)


def launch(opened: Opened, breakpoints: tuple[Condition, ...]) -> int:
    application = QApplication(["almviz"])
    prepare(application)
    window = MainWindow(opened, Preferences())
    window.session.player.set_breakpoints(breakpoints)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, application.closeAllWindows))
    window.compiler.start()
    window.show()
    return application.exec()
