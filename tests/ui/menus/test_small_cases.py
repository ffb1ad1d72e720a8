import numpy as np
from PySide6.QtWidgets import QFileDialog, QToolButton

import almviz
from tests.support import FAULTY_SCENES, record_sheet, with_vertex_at
from tests.ui.helpers import newest_window


def test_one_click_goes_to_where_two_branches_part_and_colours_by_it(user):
    user.step(6)
    user.session.go_to_frame(3)
    user.session.player.change({"rho_floor": 0})
    user.step(3)
    user.press("Ctrl+D")
    dialog = user.window.differences
    assert (dialog.a.currentData(), dialog.b.currentData()) == (2, 1)
    user.click(dialog.go)
    user.wait(lambda: user.window.banner.text().startswith("The runs first differ in frame 4"))
    frame, options = user.status.frame, user.session.options
    assert (frame.index, options.field) == (4, "difference")
    assert options.vertex == frame.differences.argmax()
    assert "rho_floor 0 → 1" in user.window.banner.text()
    user.session.go_to_frame(2)
    assert not user.status.frame.differences.any()


def test_two_files_open_in_a_window_of_their_own(user, tmp_path):
    a = record_sheet(tmp_path / "a.almrun", 6)
    b = record_sheet(tmp_path / "b.almrun", 6, spoil=with_vertex_at(0.02, 7, (4, 5)))
    user.press("Ctrl+D")
    dialog = user.window.differences
    user.click(dialog.go)
    assert "Choose a file for B" in dialog.remark.text()
    dialog.add_file(str(b), dialog.b)
    user.click(dialog.go)
    assert "different meshes" in dialog.remark.text()
    dialog.add_file(str(a), dialog.a)
    user.click(dialog.go)
    other = newest_window(user).session
    user.wait(lambda: other.options.vertex == 7)
    assert np.flatnonzero(other.status.frame.differences).tolist() == [7]


def test_a_problem_is_cut_out_and_reduced_from_beside_it(open_window, tmp_path, monkeypatch):
    user = open_window(str(FAULTY_SCENES / "crumple.toml"), setting="study")
    user.step(13)
    user.docks.reveal("problems")
    listing = user.docks.problems.listing
    user.wait(lambda: listing.lines)
    problem = user.status.problems[0]
    cut, reduce = listing.itemWidget(listing.item(0)).findChildren(QToolButton)[1].menu().actions()

    cut.trigger()
    dialog = user.window.smaller.cut_dialog
    assert (dialog.cut.first, dialog.cut.vertex) == (problem.first - 5, problem.vertex)
    dialog.save(tmp_path / "cut.almrun")
    found = almviz.load(tmp_path / "cut.almrun").problems[0]
    assert (found["kind"], found["first_frame"]) == ("crossing", 5)

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "case"), ""))
    reduce.trigger()
    assert user.window.smaller.result.text().startswith("The fault 'crossing' shows in")
    assert (tmp_path / "case/picture.png").exists()
    assert user.status.frame.index == 13
    user.click(user.window.smaller.result.buttons()[0])
