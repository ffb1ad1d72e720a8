"""The kernel that walks a step's phases. Each member of a team does its own parts of them."""

from typing import NamedTuple

from almviz.solver.arrays import Floats, Groups, Ints
from almviz.solver.codes import Cut
from almviz.solver.contact.candidates import end_of_band
from almviz.solver.contact.carry import Carried, carry, clear_rows
from almviz.solver.contact.law import Law
from almviz.solver.contact.sieve import update_multipliers
from almviz.solver.contact.sleep import (
    LEAD,
    TRAVEL,
    SleepWatch,
    bound_lead,
    bound_travel,
    count_places,
    has_outgrown,
    horizon,
    wake_rows,
    wake_rows_of,
)
from almviz.solver.contact.truncation import Travel, close_if_spent, note_first_planes, truncate
from almviz.solver.global_step.line_search import MOST_HALVINGS, NewtonStep, narrowed, row_work
from almviz.solver.global_step.rigid import (
    BATCH,
    MOST_ROUNDS,
    RigidWork,
    find_centre,
    move_rigidly,
    solve_batch,
)
from almviz.solver.parallel.intrinsics import ticks
from almviz.solver.parallel.jit import NO, YES, as_index, called, inline
from almviz.solver.parallel.jobs import team_kernel
from almviz.solver.parallel.lanes import in_lane
from almviz.solver.parallel.member import (
    ROWS,
    Member,
    any_member,
    barrier,
    greatest_of,
    part,
    parts,
    share,
    take_part,
)
from almviz.solver.parallel.records import by_reference
from almviz.solver.stepping.phases import Action
from almviz.solver.stepping.poses import Poses
from almviz.solver.stepping.sweep import Reading, System, assemble, newton_step, read
from almviz.solver.vectors import add_scaled, load, store

_PLANE = Cut.PLANE.value
# What `Work.ticks` has the time of: each Action, and then the work that follows some of them.
ACCOUNTS = (*(action.name.lower() for action in Action), "planes", "reading")
WAKING, READING = len(Action), len(Action) + 1


@by_reference
class Work(NamedTuple):
    """All the arrays that the phases of one step work on."""

    system: System
    poses: Poses
    guess: Floats
    movers: Ints  # the vertices that are free or driven
    colours: Groups
    travel: Travel
    watch: SleepWatch
    carried: Carried
    rigid: RigidWork
    newton: NewtonStep
    reading: Reading  # Its arrays are empty if none is wanted.
    ticks: Floats


@team_kernel
def walk(me: Member, law: Law, work: Work, table: Ints, may_redetect: bool) -> int:
    """Do the lines of `table`, and return how many are done.

    If it may redetect, it stops at a commit that the budget cut short. A global step must have
    been found already.
    """
    candidates = work.system.candidates
    line, rounds, clock, last_commit = 0, 0, ticks(), 0
    for number in range(len(table)):
        last_commit = number if table[number, 0] == Action.COMMIT.value else last_commit
    while line < len(table):
        action, colour, moves_trial, renews_planes, forces_follow, is_read = table[line]
        end, must_wake = candidates.awake_end[0], bool(moves_trial or renews_planes)
        if action == Action.DETECT.value:
            end = _detect(me, law, work)
        elif action == Action.GUESS.value:
            _guess(me, law, work)
        elif action == Action.RIGID_STEP.value:
            has_moved, must_wake = _rigid_round(me, law, work, rounds > 0)
            rounds = (rounds + 1) % MOST_ROUNDS if has_moved else 0
        elif action == Action.GLOBAL_STEP.value:
            _global_step(me, law, work)
            must_wake = False
        elif action == Action.SWEEP.value:
            lead = _sweep(me, law, work, colour)
            if lead > 0.0 and len(candidates.keys):
                clock = _charge(me, work, action, clock)
                _wake_colour(me, law, work, colour, lead, horizon(law, forces_follow))
                clock = _charge(me, work, as_index(WAKING), clock)
            must_wake = False
        elif action == Action.DUAL_UPDATE.value:
            update_multipliers(me, law, candidates.rows, end, work.poses)
        elif action == Action.COMMIT.value:
            if _commit(me, law, work, may_redetect, line == last_commit):
                _charge(me, work, action, clock)
                return line
        elif action != Action.NOTHING.value:
            raise NotImplementedError("the schedule has a phase that `walk` does not know")
        clock = _charge(me, work, action, clock)
        if must_wake and len(candidates.keys):
            _wake(me, law, work, end, horizon(law, forces_follow), bool(renews_planes))
            clock = _charge(me, work, as_index(WAKING), clock)
        if action != Action.SWEEP.value:  # A sweep has ended with a barrier of its own.
            barrier(me)
        if is_read and len(work.reading.trial):
            read(me, law, work.system, work.poses, work.reading)
            clock = _charge(me, work, as_index(READING), clock)
        if rounds == 0:  # Else the rigid step goes on, with the rows that its last round woke.
            line += 1
    return len(table)


@inline
def _charge(me: Member, work: Work, account: int, since: int) -> int:
    now: int = ticks()
    if me.rank == 0:
        work.ticks[account] += now - since
    return now


@inline
def _detect(me: Member, law: Law, work: Work) -> int:
    """Restart the budget, and carry what the rows had. Returns the end of those that got any."""
    candidates, poses, end = work.system.candidates, work.poses, work.system.candidates.awake_end[0]
    for number in share(me, len(work.movers)):
        vertex = work.movers[number]
        store(poses.origin, vertex, load(poses.anchor, vertex))
        work.travel.path[vertex] = 0.0
        work.travel.moved[vertex] = work.travel.is_open[vertex] = True
    for first in parts(me, end, ROWS):
        clear_rows(candidates.rows, part(first, end, ROWS))
    barrier(me)
    own = share(me, len(work.carried.multipliers.keys))
    end = carry(candidates, work.carried, own, poses.origin, law.reach)
    return int(greatest_of(me, float(end)))


@inline
def _guess(me: Member, law: Law, work: Work) -> None:
    for number in share(me, len(work.movers)):
        vertex = work.movers[number]
        store(work.poses.trial, vertex, load(work.guess, vertex))
        if law.contact_off:
            store(work.poses.anchor, vertex, load(work.guess, vertex))


@inline
def _rigid_round(me: Member, law: Law, work: Work, is_again: bool) -> tuple[bool, bool]:
    """All batches read the trial before any is moved.

    Says whether any moved, and whether so far that sleeping rows may matter.
    """
    rigid, poses, moves, is_far = work.rigid, work.poses, False, False
    for piece in parts(me, len(rigid.centres), 1):
        find_centre(rigid, work.system.inertia, poses.trial, piece)
    barrier(me)
    for first in parts(me, len(rigid.centres), BATCH):
        moves |= solve_batch(law, rigid, work.system, poses, first, me.rank, is_again)
    if not any_member(me, moves):
        return False, False
    loose = rigid.pieces.vertices.items
    for number in share(me, len(loose)):
        vertex = loose[number]
        move_rigidly(rigid, poses.trial, vertex)
        is_far |= has_outgrown(work.watch.motion, poses, vertex)
    return True, any_member(me, is_far)


@called
def _global_step(me: Member, law: Law, work: Work) -> None:
    """Move the trial by as much of the step as the rows allow, and wake those that it nears.

    Each member sums over all rows for itself, so that all come to the same length.
    """
    candidates, poses, step = work.system.candidates, work.poses, work.newton.step
    is_checked = work.newton.work[0] > 0.0 and len(candidates.keys) > 0
    before, curvature = row_work(law, candidates, poses, step)
    short, long, gone, t = 0.0, 1.0, 0.0, 1.0
    for _ in range(1 + MOST_HALVINGS):
        barrier(me)
        for number in share(me, len(work.movers)):
            vertex = work.movers[number]
            x = add_scaled(load(poses.trial, vertex), t - gone, load(step, vertex))
            store(poses.trial, vertex, x)
            if law.contact_off:
                store(poses.anchor, vertex, x)
        if len(candidates.keys):
            _wake(me, law, work, candidates.awake_end[0], horizon(law, YES), NO)
        if not is_checked:
            return
        barrier(me)
        of_rows = row_work(law, candidates, poses, step)[0] - before
        short, long = narrowed(short, long, t, work.newton.work[0], curvature, of_rows)
        if short == long:
            return
        gone, t = t, 0.5 * (short + long)


@inline
def _sweep(me: Member, law: Law, work: Work, colour: int) -> float:
    """Rows can join vertices of one colour, so all of them read the trial before any is moved.

    Returns the greatest lead among the trials that have outgrown their bounds, or 0.
    """
    system, poses, watch, lead = work.system, work.poses, work.watch, 0.0
    batches, offsets = system.material.batches, system.candidates.places.offsets
    first, end = batches.offsets[colour], batches.offsets[colour + 1]
    assemble(me, law, system, poses, slice(first, end), work.reading, NO)
    for number in share(me, end - first):
        batch = first + number
        steps = newton_step(system, poses, batch)
        for lane in range(batches.sizes[batch]):
            vertex, x = batches.vertices[batch, 0, lane], in_lane(steps, lane)
            store(system.proposed, vertex, x)
            store(poses.trial, vertex, x)
            if law.contact_off:
                store(poses.anchor, vertex, x)
            is_far = has_outgrown(watch.motion, poses, vertex)
            if is_far:
                lead = max(lead, bound_lead(law, watch.motion, poses, vertex))
            watch.outgrown[vertex] = is_far & (
                system.awake[vertex] < offsets[vertex + 1] - offsets[vertex]
            )
    return greatest_of(me, lead)


@inline
def _wake_colour(me: Member, law: Law, work: Work, colour: int, lead: float, gap: float) -> None:
    """Wake the rows of a colour's vertices whose trials have outgrown their bounds."""
    candidates, watch = work.system.candidates, work.watch
    lead, awake_end = max(lead, watch.greatest[LEAD]), candidates.awake_end[0]
    end = end_of_band(candidates, gap + 2.0 * (watch.greatest[TRAVEL] + lead))
    offsets, items = work.colours
    vertices, places = items[offsets[colour] : offsets[colour + 1]], 0
    for number in range(len(vertices)):
        places += count_places(candidates, vertices[number], end) * watch.outgrown[vertices[number]]
    if places == 0:
        watch.greatest[LEAD] = lead  # Every member writes the same.
        return
    # Each member reads all of those places, but only its own parts of the rows.
    if places * me.size > end:
        own_end = wake_rows(me, law, candidates, end, work.poses, watch, gap, NO, NO)
    else:
        own_end = wake_rows_of(me, law, candidates, vertices, end, work.poses, watch, gap)
    awake_end = max(awake_end, own_end)
    awake_end = int(greatest_of(me, float(awake_end)))
    if me.rank == 0:
        candidates.awake_end[0], watch.greatest[LEAD] = awake_end, lead
    barrier(me)


@inline
def _commit(me: Member, law: Law, work: Work, may_redetect: bool, is_seen: bool) -> bool:
    """Move the anchors. Returns whether the commit must go on after a new detection.

    Unless it `is_seen`, another follows before anyone can look.
    """
    candidates, poses, travel, is_capped = work.system.candidates, work.poses, work.travel, False
    lead = work.watch.greatest[LEAD] + horizon(law, False)
    sparing = travel.any_closed[0] and not (is_seen or may_redetect)
    end = candidates.awake_end[0]
    first = take_part(me, end, as_index(-1))
    while first < end:
        span = part(first, end, ROWS)
        note_first_planes(me, law, candidates.rows, span, poses, travel, lead, sparing)
        first = take_part(me, end, first)
    barrier(me)
    for number in share(me, len(work.movers)):
        vertex = work.movers[number]
        is_capped |= truncate(law, candidates.rows, poses, travel, vertex, me.size)
    goes_on = any_member(me, is_capped) and may_redetect
    for number in share(me, len(work.movers)):
        vertex = work.movers[number]
        travel.cut[vertex] |= travel.last_cut[vertex] & (_PLANE if goes_on else -1)
        if not goes_on and close_if_spent(law, travel, vertex):
            travel.any_closed[0] = True
        if law.resets_trial and not goes_on:
            store(poses.trial, vertex, load(poses.anchor, vertex))
    return goes_on


@called
def _wake(me: Member, law: Law, work: Work, end: int, gap: float, renews_planes: bool) -> None:
    """Wake the rows that may come within `gap`, and note where the awake ones end."""
    candidates, motion, travel, lead = work.system.candidates, work.watch.motion, 0.0, 0.0
    moved = 0
    barrier(me)
    for number in share(me, len(work.movers)):
        vertex = work.movers[number]
        path, moved = work.travel.path[vertex], moved + work.travel.moved[vertex]
        travel = max(travel, bound_travel(motion, work.poses, candidates.pose, path, vertex))
        lead = max(lead, bound_lead(law, motion, work.poses, vertex))
    travel = greatest_of(me, travel)
    lead = greatest_of(me, lead)
    end = max(end, end_of_band(candidates, gap + 2.0 * (travel + lead)))
    if renews_planes and not law.plain:
        renews_planes = any_member(me, moved > 0)
    most_moved = 2 * me.size * moved > len(work.movers)
    awake_end = wake_rows(
        me, law, candidates, end, work.poses, work.watch, gap, renews_planes, most_moved
    )
    awake_end = int(greatest_of(me, float(awake_end)))
    if me.rank == 0:
        candidates.awake_end[0] = awake_end
        work.watch.greatest[TRAVEL], work.watch.greatest[LEAD] = travel, lead
