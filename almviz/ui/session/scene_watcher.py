"""Reloading the open scene when its file or one of its meshes is edited."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QTimer

from almviz.core.scene.file import load_scene, source_files
from almviz.core.scene.scene import Scene
from almviz.record.errors import AlmvizError
from almviz.record.files.open_files import file_stamp
from almviz.ui.session.session import Session

# Polling also sees editors that replace the file, and network drives.
_POLL_MS = 250


def _is_same(new: Scene, old: Scene) -> bool:
    """Return whether an edit left the scene as it was, so that the run can be kept."""
    assert new.recipe
    assert old.recipe
    return new.recipe.document == old.recipe.document and all(
        np.array_equal(getattr(new.cloth, name), getattr(old.cloth, name))
        for name in ("rest", "triangles")
    )


class SceneWatcher(QTimer):
    def __init__(self, session: Session, may_drop_run: Callable[[], bool]) -> None:
        super().__init__(session, interval=_POLL_MS)
        self._session, self._may_drop_run = session, may_drop_run
        self._scene: Scene | None = None
        self._files: list[Path] = []
        self._loaded_stamps: list[tuple[int, ...]] = []
        self._polled_stamps = self._loaded_stamps
        self._follow_scene()
        session.changed.connect(self._follow_scene)
        self.timeout.connect(self._poll)
        self.start()

    def _follow_scene(self) -> None:
        scene = self._session.status.scene
        if scene is not self._scene:
            self._scene, files = scene, source_files(scene)
            if files != self._files:
                self._files = files
                self._loaded_stamps = self._polled_stamps = [*map(file_stamp, files)]
            if self._session.file_error:
                self._session.set_file_error("")

    def _poll(self) -> None:
        """Reload once a change has lasted for a whole poll, so no file is read half written."""
        if self._session.player.is_busy:  # It may be opening this very change.
            return
        # The scene may name a mesh that does not exist yet. Only its folder shows it appearing.
        folders = [path.parent for path in self._files] if self._session.file_error else []
        previous, self._polled_stamps = (
            self._polled_stamps,
            [*map(file_stamp, [*self._files, *folders])],
        )
        if self._polled_stamps == previous and previous != self._loaded_stamps:
            self._loaded_stamps = previous
            self._reload()

    def _reload(self) -> None:
        session, old = self._session, self._session.status.scene
        assert old.recipe
        try:
            scene = load_scene(old.source, old.recipe.overrides)
        except AlmvizError as error:
            session.set_file_error(f"{error} The run is still that of the file as it was.")
            return
        session.set_file_error("")
        if not _is_same(scene, old) and self._may_drop_run():
            session.player.open(scene, note=f"Reloaded {Path(old.source).name}.")
