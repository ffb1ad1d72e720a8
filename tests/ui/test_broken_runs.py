"""A run that went wrong, as it is met in the window."""

import shutil

import numpy as np
import pytest
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QLabel

from almviz.core.analysis.exports import write_text
from almviz.record.errors import InputError
from almviz.ui.menus.help import KeysDialog
from tests.support import (
    FAULTY_SCENES,
    SHEET,
    matching,
    record_sheet,
    sheet_recorder,
    with_vertex_at,
)
from tests.ui.helpers import legend_text, newest_window, pixel_of, scrub_to, study_dialog


def test_the_banner_has_the_gravest_problem_and_one_click_goes_there(open_window):
    user = open_window(str(FAULTY_SCENES / "crumple.toml"), redetect=False)
    user.step(40)
    banner, gravest = user.window.banner, user.status.problems[0]
    assert banner.text().startswith(f"Crossed in sheet from frame {gravest.first}.")
    assert any(p.kind == "speed_cap" and p.first < gravest.first for p in user.status.problems)
    user.click(banner.go_there)
    user.wait(lambda: user.session.options.vertex is not None)
    assert (user.status.frame.index, user.session.options.vertex) == (gravest.first, gravest.vertex)
    user.press("Esc", "Shift+Home", "G")
    user.wait(lambda: user.session.options.vertex is not None)
    assert user.status.frame.index == gravest.first


@pytest.mark.parametrize("value", [np.nan, 1e160])
def test_a_recording_that_blew_up_opens_where_it_did(open_window, tmp_path, value):
    path = record_sheet(tmp_path / "a.almrun", 40, spoil=with_vertex_at(value, 4, range(25, 40)))
    user = open_window(str(path))
    user.wait(lambda: not user.status.unmeasured)
    assert user.status.frame.index == 25
    assert user.window.banner.text().startswith("Not finite in body 1 from frame 25.")
    assert "went first, in frame 25" in legend_text(user)
    seen, palette = user.see(), user.session.palette
    assert matching(seen, palette.back, 50).mean() > 0.05, "the sheet, which faces down"
    x, y = pixel_of(user, user.status.frame.drawn_positions[4])
    assert matching(seen.crop((x - 6, y - 6, x + 6, y + 6)), palette.error, 90).mean() > 0.5
    user.press("G")
    user.wait(lambda: user.session.options.vertex == 4)
    for name in user.docks.all:
        user.docks.reveal(name)
        user.qtbot.wait(1)
    user.activate()
    user.viewport.setFocus()
    user.press("F", "End", "Shift+Home", "Space")
    user.wait(lambda: user.status.frame.index == 25 and not user.status.playing)


def test_the_frames_after_an_exploded_one_are_framed_as_before(open_window, tmp_path):
    user = open_window(
        str(record_sheet(tmp_path / "a.almrun", 4, spoil=with_vertex_at(1e5, 4, [2])))
    )
    user.step(1)
    before = user.viewport.stage.camera.GetDistance()
    user.step(1)
    user.step(1)
    assert user.viewport.stage.camera.GetDistance() == pytest.approx(before, rel=0.3)


def test_measures_fill_in_and_new_frames_arrive_without_moving_the_user(open_window, tmp_path):
    recorder, points = sheet_recorder(tmp_path / "a.almrun")
    with recorder:

        def add(frames):
            for index in frames:
                recorder.frame(index / 60, points + np.array([1e-3 * index, 0, 0]))

        add(range(30))
        user = open_window(str(tmp_path / "a.almrun"))
        add(range(30, 40))
        user.wait(lambda: user.status.frame.index == 39 and not user.status.unmeasured)
        user.press("Shift+Home")
        user.rest()
        add(range(40, 60))
        user.wait(lambda: user.status.series.frames == 60 and not user.status.unmeasured)
    assert user.status.series["drift"] == pytest.approx(1e-3 * np.arange(60))
    assert (user.status.frame.index, user.status.is_unsaved) == (0, False)


def test_the_window_says_when_its_file_has_changed(open_window, tmp_path):
    user = open_window(str(record_sheet(tmp_path / "a.almrun", 5)))
    shutil.copyfile(record_sheet(tmp_path / "b.almrun", 5, shift=0.1), tmp_path / "a.almrun")
    user.wait(lambda: "has changed since it was opened" in user.window.banner.text())
    user.window.files.open(str(tmp_path / "a.almrun"))
    user.wait(lambda: user.status.scene.title == "b")
    (tmp_path / "b.almrun").replace(tmp_path / "a.almrun")
    user.wait(lambda: "has been replaced" in user.window.banner.text())


def test_a_recording_that_starts_late_is_plotted_from_its_start(open_window, tmp_path):
    user = open_window(str(record_sheet(tmp_path / "a.almrun", 31, start=100.0)))
    user.docks.reveal("drift")
    assert user.docks.drift.plot.viewRange()[0] == pytest.approx([100, 100.5], abs=0.03)
    scrub_to(user, 100.25)
    assert user.status.frame.index == 15


def test_no_export_of_the_window_replaces_what_it_reads(open_window, tmp_path):
    mesh = tmp_path / "m.obj"
    mesh.write_text(text := "v 0 0 0\nv 0.1 0 0\nv 0 0.1 0\nf 1 2 3\n")
    (tmp_path / "s.toml").write_text(SHEET + '[[body]]\nname = "a"\nmesh = "m.obj"\n')
    user = open_window(str(tmp_path / "s.toml"))
    files = user.window.files
    for write, path in ((files.save_obj, mesh), (files.save_scene, tmp_path / "s.toml")):
        with pytest.raises(InputError, match="would overwrite the source"):
            write(path)
    assert mesh.read_text() == text
    files.open("resting-patch")
    user.wait(lambda: user.status.scene.source == "resting-patch")
    write_text(mesh, "free again")


def test_the_windows_threads_reach_a_comparison(user):
    user.session.player.threads = 1
    user.click(study_dialog(user, "Ctrl+K", 0.05).run_button)
    window = newest_window(user)
    user.wait(lambda: window.is_ready)
    steppers = [each.branch.segments[-1].stepper for each in window.comparison.compared_runs]
    assert {stepper._workspace.team.threads for stepper in steppers} == {1}


def test_keys_are_named_as_the_platform_names_them(open_window, monkeypatch):
    class MacKeys(QKeySequence):
        def toString(self, style=QKeySequence.SequenceFormat.PortableText):
            text = super().toString()
            is_native = style == QKeySequence.SequenceFormat.NativeText
            return text.replace("Ctrl+", "⌘").replace("Shift+", "⇧") if is_native else text

    MacKeys.SequenceFormat = QKeySequence.SequenceFormat
    monkeypatch.setattr("almviz.ui.widgets.key_names.QKeySequence", MacKeys)
    user = open_window()
    user.docks.reveal("stopped")
    user.press("F1")
    texts = [
        user.window.findChild(KeysDialog).text.toPlainText(),
        user.docks.stopped.findChild(QLabel).text(),
        user.window.commands["export"].toolTip(),
    ]
    assert ["⌘" in text or "⇧" in text for text in texts] == [True] * 3
    assert not any("Ctrl" in text or "Shift" in text for text in texts)
