"""Switches and their values as text, in the form that `--set` takes."""

from almviz.solver.settings.named_settings import (
    CONVERGED,
    DRIFT_STUDY,
    SETTING,
    setting_in_force,
    with_setting,
)
from almviz.solver.settings.switches import SWITCHES, Settings


def format_value(value: object) -> str:
    if value is None:
        return "auto"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return ",".join(map(format_value, value)) or "[]"
    if isinstance(value, float):
        short = f"{value + 0.0:g}"  # The sum turns −0 into 0.
        return short if float(short) == value else repr(value)
    return str(value)


def differences(before: Settings, after: Settings) -> dict[str, object]:
    """The switches that differ, with their new values."""
    old = before.as_dict()
    return {name: value for name, value in after.as_dict().items() if value != old[name]}


def solver_table(settings: Settings) -> dict[str, object]:
    """The fewest keys that give these switches: from the defaults, or from a named setting."""
    tables = [differences(Settings(), settings)]
    for name in (CONVERGED, DRIFT_STUDY):
        named = with_setting(Settings(), {SETTING: name}, {})
        tables.append({SETTING: name} | differences(named, settings))
    return {key: "auto" if value is None else value for key, value in min(tables, key=len).items()}


def describe(values: dict[str, object]) -> list[str]:
    """`KEY=VALUE` for each, as `--set` takes them."""
    return [f"{key}={format_value(values[key])}" for key in (SETTING, *SWITCHES) if key in values]


def describe_change(before: Settings, after: Settings) -> list[str]:
    """The same for a change. One of many switches goes by the name of its setting."""
    changes = differences(before, after)
    name = setting_in_force(after, {}) if len(changes) > 2 else None
    if name is None:
        return describe(changes)
    named = with_setting(before, {SETTING: name}, {})
    own = {key: value for key, value in differences(named, after).items() if key in changes}
    return describe({SETTING: name} | own)
