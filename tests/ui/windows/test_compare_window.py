import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from almviz.ui.widgets.movie_form import MovieChoice
from almviz.ui.windows.launcher import OPEN
from almviz.view.palette import RUN_COLOURS
from tests.support import matching, played, same_bits
from tests.ui.helpers import newest_window, study_dialog
from tests.ui.user import User


def test_the_preset_comparison(user, tmp_path):
    dialog = study_dialog(user, "Ctrl+K", 1.2)
    assert dialog.remark.text() == "4 runs."
    user.click(dialog.run_button)
    window = newest_window(user)
    user.wait(lambda: window.shown and window.shown[0] == 1.0)
    sliding = played("resting-patch", 72, "rho_floor=0")[1]
    assert same_bits(window.shown[1][1].frame, sliding[60])
    assert "rho_floor changed the verdict" in window.table.toPlainText()
    for graph in (window.top, window.drift):
        assert all(matching(user.see(graph), colour, 30).sum() > 10 for colour in RUN_COLOURS[:4])

    def quarters():
        image = np.asarray(user.see(window.views)).astype(int)
        height, width = (side // 2 for side in image.shape[:2])
        return [
            image[y + 50 : y + height - 50, x : x + width] for y in (0, height) for x in (0, width)
        ]

    before = quarters()
    user.drag(window.views.plotter, QPoint(100, 120), QPoint(160, 130))
    assert all((np.abs(a - b) > 30).sum() > 3000 for a, b in zip(before, quarters(), strict=True))

    newest_window(user).tabs.setCurrentIndex(1)
    QTest.keyClick(window, Qt.Key.Key_End)
    user.wait(lambda: window.shown[0] == pytest.approx(1.2))
    pushes = np.linalg.norm(sliding[72].balance.contact[:49, :2], axis=1)
    assert window.edge_on_cards[1].vertex.text() == f"Vertex {pushes.argmax()}"
    window.tabs.setCurrentIndex(2)
    user.wait(lambda: window.tilt_cards[0].isVisible())
    assert user.see(window.tilt_cards[0]).height < window.tabs.height(), "the whole plot is in view"
    assert [counts.sum() for _, counts in window.tilt_cards[1].content.data.values()] == [
        len(sliding[72].rows)
    ] * 2
    ledger = {curve.name: y[-1] for curve, (_, y) in window.ledger_cards[1].graph.data.items()}
    total = ledger.pop("total")
    assert sum(ledger.values()) == pytest.approx(total)
    assert max(ledger, key=ledger.get) == "residual"

    QTest.keySequence(window, "Ctrl+Shift+C")
    assert QApplication.clipboard().text().startswith("| Run | force_direction | rho_floor |")
    window.write_report(tmp_path / "r.html", "my notes")
    assert "my notes" in (tmp_path / "r.html").read_text("utf-8")
    window.save_movie(tmp_path / "c.gif", MovieChoice(0, 72, size=(480, 320)))
    assert Image.open(tmp_path / "c.gif").n_frames == 16

    window.table.anchorClicked.emit("run:1")
    debugger = User(user.qtbot, OPEN[-1])
    debugger.rest()
    assert same_bits(debugger.status.frame, sliding[72])


def test_closing_a_comparison_stops_it(user):
    user.click(study_dialog(user, "Ctrl+K", 3600).run_button)
    window = newest_window(user)
    window.close()
    assert not window.comparison.compared_runs
