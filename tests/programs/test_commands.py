"""`why`, `scan` and `compare` with a program as their source."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from almviz.core.makers.program_maker import Watching
from tests.programs import small
from tests.support import PATIENCE, wait_for

pytest.importorskip("mujoco")
_IS_CHANGED = "model.flex_solref[0, 0] < 0.2"


def test_the_answer_can_be_pasted_and_the_trials_leave_the_files_alone(almviz, tmp_path):
    Path("log.txt").write_text("mine")
    writes = "open('log.txt', 'a').write('!'); pathlib.Path(options.out).write_text('lost')"
    program, kept = small.write(before=writes), tmp_path / "kept.txt"
    kept.write_text("kept")
    line = f"why {program} --markdown a.md --vary arg.sprung=1 -- --out {kept}"
    code, out, _ = almviz(line)
    assert (code, Path("log.txt").read_text(), kept.read_text()) == (0, "mine", "kept")
    assert "Confirmed: Contact has a time constant of 300 ms." in out
    assert f"See {small.line_of('flex_solref')}." in out
    assert "cures it in MuJoCo" in out
    assert "changes the physics" in out
    assert "arg.sprung=1 did not take effect: the program has no option --sprung." in out
    assert f"almviz {line.replace(' --markdown a.md', '')}" in Path("a.md").read_text()

    pasted = "; ".join(line.strip() for line in out.splitlines() if line.startswith("    model."))
    small.write(before=pasted)
    (again,) = almviz(f"compare {program} --json").json
    assert not [problem for problem in again["problems"] if problem["grave"]]


def test_a_trial_that_has_ended_before_it_is_opened_is_judged_all_the_same(almviz, monkeypatch):
    def open_late(watching, open_now=Watching._open):
        watching.program.wait_until_done()
        open_now(watching)

    monkeypatch.setattr(Watching, "_open", open_late)
    out = almviz(f"why {small.write()}").out
    assert "    model.flex_solref[:, 0] = 0.041" in out
    assert "model.geom_solref=0.079 does not." in out


def test_a_change_that_the_program_undoes_is_said_to_be_so(almviz):
    program = small.write(each="model.flex_solref[:, 0] = model.geom_solref[:, 0] = options.spring")
    answer = almviz(f"why {program} --vary arg.spring=0.01 --json").json
    undone = [trial for trial in answer["other"] if trial["result"] == "overridden"]
    assert undone
    assert all(small.line_of("flex_solref") in trial["error"] for trial in undone)
    assert any("the program overrode model.flex_solref" in line for line in answer["answer"])
    assert [cure["settings"] for cure in answer["cures"]] == [{"arg.spring": 0.01}]
    assert [(cause["kind"], cause["confirmed"]) for cause in answer["causes"]] == [
        ("setting", True)
    ]


def test_a_recording_is_only_read_and_gives_the_command_that_confirms(almviz):
    program = small.write(after="open('runs', 'a').write('.')")
    assert almviz(f"mujoco {program} --no-window --record a.almrun -- --spring 0.4").code == 0
    answer = almviz("why a.almrun --json").json
    (cause,) = answer["causes"]
    assert (cause["kind"], cause["confirmed"]) == ("soft_contact", False)
    assert (cause["where"], answer["cures"]) == (small.line_of("flex_solref"), [])
    assert answer["answer"][0].endswith("run this: almviz why sim.py -- --spring 0.4")
    assert "\nWhat may cause it\n- Not confirmed:" in almviz("why a.almrun").out
    assert Path("runs").read_text() == "."


def test_a_crash_and_a_hang_each_cost_one_cell(almviz):
    ends = "{2: os.abort, 3: lambda: time.sleep(99)}.get(model.opt.iterations, int)()"
    program = small.write(is_soft=False, each=ends)
    cells = almviz(f"scan {program} --vary solver.iterations=2,3,50 --timeout 4 --json").json
    assert "killed by signal" in cells[0]["stopped"]
    assert "time limit of 4 s" in cells[1]["stopped"]
    assert (cells[2]["stopped"], cells[2]["holds"]) == (None, True)


def test_compare_puts_a_programs_runs_on_one_clock(almviz):
    program = small.write()
    code, out, _ = almviz(f"compare {program} --vary arg.spring=0.3,0.01")
    assert code == 0
    assert "arg.spring changed the verdict in 1 of 1 pair" in out
    assert "Drift at 0.4 s" in out


@pytest.mark.long
@pytest.mark.parametrize(
    ("line", "part"),
    [
        ("why sim.py", 'id="before-and-after"'),
        ("compare sim.py --vary arg.spring=0.3,0.01", "arg.spring=0.01"),
        ("scan sim.py --vary arg.spring=0.3,0.01 --vary substeps=1,2", "4 runs of 0.4 s"),
    ],
)
def test_each_writes_its_report(almviz, line, part):
    small.write()
    assert almviz(f"{line} --report a.html").code == 0
    assert part in Path("a.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("scan sim.py --vary solver.iterashuns=1,2", "Did you mean 'solver.iterations'"),
        ("why sim.py --set iterations=2", "Its keys are solver.ARGUMENT"),
        ("why sim.py --set substeps=0.5", "a whole factor"),
        ("why sim.py --set collide=every_step", "Newton's, not MuJoCo's"),
        ("compare sim.py --set model.flex_solref=1,2,3", "cannot be [1, 2, 3]"),
        ("why absent.py", "no such file"),
        ("why resting-patch -- --fast", "is for a program"),
        ("why sim.py --at 3:gravity=0,0,0", "--at changes a scene"),
    ],
)
def test_a_mistake_in_the_command_is_named(almviz, line, words):
    small.write()
    code, _, err = almviz(line)
    assert code == 2
    assert words in err


@pytest.mark.parametrize(
    "number", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.long)]
)
def test_a_stop_leaves_no_process_behind_and_ctrl_c_keeps_the_results(tmp_path, number):
    child = f"[sys.executable, '-c', 'import time; time.sleep(99)', {str(tmp_path / 'child')!r}]"
    program = small.write(each=f"if {_IS_CHANGED}: subprocess.run({child})")

    def children():
        lines = []
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):  # That process has just ended.
                lines.append(path.read_bytes().split(b"\0"))
        return [words for words in lines if bytes(tmp_path / "child") in words]

    command = [sys.executable, "-m", "almviz", "why", program, "--json"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_for(children)
        process.send_signal(number)
        out = process.communicate(timeout=PATIENCE)[0]
    wait_for(lambda: not children())
    if number == signal.SIGINT:
        assert process.returncode == 130
        assert b'"complete": false' in out
        assert b'"soft_contact"' in out
        assert not list(tmp_path.glob("almviz-*"))
