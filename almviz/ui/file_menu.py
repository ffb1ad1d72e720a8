"""The File menu: opening scenes, and exporting pictures."""

import functools
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QFileDialog, QMenu, QMessageBox, QWidget

from almviz.core.errors import AlmvizError
from almviz.core.scene import Scene
from almviz.core.scene_file import bundled_scenes, load_scene
from almviz.ui.actions import Actions
from almviz.ui.export import ExportDialog, copy_picture
from almviz.ui.preferences import Preferences
from almviz.ui.session import Session
from almviz.ui.viewport import Viewport
from almviz.view.sizes import DEFAULT_SIZE


def show_error(parent: QWidget, title: str, message: str) -> None:
    box = QMessageBox(QMessageBox.Icon.Warning, title, message, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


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
        self._session, self._preferences = session, memory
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
        ask = self.export_dialog.ask
        menu.addAction(add("export", "&Export picture…", ask, "Ctrl+E", glyph="picture"))
        menu.addAction(add("copy", "&Copy the 3D view", copy, "Ctrl+Shift+C"))
        menu.addSeparator()
        menu.addAction(add("quit", "&Quit", window.close, "Ctrl+Q"))
        self._remember(session.status.scene)

    def open(self, source: str) -> None:
        try:
            scene = load_scene(source)
        except AlmvizError as error:
            show_error(self._window, "Cannot open the scene", str(error))
        else:
            self._session.player.open(scene)
            self._remember(scene)

    def _ask(self) -> None:
        folder = "".join(str(Path(path).parent) for path in self._preferences.recent_files[:1])
        kinds = "Scenes (*.toml *.TOML);;All files (*)"
        path, _ = QFileDialog.getOpenFileName(self._window, "Open", folder, kinds)
        if path:
            self.open(path)

    def _remember(self, scene: Scene) -> None:
        if scene.source not in bundled_scenes():
            self._preferences.add_recent_file(str(Path(scene.source).absolute()))
        for action in self.recent.actions():
            self.recent.removeAction(action)
            action.deleteLater()  # it may be the one that is running
        for path in self._preferences.recent_files:
            self.recent.addAction(path.replace("&", "&&"), functools.partial(self.open, path))
        self.recent.setEnabled(not self.recent.isEmpty())
