"""A track: which vertices another solver held in each of its frames, and where it moved them."""

import dataclasses
from dataclasses import dataclass, field

import numpy as np

from almviz.record.schema import FIXED, FREE, MOVED
from almviz.solver.arrays import Floats, Ints
from almviz.solver.setup.cloth import Cloth, Replay

_SAME_TIME = 1e-6  # s


@dataclass(frozen=True, kw_only=True, eq=False)
class Track:
    times: Floats  # (F,) s
    roles: Ints  # (K, V) FREE, FIXED or MOVED
    lines: Ints  # (F,) the line of `roles` that held in the step into each frame
    vertices: Ints  # (N,) those that are moved in any of them, sorted
    positions: Floats  # (F, N, 3) m
    _made: dict[tuple[Cloth, int], tuple[Cloth, Replay]] = field(default_factory=dict, init=False)

    def until(self, cloth: Cloth, time: float) -> tuple[Cloth, Replay]:
        """The cloth as it was held on the way to this time, and where its moved vertices go."""
        frame = min(int(np.searchsorted(self.times, time - _SAME_TIME)), len(self.times) - 1)
        key = cloth, int(self.lines[frame])
        if key not in self._made:
            roles = self.roles[key[1]]
            if cloth.overruled is not None:
                roles = np.where(cloth.overruled, np.where(cloth.free, FREE, FIXED), roles)
            held = dataclasses.replace(cloth, free=roles == FREE, carried=roles == MOVED)
            moved = np.flatnonzero(roles == MOVED)
            columns = np.searchsorted(self.vertices, moved)
            self._made[key] = held, Replay(moved, self.times, self.positions, columns)
        return self._made[key]
