"""The answer to an inquiry: sentences, a ranked table, and the same as a record."""

import math
from collections.abc import Iterator
from typing import Any

from almviz.core.analysis.verdict import SETTLED_SPEED
from almviz.core.base.number_text import listed, quantity
from almviz.core.base.problem import ProblemKind, first_of_each_kind
from almviz.core.study.summary import Table, escaped, markdown_table
from almviz.core.why.evidence import PART_NAMES, evidence, when_and_where
from almviz.core.why.finding import Finding
from almviz.core.why.inquiry import Inquiry
from almviz.core.why.search import Search
from almviz.core.why.symptom import Holds
from almviz.core.why.trials import Effect, Trial
from almviz.record.wording import counted

COLUMNS = {
    "Change": "What differs from the run that was asked about.",
    "Result": "What that did to the symptom.",
    "First frame": "In which the symptom shows.",
    "Seeds clear": "On how many of the seeds tried it is gone, and the run is sound.",
    "Time": "The solver's for a frame, over that of the unchanged run.",
    "Problems": "Those that the trial had until it stopped, at the symptom or well past its time.",
}
TABLE_KEY = (
    "A trial stops at the symptom's first frame, and its problems are those until then. Time is "
    "the solver's for a frame, over that of the unchanged run."
)
_REMARKS = {
    Effect.OTHER_PHYSICS: "Gone if the physics is changed, which is no cure of the solver, with",
    Effect.UNCONFIRMED: "Clear so far, but not confirmed on other seeds",
    Effect.LUCKY: "Clear on some seeds only, so no cure",
    Effect.DELAYS: "Only delayed by",
    Effect.SLOWS: "Slowed, but not stopped, by",
    Effect.TRADES: "Traded for another fault by",
    Effect.UNSOUND: "Gone, but from a run that is still not sound, with",
    Effect.HIDES: "Only hidden, as the motion is held back with no force to account for it, by",
    Effect.ERROR: "Could not be run",
}


def headline(inquiry: Inquiry, finding: Finding) -> str:
    """Say when and where, or that there is nothing to explain."""
    if finding.symptom:
        return when_and_where(finding)
    if isinstance(asked := inquiry.asked, Holds) and (
        unknown := asked.condition.unknown(finding.series)
    ):
        reason = f"no frame of this run has a value for {listed(unknown)}"
    elif asked:
        reason = f"no frame shows {asked.name}"
    else:
        slight = "grave " if finding.problems else ""
        reason = f"the run has no {slight}problem, and does not end as moving"
    return f"There is nothing to explain: {reason}. {when_and_where(finding)}"


def _of_the_unchanged(search: Search) -> Iterator[str]:
    maker, baseline = search.maker, search.baseline
    assert baseline
    own, other, solver = baseline.observations[0], maker.stands_in_for, f"{maker.solver}'s solver"
    again = f"{solver}, going on from frame {maker.frame}," if other else "Made again, it"
    if own.error:
        yield f"The run could not be made again: {own.error}"
    elif not search.is_reproduced:
        yield f"{again} does not show it by {search.question.until:.3g} s, so no switch was tried."
    elif other:
        yield (
            f"{again} shows it too, in frame {baseline.onset}. "
            f"The trials are of {solver}, and not of {other}. They are a second opinion, and "
            "prove no cure there."
        )


def _of_luck(search: Search) -> Iterator[str]:
    baseline = search.baseline
    assert baseline
    if search.maker.has_own_process and len(baseline.onsets) < baseline.runs:
        runs = f"{len(baseline.onsets)} of {baseline.runs} runs"
        said = f"With nothing changed but a slight jitter of the start, it shows in {runs}."
        if search.is_too_rare:
            yield (
                f"{said} That is too seldom to tell a cure from luck, so no change was tried. It "
                "may show more often with more --seconds."
            )
        else:
            yield f"{said} So a cure must be clear in {search.seeds} runs out of {search.seeds}."
    elif len(baseline.onsets) < baseline.runs:
        yield (
            f"With nothing changed, only {len(baseline.onsets)} of {baseline.runs} "
            "seeds show it. So a change may miss it by luck, even on several seeds."
        )


def _factor(cost: float) -> str:
    return f"{float(f'{cost:.2g}'):g}"


def _cost_words(search: Search, cures: list[Trial]) -> str:
    costs = sorted(cost for cost in map(search.cost, cures) if not math.isnan(cost))
    span = " to ".join(dict.fromkeys(map(_factor, costs[:1] + costs[-1:])))
    return f" A frame then takes {span} times as long." if span else ""


def _of_least_values(search: Search, cures: list[Trial]) -> Iterator[str]:
    """Name the nearest value of each number that was tried in a cure, and fell short."""
    for cure in cures:
        if search.maker.has_own_process:  # Its numbers may go together, as one remedy's.
            less = [t for t in search.trials if search.tuning.is_less(t.changes, cure.changes)]
            less = [t for t in less if t.changes.keys() == cure.changes.keys()]
            most = (
                t
                for t in less
                if not any(search.tuning.is_less(t.changes, o.changes) for o in less)
            )
            yield from (
                f"That is about the least that does: {trial.label} does not." for trial in most
            )
            continue
        for name in search.tuning.numbers_in(cure.changes):
            short = [
                trial.changes[name]
                for trial in search.trials
                if trial.changes | {name: cure.changes[name]} == cure.changes
                and name in trial.changes
                and search.tuning.is_less(trial.changes, cure.changes)
            ]
            if short:
                nearest = min(short, key=lambda value: abs(value - cure.changes[name]))
                yield (
                    f"{name}={cure.changes[name]:g} is about the least change that does: "
                    f"{nearest:g} does not."
                )


def _of_cures(search: Search, cures: list[Trial]) -> Iterator[str]:
    if cures:
        one, maker = len(cures) == 1, search.maker
        verb = "cures it" if one else "each cure it"
        verb += f" in {maker.solver}" if maker.has_own_process or maker.stands_in_for else ""
        yield (
            f"{listed([trial.label for trial in cures])} {verb}: "
            f"it does not show by {search.question.until:.3g} s on any of {search.seeds} seeds, "
            f"and each of those runs is sound.{_cost_words(search, cures)}"
        )
        yield from _of_least_values(search, cures)
        if physical := [t.label for t in cures if search.tuning.changes_physics(t.changes)]:
            which = "That" if one else listed(physical)
            yield f"{which} changes the physics, and not only how it is solved."
        if all(len(trial.changes) > 1 for trial in cures) and not maker.has_own_process:
            yield "No switch cures it alone."
    elif search.untried and (alike := search.alike_in_reference):
        # A trial of any other symptom stops at its first frame, and so has no last speed.
        is_whole = search.question.symptom.is_of_the_end
        ending = f", ending at {quantity(alike.own.speed, 'm/s')}" * is_whole
        yield (
            f"The scene itself moves like this. With {alike.label}, which converges in each step, "
            f"the run is sound and shows it too{ending}. "
            "So no switch cures it, and one that stopped the motion would only hide it."
        )
    elif search.maker.has_own_process:
        if search.is_complete and search.trials:
            made = counted(len(search.trials), "trial")
            yield f"Nothing is confirmed: no change cures it in {search.maker.solver}, in {made}."
        elif search.is_complete and not search.is_too_rare:
            yield "Nothing is confirmed, as no change that almviz can make would mend this."
    elif search.is_complete and search.is_beyond_switches:
        yield "No switch cures it: every trial begins with the same mistake."
    elif search.is_complete:
        work = max(search.tuning.work_of(trial.changes) for trial in search.trials)
        yield (
            f"No switch cures it, in {counted(len(search.trials), 'trial')}: one switch at a "
            f"time, and several at once, with up to {work:g} times as many sweeps."
        )
    if (motion := search.question.own_motion) and not cures and motion.carrier:
        yield f"The scene itself asks for this motion, through {PART_NAMES[motion.carrier]}."


def _of_no_effect(search: Search) -> Iterator[str]:
    """A switch has no effect only if none of the values that were tried has any.

    The first one has a sentence to itself. The table of switches begins with the usual suspects.
    """
    baseline, effects = search.baseline, search.effects_by_switch()
    assert baseline
    curing = {name for trial in search.least_cures() for name in trial.changes}
    if names := [
        n for n, seen in effects.items() if seen == {Effect.NO_EFFECT} and n not in curing
    ]:
        first, *others = names
        proof = f"it begins within {baseline.tolerance} frames of frame {baseline.onset}"
        if baseline.is_of_the_end:
            proof = "the run ends within a factor of 2 of the speed that it has unchanged"
        nor = f" The same goes for {listed(others)}." if others else ""
        yield f"{first} has no effect: with each value tried, {proof}.{nor}"


def _of_the_untried(search: Search) -> Iterator[str]:
    if not (untried := search.untried):
        return
    screening = search.screening
    if screening and (failed := [changes for changes in untried if changes in screening.failed]):
        labels, frame = listed([*map(search.tuning.label_of, failed)]), screening.maker.frame
        yield f"It still shows if one of these is changed from frame {frame} on: {labels}."
    yield (
        f"Trials are long here, so {counted(len(untried), 'single change')} had no whole trial. "
        "The option --every-switch tries them all."
    )


def _of_the_set_up(finding: Finding) -> list[str]:
    return [
        f"Mend the set-up first. {problem.text}"
        for problem in finding.problems
        if problem.kind == ProblemKind.SETUP and problem.is_grave
    ]


def answer(inquiry: Inquiry) -> list[str]:
    """Say what changes the symptom, as far as the trials so far show."""
    finding, search = inquiry.finding, inquiry.search
    sentences = _of_the_set_up(finding) if finding and finding.symptom else []
    if search and search.maker.has_own_process:  # Its causes name the mistake.
        sentences = []
    opinion = [inquiry.second_opinion.text] if inquiry.second_opinion else []
    return [
        *sentences,
        *(_of_trials(search) if search and search.baseline else ()),
        *inquiry.remarks,
        *opinion,
    ]


def _of_overriding(search: Search) -> Iterator[str]:
    said = {t.own.overridden: t.label for t in search.trials if t.effect == Effect.OVERRIDDEN}
    yield from (f"{label} did not take effect: {words}" for words, label in said.items())


def _of_trials(search: Search) -> list[str]:
    sentences, cures = [*_of_the_unchanged(search)], search.least_cures()
    # A trial that goes further than a cure was only a step on the way to it.
    ranked = [
        trial
        for trial in search.ranked()
        if trial.effect != Effect.UNCONFIRMED or not search.is_complete
    ]
    if search.is_reproduced:
        sentences += _of_cures(search, cures)
        sentences += _of_luck(search)
        sentences += _of_overriding(search)
        sentences += _of_no_effect(search)
    for effect, remark in _REMARKS.items():
        if own := [t.label for t in ranked if t.effect == effect and len(t.changes) == 1]:
            sentences.append(
                f"{remark}{'' if remark.endswith(('by', 'with')) else ':'} {listed(own)}."
            )
    return [*sentences, *_of_the_untried(search)]


def cause_heading(inquiry: Inquiry) -> str:
    """What no trial has shown is never called the cause."""
    causes = inquiry.causes
    if not any(cause.is_confirmed for cause in causes):
        return "What may cause it"
    return "The cause" if len(causes) == 1 else "The causes, likeliest first"


def cause_sentences(inquiry: Inquiry) -> list[str]:
    return [cause.sentence for cause in inquiry.causes]


def code_of(inquiry: Inquiry) -> list[str]:
    """The lines that make the best cure, to be pasted. Each cause's come after its place."""
    causes = [cause for cause in inquiry.causes if cause.is_confirmed]
    needed = len(inquiry.search.following.confirmed) if inquiry.search else 0
    return [
        line
        for cause in causes[: needed or 1]
        for line in [*[f"# {cause.where}"] * bool(cause.where), *cause.code]
    ]


def _unfinished(inquiry: Inquiry) -> list[str]:
    search = inquiry.search
    if not search or search.is_complete:
        return []
    return [f"The search was stopped after {counted(search.done, 'run')}, and is not complete."]


def final_answer(inquiry: Inquiry) -> list[str]:
    """The answer once no more trials will come. It says so if some were left out."""
    return [*answer(inquiry), *_unfinished(inquiry)]


def table_line(search: Search, trial: Trial) -> list[str]:
    own, baseline = trial.own, search.baseline
    assert baseline
    result, speed = str(trial.effect), quantity(own.speed, "m/s")
    if trial.effect == Effect.TRADES:
        troubles = [str(problem.kind) for problem in baseline.new_troubles(own)]
        result += f" for {troubles[0] if troubles else f'motion at {speed}'}"
    elif trial.effect == Effect.UNSOUND and own.problems:
        result += f": {own.problems[0].kind}"
    elif trial.effect == Effect.OVERRIDDEN:
        result += f": {own.overridden}"
    elif trial.effect == Effect.UNCONFIRMED and search.is_complete:
        result = "clear, but less will do" if search.least_cures() else result
    elif trial.effect == Effect.ERROR:
        result += f": {next(each.error for each in trial.observations if each.error)}"
    elif baseline.is_of_the_end or (own.first_frame is None and own.speed >= SETTLED_SPEED):
        result += f"; ends at {speed}"
    cost = search.cost(trial) if own.first_frame is None else math.nan
    first = f"not by {own.seconds:.3g} s" if own.first_frame is None else str(own.first_frame)
    return [
        trial.label,
        result,
        "–" if own.error else first,
        f"{baseline.count_clear(trial.observations)} of {len(trial.observations)}",
        "–" if math.isnan(cost) else f"{_factor(cost)}×",
        ", ".join(str(problem.kind) for problem in first_of_each_kind(own.problems)) or "none",
    ]


def table(inquiry: Inquiry) -> Table:
    search = inquiry.search
    lines = [table_line(search, trial) for trial in search.ranked()] if search else []
    return [list(COLUMNS), *lines] if lines else []


def _trial_record(search: Search, trial: Trial) -> dict[str, Any]:
    cost = search.cost(trial) if trial.own.first_frame is None else math.nan
    return {
        "settings": dict(trial.changes),
        "seconds": None if trial.own.error else trial.own.seconds,
        "first_frame": trial.own.first_frame,
        "problems": [problem.as_dict() for problem in trial.own.problems],
        "result": trial.effect.name.lower(),
        "seeds": len(trial.observations),
        "cost": None if math.isnan(cost) else cost,
        "solver": search.maker.solver,
        "changes_physics": search.tuning.changes_physics(trial.changes),
        "error": next(filter(None, (o.error or o.overridden for o in trial.observations)), None),
    }


def record(inquiry: Inquiry, finding: Finding) -> dict[str, Any]:
    """What `almviz why --json` prints."""
    search, symptom = inquiry.search, finding.symptom
    baseline = search and search.baseline
    lists: dict[str, list[dict[str, Any]]] = {"cures": [], "no_effect": [], "other": []}
    for trial in search.ranked() if search else ():
        assert search
        own = _trial_record(search, trial)
        lists.get(own["result"], lists["other"]).append(own)
    return {
        "symptom": symptom.name if symptom else None,
        "first_frame": finding.first,
        "body": finding.body,
        "vertex": finding.vertex,
        "evidence": [headline(inquiry, finding), *(evidence(finding) if symptom else ())],
        "answer": final_answer(inquiry),
        "causes": [cause.as_dict() for cause in inquiry.causes],
        **lists,
        "untried": [dict(changes) for changes in search.untried] if search else [],
        "repeats": baseline and {"runs": baseline.runs, "showing_it": len(baseline.onsets)},
        "second_opinion": inquiry.second_opinion and inquiry.second_opinion.as_dict(),
        "complete": not _unfinished(inquiry),
    }


def markdown(inquiry: Inquiry, finding: Finding) -> str:
    """Write the answer for pasting into an issue or a pull request."""

    def bullets(sentences: list[str]) -> str:
        return "".join(f"- {escaped(sentence)}\n" for sentence in sentences)

    code = code_of(inquiry)
    parts = [
        f"**{escaped(headline(inquiry, finding))}**\n",
        bullets([*cause_sentences(inquiry), *final_answer(inquiry)]),
        "The change:\n\n" + "".join(f"    {line}\n" for line in code) if code else "",
        markdown_table(lines) if (lines := table(inquiry)) else "",
        f"What the run shows:\n\n{bullets(evidence(finding))}" if finding.symptom else "",
        f"To reproduce:\n\n    {inquiry.command}\n",
    ]
    return "\n".join(filter(None, parts))
