"""The commands that a window gives to the solver's thread."""

import functools
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path

from almviz.core.frames.breakpoints import Condition
from almviz.core.player.file_watch import let_go_of_program
from almviz.core.player.idle_work import Interest
from almviz.core.player.playback import Action, Playback, Result
from almviz.core.player.worker import AbandonedError, Check, Patience
from almviz.core.recording.bookmark import Bookmark
from almviz.core.run.editing import reset
from almviz.core.run.inside import go_to_phase
from almviz.core.run.opening import Opened
from almviz.core.run.run import Run
from almviz.core.run.saving import save_run
from almviz.core.run.undoing import redo, undo
from almviz.core.scene.changes import PULL, changed_inputs
from almviz.record.errors import InputError, RunError
from almviz.solver.setup.pull import Pull
from almviz.solver.stepping.step import Checkpoint


class Player(Playback):
    """Its public methods return at once and act in order. Read `status` from any thread."""

    @property
    def is_busy(self) -> bool:
        """Whether `status` has yet to answer a command."""
        return self._worker.is_busy

    @property
    def opened(self) -> "Opened | None":
        """What the run is of; None once the player is closed."""
        return None if self._worker.is_closed else self._opened

    def start(self) -> None:
        """Begin the run. Call it once the kernels are cached, as compiling cannot be stopped."""

        def begin() -> None:
            self._kernels_ready = True
            self._start_run(self._opened)

        self._send(begin)

    def open(self, opened: Opened, note: str = "") -> None:
        def replace() -> None:
            self._early_changes, before = [], self._opened
            self._set_motion(playing=False)
            self._start_run(opened)
            let_go_of_program(before)
            if note and not self.status.problems:
                self._update(note=note)

        self._send(replace, interrupts=True)

    def close(self) -> None:
        """A save that has been asked for is finished first."""
        self._worker.close()
        let_go_of_program(self._opened)

    def set_playing(self, playing: bool) -> None:
        self._send(lambda: self._set_motion(playing=playing), interrupts=not playing)

    def toggle(self) -> None:
        self._send(lambda: self._set_motion(playing=not self.status.playing), interrupts=True)

    def set_speed(self, speed: float) -> None:
        self._send(lambda: self._set_motion(speed=speed))

    def act(self, action: Action[object]) -> None:
        """Pause, and act on the run if there is one."""
        self._worker.send(functools.partial(self._perform, action))

    def advance(self, action: Action[object]) -> None:
        """Like `act`, for work that may be long. Space, a reset or opening a file cuts it short."""
        self._worker.send(functools.partial(self._perform, action), Patience.UNTIL_INTERRUPTED)

    def ask(self, action: Action[Result]) -> Future[Result]:
        """Like `advance`, but the caller gets the result or the error."""
        future: Future[Result] = Future()

        def answer(checkpoint: Check) -> None:
            try:
                if not self._run:
                    raise RunError("There is no run yet.")
                future.set_result(self._perform(action, checkpoint))  # type: ignore[arg-type]
            except AbandonedError:
                future.set_exception(RunError("Stopped from the window."))
            except Exception as error:
                future.set_exception(error)

        if self._worker.is_closed:
            raise RunError("The window has been closed.")
        self._worker.send(answer, Patience.UNTIL_INTERRUPTED)
        return future

    def step(self) -> None:
        def go(run: Run, checkpoint: Checkpoint) -> None:
            if not run.await_frame(checkpoint):  # A key that is held must not slip into our solver.
                raise InputError(self._watch.ending)
            run.step(checkpoint)

        self.advance(go)

    def reset(self) -> None:
        go = functools.partial(self._perform, lambda run, _: reset(run))
        self._worker.send(go, interrupts=True)

    def undo(self) -> None:
        self._tell_of(undo, "Undid {}. Edit > Redo brings it back.")

    def redo(self) -> None:
        self._tell_of(redo, "Redid {}.")

    def _tell_of(self, action: Action[str], sentence: str) -> None:
        def work(checkpoint: Check) -> None:
            if words := self._perform(action, checkpoint):
                self._update(note=sentence.format(words))

        self._worker.send(work, Patience.UNTIL_INTERRUPTED)

    def seek(self, index: int) -> None:
        """A seek that directly follows takes its place, so scrubbing never lags behind."""

        def go(run: Run, checkpoint: Checkpoint) -> None:
            if index > run.branch.last:
                run.catch_up()
            run.seek(min(index, run.branch.last), checkpoint)

        self._worker.send(functools.partial(self._perform, go), Patience.UNTIL_REPLACED)

    def go_to_phase(self, number: int) -> None:
        """Like a seek, it gives way to the next."""
        go = functools.partial(self._perform, lambda run, check: go_to_phase(run, number, check))
        self._worker.send(go, Patience.UNTIL_REPLACED)

    def change(self, changes: Mapping[str, object]) -> None:
        """Set switches, or make edits. This does not pause, even if a value is wrong."""

        def apply() -> None:
            try:
                if self._run:
                    self._run.change(changes)
                    self._publish()
                else:
                    scene, so_far = self.status.scene, self.status.inputs
                    self._update(inputs=changed_inputs(scene, so_far, changes), error="")
                    self._early_changes.append(changes)
                    self._start_run(self._opened)
            except InputError as error:
                self._update(error=str(error))

        self._send(apply)

    def drag(self, pull: Pull) -> None:
        """Pull a vertex. A command would cut the step short, so play takes up the newest itself."""
        self._dragged = pull
        if not self.status.playing:
            self._send(self._follow_drag)

    def drop(self) -> None:
        """End the drag. If the run is paused, the spring stays, so that it can be stepped."""

        def end() -> None:
            self._follow_drag()
            self._dragged = None
            if self._run and self.status.playing:
                self._run.change({PULL: None})

        self._send(end)

    def follow(self, key: int | None) -> None:
        self._send(lambda: self._follow(key))

    def set_interest(self, interest: Interest) -> None:
        def apply() -> None:
            self._interest = interest
            if self._idle_work:
                self._idle_work.set_interest(interest)
                self._update(**self._details())

        self._send(apply)

    def set_breakpoints(self, breakpoints: tuple[Condition, ...]) -> None:
        self._send(lambda: self._set_breakpoints(breakpoints))

    def set_budget(self, budget: int) -> None:
        def apply() -> None:
            self._budget = budget
            if self._run:
                self._run.tree.history.set_budget(budget)
                self._publish()

        self._send(apply)

    def save(self, path: Path, bookmark: Bookmark, rows_budget: int) -> None:
        def write(_: Check) -> None:
            if not self._run:
                raise RunError("There is no run to save yet.")
            self._stop(note=f"Saving {path}…")
            save_run(self._run, path, bookmark=bookmark, rows_budget=rows_budget)
            self._watch.save_point.mark(self._run)
            self._publish(
                file=str(path), note=f"Saved {path} ({path.stat().st_size / 1e6:.3g} MB)."
            )

        self._worker.send(write, Patience.TO_THE_END)

    def _send(self, command: Callable[[], object], *, interrupts: bool = False) -> None:
        """Queue a short command, which is skipped if the player closes first."""

        def work(checkpoint: Check) -> None:
            checkpoint()
            command()

        self._worker.send(work, interrupts=interrupts)
