import numpy as np
import pytest

from tests.support import matching
from tests.ui.helpers import column


def test_a_clicked_vertex_shows_the_solvers_numbers(user):
    user.step(40)
    user.click_vertex(24)
    frame, panel = user.status.frame, user.docks.vertex
    assert (panel.number.text(), panel.owner.text()) == ("24", "of patch")
    assert panel.balance.cells["weight"][2].text() == "-196.200"
    assert float(panel.balance.cells["residual"][2].text()) == pytest.approx(
        1e3 * frame.balance.residual[24, 2], abs=1e-3
    )
    user.click(user.docks.rows.released)
    forces = frame.rows.forces.normal[(frame.rows.vertices == 24).any(axis=1)]
    assert sorted(map(float, column(user, "force")), reverse=True) == pytest.approx(
        sorted(forces, reverse=True), rel=1e-3
    )
    diagram = user.see(panel.diagram).crop((0, 0, 200, panel.diagram.height()))
    for colour in (user.session.palette.normal, user.session.palette.direction):
        assert matching(diagram, colour, 60).sum() > 20

    assert max(map(float, column(user, "angle"))) > 0
    user.choose(user.docks.rows.moment, "at the anchor")
    assert set(column(user, "angle")) == {"0.000"}


def test_the_hardest_pushed_vertex(open_window):
    user = open_window(rho_floor=0)
    user.press("H")
    assert "No free vertex is pushed" in user.window.banner.text()
    user.step(40)
    user.press("H")
    lateral = np.linalg.norm(user.status.frame.balance.contact[:49, :2], axis=1)
    assert user.session.options.vertex == lateral.argmax()


def test_a_number_that_is_no_vertex_keeps_the_selection(user):
    user.click_vertex(3)
    user.type_into(user.docks.vertex.number, "999")
    assert "0 to 217" in user.window.banner.text()
    assert user.docks.vertex.number.text() == "3"


def test_asking_for_the_hardest_row_of_a_vertex_that_none_pushes(user):
    user.step(40)
    user.type_into(user.docks.vertex.number, "217")
    user.press("Shift+R")
    assert user.session.options.row is None
    assert user.window.banner.text() == "No row pushes vertex 217 in this frame."


def test_a_long_name_wraps_and_is_in_the_tooltip(open_window):
    name = "the plate that lies under the patch and never moves"
    user = open_window(**{"plate.name": name})
    user.type_into(user.docks.vertex.number, "217")
    owner = user.docks.vertex.owner
    user.wait(lambda: owner.height() >= owner.heightForWidth(owner.width()))
    assert owner.height() >= 2 * owner.fontMetrics().height()
    assert name in owner.toolTip()
