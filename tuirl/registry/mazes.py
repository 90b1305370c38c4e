"""Registry entries for mazes."""

from tuirl.registry.entries import EnvironmentEntry, FamilyEntry, LearnerEntry
from tuirl.settings import Setting, index_by_name

# fmt: off
KINDS = {
    "maze": "environments.maze.maze:Maze", "mazes": "environments.maze.fog.environment:AnyMaze",
}
GAMES = {"maze": "games.maze.plugin:MazePlugin", "mazes": "games.maze.plugin:FogMazePlugin"}
FAMILIES = {"mazes": FamilyEntry("pathfinder", "evaluation.first_run:FirstRunEvaluator")}
FOG_LEVEL_TITLES = {
    f"maze:fog:{number}": title
    for number, title in enumerate(
        ("Black ice", "The bog", "Rusty gates", "Leap of faith",
         "Rotten planks", "The mill", "The ford", "Double or nothing"), 1)
}
LEVEL_TITLES = {
    f"maze:level:{number}": title
    for number, title in enumerate(
        ("Puddle lane", "The wall", "Tightrope", "Back streets",
         "The wells", "Stepping stones", "Marsh", "Pitfalls"), 1)
}
GENERATED_MAZE_TITLES = {
    "maze:7x5:3": "First steps", "maze:9x7:4": "Garden", "maze:13x7:2": "Hedges",
    "maze:13x11:5": "Cellar", "maze:19x15:2": "Warren", "maze:31x15:6": "Catacombs",
    "maze:41x25:7": "Old town", "maze:59x41:8": "Labyrinth", "maze:100x100:9": "Underworld",
    "maze:300x300:10": "Endless night",
}
CLASSIC_MAZE_TITLES = {
    "maze": "Hayes's maze", "maze:walls": "Hayes's walls", "maze:4x3": "Four by three",
    "maze:book": "Berkeley's grid", "maze:cliff": "The cliff", "maze:windy": "Crosswind",
    "maze:dyna": "Dyna's maze",
}
TITLES = LEVEL_TITLES | GENERATED_MAZE_TITLES | CLASSIC_MAZE_TITLES
"""Display titles by maze name."""
WORLDS = [
    EnvironmentEntry("maze", "mdp", "environments.maze.classic:create_obstacle_maze",
               "a slippery 7x7 maze, whose obstacles can be crossed at a price"),
    EnvironmentEntry("maze:walls", "mdp", "environments.maze.classic:create_wall_maze",
               "the same maze with solid walls"),
    EnvironmentEntry("maze:4x3", "mdp", "environments.maze.classic:create_four_by_three_maze",
               "Russell and Norvig's grid: a goal with a pit beside it"),
    EnvironmentEntry("maze:cliff", "mdp", "environments.maze.classic:create_cliff_maze",
               "the shortest way runs along a cliff's edge"),
    EnvironmentEntry("maze:windy", "mdp", "environments.maze.classic:create_windy_maze",
               "a crosswind blows you off course"),
    EnvironmentEntry("maze:dyna", "mdp", "environments.maze.classic:create_dyna_maze",
               "no reward until the goal: where planning pays"),
    EnvironmentEntry("maze:book", "mdp", "environments.maze.classic:create_book_grid",
               "Berkeley's BookGrid: steps are free, and an exit pays on the way out"),
    EnvironmentEntry("maze:blocking", "mdp", "environments.maze.classic:create_blocking_maze",
               "a wall with a gap on the right"),
    EnvironmentEntry("maze:blocked", "mdp", "environments.maze.classic:create_blocked_maze",
               "the gap has moved to the left"),
    EnvironmentEntry("maze:shortcut", "mdp", "environments.maze.classic:create_shortcut_maze",
               "the short way is open again"),
    EnvironmentEntry("maze:any", "mazes", "environments.maze.fog.environment:AnyMaze",
               "a fresh maze under fog each time, to learn what each ground does"),
    EnvironmentEntry("maze:fog:N", "mazes", "environments.maze.fog.environment:create_level",
               "its levels, 1 to 8, each with a new kind of ground", r"maze:fog:([0-9]{1,9})"),
    EnvironmentEntry("maze:daily", "mazes", "environments.maze.fog.environment:create_daily_maze",
               "today's race under fog, the same for everyone", r"maze:daily(?::([0-9]{8}))?"),
    EnvironmentEntry("maze:level:N", "mdp", "environments.maze.levels:create_level",
               "eight fixed circuits: a gamble or a detour?", r"maze:level:(\d{1,9})"),
    EnvironmentEntry("maze:WxH:SEED", "mdp", "environments.maze.generator:generate_maze",
               "a generated maze of up to 300x300", r"maze:(\d{1,9})x(\d{1,9}):(\d{1,30})"),
]
LEARNERS = [
    LearnerEntry("pathfinder", ("mazes",), "learners.maze.pathfinder:Pathfinder",
               "learns, from maze to maze, what each ground does, and plans on what it has seen",
               index_by_name(Setting(
                   "curiosity", float, 1.0,
                   "In training, how many entries of each ground it imagines led to the goal.",
                   max_value=100))),
]
# fmt: on
