"""The File menu: opening, saving the run, and exporting pictures."""

import functools
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog, QMenu

from almviz.core.errors import AlmvizError
from almviz.core.opening import RECORDING_SUFFIX, open_source
from almviz.core.recording.bookmark import Bookmark
from almviz.core.recording.writer import DEFAULT_ROWS_BUDGET
from almviz.core.scene_file import bundled_scenes
from almviz.ui.actions import Actions
from almviz.ui.dialogs import ask_for_budget, ask_for_file, show_error
from almviz.ui.export import ExportDialog, copy_picture
from almviz.ui.preferences import Preferences
from almviz.ui.session import Session
from almviz.ui.viewport import Viewport
from almviz.view.sizes import DEFAULT_SIZE


class FileMenu(QObject):
    def __init__(
        self,
        menu: QMenu,
        actions: Actions,
        session: Session,
        viewport: Viewport,
        memory: Preferences,
    ) -> None:
        super().__init__(menu)
        self._session, self._preferences, self._viewport = session, memory, viewport
        self._window = window = viewport.window()
        self.export_dialog = ExportDialog(session, viewport, window)

        def copy() -> None:
            copy_picture(session, viewport.picture(DEFAULT_SIZE))

        add = actions.add
        menu.addAction(add("open", "&Open…", self._ask, "Ctrl+O", glyph="open"))
        bundled = menu.addMenu("&Bundled scenes")
        for name in bundled_scenes():
            bundled.addAction(add(name, name, functools.partial(self.open, name)))
        self.recent = menu.addMenu("&Recent files")
        menu.addSeparator()
        menu.addAction(add("save", "&Save the run as…", self._ask_to_save, "Ctrl+S"))
        menu.addAction(add("rows budget", "Room for ro&ws in a recording…", self._ask_rows_budget))
        menu.addSeparator()
        ask = self.export_dialog.ask
        menu.addAction(add("export", "&Export picture…", ask, "Ctrl+E", glyph="picture"))
        menu.addAction(add("copy", "&Copy the 3D view", copy, "Ctrl+Shift+C"))
        menu.addSeparator()
        menu.addAction(add("quit", "&Quit", window.close, "Ctrl+Q"))
        self._remember(session.status.scene.source)

    def open(self, source: str) -> None:
        try:
            opened = open_source(source)
        except AlmvizError as error:
            show_error(self._window, "Cannot open the file", str(error))
        else:
            self._session.player.open(opened)
            self._remember(source)

    def _ask(self) -> None:
        folder = "".join(str(Path(path).parent) for path in self._preferences.recent_files[:1])
        kinds = "Scenes and recordings (*.toml *.TOML *.almrun *.ALMRUN);;All files (*)"
        path, _ = QFileDialog.getOpenFileName(self._window, "Open", folder, kinds)
        if path:
            self.open(path)

    def save(self, path: Path) -> None:
        status, options = self._session.status, self._session.options
        bookmark = Bookmark(
            camera=self._viewport.stage.saved_camera(),
            vertex=options.vertex,
            row=options.row,
            followed=status.trace.key if status.trace else None,
            breakpoints=tuple(condition.text for condition in status.breakpoints),
        )
        budget = self._preferences.megabytes("rows", DEFAULT_ROWS_BUDGET)
        self._session.player.save(path, bookmark, budget)
        self._remember(str(path))

    def _ask_to_save(self) -> None:
        self._session.player.set_playing(False)
        name = Path(self._session.status.scene.source).stem + RECORDING_SUFFIX
        if path := ask_for_file(self._window, "Save the run", name, "Recordings"):
            self.save(path)

    def _ask_rows_budget(self) -> None:
        text = (
            "Megabytes of rows to store, from the frame in view outwards.\nThe rest are recomputed."
        )
        ask_for_budget(self._window, self._preferences, "rows", text, DEFAULT_ROWS_BUDGET)

    def _remember(self, source: str) -> None:
        if source not in bundled_scenes():
            self._preferences.add_recent_file(str(Path(source).absolute()))
        for action in self.recent.actions():
            self.recent.removeAction(action)
            action.deleteLater()  # it may be the one that is running
        for path in self._preferences.recent_files:
            self.recent.addAction(path.replace("&", "&&"), functools.partial(self.open, path))
        self.recent.setEnabled(not self.recent.isEmpty())
