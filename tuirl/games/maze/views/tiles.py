"""Render one maze cell at any size. Glyphs are sufficient without colour."""

from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len
from textual.color import Gradient

from tuirl.environments.maze.maze import ARROWS, CLIFF, FLOOR, GOAL, OBSTACLE, PIT, START, WALL
from tuirl.gameplay.policy_view import NO_PREFERRED_ACTION
from tuirl.games.maze.controllers.scene import ROUTE_ARROWS, Mark
from tuirl.ui.widgets.canvas import CellGrid, StyledLine

TILE_SIZES = (
    (13, 6),
    (11, 5),
    (9, 4),
    (7, 3),
    (6, 3),
    (5, 3),
    (5, 2),
    (4, 2),
    (3, 2),
    (3, 1),
    (2, 1),
)
"""Tile widths and heights in characters, in descending order."""
ACTION_VALUE_TILE_SIZES = ((17, 7), (14, 6), (12, 5), (10, 5), (12, 4), (10, 4), (10, 3))
GLYPHS = {WALL: "█", OBSTACLE: "▒", PIT: "◎", CLIFF: "╳", GOAL: "★", START: "S", FLOOR: "·"}
CELL_COLOURS = {WALL: "wall", OBSTACLE: "mud", PIT: "danger", CLIFF: "danger", GOAL: "goal"}
PALETTE = {
    "floor": "$surface",
    "text": "$foreground",
    "faint": "$foreground 45%",
    "wall": "$foreground 48%",
    "mud": "$warning 60%",
    "goal": "$text-success",
    "danger": "$text-error",
    "you": "$text-accent",
    "rival": "$text-primary",
}
PLAIN_PALETTE = PALETTE | {"wall": "$foreground 80%", "mud": "$warning", "faint": "$foreground 70%"}
"""For terminals with at most 16 colours, where dim grey can be indistinguishable from the floor."""
HEAT_LEVEL_COUNT = 24
NO_HEAT = -1
HEAT_GRADIENT = Gradient.from_colors("#46327e", "#2c6e9e", "#1fa187", "#a0da39")
"""Lightness increases monotonically, so the gradient is also legible in greyscale."""


class Tile(NamedTuple):
    cell: str
    is_odd: bool = False
    """The parity of row + column, used for checkerboard shading."""
    heat_level: int = NO_HEAT
    arrow: int = NO_PREFERRED_ACTION
    label: str = ""
    wind: int = 0
    prize: Mark | None = None
    action_labels: tuple[str, ...] = ()
    """The formatted value of each action."""
    on_route: bool = False
    mark: Mark | None = None
    figures: tuple[tuple[str, str, str], ...] = ()
    """The side, name and face of each sprite in the cell."""
    cursor: bool = False


def get_heat_colour(heat_level: int) -> str:
    return f"{HEAT_GRADIENT.get_color(heat_level / (HEAT_LEVEL_COUNT - 1)).hex} 50%"


class TileStyler(NamedTuple):
    """Builds the style strings for one tile."""

    background: str
    is_plain: bool

    def __call__(self, colour: str, text_style: str = "") -> str:
        return (
            f"{text_style} {(PLAIN_PALETTE if self.is_plain else PALETTE)[colour]} "
            f"{self.background}"
        ).strip()

    def get_reverse_style(self, colour: str) -> str:
        return f"bold reverse {PALETTE[colour]}"


def _get_background(tile: Tile) -> str:
    if tile.heat_level != NO_HEAT:
        return f"on {get_heat_colour(tile.heat_level)}"
    if tile.cell in (GOAL, PIT, CLIFF):
        return f"on {PALETTE[CELL_COLOURS[tile.cell]]} 25%"
    return f"on $foreground {8 if tile.is_odd else 4}%"


@lru_cache(20_000)
def render_tile(tile: Tile, width: int, height: int, is_plain: bool) -> list[StyledLine]:
    styler = TileStyler("" if is_plain or tile.cell == WALL else _get_background(tile), is_plain)
    glyph = GLYPHS[tile.cell] if tile.cell in (WALL, OBSTACLE, CLIFF) else " "
    cells = CellGrid(width, height, glyph, styler(CELL_COLOURS.get(tile.cell, "faint")))
    if tile.action_labels:
        _draw_action_values(cells, tile, styler)
    elif tile.cell != WALL:
        _draw_contents(cells, tile, styler)
    elif tile.mark:
        cells = CellGrid(width, height, tile.mark.glyph, styler(tile.mark.colour))
    if tile.figures:
        _draw_sprites(cells, tile, styler)
    if tile.cursor:
        _draw_cursor(cells, styler.get_reverse_style("text"))
    return cells.to_lines()


def _write_centred(
    cells: CellGrid, y: int, text: str, style: str, *, should_pad: bool = False
) -> None:
    """Write `text` centred on row `y`.

    `should_pad` adds spaces to separate it from a fill pattern.
    """
    text = f" {text} " if should_pad and text and len(text) + 2 < cells.width else text
    cells.write_text((cells.width - len(text) + 1) // 2, y, text, style)


def _get_centre_symbol(tile: Tile) -> tuple[str, str, str]:
    """Return the glyph, colour and text style for the centre of `tile`."""
    if tile.cell in (GOAL, PIT):
        return GLYPHS[tile.cell], CELL_COLOURS[tile.cell], "bold"
    if mark := tile.prize or tile.mark:
        return *mark, "bold"
    if tile.arrow != NO_PREFERRED_ACTION:
        return (
            (ROUTE_ARROWS if tile.on_route else ARROWS)[tile.arrow],
            "text",
            "bold" * tile.on_route,
        )
    if tile.wind:
        return ("^" if tile.wind > 0 else "v") * min(abs(tile.wind), 3), "faint", ""
    return GLYPHS[FLOOR] * (tile.cell == FLOOR), "faint", ""


def _draw_contents(cells: CellGrid, tile: Tile, styler: TileStyler) -> None:
    middle_row, is_mud = (cells.height - 1) // 2, tile.cell == OBSTACLE
    glyph, colour, text_style = _get_centre_symbol(tile)
    _write_centred(cells, middle_row, glyph, styler(colour, text_style), should_pad=is_mud)
    if tile.mark and tile.cell == GOAL:
        cells.write_text(
            (cells.width + 2) // 2, middle_row, tile.mark.glyph, styler(tile.mark.colour, "bold")
        )
    if tile.label and not (tile.cursor and len(tile.label) > cells.width - 2):
        if is_mud:  # Digits are illegible on the fill pattern.
            cells.write_text(0, middle_row + 1, " " * cells.width, styler("text"))
        _write_centred(
            cells, middle_row + 1, tile.label, styler(tile.prize.colour if tile.prize else "text")
        )
    if tile.cell == START and not glyph:
        _write_centred(cells, middle_row, GLYPHS[START], styler("text", "bold"))
    elif tile.cell == START and len(glyph) < cells.width:
        cells.write_text(
            int(tile.cursor and cells.width > 4), 0, GLYPHS[START], styler("text", "bold")
        )


def _draw_action_values(cells: CellGrid, tile: Tile, styler: TileStyler) -> None:
    """Draw each action value on the corresponding side of the tile, with the greedy one in bold."""
    width, bottom_row = cells.width, cells.height - 1 - (cells.height > 3)
    middle_row = bottom_row // 2
    for y in range(bottom_row + 1):
        cells.write_text(1, y, " " * (width - 2), styler("text"))
        cells.write_text(width - 1, y, "│", styler("faint"))
    if cells.height > 3:
        cells.write_text(0, cells.height - 1, "─" * (width - 1) + "┼", styler("faint"))
    for action, text in enumerate(tile.action_labels):
        x = (0, width - 1 - len(text))[action == 1] if action % 2 else (width - len(text)) // 2
        y = middle_row if action % 2 else bottom_row * (action // 2)
        cells.write_text(
            x, y, text, styler("text", "bold underline") if action == tile.arrow else styler("text")
        )
    glyph, colour, text_style = _get_centre_symbol(tile)
    cells.write_text((width - 1) // 2, middle_row, glyph, styler(colour, text_style))
    if tile.cell == START:
        cells.write_text(0, 0, GLYPHS[START], styler("text", "bold"))


def _draw_sprites(cells: CellGrid, tile: Tile, styler: TileStyler) -> None:
    is_shared = len(tile.figures) > 1
    for index, (side, name, face) in enumerate(tile.figures):
        style = styler.get_reverse_style(side)
        name = "".join(letter if cell_len(letter) == 1 else "?" for letter in name)
        letter = "@" if side == "you" else name[0].upper()
        if tile.action_labels:
            x, y = (cells.width - 1) // 2, (cells.height - 1 - (cells.height > 3)) // 2
            cells.write_text(x, y - index, "@" if not is_shared else letter, style)
        elif cells.height == 1:
            text = letter if is_shared else f"{letter:>2}".ljust(cells.width)
            cells.write_text(index * (cells.width - 1), 0, text, style)
        else:
            inner_width = max(3, min(cells.width - 2, 5)) + (cells.width in (4, 5))
            name = name.split()[0][:inner_width]
            for y, text in ({index: name} if is_shared else {0: face, 1: name}).items():
                _write_centred(cells, y + (cells.height - 2) // 2, text.center(inner_width), style)


def _draw_cursor(cells: CellGrid, style: str) -> None:
    """Draw the cursor's border.

    In the narrowest tiles, omit the right edge if it would hide a symbol.
    """
    for y in range(cells.height):
        left, right = "[]" if cells.height == 1 else "┃┃"
        if cells.height > 1 and y in (0, cells.height - 1):
            left, right = "┏┓" if y == 0 else "┗┛"
        cells.write_text(0, y, left, style)
        if cells.width > 2 or cells.rows[y][1][0] in (" ", GLYPHS[WALL], GLYPHS[FLOOR]):
            cells.write_text(cells.width - 1, y, right, style)
