"""A vertex's n and d arrows seen edge-on, and its total force under either convention."""

import math
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from almviz.core.frame import Frame, Moment
from almviz.core.inspection import acting_direction, convention_totals, why_no_rows
from almviz.core.scene import Scene
from almviz.core.units import quantity
from almviz.ui.session import Session
from almviz.ui.widgets import tooltip
from solver.arrays import Flags, Floats, Ints
from solver.switches import ForceDirection

_ARROW_NAMES = {ForceDirection.PLANE_NORMAL: "n", ForceDirection.CLOSEST_POINT: "d"}
_FAINT = 0.3


@dataclass(frozen=True, kw_only=True, eq=False)
class Fan:
    """Vectors as (sideways, up), each turned the way that its row pushes the vertex."""

    moment: Moment
    heading: float  # of "sideways", degrees from the first lateral axis
    keys: Ints
    loaded: Flags
    arrows: dict[ForceDirection, Floats]  # (N, 2)
    totals: dict[ForceDirection, Floats]  # (3,) N, in space
    plane: Floats  # (2, 3)


def fan_of(scene: Scene, frame: Frame, vertex: int) -> Fan | None:
    """The upright plane is that of the net sideways push, or else of the most tilted d."""
    rows = frame.rows
    if rows is None or not len(own := rows.of_vertex(vertex)):
        return None
    geometry = rows.geometry(Moment.APPLIED)
    is_first = (rows.vertices[own] == vertex).argmax(axis=1) < rows.kind[own]
    sign = np.where(is_first, 1.0, -1.0)[:, None]
    n, d = sign * geometry.normal[own], sign * geometry.direction[own]
    totals = convention_totals(frame, vertex)
    push = totals.get(acting_direction(frame), np.zeros(3))
    if not scene.lateral(push):
        push = np.nan_to_num(d[np.nan_to_num(geometry.tilt_direction[own]).argmax()])
    heading = math.atan2(push @ scene.axes[1], push @ scene.axes[0])
    sideways = math.cos(heading) * scene.axes[0] + math.sin(heading) * scene.axes[1]
    plane = np.array([sideways, scene.axes[2]])
    return Fan(
        moment=geometry.moment,
        heading=math.degrees(heading),
        keys=rows.keys[own],
        loaded=rows.loaded[own],
        arrows={
            ForceDirection.CLOSEST_POINT: d @ plane.T,
            ForceDirection.PLANE_NORMAL: n @ plane.T,
        },
        totals=totals,
        plane=plane,
    )


def draw_arrow(painter: QPainter, tail: QPointF, vector: Floats, pen: QPen, head: float) -> None:
    """`vector` is in px, with y up."""
    length = math.hypot(*vector)
    if not length > 1.0:
        return
    along = QPointF(vector[0], -vector[1]) / length
    across, tip = QPointF(-along.y(), along.x()), tail + along * length
    base = tip - along * min(head, length)
    painter.setPen(pen)
    painter.drawLine(tail, base)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(pen.color())
    painter.drawPolygon([tip, base + across * 0.42 * head, base - across * 0.42 * head])


class EdgeOnDiagram(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.fan: Fan | None = None
        self.setToolTip(
            tooltip(
                "Each row's n and d, seen along the plate and turned the way that they push this "
                "vertex. Rows with no force are faint.",
                "The broad arrows are the total force that each convention gives, from the same "
                "multipliers and its own gaps.",
            )
        )

    def minimumSizeHint(self) -> QSize:
        return QSize(300, 9 * self.fontMetrics().lineSpacing() + 8)

    def refresh(self, vertex: int) -> None:
        status = self._session.status
        self.fan = fan_of(status.scene, status.frame, vertex)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.fan is None:
                painter.setPen(QColor(self._session.palette.muted))
                painter.drawText(
                    self.rect(),
                    Qt.AlignmentFlag.AlignCenter,
                    why_no_rows(self._session.status.frame),
                )
                return
            text_width = self.fontMetrics().horizontalAdvance("Total along n (in use)") + 24
            split = self.width() - text_width
            self._paint_fan(painter, self.fan, QRectF(0, 0, split, self.height()))
            self._paint_totals(painter, self.fan, split + 8)

    def _colour(self, convention: ForceDirection, alpha: float = 1.0) -> QColor:
        palette, is_normal = self._session.palette, convention == ForceDirection.PLANE_NORMAL
        colour = QColor(palette.normal if is_normal else palette.direction)
        colour.setAlphaF(alpha)
        return colour

    def _paint_fan(self, painter: QPainter, fan: Fan, area: QRectF) -> None:
        palette, line = self._session.palette, self.fontMetrics().lineSpacing()
        ends = np.nan_to_num(np.concatenate([*fan.arrows.values(), [[0.5, 0.0]]]))
        top, bottom = max(ends[:, 1].max(), 0.2), min(ends[:, 1].min(), 0.0)
        room = area.adjusted(6, 4, -6, -line - 8)
        radius = min(room.height() / (top - bottom), 0.5 * room.width() / np.abs(ends[:, 0]).max())
        origin = QPointF(room.center().x(), room.center().y() + 0.5 * radius * (top + bottom))
        painter.setPen(QColor(palette.border))
        painter.drawLine(QPointF(room.left(), origin.y()), QPointF(room.right(), origin.y()))
        painter.drawLine(QPointF(origin.x(), room.top()), QPointF(origin.x(), room.bottom()))
        painter.setPen(QColor(palette.muted))
        painter.drawText(room, Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeft, "↑ up")
        below = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignHCenter
        painter.drawText(area, below, f"sideways, {fan.heading % 360:.0f}° from x →")

        largest = max((float(np.linalg.norm(t)) for t in fan.totals.values()), default=0.0)
        for width, (convention, total) in zip((7, 11), fan.totals.items(), strict=False):
            if largest:
                pen = QPen(self._colour(convention, 0.3), width, c=Qt.PenCapStyle.FlatCap)
                draw_arrow(
                    painter, origin, 0.6 * radius * fan.plane @ total / largest, pen, 2.2 * width
                )
        chosen = fan.keys == self._session.options.row
        for convention, arrows in fan.arrows.items():
            is_normal = convention == ForceDirection.PLANE_NORMAL
            px = np.nan_to_num(arrows) * radius * (1.0 if is_normal else 0.86)
            # Most rows coincide on screen, and each place is drawn once.
            for x, y, loaded, bold in np.unique(np.c_[px.round(), fan.loaded, chosen], axis=0):
                alpha = 1.0 if loaded or bold else _FAINT
                pen = QPen(
                    self._colour(convention, alpha), (1.3 if is_normal else 2.2) + 1.5 * bold
                )
                pen.setStyle(Qt.PenStyle.DashLine if is_normal else Qt.PenStyle.SolidLine)
                draw_arrow(painter, origin, np.array([x, y]), pen, 8 + 3 * bold)
        painter.setBrush(QColor(palette.selection))
        painter.drawEllipse(origin, 4, 4)

    def _paint_totals(self, painter: QPainter, fan: Fan, left: float) -> None:
        palette, status = self._session.palette, self._session.status
        lines = [(f"Edge-on, {fan.moment}", QColor(palette.muted))]
        for convention, total in fan.totals.items():
            acted = " (in use)" if convention == acting_direction(status.frame) else ""
            lateral, up = float(status.scene.lateral(total)), float(total @ status.scene.axes[2])
            lines += [
                (f"Total along {_ARROW_NAMES[convention]}{acted}", self._colour(convention)),
                (f"  lateral {quantity(lateral, 'N')}", QColor(palette.text)),
                (f"  up {quantity(up, 'N')}", QColor(palette.text)),
            ]
        if not fan.totals:
            lines.append(("No force yet.", QColor(palette.muted)))
        y, line = 0.0, self.fontMetrics().lineSpacing()
        for text, colour in lines:
            y += line if text.startswith(" ") else 1.4 * line
            painter.setPen(colour)
            painter.drawText(QPointF(left, y), text)
