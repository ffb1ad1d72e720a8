"""Polygons become triangles, bad faces are left out, and odd meshes run with a warning."""

import numpy as np
import pytest

from almviz.core.meshes import primitives
from almviz.core.scene.file import load_scene
from tests.core.meshes.samples import POINTS, obj, parse_mesh
from tests.support import play


def test_a_concave_polygon_is_covered_exactly():
    # A comb, with a corner in the middle of its back.
    outline = [
        (0, 0),
        (2, 0),
        (5, 0),
        (5, 3),
        (4, 3),
        (4, 1),
        (3, 1),
        (3, 3),
        (2, 3),
        (2, 1),
        (0, 1),
    ]
    for turn in range(len(outline)):
        points = [(x, 0.6 * y, 0.8 * y) for x, y in outline[turn:] + outline[:turn]]
        mesh = parse_mesh(obj(points, [range(len(points))]), ".obj")
        assert (len(mesh.triangles), mesh.notes) == (9, ())
        assert primitives.triangle_areas(mesh.points, mesh.triangles).sum() == pytest.approx(9)


def test_a_degenerate_face_is_left_out_and_the_rest_keep_their_areas():
    points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (2, 0, 0), (0, 2, 0)]
    mesh = parse_mesh(obj(points, [(0, 1, 2), (0, 1, 1), (0, 3, 4)]), ".obj")
    assert primitives.triangle_areas(mesh.points, mesh.triangles).tolist() == [0.5, 2.0]
    assert "1 degenerate face" in mesh.notes[0]


@pytest.mark.parametrize(
    ("faces", "named"),
    [
        ([(0, 1, 2)], "no face uses 3 vertices"),
        ([(0, 1, 2), (0, 3, 2)], "1 edge with mixed winding"),
        ([(0, 1, 2), (2, 1, 0)], "1 duplicate face"),
        ([(0, 1, 2), (0, 2, 3), (0, 2, 4)], "1 non-manifold edge"),
        ([(0, 1, 2), (1, 0, 5)], "1 sliver"),
    ],
)
def test_an_odd_mesh_is_named_and_runs(tmp_path, faces, named):
    (tmp_path / "odd.obj").write_bytes(obj([*POINTS, (0.5, -0.001, 0)], faces))
    scene = load_scene(str(tmp_path / "odd.obj"))
    assert any(named in warning for warning in scene.warnings)
    _, frames = play(scene, 30)
    unused = np.setdiff1d(range(6), faces)
    assert np.isfinite(frames[-1].positions).all()
    assert frames[-1].positions[0, 2] < 0
    np.testing.assert_array_equal(frames[-1].positions[unused], scene.start[unused])
    assert not np.isin(frames[-1].rows.vertices, unused).any()
