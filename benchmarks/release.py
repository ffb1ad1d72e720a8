"""This checkout against the release, each in a process of its own. They take turns."""

import contextlib
import io
import os
import re
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.result import Result, at_least, at_most

RELEASE = "7662c8f"
_ROOT = Path(__file__).parents[1]
_TURN = 6  # frames
_REPEATS = 3
# A frame has its measures, and ours its problems too. Each line of input asks for so many more.
_PLAYER = """
import sys, time, almviz
run = almviz.load(sys.argv[1])
run.step()
print(0.0, flush=True)
for line in sys.stdin:
    began = time.perf_counter()
    for _ in range(int(line)):
        run.step()
        getattr(run, "problems", None)
    print(time.perf_counter() - began, flush=True)
"""


@contextlib.contextmanager
def _checkouts() -> Iterator[tuple[Path, Path]]:
    """Ours, and then the release's."""
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=_ROOT)
    with tempfile.TemporaryDirectory() as name:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(name, filter="data")
        for folder in ("scenes", "resources"):  # Installing would put them there.
            Path(name, folder).rename(Path(name, "almviz", folder))
        yield _ROOT, Path(name)


def _python(checkout: Path, *arguments: str, **variables: str) -> "subprocess.Popen[str]":
    return subprocess.Popen(
        [sys.executable, *arguments],
        cwd=checkout,
        env=os.environ | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def _frame_times(checkouts: Sequence[Path], scene: str, frames: int) -> list[float]:
    """ms for a frame in each, as the mean over the scene's whole length."""
    with contextlib.ExitStack() as stack:
        players = [stack.enter_context(_python(own, "-c", _PLAYER, scene)) for own in checkouts]
        totals = [float(player.stdout.readline()) for player in players if player.stdout]
        for _ in range(frames // _TURN):
            for number, player in enumerate(players):
                assert player.stdout
                print(_TURN, file=player.stdin, flush=True)
                totals[number] += float(player.stdout.readline())
    return [1e3 * total / frames for total in totals]


def frames() -> Iterator[Result]:
    with _checkouts() as checkouts:
        for scene, count, target in (("drape", 120, 3), ("gusset-bag", 180, 3), ("fold", 120, 2)):
            ours, theirs = _frame_times(checkouts, scene, count)
            detail = f"{ours:.3g} ms against {theirs:.3g}"
            yield at_least(f"{scene}: the release's frame / ours", theirs / ours, target, detail)


def _in_turns(checkouts: Sequence[Path], measure: Callable[[Path], float]) -> list[float]:
    """The median for each."""
    figures = [[*map(measure, checkouts)] for _ in range(_REPEATS)]
    return [*map(statistics.median, zip(*figures, strict=True))]


def _printed(benchmark: str, pattern: str) -> Callable[[Path], float]:
    """Read one figure from a benchmark that both have."""

    def measure(checkout: Path) -> float:
        output, _ = _python(checkout, "-m", "benchmarks", benchmark).communicate()
        return float(re.findall(pattern, output)[0])

    return measure


def window() -> Iterator[Result]:
    with _checkouts() as checkouts:
        ours, theirs = _in_turns(checkouts, _printed("playback", r"(\d+) drawn"))
        detail = f"{ours:.0f} against {theirs:.0f}, of 600"
        yield at_least("resting-patch: frames drawn / the release's", ours / theirs, 2, detail)
        ours, theirs = _in_turns(checkouts, _printed("stall", r"own drawing, ms +(\d+)"))
        detail = f"{ours:.0f} ms against {theirs:.0f}"
        yield at_most("100 on 128: longest stall / the release's", ours / theirs, 1 / 3, detail)


def cold_start() -> Iterator[Result]:
    def measure(checkout: Path) -> float:
        with tempfile.TemporaryDirectory() as cache:
            began = time.perf_counter()
            _python(checkout, "-c", _PLAYER, "resting-patch", NUMBA_CACHE_DIR=cache).communicate()
            return time.perf_counter() - began

    with _checkouts() as checkouts:
        ours, theirs = _in_turns(checkouts, measure)
    detail = f"{ours:.3g} s against {theirs:.3g}"
    yield at_most("First step, cold cache / the release's", ours / theirs, 0.5, detail)
