"""What the window remembers between starts. A value that is missing or damaged gets its default."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

from PySide6.QtCore import QByteArray, QSettings

from almviz.core.base.number_text import MEGABYTE
from almviz.core.frames.rows import CHOOSABLE_MOMENTS, Moment
from almviz.view.options import Scope, ViewOptions
from almviz.view.overlays import OVERLAYS
from almviz.view.palette import PALETTES

FORMAT = 1
_MOST_RECENT = 8


class Preferences:
    current: ClassVar["Preferences"]  # the newest, for the dialogs that any widget may open

    def __init__(self, store: QSettings | None = None) -> None:
        self._store = store or QSettings(
            QSettings.Format.IniFormat, QSettings.Scope.UserScope, "almviz", "almviz"
        )
        Preferences.current = self

    def _text(self, key: str) -> str:
        return str(self._store.value(key, ""))

    def load_view(self, theme: str) -> ViewOptions:
        """Return the stored view options. `theme` is used if no theme is stored."""
        stored = self._text("view/theme")
        options: dict[str, Any] = {"theme": stored if stored in PALETTES else theme}
        for name, read in (("scope", Scope), ("moment", _moment), ("opacity", _opacity)):
            with contextlib.suppress(ValueError):
                options[name] = read(self._text(f"view/{name}"))
        default_overlays = ViewOptions().overlays
        shown = {"true": True, "false": False}
        options["overlays"] = frozenset(
            key
            for key in OVERLAYS
            if shown.get(self._text(f"overlays/{key}"), key in default_overlays)
        )
        return ViewOptions(**options)

    def save_view(self, options: ViewOptions) -> None:
        self._store.setValue("format", FORMAT)
        for name in ("theme", "scope", "moment", "opacity"):
            self._store.setValue(f"view/{name}", str(getattr(options, name)))
        for key in OVERLAYS:
            self._store.setValue(f"overlays/{key}", str(key in options.overlays).lower())
        self._store.sync()

    def megabytes(self, name: str, default: int) -> int:
        """Return a budget that is stored in megabytes. The result and `default` are in bytes."""
        text = self._text(f"megabytes/{name}")
        return MEGABYTE * int(text) if text.isdecimal() else default

    def save_megabytes(self, name: str, megabytes: int) -> None:
        self._store.setValue(f"megabytes/{name}", str(megabytes))

    def layout(self, name: str) -> QByteArray:
        value = self._store.value(f"layout/{name}")
        return value if isinstance(value, QByteArray) else QByteArray()

    def save_layout(self, name: str, value: QByteArray) -> None:
        self._store.setValue(f"layout/{name}", value)

    def closed_panels(self) -> set[str] | None:
        """Those that must not open by themselves. It is None if that was never stored."""
        key = "layout/closed"
        return set(self._text(key).split()) if self._store.contains(key) else None

    def save_closed_panels(self, names: Iterable[str]) -> None:
        self._store.setValue("layout/closed", " ".join(sorted(names)))

    def folder(self, purpose: str) -> str:
        """Where the user last went to "open" or to "save" a file. It is empty if that is gone."""
        recent = [str(Path(path).parent) for path in self.recent_files[:1] if purpose == "open"]
        folders = [self._text(f"folders/{purpose}"), *recent]
        return next((folder for folder in folders if folder and Path(folder).is_dir()), "")

    def save_folder(self, purpose: str, folder: Path) -> None:
        self._store.setValue(f"folders/{purpose}", str(folder.absolute()))

    @property
    def recent_files(self) -> list[str]:
        paths = (self._text(f"recent/{place}") for place in range(_MOST_RECENT))
        return [path for path in paths if path]

    def add_recent_file(self, path: str) -> None:
        paths = [path, *(other for other in self.recent_files if other != path)]
        for place, other in enumerate(paths[:_MOST_RECENT]):
            self._store.setValue(f"recent/{place}", other)


def _opacity(text: str) -> float:
    if not 0.0 < float(text) <= 1.0:
        raise ValueError(text)
    return float(text)


def _moment(text: str) -> Moment:
    """Parse a moment. One that the user cannot choose raises ValueError."""
    return CHOOSABLE_MOMENTS[CHOOSABLE_MOMENTS.index(Moment(text))]
