"""Line filters that are applied to all output before it is written to the terminal."""

import re
from colorsys import rgb_to_hsv
from functools import lru_cache
from typing import Any

from rich.color import Color, ColorType
from rich.segment import Segment
from rich.style import Style
from textual.app import App
from textual.filter import LineFilter

CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
BLACK, GREY, DARK_GREY, WHITE = 0, 7, 8, 15
BRIGHT_OFFSET = 8
HUE_RANGES = ((20, 1), (75, 3), (165, 2), (205, 6), (250, 4), (335, 5), (361, 1))
"""Pairs of a hue's exclusive upper bound in degrees and its ANSI color number."""
DARK_BACKGROUNDS = (BLACK, 1, 4, 5, DARK_GREY)


def is_16_color_terminal(app: App[Any]) -> bool:
    return app.console.color_system in ("standard", "windows")


class ControlCharacterFilter(LineFilter):
    """Removes control characters, so that file names and untrusted saves cannot inject escape
    sequences.
    """

    def apply(self, segments: list[Segment], background: object) -> list[Segment]:
        if not CONTROL_CHARACTER.search("".join([segment.text for segment in segments])):
            return segments
        return [
            segment._replace(text=CONTROL_CHARACTER.sub("", segment.text)) for segment in segments
        ]


class SixteenColorFilter(LineFilter):
    """Maps colors to the 16 ANSI colors by hue.

    Nearest-color matching turns pastels grey and hides dim text.
    """

    def apply(self, segments: list[Segment], background: object) -> list[Segment]:
        return [Segment(text, style and convert_to_16_colors(style)) for text, style, _ in segments]


@lru_cache(4096)
def convert_to_16_colors(style: Style) -> Style:
    if not style.bgcolor or style.bgcolor.type == ColorType.STANDARD:
        return style
    if not style.color:
        return style + Style(
            bgcolor=Color.from_ansi(_get_ansi_color_number(style.bgcolor, is_background=True))
        )
    foreground, background = (
        _get_ansi_color_number(style.color, is_background=False),
        _get_ansi_color_number(style.bgcolor, is_background=True),
    )
    if style.color == style.bgcolor:  # A solid block.
        foreground = background = foreground
    elif foreground == background or (
        background != BLACK and foreground % BRIGHT_OFFSET == background % BRIGHT_OFFSET
    ):
        foreground = (
            DARK_GREY if background == BLACK else WHITE if background in DARK_BACKGROUNDS else BLACK
        )
    elif background in (GREY, WHITE) and foreground > DARK_GREY:
        foreground -= BRIGHT_OFFSET
    return style + Style.from_color(Color.from_ansi(foreground), Color.from_ansi(background))


def _get_ansi_color_number(color: Color, *, is_background: bool) -> int:
    hue, saturation, value = rgb_to_hsv(*color.get_truecolor().normalized)
    if value < (0.6 if is_background else 0.25):
        return BLACK
    if saturation < 0.22 or (value < 0.6 and saturation < 0.4):
        return DARK_GREY if value < 0.55 else GREY if value < 0.85 else WHITE
    number = next(number for max_hue, number in HUE_RANGES if 360 * hue < max_hue)
    return number + BRIGHT_OFFSET * (value > (0.75 if is_background else 0.6))
