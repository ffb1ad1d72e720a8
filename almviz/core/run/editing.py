"""A user's edits of a run's history: resetting, and changing branches and notes."""

import dataclasses

from almviz.core.frames.notes import Note
from almviz.core.run.reference import Twin
from almviz.core.run.run import Run
from almviz.core.scene.keys import Text
from almviz.record.errors import InputError
from almviz.solver.stepping.step import Checkpoint


def lay_converged_over(run: Run) -> None:
    """Begin a converged twin of the branch in view, unless it has one. The player steps it."""
    twin = run.twin
    if not (twin and twin.original is run.branch and twin.branch in run.tree.branches):
        run.twin = Twin(run.tree, run.branch)


def reset(run: Run) -> None:
    """Go to frame 0 with all inputs but a pull, on a branch that has them from the start."""
    if run.can_take_over(0):
        run.seek(0)
        return
    inputs = dataclasses.replace(run.inputs, pull=None)
    for branch in (run.branch, *run.tree.branches):
        if branch.initial == inputs and not branch.events:
            run.view(branch, 0, None)
            return
    run.show(*run.tree.start(inputs, run.branch))


def delete_branch(run: Run, number: int, checkpoint: Checkpoint = None) -> None:
    branch = run.tree.numbered(number)
    others = [other.number for other in run.tree.branches if other is not branch]
    if not others:
        raise InputError("This is the only branch, and cannot be deleted.")
    if branch is run.branch:
        run.go_to_branch(branch.parent if branch.parent in others else others[-1], checkpoint)
    run.tree.remove(branch)


def replace_note(run: Run, old: Note | None, new: Note | None) -> None:
    """Add, reword or remove a note of the branch in view."""
    notes = [note for note in run.notes if note != old]
    if new and new.frame <= run.branch.last:
        try:
            notes.append(dataclasses.replace(new, text=Text(may_be_empty=False).check(new.text)))
        except ValueError as error:
            raise InputError(f"a note {error}") from None
    run.branch.notes = tuple(sorted(dict.fromkeys(notes), key=lambda note: note.frame))
