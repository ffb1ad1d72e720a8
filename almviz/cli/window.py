"""A visual debugger for cloth contact. With no command, it opens the window, paused."""

import argparse

from almviz.cli.arguments import Parser, add_source, scene_from
from almviz.cli.machine import require_window
from almviz.core.scene_file import DEFAULT_SCENE


def configure(parser: Parser) -> None:
    add_source(parser, DEFAULT_SCENE)


def execute(options: argparse.Namespace) -> int:
    scene = scene_from(options)
    require_window(options.source)
    from almviz.ui.app import launch

    return launch(scene)
