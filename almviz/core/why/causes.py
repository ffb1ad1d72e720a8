"""The causes of a symptom: what its run's set-up suggests, and what the trials have confirmed."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from almviz.core.base.cause_kinds import CauseKind
from almviz.core.base.number_text import listed
from almviz.core.makers.tuning import Tuning, assignments
from almviz.core.why.following import Lead, first_remedy
from almviz.core.why.search import Search
from almviz.core.why.suspects import Suspect


class Cause(NamedTuple):
    kind: CauseKind
    text: str
    where: str | None = None  # FILE:LINE
    is_confirmed: bool = False
    changes: Mapping[str, Any] = {}  # that mend it, or that would be tried first
    code: tuple[str, ...] = ()  # those, in the user's own spelling
    changes_physics: bool = False

    @property
    def sentence(self) -> str:
        status = "Confirmed" if self.is_confirmed else "Not confirmed"
        return f"{status}: {self.text}{f' See {self.where}.' if self.where else ''}"

    def as_dict(self) -> dict[str, Any]:
        return {
            "kind": str(self.kind),
            "text": self.text,
            "where": self.where,
            "confirmed": self.is_confirmed,
            "settings": dict(self.changes),
            "code": list(self.code),
            "changes_physics": self.changes_physics,
        }


def _cause(lead: Lead, tuning: Tuning | None, *, is_confirmed: bool) -> Cause:
    suspect, changes = lead
    if not (tuning and changes):
        return Cause(suspect.kind, suspect.text)
    is_physical = tuning.changes_physics(changes)
    return Cause(
        kind=suspect.kind,
        text=suspect.text + " Mending that changes the physics." * is_physical,
        where=next(filter(None, map(tuning.place_of, changes, changes.values())), None),
        is_confirmed=is_confirmed,
        changes=changes,
        code=tuple(tuning.spelling(changes)),
        changes_physics=is_physical,
    )


def _shown_by_cures(search: Search, suspects: list[Suspect]) -> list[Lead]:
    """One for each kind. Those that the run itself points to come first."""
    tuning, leads = search.tuning, dict[CauseKind, Lead]()
    for cure in search.least_cures():
        kind, old = tuning.kind_of(cure.changes), {k: tuning.value(k) for k in cure.changes}
        known = assignments({key: value for key, value in old.items() if value is not None})
        text = f"With {cure.label} it is gone."
        if known:
            text = f"{listed(known)} {'lets' if len(known) == 1 else 'let'} it happen. {text}"
        read = next((s for s in suspects if s.kind == kind and s.has_evidence), None)
        leads.setdefault(kind, Lead(read or Suspect(kind, text, has_evidence=False), cure.changes))
    return sorted(leads.values(), key=lambda lead: not lead.suspect.has_evidence)


def causes_of(suspects: list[Suspect], tuning: Tuning | None, search: Search | None) -> list[Cause]:
    """Confirmed ones come first. `search` is one in the solver that had the fault, if any is."""
    confirmed: list[Lead] = []
    if search:
        confirmed = list(search.following.confirmed)
        followed = {key for lead in confirmed for key in lead.changes}
        others = _shown_by_cures(search, suspects)
        confirmed += [lead for lead in others if followed.isdisjoint(lead.changes)]
    causes = [_cause(lead, tuning, is_confirmed=True) for lead in confirmed]
    if search and search.alike_in_reference:  # It has converged, and that changed nothing.
        suspects = [suspect for suspect in suspects if suspect.kind != CauseKind.UNCONVERGED]
    for suspect in suspects:
        if suspect.has_evidence and suspect.kind not in (cause.kind for cause in causes):
            changes = first_remedy([suspect], tuning) if tuning else {}
            causes.append(_cause(Lead(suspect, changes), tuning, is_confirmed=False))
    return causes
