"""The order of work in a step. Playing and looking inside a step walk this same sequence."""

import functools
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from solver.arrays import Ints
from solver.switches import Contact, Settings


class Action(IntEnum):
    DETECT = 0
    GUESS = 1
    SWEEP = 2
    DUAL_UPDATE = 3
    COMMIT = 4


ALL_COLOURS = -1


class Phase(NamedTuple):
    action: Action
    sweep: int = 0  # the sweep that it is or follows, from 1
    colour: int = ALL_COLOURS  # the penalty path sweeps one colour at a time


class Schedule(NamedTuple):
    phases: tuple[Phase, ...]
    table: Ints  # (phases, 3), the same for kernels
    applied_at: int  # how many phases are done when the forces that users see are taken


@functools.lru_cache(maxsize=16)
def schedule_of(settings: Settings, colour_count: int) -> Schedule:
    phases = tuple(_phases(settings, colour_count))
    updates = [place for place, phase in enumerate(phases) if phase.action == Action.DUAL_UPDATE]
    return Schedule(phases, np.array(phases, np.int64), updates[-1] if updates else len(phases))


def _phases(settings: Settings, colour_count: int) -> Iterator[Phase]:
    has_contact = settings.contact != Contact.OFF
    if has_contact:
        yield Phase(Action.DETECT)
    yield Phase(Action.GUESS)
    if has_contact:
        yield Phase(Action.COMMIT)
    for sweep in range(1, settings.iterations + 1):
        if settings.contact == Contact.PENALTY:
            for colour in range(colour_count):
                yield Phase(Action.SWEEP, sweep, colour)
                yield Phase(Action.COMMIT, sweep, colour)
            continue
        yield Phase(Action.SWEEP, sweep)
        if has_contact:
            yield Phase(Action.DUAL_UPDATE, sweep)
            if settings.commit_every and sweep % settings.commit_every == 0:
                yield Phase(Action.COMMIT, sweep)
    if has_contact:
        for _ in range(settings.final_commits):
            yield Phase(Action.COMMIT, settings.iterations)
