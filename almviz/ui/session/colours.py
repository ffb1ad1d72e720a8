"""Colouring by a field, and going to its worst places."""

import math

from PySide6.QtWidgets import QWidget

from almviz.core.analysis.frame_queries import LOADING
from almviz.core.base.facts import Fact
from almviz.core.frames.fields import DIFFERENCE, ERROR, Element, corners_of, fields_of
from almviz.record.errors import AlmvizError
from almviz.ui.session.session import Session
from almviz.ui.session.waiting import Waiting
from almviz.view.colouring import range_of, shown_values, worst_first
from almviz.view.options import Scope, Spot, ViewOptions
from almviz.view.whole_run import worst_frame


class Colours:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._ranked: tuple[object, ...] = ()  # what the places were last ordered for
        self._rank, self._scope_before = -1, session.options.scope

    def choose(self, field: str | None) -> None:
        """The arrows of many rows would cover the colours, so they give way for as long."""
        options, scope = self._session.options, self._session.options.scope
        if field and not options.field:
            self._scope_before, scope = scope, Scope.VERTEX
        elif options.field and not field and scope == Scope.VERTEX:
            scope = self._scope_before
        if field != options.field:
            self._session.remark = ""  # It may be about the field before.
            self._session.view(field=field, held_range=None, scope=scope)
        if field == DIFFERENCE and self._session.status.frame.differences is None:
            self._session.say("Choose the other run first, with Study > Find the first difference.")
        if field == ERROR and self._session.status.playing:
            self._session.say("The error is worked out for a frame once you pause on it.")

    def cycle(self, by: int) -> None:
        choices = [None, *fields_of(self._session.status.scene)]
        self.choose(choices[(choices.index(self._session.options.field) + by) % len(choices)])

    def toggle_log(self) -> None:
        self._session.view(is_log=not self._session.options.is_log)

    def toggle_hold(self) -> None:
        """Keep this frame's range while scrubbing, or let each frame have its own again."""
        status, options, held = self._session.status, self._session.options, None
        if options.field and not options.held_range:
            values = shown_values(status.scene, status.frame, options)
            held = range_of([values], is_log=options.is_log)
        self._session.view(held_range=held)

    def hold_at(self, text: str) -> None:
        """Hold a range that the user has typed. With no text, each frame has its own."""
        try:
            ends = [float(word) for word in text.replace(",", " ").split()]
        except ValueError:
            ends = [math.nan]
        if not ends:
            self._session.view(held_range=None)
        elif len(ends) == 2 and -math.inf < ends[0] < ends[1] < math.inf:
            self._session.view(held_range=(ends[0], ends[1]))
        else:
            self._session.say("A range is two numbers, the smaller first, such as 0 0.05.")

    def go_to_worst_of_run(self, window: QWidget) -> None:
        session = self._session
        options = self._with_some_field()
        label = fields_of(session.status.scene)[options.field or ""].label
        try:
            with Waiting(session, window, f"{label}: looking through all frames…") as waiting:
                index = session.perform(
                    lambda run, check: worst_frame(run, options, check, waiting.note_share)
                )
                if index is not None:
                    session.go_to_frame(index)
        except AlmvizError as error:
            session.say(str(error))
            return
        if index is None:
            session.say(f"{label} has no values in any frame.")
        else:
            self._ranked = ()
            self.go_to_worst(among=f"the worst of all {session.status.series.frames:,} frames")

    def _with_some_field(self) -> ViewOptions:
        if not self._session.options.field:
            is_known = self._session.status.frame.knows(Fact.RESIDUALS)
            self.choose("residual" if is_known else "strain")
        return self._session.options

    def go_to_worst(self, by: int = 1, among: str = "the worst") -> None:
        """Go to the worst place; and each time after that, one place further down or back up."""
        session = self._session
        scene, frame = session.status.scene, session.status.frame
        options = self._with_some_field()
        assert options.field
        if session.status.playing:
            session.player.set_playing(False)
        field = fields_of(scene)[options.field]
        values = shown_values(scene, frame, options)
        if not len(order := worst_first(values, field)):
            session.say(LOADING if frame.is_loading else f"{field.label} has no values here.")
            return
        ranked = (frame, options.field, options.hidden, options.vertex)
        self._rank = min(max(self._rank + by, 0), len(order) - 1) if ranked == self._ranked else 0
        number = int(order[self._rank])
        corners = corners_of(scene, field.element)[number]
        vertex = int(corners[scene.cloth.free[corners].argmax()])
        session.point_out(
            vertex, None if field.element == Element.VERTEX else Spot(field.element, number)
        )
        self._ranked = (*ranked[:3], vertex)
        place = f"number {self._rank + 1} of {len(order):,}" if self._rank else among
        session.say(
            f"{field.label} {field.text(values[number])} at {field.element} {number} of "
            f"{scene.body_of(vertex).name}: {place}. W goes on to the next worst; Esc shows all."
        )
