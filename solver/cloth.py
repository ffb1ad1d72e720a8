"""What the solver is given: the rest shape and materials of all bodies, as plain arrays."""

from dataclasses import dataclass

from solver.arrays import Flags, Floats, Ints


@dataclass(frozen=True, kw_only=True, eq=False)
class Cloth:
    rest: Floats  # (V, 3) m
    triangles: Ints  # (T, 3)
    body: Ints  # (V,) the body of each vertex
    mass: Floats  # (V,) kg
    free: Flags  # (V,)
    stretch_stiffness: Floats  # (T,) N/m
    area_stiffness: Floats  # (T,) N/m
    bend_stiffness: Floats  # (T,) N
    gravity: Floats  # (3,) m/s²
