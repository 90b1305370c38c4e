import pytest

from tuirl.games.maze.views.tiles import TILE_SIZES, Tile, render_tile


def render_text(tile, size, is_plain=True):
    return ["".join(part for part, _ in line) for line in render_tile(tile, *size, is_plain)]


@pytest.mark.parametrize("size", TILE_SIZES)
def test_render_tile_distinguishes_cell_types_without_colour(size):
    assert len({tuple(render_text(Tile(cell), size)) for cell in "SG.MWXC"}) == 7


@pytest.mark.parametrize("size", [size for size in TILE_SIZES if size[0] > 4])
@pytest.mark.parametrize("is_plain", [True, False])
def test_render_tile_clears_mud_pattern_on_label_row(size, is_plain):
    lines = render_text(Tile("M", heat_level=3, arrow=1, label="-.45"), size, is_plain)
    assert "-.45" in [line.strip() for line in lines]
    assert "▒" in "".join(lines)
