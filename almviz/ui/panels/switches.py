"""The switches, one editor for each line of the solver's table, and the metric that they give."""

import math

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from almviz.core.analysis.frame_queries import summarise_metric
from almviz.core.base.facts import Fact
from almviz.core.base.number_text import parameter_text, prefixed
from almviz.core.frames.events import parameters_at
from almviz.core.scene.overrides import parse_value
from almviz.core.scene.scene import Scene
from almviz.core.scene.switch_text import describe, format_value
from almviz.solver.settings.domains import Choice, Flag
from almviz.solver.settings.named_settings import NAMED_SETTINGS, SETTING, setting_in_force
from almviz.solver.settings.switches import MEASURED, STUDY, SWITCHES, Contact, Group, Settings
from almviz.ui.panels.panel import Panel
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import Choices, NamedValues, TextField, label, restyle, tooltip

_NAME_WIDTH, _UNIT_WIDTH = 112, 44  # px
_CHOSEN = ": "  # between auto and its number


class SwitchEditor(QWidget):
    def __init__(self, session: Session, name: str) -> None:
        super().__init__()
        self._session, self._name, switch = session, name, SWITCHES[name]
        self._default, self._last_on = Settings().value(name), STUDY.value(name)
        self._chosen = ""
        self.title = QCheckBox(name) if switch.zero_is_off else label(name)
        self.title.setMinimumWidth(_NAME_WIDTH)
        if isinstance(self.title, QCheckBox):
            self.title.clicked.connect(lambda on: self._send(self._last_on if on else 0))
        self.setToolTip(
            tooltip(
                switch.help,
                f"Takes {switch.domain.describe()}. The default is {format_value(self._default)}.",
                "Acts only when contact is alm." if switch.alm_only else "",
                switch.newton_name and f"In Newton: {switch.newton_name}",
            )
        )
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(self.title)
        self.editor: Choices | TextField
        if isinstance(switch.domain, Flag):
            self.editor = Choices(map(format_value, switch.domain.values), self._type, "")
            layout.addWidget(self.editor, 1)
        elif isinstance(switch.domain, Choice):
            self.editor = Choices(switch.domain.options, self._send, "")
            layout.addWidget(self.editor, 1)
        else:
            self.editor = TextField()
            self.editor.setAlignment(Qt.AlignmentFlag.AlignRight)
            self.editor.finished.connect(self._type)
            unit = label(switch.unit, "muted")
            unit.setFixedWidth(_UNIT_WIDTH)
            layout.addWidget(self.editor, 1)
            layout.addWidget(unit)
        self.editor.setAccessibleName(name)

    def show_settings(self, settings: Settings, scene_settings: Settings, chosen: object) -> None:
        """`chosen` is the number that stands for auto, if it is known."""
        value = settings.value(self._name)
        if isinstance(self.editor, Choices):
            options = getattr(SWITCHES[self._name].domain, "options", ())
            self.editor.addItems([o for o in options if self.editor.findText(o) < 0])  # a new rule
            self.editor.show_choice(format_value(value))
        else:
            self._chosen = format_value(chosen)
            is_chosen = self._name in settings.auto and chosen is not None
            self.editor.show_text(format_value(value) + f"{_CHOSEN}{self._chosen}" * is_chosen)
        if isinstance(self.title, QCheckBox):
            self.title.setChecked(bool(value))
            self._last_on = value or self._last_on
        restyle(self.title, "changed", value != scene_settings.value(self._name))
        self.title.setEnabled(settings.contact == Contact.ALM or not SWITCHES[self._name].alm_only)

    def _type(self, text: str) -> None:
        typed, _, number = text.partition(_CHOSEN)
        if number and number != self._chosen:  # The user has edited the number after auto.
            typed = number
        value = parse_value(typed) if typed else self._default
        self._send(text if isinstance(value, list) else value)

    def _send(self, value: object) -> None:
        self._session.player.change({self._name: value})


class SettingChooser(QWidget):
    """It applies a named setting, and shows which one the switches add up to."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        names = {named.title: name for name, named in NAMED_SETTINGS.items()}
        self.choices = Choices(
            names,
            lambda title: session.player.change({SETTING: names[title]}),
            tooltip("Apply a whole set of switches at once. The scene's own numbers stay."),
        )
        self.choices.setAccessibleName(SETTING)
        self.choices.setPlaceholderText("none of the named")
        for place, named in enumerate(NAMED_SETTINGS.values()):
            text = tooltip(named.help, ", ".join(describe(named.distinctive)))
            self.choices.setItemData(place, text, Qt.ItemDataRole.ToolTipRole)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(label(SETTING))
        layout.addWidget(self.choices, 1)

    def show_settings(self, settings: Settings, scene: Scene) -> None:
        if name := setting_in_force(settings, scene.own_switches):
            self.choices.show_choice(NAMED_SETTINGS[name].title)
        elif not self.choices.view().isVisible():
            self.choices.setCurrentIndex(-1)


class MetricCard(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        grid = QGridLayout(self)
        grid.setContentsMargins(7, 4, 7, 4)
        grid.setVerticalSpacing(1)
        self.values = []
        for row, (name, text) in enumerate(
            {
                "K/ρ before the floor": "The largest over this frame's rows. Far above 1, a "
                "row's force is nearly all old multiplier, unless the floor raises ρ.",
                "ρ in use": "The least and the greatest over this frame's rows.",
                "Rows on the floor": "The share of rows whose ρ the floor raised.",
                "Speed cap": "The motion budget over the time step. redetect lifts it.",
            }.items()
        ):
            widgets = (label(name, "muted"), label())
            for column, widget in enumerate(widgets):
                widget.setToolTip(tooltip(text))
                grid.addWidget(widget, row, column)
            widgets[1].setAlignment(Qt.AlignmentFlag.AlignRight)
            self.values.append(widgets[1])

    def refresh(self, session: Session) -> None:
        status = session.status
        metric, cap = summarise_metric(status.scene, status.frame), status.settings.speed_cap
        texts = ["–", "–", "–", "none" if cap is None else f"{cap:.3g} m/s"]
        if metric:
            factor, unit = prefixed(metric.greatest if metric.greatest >= 1e4 else 1.0, "N/m")
            least, greatest, ratio = (
                f"{value:.0f}" if 100 <= value < 1e6 else f"{value:.3g}"
                for value in (
                    metric.least / factor,
                    metric.greatest / factor,
                    metric.stiffness_ratio,
                )
            )
            span = least if least == greatest else f"{least}–{greatest}"
            texts[1] = f"{span} {unit}"
            if not math.isnan(metric.share_on_floor):
                texts[0], texts[2] = ratio, f"{metric.share_on_floor:.0%}"
        if not session.status.frame.knows(Fact.SWITCHES):
            texts[3] = "–"
        for widget, text in zip(self.values, texts, strict=True):
            widget.setText(text)


class SwitchesPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.editors = {name: SwitchEditor(session, name) for name in SWITCHES}
        self.setting, self.metric_card = SettingChooser(session), MetricCard()
        self.sections: dict[Group, QToolButton] = {}
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 6, 8, 6)
        layout.setSpacing(4)
        self.whose = label(style="muted", wrap=True)
        self.parameters = NamedValues()
        self.parameters.setToolTip(tooltip("Those of the solver that made this frame."))
        layout.addWidget(self.parameters)
        layout.addWidget(self.whose)
        layout.addWidget(self.setting)
        for group in Group:
            box = QWidget()
            rows = QVBoxLayout(box)
            rows.setContentsMargins(0, 0, 0, 0)
            rows.setSpacing(3)
            for name, editor in self.editors.items():
                if SWITCHES[name].group == group:
                    rows.addWidget(editor)
            if group == Group.MAIN:
                rows.addWidget(self.metric_card)
            else:
                self.sections[group] = self._fold(group, box)
                layout.addWidget(self.sections[group])
            layout.addWidget(box)
        layout.addStretch()

    def go_to(self, name: str) -> None:
        """Unfold a switch, scroll to it, and give it the keyboard."""
        if section := self.sections.get(SWITCHES[name].group):
            section.setChecked(True)
        editor = self.editors[name]
        fields = [
            w for w in editor.findChildren(QWidget) if w.focusPolicy() & Qt.FocusPolicy.TabFocus
        ]
        for field in [field for field in fields if field.isEnabled()][-1:]:
            field.setFocus()
        if isinstance(area := self.parent().parent(), QScrollArea):  # type: ignore[union-attr]
            self.session.soon(lambda: area.ensureWidgetVisible(editor))

    @staticmethod
    def _fold(title: str, box: QWidget) -> QToolButton:
        header = QToolButton()
        header.setCheckable(True)
        header.setObjectName("section")

        def show(is_open: bool) -> None:
            header.setText(f"{'▾' if is_open else '▸'} {title}")
            box.setVisible(is_open)

        header.toggled.connect(show)
        show(False)
        return header

    def refresh(self) -> None:
        status = self.session.status
        self.metric_card.refresh(self.session)
        made_the_frame = status.frame.knows(Fact.SWITCHES)
        self.whose.setVisible(not made_the_frame)
        own = (
            {} if made_the_frame else parameters_at(status.scene, status.events, status.frame.index)
        )
        self.parameters.show_values({name: parameter_text(value) for name, value in own.items()})
        if not made_the_frame:
            self.whose.setText(
                "These did not make this frame. Changing one goes on from it in almviz's solver."
                if status.scene.has_materials
                else "These are almviz's, and cannot act: the recording has no materials."
            )
        self.setting.setEnabled(status.scene.has_materials)
        self.setting.show_settings(status.settings, status.scene)
        chosen, frame = status.settings.chosen, status.frame
        if made_the_frame and frame.index < status.series.frames:
            counts = {name: status.series[name][frame.index] for name in MEASURED}
            chosen |= {name: int(count) for name, count in counts.items() if count > 0}
        for name, editor in self.editors.items():
            editor.setEnabled(status.scene.has_materials)
            editor.show_settings(status.settings, status.scene.settings, chosen.get(name))
