"""Watch mode: the agent trains while a heat map displays its state values."""

from collections.abc import Iterator
from functools import partial
from typing import cast

from numpy.random import Generator

from tuirl.environments.maze.maze import DIRECTIONS, Maze
from tuirl.gameplay.commands import Command
from tuirl.gameplay.policy_view import PolicyView
from tuirl.gameplay.session import Session
from tuirl.gameplay.watch import MdpWatchController
from tuirl.games.maze.controllers import levels
from tuirl.games.maze.controllers.scene import Scene, Sprite, trace_greedy_route
from tuirl.games.maze.controllers.steps import compute_step_limit


class MazeWatchController(MdpWatchController):
    view = "games.maze.views.watch:WatchView"

    def __init__(self, session: Session, rng: Generator) -> None:
        super().__init__(session, rng)
        self.cursor: int | None = None
        self.warning: str | None = None
        """The evaluator's warning, for example that the optimal policy never terminates at this
        discount.
        """
        self.jobs.submit_background(
            lambda: self.agent.evaluator.get_warning(), partial(setattr, self, "warning")
        )

    @property
    def maze(self) -> Maze:
        return cast(Maze, self.environment)

    def reset(self) -> None:
        super().reset()
        self.max_steps = compute_step_limit(self.maze)

    def handle_direction(self, direction: str) -> None:
        if self.cursor is None:
            self.cursor = self.state
        else:
            self.cursor = self.maze.get_adjacent_state(self.cursor, DIRECTIONS.index(direction))

    def select_cell(self, state: int, *, is_drag: bool, is_erasing: bool) -> None:
        self.cursor = None if is_erasing else state

    def get_commands(self) -> Iterator[Command]:
        if self.cursor is not None and self.name == MazeWatchController.name:
            yield Command("enter", "follow", partial(setattr, self, "cursor", None), "follow it")
        yield from super().get_commands()
        yield levels.create_maze_menu_command(self)

    def build_scene(self) -> Scene:
        maze, policy_view = self.maze, PolicyView(self.learner)
        steps = (
            self.test_runner.steps
            if self.is_testing
            else [self.last_transition]
            if self.last_transition
            else []
        )
        sprite = Sprite.from_steps(maze, steps, "rival", self.agent_name)._replace(state=self.state)
        focus_state = self.state if self.cursor is None else self.cursor
        visible_policy = policy_view if self.should_show_values else None
        return Scene(
            maze,
            focus_state,
            [sprite],
            visible_policy,
            trace_greedy_route(maze, policy_view),
            cursor=self.cursor,
        )
