"""The commands that watch a program: one for each engine."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from tqdm import tqdm

from almviz.cli import arguments
from almviz.cli.arguments import WHOLE, Options, file_option, flag_option, number, value_option
from almviz.cli.machine import require_window
from almviz.cli.output import Exit, check_outputs, warn
from almviz.cli.progress import start_run
from almviz.core.frames.breakpoints import Condition
from almviz.core.makers.adapters import FIRST_STEP, Engine
from almviz.record.errors import InputError
from almviz.record.schema import RECORDING_SUFFIX
from almviz.record.units import metres_per
from almviz.record.wording import counted
from almviz.solver.settings.domains import Number

if TYPE_CHECKING:
    from almviz.core.makers.program import Program


class WatchCommand:
    """It has what a command's module has."""

    PARAMETERS = (
        click.Argument(["program"]),
        click.Argument(["its_arguments"], nargs=-1, metavar="[-- ITS ARGUMENTS]"),
        *arguments.PROGRAM,
        file_option("--record F.almrun", "keep the recording"),
        value_option("--frames N", WHOLE, "end the program after this frame"),
        value_option(
            "--last N",
            number(Number(low=2, whole=True)),
            "keep only the last N frames, and stop shortly after the first grave problem",
        ),
        flag_option("--no-window", "only record, and say what is wrong with the run"),
        flag_option("--trials", "record the trial after each sweep"),
        arguments.BREAKPOINTS,
    )

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.__doc__ = f"Run a {engine.title} program as it is, and open the window on it."
        kinds = ", or ".join(filter(None, ["a Python file", engine.other_programs]))
        self.ABOUT_ARGUMENTS = f"PROGRAM is {kinds}. Its own arguments follow --."

    def execute(self, options: Options) -> int:
        from almviz.core.makers.program import Program  # It brings in h5py and numba.

        metres_per(options.unit)
        check_outputs(options, [Path(options.program)], record=RECORDING_SUFFIX)
        is_live = not options.no_window and options.last is None
        if options.breakpoints and not is_live:
            raise InputError(
                "--break holds the program in the window. Leave out --no-window and --last."
            )
        if not options.no_window:
            other_way = f"{self._engine.name} {options.program} --no-window --record F.almrun"
            require_window(options.program, other_way)
        told: list[str] = []

        def tell(text: str) -> None:
            told.append(text)
            warn(text)

        with Program(
            self._engine,
            options.program,
            options.its_arguments,
            python=options.python,
            record=options.record,
            is_held=is_live,
            frames=options.frames,
            last=options.last,
            world=options.world,
            unit=options.unit,
            keeps_trials=options.trials,
            tell=tell,
        ) as program:
            warn(f"waiting for the first step of {options.program}. {FIRST_STEP}", "note")
            _count_seconds(program)
            has_begun, code = program.wait_until_begun(), int(Exit.OK)
            if has_begun and not is_live:
                program.wait_until_done()
                _print_findings(program, tuple(told))
            if has_begun and not options.no_window and program.path.exists():
                code = _show(program, options.breakpoints)
            if trouble := program.trouble or (
                "" if has_begun else "it ended before its first step."
            ):
                warn(f"{options.program}: {trouble}", "error")
            return program.exit_code or (Exit.FAILED if trouble else code)


def _count_seconds(program: "Program") -> None:
    """Show that time passes until its first frame, so that compiling does not look like a hang."""
    with tqdm(bar_format="Still waiting: {elapsed}", delay=3, disable=None, leave=False) as clock:
        while program.is_running and not program.paths:
            program.wait_until_done(0.05)
            clock.update()


def _print_findings(program: "Program", told: tuple[str, ...]) -> None:
    from almviz.core.recording.reader import Recording

    for path in filter(Path.exists, program.paths):
        run = start_run(Recording(str(path)), told=told)
        run.measure_all()
        kept = f"in {path}" if program.is_kept else "not kept, as no --record was given"
        start, end = run.series["time"][[0, -1]]
        since = f" from {start:.6g}" * bool(start)
        print(
            f"{counted(run.branch.last, 'frame')}{since} to {end:.{6 if start else 3}g} s, {kept}."
        )
        for problem in run.problems:
            print(f"{problem.summary}. {problem.text}")


def _show(program: "Program", breakpoints: tuple[Condition, ...]) -> int:
    from almviz.core.recording.reader import Recording
    from almviz.ui.app import launch

    recording = Recording(str(program.path), producer=program)
    for condition in breakpoints:
        condition.check(recording.scene)
    return launch(recording, tuple(breakpoints), 0)
