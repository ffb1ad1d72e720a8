"""What rounding alone can explain, where no noise is known."""

import numpy as np

from almviz.core.diff.gaps import Gap
from almviz.core.diff.sides import Sample
from almviz.core.scene.scene import Scene
from almviz.record.units import METRES_PER_UNIT
from almviz.solver.arrays import Floats

DOUBLE, SINGLE = 1e-10, 1e-6  # of the largest value. The second is 8 last bits of a float32.
_SINGLE_BITS, _FEW_BITS = 24, 16
_STEPS = 10  # that a frame is taken to have
_SAMPLED = 300  # values that tell an array's precision
# A force changes by this many times its size when a gap changes by the margin.
_STEEPNESS = 1e3


def _fits_in(bits: int, values: Floats) -> bool:
    """A few last bits of a float64 are let pass, as a change of unit leaves those."""
    mantissas = np.ldexp(np.frexp(values)[0], bits)
    return bool((np.abs(mantissas - mantissas.round()) < 1e-7).all())


def is_single(values: Floats) -> bool:
    """Whether they were float32, in any unit of length. Round numbers tell nothing."""
    values = values.ravel()[:: max(values.size // _SAMPLED, 1)]
    values = values[np.isfinite(values)]
    in_units = [values / metres for metres in METRES_PER_UNIT.values()]
    is_round = any(_fits_in(_FEW_BITS, own) for own in in_units) or _fits_in(
        _FEW_BITS, 1e6 * values
    )
    return not is_round and any(_fits_in(_SINGLE_BITS, own) for own in in_units)


class Rounding:
    """It is told of each pair of frames in turn."""

    def __init__(self, scene: Scene, tolerance: float | None) -> None:
        self._scene, self._given = scene, tolerance
        self._is_solved = scene.cloth.shape_of < 0  # A shape's vertices are worked out by us.
        self.share, self._magnitudes = DOUBLE, dict[str, float]()
        self._size = float(np.abs(scene.moving_points(scene.start)).max()) or scene.settings.margin

    def meet(self, a: Sample, b: Sample) -> None:
        if self.share != SINGLE and any(is_single(s.positions[self._is_solved]) for s in (a, b)):
            self.share = SINGLE
        # A run that is blowing up must not widen its own tolerance.
        reaches = (np.abs(self._scene.moving_points(s.positions)).max() for s in (a, b))
        self._size = float(np.fmax(self._size, np.nan_to_num(min(reaches), posinf=0.0)))

    @property
    def own_tolerance(self) -> float:
        """Of positions, m."""
        return self.share * self._size

    @property
    def tolerance(self) -> float:
        """The user's, if there is one."""
        return self.own_tolerance if self._given is None else self._given

    def allowed(self, name: str, gap: Gap, apart: float, *, is_noise_known: bool) -> float:
        """For a channel, in a frame whose positions are up to `apart` m from each other."""
        magnitude = self._magnitudes[name] = max(self._magnitudes.get(name, 0.0), gap.magnitude)
        own = self.share * magnitude * (self._given != 0.0)
        if apart and gap.is_count:  # The last bit of a position can add one to a count.
            own = max(own, 1.0)
        if apart and name == "velocity":  # It is a difference of positions over one short step.
            own = max(own, self.own_tolerance * _STEPS * self._scene.settings.rate)
        if is_noise_known:
            return own
        return own + _STEEPNESS * apart / self._scene.settings.margin * max(magnitude, 1.0)
