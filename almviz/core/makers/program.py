"""A user's program, which runs in a process of its own while its frames are recorded here."""

import contextlib
import json
import math
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import Any, Self

from almviz.core.makers.adapters import Engine
from almviz.core.makers.interpreter import interpreter_for
from almviz.core.makers.receiver import Receiver
from almviz.record import watch
from almviz.record.errors import AlmvizError
from almviz.record.schema import RECORDING_SUFFIX
from almviz.record.watch.terms import Orders, Trial

_LOOK_AGAIN = 0.02  # s
_PATIENCE = 4.0  # s for it to end by itself


class Program:
    """Its input and output are ours. At the end of a `with` block, it is ended."""

    def __init__(
        self,
        engine: Engine,
        name: str,
        arguments: Sequence[str] = (),
        *,
        python: str | None = None,
        record: Path | None = None,
        is_held: bool = False,
        frames: int | None = None,
        last: int | None = None,
        world: int | None = None,
        unit: str = "m",
        keeps_trials: bool = False,
        tell: Callable[[str], object] = lambda _: None,
        trial: Trial | None = None,
        folder: str = os.curdir,
    ) -> None:
        """One that is held makes only the frames that `allow` names. `tell` gets its notices.

        A trial has no input or output, and whatever it starts ends with it. It runs in `folder`.
        """
        python = interpreter_for(engine, os.path.join(folder, name), python)
        packages, self._is_trial = engine.packages(), trial is not None
        self.name, self.is_kept = name, record is not None
        self._scratch = tempfile.TemporaryDirectory(prefix="almviz-", ignore_cleanup_errors=True)
        scratch, self._key = Path(self._scratch.name), secrets.token_hex()
        self.path = record or scratch / f"{Path(name).stem}{RECORDING_SUFFIX}"
        self._receiver = Receiver(self.path, scratch, last, tell)
        self._listener = Listener(authkey=self._key.encode())  # A local pipe, and no port.
        self._pipe: Any = None
        self._sending, self._is_let_go = threading.Lock(), False
        orders = Orders(
            engine=engine.name,
            adapter=engine.adapter,
            packages=packages,
            program=name,
            arguments=list(arguments),
            address=str(self._listener.address),
            key=self._key,
            is_held=is_held,
            frames=frames,
            world=world,
            unit=unit,
            keeps_trials=keeps_trials,
            trial=trial._asdict() if trial else None,
        )
        # The key is in a file that only this user can read. A command line is there for all to see.
        (scratch / "orders").write_text(json.dumps(orders._asdict()), "utf-8")
        boot = Path(watch.__file__).with_name("boot.py")
        self._process = subprocess.Popen(
            [os.path.abspath(python), "-u", boot, scratch / "orders"],
            cwd=folder,
            start_new_session=self._is_trial,
            stdin=(stream := subprocess.DEVNULL if trial else None),
            stdout=stream,
            stderr=stream,
        )
        self._thread = threading.Thread(target=self._receive, name="receiver", daemon=True)
        self._thread.start()
        threading.Thread(target=self._unblock, daemon=True).start()

    @property
    def paths(self) -> list[Path]:
        """Those of all its recordings so far. A program may run several simulations."""
        return self._receiver.paths

    @property
    def frames_received(self) -> int:
        return self._receiver.frames

    def frame_seconds(self, simulation: int) -> list[float]:
        """What a trial's steps took for each frame. The list grows."""
        return self._receiver.frame_seconds.setdefault(simulation, [])

    @property
    def refusal(self) -> AlmvizError | None:
        """Why it cannot be recorded, if that is so."""
        return self._receiver.error

    @property
    def is_running(self) -> bool:
        """Whether frames may yet come."""
        return self._thread.is_alive()

    @property
    def exit_code(self) -> int:
        """Its own, as a shell has it. It is 0 while it runs, and if it was ended from here."""
        code = 0 if self._is_let_go else self._process.poll() or 0
        return 128 - code if code < 0 else code

    @property
    def trouble(self) -> str:
        """Why it, or its recording, has failed."""
        return self._failure or str(self._receiver.error or "")

    @property
    def _failure(self) -> str:
        if self._receiver.failure or not self.exit_code:
            return self._receiver.failure
        code = self._process.returncode
        return (
            f"the program {f'was killed by signal {-code}' if code < 0 else f'exited with {code}'}."
        )

    def wait_until_begun(self) -> bool:
        """Returns whether frame 0 has come. Raises an AlmvizError if it cannot be recorded."""
        while self.is_running and not self.paths:
            time.sleep(_LOOK_AGAIN)
        if (error := self._receiver.error) and not self.paths:
            raise type(error)(f"{self.name}: {error}")
        return bool(self.paths)

    def wait_until_done(self, seconds: float = math.inf) -> None:
        deadline = time.monotonic() + seconds
        while self.is_running and time.monotonic() < deadline:
            self._thread.join(_LOOK_AGAIN)  # Windows hears no Ctrl+C in an endless wait.

    def allow(self, frame: int | None) -> None:
        """Let it go on until it has made this frame. None tells it to end."""
        with self._sending, contextlib.suppress(OSError):  # It has ended.
            if self._pipe:
                self._pipe.send(frame)

    def let_go(self) -> None:
        """Tell it to end, and return at once."""
        if not self._is_let_go and self._process.poll() is None:
            self._is_let_go = True
            self.allow(None)
            self._kill_trial()

    def _kill_trial(self) -> None:
        """A trial has nothing to finish, and may be too stuck to hear that it is to end."""
        if self._is_trial and sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):  # It has ended.
                os.killpg(self._process.pid, signal.SIGKILL)
        elif self._is_trial:
            self._process.kill()

    def _receive(self) -> None:
        try:
            with contextlib.suppress(EOFError, OSError, AuthenticationError):
                self._pipe = pipe = self._listener.accept()
                # A process that it has started may hold the pipe open after it has ended.
                while (is_alive := self._process.poll() is None) or pipe.poll():
                    if pipe.poll(_LOOK_AGAIN * is_alive):
                        self._receiver.take(*pipe.recv())
                    if self._receiver.has_enough:
                        self.let_go()
            self._process.wait()
        finally:
            self._receiver.close(self._failure)

    def _unblock(self) -> None:
        """Knock on our own door if it has ended without, so that `_receive` waits no longer."""
        self._process.wait()
        if not self._pipe:
            with contextlib.suppress(OSError, EOFError):
                Client(self._listener.address, authkey=self._key.encode()).close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.let_go()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_PATIENCE)
        self._kill_trial()
        self._process.kill()
        self._thread.join()
        self._listener.close()
        with self._sending:
            if self._pipe:
                self._pipe.close()
        self._scratch.cleanup()
