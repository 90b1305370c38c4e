"""The canvas at the end of a co-op run: the dragon's verdict and a summary of each floor."""

from textual.geometry import Size

from tuirl.environments.dungeon.coop.generator import generate_floor
from tuirl.games.dungeon.controllers.coop.play import CoopController
from tuirl.games.dungeon.controllers.coop.remarks import describe_twist
from tuirl.games.dungeon.controllers.coop.scene import FLOOR_NAMES
from tuirl.games.dungeon.views import art
from tuirl.games.dungeon.views.coop.map import get_style
from tuirl.ui.widgets.canvas import CellGrid

TEXT_HEIGHT, TABLE_WIDTH = 11, 38


def draw_ending(controller: CoopController, size: Size) -> CellGrid:
    run, (width, height) = controller.run, size
    cells = CellGrid(width, height, " ", get_style("l"))
    scale = min(width // art.SCENE_WIDTH, max(0, height - TEXT_HEIGHT) // art.SCENE_HEIGHT)
    art_height = scale * art.SCENE_HEIGHT
    if scale:
        picture = art.draw_scene("hoard" if run.is_won else "dragon", (), width, scale)
        cells.rows[:art_height] = [[*row] for row in picture.rows]
    top = art_height + max(0, height - art_height - TEXT_HEIGHT) // 2 + 1
    verdict = "The dragon lets you pass." if run.is_won else "The dragon keeps you both."
    cells.write_centered(top, verdict, get_style("y" if run.is_won else "r", is_bold=True))
    cells.write_centered(
        top + 1, f"{run.gold:,} gold, for a toll of {run.tier.goal:,}", get_style("w")
    )
    left = max(0, (width - TABLE_WIDTH) // 2)
    for floor_index, life_gold in enumerate(controller.life_gold):
        y, total = top + 3 + 2 * floor_index, f"{sum(life_gold):+,}"
        cells.write_text(left, y, FLOOR_NAMES[floor_index], get_style("w", is_bold=True))
        cells.write_text(left + TABLE_WIDTH - len(total), y, total, get_style("y", is_bold=True))
        twist = describe_twist(generate_floor(run.seed, floor_index))
        cells.write_text(left + 2, y + 1, twist, get_style("l"))
    return cells
