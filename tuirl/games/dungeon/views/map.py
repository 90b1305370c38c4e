"""Map rendering: rooms from left to right by depth, with edges drawn in braille dots."""

from functools import lru_cache

from tuirl.environments.dungeon.dungeon import Dungeon
from tuirl.games.dungeon.controllers.floor_plan import DungeonMap, Edges
from tuirl.games.dungeon.controllers.view_models import MapViewModel
from tuirl.plotting.braille import BRAILLE_BASE, BRAILLE_DOT_BITS
from tuirl.ui.widgets.canvas import CellGrid

UNTRIED_MARKER = "○"
MIN_LABELLED_SPACING, MAX_SPACING = 5, 16
"""Column spacing between rooms. Below `MIN_LABELLED_SPACING`, a room label is one character."""
BRAILLE_BITS = BRAILLE_DOT_BITS.tolist()
PLAIN_STYLE, FAINT_STYLE, FOG_STYLE = "$foreground", "$foreground 65%", "$foreground 35%"
GOLD_STYLE, TRAP_STYLE, VALUE_STYLE = "bold $text-warning", "bold $text-error", "$text-success"
ROUTE_STYLE, CURRENT_ROOM_STYLE, KEY_STYLE = (
    "bold $text-primary",
    "bold reverse $foreground",
    "bold $text-accent",
)

RoomCoordinates = tuple[tuple[int, int], ...]
"""The (column, row) of each room."""


def count_lanes(dungeon: Dungeon) -> int:
    return max(room.lane for room in dungeon.rooms) + 1


def compute_map_height(dungeon: Dungeon, lane_spacing: int) -> int:
    """Return the map height for `lane_spacing` rows per lane.

    A spacing of 3 or more adds a value row.
    """
    return (count_lanes(dungeon) - 1) * lane_spacing + 1 + (lane_spacing > 2)


def compute_room_coordinates(dungeon: Dungeon, width: int, lane_spacing: int) -> RoomCoordinates:
    spacing = _compute_column_spacing(dungeon, width)
    left = (width - spacing * max(dungeon.depths) - 1) // 2
    return tuple(
        (left + spacing * depth, lane_spacing * room.lane)
        for room, depth in zip(dungeon.rooms, dungeon.depths, strict=True)
    )


def draw_map(model: MapViewModel, width: int, lane_spacing: int) -> CellGrid:
    explored_map, dungeon = model.explored_map, model.explored_map.dungeon
    coordinates, spacing = (
        compute_room_coordinates(dungeon, width, lane_spacing),
        _compute_column_spacing(dungeon, width),
    )
    cells = CellGrid(width, compute_map_height(dungeon, lane_spacing))
    if explored_map.has_unopened_doors:
        for y in range(0, cells.height, lane_spacing):
            for x in {x for x, _ in coordinates[1:]}:
                cells.write_text(x, y, "░", FOG_STYLE)
    for x, y, cell in _rasterize_edges(
        coordinates, model.route if model.is_route_only else explored_map.edges, model.route
    ):
        if 0 <= x < width:
            cells.rows[y][x] = cell
    for room_index in sorted(explored_map.rooms):
        x, y = coordinates[room_index]
        label, style = (
            ("@", CURRENT_ROOM_STYLE)
            if room_index == model.current_room
            else _get_room_label(explored_map, room_index)
        )
        untried_marker = UNTRIED_MARKER * (
            explored_map.count_unopened_doors(room_index) > 0 and room_index != model.current_room
        )
        if spacing < MIN_LABELLED_SPACING:
            label = "" if untried_marker else label[:1]
        x = min(x - (len(label + untried_marker) - 1) // 2, width - len(label + untried_marker))
        cells.write_text(x, y, label, style)
        cells.write_text(x + len(label), y, untried_marker, f"bold {PLAIN_STYLE}")
        if lane_spacing > 2 and room_index in model.values:
            cells.write_centered(
                y + 1, f"{model.values[room_index]:.0f}", VALUE_STYLE, coordinates[room_index][0]
            )
    if lane_spacing > 1 and not model.is_route_only:
        _draw_edge_labels(cells, coordinates, model)
    return cells


def _compute_column_spacing(dungeon: Dungeon, width: int) -> int:
    max_depth = max(dungeon.depths)
    padded_spacing = max(MIN_LABELLED_SPACING, (width - 6) // max_depth)
    return max(1, min(MAX_SPACING, (width - 2) // max_depth, padded_spacing))


def _get_room_label(explored_map: DungeonMap, room_index: int) -> tuple[str, str]:
    room = explored_map.dungeon.rooms[room_index]
    if room.locked:
        return f"▣{room.gold if room_index in explored_map.unlocked_rooms else '?'}", GOLD_STYLE
    if room.gold:
        return f"{room.gold:+}", GOLD_STYLE if room.gold > 0 else TRAP_STYLE
    if room.key:
        return "key", GOLD_STYLE
    return "" if explored_map.count_unopened_doors(room_index) else "●", FAINT_STYLE


@lru_cache(maxsize=16)
def _rasterize_edges(
    coordinates: RoomCoordinates, edges: Edges, highlighted_edges: Edges
) -> list[tuple[int, int, tuple[str, str]]]:
    bits: dict[tuple[int, int], int] = {}
    highlighted_cells = set()
    for edge in edges:
        (x, y), (end_x, end_y) = coordinates[edge.room], coordinates[edge.destination]
        dx, dy = 2 * (end_x - x), 4 * (end_y - y)
        length = max(dx, abs(dy))
        for step in range(length + 1):
            dot_x = 2 * x + int(1 + dx * step / length)
            dot_y = 4 * y + 1 + round(dy * step / length)
            for y_offset in range(1 + (edge in highlighted_edges)):
                cell = dot_x // 2, (dot_y + y_offset) // 4
                bits[cell] = bits.get(cell, 0) | BRAILLE_BITS[(dot_y + y_offset) % 4][dot_x % 2]
                if edge in highlighted_edges:
                    highlighted_cells.add(cell)
    return [
        (
            x,
            y,
            (chr(BRAILLE_BASE + dots), ROUTE_STYLE if (x, y) in highlighted_cells else FAINT_STYLE),
        )
        for (x, y), dots in bits.items()
    ]


def _draw_edge_labels(cells: CellGrid, coordinates: RoomCoordinates, model: MapViewModel) -> None:
    """Label the current room's explored edges with door numbers, and other forks with "?"."""
    labels: dict[tuple[int, int], str] = {}
    for room, door, destination in sorted(model.explored_map.edges):
        doors = model.explored_map.dungeon.rooms[room].doors
        if room == model.current_room and len(doors) > 1:
            labels[room, destination] = labels.get((room, destination), "") + str(door + 1)
        elif len(doors[door].leads) > 1 and coordinates[room][1] != coordinates[destination][1]:
            labels[room, destination] = "?"
    # Edges cross at their midpoints, so put the label nearer the source if space allows.
    for (room, destination), label in sorted(labels.items(), key=lambda item: item[1] != "?"):
        (x, y), (end_x, end_y) = coordinates[room], coordinates[destination]
        fraction = 0.4 if end_x - x < 10 else 0.33
        row, column = y + round((end_y - y) * fraction), x + round((end_x - x) * fraction)
        for label_x in range(column, min(end_x, cells.width)):
            # A label must not overwrite a gold amount or an untried-door marker.
            if cells.rows[row][label_x][1] in (ROUTE_STYLE, FAINT_STYLE, ""):
                cells.write_text(label_x, row, label, PLAIN_STYLE if label == "?" else KEY_STYLE)
                break
