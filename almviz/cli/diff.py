"""Find where two runs of one mesh first differ by more than noise."""

import contextlib
from typing import TYPE_CHECKING

import click
from tqdm import tqdm

from almviz.cli import arguments
from almviz.cli.arguments import Options, flag_option, number, value_option
from almviz.cli.machine import can_draw_pictures, require_window
from almviz.cli.output import Exit, Outputs, check_outputs, print_json, print_sentences, warn
from almviz.cli.progress import telling_of_compilation
from almviz.core.run.opening import has_given_frames, split_branch
from almviz.core.scene.overrides import split_assignment
from almviz.solver.settings.domains import NON_NEGATIVE, POSITIVE

if TYPE_CHECKING:
    from almviz.core.diff.search import Diff

PARAMETERS = (
    click.Argument(["a"]),
    click.Argument(["b"]),
    value_option(
        "--noise RUN", str, "another run that counts as the same as A; may repeat", multiple=True
    ),
    value_option(
        "--tolerance M",
        number(NON_NEGATIVE),
        "of positions; default: of rounding size, or what seeds show",
    ),
    value_option("--seconds S", number(POSITIVE), "default: as far as both go"),
    *arguments.OVERRIDES,
    value_option(
        "--set-b KEY=VALUE", split_assignment, "as --set, for B alone; may repeat", multiple=True
    ),
    *arguments.PROGRAM,
    arguments.TIMEOUT,
    arguments.JSON,
    *arguments.REPORT,
    flag_option("--show", "open the window at the first difference"),
)
ABOUT_ARGUMENTS = (
    "A and B are recordings, scenes or other tools' frames. FILE.almrun@2 is that file's branch 2. "
    "The exit code is 0 if they agree, and 4 if they do not."
)


def _diff(options: Options, stack: contextlib.ExitStack) -> "Diff":
    launch, names = arguments.launch_from(options), (options.a, options.b, *options.noise)
    launch.check(names)
    takes_keys = [not has_given_frames(split_branch(name)[0]) for name in names]
    from almviz.core.diff.opening import open_side
    from almviz.core.diff.search import Diff
    from almviz.core.run.history import DEFAULT_BUDGET

    # Beside a recording, --set is for the side that is made now.
    keys = [options.set if takes or not any(takes_keys) else () for takes in takes_keys]
    budget = DEFAULT_BUDGET if options.show or options.report else 0
    keys[1] = (*keys[1], *options.set_b)
    waits = [
        open_side(name, own, launch, options.seconds, stack, budget=budget)
        for name, own in zip(names, keys, strict=True)
    ]
    a, b, *noise = (wait() for wait in waits)
    return Diff(a, b, noise, options.tolerance, options.seconds)


def execute(options: Options) -> int:
    check_outputs(options, [], report=".html")
    if options.show:
        require_window(options.a, f"diff {options.a} {options.b}")
    with contextlib.ExitStack() as stack:
        with (
            telling_of_compilation(),
            tqdm(total=100, unit="%", disable=None, leave=False, delay=1) as bar,
        ):
            diff = _diff(options, stack)
            from almviz.core.diff import answer
            from almviz.core.diff.opening import files_of_side

            check_outputs(
                options, [f for side in diff.sides for f in files_of_side(side)], report=".html"
            )
            diff.find(
                each=lambda share: bar.update(round(100 * share) - bar.n),
                goes_on=bool(options.report or options.show),
            )
        if options.json:
            print_json(answer.record(diff))
        else:
            print_sentences([answer.headline(diff)], "")
            print_sentences(answer.details(diff))
        outputs = Outputs()
        if options.report:
            with outputs.attempt():
                _write_report(diff, options)
        if options.show:
            from almviz.ui.app import launch_study

            launch_study(diff)
    return Exit.FAILED if outputs.have_failed else Exit.UNSOUND if diff.first else Exit.OK


def _write_report(diff: "Diff", options: Options) -> None:
    from almviz.report.diff_page import write_diff

    picture = None
    if can_draw_pictures():
        from almviz.view.difference import picture_of_difference

        picture = picture_of_difference(diff)
    else:
        warn("there is no OpenGL here, so the report has no 3D view.")
    write_diff(options.report, diff, picture, options.notes, options.command)
