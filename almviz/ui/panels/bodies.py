"""The list of bodies, with what hides them and looks inside them."""

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QHBoxLayout,
    QHeaderView,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
)

from almviz.core.scene.scene import Scene
from almviz.record.schema import EVERY_WORLD
from almviz.ui.panels.panel import Panel
from almviz.ui.panels.section_controls import SectionControls
from almviz.ui.session import bodies
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import Choices, button, tooltip
from almviz.ui.widgets.theme import icon

_NAME, _VERTICES, _FADE = range(3)
_ALL_WORLDS = "All worlds"
_SWATCH = QSize(11, 11)
_LINES_IN_VIEW = 4  # On a small screen, the panel scrolls before the list shows fewer.
_TICKS = {True: Qt.CheckState.Checked, False: Qt.CheckState.Unchecked}


class _BodyList(QTreeWidget):
    def sizeHint(self) -> QSize:
        """A panel with wrapped text scrolls by its parts' hints, and not by their least sizes."""
        return self.minimumSize()


class BodiesPanel(Panel):
    def __init__(self, session: Session, isolate: QAction, show_all: QAction, cut: QAction) -> None:
        super().__init__(session)
        self.listing = listing = _BodyList()
        listing.setRootIsDecorated(False)
        listing.setFrameShape(QTreeWidget.Shape.NoFrame)
        listing.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        headings = {
            "Body": "Untick one to hide it. Double-click to isolate it.",
            "Vertices": "Select a body to read its other counts and its materials.",
            "Fade": "A faded body shows what is behind it, and lets a click through.",
        }
        listing.setHeaderLabels(list(headings))
        header = listing.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        for column, text in enumerate(headings.values()):
            listing.headerItem().setToolTip(column, tooltip(text))
        listing.setIconSize(_SWATCH)
        listing.itemChanged.connect(self._tick)
        listing.itemSelectionChanged.connect(self._choose)
        listing.itemDoubleClicked.connect(isolate.trigger)
        self.section = SectionControls(session, cut)
        self._worlds: list[int] = []
        self.world = Choices([], self._show_world, tooltip("Hide the bodies of all other worlds."))
        self._items: list[QTreeWidgetItem] = []
        self._listed: Scene | None = None

        buttons, below = QHBoxLayout(), QVBoxLayout()
        buttons.setSpacing(3)
        buttons.addWidget(button(isolate))
        buttons.addWidget(button(show_all))
        buttons.addStretch()
        below.setContentsMargins(8, 0, 8, 4)
        below.setSpacing(3)
        below.addWidget(self.section)
        below.addLayout(buttons)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.world)
        layout.addWidget(listing, 1)
        layout.addLayout(below)

    def refresh(self) -> None:
        scene, options = self.session.status.scene, self.session.options
        self.listing.blockSignals(True)
        if scene is not self._listed:
            self._listed = scene
            self._fill()
        for number, colour in enumerate(options.palette.body_colours(scene)):
            item = self._items[number]
            item.setIcon(_NAME, icon("dot", colour))
            item.setCheckState(_NAME, _TICKS[number not in options.hidden])
            item.setCheckState(_FADE, _TICKS[number in options.faded | options.cleared])
            item.setSelected(number in options.bodies)
        self.listing.blockSignals(False)
        lines = min(len(self._items), _LINES_IN_VIEW) * self.listing.sizeHintForRow(0)
        self.listing.setMinimumHeight(self.listing.header().sizeHint().height() + lines)
        self.section.refresh()
        shown = set(np.delete(bodies.worlds_of(scene), list(options.hidden)).tolist())
        own = shown - {EVERY_WORLD}
        self.world.show_choice(f"World {own.pop()}" if len(own) == 1 else _ALL_WORLDS)

    def _show_world(self, _: str) -> None:
        world = [None, *self._worlds][self.world.currentIndex()]
        self.session.view(hidden=bodies.hidden_for_world(self.session.status.scene, world))

    def _fill(self) -> None:
        scene = self.session.status.scene
        self._worlds = sorted(set(bodies.worlds_of(scene).tolist()) - {EVERY_WORLD})
        self.world.show_options([_ALL_WORLDS, *(f"World {world}" for world in self._worlds)])
        self.world.setVisible(len(self._worlds) > 1)
        self.listing.clear()
        self._items = []
        for body in scene.bodies:
            item = QTreeWidgetItem([body.name, f"{body.vertices:,}"])
            item.setToolTip(_NAME, tooltip(f"{body.name} ({scene.role_of(body)})"))
            item.setTextAlignment(
                _VERTICES, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            )
            self._items.append(item)
        self.listing.addTopLevelItems(self._items)

    def _choose(self) -> None:
        chosen = tuple(number for number, item in enumerate(self._items) if item.isSelected())
        self.session.view(bodies=chosen)

    def _tick(self, item: QTreeWidgetItem, column: int) -> None:
        body, is_ticked = [self._items.index(item)], item.checkState(column) == _TICKS[True]
        if column == _NAME:
            bodies.set_hidden(self.session, body, not is_ticked)
        else:
            bodies.set_faded(self.session, body, is_ticked)
