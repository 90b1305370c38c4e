import numpy as np
import pytest

from tuirl.environments.maze.maze import DIRECTIONS, EXIT_ACTION, Maze
from tuirl.gameplay.policy_view import NO_PREFERRED_ACTION, PolicyView

UP, RIGHT, DOWN, LEFT = range(4)
U_SHAPED_MAZE = Maze("hook", ("S...", "WWW.", "G..."), slip=0)
OPTIMAL_ACTIONS = [RIGHT] * 3 + [DOWN] * 2 + [LEFT] * 3


def play_actions(controller, actions):
    for action in actions:
        controller.handle_direction(DIRECTIONS[action])
    controller.wait()
    return controller


def run_autonomous_episode(controller, press):
    press(controller, "enter")
    while controller.is_autonomous:
        controller.tick()
    controller.wait()
    return [step.action for step in controller.runner.steps]


def test_teach_sets_greedy_actions_in_visited_states(open_controller):
    controller = play_actions(open_controller(U_SHAPED_MAZE, "teach"), OPTIMAL_ACTIONS[:4])
    greedy_actions = PolicyView(controller.learner).get_best_actions(np.arange(12))
    assert greedy_actions.tolist() == [RIGHT, RIGHT, RIGHT, DOWN] + [NO_PREFERRED_ACTION] * 8


@pytest.mark.parametrize("learner", ["q-learning", "sarsa", "dyna-q"])
def test_teach_learns_route_from_one_noisy_demonstration(open_controller, press_key, learner):
    assert len(
        run_autonomous_episode(open_controller(U_SHAPED_MAZE, "teach", learner=learner), press_key)
    ) > len(OPTIMAL_ACTIONS)
    controller = play_actions(
        open_controller(U_SHAPED_MAZE, "teach", learner=learner, should_create_agent=True),
        [UP, RIGHT, LEFT, *OPTIMAL_ACTIONS],
    )
    assert run_autonomous_episode(controller, press_key) == OPTIMAL_ACTIONS


def test_teach_replay_propagates_goal_value_and_reports_update(open_controller):
    controller = play_actions(open_controller(U_SHAPED_MAZE, "teach"), OPTIMAL_ACTIONS)
    assert controller.agent.q[0].max() > 0.3
    assert (controller.last_update.entry_label, controller.last_update.new_value) == (
        "Q((0,0), right)",
        controller.agent.q[0, RIGHT],
    )


def test_teach_does_not_override_trained_greedy_action(open_controller):
    controller = open_controller(U_SHAPED_MAZE, "teach")
    controller.learner.run(3000, 3000, compiled=False)
    assert play_actions(controller, [LEFT]).agent.q[0].argmax() == RIGHT


def test_autonomous_run_truncates_and_accepts_human_input(open_controller, press_key):
    controller = open_controller("maze:13x11:5", "teach")
    run_autonomous_episode(controller, press_key)
    assert controller.is_truncated
    controller.handle_direction("up")
    assert (controller.is_truncated, len(controller.demonstration)) == (False, 1)


def test_teach_resumes_episode_without_repeating_updates(open_controller):
    q = play_actions(open_controller(U_SHAPED_MAZE, "teach"), OPTIMAL_ACTIONS[:3]).agent.q.copy()
    resumed = open_controller(U_SHAPED_MAZE, "teach")
    assert resumed.runner.state == 3
    assert (resumed.agent.q == q).all()


def test_teach_leaves_evolution_policy_unchanged(open_controller):
    controller = open_controller(U_SHAPED_MAZE, "teach", learner="evolution")
    initial_policy = controller.learner.get_policy().copy()
    assert (play_actions(controller, OPTIMAL_ACTIONS).learner.get_policy() == initial_policy).all()


def test_manual_applies_only_textbook_updates(open_controller, press_key):
    controller = open_controller(
        Maze("m", ("S.G",), slip=0, step=0, discount=0.9, exits=True), "manual"
    )
    controller.agent.configure(alpha=0.5)
    controller.agent.q[:] = 0
    for _ in range(3):
        play_actions(controller, [RIGHT] * 3)
        press_key(controller, "enter")
    expected = np.zeros((3, 4))
    expected[0, RIGHT], expected[1, RIGHT], expected[2, EXIT_ACTION] = 0.10125, 0.45, 0.875
    assert controller.agent.q == pytest.approx(expected)


def test_manual_reset_gives_zero_table_and_constant_alpha(open_controller, press_key):
    request = press_key(open_controller("maze:book", "manual"), "f")
    controller = open_controller(
        "maze:book",
        "manual",
        should_create_agent=request.should_create_agent,
        settings=request.settings,
    )
    assert not controller.agent.q.any()
    assert (controller.agent.settings["alpha"], controller.agent.settings["alpha_half_life"]) == (
        0.5,
        0,
    )
