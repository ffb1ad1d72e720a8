"""Print the rows at the end of a frame."""

import argparse
from typing import Any

import numpy as np

from almviz.cli.arguments import WHOLE, Parser, add_json, add_source, scene_from
from almviz.cli.output import Exit, print_json, print_table
from almviz.cli.progress import play, start_run
from almviz.core.frame import Moment, RowGeometry, RowSet
from almviz.core.row_table import COLUMNS, RowListing, list_rows
from almviz.core.units import counted
from solver.codes import Idle, Kind, Regime

_GEOMETRY = (
    "weights",
    "normal",
    "direction",
    "gap_normal",
    "gap_direction",
    "tilt_normal",
    "tilt_direction",
)


def configure(parser: Parser) -> None:
    add_source(parser)
    parser.add_argument("--frame", metavar="N", type=WHOLE, required=True, help="0 is the start")
    parser.add_argument("--vertex", metavar="V", type=WHOLE, help="keep only this vertex's rows")
    add_json(parser)


def execute(options: argparse.Namespace) -> int:
    scene = scene_from(options)
    if options.vertex is not None:
        scene.check_vertex(options.vertex)
    run = start_run(scene)
    for _ in play(run, frames=options.frame):
        pass
    rows = run.frame.rows
    assert rows is not None
    listing = list_rows(scene, rows, Moment.ANCHOR, options.vertex)
    if options.json:
        print_json(_describe(rows, row) for row in listing.chosen)
    else:
        print(
            f"{counted(len(listing.chosen), 'row')} at frame {options.frame}. Gaps, tilts and λ "
            "are at the anchor; regime, forces and ρ are as applied."
        )
        _print_listing(listing)
    return Exit.OK


def _print_listing(listing: RowListing) -> None:
    shown = [
        c
        for key, c in COLUMNS.items()
        if key not in ("own", "weight") or listing.vertex is not None
    ]
    header = [column.heading for column in shown]
    if listing.vertex is None:
        header[0] = "Pair"
    cells = [[column.format(value) for value in column.read(listing)] for column in shown]
    print_table([header, *zip(*cells, strict=True)], [bool(column.digits) for column in shown])


def _geometry(geometry: RowGeometry, row: int) -> dict[str, Any]:
    return {name: getattr(geometry, name)[row] for name in _GEOMETRY}


def _describe(rows: RowSet, row: int) -> dict[str, Any]:
    forces, has_multipliers = rows.forces, rows.rho is not None
    multiplier = forces.normal[row] if forces else 0.0
    applied = None
    if forces and rows.as_applied:
        applied = _geometry(rows.as_applied, row) | {
            "multiplier": forces.incoming[row] if has_multipliers else None,
            "carried": forces.carried[row],
            "fresh": forces.normal[row] - forces.carried[row],
            "damping": forces.damping[row],
            "friction": forces.friction[row],
        }
    return {
        "kind": Kind(rows.kind[row]).name.lower(),
        "vertices": rows.vertices[row],
        **_geometry(rows.at_anchor, row),
        "multiplier": multiplier if has_multipliers else None,
        "rho": None if rows.rho is None else rows.rho[row],
        "regime": Regime(forces.regime[row]).name.lower() if forces else None,
        "idle": Idle(rows.idle[row]).name.lower() if rows.idle[row] else None,
        "force": forces.total[row] if forces else np.zeros(3),
        "applied": applied,
    }
