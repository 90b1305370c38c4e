"""Pictures of fog mazes for the home screen and the morning report."""

from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.environment import AnyMaze
from tuirl.environments.maze.fog.generator import generate_level_course
from tuirl.environments.maze.fog.paths import find_shortest_path
from tuirl.environments.maze.fog.runner import LAST_HEAT
from tuirl.gameplay.preview import Preview, describe_log
from tuirl.gameplay.profile.store import GameLog
from tuirl.gameplay.race import BOTH, HUMAN
from tuirl.games.maze.controllers.fog import scene
from tuirl.games.maze.controllers.fog.exam import PUPIL_NAME
from tuirl.games.maze.controllers.fog.moves import RunnerHistory
from tuirl.games.maze.controllers.fog.race import get_maze_seed
from tuirl.games.maze.controllers.fog.syllabus import Syllabus
from tuirl.games.maze.controllers.scene import HUMAN_STEP_MARK
from tuirl.learners.maze.navigator import Navigator, choose_action
from tuirl.learners.maze.pathfinder import Pathfinder

RENDERER = "games.maze.views.fog.layout:render_scene"
SAMPLE_SEED, SAMPLE_MOVE_COUNT = 0, 10


def build_race_preview(environment: AnyMaze, log: GameLog | None) -> Preview:
    """Return the human's map in `log`, or without a log, a partly explored sample maze."""
    seed = get_maze_seed(environment, log) if log else SAMPLE_SEED
    history = RunnerHistory(course := generate_level_course(environment.level or 1, seed))
    layout = course.layout
    if log:
        for tag, *arguments in log.moves:
            if tag == BOTH:
                history.start_next_heat()
            elif tag == HUMAN:
                history.apply_action(arguments[0])
    else:
        path = find_shortest_path(layout, course.grounds.tolist(), {g.FLOOR})
        for cell in path[1 : SAMPLE_MOVE_COUNT + 1]:
            history.apply_action(layout.neighbors[history.cell].tolist().index(cell))
    race_scene = scene.FogScene(
        layout,
        history.runner.grounds.tolist(),
        [scene.create_sprite(layout, history.moves, "you", "you")],
        scene.mark_trail(history.moves, HUMAN_STEP_MARK),
    )
    return Preview(RENDERER, race_scene, describe_log(log, "race") if log else "a sample maze")


def build_lesson_preview(environment: AnyMaze) -> Preview:
    course = Syllabus.generate(environment.level or 1, SAMPLE_SEED).lessons[0]
    sprite = scene.create_sprite(course.layout, [], "rival", PUPIL_NAME)
    lesson_scene = scene.FogScene(course.layout, course.grounds.tolist(), [sprite])
    return Preview(RENDERER, lesson_scene, "a sample lesson", "Teach")


def build_plan_preview(learner: Pathfinder, name: str) -> Preview:
    """Return the route that `learner` plans through a sample maze without fog."""
    course = generate_level_course(learner.max_training_level, SAMPLE_SEED)
    navigator = Navigator.create(
        learner.model, course.create_runner(LAST_HEAT, has_fog=False), 0, 0
    )
    choose_action(compiled=False)(navigator)
    sprite = scene.create_sprite(course.layout, [], "rival", name)
    plan_scene = scene.build_plan_scene(navigator.planner, sprite, should_show_values=False)
    return Preview(RENDERER, plan_scene, f"the route that {name} plans in a new maze")
