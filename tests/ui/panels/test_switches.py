import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import almviz
from almviz.solver.settings.switches import STUDY
from tests.ui.helpers import column


def test_a_new_rule_appears_in_the_switch(user):
    almviz.register_rule("double", lambda mass, block, dt: 2 * mass / dt**2)
    user.step(1)
    user.choose(user.docks.switches.editors["rho_rule"].editor, "double")
    user.step(1)
    assert user.status.frame.rows.rho_unfloored.min() == pytest.approx(144)


def test_a_named_setting_applies_its_whole_set_and_shows_while_it_holds(user):
    switches, remedies = user.docks.switches, user.window.commands["setting remedies"]
    assert switches.setting.choices.currentText() == "Plane normal, floor on"
    user.choose(switches.setting.choices, "Three remedies")
    user.step(2)
    assert remedies.isChecked()
    assert switches.editors["row_filter"].editor.currentText() == "nearest"
    user.click_vertex(24)
    user.rest()
    user.click(more := user.docks.rows.released)
    assert more.text().endswith(f" {column(user, 'regime').count('hidden')} hidden")
    assert column(user, "push")[column(user, "regime").index("hidden")] == "hidden"

    user.docks.reveal("switches")
    user.choose(switches.editors["rho_rule"].editor, "inertia")
    user.wait(lambda: not remedies.isChecked())
    assert switches.setting.choices.currentIndex() == -1
    user.window.commands["setting closest_no_floor"].trigger()
    user.wait(lambda: switches.setting.choices.currentText() == "Closest point, floor off")
    assert user.status.settings == STUDY.changed(
        {"force_direction": "closest_point", "rho_floor": 0}
    )


def test_auto_shows_its_number_which_can_be_typed_over(open_window):
    user = open_window("cotton")
    user.step(1)
    editors = user.docks.switches.editors
    assert [editors[name].editor.text() for name in ("margin", "substeps")] == [
        "auto: 0.005",
        "auto: 4",
    ]
    for key in (Qt.Key.Key_End, Qt.Key.Key_Backspace, Qt.Key.Key_7, Qt.Key.Key_Return):
        QTest.keyClick(editors["substeps"].editor, key)
    user.step(1)
    assert (editors["substeps"].editor.text(), user.status.frame.settings.substeps) == ("7", 7)
