"""Run a scene with no window, and print its drift, speed and verdict."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from almviz.cli import arguments
from almviz.cli.arguments import (
    WHOLE,
    Options,
    file_option,
    flag_option,
    number,
    source_from,
    value_option,
)
from almviz.cli.machine import require_pictures
from almviz.cli.output import Exit, Outputs, check_outputs, warn
from almviz.cli.pictures import (
    MOVIE_OPTIONS,
    PICTURE_OPTIONS,
    check_movie_options,
    check_picture_options,
    draw,
    first_frame_in,
    movies_in,
    picture_of_finding,
)
from almviz.cli.progress import Plan, plan_of, play_plan, start_run
from almviz.cli.run_summary import print_summary
from almviz.core.analysis.exports import write_csv, write_npz, write_obj
from almviz.core.run.exporting import EXPORT_SUFFIXES, check_export, export_run
from almviz.core.run.inside import anchors
from almviz.core.run.opening import Opened, files_of, scene_of
from almviz.core.scene.scene import Scene
from almviz.record.errors import InputError, RunError
from almviz.record.schema import RECORDING_SUFFIX
from almviz.solver.arrays import Floats
from almviz.solver.settings.domains import NON_NEGATIVE

if TYPE_CHECKING:
    from almviz.core.run.run import Run

# Bytes of history. A movie steps again in order, so a few dozen states serve any length.
_FOR_PICTURES, _FOR_A_VERTEX = 5_000_000, 4_000

PARAMETERS = (
    arguments.SOURCE,
    *arguments.OVERRIDES,
    value_option("--seconds S", number(NON_NEGATIVE), "default: the scene's seconds"),
    value_option("--frames N", WHOLE, "frames to step"),
    arguments.TIMED_CHANGES,
    value_option(
        "--continue-from FRAME",
        WHOLE,
        "go on from this frame of another solver's recording in the built-in solver",
    ),
    arguments.BREAKPOINTS,
    arguments.THREADS,
    arguments.JSON,
    flag_option("--strict", "exit with 4 if the run has a grave problem"),
    file_option("--record F.almrun", "write a recording"),
    file_option("--npz F", "write every frame's positions"),
    flag_option("--every-commit", "with --npz: the anchors after every commit too"),
    file_option("--csv F", "write every frame's measures"),
    file_option("--obj F.obj", "write the last frame as a mesh"),
    file_option("--export F", "write the run for other tools: .pvd, .usda or .usdc"),
    file_option("--screenshot F.png", "draw the last frame"),
    *MOVIE_OPTIONS,
    *PICTURE_OPTIONS,
    *arguments.REPORT,
)


def _check_outputs(options: Options, opened: Opened) -> None:
    check_picture_options(options, scene_of(opened))
    if options.notes and not options.report:
        raise InputError("--notes go into the page of --report. Add --report F.html.")
    if options.every_commit and not options.npz:
        raise InputError("--every-commit adds to the file of --npz. Add --npz F.npz.")
    suffixes = {"npz": "", "csv": "", "obj": ".obj", "screenshot": ".png", "gif": ".gif"}
    suffixes |= {"video": ".mp4", "export": " ".join(EXPORT_SUFFIXES)}
    carried = None if isinstance(opened, Scene) else opened.path
    check_outputs(
        options, files_of(opened), carried, **suffixes, report=".html", record=RECORDING_SUFFIX
    )
    if options.export:
        check_export(options.export)
    if options.screenshot:
        require_pictures("--screenshot")
    check_movie_options(options)
    if options.frames is not None:
        first_frame_in(options, options.frames)


def _check_handover(run: "Run", options: Options, seconds: float) -> None:
    if (frame := options.continue_from) is None:
        return
    if not run.can_take_over(frame):
        raise InputError(
            f"--continue-from: {options.source} has no frame {frame} of another solver."
        )
    is_last = (
        run.series["time"][frame] >= seconds if options.frames is None else frame >= options.frames
    )
    if is_last:
        raise InputError(
            f"--continue-from: the run ends by frame {frame}. Give more --frames or --seconds."
        )


@dataclass
class _Collected:
    """What the outputs need from each frame, gathered as the run passes it."""

    positions: list[Floats] | None
    anchors: list[Floats] | None
    step_seconds: list[float] = field(default_factory=list)

    def add(self, run: "Run") -> None:
        if run.frame.work:
            self.step_seconds.append(run.frame.work.step_seconds)
        if self.positions is not None:
            self.positions.append(run.frame.positions)
        if self.anchors is not None and run.frame.index:
            self.anchors.extend(anchors(run, run.frame.index))


def execute(options: Options) -> int:
    if options.seconds is not None and options.frames is not None:
        raise InputError("--frames is not allowed with --seconds. Keep one.")
    opened = source_from(options)
    plan = plan_of(opened, options.at)
    _check_outputs(options, opened)
    from almviz.cli.recorder import RunRecorder
    from almviz.core.run.history import DEFAULT_BUDGET

    history = 0
    if options.record or options.every_commit or options.report or options.export:
        history = DEFAULT_BUDGET
    elif movies_in(options) or options.colour:
        history = _FOR_PICTURES + _FOR_A_VERTEX * scene_of(opened).vertex_count
    run = start_run(opened, history=history, threads=options.threads or 0)
    seconds = run.series["time"][-1] if run.recording else run.scene.seconds
    seconds = seconds if options.seconds is None else options.seconds
    _check_handover(run, options, seconds)
    if options.every_commit and run.scene.other_solver:
        raise InputError("--every-commit: another solver's commits are not known. Leave it out.")
    outputs = Outputs()
    recorder = RunRecorder(run, options.record, outputs) if options.record else None
    collected = _Collected(
        [] if options.npz else None, [run.scene.start] if options.every_commit else None
    )

    def each() -> None:
        if recorder:
            recorder.keep_up()
        collected.add(run)

    try:
        code, stopped = _play(run, options, plan, seconds, each)
        has_failed, grave = print_summary(
            run, collected.step_seconds, code, stopped, as_json=options.json
        )
        if recorder:
            recorder.finish()
    except BaseException:
        if recorder:
            recorder.interrupted()
        raise
    _write_outputs(run, options, collected, outputs)
    if options.strict and grave:
        warn(f"the run is not sound. {grave[0].story}", "error")
        return Exit.UNSOUND
    return Exit.FAILED if has_failed or outputs.have_failed else code


def _play(
    run: "Run", options: Options, plan: Plan, seconds: float, each: Callable[[], None]
) -> tuple[Exit, str | None]:
    """Return how the run ended, and why if that was early."""
    try:
        report = play_plan(
            run,
            plan,
            frames=options.frames,
            seconds=seconds,
            skip=not (options.breakpoints or options.npz),
            handover=options.continue_from,
            conditions=options.breakpoints,
            each=each,
        )
    except RunError as error:
        return Exit.FAILED, str(error)
    if report:
        warn(report, "note")
    return Exit.BREAKPOINT if report else Exit.OK, report


def _write_outputs(run: "Run", options: Options, collected: _Collected, outputs: Outputs) -> None:
    series = run.series.until(run.frame.index)
    for name in dict.fromkeys(name for c in options.breakpoints for name in c.unknown(series)):
        warn(f"{name} is not known in any frame, so a breakpoint on it cannot stop the run.")
    if options.npz:
        with outputs.attempt():
            positions = np.array(collected.positions)
            write_npz(options.npz, run.scene, positions, series["time"], collected.anchors)
    if options.obj:
        with outputs.attempt():
            write_obj(options.obj, run.scene, run.frame)
    if options.export:
        with outputs.attempt():
            export_run(run, options.export, run.frame.index)
    if options.csv:
        with outputs.attempt():
            write_csv(options.csv, series)
    if options.report:
        with outputs.attempt():
            _write_report(run, options)
    if options.screenshot or movies_in(options):
        draw(run, options, outputs)


def _write_report(run: "Run", options: Options) -> None:
    from almviz.core.run.command import run_command
    from almviz.core.why.finding import examine_run
    from almviz.report.run_pages import write_run

    finding = examine_run(run, last=run.frame.index)
    command = run_command(run.scene, run.branch, run.frame.index)
    write_run(options.report, finding, picture_of_finding(finding), options.notes, command)
