"""Finds and reads scene files."""

import dataclasses
import os
import re
import tomllib
from collections.abc import Iterable
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path

from almviz.core.base.limits import MAX_SCENE_BYTES
from almviz.core.meshes.formats import is_mesh, unknown_format
from almviz.core.meshes.reading import locate, read_mesh
from almviz.core.scene.builder import build_scene, normalise
from almviz.core.scene.from_mesh import full_key, mesh_document
from almviz.core.scene.overrides import apply_override, is_setting
from almviz.core.scene.scene import Recipe, Scene
from almviz.record.errors import InputError, MisspeltError
from almviz.record.wording import suggestion
from almviz.solver.settings.domains import UnknownNameError, reworded

DEFAULT_SCENE = "resting-patch"


def bundled_scenes() -> dict[str, Traversable]:
    """Return the bundled scene files by name, with the default scene first."""
    files = resources.files("almviz.scenes").iterdir()
    by_name = {
        file.name.removesuffix(".toml"): file for file in files if file.name.endswith(".toml")
    }
    return dict(sorted(by_name.items(), key=lambda item: (item[0] != DEFAULT_SCENE, item[0])))


def about_bundled_scene(name: str) -> tuple[str, str]:
    """Its title and what to look for, without building it."""
    document = _parse(bundled_scenes()[name].read_bytes())
    return str(document["title"]), str(document["look_for"])


def scene_path(source: str) -> Path:
    return Path(str(bundled_scenes().get(source.casefold(), source)))


def source_files(scene: Scene) -> list[Path]:
    """Return the paths of the scene file and those that it names. A recording has none."""
    if scene.recipe is None:
        return []
    return list(dict.fromkeys([scene_path(scene.source).absolute(), *scene.recipe.files.values()]))


def load_scene(source: str, overrides: Iterable[tuple[str, object]] = ()) -> Scene:
    """Load a bundled scene by name, a scene file, or a mesh file. Raises InputError."""
    bundled, path, given = bundled_scenes(), scene_path(source), tuple(overrides)
    if source.casefold() in bundled:
        source = source.casefold()
    content = None if is_mesh(source) else _read_file(source, path, bundled)
    try:
        document = normalise(mesh_document(path, given) if content is None else _parse(content))
        scene_overrides = []
        # A switch that is given by itself wins over a named setting, so that is applied first.
        for key, value in sorted(given, key=lambda pair: not is_setting(pair[0])):
            try:
                if not apply_override(document, full_key(key) if content is None else key, value):
                    scene_overrides.append(f"{key}={value}")
            except ValueError as error:
                raise reworded(error, f"setting {key}: {error}") from None
        scene = build_scene(
            document, source=source, overrides=tuple(scene_overrides), folder=path.parent
        )
    except UnknownNameError as error:
        raise MisspeltError(f"{source}: {error}") from None
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None
    names = [body["mesh"] for body in document["body"] if "mesh" in body]
    meshes = {name: locate(path.parent, name).absolute() for name in names}
    meshes |= {str(part): part for file in meshes.values() for part in read_mesh(file).parts}
    states = [document["state"]] if "state" in document else []
    files = meshes | {name: locate(path.parent, name).absolute() for name in states}
    return dataclasses.replace(scene, recipe=Recipe(given, document, files))


def _read_file(source: str, path: Path, bundled: Iterable[str]) -> bytes:
    try:
        if path.is_dir():
            raise InputError(f"{source}: this is a folder. Give a scene file.")
        with path.open("rb") as file:
            content = file.read(MAX_SCENE_BYTES + 1)
    except FileNotFoundError:
        nearby_scenes = [str(other) for other in path.parent.glob("*.[tT][oO][mM][lL]")]
        known = nearby_scenes if nearby_scenes and os.sep in source else [*bundled, *nearby_scenes]
        hint = suggestion(source, known)
        raise InputError(f"{source}: no such file or bundled scene. {hint}") from None
    except OSError as error:
        raise InputError(f"{source}: cannot be read ({error.strerror}).") from None
    if _is_another_format(path, content):
        raise InputError(
            f"{source}: {unknown_format(path.suffix)} It also opens a .toml scene, an .almrun "
            "recording, an .npz, .pvd, .pc2, .mdd or .npy of frames, and a folder of meshes."
        )
    if len(content) > MAX_SCENE_BYTES:
        raise InputError(f"{source}: a scene file may be at most 1 MB. Is this the right file?")
    return content


def _is_another_format(path: Path, content: bytes) -> bool:
    """A scene file may have any name, so one that has bodies is a scene whatever its extension."""
    has_bodies = re.search(rb"""(?i)\[\[\s*["']?body|\bbody["']?\s*=\s*\[""", content)
    return path.suffix.casefold() not in ("", ".toml") and not has_bodies


def _parse(content: bytes) -> dict[str, object]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError("this is not UTF-8 text. Save the scene file as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = content.decode("utf-8-sig").split("\n")[int(place[1]) - 1] if place else ""
        # repr makes invisible characters visible.
        quoted = f": {line.strip()[:60]!r}" if line else ""
        raise ValueError(f"not a valid TOML scene file: {error}{quoted}.") from None
    except RecursionError:
        raise ValueError("its brackets are nested too deeply for a scene file.") from None
