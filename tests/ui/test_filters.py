from hypothesis import given
from hypothesis import strategies as st
from rich.color import Color
from rich.segment import Segment
from rich.style import Style

from tuirl.ui.filters import ControlCharacterFilter, convert_to_16_colors

colors = st.builds(Color.from_rgb, *[st.integers(0, 255)] * 3)


@given(colors, colors)
def test_16_color_conversion_keeps_foreground_distinct_from_background(foreground, background):
    style = convert_to_16_colors(Style(color=foreground, bgcolor=background))
    assert max(style.color.number, style.bgcolor.number) < 16
    assert (style.color.number == style.bgcolor.number) == (foreground == background)


def test_16_color_conversion_preserves_pastel_hues():
    styles = [
        convert_to_16_colors(Style(color=foreground, bgcolor="#1a1b26"))
        for foreground in ("#ffbe98", "#d2bcf9")
    ]
    assert [style.color.name for style in styles] == ["color(11)", "color(13)"]


def test_control_character_filter_removes_escape_characters():
    (segment,) = ControlCharacterFilter().apply([Segment("a\x1b]0;owned\x07\x9b.txt")], None)
    assert segment.text == "a]0;owned.txt"
