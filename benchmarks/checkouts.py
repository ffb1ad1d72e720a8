"""This checkout and an older commit, each in a process of its own, so that they can take turns."""

import contextlib
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
_TURN = 6  # frames
# A frame has its measures and problems. Each line of input asks for so many more. The first frame
# is stepped once before, in another run, which loads the kernels.
_PLAYER = """
import json, sys, time, almviz
almviz.load(sys.argv[1], json.loads(sys.argv[2])).step()
run = almviz.load(sys.argv[1], json.loads(sys.argv[2]))
print(0.0, flush=True)
for line in sys.stdin:
    began = time.perf_counter()
    for _ in range(int(line)):
        run.step()
        problems = getattr(run, "problems", [])
    print(time.perf_counter() - began, flush=True)
print(json.dumps(problems))
"""


class Player(NamedTuple):
    checkout: Path
    source: str
    changes: Mapping[str, object] = {}


class Played(NamedTuple):
    seconds: float
    grave: list[str]  # the kinds of its grave problems


@contextlib.contextmanager
def checkout_of(commit: str) -> Iterator[Path]:
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    with tempfile.TemporaryDirectory() as name:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(name, filter="data")
        for folder in ("scenes", "resources"):  # Installing would put them there.
            Path(name, folder).rename(Path(name, "almviz", folder))
        yield Path(name)


def python_in(
    checkout: Path, *arguments: str, is_quiet: bool = False, cache: str = ""
) -> "subprocess.Popen[str]":
    return subprocess.Popen(
        [sys.executable, *arguments],
        cwd=checkout,
        env=os.environ | ({"NUMBA_CACHE_DIR": cache} if cache else {}),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL if is_quiet else None,
        text=True,
    )


def play_in_turns(players: Sequence[Player], frames: int) -> list[Played]:
    with contextlib.ExitStack() as stack:
        processes = [
            stack.enter_context(python_in(checkout, "-c", _PLAYER, source, json.dumps(changes)))
            for checkout, source, changes in players
        ]
        pipes = [(each.stdin, each.stdout) for each in processes if each.stdin and each.stdout]
        totals = [float(output.readline()) for _, output in pipes]
        for _ in range(frames // _TURN):
            for number, (feed, output) in enumerate(pipes):
                print(_TURN, file=feed, flush=True)
                totals[number] += float(output.readline())
        problems = [json.loads(process.communicate()[0]) for process in processes]
    return [
        Played(total, sorted({problem["kind"] for problem in own if problem.get("grave")}))
        for total, own in zip(totals, problems, strict=True)
    ]
