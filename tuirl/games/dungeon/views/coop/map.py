"""The canvas of a co-op floor: a triangle of rooms, below a picture of the doors if it fits."""

from functools import cache
from itertools import pairwise

from rich.style import Style
from textual.geometry import Region, Size

from tuirl.environments.dungeon.coop.floor import (
    GATE,
    MAX_DEPTH,
    ROOM_COUNT,
    ROOM_DEPTHS,
    get_column,
    get_next_room,
)
from tuirl.environments.dungeon.generator import PLAIN_SCENES, TRAP_SCENES
from tuirl.games.dungeon.controllers.coop.remarks import format_room_gold
from tuirl.games.dungeon.controllers.coop.scene import CoopScene
from tuirl.games.dungeon.views import art
from tuirl.ui.widgets.canvas import CellGrid

PLAYER_GLYPH, COMPANION_GLYPH = "@", "&"
ROCK_COLOUR, FOG_COLOUR, ROOM_COLOUR = "#14121b", "#1d1a27", "#302c3f"
DOOR_ROOM_COLOUR, INTENT_ROOM_COLOUR, SHARED_ROOM_COLOUR = "#4d4668", "#1d4a52", "#3c5f78"
GOLD_COLOURS = {"coins": "y", "hoard": "y", "key": "o", "vault": "o", "trap": "r", "unopened": "c"}
"""By room kind, a key of `art.PALETTE`."""
MIN_COLUMN_SPACING, MIN_ROW_SPACING = 6, 3
MIN_BOXED_COLUMN_SPACING, MIN_BOXED_ROW_SPACING = 10, 4
MAX_COLUMN_SPACING, MAX_ROW_SPACING = 20, 6


@cache
def get_style(colour: str, background: str = ROCK_COLOUR, *, is_bold: bool = False) -> Style:
    """Return the style for `colour`, a key of `art.PALETTE`."""
    return Style(color=art.PALETTE[colour], bgcolor=background, bold=is_bold)


class FloorLayout:
    def __init__(self, scene: CoopScene, size: Size) -> None:
        self.scene, self.party = scene, scene.run.party
        width = max(size.width, MIN_COLUMN_SPACING * (MAX_DEPTH + 1))
        height = max(size.height, MIN_ROW_SPACING * MAX_DEPTH)
        self.cells = CellGrid(width, height, " ", get_style("d"))
        self.column_spacing = min(MAX_COLUMN_SPACING, width // (MAX_DEPTH + 1) // 2 * 2)
        is_wide = self.column_spacing >= MIN_BOXED_COLUMN_SPACING
        spare_height = height - MAX_DEPTH * (MIN_BOXED_ROW_SPACING if is_wide else MIN_ROW_SPACING)
        art_scale = max(0, min(2, (spare_height - 2) // art.SCENE_HEIGHT, width // art.SCENE_WIDTH))
        self.art_height = art_scale * art.SCENE_HEIGHT
        map_height = height - self.art_height
        self.row_spacing = min(MAX_ROW_SPACING, map_height // MAX_DEPTH)
        self.is_boxed = is_wide and self.row_spacing >= MIN_BOXED_ROW_SPACING
        self.top = self.art_height + (map_height - self.row_spacing * MAX_DEPTH + 1) // 2
        self.door_regions: list[Region] = []
        """The clickable regions of the doors: left, right, and again for the picture."""
        self.companion_region = Region()

        if art_scale:
            self._draw_picture(art_scale)
        self._draw_doors()
        self.cells.write_text(*self.get_region(GATE).offset, "╭─╮", get_style("g"))
        for room in range(1, ROOM_COUNT):
            self._draw_room(room)
        if not scene.run.is_floor_over:
            self._draw_members()
            self.door_regions += map(self.get_region, scene.door_rooms)
        self.scroll_x = self.scroll_y = 0
        if size.width < width or size.height < height:
            self._crop_around_player(size)
        elif not scene.run.is_floor_over:
            self._draw_supplies()

    def get_region(self, room: int) -> Region:
        """Return the cells of `room`. The gate has one row, which it shares with its doors."""
        depth, room_width = ROOM_DEPTHS[room], self.column_spacing - 1
        centre = self.cells.width // 2 + (2 * get_column(room) - depth) * self.column_spacing // 2
        if room == GATE:
            return Region(centre - 1, self.top, 3, 1)
        room_height = self.row_spacing - 1 if self.is_boxed else 2
        y = self.top + (depth - 1) * self.row_spacing + 1
        return Region(centre - room_width // 2, y, room_width, room_height)

    def _draw_picture(self, scale: int) -> None:
        scene, room = self.scene, int(self.party["player_room"])
        kind = scene.rooms[room].kind
        props = {
            "trap": TRAP_SCENES[room % len(TRAP_SCENES)],
            "vault": "open vault" if self.party["has_key"] else "vault",
            "hoard": "hoard",
            "key": "key",
        }
        prop = "gate" if room == GATE else props.get(kind, PLAIN_SCENES[room % len(PLAIN_SCENES)])
        door_rooms = [scene.rooms[door_room] for door_room in scene.door_rooms]
        doors = tuple(
            art.DoorAppearance(
                door_room.gold * (door_room.kind in ("coins", "hoard")),
                door_room.kind != "unopened",
                door_room.signs,
            )
            for door_room in door_rooms
        )
        if scene.run.is_floor_over:
            prop, doors = "barrels", ()
        width = self.cells.width
        picture = art.draw_scene(prop, doors, width, scale)
        self.cells.rows[: self.art_height] = [[*row] for row in picture.rows]
        self.door_regions += [
            Region(door * (width // 2), 0, width // 2, self.art_height)
            for door in range(len(doors))
        ]

    def _write_door(self, room: int, door: int, glyph: str, style: Style, inset: int = 0) -> None:
        region = self.get_region(room)
        offset = max(2, self.column_spacing // 4) + (room == GATE) - inset
        y = region.y if room == GATE else region.bottom
        self.cells.write_text(
            region.x + region.width // 2 + (2 * door - 1) * offset, y, glyph, style
        )

    def _draw_doors(self) -> None:
        for room in range(ROOM_DEPTHS.index(MAX_DEPTH)):
            for door in (0, 1):
                self._write_door(room, door, "╱╲"[door], get_style("d"))
        if self.scene.run.is_floor_over:
            return
        for door in (0, 1):
            self._write_door(
                self.party["player_room"], door, "↙↘"[door], get_style("w", is_bold=True)
            )
        route = (int(self.party["companion_room"]), *self.scene.companion_route)
        for room, next_room in pairwise(route):
            door = next_room - get_next_room(room, 0)
            style = get_style("c", is_bold=room == route[0])
            self._write_door(room, door, "⇙⇘"[door], style, int(room == self.party["player_room"]))

    def _get_background(self, room: int) -> str:
        scene = self.scene
        is_intent = room in scene.companion_route[:1]
        if room in scene.door_rooms and not scene.run.is_floor_over:
            return SHARED_ROOM_COLOUR if is_intent else DOOR_ROOM_COLOUR
        if is_intent:
            return INTENT_ROOM_COLOUR
        return FOG_COLOUR if scene.rooms[room].kind == "hidden" else ROOM_COLOUR

    def _draw_room(self, room: int) -> None:
        model, region, background = (
            self.scene.rooms[room],
            self.get_region(room),
            self._get_background(room),
        )
        is_hidden, inner_width = model.kind == "hidden", region.width - 2
        rows = [("░" if is_hidden else " ") * region.width] * region.height
        if self.is_boxed and not is_hidden:
            horizontal, vertical = "╌╎" if model.kind == "unopened" else "─│"
            rows = [
                f"╭{horizontal * inner_width}╮",
                *[f"{vertical}{' ' * inner_width}{vertical}"] * (region.height - 2),
                f"╰{horizontal * inner_width}╯",
            ]
        for y, row in enumerate(rows, region.y):
            self.cells.write_text(
                region.x, y, row, get_style("d" if is_hidden else "g", background)
            )
        centre, sign_spacing = region.x + region.width // 2, 1 + self.is_boxed
        x = centre - (len(model.signs) - 1) * sign_spacing // 2
        for index, sign in enumerate(model.signs):
            sprite = art.SIGN_SPRITES[sign]
            style = get_style(sprite.colour, background, is_bold=model.kind == "unopened")
            glyph = sprite.glyphs[0].center(2 * sign_spacing - 1)
            self.cells.write_centered(region.y, glyph, style, x + index * sign_spacing)
        style = get_style(
            GOLD_COLOURS.get(model.kind, "g"), background, is_bold=model.kind != "unopened"
        )
        label = format_room_gold(model) + "!" * model.is_false_omen
        self.cells.write_centered(region.y + region.height // 2, label, style, centre)

    def _draw_members(self) -> None:
        members = (PLAYER_GLYPH, "w"), (COMPANION_GLYPH, "c")
        rooms = self.party["player_room"], self.party["companion_room"]
        for (glyph, colour), room in zip(members, rooms, strict=True):
            region = self.get_region(room)
            inset = int(self.is_boxed and room != GATE)
            x = region.x + inset if glyph == PLAYER_GLYPH else region.right - 1 - inset
            style = get_style(colour, is_bold=True) + Style(reverse=True)
            self.cells.write_text(x, region.y + inset * (region.height // 2), glyph, style)
        self.companion_region = self.get_region(rooms[1])

    def _list_supplies(self) -> tuple[str, str, list[str]]:
        """Return the glyphs of the lives and of the orders, and the labels of the items."""
        party, is_ordered = self.party, self.scene.is_ordered
        items = ["key in hand"] * party["has_key"]
        items += [f"{tool} ×{count}" for tool, count in self.scene.run.tools.items() if count]
        return "♥" * party["lives"], "▲" * (party["orders"] - is_ordered) + "△" * is_ordered, items

    def _draw_supplies(self) -> None:
        """Draw the supplies in the empty corners beside the gate."""
        lives, orders, items = self._list_supplies()
        supplies = ("Lives ", lives, "r"), ("Orders", orders or "none", "c")
        for y, (label, glyphs, colour) in enumerate(supplies, self.top):
            self.cells.write_text(1, y, label, get_style("l"))
            self.cells.write_text(2 + len(label), y, glyphs, get_style(colour, is_bold=True))
        for y, item in enumerate(items, self.top):
            x = self.cells.width - len(item) - 1
            self.cells.write_text(x, y, item, get_style("o", is_bold=True))

    def _crop_around_player(self, size: Size) -> None:
        """Crop `cells` to `size`, whose first row then holds the supplies."""
        cells, region = self.cells, self.get_region(self.party["player_room"])
        height = size.height - 1
        x = max(0, min(region.x + region.width // 2 - size.width // 2, cells.width - size.width))
        y = max(0, min(region.y - height // 4, cells.height - height))
        status = CellGrid(size.width, 1, " ", get_style("l"))
        if not self.scene.run.is_floor_over:
            lives, orders, items = self._list_supplies()
            status.write_text(0, 0, " ".join(["", lives, orders, *items]), get_style("l"))
        cells.rows = [
            *status.rows,
            *(row[x : x + size.width] for row in cells.rows[y : y + height]),
        ]
        self.scroll_x, self.scroll_y = x, y - 1
