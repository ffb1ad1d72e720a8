"""Each format gives the same mesh, and a bad file gives an error that names the cause."""

import numpy as np
import pytest
import pyvista as pv

from almviz.core.analysis.exports import write_obj
from almviz.core.meshes.reading import read_mesh
from tests.core.meshes.samples import (
    FACES,
    POINTS,
    SAMPLES,
    TEXTS,
    TRIANGLES,
    obj,
    parse_mesh,
    ply,
    stl,
    strips,
    words,
)
from tests.support import played


def assert_is_the_sample(mesh):
    np.testing.assert_array_equal(mesh.points, POINTS)
    np.testing.assert_array_equal(mesh.triangles, TRIANGLES)


@pytest.mark.parametrize(("suffix", "content"), SAMPLES, ids=range(len(SAMPLES)))
def test_every_format_gives_the_same_mesh(suffix, content):
    mesh = parse_mesh(content, suffix)
    assert_is_the_sample(mesh)
    assert mesh.notes == (("welded 9 vertices into 5",) if suffix == ".stl" else ())


@pytest.mark.parametrize("suffix", TEXTS)
def test_text_as_people_save_it(suffix):
    text = TEXTS[suffix]
    for variant in (
        b"\xef\xbb\xbf" + text,
        text.replace(b"\n", b"\r\n"),
        text.replace(b"\n", b"\r"),
        text.replace(b" ", b"\t"),
        text.upper(),
        text.rstrip(),
        text.decode().encode("utf-16"),
        ("\ufeff" + text.decode()).encode("utf-16-be"),
        text.decode().replace("\n", "\r\n").encode("utf-16"),
    ):
        assert_is_the_sample(parse_mesh(variant, suffix))


@pytest.mark.parametrize(("suffix", "content"), SAMPLES[:-1], ids=range(len(SAMPLES) - 1))
@pytest.mark.parametrize(
    ("remark", "encoding"),
    [("é\x85v 1\xa02", "latin-1"), ("布料", "gbk"), ("ソフト", "shift_jis"), ("\u2028v", "utf-8")],
)
def test_a_comment_may_be_in_any_encoding(suffix, content, remark, encoding):
    keyword = b"comment " if suffix == ".ply" else b"# "
    commented = content.replace(b"\n", b"\n" + keyword + remark.encode(encoding) + b"\n", 1)
    assert_is_the_sample(parse_mesh(commented, suffix))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r", "\r\n", "\r\r\n"])
def test_line_numbers_and_continued_lines_do_not_depend_on_how_text_is_saved(encoding, line_end):
    text = obj().decode().replace("v 1 0", "v 1 \\\n0").replace("\n", line_end)
    assert_is_the_sample(parse_mesh(text.encode(encoding), ".obj"))
    with pytest.raises(ValueError, match="line 6: a vertex needs three numbers, not '2 半 "):
        parse_mesh(text.replace("0.5", "半").encode(encoding), ".obj")


@pytest.mark.parametrize("numbers", ["２ 0.5", "2\xa00.5", "2\x1f0.5"])
def test_only_ascii_digits_and_spaces_make_numbers(numbers):
    with pytest.raises(ValueError, match="line 5: a vertex needs three numbers"):
        parse_mesh(obj().replace(b"2 0.5", numbers.encode()), ".obj")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_text_longer_than_one_decoded_chunk(encoding):
    text = f"# {'布' * 1_200_000}\n{obj().decode()}"
    assert_is_the_sample(parse_mesh(text.encode(encoding), ".obj"))


@pytest.mark.parametrize(("name", "binary"), [("a.vtp", True), ("a.vtk", False), ("a.vtk", True)])
def test_vtk_files(tmp_path, name, binary):
    data = pv.PolyData.from_irregular_faces(np.array(POINTS, float), FACES)
    (data.cast_to_unstructured_grid() if binary and "vtk" in name else data).save(
        tmp_path / name, binary=binary
    )
    assert_is_the_sample(read_mesh(tmp_path / name))
    content = (tmp_path / name).read_bytes()
    assert_is_the_sample(parse_mesh(b"\xef\xbb\xbf\r\n" + content, name[1:]))
    with pytest.raises(ValueError, match=r"damaged|no faces"):
        parse_mesh(content[: len(content) // 2], name[1:])


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        (".obj", obj(faces=[]), "5 points but no faces"),
        (".obj", obj(faces=[(0, 1, 8)]), "names vertex 9, but the file has only 5"),
        (".obj", obj(faces=[(-1, 1, 2)]), "line 6: a face names vertex 0"),
        (".obj", obj(faces=[(0, 1, 1)]), "all its faces are degenerate"),
        (".obj", obj().replace(b"0.5", b"0,5"), "line 5: a vertex needs three numbers"),
        (".obj", obj().replace(b"0.5", b"nan"), "vertex 5 is not finite"),
        (".off", b"OFF\n3000000 1 0\n", "limit is 2,000,000"),
        (".off", TEXTS[".off"][:-9], "cut off"),
        (".ply", ply("<")[:-3], "cut off"),
        (".ply", ply().replace(b"vertex 5", b"vertex 2000001"), "limit is 2,000,000"),
        (".ply", ply().replace(b"element face", b"element\xc2\xa0face"), "line 8: .* not valid"),
        (".stl", stl(True)[:-7], "cut off"),
        (".stl", stl(False)[:-30], "cut off"),
    ],
    ids=range(13),
)
def test_a_bad_mesh_names_its_cause(suffix, content, cause):
    with pytest.raises(ValueError, match=cause):
        parse_mesh(content, suffix)


@pytest.mark.parametrize("order", ["", "<", ">"])
def test_ply_triangle_strips(order):
    mesh = parse_mesh(strips(order), ".ply")
    assert (mesh.triangles.tolist(), mesh.notes) == ([[1, 2, 0], [3, 0, 2], [1, 4, 2]], ())


@pytest.mark.parametrize(
    "layout",
    [
        "OFF\n5 2 0\n{0} {1}\n{2} {3}\n{4}\n4 0 1 2 3\n3 1 4 2\n",
        "OFF 5 2 0 {0} {1} {2} {3} {4} 4 0 1 2 3 3 1 4 2",
        "OFF\n5 2 0\n{0} {1} {2} {3} {4}\n4 0 1 2 3 255 0 0\n3 1 4 2 0.5 0.5 0.5\n",
        "NOFF\n5 2 0\n{0} 0 0 1 {1} 0 0 1\n{2} 0 0 1 {3} 0 0 1 {4} 0 0 1\n4 0 1\n2 3\n3 1 4 2\n",
        "OFF\n5 2 0\n{0} 9 9 9\n{1} 9 9 9\n{2} 9 9 9\n{3} 9 9 9\n{4} 9 9 9\n4 0 1 2 3\n3 1 4 2\n",
    ],
    ids=["two on a line", "one line", "coloured faces", "normals", "undeclared colours"],
)
def test_off_wherever_its_lines_end(layout):
    text = layout.format(*map(words, POINTS)).encode()
    assert_is_the_sample(parse_mesh(text, ".off"))
    with pytest.raises(ValueError, match="cut off"):
        parse_mesh(text.rpartition(b"3 1 4 2")[0], ".off")


def test_what_has_no_effect_is_counted():
    cosmetic = b"mtllib a\no b\nVT 0 0\nvn 0 0 1\ns 1\n"
    assert parse_mesh(cosmetic + obj(), ".obj").notes == ()
    mesh = parse_mesh(obj() + b"l 1 2\nL 2 3\ncurv 0 1 1 2\n", ".obj")
    assert mesh.notes == ("2 'l' lines and 1 'curv' line have no effect, as only faces are used",)
    edges = ply().replace(b"end_header", b"element edge 1\nproperty int vertex1\nend_header")
    assert parse_mesh(edges, ".ply").notes == ("1 edge has no effect, as only faces are used",)


def test_an_exported_frame_reads_back_exactly(tmp_path):
    run, frames = played("resting-patch", 60)
    write_obj(tmp_path / "frame.obj", run.scene, frames[-1])
    mesh = read_mesh(tmp_path / "frame.obj")
    np.testing.assert_array_equal(mesh.points, frames[-1].positions)
    np.testing.assert_array_equal(mesh.triangles, run.scene.cloth.triangles)
