import csv
from xml.etree import ElementTree

import pytest
from PIL import Image

from almviz.ui.widgets.movie_form import MovieChoice
from almviz.ui.widgets.plot_export import export_plot


def test_plots_and_the_run_can_be_exported(user, tmp_path):
    user.step(20)
    assert len(user.window.files.plots.actions()) == 8
    for graph in (user.docks.drift, user.docks.ledger):  # one in view, one behind a tab
        for suffix in (".png", ".svg", ".csv"):
            export_plot(graph, tmp_path / f"plot{suffix}", suffix)
        image = Image.open(tmp_path / "plot.png")
        assert image.size == (1440, 800)
        texts = {
            str(element.text).strip() for element in ElementTree.parse(tmp_path / "plot.svg").iter()
        }
        assert {"Time (s)", "Resting patch"} <= texts
    export_plot(user.docks.drift, tmp_path / "plot.csv", ".csv")
    with open(tmp_path / "plot.csv", newline="") as file:
        drifts = [float(line["Drift (cm)"]) for line in csv.DictReader(file)]
    assert drifts == pytest.approx(100 * user.status.series["drift"])

    user.window.files.movie_dialog.save(tmp_path / "run.gif", MovieChoice(0, 20, size=(300, 200)))
    assert (Image.open(tmp_path / "run.gif").n_frames, user.status.frame.index) == (6, 20)
