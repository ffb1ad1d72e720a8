"""The menus of a right click. Each item is in the menu bar too."""

from collections.abc import Iterable

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QAbstractItemView, QMenu, QWidget

from almviz.ui.panels.docks import Docks
from almviz.ui.panels.viewport import Viewport
from almviz.ui.session.actions import Actions
from almviz.ui.session.session import Session

# An empty name is a separator.
_OF_VERTEX = ("fly", "own hardest row", "keep", "pin", "note", "")
_OF_BODY = ("edit body", "hide", "fade", "isolate", "section", "show all")
_OF_BUILDING = ("tool move", "tool turn", "tool scale", "tool pin", "remove body", "")
_OF_ROW = ("edge-on", "follow", "note", "deselect")
_OF_SCENE = ("oblique", "top", "side", "show all", "", "gravest", "worst", "", "copy", "export")
_OF_TIMELINE = ("first", "last", "", "note", "rename", "delete", "", "video", "cut")


def add_context_menus(
    session: Session, actions: Actions, viewport: Viewport, docks: Docks, timeline: QWidget
) -> None:
    def pop_up(names: Iterable[str], where: QPoint) -> None:
        menu = QMenu(viewport.window())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for name in names:
            menu.addAction(actions[name]) if name else menu.addSeparator()
        menu.popup(where)

    def in_view(where: QPoint, is_on_body: bool) -> None:
        options = session.options
        if options.row is not None:
            pop_up(_OF_ROW, where)
        elif is_on_body:
            pop_up((*(_OF_BUILDING if options.vertex is None else _OF_VERTEX), *_OF_BODY), where)
        else:
            pop_up((*_OF_SCENE, "full view"), where)

    def offer(widget: QWidget, names: Iterable[str]) -> None:
        def show(where: QPoint) -> None:
            if isinstance(
                widget, QAbstractItemView
            ):  # A right click also does what a left one does.
                if not (index := widget.indexAt(where)).isValid():
                    return
                widget.clicked.emit(index)
                where = widget.viewport().mapTo(widget, where)
            pop_up(names, widget.mapToGlobal(where))

        widget.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        widget.customContextMenuRequested.connect(show)

    viewport.pointer.menu_wanted.connect(in_view, Qt.ConnectionType.QueuedConnection)
    offer(docks.bodies.listing, (*_OF_BODY, "", "tool move", "remove body"))
    offer(docks.problems.listing, ("why", "cut", "reduce"))
    offer(timeline, _OF_TIMELINE)
    for table in (docks.rows.table, docks.all_rows.table):
        offer(table, _OF_ROW)
