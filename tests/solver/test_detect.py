import itertools

import ipctk
import numpy as np
import pytest

from almviz.core.run.run import Run
from almviz.core.scene.file import load_scene
from almviz.record.errors import RunError
from almviz.solver.contact import detect
from almviz.solver.contact.rows import new_rows
from almviz.solver.parallel.team import Team
from almviz.solver.setup.model import build_model
from tests.support import scene_of, sheet


def brute_force(cloth, x, reach, rings):
    triangles = [tuple(t) for t in cloth.triangles.tolist()]
    edges = sorted({tuple(sorted(e)) for t in triangles for e in itertools.combinations(t, 2)})
    links = np.eye(len(x), dtype=int)
    for a, b in edges:
        links[a, b] = links[b, a] = 1
    too_near = np.linalg.matrix_power(links, rings - 1) > 0
    candidates = itertools.chain(
        (((v,), t, ipctk.point_triangle_distance) for v in range(len(x)) for t in triangles),
        ((e, f, ipctk.edge_edge_distance) for e, f in itertools.combinations(edges, 2)),
    )
    return {
        frozenset([first, second])
        for first, second, squared in candidates
        if cloth.free[[*first, *second]].any()
        and not too_near[np.ix_(first, second)].any()
        and squared(*x[[*first, *second]]) < reach**2
    }


def detected(cloth, x, reach, rings):
    model = build_model(cloth)
    rows = new_rows(model, detect.detect_pairs(model, x, reach=reach, rings=rings))
    pairs = [
        frozenset([tuple(v[:split]), tuple(v[split:])])
        for v, split in zip(rows.vertices.tolist(), rows.split, strict=True)
    ]
    assert len(set(pairs)) == len(pairs), "a pair is counted once"
    return set(pairs)


@pytest.mark.parametrize("rings", [1, 2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_crumpled_sheets_against_brute_force(seed, rings):
    scene = scene_of(
        sheet("a", (5, 3), pin=[0, 1, 6]),
        sheet("b", (2, 3), rotation=[40, 10, 30]),
        sheet("c", (3, 3), position=[0, 0, -0.05], fixed=True),
    )
    x = scene.start + np.random.default_rng(seed).normal(0, 0.06, scene.start.shape)
    expected = brute_force(scene.cloth, x, 0.05, rings)
    assert len(expected) > 200
    assert detected(scene.cloth, x, 0.05, rings) == expected


def test_five_sheets_within_one_margin_lose_no_pair(monkeypatch):
    monkeypatch.setattr(detect, "_FIRST_ROWS_PER_VERTEX", 8)
    sheets = (
        sheet(f"s{k}", (3, 3), position=[0, 0, 0.004 * k], rotation=[0, 0, k]) for k in range(5)
    )
    scene = scene_of(*sheets)
    expected = brute_force(scene.cloth, scene.start, 0.03, 2)
    assert len(expected) > detect._FIRST_ROWS_PER_VERTEX * scene.vertex_count, "storage must grow"
    assert detected(scene.cloth, scene.start, 0.03, 2) == expected


def test_too_many_rows_names_the_margin(monkeypatch):
    monkeypatch.setattr(detect, "MAX_ROWS", 1000)
    with pytest.raises(RunError, match=r"over 1,000 rows.*margin"):
        Run(load_scene("resting-patch"))


def test_a_team_that_grows_between_two_tries_has_room_for_each_member():
    class Recovering(Team):
        """It works alone once, as on a busy machine, and then has both its threads again."""

        def size_for(self, work):
            return 2 if sizes else 1

        def run(self, work, kernel, search):
            assert len(search.keys) == self.size_for(work), "a member would write past the end"
            super().run(work, kernel, search)
            sizes.append(len(search.keys))

    sizes, model = [], scene_of(sheet("a", (12, 12), 0.01)).inputs.model
    found = [
        detect.detect_pairs(model, model.rest, reach=0.06, rings=2, team=team)
        for team in (Recovering(2), Team(1))
    ]
    assert sizes == [1, 2]
    assert np.array_equal(*found)
