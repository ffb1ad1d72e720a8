"""Building a scene in the window.

The draft is a real scene file in the user's data folder, which is opened anew after each change.
So studies and printed commands get the scene that is in view, and a crash loses nothing.
"""

import functools
import secrets
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from platformdirs import user_data_path

from almviz.core.frames.frame import Frame
from almviz.core.frames.shape import examined
from almviz.core.scene import drafting, placing
from almviz.core.scene.drafting import Motion
from almviz.core.scene.file import load_scene
from almviz.core.scene.keys import Table
from almviz.core.scene.saving import scene_text
from almviz.record.errors import AlmvizError
from almviz.solver.arrays import Flags
from almviz.ui.session.session import Session

_Version = tuple[Table, str]  # a draft, and the change that lies between it and the next


class Builder:
    def __init__(self, session: Session) -> None:
        self._session, self._scene = session, session.status.scene
        self.may_drop_run: Callable[[], bool] = lambda: True
        self._past: list[_Version] = []
        self._future: list[_Version] = []
        self._path: Path | None = None
        self._saved_as, self._is_changed = "", False
        session.changed.connect(self._follow_scene)

    @property
    def draft(self) -> Path | None:
        """The draft's file, while it has changes that are saved nowhere else."""
        return self._path if self._is_changed else None

    @property
    def has_begun(self) -> bool:
        return self._path is not None

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def start_anew(self) -> None:
        self.discard()
        self._past, self._future, self._saved_as = [], [], ""
        self._show(placing.new_draft(), "untitled")
        self._is_changed = False

    def note_saved(self, path: Path) -> None:
        """The changes can still be undone, once that file is open in the draft's place."""
        self._saved_as, self._is_changed = str(path), False

    def keep_draft(self) -> Path | None:
        """Leave an unsaved draft where it is, for an end that cannot ask."""
        if draft := self.draft:
            self._path = None
        return draft

    def discard(self) -> None:
        if self._path:
            shutil.rmtree(self._path.parent, ignore_errors=True)
        self._path = None

    def change(self, words: str, edit: Callable[[Table], Table]) -> bool:
        """`words` say what it does, as in "moving sheet". Returns whether it was made."""
        try:
            before = self._document()
            after = edit(before)
        except (AlmvizError, ValueError) as error:
            self._session.say(str(error))
            return False
        if after == before or not (self.may_drop_run() and self._show(after)):
            return False
        self._past.append((before, words))
        self._future = []
        return True

    def undo(self) -> None:
        self._go(self._past, self._future, "Undid {}. Edit > Redo brings it back.")

    def redo(self) -> None:
        self._go(self._future, self._past, "Redid {}.")

    def add_shape(self, shape: str) -> None:
        self._add(f"adding the {shape}", lambda draft: placing.with_shape(draft, shape))

    def add_mesh(self, path: Path) -> None:
        def add(draft: Table) -> Table:
            try:
                return placing.with_mesh(draft, path)
            except ValueError as error:
                raise ValueError(f"{path}: {error}") from None

        self._add(f"adding {path.name}", add)

    def remove(self, body: int) -> None:
        self.change(f"removing {self._name(body)}", lambda d: drafting.without_body(d, body))

    def set_keys(self, body: int, **keys: object) -> bool:
        words = f"changing the {' and '.join(keys)} of {self._name(body)}"
        return self.change(words, lambda draft: drafting.with_keys(draft, body, **keys))

    def preview(self, body: int, motion: Motion) -> None:
        """Show a body where a drag has it so far, with what it would cross there."""
        session, scene = self._session, self._session.status.scene
        positions, is_own = scene.start.copy(), scene.cloth.body == body
        positions[is_own] = motion.of(positions[is_own])
        frame = Frame(index=0, time=0.0, positions=positions)
        is_ready = session.status.can_step  # Otherwise the kernels would be compiled here.
        session.set_preview(examined(scene, scene.inputs.model, frame) if is_ready else frame)

    def move(self, body: int, motion: Motion | None, verb: str) -> None:
        """End a drag. With no motion, the body stays where it was."""
        cloth = self._session.status.scene.cloth
        size = float(np.ptp(cloth.rest[cloth.body == body], axis=0).max())
        if motion:
            edit = functools.partial(drafting.with_motion, number=body, motion=motion, size=size)
            self.change(f"{verb} {self._name(body)}", edit)
        self._session.set_preview(None)

    def pin(self, chosen: Flags, *, is_pinned: bool) -> None:
        """Pin or free those of the chosen vertices that can be."""
        scene = self._session.status.scene
        # A body whose vertices are all pinned counts as fixed elsewhere, but they can be freed.
        is_fixed = np.array([bool(body.get("fixed")) for body in self._document()["body"]])
        chosen = chosen & ~is_fixed[scene.cloth.body] & ~scene.cloth.driven
        if not chosen.any():
            self._session.say("There is no vertex in that box that could move.")
            return

        def edit(draft: Table) -> Table:
            for body in np.unique(scene.cloth.body[chosen]).tolist():
                own = np.flatnonzero(chosen[scene.cloth.body == body])
                draft = drafting.with_pins(draft, body, own, is_pinned=is_pinned)
            return draft

        self.change(f"{'pinning' if is_pinned else 'freeing'} vertices", edit)

    def _name(self, body: int) -> str:
        return self._session.status.scene.bodies[body].name

    def _document(self) -> Table:
        status = self._session.status
        return drafting.draft_of(status.scene, status.settings)

    def _add(self, words: str, edit: Callable[[Table], Table]) -> None:
        if self.change(words, edit):
            self._session.view(bodies=(len(self._session.status.scene.bodies) - 1,))

    def _go(self, source: list[_Version], target: list[_Version], sentence: str) -> None:
        now, (document, words) = self._document(), source[-1]
        if self.may_drop_run() and self._show(document):
            source.pop()
            target.append((now, words))
            self._session.say(sentence.format(words))

    def _show(self, document: Table, name: str = "") -> bool:
        """Open these tables. If they are no scene, say why and keep the draft as it was."""
        session, stamp = self._session, f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        folder = user_data_path("almviz", appauthor=False) / "drafts" / stamp
        path = self._path or folder / f"{name or Path(session.status.scene.source).stem}.toml"
        try:
            before = path.read_text("utf-8") if self._path else ""
            _write(path, scene_text(document))
            try:
                scene = load_scene(str(path))
            except AlmvizError:
                if before:
                    _write(path, before)
                else:
                    shutil.rmtree(folder)
                raise
        except (AlmvizError, OSError) as error:
            session.say(str(error).removeprefix(f"{path}: "))
            return False
        self._path, self._is_changed = path, True
        session.player.open(scene)
        session.catch_up()  # The next change goes on from this one.
        return True

    def _follow_scene(self) -> None:
        scene = self._session.status.scene
        if scene is not self._scene and scene.source != str(self._path):
            self.discard()
            if scene.source != self._saved_as:
                self._past, self._future, self._saved_as = [], [], ""
        self._scene = scene


def _write(path: Path, text: str) -> None:
    """A draft is the one source of a run that may be written over."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="replace")
