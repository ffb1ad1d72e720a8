"""Running cases in Newton. Each is written as `repro.py`, which one process then runs in turn."""

import contextlib
import dataclasses
import itertools
import json
import queue
import subprocess
import tempfile
import threading
from importlib import resources
from pathlib import Path
from typing import Any, Self

import jinja2
import numpy as np

from almviz.core.analysis.judge.setup import mistake_in
from almviz.core.analysis.judge.through import LONGEST_BLOW
from almviz.core.base.problem import THROUGH_KINDS
from almviz.core.makers.adapters import OWN_ENGINES
from almviz.core.makers.interpreter import interpreter_for
from almviz.core.makers.program_maker import LONGEST_SILENCE
from almviz.core.recording.bookmark import Bookmark
from almviz.core.recording.reader import Recording
from almviz.core.recording.stored_scene import stored_scene
from almviz.core.reducing.cases import Case
from almviz.core.reducing.fault import Fault
from almviz.core.reducing.newton_checks import Check, check_of
from almviz.core.reducing.newton_model import NewtonModel, pose_at
from almviz.core.reducing.testers import Outcome, Tester
from almviz.core.run.run import Run
from almviz.record.errors import RunError
from almviz.record.schema import BranchAbout
from almviz.record.writer import NewBranch, new_recording
from almviz.solver.arrays import Floats
from almviz.solver.stepping.step import Checkpoint

SCRIPT, ARRAYS = "repro.py", "repro.npz"
_ANSWER = "almviz: "  # Newton prints on the same stream.
_LOOK_AGAIN = 0.05  # s
# It reads a folder on each line, and answers with the error, if there was one.
_WORKER = f"""
import json, os, runpy, sys
import numpy
for line in sys.stdin:
    folder, trouble = json.loads(line), ""
    try:
        states = runpy.run_path(os.path.join(folder, {SCRIPT!r}))["simulate"]()
        numpy.save(os.path.join(folder, "states.npy"), states)
    except Exception as error:
        trouble = f"{{type(error).__name__}}: {{error}}"
    print("\\n" + {_ANSWER!r} + json.dumps([folder, trouble]), flush=True)
"""


def is_of_newton(run: Run) -> bool:
    return bool(
        run.scene.engine_model and run.recording and run.recording.setup.get("engine") == "newton"
    )


class NewtonTester(Tester):
    is_slow = True
    remedies, nudge = "self-contact, fresh and stiff contacts, and more steps", 1e-7

    def __init__(self, source: Run, fault: Fault, python: str | None) -> None:
        super().__init__(fault)
        self._source, self.solver = source, source.scene.solver_name
        self._python = interpreter_for(OWN_ENGINES["newton"], SCRIPT, python)
        self._stack, self._numbers = contextlib.ExitStack(), itertools.count()
        self._answers = queue.SimpleQueue[str | None]()
        # Soft contact may yet push out what has sunk in, and the judge then takes its problem back.
        if fault.problem and fault.problem.kind in THROUGH_KINDS:
            self.afterwards = round(1.2 * LONGEST_BLOW * source.scene.settings.rate)

    def __enter__(self) -> Self:
        self._folder = Path(
            self._stack.enter_context(
                tempfile.TemporaryDirectory(prefix="almviz-", ignore_cleanup_errors=True)
            )
        )
        self._worker = self._start("-c", _WORKER, folder=self._folder)
        reader = threading.Thread(target=self._listen, name="almviz repro", daemon=True)
        reader.start()
        self._stack.callback(reader.join)
        self._stack.callback(self._worker.kill)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(self, case: Case, checkpoint: Checkpoint) -> Outcome:
        (folder := self._folder / str(next(self._numbers))).mkdir()
        frames = case.frames + self.afterwards * (
            not case.is_mended
        )  # Stiff contact does not sink.
        model = NewtonModel(self._source, case, frames)
        _write(folder, case, model, frames, Check({"kind": "finite"}))
        if trouble := self._ask(folder, checkpoint):
            raise RunError(f"its model cannot be built again in plain Newton ({trouble[:300]}).")
        run = self._recorded(case, np.load(folder / "states.npy") * model.metres, folder)
        run.measure_all(checkpoint)
        seen = self.fault.seen_in(run.scene, run.branch, case.is_border)
        return run, seen if seen and seen.frame <= case.frames else None

    def mended(self, case: Case) -> Case:
        return case._replace(is_mended=True)

    def write_test(self, folder: Path, case: Case, outcome: Outcome, checkpoint: Checkpoint) -> str:
        """Write `repro.py`, run it as a user would, and return its message. Else remove it."""
        run, sighting = outcome
        assert sighting
        model = NewtonModel(self._source, case, max(sighting.frame, 1))
        _write(
            folder,
            case,
            model,
            max(sighting.frame, 1),
            check_of(self.fault, run, sighting, model, case.is_border),
        )
        process = self._start("-B", SCRIPT, folder=folder)
        self._stack.callback(process.kill)
        for _ in range(round(LONGEST_SILENCE / _LOOK_AGAIN)):
            with contextlib.suppress(subprocess.TimeoutExpired):
                said = process.communicate(timeout=_LOOK_AGAIN)[0].splitlines()
                if failures := [line for line in said if line.startswith("AssertionError: ")]:
                    return failures[-1].removeprefix("AssertionError: ")
                break
            if checkpoint:
                checkpoint()
        for name in (SCRIPT, ARRAYS):
            (folder / name).unlink()
        return ""

    def _start(self, *arguments: str, folder: Path) -> "subprocess.Popen[str]":
        """It has a session of its own, so that Ctrl+C reaches only almviz, which still needs it."""
        return self._stack.enter_context(
            subprocess.Popen(
                [str(Path(self._python).absolute()), *arguments],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
        )

    def _listen(self) -> None:
        assert self._worker.stdout
        for line in self._worker.stdout:
            if line.startswith(_ANSWER):
                self._answers.put(line.removeprefix(_ANSWER))
        self._answers.put(None)

    def _ask(self, folder: Path, checkpoint: Checkpoint) -> str:
        assert self._worker.stdin
        if self._worker.poll() is not None:
            return "Newton's process has ended"
        print(json.dumps(str(folder)), file=self._worker.stdin, flush=True)
        for _ in range(round(LONGEST_SILENCE / _LOOK_AGAIN)):
            with contextlib.suppress(queue.Empty):
                if (answer := self._answers.get(timeout=_LOOK_AGAIN)) is None:
                    return "Newton's process has ended"
                # The answer to a case that was given up may come first.
                if (trouble := json.loads(answer))[0] == str(folder):
                    return str(trouble[1])
            if checkpoint:
                checkpoint()
        return f"it gave no answer in {LONGEST_SILENCE:.0f} s"

    def _recorded(self, case: Case, states: Floats, folder: Path) -> Run:
        source = self._source.scene
        warnings = tuple(text for text in source.warnings if not mistake_in(text))
        declared = dataclasses.replace(case.scene.declared, channels={}, marks=())
        scene = dataclasses.replace(
            case.scene,
            other_solver=source.other_solver,
            resumed=None,
            warnings=warnings,
            declared=declared,
        )
        about, mesh = stored_scene(scene)
        about |= {"branch": 1, "frame": 0, "view": Bookmark().as_dict()}
        about["provenance"] = self._source.provenance
        branch = NewBranch(BranchAbout(name="", parent=None, fork=0, events=[], failure=None))
        path, count = folder / "run.almrun", states.shape[2]
        with new_recording(path, about, mesh, {1: branch}, grows=False, compresses=False) as (
            writer,
            _,
        ):
            for frame, (positions, velocities) in enumerate(zip(*states, strict=True)):
                pose = pose_at(case, frame)
                pose[:count] = positions
                speeds = (pose - pose_at(case, max(frame - 1, 0))) * scene.settings.rate
                speeds[scene.cloth.free] = velocities[scene.cloth.free[:count]]
                writer.append(1, frame / scene.settings.rate, pose, {"vertex/velocity": speeds})
        return Run(Recording(str(path)), budget=0, threads=1)


def _write(folder: Path, case: Case, model: NewtonModel, frames: int, check: Check) -> None:
    template = (resources.files("almviz.resources") / f"{SCRIPT}.jinja").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    arrays: dict[str, Any] = {**model.arrays, **check.arrays}
    farthest = f"{case.scene.farthest / model.metres:.0e}"
    text = environment.from_string(template).render(
        **model.values, arrays=arrays, frames=frames, check=check.values, farthest=farthest
    )
    (folder / SCRIPT).write_text(text, encoding="utf-8")
    np.savez_compressed(folder / ARRAYS, **arrays)
