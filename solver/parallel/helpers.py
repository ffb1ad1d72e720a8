"""Threads that wait for jobs. A frame hands them dozens, and futures would cost more than some."""

import threading
import weakref
from collections.abc import Callable
from queue import SimpleQueue

Job = Callable[[], object]


class Helper:
    """One thread. It ends when it is stopped, or when no one holds it any more."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._errors: SimpleQueue[BaseException | None] = SimpleQueue()
        queues = (self._jobs, self._errors)
        self._thread = threading.Thread(target=_serve, args=queues, name="solver team", daemon=True)
        self._end = weakref.finalize(self, self._jobs.put, None)
        self._thread.start()

    def begin(self, job: Job) -> None:
        self._jobs.put(job)

    def wait(self) -> None:
        """Wait for the job, and raise what it raised."""
        if error := self._errors.get():
            raise error

    def stop(self) -> None:
        self._end()
        self._thread.join()


def _serve(jobs: SimpleQueue[Job | None], errors: SimpleQueue[BaseException | None]) -> None:
    while job := jobs.get():
        try:
            job()
        except BaseException as error:
            errors.put(error)
        else:
            del job  # or a step's arrays would be kept until the next one
            errors.put(None)
