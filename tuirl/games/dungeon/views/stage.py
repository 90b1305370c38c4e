"""Canvas layout: a room above the map, or the route maps at the end of an expedition."""

from textual.geometry import Region, Size

from tuirl.games.dungeon.controllers.view_models import (
    DoorViewModel,
    MapViewModel,
    RevealViewModel,
    RoomViewModel,
)
from tuirl.games.dungeon.views import art
from tuirl.games.dungeon.views.map import (
    FAINT_STYLE,
    KEY_STYLE,
    PLAIN_STYLE,
    VALUE_STYLE,
    compute_map_height,
    compute_room_coordinates,
    draw_map,
)
from tuirl.ui.widgets.canvas import CellGrid

CAPTION_ROW_COUNT = 4
"""Text rows around a room: one for its name and three below the doors."""
MAX_LANE_SPACING = 5
TITLE_STYLE = f"bold {PLAIN_STYLE}"


class DungeonLayout:
    def __init__(self, model: RoomViewModel | RevealViewModel, size: Size) -> None:
        self.width, self.height = size
        self.cells = CellGrid(self.width, 0)
        self.door_regions: list[Region] = []
        self.room_regions: dict[int, Region] = {}
        """The clickable map region of each room, by room index."""
        if self.width < 2 * art.DOOR_WIDTH or self.height <= art.SCENE_HEIGHT + CAPTION_ROW_COUNT:
            return
        if isinstance(model, RevealViewModel):
            self._draw_reveal(model)
        else:
            self._draw_room(model)

    def _draw_room(self, model: RoomViewModel) -> None:
        dungeon, width, available_height = (
            model.map.explored_map.dungeon,
            self.width,
            self.height - CAPTION_ROW_COUNT,
        )
        scale = max(
            1,
            min(
                width // art.SCENE_WIDTH,
                (available_height - compute_map_height(dungeon, 3)) // art.SCENE_HEIGHT,
            ),
        )
        appearances = tuple(
            art.DoorAppearance(door.coins, bool(door.destination_label), door.signs)
            for door in model.doors
        )
        scene_rows = art.draw_scene(model.prop, appearances, width, scale).rows
        scene_rows = scene_rows[-max(1, available_height - compute_map_height(dungeon, 1)) :]
        title, captions = CellGrid(width, 1), CellGrid(width, CAPTION_ROW_COUNT - 1)
        title.write_centered(0, model.name, TITLE_STYLE)
        keys = ("← 1", "2 →") if len(appearances) == 2 else ("→",) * len(appearances)
        centres = art.compute_door_centres(len(appearances), width, scale)
        for door, key, centre in zip(model.doors, keys, centres, strict=True):
            door_width = width // len(appearances)
            region = Region(
                0 if centre < width // 2 else width - door_width,
                0,
                door_width,
                len(scene_rows) + CAPTION_ROW_COUNT,
            )
            _draw_door_caption(captions, door, key, centre, region)
            self.door_regions.append(region)
        self.cells.rows += [*title.rows, *scene_rows, *captions.rows]
        self._draw_maps([model.map], available_height - len(scene_rows))

    def _draw_reveal(self, model: RevealViewModel) -> None:
        complete_map, routes, dungeon = (
            model.complete_map,
            model.routes,
            model.complete_map.explored_map.dungeon,
        )
        max_map_count = max(1, self.height // (compute_map_height(dungeon, 1) + 1))
        if model.is_flipped:
            self._draw_maps([*routes[max_map_count:], complete_map], self.height)
        elif self.height // (compute_map_height(dungeon, 2) + 1) > len(routes):
            self._draw_maps([complete_map, *routes], self.height)
        else:
            self._draw_maps(routes[:max_map_count], self.height)

    def _draw_maps(self, models: list[MapViewModel], height: int) -> None:
        """Draw each of `models` at the largest lane spacing that fits an equal part of `height`."""
        width, height_per_map, rows = self.width, height // len(models), self.cells.rows
        for model in models:
            dungeon, available_height = (
                model.explored_map.dungeon,
                height_per_map - bool(model.title),
            )
            spacings = range(MAX_LANE_SPACING, 1, -1)
            lane_spacing = next(
                (
                    spacing
                    for spacing in spacings
                    if compute_map_height(dungeon, spacing) <= available_height
                ),
                1,
            )
            title = CellGrid(width, bool(model.title), "─", FAINT_STYLE)
            title.write_text(1, 0, f" {model.title} ", TITLE_STYLE)
            margin = available_height - compute_map_height(dungeon, lane_spacing)
            rows += CellGrid(width, margin // 2).rows + title.rows
            for room_index, (x, y) in enumerate(
                compute_room_coordinates(dungeon, width, lane_spacing)
            ):
                self.room_regions[room_index] = Region(x - 2, len(rows) + y, 5, 1)
            rows += (
                draw_map(model, width, lane_spacing).rows
                + CellGrid(width, margin - margin // 2).rows
            )


def _draw_door_caption(
    cells: CellGrid, door: DoorViewModel, key: str, centre: int, region: Region
) -> None:
    def write_line(y: int, text: str, style: str) -> int:
        text = text if len(text) < region.width else text[: region.width - 2] + "…"
        x = max(region.x + (region.x > 0), min(centre - len(text) // 2, region.right - len(text)))
        cells.write_text(x, y, text, style)
        return x

    write_line(0, " ".join(door.signs), f"italic {PLAIN_STYLE}")
    x = write_line(
        1,
        f"{key} {door.destination_label or 'untried'}",
        PLAIN_STYLE if door.destination_label else FAINT_STYLE,
    )
    cells.write_text(x, 1, key, KEY_STYLE)
    write_line(2, door.annotation, VALUE_STYLE)
