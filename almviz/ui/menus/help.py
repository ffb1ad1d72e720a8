"""The Help menu."""

import html

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtWidgets import QDialog, QMainWindow, QMenu, QMessageBox, QTextBrowser, QVBoxLayout

from almviz.record.version import VERSION
from almviz.ui.menus.search import commands_in, menus_of
from almviz.ui.session.actions import Actions
from almviz.ui.widgets.key_names import with_modifier
from almviz.ui.windows.manual import ManualWindow

_COLUMNS, _SIZE = 3, QSize(1220, 680)
_ABOUT = (
    f"<h3>almviz {VERSION}</h3><p>A visual debugger for cloth contact.</p>"
    "<p>Its solver is an independent CPU implementation of Vertex Block Descent with "
    "augmented-Lagrangian rows and Divide-and-Truncate planes. It is not Newton's code.</p>"
)


def _mouse() -> dict[str, str]:
    return {
        "Click": "Select a vertex; close up, a row's arrow",
        with_modifier("Ctrl", "click"): "Choose the nearest row",
        "Drag": "Turn the camera; pan a plot",
        with_modifier("Ctrl", "drag"): "Pull a vertex",
        with_modifier("Shift", "drag"): "Pan, as does a middle drag",
        "Wheel": "Zoom, as does a right drag",
        "Right click": "What can be done there",
        "Double click": "Zoom a plot out",
    }


class KeysDialog(QDialog):
    """Every key, by its menu, in columns that fit a small screen. It scrolls on a smaller one."""

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self.setWindowTitle("Mouse and keys")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        groups = {"Mouse": _mouse()}
        for menu, title in menus_of(window):
            groups[title] = {c.keys: c.text.rstrip("…") for c in commands_in(menu, title) if c.keys}
        columns: list[list[str]] = [[] for _ in range(_COLUMNS)]
        for name, keys in sorted(groups.items(), key=lambda group: -len(group[1])):
            column = min(columns, key=len)
            column.append(
                f'<tr><td colspan="2"><h4>{"<br>" if column else ""}{name}</h4></td></tr>'
            )
            column += [
                f"<tr><td><b><nobr>{html.escape(key)}</nobr></b>&nbsp;&nbsp;</td>"
                f"<td>{html.escape(text)}</td></tr>"
                for key, text in keys.items()
            ]
        self.text = QTextBrowser()
        self.text.setFrameShape(QTextBrowser.Shape.NoFrame)
        cells = "".join(f"<td><table>{''.join(column)}</table></td>" for column in columns)
        self.text.setHtml(f'<table width="100%" cellspacing="8"><tr>{cells}</tr></table>')
        QVBoxLayout(self).addWidget(self.text)
        self.resize(_SIZE.boundedTo(window.screen().availableSize() * 0.9))


def fill_help_menu(menu: QMenu, actions: Actions, window: QMainWindow) -> None:
    def read(page: str) -> None:
        manual = window.findChild(ManualWindow) or ManualWindow(window)
        manual.show()
        manual.raise_()
        manual.follow(QUrl(page))

    actions.add_to(menu, "tutorial", "&Tutorial", lambda: read("tutorial.md"))
    actions.add_to(menu, "manual", "&Manual", lambda: read("window.md"))
    menu.addAction(actions.add("keys", "Mouse and &keys", lambda: KeysDialog(window).show(), "F1"))
    menu.addAction(
        actions.add("about", "&About", lambda: QMessageBox.about(window, "almviz", _ABOUT))
    )
