"""Running without a window, with word of it on standard error."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tqdm import tqdm

from almviz.cli.output import warn
from almviz.core.frame import Frame
from almviz.core.scene import Scene
from almviz.core.series import TIME_TOLERANCE

if TYPE_CHECKING:
    from almviz.core.run import Run


def start_run(scene: Scene) -> "Run":
    from almviz.core.kernels import COMPILING, on_first_compile
    from almviz.core.run import Run

    for warning in scene.warnings:
        warn(warning)
    with on_first_compile(lambda: warn(COMPILING, "note")):
        return Run(scene)


def play(run: "Run", *, frames: int | None = None, seconds: float = 0.0) -> Iterator[Frame]:
    """Step to frame `frames`, or else until `seconds` have passed, yielding each new frame."""

    def is_over() -> bool:
        if frames is None:
            return run.frame.time >= seconds - TIME_TOLERANCE
        return run.frame.index >= frames

    total = seconds * run.settings.rate if frames is None else frames
    with tqdm(total=round(min(total, 1e15)), unit="frame", disable=None, leave=False) as bar:
        while not is_over():
            yield run.step()
            bar.update()
