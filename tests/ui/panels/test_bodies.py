import numpy as np
import pytest
from PySide6.QtCore import QPoint

from almviz.view.colouring import RAMP
from tests.support import SHEET, matching
from tests.ui.helpers import click_line, is_seen_at, pixel_of

BLOCK = '[[body]]\nname = "block"\nblock = { cells = [2, 2, 2], size = [0.1, 0.1, 0.1] }\n'
COVERED = SHEET + "position = [0, 0, 0.1]\npin = [0]\n" + BLOCK + "velocity = [0.1, 0, 0]\n"


@pytest.fixture
def user(open_window, tmp_path):
    """A sheet, pinned at a corner, above a block."""
    (tmp_path / "s.toml").write_text(COVERED)
    user = open_window(str(tmp_path / "s.toml"))
    user.docks.reveal("bodies")
    return user


def tick(user, line, column):
    listing = user.docks.bodies.listing
    cell = listing.visualRect(listing.model().index(line, column))
    user.click(listing.viewport(), QPoint(cell.left() + 9, cell.center().y()))


def body_under_the_middle(user):
    user.click(user.viewport.plotter, QPoint(*map(round, pixel_of(user, np.zeros(3)))))
    return user.status.scene.body_of(user.session.options.vertex).name


def test_hiding_fading_and_isolating_change_what_is_seen_and_picked(user):
    sheet, block = user.session.palette.bodies[:2]
    user.press("2")
    assert body_under_the_middle(user) == "sheet"
    user.press("Ctrl+M")
    assert user.docks.body.facts.text().startswith(
        "9 vertices, 8 triangles, 1 pinned. 8 g, stretch 1 kN/m"
    )
    assert matching(user.see(), block, 30).sum() == 0
    tick(user, 0, 2)
    assert matching(user.see(), block, 30).sum() > 5000
    assert body_under_the_middle(user) == "block"
    user.click_vertex(8)
    assert user.session.options.vertex == 8, "with nothing behind it, a faded body is picked"
    tick(user, 0, 2)
    tick(user, 0, 0)
    assert matching(user.see(), sheet, 20).sum() == 0
    assert body_under_the_middle(user) == "block"
    user.press("A")
    assert matching(user.see(), sheet, 20).sum() > 5000
    click_line(user, user.docks.bodies.listing, 1, 1)
    assert "48 triangles, 40 tetrahedra. 200 g" in user.docks.body.facts.text()
    user.press("I")
    assert user.session.options.hidden == {0}


def test_a_pinned_vertex_is_marked(user):
    pinned, free = (pixel_of(user, user.status.frame.positions[vertex]) for vertex in (0, 2))
    user.session.view(overlays=frozenset({"pins"}))
    seen, colour = user.see(), user.session.palette.outline
    assert [is_seen_at(seen, pixel, colour, tolerance=35) for pixel in (pinned, free)] == [
        True,
        False,
    ]


def test_a_section_shows_the_inside_of_a_solid_and_can_be_moved_and_turned(user):
    user.choose(user.window.toolbar.field, "Speed")
    user.press("3", "X")
    assert user.session.options.section.normal == (0, -1, 0)
    centre = np.array([0.005, 0, 0.01])
    assert is_seen_at(user.see(), pixel_of(user, centre), RAMP[-1], tolerance=30)
    user.click(user.viewport.plotter, QPoint(*map(round, pixel_of(user, centre))))
    assert user.status.frame.positions[user.session.options.vertex] == pytest.approx([0, 0, 0]), (
        "the one inside"
    )

    sliders = user.docks.bodies.section.sliders
    user.drag(sliders["Move"], sliders["Move"].rect().center(), QPoint(0, 5))
    assert not is_seen_at(user.see(), pixel_of(user, centre + 0.02), RAMP[-1], tolerance=30)
    sliders["Move"].setValue(500)
    sliders["Turn"].setValue(0)
    sliders["Tilt"].setValue(30)
    assert user.session.options.section.normal == pytest.approx((0.75**0.5, 0, 0.5))
    user.click(user.docks.bodies.section.flip)
    assert user.session.options.section.normal[0] < 0
    user.press("X")
    assert user.session.options.section is None


def test_a_recording_opens_with_the_look_that_it_was_saved_with(user, open_window, tmp_path):
    tick(user, 0, 0)
    tick(user, 1, 2)
    user.press("X", "C", "C", "L", "K")
    user.window.files.save(tmp_path / "a.almrun")
    user.rest()
    saved, again = user.session.options, open_window(str(tmp_path / "a.almrun")).session.options
    for name in ("hidden", "faded", "section", "field", "is_log", "held_range"):
        assert getattr(again, name) == getattr(saved, name) != getattr(type(saved)(), name)


def test_six_bodies_are_listed_beside_their_editor(open_window, tmp_path):
    blocks = (BLOCK.replace('"block"', f'"b{k}"') + f"position = [{k}, 0, 0]\n" for k in range(8))
    (tmp_path / "many.toml").write_text("".join(blocks))
    user = open_window(str(tmp_path / "many.toml"))
    user.docks.reveal("bodies")
    user.docks.all["bodies"].setFixedHeight(280)
    click_line(user, user.docks.bodies.listing, 0, 1)
    user.qtbot.wait(50)
    listing = user.docks.bodies.listing
    editor = user.docks.body.editor
    assert editor.fixed.isVisible()
    assert editor.height() >= editor.minimumSizeHint().height()
    assert listing.visualItemRect(listing.topLevelItem(5)).bottom() < listing.viewport().height()
