"""What a picture says about itself: its caption and its legend."""

import math
import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from almviz.core.analysis.verdict import (
    Verdict,
    failure_among,
    is_too_short,
    judge,
    speed_words,
    verdict_words,
)
from almviz.core.base.number_text import centimetres
from almviz.core.base.problem import first_of_each_kind, up_to
from almviz.core.frames.events import listed_events, words_of_edits
from almviz.core.frames.frame import Frame
from almviz.core.frames.rows import Origin
from almviz.core.frames.source import Source
from almviz.core.scene.switch_text import describe, solver_table
from almviz.record.wording import counted
from almviz.solver.settings.switches import SWITCHES, Group
from almviz.view.marks import Mark, Style
from almviz.view.options import Scope
from almviz.view.overlays import OVERLAYS
from almviz.view.subject import Subject

_MOST_BODIES = 8
_MOST_EVENTS, _MOST_PROBLEMS = 4, 3
_MOST_PARAMETERS = 12
_LONGEST_PHRASE = 64  # letters; a line breaks only between phrases


class Phrase(NamedTuple):
    text: str
    colour: str
    bold: bool = False
    swatch: Style | None = None
    swatch_colour: str = ""


Paragraph = tuple[Phrase, ...]


def _state(source: Source) -> list[str]:
    """Say how far the run has drifted and how it moves, as far as that is known."""
    frame, facts = source.frame, []
    if frame.index and not frame.inside:
        series, problems = source.series.until(frame.index), up_to(source.problems, frame.index)
        if not math.isnan(drift := series["drift"][-1]):
            facts.append(f"drift {centimetres(drift)}")
        if not math.isnan(series.recent_speed()):
            words = verdict_words(judge(series, problems), problems, is_short=is_too_short(series))
            facts += [f"speed {speed_words(series)}", words]
        elif failure_among(problems):
            facts.append(Verdict.FAILED)
    return facts


def _stand_in(frame: Frame) -> list[str]:
    if not frame.last_good:
        return []
    number = frame.last_good.number
    return [f"Drawn: frame {number}, the last good one" if number >= 0 else "No frame is good"]


def _frame_notes(source: Source, colour: str) -> list[Paragraph]:
    own = (n for n in source.notes if n.vertex is None and n.frame == source.frame.index)
    wrapped = (textwrap.wrap(f"Note: {note.text}", _LONGEST_PHRASE) for note in own)
    return [tuple(Phrase(part, colour) for part in parts) for parts in wrapped]


def short_caption(source: Source, subject: Subject) -> tuple[Paragraph, ...]:
    """The window's bars and panels have the rest of the caption."""
    palette = subject.options.palette
    line = (
        *(Phrase(fact.replace("averaged", "mean"), palette.text) for fact in _state(source)),
        *(Phrase(text, palette.error, bold=True) for text in _stand_in(source.frame)),
    )
    return tuple(filter(None, (line, *_frame_notes(source, palette.note))))


def caption(source: Source, subject: Subject) -> tuple[Paragraph, ...]:
    scene, frame, palette = source.scene, source.frame, subject.options.palette
    when = f"inside it: {frame.inside.label}" if frame.inside else f"{frame.time:.3f} s"
    facts = [f"frame {frame.index}", when, *_state(source)]
    title = Phrase(scene.title, palette.text, bold=True)
    lines = [(title, *(Phrase(fact, palette.text) for fact in facts))]
    problems = up_to(source.problems, frame.index)
    faults = [p.summary for p in first_of_each_kind(problems) if p.is_grave][:_MOST_PROBLEMS]
    if faults := faults + _stand_in(frame):
        lines.append(tuple(Phrase(text, palette.error, bold=True) for text in faults))

    if frame.settings:
        values = frame.settings.as_dict()
        stated = {name: values[name] for name in values if SWITCHES[name].group == Group.MAIN}
        switches = [*describe(stated | solver_table(frame.settings)), *scene.overrides]
        switches += words_of_edits(scene, frame.inputs) if frame.inputs else []
        lines.append(
            tuple(Phrase(text, palette.muted) for text in [*switches, "others at default"])
        )
    elif scene.other_solver:
        own = [text[:_LONGEST_PHRASE] for text in scene.parameter_words[:_MOST_PARAMETERS]]
        lines.append(tuple(Phrase(text, palette.muted) for text in (scene.solver_name, *own)))
    past = [event for event in listed_events(source.events) if event.frame < frame.index]
    if past:
        changes = [event.story for event in past[-_MOST_EVENTS:]]
        if len(past) > _MOST_EVENTS:
            changes.insert(0, counted(len(past) - _MOST_EVENTS, "earlier change"))
        lines.append(tuple(Phrase(text, palette.warning) for text in ["Changed:", *changes]))
    return (*lines, *_frame_notes(source, palette.note))


def _entries(subject: Subject, marks: Iterable[Mark], *, is_short: bool) -> Iterator[Phrase]:
    palette = subject.options.palette
    for mark in marks:
        if text := mark.legend(subject, is_short=is_short):
            colour = palette.tint(mark.colour)
            yield Phrase(text, palette.text, swatch=mark.style, swatch_colour=colour)


def _back(subject: Subject, text: str) -> Iterator[Phrase]:
    palette = subject.options.palette
    if len(subject.scene.free_border) and not subject.options.field and subject.chosen_row is None:
        yield Phrase(text, palette.text, swatch=Style.PATCH, swatch_colour=palette.back)


def _bodies(subject: Subject) -> Iterator[Phrase]:
    scene, options, palette = subject.scene, subject.options, subject.options.palette
    shown = [number for number in range(len(scene.bodies)) if number not in options.hidden]
    colours = palette.body_colours(scene)
    for number in () if options.field else shown[:_MOST_BODIES]:
        text = f"{scene.bodies[number].name} ({scene.role_of(scene.bodies[number])})"
        yield Phrase(text, palette.text, swatch=Style.PATCH, swatch_colour=colours[number])
    yield from _back(subject, "a sheet's back")
    if len(shown) > _MOST_BODIES and not options.field:
        yield Phrase(f"and {len(shown) - _MOST_BODIES} more bodies", palette.text)
    if names := [scene.bodies[number].name for number in sorted(options.hidden)]:
        hidden = ", ".join(names) if len(names) <= _MOST_BODIES else f"{len(names)} bodies"
        yield Phrase(f"hidden: {hidden}", palette.muted)


def legend(subject: Subject, marks: Iterable[Mark]) -> tuple[Paragraph, ...]:
    """`marks` are those that are drawn."""
    entries = (*_bodies(subject), *_entries(subject, marks, is_short=False))
    notes = tuple(Phrase(text, subject.options.palette.muted) for text in _scope_notes(subject))
    return (entries, notes) if notes else (entries,)


def short_legend(subject: Subject, marks: Iterable[Mark]) -> tuple[Paragraph, ...]:
    """The window's list of bodies has their colours, and its panels say where rows come from."""
    rows, geometry, options, notes = subject.frame.rows, subject.geometry, subject.options, []
    if rows and geometry and (subject.chosen_row is not None or len(subject.in_scope)):
        count = max(len(subject.in_scope), 1)
        origin = "" if rows.origin == Origin.RECORDED else f" {rows.origin}"
        notes.append(f"{count:,} of {len(rows):,}{origin} rows, {geometry.moment}")
        notes += ["zoom in for more"] * subject.is_thinned
    if options.hidden:
        notes.append(f"{counted(len(options.hidden), 'body', 'bodies')} hidden")
    muted = (Phrase(text, options.palette.muted) for text in notes)
    entries = (*_entries(subject, marks, is_short=True), *_back(subject, "back"))
    return tuple(filter(None, [(*entries, *muted)]))


def _scope_notes(subject: Subject) -> Iterator[str]:
    rows, geometry, options = subject.frame.rows, subject.geometry, subject.options
    if subject.frame.provenance:
        for sentence in re.split(r"(?<=\.) ", subject.frame.provenance):
            yield from textwrap.wrap(sentence, _LONGEST_PHRASE)
    if subject.frame.caveat and subject.frame.settings:
        if subject.frame.balance:
            yield from textwrap.wrap(subject.frame.caveat, _LONGEST_PHRASE)
        else:
            yield "Stored positions only: stepping again does not give this frame."
    if rows is None or geometry is None:
        return
    if rows.origin == Origin.RECOMPUTED:
        yield "Rows recomputed, not stored."
    if subject.chosen_row is not None:
        yield f"One of {len(rows):,} contact rows drawn, {geometry.moment}."
        yield f"Its force is {rows.force_moment}. Arrows give directions only."
        return
    if not any(OVERLAYS[key].scoped for key in options.overlays):
        return
    if options.scope == Scope.VERTEX and options.vertex is None:
        yield "No rows drawn: no vertex is selected."
    elif options.scope == Scope.LOADED and rows.as_applied is None:
        yield f"None of the {len(rows):,} contact rows drawn: no force has been applied yet."
    else:
        reasons = (
            "with force" if rows.knows_load else "",
            "" if rows.knows_every_load else "in the margin",
        )
        which = {
            Scope.VERTEX: f" (those of vertex {options.vertex})",
            Scope.LOADED: f" (those {' or '.join(filter(None, reasons))})",
            Scope.ALL: "",
        }[options.scope]
        drawn = len(subject.in_scope)
        yield f"{drawn:,} of {len(rows):,} contact rows drawn{which}, {geometry.moment}."
        if subject.is_thinned:
            yield "Of rows that look close together, the strongest is drawn."
        if subject.is_crowded:
            yield "So many are drawn as plain lines."
