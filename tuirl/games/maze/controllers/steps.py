"""Classify and describe transitions in a maze."""

from collections.abc import Sequence
from enum import Enum

from tuirl.environments.finite.mdp import Transition
from tuirl.environments.maze.maze import (
    CLIFF,
    DIRECTIONS,
    FLOOR,
    GOAL,
    OBSTACLE,
    OUTCOME_DIRECTIONS,
    PIT,
    START,
    Maze,
)


class StepEvent(Enum):
    """The most significant event of a transition. The value is its display text."""

    MOVED = ""
    SLID = "slid"
    BUMPED = "hit a wall"
    MUDDY = "into mud"
    FELL = "off a cliff"
    PIT = "into a pit"
    GOAL = "to the goal"


EVENT_BY_CELL = {
    OBSTACLE: StepEvent.MUDDY,
    CLIFF: StepEvent.FELL,
    PIT: StepEvent.PIT,
    GOAL: StepEvent.GOAL,
}


def classify_step(maze: Maze, step: Transition) -> StepEvent:
    if step.terminated:
        return EVENT_BY_CELL[maze.cells[step.next_state]]
    landing_state = maze.destinations[step.state, OUTCOME_DIRECTIONS[step.action, step.outcome]]
    if landing_state == step.state:
        return StepEvent.BUMPED
    return EVENT_BY_CELL.get(
        maze.cells[landing_state], StepEvent.SLID if step.outcome else StepEvent.MOVED
    )


def describe_step(maze: Maze, step: Transition, verb: str) -> str:
    """Return a description of `step`, such as `pressed up, slid left`."""
    intended_direction, step_event = DIRECTIONS[step.action], classify_step(maze, step)
    if step.terminated and maze.exits:
        return f"took the exit, for {step.reward:+g}"
    if step.outcome:
        movement = (
            f"{verb} {intended_direction}, slid "
            f"{DIRECTIONS[OUTCOME_DIRECTIONS[step.action, step.outcome]]}"
        )
        suffix = {StepEvent.SLID: "", StepEvent.BUMPED: "into a wall"}.get(
            step_event, step_event.value
        )
    elif step_event is StepEvent.BUMPED:
        movement, suffix = f"{verb} {intended_direction},", step_event.value
    else:
        movement, suffix = f"went {intended_direction}", step_event.value
    if maze.wind and maze.wind[step.state % maze.width] and step_event is StepEvent.MOVED:
        suffix = "in the wind"
    return f"{movement} {suffix}".rstrip()


def has_reached_goal(maze: Maze, steps: Sequence[Transition]) -> bool:
    return bool(steps) and steps[-1].terminated and maze.cells[steps[-1].next_state] == GOAL


def trace_corridor(maze: Maze, state: int, action: int) -> dict[int, int]:
    """Return the action for each state from `state` up to the next junction, starting with
    `action`.
    """
    action_by_state = {state: action}
    while (
        next_state := int(maze.destinations[state, action_by_state[state]])
    ) not in action_by_state:
        exit_actions = [
            direction
            for direction, neighbour in enumerate(maze.destinations[next_state])
            if neighbour not in (next_state, state)
        ]
        is_plain_floor = [
            maze.cells[cell_index] in (FLOOR, START)
            for cell_index in (next_state, *maze.destinations[next_state, exit_actions])
        ]
        if (
            len(exit_actions) != 1
            or not is_plain_floor[0]
            or not (is_plain_floor[1] or GOAL in maze.grid[maze.destinations[next_state]])
        ):
            break
        state, action_by_state[next_state] = next_state, exit_actions[0]
    return action_by_state


def compute_step_limit(maze: Maze) -> int:
    """Return the step count at which an agent's episode in `maze` is truncated."""
    return max(60, round(3 * min(maze.route_cost, len(maze.cells))))


def compute_demonstration_margin(maze: Maze) -> float:
    """Return the margin by which rarely visited actions are valued below a demonstrated action."""
    return 5 * abs(maze.step) or abs(maze.goal) / 5
