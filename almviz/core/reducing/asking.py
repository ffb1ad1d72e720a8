"""Which solver a run's cases are tried in."""

from almviz.core.cutting.choice import cut_around
from almviz.core.reducing.fault import Fault
from almviz.core.reducing.newton_tester import NewtonTester, is_of_newton
from almviz.core.reducing.testers import BuiltInTester, Tester
from almviz.core.run.run import Run
from almviz.record.errors import InputError


def choose_tester(run: Run, fault: Fault, python: str | None = None) -> Tester:
    """Raises InputError if no solver at hand can run its scene."""
    scene, is_ours = run.scene, run.branch.segment_of(fault.sighting.frame).is_ours
    if not is_ours and is_of_newton(run):
        return NewtonTester(run, fault, python)
    if scene.has_materials:
        return BuiltInTester(fault)
    options = f"--frames {max(fault.first - 1, 0)}:{fault.sighting.frame}"
    if fault.problem:
        cut = cut_around(fault.problem, scene, run.branch.last)
        options = f"--frames {cut.first}:{cut.last}"
        options += f" --around {cut.vertex} --radius {cut.radius}" * (cut.vertex is not None)
    raise InputError(
        f"{scene.solver_name} has not given its materials, so no smaller case can be run. "
        f"'almviz cut' with {options} keeps the fault of its recording in a small one."
    )
