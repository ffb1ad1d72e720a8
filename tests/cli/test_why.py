import shlex
import shutil

import pytest

from tests.support import FAULTY_SCENES


def test_the_answer_in_words_and_as_markdown(almviz, tmp_path):
    shutil.copy(FAULTY_SCENES / "crumple.toml", tmp_path)
    code, out, err = almviz("why crumple.toml --jobs 1 --markdown a.md")
    assert code == 0
    assert out.startswith("Crossed, first in frame")
    lines = out.splitlines()
    assert lines[3].startswith("- Confirmed: filter_rings=2 lets it happen"), "the cause is first"
    assert lines[lines.index("What changes it") + 1].startswith("- filter_rings=1 ")
    assert lines.index("What changes it") < lines.index("What the run shows")
    heading = next(number for number, line in enumerate(lines) if line.startswith("Change"))
    assert lines[heading + 1].split(";")[0].split() == ["filter_rings=1", "cures", "it"]
    assert "filter_rings=1: cures it" in err, "results are shown as they come"
    assert err.index("Confirmed: filter_rings=2") < err.index("rho_scale="), "and so is the cause"
    text = (tmp_path / "a.md").read_text("utf-8")
    assert "| filter_rings=1 | cures it" in text
    assert shlex.split(text.splitlines()[-1]) == ["almviz", "why", "crumple.toml"]


def test_the_command_in_an_answer_asks_the_same_again(almviz, tmp_path):
    line = (
        "why resting-patch --set gravity=0,0,-5 --at 3:rho_floor=0 --symptom drift>1 --seconds 0.2"
    )
    first = almviz(f"{line} --json --markdown a.md").json
    words = shlex.split((tmp_path / "a.md").read_text("utf-8").splitlines()[-1])
    again = " ".join(word.replace(" ", "") for word in words[1:])
    assert almviz(f"{again} --json").json == first
    assert almviz(f"{line} --json".replace("3:", "9:")).json != first


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--symptom drfit>1", "Did you mean 'drift'"),
        ("--symptom bag.drift>1", "no body 'bag'"),
        ("--seconds 0", "--seconds"),
        ("--report a.txt", ".html"),
    ],
)
def test_a_bad_question_is_refused_before_any_run(almviz, options, message):
    code, out, err = almviz(f"why resting-patch {options}")
    assert (code, out) == (2, "")
    assert message in err


def test_ctrl_c_keeps_the_trials_that_have_finished(interrupt):
    effect = interrupt(
        "why resting-patch --set rho_floor=0 --symptom drift>0.01 --seconds 1 --json"
    )
    answer = effect.json
    assert (effect.code, answer["complete"]) == (130, False)
    assert {"force_direction": "closest_point"} in [t["settings"] for t in answer["no_effect"]]
    assert [(t["settings"], t["seeds"]) for t in answer["cures"]] == [({"rho_floor": 1}, 3)]
    others = [(t["settings"], t["result"]) for t in answer["other"]]
    assert ({"rho_rule": "hessian"}, "unconfirmed") in others, "only the likeliest was confirmed"
