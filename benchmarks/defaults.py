"""What the default switches cost: against real time, the reference, and a tenth of the vertices."""

import time
from collections.abc import Iterator, Sequence

from almviz.core.run.run import Run
from almviz.core.scene.file import load_scene
from almviz.core.scene.scene import Scene
from benchmarks.processes import measured_process
from benchmarks.result import Result, at_most, shown
from benchmarks.scenes import garments

_SCALING_CELLS = (31, 99, 315)  # They give 1,024, 10,000 and 99,856 vertices.
_SCALING_FRAMES = 10  # The cloth lands in the fourth, and then begins to fold.
_SCALED = """
import time
from almviz.core.run.run import Run
from benchmarks.scenes import draped
Run(draped(3)).step()
run, began = Run(draped({cells}), budget=0), time.perf_counter()
for _ in range({frames}): run.step()
assert not any(problem.is_grave for problem in run.problems)
print(time.perf_counter() - began)
"""


def seconds_in_turns(scenes: Sequence[Scene], frames: int) -> list[float]:
    """The wall time of each, with its measures and problems. Each must be sound."""
    for scene in scenes:
        Run(scene, budget=0).step()  # This loads the kernels.
    runs, seconds = [Run(scene, budget=0) for scene in scenes], [0.0] * len(scenes)
    for _ in range(frames):
        for number, run in enumerate(runs):
            began = time.perf_counter()
            run.step()
            assert not any(problem.is_grave for problem in run.problems)
            seconds[number] += time.perf_counter() - began
    return seconds


def cost() -> Iterator[Result]:
    with garments() as scenes:
        bundled = {"drape": ("drape", 120), "skirt": ("skirt", 120), "bag": ("gusset-bag", 180)}
        for name, (source, frames) in (bundled | scenes).items():
            (seconds,) = seconds_in_turns([load_scene(source, [("setting", "sound")])], frames)
            yield shown(f"{name}: the defaults over real time", f"{60 * seconds / frames:.2g}")
    both = [load_scene("cotton", [("setting", name)]) for name in ("sound", "converged")]
    usual, converged = seconds_in_turns(both, 120)
    yield shown("cotton: converged / defaults", f"{converged / usual:.3g}")


def scaling() -> Iterator[Result]:
    """The same cloth in ever finer cells, each in a process of its own."""
    base, *runs = (
        measured_process(_SCALED.format(cells=cells, frames=_SCALING_FRAMES))
        for cells in (3, *_SCALING_CELLS)
    )
    for cells, small, large in zip(_SCALING_CELLS[1:], runs, runs[1:], strict=False):
        name = f"Defaults, {(cells + 1) ** 2:,} vertices / a tenth"
        less, more = float(small.output), float(large.output)
        yield at_most(f"{name}: time", more / less, 20, f"{more:.3g} s against {less:.3g}")
        less, more = small.peak - base.peak, large.peak - base.peak
        yield at_most(f"{name}: memory", more / less, 12, f"{more:.0f} MB against {less:.0f}")
