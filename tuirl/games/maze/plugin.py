"""The maze plugins: their controllers and their shared row on the home screen."""

from tuirl.agents.agent import Agent
from tuirl.environments.base import Environment
from tuirl.environments.maze.fog.environment import AnyMaze, create_daily_maze
from tuirl.environments.maze.maze import Maze
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.plugin import GamePlugin, HomeRow, MenuAction, ModeOption
from tuirl.gameplay.policy_view import PolicyView
from tuirl.gameplay.preview import Preview, describe_log, replay_race
from tuirl.gameplay.profile.player import AgentInfo, PlayerProfile
from tuirl.gameplay.profile.store import BacklogEntry
from tuirl.gameplay.race import HUMAN, RIVAL
from tuirl.games.maze.controllers import levels
from tuirl.games.maze.controllers.fog.exam import ExamController
from tuirl.games.maze.controllers.fog.preview import (
    build_lesson_preview,
    build_plan_preview,
    build_race_preview,
)
from tuirl.games.maze.controllers.fog.race import FogRaceController
from tuirl.games.maze.controllers.fog.watch import FogWatchController
from tuirl.games.maze.controllers.puzzle import PuzzleController, mark_objective_states
from tuirl.games.maze.controllers.race import MazeRaceController
from tuirl.games.maze.controllers.sabotage import SabotageController
from tuirl.games.maze.controllers.scene import (
    HUMAN_STEP_MARK,
    Scene,
    Sprite,
    mark_visited_states,
    trace_greedy_route,
)
from tuirl.games.maze.controllers.teach import ManualController, TeachController
from tuirl.games.maze.controllers.watch import MazeWatchController
from tuirl.games.maze.puzzles import progress
from tuirl.games.maze.puzzles.book import find_puzzle, load_puzzles
from tuirl.learners.maze.pathfinder import Pathfinder, RaceRecord
from tuirl.learners.tabular.learner import MdpLearner
from tuirl.registry.mazes import FOG_LEVEL_TITLES, LEVEL_TITLES

PREVIEW_RENDERER = "games.maze.views.preview:render_preview"
STAR_GOALS = (
    "win a race, for ★",
    f"win {levels.WINS_FOR_SECOND_STAR} races, for ★★",
    "run a flawless race without a hint, for ★★★",
    "try another maze, as you have ★★★ here",
)
"""The next goal in a maze, by the current star count."""


class BaseMazePlugin[E: Environment](GamePlugin[E]):
    """The rival name, home row and morning report that visible and fog mazes share."""

    default_rival_name = "Wren"

    def build_home_row(self, player: PlayerProfile, environment_name: str) -> HomeRow:
        store, level, daily_maze = (
            player.store,
            levels.select_fog_level(player.store),
            create_daily_maze(),
        )
        star_counts = [levels.count_stars(store, name) for name in FOG_LEVEL_TITLES]
        circuit_star_counts = [levels.count_stars(store, name) for name in LEVEL_TITLES]
        star_counts += circuit_star_counts * any(circuit_star_counts)
        is_daily_finished = bool(store.list_games(1, world=daily_maze.name, finished=True))
        is_racing = store.count_games(world=level.name, mode=FogRaceController.name, finished=False)
        puzzle_stars, rival_name = (
            player.store.get_best_scores(progress.STORE_SCOPE),
            self.get_rival_name(player),
        )
        puzzle, daily_puzzle = (
            find_puzzle(progress.get_next_key(puzzle_stars)),
            find_puzzle(progress.get_daily_key()),
        )
        puzzle_star_count = sum(puzzle_stars.get(key, 0) for key in load_puzzles())
        summary = f"{rival_name} · races ★{sum(star_counts)}/{3 * len(star_counts)}"
        summary += f" · puzzles ★{puzzle_star_count:.0f}/{3 * len(load_puzzles())}"
        return HomeRow(
            summary if puzzle_stars or any(star_counts) else "",
            [
                MenuAction(
                    "Continue" if is_racing else f"Level {level.level}",
                    OpenRequest(level, FogRaceController.name),
                    f"{FOG_LEVEL_TITLES[level.name]}: race {rival_name} through a fresh maze under "
                    f"fog. {levels.format_stars(levels.count_stars(store, level.name))}",
                ),
                MenuAction(
                    "Today's race" + " ✓" * is_daily_finished,
                    OpenRequest(daily_maze, FogRaceController.name),
                    "The same maze and luck for everyone. It ends in a line to paste to a friend.",
                ),
                MenuAction(
                    progress.format_puzzle_title(puzzle).partition(":")[0],
                    progress.create_open_request(puzzle.key),
                    f"{puzzle.title}. {puzzle.task}",
                ),
                MenuAction(
                    "Today's puzzle" + " ✓" * (daily_puzzle.key in puzzle_stars),
                    progress.create_open_request(daily_puzzle.key),
                    daily_puzzle.task,
                ),
                MenuAction(
                    ExamController.title,
                    OpenRequest(levels.select_exam_level(store), ExamController.name),
                    ExamController.description,
                ),
                MenuAction(
                    SabotageController.title,
                    OpenRequest(environment_name, SabotageController.name),
                    SabotageController.description,
                ),
            ],
        )

    def describe_training_result(self, player: PlayerProfile, info: AgentInfo) -> str:
        run = info.header.run
        if not (run and run.before and run.after and run.after.solved):
            return super().describe_training_result(player, info)
        if run.before.solved:
            return f"{info.name} already knew the best route through this maze."
        return f"{info.name} now knows the best route through this maze."


class MazePlugin(BaseMazePlugin[Maze]):
    controller_classes = (
        MazeRaceController,
        PuzzleController,
        TeachController,
        MazeWatchController,
        SabotageController,
        ManualController,
    )

    def list_modes(self, environment: Maze) -> list[ModeOption]:
        """Return the modes of `environment`, then the exam. Manual mode is opened from the Lab."""
        modes = [
            mode for mode in super().list_modes(environment) if mode[0] is not ManualController
        ]
        return [*modes, (ExamController, OpenRequest(AnyMaze(), ExamController.name))]

    def build_preview(
        self, player: PlayerProfile, environment: Maze, request: OpenRequest
    ) -> Preview:
        if key := request.setup.get("puzzle"):
            puzzle = find_puzzle(key)
            scene = Scene(puzzle.maze, puzzle.maze.start, marks=mark_objective_states(puzzle))
            return Preview(PREVIEW_RENDERER, scene, "", progress.format_puzzle_title(puzzle))
        maze = environment
        is_race = request.mode == MazeRaceController.name
        logs = player.store.list_games(int(is_race), world=maze.name, mode=request.mode)
        runners = replay_race(maze, log := next(iter(logs), None))
        sprites = [
            Sprite.from_steps(maze, runners[HUMAN].steps, "you", "you"),
            Sprite.from_steps(maze, runners[RIVAL].steps, "rival", self.get_rival_name(player)),
        ]
        marks = mark_visited_states(runners[HUMAN].steps, HUMAN_STEP_MARK)
        scene = Scene(maze, maze.start, sprites[not is_race :], marks=marks)
        caption = describe_log(log, "race") if log else ""
        return Preview(PREVIEW_RENDERER, scene, caption, levels.get_maze_title(maze))

    def describe_rival(self, player: PlayerProfile, environment: Maze) -> str:
        if self.find_rival(player, environment):
            return super().describe_rival(player, environment)
        name = self.get_rival_name(player)
        return f"Your rival is {name}, who learns each maze from nothing."

    def describe_next_goal(
        self, player: PlayerProfile, environment: Maze, request: OpenRequest
    ) -> str:
        if key := request.setup.get("puzzle"):
            star_count = player.store.get_best_scores(progress.STORE_SCOPE).get(key, 0)
            if star_count >= 3:
                return "try another puzzle, as you have ★★★ here"
            return "solve it for ★★★" if star_count else "solve this puzzle"
        if request.mode == MazeRaceController.name:
            return STAR_GOALS[levels.count_stars(player.store, environment.name)]
        if request.mode == SabotageController.name:
            return f"make {self.get_rival_name(player)} find another route"
        return super().describe_next_goal(player, environment, request)

    def build_agent_preview(self, player: PlayerProfile, info: AgentInfo) -> Preview:
        learner = player.repository.load(info.entry.name).learner
        if not (isinstance(learner, MdpLearner) and isinstance(maze := learner.environment, Maze)):
            return super().build_agent_preview(player, info)
        policy_view = PolicyView(learner)
        route = trace_greedy_route(maze, policy_view)
        scene = Scene(maze, maze.start, policy_view=policy_view, route=route)
        return Preview(PREVIEW_RENDERER, scene, f"the route that {info.name} takes now")


class FogMazePlugin(BaseMazePlugin[AnyMaze]):
    controller_classes = (FogRaceController, ExamController, FogWatchController)

    def list_modes(self, environment: AnyMaze) -> list[ModeOption]:
        """Return the modes of `environment`, then those that open a visible maze."""
        return [
            *super().list_modes(environment),
            (PuzzleController, OpenRequest(progress.HOST_ENVIRONMENT, PuzzleController.name)),
            (SabotageController, OpenRequest("maze", SabotageController.name)),
        ]

    def get_agent_environment(self, environment: AnyMaze) -> Environment:
        return AnyMaze()

    def learn_entry(self, player: PlayerProfile, agent: Agent, entry: BacklogEntry) -> None:
        with agent.locks.tables:
            _get_pathfinder(agent).learn_from_race(RaceRecord(*entry.moves))

    def build_preview(
        self, player: PlayerProfile, environment: AnyMaze, request: OpenRequest
    ) -> Preview:
        if request.mode == ExamController.name:
            return build_lesson_preview(environment)
        logs = player.store.list_games(1, world=environment.name, mode=FogRaceController.name)
        return build_race_preview(environment, next(iter(logs), None))

    def describe_rival(self, player: PlayerProfile, environment: AnyMaze) -> str:
        if self.find_rival(player, environment):
            return super().describe_rival(player, environment)
        name = self.get_rival_name(player)
        return f"Your rival is {name}, who learns what each ground does by stepping on it."

    def describe_next_goal(
        self, player: PlayerProfile, environment: AnyMaze, request: OpenRequest
    ) -> str:
        if request.mode == ExamController.name:
            return "get a pupil through its exam"
        if environment.daily_seed:
            return "set a time to share"
        if request.mode == FogRaceController.name:
            star_count = levels.count_stars(player.store, environment.name)
            if star_count == 2:
                return "win with a flawless last heat, for ★★★"
            return STAR_GOALS[star_count]
        return super().describe_next_goal(player, environment, request)

    def build_agent_preview(self, player: PlayerProfile, info: AgentInfo) -> Preview:
        agent = player.repository.load(info.entry.name)
        return build_plan_preview(_get_pathfinder(agent), info.name)


def _get_pathfinder(agent: Agent) -> Pathfinder:
    """Return the learner of `agent`. No other learner supports the fog mazes' family."""
    assert isinstance(agent.learner, Pathfinder)
    return agent.learner
