"""What Windows and macOS do differently, simulated."""

import contextlib
import errno
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import almviz
from almviz.cli.main import main
from almviz.core.run.editing import delete_branch
from almviz.core.study import pool, scan
from tests.support import SHEET, record_sheet


def is_open(path):
    for descriptor in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(OSError):
            if descriptor.samefile(path):
                return True
    return False


@pytest.fixture
def no_replacing_of_open_files(monkeypatch, tmp_path):
    if not Path("/proc/self/fd").is_dir():
        pytest.skip("this system does not list open files")
    replace = os.replace

    def as_on_windows(source, target):
        if is_open(source) or is_open(target):
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.toml").write_text(SHEET)


@pytest.mark.usefixtures("no_replacing_of_open_files")
class TestReplacingARecording:
    def test_a_run_saves_over_its_own_file_and_goes_on(self):
        assert main(["run", "s.toml", "--frames", "6", "--record", "a.almrun"]) == 0
        run = almviz.load("a.almrun")
        third = run.seek(3).positions
        run.set(friction=0.3)
        run.step(2)
        run._perform(lambda own, _: delete_branch(own, 1))
        for _ in range(2):
            run.save("a.almrun")
            assert np.array_equal(run.seek(3).positions, third)
        assert almviz.load("a.almrun").branches == run.branches == {2: "2: friction=0.3 at 3"}

    def test_a_command_adds_frames_and_changes_in_place(self):
        assert main(["run", "s.toml", "--frames", "6", "--record", "a.almrun"]) == 0
        assert (
            main(
                [
                    "run",
                    "a.almrun",
                    "--frames",
                    "12",
                    "--at",
                    "9:friction=1",
                    "--record",
                    "a.almrun",
                ]
            )
            == 0
        )
        assert almviz.load("a.almrun").frame.index == 12

    def test_a_recorder_replaces_a_file_that_is_loaded(self):
        old = almviz.load(record_sheet("a.almrun", 5))
        assert len(almviz.load(record_sheet("a.almrun", 3)).measures["time"]) == 3
        with pytest.raises(almviz.InputError, match="has changed"):
            old.seek(4)

    def test_another_programs_hold_is_named_and_loses_nothing(self):
        run = almviz.load(record_sheet("a.almrun", 5))
        with open("a.almrun", "rb"), pytest.raises(almviz.MachineError, match="may have it open"):
            run.save("a.almrun")
        assert run.seek(4).index == 4


def test_windows_gets_no_more_processes_than_it_can_wait_for(monkeypatch):
    class Pool(ThreadPoolExecutor):
        _processes = {}  # noqa: RUF012

        def __init__(self, jobs, *_):
            if jobs > 61:
                raise ValueError("max_workers must be <= 61")
            super().__init__(1)

    monkeypatch.setattr(pool, "ProcessPoolExecutor", Pool)
    monkeypatch.setattr(scan, "usable_cores", lambda: 128)
    monkeypatch.setattr(scan, "figures_of", lambda *_, **__: scan.Figures())
    assert len(almviz.scan("resting-patch", {"friction": np.linspace(0, 1, 64)})) == 64
