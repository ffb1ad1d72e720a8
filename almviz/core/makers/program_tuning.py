"""What is known of a watched program's parameters, whichever engine it uses."""

import math
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from almviz.core.base.cause_kinds import CauseKind
from almviz.core.makers.launch import Launch
from almviz.core.makers.tuning import Changes, ContactFacts, Remedy, Tuning, rounded, scaling
from almviz.core.recording.reader import Recording
from almviz.core.scene.scene import Scene
from almviz.core.scene.switch_text import format_value
from almviz.record.units import metres_per
from almviz.record.watch.terms import ARGUMENT, SUBSTEPS
from almviz.solver.settings.domains import Number


class ProgramSetup(NamedTuple):
    """What an adapter has said of a program. Lengths are in the program's own unit."""

    program: str = ""
    arguments: Sequence[str] = ()
    folder: str = ""
    python: str | None = None
    unit: str = "m"
    world: int | None = None
    engine: str = ""
    solver: str = ""
    values: Mapping[str, Any] = {}  # by key. That of an array has one for each of `shapes`.
    places: Mapping[str, str] = {}  # FILE:LINE, by key
    shapes: Sequence[int] = ()  # the engine's numbers of the scene's shapes
    given: Sequence[str] = ()  # the keys that it sets itself, and does not leave at their default
    reassigned: Sequence[str] = ()  # keys that it sets again after their constructor has had them
    overridden: Mapping[str, str] = {}  # where it undid each change, by key
    ignored: Sequence[str] = ()  # the keys of options that it does not have
    dt: float = math.nan  # s
    lost_steps: float = 0.0  # the share whose result is thrown away
    steps_per_search: float = math.nan  # for contacts; 0 if there is none
    contacts_found: int = 0

    @classmethod
    def of(cls, recording: Recording) -> "ProgramSetup":
        return cls(**{key: value for key, value in recording.setup.items() if key in cls._fields})

    @property
    def launch(self) -> Launch:
        return Launch(tuple(self.arguments), self.python, self.unit, self.world)


class ProgramTuning(Tuning):
    """It serves any engine, with the program's own options. An engine's subclass adds the rest."""

    PHYSICAL: ClassVar[tuple[str, ...]] = ()  # words in the keys that change the physics
    KINDS: ClassVar[Mapping[str, CauseKind]] = {}  # by a word in a key

    def __init__(self, setup: ProgramSetup, scene: Scene) -> None:
        self.setup, self._scene, self._metres = setup, scene, metres_per(setup.unit)
        self.facts = self._facts()

    def _facts(self) -> ContactFacts:
        return ContactFacts()

    def value(self, name: str) -> Any:
        """Of an array, it is the least."""
        value = 1 if name == SUBSTEPS else self.setup.values.get(name.partition("[")[0])
        return min(value, default=None) if isinstance(value, list) else value

    def number(self, name: str) -> float:
        return math.nan if (value := self.value(name)) is None else value

    def number_domain(self, name: str) -> Number | None:
        kind = type(self.value(name))
        return Number(low=0, whole=kind is int) if kind in (int, float) else None

    def work_of(self, changes: Changes) -> float:
        counts = (name for name in (SUBSTEPS, "solver.iterations") if self.value(name))
        return math.prod(changes[name] / self.value(name) for name in counts if name in changes)

    def remedies(self, kind: CauseKind, need: float) -> list[Remedy]:
        return []

    def kind_of(self, changes: Changes) -> CauseKind:
        engines_own = " ".join(key for key in changes if not key.startswith(f"{ARGUMENT}."))
        kinds = (kind for word, kind in self.KINDS.items() if word in engines_own)
        return next(kinds, CauseKind.SETTING)

    def place_of(self, name: str, new: Any) -> str | None:
        """A file under the working folder goes by its path from there."""
        place = self.setup.places.get(name.partition("[")[0])
        return place.removeprefix(os.path.join(os.getcwd(), "")) if place else None

    def changes_physics(self, changes: Changes) -> bool:
        return any(word in key for key in changes for word in self.PHYSICAL)

    def spelling(self, changes: Changes) -> list[str]:
        return [
            self._option(key.partition(".")[2], value)
            if key.startswith(f"{ARGUMENT}.")
            else self._line(key, value)
            for key, value in changes.items()
        ]

    def _line(self, key: str, value: Any) -> str:
        return f"{key} = {value!r}"

    def _option(self, name: str, value: Any) -> str:
        if isinstance(value, bool):
            return f"--{name}" if value else f"# leave out --{name}"
        return shlex.join(
            [f"--{name}", *map(format_value, value if type(value) is list else [value])]
        )

    def _more_substeps(self, needed: float = math.nan) -> Remedy:
        """They double, from half of the factor that seems to be needed."""
        first = min(max(math.ceil(math.log2(needed)) - 1, 1), 6) if 0 < needed < math.inf else 1
        factors = (2**power for power in range(first, min(first + 6, 9)))
        return scaling(SUBSTEPS, 1, *factors, is_whole=True)

    def _more_friction(self, at: Callable[[float], Changes], need: float) -> Remedy:
        return Remedy(at, tuple(rounded(need * factor) for factor in (1.5, 3, 6)), need)

    def _raised(self, name: str, least: float, *, per_shape: bool = False) -> Changes:
        """Set whatever is under a value to that, and leave what is over it as it is."""
        own = self.setup.values.get(name)
        if not isinstance(own, list):
            return {name: least} if own is not None and own < least else {}
        numbers = self.setup.shapes if per_shape else range(len(own))
        low = [number for number, value in zip(numbers, own, strict=False) if value < least]
        if low and len(low) == len(own):
            return {name: least}
        return {f"{name}[{number}]": least for number in low}
