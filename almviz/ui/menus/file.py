"""The File menu: opening, saving the run, and exporting pictures."""

import contextlib
import functools
import secrets
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from platformdirs import user_data_path
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QDockWidget, QFileDialog, QMenu

from almviz.core.analysis.exports import write_obj
from almviz.core.meshes.formats import MESH_SUFFIXES, is_mesh
from almviz.core.recording.bookmark import Bookmark
from almviz.core.run.command import run_command
from almviz.core.run.exporting import export_run
from almviz.core.run.opening import open_source, overrides_of
from almviz.core.run.run import Run
from almviz.core.run.saving import DEFAULT_ROWS_BUDGET
from almviz.core.scene.drafting import why_not_drafted
from almviz.core.scene.file import bundled_scenes
from almviz.core.scene.saving import save_scene
from almviz.core.sequences.cache_frames import MeshNeededError
from almviz.core.sequences.series import SeveralSeriesError
from almviz.core.sequences.sources import FRAMES_SUFFIXES
from almviz.core.why.finding import Finding, examine_run
from almviz.record.errors import AlmvizError, RunError
from almviz.record.schema import RECORDING_SUFFIX, is_recording
from almviz.report.run_pages import write_run
from almviz.solver.stepping.step import Checkpoint
from almviz.ui.menus.movie_dialog import MovieDialog
from almviz.ui.menus.picture_dialog import PictureDialog, copy_picture
from almviz.ui.menus.watching import WatchDialog
from almviz.ui.panels.plot import PlotPanel
from almviz.ui.panels.viewport import Viewport
from almviz.ui.session.actions import Actions
from almviz.ui.session.building import Builder
from almviz.ui.session.session import Session
from almviz.ui.widgets.dialogs import (
    ask_for_budget,
    ask_for_file,
    ask_for_notes,
    ask_to_open,
    choose,
    confirm,
    save_as,
    show_error,
    with_progress,
)
from almviz.ui.widgets.graph import add_plot_menu
from almviz.ui.widgets.preferences import Preferences
from almviz.view.saved_look import with_look
from almviz.view.sizes import DEFAULT_SIZE


class FileMenu(QObject):
    built = Signal()  # A dropped mesh is about to join the scene.

    def __init__(
        self,
        menu: QMenu,
        actions: Actions,
        session: Session,
        builder: Builder,
        viewport: Viewport,
        preferences: Preferences,
    ) -> None:
        super().__init__(menu)
        self._session, self._preferences, self._viewport = session, preferences, viewport
        self._window = window = viewport.window()
        self.picture_dialog = PictureDialog(session, viewport, window)
        self.movie_dialog = MovieDialog(session, viewport, window)
        self.watch_dialog = WatchDialog(session, window, self.may_drop_all)
        self._builder, self._report_notes = builder, ""

        def copy() -> None:
            copy_picture(session, viewport.picture(DEFAULT_SIZE))

        add = actions.add
        menu.addAction(add("open", "&Open…", self._ask_to_open, "Ctrl+O", glyph="open"))
        menu.addAction(add("open folder", "Open a fol&der of meshes…", self._ask_for_folder))
        menu.addAction(add("watch", "Watch a pro&gram…", self.watch_dialog.ask))
        session.unit_chosen.connect(self._open_in_unit)
        bundled = menu.addMenu("&Bundled scenes")
        for name in bundled_scenes():
            bundled.addAction(add(name, name, functools.partial(self.open, name)))
        self.recent = menu.addMenu("&Recent files")
        menu.addSeparator()
        menu.addAction(add("save", "&Save the run as…", self._ask_to_save, "Ctrl+S"))
        menu.addAction(
            add(
                "save scene",
                "Save the sce&ne as…",
                self._ask_to_save_scene,
                "Ctrl+Shift+S",
                short="Save as…",
            )
        )
        session.changed.connect(
            lambda: actions["save scene"].setEnabled(session.status.scene.recipe is not None)
        )
        menu.addAction(add("rows budget", "Size of stored ro&ws…", self._ask_rows_budget))
        menu.addActions([actions["cut"], actions["reduce"]])
        menu.addSeparator()
        ask = self.picture_dialog.ask
        menu.addAction(
            add("export", "&Export picture…", ask, "Ctrl+E", short="Export", glyph="picture")
        )
        menu.addAction(add("report", "Export a repor&t as HTML…", self._ask_for_report))
        menu.addAction(
            add("video", "Export a v&ideo or a GIF…", self.movie_dialog.ask_for_run, "Ctrl+Shift+E")
        )
        menu.addAction(add("obj", "Export the &frame as OBJ…", self._ask_for_obj))
        for name, text in (("pvd", "Para&View (.pvd)"), ("usdc", "Blender (&USD)")):
            ask_where = functools.partial(self._ask_to_export, f".{name}")
            menu.addAction(add(name, f"Export the run for {text}…", ask_where))
        self.plots = menu.addMenu("Export a &plot")
        menu.addAction(add("copy", "&Copy the 3D view", copy, "Ctrl+Shift+C"))
        menu.addSeparator()
        menu.addAction(add("close", "C&lose this window", window.close, "Ctrl+W"))
        menu.addAction(add("quit", "&Quit", QApplication.closeAllWindows, "Ctrl+Q"))
        program = getattr(session.player.opened, "producer", None)
        self._remember(session.status.scene.source if not program or program.is_kept else "")

    def may_drop_run(self) -> bool:
        """Return whether the run may be discarded. If it has unsaved changes, ask the user."""
        status = self._session.status
        question = "The run has not been saved. Drop its branches, changes and notes?"
        if is_recording(status.file):
            name = Path(status.file).name
            question = f"The run has changed since {name} was saved. Drop the changes?"
        return not status.is_unsaved or confirm(self._window, "Unsaved changes", question)

    def may_drop_all(self) -> bool:
        """The same for the run, and for a scene that is being built."""
        question = "The scene that you have built has not been saved. Drop it?"
        is_safe = not self._builder.draft or confirm(self._window, "Unsaved scene", question)
        return is_safe and self.may_drop_run()

    def take_dropped(self, paths: Sequence[str]) -> None:
        """A mesh joins a scene that is being built, or another mesh. Anything else is opened."""
        session, (first, *others) = self._session, paths
        scene = session.status.scene
        is_open_to_more = session.options.tool or self._builder.has_begun or is_mesh(scene.source)
        if is_open_to_more and not why_not_drafted(scene) and is_mesh(first):
            others = list(paths)
        elif not (self.open(first) and is_mesh(first)):
            return
        session.catch_up()
        for path in filter(is_mesh, others):
            self.built.emit()
            self._builder.add_mesh(Path(path))

    def open(self, source: str, overrides: Sequence[tuple[str, object]] = ()) -> bool:
        """Returns whether it was opened."""
        progress = functools.partial(with_progress, self._window, "Reading the frames…")
        try:
            opened = open_source(source, overrides, progress, may_grow=True)
        except RunError:
            self._session.say("Opening was cancelled.")
        except AlmvizError as error:
            if isinstance(error.__cause__, MeshNeededError):
                title, folder = f"The mesh of {Path(source).name}", str(Path(source).parent)
                if mesh := ask_to_open(self._window, title, "Meshes", MESH_SUFFIXES, folder):
                    return self.open(source, [*overrides, ("mesh", mesh)])
            elif not isinstance(several := error.__cause__, SeveralSeriesError):
                show_error(self._window, "Cannot open the file", str(error))
            elif series := choose(self._window, "Open", "Which series?", several.sources):
                return self.open(series, overrides)
        else:
            if self.may_drop_all():
                self._session.player.open(opened)
                self._remember(source)
                return True
        return False

    def _open_in_unit(self, unit: str) -> None:
        scene = self._session.status.scene
        others = [pair for pair in overrides_of(scene) if pair[0].casefold() != "unit"]
        self.open(scene.source, [*others, ("unit", unit)])

    def _ask_to_open(self) -> None:
        suffixes = (".toml", RECORDING_SUFFIX, *FRAMES_SUFFIXES, *MESH_SUFFIXES)
        kind = "Scenes, recordings and meshes"
        if path := ask_to_open(self._window, "Open", kind, suffixes):
            self.open(path)

    def _ask_for_folder(self) -> None:
        title = "Open a folder of numbered meshes"
        if folder := QFileDialog.getExistingDirectory(
            self._window, title, self._preferences.folder("open")
        ):
            self._preferences.save_folder("open", Path(folder).parent)
            self.open(folder)

    def rescue(self) -> None:
        """Save what would be lost in the user's data folder, for an end that cannot ask."""
        if draft := self._builder.keep_draft():
            print(f"almviz: note: the scene that was being built is in {draft}.", file=sys.stderr)
        if self._session.status.is_unsaved:
            folder = user_data_path("almviz", appauthor=False) / "rescued"
            name = self._file_name(f"-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")
            path = folder / (name + RECORDING_SUFFIX)
            with contextlib.suppress(OSError):  # The save then says what is wrong.
                folder.mkdir(parents=True, exist_ok=True)
            self.save(path)
            self._session.player.close()
            outcome = f"is saved as {path}." if path.exists() else "could not be saved."
            print(f"almviz: note: the run had unsaved changes, and {outcome}", file=sys.stderr)

    def save(self, path: Path) -> None:
        status, options = self._session.status, self._session.options
        bookmark = Bookmark(
            camera=self._viewport.stage.saved_camera(),
            followed=status.followed.key if status.followed else None,
            breakpoints=tuple(condition.text for condition in status.breakpoints),
        )
        budget = self._preferences.megabytes("rows", DEFAULT_ROWS_BUDGET)
        self._session.player.save(path, with_look(bookmark, options), budget)
        self._remember(str(path))

    def offer_plots(self, docks: Iterable[QDockWidget]) -> None:
        for dock in docks:
            if isinstance(graph := dock.widget(), PlotPanel):
                add_plot_menu(self.plots, dock.windowTitle(), graph)

    def save_report(self, path: Path, notes: str) -> None:
        """Write the report of the whole branch in view."""

        def look(run: Run, checkpoint: Checkpoint) -> tuple[Finding, str]:
            finding = examine_run(run, checkpoint)
            return finding, run_command(run.scene, run.branch, run.branch.last)

        finding, command = self._session.perform(look)
        write_run(path, finding, self._viewport.picture_of(finding), notes, command)
        self._session.say(f"Saved {path}.")

    def export(self, path: Path) -> None:
        """Write the whole branch in view for another tool."""
        self._session.say(f"Exporting {path}… Space cancels.")
        self._session.perform(lambda run, check: export_run(run, path, checkpoint=check))
        self._session.say(f"Saved {path}.")

    def save_obj(self, path: Path) -> None:
        status = self._session.status
        write_obj(path, status.scene, status.frame)
        self._session.say(f"Saved frame {status.frame.index} as {path}.")

    def save_scene(self, path: Path) -> None:
        status = self._session.status
        save_scene(status.scene, status.settings, path)
        self._remember(str(path))
        self._builder.note_saved(path)
        # Edits to the file will then show. A draft's run is played again as easily as it was.
        if status.series.frames == 1 or (self._builder.has_begun and not status.is_unsaved):
            self.open(str(path))
        self._session.say(f"Saved the scene and its switches as {path}.")

    def _file_name(self, ending: str) -> str:
        return Path(self._session.status.scene.source).stem + ending

    def _ask_for_report(self) -> None:
        self._session.player.set_playing(False)
        if (notes := ask_for_notes(self._window, self._report_notes)) is not None:
            self._report_notes, name = notes, self._file_name(".html")
            save_as(self._window, "Export", name, lambda path: self.save_report(path, notes))

    def _ask_for_obj(self) -> None:
        self._session.player.set_playing(False)
        name = self._file_name(f"-frame-{self._session.status.frame.index}.obj")
        save_as(self._window, "Export the frame", name, self.save_obj)

    def _ask_to_export(self, suffix: str) -> None:
        self._session.player.set_playing(False)
        save_as(self._window, "Export the run", self._file_name(f"-run{suffix}"), self.export)

    def _ask_to_save_scene(self) -> None:
        save_as(self._window, "Save the scene", self._file_name(".toml"), self.save_scene)

    def _ask_to_save(self) -> None:
        self._session.player.set_playing(False)
        name = self._file_name(RECORDING_SUFFIX)
        if path := ask_for_file(self._window, "Save the run", name):
            self.save(path)

    def _ask_rows_budget(self) -> None:
        text = (
            "Rows with force are always stored.\nMegabytes for the others, from the frame in view "
            "outwards:"
        )
        ask_for_budget(self._window, self._preferences, "rows", text, DEFAULT_ROWS_BUDGET)

    def _remember(self, source: str) -> None:
        """Add a file to the recent ones, unless it is bundled or none, and refill their menu."""
        if source and source not in bundled_scenes():
            self._preferences.add_recent_file(str(Path(source).absolute()))
        for action in self.recent.actions():
            self.recent.removeAction(action)
            action.deleteLater()  # it may be the one that is running
        for path in self._preferences.recent_files:
            self.recent.addAction(path.replace("&", "&&"), functools.partial(self.open, path))
        self.recent.setEnabled(not self.recent.isEmpty())
