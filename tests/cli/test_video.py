"""Videos, read back as a player would."""

import weakref

import av
import numpy as np
import pytest
from PIL import Image

from almviz.record.errors import InputError, RunError
from almviz.view.movie import plan_movie, save_movie
from almviz.view.palette import PALETTES
from tests.support import decoded, matching


def test_a_video_has_the_frames_asked_for_as_the_screenshot_shows_them(almviz):
    line = "run resting-patch --frames 9 --from 4 --speed 0.5 --size 401x301 --set gravity=30,0,-9"
    assert almviz(f"{line} --video a:b.MP4 --screenshot a.png").code == 0
    with av.open("file:a:b.MP4") as container:
        (stream,) = container.streams
        facts = stream.codec_context.name, stream.codec_context.pix_fmt, stream.average_rate
    assert facts == ("h264", "yuv420p", 30)
    pictures = [np.asarray(picture, int) for picture in decoded("a:b.MP4")]
    assert [picture.shape for picture in pictures] == [(302, 402, 3)] * 6
    misses = [np.abs(picture[:301, :401] - Image.open("a.png")).mean() for picture in pictures]
    assert (np.argmin(misses), misses[-1] < 3) == (5, True)


def test_compared_runs_of_two_rates_share_a_clock(almviz):
    line = "compare resting-patch --vary rate=30,60 --seconds 0.1 --from 2 --size 640x240"
    assert almviz(f"{line} --video c.mp4").code == 0
    pictures = decoded("c.mp4")
    assert [picture.size for picture in pictures] == [(640, 240)] * 5
    cloth = matching(pictures[-1], PALETTES["light"].bodies[0], 40)
    assert min(cloth[:, :320].sum(), cloth[:, 320:].sum()) > 300


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run resting-patch --video a.gif", "must end in .mp4"),
        ("run resting-patch --gif a.mp4", "must end in .gif"),
        ("run resting-patch --from 3", "Add --video"),
        ("run resting-patch --frames 2 --from 3 --video a.mp4", "the run ends at frame 2"),
        ("compare resting-patch --size 300x300", "Add --video"),
    ],
)
def test_a_wrong_request_is_refused_before_the_work(almviz, line, words):
    outcome = almviz(line)
    assert (outcome.code, outcome.out, words in outcome.err) == (2, "", True)


def test_pictures_are_not_kept_and_their_colours_are(tmp_path):
    movie, made = plan_movie(tmp_path / "a.mp4", 0.0, 0.5, 1 / 60), []

    def picture(_):
        assert sum(earlier() is not None for earlier in made) <= 1
        made.append(weakref.ref(image := Image.new("RGB", (200, 200), "#12a150")))
        return image

    save_movie(movie, map(picture, movie.times))
    pictures = decoded(movie.path)
    assert len(pictures) == 31
    assert matching(pictures[-1], "#12a150", 3).all()


def test_a_fast_run_plays_in_real_time_and_a_cancelled_video_leaves_the_old_file(tmp_path):
    movie = plan_movie(tmp_path / "a.mp4", 1.0, 3.0, 0.001)
    assert movie.rate <= 60
    assert (len(movie.times) / movie.rate, movie.times[-1]) == (pytest.approx(2.0, abs=0.04), 3.0)
    movie.path.write_text("old")

    def cancelled():
        yield Image.new("RGB", (200, 200))
        raise RunError("Cancelled.")

    with pytest.raises(RunError, match="Cancelled"):
        save_movie(movie, cancelled())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    with pytest.raises(InputError, match=r"must end in \.mp4 or \.gif"):
        plan_movie(tmp_path / "a.avi", 0.0, 1.0, 0.1)
