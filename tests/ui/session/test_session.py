import dataclasses
import itertools
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QEvent, QObject

from almviz.ui.session import session as session_module


def test_during_play_the_panels_show_drawn_frames_in_turns_of_their_own(open_window, monkeypatch):
    user, turns = open_window(seconds=600), []
    panel, stage = user.docks.tilt_histogram, user.viewport.stage
    user.press("Space")
    user.wait(lambda: user.status.frame.index > 2)
    user.session.changed.connect(lambda: turns.append(("view", stage.subject.frame.index)))
    monkeypatch.setattr(panel, "refresh", lambda: turns.append(("panel", user.status.frame.index)))
    user.wait(lambda: sum(kind == "panel" for kind, _ in turns) >= 3)
    for before, turn in itertools.pairwise(turns):
        assert turn[0] == "view" or before == ("view", turn[1])
    user.press("Space")
    user.rest()
    assert turns[-2:] == [("panel", user.status.frame.index), ("view", user.status.frame.index)]


def test_a_running_label_has_the_window_laid_out_only_when_it_must_grow(user, qapp):
    requests, clock = [], user.window.toolbar.clock

    class Watch(QObject):
        def eventFilter(self, watched, event):
            requests.append(event.type() == QEvent.Type.LayoutRequest)
            return False

    def is_laid_out_for(text, may_shrink=False):
        qapp.sendPostedEvents()
        requests.clear()
        clock.show_text(text, may_shrink=may_shrink)
        qapp.sendPostedEvents()
        assert clock.width() >= clock.fontMetrics().horizontalAdvance(text)
        return any(requests)

    user.window.toolbar.installEventFilter(watch := Watch())
    assert is_laid_out_for("frame 100000    1666.667 s")
    assert not is_laid_out_for("frame 100001    1666.683 s")
    assert not is_laid_out_for("frame 1")
    assert is_laid_out_for("frame 1", may_shrink=True)
    user.window.toolbar.removeEventFilter(watch)


@pytest.mark.parametrize(
    ("pace", "drawing", "rest"), [(None, 1, 0.25), (1.0, 1, 0.25), (0.5, 0.1, 0.4), (0.5, 1, 1.5)]
)
def test_it_rests_longer_when_the_solver_is_behind(user, monkeypatch, pace, drawing, rest):
    """The clock is made up."""
    session, now = user.session, [1e9]
    user.rest()
    monkeypatch.setattr(session_module, "time", SimpleNamespace(perf_counter=lambda: now[0]))
    session.changed.connect(lambda: now.insert(0, now[0] + drawing))

    def is_taken_after(seconds):
        now[0] += seconds
        session.player.status = dataclasses.replace(session.status, playing=True, pace=pace)
        session._tick()
        return session.status is session.player.status

    assert is_taken_after(0.0)
    assert not is_taken_after(rest - 0.01)
    assert is_taken_after(0.02)
