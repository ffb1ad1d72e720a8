"""This checkout against released commits."""

import json
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.checkouts import ROOT, Player, checkout_of, play_in_turns, python_in
from benchmarks.result import Result, at_least, at_most
from benchmarks.scenes import garments

RELEASE, _EARLIER_RELEASE = "2eb55d2", "7662c8f"
_REPEATS = 3
_FIRST_STEP = "import almviz; almviz.load('resting-patch').step()"
_HAND_TUNED = {
    "setting": "remedies",
    "redetect": True,
    "budget_rule": "distance",
    "filter_rings": 1,
    "margin": 0.004,
    "gap": 0.004,
    "initial_guess": "adaptive",
    "substeps": 10,
    "iterations": 10,
}


def defaults() -> Iterator[Result]:
    """The release has the best switches that were found by hand, or for the shirt its own."""
    with checkout_of(RELEASE) as release, garments() as scenes:
        for name, (source, frames) in scenes.items():
            changes, target = ({}, 2.0) if name == "shirt" else (_HAND_TUNED, 2.5)
            players = [Player(ROOT, source), Player(release, source, changes)]
            ours, theirs = play_in_turns(players, frames)
            assert not ours.grave, ours.grave
            detail = f"{ours.seconds:.3g} s against {theirs.seconds:.3g}"
            ratio = theirs.seconds / ours.seconds
            yield at_least(f"{name}: the release / our defaults", ratio, target, detail)


def study() -> Iterator[Result]:
    """Both take the same steps. Some of these scenes exist to show a fault, and are not sound."""
    lengths = {"drape": 120, "gusset-bag": 180, "fold": 120, "resting-patch": 240, "twist": 120}
    with checkout_of(RELEASE) as release:
        for scene, frames in lengths.items():
            ours, theirs = play_in_turns([Player(ROOT, scene), Player(release, scene)], frames)
            detail = f"{ours.seconds:.3g} s against {theirs.seconds:.3g}"
            ratio = theirs.seconds / ours.seconds
            yield at_least(f"{scene}, study: the release / ours", ratio, 1, detail)


def why() -> Iterator[Result]:
    """The whole command. We must find each cure that the release finds."""

    def ask(checkout: Path, scene: str) -> tuple[float, list[dict[str, object]]]:
        began = time.perf_counter()
        words = ("-m", "almviz", "why", scene, "--json")
        said = python_in(checkout, *words, is_quiet=True).communicate()[0]
        return time.perf_counter() - began, [cure["settings"] for cure in json.loads(said)["cures"]]

    with checkout_of(RELEASE) as release:
        for checkout in (ROOT, release):
            python_in(checkout, "-c", _FIRST_STEP).communicate()
        for scene, target in (("drape", 8), ("gusset-bag", 4)):
            (ours, cures), (theirs, their_cures) = (ask(own, scene) for own in (ROOT, release))
            assert all(cure in cures for cure in their_cures), (cures, their_cures)
            detail = f"{ours:.3g} s against {theirs:.3g}"
            yield at_least(f"why {scene}: the release / ours", theirs / ours, target, detail)


def _in_turns(checkouts: Sequence[Path], measure: Callable[[Path], float]) -> list[float]:
    """The median for each."""
    figures = [[*map(measure, checkouts)] for _ in range(_REPEATS)]
    return [*map(statistics.median, zip(*figures, strict=True))]


def _printed(benchmark: str, pattern: str) -> Callable[[Path], float]:
    """Read one figure from a benchmark that both have."""

    def measure(checkout: Path) -> float:
        output, _ = python_in(checkout, "-m", "benchmarks", benchmark).communicate()
        return float(re.findall(pattern, output)[0])

    return measure


def window() -> Iterator[Result]:
    with checkout_of(_EARLIER_RELEASE) as release:
        checkouts = (ROOT, release)
        ours, theirs = _in_turns(checkouts, _printed("playback", r"(\d+) drawn"))
        detail = f"{ours:.0f} against {theirs:.0f}, of 600"
        yield at_least("resting-patch: frames drawn / 7662c8f's", ours / theirs, 2, detail)
        ours, theirs = _in_turns(checkouts, _printed("stall", r"own drawing, ms +(\d+)"))
        detail = f"{ours:.0f} ms against {theirs:.0f}"
        yield at_most("100 on 128: longest stall / 7662c8f's", ours / theirs, 1 / 3, detail)


def cold_start() -> Iterator[Result]:
    def measure(checkout: Path) -> float:
        with tempfile.TemporaryDirectory() as cache:
            began = time.perf_counter()
            python_in(checkout, "-c", _FIRST_STEP, cache=cache).communicate()
            return time.perf_counter() - began

    with checkout_of(_EARLIER_RELEASE) as release:
        ours, theirs = _in_turns((ROOT, release), measure)
    detail = f"{ours:.3g} s against {theirs:.3g}"
    yield at_most("First step, cold cache / 7662c8f's", ours / theirs, 0.5, detail)
