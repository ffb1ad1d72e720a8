"""The engines that can be watched: two of our own, and any that a package adds."""

import functools
import importlib.metadata
import importlib.util
from typing import NamedTuple

from almviz.record.errors import InputError

GROUP = "almviz.adapters"  # of entry points
FIRST_STEP = "An engine that compiles its kernels can take minutes over that, the first time."


class Engine(NamedTuple):
    name: str  # of its command, and of the module that a program imports
    title: str
    adapter: str  # as MODULE:CLASS. One of our own is relative to `record.watch`.
    other_programs: str = ""  # what it runs beside Python files

    def packages(self) -> dict[str, str]:
        """Where a third party's adapter is. It is found, but not imported, in this process."""
        if not (top := self.adapter.partition(":")[0].partition(".")[0]):
            return {}
        if not ((spec := importlib.util.find_spec(top)) and spec.origin):
            raise InputError(f"the adapter for {self.name} names {top}, which is not installed.")
        return {top: spec.origin}


OWN_ENGINES = {
    "newton": Engine(
        "newton",
        "Newton",
        ".newton.adapter:NewtonAdapter",
        "the name of one of Newton's examples, such as cloth_hanging",
    ),
    "mujoco": Engine("mujoco", "MuJoCo", ".mujoco.adapter:MujocoAdapter", "an MJCF file"),
}


@functools.cache
def engines() -> dict[str, Engine]:
    points = importlib.metadata.entry_points(group=GROUP)
    return {each.name: Engine(each.name, each.name, each.value) for each in points} | OWN_ENGINES
