"""The ρ rules: each gives every vertex its support S (N/m), from which rows take their metric."""

from collections.abc import Callable

import numpy as np

from solver.arrays import Floats

# (mass (V,) kg, material block at the step's start (V, 3, 3) N/m, dt s) -> S (V,) N/m
Rule = Callable[[Floats, Floats, float], Floats]


def inertia(mass: Floats, block: Floats, dt: float) -> Floats:
    """S = m/dt²"""
    return mass / (dt * dt)


def hessian(mass: Floats, block: Floats, dt: float) -> Floats:
    """S = m/dt² + the largest absolute row sum of the material block"""
    return inertia(mass, block, dt) + np.abs(block).sum(axis=2).max(axis=1)


RULES: dict[str, Rule] = {"inertia": inertia, "hessian": hessian}
