"""A case in Newton's own terms and unit: what `repro.py` builds its model from."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from almviz.core.cutting.selection import taken
from almviz.core.frames.events import parameters_at
from almviz.core.makers.program_tuning import ProgramSetup
from almviz.core.reducing.cases import Case
from almviz.core.run.run import Run
from almviz.record.errors import RunError
from almviz.record.intake.shapes import rotated
from almviz.record.numbering import edge_codes, sides_of
from almviz.record.units import metres_per
from almviz.solver.arrays import Floats

# By Newton's GeoType. A height field and a convex mesh are recorded as meshes.
_KINDS = {1: "PLANE", 3: "SPHERE", 4: "CAPSULE", 5: "ELLIPSOID", 6: "CYLINDER", 7: "BOX", 9: "CONE"}
_MATERIAL = (
    "material_ke",
    "material_kd",
    "material_kf",
    "material_mu",
    "material_restitution",
    "margin",
)
_FORCES = "applied_force"
_SELF_CONTACT = "particle_enable_self_contact"
_MORE_STEPS = 4
_STALE = 8  # frames between two searches for contacts, beyond which a case has none


class Shape(NamedTuple):
    kind: str
    scale: tuple[float, ...]
    pose: tuple[float, ...]
    material: dict[str, float]
    moves: bool


def literal(value: Any) -> Any:
    """A number with the digits of a float32, and no more."""
    return tuple(map(literal, value)) if np.ndim(value) else float(str(np.float32(value))) + 0.0


def pose_at(case: Case, frame: int) -> Floats:
    """(V, 3) m. Only the vertices that are not free are right for a later frame."""
    scene, pose = case.scene, case.scene.start.copy()
    for drive in scene.cloth.drives:
        pose[drive.vertices] = drive.places(scene.cloth.rest, frame / scene.settings.rate)
    return pose


class NewtonModel:
    """`arrays` go into repro.npz, and `values` into the text of repro.py."""

    def __init__(self, run: Run, case: Case, frames: int) -> None:
        assert run.recording
        self._run, self._case, self._own = run, case, run.scene.engine_model
        self._setup, cloth = ProgramSetup.of(run.recording), case.scene.cloth
        self.metres, self.count = metres_per(self._setup.unit), int((cloth.shape_of < 0).sum())
        self._poses = np.array([pose_at(case, frame) for frame in range(frames + 1)]) / self.metres
        self.arrays: dict[str, Any] = {}
        self._add_particles(frames)
        self._add_elements()
        self.values = {"shapes": [*self._shapes()], "particles": self.count, **self._stepping()}
        self.values["gravity"] = literal(cloth.gravity / self.metres)
        if case.is_mended:
            self._mend()

    def _mend(self) -> None:
        """Contact becomes at least as stiff as a particle's inertia over one of the old steps."""
        values = self.values
        least = float(self.arrays["particle_mass"].max()) / values["dt"] ** 2
        stiffness = max(least, float(self._setup.values.get("model.soft_contact_ke", 0.0)))
        values["model"] |= {"soft_contact_ke": repr(stiffness)}
        for shape in values["shapes"]:
            shape.material["ke"] = max(shape.material["ke"], least)
        values |= {"substeps": _MORE_STEPS * values["substeps"], "dt": values["dt"] / _MORE_STEPS}
        values |= {"pipeline": {}, "has_contacts": True, "steps_per_search": 1}
        if f"solver.{_SELF_CONTACT}" in self._setup.values:
            margin = repr(self._case.scene.settings.margin / self.metres)
            if not self._setup.values[f"solver.{_SELF_CONTACT}"]:
                own = {k: v for k, v in values["arguments"].items() if "self_contact" not in k}
                values["arguments"] = own | {
                    f"particle_self_contact_{n}": margin for n in ("margin", "gap")
                }
            values["arguments"][_SELF_CONTACT] = "True"

    def _add_particles(self, frames: int) -> None:
        scene, own, count = self._case.scene, self._own, self.count
        old, is_free = self._case.selection.vertices[:count], scene.cloth.free[:count]
        held = np.flatnonzero(~is_free)
        self.arrays |= {
            "rest": scene.cloth.rest[:count] / self.metres,
            "positions": scene.start[:count] / self.metres,
            "velocities": scene.velocities[:count] * is_free[:, None] / self.metres,
            "particle_mass": own["particle_mass"][old] * is_free,
            "particle_radius": own["particle_radius"][old],
            "held": held,
            "held_path": self._poses[:, held],
        }
        if _FORCES in scene.declared.channels:
            branch, start = self._run.branch, self._case.plan.start
            forces = np.zeros((frames + 1, count, 3))
            for frame in range(frames + 1):
                index = min(start + frame, branch.last)
                given = branch.segment_of(index).channels(branch, index, False, None)
                forces[frame] = given[f"user/{_FORCES}"][old] if f"user/{_FORCES}" in given else 0.0
            self.arrays["forces"] = forces / self.metres

    def _add_elements(self) -> None:
        selection, scene, own = self._case.selection, self._case.scene, self._own
        is_cloth = scene.cloth.triangles[:, 0] < self.count
        triangles = self.arrays["triangles"] = scene.cloth.triangles[is_cloth]
        kept = {
            "tri": selection.triangles[is_cloth],
            "tet": selection.tetrahedra,
            "spring": selection.edges,
        }
        if "edge_indices" in own:
            corners = taken(selection.numbers, own["edge_indices"].ravel(), -1).reshape(-1, 4)
            is_kept = (corners[:, 2:] >= 0).all(axis=1)
            is_kept &= np.isin(edge_codes(*corners[:, 2:].T), sides_of(triangles)[0])
            kept["edge"] = np.flatnonzero(is_kept)
        else:
            corners = np.empty((0, 4), int)
        elements = {"tetrahedra": scene.cloth.tetrahedra, "springs": scene.declared.edges}
        elements["edges"] = corners[kept.get("edge", np.empty(0, int))]
        self.arrays |= {name: array for name, array in elements.items() if len(array)}
        for name in own.keys() - {"edge_indices"}:
            if len(numbers := kept.get(name.partition("_")[0], ())):
                self.arrays[name] = taken(own[name], np.asarray(numbers), 0)

    def _shapes(self) -> Iterator[Shape]:
        whole, selection, own = self._run.scene, self._case.selection, self._own
        cloth, paths = self._case.scene.cloth, []
        for number, body in enumerate([] if cloth.shapes is None else cloth.shapes["body"]):
            vertices = np.flatnonzero(cloth.body == body)
            old = selection.vertices[vertices]
            line = whole.cloth.shape_of[old[0]]
            first, points = own["shape_pose"][line], self._poses[:, vertices]
            local = rotated(
                first[3:] * [-1, -1, -1, 1], whole.cloth.rest[old] / self.metres - first[:3]
            )
            poses = _same_sign(np.array([_fitted_pose(local, each) for each in points]))
            kind, scale = _KINDS.get(int(own["shape_type"][line]), "MESH"), own["shape_scale"][line]
            if kind == "MESH":  # It may have been deformed, so it is taken as it is at the start.
                triangles = cloth.triangles[cloth.body[cloth.triangles[:, 0]] == body] - vertices[0]
                given = own["shape_first_triangle"][line]
                is_turned = (triangles[0] == given[:: 1 if scale.prod() < 0 else -1]).all()
                local = rotated(poses[0, 3:] * [-1, -1, -1, 1], points[0] - poses[0, :3])
                self.arrays[f"mesh_{number}_vertices"], scale = local, (1.0, 1.0, 1.0)
                self.arrays[f"mesh_{number}_indices"] = triangles[
                    :, :: -1 if is_turned else 1
                ].ravel()
            if moves := bool(np.ptp(points, axis=0).any()):
                paths.append(poses)
            pose = (
                first
                if np.array_equal(points[0], whole.cloth.rest[old] / self.metres)
                else poses[0]
            )
            material = {
                n.removeprefix("material_"): literal(own[f"shape_{n}"][line]) for n in _MATERIAL
            }
            yield Shape(kind, literal(scale), literal(pose), material, moves)
        if paths:
            path = self.arrays["body_path"] = np.array(paths).swapaxes(0, 1)
            self.arrays["body_twists"] = _twists(path) * self._case.scene.settings.rate

    def _stepping(self) -> dict[str, Any]:
        setup, run, start = self._setup, self._run, self._case.plan.start
        now = parameters_at(run.scene, run.events, start + 1)
        dt = float(now.get("dt", setup.dt))
        substeps = max(round(1.0 / (self._case.scene.settings.rate * dt)), 1)
        changed = {
            key
            for key in setup.values
            if now.get(name := key.partition(".")[2]) != run.scene.parameters.get(name)
        }

        def given(group: str) -> dict[str, str]:
            """The recording may be anyone's, so only names and plain values become code."""
            keys = (key for key in setup.values if key in (*setup.given, *changed))
            values = {
                key.partition(".")[2]: setup.values[key]
                for key in keys
                if key.startswith(f"{group}.")
            }
            values |= {name: now[name] for name in values if f"{group}.{name}" in changed}
            is_plain = {
                n: n.isidentifier() and type(v) in (bool, int, float, str)
                for n, v in values.items()
            }
            return {name: _as_code(value) for name, value in values.items() if is_plain[name]}

        if not setup.solver.isidentifier():
            raise RunError("the recording does not name Newton's solver.")
        shapes, every = run.scene.cloth.shapes, setup.steps_per_search
        every = 1 if math.isnan(every) else round(every) * (every < _STALE * substeps)
        has_contacts = shapes is None or bool(shapes["pushes"].any())
        arguments = given("solver")
        reassigned = {
            n: arguments.pop(n) for n in [*arguments] if f"solver.{n}" in setup.reassigned
        }
        return {
            "solver": setup.solver,
            "dt": dt,
            "substeps": substeps,
            "is_on_cpu": run.provenance.get("device") == "cpu",
            "model": given("model"),
            "arguments": arguments,
            "reassigned": reassigned,
            "pipeline": given("pipeline"),
            "has_contacts": has_contacts,
            "steps_per_search": every * has_contacts,
        }


def _as_code(value: object) -> str:
    return (
        f"float('{value}')"
        if isinstance(value, float) and not math.isfinite(value)
        else repr(value)
    )


def _fitted_pose(local: Floats, points: Floats) -> Floats:
    """The position and the quaternion (x, y, z, w) that best take `local` to `points`.

    The quaternion is the last eigenvector of Davenport's matrix.
    """
    b = (points - points.mean(axis=0)).T @ (local - local.mean(axis=0))
    z = np.array([b[2, 1] - b[1, 2], b[0, 2] - b[2, 0], b[1, 0] - b[0, 1]])
    matrix = np.block([[b + b.T - np.trace(b) * np.eye(3), z[:, None]], [z, np.trace(b)]])
    turn = np.linalg.eigh(matrix)[1][:, -1]
    return np.append(points.mean(axis=0) - rotated(turn, local.mean(axis=0)), turn)


def _same_sign(poses: Floats) -> Floats:
    """q and −q are one turn, but a path between them is not."""
    for before, pose in itertools.pairwise(poses):
        pose[3:] *= 1.0 if before[3:] @ pose[3:] >= 0.0 else -1.0
    return poses


def _twists(path: Floats) -> Floats:
    """(F, B, 6): the move, and then the small turn, from each frame to the next."""
    later = np.concatenate([path[1:], path[-1:]])
    (u, a), (v, b) = ((poses[..., 3:6], poses[..., 6:]) for poses in (later, path))
    return np.concatenate(
        [later[..., :3] - path[..., :3], 2.0 * (b * u - a * v - np.cross(u, v))], axis=2
    )
