"""Taking back a change, and making it again."""

import dataclasses

from almviz.core.frames.events import Event, listed_events, words_of_change
from almviz.core.run.branch import Branch
from almviz.core.run.run import Run, Undone
from almviz.core.scene.changes import setup_of
from almviz.record.errors import InputError
from almviz.solver.setup.inputs import Inputs
from almviz.solver.stepping.step import Checkpoint


def undo(run: Run, checkpoint: Checkpoint = None) -> str:
    """Go back to the last change so far, take it back, and return what it was.

    The frames that it led to stay on their branch.
    """
    branch, parent = run.branch, run.tree.find(run.branch.parent)
    index, inputs = _before_last_change(run, parent)
    change = ", ".join(words_of_change(inputs, branch.inputs_after(index)))
    holder = _holder(run)
    undone = Undone(holder, run.frame.index, run.inputs, f"{change} at frame {index}")
    if parent and branch.fork == index <= parent.last and parent.inputs_after(index) == inputs:
        holder = parent
    _go_on_from(run, holder, index, inputs, checkpoint)
    run.undone.append(undone)
    return undone.words


def redo(run: Run, checkpoint: Checkpoint = None) -> str:
    """Return to where the last undo began, and say what that brings back."""
    run.undone = [undone for undone in run.undone if undone.branch in run.tree.branches]
    if not run.undone:
        raise InputError("There is nothing to redo.")
    branch, index, inputs, words = run.undone[-1]
    _go_on_from(run, branch, index, inputs, checkpoint)
    run.undone.pop()
    return words


def _holder(run: Run) -> Branch:
    """The branch in view or, if that has no frame, name or note of its own, its parent."""
    branch, parent = run.branch, run.tree.find(run.branch.parent)
    if parent is None or branch.last > branch.fork or branch.given_name:
        return branch
    return parent if set(branch.notes) <= set(parent.notes) else branch


def _go_on_from(
    run: Run, branch: Branch, index: int, inputs: Inputs, checkpoint: Checkpoint
) -> None:
    """Choose the inputs of the step that leaves a frame, and leave no empty branch behind."""
    left, is_empty = run.branch, _holder(run) is not run.branch
    run.view(branch, index, checkpoint)
    if is_empty and left is not branch:
        run.tree.remove(left)
    run.set_inputs(inputs)


def _only_lets_go(event: Event) -> bool:
    return setup_of(event.before)._replace(pull=None) == setup_of(event.after)


def _before_last_change(run: Run, parent: Branch | None) -> tuple[int, Inputs]:
    """The frame of the last change up to the one in view, and the inputs there without it.

    A pull counts as one change, from the grip to letting go.
    """
    branch, index = run.branch, run.frame.index
    for event in reversed(listed_events(branch.events)):
        if event.frame <= index and not _only_lets_go(event):
            return event.frame, event.before
    first = branch.handover or 0
    began_anew = parent and branch.fork == 0 and parent.initial != branch.initial and not first
    usual = parent.initial if parent and began_anew else run.scene.inputs
    if setup_of(usual) == setup_of(branch.initial) or index < first:
        raise InputError("There is no change to undo up to this frame.")
    return first, dataclasses.replace(usual, track=branch.initial.track)
