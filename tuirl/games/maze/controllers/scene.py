"""The view model that a maze view renders."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from tuirl.environments.finite.mdp import Transition
from tuirl.environments.maze.maze import GOAL, Maze
from tuirl.gameplay.policy_view import NO_PREFERRED_ACTION, PolicyView
from tuirl.games.maze.controllers.steps import StepEvent, classify_step

Side = Literal["you", "rival"]

ROUTE_ARROWS = "▲▶▼◀"
FACE_BY_EVENT = {
    StepEvent.MOVED: "o_o",
    StepEvent.SLID: "O.o",
    StepEvent.BUMPED: ">_<",
    StepEvent.MUDDY: "-_-",
    StepEvent.FELL: "x_x",
    StepEvent.PIT: "x_x",
    StepEvent.GOAL: "^_^",
}


class Sprite(NamedTuple):
    state: int
    side: Side
    name: str
    face: str = FACE_BY_EVENT[StepEvent.MOVED]

    @classmethod
    def from_steps(cls, maze: Maze, steps: Sequence[Transition], side: Side, name: str) -> Sprite:
        if not steps:
            return cls(maze.start, side, name)
        return cls(steps[-1].next_state, side, name, FACE_BY_EVENT[classify_step(maze, steps[-1])])


class Mark(NamedTuple):
    """The glyphs drawn on a cell, and their colour name."""

    glyph: str
    colour: str


HUMAN_STEP_MARK, AGENT_STEP_MARK, MISTAKE_MARK = (
    Mark("•", "you"),
    Mark("∘", "rival"),
    Mark("✗", "danger"),
)


@dataclass
class Scene:
    maze: Maze
    focus_state: int
    """The state that the camera keeps visible."""
    sprites: Sequence[Sprite] = ()
    policy_view: PolicyView | None = None
    """If not None, the agent's greedy actions and state values are drawn."""
    route: Sequence[int] = ()
    marks: Mapping[int, Mark] = field(default_factory=dict)
    cursor: int | None = None
    draft: str = ""
    """The edited cells, if there are edits that have not been applied to `maze`."""

    @property
    def cells(self) -> str:
        return self.draft or self.maze.cells


def mark_visited_states(steps: Sequence[Transition], mark: Mark) -> dict[int, Mark]:
    return {step.state: mark for step in steps}


def trace_greedy_route(maze: Maze, policy_view: PolicyView) -> list[int]:
    """Return the most likely states under the greedy policy, beginning at the start state.

    The route ends at a terminal state, a state with no preferred action, or a cycle.
    """
    next_states, policy = maze.mdp.next_state, policy_view.policy

    def rank_state(state: int) -> tuple[bool, float]:
        return maze.cells[state] == GOAL, max(
            policy_view.get_action_values(state).values(), default=0
        )

    visited: dict[int, None] = {}
    state = maze.start
    while state not in visited:
        visited[state] = None
        intended_state, *slip_states = next_states[state, policy[state].argmax()].tolist()
        # Moving into a wall in order to slip along it can be optimal.
        unvisited_states = [cell for cell in slip_states if cell not in visited]
        state = (
            max(unvisited_states, key=rank_state)
            if intended_state == state and unvisited_states and maze.slip
            else intended_state
        )
    unlearned_indices = np.flatnonzero(
        policy_view.get_best_actions(np.array([*visited])) == NO_PREFERRED_ACTION
    )
    return [*visited][: unlearned_indices[0] + 1] if unlearned_indices.size else [*visited]
