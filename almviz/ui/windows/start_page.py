"""The page that the window opens with when it is given nothing to open."""

import functools
from collections.abc import Callable
from importlib import resources
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QShowEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from almviz.core.scene.file import about_bundled_scene, bundled_scenes
from almviz.ui.session.actions import Actions
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import label, tooltip
from almviz.ui.widgets.preferences import Preferences

THUMBNAIL = (204, 150)  # px
_WAYS_IN = {
    "open": "Open a mesh, a scene or a recording…",
    "new scene": "Build a scene",
    "watch": "Watch a Newton or MuJoCo program…",
    "tutorial": "Read the tutorial",
}
_SOURCE = Qt.ItemDataRole.UserRole


def thumbnail_file(scene: str, theme: str) -> Path:
    return Path(str(resources.files("almviz.resources") / "scenes" / f"{scene}-{theme}.jpg"))


class StartPage(QWidget):
    def __init__(
        self,
        session: Session,
        actions: Actions,
        preferences: Preferences,
        open_source: Callable[[str], object],
    ) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._session, self._preferences, self._theme = session, preferences, ""
        self.scenes, self.recent = QListWidget(), QListWidget()
        self.scenes.setObjectName("gallery")
        self.scenes.setViewMode(QListWidget.ViewMode.IconMode)
        self.scenes.setMovement(QListWidget.Movement.Static)
        self.scenes.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.scenes.setIconSize(QSize(*THUMBNAIL))
        self.scenes.setSpacing(5)
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.setSpacing(2)
        for listing in (self.scenes, self.recent):
            listing.setFrameShape(QListWidget.Shape.NoFrame)
            listing.setCursor(Qt.CursorShape.PointingHandCursor)
            for signal in (listing.itemClicked, listing.itemActivated):
                signal.connect(lambda item: self.isVisible() and open_source(item.data(_SOURCE)))
        self.buttons = {name: QPushButton(text) for name, text in _WAYS_IN.items()}
        left, right, layout = QVBoxLayout(), QVBoxLayout(), QHBoxLayout(self)
        left.addWidget(label("almviz", "title"))
        left.addWidget(label("See what contact does to your cloth, and why.", "muted"))
        left.addSpacing(16)
        for name, button in self.buttons.items():
            button.setObjectName("way")
            button.clicked.connect(
                functools.partial(lambda name, *_: actions[name].trigger(), name)
            )
            left.addWidget(button)
        left.addSpacing(16)
        self._recent_title = label("Recent files", "strong")
        left.addWidget(self._recent_title)
        left.addWidget(self.recent, 1)
        self._preparing = label(style="muted", wrap=True)
        left.addWidget(self._preparing)
        left.addWidget(label("Or drop a file here. Esc leaves this page.", "muted"))
        right.addWidget(label("Scenes to try", "strong"))
        right.addWidget(self.scenes)
        layout.setContentsMargins(32, 24, 16, 16)
        layout.setSpacing(8)
        layout.addLayout(left, 1)
        layout.addSpacing(28)
        layout.addLayout(right, 3)
        session.changed.connect(self._show_scenes)

    def showEvent(self, event: QShowEvent) -> None:
        self._show_scenes()
        self.recent.clear()
        for path in filter(Path.exists, map(Path, self._preferences.recent_files)):
            item = QListWidgetItem(f"{path.name}\n{path.parent}", self.recent)
            item.setData(_SOURCE, str(path))
        self._recent_title.setVisible(self.recent.count() > 0)

    def _show_scenes(self) -> None:
        self._preparing.setText("" if self._session.status.can_step else self._session.preparing)
        if not self.isVisible() or self._theme == self._session.options.theme:
            return
        self._theme = self._session.options.theme
        self.scenes.clear()
        for name in bundled_scenes():
            title, look_for = about_bundled_scene(name)
            item = QListWidgetItem(
                QIcon(str(thumbnail_file(name, self._theme))), title, self.scenes
            )
            item.setData(_SOURCE, name)
            item.setToolTip(tooltip(look_for))
