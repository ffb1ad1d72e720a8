import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolButton

from almviz.core.base.problem import ProblemKind
from almviz.core.makers.adapters import OWN_ENGINES
from almviz.core.makers.program import Program
from almviz.core.recording.reader import Recording
from almviz.core.why import agenda
from almviz.core.why.symptom import HasProblem
from almviz.core.why.trials import Effect
from almviz.ui.windows.launcher import OPEN
from tests.programs import small
from tests.support import played, same_bits
from tests.ui.helpers import click_line, newest_window

DROPPED = {"patch.position": "0,0,1", "seconds": 0.2}


def test_from_a_problem_to_its_cure_and_a_report(open_window, tmp_path):
    user = open_window(**DROPPED)
    user.step(8)
    user.docks.reveal("problems")
    listing = user.docks.problems.listing
    user.wait(lambda: listing.lines)
    user.click(listing.itemWidget(listing.item(0)).findChild(QToolButton))
    window = newest_window(user)
    user.wait(lambda: window.trials)
    assert window.headline.text().startswith("Speed cap, first in frame 5")

    user.click(window.stop)
    user.wait(lambda: window.stop.text() == "Go on")
    assert "is not complete" in window.text.toPlainText()
    user.click(window.stop)
    user.activate()
    user.step(1)
    assert user.status.frame.index == 9, "the run goes on meanwhile"
    user.wait(lambda: not window.stop.isVisible())
    assert "is not complete" not in window.text.toPlainText()

    line, cure = next((k, t) for k, t in enumerate(window.trials) if "redetect" in t.changes)
    assert cure.effect == Effect.CURES
    assignments = [f"{key}={value}" for key, value in (DROPPED | cure.changes).items()]
    cured = played("resting-patch", 5, *assignments)[1][5]
    for _ in range(2):
        click_line(user, window.table, line)
        user.wait(lambda: user.status.frame.index == 5)
        user.rest()
        assert same_bits(user.status.frame, cured)
        assert len(user.status.branches) == 2, "a second click goes to the same branch"

    QTest.keySequence(newest_window(user), "Ctrl+Shift+C")
    assert QApplication.clipboard().text().startswith("**Speed cap, first in frame 5")
    window.write_report(tmp_path / "r.html", "my notes")
    text = (tmp_path / "r.html").read_text("utf-8")
    assert all(part in text for part in ("my notes", cure.label, "data:image/"))

    window.opening.setCurrentText("beside the original")
    click_line(user, window.table, line)
    beside = OPEN[-1]
    user.wait(lambda: beside.shown)
    beside.scrubber.go_to(5)
    user.wait(lambda: beside.shown[1][1].frame.index == 5)
    original, trial = (each.frame for each in beside.shown[1])
    assert original.cut.any()
    assert same_bits(trial, cured)


def test_a_breakpoint_can_be_asked_about_before_it_is_reached(open_window):
    user = open_window(rho_floor=0)
    user.press("Ctrl+B")
    panel = user.docks.breakpoints
    user.type_into(panel.field, "drift > 0.01")
    user.wait(lambda: panel.listing.lines)
    user.click(panel.listing.itemWidget(panel.listing.topLevelItem(0), 2))
    window = newest_window(user)
    native = window.winId()
    user.wait(lambda: window.view)
    assert window.winId() == native, "the window did not blink"
    first = (played("resting-patch", 120, "rho_floor=0")[0].series["drift"] > 0.01).argmax()
    assert window.headline.text().startswith(f"drift > 0.01 first holds in frame {first} ")
    assert user.status.series.frames == 1
    window.close()
    assert not window.worker.is_busy


def test_the_menu_takes_a_symptom_and_says_when_there_is_none(user):
    user.press("Ctrl+Y")
    dialog = user.window.why.dialog
    dialog.seconds.setValue(0.1)
    dialog.symptom.setCurrentText("drfit > 1")
    user.click(dialog.ask_button)
    assert "Did you mean 'drift'" in dialog.remark.text()
    dialog.symptom.setCurrentText("drift > 1")
    user.click(dialog.ask_button)
    window = newest_window(user)
    user.wait(lambda: window.view)
    assert window.headline.text().startswith("There is nothing to explain: no frame shows")
    assert not window.table.isVisible()


def test_a_watched_program_is_run_again_and_its_trial_opens_beside_it(open_window, tmp_path):
    pytest.importorskip("mujoco")
    source = small.write(name=str(tmp_path / "sim.py"))
    with Program(OWN_ENGINES["mujoco"], source, is_held=True) as program:
        assert program.wait_until_begun()
        user = open_window(Recording(str(program.path), producer=program))
        user.window.session.why_asked.emit(HasProblem(ProblemKind.PENETRATION))
        window = newest_window(user)
        user.wait(lambda: window.trials and not window.stop.isVisible())
        assert "Confirmed: Contact has a time constant of 300 ms" in window.text.toPlainText()
        click_line(user, window.table, 0)
        beside = newest_window(user)
        user.wait(lambda: beside.comparison.compared_runs)
        original, trial = (run.figures for run in beside.comparison.compared_runs)
        assert (original.grave_problems[0].kind, trial.grave_problems) == ("penetration", [])


def test_a_long_search_ends_at_its_cure_and_offers_the_rest(open_window, monkeypatch):
    monkeypatch.setattr(agenda, "_LONG", 0.0)
    user = open_window(**DROPPED)
    user.window.session.why_asked.emit(HasProblem(ProblemKind.SPEED_CAP))
    window = newest_window(user)
    user.wait(lambda: window.view and window.stop.text() == "Try every switch")
    assert "had no whole trial" in window.text.toPlainText()
    few = len(window.trials)
    user.click(window.stop)
    user.wait(lambda: len(window.trials) > few)
    assert window.stop.text() == "Stop"
    assert "had no whole trial" not in window.text.toPlainText()
