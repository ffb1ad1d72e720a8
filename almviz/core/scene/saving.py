"""Writes scene files. A saved scene needs nothing from outside its own folder."""

from pathlib import Path
from typing import Any

from almviz.core.meshes.formats import is_mesh
from almviz.core.meshes.reading import name_of_copy, read_mesh
from almviz.core.meshes.writing import obj_lines
from almviz.core.scene.file import bundled_scenes
from almviz.core.scene.keys import Table
from almviz.core.scene.scene import Scene
from almviz.core.scene.switch_text import solver_table
from almviz.record.errors import InputError
from almviz.record.files.atomic_write import replacing
from almviz.record.files.guard import check_writable
from almviz.solver.settings.switches import Settings


def scene_text(document: Table) -> str:
    import tomlkit

    def inline(value: Any) -> Any:
        if isinstance(value, dict):
            table = tomlkit.inline_table()
            table.update({key: inline(item) for key, item in value.items()})
            return table
        return [inline(item) for item in value] if isinstance(value, list | tuple) else value

    top = {key: value for key, value in document.items() if key not in ("solver", "body")}
    bodies = tomlkit.aot()
    for body in document["body"]:  # From a plain dict, tomlkit would put the shape last.
        bodies.append(table := tomlkit.table())
        table.update({key: inline(value) for key, value in body.items()})
    return tomlkit.dumps(top | {"solver": document["solver"], "body": bodies})


def save_scene(scene: Scene, settings: Settings, path: Path) -> None:
    """Write it with these switches. The files that it names are copied to it, if they must be."""
    if scene.recipe is None:
        raise InputError(f"{scene.source}: a recording cannot be saved as a scene file.")
    if path.suffix.casefold() != ".toml":
        raise InputError(f"{path}: a scene file's name must end in .toml.")
    check_writable(path)
    document, files, folder = dict(scene.recipe.document), scene.recipe.files, path.resolve().parent
    try:
        document["body"] = [
            body | _mesh_keys(body, files[body["mesh"]], folder) if "mesh" in body else body
            for body in document["body"]
        ]
        if "state" in document:
            state = files[document["state"]]
            document["state"] = _name_within(state, folder) or _copy(
                state, state.read_bytes(), folder
            )
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: a file that the scene names cannot be read: {error}") from None
    if is_mesh(scene.source):
        del document["look_for"]  # Its text only tells the user to save the scene.
    document["solver"] = solver_table(settings)
    with replacing(path) as scratch:
        scratch.write_text(scene_text(document), encoding="utf-8", errors="replace")


def _name_within(file: Path, folder: Path) -> str:
    """It is empty for a file that would not move with the folder, as almviz's own would not."""
    file, bundled = (
        file.resolve(),
        Path(str(next(iter(bundled_scenes().values())))).resolve().parent,
    )
    is_within = file.is_relative_to(folder) and file.parent != bundled
    return file.relative_to(folder).as_posix() if is_within else ""


def _copy(file: Path, content: bytes, folder: Path) -> str:
    copy = folder / name_of_copy(file, content)
    if not copy.exists():
        with replacing(copy) as scratch:
            scratch.write_bytes(content)
    elif copy.read_bytes() != content:
        raise InputError(f"{copy}: this copy of {file.name} has been edited. Rename it first.")
    return copy.name


def _mesh_keys(body: Table, file: Path, folder: Path) -> Table:
    """A mesh that is spread over several files is copied as one OBJ."""
    mesh = read_mesh(file)
    if all(_name_within(each, folder) for each in (file, *mesh.parts)):
        return {"mesh": _name_within(file, folder)}
    if not mesh.parts:
        return {"mesh": _copy(file, file.read_bytes(), folder)}
    points = mesh.points * (1.0 if "unit" in body else mesh.metres or 1.0)
    content = "".join(obj_lines(points, mesh.triangles)).encode()
    up = {"up": mesh.up} if mesh.up and "up" not in body else {}
    return {"mesh": _copy(file.with_suffix(".obj"), content, folder), **up}
