"""Sections, hidden bodies and colours, apart from any window."""

import numpy as np
import pytest

from almviz.core.frames.fields import FIELDS
from almviz.core.frames.rows import Moment
from almviz.core.run.ghosts import Ghosts
from almviz.core.run.inside import step_phase
from almviz.view.colour_bar import bar_ticks
from almviz.view.colouring import ColourScale, ramp
from almviz.view.options import Scope, ViewOptions
from almviz.view.overlays import OVERLAYS, draw_marks
from almviz.view.section import cut_faces, parse_section, section_through
from almviz.view.subject import Subject
from tests.support import play, played, scene_of


@pytest.mark.parametrize(
    ("normal", "area"), [((1, 0, 0), 0.06), ((0, 0, -1), 0.02), ((0, 1, 1), 0.1 * 0.2 * 2**0.5)]
)
def test_a_section_cuts_the_whole_face_of_a_solid(normal, area):
    scene = scene_of({"name": "b", "block": {"cells": [2, 3, 2], "size": [0.1, 0.2, 0.3]}})
    section = section_through(scene.start.mean(axis=0) + 0.003, np.array(normal, float))
    every = np.ones(len(scene.cloth.tetrahedra), bool)
    a, b, c, d = (
        cut_faces(section, scene.start, scene.cloth.tetrahedra, every)
        .mixed(scene.start)
        .transpose(1, 0, 2)
    )
    assert section.heights(np.array([a, b, c, d])) == pytest.approx(np.zeros((4, len(a))))
    assert 0.5 * np.linalg.norm(np.cross(c - a, d - b), axis=1).sum() == pytest.approx(area)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x=0.1", "x > 0.1 m"),
        (" Y = -2e-2", "y < -0.02 m"),
        ("z<.5", "z < 0.5 m"),
        ("y>0", "y > 0 m"),
    ],
)
def test_a_typed_section_says_what_it_cuts_away(text, words):
    assert parse_section(text).words == words


def inside_the_stack(**options):
    run, _ = play(played("sheet-stack", 20)[0].scene, 8)
    step_phase(run, -1)
    of_bodies = frozenset(OVERLAYS) - {"floor"}
    everything = {"overlays": of_bodies, "scope": Scope.ALL, "moment": Moment.ANCHOR}
    subject = Subject(
        run.scene, run.frame, ViewOptions(**everything, **options), Ghosts((run.scene.start,))
    )
    return subject, draw_marks(subject)


def test_no_overlay_is_drawn_for_bodies_that_are_hidden():
    assert len(inside_the_stack()[1]) >= 9
    assert inside_the_stack(hidden=frozenset({0, 1, 2}))[1] == {}
    subject, marks = inside_the_stack(hidden=frozenset({0, 1}))
    bodies = subject.scene.cloth.body[subject.frame.rows.vertices]
    assert subject.in_scope.tolist() == np.flatnonzero((bodies == 2).any(axis=1)).tolist()
    trial = marks[OVERLAYS["trial"].marks[0]]
    assert trial[..., 2].min() > subject.frame.positions[subject.scene.cloth.body == 1, 2].mean()


def test_no_overlay_begins_in_what_the_section_cuts_away():
    subject, marks = inside_the_stack(section=parse_section("x=0"))
    assert len(marks) >= 10
    assert max(corners[..., 0].min(axis=1).max() for corners in marks.values()) < 2 * subject.margin


def test_the_colours_grow_lighter_and_keep_clear_of_red_and_green():
    red, green, blue = ramp().astype(int).T
    assert (np.diff((0.299 * red + 0.587 * green + 0.114 * blue)[::8]) > 0).all()
    palette = ViewOptions().palette
    for taken in (palette.normal, palette.direction):
        assert np.abs(ramp() - np.array([*bytes.fromhex(taken[1:])])).max(axis=1).min() > 80


@pytest.mark.parametrize(
    ("is_log", "middle", "tick"), [(False, 0.505, "505 mN"), (True, 0.1, "100 mN")]
)
def test_the_bars_middle_has_the_value_that_it_says(is_log, middle, tick):
    scale = ColourScale(FIELDS["residual"], 0.01, 1.0, is_log, False)
    assert bar_ticks(scale) == {1.0: "1 N", 0.5: tick, 0.0: "10 mN"}
    colours = scale.colours(np.array([0.0, middle, 7.0, np.nan]), "#010203").astype(int)
    assert colours == pytest.approx(np.array([*ramp()[[0, 128, 255]], [1, 2, 3]]), abs=2)
