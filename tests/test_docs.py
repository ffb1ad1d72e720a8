import re
from pathlib import Path

import pytest

import almviz
from almviz.core.base.plugins import load_plugin
from almviz.core.scene.file import load_scene
from almviz.solver.settings.laws import LAWS
from docs.tables import PAGES, filled

ROOT = Path(__file__).parents[1]


def anchors(page):
    """The names by which links find a page's headings, as GitHub makes them."""
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *PAGES], ids=lambda page: page.name
)
def test_tables_are_current_and_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    assert filled(text) == text, "run ./dev docs"
    for link in re.findall(r"\]\((?!https:)([^)#]+)", text):
        assert (page.parent / link).exists()
    for link, anchor in re.findall(r"\]\((?!https:)([^)#]*)#([^)]+)", text):
        assert anchor in anchors(page.parent / link if link else page), f"{link}#{anchor}"


def test_the_example_scene_loads(tmp_path):
    example = re.search(r"```toml\n(.*?)```", (ROOT / "docs/scenes.md").read_text("utf-8"), re.S)[1]
    (tmp_path / "example.toml").write_text(example)
    assert [body.name for body in load_scene(str(tmp_path / "example.toml")).bodies] == [
        "patch",
        "plate",
    ]


def test_the_example_rule_runs(tmp_path):
    page = (ROOT / "docs/plugins.md").read_text("utf-8")
    (tmp_path / "rule.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1], "utf-8")
    load_plugin(str(tmp_path / "rule.py"))
    rows = almviz.load("resting-patch", {"rho_rule": "trace", "rho_floor": 0}).step().rows()
    assert rows["rho"].min() > 2 * 72


def test_the_example_recorder_runs(tmp_path, monkeypatch):
    page = (ROOT / "docs/other-solvers.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.findall(r"```python\n(.*?)```", page, re.S)[0], {})
    assert almviz.load("mine.almrun").measures["height"][-1] == pytest.approx(-0.146, abs=1e-3)


def test_the_example_law_runs(tmp_path):
    page = (ROOT / "docs/plugins.md").read_text("utf-8")
    (tmp_path / "law.py").write_text(re.findall(r"```python\n(.*?)```", page, re.S)[1], "utf-8")
    load_plugin(str(tmp_path / "law.py"))
    run = almviz.load("resting-patch", {"contact": "ipc", "iterations": 40})
    run.step(60)
    del LAWS["ipc"]
    assert run.measures["vertical_force"][-1] == pytest.approx(9.61, rel=0.01)


def test_the_example_of_channels_runs_and_can_be_read_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for name, example in (("other-solvers", 1), ("recordings", 0)):
        page = (ROOT / f"docs/{name}.md").read_text("utf-8")
        exec(re.findall(r"```python\n(.*?)```", page, re.S)[example], names)
    assert names["errors"].tolist() == [0, 1e-4, 3e-3]
