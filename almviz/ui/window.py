"""The main window: it puts the parts together, and takes them apart in order."""

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QMainWindow, QVBoxLayout, QWidget

from almviz.core.history import DEFAULT_BUDGET
from almviz.core.opening import Opened
from almviz.core.player import Player
from almviz.ui.actions import Actions
from almviz.ui.banner import Banner
from almviz.ui.compiler import Compiler
from almviz.ui.docks import Docks
from almviz.ui.file_menu import FileMenu
from almviz.ui.help_menu import fill_help_menu
from almviz.ui.history_menu import fill_history_items
from almviz.ui.preferences import Preferences
from almviz.ui.session import Session
from almviz.ui.status_bar import StatusBar
from almviz.ui.theme import apply_theme, icon
from almviz.ui.timeline import TimelineBar
from almviz.ui.transport import Transport, fill_run_menu
from almviz.ui.view_menu import fill_camera_items, fill_panel_items
from almviz.ui.viewport import Viewport

_FIRST_SIZE = QSize(1600, 950)
_MAPPED_MS = 200  # by when a window manager has put the window on the screen


class MainWindow(QMainWindow):
    """It shows the scene at once, and can step after `compiler.start()` has done its work."""

    def __init__(self, opened: Opened, preferences: Preferences) -> None:
        super().__init__()
        self._preferences, self._theme, self._closed = preferences, "", False
        is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        player = Player(opened, preferences.megabytes("history", DEFAULT_BUDGET))
        options = preferences.load_view("dark" if is_dark else "light")
        self.session = session = Session(player, options, self)
        self.compiler = Compiler(session)
        session.changed.connect(self._refresh)
        self.setWindowIcon(icon("almviz"))
        self.setAcceptDrops(True)
        self.resize(_FIRST_SIZE.boundedTo(QGuiApplication.primaryScreen().availableSize()))
        if self.size() != _FIRST_SIZE:  # a small screen, where the title bar needs room too
            self.setWindowState(Qt.WindowState.WindowMaximized)

        self.banner, self.viewport = Banner(session), Viewport(session)
        centre = QWidget()
        column = QVBoxLayout(centre)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.banner)
        column.addWidget(self.viewport, 1)
        self.setCentralWidget(centre)

        self.commands = actions = Actions(self, session)
        file, run, view, help_menu = map(
            self.menuBar().addMenu, ("&File", "&Run", "&View", "&Help")
        )
        self.files = FileMenu(file, actions, session, self.viewport, preferences)
        fill_run_menu(run, actions, session)
        fill_history_items(run, actions, session, preferences)
        fill_camera_items(view, actions, session, self.viewport)
        self.docks = Docks(self, session, actions)
        fill_panel_items(view, actions, session, self.docks)
        fill_help_menu(help_menu, actions, self)
        self.transport, self.status_bar = Transport(session, actions), StatusBar(session)
        self.addToolBar(self.transport)
        self.setStatusBar(self.status_bar)
        self.timeline = TimelineBar(session, actions)
        self.addToolBar(Qt.ToolBarArea.BottomToolBarArea, self.timeline)

        self.restoreGeometry(preferences.layout("geometry"))
        self.restoreState(preferences.layout("docks"))
        session.changed.emit()
        self.viewport.setFocus()
        QTimer.singleShot(_MAPPED_MS, self, self.docks.raise_floating)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()[:1]):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.files.open(event.mimeData().urls()[0].toLocalFile())

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._closed:
            self._closed = True
            self._preferences.save_layout("geometry", self.saveGeometry())
            self._preferences.save_layout("docks", self.saveState())
            self._preferences.save_view(self.session.options)
            self.compiler.stop()
            self.session.close()
            self.viewport.shut_down()
        event.accept()

    def _refresh(self) -> None:
        # Qt takes [*] in a title for its mark of unsaved changes, and [*][*] for the text itself.
        self.setWindowTitle(f"{self.session.status.scene.title.replace('[*]', '[*][*]')} – almviz")
        if self._theme != self.session.options.theme:
            self._theme = self.session.options.theme
            apply_theme(self, self.session.palette)
