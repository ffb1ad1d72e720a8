"""How far beyond the reach to search, so that the same pairs serve for several steps."""

import math

import numpy as np

from almviz.solver.arrays import Flags, Floats
from almviz.solver.contact.candidates import Candidates
from almviz.solver.contact.detect import ROWS_PER_QUERY
from almviz.solver.parallel.jit import kernel
from almviz.solver.setup.model import Model
from almviz.solver.vectors import ZERO, dot, load, sub

_THINNEST, _THICKEST = 0.1, 0.6  # of the reach
_SAFE = 0.49  # of the skin, which two vertices share
_STEPS = 4  # that a skin should last
_ROOM = 1.1  # for the pace to grow


def growth(skin: float, reach: float) -> float:
    """How many times as many pairs a search finds with this skin."""
    return (1.0 + skin / reach) ** 3


def skin_for(model: Model, pose: Floats, pace: Floats, reach: float, rows: float) -> float:
    """`pace` is how far each vertex is likely to go in a step, (V, 3) m.

    A skin must last for as many steps as it makes a search dearer. That depends on how many `rows`
    there are likely to be.
    """
    for_one_step = _stray(model, pace, reach, pose) / _SAFE
    skin = min(max(_STEPS * for_one_step, _THINNEST * reach), _THICKEST * reach)
    of_rows = rows / (rows + ROWS_PER_QUERY * len(model.movers) + 1.0)
    cost = 1.0 + of_rows * (growth(skin, reach) - 1.0)
    return skin if _ROOM * cost * for_one_step <= skin else 0.0


def includes_rows_of(model: Model, kept: Candidates, pose: Floats, reach: float) -> bool:
    if not kept.skin:
        return np.array_equal(pose, kept.pose)
    return _stray(model, pose - kept.pose, reach, pose, kept.pose) <= _SAFE * kept.skin


def _stray(model: Model, moves: Floats, reach: float, *poses: Floats) -> float:
    """The longest of the moves, m.

    If nothing that stays is in reach in these poses, as in a fall, a shared move does not count.
    """
    longest, beside_first = _longest(moves, model.moving)
    if model.is_tethered or beside_first >= longest:
        return longest
    return beside_first if all(_room(own, model.moving) > reach for own in poses) else longest


@kernel
def _longest(moves: Floats, moving: Flags) -> tuple[float, float]:
    """Of all moves, and of the moving vertices' less the first one's. NaN counts as infinite."""
    most, most_beside, first, is_first = 0.0, 0.0, ZERO, True
    for vertex in range(len(moves)):
        move = load(moves, vertex)
        if not dot(move, move) < math.inf:
            return math.inf, math.inf
        most = max(most, dot(move, move))
        if moving[vertex]:
            first, is_first = move if is_first else first, False
            most_beside = max(most_beside, dot(sub(move, first), sub(move, first)))
    return math.sqrt(most), math.sqrt(most_beside)


@kernel
def _room(pose: Floats, moving: Flags) -> float:
    """The widest gap along an axis between the vertices that can move and the others, m."""
    room = -math.inf
    for axis in range(3):
        for sign in (-1.0, 1.0):
            lowest, highest = math.inf, -math.inf
            for vertex in range(len(pose)):
                if moving[vertex]:
                    lowest = min(lowest, sign * pose[vertex, axis])
                else:
                    highest = max(highest, sign * pose[vertex, axis])
            room = max(room, lowest - highest)
    return room
