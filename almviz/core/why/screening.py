"""Screening: making each change shortly before the fault, to see which deserve a whole trial."""

import contextlib
import functools
from collections.abc import Iterator
from concurrent.futures import Executor, Future

from almviz.core.makers.tuning import Changes
from almviz.core.study.pool import as_finished
from almviz.core.why.agenda import Screen
from almviz.core.why.trials import Observation, Question, observe
from almviz.solver.stepping.step import Checkpoint


class Screening:
    def __init__(self, screen: Screen, question: Question) -> None:
        self.maker, self._question = screen.maker, question._replace(until=screen.until)
        self.passed: list[Changes] = []  # with those that could not be run, as they are still open
        self.failed: list[Changes] = []  # with which the symptom still showed

    def new_among(self, wanted: list[Changes]) -> list[Changes]:
        return [changes for changes in wanted if changes not in (*self.passed, *self.failed)]

    def run(self, wanted: list[Changes], pool: Executor, checkpoint: Checkpoint) -> Iterator[None]:
        """Yield after each run."""

        def submit(changes: Changes) -> Future[Observation]:
            job = functools.partial(observe, is_patient=False)
            return pool.submit(job, self.maker.changed(changes).portable(), self._question)

        with contextlib.closing(as_finished(wanted, submit, checkpoint)) as finished:
            for changes, seen in finished:
                has_shown = isinstance(seen, Observation) and seen.first_frame is not None
                (self.failed if has_shown else self.passed).append(changes)
                yield
