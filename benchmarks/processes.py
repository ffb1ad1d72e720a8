"""What needs a process of its own: the time to the first step, and peak memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.result import Result, at_most

_SCENE = "from benchmarks.scenes import patch_on_plate\nscene = patch_on_plate({}, {})\n"
_PROGRAMS = {  # each takes one step, or five
    "almviz": "from almviz.core.run.run import Run\nrun = Run(scene, budget=0)\n"
    "for _ in range({steps}): run.step()",
    "Newton": "from benchmarks.newton_run import NewtonRun\nrun = NewtonRun(scene)\n"
    "for _ in range({steps} // 2): run.two_steps()",
}


class Measured(NamedTuple):
    seconds: float
    peak: float  # MB that were resident
    output: str


def _process(who: str, cells: tuple[int, int], steps: int, cache: str = "") -> Measured:
    return measured_process(_SCENE.format(*cells) + _PROGRAMS[who].format(steps=steps), cache)


def measured_process(program: str, cache: str = "") -> Measured:
    # The process reads its own peak: the system's count for a child starts at its parent's size.
    program += "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    caches = {"NUMBA_CACHE_DIR": cache, "WARP_CACHE_PATH": cache} if cache else {}
    began = time.perf_counter()
    printed = subprocess.check_output(
        [sys.executable, "-c", program], env=os.environ | caches, stderr=subprocess.DEVNULL
    )
    output, _, peak = printed.decode().strip().rpartition("\n")
    return Measured(time.perf_counter() - began, int(peak) * 1024 / 1e6, output)


def first_step() -> Iterator[Result]:
    """From starting Python. almviz's includes reading out its rows and checking the start."""
    with tempfile.TemporaryDirectory() as cache:
        for name, rounds, target in (("cold", 1, 1.0), ("warm", 5, 0.5)):
            times = [
                [_process(who, (6, 12), 1, cache).seconds for who in _PROGRAMS]
                for _ in range(rounds)
            ]
            ours, newtons = map(statistics.median, zip(*times, strict=True))
            detail = f"{ours:.3g} s against {newtons:.3g} s"
            yield at_most(f"First step, {name} cache / Newton's", ours / newtons, target, detail)


def memory() -> Iterator[Result]:
    for who in _PROGRAMS:
        _process(who, (6, 12), 5)  # compiling must not count
    ours, newtons = (_process(who, (100, 128), 5).peak for who in _PROGRAMS)
    detail = f"{ours:.0f} MB against {newtons:.0f} MB"
    yield at_most("100 on 128: peak memory / Newton's", ours / newtons, 1, detail)
    base, small, large = (_process("almviz", c, 5).peak for c in ((1, 1), (32, 40), (103, 129)))
    detail = f"{large - base:.0f} MB against {small - base:.0f} MB, over {base:.0f} MB for no mesh"
    yield at_most("Ten times the vertices: memory", (large - base) / (small - base), 12, detail)


def video() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        line = ["run", "resting-patch", "--video", f"{folder}/a.mp4", "--size", "640x360"]
        short, long = (
            measured_process(
                f"from almviz.cli.main import main; main({[*line, '--frames', frames]})"
            ).peak
            for frames in ("60", "600")
        )
    detail = f"{long:.0f} MB against {short:.0f} MB"
    yield at_most("A video of 600 frames / one of 60: peak memory", long / short, 1.1, detail)
