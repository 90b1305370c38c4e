"""Teach mode: steer an untrained pupil in three practice mazes, then watch it run an unseen one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, cast

from numpy.random import Generator

from tuirl.agents.agent import Agent
from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.environment import AnyMaze, create_level
from tuirl.environments.maze.fog.runner import LAST_HEAT
from tuirl.environments.maze.maze import DIRECTIONS
from tuirl.gameplay.commands import Command, OpenRequest
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.race import HUMAN
from tuirl.gameplay.session import Session
from tuirl.games.maze.controllers import levels
from tuirl.games.maze.controllers.fog import scene
from tuirl.games.maze.controllers.fog.commentary import Commentary
from tuirl.games.maze.controllers.fog.compilation import BackgroundCompiler
from tuirl.games.maze.controllers.fog.moves import RunnerHistory
from tuirl.games.maze.controllers.fog.syllabus import LESSON_COUNT, Syllabus, count_exam_stars
from tuirl.games.maze.controllers.scene import AGENT_STEP_MARK, HUMAN_STEP_MARK
from tuirl.learners.maze.navigator import Navigator
from tuirl.learners.maze.pathfinder import Pathfinder
from tuirl.registry.mazes import FOG_LEVEL_TITLES

EXAM, PUPIL = "exam", "pupil"
"""The first item of a logged move, like `HUMAN`. `EXAM` is followed by the exam's seed and par."""
PUPIL_NAME, PUPIL_STEP_SECONDS = "Bit", 0.25
GREETING = "To me every ground is floor. I learn only from where you steer me."


class ExamController(GameController):
    name, title, game_noun = "teach", "Teach", "exam"
    description = "Show a pupil three mazes; it sits a fourth alone."
    view = "games.maze.views.fog.exam:ExamView"
    is_competitive = False

    def __init__(self, session: Session, rng: Generator) -> None:
        super().__init__(session, rng)
        if not self.environment.level or self.environment.daily_seed:
            session.set_environment(levels.select_exam_level(self.store))
        self.level = self.environment.level or 1
        self.compiler = BackgroundCompiler(self.jobs)

    @property
    def environment(self) -> AnyMaze:
        return cast(AnyMaze, self.session.environment)

    @property
    def agent(self) -> Agent:
        return self.pupil

    @property
    def agent_name(self) -> str:
        return PUPIL_NAME

    def reset(self) -> None:
        self.pupil = Agent.create(AnyMaze(), seed=0)
        self.commentary = Commentary(cast(Pathfinder, self.pupil.learner).model, GREETING)
        self.syllabus = Syllabus.generate(self.level, self.log.seed)
        self.lessons = [RunnerHistory(course, has_fog=False) for course in self.syllabus.lessons]
        self.lesson_index, self.remaining_step_count = 0, self.syllabus.step_limit
        self.exam: RunnerHistory | None = None
        self.par_seconds = self.star_count = 0
        self.last_update = None
        self._load_star_counts()

    @property
    def history(self) -> RunnerHistory:
        """The pupil's moves in the displayed maze."""
        return self.exam or self.lessons[self.lesson_index]

    def apply_move(self, move: Any) -> None:
        if move[0] == EXAM:
            self.exam = RunnerHistory(
                self.syllabus.generate_exam(move[1]), LAST_HEAT, has_fog=False
            )
            self.par_seconds, model = move[2], self.commentary.model
            self.navigator = Navigator.create(model, self.exam.runner, 0, 0)
            self.commentary = Commentary(model, "My turn. I go by what you showed me.")
            self.compiler.choose_action(self.navigator)
            return
        if move[0] == HUMAN:
            self.lesson_index, self.remaining_step_count = move[2], self.remaining_step_count - 1
            if self.history.is_heat_over:
                self.history.start_next_heat()
        self.commentary.observe_move(self.history.runner, self.history.apply_action(move[1]))
        self.last_update = self.commentary.last_update

    def handle_direction(self, direction: str) -> None:
        if self.remaining_step_count and not (self.exam or self.jobs.has_pending_query):
            self.play_move([HUMAN, DIRECTIONS.index(direction), self.lesson_index])

    def select_lesson(self, index: int) -> None:
        self.lesson_index = index % LESSON_COUNT

    def start_exam(self) -> None:
        self.jobs.submit_query(
            partial(self.syllabus.select_exam, self.log.seed),
            lambda exam: self.play_move([EXAM, *exam]),
        )

    def get_tick_interval(self) -> float | None:
        return PUPIL_STEP_SECONDS if self.exam and not self.log.finished else None

    def tick(self) -> None:
        self.play_move([PUPIL, self.compiler.choose_action(self.navigator)])

    def finish_exam(self) -> None:
        while not self.log.finished:
            self.tick()

    def advance_game(self) -> None:
        if self.exam and self.exam.is_heat_over and not self.log.finished:
            seconds = self.exam.heat_seconds[0]
            self.star_count = count_exam_stars(seconds, self.par_seconds, self.remaining_step_count)
            self.finish_game(None, self.star_count, {levels.EXAM_STARS_KEY: self.star_count})
            self._load_star_counts()

    @property
    def next_level(self) -> AnyMaze | None:
        is_passed = self.star_count and self.level < g.LEVEL_COUNT
        return create_level(self.level + 1) if is_passed else None

    def get_commands(self) -> Iterator[Command]:
        if next_level := self.next_level:
            open_level = partial(OpenRequest, next_level)
            yield Command("enter", "next level", open_level, allows_repeat=False)
        elif self.get_tick_interval():
            yield Command("enter", "skip", self.finish_exam, allows_repeat=False)
        elif not (self.log.finished or self.jobs.has_pending_query):
            select_next = partial(self.select_lesson, self.lesson_index + 1)
            yield Command("space", "next maze", select_next, "the next practice maze (or 1, 2, 3)")
            for index in range(LESSON_COUNT):
                yield Command(str(index + 1), "", partial(self.select_lesson, index))
            yield Command("enter", "exam", self.start_exam, "start the exam", allows_repeat=False)
        yield from super().get_commands()
        yield levels.create_maze_menu_command(self)

    def build_scene(self) -> scene.FogScene:
        history = self.history
        layout, grounds = history.course.layout, history.course.grounds.tolist()
        sprite = scene.create_sprite(layout, history.moves, "rival", self.agent_name)
        if not self.exam:
            sprite = sprite._replace(state=layout.start) if history.is_heat_over else sprite
            trail = scene.mark_trail(history.moves, HUMAN_STEP_MARK)
            return scene.FogScene(layout, grounds, [sprite], trail)
        plan_scene = scene.build_plan_scene(
            self.navigator.planner, sprite, should_show_values=self.should_show_values
        )
        trail = scene.mark_trail(history.moves, AGENT_STEP_MARK)
        return replace(plan_scene, marks={**trail, **plan_scene.marks})

    def _load_star_counts(self) -> None:
        self.star_counts = [levels.count_exam_stars(self.store, name) for name in FOG_LEVEL_TITLES]
        """The best result by level, starting at level 1."""
