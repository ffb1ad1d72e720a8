"""One step: inputs and a state go in, and a new state comes out."""

import bisect
import math
import time
from collections.abc import Callable

import numpy as np

from almviz.solver.arrays import Floats, Ints
from almviz.solver.contact.candidates import Candidates, rows_in_reach
from almviz.solver.contact.carry import NO_PLANES, Carried, are_finite, in_key_order, multipliers_of
from almviz.solver.contact.metric import Compliance
from almviz.solver.contact.repeats import Surroundings
from almviz.solver.contact.rows import ASLEEP
from almviz.solver.contact.sharing import count_sharers
from almviz.solver.contact.sleep import SleepWatch
from almviz.solver.contact.truncation import Travel
from almviz.solver.errors import NotFiniteError, SpoiledStepError
from almviz.solver.global_step.line_search import NO_NEWTON_STEP
from almviz.solver.global_step.rigid import BATCH, RigidWork, new_rigid_work
from almviz.solver.material.elastic import evaluate_material
from almviz.solver.parallel.records import sealed
from almviz.solver.settings.support import RULES, inertia, normal_hessian, support_of
from almviz.solver.settings.switches import GLOBAL, Contact
from almviz.solver.setup.inputs import Inputs
from almviz.solver.setup.pieces import gathered
from almviz.solver.setup.pull import spring_of
from almviz.solver.stepping.accuracy import step_error
from almviz.solver.stepping.held_rows import HeldRows, Snapshot
from almviz.solver.stepping.invariants import Contents, check_phase, contents_of
from almviz.solver.stepping.phases import ALL_COLOURS, Action, Line, line_of, schedule_of
from almviz.solver.stepping.poses import Poses, motion_after, new_poses
from almviz.solver.stepping.state import NO_MULTIPLIERS, State
from almviz.solver.stepping.sweep import Reading, System, blank_reading
from almviz.solver.stepping.walk import ACCOUNTS, Work, walk
from almviz.solver.stepping.workspace import Workspace

# Rows and vertices times lines in one kernel call: some tens of ms, so that a step can be stopped.
_WORK_PER_CALL = 4_000_000
# Sweeps wait at many barriers, so a second thread pays only with this many times the usual work.
_FOR_BARRIERS = 3
_MOST_SWEEPS_TO_CALM = 8  # A row that comes and goes would keep a step from ever being calm.

_NO_NEWTON_STEP = sealed(NO_NEWTON_STEP)
_ONLY_READ = np.array([Line(Action.NOTHING, ALL_COLOURS, False, False, False, True)], np.int64)

Checkpoint = Callable[[], None] | None  # called often during long work; it may raise, to abandon it


class Step:
    """A step in progress: `run_to` any of its phases, or `finish` it.

    Its rows live in its workspace. Once that has gone to another step, it raises SpoiledStepError.
    """

    @np.errstate(all="ignore")  # overflow is reported by `finish`
    def __init__(
        self, inputs: Inputs, state: State, workspace: Workspace | None = None, reads: bool = False
    ) -> None:
        """With `reads`, it takes a `reading` on its way, of the forces that users see."""
        self.inputs, self.state = inputs, state
        self.model, self.settings = model, settings = inputs.model, inputs.settings
        self._workspace = workspace = workspace or Workspace()
        self._lease, self.team = workspace.lend(), workspace.team
        self._usual = usual = workspace.usual(inputs)
        self.law, self.schedule = usual.law, usual.schedule
        self.done = 0  # phases
        self.is_settled, self.sweeps = "iterations" not in settings.auto, settings.iterations
        if not self.is_settled:
            self.schedule = schedule_of(settings, model.colour_count, 1)
        # With automatic iterations: the error before the last, and the vertex that has most of it.
        self.error, self.worst = math.nan, 0
        self._end: State | None = None
        self._is_found = False  # whether the next global step has been found already
        is_global = settings.rigid_step == GLOBAL or not self.is_settled
        self.detections = int(settings.contact != Contact.OFF)
        self.anchors: list[Floats] | None = None  # set it to a list to keep each commit's
        self.before_commit: Callable[[], None] | None = None  # It is called for each pass of one.
        (poses, guess), self.spring = new_poses(inputs, state), None
        travel = Travel._make(map(np.ndarray.copy, usual.no_travel))
        self._searching = self._solving = self._walking = 0.0  # s
        candidates = self._search(poses.start, state.velocities)
        old = state.multipliers if settings.contact == Contact.ALM else NO_MULTIPLIERS
        batches, count = model.material.batches, len(model.mass)
        stiffness, batch_inertia = usual.inertia, usual.batch_inertia
        if inputs.pull and model.free[inputs.pull.vertex]:
            self.spring = spring_of(inputs.pull, model, inputs.cloth.body, settings, poses.start)
            vertex, k, goal = self.spring
            stiffness = stiffness.copy()
            stiffness[vertex] += k
            batch_inertia = stiffness.take(batches.vertices)
            poses.target[vertex] += k / stiffness[vertex] * (goal - poses.target[vertex])
            guess[vertex] = poses.target[vertex]
        is_touched = np.zeros(count, np.bool_)
        self._unshared = self._compliance(poses.start)
        system = System(
            inertia=stiffness,
            batch_inertia=batch_inertia,
            material=model.material,
            damping=model.damping.for_step(batches, poses.start, settings.dt),
            candidates=candidates,
            proposed=poses.start.copy(),
            sums=usual.sums,
            is_touched=is_touched,
            awake=np.zeros(count, np.int64),
        )
        work = Work(
            system=sealed(system),
            poses=poses,
            guess=guess,
            movers=model.movers,
            colours=model.colours,
            travel=travel,
            watch=SleepWatch(
                motion=np.zeros((count, 3)),
                room=np.zeros(len(candidates.keys)),
                greatest=np.zeros(2),
                outgrown=np.zeros(count, np.bool_),
                is_touched=is_touched,
                moved=travel.moved,
                compliance=self._shared(candidates, poses.start),
                surface=model.surface,
            ),
            carried=Carried(old, NO_PLANES, float(settings.warm_start)),
            rigid=self._rigid_work(candidates, poses.start),
            newton=workspace.global_step(model).found if is_global else _NO_NEWTON_STEP,
            reading=blank_reading(count * reads),
            ticks=np.zeros(len(ACCOUNTS)),
        )
        self._leased_work = sealed(work)

    @property
    def _work(self) -> Work:
        if self._workspace.lease is not self._lease:
            raise SpoiledStepError("this step is spoiled: another has begun, or a kernel failed")
        return self._leased_work

    @property
    def system(self) -> System:
        return self._work.system

    @property
    def poses(self) -> Poses:
        return self._work.poses

    @property
    def travel(self) -> Travel:
        return self._work.travel

    def settle(self, checkpoint: Checkpoint = None, most: int | None = None) -> None:
        """Go on until the `schedule` is final. With automatic iterations, that is at the last."""
        if self.is_settled:
            return
        settings, cut, scales = self.settings, self.travel.last_cut, self._usual.error_scales
        for self.sweeps in range(1, (most or settings.max_iterations) + 1):
            self.schedule = schedule_of(settings, self.model.colour_count, self.sweeps)
            self._run_to(self.schedule.last_sweep_at, checkpoint)
            has_rows, found = self._find_newton_step(), self._work.newton
            self.error, self.worst, would_stir = step_error(
                settings, scales, self.poses, cut, found, has_rows=has_rows
            )
            needs_calming = would_stir and self.sweeps < _MOST_SWEEPS_TO_CALM
            if not (self.error > settings.tolerance or needs_calming):
                break
        self.is_settled = True

    def run_to(self, end: int, checkpoint: Checkpoint = None) -> None:
        """Go on until `end` phases are done. Within the sweeps, their number must be known."""
        assert self.is_settled or end <= self.schedule.last_sweep_at
        self._run_to(end, checkpoint)

    def _run_to(self, end: int, checkpoint: Checkpoint) -> None:
        phases, pauses = self.schedule.phases, self.schedule.pauses
        while self.done < end:
            if phases[self.done].action == Action.GLOBAL_STEP and not self._is_found:
                self._find_newton_step()
            elif phases[self.done].action == Action.DETECT and self.done:
                self._search_again()
            stop = min(end, pauses[bisect.bisect_right(pauses, self.done)])
            self._run_lines(self.schedule.starts[self.done], self.schedule.starts[stop], checkpoint)
            self.done, self._is_found = stop, False

    def _run_lines(self, line: int, last: int, checkpoint: Checkpoint) -> None:
        while line < last:
            if checkpoint:
                checkpoint()
            stride = 1 if self._is_line_by_line else max(_WORK_PER_CALL // self._size, 1)
            lines = self.schedule.table[line : min(line + stride, last)]
            done = self._walk(lines)
            if done < len(lines):
                self._redetect(Line(*lines[done]), checkpoint)
            line += min(done + 1, len(lines))

    def _find_newton_step(self) -> bool:
        """Says whether any row pushes."""
        began, solver = time.perf_counter(), self._workspace.global_step(self.model)
        allowed = self._usual.fall * self.settings.tolerance
        has_rows = solver.find(self.law, self.system, self.poses, allowed, self.team)
        self._solving, self._is_found = self._solving + time.perf_counter() - began, True
        return has_rows

    def hold(self) -> HeldRows:
        work = self._work
        candidates, surface = work.system.candidates, self.model.surface
        return HeldRows(self.law, candidates, work.poses, work.watch.compliance, surface)

    def snapshot(self) -> Snapshot:
        return self.hold().snapshot(self.team)

    @property
    def reading(self) -> Reading:
        """That of a step that `reads`, once it has got to the schedule's `applied_at`."""
        return self._work.reading

    def read(self) -> Reading:
        """Take a reading now. Forces must be due, as they are after a sweep."""
        reading = blank_reading(len(self.model.mass))
        work = self._work._replace(reading=reading, ticks=self._work.ticks.copy())
        self.team.run(self._size, walk, self.law, work, _ONLY_READ, False)
        return reading

    def seconds(self) -> Floats:
        """The wall time so far in each of ACCOUNTS. The search counts as detection."""
        ticks = self._work.ticks
        seconds: Floats = ticks * (self._walking / max(sum(ticks.tolist()), 1.0))
        seconds[Action.DETECT] += self._searching
        seconds[Action.GLOBAL_STEP] += self._solving
        return seconds

    def blockers(self, of_rows: Ints) -> Ints:
        """(V,) which of the rows with these keys each vertex met in the last commit, or −1."""
        blocker, keys = self.travel.blocker, self.system.candidates.rows.keys
        places = np.full(len(blocker), -1)
        places[blocker >= 0] = np.searchsorted(of_rows, keys[blocker[blocker >= 0]])
        return places

    def finish(self, checkpoint: Checkpoint = None) -> State:
        """Do the remaining phases, and return the new state. Raises StepError if there is none."""
        if self._end:
            return self._end
        self.settle(checkpoint)
        self.run_to(len(self.schedule.phases), checkpoint)
        settings, poses = self.settings, self.poses
        velocities, accelerations, is_finite = motion_after(poses, self.state, settings.dt)
        if not is_finite:
            _require_finite("position", poses.trial)
            _require_finite("velocity", accelerations)
        rows, end = self.system.candidates.rows, self.system.candidates.awake_end[0]
        multipliers = multipliers_of(rows, in_key_order(rows, rows.multiplier[:end].nonzero()[0]))
        if not are_finite(multipliers.normal, multipliers.tangent):
            raise NotFiniteError("a multiplier is not finite")
        self._end = State(
            time=self.state.time + self.schedule.duration,
            positions=poses.anchor,
            velocities=velocities,
            accelerations=accelerations,
            multipliers=multipliers,
        )
        return self._end

    @property
    def _is_line_by_line(self) -> bool:
        return bool(self.anchors is not None or self.before_commit or self.law.plain)

    @property
    def _size(self) -> int:
        return len(self.system.candidates.keys) + self.model.sweep_cost

    def _awake(self) -> Ints:
        candidates = self.system.candidates
        return in_key_order(
            candidates.rows,
            np.flatnonzero(candidates.rows.idle[: candidates.awake_end[0]] != ASLEEP),
        )

    def _search(self, pose: Floats, velocities: Floats | None) -> Candidates:
        began = time.perf_counter()
        candidates = self._workspace.candidates(self.inputs, pose, velocities)
        self._searching += time.perf_counter() - began
        return candidates

    def _walk(self, lines: Ints) -> int:
        """Do these lines of the schedule. Returns how many are done before a redetection is due."""
        may_redetect = self.settings.redetect and self.detections < self.settings.max_detections
        work, action = self._work, lines.item(-1, 0)
        rows = work.system.candidates.rows
        if self.before_commit and action == Action.COMMIT:
            self.before_commit()
        before = contents_of(work.poses, rows) if self.law.plain else None
        try:
            began = time.perf_counter()
            done = self.team.run(
                self._size // _FOR_BARRIERS, walk, self.law, work, lines, may_redetect
            )
            self._walking += time.perf_counter() - began
        except BaseException:
            self._workspace.spoil()
            raise
        if before:
            after, is_whole = Contents(work.poses, rows), done == len(lines)
            check_phase(self.model, self.law, Action(action), before, after, is_whole=is_whole)
        if self.anchors is not None and action == Action.COMMIT:
            self.anchors.append(work.poses.anchor.copy())
        return done

    @np.errstate(all="ignore")
    def _redetect(self, commit: Line, checkpoint: Checkpoint) -> None:
        """Detect at the anchor and commit again, while the budget cuts and the bound allows."""
        detect = line_of(Action.DETECT, ALL_COLOURS, commit.forces_follow)
        lines = np.array([detect, commit], np.int64)
        while True:
            if checkpoint:
                checkpoint()
            self._search_again()
            if self._is_line_by_line:
                self._walk(lines[:1])
            if self._walk(rest := lines[self._is_line_by_line :]) == len(rest):
                return

    @np.errstate(all="ignore")
    def _search_again(self) -> None:
        """Find the pairs at the anchor. A detection must follow, which carries the rows over."""
        _require_finite("position", self.poses.trial)
        old, awake = self.system.candidates.rows, self._awake()
        carried = Carried(multipliers_of(old, awake), old.normal.take(awake, axis=0), 1.0)
        candidates = self._search(self.poses.anchor, None)
        system = self.system._replace(candidates=candidates)
        watch = self._work.watch._replace(
            compliance=self._shared(candidates, self.poses.anchor),
            room=np.zeros(len(candidates.keys)),
        )
        rigid = self._rigid_work(candidates, self.poses.anchor)
        self._leased_work = self._work._replace(
            system=system, watch=watch, carried=carried, rigid=rigid
        )
        self.detections += 1

    def _compliance(self, start: Floats) -> Compliance:
        model, dt = self.model, self.settings.dt
        if RULES.get(self.settings.rho_rule) is inertia:  # the same, without evaluating the blocks
            return self._usual.compliance
        blocks = evaluate_material(model.material, start, team=self.team)[1]
        support = support_of(self.settings.rho_rule, model.mass, blocks, dt, model.free)
        compliance = self._usual.compliance._replace(normal=1.0 / support)
        if RULES[self.settings.rho_rule] is normal_hessian:
            return compliance._replace(blocks=blocks)
        return compliance

    def _shared(self, candidates: Candidates, pose: Floats) -> Compliance:
        """The compliance for the rows that are detected at this pose."""
        if not self.law.shares_rho:
            return self._unshared
        around = Surroundings(self.model.surface, candidates, pose, pose, self.law.reach)
        sharers = count_sharers(self.law, around, self.team)
        normal, _, blocks = self._unshared
        blocks = blocks / sharers[: len(blocks), None, None]
        return self._unshared._replace(normal=sharers * normal, blocks=blocks)

    def _rigid_work(self, candidates: Candidates, pose: Floats) -> RigidWork:
        """The loose pieces, in batches that keep together those with rows at this pose."""
        pieces = self.model.pieces
        if self.settings.rigid_step is not True or pieces.total <= BATCH:
            return self._usual.rigid
        rows = rows_in_reach(candidates, pose, self.law.reach)
        pieces = gathered(pieces, candidates.rows.vertices[rows][:, ::3], BATCH)
        return new_rigid_work(pieces, self.team.threads)


def _require_finite(name: str, values: Floats) -> None:
    if not np.isfinite(values).all():
        vertex = int(np.isfinite(values).all(axis=1).argmin())
        raise NotFiniteError(f"the {name} of vertex {vertex} is not finite", vertex)


def advance(inputs: Inputs, state: State) -> State:
    return Step(inputs, state).finish()
