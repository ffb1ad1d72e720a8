"""Switch changes in the course of a run."""

from dataclasses import dataclass

from solver.switches import SWITCHES, Settings


def format_value(value: object) -> str:
    if value is None:
        return "auto"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        short = f"{value:g}"
        return short if float(short) == value else repr(value)
    return str(value)


def differences(before: Settings, after: Settings) -> dict[str, object]:
    """The switches that differ, with their new values."""
    old = before.as_dict()
    return {name: value for name, value in after.as_dict().items() if value != old[name]}


def describe(values: dict[str, object]) -> list[str]:
    """`KEY=VALUE` for each, as `--set` takes them."""
    return [f"{name}={format_value(values[name])}" for name in SWITCHES if name in values]


@dataclass(frozen=True, kw_only=True)
class Event:
    """`after` first acts on the step that leaves `frame`."""

    frame: int
    time: float  # s
    before: Settings
    after: Settings

    @property
    def label(self) -> str:
        return ", ".join(describe(differences(self.before, self.after)))

    @property
    def story(self) -> str:
        """With the old values, for a reader who has not seen the run."""
        changes = differences(self.before, self.after).items()
        parts = (
            f"{name} {format_value(getattr(self.before, name))} → {format_value(value)}"
            for name, value in changes
        )
        return f"{', '.join(parts)} at frame {self.frame} ({self.time:.2f} s)"
