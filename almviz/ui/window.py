"""The main window: it puts the parts together, and takes them apart in order."""

import functools
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QVBoxLayout, QWidget

from almviz.core.player.player import Player
from almviz.core.run.history import DEFAULT_BUDGET
from almviz.core.run.opening import Opened
from almviz.ui.bars.banner import Banner
from almviz.ui.bars.phase_bar import PhaseBar
from almviz.ui.bars.status_bar import StatusBar
from almviz.ui.bars.timeline import TimelineBar
from almviz.ui.bars.toolbar import Toolbar, fill_run_menu
from almviz.ui.menus.difference import add_difference_item
from almviz.ui.menus.edit import fill_edit_menu
from almviz.ui.menus.file import FileMenu
from almviz.ui.menus.help import fill_help_menu
from almviz.ui.menus.history import fill_history_items
from almviz.ui.menus.inspect import fill_body_items, fill_colour_items, fill_place_items
from almviz.ui.menus.named_settings import fill_named_settings
from almviz.ui.menus.smaller import SmallerItems
from almviz.ui.menus.study import fill_study_menu
from almviz.ui.menus.view import (
    fill_camera_items,
    fill_overlay_items,
    fill_panel_items,
    fill_typing_items,
)
from almviz.ui.menus.why import WhyItems
from almviz.ui.panels.docks import Docks
from almviz.ui.panels.viewport import Viewport
from almviz.ui.session.actions import Actions
from almviz.ui.session.colours import Colours
from almviz.ui.session.kernel_compiler import CompilerProcess
from almviz.ui.session.scene_watcher import SceneWatcher
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import fit_to_screen
from almviz.ui.widgets.preferences import Preferences
from almviz.ui.widgets.theme import apply_theme, icon, system_theme
from almviz.ui.windows.launcher import Launcher

_FIRST_SIZE = QSize(1600, 950)
_MAPPED_MS = 200  # long enough for a window manager to put the window on the screen


class MainWindow(QMainWindow):
    """The debugger. It shows the scene at once, and can step once `compiler` has finished."""

    def __init__(self, opened: Opened, preferences: Preferences, threads: int = 0) -> None:
        super().__init__()
        self._preferences, self._theme, self._closed = preferences, "", False
        self._must_close = False
        player = Player(opened, preferences.megabytes("history", DEFAULT_BUDGET), threads)
        options = preferences.load_view(system_theme())
        self.session = session = Session(player, options, self)
        self.compiler = CompilerProcess(session)
        session.changed.connect(self._refresh)
        self.setWindowIcon(icon("almviz"))
        self.setAcceptDrops(True)
        fit_to_screen(self, _FIRST_SIZE)

        self.banner, self.viewport = Banner(session), Viewport(session)
        centre = QWidget()
        column = QVBoxLayout(centre)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.banner)
        column.addWidget(self.viewport, 1)
        self.setCentralWidget(centre)

        self.commands = actions = Actions(self, session)
        titles = ("&File", "&Edit", "&Run", "&View", "&Inspect", "&Study", "&Help")
        file, edit, run, view, inspect, study, help_menu = map(self.menuBar().addMenu, titles)
        debugger = functools.partial(MainWindow, threads=threads)
        self.launcher = Launcher(preferences, debugger, lambda: session.options)
        self.why = WhyItems(study, actions, session, self.launcher, self)
        fill_study_menu(study, actions, session, self.launcher)
        self.differences = add_difference_item(study, actions, session, self.launcher, self)
        self.smaller = SmallerItems(actions, session, self.viewport, self.launcher)
        self.files = FileMenu(file, actions, session, self.viewport, preferences)
        self.watcher = SceneWatcher(session, self.files.may_drop_run)
        fill_edit_menu(edit, actions, session, lambda: self.docks.reveal("bodies"))
        fill_run_menu(run, actions, session)
        fill_named_settings(run, actions, session)
        fill_history_items(run, actions, session, preferences)
        fill_camera_items(view, actions, session, self.viewport)
        fill_overlay_items(view, actions, session)
        fill_typing_items(view, actions, lambda: self.docks)
        self.colours = colours = Colours(session)
        fill_place_items(inspect, actions, session, self.viewport)
        fill_colour_items(inspect, actions, session, colours)
        fill_body_items(
            inspect, actions, session, self.viewport, lambda: self.docks.bodies.chosen_bodies()
        )
        self.docks: Docks = Docks(self, session, actions)
        self.phases = PhaseBar(session, actions)
        self.banner.add_beside_text(self.phases)
        fill_panel_items(view, actions, session, self.docks)
        self.files.offer_plots(self.docks.all.values())
        help_menu.addAction(
            actions.add("explain", "The one-vertex &explainer", self.launcher.explain)
        )
        fill_help_menu(help_menu, actions, self)
        self.toolbar, self.status_bar = Toolbar(session, actions, colours), StatusBar(session)
        self.addToolBar(self.toolbar)
        self.setStatusBar(self.status_bar)
        self.timeline = TimelineBar(session, actions)
        self.addToolBar(Qt.ToolBarArea.BottomToolBarArea, self.timeline)

        self.restoreGeometry(preferences.layout("geometry"))
        self.docks.restore(preferences.layout("docks"))
        session.announce()
        self.viewport.setFocus()
        QTimer.singleShot(_MAPPED_MS, self, self.docks.raise_floating)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()[:1]):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.files.open(event.mimeData().urls()[0].toLocalFile())

    def close_without_asking(self) -> None:
        self._must_close = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not (self._closed or self._must_close or self.files.may_drop_run()):
            event.ignore()
            return
        if not self._closed:
            self._closed = True
            self._preferences.save_layout("geometry", self.saveGeometry())
            self._preferences.save_layout("docks", self.saveState())
            self.colours.choose(None)  # The rows that gave way to a field are drawn next time.
            self._preferences.save_view(self.session.options)
            self.watcher.stop()
            self.compiler.stop()
            self.session.close()
            self.viewport.shut_down()
        event.accept()

    def _refresh(self) -> None:
        # Qt takes [*] in a title for its mark of unsaved changes, and [*][*] for the text itself.
        status = self.session.status
        title = " – ".join(filter(None, [status.scene.title, Path(status.file).name]))
        self.setWindowTitle(f"{title.replace('[*]', '[*][*]')}[*] – almviz")
        if status.is_unsaved != self.isWindowModified():  # Else the title bar is drawn again.
            self.setWindowModified(status.is_unsaved)
        if self._theme != self.session.options.theme:
            self._theme = self.session.options.theme
            apply_theme(self, self.session.palette)
