import pytest

from tuirl.environments.base import resolve_environment
from tuirl.environments.maze.maze import Maze
from tuirl.gameplay.policy_view import PolicyView
from tuirl.games.maze.controllers.scene import trace_greedy_route

RING_MAZE = Maze("ring", ("S...G", ".WWW.", "....."), slip=0)


@pytest.fixture
def paint_cell(press_key):
    def apply_brush(controller, state, key):
        controller.cursor = state
        press_key(controller, key)
        controller.wait()
        return controller

    return apply_brush


@pytest.mark.parametrize(
    ("state", "key", "expected_suffix"), [(2, "1", [14, 9, 4]), (10, "3", [0, 5, 10])]
)
def test_trained_agent_learns_new_route_after_edit(
    open_controller, paint_cell, state, key, expected_suffix
):
    controller = open_controller(RING_MAZE, "sabotage")
    controller.learner.run(3000, 3000, compiled=False)
    assert controller.build_scene().route == [0, 1, 2, 3, 4]
    paint_cell(controller, state, key).learner.run(4000, 4000, compiled=False)
    assert (
        trace_greedy_route(controller.maze, PolicyView(controller.learner))[-3:] == expected_suffix
    )


def test_edited_maze_is_saved_and_watch_resumes_its_table(
    open_controller, paint_cell, press_key, repository
):
    controller = paint_cell(open_controller(RING_MAZE, "sabotage"), 1, "2")
    press_key(controller, "right_square_bracket")
    open_controller.close()
    path = repository.directory / "mazes/ring-edit-1.txt"
    assert path.read_text() == "slip: 0.1\nSM..G\n.WWW.\n.....\n"
    resumed = open_controller(resolve_environment(path), "watch").agent
    assert (resumed.id, resumed.world) == (controller.agent.id, resolve_environment(path))


def test_sabotage_lists_no_agent_and_saves_each_maze(open_controller, paint_cell, repository):
    for environment in (RING_MAZE, RING_MAZE, "maze:4x3"):
        paint_cell(open_controller(environment, "sabotage"), 1, "2")
    open_controller.close()
    assert repository.list_names() == []
    assert len([*(repository.directory / "mazes").iterdir()]) == 3


def test_sabotage_rejects_unreachable_goal_and_undoes_valid_edit(
    open_controller, paint_cell, press_key
):
    controller = paint_cell(paint_cell(open_controller(RING_MAZE, "sabotage"), 1, "1"), 5, "1")
    assert (controller.rejection_message, controller.build_scene().cells[:6]) == (
        "No: that would cut off the goal.",
        "SW..G.",
    )
    press_key(controller, "u")
    controller.wait()
    assert controller.maze.rows == RING_MAZE.rows


@pytest.mark.parametrize(("state", "cell_name"), [(0, "start"), (4, "goal")])
def test_sabotage_rejects_overwriting_start_or_goal(open_controller, paint_cell, state, cell_name):
    assert (
        f"the {cell_name} is there"
        in paint_cell(open_controller(RING_MAZE, "sabotage"), state, "1").rejection_message
    )


def test_sabotage_raises_gamma_for_longer_route(open_controller, paint_cell):
    maze = Maze("m", ("S.G" + "." * 97, "." + "W" * 98 + ".", "." * 100), slip=0)
    assert paint_cell(open_controller(maze, "sabotage"), 1, "1").agent.settings["gamma"] == 0.999


def test_sabotage_reports_write_failure_and_continues(open_controller, paint_cell, repository):
    repository.directory.mkdir(exist_ok=True)
    (repository.directory / "mazes").write_text("in the way")
    assert paint_cell(open_controller(RING_MAZE, "sabotage"), 1, "2").maze.cells[1] == "M"
    assert "The maze is not saved" in repository.messages[-1]
