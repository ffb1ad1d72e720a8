import numpy as np
import pytest
from PIL import Image, ImageSequence
from PySide6.QtTest import QTest

from almviz.core.base.number_text import quantity
from almviz.core.frames.fields import FIELDS
from almviz.ui.widgets.movie_form import MovieChoice
from almviz.view.colouring import RAMP
from almviz.view.options import Scope
from tests.support import matching
from tests.ui.helpers import is_seen_at, pixel_of


def scale_of(user):
    return user.viewport.stage.subject.colour_scale


def test_every_field_colours_the_patch_and_rows_give_way_meanwhile(user):
    user.step(20)
    plain = user.session.palette.bodies[0]
    for name in FIELDS:
        user.press("C")
        assert (user.session.options.field, user.session.options.scope) == (name, Scope.VERTEX)
        assert matching(user.see(), plain, 12).sum() < 50, name
    user.press("C")
    assert user.session.options.scope == Scope.LOADED
    assert matching(user.see(), plain, 12).sum() > 500


def test_a_vertex_has_the_colour_that_the_bar_gives_its_value(user):
    user.step(20)
    user.session.view(overlays=frozenset())
    user.choose(user.window.toolbar.field, "Contact force")
    user.press("2", "L")
    frame, scale, seen = user.status.frame, scale_of(user), user.see()
    forces = np.linalg.norm(frame.balance.contact, axis=1)
    assert (scale.is_log, scale.high) == (True, pytest.approx(forces.max()))
    for vertex in (8, 17, 24, 40):
        share = np.log(max(forces[vertex], scale.low) / scale.low) / np.log(scale.high / scale.low)
        stops = np.array([[*bytes.fromhex(colour[1:])] for colour in RAMP]).T
        colour = bytes(round(np.interp(4 * share, range(5), channel)) for channel in stops)
        assert is_seen_at(seen, pixel_of(user, frame.positions[vertex]), f"#{colour.hex()}", 2, 25)


def test_a_held_range_stays_while_scrubbing(user):
    user.step(10)
    user.choose(user.window.toolbar.field, "Speed")
    user.press("K")
    held = scale_of(user)
    user.step(5)
    assert scale_of(user) == held
    user.press("K")
    assert scale_of(user).high != held.high
    user.window.colours.hold_at("0, 0.5")
    assert (scale_of(user).low, scale_of(user).high) == (0, 0.5)
    user.window.colours.hold_at("3 1")
    assert "the smaller first" in user.window.banner.text()


def test_a_gif_has_one_range_of_colours(user, tmp_path):
    user.step(12)
    user.choose(user.window.toolbar.field, "Speed")
    user.window.files.movie_dialog.save(tmp_path / "a.gif", MovieChoice(0, 12, size=(900, 560)))
    pictures = [
        np.asarray(p.convert("L"), int)
        for p in ImageSequence.Iterator(Image.open(tmp_path / "a.gif"))
    ]
    bars = [picture[-190:-70, -60:] < 110 for picture in pictures]  # Its numbers are dark.
    assert len(bars) == 4
    assert all((bar != bars[0]).mean() < 0.02 for bar in bars)
    assert user.session.options.held_range is None


def test_hovering_gives_the_vertex_and_its_values(user):
    user.step(20)
    readout = user.viewport.pointer.readout
    QTest.mouseMove(user.viewport.plotter, user.place_of(24))
    user.wait(readout.isVisible)
    speed = np.linalg.norm(user.status.frame.velocities[24])
    assert readout.text().startswith("Vertex 24 of patch\n")
    assert f"Speed: {quantity(speed, 'm/s')}" in readout.text()
