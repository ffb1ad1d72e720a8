"""What steps share to save time: threads, arrays and candidate pairs. No result depends on it."""

from typing import NamedTuple

import numpy as np

from almviz.solver.arrays import Floats
from almviz.solver.contact.candidates import Candidates, Found, build_candidates
from almviz.solver.contact.detect import detect_pairs
from almviz.solver.contact.law import Law, law_of
from almviz.solver.contact.metric import Compliance
from almviz.solver.contact.rows import ASLEEP, NO_KEYS, Rows
from almviz.solver.contact.shapes import NO_SHAPE_ROWS, detect_shape_rows
from almviz.solver.contact.skin import growth, includes_rows_of, skin_for
from almviz.solver.contact.truncation import Travel, new_travel
from almviz.solver.errors import StepError
from almviz.solver.global_step.newton import GlobalStep
from almviz.solver.global_step.rigid import RigidWork, new_rigid_work
from almviz.solver.material.batches import SUMS
from almviz.solver.parallel.lanes import WIDTH
from almviz.solver.parallel.records import sealed
from almviz.solver.parallel.team import Team
from almviz.solver.settings.switches import Contact, Settings
from almviz.solver.setup.inputs import Inputs
from almviz.solver.setup.model import Model
from almviz.solver.stepping.accuracy import ErrorScales, error_scales
from almviz.solver.stepping.pacing import gravity_scale
from almviz.solver.stepping.phases import Schedule, schedule_of

_MOSTLY = 0.75  # of the candidates
_KEPT_BYTES = 16 << 20


class _Search(NamedTuple):
    """All that decides which pairs are found, besides the pose."""

    model: Model
    has_contact: bool
    reach: float  # m
    rings: int
    rest_exclusion: float


class Usual(NamedTuple):
    """What steps of one model and settings have in common, unless a pull or a rule changes it."""

    model: Model
    settings: Settings
    law: Law
    schedule: Schedule
    fall: float  # g·dt², m
    error_scales: ErrorScales
    inertia: Floats  # (V,) m/dt², N/m
    batch_inertia: Floats  # the same, in lanes
    compliance: Compliance  # by inertia
    sums: Floats  # room for the sweeps
    rigid: RigidWork
    no_travel: Travel  # Each step begins with a copy.


def _usual(inputs: Inputs, threads: int, plain: bool) -> Usual:
    model, settings = inputs.model, inputs.settings
    fall = gravity_scale(model.gravity) * settings.dt**2
    inertia, batches = model.mass / settings.dt**2, model.material.batches
    softness = np.where(model.free, settings.dt**2 / model.mass, 0.0)
    return Usual(
        model=model,
        settings=settings,
        law=law_of(settings, plain),
        schedule=schedule_of(settings, model.colour_count),
        fall=fall,
        error_scales=error_scales(inputs.cloth, settings, fall, inertia * model.free),
        inertia=inertia,
        batch_inertia=inertia.take(batches.vertices),
        compliance=Compliance(softness, softness),
        sums=np.empty((len(batches.sizes), SUMS, WIDTH)),
        rigid=sealed(new_rigid_work(model.pieces, threads)),
        no_travel=new_travel(len(model.mass), threads),
    )


class Workspace:
    """It serves one step at a time: beginning another spoils the one before."""

    def __init__(self, threads: int = 1, *, plain: bool = False) -> None:
        """0 threads is one for each core.

        The plain mode takes no shortcut and checks its invariants after every phase. It is slow,
        and is what the fast path is tested against.
        """
        self.team, self.plain = Team(1 if plain else threads), plain
        # Once glibc has freed a block this large, it keeps smaller ones. Else it would hand a
        # frame's arrays back to the system, and the next frame would wait for each page again.
        np.empty(_KEPT_BYTES, np.uint8)
        self.lease: object = None  # the step that holds this token may use the workspace
        self._usual: Usual | None = None
        self._kept: Candidates | None = None
        self._search: _Search | None = None
        self._global_step: GlobalStep | None = None

    def lend(self) -> object:
        """Take the workspace from the step that had it, and return the new holder's token."""
        self.lease = object()
        return self.lease

    def spoil(self) -> None:
        """Drop the kept rows, which may be half written, and the step that was writing them."""
        self._kept = self.lease = None

    def usual(self, inputs: Inputs) -> Usual:
        model, settings, kept = inputs.model, inputs.settings, self._usual
        if not (kept and kept.model is model and kept.settings is settings):
            self._usual = kept = _usual(inputs, self.team.threads, self.plain)
        return kept

    def global_step(self, model: Model) -> GlobalStep:
        if not (self._global_step and self._global_step.model is model):
            self._global_step = GlobalStep(model)
        return self._global_step

    def candidates(self, inputs: Inputs, pose: Floats, velocities: Floats | None) -> Candidates:
        """The `velocities`, if they are known, tell how long a skin would last."""
        model, settings, reach = inputs.model, inputs.settings, inputs.settings.reach
        has_contact = settings.contact != Contact.OFF
        search = _Search(model, has_contact, reach, settings.filter_rings, settings.rest_exclusion)
        if self._kept and self._serves(self._kept, search, pose):
            return self._kept
        # If few rows sleep, bands spare nothing, and only scatter each vertex's rows in memory.
        nearest = reach if self._kept and _is_mostly_awake(self._kept.rows) else settings.margin
        rows = len(self._kept.keys) / growth(self._kept.skin, reach) if self._kept else 0.0
        self._kept = None  # frees its memory before the search
        # A rigid shape's rows are with its nearest triangle, so they are found anew in each step.
        skin = 0.0
        if velocities is not None and not (self.plain or model.shapes):
            skin = skin_for(model, pose, settings.dt * velocities, reach, rows)
        try:
            found = self._detect(search, pose, skin)
        except StepError:  # There are too many pairs, but perhaps only with the skin.
            if not skin:
                raise
            found = self._detect(search, pose, 0.0)
        self._kept = build_candidates(model, found, pose, nearest, reach, self.team)
        self._search = search
        return self._kept

    def _serves(self, kept: Candidates, search: _Search, pose: Floats) -> bool:
        """Whether the kept pairs include every row of this pose."""
        if self.plain or search != self._search:
            return False
        return not search.has_contact or includes_rows_of(search.model, kept, pose, search.reach)

    def _detect(self, search: _Search, pose: Floats, skin: float) -> Found:
        if not search.has_contact:
            return Found(NO_KEYS, NO_SHAPE_ROWS, skin)
        model, reach, skipped = search.model, search.reach + skin, search.rest_exclusion
        keys = detect_pairs(
            model, pose, reach=reach, rings=search.rings, rest_exclusion=skipped, team=self.team
        )
        return Found(keys, detect_shape_rows(model, pose, reach), skin)


def _is_mostly_awake(rows: Rows) -> bool:
    return bool(np.count_nonzero(rows.idle != ASLEEP) > _MOSTLY * len(rows.idle))
