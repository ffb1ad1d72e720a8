"""Retakes the manual's pictures from the real window."""

import runpy
import tempfile
import time
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

from almviz.core.makers.launch import Launch
from almviz.core.run.opening import open_source
from almviz.core.run.run import Run
from almviz.core.scene.file import load_scene, scene_path
from almviz.core.study.comparison import Comparison
from almviz.core.study.plan import Study
from almviz.core.why.asking import inquiry_into_program
from almviz.core.why.run_inquiry import RunInquiry
from almviz.core.why.symptom import parse_symptom
from almviz.ui.app import prepare
from almviz.ui.menus.picture_dialog import window_picture
from almviz.ui.widgets.preferences import Preferences
from almviz.ui.window import MainWindow
from almviz.view.camera import Preset
from almviz.view.options import Scope, ViewOptions
from almviz.view.picture import save_png

_SIZE = (1600, 900)


def _settle(window: MainWindow) -> None:
    session, calm = window.session, 0
    while calm < 40:
        QApplication.processEvents()
        time.sleep(0.005)
        status = session.player.status
        is_idle = not status.frame.ledger or status.convergence is not None
        is_behind = session.player.is_busy or status is not session.status or not is_idle
        calm = 0 if is_behind else calm + 1


def _step(window: MainWindow, frames: int) -> None:
    for _ in range(frames):
        window.session.player.step()
    _settle(window)


def _save(window: MainWindow, name: str) -> None:
    _settle(window)
    image = window_picture(window.viewport, _SIZE, window.session.palette.window)
    save_png(image, Path(__file__).parent / "images" / name)


def take(window: MainWindow) -> None:
    session = window.session
    _step(window, 240)
    session.player.seek(75)
    session.player.change({"rho_floor": 0})
    _step(window, 135)
    session.select_hardest_pushed()
    _save(window, "window.png")

    session.player.open(load_scene("light-patch"))
    _step(window, 40)
    for _ in range(7):
        window.commands["phase"].trigger()
    _settle(window)
    session.view(vertex=24, scope=Scope.VERTEX)
    window.viewport.fly_to_selection()
    for dock in ("stopped", "convergence"):
        window.docks.reveal(dock)
    _save(window, "inside.png")
    window.docks.reset()

    session.player.open(load_scene("gusset-bag", [("rho_floor", 0)]))
    _step(window, 45)
    overlays = frozenset({"normals", "directions", "pins"})
    session.view(scope=Scope.LOADED, faded=frozenset({0}), overlays=overlays)
    window.docks.reveal("bodies")
    session.select_hardest_pushed()
    stage = window.viewport.stage
    stage.framed = session.status.frame.positions[session.status.scene.cloth.moving]
    window.viewport.look(Preset.OBLIQUE)
    _save(window, "bag.png")
    stage.framed = None
    session.view(overlays=ViewOptions().overlays)
    window.docks.reset()

    session.player.open(load_scene("resting-patch"))
    _step(window, 60)
    overlays = session.options.overlays | {"witnesses", "planes"}
    session.view(theme="dark", vertex=24, scope=Scope.VERTEX, overlays=overlays, opacity=0.45)
    window.viewport.fly_to_selection()
    _save(window, "close-up.png")


def take_faults(window: MainWindow) -> None:
    session, usual = window.session, ViewOptions()
    session.view(theme="light", scope=usual.scope, overlays=usual.overlays, opacity=1.0)
    session.player.open(load_scene("gusset-bag"))
    _step(window, 24)
    window.colours.choose("volume")
    session.go_to_gravest()
    for dock in ("problems", "all_rows", "convergence"):
        window.docks.reveal(dock)
    _save(window, "inverted.png")
    window.colours.choose(None)
    window.docks.reset()

    session.player.open(load_scene("drape"))
    _step(window, 40)
    session.choose_hardest_row(of_selection=False)
    window.viewport.see_row_edge_on()
    _save(window, "row.png")

    session.choose_row(None)
    session.select(15)
    session.player.change({"pull": [15, 0.0, -0.55, 0.4]})
    _step(window, 14)
    window.docks.reveal("ledger")
    window.viewport.look(Preset.OBLIQUE)
    _save(window, "pull.png")
    window.docks.reset()


def take_building(window: MainWindow) -> None:
    window.builder.start_anew()
    window.docks.reveal("build")
    window.builder.add_shape("sphere")
    window.builder.add_mesh(scene_path("skirt").with_name("skirt.obj"))
    window.viewport.look(Preset.OBLIQUE)
    _save(window, "build.png")
    window.builder.discard()
    window.docks.reset()


def take_channels(window: MainWindow, folder: Path) -> None:
    example = Path(__file__).parents[1] / "examples/xpbd.py"
    runpy.run_path(str(example))["record"](folder / "xpbd.almrun", 120, is_mended=False)
    session = window.session
    session.player.open(open_source(str(folder / "xpbd.almrun")))
    _step(window, 1)
    window.colours.choose("batch")
    session.go_to_log(session.status.logs[0])
    window.docks.reveal("measure")
    _settle(window)
    window.docks.measure.choice.setCurrentText("imbalance_max")
    window.docks.measure.refresh()
    _save(window, "channels.png")
    window.colours.choose(None)
    window.docks.reset()


def take_satellites(window: MainWindow) -> None:
    window.session.view(theme="light", scope=Scope.LOADED, overlays=ViewOptions().overlays)
    vary = {"force_direction": ("plane_normal", "closest_point"), "rho_floor": ("1", "0")}
    comparison = Comparison(Study(sources=("resting-patch",), vary=vary))
    comparison.compute(lambda _: None)
    for name, tick in (("compare.png", 180), ("explainer.png", 174)):
        launcher = window.launcher
        shown: Any = launcher.explain() if "explainer" in name else launcher.show_study(comparison)
        _settle(window)
        shown.scrubber.go_to(tick)
        for _ in range(3):
            _settle(window)
        shown.grab().save(str(Path(__file__).parent / "images" / name))
        shown.close()


def take_answers(window: MainWindow) -> None:
    scene = load_scene("resting-patch", [("rho_floor", 0)])
    launch = Launch(arguments=("no-self-contact",))
    for name, inquiry in {
        "why.png": RunInquiry(Run(scene), parse_symptom("drift > 0.05", scene)),
        "why-program.png": inquiry_into_program(
            "examples/two_sheets.py", launch, (), None, None, {}
        ),
    }.items():
        shown = window.launcher.show_inquiry(inquiry, None)
        while shown.worker.is_busy:
            _settle(window)
        _settle(window)
        shown.grab().save(str(Path(__file__).parent / "images" / name))
        shown.close()


if __name__ == "__main__":
    prepare(QApplication([]))
    with tempfile.TemporaryDirectory() as folder:
        store = QSettings(f"{folder}/settings.ini", QSettings.Format.IniFormat)
        main = MainWindow(load_scene("resting-patch"), Preferences(store))
        main.show()
        main.session.player.start()
        take(main)
        take_faults(main)
        take_building(main)
        take_channels(main, Path(folder))
        take_satellites(main)
        take_answers(main)
        main.close_without_asking()
