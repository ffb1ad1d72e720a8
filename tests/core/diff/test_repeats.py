import collections

import pytest

from tests.core.diff.repeats import PLANTED_AT, SUBJECTS, with_noise_runs, with_seeds


def tally(records):
    counts = collections.Counter()
    for is_planted, record in records:
        if not is_planted:
            counts["false alarm" if record["differs"] else "quiet"] += 1
        elif record["differs"]:
            assert record["first_frame"] > PLANTED_AT
            counts["at once" if record["first_frame"] == PLANTED_AT + 1 else "later"] += 1
        else:
            assert record["too_noisy_from"] is not None, "a miss must own up to its noise"
            counts["missed"] += 1
    return counts


def test_a_sliding_patch_raises_no_false_alarm_and_hides_no_change(tmp_path):
    subject = SUBJECTS["sliding"]._replace(frames=25)
    assert tally(with_noise_runs(subject, tmp_path, 1)) == {"quiet": 1, "at once": 2}
    assert tally(with_seeds(subject, 1)) == {"quiet": 1, "at once": 2}


@pytest.mark.long
@pytest.mark.parametrize("name", SUBJECTS)
def test_the_manuals_counts(name, tmp_path):
    runs, seeds = (
        tally(with_noise_runs(SUBJECTS[name], tmp_path, 20)),
        tally(with_seeds(SUBJECTS[name], 6)),
    )
    print(f"COUNTS {name}: with noise runs {dict(runs)}; with seeds {dict(seeds)}")
    assert runs["false alarm"] <= 1
    assert seeds == {"quiet": 6, "at once": 2}
