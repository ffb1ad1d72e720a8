"""One small mesh, written in each format that almviz parses itself."""

import json
import struct
import tempfile
from pathlib import Path

import numpy as np

from almviz.core.meshes.reading import read_mesh

# A quad and a triangle, so that faces of two sizes meet.
POINTS = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (2, 0.5, 0.25)]
FACES = [(0, 1, 2, 3), (1, 4, 2)]
TRIANGLES = [[0, 1, 2], [0, 2, 3], [1, 4, 2]]


def parse_mesh(content, suffix):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"mesh{suffix}")).write_bytes(content)
        return read_mesh(path)


def words(values):
    return " ".join(map(str, values))


def obj(points=POINTS, faces=FACES):
    lines = [f"v {words(p)}" for p in points] + [f"f {words(k + 1 for k in f)}" for f in faces]
    return "\n".join(lines).encode() + b"\n"


def listed():
    return "".join(
        f"{words(line)}\n" for line in [*POINTS, *((len(f), *f) for f in FACES)]
    ).encode()


def ply(order=""):
    kind = {"": "ascii", "<": "binary_little_endian", ">": "binary_big_endian"}[order]
    header = (
        f"ply\nformat {kind} 1.0\ncomment from C:\\\nelement vertex 5\n"
        + "".join(f"property double {axis}\n" for axis in "xyz")
        + "element face 2\nproperty list uchar int vertex_index\nend_header\n"
    ).encode()
    if not order:
        return header + listed()
    faces = (struct.pack(f"{order}B{len(f)}i", len(f), *f) for f in FACES)
    return header + np.array(POINTS, f"{order}f8").tobytes() + b"".join(faces)


def stl(binary):
    corners = np.array(POINTS, "<f4")[TRIANGLES]
    if binary:
        facets = (bytes(12) + facet.tobytes() + bytes(2) for facet in corners)
        return b"solid, but binary".ljust(80) + struct.pack("<I", 3) + b"".join(facets)
    loops = ("".join(f"vertex {words(p)}\n" for p in facet) for facet in corners)
    facets = (f"facet normal 0 0 1\nouter loop\n{loop}endloop\nendfacet\n" for loop in loops)
    return f"solid s\n{''.join(facets)}endsolid s\n".encode()


def strips(order=""):
    """The same as a PLY of two triangle strips."""
    head, corners = ply(order).partition(b"element face")[0], [1, 2, 0, 3, -1, 1, 4, 2]
    head += b"element tristrips 1\nproperty list int int vertex_indices\nend_header\n"
    if not order:
        return head + "".join(f"{words(line)}\n" for line in [*POINTS, (8, *corners)]).encode()
    return head + np.array(POINTS, f"{order}f8").tobytes() + struct.pack(f"{order}9i", 8, *corners)


def gltf(points=POINTS, triangles=TRIANGLES):
    """A document and its buffer. Each triangle has corners of its own, as at texture seams."""
    buffer = np.array(points, "<f4")[triangles].tobytes()
    accessor = {"bufferView": 0, "componentType": 5126, "count": len(buffer) // 12, "type": "VEC3"}
    return {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [accessor],
        "bufferViews": [{"buffer": 0, "byteLength": len(buffer)}],
        "buffers": [{"byteLength": len(buffer)}],
    }, buffer


def glb(document, buffer):
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text
    chunks += struct.pack("<I4s", len(buffer), b"BIN") + buffer
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def usd_mesh(name="cloth", points=POINTS, more=""):
    return (
        f'def Mesh "{name}" {{\npoint3f[] points = {[tuple(map(float, p)) for p in points]}\n'
        f"int[] faceVertexCounts = [4, 3]\nint[] faceVertexIndices = {[*FACES[0], *FACES[1]]}\n"
        f"{more}\n}}\n"
    )


TEXTS = {".obj": obj(), ".off": b"OFF\n5 2 0\n" + listed(), ".ply": ply(), ".stl": stl(False)}
SAMPLES = [*TEXTS.items(), (".ply", ply("<")), (".ply", ply(">")), (".stl", stl(True))]
