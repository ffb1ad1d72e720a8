"""Making a Newton program run with changes, with no edit to its source."""

import dataclasses
import inspect
import sys
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ...errors import InputError
from ..changes import fill, name_and_index, nudges, of_group, unknown_key
from ..hooks import wrap
from ..terms import ADVANCE, COLLIDE, REVERSE_MESH, SUBSTEPS, TURN_TETRAHEDRA
from .model import held_particles
from .setup import NewtonSetup, arguments_of, place_of, places_of, search_of

_MOTION = ("particle_q", "particle_qd", "body_q", "body_qd", "joint_q", "joint_qd")
_FORCES = ("particle_f", "body_f")


@dataclasses.dataclass
class _Changed:
    """What has been done for one solver."""

    wanted: list[tuple[str, Any, str, Any]]  # each change's key, owner, attribute and whole value
    kept: Any  # a state, for the one that a step was given
    pipeline: Any  # for a program that has none
    contacts: Any
    is_always_searched: bool = True  # whether the program has found contacts before every step


def _copy(target: Any, source: Any, names: tuple[str, ...]) -> None:
    for name in names if target is not source else ():
        to, origin = getattr(target, name, None), getattr(source, name, None)
        if to is not None and origin is not None and to.size and to.ptr != origin.ptr:
            sys.modules["warp"].copy(to, origin)


def _holder_of(solver: Any, name: str) -> Any:
    """A solver keeps an argument as an attribute, or in its Config, or not at all."""
    config = vars(solver).get("config")
    return config if hasattr(config, name) else solver if name in vars(solver) else None


class NewtonChanges:
    def __init__(self, changes: Mapping[str, Any], setup: NewtonSetup) -> None:
        self._changes, self._setup = changes, setup
        self._changed = weakref.WeakKeyDictionary[Any, _Changed]()
        self._taken = set[str]()  # the arguments that some solver has been given
        self.overridden: dict[str, str] = {}  # by key, where the program set it again
        builder = sys.modules["newton"].ModelBuilder
        wrap(builder, "finalize", self._finalize)
        if changes.get(TURN_TETRAHEDRA):
            wrap(builder, "add_soft_mesh", self._add_soft_mesh)

    def change_arguments(self, group: str, owner: Any, bound: inspect.BoundArguments) -> None:
        """Those of the constructor of a `solver` or a `pipeline`."""
        given, own = bound.arguments, of_group(self._changes, group)
        self._set_on_model(given.get("model"))
        # Newton refuses a gap beside its old name for the margin.
        if "particle_self_contact_gap" in own and given.get("particle_self_contact_radius"):
            given["particle_self_contact_margin"] = given.pop("particle_self_contact_radius")
        config = (
            getattr(type(owner), "Config", None) if "config" in bound.signature.parameters else None
        )
        for name, value in own.items():
            if config and name not in given and hasattr(config, name):
                is_old_style = any(hasattr(config, other) for other in given)
                if not is_old_style:
                    old = given.get("config") or config()
                    given["config"] = dataclasses.replace(old, **{name: value})
                    continue
            if name in bound.signature.parameters:
                given[name] = value
                self._taken.add(name)

    def prepare(self, solver: Any) -> None:
        """Have the last word before a solver's first step, or before that is captured."""
        if solver in self._changed:
            return
        model, wanted = solver.model, self._set_on_model(solver.model)
        for name, value in of_group(self._changes, "solver").items():
            holder = _holder_of(solver, name)
            if type(getattr(holder, name, None)) in (bool, int, float):
                setattr(holder, name, value)
                wanted.append((f"solver.{name}", holder, name, value))
        pipeline = contacts = None
        if COLLIDE in self._changes and getattr(solver, "collision_pipeline", None) is None:
            pipeline = self._setup.pipeline_of(model, None)
            pipeline = pipeline or sys.modules["newton"].CollisionPipeline(model)
            contacts = pipeline.contacts()
        kept = model.state() if self._changes.get(SUBSTEPS, 1) > 1 else None
        self._changed[solver] = _Changed(wanted, kept, pipeline, contacts)

    def check(self, solver: Any, contacts: Any) -> None:
        """Raise InputError for a change that has found nothing to change."""
        pipeline = self._setup.pipeline_of(solver.model, contacts)
        for name in of_group(self._changes, "solver"):
            known = [*arguments_of(solver), *dir(vars(solver).get("config", object))]
            is_of_inner = name in self._taken and hasattr(solver, "entry_names")
            if not (name in arguments_of(solver) or _holder_of(solver, name) or is_of_inner):
                raise unknown_key(f"solver.{name}", type(solver).__name__, known)
        for name in of_group(self._changes, "pipeline"):
            if not pipeline:
                raise InputError(f"pipeline.{name} cannot be changed: it has no CollisionPipeline.")
            if name not in arguments_of(pipeline):
                raise unknown_key(f"pipeline.{name}", "CollisionPipeline", arguments_of(pipeline))
        for key in of_group(self._changes, "model"):
            if getattr(solver.model, name_and_index(key)[0], None) is None:
                raise unknown_key(f"model.{key}", "its Model", vars(solver.model))

    def nudge(self, model: Any, state: Any, seed: int) -> None:
        positions = state.particle_q.numpy()
        state.particle_q.assign(
            positions + nudges(positions, seed) * ~held_particles(model)[:, None]
        )

    def steps(self, solver: Any, given: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Yield the arguments of each step to take in the place of one of the program's."""
        self.prepare(solver)
        self.note_overridden(solver, reads_arrays=False)
        own, count = self._changed[solver], self._changes.get(SUBSTEPS, 1)
        before, after = given["state_in"], given["state_out"]
        contacts = own.contacts if given["contacts"] is None else given["contacts"]
        is_fresh = bool((search := search_of(contacts)) and search.is_fresh)
        own.is_always_searched &= is_fresh
        if count > 1:
            _copy(own.kept, before, _MOTION + _FORCES)
        for number in range(count):
            if number:
                _copy(before, after, _MOTION)
                _copy(before, own.kept, _FORCES)
            if (number or not is_fresh) and (own.pipeline or own.is_always_searched):
                pipeline = search.pipeline if search else own.pipeline
                pipeline.collide(before, contacts, **(search.options if search else {}))
            yield given | {"contacts": contacts, "dt": given["dt"] / count}
        if search := search_of(contacts):
            search.is_fresh = False
        if ADVANCE in self._changes:
            _copy(before, after, _MOTION)
        elif count > 1 and before is not after:  # A program that never swaps must not advance.
            _copy(before, own.kept, _MOTION)

    def note_overridden(self, solver: Any, *, reads_arrays: bool) -> None:
        for key, owner, name, value in self._changed[solver].wanted:
            now = getattr(owner, name)
            if hasattr(now, "numpy") and not reads_arrays:
                continue
            if not np.array_equal(now.numpy() if hasattr(now, "numpy") else now, value):
                self.overridden.setdefault(key, str(place_of(owner, name) or ""))

    def _set_on_model(self, model: Any) -> list[tuple[str, Any, str, Any]]:
        wanted = {}
        for key, value in of_group(self._changes, "model").items():
            name, index = name_and_index(key)
            if (old := getattr(model, name, None)) is None:
                continue
            if hasattr(old, "numpy"):
                fill(f"model.{key}", whole := old.numpy().copy(), index, value)
                old.assign(whole)
            else:
                fill(f"model.{key}", np.array([old]), 0, whole := value)
                setattr(model, name, value)
                places_of(model).setdefault(name, None)  # It is no longer at its default.
            if name == "particle_radius":
                model.particle_max_radius = float(whole.max())
            wanted[name] = (f"model.{key}", model, name, whole)
        return list(wanted.values())

    def _finalize(self, finalize: Any, builder: Any, *arguments: Any, **options: Any) -> Any:
        for number in np.ravel(self._changes.get(REVERSE_MESH, ())).astype(int):
            mesh: Any = builder.shape_source[number] if number < builder.shape_count else None
            if hasattr(mesh, "indices"):
                reversed_faces = np.reshape(mesh.indices, (-1, 3))[:, ::-1].ravel()
                builder.shape_source[number] = mesh.copy(indices=reversed_faces)
        self._set_on_model(model := finalize(builder, *arguments, **options))
        return model

    def _add_soft_mesh(self, add: Any, builder: Any, **options: Any) -> Any:
        given = {name: options.get(name) for name in ("vertices", "indices")}
        points = options["mesh"].vertices if given["vertices"] is None else given["vertices"]
        corners = options["mesh"].tet_indices if given["indices"] is None else given["indices"]
        points, corners = np.array(points, float), np.array(corners).reshape(-1, 4)
        is_inverted = np.linalg.det(points[corners[:, 1:]] - points[corners[:, :1]]) < 0
        corners[is_inverted] = corners[is_inverted][:, [1, 0, 2, 3]]
        return add(builder, **options | {"indices": corners.ravel().tolist()})
