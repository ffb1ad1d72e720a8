"""A Python prompt that has the run and the frame in view."""

import code
import contextlib
import io
import sys
import traceback
from typing import Any

import numpy as np
from pyqtgraph.console.CmdInput import CmdInput
from PySide6.QtGui import QFontDatabase, QTextCursor
from PySide6.QtWidgets import QHBoxLayout, QPlainTextEdit, QVBoxLayout, QWidget

from almviz import api
from almviz.ui.panels.panel import Panel
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import label, text_button
from almviz.ui.widgets.key_names import key_name

_GREETING = """run and frame are those in view; np is numpy.
  frame.positions[24]
  frame.rows(vertex=24)["force"]
  run.set(rho_floor=0); run.step(60)"""
_MOST_LINES, _MOST_LETTERS = 2000, 50_000


class ConsolePanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._names: dict[str, Any] = {"np": np, "run": api.Run(session.perform)}
        self._pending = ""  # the lines so far of a statement that is not complete
        self._entered: list[str] = []  # the line that is running, and those that wait for it
        self.output = QPlainTextEdit(readOnly=True, maximumBlockCount=_MOST_LINES)
        self.output.setPlainText(_GREETING)
        self.field = CmdInput(self)
        self.field.sigExecuteCmd.connect(self._enter)
        self.busy = QWidget()
        line = QHBoxLayout(self.busy)
        line.setContentsMargins(0, 0, 0, 0)
        line.addWidget(label("Running… Lines that you enter now will follow.", "muted"), 1)
        line.addWidget(text_button("Stop", "Stop stepping, and drop those lines.", self._stop))
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPointSizeF(self.font().pointSizeF())
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        for widget in (self.output, self.busy, self.field):
            layout.addWidget(widget)
        self.output.setFont(font)
        self.field.setFont(font)
        self.busy.hide()

    def refresh(self) -> None:
        """`frame` is looked up when a line runs, so there is nothing to keep in step."""

    def _enter(self, line: str) -> None:
        """The field keeps the focus meanwhile, or what is typed would act as shortcuts."""
        self._entered.append(line)
        if len(self._entered) > 1:
            return
        self.busy.show()
        try:
            while self._entered:
                self._execute(self._entered[0])
                del self._entered[0]
        finally:
            self._entered.clear()
            self.busy.hide()

    def _stop(self) -> None:
        del self._entered[1:]
        self.session.player.set_playing(False)

    def _execute(self, line: str) -> None:
        status, source, printed = self.session.player.status, self._pending + line, io.StringIO()
        self._names["frame"] = api.Frame(
            status.scene, status.frame, status.branch, self.session.perform
        )
        self.output.appendPlainText(f"{'...' if self._pending else '>>>'} {line}")
        self.repaint()  # A line that does not step gives the window no other chance.
        real_stdin, sys.stdin = sys.stdin, io.StringIO()  # input() must not wait on a terminal
        try:
            with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
                self._pending = source + "\n" if self._run(source) else ""
        finally:
            sys.stdin = real_stdin
        self.field.setMultiline(bool(self._pending))
        if text := printed.getvalue().rstrip():
            self.output.appendPlainText(text[-_MOST_LETTERS:])
        self.output.moveCursor(QTextCursor.MoveOperation.End)
        self.output.ensureCursorVisible()

    def _run(self, source: str) -> bool:
        """Run the source if it is complete. Return True if it goes on in the next line."""
        try:
            compiled = code.compile_command(source, "<console>")
            if compiled is None:
                return True
            exec(compiled, self._names)
        except SystemExit:
            print(f"{key_name('Ctrl+Q')} quits.")
        except Exception as error:
            print("".join(traceback.format_exception_only(error)))
        return False
