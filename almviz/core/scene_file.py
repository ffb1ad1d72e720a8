"""Finding and reading scene files."""

import os
import re
import tomllib
from collections.abc import Iterable
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path

from almviz.core.errors import InputError
from almviz.core.overrides import apply_override
from almviz.core.scene import Scene
from almviz.core.scene_builder import build_scene, normalise
from solver.domains import suggestion

DEFAULT_SCENE = "resting-patch"
MAX_FILE_BYTES = 1_000_000


def bundled_scenes() -> dict[str, Traversable]:
    """By name, the default first."""
    files = resources.files("almviz.scenes").iterdir()
    found = {file.name.removesuffix(".toml"): file for file in files if file.name.endswith(".toml")}
    return dict(sorted(found.items(), key=lambda item: (item[0] != DEFAULT_SCENE, item[0])))


def load_scene(source: str, overrides: Iterable[tuple[str, object]] = ()) -> Scene:
    """A bundled scene by its bare name, or a file. Raises InputError."""
    bundled = bundled_scenes()
    if source.casefold() in bundled:
        source = source.casefold()
        content = bundled[source].read_bytes()
    else:
        content = _read_file(source, bundled)
    try:
        document = normalise(_parse(content))
        noted = []
        for key, value in overrides:
            try:
                if not apply_override(document, key, value):
                    noted.append(f"{key}={value}")
            except ValueError as error:
                raise ValueError(f"setting {key}: {error}") from None
        return build_scene(document, source=source, overrides=tuple(noted))
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None


def _read_file(source: str, bundled: Iterable[str]) -> bytes:
    path = Path(source)
    try:
        if path.is_dir():
            raise InputError(f"{source}: this is a folder. Give a scene file.")
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        beside = [str(other) for other in path.parent.glob("*.[tT][oO][mM][lL]")]
        known = beside if beside and os.sep in source else [*bundled, *beside]
        hint = suggestion(source, known)
        raise InputError(f"{source}: no such file or bundled scene. {hint}") from None
    except OSError as error:
        raise InputError(f"{source}: cannot be read ({error.strerror}).") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{source}: a scene file may be at most 1 MB. Is this the right file?")
    return content


def _parse(content: bytes) -> dict[str, object]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError("this is not UTF-8 text. Save the scene file as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = content.decode("utf-8-sig").split("\n")[int(place[1]) - 1] if place else ""
        quoted = f": {line.strip()[:60]!r}" if line else ""  # shows up what cannot be seen
        raise ValueError(f"not a valid TOML scene file: {error}{quoted}.") from None
    except RecursionError:
        raise ValueError("its brackets are nested too deeply for a scene file.") from None
