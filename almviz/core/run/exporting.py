"""Writes a run for other tools: a .pvd for ParaView, or a USD stage for Blender."""

import contextlib
import importlib.util
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

import numpy as np

from almviz.core.base.number_text import listed
from almviz.core.frames.channels import channel_values
from almviz.core.frames.fields import ON_DEMAND, corners_of, field_values, fields_of
from almviz.core.frames.frame import Frame
from almviz.core.meshes.faces import BODY_NUMBERS, FIXED_FLAGS, Values
from almviz.core.meshes.isolation import NO_USD, isolated
from almviz.core.scene.scene import Scene
from almviz.core.sequences.pvd import entries_of
from almviz.record.errors import InputError, MachineError
from almviz.record.files.atomic_write import replacing
from almviz.record.files.guard import check_writable

if TYPE_CHECKING:
    from almviz.core.run.run import Run
    from almviz.solver.stepping.step import Checkpoint

EXPORT_SUFFIXES = (".pvd", ".usda", ".usdc", ".usd")


def check_export(path: Path) -> None:
    """Refuse a hopeless file before the work."""
    if (suffix := path.suffix.casefold()) not in EXPORT_SUFFIXES:
        raise InputError(f"{path}: the formats of an export are {listed(EXPORT_SUFFIXES)}.")
    if suffix != ".pvd" and importlib.util.find_spec("pxr") is None:
        raise MachineError(f"{path}: {NO_USD}")
    check_writable(path)


def export_run(
    run: "Run", path: Path, last: int | None = None, checkpoint: "Checkpoint" = None
) -> None:
    """Write the branch in view up to the frame `last`, whole or not at all."""
    check_export(path)
    run.read_to_end(checkpoint)

    def indices() -> Iterator[int]:
        for index in range((run.branch.last if last is None else last) + 1):
            if checkpoint:
                checkpoint()
            yield index

    if path.suffix.casefold() == ".pvd":
        _write_pvd(path, run.scene, (run.branch.frame(index, checkpoint) for index in indices()))
        return
    with replacing(path) as scratch, tempfile.TemporaryDirectory(prefix="almviz-") as name:
        scene, poses, stage = run.scene, Path(name, "poses"), Path(name, f"a{path.suffix.lower()}")
        with poses.open("wb") as file, np.errstate(all="ignore"):
            for index in indices():
                file.write(run.branch.positions(index, checkpoint).astype(np.float32).tobytes())
        bodies = {body.first_vertex: body.name for body in scene.bodies}
        mesh = (scene.cloth.triangles, bodies, ~scene.cloth.free)
        up, times = "y" if scene.axes[2, 1] > 0.5**0.5 else "z", run.series["time"][: index + 1]
        _call("usd_writing:write_usd", stage, poses, times, *mesh, up, size=poses.stat().st_size)
        shutil.copyfile(stage, scratch)  # USD takes its format from a file's name.


def _call(function: str, *arguments: Any, size: int) -> None:
    try:
        list(isolated(function, *arguments, blame="its writer", size=size))
    except ValueError as error:
        raise OSError(str(error).rstrip(".")) from None


def _write_pvd(path: Path, scene: Scene, frames: Iterator[Frame]) -> None:
    """The frames go into a new folder, so an older export stays whole until it is replaced."""
    target = path.resolve()
    older, cloth = _exported_files(target), scene.cloth
    cells = {"triangle": cloth.triangles, "tetrahedron": cloth.tetrahedra}
    cells |= {"edge": scene.declared.edges} if scene.declared.on("edge") else {}
    root = ElementTree.Element("VTKFile", type="Collection", version="0.1")
    collection, names = ElementTree.SubElement(root, "Collection"), [b.name for b in scene.bodies]
    with contextlib.ExitStack() as undoing:
        with replacing(path) as scratch:
            folder = _new_folder(target)
            undoing.callback(shutil.rmtree, folder, ignore_errors=True)
            for frame in frames:
                file, values = folder / f"frame_{frame.index:06}.vtu", _values(scene, frame)
                size = sum(own.nbytes for own in values.values())
                _call("vtk:write_vtu", file, frame.positions, cells, values, names, size=size)
                entry = {"timestep": repr(float(frame.time)), "file": f"{folder.name}/{file.name}"}
                ElementTree.SubElement(collection, "DataSet", entry)
            ElementTree.indent(root)
            ElementTree.ElementTree(root).write(scratch, "utf-8", xml_declaration=True)
        undoing.pop_all()
    with contextlib.suppress(InputError, OSError):  # One that is a source, or is locked, stays.
        for file in older:
            check_writable(file)
        for file in older:
            file.unlink()
        for emptied in {file.parent for file in older} - {folder}:
            emptied.rmdir()


def _new_folder(target: Path) -> Path:
    endings = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
    folders = (target.with_name(f"{target.stem}_frames{ending}") for ending in endings)
    (folder := next(each for each in folders if not os.path.lexists(each))).mkdir()
    return folder


def _exported_files(target: Path) -> list[Path]:
    """List the frames that an earlier export of this name wrote. No other file is ever removed."""
    pattern = re.compile(rf"{re.escape(str(target.with_suffix('')))}_frames(_\d+)?.frame_\d+\.vtu")
    with contextlib.suppress(ValueError, OSError):
        files = [entry.path for entry in entries_of(target) if pattern.fullmatch(str(entry.path))]
        return [file for file in files if BODY_NUMBERS.encode() in file.read_bytes()]
    return []


def _values(scene: Scene, frame: Frame) -> Values:
    """Every frame has the same arrays, with NaN where a value is not known."""
    values: dict[tuple[str, str], Any] = {
        (name, str(field.element)): field_values(scene, frame, name)
        for name, field in fields_of(scene).items()
        if name not in ON_DEMAND and len(corners_of(scene, field.element))
    }
    for channel in scene.declared.channels.values():
        if channel.on != "row":  # A channel of rows is exported as its field.
            own = channel_values(scene, frame, channel)
            values[channel.name, channel.on] = own[None] if channel.on == "frame" else own
    unknown = np.full_like(frame.positions, np.nan)
    return {
        ("velocity", "vertex"): unknown if frame.velocities is None else frame.velocities,
        **values,
        ("TimeValue", "frame"): np.array([frame.time]),
        (BODY_NUMBERS, "vertex"): scene.cloth.body.astype(np.int32),
        (FIXED_FLAGS, "vertex"): (~scene.cloth.free).astype(np.uint8),
    }
