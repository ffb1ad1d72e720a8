"""The API's runs and frames, and the functions that load, check and extend them."""

import contextlib
import copy
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from almviz.api.values import checked, plain, plain_pairs
from almviz.core.analysis.row_arrays import row_arrays
from almviz.core.base.limits import MOST_THREADS
from almviz.core.base.number_text import MEGABYTE
from almviz.core.frames import frame as core_frame
from almviz.core.frames.breakpoints import Breakpoints, parse_condition
from almviz.core.frames.channels import channel_values
from almviz.core.frames.events import listed_events, parameters_at
from almviz.core.frames.fields import FIELDS, ON_DEMAND, field_values, name_among
from almviz.core.frames.series import Series
from almviz.core.run import run as core_run
from almviz.core.run.history import DEFAULT_BUDGET
from almviz.core.run.on_demand import with_field
from almviz.core.run.opening import Opened, open_source
from almviz.core.run.playing import play
from almviz.core.run.saving import DEFAULT_ROWS_BUDGET, save_run
from almviz.core.run.undoing import redo, undo
from almviz.core.run.vertex_history import quantities_of, vertex_history
from almviz.core.scene.changes import PULL
from almviz.core.scene.keys import List
from almviz.core.scene.scene import Scene
from almviz.record.errors import InputError, RunError
from almviz.solver.settings import laws, support
from almviz.solver.settings.domains import NON_NEGATIVE, POSITIVE, Number
from almviz.solver.settings.laws import Force
from almviz.solver.settings.support import Rule
from almviz.solver.stepping.step import Checkpoint

_COUNT = Number(low=0, whole=True)
_THREADS = Number(low=1, high=MOST_THREADS, whole=True)


_Action = Callable[[core_run.Run, Checkpoint], Any]


def _opened(source: str | os.PathLike[str], overrides: Mapping[str, object] | None) -> Opened:
    return open_source(os.fspath(source), plain_pairs(overrides))


def _measured(run: core_run.Run, checkpoint: Checkpoint) -> core_run.Run:
    run.catch_up()
    run.measure_all(checkpoint)
    return run


class _Measures(dict[str, NDArray[np.float64]]):
    def __init__(self, series: Series) -> None:
        super().__init__(series)
        self._series = series

    def __missing__(self, key: str) -> NDArray[np.float64]:
        return self._series[key]

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or (
            isinstance(key, str) and "." in key and key in self._series
        )

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(key, self._series.get(key, default) if key in self else default)


class Frame:
    """One frame, in SI units. It never changes. Get one from a Run."""

    def __init__(
        self, scene: Scene, frame: core_frame.Frame, branch: int, perform: Callable[[_Action], Any]
    ) -> None:
        self._scene, self._frame, self._branch, self._perform = scene, frame, branch, perform

    def __repr__(self) -> str:
        inside = f", {self._frame.inside.label}" if self._frame.inside else ""
        return f"<Frame {self.index} at {self.time:.3f} s{inside}>"

    @property
    def index(self) -> int:
        return self._frame.index

    @property
    def time(self) -> float:
        return self._frame.time

    @property
    def positions(self) -> NDArray[np.float64]:
        """(V, 3)"""
        return self._frame.positions

    @property
    def velocities(self) -> NDArray[np.float64] | None:
        """(V, 3), if the frame knows them."""
        return self._frame.velocities

    @property
    def contact_forces(self) -> NDArray[np.float64] | None:
        """(V, 3) N: the net force of its rows on each vertex, as applied, if the frame knows it."""
        return self._frame.balance.contact if self._frame.balance else None

    @property
    def provenance(self) -> str:
        """In another solver's run, which numbers were recorded, derived or stepped; else empty."""
        return self._frame.provenance

    def field(self, name: str) -> NDArray[np.float64]:
        """A field's or a channel's value for each of its elements; NaN where it is unknown."""
        scene, channels = self._scene, self._scene.declared.channels
        name = name_among([*FIELDS, *channels], name, "field")
        if name in channels:
            return channel_values(scene, self._frame, channels[name])
        if name in ON_DEMAND:
            self._frame = self._perform(lambda run, check: self._with_field(name, run, check))
        return field_values(scene, self._frame, name)

    def _with_field(self, name: str, run: core_run.Run, checkpoint: Checkpoint) -> core_frame.Frame:
        if run.scene is not self._scene:
            raise RunError("The run that this frame is from has been closed.")
        return with_field(run, run.tree.numbered(self._branch), self._frame, name, checkpoint)

    def rows(self, vertex: int | None = None) -> dict[str, Any]:
        """All rows or one vertex's, as arrays with the names of `almviz rows --json`."""
        rows = self._frame.rows
        if rows is None:
            raise RunError(self._frame.caveat or "This frame has no rows.")
        if vertex is None:
            return row_arrays(rows, np.arange(len(rows)))
        self._scene.check_vertex(checked("vertex", _COUNT, vertex))
        return row_arrays(rows, rows.of_vertex(vertex))


class Run:
    """A scene's branches, and the frame in view. Get one from `load`."""

    def __init__(self, perform: Callable[[_Action], Any]) -> None:
        self._perform = perform  # the window's console passes actions to the solver's thread

    def __repr__(self) -> str:
        return self._perform(
            lambda run, _: f"<Run of {run.scene.title!r} at frame {run.frame.index}>"
        )

    @property
    def frame(self) -> Frame:
        return self._perform(
            lambda run, _: Frame(run.scene, run.frame, run.branch.number, self._perform)
        )

    @property
    def triangles(self) -> NDArray[np.int64]:
        """(T, 3)"""
        return self._perform(lambda run, _: run.scene.cloth.triangles.copy())

    @property
    def tetrahedra(self) -> NDArray[np.int64]:
        """(N, 4)"""
        return self._perform(lambda run, _: run.scene.cloth.tetrahedra.copy())

    @property
    def original_vertices(self) -> NDArray[np.int64]:
        """(V,) each vertex's number in the run that this was cut from, or else its own."""
        return self._perform(lambda run, _: run.scene.original_vertices.copy())

    @property
    def free(self) -> NDArray[np.bool_]:
        """(V,) for the next step."""
        return self._perform(lambda run, _: run.inputs.cloth.free.copy())

    @property
    def switches(self) -> dict[str, Any]:
        """Their values for the next step."""
        return self._perform(lambda run, _: run.settings.as_dict())

    @property
    def parameters(self) -> dict[str, Any]:
        """The settings of the solver that made the frame in view, by its own names."""

        def read(run: core_run.Run, _: Checkpoint) -> dict[str, Any]:
            if settings := run.frame.settings:
                return settings.as_dict()
            return copy.deepcopy(parameters_at(run.scene, run.events, run.frame.index))

        return self._perform(read)

    @property
    def events(self) -> list[dict[str, Any]]:
        """The changes on this branch. Each has the `frame` whose next step has it, and a `text`."""

        def read(run: core_run.Run, _: Checkpoint) -> list[dict[str, Any]]:
            run.catch_up()
            return [{"frame": e.frame, "text": e.story} for e in listed_events(run.events)]

        return self._perform(read)

    @property
    def provenance(self) -> dict[str, Any]:
        """How it was made: `command`, `versions`, `device` and `git_commit`, as far as is known."""
        return self._perform(lambda run, _: copy.deepcopy(run.provenance))

    @property
    def logs(self) -> list[dict[str, Any]]:
        """What its solver logged on this branch. Each has `frame`, `text` and `vertex`."""

        def read(run: core_run.Run, _: Checkpoint) -> list[dict[str, Any]]:
            run.catch_up()
            return [log._asdict() for log in run.logs]

        return self._perform(read)

    @property
    def measures(self) -> dict[str, NDArray[np.float64]]:
        """Each with a value for every frame of this branch; NaN where it is unknown.

        It lists the scene's measures. Look a body's up as `BODY.measure`.
        """
        return self._perform(lambda run, checkpoint: _Measures(_measured(run, checkpoint).series))

    @property
    def problems(self) -> list[dict[str, Any]]:
        """Those of this branch, gravest first, as in `almviz run --json`."""
        found = self._perform(lambda run, checkpoint: _measured(run, checkpoint).problems)
        return [problem.as_dict() for problem in found]

    @property
    def branches(self) -> dict[int, str]:
        """Their names, by number."""
        return self._perform(lambda run, _: {view.number: view.name for view in run.tree.views})

    @property
    def branch(self) -> int:
        """The number of the one in view. Set it to go to another, at the same time."""
        return self._perform(lambda run, _: run.branch.number)

    @branch.setter
    def branch(self, number: int) -> None:
        self._perform(lambda run, checkpoint: run.go_to_branch(number, checkpoint))

    def history(self, vertex: int, *names: str) -> dict[str, NDArray[np.float64]]:
        """A vertex in every frame of this branch: `time`, `position`, and each known field.

        With names, it has those instead of the fields, and reads or steps only what they need.
        """
        number = checked("vertex", _COUNT, vertex)

        def read(run: core_run.Run, checkpoint: Checkpoint) -> dict[str, NDArray[np.float64]]:
            wanted = [name_among(quantities_of(run.scene), name, "quantity") for name in names]
            run.read_to_end(checkpoint)
            return vertex_history(run, number, wanted, checkpoint)

        return self._perform(read)

    def step(self, frames: int = 1, *, until: str | None = None) -> Frame:
        """Go forward, stopping early at a frame where the breakpoint condition `until` holds."""
        count = checked("frames", _COUNT, frames)
        breakpoints = Breakpoints([] if until is None else [parse_condition(until)])

        def go(run: core_run.Run, checkpoint: Checkpoint) -> Frame:
            for condition in breakpoints.conditions:
                condition.check(run.scene)
            play(run, frames=count, breakpoints=breakpoints, checkpoint=checkpoint)
            return Frame(run.scene, run.frame, run.branch.number, self._perform)

        return self._perform(go)

    def seek(self, frame: int) -> Frame:
        """Go to a frame that this branch already has."""
        index = checked("frame", _COUNT, frame)
        self._perform(lambda run, checkpoint: run.seek(index, checkpoint))
        return self.frame

    def set(self, changes: Mapping[str, object] | None = None, /, **switches: object) -> None:
        """Change switches, `gravity` or `BODY.key` from this frame on.

        If the frame has a future, that starts a branch. A wrong value changes nothing.
        """
        if not isinstance(changes, Mapping | None):
            raise InputError("set takes a dict, such as {'patch.density': 2}, or keywords.")
        given = {str(key): plain(value) for key, value in {**(changes or {}), **switches}.items()}
        self._perform(lambda run, _: run.change(given))

    def pull(self, vertex: int, target: ArrayLike) -> None:
        """Pull a free vertex towards a point, with a spring, from this frame on."""
        point = checked("target", List(Number(), 3), plain(target))
        self.set({PULL: (checked("vertex", _COUNT, vertex), *point)})

    def release(self) -> None:
        """Let go of the pulled vertex, from this frame on."""
        self.set({PULL: None})

    def undo(self) -> None:
        """Go back to the last change up to this frame, and take it back."""
        self._perform(undo)

    def redo(self) -> None:
        """Bring back what the last undo took away. A new change leaves nothing to redo."""
        self._perform(redo)

    def take_over(self) -> None:
        """Go on from another solver's frame in the built-in solver, on a branch."""
        self._perform(lambda run, _: run.take_over())

    def save(
        self, path: str | os.PathLike[str], *, rows_mb: float = DEFAULT_ROWS_BUDGET / MEGABYTE
    ) -> None:
        """Write a recording, with up to `rows_mb` of rows."""
        budget = int(MEGABYTE * checked("rows_mb", NON_NEGATIVE, rows_mb))
        self._perform(
            lambda run, checkpoint: save_run(
                run, Path(path), rows_budget=budget, checkpoint=checkpoint
            )
        )


def load(
    source: str | os.PathLike[str],
    overrides: Mapping[str, object] | None = None,
    *,
    history_mb: float = DEFAULT_BUDGET / MEGABYTE,
    threads: int | None = None,
) -> Run:
    """Open a bundled scene, or a scene, mesh or recording file. `overrides` is as `--set`."""
    budget = int(MEGABYTE * checked("history_mb", NON_NEGATIVE, history_mb))
    count = 0 if threads is None else checked("threads", _THREADS, threads)
    run = core_run.Run(_opened(source, overrides), budget=budget, threads=count)
    return Run(lambda action: action(run, None))


def assert_sound(
    source: str | os.PathLike[str] | Run,
    overrides: Mapping[str, object] | None = None,
    *,
    seconds: float | None = None,
) -> None:
    """Raise AssertionError if a run has a grave problem. It says when, where and how much.

    A scene is run for `seconds`, by default its own. A recording or a Run is judged as far as it
    goes, or for its first `seconds`, and is left as it is.
    """
    __tracebackhide__ = True  # pytest then points at the caller's line.
    length = None if seconds is None else checked("seconds", POSITIVE, seconds)
    if isinstance(source, Run) and overrides:
        raise InputError("overrides are for a source that is yet to be loaded, and not for a Run.")
    run = source if isinstance(source, Run) else load(source, overrides, history_mb=0)

    def judge(own: core_run.Run, checkpoint: Checkpoint) -> list[str]:
        if run is not source and not own.recording:
            with contextlib.suppress(RunError):  # The branch keeps its failure.
                play(own, until=length or own.scene.seconds, checkpoint=checkpoint)
        series = _measured(own, checkpoint).series
        last = series.frame_at(length) if length else None
        grave = [problem for problem in own.branch.problems(own.scene, last) if problem.is_grave]
        lines = [f"- {p.kind} at {series['time'][p.first]:.3g} s. {p.story}" for p in grave]
        return [f"{own.scene.source} is not sound:", *lines] if lines else []

    if lines := run._perform(judge):
        raise AssertionError("\n".join(lines))


def register_rule(name: str, rule: Rule) -> None:
    """Add a value for `rho_rule`.

    `rule(mass, block, dt)` gets the masses (V,) in kg, the material blocks (V, 3, 3) in N/m at the
    step's start, and the time step in s. It returns each vertex's support S (V,) in N/m.
    """
    try:
        support.register(name, rule)
    except ValueError as error:
        raise InputError(str(error)) from None


def register_law(name: str, force: Force) -> None:
    """Add a value for `contact`.

    `force(gap, margin, stiffness)` gets a row's gap and the margin in m, and K in N/m. It returns
    the row's push in N. numba compiles it.
    """
    try:
        laws.register_law(name, force)
    except ValueError as error:
        raise InputError(str(error)) from None
