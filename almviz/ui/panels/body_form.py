"""The keys of one body of a scene that is being built."""

import functools

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFormLayout, QHBoxLayout, QWidget

from almviz.core.scene import drafting, placing
from almviz.core.scene.edited_cloth import is_solid
from almviz.core.scene.keys import BODY_KEYS, Table
from almviz.core.scene.materials import MATERIALS, materials_for
from almviz.core.scene.overrides import parse_value
from almviz.core.scene.switch_text import format_value
from almviz.record.units import METRES_PER_UNIT
from almviz.record.wording import counted
from almviz.ui.session.building import Builder
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import Choices, TextField, label, text_button, tooltip

_VECTORS = {"position": "Position, m", "rotation": "Rotation, °", "scale": "Scale"}
_OWN_NUMBERS, _AS_IN_FILE = "its own numbers", "as the file says"


def _line(*widgets: QWidget) -> QHBoxLayout:
    line = QHBoxLayout()
    line.setSpacing(4)
    for widget in widgets:
        line.addWidget(widget)
    return line


class BodyForm(QWidget):
    def __init__(self, session: Session, builder: Builder) -> None:
        super().__init__()
        self._session, self._builder, self._body = session, builder, 0
        self._form = form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.setVerticalSpacing(3)
        self.name, self.fixed = TextField(takes_spaces=True), QCheckBox("Fixed")
        self.name.finished.connect(lambda text: builder.set_keys(self._body, name=text))
        self.fixed.setToolTip(tooltip(BODY_KEYS["fixed"].help))
        self.fixed.clicked.connect(self._fix)
        form.addRow("Name", _line(self.name, self.fixed))
        self.vectors = {name: [TextField() for _ in "xyz"] for name in _VECTORS}
        for name, fields in self.vectors.items():
            for axis, field in enumerate(fields):
                field.setAlignment(Qt.AlignmentFlag.AlignRight)
                field.setToolTip(tooltip(f"{'xyz'[axis]} of the {name}", BODY_KEYS[name].help))
                field.finished.connect(functools.partial(self._type, name, axis))
            form.addRow(_VECTORS[name], _line(*fields))
        self.unit, self.up = (
            Choices(
                [_AS_IN_FILE, *values],
                functools.partial(self._read_as, key),
                tooltip(BODY_KEYS[key].help),
            )
            for key, values in (("unit", METRES_PER_UNIT), ("up", ("z", "y")))
        )
        self._of_mesh = _line(self.unit, label("and up is"), self.up)
        form.addRow("Its unit is", self._of_mesh)
        self.cells = TextField()
        self.cells.setToolTip(
            tooltip("Along the sheet's x. It keeps its size, and loses its pins.")
        )
        self.cells.finished.connect(self._divide)
        form.addRow("Cells", self.cells)
        self.material = Choices([], self._choose_material, tooltip(BODY_KEYS["material"].help))
        self.source, self.facts = label(style="muted", wrap=True), label(style="muted")
        self.free_all = text_button("Free all", "Take out all its pins.", self._free_all)
        form.addRow("Material", self.material)
        form.addRow(self.source)
        form.addRow(_line(self.facts, self.free_all))

    def show_body(self, number: int | None) -> None:
        self.setVisible(number is not None)
        if number is None:
            return
        scene, self._body, table = self._session.status.scene, number, self._table(number)
        body, is_fixed = scene.bodies[number], bool(table.get("fixed"))
        self.name.show_text(body.name)
        self.fixed.setChecked(is_fixed)
        for name, fields in self.vectors.items():
            for field, value in zip(fields, drafting.vector_of(table, name).tolist(), strict=True):
                field.show_text(format_value(value))
        self._form.setRowVisible(self._of_mesh, "mesh" in table)
        self.unit.show_choice(table.get("unit", _AS_IN_FILE))
        self.up.show_choice(table.get("up", _AS_IN_FILE))
        self._form.setRowVisible(self.cells, "grid" in table and not table.get("drive"))
        self.cells.show_text(str(table["grid"]["cells"][0]) if "grid" in table else "")
        material = str(table.get("material", "")).casefold()
        offered = materials_for(is_solid=is_solid(scene.cloth, number))
        self.material.show_options(offered if material else [_OWN_NUMBERS, *offered])
        self.material.show_choice(material or _OWN_NUMBERS)
        self.source.setText(MATERIALS[material].source if material else "")
        self._form.setRowVisible(self.material, not is_fixed)
        self._form.setRowVisible(self.source, bool(material) and not is_fixed)
        size = np.ptp(scene.cloth.rest[scene.cloth.body == number], axis=0).round(9)
        pins = np.size(table.get("pin", ()))
        self.facts.setText(
            f"{' × '.join(f'{side:.3g}' for side in size)} m, "
            f"{counted(body.vertices, 'vertex', 'vertices')}" + f", {pins:,} pinned" * bool(pins)
        )
        self.free_all.setVisible(bool(pins))

    def _table(self, number: int) -> Table:
        recipe = self._session.status.scene.recipe
        assert recipe
        return recipe.document["body"][number]

    def _fix(self, is_fixed: bool) -> None:
        self._builder.set_keys(self._body, fixed=is_fixed)
        self._session.announce()  # If that was refused, the tick goes back.

    def _free_all(self) -> None:
        self._builder.set_keys(self._body, pin=None)

    def _choose_material(self, name: str) -> None:
        if name in MATERIALS:
            change = functools.partial(drafting.with_material, number=self._body, name=name)
            self._builder.change(f"choosing {name}", change)

    def _read_as(self, key: str, text: str) -> None:
        """That changes its size or its attitude, so it needs a new place."""

        def edit(draft: Table) -> Table:
            keys = {key: None if text == _AS_IN_FILE else text}
            return placing.placed(drafting.with_keys(draft, self._body, **keys), self._body)

        self._builder.change(f"changing the mesh's {key}", edit)

    def _divide(self, text: str) -> None:
        grid = self._table(self._body)["grid"]
        if not (text.isdecimal() and int(text)):
            self._session.say(f"Cells must be a whole number from 1, not {text!r}.")
            return
        finer = int(text) / grid["cells"][0]
        cells = [int(text), max(round(finer * grid["cells"][1]), 1)]
        grid = grid | {"cells": cells, "cell": float(f"{grid['cell'] / finer:.5g}")}
        self._builder.set_keys(self._body, grid=grid, pin=None)

    def _type(self, name: str, axis: int, text: str) -> None:
        """A body turns and grows about its centre, as it does with the handles."""
        old = drafting.vector_of(self._table(self._body), name)
        typed: list[object] = old.tolist()
        typed[axis] = parse_value(text) if text else BODY_KEYS[name].default[axis]
        try:
            new = np.array(BODY_KEYS[name].domain.check(typed), float)
        except ValueError as error:
            self._session.say(f"The {name} {error}")
            return
        scene = self._session.status.scene
        motion, size = drafting.at_rest(scene, self._body), float(np.ptp(scene.start, axis=0).max())
        if name == "rotation":
            motion = motion._replace(turn=motion.axes.T @ drafting.axes_of(new))
        elif name == "scale":
            motion = motion._replace(stretch=new / old)

        def edit(draft: Table) -> Table:
            moved = drafting.with_motion(draft, self._body, motion, 0.1 * size)
            return drafting.with_keys(moved, self._body, **{name: new.tolist()})

        self._builder.change(f"changing the {name} of {scene.bodies[self._body].name}", edit)
