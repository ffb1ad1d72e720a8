"""How a Newton program is set up: the values that `why` reads, and the lines that set them."""

import dataclasses
import inspect
import sys
import weakref
from typing import Any

import numpy as np

from ..hooks import wrap
from ..places import Place, caller
from .model import MODEL_PARAMETERS, parameters_of

_OF_SHAPES = {"ke": "shape_material_ke", "kd": "shape_material_kd", "mu": "shape_material_mu"}
_PLACES, _ARGUMENTS, _GIVEN, _FILLED, _SEARCH = (
    f"_almviz_{name}" for name in ("places", "arguments", "given", "filled", "search")
)
_MADE = ""  # in place of an attribute's name, for the line that made its owner
_MOST_SHAPES = 64  # whose values are listed


@dataclasses.dataclass
class Search:
    """How a buffer of contacts is filled."""

    pipeline: Any
    options: dict[str, Any] = dataclasses.field(default_factory=dict)  # of its last `collide`
    place: Place | None = None  # of its first one, or None if it has had none
    is_fresh: bool = False  # whether it has had one since a step last took it


def search_of(contacts: Any) -> Search | None:
    return getattr(contacts, _SEARCH, None)


def places_of(owner: Any) -> dict[str, Place | None]:
    """By attribute."""
    return vars(owner).setdefault(_PLACES, {})  # type: ignore[no-any-return,unused-ignore]


def place_of(owner: Any, name: str) -> Place | None:
    """The last line that set or filled an attribute, or else the one that made its owner."""
    places, made = places_of(owner), places_of(owner).get(_MADE)
    filled = getattr(vars(owner).get(name), _FILLED, None)
    return filled or places.get(name) or (made and made.of_keyword(name))


def arguments_of(owner: Any) -> dict[str, Any]:
    """Those that a solver or a pipeline was made with, or has by default."""
    return vars(owner).setdefault(_ARGUMENTS, {})  # type: ignore[no-any-return,unused-ignore]


def note_making(owner: Any, bound: inspect.BoundArguments) -> None:
    """The innermost constructor is the last to be noted, and is Newton's own."""
    defaults = {name: each.default for name, each in bound.signature.parameters.items()}
    arguments_of(owner).update(defaults | bound.arguments)
    del arguments_of(owner)[next(iter(defaults))]  # It is the owner itself.
    places_of(owner)[_MADE] = caller()
    vars(owner)[_GIVEN] = set(bound.arguments)


class NewtonSetup:
    """Making one hooks into Newton, which goes on as it would have."""

    def __init__(self) -> None:
        newton, warp = sys.modules["newton"], sys.modules["warp"]
        self.pipelines: list[weakref.ref[Any]] = []
        self._of_shapes: dict[tuple[str, float], Place] = {}  # by a material's name and value
        self._of_geometry: dict[str, Place | None] = {}
        for kind in (newton.Model, newton.solvers.SolverBase):
            wrap(kind, "__setattr__", self._set)
        wrap(newton.ModelBuilder.ShapeConfig, "__setattr__", self._set_material)
        wrap(newton.ModelBuilder, "finalize", self._finalize)
        wrap(newton.ModelBuilder, "add_shape_mesh", self._add_mesh)
        wrap(newton.ModelBuilder, "add_tetrahedron", self._add_tetrahedron)
        wrap(newton.CollisionPipeline, "contacts", self._make_contacts)
        for name in ("fill_", "zero_", "assign"):
            wrap(warp.array, name, self._fill)

    def pipeline_of(self, model: Any, contacts: Any) -> Any:
        """The one that fills these contacts, or else the model's latest. It may be None."""
        if search := search_of(contacts):
            return search.pipeline
        known = (each() for each in reversed(self.pipelines))
        return next((each for each in known if each and each.model is model), None)

    def note_search(self, pipeline: Any, contacts: Any, options: dict[str, Any]) -> None:
        before = search_of(contacts)
        place = (before and before.place) or caller()
        setattr(contacts, _SEARCH, Search(pipeline, options, place, is_fresh=True))

    def describe(self, solver: Any, contacts: Any, shapes: Any) -> dict[str, Any]:
        """`shapes` are the numbers of those that particles can meet."""
        model, pipeline = solver.model, self.pipeline_of(solver.model, contacts)
        held = parameters_of(solver)
        of_model = {name: held.pop(name) for name in MODEL_PARAMETERS if name in held}
        # A coupled solver has the arguments of those within it too.
        entries = solver.entry_names() if hasattr(solver, "entry_names") else ()
        inner = [solver.solver(entry) for entry in reversed(entries)]
        groups = [("solver", each, arguments_of(each) | parameters_of(each)) for each in inner]
        groups += [("solver", solver, arguments_of(solver) | held), ("model", model, of_model)]
        if pipeline:
            sizes = {
                n: getattr(pipeline, n, None) for n in ("soft_contact_max", "soft_contact_gap")
            }
            groups.append(("pipeline", pipeline, arguments_of(pipeline) | sizes))
        values, places = dict[str, Any](), dict(self._of_geometry)
        given = []
        for group, owner, own in groups:
            for name, value in own.items():
                if type(value) in (bool, int, float, str):
                    values[f"{group}.{name}"] = value
                    places[f"{group}.{name}"] = place_of(owner, name)
                    if name in (*vars(owner).get(_GIVEN, ()), *places_of(owner)):
                        given.append(f"{group}.{name}")
        for short, name in _OF_SHAPES.items() if len(shapes) else ():
            own = getattr(model, name).numpy()[shapes]
            listed = own if len(shapes) <= _MOST_SHAPES else np.full(1, own.min())
            values[f"model.{name}"] = listed.astype(str).astype(float).tolist()
            filled = getattr(getattr(model, name), _FILLED, None) or places_of(model).get(name)
            configured = self._of_shapes.get((short, float(own.min())))
            places[f"model.{name}"] = filled or configured or place_of(model, name)
        search = search_of(contacts)
        places |= {
            "step": places_of(solver).get("step"),
            "collide": search.place if search else None,
        }
        return {
            "solver": type(solver).__name__,
            "values": values,
            "places": {key: str(place) for key, place in places.items() if place},
            "given": given,
            "reassigned": [f"solver.{name}" for name in held if name in places_of(solver)],
            "shapes": shapes.tolist(),
        }

    def _set(self, assign: Any, owner: Any, name: str, value: Any) -> None:
        assign(owner, name, value)
        if not name.startswith("_") and (place := caller(is_direct=True)):
            places_of(owner)[name] = place

    def _set_material(self, assign: Any, config: Any, name: str, value: Any) -> None:
        assign(config, name, value)
        if name in _OF_SHAPES and value is not None and (place := caller(is_direct=True)):
            self._of_shapes[name, float(np.float32(value))] = place.of_keyword(name)

    def _fill(self, fill: Any, array: Any, *arguments: Any, **options: Any) -> Any:
        if place := caller(is_direct=True):
            setattr(array, _FILLED, place)
        return fill(array, *arguments, **options)

    def _finalize(self, finalize: Any, *arguments: Any, **options: Any) -> Any:
        places_of(model := finalize(*arguments, **options))[_MADE] = caller()
        return model

    def _add_mesh(self, add: Any, *arguments: Any, **options: Any) -> Any:
        self._of_geometry[f"mesh {(number := add(*arguments, **options))}"] = caller()
        return number

    def _add_tetrahedron(self, add: Any, *arguments: Any, **options: Any) -> Any:
        if not (volume := add(*arguments, **options)) > 0:
            self._of_geometry["tetrahedra"] = caller()
        return volume

    def _make_contacts(self, make: Any, pipeline: Any, *arguments: Any, **options: Any) -> Any:
        setattr(contacts := make(pipeline, *arguments, **options), _SEARCH, Search(pipeline))
        return contacts
