"""Watch mode for the pathfinder, which trains in one new maze after another."""

from collections.abc import Iterator
from typing import cast

from numpy.random import Generator

from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.course import Course
from tuirl.environments.maze.fog.generator import generate_level_course
from tuirl.environments.maze.fog.runner import Runner
from tuirl.gameplay.commands import Command
from tuirl.gameplay.session import Session
from tuirl.gameplay.watch import FRAMES_PER_TEST_STEP, WatchController
from tuirl.games.maze.controllers import levels
from tuirl.games.maze.controllers.fog import scene
from tuirl.games.maze.controllers.fog.commentary import Commentary, create_greeting
from tuirl.games.maze.controllers.fog.compilation import BackgroundCompiler
from tuirl.games.maze.controllers.fog.moves import Move
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.maze.navigator import Navigator, take_step
from tuirl.learners.maze.pathfinder import TRAINING_SEEDS, Pathfinder


class FogWatchController(WatchController):
    description = "It trains by itself, in one fresh maze after another."
    view = "games.maze.views.fog.watch:FogWatchView"

    def __init__(self, session: Session, rng: Generator) -> None:
        super().__init__(session, rng)
        self.compiler = BackgroundCompiler(self.jobs)
        self.is_inspecting = self.should_show_values = False
        self._evaluated_episode_count = -1

    @property
    def learner(self) -> Pathfinder:
        return cast(Pathfinder, self.agent.learner)

    @property
    def runner(self) -> Runner:
        return self.navigator.planner.runner

    def reset(self) -> None:
        self.commentary = Commentary(self.learner.model, create_greeting(self.learner.model, g.ICE))
        self._frame_count = 0
        self._show_training_heat()

    def train_one_step(self) -> None:
        """Take one step, or start the next heat, or add a curve point for a finished maze."""
        if self.runner.is_heat_over():
            self._show_training_heat()
            return
        if self.compiler.is_finished and self._evaluated_episode_count < self.agent.episodes:
            self._evaluated_episode_count = self.agent.episodes
            self.jobs.submit_learning(self.agent.get_or_compute_summary)
            return
        previous_model = self.learner.model.copy()
        self.learner.run(1, NO_LIMIT, compiled=self.compiler.is_finished)
        self.moves.append(Move.from_runner(self.runner))
        self.commentary.describe_move(previous_model, self.runner, self.moves[-1])
        self.last_update = self.commentary.last_update
        self.compiler.choose_action(self.navigator)

    def advance_demo(self) -> None:
        """Advance a first heat in another maze, with a copy of the model."""
        self._frame_count += 1
        if self._frame_count == 1 or self.runner.is_heat_over():
            level = int(self.rng.integers(1, self.learner.max_training_level + 1))
            course = generate_level_course(level, int(self.rng.integers(TRAINING_SEEDS.start)))
            navigator = Navigator.create(self.learner.model.copy(), course.create_runner(), 0, 0)
            self._show_heat(course, navigator)
        elif self._frame_count % FRAMES_PER_TEST_STEP == 0:
            take_step(self.course, self.navigator, self.compiler.choose_action(self.navigator))
            self.moves.append(Move.from_runner(self.runner))
            self.compiler.choose_action(self.navigator)

    def get_commands(self) -> Iterator[Command]:
        yield from super().get_commands()
        yield levels.create_maze_menu_command(self)

    def build_scene(self) -> scene.FogScene:
        sprite = scene.create_sprite(self.course.layout, self.moves, "rival", self.agent_name)
        return scene.build_plan_scene(
            self.navigator.planner, sprite, should_show_values=self.should_show_values
        )

    def _show_training_heat(self) -> None:
        """Display the learner's runner with a separate planner, which cannot affect training."""
        learner = self.learner
        runner = learner.start_heat_if_due().planner.runner
        navigator = Navigator.create(learner.model, runner, learner.settings["curiosity"], 0)
        self._show_heat(learner.course, navigator)

    def _show_heat(self, course: Course, navigator: Navigator) -> None:
        self.course, self.navigator = course, navigator
        self.moves: list[Move] = []
        self.compiler.choose_action(navigator)
