import pytest

from tuirl.environments.maze.maze import Maze
from tuirl.games.maze.controllers.steps import describe_step, trace_corridor

UP, RIGHT, DOWN, LEFT = range(4)
NO_SLIP, SLIP_LEFT = 0.0, 0.85


@pytest.mark.parametrize(
    ("action", "random_draw", "expected"),
    [
        (UP, SLIP_LEFT, "pressed up, slid left"),
        (UP, NO_SLIP, "went up into mud"),
        (RIGHT, SLIP_LEFT, "pressed right, slid up into mud"),
        (DOWN, NO_SLIP, "pressed down, hit a wall"),
        (LEFT, SLIP_LEFT, "pressed left, slid down into a wall"),
        (RIGHT, NO_SLIP, "went right to the goal"),
    ],
)
def test_describe_step_returns_expected_text(action, random_draw, expected):
    maze = Maze("m", (".M.", ".SG"))
    assert (
        describe_step(
            maze, maze.mdp.dynamics.sample_transition(maze.start, action, random_draw), "pressed"
        )
        == expected
    )


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (("S..", "WW.", "G.."), {0: RIGHT, 1: RIGHT, 2: DOWN, 5: DOWN, 8: LEFT, 7: LEFT}),
        (("S...G", "WW.WW"), {0: RIGHT, 1: RIGHT}),
        (("S..MG",), {0: RIGHT, 1: RIGHT}),
        (("S..G", "WXWW"), {0: RIGHT}),
    ],
    ids=["round bends", "junction", "mud", "pit"],
)
def test_trace_corridor_stops_at_next_junction(rows, expected):
    assert trace_corridor(Maze("m", rows), 0, RIGHT) == expected
