"""What it costs to reduce a run, in plain runs to its fault, and how small the case is."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from almviz.core.run.warm_up import warm_up
from benchmarks.result import Result, at_most
from benchmarks.why import timed_python

_SKIRT = Path(__file__).parents[2] / "shared" / "meshes" / "skirt1252.obj"


def cost() -> Iterator[Result]:
    """Whole commands, against the mean of two plain runs."""
    warm_up()
    sources = {"the bag": ["gusset-bag"]}
    if _SKIRT.exists():
        sources["a skirt"] = [str(_SKIRT), "--set", "setting=study"]
    for name, source in sources.items():
        with tempfile.TemporaryDirectory() as folder:
            seconds, said = timed_python(
                "-m", "almviz", "reduce", *source, "--out", folder, "--json"
            )
        case = json.loads(said)
        running = ("-m", "almviz", "run", *source, "--frames", str(case["frames_before"]))
        plain = sum(timed_python(*running)[0] for _ in range(2)) / 2
        yield at_most(f"Reducing {name} / a plain run", seconds / plain, 30, f"{seconds:.3g} s")
        share = case["vertices"] / case["vertices_before"]
        yield at_most("  its vertices / the scene's", share, 0.1, str(case["vertices"]))
        yield at_most("  its frames", case["frames"], 10)
