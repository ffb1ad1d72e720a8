"""The Run menu and the toolbar: play, step, reset and speed, with the frame and its time."""

import functools
import math
import sys
from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolBar, QToolButton, QWidget

from almviz.core.base.facts import Fact
from almviz.core.frames.fields import fields_of
from almviz.core.run.inside import jump, step_phase
from almviz.core.run.run import Run
from almviz.ui.session.actions import Actions
from almviz.ui.session.colours import Colours
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import Choices, SteadyLabel, label, tooltip
from almviz.ui.widgets.theme import icon

_BY_BODY = "Bodies"
SPEEDS = {"0.05×": 0.05, "0.25×": 0.25, "0.5×": 0.5, "1×": 1.0, "2×": 2.0, "max": math.inf}


def fill_run_menu(menu: QMenu, actions: Actions, session: Session) -> None:
    player = session.player
    menu.addAction(actions.add("play", "&Play or pause", player.toggle, "Space"))
    actions["play"].setAutoRepeat(False)

    def by_phase(by: int) -> Callable[[], None]:
        return lambda: player.advance(lambda run, checkpoint: step_phase(run, by, checkpoint))

    def by_jump(by: int, *, whole_steps: bool) -> Callable[[], None]:
        return lambda: player.advance(
            lambda run, checkpoint: jump(run, by, whole_steps=whole_steps, checkpoint=checkpoint)
        )

    add = actions.add
    menu.addAction(add("step", "One frame &forward", player.step, "Right", glyph="forward"))
    back = functools.partial(player.act, Run.step_back)
    menu.addAction(add("back", "One frame &back", back, "Left", glyph="back"))
    menu.addAction(
        add(
            "phase",
            "One p&hase forward, inside the frame",
            by_phase(1),
            "Shift+Right",
            short="Phase ›",
        )
    )
    menu.addAction(
        add("phase back", "One phase bac&k", by_phase(-1), "Shift+Left", short="‹ Phase")
    )
    for unit, keys, is_step in (("sweep", "Ctrl", False), ("substep", "Ctrl+Shift", True)):
        word = unit.capitalize()
        forward, backward = (by_jump(by, whole_steps=is_step) for by in (1, -1))
        menu.addAction(
            add(unit, f"One {unit} forward", forward, f"{keys}+Right", short=f"{word} ›")
        )
        menu.addAction(
            add(f"{unit} back", f"One {unit} back", backward, f"{keys}+Left", short=f"‹ {word}")
        )
    menu.addSeparator()
    menu.addAction(
        add("reset", "&Reset, keeping switches and edits", player.reset, "Home", glyph="reset")
    )
    menu.addAction(add("first", "First frame of this branch", lambda: player.seek(0), "Shift+Home"))
    menu.addAction(add("last", "&Last frame", lambda: player.seek(sys.maxsize), "End"))
    menu.addSeparator()
    take_over = add(
        "continue",
        "&Continue in almviz's solver",
        lambda: player.act(lambda run, _: run.take_over()),
        "Ctrl+Return",
    )
    session.changed.connect(
        lambda: take_over.setEnabled(not session.status.frame.knows(Fact.SWITCHES))
    )
    menu.addAction(take_over)
    speeds = menu.addMenu("&Speed")

    def is_at(speed: float) -> bool:
        return session.status.speed == speed

    for text, speed in SPEEDS.items():
        perform, checked = (
            functools.partial(player.set_speed, speed),
            functools.partial(is_at, speed),
        )
        speeds.addAction(actions.add(f"speed {text}", text, perform, checked=checked))


class Toolbar(QToolBar):
    def __init__(self, session: Session, actions: Actions, colours: Colours) -> None:
        super().__init__("Toolbar", movable=False, iconSize=QSize(18, 18))
        self.setObjectName("toolbar")
        self.toggleViewAction().setVisible(False)
        self._session = session
        self.play = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.play.setObjectName("primary")
        self.play.setToolTip(actions["play"].toolTip())
        self.play.clicked.connect(actions["play"].trigger)
        self.speed = Choices(
            SPEEDS,
            lambda text: session.player.set_speed(SPEEDS[text]),
            tooltip("Playback speed. To keep it, drawn frames are dropped, and never steps."),
        )
        self._fields: list[str | None] = [None]
        self.field = Choices(
            [],
            lambda _: colours.choose(self._fields[self.field.currentIndex()]),
            tooltip("Colour the bodies by a field."),
        )
        self.field.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.field.setSizeAdjustPolicy(Choices.SizeAdjustPolicy.AdjustToContents)
        self.field.setMaximumWidth(150)
        self.field.setMaxVisibleItems(25)
        self.scale = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        self.scale.setText("Scale ▾")
        self.scale.setToolTip(tooltip("The scale and the range of the colours."))
        self.scale.setStyleSheet("QToolButton::menu-indicator { image: none }")
        self.scale.addActions([actions[name] for name in ("log", "hold", "range", "worst of run")])
        self.clock, room = SteadyLabel("strong"), QWidget()
        room.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self._play_look: tuple[str, str] | None = None

        self.addAction(actions["open"])
        self.addSeparator()
        self.addAction(actions["reset"])
        self.addAction(actions["back"])
        self.addWidget(self.play)
        self.addAction(actions["step"])
        self.addWidget(self.speed)
        self.addSeparator()
        self.addActions([actions["phase back"], actions["phase"]])
        self.addSeparator()
        self.addWidget(self.clock)
        self.addWidget(room)
        self.addWidget(label("Colour by ", "muted"))
        self.addWidget(self.field)
        self.addWidget(self.scale)
        self.addAction(actions["worst"])
        self.addSeparator()
        self.addActions([actions[name] for name in ("oblique", "top", "side")])
        self.addSeparator()
        self.addActions([actions["export"], actions["search"]])
        session.changed.connect(self.refresh)

    def refresh(self) -> None:
        status = self._session.status
        word = "pause" if status.playing else "play"
        if (look := (word, self._session.palette.panel)) != self._play_look:
            self._play_look = look  # Any new icon has the window laid out again.
            self.play.setText(word.capitalize())
            self.play.setIcon(icon(*look))
        self.speed.show_choice(next(text for text in SPEEDS if SPEEDS[text] == status.speed))
        frame, field = status.frame, self._session.options.field
        when = "inside" if frame.inside else f"{frame.time:.3f} s"
        self.clock.show_text(f"frame {frame.index}    {when}", may_shrink=not status.playing)
        fields = fields_of(status.scene)
        self._fields = [None, *fields]
        if self.field.show_options([_BY_BODY, *(each.label for each in fields.values())]):
            for place, each in enumerate(fields.values(), 1):
                about = tooltip(each.label, each.help)
                self.field.setItemData(place, about, Qt.ItemDataRole.ToolTipRole)
        if not self.field.view().isVisible():  # else the user is choosing
            self.field.setCurrentIndex(self._fields.index(field))
        self.scale.setEnabled(field is not None)
