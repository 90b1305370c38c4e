"""Pixel art for a room: a brick wall, the doors and a prop sprite.

Each character cell is two pixels high. The wall uses only background colours, so sprites remain
visible as silhouettes in a monochrome terminal.
"""

from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from rich.style import Style

from tuirl.ui.widgets.canvas import CellGrid, CellStyle

# fmt: off
PALETTE = {
    "k": "#0c0b10", "n": "#191722", "d": "#4d4b5c", "g": "#7b7a8c", "l": "#b0b0c0", "w": "#f4f4f8",
    "b": "#8a5630", "t": "#bd8a52", "o": "#f08c2e", "y": "#ffd75f", "r": "#d6453d", "m": "#96303f",
    "e": "#62b850", "f": "#2f7a3e", "c": "#7fe0e8", "u": "#4f8fe0", "p": "#8a66c4", "v": "#c79cf2",
}
# fmt: on
BRICK_COLOURS = ("#2b2839", "#262333", "#302c3f", "#282536", "#2d2a3b")
FLOOR_COLOUR = "#454055"
PLAQUE_STYLE = Style(color=PALETTE["y"], bgcolor=PALETTE["k"], bold=True)

SCENE_WIDTH, SCENE_HEIGHT = 40, 7
"""The size of a scene at scale 1, in character cells."""
DOOR_WIDTH, PROP_WIDTH = 10, 16


class DoorAppearance(NamedTuple):
    """The properties of a door that affect its rendering."""

    coins: int
    is_open: bool
    signs: tuple[str, ...] = ()


class SignSprite(NamedTuple):
    """The glyphs, colour and position of a sign. The glyphs identify it without colour."""

    glyphs: str
    colour: str
    x_offset: int
    """The horizontal offset from the centre of the door."""
    y_offset: int


SIGN_SPRITES = {
    "soot": SignSprite("^^^", "o", 0, 0),
    "claws": SignSprite("///", "r", -2, 3),
    "rust": SignSprite("%%%", "t", 2, 4),
    "draught": SignSprite("≈≈≈", "c", -2, 5),
    "glint": SignSprite("✦✦✦", "y", 1, 6),
    "ivy": SignSprite('"""', "e", -2, 5),
    "web": SignSprite("###", "l", 2, 1),
}


@cache
def load_sprites() -> dict[str, list[str]]:
    """Return each sprite by name, as rows of `PALETTE` keys in which a dot is transparent."""
    text = files("tuirl.games.dungeon.views").joinpath("sprites.txt").read_text("utf-8")
    return {name: rows for name, *rows in map(str.splitlines, text.split("\n\n"))}


def compute_door_centres(door_count: int, width: int, scale: int) -> list[int]:
    """Return the centre column of each door. A single door is on the right, the map's direction."""
    offset = min((width + PROP_WIDTH * scale) // 4, (PROP_WIDTH + DOOR_WIDTH + 8) * scale // 2)
    offset = min(offset, (width - DOOR_WIDTH * scale) // 2)
    return [width // 2 - offset, width // 2 + offset][2 - door_count :]


@lru_cache(maxsize=128)
def draw_scene(prop: str, doors: tuple[DoorAppearance, ...], width: int, scale: int) -> CellGrid:
    """Return the cells of a room with `prop` and `doors`.

    The result is cached: do not modify it.
    """
    height = SCENE_HEIGHT * scale
    floor_y = 2 * height - scale
    pixels: dict[tuple[int, int], str] = {}

    def draw_sprite(name: str, centre: int) -> None:
        rows = load_sprites().get(name, [])
        for y in range(len(rows) * scale):
            row = rows[y // scale]
            left, top = centre - len(row) * scale // 2, floor_y - len(rows) * scale
            for x in range(len(row) * scale):
                if colour := PALETTE.get(row[x // scale]):
                    pixels[left + x, top + y] = colour

    def render_cell(x: int, y: int) -> tuple[str, CellStyle]:
        brick_row = y // scale
        brick_column = (x // scale + 2 * (brick_row % 2)) // 4
        wall_colour = BRICK_COLOURS[
            (brick_column * brick_column + 3 * brick_row + brick_column * brick_row)
            % len(BRICK_COLOURS)
        ]
        upper_pixel, lower_pixel = pixels.get((x, 2 * y)), pixels.get((x, 2 * y + 1))
        upper_background, lower_background = (
            FLOOR_COLOUR if pixel_y >= floor_y else wall_colour for pixel_y in (2 * y, 2 * y + 1)
        )
        if upper_pixel and upper_pixel == lower_pixel:
            return "█", _get_style(upper_pixel, upper_pixel)
        if upper_pixel:
            return "▀", _get_style(upper_pixel, lower_pixel or lower_background)
        if lower_pixel or upper_background != lower_background:
            return "▄", _get_style(lower_pixel or lower_background, upper_background)
        return " ", _get_style(upper_background, upper_background)

    centres = compute_door_centres(len(doors), width, scale)
    if len(doors) < 2 or width >= 2 * DOOR_WIDTH + PROP_WIDTH:
        prop_offset = (DOOR_WIDTH + PROP_WIDTH) * scale // 2
        draw_sprite(prop, min(width // 2, centres[-1] - prop_offset) if doors else width // 2)
    for door, centre in zip(doors, centres, strict=True):
        draw_sprite("open door" if door.is_open else "door", centre)
    cells = CellGrid(width, height)
    cells.rows = [[render_cell(x, y) for x in range(width)] for y in range(height)]
    for door, centre in zip(doors, centres, strict=True):
        if door.coins:
            cells.write_centered(3 * scale - 1, f" +{door.coins} ", PLAQUE_STYLE, centre)
        for glyphs, colour, x_offset, y_offset in map(SIGN_SPRITES.__getitem__, door.signs):
            style = PLAQUE_STYLE + Style(color=PALETTE[colour])
            for y in range(y_offset * scale, (y_offset + 1) * scale):
                cells.write_centered(y, glyphs * scale, style, centre + x_offset * scale)
    return cells


@cache
def _get_style(foreground: str, background: str) -> Style:
    return Style(color=foreground, bgcolor=background)
