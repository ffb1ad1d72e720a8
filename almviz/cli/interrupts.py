"""Ctrl+C, wherever it falls. An import may make another error of it, and a callback lose it."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

_RETRY = 0.05  # s


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """After Ctrl+C, whatever error ends the block leaves it as KeyboardInterrupt."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    was_pressed, report_lost = False, sys.unraisablehook

    def interrupt(*_: object) -> None:
        nonlocal was_pressed
        was_pressed = True
        raise KeyboardInterrupt

    def retry(lost: Any) -> None:
        if isinstance(lost.exc_value, KeyboardInterrupt):
            timer = threading.Timer(_RETRY, signal.raise_signal, [signal.SIGINT])
            timer.daemon = True
            timer.start()
        else:
            report_lost(lost)

    previous, sys.unraisablehook = signal.signal(signal.SIGINT, interrupt), retry
    try:
        yield
    except Exception:
        if was_pressed:
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.signal(signal.SIGINT, previous)
        sys.unraisablehook = report_lost
        if was_pressed:
            # If it fell in code that was run from text, as a new dataclass's is, Python takes it
            # for unhandled and ends `python -m` with the signal. Running more text clears that.
            exec("")
