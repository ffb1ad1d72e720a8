"""Getting the solver's kernels compiled.

Compilation cannot be interrupted, so the window runs this module as a process that it can kill,
and then loads the kernels from the cache.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import event

from almviz.core.run.run import Run
from almviz.core.scene.file import DEFAULT_SCENE, load_scene
from almviz.solver.material.bending import at_rest_in
from almviz.solver.parallel.team import compile_teamwork

COMPILING = "Compiling the solver. This happens once, and takes under a minute."


@contextlib.contextmanager
def on_first_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once if anything in the block misses the cache."""
    pending = [notify]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            if pending:
                pending.pop()()

        def on_end(self, _: Any) -> None:
            """Only the start matters."""

    with event.install_listener("numba:compile", Listener()):
        yield


def warm_up() -> None:
    """Switches are data to the kernels, so three frames and their judge call all of them.

    That scene is too small for a team, and has no damping. Only the search around another solver's
    shapes waits until a scene has such.
    """
    run = Run(load_scene(DEFAULT_SCENE))
    run.step()
    run.change({"setting": "remedies"})
    run.tree.stepper.defers_rows = False
    run.step()
    run.change({"setting": "sound"})
    run.step()
    run.branch.problems(run.scene)
    compile_teamwork()
    model = run.inputs.model
    at_rest_in(model.damping.hinges, model.material.batches, model.rest.copy(), 1.0)


if __name__ == "__main__":
    with on_first_compile(lambda: print(COMPILING, flush=True)):
        warm_up()
