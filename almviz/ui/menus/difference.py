"""Finding where two branches or files first differ, from the Study menu."""

import contextlib
from pathlib import Path

from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QWidget,
)

from almviz.core.diff import answer
from almviz.core.diff.opening import open_side
from almviz.core.diff.search import Diff
from almviz.core.diff.sides import Side
from almviz.core.makers.launch import Launch
from almviz.core.run.history import DEFAULT_BUDGET
from almviz.core.run.run import Run
from almviz.core.scene.overrides import parse_value
from almviz.record.errors import AlmvizError
from almviz.record.reader import Reader
from almviz.record.schema import is_recording
from almviz.record.wording import counted
from almviz.solver.settings.domains import NON_NEGATIVE
from almviz.solver.stepping.step import Checkpoint
from almviz.ui.session.actions import Actions
from almviz.ui.session.session import Session
from almviz.ui.session.waiting import Waiting
from almviz.ui.widgets.controls import label, restyle, tooltip
from almviz.ui.widgets.preferences import Preferences
from almviz.ui.windows.launcher import Launcher

_HELP = (
    "Choose two runs of one mesh. The window goes to the first frame and vertex at which they "
    "differ by more than noise, and colours A by its distance from B."
)
_KINDS = "Runs (*.almrun *.toml *.npz *.pvd *.usd *.usda *.usdc);;All files (*)"


class DiffDialog(QDialog):
    def __init__(self, session: Session, launcher: Launcher, parent: QWidget) -> None:
        super().__init__(parent)
        self._session, self._launcher = session, launcher
        self._files: dict[str, str] = {}  # the name in the lists of each SOURCE that was chosen
        self.noise: list[str] = []
        self.setWindowTitle("Find the first difference")
        self.setMinimumWidth(560)
        form = QFormLayout(self)
        self.a, self.b = (self._add_side(form, name) for name in "AB")
        self._noise_button = QPushButton("None: seeds or rounding", autoDefault=False)
        self._noise_button.setToolTip(tooltip("More recordings that count as the same as A."))
        self._noise_button.clicked.connect(self._ask_for_noise)
        self.tolerance = QLineEdit(placeholderText="of rounding size")
        self.remark = label(_HELP, "muted", wrap=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.go = buttons.addButton(
            "Go to the first difference", QDialogButtonBox.ButtonRole.AcceptRole
        )
        buttons.accepted.connect(self._find)
        buttons.rejected.connect(self.reject)
        form.addRow("Runs of the noise", self._noise_button)
        form.addRow("Tolerance (m)", self.tolerance)
        form.addRow(self.remark)
        form.addRow(buttons)
        self.go.setDefault(True)

    def offer(self) -> None:
        """Open it, with the branch in view against the one before it, or against the last file."""
        status = self._session.status
        branches = {f"Branch {view.name}": view.number for view in status.branches}
        last_b = self.b.currentData()
        for box in (self.a, self.b):
            box.clear()
            for name, value in (*branches.items(), *((n, s) for s, n in self._files.items())):
                box.addItem(name, value)
        others = [number for number in branches.values() if number != status.branch]
        nearest = max(
            (number for number in others if number < status.branch), default=min(others, default=0)
        )
        self.a.setCurrentIndex(self.a.findData(status.branch))
        self.b.setCurrentIndex(self.b.findData(last_b if isinstance(last_b, str) else nearest))
        self.open()

    def add_file(self, path: str, box: QComboBox) -> None:
        """A recording is offered once for each of its branches."""
        sources, chosen = {path: Path(path).name}, path
        with contextlib.suppress(AlmvizError):  # It is said again when the file is compared.
            if is_recording(path) and len((reader := Reader(path)).branches) > 1:
                sources = {f"{path}@{n}": f"{Path(path).name}, branch {n}" for n in reader.branches}
                chosen = f"{path}@{reader.about['branch']}"
        for source in sources.keys() - self._files.keys():
            for each in (self.a, self.b):
                each.addItem(sources[source], source)
        self._files |= sources
        box.setCurrentIndex(box.findData(chosen))

    def _add_side(self, form: QFormLayout, name: str) -> QComboBox:
        box, button, line = (
            QComboBox(placeholderText="Choose a file"),
            QPushButton("File…", autoDefault=False),
            QHBoxLayout(),
        )

        def ask() -> None:
            if path := QFileDialog.getOpenFileName(
                self, f"Run {name}", Preferences.current.folder("open"), _KINDS
            )[0]:
                self.add_file(path, box)

        button.clicked.connect(ask)
        line.addWidget(box, 1)
        line.addWidget(button)
        form.addRow(name, line)
        return box

    def _ask_for_noise(self) -> None:
        self.noise = QFileDialog.getOpenFileNames(
            self, "Runs of the noise", Preferences.current.folder("open"), _KINDS
        )[0]
        self._noise_button.setText(
            counted(len(self.noise), "file") if self.noise else "None: seeds or rounding"
        )

    def _say(self, text: str, level: str = "") -> None:
        self.remark.setText(text)
        restyle(self.remark, "level", level)
        self.adjustSize()

    def _find(self) -> None:
        chosen, text = (
            [self.a.currentData(), self.b.currentData(), *self.noise],
            self.tolerance.text().strip(),
        )
        if None in chosen:
            self._say(
                "Choose a file for B, or change a switch at an earlier frame to make a branch.",
                "error",
            )
            return
        try:
            tolerance = NON_NEGATIVE.check(parse_value(text)) if text else None
        except ValueError as error:
            self._say(f"The tolerance {error}", "error")
            return

        def find(run: Run, checkpoint: Checkpoint) -> Diff:
            def side(source: int | str) -> Side:
                if isinstance(source, int):
                    return Side.of_run(f"branch {source}", run, source)
                return open_side(source, (), Launch(), None, stack, checkpoint, DEFAULT_BUDGET)()

            run.read_to_end(checkpoint)
            a, b, *noise = map(side, chosen)
            diff = Diff(a, b, noise, tolerance)
            diff.find(checkpoint, waiting.note_share, goes_on=not b.branch)
            return diff

        try:
            with (
                contextlib.ExitStack() as stack,
                Waiting(self._session, self, "Comparing the runs…") as waiting,
            ):
                diff = self._session.perform(find)
        except AlmvizError as error:
            self._say(str(error), "error")
            return
        self._say(" ".join([answer.headline(diff), *answer.details(diff)]))
        self.accept()
        if isinstance(chosen[0], int):
            self._session.go_to_difference(diff)
        else:
            self._launcher.show_study(diff)


def add_difference_item(
    menu: QMenu, actions: Actions, session: Session, launcher: Launcher, window: QWidget
) -> DiffDialog:
    dialog = DiffDialog(session, launcher, window)
    actions.add_to(menu, "diff", "Find the first &difference…", dialog.offer, "Ctrl+D")
    return dialog
