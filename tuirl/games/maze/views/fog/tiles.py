"""Render one cell of a fog maze at any size. Glyphs are sufficient without colour."""

from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len

from tuirl.environments.maze.fog import ground as g
from tuirl.games.maze.controllers.scene import Mark, Sprite
from tuirl.games.maze.views.tiles import PALETTE, PLAIN_PALETTE
from tuirl.ui.widgets.canvas import CellGrid, StyledLine


class Appearance(NamedTuple):
    glyph: str
    colour: str
    is_texture: bool
    """Whether the glyph fills the tile instead of marking its center."""
    rule_text: str = ""
    """The true rule, in at most 22 columns."""


def _describe_odds(probability: float) -> str:
    return "{} in {}".format(*Fraction(probability).limit_denominator(10).as_integer_ratio())


def _create_appearance(
    ground: int, glyph: str, colour: str, rule: str, *, is_texture: bool = False
) -> Appearance:
    rules = g.GROUNDS[ground]
    odds = _describe_odds(rules.slip_probability or rules.effect_probability)
    return Appearance(glyph, colour, is_texture, rule.format(delay=f"+{rules.delay} s", odds=odds))


APPEARANCES = {
    g.FLOOR: Appearance(" ", "$foreground", False),
    g.WALL: Appearance("█", PALETTE["wall"], True),
    g.UNSEEN: Appearance("░", "$foreground 22%", True),
    g.PIT: _create_appearance(g.PIT, "◎", "$text-error", "{delay}, to the start"),
    g.ICE: _create_appearance(g.ICE, "╱", "#7fd4ee", "you slide off, {odds}", is_texture=True),
    g.MUD: _create_appearance(g.MUD, "▒", "#b5803f", "{delay}", is_texture=True),
    g.SPRING: _create_appearance(g.SPRING, "Ω", "#8fd14f", "leap 2 cells on"),
    g.PLANKS: _create_appearance(g.PLANKS, "═", "#d9a066", "to the start, {odds}", is_texture=True),
    g.BELT: _create_appearance(g.BELT, "»", "#e3c84b", "carries you right", is_texture=True),
    g.GATE: _create_appearance(g.GATE, "╫", "#c9794f", "{delay}; sticks, {odds}", is_texture=True),
    g.RIVER: _create_appearance(g.RIVER, "≈", "#4f94e8", "{delay}; down, {odds}", is_texture=True),
    g.PORTAL: _create_appearance(g.PORTAL, "◈", "#cc7ff0", "{delay}; ★ or the start"),
}
GOAL_APPEARANCE = Appearance("★", PALETTE["goal"], False)


class FogTile(NamedTuple):
    appearance: Appearance
    is_start: bool
    is_dimmed: bool
    mark: Mark | None
    label: str
    sprites: tuple[Sprite, ...]


@lru_cache(5_000)
def render_tile(tile: FogTile, width: int, height: int, is_plain: bool) -> list[StyledLine]:
    appearance, palette = tile.appearance, PLAIN_PALETTE if is_plain else PALETTE
    colour, background = appearance.colour, "on $foreground 7%"
    if appearance == APPEARANCES[g.WALL]:
        colour, background = "$foreground 20%" if tile.is_dimmed else palette["wall"], ""
    elif appearance == APPEARANCES[g.UNSEEN]:
        colour, background = palette["faint"] if is_plain else colour, ""
    elif appearance != APPEARANCES[g.FLOOR]:
        background = f"on {colour} {10 if tile.is_dimmed else 25}%"
    elif tile.is_dimmed:
        background = ""
    background *= not is_plain
    fill = appearance.glyph if appearance.is_texture else " "
    cells, middle_row = CellGrid(width, height, fill, f"{colour} {background}"), (height - 1) // 2
    if tile.is_start:
        cells.write_text(0, 0, "S", f"bold {palette['text']} {background}")
    has_symbol = appearance.glyph != fill
    if has_symbol:
        _draw_symbol(cells, appearance.glyph, f"bold {colour} {background}")
    if tile.label and height > 1:
        cells.write_centered(middle_row + 1, tile.label, f"{palette['faint']} {background}")
    if tile.mark and not (has_symbol and height == 1):
        style = f"bold {palette[tile.mark.colour]} {background}"
        cells.write_text(
            width // 2, height - 1 if has_symbol else middle_row, tile.mark.glyph, style
        )
    _draw_sprites(cells, tile.sprites, should_show_face=height > 2 or not appearance.is_texture)
    return cells.to_lines()


def _draw_symbol(cells: CellGrid, glyph: str, style: str) -> None:
    """Draw `glyph` at the center, with a ring around it if the tile is large enough."""
    if cells.width >= 5 and cells.height >= 3:
        for y in range(cells.height):
            left, fill, right = "╭─╮" if y == 0 else "╰─╯" if y == cells.height - 1 else "│ │"
            cells.write_text(0, y, left + fill * (cells.width - 2) + right, style)
    cells.write_centered((cells.height - 1) // 2, glyph, style)


def _draw_sprites(cells: CellGrid, sprites: tuple[Sprite, ...], *, should_show_face: bool) -> None:
    """Draw the name of each of `sprites`, below its face if it is alone and `should_show_face`."""
    text_width, top = min(cells.width, 5 + (cells.width % 2 == 0)), max(0, (cells.height - 2) // 2)
    for index, sprite in enumerate(sprites):
        style = f"bold reverse {PALETTE[sprite.side]}"
        name = "".join(letter if cell_len(letter) == 1 else "?" for letter in sprite.name)
        if cells.height == 1:
            cells.write_text(index, 0, "@" if sprite.side == "you" else name[0].upper(), style)
            continue
        has_face = should_show_face and len(sprites) == 1
        for row, text in ({0: sprite.face, 1: name} if has_face else {index: name}).items():
            cells.write_centered(top + row, text[:text_width].center(text_width), style)
