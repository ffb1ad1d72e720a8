"""What a search in our own solver tries first, and how it saves time where trials are long."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from almviz.core.analysis.frame_queries import summarise_metric
from almviz.core.base.cause_kinds import CauseKind
from almviz.core.base.problem import ProblemKind
from almviz.core.makers.built_in import BuiltInMaker, maker_at
from almviz.core.makers.maker import Maker
from almviz.core.makers.tuning import Changes, Tuning
from almviz.core.run.branch import Branch
from almviz.core.scene.scene import Scene
from almviz.core.scene.switch_text import differences
from almviz.core.why.finding import Finding
from almviz.core.why.suspects import Suspect
from almviz.solver.settings.named_settings import SETTING, SOUND, with_setting
from almviz.solver.settings.switches import GLOBAL, Settings

_LONG = 3e7  # sweeps of a vertex, for all single changes together: some ten seconds on two cores
_SWEEPS_IN_AN_AUTOMATIC_STEP = 30  # that cost as much as its few global steps
_RUN_UP = 0.25  # s before the fault, from which changes are screened
_RUN_UPS_TO_PAY = 3  # A fault that comes sooner is nearly as quick to reach from the start.
_LATE = 1.25  # times the time to the fault. A trial that is clear until then has delayed it.
_TIGHTER = 16  # A reference divides the tolerance by this, if the run takes global steps already.


class Screen(NamedTuple):
    maker: Maker  # It goes on from shortly before the fault.
    until: float  # s


class Agenda(NamedTuple):
    likely: tuple[list[Changes], ...] = ()  # for each clue, the likeliest first
    # The rest is for a search that is long, and so ends as soon as it knows the cause.
    is_hurried: bool = False
    strict_from: float = math.inf  # s, from which a trial ends at a grave problem
    # If a sound run with these changes moves alike, the motion is the scene's.
    reference: Changes | None = None
    screen: Screen | None = None


def is_long(tuning: Tuning, seconds: float) -> bool:
    """Whether it is dear to try every switch for so long."""
    weight = _SWEEPS_IN_AN_AUTOMATIC_STEP if math.isnan(tuning.facts.iterations) else 1
    return weight * len(tuning.single_changes()) * seconds * tuning.sweeps_per_second > _LONG


def agenda_for(
    finding: Finding, branch: Branch, maker: BuiltInMaker, suspects: list[Suspect]
) -> Agenda:
    assert finding.symptom
    tuning, onset = maker.tuning_of(finding.frame.index), finding.frame.time
    singles = tuning.single_changes()
    waves = ([c for c in wave if c in singles] for wave in _clues(finding, tuning, suspects))
    likely = tuple(filter(None, waves))
    if maker.stands_in_for or not is_long(tuning, onset):
        return Agenda(likely)
    strict_from = 0.0 if finding.symptom.is_of_the_end else _LATE * onset
    if finding.motion.is_the_symptom:  # A motion that has begun goes on, so it is not screened.
        reference = reference_changes(branch.inputs_into(finding.frame.index).settings, maker.scene)
        return Agenda(likely, True, strict_from, reference=reference)
    return Agenda(likely, True, strict_from, screen=_screen(finding, branch, maker))


def _clues(finding: Finding, tuning: Tuning, suspects: list[Suspect]) -> Iterator[list[Changes]]:
    """The changes that the run itself points to. Those that add no work come first."""
    metric = summarise_metric(finding.scene, finding.frame)
    kinds = {p.kind for p in finding.problems if p.first <= finding.frame.index}
    if metric and metric.share_on_floor:
        yield [{"rho_floor": 0.0}]
    elif metric and metric.stiffness_ratio > 1.0:
        yield [{"rho_floor": 1.0}]
    if ProblemKind.CROSSING in kinds:
        yield [{"filter_rings": 1}]
    if ProblemKind.SPEED_CAP in kinds:
        yield [{"redetect": True}]
    if any(each.kind == CauseKind.UNCONVERGED and each.has_evidence for each in suspects):
        more = [changes for changes in tuning.single_changes() if tuning.work_of(changes) > 1.0]
        yield [*more, {"rigid_step": GLOBAL}, {"tolerance": tuning.value("tolerance") / 4}]


def reference_changes(settings: Settings, scene: Scene) -> Changes:
    """Every switch of the solver goes back to its default, as any of them may be at fault.

    A run that takes global steps already is also compared with a tighter tolerance.
    """
    sound = with_setting(settings, {SETTING: SOUND}, scene.own_switches)
    if settings.rigid_step == GLOBAL:
        sound = sound.changed({"tolerance": min(settings.tolerance, sound.tolerance / _TIGHTER)})
    return differences(settings, sound)


def _screen(finding: Finding, branch: Branch, maker: BuiltInMaker) -> Screen | None:
    """A state that is already broken would show the fault whatever is changed."""
    onset = finding.frame.time
    frame = finding.series.frame_at(onset - _RUN_UP)
    is_broken = any(
        problem.first <= frame and (problem.is_grave or problem.kind == ProblemKind.ENERGY_GAIN)
        for problem in finding.problems
    )
    if is_broken or onset < _RUN_UPS_TO_PAY * _RUN_UP or maker.later or not frame:
        return None
    return Screen(maker_at(finding.scene, branch, frame), onset + _RUN_UP / 2)
