"""Callouts: short texts that are tied to a place in the scene by a line, and keep clear of it."""

import functools
import textwrap
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from almviz.solver.arrays import Floats
from almviz.view.lettering import text_mask
from almviz.view.palette import Palette

_FONT_SIZE, _PADDING = 11.5, 3  # px, before scaling
_REACHES = (16, 34, 60, 95, 140)  # px from a place at which its text may begin
_DIRECTIONS = np.exp(2j * np.pi * np.arange(16) / 16)
_LONGEST_LINE, _MOST_LINES, _MOST_CALLOUTS = 46, 6, 24
_BACKDROP_ALPHA = 235

Box = tuple[float, float, float, float]  # left, top, right and bottom, px


class Callout(NamedTuple):
    place: Floats  # (3,) m
    text: str
    colour: str  # a field of Palette, or #rrggbb


@functools.lru_cache(maxsize=64)
def _card(text: str, colour: str, palette: Palette, scale: float) -> Image.Image:
    size, padding = round(scale * _FONT_SIZE), round(scale * _PADDING)
    lines = textwrap.wrap(text, _LONGEST_LINE, max_lines=_MOST_LINES, placeholder="…")
    masks = [text_mask(line, size, False, 2 * size * _LONGEST_LINE) for line in lines or [" "]]
    line_height = masks[0].height
    card = Image.new(
        "RGBA", (max(m.width for m in masks) + 3 * padding, len(masks) * line_height + 2)
    )
    ImageDraw.Draw(card).rounded_rectangle(
        (0, 0, card.width - 1, card.height - 1),
        padding,
        fill=(*ImageColor.getrgb(palette.panel)[:3], _BACKDROP_ALPHA),
        outline=palette.tint(colour),
        width=max(round(1.4 * scale), 1),
    )
    for number, mask in enumerate(masks):
        card.paste(palette.text, (round(1.7 * padding), 1 + number * line_height), mask)
    return card


def _best_box(
    anchor: Floats, size: Floats, view: Floats, taken: Floats, avoided: Floats, scale: float
) -> Floats:
    """Choose the nearest place for a text that covers no other, and least of the figure."""
    offsets = (scale * np.outer(_REACHES, _DIRECTIONS)).ravel()
    outward = np.column_stack([offsets.real, offsets.imag])
    lean = np.clip(1.5 * outward / np.abs(offsets)[:, None], -1.0, 1.0)
    corners = np.clip(anchor + outward + 0.5 * (lean - 1.0) * size, 2.0, view - size - 2.0)
    low, high = corners[:, None] - 3 * scale, corners[:, None] + size + 3 * scale
    overlaps = np.minimum(high, taken[:, 2:]) - np.maximum(low, taken[:, :2])
    covered_text = np.maximum(overlaps, 0.0).prod(axis=2).sum(axis=1) / scale**2
    covered_points = ((avoided > low) & (avoided < high)).all(axis=2).sum(axis=1)
    distances = np.linalg.norm(np.clip(anchor, corners, corners + size) - anchor, axis=1) / scale
    best = corners[(covered_text + 40 * covered_points + distances).argmin()]
    return np.concatenate([best, best + size])


def draw_callouts(
    callouts: Sequence[Callout],
    figure: Floats,
    project: Callable[[Floats], Floats],
    plates: Sequence[Box],
    size: tuple[int, int],
    palette: Palette,
    scale: float,
) -> Image.Image:
    """Draw all that are in view on one clear sheet.

    They keep off the `plates`, and off the `figure`, which is (N, 2, 3) segments. `project` gives
    points in px from the top left.
    """
    anchors, view = project(np.array([c.place for c in callouts]).reshape(-1, 3)), np.array(size)
    in_view = np.flatnonzero(((anchors >= 0) & (anchors <= view)).all(axis=1))[:_MOST_CALLOUTS]
    sheet = Image.new("RGBA", size if len(in_view) else (1, 1))
    shares = np.linspace(0.0, 1.0, 12)[:, None, None]
    avoided = project((figure[:, 0] + shares * (figure[:, 1] - figure[:, 0])).reshape(-1, 3))
    avoided = np.concatenate([avoided, np.repeat(anchors, 8, axis=0)])
    taken, cards = np.array(plates, float).reshape(-1, 4), []
    for number in in_view:
        (_, text, colour), anchor = callouts[number], anchors[number]
        card = _card(text, colour, palette, scale)
        box = _best_box(anchor, np.array(card.size), view, taken, avoided, scale)
        end = np.clip(anchor, box[:2], box[2:])
        taken = np.concatenate([taken, box[None]])
        avoided = np.concatenate([avoided, anchor + shares[::2, 0] * (end - anchor)])
        width = max(round(scale), 1)
        ImageDraw.Draw(sheet).line([*anchor, *end], palette.tint(colour), width)
        cards.append((card, (round(box[0]), round(box[1]))))
    for card, corner in cards:  # No line is drawn over a text.
        sheet.paste(card, corner)
    return sheet
