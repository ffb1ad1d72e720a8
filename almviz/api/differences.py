"""The functions that hold one run against another: `diff` and `assert_same`."""

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Unpack

from almviz.api.runs import Run
from almviz.api.studies import OfProgram, Source, launch_of
from almviz.api.values import checked, plain_pairs
from almviz.core.diff import answer
from almviz.core.diff.opening import open_side
from almviz.core.diff.search import Diff
from almviz.core.diff.sides import Side
from almviz.core.run import run as core_run
from almviz.core.run.opening import has_given_frames, split_branch
from almviz.record.errors import InputError
from almviz.solver.settings.domains import NON_NEGATIVE, POSITIVE, Number
from almviz.solver.stepping.step import Checkpoint

Compared = Source | Run | tuple[Run, int]


def _side_of_run(run: Run, branch: int | None) -> Side:
    def read(own: core_run.Run, checkpoint: Checkpoint) -> Side:
        own.read_to_end(checkpoint)
        own.catch_up()
        return Side.of_run(f"{own.scene.source}@{branch or own.branch.number}", own, branch)

    side: Side = run._perform(read)
    return side


def _found(
    sources: list[Compared],
    tolerance: float | None,
    seconds: float | None,
    overrides: Mapping[str, object] | None,
    program: OfProgram,
) -> Diff:
    tolerance = None if tolerance is None else checked("tolerance", NON_NEGATIVE, tolerance)
    seconds = None if seconds is None else checked("seconds", POSITIVE, seconds)
    launch, keys = launch_of(program), plain_pairs(overrides)
    names = [os.fspath(source) for source in sources if not isinstance(source, Run | tuple)]
    launch.check(names)
    if keys and all(has_given_frames(split_branch(name)[0]) for name in names):
        raise InputError("overrides are for a scene or a program, and none is given.")

    def opened(source: Compared) -> Callable[[], Side]:
        if isinstance(source, Run):
            return lambda: _side_of_run(source, None)
        if isinstance(source, tuple):
            branch = checked("branch", Number(low=1, whole=True), source[1])
            return lambda: _side_of_run(source[0], branch)
        own = () if has_given_frames(split_branch(name := os.fspath(source))[0]) else keys
        return open_side(name, own, launch, seconds, stack)

    with contextlib.ExitStack() as stack:
        a, b, *noise = (wait() for wait in [*map(opened, sources)])
        found = Diff(a, b, noise, tolerance, seconds)
        runs = (each[0] if isinstance(each, tuple) else each for each in sources)
        # The run of a window's console may be used only on that window's thread.
        if run := next((each for each in runs if isinstance(each, Run)), None):
            run._perform(lambda _, checkpoint: found.find(checkpoint))
        else:
            found.find()
    return found


def _listed(noise: Compared | Iterable[Compared]) -> list[Compared]:
    return [noise] if isinstance(noise, str | os.PathLike | Run) else [*noise]


def diff(
    a: Compared,
    b: Compared,
    *,
    noise: Iterable[Compared] = (),
    tolerance: float | None = None,
    seconds: float | None = None,
    overrides: Mapping[str, object] | None = None,
    **program: Unpack[OfProgram],
) -> dict[str, Any]:
    """Find where two runs of one mesh part, and return the record of `almviz diff --json`.

    Each is a source, a Run, or a Run and the number of one of its branches. `noise` has more runs
    that count as the same as `a`. `overrides` are for those that are scenes or programs.
    """
    return answer.record(_found([a, b, *_listed(noise)], tolerance, seconds, overrides, program))


def assert_same(
    a: Compared,
    b: Compared,
    *,
    noise: Iterable[Compared] = (),
    tolerance: float | None = None,
    seconds: float | None = None,
    overrides: Mapping[str, object] | None = None,
    **program: Unpack[OfProgram],
) -> None:
    """Raise AssertionError if `diff` finds a difference. It says when, where and how much."""
    __tracebackhide__ = True  # pytest then points at the caller's line.
    found = _found([a, b, *_listed(noise)], tolerance, seconds, overrides, program)
    if found.first:
        names = f"A is {found.sides[0].name}, and B is {found.sides[1].name}."
        lines = [f"- {line}" for line in (*answer.details(found), names)]
        raise AssertionError("\n".join([answer.headline(found), *lines]))
