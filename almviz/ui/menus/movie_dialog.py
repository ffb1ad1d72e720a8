"""A movie of the branch in view, with the window's own camera and overlays."""

from pathlib import Path

import numpy as np
from PIL.Image import Image
from PySide6.QtWidgets import QWidget

from almviz.ui.panels.viewport import Viewport
from almviz.ui.session.session import Session
from almviz.ui.session.waiting import Waiting
from almviz.ui.widgets.dialogs import with_progress
from almviz.ui.widgets.movie_form import MovieChoice, MovieForm
from almviz.view.movie import plan_movie, save_movie
from almviz.view.whole_run import held_over


class MovieDialog(MovieForm):
    def __init__(self, session: Session, viewport: Viewport, parent: QWidget) -> None:
        super().__init__(parent, self.save)
        self._session, self._viewport = session, viewport

    def ask_for_run(self) -> None:
        status = self._session.status
        self._session.player.set_playing(False)
        if status.series.frames == 1:
            self._session.say("The run has only its first frame so far. Space plays.")
        else:
            self.ask(Path(status.scene.source).stem, status.series.frames - 1)

    def save(self, path: Path, choice: MovieChoice) -> None:
        session, stage, window = self._session, self._viewport.stage, self._viewport.window()
        series, index, options = session.status.series, session.status.frame.index, session.options
        start, end = series["time"][[choice.first, choice.last]]
        movie = plan_movie(path, start, end, series.frame_seconds, choice.speed)
        frames = [*map(series.frame_at, movie.times)]

        def picture(frame: int) -> Image:
            session.go_to_frame(frame)
            return self._viewport.picture(choice.size)

        try:
            with Waiting(session, window, "Finding the range of the colours…"):
                held = session.perform(lambda run, check: held_over(run, frames, options, check))
                ends = session.perform(
                    lambda run, check: [run.branch.positions(frames[k], check) for k in (0, -1)]
                )
            session.view(held_range=held)
            # The camera must not follow the cloth about, so it frames both ends.
            points = np.concatenate([stage.framed_points(pose) for pose in ends])
            stage.framed = points[(np.abs(points) < session.status.scene.farthest).all(axis=1)]
            save_movie(movie, map(picture, with_progress(window, "Drawing the run…", frames)))
        finally:
            stage.framed = None
            session.view(held_range=options.held_range)
            session.go_to_frame(index)
        session.say(f"Saved {path}.")
