"""3-vectors and symmetric 3x3 blocks as tuples, which stay in registers. Lanes work in them too."""

from almviz.solver.arrays import Floats, Ints
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.lanes import Index, lanes_at, sqrt, where
from almviz.solver.parallel.tables import Table

Vector = tuple[float, float, float]
Block = tuple[float, float, float, float, float, float]  # xx, yy, zz, xy, xz, yz

ZERO: Vector = (0.0, 0.0, 0.0)
ZERO_BLOCK: Block = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@formula
def load(array: Floats, index: Index) -> Vector:
    """Here and in `store`, the array is (N, 3)."""
    if isinstance(array, Table):
        return array.point(index)
    return (array[index, 0], array[index, 1], array[index, 2])


@formula
def store(array: Floats, index: Index, a: Vector) -> None:
    if isinstance(array, Table):
        array.put_point(index, a)
    else:
        array[index, 0], array[index, 1], array[index, 2] = a


@formula
def points_at(pose: Floats, vertices: Ints, line: int, column: int) -> Vector:
    """Four points, in lanes. `vertices` is (N, M, WIDTH)."""
    return load(pose, lanes_at(vertices, line, column))


@formula
def add(a: Vector, b: Vector) -> Vector:
    return (a[0] + b[0], a[1] + b[1], a[2] + b[2])


@formula
def sub(a: Vector, b: Vector) -> Vector:
    return (a[0] - b[0], a[1] - b[1], a[2] - b[2])


@formula
def scale(s: float, a: Vector) -> Vector:
    return (s * a[0], s * a[1], s * a[2])


@formula
def add_scaled(a: Vector, s: float, b: Vector) -> Vector:
    """a + s·b"""
    return (a[0] + s * b[0], a[1] + s * b[1], a[2] + s * b[2])


@formula
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@formula
def cross(a: Vector, b: Vector) -> Vector:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


@formula
def norm(a: Vector) -> float:
    return sqrt(dot(a, a))


@formula
def unit(a: Vector) -> Vector:
    """Return a/|a|, or the zero vector if a is zero."""
    length = norm(a)
    return where(length > 0.0, scale(1.0 / length, a), ZERO)


@formula
def diagonal(s: float) -> Block:
    """s·I"""
    return (s, s, s, 0.0, 0.0, 0.0)


@formula
def add_symmetric(m: Block, a: Vector, b: Vector) -> Block:
    """m + (abᵀ + baᵀ)/2"""
    return (
        m[0] + a[0] * b[0],
        m[1] + a[1] * b[1],
        m[2] + a[2] * b[2],
        m[3] + 0.5 * (a[0] * b[1] + a[1] * b[0]),
        m[4] + 0.5 * (a[0] * b[2] + a[2] * b[0]),
        m[5] + 0.5 * (a[1] * b[2] + a[2] * b[1]),
    )


@formula
def add_outer(m: Block, s: float, a: Vector) -> Block:
    """m + s·aaᵀ"""
    x, y, z = a
    return (
        m[0] + s * x * x,
        m[1] + s * y * y,
        m[2] + s * z * z,
        m[3] + s * x * y,
        m[4] + s * x * z,
        m[5] + s * y * z,
    )


@formula
def add_block(m: Block, s: float, n: Block) -> Block:
    """m + s·n"""
    return (
        m[0] + s * n[0],
        m[1] + s * n[1],
        m[2] + s * n[2],
        m[3] + s * n[3],
        m[4] + s * n[4],
        m[5] + s * n[5],
    )


@formula
def times(m: Block, a: Vector) -> Vector:
    """m·a"""
    xx, yy, zz, xy, xz, yz = m
    return (dot((xx, xy, xz), a), dot((xy, yy, yz), a), dot((xz, yz, zz), a))


@formula
def solve(m: Block, b: Vector) -> Vector:
    """Return m⁻¹b for a positive definite m. LDLᵀ stays accurate even when the inertia is tiny."""
    xx, yy, zz, xy, xz, yz = m
    l10, l20 = xy / xx, xz / xx
    d1 = yy - l10 * xy
    l21 = (yz - l20 * xy) / d1
    d2 = zz - l20 * xz - l21 * l21 * d1
    c1 = b[1] - l10 * b[0]
    z = (b[2] - l20 * b[0] - l21 * c1) / d2
    y = c1 / d1 - l21 * z
    return (b[0] / xx - l10 * y - l20 * z, y, z)
