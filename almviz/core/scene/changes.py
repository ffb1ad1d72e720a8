"""Changes in mid-run, as keys and values: switches, edits of the cloth, and the pull."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

from almviz.core.scene.edited_cloth import (
    GRAVITY,
    MASSES,
    OF_BODIES,
    EditKey,
    Edits,
    body_key,
    edited_cloth,
    is_solid,
    value_in,
)
from almviz.core.scene.fitting import refitted
from almviz.core.scene.keys import BODY_KEYS, SCENE_KEYS, List, within
from almviz.core.scene.overrides import typed_value
from almviz.core.scene.scene import Scene
from almviz.record.errors import InputError
from almviz.record.wording import suggestion
from almviz.solver.settings.domains import Number, reworded, wrong_value
from almviz.solver.settings.named_settings import with_setting
from almviz.solver.settings.switches import Settings, switch_name
from almviz.solver.setup.cloth import Cloth
from almviz.solver.setup.inputs import Inputs
from almviz.solver.setup.pull import Pull

PULL, NO_PULL = "pull", "none"
AS_IN_SCENE = "scene"  # the value that takes an edit back
_STRETCH, _AREA = "stretch_stiffness", "area_stiffness"


class Setup(NamedTuple):
    """All that a user has chosen for a step, as plain values."""

    settings: Settings
    edits: Edits = ()
    pull: Pull | None = None


def setup_of(inputs: Inputs) -> Setup:
    return Setup(inputs.settings, inputs.cloth.edits, inputs.pull)


def inputs_of(scene: Scene, setup: Setup) -> Inputs:
    cloth = edited_cloth(scene.cloth, setup.edits)
    return Inputs(setup.settings, cloth, cloth.drives, pull=setup.pull)


def changed_inputs(scene: Scene, inputs: Inputs, changes: Mapping[str, object]) -> Inputs:
    """Raises InputError if any of the changes is wrong."""
    try:
        switches = {key: value for key, value in changes.items() if not is_edit(key)}
        edits = {key: value for key, value in changes.items() if is_edit(key)}
        return with_edits(scene, with_switches(scene, inputs, switches), edits)
    except ValueError as error:
        raise InputError(str(error)) from None


def with_switches(scene: Scene, inputs: Inputs, changes: Mapping[str, object]) -> Inputs:
    """Apply switches and a named setting. Raises ValueError, in words for the user."""
    settings = with_setting(inputs.settings, changes, scene.own_switches)
    return dataclasses.replace(inputs, settings=refitted(inputs.settings, settings, scene.cloth))


def is_edit(key: str) -> bool:
    name = key.casefold()
    return not switch_name(key) and ("." in name or name in (PULL, *SCENE_KEYS, *BODY_KEYS))


def with_edits(scene: Scene, inputs: Inputs, changes: Mapping[str, object]) -> Inputs:
    """Apply the changes that are no switches. Raises ValueError, in words for the user."""
    typed = {k: typed_value(v) for k, v in changes.items()}
    pulls = [value for key, value in typed.items() if key.casefold() == PULL]
    wanted = {_edit_key(scene, key): typed[key] for key in typed if key.casefold() != PULL}
    if wanted:
        cloth = edited_cloth(scene.cloth, _merged(scene, inputs.cloth, wanted))
        pull = inputs.pull if inputs.pull and cloth.free[inputs.pull.vertex] else None
        inputs = dataclasses.replace(inputs, cloth=cloth, targets=cloth.drives, pull=pull)
    if pulls:
        inputs = dataclasses.replace(inputs, pull=_checked_pull(scene, inputs.cloth, pulls[-1]))
    return inputs


def edits_between(before: Setup, after: Setup) -> dict[str, object]:
    """The changes, but for the switches, that lead from one to the other."""
    old, new = dict(before.edits), dict(after.edits)
    keys = {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}
    keys -= {key for key in keys if key not in new and _other_mass(key) in new}
    # The area stiffness may follow the stretch stiffness, unless it is given too.
    keys |= {_sibling(key, _AREA) for key in keys if key.name == _STRETCH}
    changes = {key.text: new.get(key, AS_IN_SCENE) for key in sorted(keys)}
    if before.pull != after.pull:
        changes[PULL] = (after.pull.vertex, *after.pull.target) if after.pull else NO_PULL
    return changes


def _sibling(key: EditKey, name: str) -> EditKey:
    return EditKey(key.body, name, key.text.removesuffix(key.name) + name)


def _other_mass(key: EditKey) -> EditKey | None:
    return _sibling(key, MASSES[key.name == MASSES[0]]) if key.name in MASSES else None


def _edit_key(scene: Scene, text: str) -> EditKey:
    folded = text.casefold()
    if folded == GRAVITY:
        return EditKey(-1, GRAVITY, GRAVITY)
    if folded in OF_BODIES:
        meant = body_key(scene, 0, folded).text
        raise ValueError(f"'{text}' belongs to a body. Did you mean '{meant}'?")
    names = {body.name.casefold(): number for number, body in enumerate(scene.bodies)}
    # A body's name may contain dots.
    owner = max((name for name in names if folded.startswith(f"{name}.")), key=len, default=None)
    if owner is None and "." in text:
        owner, known = text.rpartition(".")[0], (body.name for body in scene.bodies)
        raise ValueError(f"the scene has no body '{owner}'. {suggestion(owner, known)}")
    name = folded if owner is None else folded[len(owner) + 1 :]
    if owner is None or name not in OF_BODIES:
        is_of_the_start = name in SCENE_KEYS or name in BODY_KEYS
        hint = "Give it with --set." if is_of_the_start else suggestion(name, OF_BODIES)
        raise ValueError(f"{text} cannot change in mid-run. {hint}")
    return body_key(scene, names[owner], name)


def _is_word(value: object, word: str) -> bool:
    return isinstance(value, str) and value.casefold() == word


def _merged(scene: Scene, cloth: Cloth, wanted: dict[EditKey, object]) -> Edits:
    """The cloth's edits with these on top."""
    edits = dict(cloth.edits)
    for key, value in list(wanted.items()):
        if key.name == _STRETCH and _area_follows(scene, cloth, key):
            wanted.setdefault(_sibling(key, _AREA), value)
    for key, value in wanted.items():
        if (other := _other_mass(key)) in wanted:
            raise ValueError(f"{key.text} and {other.text} are both given. Keep one.")
        for replaced in (key, other):
            edits.pop(replaced, None)
        if not _is_word(value, AS_IN_SCENE):
            checked = _checked_edit(scene, key, value)
            if checked != value_in(scene.cloth, key):
                edits[key] = checked
    return tuple(sorted(edits.items()))


def _area_follows(scene: Scene, cloth: Cloth, stretch: EditKey) -> bool:
    """As in a scene file, λ is the same as μ until it is given a value of its own."""
    if scene.recipe and {_AREA, "material"} & scene.recipe.document["body"][stretch.body].keys():
        return False
    value = value_in(cloth, stretch)
    return value is not None and value == value_in(cloth, _sibling(stretch, _AREA))


def _checked_edit(scene: Scene, key: EditKey, value: object) -> Any:
    try:
        checked = (SCENE_KEYS if key.name == GRAVITY else BODY_KEYS)[key.name].domain.check(value)
    except ValueError as error:
        raise reworded(error, f"{key.text} {error}") from None
    if key.name == GRAVITY:
        return checked
    body = scene.bodies[key.body]
    with within(key.text):
        if scene.cloth.shape_of[body.first_vertex] >= 0:
            raise ValueError("a rigid shape stays as it was recorded.")
        if key.name == "bend_stiffness" and checked and is_solid(scene.cloth, key.body):
            raise ValueError("a solid has none.")
        if key.name == "pin" and max(checked, default=0) >= body.vertices:
            last = body.vertices - 1
            raise ValueError(f"it names {max(checked)}, but the body's vertices are 0 to {last}.")
    return tuple(sorted(set(checked))) if key.name == "pin" else checked


def _checked_pull(scene: Scene, cloth: Cloth, value: object) -> Pull | None:
    if value is None or _is_word(value, NO_PULL):
        return None
    try:
        vertex, x, y, z = List(Number(), 4).check(value)
        vertex = int(Number(low=0, whole=True).check(vertex) or 0)
    except ValueError:
        wanted = f"a vertex and then the x, y and z of a point, or {NO_PULL}"
        raise ValueError(f"{PULL} {wrong_value(wanted, value)}") from None
    scene.check_vertex(vertex)
    if not cloth.free[vertex]:
        how, body = "driven" if cloth.driven[vertex] else "held", scene.body_of(vertex).name
        raise ValueError(f"vertex {vertex} of '{body}' is {how}, so it cannot be pulled.")
    if max(map(abs, (x, y, z))) >= scene.farthest:
        raise ValueError("the pull's point is too far away to compute with.")
    return Pull(vertex, (x, y, z))
