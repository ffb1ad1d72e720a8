"""The Python API: a thin, lasting front for the core, which is free to change behind it."""

from almviz.api.differences import assert_same, diff
from almviz.api.runs import Frame, Run, assert_sound, load, register_law, register_rule
from almviz.api.studies import compare, scan, why

__all__ = [
    "Frame",
    "Run",
    "assert_same",
    "assert_sound",
    "compare",
    "diff",
    "load",
    "register_law",
    "register_rule",
    "scan",
    "why",
]
