"""Runs the named benchmarks, or all of them. Exits 1 if a target is missed."""

import sys

from benchmarks import (
    checks,
    compare,
    defaults,
    drawing,
    files,
    history,
    judging,
    live,
    peers,
    phases,
    processes,
    recording,
    reducing,
    release,
    remedies,
    steps,
    watching,
    why,
)

BENCHMARKS = {
    "defaults": defaults.cost,
    "sizes": defaults.scaling,
    "mujoco": peers.against_mujoco,
    "newton-runs": peers.against_newton,
    "release": release.defaults,
    "study": release.study,
    "why-release": release.why,
    "judge": judging.cost,
    "phases": phases.shares,
    "window": release.window,
    "cold": release.cold_start,
    "newton": steps.against_newton,
    "frame": steps.frame_over_steps,
    "recording": steps.recording_newton,
    "watching": watching.cost,
    "why-program": why.of_programs,
    "flight": watching.flight,
    "threads": steps.threads,
    "scaling": steps.scaling,
    "remedies": remedies.cost,
    "memory": processes.memory,
    "video": processes.video,
    "start": processes.first_step,
    "step": live.step_cost,
    "playback": live.playback,
    "stall": live.stall,
    "playing": live.playing,
    "history": history.scrubbing,
    "checks": checks.problems,
    "opening": checks.opening,
    "stage": files.first_frame,
    "channels": recording.cost,
    "compare": compare.four_runs,
    "why": why.the_drift,
    "reduce": reducing.cost,
    # These are last: they turn VTK to EGL, which a window cannot use.
    "drawing": drawing.overlays,
    "vertex": drawing.vertex_history,
}

unknown = set(sys.argv[1:]) - set(BENCHMARKS)
if unknown:
    sys.exit(f"No benchmark {', '.join(unknown)}. Choose from: {', '.join(BENCHMARKS)}.")
all_met = True
for name in (name for name in BENCHMARKS if name in (sys.argv[1:] or BENCHMARKS)):
    for result in BENCHMARKS[name]():
        verdict = result.target and f"{result.target}: {'met' if result.is_met else 'MISSED'}"
        print(f"{result.name:58}{result.measured:28}  {verdict}".rstrip(), flush=True)
        all_met &= result.is_met
sys.exit(not all_met)
