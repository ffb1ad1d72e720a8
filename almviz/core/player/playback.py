"""What the solver's thread does with a run: it plays, fills in details, and publishes statuses."""

import contextlib
import dataclasses
import functools
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from almviz.core.analysis.problems import scene_problems
from almviz.core.frames.breakpoints import Breakpoints, Condition, parse_condition
from almviz.core.frames.fields import JITTER
from almviz.core.frames.series import TIME_TOLERANCE
from almviz.core.player.file_watch import FileWatch
from almviz.core.player.idle_work import IdleWork, Interest
from almviz.core.player.pacing import Pacer
from almviz.core.player.status import unstarted
from almviz.core.player.worker import AbandonedError, Check, Work, Worker
from almviz.core.run.ghosts import NO_GHOSTS, ghosts_of
from almviz.core.run.history import DEFAULT_BUDGET
from almviz.core.run.last_good import where_it_blew_up
from almviz.core.run.opening import Opened, scene_of
from almviz.core.run.playing import play
from almviz.core.run.run import Run
from almviz.core.scene.changes import PULL
from almviz.record.errors import InputError, RunError
from almviz.solver.setup.pull import Pull
from almviz.solver.stepping.step import Checkpoint

Result = TypeVar("Result")
Action = Callable[[Run, Checkpoint], Result]

_QUIET = 0.05  # s without a command before the details of a paused frame are filled in
_BREATH = 0.005  # s between two stretches of measuring
_FEW_ROWS = 50_000  # More would hold the window up for longer than it takes to draw.
_WATCH = 0.5  # s between two looks at a recording's file


class Playback:
    """Only the solver's thread calls its methods. Player adds the commands of other threads."""

    def __init__(self, opened: Opened, budget: int = DEFAULT_BUDGET, threads: int = 0) -> None:
        self.status = unstarted(scene_of(opened))
        self._opened, self._budget, self.threads = opened, budget, threads
        self._early_changes: list[Mapping[str, object]] = []  # made before there was a run
        self._run: Run | None = None
        self._kernels_ready = False
        self._pacer = Pacer(1.0, 0.0, 0.0)
        self._idle_work: IdleWork | None = None
        self._breakpoints, self._interest = Breakpoints(), Interest()
        self._dragged: Pull | None = None  # while the mouse holds a vertex
        self._watch: FileWatch  # It comes with the run.
        self._worker = Worker(self._next_task, self._report)

    def _perform(self, action: Action[Result], checkpoint: Check) -> Result | None:
        self._update(playing=False)
        if not self._run:
            return None
        checkpoint()
        try:
            return action(self._run, checkpoint)
        finally:
            self._publish()

    def _next_task(self) -> tuple[float, Work] | None:
        run, status = self._run, self.status
        if not run:
            return None
        assert self._idle_work
        if status.playing:
            if run.needs_handover and self._idle_work.branch_to_measure():  # It would only wait.
                return 0.0, self._measure
            return min(self._pacer.wait(time.perf_counter(), run.frame.time), 60.0), self._play_one
        for answer in self._idle_work.answers:
            if answer.is_missing:
                return _QUIET, functools.partial(self._fill, answer.fill)
        if status.followed and status.followed.missing and not status.error:
            return 0.0, functools.partial(self._fill, self._idle_work.fill_followed_row)
        if run.twin and run.twin.is_behind:
            return _BREATH, self._step_twin
        if run.recording and run.recording.is_converting and self._idle_work.can_read:
            return _BREATH, self._watch_file
        if self._idle_work.branch_to_measure():
            return _BREATH, self._measure
        if status.traces and status.traces.missing and not status.error:
            return _BREATH, functools.partial(self._fill, self._idle_work.fill_traces)
        if run.recording and self._idle_work.can_read:
            return _WATCH, self._watch_file
        return None

    def _play_one(self, checkpoint: Check) -> None:
        """A waiting command cuts the step short, so a changed switch acts on this very step."""
        run = self._run
        assert run
        self._follow_drag()
        if not run.await_frame(checkpoint, of_any_writer=True):
            self._pause(self._watch.ending)
            return
        end, before = run.scene.seconds - TIME_TOLERANCE, run.frame.time
        was_sound, stepper = not run.frame.has_blown_up, run.tree.stepper
        # Few frames of a run that is behind are drawn, so the window writes out the rows of those.
        stepper.defers_rows = self.status.is_behind and len(run.frame.rows or ()) < _FEW_ROWS
        try:
            report = play(run, frames=1, breakpoints=self._breakpoints, checkpoint=checkpoint)
        except RunError:
            self._publish()
            raise
        finally:
            stepper.defers_rows = False
        if self._interest.field == JITTER and self._idle_work:  # It costs no step, so it is live.
            self._idle_work.frame_with_field.fill(checkpoint)
        frame = run.frame
        if report:
            self._pause(report)
        elif was_sound and frame.has_blown_up:
            self._publish(playing=False)
        elif before < end <= frame.time and not (run.scene.other_solver or self._dragged):
            note = f"Paused at the scene's end, {run.scene.seconds:g} s. Space plays on."
            self._pause(note)
        else:
            pace = self._pacer.pace(time.perf_counter(), frame.time)
            self._publish(pace=pace, error=self.status.error)

    def _follow_drag(self) -> None:
        run, pull = self._run, self._dragged
        if run and pull and pull != run.inputs.pull:
            run.change({PULL: (pull.vertex, *pull.target)})
            if not self.status.playing:
                self._publish()

    def _pause(self, why: str) -> None:
        self._publish(playing=False, note=why, says_why_paused=True)

    def _set_breakpoints(
        self, conditions: tuple[Condition, ...], *, restored: bool = False
    ) -> None:
        self._breakpoints.replace(conditions, restored=restored)
        self._update(breakpoints=conditions)

    def _fill(self, work: Work, checkpoint: Check) -> None:
        work(checkpoint)
        self._update(**self._details())

    def _details(self) -> dict[str, Any]:
        assert self._idle_work
        assert self._run
        return {
            "frame": self._idle_work.frame_with_field.value or self._run.frame,
            "convergence": self._idle_work.convergence.value,
            "placed_planes": self._idle_work.placed_planes.value,
            "followed": self._idle_work.followed(),
            "traces": self._idle_work.tracer.view(),
        }

    def _step_twin(self, checkpoint: Check) -> None:
        assert self._run
        twin = self._run.twin
        assert twin
        twin.step(checkpoint)
        reached, end = (own.time_of(own.last) for own in (twin.branch, twin.original))
        if twin.is_behind:
            note = f"The converged run has reached {reached:.2f} s of {end:.2f} s."
        elif grave := [p for p in twin.branch.problems(self._run.scene) if p.is_grave]:
            note = f"The converged run is not sound either: {grave[0].summary}."
        else:
            note = f"The converged run is laid over this one, up to {reached:.2f} s."
        self._publish(note=note)

    def _measure(self, checkpoint: Check) -> None:
        assert self._idle_work
        try:
            self._idle_work.fill_measures(checkpoint)
        finally:
            self._update(**self._findings())

    def _watch_file(self, _: Check) -> None:
        """Take in the frames that are added to the file, without moving the user."""
        run = self._run
        assert run
        assert self._idle_work
        was_saved = self._watch.save_point.matches(run)
        if self._idle_work.catch_up():
            if was_saved:
                self._watch.save_point.mark(run)
            status = self.status  # A breakpoint's report still holds, but not "it ends here".
            note = "" if status.note == self._watch.ending else status.note
            self._publish(error=status.error, note=note, says_why_paused=status.says_why_paused)
        elif news := self._watch.news_of_loss():
            self._update(note=news)

    def _findings(self) -> dict[str, Any]:
        run = self._run
        assert run
        return {
            "series": run.series,
            "branches": run.tree.views,
            "problems": (*run.problems, *scene_problems(run.scene)),
            "unmeasured": len(run.series.unmeasured()),
        }

    def _follow(self, key: int | None) -> None:
        if self._idle_work:
            self._idle_work.follow(key)
            self._publish()

    def _start_run(self, opened: Opened) -> None:
        if not self._kernels_ready:
            if opened is not self._opened:
                kept = {name: getattr(self.status, name) for name in ("speed", "breakpoints")}
                self.status = dataclasses.replace(unstarted(scene_of(opened)), **kept)
            self._opened = opened
            return
        run = Run(
            opened,
            budget=self._budget,
            threads=self.threads,
            changes=self._early_changes,
            checkpoint=self._worker.until_closed,
        )
        run.tree.stepper.defers_rows = False  # or the window's own thread would write them out
        watch = FileWatch(run)
        is_live = watch.is_live
        if run.recording and run.frame.index == 0:
            with contextlib.suppress(InputError):  # A damaged frame is reported when it is shown.
                blown_up = where_it_blew_up(run.scene, run.branch)
                is_live &= blown_up is None
                run.seek(run.branch.last if is_live else blown_up or 0)
        bookmark = run.recording.bookmark if run.recording else None
        breakpoints = tuple(map(parse_condition, bookmark.breakpoints)) if bookmark else ()
        if not self._run:  # those from the command line
            breakpoints = tuple(dict.fromkeys(self.status.breakpoints + breakpoints))
        self._run, self._idle_work, self._opened = run, IdleWork(run, self._interest), opened
        self._watch = watch
        self._follow(bookmark.followed if bookmark else None)
        self._set_breakpoints(breakpoints, restored=True)
        self._update(file=watch.file)
        self._set_motion(playing=self.status.playing or is_live)

    def _report(self, error: str) -> None:
        self._stop(error=error)
        if self._worker.is_closed:  # A last save failed, and there is no window left to say so.
            print(f"almviz: error: {error}", file=sys.stderr)

    def _stop(self, *, note: str = "", error: str = "") -> None:
        self._update(playing=False, note=note, error=error)

    def _set_motion(self, **motion: Any) -> None:
        self._update(**motion, pace=None, note="", error="")
        self._pacer = Pacer(self.status.speed, time.perf_counter(), self.status.frame.time)

    def _publish(self, **more: Any) -> None:
        run = self._run
        ghosts = NO_GHOSTS
        assert run
        with contextlib.suppress(AbandonedError):
            ghosts = ghosts_of(run.tree, run.branch, run.frame, self._worker.until_closed)
        self._update(
            scene=run.scene,
            inputs=run.inputs,
            events=run.events,
            can_step=run.can_step,
            bookmark=run.recording.bookmark if run.recording else None,
            branch=run.branch.number,
            ghosts=ghosts,
            notes=run.notes,
            logs=run.logs,
            is_unsaved=self._watch.save_point.has_unsaved_work(run),
            can_redo=bool(run.undone),
            history_bytes=run.tree.history.nbytes,
            **{"note": "", "error": "", **self._findings(), **self._details(), **more},
        )

    def _update(self, **changes: Any) -> None:
        if "note" in changes:
            changes.setdefault("says_why_paused", False)
        self.status = dataclasses.replace(self.status, **changes)
