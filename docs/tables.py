"""Fills each `<!-- table NAME -->` of the manual from the program's own table of that name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from almviz.core.analysis.row_table import COLUMNS
from almviz.core.frames.fields import FIELDS
from almviz.core.frames.measures import MEASURES
from almviz.core.scene.file import bundled_scenes, load_scene
from almviz.core.scene.keys import (
    BLOCK_KEYS,
    BODY_KEYS,
    DRIVE_KEYS,
    GRID_KEYS,
    REQUIRED,
    SCENE_KEYS,
    Key,
)
from almviz.core.scene.materials import MATERIALS
from almviz.core.scene.switch_text import describe, differences, format_value
from almviz.solver.settings.named_settings import NAMED_SETTINGS
from almviz.solver.settings.switches import SWITCHES, Settings
from almviz.view.overlays import OVERLAYS

PAGES = sorted(Path(__file__).parent.glob("*.md"))


def _markdown(heading: str, rows: Iterable[Sequence[str]]) -> str:
    names = heading.split(", ")
    lines = [names, ["---"] * len(names), *rows]
    return "".join(
        "| " + " | ".join(c.replace("|", r"\|") for c in line) + " |\n" for line in lines
    )


def _keys(keys: Mapping[str, Key]) -> str:
    def default(value: object) -> str:
        if value is REQUIRED:
            return "required"
        if value is None or value == "":
            return ""
        return f"`{str(list(value) if isinstance(value, tuple) else value).lower()}`"

    rows = (
        (f"`{n}`", key.domain.describe(), default(key.default), key.help) for n, key in keys.items()
    )
    return _markdown("Key, Takes, Default, Meaning", rows)


def _changes(name: str) -> str:
    named = NAMED_SETTINGS[name]
    changes = named.distinctive if named.switches else differences(Settings(), named.base)
    return ", ".join(f"`{text}`" for text in describe(changes))


def _measures() -> str:
    """Measures that differ only in their axis share a line."""
    lines: dict[tuple[str, str], list[str]] = {}
    for key, measure in MEASURES.items():
        label = re.sub(r", [xyz]$", "", measure.label)
        meaning = f"{label}. {measure.help}".strip()
        lines.setdefault((measure.unit, meaning), []).append(f"`{key}`")
    rows = ((", ".join(keys), *rest) for rest, keys in lines.items())
    return _markdown("Measure, Unit, Meaning", rows)


def _tables() -> dict[str, str]:
    switches = (
        (
            f"`{name}`",
            switch.domain.describe(),
            f"`{format_value(Settings().value(name))}` {switch.unit}".strip(),
            switch.help + (" Only for `alm`." if switch.alm_only else ""),
            switch.newton_name and f"`{switch.newton_name}`",
        )
        for name, switch in SWITCHES.items()
    )
    return {
        "switches": _markdown("Switch, Takes, Default, Meaning, Newton's name", switches),
        "named settings": _markdown(
            "Name, In the window, Sets, Meaning",
            ((f"`{n}`", s.title, _changes(n), s.help) for n, s in NAMED_SETTINGS.items()),
        ),
        "scene keys": _keys(SCENE_KEYS),
        "body keys": _keys(BODY_KEYS),
        "grid keys": _keys(GRID_KEYS),
        "block keys": _keys(BLOCK_KEYS),
        "materials": _markdown(
            "Material, For, kg/m³, E in MPa, ν, t in mm, Where its numbers come from",
            (
                (
                    f"`{name}`",
                    " or ".join(["sheets"] * bool(m.thickness) + ["solids"] * m.can_be_solid),
                    *(f"{x:g}" for x in (m.density, 1e-6 * m.modulus, m.poisson)),
                    f"{1e3 * m.thickness:g}" if m.thickness else "",
                    m.source,
                )
                for name, m in MATERIALS.items()
            ),
        ),
        "drive keys": _keys(DRIVE_KEYS),
        "scenes": _markdown(
            "Scene, What to look for",
            ((f"`{n}`", load_scene(n).look_for) for n in bundled_scenes()),
        ),
        "measures": _measures(),
        "fields": _markdown(
            "Field, One for each, Unit, Meaning",
            ((f"`{name}`", f.element, f.unit, f.help) for name, f in FIELDS.items()),
        ),
        "overlays": _markdown("Overlay, Shows", ((o.label, o.help) for o in OVERLAYS.values())),
        "columns": _markdown("Column, Meaning", ((c.heading, c.help) for c in COLUMNS.values())),
    }


def filled(page: str) -> str:
    """Return the page's text with every marked table brought up to date."""
    tables = _tables()
    pattern = r"(<!-- table ([a-z ]+) -->\n)(?:\|.*\n)*"
    return re.sub(pattern, lambda match: match[1] + tables[match[2]], page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
