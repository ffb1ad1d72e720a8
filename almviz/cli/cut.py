"""Keep some frames, bodies or a region of a run, as a smaller recording."""

import contextlib
import functools
from pathlib import Path

import click
from tqdm import tqdm

from almviz.cli import arguments
from almviz.cli.arguments import WHOLE, Options, number, value_option
from almviz.cli.output import Exit, print_json
from almviz.cli.progress import plan_of, play_plan, start_run
from almviz.core.run.opening import files_of, open_source, scene_of, split_branch
from almviz.record.errors import RunError
from almviz.record.files.guard import check_destination
from almviz.record.wording import counted
from almviz.solver.settings.domains import POSITIVE

PARAMETERS = (
    arguments.SOURCE,
    click.Argument(["out"], metavar="OUT.almrun", type=Path),
    value_option(
        "--frames A:B",
        arguments.frame_range,
        "both ends are kept, and A becomes frame 0",
        default=":",
    ),
    value_option("--body NAME", str, "keep only this body; may repeat", multiple=True),
    value_option("--around V", WHOLE, "keep only what comes near this vertex"),
    value_option("--radius R", number(POSITIVE), "how near, m"),
    *arguments.OVERRIDES,
    arguments.TIMED_CHANGES,
    arguments.JSON,
)


def execute(options: Options) -> int:
    source, branch = split_branch(options.source)
    opened = open_source(source, options.set)
    plan, options.protection.files = plan_of(opened, options.at), tuple(files_of(opened))
    check_destination(options.out)
    from almviz.core.cutting.choice import Cut
    from almviz.core.cutting.cut_run import cut_run
    from almviz.core.run.history import DEFAULT_BUDGET

    first, last = options.frames
    cut = Cut(first, last, options.body, options.around, options.radius)
    cut.check(scene_of(opened))
    run = start_run(opened, history=DEFAULT_BUDGET, branch=branch)
    if plan or not run.recording:
        seconds = run.series["time"][-1] if run.recording else run.scene.seconds
        with contextlib.suppress(RunError):  # The branch keeps its failure, and so does the cut.
            play_plan(run, plan, frames=cut.last, seconds=seconds)
    progress = functools.partial(tqdm, unit="frame", disable=None, leave=False, delay=1)
    scene, frames = cut_run(run, options.out, cut, progress=progress), cut.frames_of(run.branch)
    size = options.out.stat().st_size
    if options.json:
        record = {"frames": len(frames) - 1, "vertices": scene.vertex_count, "bytes": size}
        assert scene.excerpt
        print_json(record | {"original_vertices": scene.excerpt.vertices})
    else:
        vertices = counted(run.scene.vertex_count, "vertex", "vertices")
        print(
            f"{options.out} has frames {frames.start} to {frames[-1]} as 0 to {len(frames) - 1}, "
            f"and {scene.vertex_count:,} of {vertices}, in {size / 1e6:.3g} MB."
        )
    return Exit.OK
