"""Commands that replay the human's best explored route."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

from tuirl.environments.dungeon.dungeon import ENTRANCE
from tuirl.environments.dungeon.signs import generate_signs
from tuirl.gameplay.commands import Command, MenuOption, MenuRequest
from tuirl.gameplay.race import EpisodeRunner
from tuirl.games.dungeon.controllers.floor_plan import DungeonMap
from tuirl.games.dungeon.controllers.routes import plan_best_route


class RouteFollower(Protocol):
    human_runner: EpisodeRunner

    @property
    def explored_map(self) -> DungeonMap: ...

    @property
    def remaining_life_count(self) -> int: ...


def get_next_door(follower: RouteFollower, goal_room: int | None) -> int | None:
    """Return the next door toward `goal_room`, or None on arrival or if no explored route
    remains.
    """
    return plan_best_route(follower.explored_map, follower.human_runner.state, goal_room).door


def can_reach_room(follower: RouteFollower, goal_room: int | None) -> bool:
    """Return whether an explored route reaches `goal_room`, starting at the entrance
    between lives.
    """
    return (
        follower.remaining_life_count > 0
        and plan_best_route(follower.explored_map, _get_start_state(follower), goal_room).door
        is not None
    )


def get_replay_commands(
    follower: RouteFollower, follow_route: Callable[[int | None], None]
) -> Iterator[Command]:
    if can_reach_room(follower, None):
        open_menu = partial(
            MenuRequest,
            "Repeat your best route",
            partial(_get_goal_options, follower, follow_route),
        )
        yield Command("r", "repeat", open_menu, "repeat your best route, up to a room")


def _get_start_state(follower: RouteFollower) -> int:
    return ENTRANCE if follower.human_runner.is_terminated else follower.human_runner.state


def _get_goal_options(
    follower: RouteFollower, follow_route: Callable[[int | None], None]
) -> list[MenuOption]:
    """Return an option for the end of the dungeon, then one per room with an untried door, deepest
    first.
    """
    explored_map, start_state = follower.explored_map, _get_start_state(follower)
    signs, gold = (
        generate_signs(explored_map.dungeon),
        plan_best_route(explored_map, start_state, None).gold,
    )
    options = [MenuOption("To the end", f"about {gold:,.0f} gold", partial(follow_route, None))]
    for room in sorted(explored_map.rooms, reverse=True):
        plan, doors = (
            plan_best_route(explored_map, start_state, room),
            explored_map.dungeon.rooms[room].doors,
        )
        untried_doors = [
            door for door in range(len(doors)) if not explored_map.get_destinations(room, door)
        ]
        if untried_doors and plan.door is not None:
            sign_text = " ".join(signs[room, untried_doors[0]]) or "no signs"
            detail = (
                f"{plan.gold:+,.0f}{', by a fork' * (plan.success_probability < 1)}; "
                f"untried: {sign_text}"
            )
            label = f"To the {explored_map.dungeon.rooms[room].name}"
            options.append(MenuOption(label, detail, partial(follow_route, room)))
    return options
