"""Starting a Newton or MuJoCo program from the window, and opening its run as it comes."""

import contextlib
import os
import shlex
import time
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QCoreApplication
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QWidget,
)

from almviz.core.makers.adapters import FIRST_STEP, engines
from almviz.core.makers.program import Program
from almviz.core.recording.reader import Recording
from almviz.record.errors import AlmvizError, RunError
from almviz.ui.session.session import Session
from almviz.ui.session.waiting import Waiting
from almviz.ui.widgets.controls import label, restyle, text_button
from almviz.ui.widgets.dialogs import ask_to_open

_LOOK_AGAIN = 0.02  # s


class WatchDialog(QDialog):
    def __init__(self, session: Session, parent: QWidget, may_drop_all: Callable[[], bool]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Watch a program")
        self.setMinimumWidth(560)
        self._session, self._may_drop_all = session, may_drop_all
        # A program's recording is in its scratch folder, and a study may still be reading that.
        self.programs = contextlib.ExitStack()
        self.engine, self.program = QComboBox(), QLineEdit()
        self.arguments = QLineEdit(placeholderText="as on its command line")
        self.python = QLineEdit(placeholderText="found by itself")
        self.remark = label(style="muted", wrap=True)
        line, form = QHBoxLayout(), QFormLayout(self)
        line.addWidget(self.program, 1)
        line.addWidget(text_button("Choose…", "Choose its file.", self._browse))
        form.addRow("Engine", self.engine)
        form.addRow("Program", line)
        form.addRow("Its arguments", self.arguments)
        form.addRow("Its Python", self.python)
        form.addRow(self.remark)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.go = buttons.addButton("Run it", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._start)
        buttons.rejected.connect(self.reject)
        form.addRow(buttons)
        self.go.setDefault(True)
        self.engine.currentIndexChanged.connect(self._describe)

    def ask(self) -> None:
        if not self.engine.count():  # Looking for adapters takes a while.
            for engine in engines().values():
                self.engine.addItem(engine.title, engine.name)
        self.open()
        self.program.setFocus()

    def _describe(self) -> None:
        other = engines()[self.engine.currentData()].other_programs
        restyle(self.remark, "level", "")
        self.remark.setText(f"A Python file{f', or {other}' * bool(other)}. It runs as it is.")

    def _browse(self) -> None:
        if path := ask_to_open(self, "Program", "Programs", (".py", ".xml")):
            self.program.setText(path)

    def _start(self) -> None:
        try:
            if self.program.text().strip() and self._may_drop_all():
                self._session.player.open(self._first_frame())
                self.accept()
        except (AlmvizError, ValueError) as error:
            self.remark.setText(str(error))
            restyle(self.remark, "level", "error")

    def _first_frame(self) -> Recording:
        name, engine = os.path.expanduser(self.program.text().strip()), self.engine.currentData()
        arguments, python = shlex.split(self.arguments.text()), self.python.text().strip() or None
        folder = os.curdir
        if Path(name).is_file():  # A window has no working folder that its user would know of.
            name, folder = os.path.abspath(name), str(Path(name).absolute().parent)
        with contextlib.ExitStack() as stack:
            program = stack.enter_context(
                Program(
                    engines()[engine], name, arguments, python=python, is_held=True, folder=folder
                )
            )
            with Waiting(
                self._session, self, f"Waiting for its first step. {FIRST_STEP}"
            ) as waiting:
                while program.is_running and not program.paths:
                    QCoreApplication.processEvents()
                    if waiting.dialog.wasCanceled():
                        raise RunError("Cancelled.")
                    time.sleep(_LOOK_AGAIN)
            if not program.wait_until_begun():
                raise RunError(f"{name}: {program.trouble or 'it ended before its first step.'}")
            recording = Recording(str(program.path), producer=program)
            self.programs.push(stack.pop_all())
        return recording
