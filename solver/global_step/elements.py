"""The elements' whole Hessians, of which a sweep uses only the diagonal blocks.

Each is made positive semidefinite, so that a Newton step goes downhill. The symbols are those of
the modules in `material`. A formula here takes four elements in lanes. It writes their blocks
(i, j) with j ≤ i, row by row, into a table (10, 9, WIDTH).
"""

from collections.abc import Callable

from almviz.solver.arrays import Floats, Ints
from almviz.solver.geometry.closest import load_pair
from almviz.solver.material.damping import Viscous
from almviz.solver.material.membrane import Membrane
from almviz.solver.material.solid import Solid
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.lanes import Index, Lanes, greatest, least, put_lanes, sqrt, where
from almviz.solver.vectors import (
    ZERO,
    ZERO_BLOCK,
    Block,
    Vector,
    add,
    add_block,
    add_outer,
    add_scaled,
    add_symmetric,
    cross,
    diagonal,
    dot,
    load,
    norm,
    scale,
    sub,
)

# A block is a symmetric part, plus a·bᵀ, plus the matrix that crosses a vector with c.
Parts = tuple[Block, Vector, Vector, Vector]

# For corners (i, j), the other two in the order that keeps the volume's sign.
_OPPOSITE = {(1, 0): (3, 2), (2, 0): (1, 3), (3, 0): (2, 1), (2, 1): (3, 0), (3, 1): (0, 2)}
_OPPOSITE[3, 2] = (1, 0)


def _write(out: Floats, count: int, parts_of: Callable[[int, int], Parts]) -> None:
    for i in range(count):
        for j in range(i + 1):
            (xx, yy, zz, xy, xz, yz), a, b, (x, y, z) = parts_of(i, j)
            rest = (xx, xy - z, xz + y), (xy + z, yy, yz - x), (xz - y, yz + x, zz)
            for row in range(3):
                for column in range(3):
                    entry = rest[row][column] + a[row] * b[column]
                    put_lanes(out, i * (i + 1) // 2 + j, 3 * row + column, entry)


def _clamped(value: float, limit: float) -> float:
    return greatest(least(value, limit), -limit)


@formula
def membrane_blocks(membrane: Membrane, t: Index, pose: Floats, out: Floats) -> None:
    """With p = ∂/∂J of the bracket, the eigenvalues in the plane are μ ± p, so p is clamped there.

    Across the plane the stiffness is the stress. Where that is a compression it counts as a
    tension: at 0, the step would throw cloth that is about to buckle far out of its plane.
    """
    x = [load(pose, membrane.triangles[t, corner]) for corner in range(3)]
    sides = [sub(x[(i + 2) % 3], x[(i + 1) % 3]) for i in range(3)]
    area: Lanes = membrane.area[t]
    mu: Lanes = membrane.stretch_stiffness[t]
    normal = cross(sides[0], sides[1])
    bulk, size = mu + membrane.area_stiffness[t], norm(normal)
    over_size = where(size > 0.0, 1.0 / size, 0.0)
    normal, ratio = scale(over_size, normal), 0.5 * size / area
    gradients = [scale(0.5 / area, cross(normal, side)) for side in sides]
    pressure = bulk * (ratio - 1.0) - mu

    # The principal stresses are μ + p·σ₂/σ₁ and μ + p·σ₁/σ₂.
    shape = [[membrane.shape[t, i, j] for j in range(3)] for i in range(3)]
    stretch = -sum(shape[i - 1][i - 2] * dot(sides[i], sides[i]) for i in range(3))
    mean = stretch * area * over_size
    spread = abs(pressure) * sqrt(greatest(mean * mean - 1.0, 0.0))
    high, low = mu + pressure * mean + spread, mu + pressure * mean - spread
    slope = where(low >= 0.0, 1.0, where(high <= 0.0, -1.0, (high + low) / (high - low)))
    offset = abs(high) - slope * high
    twist = 0.5 * _clamped(pressure, mu)

    def parts_of(i: int, j: int) -> Parts:
        stress = mu * shape[i][j] + pressure * dot(sides[i], sides[j]) * 0.5 * over_size / area
        across = slope * stress + (offset - mu) * shape[i][j]
        block = add_outer(diagonal(area * mu * shape[i][j]), area * across, normal)
        sign = 0.0 if i == j else 1.0 if i == (j + 1) % 3 else -1.0
        return block, scale(area * bulk, gradients[i]), gradients[j], scale(sign * twist, normal)

    _write(out, 3, parts_of)


@formula
def solid_blocks(solid: Solid, t: Index, pose: Floats, out: Floats) -> None:
    """Twists and shears have the eigenvalues μ ± p·σ, so |p| is kept under μ over the largest σ."""
    x = load_pair(pose, solid.tetrahedra, t)
    signed: Lanes = solid.volume[t]
    mu, bulk, volume = solid.lame[t, 0], solid.lame[t, 0] + solid.lame[t, 1], abs(signed)
    shape = [[solid.shape[t, i, j] for j in range(4)] for i in range(4)]
    gradients = [
        scale(1.0 / (6.0 * signed), cross(sub(x[i ^ 3], x[i ^ 1]), sub(x[i ^ 2], x[i ^ 1])))
        for i in range(4)
    ]
    pressure = bulk * (dot(gradients[0], sub(x[0], x[1])) - 1.0) - mu
    xx, yy, zz, xy, xz, yz = _left_square(x, shape)
    mean = (xx + yy + zz) / 3.0
    scatter = sum((own - mean) * (own - mean) for own in (xx, yy, zz))
    largest = sqrt(mean + sqrt((scatter + 2.0 * (xy * xy + xz * xz + yz * yz)) * 2.0 / 3.0))
    twist = _clamped(pressure, mu / largest) * volume / (6.0 * signed)

    def parts_of(i: int, j: int) -> Parts:
        turn = ZERO if i == j else scale(twist, sub(*(x[k] for k in _OPPOSITE[i, j])))
        block = diagonal(volume * mu * shape[i][j])
        return block, scale(volume * bulk, gradients[i]), gradients[j], turn

    _write(out, 4, parts_of)


def _images(x: tuple[Vector, ...], shape: list[list[float]]) -> list[Vector]:
    """F·gᵢ for each corner."""
    images = [ZERO] * len(x)
    for i in range(len(x)):
        for j in range(1, len(x)):
            images[i] = add_scaled(images[i], shape[i][j], sub(x[j], x[0]))
    return images


def _left_square(x: tuple[Vector, ...], shape: list[list[float]]) -> Block:
    """FFᵀ"""
    total = ZERO_BLOCK
    for corner, image in zip(x[1:], _images(x, shape)[1:], strict=True):
        total = add_symmetric(total, sub(corner, x[0]), image)
    return total


def _viscous_blocks(
    viscous: Viscous, element: Index, pose: Floats, out: Floats, count: int
) -> None:
    x = tuple(load(pose, viscous.elements[element, corner]) for corner in range(count))
    shape = [[viscous.shape[element, i, j] for j in range(count)] for i in range(count)]
    weight: Lanes = 2.0 * viscous.weight[element]
    images, square = _images(x, shape), _left_square(x, shape)

    def parts_of(i: int, j: int) -> Parts:
        block = add_block(ZERO_BLOCK, weight * shape[i][j], square)
        return block, scale(weight, images[j]), images[i], ZERO

    _write(out, count, parts_of)


@formula
def viscous_triangle_blocks(viscous: Viscous, element: Index, pose: Floats, out: Floats) -> None:
    _viscous_blocks(viscous, element, pose, out, 3)


@formula
def viscous_solid_blocks(viscous: Viscous, element: Index, pose: Floats, out: Floats) -> None:
    _viscous_blocks(viscous, element, pose, out, 4)


@formula
def hinge_gradients(hinges: Ints, hinge: Index, pose: Floats, factor: float) -> tuple[Vector, ...]:
    """∇θ at each of the four vertices, times `factor`."""
    x = load_pair(pose, hinges, hinge)
    edge, first, second = (sub(point, x[0]) for point in x[1:])
    left, right, squared = cross(edge, first), cross(second, edge), dot(edge, edge)
    has_wings = (dot(left, left) > 0.0) & (dot(right, right) > 0.0)
    left, right = (
        scale(where(has_wings, factor * sqrt(squared) / dot(own, own), 0.0), own)
        for own in (left, right)
    )
    along = where(has_wings, -1.0 / squared, 0.0)
    end = add_scaled(scale(along * dot(first, edge), left), along * dot(second, edge), right)
    return scale(-1.0, add(end, add(left, right))), end, left, right


@formula
def outer_blocks(vectors: tuple[Vector, ...], out: Floats) -> None:
    _write(out, 4, lambda i, j: (ZERO_BLOCK, vectors[i], vectors[j], ZERO))
