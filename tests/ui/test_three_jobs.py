"""What a newcomer must be able to do in under ten actions, and export a picture of."""

import numpy as np
import pytest
from PIL import Image

from almviz.core.base.number_text import quantity
from almviz.core.run.saving import save_run
from almviz.view.colouring import RAMP
from almviz.view.row_figure import row_figure
from tests.support import matching, played
from tests.ui.helpers import answer_dialog, callouts, click_line, is_seen_at, pixel_of

# These share their runs with the tests of problems, so they go to the same process.
pytestmark = pytest.mark.xdist_group("real scenes")


@pytest.fixture
def paused_in(open_window, tmp_path):
    """Opens a scene as if it had been played so far."""

    def open_at(name, frames):
        save_run(played(name, frames)[0], tmp_path / "run.almrun", rows_budget=10**7)
        return open_window(str(tmp_path / "run.almrun"))

    return open_at


def exported(user, tmp_path):
    """Three actions: Ctrl+E, Save as PNG, and the name."""
    (tmp_path / "picture.png").unlink(missing_ok=True)
    user.press("Ctrl+E")
    answer_dialog(str(tmp_path / "picture.png"))
    user.click(user.window.files.picture_dialog.save)
    user.activate()
    return Image.open(tmp_path / "picture.png").crop((0, 160, 1700, 950))


def test_the_first_inverted_tetrahedron_and_the_row_that_pushes_hardest(paused_in, tmp_path):
    user = paused_in("gusset-bag", 21)
    scene, palette = user.status.scene, user.session.palette
    user.click(user.window.banner.go_there)
    user.wait(lambda: user.session.options.element)
    frame = user.status.frame
    assert frame.index == np.flatnonzero(user.status.series["inverted"])[0]
    (inverted,) = np.flatnonzero(frame.shape.volumes <= 0)
    assert callouts(user)["selection"].text.startswith(
        f"tetrahedron {inverted} of block 2: volume -"
    )
    bag, eye = frame.positions[scene.cloth.body == 0], user.viewport.stage.camera.GetPosition()
    assert ((eye < bag.min(axis=0)) | (eye > bag.max(axis=0))).any(), "it is seen from outside"
    corners = frame.positions[scene.cloth.tetrahedra[inverted]]
    edge = pixel_of(user, 0.5 * (corners[0] + corners[1]))
    assert is_seen_at(user.see(), edge, palette.error)

    user.press("R")
    hardest = np.linalg.norm(frame.rows.forces.total, axis=1)
    assert user.session.options.row == frame.rows.keys[hardest.argmax()]
    assert (
        callouts(user)["row_force"].text == f"force {quantity(hardest.max(), 'N')}, with friction"
    )
    seen = user.see()
    assert is_seen_at(seen, pixel_of(user, 0.5 * (corners[0] + corners[1])), palette.error)
    assert is_seen_at(seen, pixel_of(user, callouts(user)["row_force"].place), palette.row_force)
    picture = exported(user, tmp_path)
    assert all(matching(picture, c).sum() > 200 for c in (palette.error, palette.row_force))


def test_the_vertex_that_has_converged_least(paused_in, tmp_path):
    user = paused_in("fold", 40)
    user.choose(user.window.toolbar.field, "Residual")
    user.click(user.window.toolbar.widgetForAction(user.window.commands["worst"]))
    frame, free = user.status.frame, user.status.scene.cloth.free
    residuals = np.linalg.norm(frame.balance.residual, axis=1) * free
    worst, next_worst = np.argsort(-residuals)[:2]
    assert user.session.options.vertex == worst
    assert callouts(user)["selection"].text.endswith(quantity(residuals[worst], "N"))
    pixel, seen = pixel_of(user, frame.positions[worst]), user.see()
    assert pixel == pytest.approx(np.array(seen.size) / 2, abs=2)
    assert is_seen_at(seen, pixel, user.session.palette.selection)
    around = exported(user, tmp_path).crop((880, 300, 1040, 460))
    assert matching(around, RAMP[-2], 50).sum() > 200, "the colours warm up towards its mark"
    assert matching(around, user.session.palette.selection).sum() > 100
    user.press("W")
    assert user.session.options.vertex == next_worst
    user.press("Shift+W")
    assert user.session.options.vertex == worst
    user.press("Esc")
    seen, pixel = user.see(), pixel_of(user, frame.positions[worst])
    assert is_seen_at(seen, pixel, RAMP[-1]), "under its mark, it has the worst colour"


def test_the_most_stretched_triangle_and_then_one_row_as_in_a_textbook(paused_in, tmp_path):
    user = paused_in("drape", 20)
    frame, cloth, palette = user.status.frame, user.status.scene.cloth, user.session.palette
    user.press("C", "W")
    worst = frame.shape.strains.argmax()
    assert callouts(user)["selection"].text.startswith(f"triangle {worst} of cloth: strain")
    middle = pixel_of(user, frame.positions[cloth.triangles[worst]].mean(axis=0))
    assert is_seen_at(user.see(), middle, palette.selection, reach=12)
    assert matching(exported(user, tmp_path), palette.selection).sum() > 200

    user.press("Shift+C", "Esc", "1")
    counts = np.bincount(frame.rows.vertices.ravel()) * cloth.free
    vertex = int(
        (counts * np.isin(np.arange(len(counts)), frame.rows.vertices[frame.rows.loaded])).argmax()
    )
    assert counts[vertex] > 80
    user.type_into(user.docks.vertex.number, str(vertex))
    click_line(user, user.docks.rows.table, 0)
    user.press("E")
    figure, labels, seen = row_figure(user.viewport.stage.subject), callouts(user), user.see()
    assert vertex in figure.own
    assert len(user.viewport.stage.subject.in_scope) == 0, "the other rows have gone"
    applied = frame.rows.as_applied
    assert labels["normal"].text.startswith(
        f"n: gap {quantity(applied.gap_normal[figure.row], 'm')}"
    )
    assert labels["direction"].text.endswith(f"tilt {applied.tilt_direction[figure.row]:.1f}°")
    drawn = {"selection": "selection", "partner": "witness", "plane": "plane"}
    drawn |= {name: name for name in ("normal", "direction", "row_force")}
    pixels = {name: pixel_of(user, labels[name].place) for name in drawn}
    for name, colour in drawn.items():
        assert is_seen_at(seen, pixels[name], getattr(palette, colour), reach=6), name
        others = [pixel for other, pixel in pixels.items() if other != name]
        assert np.linalg.norm(others - pixels[name], axis=1).min() > 10, name
    corners = np.array([pixel_of(user, corner) for corner in figure.plane])
    assert np.ptp(corners[:, 1]) < 1, "the plane is edge-on"
    picture = exported(user, tmp_path)
    assert all(matching(picture, getattr(palette, c)).sum() > 150 for c in drawn.values())
