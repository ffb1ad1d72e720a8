"""Find a fault in a scene or a program, and show its cause by trials."""

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from almviz.cli import arguments
from almviz.cli.arguments import Options, file_option, flag_option, number, value_option
from almviz.cli.interrupts import how_stopped
from almviz.cli.machine import require_window
from almviz.cli.output import (
    Exit,
    Outputs,
    check_outputs,
    print_json,
    print_sentences,
    print_table,
    warn,
)
from almviz.cli.pictures import picture_of_finding
from almviz.cli.progress import plan_of, start_run, telling_of_compilation
from almviz.core.analysis.exports import write_text
from almviz.core.makers.launch import is_program
from almviz.core.run.opening import Opened, files_of, open_source, scene_of
from almviz.core.scene.changes import changed_inputs, setup_of
from almviz.core.scene.scene import Scene
from almviz.core.study.plan import parse_variation, variations
from almviz.record.errors import InputError
from almviz.solver.settings.domains import POSITIVE

if TYPE_CHECKING:
    from almviz.core.run.branch import Later
    from almviz.core.why.finding import Finding
    from almviz.core.why.inquiry import Inquiry

PARAMETERS = (
    arguments.SOURCE,
    value_option(
        "--symptom CONDITION",
        str,
        "such as 'drift > 0.05', or a kind of problem; default: the gravest problem, or else "
        "that the run does not come to rest",
    ),
    value_option("--seconds S", number(POSITIVE), "in which to look for it; default: the scene's"),
    *arguments.OVERRIDES,
    arguments.TIMED_CHANGES,
    value_option(
        "--vary KEY=A,B",
        parse_variation,
        "also try these values, such as those of a program's own option; may repeat",
        multiple=True,
    ),
    flag_option("--every-switch", "try them all, even if that is long and the cause is known"),
    *arguments.PROGRAM,
    arguments.TIMEOUT,
    arguments.JOBS,
    arguments.JSON,
    *arguments.REPORT,
    file_option("--markdown F.md", "write the answer as Markdown"),
    flag_option("--show", "open the window when it is done"),
)


def _later(opened: Opened, options: Options) -> "Later":
    inputs, later = scene_of(opened).inputs, []
    for frame, changes in plan_of(opened, options.at).items():
        inputs = changed_inputs(scene_of(opened), inputs, changes)
        later.append((frame, setup_of(inputs)))
    return tuple(later)


def _look(inquiry: "Inquiry", jobs: int) -> int:
    try:
        with (
            telling_of_compilation(),
            tqdm(desc="looking", total=100, unit="%", disable=None, leave=False) as bar,
        ):
            inquiry.find(each=lambda share: bar.update(round(100 * share) - bar.n), jobs=jobs)
    except KeyboardInterrupt as stop:
        if not inquiry.finding:
            raise
        words, code = how_stopped(stop)
        warn(f"{words} The first run is kept.")
        return code
    return Exit.OK


def _make_trials(inquiry: "Inquiry", jobs: int) -> int:
    """Each result goes to standard error as it comes, and so does the first confirmed cause.

    Ctrl+C keeps those so far.
    """
    from almviz.core.why.answer import code_of, table_line

    search, has_told = inquiry.search, False
    try:
        with (
            tqdm(unit="run", disable=None, leave=False) as bar,
            contextlib.closing(inquiry.run(jobs=jobs)) as trials,
        ):
            for trial in trials:
                assert search
                bar.total = search.planned
                bar.set_description(search.stage, refresh=False)
                bar.update()
                if trial:
                    bar.write(": ".join(table_line(search, trial)[:2]), sys.stderr)
                if trial and not has_told:
                    cause = next((each for each in inquiry.causes if each.is_confirmed), None)
                    if cause:
                        lines, has_told = [f"    {line}" for line in code_of(inquiry)], True
                        bar.write("\n".join([cause.sentence, *lines]), sys.stderr)
    except KeyboardInterrupt as stop:
        words, code = how_stopped(stop)
        warn(f"{words} {len(search.trials) if search else 0} trials are kept.")
        return code
    return Exit.OK


def _inquiry(options: Options) -> "Inquiry":
    """The outputs are checked before any work is done."""
    launch, vary = arguments.launch_from(options), variations(list(options.vary))
    launch.check([options.source])
    opened = (
        None if is_program(options.source, launch) else open_source(options.source, options.set)
    )
    if options.at and not isinstance(opened, Scene):
        raise InputError(
            "--at changes a scene, and a recording's past is fixed, as a program is. Leave it out."
        )
    later = _later(opened, options) if opened else ()
    files = files_of(opened) if opened else [Path(options.source)]
    check_outputs(options, files, report=".html", markdown="")
    if options.show:
        require_window(options.source)
    from almviz.core.why.asking import inquiry_into_program, switch_trials
    from almviz.core.why.run_inquiry import RunInquiry
    from almviz.core.why.symptom import parse_symptom

    if not opened:
        question = (options.symptom, options.seconds, vary)
        return inquiry_into_program(options.source, launch, options.set, *question)
    asked, extra = (
        parse_symptom(options.symptom, scene_of(opened)),
        switch_trials(scene_of(opened), vary),
    )
    run, every = start_run(opened), options.every_switch
    return RunInquiry(run, asked, options.seconds, later=later, extra=extra, every_switch=every)


def _print_answer(inquiry: "Inquiry", finding: "Finding") -> None:
    from almviz.core.why import answer
    from almviz.core.why.evidence import evidence

    if causes := answer.cause_sentences(inquiry):
        print(f"\n{answer.cause_heading(inquiry)}")
        print_sentences(causes)
    if code := answer.code_of(inquiry):
        print("", *(f"    {line}" for line in code), sep="\n")
    for heading, sentences in (
        (
            "What changes it" if finding.symptom else "What was looked at",
            answer.final_answer(inquiry),
        ),
        ("What the run shows", evidence(finding) if finding.symptom else []),
    ):
        if sentences:
            print(f"\n{heading}")
            print_sentences(sentences)
    if table := answer.table(inquiry):
        print()
        print_table(table)


def execute(options: Options) -> int:
    inquiry, jobs = _inquiry(options), options.jobs or 0
    from almviz.core.why import answer

    code = _look(inquiry, jobs)
    finding = inquiry.finding
    assert finding
    if not options.json:
        print_sentences([answer.headline(inquiry, finding)], "")
    code = code or _make_trials(inquiry, jobs)
    if options.json:
        print_json(answer.record(inquiry, finding))
    else:
        _print_answer(inquiry, finding)
    outputs = Outputs()
    if options.markdown:
        with outputs.attempt():
            write_text(options.markdown, answer.markdown(inquiry, finding))
    if options.report:
        from almviz.report.run_pages import write_inquiry

        with outputs.attempt():
            write_inquiry(options.report, inquiry, finding, picture_of_finding, options.notes)
    if options.show and code == Exit.OK:
        from almviz.ui.app import launch_study

        return launch_study(inquiry)
    has_crashed = inquiry.failure and not inquiry.search  # It has no other fault to be told of.
    return code or (Exit.FAILED if outputs.have_failed or has_crashed else Exit.OK)
