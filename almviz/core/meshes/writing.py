"""Meshes as text, with every digit."""

from collections.abc import Iterator, Mapping

from almviz.solver.arrays import Floats, Ints


def obj_lines(points: Floats, triangles: Ints, names: Mapping[int, str] = {}) -> Iterator[str]:
    """`names` has a group's name for each triangle that begins one."""
    for x, y, z in points.tolist():
        yield f"v {x!r} {y!r} {z!r}\n"
    for number, (a, b, c) in enumerate((triangles + 1).tolist()):
        if number in names:
            yield f"g {names[number]}\n"
        yield f"f {a} {b} {c}\n"


def msh_lines(points: Floats, tetrahedra: Ints) -> Iterator[str]:
    """Gmsh's format 2, in which an element of type 4 is a tetrahedron and has two tags."""
    yield f"$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{len(points)}\n"
    for number, (x, y, z) in enumerate(points.tolist(), 1):
        yield f"{number} {x!r} {y!r} {z!r}\n"
    yield f"$EndNodes\n$Elements\n{len(tetrahedra)}\n"
    for number, (a, b, c, d) in enumerate((tetrahedra + 1).tolist(), 1):
        yield f"{number} 4 2 1 1 {a} {b} {c} {d}\n"
    yield "$EndElements\n"
