"""The main window: it puts the parts together, and takes them apart in order."""

import functools
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QShowEvent
from PySide6.QtWidgets import QMainWindow

from almviz.core.player.player import Player
from almviz.core.run.history import DEFAULT_BUDGET
from almviz.core.run.opening import Opened
from almviz.ui.bars.banner import Banner
from almviz.ui.bars.phase_bar import PhaseBar
from almviz.ui.bars.status_bar import StatusBar
from almviz.ui.bars.timeline import TimelineBar
from almviz.ui.bars.toolbar import Toolbar, fill_run_menu
from almviz.ui.menus.build import fill_build_menu
from almviz.ui.menus.context import add_context_menus
from almviz.ui.menus.difference import add_difference_item
from almviz.ui.menus.edit import fill_edit_menu
from almviz.ui.menus.file import FileMenu
from almviz.ui.menus.help import fill_help_menu
from almviz.ui.menus.history import fill_history_items
from almviz.ui.menus.inspect import fill_body_items, fill_colour_items, fill_place_items
from almviz.ui.menus.named_settings import fill_named_settings
from almviz.ui.menus.search import SearchDialog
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
from almviz.ui.session.building import Builder
from almviz.ui.session.colours import Colours
from almviz.ui.session.kernel_compiler import CompilerProcess
from almviz.ui.session.scene_watcher import SceneWatcher
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import fit_to_screen
from almviz.ui.widgets.preferences import Preferences
from almviz.ui.widgets.theme import apply_theme, icon, system_theme
from almviz.ui.windows.centre import Centre
from almviz.ui.windows.launcher import Launcher
from almviz.ui.windows.start_page import StartPage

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

        self.builder = builder = Builder(session)
        self.banner, self.viewport = Banner(session), Viewport(session, builder)
        self.centre = Centre(session, self.banner, self.viewport)
        self.setCentralWidget(self.centre)
        self.commands = actions = Actions(self, session)
        debugger = functools.partial(MainWindow, threads=threads)
        self.launcher = Launcher(preferences, debugger, lambda: session.options)
        self.colours = Colours(session)
        self._fill_menus()
        builder.may_drop_run = self.files.may_drop_run
        self.watcher = SceneWatcher(session, self.files.may_drop_run)
        self.phases = PhaseBar(session, actions)
        self.banner.add_beside_text(self.phases)
        self.toolbar, self.status_bar = Toolbar(session, actions, self.colours), StatusBar(session)
        self.addToolBar(self.toolbar)
        self.setStatusBar(self.status_bar)
        self.timeline = TimelineBar(session, actions)
        self.addToolBar(Qt.ToolBarArea.BottomToolBarArea, self.timeline)
        add_context_menus(session, actions, self.viewport, self.docks, self.timeline.track)

        self.restoreGeometry(preferences.layout("geometry"))
        self.docks.restore(preferences.layout("docks"), preferences.closed_panels())
        self.start_page = StartPage(session, actions, preferences, self.files.open)
        self.centre.surround(
            self.start_page, self.docks, (self.toolbar, self.timeline, self.status_bar)
        )
        session.announce()
        self.viewport.setFocus()
        QTimer.singleShot(_MAPPED_MS, self, self.docks.raise_floating)

    def _fill_menus(self) -> None:
        """The panels show actions as buttons, so they are made in between."""
        actions, session, builder, viewport = (
            self.commands,
            self.session,
            self.builder,
            self.viewport,
        )
        preferences, launcher, centre = self._preferences, self.launcher, self.centre
        titles = ("&File", "&Edit", "&Build", "&Run", "&View", "&Inspect", "&Study", "&Help")
        file, edit, build, run, view, inspect, study, help_menu = map(
            self.menuBar().addMenu, titles
        )
        self.why = WhyItems(study, actions, session, launcher, self)
        fill_study_menu(study, actions, session, launcher)
        self.differences = add_difference_item(study, actions, session, launcher, self)
        self.smaller = SmallerItems(actions, session, viewport, launcher)
        actions.add_to(file, "start page", "Start page", centre.show_start_page)
        self.files = FileMenu(file, actions, session, builder, viewport, preferences)
        self.files.built.connect(lambda: self.docks.reveal("build"))
        fill_edit_menu(edit, actions, session, builder, lambda: self.docks.inspect("Body"))
        fill_build_menu(
            build, actions, session, builder, lambda: self.docks, self.files.may_drop_all
        )
        fill_run_menu(run, actions, session)
        fill_named_settings(run, actions, session)
        fill_history_items(run, actions, session, preferences)
        text = "The 3D view &alone"
        actions.add_to(
            view, "full view", text, centre.toggle_full, "F11", checked=lambda: centre.is_full
        )
        fill_camera_items(view, actions, session, viewport)
        fill_overlay_items(view, actions, session)
        fill_typing_items(view, actions, lambda: self.docks)
        fill_place_items(inspect, actions, session, viewport, centre)
        fill_colour_items(inspect, actions, session, self.colours)
        fill_body_items(inspect, actions, session, viewport)
        self.docks: Docks = Docks(self, session, builder, actions)
        fill_panel_items(view, actions, session, self.docks)
        self.files.offer_plots(self.docks.all.values())
        self.search = SearchDialog(self, self.docks)
        add = functools.partial(actions.add_to, help_menu)
        add("search", "&Find a command…", self.search.ask, "Ctrl+Shift+P", glyph="search")
        add("explain", "What n and d do to one v&ertex", launcher.explain)
        fill_help_menu(help_menu, actions, self)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._closed:
            self.session.announce()  # Panels open and get their sizes only in a window that shows.

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()[:1]):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        self.files.take_dropped(paths)

    def close_without_asking(self) -> None:
        self._must_close = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not (self._closed or self._must_close or self.files.may_drop_all()):
            event.ignore()
            return
        if not self._closed:
            self._closed = True
            self._preferences.save_layout("geometry", self.saveGeometry())
            self._preferences.save_layout("docks", self.docks.state())
            self._preferences.save_closed_panels(self.docks.closed)
            self.colours.choose(None)  # The rows that gave way to a field are drawn next time.
            self._preferences.save_view(self.session.options)
            self.watcher.stop()
            self.compiler.stop()
            self.session.close()
            self.viewport.shut_down()
            self.builder.discard()
            self.files.watch_dialog.programs.close()
        event.accept()

    def _refresh(self) -> None:
        # Qt takes [*] in a title for its mark of unsaved changes, and [*][*] for the text itself.
        status = self.session.status
        title = " – ".join(filter(None, [status.scene.title, Path(status.file).name]))
        self.setWindowTitle(f"{title.replace('[*]', '[*][*]')}[*] – almviz")
        is_unsaved = status.is_unsaved or self.builder.draft is not None
        if is_unsaved != self.isWindowModified():  # Else the title bar is drawn again.
            self.setWindowModified(is_unsaved)
        if self._theme != self.session.options.theme:
            self._theme = self.session.options.theme
            apply_theme(self, self.session.palette)
