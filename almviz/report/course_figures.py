"""Plots of one run's course: a measure, the momentum ledger, and the sweeps of a step."""

from html import escape
from typing import Any

import numpy as np

from almviz.core.analysis.ledger import summed_lines
from almviz.core.diff.search import Diff
from almviz.core.frames.series import Series
from almviz.core.stepping.phase_frames import Convergence
from almviz.record.schema import Channel
from almviz.report.figures import themed
from almviz.solver.arrays import Floats
from almviz.view.palette import LEDGER_COLOURS, PALETTES

_LIGHT, _HEIGHT = PALETTES["light"], 280
_ON_THE_RIGHT = {"overlaying": "y", "side": "right", "tickmode": "auto", "showgrid": False}
_LEGEND = {"showlegend": True, "legend": {"orientation": "h", "y": 1.0, "yanchor": "bottom"}}


def _curve(x: Floats, y: Floats, name: str, colour: str, width: float = 2, **more: Any) -> Any:
    line = {"color": getattr(_LIGHT, colour), "width": width}
    return {"type": "scatter", "x": x.tolist(), "y": y.tolist(), "name": name, "line": line} | more


def _against_time(traces: list[Any], axis: str, mark: float | None, **layout: Any) -> Any:
    axes = {"xaxis": {"title": "Time (s)"}, "yaxis": {"title": axis}}
    figure = themed([trace | {"mode": "lines"} for trace in traces], _HEIGHT, **axes, **layout)
    return (
        figure if mark is None else figure.add_vline(mark, line_dash="dot", line_width=1, opacity=1)
    )


def _axis(name: str, unit: str) -> str:
    return escape(name if unit in ("", "1") else f"{name} ({unit})", quote=False)


def measure_figure(series: Series, key: str, mark: float | None) -> Any:
    """`mark` is a time to draw a line at."""
    if np.isnan(series[key]).all():
        return None
    curve = _curve(series["time"], series[key], escape(key), "accent")
    return _against_time([curve], _axis(key, series.unit_of(key)), mark)


def channel_figure(series: Series, channel: Channel, mark: float | None) -> Any:
    """Its value in each frame, or its greatest, least and mean."""
    if channel.on == "frame" or np.isnan(series[channel.measures[0]]).all():
        return measure_figure(series, channel.measures[0], mark)
    traces = [
        _curve(series["time"], series[key], key.rpartition("_")[2], colour)
        for key, colour in zip(channel.measures, ("row_force", "plane", "accent"), strict=True)
    ]
    return _against_time(traces, _axis(channel.name, channel.unit), mark, **_LEGEND)


def ledger_figure(
    series: Series, heading: Floats, body: str = "", mark: float | None = None
) -> Any:
    lines, unit = summed_lines(series, heading, body)
    traces = [
        _curve(series["time"], values, "total", LEDGER_COLOURS[part], 5, opacity=0.6)
        if part == "change"
        else _curve(series["time"], values, part, LEDGER_COLOURS[part])
        for part, values in lines.items()
    ]
    return _against_time(traces, f"Impulse ({unit})", mark, **_LEGEND) if traces else None


def difference_figure(diff: Diff) -> Any:
    course = diff.course
    curves = (
        (course.sizes, "distance", "accent"),
        (course.noises, "noise", "row_force"),
        (course.tolerances, "tolerance", "plane"),
    )
    times, mark = np.asarray(course.times), diff.first.time if diff.first else None
    traces = [
        _curve(times, np.where(np.greater(values, 0.0), values, np.nan), name, colour)
        for values, name, colour in curves
    ]
    figure = _against_time(traces, "Distance (m)", mark, **_LEGEND)
    return figure.update_yaxes(type="log", exponentformat="e")


def convergence_figure(step: Convergence | None) -> Any:
    if step is None:
        return None
    sweeps = np.arange(1.0, len(step.residual) + 1)
    return themed(
        [
            _curve(sweeps, step.residual, "residual (left)", "net_force"),
            _curve(sweeps, step.multiplier, "Σλ (right)", "row_force", yaxis="y2"),
        ],
        _HEIGHT,
        xaxis={"title": "Sweep"},
        yaxis={"title": step.label, "type": "log", "tickformat": ".3~s"},
        yaxis2={"title": "Σλ (N)", "rangemode": "tozero", **_ON_THE_RIGHT},
        **_LEGEND,
    )
