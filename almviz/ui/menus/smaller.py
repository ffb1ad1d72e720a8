"""Making a run smaller, from the File menu or from beside a problem: a cut, or a reduction."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QListWidget,
    QMessageBox,
    QSpinBox,
    QWidget,
)

from almviz.core.base.problem import Problem
from almviz.core.cutting.choice import Cut, cut_around, usual_radius
from almviz.core.cutting.cut_run import cut_run
from almviz.core.recording.reader import Recording
from almviz.core.reducing import answer
from almviz.core.reducing.asking import choose_tester
from almviz.core.reducing.fault import find_fault
from almviz.core.reducing.folder import RECORDING, check_folder, write_folder
from almviz.core.reducing.search import Reduction
from almviz.core.run.run import Run
from almviz.core.why.symptom import HasProblem
from almviz.record.errors import AlmvizError, RunError
from almviz.record.schema import RECORDING_SUFFIX
from almviz.record.wording import counted
from almviz.report.small_case import describe_small_case
from almviz.solver.stepping.step import Checkpoint
from almviz.ui.panels.viewport import Viewport
from almviz.ui.session.actions import Actions
from almviz.ui.session.session import Session
from almviz.ui.session.waiting import Waiting
from almviz.ui.widgets.controls import label
from almviz.ui.widgets.dialogs import message_box, save_as, show_error
from almviz.ui.windows.launcher import Launcher


class CutDialog(QDialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        self.setWindowTitle("Cut a smaller recording")
        self.first, self.last, self.vertex = QSpinBox(), QSpinBox(), QSpinBox()
        self.first.valueChanged.connect(self.last.setMinimum)
        self.bodies, self.has_region = QListWidget(), QCheckBox("Only within")
        self.bodies.setMaximumHeight(130)
        self.radius = QDoubleSpinBox(
            decimals=4, minimum=1e-4, maximum=1e6, singleStep=0.01, suffix=" m"
        )
        frames, region = QHBoxLayout(), QHBoxLayout()
        for widget in (self.first, label("to"), self.last):
            frames.addWidget(widget, isinstance(widget, QSpinBox))
        for part in (self.has_region, self.radius, label("of vertex"), self.vertex):
            region.addWidget(part)
        for field in (self.radius, self.vertex):
            field.setEnabled(False)
            self.has_region.toggled.connect(field.setEnabled)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.save_button = buttons.addButton("Save as…", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._ask_where)
        buttons.rejected.connect(self.reject)
        self.bodies.itemChanged.connect(lambda: self.save_button.setEnabled(bool(self.cut.bodies)))
        form = QFormLayout(self)
        form.addRow("Frames", frames)
        form.addRow("Bodies", self.bodies)
        form.addRow("Region", region)
        form.addRow(buttons)

    @property
    def cut(self) -> Cut:
        items = map(self.bodies.item, range(self.bodies.count()))
        names = [item.text() for item in items if item.checkState() == Qt.CheckState.Checked]
        cut = Cut(self.first.value(), self.last.value(), names)
        if self.has_region.isChecked():
            return cut._replace(vertex=self.vertex.value(), radius=self.radius.value())
        return cut

    def offer(self, problem: Problem | None = None) -> None:
        """Open it on the frames and the region of a problem, or else on the whole branch."""
        status, selected = self._session.status, self._session.options.vertex
        scene, last = status.scene, status.series.frames - 1
        self._session.player.set_playing(False)
        cut = cut_around(problem, scene, last) if problem else Cut(0, last)
        vertex = next(each for each in (cut.vertex, selected, 0) if each is not None)
        for box, most, value in (
            (self.first, last, cut.first),
            (self.last, last, cut.last or 0),
            (self.vertex, scene.vertex_count - 1, vertex),
        ):
            box.setMaximum(most)
            box.setValue(value)
        self.radius.setValue(usual_radius(scene, vertex))
        self.has_region.setChecked(cut.vertex is not None)
        self.bodies.clear()
        for number, body in enumerate(scene.bodies):
            self.bodies.addItem(body.name)
            self.bodies.item(number).setCheckState(Qt.CheckState.Checked)
        self.open()

    def save(self, path: Path) -> None:
        cut = self.cut

        def progress(frames: range) -> Iterator[int]:
            for done, index in enumerate(frames):
                waiting.note_share(done / len(frames))
                yield index

        with Waiting(self._session, self, "Cutting…") as waiting:
            scene = self._session.perform(
                lambda run, check: cut_run(run, path, cut, check, progress)
            )
        self.accept()
        vertices = counted(scene.vertex_count, "vertex", "vertices")
        self._session.say(f"Saved {path}, with {vertices} ({path.stat().st_size / 1e6:.3g} MB).")

    def _ask_where(self) -> None:
        name = f"{Path(self._session.status.scene.source).stem}-cut{RECORDING_SUFFIX}"
        save_as(self, "Save the cut", name, self.save)


class SmallerItems(QObject):
    def __init__(
        self, actions: Actions, session: Session, viewport: Viewport, launcher: Launcher
    ) -> None:
        super().__init__(viewport)
        self._session, self._viewport, self._launcher = session, viewport, launcher
        self._window = viewport.window()
        self.cut_dialog = CutDialog(session, self._window)
        self.result: QMessageBox | None = None
        actions.add("cut", "C&ut a smaller recording…", self.cut_dialog.offer, "Ctrl+Shift+X")
        actions.add(
            "reduce", "Reduce the f&ault to a small case…", self._ask_for_folder, "Ctrl+Shift+R"
        )
        session.cut_asked.connect(self.cut_dialog.offer)
        session.reduction_asked.connect(self._ask_for_folder)

    def reduce(self, folder: Path, problem: Problem | None = None) -> None:
        """Raises AlmvizError. Stopping it keeps the best case so far."""
        session, made = self._session, list[Reduction]()
        check_folder(folder)

        def search(run: Run, checkpoint: Checkpoint) -> None:
            asked = HasProblem(problem.kind) if problem else None
            fault = find_fault(run, asked, None, checkpoint, problem)
            # A file may name any program as its Python, so only a watched run's is used.
            is_watched = run.recording and run.recording.producer
            python = run.recording.setup.get("python") if run.recording and is_watched else None
            tester = stack.enter_context(choose_tester(run, fault, python))
            made.append(Reduction(run, fault, tester))
            made[0].search(checkpoint, tell)

        def tell() -> None:
            size = (made[0].best.case if made[0].best else made[0]).scene.vertex_count
            waiting.text = (
                f"After {counted(made[0].runs, 'run')}, the smallest case has {size:,} vertices."
            )

        with contextlib.ExitStack() as stack:
            with Waiting(
                session, self._window, "Looking for the fault…", "Stop, and keep the best"
            ) as waiting:
                try:
                    session.perform(search)
                except RunError:
                    if not made:
                        raise
            with Waiting(session, self._window, "Writing the case, and running it again…"):
                written = session.perform(lambda _, check: write_folder(made[0], folder, check))
            describe_small_case(
                made[0], written, folder, self._viewport.picture_of(written.finding)
            )
        lines = (
            f"• {line}" for line in (*answer.details(made[0], written), f"It is all in {folder}.")
        )
        text = "\n\n".join([answer.headline(made[0], written), *lines])
        self.result = box = message_box(self._window, "A small case", text, QMessageBox.Icon.NoIcon)
        opener = box.addButton("Open it", QMessageBox.ButtonRole.AcceptRole)
        box.addButton(QMessageBox.StandardButton.Close)
        time = written.finding.frame.time
        opener.clicked.connect(
            lambda: self._launcher.debug(Recording(str(folder / RECORDING)), time)
        )
        box.open()

    def _ask_for_folder(self, problem: Problem | None = None) -> None:
        self._session.player.set_playing(False)
        name = (
            f"{Path(self._session.status.scene.source).stem}-{problem.kind if problem else 'case'}"
        )
        if chosen := QFileDialog.getSaveFileName(self._window, "A new folder for the case", name)[
            0
        ]:
            try:
                self.reduce(Path(chosen), problem)
            except AlmvizError as error:
                show_error(self._window, "Cannot reduce the run", str(error))
