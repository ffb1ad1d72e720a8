"""What a reduction has come to: in sentences, as a bug report, and as a record."""

import re
import shlex
from pathlib import Path
from typing import Any

from almviz.core.base.number_text import listed
from almviz.core.reducing.folder import PICTURE, RECORDING, Written
from almviz.core.reducing.newton_tester import SCRIPT, NewtonTester
from almviz.core.reducing.search import Reduction
from almviz.core.scene.from_arrays import SCENE
from almviz.record.version import VERSION
from almviz.record.wording import counted

_MOST_LISTED = 12


def _size(vertices: int, frames: int) -> str:
    return f"{counted(vertices, 'vertex', 'vertices')} and {counted(frames, 'frame')}"


def _frames(reduction: Reduction, written: Written) -> int:
    return written.frames if written.found else reduction.fault.sighting.frame


def headline(reduction: Reduction, written: Written) -> str:
    name, tester = reduction.fault.symptom.name, reduction.tester
    before = _size(reduction.scene.vertex_count, reduction.fault.sighting.frame)
    if not written.found:
        cause = f", as {reduction.trouble.rstrip('.')}" if reduction.trouble else ""
        if not reduction.is_complete and not reduction.runs:
            return (
                f"No smaller case of '{name}' has been tried. {RECORDING} has the frames around it."
            )
        return (
            f"The fault '{name}' does not survive when the run is made again in {tester.solver} "
            f"from its own state{cause}. Only the run itself has it, so {RECORDING} has the "
            "frames around it."
        )
    after = _size(written.case.scene.vertex_count, written.frames)
    if written.case.scene.vertex_count == reduction.scene.vertex_count:
        how = (
            "does not survive any cut that was tried"
            if reduction.is_complete
            else "has not been cut down yet"
        )
        return (
            f"The fault '{name}' {how}. The smallest case is the whole scene, with {after}, from "
            f"{before}."
        )
    return f"The fault '{name}' shows in {after}, down from {before}."


def details(reduction: Reduction, written: Written) -> list[str]:
    found, case, tester, source = written.found, written.case, reduction.tester, reduction.scene
    problem = found.sighting.problem if found else reduction.fault.problem
    sentences = [problem.story] if problem else []
    if found:
        kept = [body.name for body in case.scene.bodies]
        more = [f"{len(kept) - _MOST_LISTED} more"] * (len(kept) > _MOST_LISTED)
        excerpt = case.scene.excerpt
        assert excerpt
        sentences.append(
            f"It starts from frame {excerpt.frame} of '{excerpt.source}', and has "
            f"{'the bodies' if case.selection.is_whole else 'all or part of'} "
            f"{listed(kept[:_MOST_LISTED] + more)}."
        )
        if problem and problem.vertex is not None:
            sentences[-1] += (
                f" Its vertex {problem.vertex} was vertex {excerpt.vertices[problem.vertex]} there."
            )
        if border := int(case.is_border.sum()):
            how = "held still" if case.plan.holds_border else "driven as they moved in the run"
            sentences.append(f"Of its vertices, {border:,} are the cut's border, and are {how}.")
        if found.is_mended:
            sentences.append(
                f"With {tester.remedies}, the same case does not have the fault, so the cut does "
                "not "
                "force it."
            )
        elif border and not case.plan.holds_border:
            sentences.append(
                "No remedy is known to mend this case, so its border may have a part in the fault."
            )
    if isinstance(tester, NewtonTester):
        if written.test_says:
            sentences.append(f"{SCRIPT} needs only Newton, and fails there: {written.test_says}.")
        elif found:
            sentences.append(
                f"There is no {SCRIPT}, as no plain assertion that almviz knows fails on this "
                "fault."
            )
    elif (
        source.other_solver
        and not reduction.branch.segment_of(reduction.fault.sighting.frame).is_ours
    ):
        sentences.append(
            f"{source.solver_name} cannot be run from here, so almviz's solver stood in for it. "
            f"Whether {source.solver_name} has the fault in this case is not known."
        )
    if written.scene_trouble:
        sentences.append(f"There is no {SCENE}: {written.scene_trouble}.")
    elif not found or isinstance(tester, NewtonTester):
        does = "has the fault too" if written.scene_shows_it else "does not have the fault"
        sentences.append(f"{SCENE} is the same start for almviz's own solver, which {does}.")
    if not reduction.is_complete:
        sentences.append("The search was stopped, so there may be a smaller case.")
    return sentences


def _commands(written: Written) -> list[str]:
    plugins = [word for name in written.plugins for word in ("--plugin", name)]
    lines = [f"python {SCRIPT}"] * bool(written.test_says)
    if written.scene_shows_it:
        lines.append(shlex.join(["almviz", "run", SCENE, *plugins, "--strict"]))
    return [*lines, f"almviz {RECORDING}"]


def _plain(text: str) -> str:
    """Names are the user's own, and must not turn into Markdown."""
    return re.sub(r"([\\`*_\[\]<>&|#~])", r"\\\1", text)


def bug_report(reduction: Reduction, written: Written, folder: Path) -> str:
    provenance, scene = reduction.run.provenance, reduction.scene
    versions = {"almviz": VERSION} | dict(provenance.get("versions") or {})
    made_with = [f"{name} {version}" for name, version in versions.items()]
    made_with += [
        f"{k.replace('_', ' ')} {provenance[k]}"
        for k in ("device", "git_commit")
        if provenance.get(k)
    ]
    lines = [
        f"# {_plain(reduction.fault.symptom.name)}, in {_plain(scene.title)}",
        "",
        _plain(headline(reduction, written)),
        "",
        *(f"- {_plain(sentence)}" for sentence in details(reduction, written)),
        f"- {_plain(f'The solver is {scene.solver_name}, with {listed(made_with)}.')}",
        "",
        "To see it, in this folder:",
        "",
        *(f"    {command}" for command in _commands(written)),
        *(["", f"![The fault]({PICTURE})"] if (folder / PICTURE).exists() else []),
    ]
    return "\n".join(lines) + "\n"


def record(reduction: Reduction, written: Written) -> dict[str, Any]:
    found, scene = written.found, written.case.scene
    problem = found.sighting.problem if found else None
    return {
        "symptom": reduction.fault.symptom.name,
        "vertices": scene.vertex_count,
        "frames": _frames(reduction, written),
        "vertices_before": reduction.scene.vertex_count,
        "frames_before": reduction.fault.sighting.frame,
        "survives": found is not None,
        "complete": reduction.is_complete,
        "solver": reduction.tester.solver,
        "start_frame": written.case.plan.start,
        "problem": problem.as_dict() if problem else None,
        "mended_by_remedies": bool(found and found.is_mended),
        "scene_shows_it": written.scene_shows_it,
        "repro_fails_with": written.test_says or None,
        "runs": reduction.runs,
        "original_vertices": scene.original_vertices.tolist(),
        "text": " ".join([headline(reduction, written), *details(reduction, written)]),
    }
