"""View models of a dungeon, which expose only what the player has observed."""

from collections.abc import Mapping
from typing import NamedTuple

from tuirl.environments.dungeon.dungeon import Dungeon
from tuirl.environments.dungeon.signs import Signs
from tuirl.environments.finite.mdp import Transition
from tuirl.games.dungeon.controllers.advice import Advice, DoorPolicyView
from tuirl.games.dungeon.controllers.floor_plan import DungeonMap, Edges
from tuirl.games.dungeon.controllers.routes import Route


class MapViewModel(NamedTuple):
    explored_map: DungeonMap
    route: Edges = frozenset()
    """The edges to highlight."""
    is_route_only: bool = False
    current_room: int | None = None
    values: Mapping[int, float] = {}
    """The agent's value estimates, by room index."""
    title: str = ""


class DoorViewModel(NamedTuple):
    coins: int
    signs: tuple[str, ...]
    destination_label: str
    """The names of the observed destinations; empty for an untried door."""
    annotation: str


class RoomViewModel(NamedTuple):
    name: str
    prop: str
    doors: list[DoorViewModel]
    map: MapViewModel


class RevealViewModel(NamedTuple):
    routes: list[MapViewModel]
    complete_map: MapViewModel
    is_flipped: bool
    """Whether to display `complete_map` at full size instead of `routes`."""


def build_room_view_model(
    view: DoorPolicyView,
    map_model: MapViewModel,
    arrival: Transition | int,
    advice: Advice | None,
    *,
    should_show_values: bool,
) -> RoomViewModel:
    """Build the current room's view model.

    `arrival` is the transition into the room, or its state.
    """
    dungeon, signs = view.dungeon, view.signs
    state = arrival.next_state if isinstance(arrival, Transition) else arrival
    room, room_index = dungeon.get_room(state), dungeon.get_room_index(state)
    doors = []
    for door_index, (door, value) in enumerate(
        zip(room.doors, view.get_door_values(state), strict=True)
    ):
        annotations = ["★"] if advice and advice.door == door_index else []
        if should_show_values and view.has_values:
            annotations.append("worth ?" if value is None else f"worth {_round_value(value):,g}")
        destination_label = _format_destination(
            dungeon,
            map_model.explored_map.get_destinations(room_index, door_index),
            is_fork=len(door.leads) > 1,
        )
        doors.append(
            DoorViewModel(
                door.coins, signs[room_index, door_index], destination_label, " ".join(annotations)
            )
        )
    is_vault_open = (
        room.locked and isinstance(arrival, Transition) and dungeon.get_room_gold(arrival) > 0
    )
    return RoomViewModel(
        room.name + (" · key in hand" if dungeon.has_key(state) else ""),
        "open vault" if is_vault_open else room.scene,
        doors,
        map_model._replace(
            current_room=room_index, values=view.get_room_values() if should_show_values else {}
        ),
    )


def build_human_view_model(explored_map: DungeonMap, state: int, signs: Signs) -> RoomViewModel:
    """Build the view model of the room of `state`, without an agent's advice or values."""
    dungeon = explored_map.dungeon
    room, room_index = dungeon.get_room(state), dungeon.get_room_index(state)
    doors = [
        DoorViewModel(
            door.coins,
            signs[room_index, door_index],
            _format_destination(
                dungeon,
                explored_map.get_destinations(room_index, door_index),
                is_fork=len(door.leads) > 1,
            ),
            "",
        )
        for door_index, door in enumerate(room.doors)
    ]
    map_model = MapViewModel(explored_map, current_room=room_index)
    return RoomViewModel(room.name, room.scene, doors, map_model)


def build_reveal_view_model(
    dungeon: Dungeon, routes: dict[str, Route], *, is_flipped: bool
) -> RevealViewModel:
    """Build the end-of-expedition view model.

    `routes` is keyed by title, with the optimal route last. Identical routes share one map.
    """
    complete_map, optimal_route = DungeonMap.create_complete(dungeon), [*routes.values()][-1]

    def build_route_model(route: Route) -> MapViewModel:
        suffix = " on average" if route.has_fork else " gold"
        suffix = ", with luck" if route.gold > optimal_route.gold + 1e-6 else suffix
        titles = [title for title, other in routes.items() if other.edges == route.edges]
        title = titles[0] if len(titles) == 1 else " = ".join(map(_shorten_title, titles))
        title = f"{title}: {route.gold:,.0f}{suffix}"
        return MapViewModel(complete_map, route.edges, is_route_only=True, title=title)

    distinct_routes = {route.edges: route for route in routes.values()}
    route_models = [*map(build_route_model, distinct_routes.values())]
    return RevealViewModel(
        route_models, MapViewModel(complete_map, title="The whole dungeon"), is_flipped
    )


def _shorten_title(title: str) -> str:
    """Return the owner in a route's `title`, such as `Moss's` for `Moss's best life`."""
    return {"Your best life": "Yours", "The best route": "the best"}.get(
        title, title.rsplit(" ", 2)[0]
    )


def _round_value(value: float) -> float:
    return round(value, 1 if abs(value) < 10 else 0)


def _format_destination(dungeon: Dungeon, destinations: list[int], *, is_fork: bool) -> str:
    names = [dungeon.rooms[room_index].name for room_index in destinations]
    if names and is_fork:
        return " or ".join([*(name.split(" ")[-1] for name in names), "?"][:2])
    return names[0] if names else ""
