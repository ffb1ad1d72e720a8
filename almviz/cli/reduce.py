"""Shrink a failing run to a small case that stands alone."""

import contextlib
import math
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from almviz.cli import arguments
from almviz.cli.arguments import Options, number, value_option
from almviz.cli.interrupts import how_stopped
from almviz.cli.output import Exit, print_json, print_sentences, warn
from almviz.cli.pictures import picture_of_finding
from almviz.cli.progress import plan_of, play_plan, start_run, telling_of_compilation
from almviz.core.makers.launch import is_program, program_changes
from almviz.core.run.opening import open_source, split_branch
from almviz.record.errors import InputError, RunError
from almviz.solver.settings.domains import POSITIVE

if TYPE_CHECKING:
    from almviz.core.reducing.search import Reduction
    from almviz.core.run.run import Run

PARAMETERS = (
    arguments.SOURCE,
    value_option("--out FOLDER", Path, "for the scene, a picture and a bug report", required=True),
    value_option(
        "--symptom TEXT", str, "a kind of problem, or a condition; default: the gravest problem"
    ),
    value_option("--seconds S", number(POSITIVE), "in which to look for it; default: the scene's"),
    *arguments.OVERRIDES,
    arguments.TIMED_CHANGES,
    *arguments.PROGRAM,
    arguments.TIMEOUT,
    arguments.JSON,
)


def _failing_run(options: Options, stack: contextlib.ExitStack) -> "Run":
    from almviz.core.makers.program_maker import program_maker
    from almviz.core.run.history import DEFAULT_BUDGET

    launch = arguments.launch_from(options)
    launch._replace(python=None).check([options.source])  # A recording of Newton's needs it too.
    if is_program(options.source, launch):
        if options.at:
            raise InputError("--at changes a scene, and not a program. Leave it out.")
        maker = program_maker(options.source, launch, program_changes(options.set))
        watching = maker.start(budget=0, threads=1, until=options.seconds or math.inf)
        return stack.enter_context(watching).whole_run(None)
    source, branch = split_branch(options.source)
    plan = plan_of(opened := open_source(source, options.set), options.at)
    run = start_run(opened, history=DEFAULT_BUDGET, branch=branch)
    if plan:
        with contextlib.suppress(RunError):  # The branch keeps its failure.
            play_plan(run, plan, frames=max(plan) + 1)
    return run


def _search(reduction: "Reduction") -> int:
    """Ctrl+C keeps the best case so far."""
    try:
        with tqdm(desc="reducing", unit="run", disable=None, leave=False) as bar:

            def each() -> None:
                if reduction.best:
                    bar.set_postfix(vertices=reduction.best.case.scene.vertex_count, refresh=False)
                bar.update()

            reduction.search(each=each)
    except KeyboardInterrupt as stop:
        words, code = how_stopped(stop)
        warn(f"{words} The best case so far is being written.")
        return code
    return Exit.OK


def execute(options: Options) -> int:
    from almviz.core.reducing import answer
    from almviz.core.reducing.asking import choose_tester
    from almviz.core.reducing.fault import find_fault
    from almviz.core.reducing.folder import check_folder, write_folder
    from almviz.core.reducing.search import Reduction
    from almviz.core.why.symptom import parse_symptom
    from almviz.report.small_case import describe_small_case

    check_folder(options.out)
    parse_symptom(options.symptom)
    with contextlib.ExitStack() as stack, telling_of_compilation():
        run = _failing_run(options, stack)
        fault = find_fault(run, parse_symptom(options.symptom, run.scene), options.seconds)
        reduction = Reduction(
            run, fault, stack.enter_context(choose_tester(run, fault, options.python))
        )
        code = _search(reduction)
        written = write_folder(reduction, options.out)
        describe_small_case(reduction, written, options.out, picture_of_finding(written.finding))
    if options.json:
        print_json(answer.record(reduction, written))
    else:
        print_sentences([answer.headline(reduction, written)], "")
        print_sentences([*answer.details(reduction, written), f"It is all in {options.out}."])
    return code
