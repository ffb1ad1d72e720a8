"""Layers that lie in one another. With no self-contact they end so, and need never cross."""

import contextlib
import dataclasses
import math
from typing import NamedTuple

import numpy as np

from almviz.core.scene.scene import Scene
from almviz.core.scene.start_checks import pairs_within
from almviz.solver.arrays import Floats
from almviz.solver.errors import StepError
from almviz.solver.setup.inputs import Inputs

SAME_PLACE = 0.05  # of the margin
_RINGS = 3  # Parts of a body that are fewer edges apart are neighbours, and no layers.


class Merging(NamedTuple):
    share: float = 0.0  # of the free vertices of the body that has the most
    vertex: float = math.nan  # one of them
    other: float = math.nan  # the body that it lies in


def merging_in(scene: Scene, inputs: Inputs, pose: Floats) -> Merging:
    """It is only looked for where self-contact is known to be off. Seams do not count."""
    cloth, margin = scene.cloth, inputs.settings.margin
    if cloth.rest_exclusion < math.inf:
        return Merging()
    model = dataclasses.replace(inputs.model, rest_exclusion=margin)
    with contextlib.suppress(StepError):  # So many pairs are a tangle, which is reported anyway.
        if len(ends := pairs_within(model, pose, SAME_PLACE * margin, _RINGS).vertices):
            is_merged = np.isin(np.arange(len(pose)), ends) & cloth.free
            counts = np.add.reduceat(is_merged, scene.first_vertices, dtype=np.int64)
            body = (shares := counts / scene.standing_counts).argmax()
            pair, side = np.argwhere(cloth.body[ends] == body)[0] if counts.any() else (0, 0)
            return Merging(shares[body], ends[pair, side], cloth.body[ends[pair, 1 - side]])
    return Merging()
