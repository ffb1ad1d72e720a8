"""Writing the smallest case as a folder that stands alone, and checking it as it is written."""

import dataclasses
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from almviz.core.base import plugins
from almviz.core.cutting.choice import Cut
from almviz.core.cutting.cut_run import cut_run
from almviz.core.reducing.cases import Case
from almviz.core.reducing.fault import SPARE_FRAMES
from almviz.core.reducing.newton_tester import ARRAYS, SCRIPT, NewtonTester
from almviz.core.reducing.search import Found, Reduction
from almviz.core.reducing.testers import BuiltInTester, Outcome
from almviz.core.scene.file import load_scene
from almviz.core.scene.from_arrays import MESHES, SCENE, STATE, write_scene_folder
from almviz.core.why.finding import Finding, examine
from almviz.record.errors import AlmvizError, InputError, MachineError
from almviz.solver.stepping.step import Checkpoint

README, PICTURE, RECORDING, PLUGINS = "README.md", "picture.png", "run.almrun", "plugins"
_NAMES = (SCENE, STATE, MESHES, README, PICTURE, RECORDING, PLUGINS, SCRIPT, ARRAYS)


@dataclass(frozen=True, kw_only=True)
class Written:
    found: Found | None  # None if no case has the fault. The folder then has a cut of the run.
    case: Case
    finding: Finding  # of the recording in the folder
    scene_shows_it: bool  # whether almviz's solver has the fault in the scene file
    scene_trouble: str  # why there is no scene file, if there is none
    test_says: str  # the message with which `repro.py` fails, if there is such a file
    plugins: tuple[str, ...]

    @property
    def frames(self) -> int:
        return self.found.sighting.steps if self.found else self.case.frames


def check_folder(folder: Path) -> None:
    """Nothing that is there is ever replaced."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder}: this is a file. Give a folder.")
    if taken := [name for name in _NAMES if os.path.lexists(folder / name)]:
        raise InputError(
            f"{folder}: it already has {taken[0]}, which would be overwritten. Choose a new folder."
        )
    existing = next(
        each for each in (folder.absolute(), *folder.absolute().parents) if each.exists()
    )
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"{folder}: nothing can be written in {existing}. Choose another folder.")


def write_folder(reduction: Reduction, folder: Path, checkpoint: Checkpoint = None) -> Written:
    """It is all but the picture and the text."""
    check_folder(folder)
    try:
        with tempfile.TemporaryDirectory(prefix="almviz-") as scratch:
            for number, found in enumerate([*reversed(reduction.found), None]):
                (own := Path(scratch, str(number))).mkdir()
                if written := _write(reduction, found, own, checkpoint):
                    break
            assert written
            check_folder(folder)
            shutil.copytree(own, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    except OSError as error:
        raise MachineError(f"{folder}: could not be written ({error.strerror or error}).") from None
    return written


def _write(
    reduction: Reduction, found: Found | None, folder: Path, checkpoint: Checkpoint
) -> Written | None:
    """It gives None if the files of a case turn out not to have the fault."""
    fault, tester = reduction.fault, reduction.tester
    case = found.case if found else reduction.whole_case()
    if found:
        case = case._replace(frames=found.sighting.steps)
    own, trouble = _scene_file(reduction, case, folder, checkpoint)
    outcome, test_says = own, ""
    if found and isinstance(tester, NewtonTester):
        outcome = tester.run(case, checkpoint)
        test_says = tester.write_test(folder, case, outcome, checkpoint) if outcome[1] else ""
    if found and outcome and (sighting := outcome[1]):
        run, cut = outcome[0], Cut(0, min(max(sighting.frame, 1), outcome[0].branch.last))
        found = found._replace(sighting=sighting)
    elif found:
        return None
    else:
        run, shown = reduction.run, fault.sighting.frame
        cut = Cut(
            max(min(case.plan.start, shown - 1), 0), min(shown + SPARE_FRAMES, run.branch.last)
        )
    cut_run(run, folder / RECORDING, cut, checkpoint)
    assert cut.last is not None
    return Written(
        found=found,
        case=case,
        finding=examine(run.scene, run.branch.up_to(cut.last), fault.symptom, checkpoint),
        scene_shows_it=bool(own and own[1]),
        scene_trouble=trouble,
        test_says=test_says,
        plugins=_copy_plugins(folder),
    )


def _scene_file(
    reduction: Reduction, case: Case, folder: Path, checkpoint: Checkpoint
) -> tuple[Outcome | None, str]:
    """Write it, and run what was written."""
    source, fault = reduction.scene, reduction.fault
    if not source.has_materials:
        return None, f"almviz does not know the materials of {source.solver_name}"
    look_for = f"A small case of '{fault.symptom.name}', cut from '{source.title}'."
    scene = dataclasses.replace(
        case.scene, seconds=case.frames / case.scene.settings.rate, look_for=look_for
    )
    write_scene_folder(scene, folder)
    try:
        loaded = dataclasses.replace(load_scene(str(folder / SCENE)), source=SCENE)
        return BuiltInTester(fault).run(case._replace(scene=loaded), checkpoint), ""
    except AlmvizError as error:
        shutil.rmtree(folder / MESHES)
        for name in (SCENE, STATE):
            (folder / name).unlink()
        return None, str(error).replace(f"{folder}{os.sep}", "").rstrip(".")


def _copy_plugins(folder: Path) -> tuple[str, ...]:
    names = tuple(f"{PLUGINS}/{k}-{Path(path).name}" for k, path in enumerate(plugins.LOADED, 1))
    for name, path in zip(names, plugins.LOADED, strict=True):
        (folder / PLUGINS).mkdir(exist_ok=True)
        shutil.copyfile(path, folder / name)
    return names
