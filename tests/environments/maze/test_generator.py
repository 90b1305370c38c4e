import hashlib

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tuirl.environments.base import resolve_environment
from tuirl.environments.maze.generator import generate_maze
from tuirl.errors import UsageError
from tuirl.solvers.mdp.chain import MarkovRewardProcess
from tuirl.solvers.mdp.dp import solve_mdp


def test_generated_maze_matches_pinned_rows():
    assert resolve_environment("maze:8x6:1").rows == (
        "S.....W.",
        ".WWMWWW.",
        "........",
        "WWW.W.W.",
        "WWW.W.W.",
        "....W..G",
    )


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("maze:30x15:7", "3cb53f0ce4dfe286"),
        ("maze:100x100:1", "9a6e6d22d7f7afa7"),
        ("maze:300x300:10", "ea3716b65b838d36"),
    ],
)
def test_large_generated_maze_matches_pinned_digest(name, digest):
    assert (
        hashlib.sha256(resolve_environment(name).cells.replace("M", "#").encode()).hexdigest()[:16]
        == digest
    )


@given(st.integers(3, 45), st.integers(3, 45), st.integers(0, 10**9))
@example(3, 3, 0)
@example(300, 3, 1)
@example(4, 300, 2)
def test_optimal_policy_reaches_goal_in_generated_maze(width, height, seed):
    maze = generate_maze(width, height, seed)
    assert (maze.width, maze.height) == (width, height)
    policy_mask = solve_mdp(maze.mdp, maze.gamma).optimal_mask
    assert (
        MarkovRewardProcess(maze.mdp, policy_mask)
        .evaluate_episode(20 * int(maze.route_cost))
        .termination_probability
        > 0.99
    )


def test_generated_maze_has_walls_cycles_and_obstacles():
    maze = generate_maze(21, 21, 3)
    open_indices = {index for index, cell in enumerate(maze.cells) if cell in "S.G"}
    edge_count = sum(
        (index + 21 in open_indices) + (index + 1 in open_indices and index % 21 < 20)
        for index in open_indices
    )
    assert edge_count > len(open_indices) - 1, "a tree has one link fewer than it has cells"
    assert {"W", "M"} <= set(maze.cells)


@pytest.mark.parametrize("size", ["2x9", "301x10", "999999999x999999999"])
def test_generator_rejects_out_of_range_size(size):
    with pytest.raises(UsageError, match=f"from 3x3 to 300x300, not {size}"):
        resolve_environment(f"maze:{size}:1")
