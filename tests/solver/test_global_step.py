"""The global step's linear algebra, against numpy's dense one."""

import itertools

import numpy as np
import pytest

from almviz.core.run.run import Run
from almviz.solver.global_step import factor, newton, ordering, panels, pattern
from almviz.solver.parallel import team
from almviz.solver.stepping.step import Step
from almviz.solver.stepping.workspace import Workspace
from tests.support import default_scene_of, same_bits, sheet

BLOCK = {"name": "block", "block": {"cells": [3, 2, 2], "size": [0.2, 0.1, 0.1]}}
PARTS = {"one cut": {}, "many cuts": {"_LARGEST_PART": 20}, "cuts left out": {"_LONGEST_CUT": 5}}


def mixed_scene():
    """It has every kind of element, with strong hinges and weak ones, and pins."""
    stiff = sheet("stiff", (9, 7), 0.05, position=[0, 0, 0.03], bend_stiffness=1.0, pin=[0, 3])
    limp = sheet("limp", (6, 6), 0.05, position=[0, 0, 0.06], bend_stiffness=1e-6)
    block = BLOCK | {"position": [0, 0, 0.125], "stretch_damping": 0.1}
    floor = sheet("floor", (2, 2), 0.4, fixed=True)
    return default_scene_of(stiff, limp | {"stretch_damping": 0.01}, block, floor)


def dense(groups, blocks):
    count = len(groups.offsets) - 1
    whole = np.zeros((count, count, 3, 3))
    whole[groups.items, np.arange(count).repeat(np.diff(groups.offsets))] = blocks[..., :3].mT
    return whole


def flat(whole):
    return whole.transpose(0, 2, 1, 3).reshape(3 * len(whole), -1)


def assert_factor_is_of_its_matrix(eq):
    """Returns the matrix, and the part of it that the factor joins."""
    lower, own = dense(eq.pattern.matrix, eq.matrix), np.arange(len(eq.pattern.vertices))
    matrix = flat(lower) + flat(lower * (own[:, None] != own)[..., None, None]).T
    root = dense(eq.pattern.factor, eq.factor)
    root[own, own] = np.linalg.inv(root[own, own]).mT
    domain, single = eq.pattern.domain.repeat(3), 4 * np.finfo(np.float32).eps
    kept = matrix * (domain[:, None] == domain)
    assert np.abs(flat(root) @ flat(root).T - kept).max() < single * np.abs(matrix).max()
    return matrix, kept


@pytest.mark.parametrize("seed", range(6))
def test_the_factor_has_just_the_blocks_that_elimination_makes(seed, monkeypatch):
    monkeypatch.setattr(ordering, "_FIRST_ROOM", 1)
    rng = np.random.default_rng(seed)
    count = int(rng.integers(1, 60))
    is_linked = np.tril(rng.random((count, count)) < rng.choice([0.0, 0.03, 0.1, 0.9]), -1)
    order, blocks = ordering.eliminated(np.argwhere(is_linked), rng.integers(0, 3, count))
    assert sorted(order) == list(range(count))
    is_linked, wanted = is_linked | is_linked.T, set()
    for turn, pivot in enumerate(order):
        rows = order[turn + 1 :][is_linked[pivot, order[turn + 1 :]]]
        is_linked[np.ix_(rows, rows)] = True
        wanted |= {(pivot, row) for row in rows}
    assert sorted(map(tuple, blocks)) == sorted(wanted)


@pytest.mark.parametrize("parts", PARTS)
def test_no_front_overwrites_one_that_is_still_needed(parts, monkeypatch):
    for name, value in PARTS[parts].items():
        monkeypatch.setattr(pattern, name, value)
    rng = np.random.default_rng(0)
    for count, reach in itertools.product((1, 2, 40, 150), (0.0, 0.1, 0.2, 0.5)):
        points = rng.random((count, 3))
        links = np.argwhere(np.tril(np.linalg.norm(points - points[:, None], axis=2) < reach, -1))
        plan = pattern.build_pattern(points, links, rng.random(count) < 0.9).panels
        owners = np.full(plan.fronts[-1], -1)
        sizes = panels.row_start(panels.in_whole_tiles(np.diff(plan.in_parent.offsets)))
        rooms = [slice(at, at + size) for at, size in zip(plan.fronts, sizes, strict=False)]
        for own, (first, end) in enumerate(itertools.pairwise(plan.children.offsets)):
            assert rooms[own].stop <= len(owners)
            owners[rooms[own]] = own
            assert all((owners[rooms[k]] == k).all() for k in plan.children.items[first:end])
        first, second = (rooms[a:b] for a, b in itertools.pairwise(plan.firsts[:3]))
        assert all(a.stop <= b.start for a in first for b in second), "the halves work at once"


@pytest.mark.parametrize("parts", PARTS)
def test_the_step_solves_its_equations(parts, monkeypatch):
    for name, value in PARTS[parts].items():
        monkeypatch.setattr(pattern, name, value)
    scene = mixed_scene()
    run = Run(scene)
    for _ in range(8):
        run.step()
    step = Step(scene.inputs, run.branch.state(8), workspace := Workspace())
    step.run_to(step.schedule.last_sweep_at)
    solver, parts = workspace.global_step(step.model), (step.law, step.system, step.poses)
    eq, count = solver._equations, len(solver._equations.pattern.vertices)
    assert solver.find(*parts, np.inf, step.team), "rows push"
    assert not solver.found.step.any(), "a step that is negligible is 0"
    force = eq.force[:count, 0, :3].ravel().copy()
    solver.find(*parts, 0.0, step.team)

    matrix, kept = assert_factor_is_of_its_matrix(eq)
    links = solver._links
    assert min(len(links.hinges), links.row_count[0]) > 0
    padded = np.pad(matrix, (0, 3))
    for lines, turns in zip(links.hinges, links.turns[..., :3], strict=True):
        places = (3 * lines[:, None] + np.arange(3)).ravel()
        np.add.at(padded, np.ix_(places, places), np.outer(turns, turns))
    for row in range(links.row_count[0]):
        places = (3 * links.rows[row, :, None] + np.arange(3)).ravel()
        across, block = (
            np.outer(*links.sides[row]),
            links.blocks[row][[[0, 3, 4], [3, 1, 5], [4, 5, 2]]],
        )
        np.add.at(padded, np.ix_(places, places), np.kron(across + across.T, block))
    found = solver.found.step[eq.pattern.vertices].ravel()
    left = force - padded[:-3, :-3] @ found
    before, after = (f @ np.linalg.solve(kept, f) for f in (force, left))
    assert after <= newton._LEFT**2 * before
    assert solver.found.work[0] == pytest.approx(force @ found)


def test_a_wide_panel_is_eliminated_in_several_turns():
    slab = {"name": "slab", "block": {"cells": [7, 6, 6], "size": [0.2, 0.2, 0.2]}, "pin": [0]}
    scene = default_scene_of(slab)
    step = Step(scene.inputs, scene.first_state, workspace := Workspace())
    step.settle(most=1)
    eq = workspace.global_step(step.model)._equations
    assert np.diff(eq.pattern.panels.columns).max() > factor._AT_ONCE
    assert_factor_is_of_its_matrix(eq)


@pytest.mark.usefixtures("whole_team")
@pytest.mark.parametrize("parts", PARTS)
def test_any_number_of_threads_gives_the_same_bits(parts, monkeypatch):
    for name, value in PARTS[parts].items():
        monkeypatch.setattr(pattern, name, value)
    monkeypatch.setattr(team, "_LEAST_SHARE", 1)
    runs = [Run(mixed_scene(), threads=count) for count in (1, 2, 3)]
    for _ in range(8):
        first, *others = (run.step() for run in runs)
        assert all(same_bits(first, other) for other in others)
    assert runs[0].series["loaded_rows"][-1] > 0
