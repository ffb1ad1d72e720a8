"""Which overlays are drawn, for which rows, and how much the cloth hides."""

import functools

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFormLayout, QSlider

from almviz.core.frames.rows import CHOOSABLE_MOMENTS, Moment
from almviz.ui.panels.panel import Panel
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import Choices, tooltip, without_mnemonic
from almviz.view.options import Scope
from almviz.view.overlays import OVERLAYS


def moment_choices(session: Session) -> Choices:
    text = tooltip(
        "As applied: at the last dual update, with the stored n, the trial's d, and the force "
        "that acted.",
        "At the anchor: after the last commit, where n equals d by construction.",
        "Forces are always as applied. Inside a frame, that means at the trial as it then is.",
    )
    return Choices(CHOOSABLE_MOMENTS, lambda choice: session.view(moment=Moment(choice)), text)


class OverlaysPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._form = form = QFormLayout(self)
        self.marks: dict[str, QCheckBox] = {}
        form.setContentsMargins(8, 6, 8, 6)
        form.setVerticalSpacing(1)
        self.scope = Choices(
            Scope,
            lambda choice: session.view(scope=Scope(choice)),
            tooltip("Which rows get their arrows, witnesses, planes and forces drawn."),
        )
        self.moment = moment_choices(session)
        form.addRow("Draw", self.scope)
        form.addRow("Moment", self.moment)
        self.boxes = {key: QCheckBox(overlay.label) for key, overlay in OVERLAYS.items()}
        for key, box in self.boxes.items():
            box.setToolTip(tooltip(OVERLAYS[key].help))
            box.toggled.connect(functools.partial(self._toggle, key))
            form.addRow(box)
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(10, 100)
        self.opacity.setToolTip(
            tooltip("Of all free bodies at once. The Bodies panel fades them one by one.")
        )
        self.opacity.valueChanged.connect(self._slide)
        form.addRow("Opacity", self.opacity)

    def _toggle(self, key: str, shown: bool) -> None:
        if shown != (key in self.session.options.overlays):
            self.session.set_overlay(key, shown)

    def _slide(self, percent: int) -> None:
        if percent != round(100 * self.session.options.opacity):
            self.session.view(opacity=percent / 100)

    def refresh(self) -> None:
        options = self.session.options
        self.scope.show_choice(options.scope)
        self.moment.show_choice(options.moment)
        self.opacity.setValue(round(100 * options.opacity))
        for key, box in self.boxes.items():
            box.setChecked(key in options.overlays)
        self._list_marks()
        for name, box in self.marks.items():
            box.setChecked(name not in options.hidden_marks)

    def _list_marks(self) -> None:
        """A user's own come first, under the two choices."""
        if tuple(self.marks) != (names := self.session.status.scene.declared.marks):
            for box in self.marks.values():
                self._form.removeRow(box)
            self.marks = {name: QCheckBox(without_mnemonic(name)) for name in names}
            for line, (name, box) in enumerate(self.marks.items(), 2):
                box.setToolTip(tooltip(name, "Your solver has recorded these marks."))
                box.setMinimumWidth(1)
                box.clicked.connect(lambda _=False, name=name: self.session.toggle_mark(name))
                self._form.insertRow(line, box)
