"""Run up to nine variants on one clock, and say which switch mattered."""

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import click
from tqdm import tqdm

from almviz.cli.arguments import Options, file_option, number, value_option
from almviz.cli.machine import can_draw_pictures
from almviz.cli.output import Exit, Outputs, check_outputs, print_json, print_table, warn
from almviz.cli.pictures import (
    MOVIE_OPTIONS,
    check_movie_options,
    drawing,
    first_frame_in,
    movies_in,
    speed_in,
)
from almviz.cli.progress import telling_of_compilation
from almviz.cli.study import STUDY_OPTIONS, study_from
from almviz.core.study.plan import SEEDS
from almviz.record.errors import InputError

if TYPE_CHECKING:
    from almviz.core.study.comparison import Comparison


PARAMETERS = (
    click.Argument(["sources"], metavar="SOURCE...", nargs=-1, required=True),
    *STUDY_OPTIONS,
    value_option(
        "--seeds N",
        number(SEEDS),
        "runs with other jitter",
        default=1,
    ),
    file_option("--markdown F.md", "write the table as Markdown"),
    *MOVIE_OPTIONS,
)


def execute(options: Options) -> int:
    from almviz.core.analysis.exports import write_text
    from almviz.core.study import summary
    from almviz.core.study.comparison import Comparison

    comparison = Comparison(study_from(options, options.sources, options.seeds))
    check_outputs(options, comparison.files, report=".html", markdown="", gif=".gif", video=".mp4")
    check_movie_options(options)
    if options.size and not movies_in(options):
        raise InputError("--size acts on a video. Add --video F.mp4.")
    with (
        ThreadPoolExecutor(1) as beside,
        telling_of_compilation(),
        tqdm(total=100, unit="%", disable=None, leave=False) as bar,
    ):
        can_draw = beside.submit(
            lambda: bool(movies_in(options) or (options.report and can_draw_pictures()))
        )
        comparison.compute(
            lambda share: bar.update(round(100 * share) - bar.n), jobs=options.jobs or 0
        )
    for warning in comparison.warnings:
        warn(warning)

    if options.json:
        print_json(comparison.records())
    else:
        print_table(summary.results_table(comparison))
        print("", *summary.conclusions(comparison), "", sep="\n")
        print_table(summary.partings_table(comparison))
    outputs = Outputs()
    if options.markdown:
        with outputs.attempt():
            write_text(options.markdown, summary.markdown(comparison))
    if options.report or movies_in(options):
        _write_pictures(comparison, options, outputs, can_draw=can_draw.result())
    if options.show:
        from almviz.ui.app import launch_study

        return launch_study(comparison)
    has_failed = any(compared.figures.stopped for compared in comparison.compared_runs)
    return Exit.FAILED if has_failed or outputs.have_failed else Exit.OK


def _write_pictures(
    comparison: "Comparison", options: Options, outputs: Outputs, *, can_draw: bool
) -> None:
    compared_runs, picture = comparison.compared_runs, None
    if can_draw:
        from almviz.view.grid import headless_grid
        from almviz.view.movie import plan_movie, save_movie

        with headless_grid(comparison) as grid:
            for path in movies_in(options):
                with outputs.attempt():
                    frame, end = comparison.frame_seconds, comparison.seconds
                    start = frame * first_frame_in(options, round(end / frame))
                    movie = plan_movie(path, start, end, frame, speed_in(options))
                    moments = (
                        [own.at_time(t) for own in compared_runs] for t in drawing(movie.times)
                    )
                    save_movie(movie, (grid.picture_of(now, size=options.size) for now in moments))
            picture = grid.picture_of(
                [compared.at_time(comparison.seconds) for compared in compared_runs], 1.25
            )
    else:
        warn("there is no OpenGL here, so the report has no 3D views.")
    if options.report:
        from almviz.report.pages import write_comparison

        at_times = [compared.at_time(comparison.inspect_at) for compared in compared_runs]
        with outputs.attempt():
            write_comparison(options.report, comparison, at_times, picture, options.notes)
