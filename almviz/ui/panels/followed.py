"""The followed row against time."""

from typing import NamedTuple

import numpy as np

from almviz.record.schema import USER, Channel
from almviz.record.wording import counted
from almviz.solver.codes import Regime
from almviz.ui.panels.time_plot import TimePlot
from almviz.ui.session.session import Session
from almviz.ui.widgets.controls import label
from almviz.ui.widgets.curve import Curve, axis_label


class _Quantity(NamedTuple):
    """One choice of what to plot: its axis label, its factor from SI units, and its curves."""

    axis: str
    factor: float
    curves: dict[str, Curve]  # by their key in the followed row's values


def _d_and_n_curves(name: str) -> dict[str, Curve]:
    return {
        f"{name}_direction": Curve("d", "direction", width=3),
        f"{name}_normal": Curve("n", "normal", dashed=True, width=1.5),
    }


_QUANTITIES = {
    "force and λ": _Quantity(
        "As applied (N)",
        1.0,
        {
            "force": Curve("force", "row_force"),
            "multiplier": Curve("λ going in", "net_force", width=1.2),
            "carried": Curve("carried", "plane", dashed=True, width=1.2),
        },
    ),
    "gaps": _Quantity("Gap as applied (mm)", 1e3, _d_and_n_curves("gap")),
    "tilts": _Quantity("Tilt as applied (°)", 1.0, _d_and_n_curves("tilt")),
    "regime": _Quantity("Regime", 1.0, {"regime": Curve("", "accent", title="regime")}),
}
_REGIME_TICKS = [[(regime.value, regime.name.lower()) for regime in Regime]]


def _quantity_of(channel: Channel) -> _Quantity:
    curves = {USER + channel.name: Curve("", "accent", title=channel.name)}
    return _Quantity(axis_label(channel.name, channel.unit), 1.0, curves)


class FollowedPlot(TimePlot):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.pair = label(style="strong")
        self.pair.setMinimumWidth(1)
        self.controls.insertWidget(0, self.pair, 1)
        self.quantity = self.add_choices(_QUANTITIES, "A curve breaks where the pair is no row.")
        self.column.insertWidget(1, self.key)
        self.key.setContentsMargins(8, 1, 0, 0)

    def refresh(self) -> None:
        status, followed = self.session.status, self.session.status.followed
        channels = [
            channel
            for channel in status.scene.declared.on("row")
            if followed and USER + channel.name in followed.values
        ]
        self.quantity.show_options([*_QUANTITIES, *(channel.name for channel in channels)])
        chosen = [*_QUANTITIES.values(), *map(_quantity_of, channels)][self.quantity.currentIndex()]
        is_regime = "regime" in chosen.curves
        self.axis_labels["left"] = chosen.axis
        axis = self.plot.getAxis("left")
        axis.setTicks(_REGIME_TICKS if is_regime else None)
        axis.setWidth(78 if is_regime else 52)
        if followed is None:
            self.pair.clear()
            self.show_lines({}, empty="Choose a row,\nand press Plot in time.")
            return
        waiting = "pause to fill in" if status.playing else "stepping through"
        self.pair.setText(
            f"{waiting} {counted(followed.missing, 'frame')}…"
            if followed.missing
            else followed.name
        )
        is_absent = not followed.missing and np.isnan(followed.values["gap_direction"]).all()
        times = status.series["time"]
        lines = {c: (times, chosen.factor * followed.values[f]) for f, c in chosen.curves.items()}
        self.show_lines(
            lines,
            least=float(max(Regime)) if is_regime else 0.0,
            from_zero="gap_normal" not in chosen.curves,
            empty="This pair is never a row on this branch." if is_absent else "",
        )
