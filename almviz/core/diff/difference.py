"""A difference between two runs: when, where, in what, and by how much."""

import math
from typing import NamedTuple


class Inside(NamedTuple):
    """The first phase of a frame in which two of our own runs differ."""

    substep: int  # from 1
    sweep: int  # that the phase is or follows; 0 before the first
    phase: str
    number: int  # of the phase, through all of A's substeps
    quantity: str
    vertex: int | None = None
    row: int | None = None  # a pair's key
    pair: tuple[int, ...] = ()  # that row's vertices
    values: tuple[str, str] = ("", "")  # in A and in B, where that is one number or a few words
    size: float = math.nan
    unit: str = ""


class Difference(NamedTuple):
    quantity: str
    frames: tuple[int, int]  # in A and in B
    time: float  # s
    size: float = math.nan
    unit: str = ""
    vertex: int | None = None
    element: tuple[int, ...] = ()  # the vertices of a row, or of another element that has several
    noise: float = math.nan  # there and then, if any is known
    allowed: float = math.nan  # what it had to exceed
    places: int = 0  # of the elements that exceed that
    text: str = ""  # for what has no size: a failure, a problem, or coming to rest
