"""Printing. Results go to standard output, and all else to standard error."""

import contextlib
import json
import math
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from almviz.record.errors import AlmvizError, InputError
from almviz.record.files.guard import check_writable
from almviz.record.files.open_files import is_same_file

_WIDEST = 110  # characters in a line of prose


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    BREAKPOINT = 3
    UNSOUND = 4


def warn(message: str, level: str = "warning") -> None:
    print(f"almviz: {level}: {message}", file=sys.stderr)


def _plain(value: Any) -> Any:
    """JSON has no NaN and no infinity; they become null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(value: Any) -> None:
    """An object is indented. A list, which can be long, has an item on each line."""
    if isinstance(value, dict):
        print(json.dumps(_plain(value), indent=2))
    else:
        print("[", ",\n".join(json.dumps(_plain(item)) for item in value), "]", sep="\n")


def print_sentences(sentences: list[str], first: str = "- ") -> None:
    width = min(shutil.get_terminal_size().columns, _WIDEST)
    for sentence in sentences:
        lines = textwrap.wrap(sentence, width - 2) if sys.stdout.isatty() else [sentence]
        print(first + f"\n{' ' * len(first)}".join(lines), flush=True)


def print_table(rows: Iterable[Sequence[str]], right: Sequence[bool] = ()) -> None:
    """`right` says which columns are set to the right."""
    lines = list(rows)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell.rjust(width) if right and right[column] else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


def check_outputs(
    options: SimpleNamespace, sources: Iterable[Path], carried: Path | None = None, **suffixes: str
) -> None:
    """Refuse a hopeless file before the work. Each keyword is an option, with its suffixes.

    The sources are protected until the command ends. Only `--record` may replace `carried`.
    """
    options.protection.files = tuple(sources)
    taken: dict[Path, str] = {}
    for name, allowed in suffixes.items():
        if path := getattr(options, name):
            flag = "--" + name.replace("_", "-")
            if allowed and path.suffix.casefold() not in allowed.split():
                wanted = " or ".join(allowed.split())
                raise InputError(f"{path}: the file of {flag} must end in {wanted}.")
            check_writable(path, carried if name == "record" else None)
            for other, other_flag in taken.items():
                if other == path.resolve() or is_same_file(other, path):
                    raise InputError(
                        f"{path}: {flag} would overwrite the file of {other_flag}. "
                        "Choose another name."
                    )
            taken[path.resolve()] = flag


class Outputs:
    """Writes a command's files one by one. One that fails does not cost the others."""

    def __init__(self) -> None:
        self.have_failed = False

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except AlmvizError as error:
            self.report(error)

    def report(self, error: AlmvizError) -> None:
        warn(str(error), "error")
        self.have_failed = True
