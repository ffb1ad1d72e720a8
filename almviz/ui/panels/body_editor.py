"""The fields that change the selected bodies, and gravity, in mid-run."""

import functools
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLabel, QWidget

from almviz.core.scene.changes import AS_IN_SCENE
from almviz.core.scene.edited_cloth import GRAVITY, EditKey, body_key, is_solid, value_in
from almviz.core.scene.keys import BODY_KEYS
from almviz.core.scene.switch_text import format_value
from almviz.ui.session.editing import edit_bodies
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import TextField, label, restyle, tooltip

# Each key's label for cloth, and for a solid.
_LABELS = {
    "vertex_mass": ("Vertex mass, kg", "Vertex mass, kg"),
    "density": ("Density, kg/m²", "Density, kg/m³"),
    "stretch_stiffness": ("Stretch, N/m", "Shear μ, Pa"),
    "area_stiffness": ("Area, N/m", "Volume λ, Pa"),
    "bend_stiffness": ("Bending, N", "Bending, N"),
}
_HOW = "It acts from the next step. Clear it to have the scene's value again."


class BodyEditor(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._bodies = session, list[int]()
        self._shown: object = None
        self.fields: dict[str, TextField] = {}
        self._titles: dict[str, QLabel] = {}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(3)
        for place, name in enumerate([*_LABELS, GRAVITY]):
            is_gravity = name == GRAVITY
            title, field = label("Gravity, m/s²"), TextField(takes_spaces=is_gravity)
            self._titles[name], self.fields[name] = title, field
            field.setAccessibleName(name)
            field.setAlignment(Qt.AlignmentFlag.AlignRight)
            field.finished.connect(functools.partial(self._type, name))
            text = "x, y, z in m/s²." if is_gravity else f"{name}. {BODY_KEYS[name].help}"
            for widget in (title, field):
                widget.setToolTip(tooltip(text, _HOW))
            line, side = (3, 0) if is_gravity else divmod(place, 2)
            grid.addWidget(title, line, 2 * side)
            grid.addWidget(field, line, 2 * side + 1, 1, 3 if is_gravity else 1)
        self.fixed = QCheckBox("Fixed")
        self.fixed.setToolTip(tooltip("The whole body stays where it is, from the next step on."))
        self.fixed.clicked.connect(lambda on: edit_bodies(session, self._bodies, "fixed", on))
        grid.addWidget(self.fixed, 2, 2, 1, 2)

    def show_bodies(self, bodies: Sequence[int]) -> None:
        """It shows the first one's values, and changes all of them."""
        status = self._session.status
        scene, cloth = status.scene, status.inputs.cloth
        if list(bodies) != self._bodies:
            for field in self.fields.values():
                field.finish()  # What was typed is meant for the bodies that it was typed for.
        self._bodies = [b for b in bodies if cloth.shape_of[scene.bodies[b].first_vertex] < 0]
        self.setVisible(scene.has_materials)
        shown = (cloth, self._bodies, status.error)  # A refused value gives way to the true one.
        if shown == self._shown and not status.error:
            return
        self._shown = shown
        keys = {GRAVITY: EditKey(-1, GRAVITY, GRAVITY)}
        self.fixed.setVisible(bool(self._bodies))
        for body in self._bodies[:1]:
            keys |= {name: body_key(scene, body, name) for name in _LABELS}
            has_inside, fixed = is_solid(cloth, body), body_key(scene, body, "fixed")
            for name, texts in _LABELS.items():
                self._titles[name].setText(texts[has_inside])
            self.fields["bend_stiffness"].setEnabled(not has_inside)
            self.fixed.setChecked(value_in(cloth, fixed))
            restyle(self.fixed, "changed", fixed in dict(cloth.edits))
        for name, field in self.fields.items():
            field.setVisible(name in keys)
            self._titles[name].setVisible(name in keys)
            if name in keys:
                value = value_in(cloth, keys[name])
                field.setPlaceholderText("mixed" if value is None else "")
                field.show_text("" if value is None else format_value(value).replace(",", ", "))
                field.setCursorPosition(0)
                restyle(self._titles[name], "changed", keys[name] in dict(cloth.edits))

    def _type(self, name: str, text: str) -> None:
        self._shown = None
        if name == GRAVITY:
            numbers = ",".join(text.replace(",", " ").split())
            self._session.player.change({GRAVITY: numbers or AS_IN_SCENE})
        else:
            edit_bodies(self._session, self._bodies, name, text or AS_IN_SCENE)
