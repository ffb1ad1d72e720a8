"""Redraws the pictures of the bundled scenes that the start page shows."""

from almviz.core.run.playing import play
from almviz.core.run.run import Run
from almviz.core.scene.file import bundled_scenes, load_scene
from almviz.ui.windows.start_page import THUMBNAIL, thumbnail_file
from almviz.view.options import ViewOptions
from almviz.view.palette import PALETTES
from almviz.view.picture import headless_stage
from almviz.view.subject import Subject

_SECONDS = {"gusset-bag": 0.25, "twist": 1.5, "fold": 1.5}  # at which a scene shows what it is for
_OVERLAYS = frozenset({"edges", "floor", "outline", "pins", "normals", "directions"})

if __name__ == "__main__":
    with headless_stage() as stage:
        for name in bundled_scenes():
            run = Run(load_scene(name), budget=0)
            play(run, until=_SECONDS.get(name, 1.0))
            stage.framed = run.scene.moving_points(run.frame.positions)
            for theme in PALETTES:
                options = ViewOptions(theme=theme, overlays=_OVERLAYS)
                stage.show(Subject(run.scene, run.frame, options))
                picture = stage.capture((2 * THUMBNAIL[0], 2 * THUMBNAIL[1]), 0.5)
                picture.save(thumbnail_file(name, theme), quality=80)
