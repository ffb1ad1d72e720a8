import subprocess
import sys

import pytest
from PIL import Image

from almviz.view.palette import PALETTES
from tests.support import matching

NO_GL = {
    "LIBGL_DRIVERS_PATH": "/nonexistent",
    "__EGL_VENDOR_LIBRARY_DIRS": "/nonexistent",
    "GALLIUM_DRIVER": "none",
}


def test_no_display_names_the_headless_way(spawn):
    code, _, err = spawn("fold")
    assert (code, err.count("\n")) == (1, 1)
    assert "no display" in err
    assert "almviz run fold" in err


@pytest.mark.parametrize("broken", ["platform", "gl"])
def test_a_display_that_cannot_draw_is_a_message(spawn, xvfb, broken):
    variables = NO_GL if broken == "gl" else {"QT_QPA_PLATFORM": "missing"}
    code, _, err = spawn("", DISPLAY=f":{xvfb.display}", **variables)
    assert (code, err.count("\n")) == (1, 1)
    assert ("OpenGL 3.2" if broken == "gl" else "cannot open the display") in err
    assert "almviz run resting-patch" in err


def test_a_screenshot_needs_no_display(spawn, tmp_path):
    code, _, err = spawn("run resting-patch --frames 30 --screenshot a.PNG --size 901x555")
    assert (code, err) == (0, "")
    image = Image.open(tmp_path / "a.PNG")
    assert image.size == (901, 555)
    assert matching(image, PALETTES["light"].direction).sum() > 500


def test_a_screenshot_with_no_gl_is_a_message(spawn):
    code, _, err = spawn("run fold --screenshot a.png", **NO_GL)
    assert (code, err.count("\n")) == (1, 1)
    assert "needs OpenGL" in err


def test_importing_almviz_loads_no_qt_and_no_vtk():
    code = "import sys; from almviz import *; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "almviz" in loaded
    assert not {"PySide6", "vtkmodules", "pyvista"} & set(loaded)


def test_a_report_with_no_gl_leaves_out_the_3d_views(spawn, tmp_path):
    code, _, err = spawn("compare resting-patch --seconds 0.05 --report r.html", **NO_GL)
    assert (code, "no 3D views" in err) == (0, True)
    assert "Left out" in (tmp_path / "r.html").read_text("utf-8")
