"""Sabotage mode: edit a maze while an agent trains in it.

The original maze and agent are not modified.
"""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from tuirl.agents.agent import Agent
from tuirl.agents.serialization.migrations import MAZE_DIRECTORY_NAME
from tuirl.environments.maze.maze import CLIFF, FLOOR, GOAL, OBSTACLE, PIT, START, WALL, MazeError
from tuirl.environments.maze.parser.reader import format_maze
from tuirl.errors import TuirlError, UsageError
from tuirl.fileio.atomic_write import write_atomically
from tuirl.fileio.filesystem import path_exists, wrap_os_errors
from tuirl.gameplay.commands import Command
from tuirl.gameplay.policy_view import NO_PREFERRED_ACTION, PolicyView
from tuirl.gameplay.scratch import ScratchKey, open_scratch
from tuirl.gameplay.session import Session
from tuirl.games.maze.controllers.draft import MazeDraft
from tuirl.games.maze.controllers.scene import ROUTE_ARROWS, Mark, Scene
from tuirl.games.maze.controllers.watch import MazeWatchController
from tuirl.repository import names

BRUSHES = {WALL: "wall", OBSTACLE: "mud", GOAL: "goal", START: "start", PIT: "pit", CLIFF: "cliff"}
"""The paintable cell types, in the order of their number keys, starting at 1."""


class SabotageController(MazeWatchController):
    name, title = "sabotage", "Sabotage"
    description = "Move the goal or block its way, and see it find another."
    view = "games.maze.views.watch:SabotageView"

    def __init__(self, session: Session, rng: Generator) -> None:
        super().__init__(session, rng)
        maze = self.maze
        self.cursor: int = maze.height // 2 * maze.width + maze.width // 2
        self.is_inspecting = self.should_show_values = False
        # At this speed, learning a new route takes a few seconds.
        speed = 5_000 if len(maze.cells) <= 150 else 100_000 if len(maze.cells) <= 1_500 else None
        self.steps_per_second = 8 if self.learner.is_planner or not self.can_train else speed
        self.drafts = [MazeDraft.from_maze(maze)]
        """The undo stack. The current draft is last."""
        self.brush = self._drag_cell = WALL
        self.rejection_message = ""
        self.path: Path | None = None
        """The file in which the edited maze is saved."""
        self._is_building = False

    def handle_direction(self, direction: str) -> None:
        self.rejection_message = ""
        super().handle_direction(direction)

    def select_cell(self, state: int, *, is_drag: bool, is_erasing: bool) -> None:
        """Paint or erase `state`. A drag repeats the operation with which it began."""
        self.cursor = state
        if not is_drag:
            self._drag_cell = FLOOR if is_erasing else self._get_toggled_cell()
        self._apply_edit(lambda draft: draft.set_cell(state, self._drag_cell))

    def get_commands(self) -> Iterator[Command]:
        for number, (cell, label) in enumerate(BRUSHES.items(), 1):
            yield Command(str(number), "", partial(self._paint_cell, cell), f"paint: {label}")
        yield Command("enter", "paint", partial(self._paint_cell, self.brush), "use the same brush")
        yield Command("left_square_bracket", "", partial(self._adjust_slip, -1), "less slip", "[")
        yield Command("right_square_bracket", "", partial(self._adjust_slip, 1), "more slip", "]")
        if len(self.drafts) > 1:
            yield Command("u", "undo", self._undo_edit, "undo the last edit")
        yield from super().get_commands()

    def build_scene(self) -> Scene:
        """Return the scene. While values are hidden, only the greedy route has arrows."""
        scene = replace(super().build_scene(), draft=self.drafts[-1].cells)
        if not self.should_show_values:
            actions = PolicyView(self.learner).get_best_actions(np.array(scene.route)).tolist()
            scene.marks = {
                state: Mark(ROUTE_ARROWS[action], "rival")
                for state, action in zip(scene.route, actions, strict=True)
                if action != NO_PREFERRED_ACTION and scene.cells[state] not in (WALL, GOAL, PIT)
            }
        return scene

    def _paint_cell(self, brush: str) -> None:
        self.brush = brush
        self._apply_edit(lambda draft: draft.set_cell(self.cursor, self._get_toggled_cell()))

    def _adjust_slip(self, increment_count: int) -> None:
        self._apply_edit(lambda draft: draft.adjust_slip(increment_count))

    def _get_toggled_cell(self) -> str:
        is_already_painted = self.drafts[-1].cells[
            self.cursor
        ] == self.brush and self.brush not in (GOAL, START)
        return FLOOR if is_already_painted else self.brush

    def _undo_edit(self) -> None:
        self.drafts.pop()
        self.rejection_message = ""
        self._schedule_rebuild()

    def _apply_edit(self, edit: Callable[[MazeDraft], MazeDraft]) -> None:
        self.rejection_message = ""
        try:
            if (draft := edit(self.drafts[-1])) != self.drafts[-1]:
                self.drafts.append(draft)
                self._schedule_rebuild()
        except UsageError as error:
            self.rejection_message = f"No: {error}."

    def _schedule_rebuild(self) -> None:
        if not self._is_building and self.drafts[-1] != MazeDraft.from_maze(self.maze):
            self._is_building = True
            self.stop_trainer()
            self.jobs.submit_learning(
                partial(self._transfer_agent, self.drafts[-1]), self._install_agent
            )

    def _transfer_agent(self, draft: MazeDraft) -> tuple[Session, Agent] | None:
        """Build and save the maze of `draft`, and return a session and a copy of the agent for it.

        Return None if the maze is invalid. This runs on the worker thread.
        """
        previous_maze, path = self.maze, self.path or self._find_unused_path()
        try:
            maze = draft.build_maze(previous_maze, path.name)
        except MazeError:
            return None
        # A longer route needs a higher gamma, or the optimal policy would never terminate.
        should_raise_gamma = previous_maze.gamma <= self.agent.settings["gamma"] < maze.gamma
        agent = self.agent.copy(maze, **({"gamma": maze.gamma} if should_raise_gamma else {}))
        session = self.session if self.path else self._open_edited_scratch(agent)
        if session is not self.session:
            self.session.close()
        self.path = path
        try:
            with wrap_os_errors(f"write {path}"):
                path.parent.mkdir(parents=True, exist_ok=True)
            with write_atomically(path) as file:
                file.write(format_maze(maze).encode())
        except TuirlError as error:
            session.repository.notify(f"The maze is not saved: {error}")
        _ = (
            maze.mdp.dynamics,
            maze.mdp.mixed_start_distribution,
        )  # Precomputed so that input does not block.
        return session, agent

    def _install_agent(self, transfer_result: tuple[Session, Agent] | None) -> None:
        self._is_building = False
        if transfer_result is None:
            while len(self.drafts) > 1 and self.drafts[-1] != MazeDraft.from_maze(self.maze):
                self.drafts.pop()
            self.drafts[-1], self.rejection_message = (
                MazeDraft.from_maze(self.maze),
                "No: that would cut off the goal.",
            )
            return
        self.session, agent = transfer_result
        self.session.replace_agent(agent)
        self.warning = None
        self.reset()
        self.submit_learning(lambda: None)
        self._schedule_rebuild()

    def _open_edited_scratch(self, agent: Agent) -> Session:
        """Open a scratch session for `agent`.

        The edited maze has no rival, so the table has no owner; watch mode resumes it under the
        same key.
        """
        key = ScratchKey(self.scratch_purpose)
        return open_scratch(self.session.player, agent, key, self.session.name, should_reset=True)

    def _find_unused_path(self) -> Path:
        """Return an unused path for the edited maze, so that earlier edited mazes are not
        overwritten.
        """
        stem = re.sub(r"(-edit-\d+)?(\.\w+)?$", "", self.maze.title, count=1)
        used_names = {agent_info.header.world for agent_info in self.session.player.list_agents()}
        directory = self.session.repository.directory / MAZE_DIRECTORY_NAME
        paths = (
            directory / names.sanitize_name(stem, f"-edit-{number}.txt")
            for number in itertools.count(1)
        )
        return next(path for path in paths if not path_exists(path) and path.name not in used_names)
