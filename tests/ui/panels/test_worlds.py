import numpy as np
import shiboken6

from almviz.record.adapted import AdapterRecorder


def test_the_bodies_tab_shows_one_world(open_window, tmp_path):
    points = np.tile(np.eye(3), (3, 1))
    with AdapterRecorder(
        tmp_path / "a.almrun",
        triangles=np.arange(9),
        masses=np.ones(9),
        fixed=np.zeros(9, bool),
        gravity=[0, 0, -9.81],
        margin=0.01,
        gap=0.01,
        shapes=[{"kind": "plane"}],
        parameters={"omega": 1},
        details={"arrays": {"world": np.arange(9) // 3}},
    ) as recorder:
        for time, omega in enumerate([1, 1, 2, 3, 3, 1]):
            recorder.frame(time, points, parameters={"omega": omega})
    user = open_window(str(tmp_path / "a.almrun"))
    user.docks.reveal("bodies")
    user.choose(user.docks.bodies.world, "World 1")
    assert user.session.options.hidden == {0, 2}
    user.choose(user.docks.bodies.world, "All worlds")
    assert not user.session.options.hidden

    # A ramp of a parameter is marked once, and the Switches tab has the frame's own value.
    user.docks.reveal("drift")
    assert [marker.value() for marker in user.docks.drift.markers] == [1, 4]
    old_label = user.docks.drift.markers[0].label
    user.session.view(theme="light" if user.session.options.theme == "dark" else "dark")
    user.wait(lambda: user.docks.drift.markers[0].label is not old_label)
    assert not shiboken6.isValid(old_label), "left to the collector, it could go during a paint"
    user.docks.reveal("switches")
    user.step(3)
    assert user.docks.switches.parameters.values == {"omega": "3"}
