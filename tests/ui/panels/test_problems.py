from tests.support import matching
from tests.ui.helpers import click_line


def test_a_bad_start_is_listed_and_shown_before_the_first_step(open_window):
    user = open_window(**{"patch.rotation": "0,30,0"})
    user.docks.reveal("problems")
    (start, _), (crossed, _) = user.docks.problems.listing.lines
    assert start == "Starts crossed in patch."
    assert crossed.startswith("Crossed in patch from frame 0, vertex 3.")
    assert "'patch' and 'plate' start intersecting" in user.window.banner.text()
    assert matching(user.see(), user.session.palette.error, 60).sum() > 100
    listing = user.docks.problems.listing
    click_line(user, listing, 0)
    user.wait(lambda: user.session.options.vertex == user.status.frame.start_problems[0].vertex)


def test_a_click_on_a_problem_goes_to_its_frame_and_vertex(open_window):
    user = open_window(**{"patch.position": "0,0,1"})
    user.step(8)
    user.docks.reveal("problems")
    listing = user.docks.problems.listing
    user.wait(lambda: listing.lines)
    ((text, colour),) = listing.lines
    assert text == "Speed cap in patch from frame 5 to 8 (4×), vertex 0."
    assert colour == user.session.palette.warning
    cell, metrics = listing.visualItemRect(listing.item(0)), listing.fontMetrics()
    assert cell.width() <= listing.viewport().width()
    assert cell.height() // metrics.height() >= metrics.horizontalAdvance(text) / cell.width(), (
        "it wraps"
    )
    assert user.docks.all["problems"].windowTitle() == "Problems (1)"
    click_line(user, listing, 0)
    user.wait(lambda: user.session.options.vertex is not None)
    assert user.status.frame.index == 5
    assert user.docks.inspector.problem.text.text().startswith("The motion")
    assert user.status.frame.cut[user.session.options.vertex]
