"""The search through two runs, frame by frame, for the first difference that is more than noise."""

import contextlib
import math
from array import array
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from almviz.core.diff.difference import Difference, Inside
from almviz.core.diff.gaps import POSITION, Gap, channel_gaps, position_gap
from almviz.core.diff.inside import first_phase
from almviz.core.diff.noise import CLEAR, Noise
from almviz.core.diff.parameters import differing_parameters, differing_provenance
from almviz.core.diff.rounding import Rounding
from almviz.core.diff.seeds import can_be_seeded, seeded_program, seeded_scene
from almviz.core.diff.sides import Sample, Side, Stream
from almviz.core.diff.stable import stable_differences
from almviz.core.run.counterpart import check_same_mesh, clock_of
from almviz.record.errors import InputError
from almviz.solver.arrays import Floats
from almviz.solver.stepping.step import Checkpoint


class Course:
    """What was seen at each instant, for a plot. Lengths are the largest of any vertex, in m."""

    def __init__(self) -> None:
        self.times, self.sizes, self.noises, self.tolerances = (array("d") for _ in range(4))


class Diff:
    """Its results are there after `find`."""

    def __init__(
        self,
        a: Side,
        b: Side,
        noise: Sequence[Side] = (),
        tolerance: float | None = None,
        seconds: float | None = None,
    ) -> None:
        """Raises InputError if they cannot be compared."""
        self.sides, self._alike, self._given = (a, b), tuple(noise), tolerance
        for other in (b, *noise):
            check_same_mesh(a.scene, other.scene, (a.name, other.name))
        # A scene goes on for as long as the recording that it is held against.
        ends = [side.span[1] for side in (a, b) if side.branch] or [a.span[1], b.span[1]]
        self.start, self._until = max(a.span[0], b.span[0]), min(ends)
        if seconds is not None:
            limit = self.start + seconds
            self._until = min(self._until, limit) if a.branch or b.branch else limit
        self._interval = max(a.interval, b.interval)
        if self.start > self._until + 1e-3 * self._interval:
            spans = [
                f"{side.name} is from {side.span[0]:g} to {side.span[1]:g} s" for side in (a, b)
            ]
            raise InputError(f"the runs have no time in common: {' and '.join(spans)}.")
        self.parameters = differing_parameters(a, b, self.start, self._until)
        self.provenance = differing_provenance(a, b)
        self.differences: list[Difference] = []  # all of the first frame that has any
        self.inside: Inside | str = ""
        self.course, self._rounding = Course(), Rounding(a.scene, tolerance)
        self.noise: Noise | None = None
        self.too_noisy_from: Sample | None = None
        self.noise_ends_at: float | None = None  # s, if that left later frames uncompared
        self.interpolated, self.frames = 0, range(0)  # the second is A's that were compared
        self.streams: tuple[Stream, Stream]
        self._same_until: float | None = None  # s, up to which the positions had the same bits
        self._parted_by: float | None = None  # m, in the frame after that
        self._stack = contextlib.ExitStack()

    @property
    def first(self) -> Difference | None:
        return self.differences[0] if self.differences else None

    @property
    def tolerance(self) -> float:
        return self._rounding.tolerance

    @property
    def noise_from(self) -> str | None:
        return None if not self.noise else "runs" if self._alike else "seeds"

    def find(
        self,
        checkpoint: Checkpoint = None,
        each: Callable[[float], object] = lambda share: None,
        *,
        goes_on: bool = False,
    ) -> None:
        """With `goes_on`, the `course` goes on past the first difference, to the end."""
        a, b = self.sides
        # One frame more lets the other's last instant lie between two of a scene's.
        reach = self._until + self._interval * (not math.isclose(a.interval, b.interval))
        self.streams = (a.stream(reach, checkpoint), b.stream(reach, checkpoint))
        if self._alike:
            self.noise = Noise([side.stream(reach, checkpoint) for side in (a, *self._alike)])
        with self._stack:
            for first, second in self._instants():
                each((first.time - self.start) / ((self._until - self.start) or 1.0))
                if self.differences:
                    self._note(first.time, position_gap(first, second), math.nan)
                elif not self._compare(first, second, checkpoint):
                    break
                elif self.first:
                    if math.isclose(a.interval, b.interval, rel_tol=1e-3):
                        frames, tolerance = self.first.frames, self._rounding.own_tolerance
                        self.inside = first_phase(self.streams, frames, tolerance, checkpoint)
                    if not goes_on:
                        break
            if not self.course.times:
                raise InputError(
                    f"no frame of {a.name} lies between two of {b.name}, or the other way round."
                )
            self.differences = self.differences or [*self._at_the_end(checkpoint)]

    def _instants(self) -> Iterator[tuple[Sample, Sample]]:
        """Go by the frames of the run that has fewer. The other is interpolated if it must be."""
        leads = int(self.sides[1].interval > 1.001 * self.sides[0].interval)
        for sample in self.streams[leads]:
            if sample.time > self._until + 1e-3 * self._interval:
                return
            if other := self.streams[1 - leads].at(sample.time):
                yield (other, sample) if leads else (sample, other)
            elif self.course.times:
                return

    def _compare(self, a: Sample, b: Sample, checkpoint: Checkpoint) -> bool:
        """Returns whether it could: the runs of the noise may have ended."""
        self._rounding.meet(a, b)
        gaps = {POSITION: position_gap(a, b)}
        apart, scenes = (
            float(gaps[POSITION].sizes.max()),
            (self.sides[0].scene, self.sides[1].scene),
        )
        if self._parted_by is None and apart:
            self._parted_by = apart
        elif self._parted_by is None:
            self._same_until = a.time
        if apart or scenes[0] is not scenes[1]:  # Two branches of one run have one solver.
            gaps |= channel_gaps(scenes, (a.channels(), b.channels()))
        if not self.noise and self._given is None and apart > self.tolerance:
            self.noise = self._seeded(checkpoint)
        levels = self.noise.at(a.time, self._interval) if self.noise else {}
        if levels is None and self._alike:
            if not self.course.times:
                raise InputError(
                    "the runs of the noise end before the two that are compared begin."
                )
            self.noise_ends_at = self.course.times[-1]
            return False
        levels = levels or {}
        if self.noise and levels and not self.too_noisy_from and self.noise.hides_a_body(levels):
            self.too_noisy_from = a
        for name, gap in gaps.items():
            least = self.tolerance
            if name != POSITION:
                least = self._rounding.allowed(name, gap, apart, is_noise_known=name in levels)
            if found := self._standing_clear(name, gap, least, levels.get(name), (a, b)):
                self.differences.append(found)
        self.interpolated += bool(np.ndim(a.slack) + np.ndim(b.slack))
        self.frames = range(self.frames.start if self.frames else a.frame, a.frame + 1)
        self._note(a.time, gaps[POSITION], float(levels[POSITION].max()) if levels else math.nan)
        return True

    def _note(self, time: float, gap: Gap, noise: float) -> None:
        course = self.course
        course.times.append(time)
        course.sizes.append(gap.sizes.max())
        course.noises.append(noise)
        course.tolerances.append(self.tolerance)

    def _standing_clear(
        self, name: str, gap: Gap, least: float, level: Floats | None, pair: tuple[Sample, Sample]
    ) -> Difference | None:
        noise = np.full(len(gap.sizes), math.nan)
        if level is not None:
            noise[:] = level[: len(noise)] if level.ndim else level
        allowed = np.fmax(CLEAR * noise, least)
        if not (is_clear := gap.sizes > allowed).any():
            return None
        worst = int(np.where(is_clear, gap.sizes, -1.0).argmax())
        element = [] if gap.vertices is None else [*dict.fromkeys(gap.vertices[worst].tolist())]
        free = self.sides[0].scene.cloth.free
        return Difference(
            name,
            (pair[0].frame, pair[1].frame),
            pair[0].time,
            float(gap.sizes[worst]),
            gap.unit,
            vertex=max(element, key=lambda vertex: free[vertex], default=None),
            element=tuple(element) if len(element) > 1 else (),
            noise=float(noise[worst]),
            allowed=float(allowed[worst]),
            places=int(is_clear.sum()),
        )

    def _seeded(self, checkpoint: Checkpoint) -> Noise | None:
        for side, stream in zip(self.sides, self.streams, strict=True):
            if side.program:
                nudges = self._parted_by is not None and self._parted_by <= self.tolerance
                return Noise(
                    seeded_program(side, self._until, self._stack, checkpoint, nudges=nudges)
                )
            if can_be_seeded(side):
                return Noise(seeded_scene(side, stream, self._same_until, self._until, checkpoint))
        return None

    def _at_the_end(self, checkpoint: Checkpoint) -> Iterator[Difference]:
        time = self.course.times[-1]
        ends = [clock_of(s.scene) + s.branch.time_of(s.branch.last) for s in self.streams]
        for name, stream, end, other in zip("AB", self.streams, ends, ends[::-1], strict=True):
            has_ended_here = end < time + self._interval and max(other, self._until) > end + 1e-9
            if (
                (failure := stream.branch.failure)
                and has_ended_here
                and not all(s.branch.failure and math.isclose(*ends) for s in self.streams)
            ):
                frames = [
                    s.branch.series.frame_at(end - clock_of(s.scene)) + 1 for s in self.streams
                ]
                text = f"only {name} fails. {failure.text}"
                yield Difference(
                    str(failure.kind), (frames[0], frames[1]), end, vertex=failure.vertex, text=text
                )
        if self.noise and self.too_noisy_from:
            yield from stable_differences(self.streams, self.noise.runs, time, checkpoint)
