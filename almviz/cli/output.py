"""Printing. Results go to standard output, and all else to standard error."""

import json
import math
import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    BREAKPOINT = 3
    INTERRUPTED = 130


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
