"""What it costs to ask why, in plain runs of the same length."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import almviz
from almviz.core.run.warm_up import warm_up
from benchmarks.result import Result, at_most

_SCENE = ["resting-patch", "--set", "rho_floor=0", "--seconds", "2"]
_ROUNDS = 3
_TWO_SHEETS = str(Path(__file__).parents[1] / "examples" / "two_sheets.py")
_FAULTS = (
    "no-self-contact",
    "soft",
    "no-friction",
    "no-swap",
    "few-steps",
    "small-buffer",
    "no-collide",
)


def timed_python(*words: str) -> tuple[float, bytes]:
    """The seconds that it takes, and its output."""
    began = time.perf_counter()
    said = subprocess.run([sys.executable, *words], check=True, capture_output=True).stdout
    return time.perf_counter() - began, said


def _command_seconds(*words: str) -> float:
    return timed_python("-m", "almviz", *words)[0]


def _plain_seconds() -> float:
    """The run alone, in a process that has already started."""
    began = time.perf_counter()
    almviz.load("resting-patch", {"rho_floor": 0}).step(120)
    return time.perf_counter() - began


def the_drift() -> Iterator[Result]:
    """The whole command, from a warm cache, in turns with the plain runs."""
    warm_up()
    rounds = [
        (
            _command_seconds("why", *_SCENE, "--symptom", "drift > 0.05", "--jobs", "2"),
            _command_seconds("run", *_SCENE),
            statistics.median(_plain_seconds() for _ in range(5)),
        )
        for _ in range(_ROUNDS)
    ]
    why, command, plain = map(statistics.median, zip(*rounds, strict=True))
    for name, seconds in (("the run command", command), ("a run within Python", plain)):
        detail = f"{why:.3g} s against {seconds:.3g} s"
        yield at_most(f"Why the patch drifts / {name}", why / seconds, 60, detail)


def of_programs() -> Iterator[Result]:
    """Each fault of the two sheets, against the mean of a plain run before and one after."""
    warm_up()
    timed_python(_TWO_SHEETS)  # It compiles Newton's kernels.
    for fault in _FAULTS:
        asking = ("-m", "almviz", "why", _TWO_SHEETS, "--jobs", "2", "--json", "--", fault)
        runs = [(_TWO_SHEETS, fault), asking, (_TWO_SHEETS, fault)]
        (before, _), (why, said), (after, _) = (timed_python(*words) for words in runs)
        cause, plain = json.loads(said)["causes"][0], (before + after) / 2
        assert cause["confirmed"]
        detail = f"{why:.3g} s against {plain:.3g} s, to {cause['kind']}"
        yield at_most(f"Why two sheets have {fault} / a plain run", why / plain, 10, detail)
