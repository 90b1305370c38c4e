import pytest

from tuirl.environments.base import deserialize_environment, resolve_environment
from tuirl.environments.maze.maze import Maze
from tuirl.errors import UsageError
from tuirl.solvers.mdp.dp import solve_mdp

UP, RIGHT, DOWN, LEFT = range(4)


def get_outcomes(maze, state, action):
    mdp, index = maze.mdp, (state, action)
    arrays = (mdp.probability, mdp.next_state, mdp.reward, mdp.terminated)
    return [
        (pytest.approx(probability), *rest)
        for probability, *rest in zip(*(array[index].tolist() for array in arrays), strict=True)
        if probability
    ]


@pytest.mark.parametrize(
    ("name", "gamma", "expected"),
    [
        ("maze", 0.9, -0.414038),
        ("maze", 0.99, -1.089700),
        ("maze:walls", 0.9, -0.355519),
        ("maze:walls", 0.99, -0.429266),
    ],
)
def test_maze_start_value_matches_reference(name, gamma, expected):
    assert solve_mdp(resolve_environment(name).mdp, gamma).start_value == pytest.approx(
        expected, abs=1e-6
    )


def test_move_follows_action_or_slips_sideways():
    assert get_outcomes(resolve_environment("maze"), 0, RIGHT) == [
        (0.8, 1, -0.75, False),
        (0.1, 0, -0.04, False),
        (0.1, 7, -0.04, False),
    ]


def test_wall_collision_keeps_state():
    assert get_outcomes(resolve_environment("maze:walls"), 0, RIGHT)[0] == (0.8, 0, -0.04, False)


def test_collision_inside_obstacle_gives_step_reward():
    assert get_outcomes(resolve_environment("maze"), 1, UP)[0] == (0.8, 1, -0.04, False)


def test_goal_and_pit_terminate_and_cliff_returns_to_start():
    maze = Maze("m", (".X.", "C.G", ".S."), slip=0)
    assert get_outcomes(maze, 4, RIGHT) == [(1, 5, 1, True)]
    assert get_outcomes(maze, 4, UP) == [(1, 1, -1, True)]
    assert get_outcomes(maze, 4, LEFT) == [(1, 7, -100, False)]


def test_wind_uses_source_column():
    assert get_outcomes(resolve_environment("maze:windy"), 36, RIGHT) == [(1, 17, -1, False)]


def test_optimal_policy_terminates_at_default_gamma_but_not_at_low_gamma():
    maze = resolve_environment("maze")
    assert solve_mdp(maze.mdp, 0.9).is_termination_delayed
    assert maze.gamma == 0.99
    assert not solve_mdp(maze.mdp, maze.gamma).is_termination_delayed


@pytest.mark.parametrize("name", ["maze", "maze:windy", "maze:book", "maze:9x6:2"])
def test_maze_definition_round_trips(name):
    maze = resolve_environment(name)
    assert deserialize_environment(maze.to_definition()) == maze


def test_maze_rejects_nan_slip():
    with pytest.raises(UsageError, match="slip must be"):
        Maze("m", ("SG",), slip=float("nan"))


def test_format_policy_draws_arrows():
    maze = Maze("m", ("S.", "WG"))
    assert maze.format_policy(solve_mdp(maze.mdp, 0.99).optimal_mask) == ["S→  ↓", "███G"]


def test_cell_reward_applies_on_entry_but_not_on_collision():
    maze = Maze("m", ("S.G",), slip=0, prizes=((1, 0.5), (2, 3.0)))
    assert get_outcomes(maze, 0, RIGHT) == [(1, 1, 0.5, False)]
    assert get_outcomes(maze, 1, UP) == [(1, 1, -0.04, False)]
    assert get_outcomes(maze, 1, RIGHT) == [(1, 2, 3.0, True)]


def test_exit_cell_gives_reward_on_exit_action():
    maze = resolve_environment("maze:book")
    assert get_outcomes(maze, 2, RIGHT)[0] == (0.8, 3, 0, False)
    assert maze.mdp.legal[7].sum() == 1
    assert get_outcomes(maze, 7, UP)[0] == (0.8, 7, -1, True)
    assert solve_mdp(maze.mdp, maze.gamma).start_value == pytest.approx(0.490684, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "move_count"), [("blocking", 10), ("blocked", 16), ("shortcut", 10)]
)
def test_barrier_mazes_have_published_path_lengths(name, move_count):
    assert solve_mdp(resolve_environment(f"maze:{name}").mdp, 0.95).start_value == pytest.approx(
        0.95 ** (move_count - 1)
    )
