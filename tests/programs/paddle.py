"""A paddle turns and rises into a weightless sheet, in Newton. With `soft`, it goes into that."""

import sys

import newton
import warp as wp

stiffness = 0.1 if "soft" in sys.argv else 3000.0
builder = newton.ModelBuilder()
paddle = builder.add_body(is_kinematic=True)
builder.add_shape_box(
    paddle, hx=0.1, hy=0.1, hz=0.05, cfg=builder.ShapeConfig(ke=stiffness, kd=0.0)
)
builder.add_cloth_grid(
    pos=wp.vec3(-0.2, -0.2, 0.07),
    rot=wp.quat_identity(),
    vel=wp.vec3(),
    dim_x=8,
    dim_y=8,
    cell_x=0.05,
    cell_y=0.05,
    mass=0.002,
    particle_radius=0.008,
    tri_ke=1.0,
    tri_ka=1.0,
    edge_ke=0.0,
)
builder.color()
model = builder.finalize()
model.set_gravity((0.0, 0.0, 0.0))
model.soft_contact_ke, model.soft_contact_kd = stiffness, 0.0
solver = newton.solvers.SolverVBD(model, iterations=1)
pipeline = newton.CollisionPipeline(model)
contacts, now, later = pipeline.contacts(), model.state(), model.state()
for step in range(30):
    time = min(step, 8) / 60
    turn = wp.quat_from_axis_angle(wp.vec3(0, 0, 1), 2.0 * time)
    now.body_q.assign([[0.0, 0.0, 0.4 * time, *turn]])
    pipeline.collide(now, contacts)
    solver.step(now, later, None, contacts, 1 / 60)
    now, later = later, now
