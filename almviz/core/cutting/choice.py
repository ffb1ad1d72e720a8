"""Which frames and which elements a cut keeps, from what the user has asked for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from almviz.core.base.conditions import folded_name
from almviz.core.base.problem import Problem
from almviz.core.cutting.selection import Selection, distances_to_triangles
from almviz.core.meshes.primitives import median_edge
from almviz.core.run.branch import Branch
from almviz.core.scene.scene import Scene
from almviz.record.errors import InputError
from almviz.record.wording import suggestion
from almviz.solver.stepping.step import Checkpoint

_FRAMES_BEFORE, _FRAMES_AFTER, _EDGES_AROUND = 5, 2, 5  # of a problem


class Cut(NamedTuple):
    first: int = 0
    last: int | None = None  # None is the run's
    bodies: Sequence[str] = ()  # With none, all are kept.
    vertex: int | None = None
    radius: float | None = None  # m around that vertex

    def check(self, scene: Scene) -> None:
        """Refuse what can be seen to be wrong before the run is made."""
        if (self.vertex is None) != (self.radius is None):
            raise InputError(
                "a region needs both its vertex and its radius: --around V --radius R."
            )
        if self.vertex is not None:
            scene.check_vertex(self.vertex)
        if self.last is not None and self.last < self.first:
            raise InputError(
                f"frame {self.last} is before frame {self.first}. Give the earlier first."
            )
        self.body_numbers(scene)

    def body_numbers(self, scene: Scene) -> list[int]:
        numbers = {folded_name(body.name): number for number, body in enumerate(scene.bodies)}
        for name in self.bodies:
            if folded_name(name) not in numbers:
                known = (body.name for body in scene.bodies)
                raise InputError(f"{scene.source} has no body '{name}'. {suggestion(name, known)}")
        return [numbers[folded_name(name)] for name in self.bodies] or [*numbers.values()]

    def frames_of(self, branch: Branch) -> range:
        last = branch.last if self.last is None else self.last
        if (beyond := max(self.first, last)) > branch.last:
            raise InputError(f"there is no frame {beyond}. The run has 0 to {branch.last}.")
        return range(self.first, last + 1)

    def selection_of(self, scene: Scene, branch: Branch, checkpoint: Checkpoint) -> Selection:
        """A region has every element that comes within its radius in any of the frames."""
        cloth = scene.cloth
        is_chosen = np.isin(cloth.body, self.body_numbers(scene))
        if self.vertex is None or self.radius is None:
            return Selection(scene, is_chosen)
        inner, faces = np.zeros_like(is_chosen), np.zeros(len(cloth.triangles), np.bool_)
        for index in self.frames_of(branch):
            if checkpoint:
                checkpoint()
            pose = branch.positions(index, checkpoint)
            with np.errstate(all="ignore"):
                inner |= np.linalg.norm(pose - pose[self.vertex], axis=1) <= self.radius
            faces |= distances_to_triangles(scene, self.vertex, pose) <= self.radius
        inner[self.vertex] = True
        inner, faces = inner & is_chosen, faces & is_chosen[cloth.triangles[:, 0]]
        if not (faces.any() or inner[cloth.tetrahedra].any()):
            raise InputError(
                f"nothing that is to be kept comes within {self.radius:g} m of vertex "
                f"{self.vertex}. Give a larger radius."
            )
        return Selection(scene, inner, faces)


def cut_around(problem: Problem, scene: Scene, last: int) -> Cut:
    """One that shows how a problem begins, in a run whose last frame is `last`."""
    cut = Cut(max(problem.first - _FRAMES_BEFORE, 0), min(problem.first + _FRAMES_AFTER, last))
    if problem.vertex is None:
        return cut
    return cut._replace(vertex=problem.vertex, radius=usual_radius(scene, problem.vertex))


def usual_radius(scene: Scene, vertex: int) -> float:
    """A few edges of its body, m."""
    cloth = scene.cloth
    own = cloth.triangles[cloth.body[cloth.triangles[:, 0]] == cloth.body[vertex]]
    edge = median_edge(cloth.rest, own if len(own) else cloth.triangles)
    return float(f"{_EDGES_AROUND * edge:.2g}")
