"""Keeping a run to the wall clock. It only ever says when to step, so no step is dropped."""

from collections import deque

_MOST_LAG = 0.5  # s of wall time to catch up on; a solver slower than that just runs flat out
_PACE_WINDOW, _FIRST_PACE = 1.5, 0.25  # s of wall time: that it is a mean over, at most and least


class Pacer:
    def __init__(self, speed: float, wall: float, time: float) -> None:
        """`speed` is simulated seconds for each second of wall time, and may be infinite."""
        self._speed, self._origin = speed, (wall, time)
        self._samples = deque([(wall, time)])

    def wait(self, wall: float, time: float) -> float:
        """How long until the step that leaves `time` is due, s."""
        due = self._origin[0] + (time - self._origin[1]) / self._speed
        if wall - due > _MOST_LAG:
            self._origin = (wall - _MOST_LAG, time)
        return max(due - wall, 0.0)

    def pace(self, wall: float, time: float) -> float | None:
        """Note a frame. Returns the speed lately achieved, once there is enough to tell."""
        self._samples.append((wall, time))
        while wall - self._samples[1][0] > _PACE_WINDOW:
            self._samples.popleft()
        first_wall, first_time = self._samples[0]
        elapsed = wall - first_wall
        return (time - first_time) / elapsed if elapsed > _FIRST_PACE else None
