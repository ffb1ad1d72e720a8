import numpy as np
from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QApplication, QLabel

from almviz.core.analysis.row_table import COLUMNS
from almviz.core.run.opening import open_source
from almviz.ui.menus.help import KeysDialog
from almviz.ui.widgets.preferences import Preferences
from almviz.ui.window import MainWindow
from almviz.view.overlays import OVERLAYS
from tests.support import SHEET, play, record_as_other, small_scene


def test_a_scenes_text_stays_text(open_window, tmp_path):
    markup = "<b>bold</b>"
    (tmp_path / "s.toml").write_text(f'look_for = "{markup}"\n' + SHEET.replace("sheet", markup))
    user = open_window(str(tmp_path / "s.toml"))
    user.click_vertex(4)
    showing = [label for label in user.window.findChildren(QLabel) if markup in label.text()]
    assert len(showing) == 2
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in showing)


def test_another_solvers_run_shows_only_what_is_known(open_window, tmp_path):
    run, frames = play(small_scene(), 6)

    def shown_columns():
        model = user.docks.rows.model
        return {
            key: model.headerData(k, Qt.Orientation.Horizontal).split()[-1]
            for k, key in enumerate(COLUMNS)
            if key in model.origins
        }

    user = open_window(str(record_as_other(tmp_path / "bare.almrun", run, frames)))
    user.session.select(4)
    user.play_to_end()
    assert (user.status.frame.index, len(user.status.branches)) == (6, 1)
    assert set(shown_columns().values()) == {"derived"}
    assert not {"tilt_normal", "force", "multiplier", "rho", "regime"} & set(shown_columns())
    drawn = {mark.colour for mark in user.viewport.stage.marks}
    assert "direction" in drawn
    assert "normal" not in drawn
    user.docks.reveal("tilt_histogram")
    assert [curve.colour for curve in user.docks.tilt_histogram.curves] == ["direction"]
    user.docks.reveal("timing")
    user.wait(lambda: user.docks.timing.why_empty.text().startswith("Another solver made this"))
    for name in user.docks.all:
        user.docks.reveal(name)
        QApplication.processEvents()
    user.docks.reveal("rows")
    user.viewport.setFocus()
    user.press("Left", "Ctrl+Return")
    user.step(2)
    assert user.status.frame.index == 7
    assert "frame 5, with cold multipliers" in user.window.banner.text()

    user = open_window(str(record_as_other(tmp_path / "full.almrun", run, frames, rows=True)))
    user.session.select(4)
    user.step(5)
    user.press("Shift+Right", "Shift+Right")
    user.rest()
    user.docks.reveal("rows")
    assert user.status.frame.inside.label == "recorded trial 2"
    np.testing.assert_array_equal(user.status.frame.inside.trial, frames[6].rows.as_applied.pose)
    columns = shown_columns()
    assert [columns[key] for key in ("tilt_normal", "rho", "angle")] == [
        *["recorded"] * 2,
        "derived",
    ]
    assert {"normal", "direction", "trial"} <= {mark.colour for mark in user.viewport.stage.marks}


def test_text_covers_at_most_a_seventh_of_the_view(open_window):
    user = open_window("light-patch")
    user.session.view(overlays=frozenset(OVERLAYS))
    user.step(30)
    for keys in ([], ["C", "C", "C", "L", "K", "W", "X"], ["Shift+Left"]):
        user.press(*keys)
        user.rest()
        covered = sum(plate.width * plate.height for plate, _, _ in user.viewport.plates)
        assert 0 < covered <= user.viewport.width() * user.viewport.height() / 7


def test_the_list_of_keys_fits_a_small_screen(user):
    user.press("F1")
    dialog = user.window.findChild(KeysDialog)
    user.wait(dialog.isVisible)
    assert (dialog.width() <= 1366, dialog.height() <= 700) == (True, True)
    assert dialog.text.verticalScrollBar().maximum() == 0
    assert "Go to the worst place" in dialog.text.toPlainText()


def test_a_recording_that_is_loading_says_so(qtbot, tmp_path):
    opened = open_source(str(record_as_other(tmp_path / "a.almrun", *play(small_scene(), 2))))
    window = MainWindow(
        opened, Preferences(QSettings(str(tmp_path / "s.ini"), QSettings.Format.IniFormat))
    )
    window.show()
    window.session.select(4)
    window.docks.reveal("rows")
    window.commands["hardest"].trigger()
    texts = [label.text() for label in window.findChildren(QLabel) if label.isVisible()]
    window.close()
    assert texts.count("Loading…") >= 2
    assert not [text for text in texts if "not known" in text]
