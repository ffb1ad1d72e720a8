"""The selected vertex: which it is, its force balance, and its rows seen edge-on."""

import numpy as np
from PySide6.QtCore import QRegularExpression, Qt
from PySide6.QtGui import QAction, QRegularExpressionValidator
from PySide6.QtWidgets import (
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QSizePolicy,
    QStackedLayout,
    QVBoxLayout,
    QWidget,
)

from almviz.core.analysis.edge_on import edge_on_view
from almviz.core.analysis.frame_queries import why_no_rows
from almviz.core.analysis.row_table import UNKNOWN
from almviz.core.base.number_text import prefixed
from almviz.core.frames.channels import channel_readings
from almviz.core.frames.frame import Frame
from almviz.core.frames.rows import Moment
from almviz.ui.panels.panel import Panel
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import NamedValues, TextField, button, label, placeholder, tooltip
from almviz.ui.widgets.edge_on import EdgeOnDiagram

_TERMS = {
    "weight": "m·g",
    "inertia": "−m·a, where a is the acceleration that takes the vertex to its trial.",
    "material": "Membrane, bending and solid, at the trial.",
    "contact": "The sum over its rows of b times the row's force.",
    "pull": "The spring's, at the trial.",
    "residual": "The sum of the others: what the iteration left unbalanced. "
    "A fixed vertex's support takes all of it.",
}


class BalanceTable(QFrame):
    """The forces on one vertex, term by term, along x, y and z."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        grid = QGridLayout(self)
        grid.setContentsMargins(8, 4, 8, 4)
        grid.setVerticalSpacing(1)
        self.title = label(style="muted")
        grid.addWidget(self.title, 0, 0)
        grid.setColumnStretch(0, 0)
        self.names = {term: label(term.capitalize()) for term in _TERMS}
        self.cells = {term: [label() for _ in "xyz"] for term in _TERMS}
        for row, term in enumerate(_TERMS, 1):
            self.names[term].setToolTip(tooltip(_TERMS[term]))
            grid.addWidget(self.names[term], row, 0)
        for column, axis in enumerate("xyz"):
            grid.setColumnStretch(column + 1, 1)
            for row, cell in enumerate(
                [label(axis, "muted"), *(c[column] for c in self.cells.values())]
            ):
                cell.setAlignment(Qt.AlignmentFlag.AlignRight)
                cell.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
                cell.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
                grid.addWidget(cell, row, column + 1)
        for widget in (self.names["residual"], *self.cells["residual"]):
            widget.setObjectName("strong")

    def refresh(self, frame: Frame, vertex: int, *, free: bool) -> None:
        balance = frame.balance
        terms = {term: getattr(balance, term, None) for term in _TERMS}
        forces = {term: values[vertex] for term, values in terms.items() if values is not None}
        for widget in (self.names["pull"], *self.cells["pull"]):
            widget.setVisible(np.any(forces.get("pull", 0.0)).item())
        # The weight sets the unit unless a force is far larger, so the unit seldom changes.
        sizes = [float(np.abs(np.nan_to_num(force)).max()) for force in forces.values()]
        factor, unit = prefixed(max(sizes[0], max(sizes) / 10) if sizes else 0.0, "N")
        self.title.setText(
            f"Forces {frame.rows.force_moment if frame.rows else Moment.APPLIED} ({unit})"
        )
        self.names["residual"].setText("Residual" if free else "On its support")
        for term, cells in self.cells.items():
            for axis, cell in enumerate(cells):
                value = round(forces[term][axis] / factor, 3) + 0.0 if term in forces else None
                cell.setText(
                    UNKNOWN
                    if value is None or np.isnan(value)
                    else format(value, ".3f" if abs(value) < 1e4 else ".3g")
                )


class VertexPanel(Panel):
    def __init__(self, session: Session, actions: list[QAction]) -> None:
        super().__init__(session)
        self.number = TextField()
        self.number.setPlaceholderText("number")
        self.number.setValidator(
            QRegularExpressionValidator(QRegularExpression("[0-9]{0,9}"), self)
        )
        self.number.setFixedWidth(64)
        self.number.setToolTip(tooltip("Vertices count from 0, through the bodies in file order."))
        self.number.finished.connect(lambda text: session.select(int(text) if text else None))
        self.owner = label(style="strong", wrap=True)
        self.owner.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        header = QHBoxLayout()
        header.addWidget(self.number)
        header.addWidget(self.owner, 1)
        for action in actions:
            header.addWidget(button(action))

        self.channels, self.balance, self.diagram = NamedValues(), BalanceTable(), EdgeOnDiagram()
        details = QWidget()
        column = QVBoxLayout(details)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.channels)
        column.addWidget(self.balance)
        column.addWidget(self.diagram, 1)
        self._pages = QStackedLayout()
        self._pages.addWidget(
            placeholder(
                "Click a vertex, or type its number, to see its force balance and its n and d."
            )
        )
        self._pages.addWidget(details)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 6, 8, 4)
        layout.addLayout(header)
        layout.addLayout(self._pages, 1)

    def refresh(self) -> None:
        status, vertex = self.session.status, self.session.options.vertex
        self.number.show_text("" if vertex is None else str(vertex))
        self._pages.setCurrentIndex(int(vertex is not None))
        if vertex is None:
            self.owner.clear()
            return
        body, free = status.scene.body_of(vertex), bool(status.frame.free_in(status.scene)[vertex])
        held = "driven" if status.frame.as_edited(status.scene).cloth.driven[vertex] else "fixed"
        original = status.scene.original_vertices[vertex]
        before_cut = f" (was {original})" if original != vertex else ""
        self.owner.setText(f"of {body.name}{before_cut}" + ("" if free else f", {held}"))
        place = ", ".join(f"{value:.6g}" for value in status.frame.positions[vertex])
        own = f"The body's own vertex {vertex - body.first_vertex}, at ({place}) m."
        self.owner.setToolTip(tooltip(body.name, own))
        self.channels.show_values(
            channel_readings(status.scene, status.frame, vertex, lists_all=True)
        )
        self.balance.refresh(status.frame, vertex, free=free)
        edge_on, empty = edge_on_view(status.scene, status.frame, vertex), why_no_rows(status.frame)
        self.diagram.show_view(edge_on, self.session.palette, empty, self.session.options.row)
