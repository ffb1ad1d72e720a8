"""Finding the command that the arguments name, and running it."""

import contextlib
import difflib
import shlex
import sys
from pathlib import Path
from typing import Any

import click

from almviz.cli import (
    check,
    compare,
    cut,
    diff,
    explain,
    reduce,
    rows,
    run,
    scan,
    scenes,
    why,
    window,
)
from almviz.cli.arguments import Options
from almviz.cli.watch import WatchCommand
from almviz.core.base.plugins import load_plugin
from almviz.core.makers.adapters import engines
from almviz.core.scene.file import bundled_scenes
from almviz.record.errors import InputError
from almviz.record.files.guard import protecting
from almviz.record.version import VERSION
from almviz.record.wording import suggestion

COMMANDS = {
    "scenes": scenes,
    "check": check,
    "run": run,
    "rows": rows,
    "why": why,
    "compare": compare,
    "scan": scan,
    "diff": diff,
    "cut": cut,
    "reduce": reduce,
    "explain": explain,
}
_TAKE_PROGRAMS = (why, compare, scan, diff, reduce)
_ABOUT_PROGRAMS = (
    "It may also be a program: a Python file, an MJCF file, or the name of one of Newton's "
    "examples. Its own arguments follow --. Its keys are solver.ARGUMENT, model.ATTRIBUTE, "
    "pipeline.ARGUMENT, substeps, collide, and arg.NAME for its own --NAME."
)
_ABOUT_SOURCE = (
    "SOURCE is a bundled scene's name, a scene file, a mesh file, a recording, or another "
    "tool's frames: a folder of numbered meshes, an animated USD stage, a .pvd, an .npz or a "
    "point cache."
)


def _commands() -> dict[str, Any]:
    return COMMANDS | {n: WatchCommand(e) for n, e in engines().items() if n not in COMMANDS}


def _print_version(context: click.Context, _: click.Parameter, is_asked: bool) -> None:
    if is_asked:
        print(f"almviz {VERSION}")
        context.exit()


def _command(name: str, module: Any) -> click.Command:
    """Each command's module has its PARAMETERS and `execute`, and its docstring is the help."""
    parameters, paragraphs = list(module.PARAMETERS), []
    if any(isinstance(parameter, click.Argument) for parameter in parameters):
        paragraphs.append(getattr(module, "ABOUT_ARGUMENTS", _ABOUT_SOURCE))
    if module in _TAKE_PROGRAMS:
        paragraphs.append(_ABOUT_PROGRAMS)
    if module is window:
        version = click.Option(
            ["--version"], is_flag=True, is_eager=True, callback=_print_version, help="print it"
        )
        parameters.append(version)
        listing = [f"  {other:9}{command.__doc__}" for other, command in _commands().items()]
        # Click does not wrap a paragraph that begins with a backspace.
        paragraphs.append(
            "\n".join(["\b", "Commands (almviz COMMAND --help says more):", *listing])
        )
    return click.Command(
        name,
        params=parameters,
        help=module.__doc__,
        epilog="\n\n".join(paragraphs),
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def _choose(arguments: list[str]) -> tuple[str, Any, list[str]]:
    """Find the command, its module and its own arguments. With no command, the window opens."""
    first = arguments[0].casefold() if arguments else ""
    commands = COMMANDS if first in COMMANDS else _commands()  # Looking for adapters takes a while.
    if first in commands:
        return f"almviz {first}", commands[first], arguments[1:]
    nearest = difflib.get_close_matches(first, commands, n=1)
    if nearest and not (first in bundled_scenes() or "." in first or Path(arguments[0]).exists()):
        raise InputError(f"no command '{arguments[0]}'. Did you mean '{nearest[0]}'?")
    return "almviz", window, arguments


def execute(arguments: list[str]) -> int:
    name, module, own = _choose(arguments)
    command, theirs = _command(name, module), {}
    if module in _TAKE_PROGRAMS:  # With no source before it, -- only ends the options.
        end = own.index("--") if "--" in own[1:] else len(own)
        own, theirs = own[:end], {"its_arguments": own[end + 1 :]}
    try:
        options = Options(**command.make_context(name, own).params, **theirs)
    except click.exceptions.Exit as done:  # --help or --version has been answered.
        return done.exit_code
    except click.NoSuchOption as error:
        flags = [p.opts[0] for p in command.params if isinstance(p, click.Option)]
        hint = suggestion(error.option_name, [*flags, "--help"])
        raise InputError(f"no option {error.option_name}. {hint}") from None
    except click.UsageError as error:
        raise InputError(f"{error.format_message().rstrip('.')}. See '{name} --help'.") from None
    options.command = shlex.join(["almviz", *arguments])
    for path in getattr(options, "plugin", ()):
        with contextlib.redirect_stdout(sys.stderr):  # Standard output is for results.
            load_plugin(path)
    with protecting() as options.protection:  # `check_outputs` tells it what the command reads.
        return int(module.execute(options))
