"""Starting the application."""

import gc
import signal
import sys
from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from almviz.core.diff.search import Diff
from almviz.core.frames.breakpoints import Condition
from almviz.core.run.opening import Opened
from almviz.core.study.comparison import Comparison
from almviz.core.study.scan import Scan
from almviz.core.why.inquiry import Inquiry
from almviz.record.files.signals import stop_signals
from almviz.ui.widgets.preferences import Preferences
from almviz.ui.widgets.theme import system_theme
from almviz.ui.window import MainWindow
from almviz.ui.windows.launcher import Launcher

# The solver takes the GIL back after each kernel. With the default 5 ms it would mostly wait.
_SWITCH_INTERVAL = 0.0002  # s


def prepare(application: QApplication) -> None:
    application.setApplicationName("almviz")
    application.setStyle("Fusion")
    application.setAttribute(Qt.ApplicationAttribute.AA_UseStyleSheetPropagationInWidgetStyles)
    application.setAttribute(Qt.ApplicationAttribute.AA_DontCreateNativeWidgetSiblings)
    font = application.font()
    if sys.platform == "linux":
        font.setPointSizeF(min(font.pointSizeF(), 9.0))
    application.setFont(font)
    sys.setswitchinterval(_SWITCH_INTERVAL)
    # A garbage collection stops every thread, so keep it from scanning all that was imported.
    gc.freeze()


def _run(show: Callable[[Preferences], object]) -> int:
    application = QApplication(["almviz"])
    prepare(application)
    for number in stop_signals():
        signal.signal(number, lambda *_: QTimer.singleShot(0, rescue_and_close))
    # Python handles a signal only when it next runs, so it is woken now and then.
    waker = QTimer(interval=200)
    waker.timeout.connect(lambda: None)
    waker.start()
    shown = show(Preferences())
    code = application.exec()
    del shown  # this reference kept the window alive
    return code


def rescue_and_close() -> None:
    for window in QApplication.topLevelWidgets():
        if isinstance(window, MainWindow) and window.isVisible():
            window.files.rescue()
    close_all()


def close_all() -> None:
    for window in QApplication.topLevelWidgets():
        if isinstance(window, MainWindow):
            window.close_without_asking()
    QApplication.closeAllWindows()


def _launcher(preferences: Preferences) -> Launcher:
    return Launcher(preferences, MainWindow, lambda: preferences.load_view(system_theme()))


def launch(
    opened: Opened, breakpoints: tuple[Condition, ...], threads: int, *, at_start_page: bool = False
) -> int:
    def show(preferences: Preferences) -> MainWindow:
        window = MainWindow(opened, preferences, threads)
        window.session.player.set_breakpoints(breakpoints)
        window.compiler.start()
        window.show()
        if at_start_page:
            window.centre.show_start_page()
        return window

    return _run(show)


def launch_study(study: Comparison | Scan | Inquiry | Diff) -> int:
    return _run(lambda preferences: _launcher(preferences).show_study(study))


def launch_explainer() -> int:
    return _run(lambda preferences: _launcher(preferences).explain())
