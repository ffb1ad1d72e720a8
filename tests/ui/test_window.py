import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QMessageBox

from almviz.ui.panels.time_plot import thinned
from tests.support import SHEET


def test_opening_another_scene(user):
    user.click_vertex(200)
    user.window.commands["fold"].trigger()
    user.step(2)
    assert (user.status.scene.title, user.status.frame.index) == ("Fold", 2)
    assert user.session.options.vertex is None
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


def test_a_scenes_text_stays_text(open_window, tmp_path):
    markup = "<b>bold</b>"
    (tmp_path / "s.toml").write_text(f'look_for = "{markup}"\n' + SHEET.replace("sheet", markup))
    user = open_window(str(tmp_path / "s.toml"))
    user.click_vertex(4)
    showing = [label for label in user.window.findChildren(QLabel) if markup in label.text()]
    assert len(showing) == 2
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in showing)


def test_layout_overlays_theme_and_recent_files_persist(open_window, tmp_path):
    path = tmp_path / "a, b.toml"
    path.write_text(SHEET)
    first = open_window(str(path))
    first.press("Ctrl+4")
    first.window.commands["dark"].trigger()
    first.docks.all["drift"].close()
    first.window.close()

    user = open_window()
    assert user.docks.overlays.boxes["planes"].isChecked()
    assert np.asarray(user.see(user.window)).mean() < 90
    assert [action.text() for action in user.window.files.recent.actions()] == [str(path)]
    assert not user.docks.all["drift"].isVisible()
    user.window.commands["reset layout"].trigger()
    assert user.docks.all["drift"].isVisible()


def test_damaged_settings_get_their_defaults(open_window, tmp_path):
    (tmp_path / "settings.ini").write_text(
        "[view]\ntheme=pink\nopacity=nan\nscope=all rows\n[layout]\ndocks=7"
    )
    options = open_window().session.options
    assert (options.theme, options.opacity, options.scope) == ("light", 1, "all rows")


def test_thinning_a_curve_keeps_its_spikes():
    values = np.zeros(50_001)
    values[[777, 31_313]] = 5, -3
    times, kept = thinned(np.arange(len(values)), values)
    assert len(kept) < 1000
    assert (kept.max(), kept.min(), times[0], times[-1]) == (5, -3, 0, 50_000)
