"""What a comparison of two runs has found, in words and as a record."""

import math
from typing import Any

import numpy as np

from almviz.core.base.number_text import listed, parameter_text, quantity
from almviz.core.diff.difference import Difference, Inside
from almviz.core.diff.gaps import POSITION
from almviz.core.diff.noise import CLEAR
from almviz.core.diff.parameters import OTHER, Parameter
from almviz.core.diff.search import Diff
from almviz.core.frames.channels import value_text
from almviz.record.wording import counted

_MOST_LISTED, _MOST_QUANTITIES = 12, 3
_PHASE_WORDS = {
    "trial": "the trial",
    "anchor": "the anchor",
    "row rho": "ρ",
    "row force": "the force",
}


def _known(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _largest(values: Any) -> float:
    return float(np.fmax.reduce(np.asarray(values), initial=math.nan))


def record(diff: Diff) -> dict[str, Any]:
    """Where the runs agree, `size` and `noise` are the largest of the positions."""
    first, course, scene = diff.first, diff.course, diff.sides[0].scene
    vertex = first.vertex if first else None
    inside = diff.inside if isinstance(diff.inside, Inside) else None
    return {
        "differs": first is not None,
        "first_frame": first.frames[0] if first else None,
        "body": None if vertex is None else scene.body_of(vertex).name,
        "vertex": vertex,
        "quantity": first.quantity if first else None,
        "size": _known(first.size if first else _largest(course.sizes)),
        "noise": _known(first.noise if first else _largest(course.noises)),
        "parameters": {name: [each.a, each.b] for name, each in diff.parameters.items()},
        "frame_b": first.frames[1] if first else None,
        "time": first.time if first else None,
        "unit": first.unit if first else "m",
        "element": list(first.element) if first and first.element else None,
        "also": [each.quantity for each in diff.differences[1:]],
        "inside": inside and _record_of_phase(inside),
        "tolerance": diff.tolerance,
        "noise_from": diff.noise_from,
        "too_noisy_from": diff.too_noisy_from.frame if diff.too_noisy_from else None,
        "compared": [diff.frames.start, diff.frames.stop - 1],
        "provenance": {name: [each.a, each.b] for name, each in diff.provenance.items()},
        "text": " ".join([headline(diff), *details(diff)]),
    }


def _record_of_phase(inside: Inside) -> dict[str, Any]:
    kept = {
        name: getattr(inside, name) for name in ("substep", "sweep", "phase", "quantity", "vertex")
    }
    return kept | {"row": list(inside.pair) or None, "size": _known(inside.size)}


def _vertices(numbers: tuple[int, ...]) -> str:
    return f"vertices {', '.join(map(str, numbers))}"


def _what(diff: Diff, found: Difference) -> str:
    if found.text:
        return found.text
    place = ""
    if found.vertex is not None:
        place = f" at {_vertices(found.element)}" if found.element else f" of vertex {found.vertex}"
        place += f" of '{diff.sides[0].scene.body_of(found.vertex).name}'"
    name = (
        f"the {found.quantity}"
        if found.quantity in (POSITION, "velocity", "energy")
        else found.quantity
    )
    if math.isinf(found.size):
        return f"{name}{place} is not finite in one of them."
    return f"{name}{place} differs by {value_text(found.size, found.unit)}."


def headline(diff: Diff) -> str:
    if first := diff.first:
        own = "" if first.frames[0] == first.frames[1] else f", which is B's {first.frames[1]}"
        when = f"frame {first.frames[0]}{own}, at {first.time:.4g} s"
        return f"The runs first differ in {when}: {_what(diff, first)}"
    frames, largest = diff.frames, _largest(diff.course.sizes)
    span = f"in frames {frames.start} to {frames.stop - 1}"
    if not largest:
        return f"The runs agree {span}." + " Their positions have the same bits." * (
            not diff.interpolated
        )
    within = "the noise" if diff.noise else f"the tolerance of {quantity(diff.tolerance, 'm')}"
    apart = f"Their positions are up to {quantity(largest, 'm')} apart."
    return f"The runs agree {span}, within {within}. {apart}"


def _of_phase(inside: Inside) -> str:
    if inside.quantity == "substeps":
        return f"A takes that frame in {inside.values[0]} substeps, and B in {inside.values[1]}."
    where = f"Inside that frame, they part in substep {inside.substep}"
    if inside.quantity == "phase":
        return f"{where}: A goes on with '{inside.values[0]}', and B with '{inside.values[1]}'."
    what, row = _PHASE_WORDS[inside.quantity], f"the row of {_vertices(inside.pair)}"
    where += f", phase '{inside.phase}'"
    if inside.values[0]:
        sizes = f"is {inside.values[0]} in A and {inside.values[1]} in B"
        if inside.values[0] == inside.values[1]:
            sizes = f"differs by {quantity(inside.size, inside.unit)}"
        return f"{where}: {what} of {row} {sizes}."
    text = f"{where}: {what} of vertex {inside.vertex} differs by {quantity(inside.size, 'm')}."
    return text + f" Of its forces, that of {row} differs most." * bool(inside.pair)


def _of_noise(diff: Diff) -> list[str]:
    first, sentences = diff.first, []
    if diff.noise:
        runs = counted(
            len(diff.noise.runs) - 1, "seed" if diff.noise_from == "seeds" else "other run"
        )
        if first and first.noise >= 0.0:
            sentences.append(
                f"The noise there is {value_text(first.noise, first.unit)}, from {runs}."
            )
        elif not first:
            sentences.append(
                f"The noise is from {runs}. A difference counts from {CLEAR:g} times that."
            )
    elif first and first.quantity == POSITION:
        sentences.append(
            f"No noise is known, and the tolerance is {quantity(first.allowed, 'm')}. If this "
            "solver does not repeat itself, give more runs of A as noise."
        )
    if (noisy := diff.too_noisy_from) and not (
        first and first.frames[0] <= noisy.frame and not first.text
    ):
        outcome = "" if first else ", and agree"
        sentences.append(
            f"From frame {noisy.frame} ({noisy.time:.3g} s) the noise is too large to tell "
            f"positions apart. Past that, problems, energy and rest were compared{outcome}."
        )
    if diff.noise_ends_at is not None:
        sentences.append(
            f"The runs of the noise end at {diff.noise_ends_at:.4g} s, "
            "so nothing later was compared."
        )
    return sentences


def _values(diff: Diff, parameters: dict[str, Parameter]) -> str:
    def words(name: str, own: Parameter) -> str:
        since = f" from {diff.start + own.since:.4g} s" if own.since else ""
        a, b = ("mixed or none" if value is None else parameter_text(value) for value in own[:2])
        return parameter_text(name) + ("" if own.b == OTHER else f" {a} → {b}{since}")

    named = [words(name, own) for name, own in parameters.items()]
    more = [f"{len(named) - _MOST_LISTED} more"] * (len(named) > _MOST_LISTED)
    return "; ".join(named[:_MOST_LISTED] + more)


def details(diff: Diff) -> list[str]:
    first, (a, b), sentences = diff.first, diff.sides, list[str]()
    if first and first.places > 1:
        sentences.append(f"That is the largest of {first.places:,} in that frame.")
    if others := diff.differences[1:]:
        names = [each.quantity for each in others[:_MOST_QUANTITIES]]
        names += [f"{len(others) - len(names)} more"] * (len(others) > len(names))
        sentences.append(f"They also differ in {listed(names)}.")
    if diff.inside:
        sentences.append(_of_phase(diff.inside) if isinstance(diff.inside, Inside) else diff.inside)
    sentences += _of_noise(diff)
    if diff.parameters:
        sentences.append(f"Parameters that differ, from A to B: {_values(diff, diff.parameters)}.")
    elif first:
        sentences.append("No parameter that is known of both differs.")
    if diff.provenance:
        sentences.append(f"They were made with: {_values(diff, diff.provenance)}.")
    if diff.interpolated:
        sentences.append(
            f"Their frames fall at other times, so at {counted(diff.interpolated, 'instant')} "
            "only positions were compared, by interpolation."
        )
    if (
        not first
        and a.branch
        and b.branch
        and abs(a.span[1] - b.span[1]) > max(a.interval, b.interval)
    ):
        sentences.append(
            f"A ends at {a.span[1]:.4g} s and B at {b.span[1]:.4g} s. "
            "Only the time that both have was compared."
        )
    return sentences
