"""Movies of a run: H.264 video, or an animated GIF. The file's suffix decides which."""

import math
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from almviz.record.errors import InputError, RunError
from almviz.record.files.atomic_write import replacing

VIDEO, GIF = ".mp4", ".gif"
MOVIE_SIZES = {VIDEO: (1280, 720), GIF: (900, 560)}  # px, unless the user gives one
_GIF_TICK = 0.08  # s for each picture; a GIF counts time in hundredths of a second
_MOST_IN_GIF = 150  # pictures, which are all in memory at once
_FASTEST = 60  # pictures a second; players drop any more
# x264 keeps as many pictures as it looks ahead. A rate factor of 20 leaves thin lines sharp.
_X264 = {"preset": "veryfast", "crf": "20", "rc-lookahead": "8", "threads": "2"}
_BT_709 = 1  # the number that H.264 has for these colours


class Movie(NamedTuple):
    path: Path
    times: list[float]  # s on the run's clock, of each picture
    rate: Fraction  # pictures a second

    @property
    def usual_size(self) -> tuple[int, int]:
        return MOVIE_SIZES[self.path.suffix.casefold()]


def plan_movie(path: Path, start: float, end: float, frame: float, speed: float = 1.0) -> Movie:
    """Choose the times to draw. A frame of the run lasts `frame` s, and is played at `speed`.

    A video has every frame, unless those are more than a player shows. A long GIF is sped up.
    """
    if (suffix := path.suffix.casefold()) not in MOVIE_SIZES:
        raise InputError(f"{path}: a movie's name must end in {VIDEO} or {GIF}.")
    tick = (
        _GIF_TICK * speed if suffix == GIF else frame * math.ceil(speed / frame / _FASTEST - 1e-6)
    )
    count = math.ceil((end - start) / tick - 1e-6)
    if suffix == GIF:
        times = np.linspace(start, end, min(count, _MOST_IN_GIF - 1) + 1)
    else:
        times = np.minimum(start + tick * np.arange(count + 1), end)
    return Movie(path, times.tolist(), Fraction(speed / tick).limit_denominator(10_000))


def save_movie(movie: Movie, pictures: Iterable[Image.Image]) -> None:
    """If the pictures raise an error, as when the user cancels, no file is written."""
    with replacing(movie.path) as scratch:
        if movie.path.suffix.casefold() == GIF:
            _write_gif(scratch, pictures)
        else:
            _write_video(scratch, pictures, movie)


def _write_gif(path: Path, pictures: Iterable[Image.Image]) -> None:
    # The octree keeps small areas of strong colour, such as arrows, that a median cut drops.
    first, *rest = (picture.quantize(method=Image.Quantize.FASTOCTREE) for picture in pictures)
    duration = round(1000 * _GIF_TICK)
    first.save(path, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)


def _write_video(path: Path, pictures: Iterable[Image.Image], movie: Movie) -> None:
    """Browsers play only yuv420p, whose sides are even. So an odd side gets one more pixel."""
    import av  # It takes a while to load.

    # With "file:", FFmpeg does not take a colon in the name for a protocol.
    target, layout = f"file:{path.absolute()}", {"movflags": "+faststart"}
    try:
        with av.open(target, "w", format="mp4", options=layout) as container:
            stream = container.add_stream("libx264", rate=movie.rate, options=_X264)
            codec, stream.pix_fmt = stream.codec_context, "yuv420p"
            codec.colorspace = codec.color_primaries = codec.color_trc = _BT_709
            for number, picture in enumerate(pictures):
                more = ((0, picture.height % 2), (0, picture.width % 2), (0, 0))
                frame = av.VideoFrame.from_ndarray(
                    np.pad(np.asarray(picture), more, "edge"), "rgb24"
                )
                frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709")
                frame.pts = number
                if number == 0:
                    stream.width, stream.height = frame.width, frame.height
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise RunError(f"{movie.path}: the video cannot be written ({error.strerror}).") from None
