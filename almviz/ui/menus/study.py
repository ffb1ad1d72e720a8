"""The Study menu, and the dialog that sets up a comparison or a scan."""

import shlex
from collections.abc import Callable

from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QMenu,
    QSpinBox,
    QWidget,
)

from almviz.core.scene.file import DEFAULT_SCENE, bundled_scenes, load_scene
from almviz.core.scene.keys import BODY_KEYS
from almviz.core.scene.overrides import split_assignment
from almviz.core.scene.switch_text import describe, differences, format_value
from almviz.core.sequences.sources import is_sequence
from almviz.core.study.comparison import Comparison
from almviz.core.study.plan import Study, parse_variation, variations
from almviz.core.study.scan import Scan
from almviz.record.errors import AlmvizError
from almviz.record.schema import is_recording
from almviz.record.wording import counted
from almviz.solver.settings.domains import Choice, Flag
from almviz.solver.settings.named_settings import CONVERGED, NAMED_SETTINGS, SETTING
from almviz.solver.settings.switches import SWITCHES, Settings
from almviz.ui.session.actions import Actions
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import Choices, label, restyle, tooltip
from almviz.ui.windows.launcher import Launcher

_LINES = 5  # how many keys can be varied
_DRIFT_VARIATIONS = ["force_direction=plane_normal,closest_point", "rho_floor=1,0"]
_MAP_VARIATIONS = [
    "patch.vertex_mass=4e-5,3e-4,2.5e-3,2e-2",
    "patch.stretch_stiffness=0.1,10,1000,10000",
]
_THIS_SCENE = "The open scene, with its switches"
# Each preset gives its scenes and what it varies.
_PRESETS: dict[type, dict[str, tuple[str, list[str]]]] = {
    Comparison: {
        "Why does the patch drift: the direction, or the floor?": (
            DEFAULT_SCENE,
            _DRIFT_VARIATIONS,
        ),
        "Each ρ on the heavy patch and the light one": (
            f"{DEFAULT_SCENE} light-patch",
            ["rho_rule=inertia,hessian", "rho_floor=1,0"],
        ),
        "The floor, no floor and the three remedies, on both patches": (
            f"{DEFAULT_SCENE} light-patch",
            [f"{SETTING}=normal_floor,normal_no_floor,remedies"],
        ),
    },
    Scan: {"Where does the patch hold?": (DEFAULT_SCENE, [*_MAP_VARIATIONS, "rho_floor=1,0"])},
}


class StudyDialog(QDialog):
    def __init__(
        self,
        kind: type[Comparison] | type[Scan],
        session: Session,
        start: Callable[[Comparison | Scan], object],
        parent: QWidget | None,
    ) -> None:
        super().__init__(parent)
        self._kind, self._session, self._start = kind, session, start
        self.setWindowTitle("Compare" if kind is Comparison else "Scan")
        self.setMinimumWidth(600)
        self.preset = Choices([_THIS_SCENE, *_PRESETS[kind]], self._use_preset, "")
        self._made_for: object = None
        self.sources, self.fixed = QLineEdit(), QLineEdit(placeholderText="KEY=VALUE KEY=VALUE")
        self.sources.setToolTip(
            tooltip(f"A file, in quotes if need be, or: {', '.join(bundled_scenes())}.")
        )
        self.seconds = QDoubleSpinBox(minimum=0.0, maximum=3600.0, suffix=" s")
        self.seconds.setSpecialValueText("as in the scene")
        self.inspect_at = QDoubleSpinBox(minimum=0.0, maximum=3600.0, value=1.0, suffix=" s")
        self.seeds = QSpinBox(minimum=1, maximum=100)
        self.seeds.setToolTip(tooltip("Repeat each run with other jitter, and show the spread."))
        self.remark = label(style="muted", wrap=True)

        form = QFormLayout(self)
        form.addRow("Preset", self.preset)
        form.addRow("Scenes" if kind is Comparison else "Scene", self.sources)
        self.lines = [self._add_line(form, number) for number in range(_LINES)]
        form.addRow("Also set", self.fixed)
        form.addRow("Length", self.seconds)
        if kind is Comparison:
            form.addRow("Inspect at", self.inspect_at)
            form.addRow("Seeds", self.seeds)
        form.addRow(self.remark)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.run_button = buttons.addButton("Run", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._run)
        buttons.rejected.connect(self.reject)
        form.addRow(buttons)
        self.run_button.setDefault(True)

    def ask(self) -> None:
        """It starts from what is open. While that stays the same, so does what was typed."""
        status = self._session.status
        if self._made_for != (made_for := (status.scene, status.settings)):
            self._made_for = made_for
            is_as_bundled = not status.scene.overrides and status.settings == status.scene.settings
            self.preset.setCurrentIndex(int(status.scene.source == DEFAULT_SCENE and is_as_bundled))
            self._use_preset(self.preset.currentText())
        self.open()

    def _add_line(self, form: QFormLayout, number: int) -> tuple[QComboBox, QLineEdit]:
        key = QComboBox(editable=True)
        values = QLineEdit(placeholderText="values, with commas between")
        bodies = (body.name for body in self._session.status.scene.bodies if not body.fixed)
        key.addItems(
            [
                "",
                SETTING,
                *SWITCHES,
                *(f"{b}.{k}" for b in bodies for k in BODY_KEYS if k != "name"),
            ]
        )
        key.textActivated.connect(lambda name: values.setText(_usual_values(name)))
        values.textChanged.connect(self._show_run_count)
        line = QHBoxLayout()
        line.addWidget(key, 2)
        line.addWidget(values, 3)
        form.addRow("and" if number else "Vary", line)
        return key, values

    def _use_preset(self, name: str) -> None:
        status, fixed = self._session.status, []
        sources, varied = _PRESETS[self._kind].get(
            name, (shlex.quote(status.scene.source), _DRIFT_VARIATIONS)
        )
        if name == _THIS_SCENE and is_sequence(status.scene.source):
            fixed = list(status.scene.overrides)
        elif name == _THIS_SCENE and not is_recording(status.scene.source):
            try:
                usual = load_scene(
                    status.scene.source, map(split_assignment, status.scene.overrides)
                ).settings
            except AlmvizError:
                usual = Settings()
            fixed = [*status.scene.overrides, *describe(differences(usual, status.settings))]
        keys = [text.partition("=")[0] for text in varied]
        fixed = [text for text in fixed if text.partition("=")[0] not in keys]
        self.sources.setText(sources)
        self.fixed.setText(shlex.join(fixed))
        for (key, values), text in zip(self.lines, [*varied, *[""] * _LINES], strict=False):
            key.setCurrentText(text.partition("=")[0])
            values.setText(text.partition("=")[2])

    def _show_run_count(self) -> None:
        restyle(self.remark, "level", "")
        try:
            study = self._study()
        except ValueError:
            self.remark.clear()
            return
        axes = " The first two keys are a map's axes." if self._kind is Scan else ""
        self.remark.setText(f"{counted(study.count, 'run')}.{axes}")

    def _study(self) -> Study:
        given = [(key.currentText().strip(), values.text()) for key, values in self.lines]
        return Study(
            sources=tuple(shlex.split(self.sources.text())),
            vary=variations([parse_variation(f"{key}={values}") for key, values in given if key]),
            overrides=tuple(map(split_assignment, shlex.split(self.fixed.text()))),
            seconds=self.seconds.value() or None,
            inspect_at=self.inspect_at.value(),
            seeds=self.seeds.value(),
            threads=self._session.player.threads,
        )

    def _run(self) -> None:
        try:
            study = self._kind(self._study())
        except ValueError as error:
            self.remark.setText(str(error))
            restyle(self.remark, "level", "error")
        else:
            self.accept()
            self._start(study)


def _usual_values(name: str) -> str:
    if name == SETTING:
        return ",".join(name for name in NAMED_SETTINGS if name != CONVERGED)
    if name not in SWITCHES:
        return ""
    domain = SWITCHES[name].domain
    if isinstance(domain, Flag):
        return format_value(domain.values)
    return (
        ",".join(domain.options)
        if isinstance(domain, Choice)
        else format_value(Settings().value(name))
    )


def fill_study_menu(menu: QMenu, actions: Actions, session: Session, launcher: Launcher) -> None:
    dialogs: dict[type, StudyDialog] = {}  # kept, so that the next study starts from the last

    def ask(kind: type[Comparison] | type[Scan]) -> None:
        if session.status.can_step:
            if kind not in dialogs:
                dialogs[kind] = StudyDialog(kind, session, launcher.show_study, menu.parentWidget())
            dialogs[kind].ask()
        else:
            session.say("A study needs the solver, which is not ready yet.")

    menu.addAction(actions.add("compare", "&Compare runs…", lambda: ask(Comparison), "Ctrl+K"))
    menu.addAction(actions.add("scan", "&Scan a grid…", lambda: ask(Scan), "Ctrl+Shift+K"))
