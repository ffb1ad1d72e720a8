"""Where the time of a frame goes. A step's phases are timed by the clock behind the Time tab."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from unittest import mock

from almviz.core.run import branch, trail, tree
from almviz.core.run.run import Run
from almviz.core.run.warm_up import warm_up
from almviz.core.scene.file import load_scene
from almviz.core.stepping import stepper
from benchmarks.result import Result, shown
from benchmarks.scenes import garments

_AFTER_STEPS = {
    "the rows' gaps and tilts": (stepper, "DeferredRows"),
    "crossings and strain": (stepper, "examined"),
    "depths, passages and supports": (trail.Trail, "inspect"),
    "measures": (tree, "measure_frame"),
    "problems": (branch, "find_problems"),
}


def _timed(seconds: dict[str, float], part: str) -> Any:
    function = getattr(*_AFTER_STEPS[part])

    def call(*arguments: Any) -> Any:
        began, result = time.perf_counter(), function(*arguments)
        seconds[part] += time.perf_counter() - began
        return result

    return mock.patch.object(*_AFTER_STEPS[part], call)


def shares() -> Iterator[Result]:
    warm_up()
    with garments() as own_files:
        scenes = {name: (load_scene(file), frames) for name, (file, frames) in own_files.items()}
    scenes["drape, sound"] = load_scene("drape", [("setting", "sound")]), 120
    for name, frames in (("drape", 120), ("gusset-bag", 180), ("fold", 120)):
        scenes[f"{name}, study"] = load_scene(name), frames
    for name, (scene, frames) in scenes.items():
        seconds: dict[str, float] = defaultdict(float)
        run = Run(scene)
        began = time.perf_counter()
        with contextlib.ExitStack() as stack:
            for part in _AFTER_STEPS:
                stack.enter_context(_timed(seconds, part))
            for _frame in range(frames):
                frame = run.step()
                _ = run.problems
                assert frame.settings
                for phase, own in (frame.work.phase_seconds if frame.work else {}).items():
                    seconds[phase] += own * frame.settings.substeps
        whole = time.perf_counter() - began
        seconds["the rest"] = whole - sum(seconds.values())
        for phase, own in seconds.items():
            if own:
                yield shown(f"{name}: {phase}", f"{own / whole:.1%}")
