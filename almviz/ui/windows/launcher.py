"""Windows that stand on their own: studies, the explainer, and the debuggers that they open."""

from collections.abc import Callable
from typing import Any, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from almviz.core.diff.search import Diff
from almviz.core.diff.showing import reopened
from almviz.core.makers.tuning import Changes
from almviz.core.recording.reader import Recording
from almviz.core.run.opening import Opened
from almviz.core.run.playing import play
from almviz.core.run.run import Run
from almviz.core.study.comparison import Comparison
from almviz.core.study.scan import Scan
from almviz.core.why.inquiry import Inquiry
from almviz.core.why.program_inquiry import ProgramInquiry
from almviz.core.why.run_inquiry import RunInquiry
from almviz.solver.stepping.step import Checkpoint
from almviz.ui.widgets.preferences import Preferences
from almviz.ui.windows.explainer.window import ExplainerWindow
from almviz.ui.windows.study.compare_window import CompareWindow
from almviz.ui.windows.study.scan_window import ScanWindow
from almviz.ui.windows.study.why_window import TrialOpeners, WhyWindow
from almviz.view.options import ViewOptions

Window = TypeVar("Window", bound=QWidget)

OPEN: list[QWidget] = []  # Qt does not own a window with no parent, and it may outlive its opener
# A window may show a program's recording long after the study that holds its file was closed.
_SHOWN_STUDIES: list[object] = []
_BESIDE = "beside the original"


class Launcher:
    def __init__(
        self,
        preferences: Preferences,
        debugger: Callable[[Opened, Preferences], Any],
        options: Callable[[], ViewOptions],
    ) -> None:
        self._preferences, self._debugger, self._options = preferences, debugger, options

    def explain(self) -> ExplainerWindow:
        return _shown(ExplainerWindow(self._options().palette))

    def show_study(self, study: Comparison | Scan | Inquiry | Diff) -> QWidget:
        if isinstance(study, Diff):
            window: QWidget = (debugger := self._debug(reopened(study)))
            debugger.session.go_to_difference(study)
            return window
        if not isinstance(study, Inquiry) and study.study.programs:
            _SHOWN_STUDIES.append(study)
        if isinstance(study, Comparison):
            return _shown(CompareWindow(study, self._options(), self.debug))
        if isinstance(study, Scan):
            return _shown(ScanWindow(study, self._options().palette, self.debug))
        return self.show_inquiry(study, None)

    def show_inquiry(self, inquiry: Inquiry, asker: Any) -> WhyWindow:
        if isinstance(inquiry, RunInquiry):
            openers = self._branch_openers(inquiry, asker)
        else:
            assert isinstance(inquiry, ProgramInquiry)
            openers = self._recording_openers(inquiry)
        return _shown(WhyWindow(inquiry, self._options(), openers))

    def _recording_openers(self, inquiry: ProgramInquiry) -> TrialOpeners:
        """A program's trials open as they were recorded, since another run might differ."""
        _SHOWN_STUDIES.append(inquiry)

        def beside(changes: Changes) -> None:
            self.show_study(Comparison(inquiry.comparison_of(changes)))

        def alone(changes: Changes) -> None:
            assert inquiry.finding
            self.debug(Recording(str(inquiry.recording_of(changes))), inquiry.finding.frame.time)

        return {_BESIDE: beside, "in a window of its own": alone}

    def _branch_openers(self, inquiry: RunInquiry, asker: Any) -> TrialOpeners:
        """Trials become branches in `asker`, a debugger, or in a new one if its run is gone."""
        own = asker and asker.session.player.opened

        def open_in(window: Any, changes: Changes) -> None:
            window.session.player.advance(lambda run, c: inquiry.open_trial(run, changes, c))
            window.raise_()
            window.activateWindow()

        def as_branch(changes: Changes) -> None:
            nonlocal asker, own
            if not (asker and asker.session.player.opened is own):
                own = inquiry.reopened()
                asker = self._debug(own)
            open_in(asker, changes)

        def beside(changes: Changes) -> None:
            if study := inquiry.comparison_of(changes):
                self.show_study(Comparison(study))
            else:
                open_in(self._debug(inquiry.reopened()), changes)

        return {"as a branch": as_branch, _BESIDE: beside}

    def debug(self, opened: Opened, time: float) -> None:
        """Open a run in a window of its own, so that no other is lost, and play it to `time`."""

        def go_there(run: Run, checkpoint: Checkpoint) -> None:
            run.seek(run.series.frame_at(time), checkpoint)
            if not run.recording:
                play(run, until=time, checkpoint=checkpoint)

        self._debug(opened).session.player.advance(go_there)

    def _debug(self, opened: Opened) -> Any:
        window = _shown(self._debugger(opened, self._preferences))
        window.session.view(theme=self._options().theme)
        window.session.set_preparing("Opening the run…")
        window.session.player.start()
        return window


def _shown(window: Window) -> Window:
    window.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    OPEN.append(window)
    window.destroyed.connect(lambda: OPEN.remove(window))
    window.show()
    return window
