"""Draws a dungeon's room, or a co-op floor, outside a game."""

from textual.geometry import Size

from tuirl.games.dungeon.controllers.coop.scene import CoopScene
from tuirl.games.dungeon.controllers.view_models import RoomViewModel
from tuirl.games.dungeon.views import art
from tuirl.games.dungeon.views.coop.map import FloorLayout
from tuirl.games.dungeon.views.stage import DungeonLayout
from tuirl.ui.widgets.canvas import StyledLine


def render_preview(model: RoomViewModel, size: Size, _is_plain: bool) -> list[StyledLine]:
    """Draw the room above its map, or alone if `size` is too small for both."""
    if lines := DungeonLayout(model, size).cells.to_lines():
        return lines
    doors = tuple(
        art.DoorAppearance(door.coins, bool(door.destination_label), door.signs)
        for door in model.doors
    )
    scene = art.draw_scene(model.prop, doors, max(size.width, 2 * art.DOOR_WIDTH), 1)
    return [*([] for _ in range((size.height - scene.height) // 2)), *scene.to_lines()]


def render_coop_preview(scene: CoopScene, size: Size, _is_plain: bool) -> list[StyledLine]:
    return FloorLayout(scene, size).cells.to_lines()
