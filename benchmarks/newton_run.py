"""One of our scenes in Newton's SolverVBD, on the CPU."""

import newton
import warp as wp

from almviz.core.scene.scene import Scene

wp.config.log_level = wp.LOG_ERROR


class NewtonRun:
    def __init__(self, scene: Scene, *, steps_first: bool = True, **options: int) -> None:
        """If it `steps_first`, it has taken a step once it is made. `options` go to Newton."""
        cloth, settings = scene.cloth, scene.settings
        wp.set_device("cpu")
        builder = newton.ModelBuilder()
        builder.add_cloth_mesh(
            pos=wp.vec3(),
            rot=wp.quat_identity(),
            scale=1.0,
            vel=wp.vec3(),
            vertices=cloth.rest.tolist(),
            indices=cloth.triangles.ravel().tolist(),
            density=1.0,
            tri_ke=float(cloth.stretch_stiffness[0]),
            tri_ka=float(cloth.area_stiffness[0]),
            tri_kd=0.0,
            edge_ke=float(cloth.bend_stiffness[0]),
            edge_kd=0.0,
        )
        builder.particle_mass[:] = (cloth.mass * cloth.free).tolist()
        builder.color()
        model = builder.finalize()
        model.set_gravity(cloth.gravity.tolist())
        model.soft_contact_ke = settings.contact_stiffness
        model.soft_contact_kd, model.soft_contact_mu = settings.contact_damping, settings.friction
        self.solver = newton.solvers.SolverVBD(
            model,
            iterations=settings.iterations,
            particle_enable_self_contact=True,
            particle_self_contact_margin=settings.margin,
            particle_self_contact_gap=settings.gap,
            **options,
        )
        self._states, self._dt, self._graph = (model.state(), model.state()), settings.dt, None
        self._states[1].particle_qd.assign(scene.velocities)
        if steps_first:
            self.step()

    def step(self) -> None:
        self._states = self._states[::-1]
        self.solver.step(*self._states, None, None, self._dt)

    @property
    def state(self) -> object:
        return self._states[1]

    def two_steps(self) -> None:
        """Through a captured graph, which is Newton's fastest way."""
        if self._graph is None:
            with wp.ScopedCapture() as capture:
                for source, target in (self._states[::-1], self._states):
                    self.solver.step(source, target, None, None, self._dt)
            self._graph = capture.graph
        wp.capture_launch(self._graph)
