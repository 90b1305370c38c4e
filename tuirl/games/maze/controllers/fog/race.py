"""A race of three heats through a new maze under fog. The lower total time wins.

The rival runs on a copy of its model. The saved agent learns from the race's log when it ends.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.random import Generator

from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.environment import AnyMaze, create_level
from tuirl.environments.maze.fog.generator import generate_level_course
from tuirl.environments.maze.fog.runner import GRIP, HEAT_COUNT
from tuirl.environments.maze.maze import DIRECTIONS
from tuirl.evaluation.first_run import SolvedCourse
from tuirl.gameplay.commands import Command, NotifyRequest, OpenRequest, Request, ShareRequest
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.plugin import load_plugin
from tuirl.gameplay.profile.store import GameLog
from tuirl.gameplay.race import BOTH, HUMAN, RIVAL
from tuirl.gameplay.session import Session
from tuirl.games.maze.controllers import levels
from tuirl.games.maze.controllers.fog import scene
from tuirl.games.maze.controllers.fog.commentary import Commentary, create_greeting
from tuirl.games.maze.controllers.fog.compilation import BackgroundCompiler
from tuirl.games.maze.controllers.fog.moves import RunnerHistory
from tuirl.games.maze.controllers.scene import AGENT_STEP_MARK, HUMAN_STEP_MARK, MISTAKE_MARK
from tuirl.learners.maze.navigator import RACE_OPTIMISM, Navigator
from tuirl.learners.maze.pathfinder import TRAINING_SEEDS, Pathfinder, RaceRecord
from tuirl.learners.maze.planner import DEFAULT_TOLERANCE, Planner, plan_action
from tuirl.registry.mazes import FOG_LEVEL_TITLES

HINT = "hint"
HEAD_START_KEY, FULL_STRENGTH_KEY = "head start", "full strength"
"""Keys of the rival's values in the store."""
MAX_HEAD_START_SECONDS = 5
MISTAKE_SECONDS = 0.5
"""A move with a larger regret is a mistake."""
HINT_FOG_DELAY = 0.6
RIVAL_STEP_SECONDS = 0.09
HEAT_SYMBOLS = {1: "●", 0: "◐", -1: "○"}
"""By the human's result in a heat."""


class RaceAnalysis(NamedTuple):
    solved: SolvedCourse
    human_regrets: list[list[float]]
    """The expected seconds lost, by heat and move."""
    rival_regrets: list[list[float]]


def get_maze_seed(environment: AnyMaze, log: GameLog) -> int:
    return environment.daily_seed or log.seed % TRAINING_SEEDS.start


def compute_next_head_start(head_start: int, recent_results: tuple[int, ...]) -> int:
    """Return the head start after the human's `recent_results`, by a one-up, one-down staircase.

    It leaves 0 only after two races in a row without a win.
    """
    if recent_results[-1] == 1:
        return max(head_start - 1, 0)
    is_outgrown = head_start > 0 or max(recent_results[-2:]) < 1 < len(recent_results)
    return min(head_start + is_outgrown, MAX_HEAD_START_SECONDS)


class FogRaceController(GameController):
    name, title, game_noun = "race", "Race", "race"
    description = "Three heats through a fresh maze under fog."
    view = "games.maze.views.fog.race:FogRaceView"

    def __init__(self, session: Session, rng: Generator) -> None:
        super().__init__(session, rng)
        if not self.environment.level:
            session.set_environment(levels.select_fog_level(self.store))
        self.level = self.environment.level or 1
        self.compiler = BackgroundCompiler(self.jobs)
        plugin = load_plugin(self.environment.type_name)
        self._learn_queued_races = partial(plugin.learn_backlog, session.player, session.agent)
        self._learn_queued_races()

    @property
    def environment(self) -> AnyMaze:
        return cast(AnyMaze, self.session.environment)

    @property
    def learner(self) -> Pathfinder:
        return cast(Pathfinder, self.agent.learner)

    @property
    def maze_seed(self) -> int:
        return get_maze_seed(self.environment, self.log)

    @property
    def head_start(self) -> int:
        """The seconds for which the rival waits at the start of each heat."""
        return int(self.log.setup["head_start"])

    def get_default_setup(self) -> dict[str, Any]:
        is_daily = bool(self.environment.daily_seed)
        is_even = is_daily or self.store.get_value(self.agent.id, FULL_STRENGTH_KEY, False)
        head_start = 0 if is_even else self.store.get_value(self.agent.id, HEAD_START_KEY, 0)
        is_repeat = is_daily and bool(self.store.list_games(1, world=self.environment_name))
        return {"head_start": head_start, "is_repeat": is_repeat}

    def start(self, **setup: Any) -> None:
        """Show the result if the latest game of a daily maze was completed; otherwise race."""
        logs = self.store.list_games(1, agent_id=self.agent.id, **self._get_log_filters())
        if self.environment.daily_seed and logs and logs[0].finished and not logs[0].abandoned:
            self.show_finished_game(logs[0])
            self.is_learning_finished = True
            self.jobs.submit_learning(self._analyze_race, partial(setattr, self, "analysis"))
        else:
            super().start(**setup)

    def reset(self) -> None:
        self.course = generate_level_course(self.level, self.maze_seed)
        self.human, self.rival = RunnerHistory(self.course), RunnerHistory(self.course)
        model = self.learner.model.copy()
        self.navigator = Navigator.create(model, self.rival.runner, RACE_OPTIMISM, self.log.seed)
        self.commentary = Commentary(
            model, create_greeting(model, g.NEW_GROUND_BY_LEVEL[self.level])
        )
        self.is_grip_armed = self.is_learning_finished = self._is_fast_forwarding = False
        self.hinted_action: int | None = None
        self.analysis: RaceAnalysis | None = None
        self.reviewed_heat = HEAT_COUNT - 1
        self.last_update = None
        self._load_star_counts()

    def apply_move(self, move: Any) -> None:
        if move[0] == BOTH:
            self.human.start_next_heat()
            self.rival.start_next_heat()
        elif move[0] == HINT:
            self.hinted_action = move[1]
        elif move[0] == HUMAN:
            self.human.apply_action(move[1])
            self.hinted_action, self.is_grip_armed = None, False
        else:
            self.commentary.observe_move(self.rival.runner, self.rival.apply_action(move[1]))
            self.last_update = self.commentary.last_update

    # Standings

    @property
    def rival_heat_seconds(self) -> list[int]:
        """The rival's time in each heat, including the wait of the head start."""
        return [seconds + self.head_start for seconds in self.rival.heat_seconds]

    @property
    def lead_seconds(self) -> int:
        """The rival's total time minus the human's."""
        return sum(self.rival_heat_seconds) - sum(self.human.heat_seconds)

    @property
    def is_between_heats(self) -> bool:
        return self.human.is_heat_over and self.rival.is_heat_over

    @property
    def is_rival_behind(self) -> bool:
        """Whether the rival has a move to make before its clock reaches the human's."""
        return not (self.rival.is_heat_over or self.log.finished) and (
            self.human.is_heat_over or self.rival_heat_seconds[-1] < self.human.heat_seconds[-1]
        )

    # Play

    def handle_direction(self, direction: str) -> None:
        if self.analysis:
            offset = 1 if direction in ("right", "down") else -1
            self.reviewed_heat = min(max(self.reviewed_heat + offset, 0), HEAT_COUNT - 1)
        else:
            self.move_human(DIRECTIONS.index(direction) + GRIP * self.is_grip_armed)

    def move_human(self, action: int) -> None:
        """Take `action` for the human, unless the heat is over or a grip is lacking."""
        is_legal = action < GRIP or self.human.grip_count
        if is_legal and not (self.human.is_heat_over or self.log.finished):
            self.play_move([HUMAN, action])
            self.tick()

    def list_retrace_actions(self) -> list[int]:
        """Return the actions that follow the human's previous heat while it stays on floor.

        Each is the last action taken in its cell, which omits that heat's loops.
        """
        if len(self.human.heats) < 2 or self.human.is_heat_over or self.is_grip_armed:
            return []
        action_by_cell = {move.origin: move.action % GRIP for move in self.human.heats[-2]}
        grounds, cell, actions = self.human.runner.grounds, self.human.cell, []
        while cell in action_by_cell and grounds[cell] == g.FLOOR:
            action = action_by_cell.pop(cell)
            cell = int(self.course.layout.neighbors[cell, action])
            if cell < 0 or grounds[cell] != g.FLOOR:
                break
            actions.append(action)
        return actions

    def retrace_route(self) -> None:
        for action in self.list_retrace_actions():
            self.move_human(action)

    def get_tick_interval(self) -> float | None:
        return RIVAL_STEP_SECONDS if self.is_rival_behind else None

    def tick(self) -> None:
        """Request the rival's next move if it is due. Planning can be slow before compilation."""
        if self.is_rival_behind and not self.jobs.has_pending_query:
            choose_action = partial(self.compiler.choose_action, self.navigator)
            self.jobs.submit_query(choose_action, self._move_rival)

    def finish_rival_heat(self) -> None:
        """Let the rival finish its heat without pauses between its moves."""
        self._is_fast_forwarding = True
        self.tick()

    def _move_rival(self, action: int) -> None:
        self.play_move([RIVAL, action])
        self._is_fast_forwarding &= self.is_rival_behind
        if self._is_fast_forwarding:
            self.tick()

    def advance_game(self) -> None:
        is_over = self.is_between_heats and len(self.human.heats) == HEAT_COUNT
        if is_over and not self.log.finished:
            with self.store.batch_writes():
                self.finish_game(int(np.sign(self.lead_seconds)), -sum(self.human.heat_seconds))
                self._enqueue_race()
            self._update_head_start()
            self._load_star_counts()
            self.jobs.submit_learning(self._analyze_race, self._record_analysis)
            self._learn_backlog()

    def handle_resignation(self) -> None:
        self._enqueue_race()
        self._learn_backlog()

    def get_hint_callback(self) -> Callable[[], None] | None:
        is_available = self.hinted_action is None and not self.human.is_heat_over
        return self._show_hint if is_available else None

    def get_commands(self) -> Iterator[Command]:
        if self.log.finished:
            yield from self._get_result_commands()
        elif self.is_between_heats:
            start_heat = partial(self.play_move, [BOTH])
            yield Command("enter,space", "next heat", start_heat, allows_repeat=False)
        elif self.human.is_heat_over:
            yield Command("enter,space", "skip", self.finish_rival_heat, allows_repeat=False)
        elif self.human.grip_count:
            toggle_grip = partial(setattr, self, "is_grip_armed", not self.is_grip_armed)
            yield Command("space", "grip", toggle_grip, "your next step cannot slip")
            for direction, name in enumerate(DIRECTIONS):
                help_text = "grip and step that way" * (not direction)
                step = partial(self.move_human, direction + GRIP)
                yield Command(f"shift+{name}", "", step, help_text, "⇧←↑↓→")
        if not self.log.finished and self.list_retrace_actions():
            help_text = "run along your last heat's route, as far as it is plain floor"
            yield Command("r", "retrace", self.retrace_route, help_text)
        yield from super().get_commands()
        if not self.environment.daily_seed:
            label = "full strength" * bool(self.head_start and not self.log.moves)
            help_text = "whether a rival who keeps winning gives you a head start"
            yield Command("c", label, self._toggle_full_strength, help_text)
        yield levels.create_maze_menu_command(self)

    @property
    def next_level(self) -> AnyMaze | None:
        """The level that Enter opens after this race, or None to race on this level again."""
        if self.environment.daily_seed:
            return levels.select_fog_level(self.store)
        is_passed = self.log.result == 1 and self.level < g.LEVEL_COUNT
        return create_level(self.level + 1) if is_passed else None

    def format_share_text(self) -> str:
        """Return a one-line result for sharing that does not disclose the route."""
        human_seconds = self.human.heat_seconds
        heat_results = np.sign(np.subtract(self.rival_heat_seconds, human_seconds)).tolist()
        notes = {"with hints": not self.log.rated, "a repeat": self.log.setup["is_repeat"]}
        return (
            f"tuirl {self.environment.title} {''.join(HEAT_SYMBOLS[i] for i in heat_results)} "
            f"{' + '.join(map(str, human_seconds))} = {sum(human_seconds)} s"
            + "".join(f", {note}" for note, applies in notes.items() if applies)
            + f" (tuirl play {self.environment_name})"
        )

    def build_scene(self) -> scene.FogScene:
        layout, seen_grounds = self.course.layout, self.human.runner.grounds.tolist()
        heat = self.reviewed_heat if self.analysis else -1
        human_moves, rival_moves = self.human.heats[heat], self.rival.heats[heat]
        rival_sprite = scene.create_sprite(layout, rival_moves, "rival", self.agent_name)
        if self.commentary.moves_since_surprise < 3 and rival_sprite.state != layout.goal:
            rival_sprite = rival_sprite._replace(face=scene.SURPRISED_FACE)
        sprites = [scene.create_sprite(layout, human_moves, "you", "you"), rival_sprite]
        if self.analysis:
            regrets = self.analysis.human_regrets[heat]
            mistakes = [
                move.origin
                for move, regret in zip(human_moves, regrets, strict=True)
                if regret > MISTAKE_SECONDS
            ]
            marks = (
                scene.mark_trail(human_moves, HUMAN_STEP_MARK)
                | scene.mark_route(
                    self.analysis.solved.planner, human_moves[0].stage, layout.start, "goal"
                )
                | dict.fromkeys(mistakes, MISTAKE_MARK)
            )
            unseen_cells = {cell for cell, ground in enumerate(seen_grounds) if ground == g.UNSEEN}
            return scene.FogScene(
                layout, self.course.grounds.tolist(), sprites, marks, dimmed_cells=unseen_cells
            )
        marks = scene.mark_trail(rival_moves, AGENT_STEP_MARK)
        marks = {cell: mark for cell, mark in marks.items() if seen_grounds[cell] != g.UNSEEN}
        marks |= scene.mark_trail(human_moves, HUMAN_STEP_MARK)
        return scene.FogScene(layout, seen_grounds, sprites, marks)

    def _get_result_commands(self) -> Iterator[Command]:
        if next_level := self.next_level:
            label = "the levels" if self.environment.daily_seed else "next level"
            yield Command("enter", label, partial(OpenRequest, next_level), allows_repeat=False)
        if self.environment.daily_seed and not self.log.abandoned:
            share = partial(ShareRequest, self.format_share_text())
            yield Command("y", "share", share, "copy a line to paste")

    def _show_hint(self) -> None:
        """Record the best action under the true rules, given only the cells that the human saw."""
        planner = Planner.create(self.human.runner, self.course.rules, HINT_FOG_DELAY)
        action = plan_action(compiled=self.compiler.is_finished)(planner, DEFAULT_TOLERANCE, 0.0)
        self.record_move([HINT, int(action)])

    def _toggle_full_strength(self) -> Request:
        is_full_strength = not self.store.get_value(self.agent.id, FULL_STRENGTH_KEY, False)
        self.store.set_value(self.agent.id, FULL_STRENGTH_KEY, is_full_strength)
        if not self.log.moves:
            self.log.setup = self.get_default_setup()
        behavior = "gives no head start" if is_full_strength else "holds back if it keeps winning"
        suffix = ", from the next race" * bool(self.log.moves)
        return NotifyRequest(f"{self.agent_name} {behavior}{suffix}.")

    def _load_star_counts(self) -> None:
        self.star_counts = [levels.count_stars(self.store, name) for name in FOG_LEVEL_TITLES]
        """By level, starting at level 1."""

    def _update_head_start(self) -> None:
        agent_id = self.agent.id
        if not (self.environment.daily_seed or self.store.get_value(agent_id, FULL_STRENGTH_KEY)):
            results = self.store.get_tally(agent_id=agent_id, mode=self.name).recent
            head_start = compute_next_head_start(self.head_start, results)
            self.store.set_value(agent_id, HEAD_START_KEY, head_start)

    def _enqueue_race(self) -> None:
        actions = [[move.action for move in moves] for moves in self.rival.heats]
        record = RaceRecord(self.level, self.maze_seed, actions, self.log.result == 1)
        self.store.enqueue_game(self.agent.id, [*record], 1)

    def _learn_backlog(self) -> None:
        self.submit_learning(
            self._learn_queued_races, lambda _: setattr(self, "is_learning_finished", True)
        )

    def _analyze_race(self) -> RaceAnalysis:
        solved = SolvedCourse.solve(self.course, 0)
        human_regrets, rival_regrets = (
            [solved.compute_regrets(move[:3] for move in moves) for moves in history.heats]
            for history in (self.human, self.rival)
        )
        return RaceAnalysis(solved, human_regrets, rival_regrets)

    def _record_analysis(self, analysis: RaceAnalysis) -> None:
        self.analysis = analysis
        if self.log.result == 1 and self.log.rated:
            mistake_count = sum(regret > MISTAKE_SECONDS for regret in analysis.human_regrets[-1])
            self.store.add_score(self.environment_name, levels.MIN_MISTAKES_KEY, -mistake_count)
            self._load_star_counts()
