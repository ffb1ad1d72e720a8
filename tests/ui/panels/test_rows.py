import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from almviz.core.analysis import row_table
from almviz.ui.panels.row_model import KEYS
from almviz.view.options import Scope
from tests.support import matching
from tests.ui.helpers import click_line, column, pixel_of
from tests.ui.user import LEFT


def sort_by(user, table, key):
    header = table.horizontalHeader()
    user.click(header.viewport(), QPoint(header.sectionViewportPosition(KEYS.index(key)) + 20, 10))


def test_sorting_choosing_and_copying_rows(user):
    user.step(40)
    user.type_into(user.docks.vertex.number, "24")
    user.press("F")
    panel, selection = user.docks.rows, user.session.palette.selection
    table = panel.table
    user.click(panel.released)
    before = matching(user.see(), selection).sum()
    click_line(user, table, 2)
    assert matching(user.see(), selection).sum() > before + 200, "the pair is drawn"

    key = user.session.options.row
    sort_by(user, table, "push")
    pushes = list(map(float, column(user, "push")))
    assert pushes == sorted(pushes)
    user.step(1)
    assert [panel.model.keys[i.row()] for i in table.selectionModel().selectedRows()] == [key]

    click_line(user, table, 0)
    user.press("Ctrl+C")
    assert len(QApplication.clipboard().text().splitlines()) == 2
    user.click(panel.released)
    panel.copy_all.trigger()
    heading, *lines = (line.split("\t") for line in QApplication.clipboard().text().splitlines())
    rows = user.status.frame.rows
    copied = [float(line[heading.index("Force (N)")]) for line in lines]
    assert sorted(copied) == sorted(rows.forces.normal[rows.of_vertex(24)])


def test_what_matters_fits_and_released_rows_are_folded_away(user):
    user.step(40)
    user.click_vertex(24)
    panel, rows = user.docks.rows, user.status.frame.rows
    table, own = panel.table, rows.of_vertex(24)
    assert len(panel.model.keys) == rows.loaded[own].sum() < len(own)
    weights = rows.as_applied.weights[own][rows.vertices[own] == 24]
    pushes = np.abs(weights) * np.linalg.norm(rows.forces.total[own], axis=1)
    assert panel.model.keys[0] == rows.keys[own[pushes.argmax()]]
    user.click(panel.released)
    assert len(set(zip(column(user, "own"), column(user, "partner"), strict=True))) == len(own)
    for key in ("own", "partner", "push", "gap_normal", "gap_direction", "multiplier", "rho"):
        place = KEYS.index(key)
        assert not table.isColumnHidden(place)
        assert (
            table.columnViewportPosition(place) + table.columnWidth(place)
            <= table.viewport().width()
        )

    click_line(user, table, 0)
    card, row = user.docks.row, own[pushes.argmax()]
    assert not card.visibleRegion().isEmpty()
    assert card.cells["carried"].text() == f"{rows.forces.carried[row]:.4g} N"
    assert card.cells["regime"].text() == "cushion"
    user.press("Esc")
    assert (user.session.options.row, user.session.options.vertex) == (None, 24)
    assert not user.docks.vertex.visibleRegion().isEmpty()


def test_a_row_is_picked_by_its_arrow_and_its_plane_is_shown_as_committed(user):
    user.step(40)
    user.session.view(vertex=24, scope=Scope.VERTEX)
    user.press("F")
    subject = user.viewport.stage.subject
    slanting = np.abs(subject.rows.direction[:, 2]).argmin()
    tip = subject.rows.tails[slanting] + 0.2 * subject.margin * subject.rows.direction[slanting]
    user.click(user.viewport.plotter, QPoint(*map(round, pixel_of(user, tip))))
    chosen = user.viewport.stage.subject.chosen_row
    tails = [
        subject.draw_rows(np.array([row])).tails for row in (chosen, subject.in_scope[slanting])
    ]
    assert tails[0] == pytest.approx(tails[1], abs=1e-3), "that one, or one that coincides with it"

    colour = user.session.palette.placed_plane
    user.window.commands["placed_planes"].trigger()
    user.wait(
        lambda: (
            colour
            in [getattr(subject.options.palette, m.colour) for m in user.viewport.stage.marks]
        )
    )

    user.press("Esc", "1")
    user.session.view(scope=Scope.LOADED)
    QTest.mouseClick(
        user.viewport.plotter, LEFT, Qt.KeyboardModifier.ControlModifier, user.place_of(0)
    )
    assert user.session.options.row is not None


def test_all_rows_are_sorted_and_filtered_without_making_their_text(open_window, monkeypatch):
    user = open_window(**{"patch.grid.cells": "52,52", "plate.grid.cells": "54,54"})
    names, name_pair = [], row_table.name_pair
    monkeypatch.setattr(row_table, "name_pair", lambda *a: names.append(a) or name_pair(*a))
    user.session.view(overlays=frozenset())
    user.step(2)
    user.press("Ctrl+F")
    panel, rows = user.docks.all_rows, user.status.frame.rows
    assert len(panel.model.keys) == len(rows) > 100_000
    assert panel.model.keys[0] == rows.keys[np.linalg.norm(rows.forces.total, axis=1).argmax()]
    sort_by(user, panel.table, "partner")
    user.type_into(panel.query, "vt 700")
    wanted = (rows.kind == 1) & (rows.vertices == 700).any(axis=1)
    assert sorted(panel.model.keys) == rows.keys[wanted].tolist()
    assert panel.count.text().startswith(f"{wanted.sum()} of {len(rows):,} rows")
    click_line(user, panel.table, 0)
    assert user.session.options.row == panel.model.keys[0]
    user.see(panel)
    assert 0 < len(names) < 1000


def test_a_narrow_table_keeps_the_numbers_of_a_triangle(user):
    user.step(40)
    user.click_vertex(24)
    table = user.docks.rows.table
    table.setFixedWidth(300)
    room = table.columnWidth(KEYS.index("partner")) - 6  # Qt keeps 3 px free on each side.
    triangles = [text for text in column(user, "partner") if text.count("·") == 2]
    assert triangles
    for text in triangles:
        shown = table.fontMetrics().elidedText(text, table.textElideMode(), room)
        assert shown.startswith(text.split()[0])
