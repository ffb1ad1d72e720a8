"""Newton's model and solver, as the arguments of a recorder."""

import dataclasses
import functools
import inspect
import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...errors import InputError
from ...intake.description import body_numbers
from ...intake.pairs import find
from ...numbering import edge_codes, edges_of, sides_of
from ...schema import ENGINE, EVERY_WORLD, HINGE
from ...wording import counted
from ..hooks import sparing
from .own_arrays import own_arrays
from .shapes import NewtonShapes

_ACTIVE, _KINEMATIC = 1, 4  # of newton.ParticleFlags
_RESIDUAL = "Largest f·Δx (J)"  # over the vertices, with Δx a vertex's Newton step
MODEL_PARAMETERS = (
    *(f"soft_contact_{name}" for name in ("ke", "kd", "kf", "mu", "restitution")),
    *(f"particle_{name}" for name in ("ke", "kd", "kf", "mu", "cohesion", "adhesion")),
    "particle_max_velocity",
)


def is_a(solver: Any, *names: str) -> bool:
    """Classes go by their names here, as importing a solver's module takes seconds."""
    return any(kind.__name__ in names for kind in type(solver).__mro__)


def has_cloth(solver: Any) -> bool:
    """A program may set the count of particles to 0 while another solver moves its robot."""
    model = getattr(solver, "model", None)
    return getattr(model, "tri_count", 0) > 0 and getattr(model, "particle_count", 0) > 0


def held_particles(model: Any) -> Any:
    flags = model.particle_flags.numpy()
    is_unmovable = model.particle_inv_mass.numpy() == 0
    return is_unmovable | (flags & _ACTIVE == 0) | (flags & _KINEMATIC != 0)


@functools.cache
def _argument_names(kind: type) -> tuple[str, ...]:
    makers = (vars(each)["__init__"] for each in kind.__mro__[:-1] if "__init__" in vars(each))
    return tuple(name for make in makers for name in inspect.signature(make).parameters)


def _own_parameters(solver: Any) -> dict[str, Any]:
    """Its arguments as it holds them. A property is not read, as a deprecated one would warn."""
    held, config = vars(solver), vars(solver).get("config", vars(solver).get("_config"))
    values = {name: held.get(name) for name in _argument_names(type(solver))}  # type: ignore[arg-type,unused-ignore]
    if dataclasses.is_dataclass(config):
        values |= {field.name: getattr(config, field.name) for field in dataclasses.fields(config)}
    for entry in solver.entry_names() if hasattr(solver, "entry_names") else ():
        values |= {f"{entry}.{k}": v for k, v in _own_parameters(solver.solver(entry)).items()}
    return {"solver": type(solver).__name__} | values


def parameters_of(solver: Any) -> dict[str, Any]:
    """The plain numbers and words of the solver, and of its model's contact."""
    of_model = {name: getattr(solver.model, name, None) for name in MODEL_PARAMETERS}
    values = (_own_parameters(solver) | of_model).items()
    values = ((k, v.item() if isinstance(v, np.generic) else v) for k, v in values)  # type: ignore[assignment]
    return {name: value for name, value in values if type(value) in (bool, int, float, str)}


class NewtonScene:
    """The particles of one world, or of all. `arguments` are an AdapterRecorder's."""

    def __init__(
        self, solver: Any, state: Any, world: int | None = None, *, has_contacts: bool = True
    ) -> None:
        if not has_cloth(solver):
            raise InputError("solver must be one of Newton's whose model has cloth or a soft body.")
        self.model, self.world, warnings = solver.model, world, list[str]()
        model, worlds = solver.model, solver.model.particle_world.numpy().astype(np.int64)
        if world is not None and not 0 <= world < max(model.world_count, 1):
            last = max(model.world_count, 1) - 1
            raise InputError(f"there is no world {world}. Its model has 0 to {last}.")
        is_own = np.isin(worlds, worlds if world is None else (world, EVERY_WORLD))
        self.own = np.flatnonzero(is_own)
        # Each particle's number in the recording, or −1. The last entry serves an index of −1.
        self.numbers = np.append(np.where(is_own, np.cumsum(is_own) - 1, -1), -1)
        triangles, self._own_triangles = self._elements(model.tri_indices, 3)
        if not len(triangles):
            raise InputError(f"world {world} has no cloth and no soft body.")
        self.triangle_numbers = np.full(model.tri_count, -1)
        self.triangle_numbers[self._own_triangles] = np.arange(len(triangles))
        self.springs, self.own_springs = self._elements(model.spring_indices, 2)
        tetrahedra, self._own_tetrahedra = self._elements(model.tet_indices, 4)
        self.loose = np.setdiff1d(np.arange(len(self.own)), np.append(triangles, tetrahedra))
        self.shapes = NewtonShapes(
            solver, world, None if has_contacts else state.particle_q.numpy()
        )
        mass, rest = self._of_own(model.particle_mass), self._of_own(model.particle_q)
        fixed = held_particles(model)[self.own] | (mass == 0)
        arrays = {"radius": self._of_own(model.particle_radius), "world": worlds[self.own]}
        arrays |= _gravity(model, arrays["world"], ~fixed)
        # With no margin of Newton's, ours only sizes the overlays and the search for pairs.
        sides = np.linalg.norm(np.subtract(*rest[edges_of(triangles).T]), axis=1)
        margin = float(f"{0.2 * np.median(sides):.2g}")
        switches, self.has_materials = {"margin": margin, "gap": margin}, False
        if is_a(solver, "SolverVBD"):
            with sparing("its materials, so almviz cannot go on from it", warnings):
                arrays |= self._materials(solver, triangles, len(tetrahedra) > 0)
                switches = _switches(solver, margin, len(self.shapes.numbers) > 0)
                self.has_materials = not len(self.springs)
                warnings += _differences(solver)
        with sparing("its own arrays, so `almviz reduce` cannot run it", warnings):
            kept = {"particle": self.own, "tri": self._own_triangles, "tet": self._own_tetrahedra}
            kept |= {"spring": self.own_springs, "shape": self.shapes.numbers}
            own = own_arrays(model, kept, self.numbers, self.shapes.poses(state))
            arrays |= {ENGINE + name: array for name, array in own.items()}
        warnings += self._unrecorded_forces(rest, triangles, tetrahedra)
        if is_a(solver, "SolverSemiImplicit") and model.tri_materials.numpy()[:, 3:5].any():
            warnings.append(
                "Newton's cloth has drag or lift. That is a force which almviz does not have, so "
                "its motion is not judged."
            )
        self.details: dict[str, Any] = {
            "arrays": arrays,
            "other_solver": {"has_materials": self.has_materials, "may_use_defaults": False},
            "shape_worlds": self.shapes.worlds,
            "shapes_move": self.shapes.are_on_bodies,
            "shapes_push": True,
            "shape_distance": float(np.median(arrays["radius"])),
        }
        self.details["other_solver"]["residual"] = _RESIDUAL
        if model.edge_count:
            self.details["edge_ends"] = self.numbers[model.edge_indices.numpy()[:, 2:]]
        self.arguments: dict[str, Any] = {
            "triangles": triangles,
            "masses": mass,
            "fixed": fixed,
            "rest": rest,
            "gravity": arrays["gravity"],
            "margin": switches["margin"],
            "gap": switches["gap"],
            "switches": switches,
            "solver": f"Newton {sys.modules['newton'].__version__} {type(solver).__name__}",
            "shapes": self.shapes.as_given(state, warnings),
            "warnings": warnings + self.shapes.warnings,
            "edges": self.springs if len(self.springs) else None,
            "tetrahedra": tetrahedra if len(tetrahedra) else None,
            "parameters": parameters_of(solver),
            "provenance": {"device": _name_of(model.device)},
            "details": self.details,
        }

    def _of_own(self, array: Any, own: Any = None) -> Any:
        return array.numpy()[self.own if own is None else own].astype(float)

    def _elements(self, indices: Any, size: int) -> tuple[Any, Any]:
        """Those whose particles are all recorded, and their own numbers."""
        corners = np.empty((0, size), int) if indices is None else indices.numpy().reshape(-1, size)
        own = np.flatnonzero((self.numbers[corners] >= 0).all(axis=1))
        return self.numbers[corners[own]], own

    def _materials(self, solver: Any, triangles: Any, has_solids: bool) -> dict[str, Any]:
        model, faces, solids = self.model, self._own_triangles, self._own_tetrahedra
        stretch, area, damping = self._of_own(model.tri_materials, faces)[:, :3].T
        exclusion = solver.particle_rest_shape_contact_exclusion_radius
        arrays = {
            "stretch_stiffness": stretch,
            "area_stiffness": area,
            "membrane_damping": damping,
            "rest_triangles": _rest_corners(self._of_own(model.tri_poses, faces)),
            "rest_areas": self._of_own(model.tri_areas, faces),
            "rest_exclusion": np.array(
                [exclusion if solver.particle_enable_self_contact else math.inf], float
            ),
            **self._bending(triangles),
        }
        if has_solids:
            materials = self._of_own(model.tet_materials, solids)
            arrays |= {"lame": materials[:, :2], "solid_damping": materials[:, 2]}
            arrays["rest_tetrahedra"] = _rest_corners(self._of_own(model.tet_poses, solids))
        return arrays

    def _bending(self, triangles: Any) -> dict[str, Any]:
        """Each edge has a stiffness of its own. A triangle shows the largest of its edges'."""
        model = self.model
        if not model.edge_count:
            return {"hinges": np.empty(0, HINGE)}
        corners = self.numbers[model.edge_indices.numpy()]  # the wing tips, and then the ends
        is_inner, lengths = (corners >= 0).all(axis=1), model.edge_rest_length.numpy().astype(float)
        stiffness, damping = model.edge_bending_properties.numpy().astype(float).T * is_inner
        hinges = np.empty(len(corners), HINGE)
        hinges["vertices"] = corners[:, [2, 3, 0, 1]]
        hinges["stiffness"], hinges["damping"] = stiffness * lengths, damping * lengths
        hinges["rest_angle"] = -model.edge_rest_angle.numpy()  # It turns the other way there.
        codes = edge_codes(*corners[:, 2:].T)
        order = np.argsort(codes)
        places, is_edge = find(codes[order], sides_of(triangles)[0].reshape(-1, 3))
        largest = (stiffness[order[places]] * is_edge).max(axis=1)
        return {"hinges": hinges[is_inner], "bend_stiffness": largest}

    def _unrecorded_forces(self, rest: Any, triangles: Any, tetrahedra: Any) -> Iterator[str]:
        """The judge knows these by their words. Springs within one body are only its material."""
        mesh = {"start": rest, "free": np.ones(len(rest), bool), "triangles": triangles}
        bodies = body_numbers(mesh | {"tetrahedra": tetrahedra})
        if np.not_equal(*bodies[self.springs.T]).any() or np.isin(self.springs, self.loose).any():
            yield "Newton's model has springs between its bodies, so its motion is not judged."
        if getattr(self.model, "attachment_particle_body_count", 0):
            yield "Newton has particles attached to rigid bodies. In almviz's solver they are not."
        if len(self.loose):
            yield (
                f"Newton has {counted(len(self.loose), 'loose particle')}. Their contact is a "
                "force that almviz does not have, so its motion is not judged."
            )


def _name_of(device: Any) -> str:
    return f"{device} ({device.name})" if device.is_cuda else str(device)


def _gravity(model: Any, worlds: Any, free: Any) -> dict[str, Any]:
    """The scene's axes follow the gravity that most of its free particles have."""
    own = model.gravity.numpy().astype(str).astype(float)[worlds]  # 9.81, and not 9.8100004
    kinds, counts = np.unique(own[free] if free.any() else own, axis=0, return_counts=True)
    arrays = {"gravity": kinds[counts.argmax()]}
    return arrays if (own == own[0]).all() else arrays | {"vertex_gravity": own}


def _rest_corners(poses: Any) -> Any:
    """Newton has the inverse of the matrix whose columns are the sides from corner 0."""
    sides = np.linalg.pinv(poses).transpose(0, 2, 1)
    return np.pad(sides, [(0, 0), (1, 0), (0, 3 - sides.shape[2])])


def _switches(solver: Any, margin: float, has_shapes: bool) -> dict[str, Any]:
    """Those with which our solver goes on as a SolverVBD would."""
    model, has_pairs = solver.model, solver.particle_enable_self_contact
    switches = {
        "contact": "penalty" if has_pairs or has_shapes else "off",
        "contact_stiffness": float(model.soft_contact_ke),
        "contact_damping": float(model.soft_contact_kd),
        "friction": float(model.soft_contact_mu),
        "iterations": solver.iterations,
        "relaxation": solver.dat_conservative_bound_relaxation,
        "filter_rings": max(solver.particle_topological_contact_filter_threshold, 1),
        "margin": solver.particle_self_contact_margin,
        "gap": solver.particle_self_contact_gap,
    }
    if has_pairs and switches["margin"] > 0:
        return switches
    return switches | {"margin": margin, "gap": margin, "redetect": True}  # Newton caps no speed.


def _differences(solver: Any) -> Iterator[str]:
    if solver.model.spring_count:
        yield "almviz's solver has no springs, so it cannot go on from this run."
    for name, what in {
        "rigid_soft_contact_use_log_barrier": "a barrier",
        "rigid_soft_enable_dat": "division planes",
    }.items():
        if solver.model.shape_count and getattr(solver, name, False):
            yield f"Newton's shapes have {what}. Continued in almviz, they are plain springs."
