"""The installed command as a process, driven through the X server with xdotool."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab

from almviz.view.palette import PALETTES
from tests.support import PATIENCE, matching, wait_for

LIGHT = PALETTES["light"]


def xdotool(*words):
    return subprocess.check_output(["xdotool", *map(str, words)], text=True, timeout=PATIENCE)


def screen():
    return ImageGrab.grab(xdisplay=os.environ["DISPLAY"])


def window_of(process):
    """The search fails if another window closes meanwhile, as that of the OpenGL probe does."""
    assert process.poll() is None
    with contextlib.suppress(subprocess.CalledProcessError):
        return xdotool(
            "search", "--sync", "--onlyvisible", "--all", "--pid", process.pid, "--name", " almviz"
        )


@pytest.fixture
def launch():
    processes = []

    def start(*arguments, **variables):
        command = [sys.executable, "-m", "almviz", *arguments]
        process = subprocess.Popen(command, env=os.environ | variables, stderr=subprocess.PIPE)
        processes.append(process)
        window = wait_for(lambda: window_of(process))
        xdotool("windowfocus", "--sync", window.split()[0])
        wait_for(lambda: matching(screen(), LIGHT.accent).sum() > 500)
        return process

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def quit_cleanly(process):
    xdotool("key", "ctrl+q")
    _, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0
    assert b"Traceback" not in errors


def selection_mark():
    """Return the middle of the topmost dot of the selection's colour. The legend's is lower."""
    width = int(
        xdotool("getwindowfocus", "getwindowgeometry", "--shell").split("WIDTH=")[1].split()[0]
    )
    left_of_the_inspector = matching(screen(), LIGHT.selection, 4)[:, : 2 * width // 3]
    rows, columns = np.nonzero(left_of_the_inspector)
    if not len(rows):
        return None
    own = rows < rows.min() + 30
    return round(columns[own].mean()), round(rows[own].mean())


@pytest.mark.parametrize(
    "scale", ["1.25", *(pytest.param(s, marks=pytest.mark.long) for s in ("1", "1.5", "2"))]
)
def test_a_click_hits_its_vertex_at_any_scale_factor(launch, scale):
    process = launch(
        "--set", "patch.grid.cells=30,30", "--set", "patch.grid.cell=0.04", QT_SCALE_FACTOR=scale
    )
    xdotool("key", "ctrl+g", "2", "5", "7", "Return")
    wait_for(selection_mark)
    time.sleep(0.3)
    place = selection_mark()
    xdotool("key", "ctrl+g", "9", "0", "0", "Return")
    other = wait_for(lambda: (mark := selection_mark()) != place and mark)
    xdotool("mousemove", *place, "click", 1)
    clicked = wait_for(lambda: (mark := selection_mark()) != other and mark)
    assert clicked == pytest.approx(place, abs=2)
    quit_cleanly(process)


def test_closing_during_play(launch):
    process = launch("--set", "seconds=1000")
    before = matching(screen(), LIGHT.direction).sum()
    xdotool("key", "space")
    wait_for(lambda: matching(screen(), LIGHT.direction).sum() > before + 1000)
    quit_cleanly(process)


def has_ended(pid):
    """One whose parent has gone may stay listed, with no command."""
    with contextlib.suppress(OSError):
        return not Path(f"/proc/{pid}/cmdline").read_text()
    return True


def test_the_window_answers_and_closes_while_the_kernels_compile(launch, tmp_path):
    process = launch("resting-patch", NUMBA_CACHE_DIR=str(tmp_path))
    wait_for(lambda: list(tmp_path.rglob("*.nbi")))
    assert matching(screen(), LIGHT.warning, 40).sum() > 300, "the banner says so"
    xdotool("key", "ctrl+g", "7", "Return")
    wait_for(selection_mark)
    (compiler,) = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    (second,) = wait_for(Path(f"/proc/{compiler}/task/{compiler}/children").read_text).split()
    quit_cleanly(process)
    assert not Path(f"/proc/{compiler}").exists()
    wait_for(lambda: has_ended(second))
    assert not list(tmp_path.rglob("walk.*")), "it did not wait for the last kernel"
