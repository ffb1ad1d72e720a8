"""What a user must be told about a frame without asking."""

from almviz.core.units import counted
from solver.switches import Settings


def speed_cap_notice(count: float, settings: Settings) -> str:
    remedies = "More substeps or a larger gap raise the cap"
    if settings.budget_rule == "path_length":
        remedies += "; with budget_rule=distance, going back and forth does not count"
    return (
        f"The motion budget held back {counted(count, 'vertex', 'vertices')}: "
        f"it caps speed at {settings.budget / settings.dt:.3g} m/s. {remedies}."
    )


def no_separator_notice(count: float) -> str:
    return (
        f"{counted(count, 'pair')} had no separator. Such a pair touches or crosses, "
        "and has no plane and no force."
    )
