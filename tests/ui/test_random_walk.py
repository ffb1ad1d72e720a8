"""A seeded walk of clicks, keys, scene changes and dock moves. pytest-qt fails on any exception."""

import gc
import random

import numpy as np
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox

from almviz.core.run.opening import open_source
from almviz.core.scene.placing import SHAPES
from almviz.view.handles import handles_of
from almviz.view.options import Tool
from tests.core.meshes.samples import obj
from tests.support import play, record_as_other, small_scene
from tests.ui.helpers import pixel_of

KEYS = [
    *["Space", "Right", "Left", "Shift+Right", "Shift+Left"] * 3,
    *["Home", "End", "Shift+Home", "F", "H", "P", "Escape", "Ctrl+Return", "1", "2", "3"],
    *["G", "R", "Shift+R", "E", "C", "W", "Shift+W", "L", "K", "V", "T", "I", "X", "A", "0"],
    *["Ctrl+Right", "Ctrl+Left", "Ctrl+Shift+Right", "Ctrl+Shift+Left"],
    *["Y", "Shift+Y", "M", "F11", "Ctrl+Z", "Ctrl+Z", "Ctrl+Shift+Z", "Ctrl+P", "Shift+C"],
]
AREAS = [
    getattr(Qt.DockWidgetArea, f"{side}DockWidgetArea") for side in ("Left", "Right", "Bottom")
]
VALUES = ["0", "1", "2", "0.01", "0.03", "-1", "x", ""]


class Walk:
    def __init__(self, user, sources):
        self.user, self.window, self.sources = user, user.window, sources
        self.chance = random.Random(0)

    def somewhere(self, widget):
        return QPoint(*(self.chance.randrange(max(n, 1)) for n in widget.size().toTuple()))

    def press(self):
        self.user.viewport.setFocus()
        self.user.press(self.chance.choice(KEYS))

    def click_view(self):
        view = self.user.viewport.plotter
        is_click = self.chance.random() < 0.7
        start = self.somewhere(view)
        self.user.drag(view, start, start if is_click else self.somewhere(view))

    def click_panel(self):
        name = self.chance.choice([name for name in self.user.docks.all if name != "console"])
        self.user.docks.reveal(name)
        panel = self.user.docks.all[name].widget()
        boxes = [box for box in panel.findChildren(QComboBox) if box.count() and box.isVisible()]
        if boxes and self.chance.random() < 0.5:
            box = self.chance.choice(boxes)
            box.setCurrentIndex(self.chance.randrange(box.count()))
            box.textActivated.emit(box.currentText())
            return
        widget = panel.childAt(self.somewhere(panel)) or panel
        opens_dialog = isinstance(widget, QAbstractButton) and widget.text().startswith("Export")
        if not (isinstance(widget, QComboBox) or opens_dialog):
            self.user.click(widget, self.somewhere(widget))

    def type_switch(self):
        name = self.chance.choice(["margin", "gap", "friction", "iterations", "rho_floor"])
        field = self.user.docks.switches.editors[name].editor
        field.finished.emit(self.chance.choice(VALUES))

    def build(self):
        names = [f"add {shape}" for shape in SHAPES] + [f"tool {tool}" for tool in Tool]
        self.window.commands[self.chance.choice([*names, "new scene", "remove body"])].trigger()
        subject = self.user.viewport.stage.subject
        if handles := handles_of(subject):
            view, line = self.user.viewport.plotter, handles.lines(self.chance.randrange(3))[0]
            pixel = np.nan_to_num(pixel_of(self.user, line.mean(axis=0))).clip(0, 2000)
            self.user.drag(view, QPoint(*map(round, pixel)), self.somewhere(view))

    def scrub(self):
        self.user.session.player.seek(self.chance.randrange(30))

    def move_dock(self):
        dock = self.chance.choice(list(self.user.docks.all.values()))
        self.chance.choice(
            [
                lambda: dock.setFloating(not dock.isFloating()),
                lambda: self.window.addDockWidget(self.chance.choice(AREAS), dock),
                dock.close,
                self.user.docks.reset,
            ]
        )()
        self.user.activate()

    def change_look(self):
        self.user.session.view(theme=self.chance.choice(["light", "dark"]))

    def change_scene(self):
        self.user.session.player.open(open_source(self.chance.choice(self.sources)))

    def go(self, moves):
        kinds = [self.press] * 8 + [self.click_view] * 3 + [self.click_panel] * 5
        kinds += [self.type_switch, self.scrub, self.move_dock, self.change_scene, self.build] * 2
        for _ in range(moves):
            self.chance.choice([*kinds, self.change_look])()
            self.user.qtbot.wait(self.chance.randrange(1, 25))
            assert "Internal error" not in self.user.session.player.status.error

    def memory(self):
        """Go back to the first scene and layout, and return resident MB, objects and widgets."""
        self.user.session.player.open(open_source("resting-patch"))
        self.user.docks.reset()
        self.user.rest()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        resident = int(open("/proc/self/statm").read().split()[1]) * 4096 / 1e6  # noqa: SIM115
        return resident, len(gc.get_objects()), len(QApplication.allWidgets())


def test_a_random_walk_raises_nothing_and_keeps_nothing(user, tmp_path, soak, monkeypatch):
    monkeypatch.setattr("almviz.ui.menus.file.confirm", lambda *_: True)
    for asking in ("almviz.ui.menus.build.ask_to_open", "almviz.ui.menus.file.save_as"):
        monkeypatch.setattr(asking, lambda *_: "")
    (tmp_path / "mesh.obj").write_bytes(obj())
    other = record_as_other(tmp_path / "other.almrun", *play(small_scene(), 8), rows=True)
    sources = ["resting-patch", "slope", "sheet-stack", str(tmp_path / "mesh.obj"), str(other)]
    walk, moves = Walk(user, sources), 1000 if soak else 70
    readings = []
    for _ in range(4 if soak else 1):
        walk.go(moves)
        readings.append(walk.memory())
    print("MB, objects and widgets after each leg:", readings)
    if soak:  # the first leg fills the caches
        assert all(
            last < 1.1 * second for second, last in zip(readings[1], readings[-1], strict=True)
        )
