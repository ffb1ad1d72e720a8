"""Each limit is refused under a 2 GB cap on memory, and Ctrl+C ends any command cleanly."""

import os
import resource
import signal
import struct
import subprocess
import sys

import numpy as np
import pytest

from tests.support import PATIENCE, SHEET, wait_for

ALMVIZ = [sys.executable, "-m", "almviz"]


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)


def sparse(path, head, size):
    with path.open("wb") as file:
        file.write(head)
        file.truncate(size)


MANY = ",".join(map(str, range(1, 102)))


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("check resting-patch --set plate.grid.cells=9999,9999", 2, "the limit is 2,000,000"),
        ("run slope --set patch.block={cells=[999,999,999],size=[1,1,1]}", 2, "is 2,000,000"),
        ("check many.obj", 2, "2,000,001 vertices, and the limit is 2,000,000"),
        ("check many.stl", 2, "the limit is 2,000,000"),
        ("check long.toml", 2, "at most 1 MB"),
        ("check huge.ply", 2, "at most 500 MB"),
        (f"scan slope --vary seed={MANY} --vary iterations={MANY}", 2, "limit is 1 to 10,000"),
        (
            "run resting-patch --set patch.grid.cells=70,70 --set margin=20",
            1,
            "likely cause is a margin",
        ),
    ],
    ids=["grid", "block", "obj", "stl", "scene file", "mesh file", "scan", "rows"],
)
def test_a_limit_is_refused_within_two_gigabytes(tmp_path, line, code, words):
    (tmp_path / "many.obj").write_bytes(b"v 0 0 0\n" * 2_000_001)
    sparse(tmp_path / "many.stl", bytes(80) + struct.pack("<I", 9_000_000), 84 + 50 * 9_000_000)
    sparse(tmp_path / "long.toml", SHEET.encode(), 3 * 10**9)
    sparse(tmp_path / "huge.ply", b"ply\n", 3 * 10**9)
    done = subprocess.run(
        ALMVIZ + line.split(),
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=cap_memory,
        timeout=2 * PATIENCE,
    )
    assert (done.returncode, done.stdout) == (code, "")
    assert words in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def processor_seconds(pid):
    fields = open(f"/proc/{pid}/stat").read().rpartition(")")[2].split()  # noqa: SIM115
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@pytest.mark.parametrize(
    ("line", "after"),
    [
        ("run drape --seconds 1000 --threads 2 --npz out.npz", 0.15),
        ("run drape --seconds 1000 --threads 2 --npz out.npz", 3.5),
        ("rows drape --frame 100000", 3),
        ("compare drape --vary friction=0,1 --seconds 1000 --markdown out.md", 3),
        ("check resting-patch --set plate.grid.cells=900,900", 2),
    ],
    ids=["starting", "run", "rows", "compare", "check"],
)
def test_ctrl_c_ends_a_command_cleanly(tmp_path, line, after):
    with subprocess.Popen(
        ALMVIZ + line.split(), cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            wait_for(lambda: processor_seconds(process.pid) > after)
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=PATIENCE)[1]
        finally:
            process.kill()
    assert (process.returncode, said.splitlines()[-1]) == (130, "almviz: error: stopped by Ctrl+C.")
    assert "Traceback" not in said
    assert not list(tmp_path.glob("*out*"))


def test_ctrl_c_while_a_class_is_made_from_text_has_the_same_exit_code(tmp_path):
    (tmp_path / "pressed.py").write_text(
        "import sys\n"
        "from almviz.cli import commands, main\n"
        "commands.execute = lambda _: exec('import signal; signal.raise_signal(signal.SIGINT)')\n"
        "sys.exit(main.main())\n"
    )
    done = subprocess.run([sys.executable, "-m", "pressed"], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"almviz: error: stopped by Ctrl+C.\n")


def test_every_commit_and_threads(almviz):
    assert almviz("run slope --frames 3 --npz a.npz --every-commit --threads 2").code == 0
    with np.load("a.npz") as saved:
        commits = 1 + almviz("check slope --json").json["settings"]["iterations"] + 2
        assert len(saved["anchors"]) == 3 * commits + 1
        np.testing.assert_array_equal(saved["anchors"][::commits], saved["positions"])
    assert "Add --npz" in almviz("run slope --every-commit").err
    assert almviz("run slope --threads 0").code == 2
