"""What the panels show: the player's newest status, and how the user looks at it."""

import contextlib
import dataclasses
import functools
import math
import time
from collections.abc import Callable
from concurrent.futures import wait
from typing import Any

from PySide6.QtCore import QCoreApplication, QObject, Qt, QTimer, Signal

from almviz.core.analysis.frame_queries import hardest_pushed, hardest_row, why_none_is_pushed
from almviz.core.analysis.problems import locate
from almviz.core.base.problem import Problem
from almviz.core.diff import answer
from almviz.core.diff.search import Diff
from almviz.core.diff.showing import go_to_difference
from almviz.core.frames.fields import DIFFERENCE, ON_DEMAND, fields_of
from almviz.core.frames.frame import Frame
from almviz.core.frames.notes import Log, Note
from almviz.core.player.idle_work import Interest
from almviz.core.player.playback import Action, Result
from almviz.core.player.player import Player
from almviz.core.player.status import Status, measuring_note
from almviz.core.recording.bookmark import Bookmark
from almviz.core.run.on_demand import with_field
from almviz.core.run.opening import files_of
from almviz.core.run.run import Run
from almviz.core.run.vertex_history import POSITION
from almviz.record.errors import InputError, RunError
from almviz.record.files.guard import Protection
from almviz.solver.parallel.team import sparing_a_core
from almviz.solver.stepping.step import Checkpoint
from almviz.view.flights import fly_to_spot
from almviz.view.options import Scope, Spot, ViewOptions
from almviz.view.palette import TRACE_COLOURS, Palette
from almviz.view.pointing import bodies_in_the_way, element_at_fault
from almviz.view.saved_look import saved_look

_TICK_MS = 16
_POLL = 0.01  # s
# After drawing, rest this many times as long as it took: the solver needs the GIL and the cores.
_REST, _REST_IF_BEHIND = 0.25, 4.0
_LONGEST_EXTRA = 0.5  # s of rest beyond the drawing itself, so one slow picture freezes nothing
_PANELS_APART = 0.25  # s between two frames that the panels show during play


class Session(QObject):
    changed = Signal()
    panels_wanted = Signal()  # with each change, but during play only now and then
    flight_wanted = Signal(object)  # with a function from `view.flights`, for the 3D view's camera
    row_chosen = Signal()
    unit_chosen = Signal(str)  # for the file that is open
    why_asked = Signal(object)  # with a Symptom, or None for the gravest
    cut_asked = Signal(object)  # with a Problem
    reduction_asked = Signal(object)  # with a Problem

    def __init__(self, player: Player, options: ViewOptions, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.player = player
        self.status = self.player.status
        self.options = options
        self.preparing = ""  # what the start-up is waiting for
        self.remark = ""  # the answer to the user's last action, until the next status
        self.file_error = ""  # why the scene file, as it now is, cannot be loaded
        self.zoomed_times: tuple[float, float] | None = None  # s, that all time plots show
        self.preview: Frame | None = None  # is drawn instead of the frame, while a body is dragged
        self._problem: Problem | None = None
        self._interest, self._quantity = Interest(), POSITION
        self._rest_until, self._panels_due = 0.0, math.inf
        self._sought: Problem | Note | Diff | None = None
        self._protection = Protection()
        self._protect_sources()
        self._set_options()
        self._timer = QTimer(self, interval=_TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    @property
    def palette(self) -> Palette:
        return self.options.palette

    @property
    def problem(self) -> Problem | None:
        """The one that the user went to last, as it now stands in the branch in view."""
        chosen = self._problem
        same = (
            p
            for p in self.status.problems
            if chosen and (p.kind, p.first, p.title) == (chosen.kind, chosen.first, chosen.title)
        )
        return min(same, key=lambda problem: problem.text != (chosen and chosen.text), default=None)

    def soon(self, act: Callable[[], object]) -> None:
        """Do something once the present event is over, unless the window has closed by then."""
        QTimer.singleShot(0, self, lambda: act() if self._timer.isActive() else None)

    def set_preview(self, frame: Frame | None) -> None:
        self.preview = frame
        self.changed.emit()

    def close(self) -> None:
        self._timer.stop()
        self.player.close()
        self._protection.end()

    def announce(self) -> None:
        """Have every part of the window show the session as it now is."""
        self.panels_wanted.emit()
        self.changed.emit()

    def view(self, **changes: Any) -> None:
        self._set_options(**changes)
        self.announce()

    def zoom_times(self, times: tuple[float, float] | None) -> None:
        self.zoomed_times = times
        self.announce()

    def set_overlay(self, key: str, shown: bool) -> None:
        others = self.options.overlays - {key}
        self.view(overlays=others | {key} if shown else others)

    def toggle_mark(self, name: str) -> None:
        self.view(hidden_marks=self.options.hidden_marks ^ {name})

    def select(self, vertex: int | None) -> None:
        try:
            if vertex is not None:
                self.status.scene.check_vertex(vertex)
        except InputError as error:
            self.say(str(error))
        else:
            options, self.remark, self._problem = self.options, "", None
            # The view stays cleared while the user looks around in what it was cleared for.
            stays = (
                vertex is not None and self.status.scene.cloth.body[vertex] not in options.cleared
            )
            self.view(
                vertex=vertex,
                row=options.row if vertex is not None and vertex == options.vertex else None,
                element=None,
                cleared=options.cleared if stays else frozenset(),
            )

    def choose_row(self, key: int | None) -> None:
        """The selection moves to one of the row's vertices, unless it is on one."""
        rows, vertex = self.status.frame.rows, self.options.vertex
        row = self.status.frame.row_of(key)
        if rows and row is not None and vertex not in rows.vertices[row].tolist():
            vertex = rows.leading_vertex(row, self.status.scene.cloth.free)
        self.remark = ""
        self.view(vertex=vertex, row=key)
        if row is not None:
            self.row_chosen.emit()

    def point_out(self, vertex: int, element: Spot | None = None, row: int | None = None) -> None:
        """Select a place, clear the view around it, and take the camera there."""
        in_the_way = bodies_in_the_way(self.status.scene, self.status.frame, vertex)
        self.view(
            vertex=vertex,
            row=None,
            element=element,
            hidden=self.options.hidden & in_the_way,
            cleared=in_the_way,
        )
        self.flight_wanted.emit(fly_to_spot)
        if row is not None:
            self.choose_row(row)

    def select_hardest_pushed(self) -> None:
        vertex = hardest_pushed(self.status.scene, self.status.frame)
        if vertex is None:
            self.say(why_none_is_pushed(self.status.frame))
        else:
            self.select(vertex)

    def choose_hardest_row(self, *, of_selection: bool) -> None:
        frame, vertex = self.status.frame, self.options.vertex if of_selection else None
        if frame.rows and (row := hardest_row(frame, vertex)) is not None:
            self.choose_row(int(frame.rows.keys[row]))
        elif frame.balance is None:
            self.say(why_none_is_pushed(frame))
        elif vertex is None:
            self.say("No such row has force.")
        else:
            self.say(f"No row pushes vertex {vertex} in this frame.")

    def perform(self, action: Action[Result]) -> Result:
        """Wait for the solver's thread to do it. The window stays alive; Space cuts it short."""
        future = self.player.ask(action)
        while not wait([future], _POLL).done:
            QCoreApplication.processEvents()
        if self._timer.isActive():  # else the window was closed meanwhile
            self._rest_until = 0.0
            self._tick()
        return future.result()

    def catch_up(self) -> None:
        """Wait until the status answers all commands so far."""
        with contextlib.suppress(RunError):  # There is no run until the solver has been loaded.
            self.perform(lambda *_: None)

    def go_to_frame(self, index: int) -> None:
        """Wait until it is there, with all that its colours need."""

        def go(run: Run, checkpoint: Checkpoint) -> None:
            run.seek(index, checkpoint)
            run.frame = with_field(run, run.branch, run.frame, self.options.field, checkpoint)

        self.perform(go)

    def go_to(self, problem: Problem) -> None:
        """To its first frame and, once that is here, to its vertex."""
        self._sought, self._problem = problem, None
        self.player.seek(problem.first)

    def go_to_note(self, note: Note) -> None:
        self._sought = note
        self.player.seek(note.frame)

    def go_to_log(self, log: Log) -> None:
        self.go_to_note(Note(text=log.text, frame=log.frame, vertex=log.vertex))

    def go_to_difference(self, diff: Diff) -> None:
        """The run that is open must be the comparison's A."""
        self._sought = diff
        self.player.advance(functools.partial(go_to_difference, diff))

    def go_to_gravest(self) -> None:
        if self.status.problems:
            self.go_to(self.status.problems[0])
        else:
            self.say(measuring_note(self.status) or "This branch has no problems so far.")

    def toggle_following(self) -> None:
        followed, row = self.status.followed, self.options.row
        if row is not None and not (followed and followed.key == row):
            self.player.follow(row)
        elif followed:
            self.player.follow(None)
        else:
            self.say("Choose a row first. P then plots it through time.")

    def trace(self, quantity: str) -> None:
        """Choose what is collected of the traced vertices, beside their paths."""
        self._quantity = quantity
        self._set_options()

    def toggle_kept(self) -> None:
        """Keep the selected vertex's history in view while others are selected, or let it go."""
        vertex, kept = self.options.vertex, self.options.kept
        if vertex is None:
            self.say("Click a vertex first. Its history then stays, beside those that you click.")
        elif vertex in kept:
            self.view(kept=tuple(other for other in kept if other != vertex))
        elif len(kept) < len(TRACE_COLOURS) - 1:
            self.view(kept=(*kept, vertex))
        else:
            self.say(f"At most {len(kept)} histories are kept. The Inspect menu lets them go.")

    def say(self, remark: str) -> None:
        self.remark = remark
        self.announce()

    def set_preparing(self, text: str) -> None:
        self.preparing = text
        self.announce()

    def set_file_error(self, text: str) -> None:
        self.file_error = text
        self.announce()

    def _tick(self) -> None:
        """Take the newest status. Those in between are never drawn."""
        is_answered = not self.player.is_busy
        status, began = self.player.status, time.perf_counter()
        has_arrived = self._sought is not None and is_answered
        if began < self._rest_until and status.playing:
            return
        if status.playing and began >= self._panels_due:
            # The panels catch up in a turn of their own, so that input can come in between.
            self._panels_due = math.inf
            with sparing_a_core():
                self.panels_wanted.emit()
        elif status is not self.status or has_arrived:
            with sparing_a_core():
                self._take(status)
            if has_arrived:
                self._arrive()
        took = (ended := time.perf_counter()) - began
        rest = min((_REST_IF_BEHIND if status.is_behind else _REST) * took, took + _LONGEST_EXTRA)
        self._rest_until = ended + rest if status.playing else 0.0

    def _take(self, status: Status) -> None:
        self._select_for(status)
        if (status.frame is not self.status.frame and not self.status.playing) or (
            status.note != self.status.note
        ):
            self.remark = ""
        before, self.status = self.status, status
        if status.scene is not before.scene:
            self._protect_sources()
        if before.playing and status.playing and before.settings == status.settings:
            self._panels_due = min(self._panels_due, time.perf_counter() + _PANELS_APART)
            self.changed.emit()
        else:
            self._panels_due = math.inf
            self.announce()

    def _protect_sources(self) -> None:
        if opened := self.player.opened:
            self._protection.files = tuple(files_of(opened))

    def _set_options(self, **changes: Any) -> None:
        if (vertex := changes.get("vertex")) is not None and "bodies" not in changes:
            changes["bodies"] = (int(self.status.scene.cloth.body[vertex]),)
        self.options = options = dataclasses.replace(self.options, **changes)
        interest = Interest(
            options.row,
            "placed_planes" in options.overlays,
            options.field if options.field in ON_DEMAND else None,
            options.traced,
            self._quantity,
        )
        if interest != self._interest:
            self._interest = interest
            self.player.set_interest(interest)

    def _select_for(self, status: Status) -> None:
        """What was chosen in one scene means nothing in another."""
        scene, old = status.scene, self.status.scene
        if scene is old and status.bookmark is self.status.bookmark:
            return
        bookmark, is_remake = status.bookmark or Bookmark(), scene.is_remake_of(old)
        changes: dict[str, Any] = {"row": bookmark.row}
        if not is_remake:
            changes |= {"vertex": bookmark.vertex, "kept": ()}
        if (scene.source, len(scene.bodies)) != (old.source, len(old.bodies)):
            is_same_count = self.options.tool and len(scene.bodies) == len(old.bodies)
            changes["bodies"] = self.options.bodies if is_same_count else ()
        if (vertex := changes.get("vertex")) is not None:
            changes["bodies"] = (int(scene.cloth.body[vertex]),)
        if scene is not old:
            changes |= {"element": None, "cleared": frozenset()}
            if self.options.field not in fields_of(scene):
                changes["field"] = None
            self.zoomed_times = None
            if not (is_remake and len(scene.bodies) == len(old.bodies)):
                changes |= saved_look(bookmark, scene)
        elif self.status.frame.is_loading:
            changes |= saved_look(bookmark, scene)
        self._set_options(**changes)

    def _arrive(self) -> None:
        sought, self._sought = self._sought, None
        scene, frame = self.status.scene, self.status.frame
        if isinstance(sought, Diff):
            self.view(field=DIFFERENCE, held_range=None, scope=Scope.VERTEX)
            if sought.first and sought.first.vertex is not None:
                self.point_out(sought.first.vertex)
            self.say(" ".join([answer.headline(sought), *answer.details(sought)]))
            return
        if isinstance(sought, Note):
            if sought.vertex is not None:
                self.point_out(sought.vertex, row=sought.row)
            return
        if not sought or frame.index != sought.first:
            return
        vertex, row = locate(sought, scene, frame)
        if vertex is not None:
            self.point_out(vertex, element_at_fault(sought, frame), row)
        self._problem = sought
        self.announce()
