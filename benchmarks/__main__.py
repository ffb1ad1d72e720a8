"""Runs the named benchmarks, or all of them. Exits 1 if a target is missed."""

import sys

from almviz.cli.output import print_table
from benchmarks import compare, history, live

BENCHMARKS = {
    "step": live.step_cost,
    "playback": live.playback,
    "history": history.scrubbing,
    "compare": compare.four_runs,
}

unknown = set(sys.argv[1:]) - set(BENCHMARKS)
if unknown:
    sys.exit(f"No benchmark {', '.join(unknown)}. Choose from: {', '.join(BENCHMARKS)}.")
results = [result for name in sys.argv[1:] or BENCHMARKS for result in BENCHMARKS[name]()]
print_table((r.name, r.measured, r.target, "met" if r.is_met else "MISSED") for r in results)
sys.exit(not all(result.is_met for result in results))
