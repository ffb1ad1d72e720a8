import os
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from almviz import InputError, Reader, assert_same, diff, load
from tests.programs import small
from tests.support import (
    PATIENCE,
    STUDY,
    grid_of,
    record_sheet,
    set_in_mesh,
    sheet_recorder,
    with_vertex_at,
)

ROOT = Path(__file__).parents[2]
PATCH = "resting-patch --set patch.grid.cells=2,2 --set plate.grid.cells=4,4"


def record(path, pose_at, frames=20, rate=60, cells=2, given=lambda index: {}, declared=(), **more):
    recorder, points = sheet_recorder(path, cells, **more)
    with recorder:
        for name, on in declared:
            recorder.channel(name, on=on)
        for index in range(frames + 1):
            recorder.frame(index / rate, pose_at(points, index / rate), **given(index))
    return path


def swinging(points, time):
    return points + np.sin(9 * time) * np.array([0.1, 0, 0.03])


def test_a_switch_in_mid_run_is_found_with_its_frame_phase_and_row(almviz):
    almviz(f"run {PATCH} --frames 12 --record a.almrun")
    almviz("run a.almrun --frames 12 --at 7:rho_floor=0 --record a.almrun")
    outcome = almviz("diff a.almrun@1 a.almrun@2 --json")
    found, run = outcome.json, load("a.almrun")
    apart = np.linalg.norm(
        run.seek(8).positions
        - load("resting-patch", {"patch.grid.cells": (2, 2), "plate.grid.cells": (4, 4)})
        .step(8)
        .positions,
        axis=1,
    )
    assert (outcome.code, found["first_frame"], found["quantity"]) == (4, 8, "position")
    assert (found["body"], found["vertex"], found["size"]) == ("patch", apart.argmax(), apart.max())
    assert found["parameters"] == {"rho_floor": [1, 0]}
    assert 0 < found["noise"] < 1e-9
    inside = found["inside"]
    assert (inside["substep"], inside["phase"], inside["quantity"]) == (1, "detect", "row rho")
    assert inside["row"] in run.seek(7).rows()["vertices"].tolist()
    assert diff((run, 1), (run, 2)) == found
    assert almviz("diff a.almrun@1 " + PATCH).code == 0


@pytest.mark.parametrize(
    ("key", "frame", "inside"),
    [
        ("iterations=7", 1, (1, 6, "phase")),
        ("substeps=2", 1, (1, 0, "substeps")),
        ("gravity=0,0,-9.8", 1, (1, 0, "trial")),
    ],
)
def test_inside_a_frame_it_names_the_first_thing_that_differs(almviz, key, frame, inside):
    found = almviz(f"diff resting-patch {PATCH} --set-b {key} --json").json
    assert (found["first_frame"], list(found["parameters"])) == (frame, [key.partition("=")[0]])
    assert tuple(found["inside"][name] for name in ("substep", "sweep", "quantity")) == inside


def test_another_seed_is_noise_unless_a_tolerance_is_given(almviz):
    line = f"diff resting-patch {PATCH} --set-b seed=5 --seconds 0.3 --json"
    found = almviz(line).json
    assert (found["differs"], found["noise_from"], found["compared"]) == (False, "seeds", [0, 18])
    assert almviz(f"{line} --tolerance 1e-9").json["first_frame"] == 0


def test_a_golden_run_of_other_code_is_not_taken_for_noise(almviz):
    """Its file says 20 g a vertex, and was made with 25 g, as if the solver had changed since."""
    almviz(f"run {PATCH} --set patch.vertex_mass=0.025 --frames 5 --record old.almrun")
    almviz(f"run {PATCH} --frames 5 --record new.almrun")
    set_in_mesh("old.almrun", "mass", Reader("new.almrun").mesh["mass"])
    found = diff("old.almrun", "new.almrun")
    assert (found["first_frame"], found["parameters"], found["inside"]) == (1, {}, None)
    assert "does not give the frame of A" in found["text"]


def test_noise_is_learnt_by_time_and_place(tmp_path):
    def run(seed, planted=0.0):
        chance = np.random.default_rng(seed)

        def pose_at(points, time):
            size = np.where(points[:, :1] > 0.1, 1e-9 * 2 ** (60 * time), 1e-8)
            pose = points + size * chance.normal(size=points.shape)
            pose[0, 2] += planted * (time > 14.5 / 60)
            return pose

        return record(tmp_path / f"{seed}.almrun", pose_at, cells=10)

    noise = [run(seed) for seed in (1, 2, 3)]
    assert not diff(run(4), run(5), noise=noise)["differs"]
    assert diff(run(4), run(5))["first_frame"] == 0
    found = diff(run(4), run(6, 3e-6), noise=noise)
    assert (found["first_frame"], found["vertex"]) == (15, 0)
    assert found["size"] == pytest.approx(3e-6, rel=0.05)
    assert 1e-8 < found["noise"] < 1e-7


def test_past_the_noise_it_compares_what_is_stable(tmp_path):
    def run(seed, settles=True):
        way = np.random.default_rng(seed).normal(size=3) * [0.02, 0.02, 0]
        wobble = 0.0 if settles else 0.004

        def pose_at(points, time):
            return points + min(time / 0.3, 1) * way + wobble * np.sin(40 * time) * (time > 0.3)

        return record(tmp_path / f"{seed}.almrun", pose_at, 70, other_forces=True)

    noise = [run(seed) for seed in (1, 2, 3)]
    same = diff(run(4), run(5), noise=noise)
    assert (same["differs"], "too large to tell" in same["text"]) == (False, True)
    assert 0 < same["too_noisy_from"] < 18
    restless = diff(run(4), run(5, settles=False), noise=noise)
    assert "rest" in [restless["quantity"], *restless["also"]]


@pytest.mark.parametrize(
    ("kind", "rounding", "planted"), [(float, 1e-13, 1e-9), (np.float32, 1e-8, 1e-5)]
)
def test_with_no_noise_the_tolerance_is_of_rounding_size(tmp_path, kind, rounding, planted):
    def run(name, change):
        def pose_at(points, time):
            return (swinging(points, time) + change * (time > 0.09)).astype(kind)

        return record(tmp_path / name, pose_at)

    assert_same(run("a.almrun", 0.0), run("b.almrun", rounding))
    with pytest.raises(
        AssertionError, match=r"(?s)frame 6.*vertex \d of 'body 1'.*No noise is known"
    ):
        assert_same(tmp_path / "a.almrun", run("c.almrun", planted))


def test_rows_are_matched_by_their_pair_and_channels_by_their_element(tmp_path):
    box = {"kind": "box", "size": [1, 1, 0.1], "pose": [0, 0, -0.055, 0, 0, 0, 1]}

    def run(name, order=(8, 2, 5), force=5.0, slip=5.0, steps=17, area=1.0):
        def given(index):
            own = [force, slip, steps, area] if index >= 4 else [5.0, 5.0, 17, 1.0]
            channels = {
                "slip": [own[1] if v == 5 else v for v in order],
                "cg": own[2],
                "area": [1] * 7 + [own[3]],
            }
            forces = [[0, 0, own[0] if v == 5 else v] for v in order]
            return {
                "pairs": [[v, 0] for v in order],
                "kinds": "vs",
                "forces": forces,
                "channels": channels,
            }

        declared = [("slip", "row"), ("cg", "frame"), ("area", "triangle")]
        more = {"shapes": [box], "parameters": {"iterations": steps, "solver": "=<b>"}}
        return record(
            tmp_path / name, lambda points, _: points, 6, given=given, declared=declared, **more
        )

    def first(**changes):
        found = diff(tmp_path / "a.almrun", run("b.almrun", **changes))
        return tuple(found[key] for key in ("first_frame", "quantity", "vertex", "size"))

    run("a.almrun")
    assert first(order=(2, 5, 8)) == (None, None, None, 0.0)
    assert first(order=(5, 8, 2), force=5.5) == (4, "contact force", 5, 0.5)
    assert first(order=(8, 5)) == (0, "contact force", 2, 2.0)
    assert first(order=(5, 2, 8), slip=7.0) == (4, "slip", 5, 2.0)
    assert first(area=np.nan) == (4, "area", int(grid_of(2)[1][7, 0]), None)
    assert first(steps=18) == (4, "cg", None, 1.0)
    assert diff(tmp_path / "a.almrun", tmp_path / "b.almrun")["parameters"] == {
        "iterations": [17, 18]
    }


@pytest.mark.parametrize("rate", [30, 50, 59.94, 240])
def test_runs_of_other_rates_and_lengths_are_aligned_by_time(tmp_path, rate):
    def shifted(points, time):
        return swinging(points, time) + 0.05 * (time > 0.29)

    a = record(tmp_path / "a.almrun", swinging, 30)
    assert_same(a, record(tmp_path / "b.almrun", swinging, round(0.8 * rate), rate))
    found = diff(a, record(tmp_path / "c.almrun", shifted, round(0.8 * rate), rate))
    assert 18 <= found["first_frame"] <= 20
    assert found["frame_b"] == pytest.approx(found["time"] * rate, abs=0.51)


def test_a_cut_agrees_with_its_run_and_a_blow_up_or_a_failure_does_not(almviz, tmp_path):
    record(tmp_path / "a.almrun", swinging)
    almviz("cut a.almrun part.almrun --frames 8:12")
    assert almviz("diff a.almrun part.almrun --json").json["compared"] == [8, 12]
    almviz(f"cut {PATCH} own.almrun --frames 3:5 --at 1:rho_floor=0")
    almviz(f"run {PATCH} --frames 6 --at 1:rho_floor=0 --record whole.almrun")
    assert almviz("diff whole.almrun own.almrun").code == 0
    record_sheet("b.almrun", 6)
    record_sheet("c.almrun", 6, spoil=with_vertex_at(np.nan, 4, (3, 4, 5)))
    found = almviz("diff b.almrun c.almrun --json").json
    assert (found["first_frame"], found["vertex"], found["size"]) == (3, 4, None)
    assert almviz("diff c.almrun c.almrun").code == 0
    Path("p.py").write_text(
        "import almviz\nalmviz.register_rule('bad', lambda m, b, dt: m * float('nan'))"
    )
    almviz(f"run {PATCH} --frames 6 --record d.almrun")
    almviz(f"run {PATCH} --frames 6 --plugin p.py --at 3:rho_rule=bad --record e.almrun")
    found = almviz("diff d.almrun e.almrun --json").json
    assert (found["first_frame"], "only B fails" in found["text"]) == (4, True)


def test_runs_that_cannot_be_compared_are_refused(almviz, tmp_path):
    record_sheet("a.almrun", 3)
    record_sheet("finer.almrun", 3, cells=3)
    record_sheet("later.almrun", 3, start=5.0)
    Path("flipped.toml").write_text(
        STUDY + "[[body]]\nname = 's'\ngrid = { cells = [2, 2], cell = 0.05, diagonal = 'flipped' }"
    )
    for line, words in {
        "finer.almrun": "a.almrun has 9 vertices and 8 triangles, and finer.almrun has 16",
        "flipped.toml": "has a triangle of the vertices",
        "a.almrun --noise finer.almrun": "different meshes",
        "later.almrun": "no time in common",
        "a.almrun --set friction=1": "a recording's scene is fixed",
        "a.almrun --report a.almrun": "must end in .html",
    }.items():
        outcome = almviz(f"diff a.almrun {line}")
        assert (outcome.code, words in outcome.err) == (2, True), outcome.err
    with pytest.raises(InputError, match="tolerance must be"):
        diff("a.almrun", "a.almrun", tolerance=-1)


def test_it_holds_only_a_few_frames(tmp_path):
    def peak(frames):
        runs = [record(tmp_path / f"{k}.almrun", swinging, frames, cells=40) for k in "abc"]
        tracemalloc.start()
        assert_same(runs[0], runs[1], noise=runs[2:])
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    one_frame = 41 * 41 * 24
    assert peak(120) - peak(20) < 0.25 * 100 * one_frame


def test_a_program_is_run_with_a_change_and_again_for_its_noise(almviz):
    small.write(is_soft=False)
    found = almviz("diff sim.py sim.py --set-b arg.spring=0.012 --json").json
    assert (found["differs"], found["noise_from"], found["noise"]) == (True, "seeds", 0)
    assert 2 <= found["first_frame"] <= 40


def test_the_report_has_the_answer_a_picture_and_a_plot(almviz):
    outcome = almviz(
        f"diff resting-patch {PATCH} --set-b friction=0.5 --seconds 0.1 --report d.html --notes <b>"
    )
    page = Path("d.html").read_text()
    assert outcome.code == 4
    assert all(
        part in page
        for part in (
            "The runs first differ in frame",
            "data:image/png",
            "&lt;b&gt;",
            "<td>friction</td>",
        )
    )


SOLVER = """
import numpy as np
from almviz import Recorder

def simulate(path):
    points = np.array([[0.0, 0, 1], [1, 0, 1], [0, 1, 1]])
    mesh = dict(triangles=[[0, 1, 2]], masses=[1, 1, 1], fixed=[False] * 3)
    with Recorder(path, **mesh, gravity=[0, 0, -9.81], margin=0.01, gap=0.01) as recorder:
        for frame in range(9):
            recorder.frame(frame / 60, points - [0, 0, FALL])
"""


def test_the_manuals_golden_test_and_its_script_for_git_bisect(tmp_path):
    page = (ROOT / "docs/diff.md").read_text("utf-8")
    (tmp_path / "same.sh").write_text(re.search(r"```sh\n(#!.*?)```", page, re.S)[1])
    (repository := tmp_path / "repository").mkdir()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    names = {
        f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    environment = os.environ | names | {"PATH": path, "GIT_CONFIG_GLOBAL": os.devnull}

    def shell(line):
        options = {"capture_output": True, "text": True, "timeout": PATIENCE}
        return subprocess.run(line, shell=True, cwd=repository, env=environment, **options)

    falls = {
        "first": "4.905 * (frame / 60) ** 2",
        "rounds otherwise": "9.81 * frame * frame / 7200",
        "changes the fall": "9.81 * frame * (frame + 1) / 7200",
        "is broken": "(",
        "is mended": "9.81 * (frame + 1) * frame / 7200",
    }
    shell("git init")
    for message, fall in falls.items():
        (repository / "my_solver.py").write_text(SOLVER.replace("FALL", fall))
        shell(f"git add my_solver.py && git commit -m '{message}'")
        if message == "first":
            shell("python -B -c \"import my_solver; my_solver.simulate('../golden.almrun')\"")
    (repository / "test_golden.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    said = shell("cp ../golden.almrun . && python -B -m unittest").stderr
    assert "AssertionError: The runs first differ in frame 1" in said
    assert "FAILED (failures=1)" in said
    said = shell("git bisect start HEAD HEAD~4 && git bisect run sh ../same.sh").stdout
    assert re.search(r"is the first bad commit.*changes the fall", said, re.S)
