"""Rasterise pieces at any size in quadrant block characters.

A pixel is half a column wide and half a row high.
"""

from functools import cache

import numpy as np

from tuirl.array_types import Bools, Ints

DISC, RING, CROSS = "●", "○", "X"
STONE_SHAPES = (DISC, RING)
"""The stone shape of each side, so that sides are distinguishable without colour."""
SIDE_COLOURS = ("$text-warning", "$text-primary")
QUADRANT_GLYPHS = np.array(list(" ▘▝▀▖▌▞▛▗▚▐▜▄▙▟█"))
TRANSPARENT = "?"
"""The placeholder for a sprite character outside the piece, which is not drawn."""


@cache
def render_sprite(shape: str, width: int, height: int, pixel_offset: int = 0) -> tuple[str, ...]:
    """Return the text rows of `shape`, `width` columns by `height` pixels, shifted down by
    `pixel_offset`.
    """
    if height == 1:
        return (shape,)
    y, x = np.ogrid[:height, : 2 * width]
    y_distance, x_distance = np.abs(y + 0.5 - height / 2), np.abs(x + 0.5 - width) / 2
    radius, stroke = height / 2, max(1.0, height / 6)
    outline = np.hypot(x_distance, y_distance) <= radius + 0.1
    if shape == CROSS:
        outline = np.maximum(x_distance, y_distance) < radius
        mask = outline & (np.abs(x_distance - y_distance) < 0.1 + stroke / 2)
    elif shape == RING:
        mask = outline & (np.hypot(x_distance, y_distance) > radius - stroke + 0.1)
    else:
        mask = outline
    glyphs = np.where(
        _encode_quadrants(outline, pixel_offset),
        QUADRANT_GLYPHS[_encode_quadrants(mask, pixel_offset)],
        TRANSPARENT,
    )
    return tuple("".join(row) for row in glyphs)


def _encode_quadrants(mask: Bools, pixel_offset: int) -> Ints:
    """Return the `QUADRANT_GLYPHS` index of each 2x2 block of `mask`, shifted down by
    `pixel_offset`.
    """
    mask = np.pad(mask, ((pixel_offset, (len(mask) + pixel_offset) % 2), (0, 0)))
    return np.asarray(
        mask[::2, ::2] + 2 * mask[::2, 1::2] + 4 * mask[1::2, ::2] + 8 * mask[1::2, 1::2]
    )
