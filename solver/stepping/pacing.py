"""`substeps = auto`: how many steps a frame takes.

Backward Euler misplaces a body by ½·a·dt² in each step. That is held to a share of its size.
"""

import dataclasses
import functools
import math

import numpy as np

from almviz.solver.arrays import Floats, Ints
from almviz.solver.parallel.jit import kernel
from almviz.solver.settings.switches import Settings
from almviz.solver.setup.cloth import Cloth
from almviz.solver.vectors import dot, load, norm

STANDARD_GRAVITY = 9.81  # m/s², the scale of accelerations where there is no gravity
# The shares at the default tolerance. The mean's is the smaller, as its errors add up.
OF_THE_MEAN, _OF_THE_RMS = 6.2e-5, 5e-4
_AT_REST = 1 / 16  # of gravity. Whatever lies still is ready for this much.
MOST_SUBSTEPS = 1000
MOST_TRIES = 4  # of one frame, each with at least twice the steps of the last


def gravity_scale(gravities: Floats) -> float:
    """m/s²"""
    return float(np.hypot.reduce(gravities, axis=-1).max()) or STANDARD_GRAVITY


def refinement(settings: Settings) -> float:
    """How many times the default's steps a tolerance asks for. Their error goes with dt²."""
    return math.sqrt(Settings.tolerance / settings.tolerance)


def falling_substeps(settings: Settings, cloth: Cloth) -> int:
    """The steps that a free fall asks for."""
    smallest = cloth.free_sizes.min()
    return _steps_for(settings, gravity_scale(cloth.gravities) / (OF_THE_MEAN * smallest))


def substeps_for(settings: Settings, cloth: Cloth, accelerations: Floats) -> int:
    """The steps that these accelerations ask for, by their mean and RMS over each body's mass."""
    sums, gravity = np.zeros((len(cloth.free_sizes), 4)), gravity_scale(cloth.gravities)
    own = np.array(accelerations, order="C")  # Kernels take writable arrays.
    urgency = _urgency(cloth.body, cloth.free_shares, cloth.free_sizes, own, gravity, sums)
    return _steps_for(settings, urgency)


@kernel
def _urgency(
    body: Ints, shares: Floats, sizes: Floats, accelerations: Floats, gravity: float, sums: Floats
) -> float:
    """`sums` (B, 4) begin at 0. They take each body's mean, and then its mean square."""
    for vertex in range(len(body)):
        own, a = body[vertex], load(accelerations, vertex)
        for column, value in enumerate((a[0], a[1], a[2], dot(a, a))):
            sums[own, column] += shares[vertex] * value
    most = 0.0
    for own in range(len(sizes)):
        mean = norm((sums[own, 0], sums[own, 1], sums[own, 2]))
        steady = min(max(mean, _AT_REST * gravity), gravity)  # More is a blow, which is soon over.
        rms = math.sqrt(sums[own, 3]) if sums[own, 3] >= 0.0 else math.inf
        most = max(most, max(steady / OF_THE_MEAN, rms / _OF_THE_RMS) / sizes[own])
    return most


def _steps_for(settings: Settings, urgency: float) -> int:
    """`urgency` is the acceleration over the error that is allowed, 1/s²."""
    steps = refinement(settings) * math.sqrt(0.5 * urgency) / settings.rate
    return max(math.ceil(steps), 1) if steps < MOST_SUBSTEPS else MOST_SUBSTEPS


@functools.lru_cache(maxsize=64)
def with_counts(settings: Settings, substeps: int, iterations: int) -> Settings:
    """The same object each time, so that a workspace knows it again."""
    return dataclasses.replace(settings, substeps=substeps, iterations=iterations)
