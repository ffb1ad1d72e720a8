"""The functions that make many runs: `scan`, `compare` and `why`."""

import contextlib
import os
import warnings
from collections.abc import Generator, Iterable, Mapping
from concurrent.futures import Executor
from typing import Any, TypedDict, Unpack

from tqdm import tqdm

from almviz.api.values import checked, plain, plain_pairs
from almviz.core.makers.launch import Launch, is_program
from almviz.core.run.opening import open_source
from almviz.core.run.run import Run
from almviz.core.study.comparison import Comparison
from almviz.core.study.plan import SEEDS, Study
from almviz.core.study.scan import Scan
from almviz.core.why.answer import record
from almviz.core.why.asking import inquiry_into_program, switch_trials
from almviz.core.why.run_inquiry import RunInquiry
from almviz.core.why.symptom import parse_symptom
from almviz.record.errors import InputError
from almviz.solver.settings.domains import NON_NEGATIVE, POSITIVE, Number

Source = str | os.PathLike[str]
Vary = Mapping[str, Iterable[object]]


class OfProgram(TypedDict, total=False):
    """The keywords that are only for a program, as the command line's options are."""

    arguments: Iterable[object]
    python: Source | None
    unit: str
    world: int | None
    timeout: float | None


def launch_of(given: OfProgram) -> Launch:
    if unknown := given.keys() - set(Launch._fields):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    arguments, python = given.get("arguments", ()), given.get("python")
    if isinstance(arguments, str):
        raise InputError(f"arguments must be a list of words, such as {arguments.split()}.")
    world, timeout = given.get("world"), given.get("timeout")
    return Launch(
        arguments=tuple(map(str, arguments)),
        python=None if python is None else os.fspath(python),
        unit=given.get("unit", "m"),
        world=None if world is None else checked("world", Number(low=0, whole=True), world),
        timeout=None if timeout is None else checked("timeout", POSITIVE, timeout),
    )


def _variations(vary: Vary) -> dict[str, tuple[object, ...]]:
    if not isinstance(vary, Mapping):
        raise InputError(
            "vary must map each key to a list of values, such as {'friction': [0, 1]}."
        )
    variations = {}
    for key, given in vary.items():
        if isinstance(values := plain(given), str) or not isinstance(values, Iterable):
            raise InputError(f"vary[{key!r}] must be a list of values, such as [{values!r}].")
        variations[key] = tuple(map(plain, values))
    return variations


def _seconds(seconds: float | None) -> float | None:
    return None if seconds is None else checked("seconds", POSITIVE, seconds)


def _see_through(runs: Generator[Any, None, None], name: str, total: int | None = None) -> None:
    try:
        with contextlib.closing(runs):
            for _ in tqdm(runs, total=total, unit="run", disable=None, leave=False):
                pass
    except KeyboardInterrupt:
        warnings.warn(f"The {name} was interrupted, and is not complete.", stacklevel=3)


def scan(
    source: Source,
    vary: Vary,
    overrides: Mapping[str, object] | None = None,
    *,
    seconds: float | None = None,
    inspect_at: float = 1.0,
    executor: Executor | None = None,
    **program: Unpack[OfProgram],
) -> list[dict[str, Any]]:
    """Run every combination, and return the records of `almviz scan --json`.

    With no executor it uses a process for each core. Ctrl+C returns what has finished.
    """
    study = Study(
        sources=(os.fspath(source),),
        vary=_variations(vary),
        overrides=plain_pairs(overrides),
        seconds=_seconds(seconds),
        inspect_at=checked("inspect_at", NON_NEGATIVE, inspect_at),
        launch=launch_of(program),
    )
    grid = Scan(study)
    _see_through(grid.run(executor), "scan", len(grid.cases))
    return [outcome.as_dict() for outcome in grid.finished]


def compare(
    sources: Source | Iterable[Source],
    vary: Vary | None = None,
    overrides: Mapping[str, object] | None = None,
    *,
    seconds: float | None = None,
    inspect_at: float = 1.0,
    seeds: int = 1,
    executor: Executor | None = None,
    **program: Unpack[OfProgram],
) -> list[dict[str, Any]]:
    """Run up to nine variants on one clock, and return the records of `almviz compare --json`."""
    listed = [sources] if isinstance(sources, str | os.PathLike) else sources
    study = Study(
        sources=tuple(os.fspath(source) for source in listed),
        vary=_variations(vary or {}),
        overrides=plain_pairs(overrides),
        seconds=_seconds(seconds),
        inspect_at=checked("inspect_at", NON_NEGATIVE, inspect_at),
        seeds=checked("seeds", SEEDS, seeds),
        launch=launch_of(program),
    )
    comparison = Comparison(study)
    comparison.compute(id, executor=executor)
    return comparison.records()


def why(
    source: Source,
    overrides: Mapping[str, object] | None = None,
    *,
    symptom: str | None = None,
    seconds: float | None = None,
    vary: Vary | None = None,
    every_switch: bool = False,
    executor: Executor | None = None,
    **program: Unpack[OfProgram],
) -> dict[str, Any]:
    """Find a symptom and its causes, and return the record of `almviz why --json`.

    With no executor it uses a process for each core. Ctrl+C returns the trials that have finished.
    """
    name, launch, length = os.fspath(source), launch_of(program), _seconds(seconds)
    given, named = plain_pairs(overrides), _variations(vary or {})
    launch.check([name])
    if is_program(name, launch):
        inquiry = inquiry_into_program(name, launch, given, symptom, length, named)
    else:
        run = Run(open_source(name, given), budget=0)
        asked, extra = parse_symptom(symptom, run.scene), switch_trials(run.scene, named)
        inquiry = RunInquiry(run, asked, length, extra=extra, every_switch=every_switch)
    finding = inquiry.find(executor=executor)
    _see_through(inquiry.run(executor), "search")
    return record(inquiry, finding)
