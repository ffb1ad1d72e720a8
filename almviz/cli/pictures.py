"""The pictures and movies of the command line, and the options that say how they look."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click
import numpy as np
from tqdm import tqdm

from almviz.cli.arguments import (
    WHOLE,
    Options,
    file_option,
    flag_option,
    number,
    picture_size,
    value_option,
)
from almviz.cli.machine import can_draw_pictures, require_pictures
from almviz.cli.output import Outputs, warn
from almviz.core.base.conditions import folded_name
from almviz.core.frames.fields import FIELDS, fields_of, name_among
from almviz.core.scene.scene import Scene
from almviz.record.errors import InputError
from almviz.record.wording import suggestion
from almviz.solver.settings.domains import Number
from almviz.view.options import Scope, ViewOptions
from almviz.view.section import parse_section
from almviz.view.sizes import DEFAULT_SIZE, REPORT_SIZE

if TYPE_CHECKING:
    from PIL.Image import Image

    from almviz.core.run.run import Run
    from almviz.core.why.finding import Finding

Item = TypeVar("Item")

MOVIE_OPTIONS = (
    file_option("--video F.mp4", "write the 3D view as an H.264 video"),
    file_option("--gif F.gif", "write it as an animated GIF"),
    value_option("--from FRAME", WHOLE, "the first frame of the video or the GIF"),
    value_option(
        "--speed X", number(Number(low=0.001, high=1000)), "of the video or the GIF; 1 is real time"
    ),
    value_option("--size WxH", picture_size, "of the pictures, in pixels"),
)
PICTURE_OPTIONS = (
    click.Option(
        ["--colour", "--color", "colour"],
        metavar="FIELD",
        help=f"colour the bodies by a channel, or one of: {', '.join(FIELDS)}",
    ),
    flag_option("--log", "with --colour: on a log scale"),
    value_option("--hide BODY", str, "leave it out of the pictures; may repeat", multiple=True),
    value_option("--vertex V", WHOLE, "select it, and fly there"),
    value_option("--section x=0.1", parse_section, "cut away the near side of this plane"),
)


def movies_in(options: Options) -> list[Path]:
    return [path for path in (options.video, options.gif) if path]


def speed_in(options: Options) -> float:
    return options.speed or 1.0


def first_frame_in(options: Options, last: int) -> int:
    if (first := getattr(options, "from") or 0) > last:
        raise InputError(f"--from {first}: the run ends at frame {last}.")
    return first


def drawing(items: Sequence[Item]) -> Iterable[Item]:
    return tqdm(items, "Drawing", unit="picture", disable=None, leave=False)


def check_movie_options(options: Options) -> None:
    for name in ("from", "speed"):
        if getattr(options, name) is not None and not movies_in(options):
            raise InputError(f"--{name} acts on a video. Add --video F.mp4.")
    if movies_in(options):
        require_pictures("--video" if options.video else "--gif")


def check_picture_options(options: Options, scene: Scene) -> None:
    for name in ("size", "colour", "log", "hide", "vertex", "section"):
        value = getattr(options, name)
        is_given = not (value is None or value is False or value == ())
        if is_given and not (options.screenshot or movies_in(options)):
            raise InputError(f"--{name} acts on a picture. Add --screenshot F.png.")
    if options.log and not options.colour:
        raise InputError("--log is the scale of a field. Add --colour FIELD.")
    if options.vertex is not None:
        scene.check_vertex(options.vertex)
    _view_options(options, scene)


def _view_options(options: Options, scene: Scene) -> ViewOptions:
    numbers = {folded_name(body.name): number for number, body in enumerate(scene.bodies)}
    for name in options.hide:
        if folded_name(name) not in numbers:
            raise InputError(f"--hide: no body '{name}'. {suggestion(folded_name(name), numbers)}")
    return ViewOptions(
        field=options.colour and name_among(fields_of(scene), options.colour, "field"),
        scope=Scope.VERTEX if options.colour else Scope.LOADED,  # Arrows would cover the colours.
        is_log=options.log,
        hidden=frozenset(numbers[folded_name(name)] for name in options.hide),
        vertex=options.vertex,
        section=options.section,
    )


def draw(run: "Run", options: Options, outputs: Outputs) -> None:
    from almviz.core.run.on_demand import with_field
    from almviz.view.flights import fly_to_spot
    from almviz.view.movie import plan_movie, save_movie
    from almviz.view.picture import headless_stage, save_png, take_picture
    from almviz.view.subject import Subject
    from almviz.view.whole_run import held_over

    scene, view, last = run.scene, _view_options(options, run.scene), run.frame
    with headless_stage() as stage:

        def picture(index: int, size: tuple[int, int], look: ViewOptions) -> "Image":
            if index != run.frame.index:
                run.seek(index)
            frame = with_field(run, run.branch, run.frame, look.field)
            stage.show(Subject(scene, frame, look, notes=run.notes))
            if look.vertex is not None:
                stage.fly(fly_to_spot)
            return take_picture(stage, run, options.size or size)

        is_shown = ~np.isin(scene.cloth.body, list(view.hidden)) & ~scene.is_endless
        is_shown |= not is_shown.any()
        stage.framed = np.concatenate([scene.start[is_shown], last.drawn_positions[is_shown]])
        if options.screenshot:
            with outputs.attempt():
                save_png(picture(last.index, DEFAULT_SIZE, view), options.screenshot)
        for path in movies_in(options):
            with outputs.attempt():
                start = run.branch.time_of(first_frame_in(options, last.index))
                movie = plan_movie(
                    path, start, last.time, run.series.frame_seconds, speed_in(options)
                )
                frames = [*map(run.series.frame_at, movie.times)]
                look = dataclasses.replace(view, held_range=held_over(run, frames, view))
                save_movie(movie, (picture(k, movie.usual_size, look) for k in drawing(frames)))


def picture_of_finding(finding: "Finding") -> "Image | None":
    """Draw it for a report, which goes without if the machine cannot."""
    if not can_draw_pictures():
        warn("there is no OpenGL here, so the report has no 3D view.")
        return None
    from almviz.view.fault import show_finding
    from almviz.view.picture import headless_stage, take_picture

    with headless_stage() as stage:
        show_finding(stage, finding)
        return take_picture(stage, finding, REPORT_SIZE)
