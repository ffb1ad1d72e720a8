import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QMessageBox

from almviz.core.run.saving import save_run
from tests.support import SHEET, played
from tests.ui.helpers import answer_dialog, legend_text, scrub_to


def test_opening_another_scene(user):
    user.click_vertex(200)
    user.window.commands["fold"].trigger()
    user.step(2)
    assert (user.status.scene.title, user.status.frame.index) == ("Fold", 2)
    assert user.session.options.vertex is None
    user.docks.reveal("switches")
    assert user.docks.switches.editors["margin"].editor.text() == "0.01"


def test_a_broken_file_is_a_message_and_the_run_stays(user, tmp_path):
    user.step(3)
    (tmp_path / "bad.toml").write_text(SHEET + "densty = 1")
    user.window.files.open(str(tmp_path / "bad.toml"))
    box = user.window.findChild(QMessageBox)
    assert "Did you mean 'density'" in box.text()
    box.close()
    user.rest()
    assert (user.status.scene.title, user.status.frame.index) == ("Resting patch", 3)


def test_a_saved_run_opens_as_it_was_left(open_window, tmp_path):
    first, path = open_window(), tmp_path / "kept.almrun"
    first.step(25)
    scrub_to(first, 20 / 60)
    first.click_vertex(24)
    first.press("F")
    picture = first.see()
    answer_dialog("2")
    first.window.commands["rows budget"].trigger()
    first.activate()
    answer_dialog(str(path.with_suffix("")))
    first.press("Ctrl+S")
    first.window.close()  # the save is finished first

    user = open_window("fold")
    user.window.files.open(str(path))
    user.rest()
    assert (user.status.frame.index, user.session.options.vertex) == (20, 24)
    assert np.array_equal(np.asarray(user.see())[80:-90], np.asarray(picture)[80:-90])
    assert "recomputed" not in legend_text(user)
    scrub_to(user, 5 / 60)
    assert "recomputed" in legend_text(user)
    assert user.docks.rows.count.text().endswith("recomputed")


def test_changes_to_a_recording_are_not_dropped_unasked(open_window, tmp_path):
    save_run(played("resting-patch", 20)[0], tmp_path / "r.almrun")
    user = open_window(str(tmp_path / "r.almrun"))
    scrub_to(user, 0.1)
    assert not user.window.isWindowModified()
    user.click(user.docks.switches.editors["rho_floor"].title)
    user.rest()
    assert user.window.isWindowModified()
    QTimer.singleShot(200, lambda: QApplication.activeModalWidget().reject())
    assert not user.window.close()
    answer_dialog()
    assert user.window.close()


def test_the_report_of_a_run_has_the_command_that_makes_it_again(user, tmp_path):
    user.step(3)
    user.click(user.docks.switches.editors["rho_floor"].title)
    user.step(4)
    user.window.files.save_report(tmp_path / "r.html", "my notes")
    text = (tmp_path / "r.html").read_text("utf-8")
    assert all(part in text for part in ("my notes", "data:image/", "--at 3:rho_floor=0"))
