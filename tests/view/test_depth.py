"""Shadows, the two sides of a sheet, and what fades or thins out on a fine mesh."""

import numpy as np
import pytest

from almviz.core.frames.frame import Frame
from almviz.core.run.run import Run
from almviz.view.camera import Preset, close_in
from almviz.view.floor import floor_of
from almviz.view.options import Scope, ViewOptions
from almviz.view.overlays import OVERLAYS
from almviz.view.palette import PALETTES
from almviz.view.picture import headless_stage
from almviz.view.shading import point_normals, split_at_creases
from almviz.view.subject import Subject
from tests.support import matching, scene_of, sheet

LIGHT, SIZE = PALETTES["light"], (400, 300)
GROUND = sheet("ground", cell=0.5, fixed=True)


@pytest.fixture(scope="module")
def stage():
    with headless_stage() as stage:
        yield stage


def seen(stage, scene, *overlays, frame=None, **options):
    frame = frame or Frame(index=0, time=0.0, positions=scene.start.copy())
    stage.show(Subject(scene, frame, ViewOptions(overlays=frozenset(overlays), **options)))
    return stage.capture(SIZE, 1.0)


def test_a_shadow_tells_cloth_above_the_floor_from_cloth_on_it_or_under_it(stage):
    def shadow(height):
        scene = scene_of(sheet("cloth", cell=0.2, position=[0, 0, 0.3]), GROUND)
        frame = Frame(
            index=0,
            time=0.0,
            positions=scene.start.copy() - [0, 0, 0.3 - height] * scene.cloth.free[:, None],
        )
        stage.look(Preset.OBLIQUE)
        darker = tuple(round(0.82 * part) for part in bytes.fromhex(LIGHT.fixed[1:]))
        return matching(
            seen(stage, scene, "floor", frame=frame), "#" + bytes(darker).hex(), 1
        ).sum()

    assert shadow(0.3) > 2000
    assert max(shadow(0.001), shadow(0.0), shadow(-0.05)) < 100


def test_the_floor_is_a_slope_if_there_is_one_and_else_stays_under_the_cloth():
    slope = scene_of(sheet("cloth", position=[0, 0, 0.4]), GROUND | {"rotation": [0, 20, 0]})
    floor = floor_of(slope)
    assert floor.body == 1
    assert slope.start[9:] @ floor.axes[2] == pytest.approx(floor.level)
    ceiling = scene_of(sheet("cloth", position=[0, 0, -0.4]), GROUND)
    assert floor_of(ceiling).body is None
    assert floor_of(ceiling).under(ceiling.start - [0, 0, 2.03]).level == pytest.approx(-2.5)


def test_the_back_of_a_sheet_has_its_own_colour_unless_a_field_colours_it(stage):
    stage.look(Preset.OBLIQUE)
    front, back = (scene_of(sheet("cloth", rotation=[turn, 0, 0])) for turn in (0, 180))
    assert matching(seen(stage, front), LIGHT.bodies[0], 20).mean() > 0.1
    assert matching(seen(stage, back), LIGHT.back, 30).mean() > 0.1
    assert not matching(seen(stage, back), LIGHT.bodies[0], 20).sum() > 300
    coloured = seen(stage, back, frame=Run(back).frame, field="strain")
    assert not matching(coloured, LIGHT.back, 20).sum() > 300


def test_a_ball_is_smooth_and_a_box_keeps_its_edges():
    shapes = ({"sphere": {"radius": 1}}, {"box": {"size": [2, 2, 2]}})
    ball, box = (scene_of({"name": "a", **shape}).cloth for shape in shapes)
    vertices, faces = split_at_creases(ball.rest, ball.triangles)
    assert point_normals(ball.rest[vertices], faces) == pytest.approx(ball.rest, abs=0.08)
    vertices, faces = split_at_creases(box.rest, box.triangles)
    assert np.abs(point_normals(box.rest[vertices], faces)).max(axis=1) == pytest.approx(1.0)


def test_on_a_fine_mesh_edges_and_marks_give_way_until_one_zooms_in(stage):
    cloth = sheet("cloth", (60, 60), 0.01, position=[0, 0, 0.002], pin=list(range(1800)))
    scene = scene_of(cloth, GROUND, solver={"margin": 0.003, "gap": 0.002})
    frame, marks = Run(scene).frame, ("normals", "directions", "pins")
    stage.look(Preset.OBLIQUE)
    bare = seen(stage, scene, frame=frame)
    assert seen(stage, scene, "edges", frame=frame).crop((170, 130, 230, 160)) == bare.crop(
        (170, 130, 230, 160)
    )
    marked = seen(stage, scene, *marks, frame=frame, scope=Scope.ALL)
    left, whole = (matching(picture, LIGHT.bodies[0], 30).sum() for picture in (marked, bare))
    assert 0.7 * whole < left < whole
    stage.preset = None
    close_in(stage.camera, np.zeros(3), 0.02)
    assert seen(stage, scene, "edges", frame=frame) != seen(stage, scene, frame=frame)
    close_in(stage.camera, np.zeros(3), 0.002)
    seen(stage, scene, *marks, frame=frame, scope=Scope.ALL)
    assert len(stage.marks[OVERLAYS["pins"].marks[0]]) == 1800


def test_a_ground_that_reaches_behind_the_camera_has_no_dark_wedge(stage):
    scene = scene_of(sheet("cloth", position=[0, 0, 5]), sheet("ground", (1, 1), 60, fixed=True))
    seen(stage, scene)
    stage.preset = None
    close_in(stage.camera, np.zeros(3), 2.0, np.array([0.36, -0.8, 0.48]))
    assert matching(seen(stage, scene, "edges"), LIGHT.fixed, 15).mean() > 0.98
