"""A visual debugger for cloth contact. With no command, it opens the window, paused."""

import click

from almviz.cli import arguments
from almviz.cli.arguments import (
    Options,
    source_from,
)
from almviz.cli.machine import require_window
from almviz.core.scene.file import DEFAULT_SCENE

PARAMETERS = (
    click.Argument(["source"], required=False),
    *arguments.OVERRIDES,
    arguments.BREAKPOINTS,
    arguments.THREADS,
)


def execute(options: Options) -> int:
    is_given = options.source is not None or options.set or options.breakpoints
    options.source = DEFAULT_SCENE if options.source is None else options.source
    opened = source_from(options, may_grow=True)
    require_window(options.source)
    from almviz.ui.app import launch

    return launch(
        opened, tuple(options.breakpoints), options.threads or 0, at_start_page=not is_given
    )
