"""Another run of the same mesh, from which a frame's field `difference` is measured."""

import dataclasses
from typing import NamedTuple

import numpy as np

from almviz.core.frames.frame import Frame
from almviz.core.meshes.welding import first_equals
from almviz.core.run.branch import Branch
from almviz.core.scene.scene import Scene
from almviz.record.errors import InputError
from almviz.solver.stepping.step import Checkpoint


def clock_of(scene: Scene) -> float:
    """What to add to a frame's time, s. A cut keeps the clock of the run that it was cut from."""
    return scene.excerpt.time if scene.excerpt else 0.0


def check_same_mesh(a: Scene, b: Scene, names: tuple[str, str]) -> None:
    """The triangles may come in another order."""
    counts = [(scene.vertex_count, len(scene.cloth.triangles)) for scene in (a, b)]
    if counts[0] != counts[1]:
        sizes = [f"{v:,} vertices and {t:,} triangles" for v, t in counts]
        cause = f"{names[0]} has {sizes[0]}, and {names[1]} has {sizes[1]}"
    else:
        both = np.sort(np.concatenate([a.cloth.triangles, b.cloth.triangles]))
        is_new = first_equals(both)[counts[0][1] :] >= counts[0][1]
        if not is_new.any():
            return
        corners = ", ".join(map(str, b.cloth.triangles[is_new.argmax()]))
        cause = f"{names[1]} has a triangle of the vertices {corners}, and {names[0]} has none"
    raise InputError(f"the runs have different meshes: {cause}. 'almviz compare' takes any two.")


class Counterpart(NamedTuple):
    scene: Scene
    branch: Branch

    @np.errstate(all="ignore")
    def measured(self, scene: Scene, frame: Frame, checkpoint: Checkpoint) -> Frame:
        """Between two of its frames it is interpolated. Beyond its ends, nothing is known."""
        times = self.branch.series["time"] + (clock_of(self.scene) - clock_of(scene))
        if frame.inside or not times[0] - 1e-9 <= frame.time <= times[-1] + 1e-9:
            return frame
        place = round(float(np.interp(frame.time, times, np.arange(len(times)))), 3)
        pose = self.branch.positions(int(place), checkpoint)
        if share := place % 1.0:
            pose = pose + share * (self.branch.positions(int(place) + 1, checkpoint) - pose)
        return dataclasses.replace(
            frame, differences=np.linalg.norm(frame.positions - pose, axis=1)
        )
