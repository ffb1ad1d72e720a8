"""The manual, in a window."""

import re
from importlib import resources
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QTextDocument
from PySide6.QtWidgets import QDialog, QHBoxLayout, QTextBrowser, QVBoxLayout, QWidget

from almviz.ui.widgets.controls import Choices, text_button

_SIZE, _PICTURE_WIDTH = QSize(820, 760), 740  # px


def _anchor(heading: str) -> str:
    """The name by which a link finds a heading, as GitHub makes it."""
    return re.sub(r"[^\w\- ]", "", heading.casefold()).replace(" ", "-")


class _Page(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> object:
        content = super().loadResource(kind, name)
        if kind == QTextDocument.ResourceType.ImageResource.value and content:
            image, ratio = QImage.fromData(content), self.devicePixelRatioF()
            smooth = Qt.TransformationMode.SmoothTransformation
            content = image.scaledToWidth(round(ratio * _PICTURE_WIDTH), smooth)
            content.setDevicePixelRatio(ratio)
        return content


class ManualWindow(QDialog):
    """It stays open beside the debugger, so that the reader can follow along."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Manual – almviz")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._folder = Path(str(resources.files("almviz.manual")))
        pages = sorted(self._folder.glob("*.md"))
        self._by_title = {p.read_text("utf-8").partition("\n")[0].strip("# "): p for p in pages}
        self.pages = Choices(sorted(self._by_title), self._choose, "The pages of the manual")
        self.pages.setMaxVisibleItems(len(pages))
        self.page = _Page(openLinks=False)
        self.page.setSearchPaths([str(self._folder)])
        self.page.document().setDocumentMargin(18)
        self.page.anchorClicked.connect(self.follow)
        self.page.sourceChanged.connect(self._show_title)
        header, layout = QHBoxLayout(), QVBoxLayout(self)
        header.addWidget(text_button("‹ Back", "To the page before", self.page.backward))
        header.addWidget(self.pages, 1)
        layout.addLayout(header)
        layout.addWidget(self.page)
        self.resize(_SIZE.boundedTo(parent.screen().availableSize() * 0.9))

    def follow(self, link: QUrl) -> None:
        if link.scheme():
            QDesktopServices.openUrl(link)
            return
        if link.path() and (page := self._folder / link.path()).is_file():
            self.page.setSource(QUrl.fromLocalFile(page))
        block, document = self.page.document().begin(), self.page.document()
        while link.fragment() and block.isValid():
            if block.blockFormat().headingLevel() and _anchor(block.text()) == link.fragment():
                top = document.documentLayout().blockBoundingRect(block).top()
                self.page.verticalScrollBar().setValue(round(top))
            block = block.next()

    def _choose(self, title: str) -> None:
        self.follow(QUrl(self._by_title[title].name))

    def _show_title(self, source: QUrl) -> None:
        for title, page in self._by_title.items():
            if page.name == source.fileName():
                self.pages.setCurrentText(title)
