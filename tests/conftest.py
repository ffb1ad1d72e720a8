import threading

import pytest
from hypothesis import settings

from almviz.core.base.plugins import LOADED
from almviz.core.run.warm_up import warm_up
from almviz.solver.parallel import team
from almviz.solver.settings.laws import LAWS
from almviz.solver.settings.support import RULES

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=200
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """Keep away from the user's settings, forget plugins, and catch a thread that lives on."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    known = [(table, dict(table)) for table in (RULES, LAWS)]
    yield
    for table, entries in known:
        table.clear()
        table.update(entries)
    LOADED.clear()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("almviz")]


@pytest.fixture
def whole_team(monkeypatch):
    """Busy cores do not make a team work on one thread."""
    monkeypatch.setattr(team, "_STARVED", 0.0)


def pytest_addoption(parser):
    parser.addoption("--soak", action="store_true", help="the long form of the tests that have one")


def pytest_collection_modifyitems(config, items):
    if not config.option.soak:
        for item in items:
            if item.get_closest_marker("long"):
                item.add_marker(pytest.mark.skip(reason="./dev soak runs it"))


@pytest.fixture
def soak(request):
    return request.config.option.soak


def pytest_sessionstart(session):
    """Compile once, before the tests are shared out between processes."""
    if not hasattr(session.config, "workerinput"):
        warm_up()
