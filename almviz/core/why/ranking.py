"""The order in which trials are listed."""

import math
from collections.abc import Iterable

from almviz.core.makers.tuning import Changes, Tuning
from almviz.core.why.symptom import Symptom
from almviz.core.why.trials import Effect, Trial


def ranked(
    trials: Iterable[Trial], tuning: Tuning, symptom: Symptom, order: list[Changes]
) -> list[Trial]:
    """Cures come first, by fewest changes, fewest problems, a return to defaults, and cost.

    Trials that are alike keep the `order` of their changes.
    """
    places = {effect: place for place, effect in enumerate(Effect)}

    def rank(trial: Trial) -> tuple[float, ...]:
        own = trial.own
        if own.first_frame is None:
            kinds = len({problem.kind for problem in own.problems})
            is_unusual = not tuning.is_usual(trial.changes)
            cost = own.frame_seconds if own.frame_seconds > 0.0 else math.inf
            work = max(tuning.work_of(trial.changes), 1.0)
            return places[trial.effect], len(trial.changes), kinds, is_unusual, work, cost
        late = own.speed if symptom.is_of_the_end else -own.first_frame
        lateness = 0 if trial.effect == Effect.NO_EFFECT else late
        return places[trial.effect], lateness, order.index(trial.changes)

    return sorted(trials, key=rank)
