"""What the solver's thread hands to the window."""

import math
from dataclasses import dataclass

from almviz.core.analysis.followed_row import FollowedRowView
from almviz.core.base.facts import EVERYTHING, Fact
from almviz.core.base.problem import Problem
from almviz.core.frames.breakpoints import Condition
from almviz.core.frames.events import Event
from almviz.core.frames.frame import Frame
from almviz.core.frames.notes import Log, Note
from almviz.core.frames.series import TIME_TOLERANCE, Series, measure_frame
from almviz.core.recording.bookmark import Bookmark
from almviz.core.run.branch import BranchView
from almviz.core.run.ghosts import NO_GHOSTS, Ghosts
from almviz.core.run.vertex_history import Traces
from almviz.core.scene.edited_cloth import scene_with
from almviz.core.scene.scene import Scene
from almviz.core.stepping.phase_frames import Convergence, PlacedPlanes
from almviz.solver.settings.switches import Settings
from almviz.solver.setup.inputs import Inputs

_ON_PACE = 0.97  # of the chosen speed


@dataclass(frozen=True, kw_only=True, eq=False)
class Status:
    """A Source as it was at one instant, and what the player was doing."""

    scene: Scene
    frame: Frame
    series: Series
    inputs: Inputs  # for the next step
    events: tuple[Event, ...] = ()
    notes: tuple[Note, ...] = ()
    logs: tuple[Log, ...] = ()
    can_step: bool = False
    bookmark: Bookmark | None = None  # of the recording that it came from
    file: str = ""  # the recording that it came from, or was saved to
    is_unsaved: bool = False  # whether it has changed since
    can_redo: bool = False

    branch: int = 0  # the number of the one in view
    branches: tuple[BranchView, ...] = ()
    ghosts: Ghosts = NO_GHOSTS
    problems: tuple[Problem, ...] = ()
    convergence: Convergence | None = None  # filled in while paused
    placed_planes: PlacedPlanes | None = None  # likewise, if they were asked for
    followed: FollowedRowView | None = None
    traces: Traces | None = None
    history_bytes: int = 0
    unmeasured: int = 0  # frames of this branch, whose problems are not known yet

    breakpoints: tuple[Condition, ...] = ()
    playing: bool = False
    speed: float = 1.0  # asked for, as a multiple of real time
    pace: float | None = None  # achieved
    note: str = ""
    says_why_paused: bool = False  # whether the note does
    error: str = ""

    @property
    def is_behind(self) -> bool:
        """Whether it plays more slowly than was asked for."""
        return self.pace is not None and self.pace < _ON_PACE * self.speed

    @property
    def settings(self) -> Settings:
        return self.inputs.settings

    @property
    def edited_scene(self) -> Scene:
        """The scene with the masses, holds and gravity of the next step."""
        return scene_with(self.scene, self.inputs.cloth)


def unstarted(scene: Scene) -> Status:
    """What can be shown before the kernels are there."""
    given = Fact.NOTHING if scene.other_solver else EVERYTHING
    frame = Frame(index=0, time=0.0, positions=scene.start.view(), given=given, is_loading=True)
    series = Series(
        measure_frame(scene, frame)[None], scene.measured_bodies, scene.declared.measures
    )
    return Status(scene=scene, frame=frame, series=series, inputs=scene.inputs)


def time_span(status: Status) -> tuple[float, float]:
    """The times that the plots and the timeline show, s: whole lengths of the scene."""
    start = float(status.series["time"][0])  # Another solver's recording may begin late.
    end = max((branch.series["time"][-1] for branch in status.branches), default=start)
    length = status.scene.seconds - start if status.scene.seconds > start else 1.0
    return start, start + length * max(math.ceil((end - start) / length - TIME_TOLERANCE), 1)


def measuring_note(status: Status) -> str:
    """Say so while the problems are not all known."""
    if not status.unmeasured:
        return ""
    return (
        f"Looking for problems: {1 - status.unmeasured / status.series.frames:.0%} of the frames."
    )
