"""Running without a window, with word of it on standard error."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from tqdm import tqdm

from almviz.cli.output import warn
from almviz.core.frames.breakpoints import Breakpoints, Condition
from almviz.core.frames.frame import Frame
from almviz.core.frames.series import TIME_TOLERANCE
from almviz.core.run.opening import Opened, scene_of
from almviz.core.scene.changes import changed_inputs
from almviz.core.scene.unit_check import scene_warnings
from almviz.record.errors import InputError

if TYPE_CHECKING:
    from almviz.core.run.run import Run

Plan = dict[int, dict[str, object]]  # changes, by frame


def plan_of(opened: Opened, changes: Sequence[tuple[int, str, object]]) -> Plan:
    """Every change is tried now, so that a typo does not end a long run."""
    plan: Plan = {}
    for frame, key, value in sorted(changes, key=lambda change: change[0]):
        plan.setdefault(frame, {})[key] = value
    inputs = scene_of(opened).inputs
    for frame, values in plan.items():
        try:
            inputs = changed_inputs(scene_of(opened), inputs, values)
        except ValueError as error:
            raise InputError(f"--at {frame}: {error}") from None
    return plan


def telling_of_compilation() -> AbstractContextManager[None]:
    from almviz.core.run.warm_up import COMPILING, on_first_compile

    return on_first_compile(lambda: warn(COMPILING, "note"))


def start_run(
    opened: Opened,
    *,
    history: int = 0,
    threads: int = 0,
    told: tuple[str, ...] = (),
    branch: int | None = None,
) -> "Run":
    """`history` is in bytes, and one that only goes forward needs none. `told` is not repeated."""
    from almviz.core.run.run import Run

    for warning in scene_warnings(scene_of(opened)):
        if not warning.endswith(told):
            warn(warning)
    with telling_of_compilation():
        run = Run(opened, budget=history, threads=threads)
    if branch is not None:
        run.go_to_branch(branch)
    for problem in run.branch.start_problems:
        if not problem.text.endswith(told):
            warn(problem.text)
    return run


def measure_with_progress(run: "Run", last: int) -> None:
    unmeasured = run.series.until(last).unmeasured().tolist()
    bar = tqdm(unmeasured, "measuring", unit="frame", disable=None, leave=False, delay=1)
    run.tree.measure_frames(run.branch, bar, None)


def play_plan(
    run: "Run",
    plan: Plan,
    *,
    frames: int | None = None,
    seconds: float = 0.0,
    skip: bool = True,
    handover: int | None = None,
    conditions: Sequence[Condition] = (),
    each: Callable[[], object] | None = None,
) -> str | None:
    """Go to frame `frames`, or else until `seconds` have passed, calling `each` on every frame.

    With `skip`, it begins as late in a recording as it can. At the frame `handover`, the
    built-in solver takes over from another. Returns the report of a breakpoint that stopped it.
    """
    from almviz.core.run.playing import play

    def is_over(index: int, time: float) -> bool:
        return time >= seconds - TIME_TOLERANCE if frames is None else index >= frames

    times = run.series["time"].tolist()
    stops = (
        i for i, time in enumerate(times) if not skip or i in (*plan, handover) or is_over(i, time)
    )
    run.seek(first := next(stops, run.branch.last))
    total = round(min(seconds * run.settings.rate if frames is None else frames, 1e15))
    with tqdm(total=total, initial=first, unit="frame", disable=None, leave=False) as bar:

        def arrive(frame: Frame) -> None:
            bar.update(frame.index > first)
            if frame.index == handover:
                run.take_over()
            run.change(plan.get(frame.index, {}))
            if each:
                each()

        arrive(run.frame)
        breakpoints = Breakpoints(conditions)
        report = breakpoints.check(run.series, first) or play(
            run,
            frames=None if frames is None else frames - first,
            until=seconds if frames is None else math.inf,
            breakpoints=breakpoints,
            each=arrive,
        )
    for frame in () if report else plan:
        if frame and frame >= run.frame.index:
            warn(f"--at {frame} had no effect: the run ended at frame {run.frame.index}.")
    return report
