"""Run a scene with no window, and print its drift, speed and verdict."""

import argparse
import statistics
from pathlib import Path

import numpy as np

from almviz.cli.arguments import (
    WHOLE,
    Parser,
    add_json,
    add_source,
    number,
    picture_size,
    scene_from,
)
from almviz.cli.machine import require_pictures
from almviz.cli.output import Exit, print_json, print_table, warn
from almviz.cli.progress import play, start_run
from almviz.core.errors import InputError, RunError
from almviz.core.exports import write_csv, write_npz
from almviz.core.files import check_writable
from almviz.core.notices import run_notices
from almviz.core.series import Verdict, verdict_of
from almviz.core.source import Source
from almviz.core.units import quantity
from almviz.view.sizes import DEFAULT_SIZE
from solver.domains import NON_NEGATIVE


def configure(parser: Parser) -> None:
    add_source(parser)
    length = parser.add_mutually_exclusive_group()
    length.add_argument(
        "--seconds", metavar="S", type=number(NON_NEGATIVE), help="default: the scene's seconds"
    )
    length.add_argument("--frames", metavar="N", type=WHOLE, help="frames to step")
    add_json(parser)
    parser.add_argument("--npz", metavar="F", type=Path, help="write every frame's positions")
    parser.add_argument("--csv", metavar="F", type=Path, help="write every frame's measures")
    parser.add_argument("--screenshot", metavar="F.png", type=Path, help="draw the last frame")
    parser.add_argument(
        "--size", metavar="WxH", type=picture_size, help="of the screenshot; default: 1920x1080"
    )


def _check_outputs(options: argparse.Namespace) -> None:
    if options.size and not options.screenshot:
        raise InputError("--size is the size of a picture. Add --screenshot F.png.")
    if options.screenshot and options.screenshot.suffix.casefold() != ".png":
        raise InputError(f"{options.screenshot}: a screenshot is a PNG. End its name in .png.")
    taken = {Path(options.source).resolve(): "the scene"} if Path(options.source).is_file() else {}
    for name in ("npz", "csv", "screenshot"):
        if path := getattr(options, name):
            check_writable(path)
            if path.resolve() in taken:
                raise InputError(
                    f"{path}: --{name} would overwrite {taken[path.resolve()]}. Choose another."
                )
            taken[path.resolve()] = f"the file of --{name}"
    if options.screenshot:
        require_pictures()


def execute(options: argparse.Namespace) -> int:
    scene = scene_from(options)
    _check_outputs(options)
    run = start_run(scene)
    seconds = scene.seconds if options.seconds is None else options.seconds
    positions, step_seconds, stopped = [run.frame.positions], [], None
    try:
        for frame in play(run, frames=options.frames, seconds=seconds):
            step_seconds.append(frame.step_seconds or 0.0)
            if options.npz:
                positions.append(frame.positions)
    except RunError as error:
        stopped = str(error)
        warn(f"{stopped} The results end at frame {run.frame.index}.", "error")

    _report(run, step_seconds, stopped, as_json=options.json)
    if options.npz:
        write_npz(options.npz, scene, np.array(positions), run.series["time"])
    if options.csv:
        write_csv(options.csv, run.series)
    if options.screenshot:
        from almviz.view.options import ViewOptions
        from almviz.view.picture import headless_picture, save_png

        picture = headless_picture(run, ViewOptions(), options.size or DEFAULT_SIZE)
        save_png(picture, options.screenshot)
    return Exit.FAILED if stopped else Exit.OK


def _report(run: Source, step_seconds: list[float], stopped: str | None, *, as_json: bool) -> None:
    frame, series = run.frame, run.series
    drift, speed = series["drift"][frame.index], series.recent_speed(frame.index)
    verdict = Verdict.FAILED if stopped else verdict_of(speed)
    step = statistics.median(step_seconds) if step_seconds else float("nan")
    notices = run_notices(run)
    for notice in notices:
        warn(notice)
    if as_json:
        print_json(
            {
                "source": run.scene.source,
                "frames": frame.index,
                "seconds": frame.time,
                "drift": drift,
                "speed": speed,
                "verdict": verdict,
                "step_ms": 1e3 * step,
                "stopped": stopped,
                "warnings": [*run.scene.warnings, *notices],
                "settings": frame.settings and frame.settings.as_dict(),
            }
        )
        return
    lateral, vertical = (
        quantity(series[key][frame.index], "N") for key in ("lateral_force", "vertical_force")
    )
    weight = quantity(run.scene.weight, "N")
    print_table(
        [
            ("scene", run.scene.title),
            ("frames", f"{frame.index} ({frame.time:.3f} s)"),
            ("drift", f"{100 * drift:.4g} cm"),
            ("verdict", f"{verdict}, at {quantity(speed, 'm/s')}"),
            ("contact", f"{lateral} lateral and {vertical} vertical; the weight is {weight}"),
            ("step", f"{quantity(step, 's')} (median)"),
        ]
    )
