"""Arguments and options that several commands share."""

import re
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click

from almviz.core.base.limits import MOST_THREADS
from almviz.core.frames.breakpoints import parse_condition
from almviz.core.makers.launch import Launch
from almviz.core.run.opening import Opened, open_source, scene_of
from almviz.core.scene.overrides import parse_value, split_assignment
from almviz.solver.settings.domains import POSITIVE, Number
from almviz.view.sizes import LARGEST_SIDE, SMALLEST_SIDE

Options = SimpleNamespace  # a command's parsed arguments, by name


def value_option(usage: str, read: Callable[[str], Any], text: str, **more: Any) -> click.Option:
    """`usage` is like "--frames N". `read` may raise ValueError, in words for the user."""
    flag, metavar = usage.split()
    names = [flag, more.pop("name")] if "name" in more else [flag]
    return click.Option(names, metavar=metavar, type=read, help=text, **more)


def file_option(usage: str, text: str) -> click.Option:
    return value_option(usage, Path, text)


def flag_option(flag: str, text: str) -> click.Option:
    return click.Option([flag], is_flag=True, help=text)


def number(domain: Number) -> Callable[[str], Any]:
    return lambda text: domain.check(parse_value(str(text)))


WHOLE = number(Number(low=0, whole=True))


def picture_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})\s*[xX×]\s*(\d{1,9})", text.strip())
    if not match or not all(SMALLEST_SIDE <= int(side) <= LARGEST_SIDE for side in match.groups()):
        raise ValueError(
            f"must be like 1920x1080, with sides of {SMALLEST_SIDE} to {LARGEST_SIDE}, not {text!r}"
        )
    return int(match[1]), int(match[2])


def frame_range(text: str) -> tuple[int, int | None]:
    if not (match := re.fullmatch(r"\s*([0-9]{0,9})\s*:\s*([0-9]{0,9})\s*", text)):
        raise ValueError(f"must be like 10:20, 10: or :20, not {text!r}")
    return int(match[1] or 0), int(match[2]) if match[2] else None


def _timed_change(text: str) -> tuple[int, str, object]:
    frame, colon, assignment = text.partition(":")
    if not (colon and frame.strip().isdecimal()):
        raise ValueError(f"{text!r} must be FRAME:KEY=VALUE, such as 60:rho_floor=0")
    key, value = split_assignment(assignment)
    return int(frame), key, parse_value(value)


SOURCE = click.Argument(["source"])
OVERRIDES = (
    value_option(
        "--plugin FILE.py",
        str,
        "run this file first, so that it can add ρ rules and contact laws; may repeat",
        multiple=True,
    ),
    value_option(
        "--set KEY=VALUE",
        split_assignment,
        "a switch, a top-level scene key, BODY.key, or a key of a program; may repeat",
        multiple=True,
    ),
)
THREADS = value_option(
    "--threads N",
    number(Number(low=1, high=MOST_THREADS, whole=True)),
    "for the solver; default: one for each core. They change no result",
)
JSON = flag_option("--json", "print JSON, in SI units and degrees")
JOBS = value_option(
    "--jobs N", number(Number(low=1, high=1000, whole=True)), "default: one for each core"
)
REPORT = (
    file_option("--report F.html", "write a page for review"),
    value_option("--notes TEXT", str, "your own words, for the report", default=""),
)
PROGRAM = (
    value_option("--python PATH", str, "a program's interpreter, or its environment"),
    value_option("--unit U", str, "of a program's lengths: m, cm or mm; default: m", default="m"),
    value_option("--world N", WHOLE, "only this world of a program"),
)
TIMEOUT = value_option("--timeout S", number(POSITIVE), "for each run of a program")
TIMED_CHANGES = value_option(
    "--at FRAME:KEY=VALUE",
    _timed_change,
    "change a switch, gravity, a body or the pull from the step that leaves FRAME; may repeat",
    multiple=True,
)
BREAKPOINTS = value_option(
    "--break CONDITION",
    parse_condition,
    "stop when it holds, such as 'drift > 0.02'; may repeat",
    name="breakpoints",
    multiple=True,
)


def launch_from(options: Options) -> Launch:
    own = tuple(options.its_arguments)
    return Launch(own, options.python, options.unit, options.world, options.timeout)


def source_from(options: Options, *, may_grow: bool = False) -> Opened:
    opened = open_source(options.source, options.set, may_grow=may_grow)
    for condition in getattr(options, "breakpoints", ()):
        condition.check(scene_of(opened))
    return opened
