import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.circuits import run_races
from tuirl import registry
from tuirl.environments.base import resolve_environment
from tuirl.environments.maze.maze import DIRECTIONS, Maze
from tuirl.gameplay.race import EpisodeRunner
from tuirl.games.maze.controllers import levels, race
from tuirl.games.maze.controllers.race import RaceResult
from tuirl.games.maze.controllers.referee import EpisodeScorer, Scorecard
from tuirl.games.maze.views.race import describe_result
from tuirl.registry.mazes import LEVEL_TITLES

UP, RIGHT, DOWN, LEFT = range(4)
U_SHAPED_MAZE = Maze("hook", ("S...", "WWW.", "G..."), slip=0)
CORRIDOR_MAZE = Maze("line", ("S..G",), slip=0)


def play_race(controller, actions=(), before_step=lambda: None):
    """Play `actions` for the human, then play optimally until the race is scored."""
    controller.wait()
    for action in actions:
        controller.move_human(action)
    while not controller.human_runner.is_terminated:
        before_step()
        controller.move_human(controller.scorer.get_best_action(controller.human_runner.state))
    while controller.get_tick_interval():
        controller.tick()
    controller.wait()
    return controller


def test_race_gives_both_runners_identical_slip_outcomes(open_controller):
    controller = play_race(open_controller("maze"))
    pairs = list(zip(controller.human_runner.steps, controller.rival_runner.steps, strict=False))
    assert all(human_step.outcome == rival_step.outcome for human_step, rival_step in pairs)
    assert any(human_step.outcome for human_step, _ in pairs)


def test_rival_steps_once_per_human_step_and_learns_only_own_steps(open_controller):
    controller = open_controller("maze")
    for _ in range(3):
        controller.handle_direction("down")
    assert len(controller.rival_runner.steps) == controller.learner.visits.sum() == 3


@given(st.sampled_from(["maze", "maze:book", "maze:dyna", "maze:cliff"]), st.integers(0, 1000))
def test_scorecard_components_sum_to_discounted_return(name, seed):
    maze, rng = resolve_environment(name), np.random.default_rng(seed)
    runner, scorer = EpisodeRunner(maze.mdp, seed), EpisodeScorer(maze)
    while not runner.is_terminated:
        random_action = maze.direction_to_action(runner.state, DIRECTIONS[rng.integers(4)])
        runner.take_action(
            random_action if rng.random() < 0.3 else scorer.get_best_action(runner.state)
        )
    scorecard = scorer.score_episode(runner.steps)
    discounted_return = sum(
        scorer.gamma**step_index * step.reward for step_index, step in enumerate(runner.steps)
    )
    assert scorecard.score == pytest.approx(discounted_return, abs=1e-4)
    assert scorer.optimal_return + scorecard.decision_score + scorecard.noise == pytest.approx(
        discounted_return, abs=1e-4
    )


def test_scorer_optimal_return_is_finite_with_positive_step_reward():
    assert np.isfinite(
        EpisodeScorer(Maze("m", ("S.G",), step=1, slip=0, discount=1)).optimal_return
    )


def test_scorecard_without_slip_has_zero_noise_and_reports_detour(open_controller):
    scorecard = play_race(open_controller(CORRIDOR_MAZE), [RIGHT, LEFT]).result.human
    assert (scorecard.noise, scorecard.decision_score) == pytest.approx((0, -0.08), abs=1e-6)
    assert scorecard.mistakes == ((1, 1, LEFT, RIGHT, pytest.approx(0.08)),)


@pytest.mark.parametrize(
    ("human_stats", "rival_stats", "outcome", "expected"),
    [
        ((0, 0.9, 0), (-0.1, 0, 2), 1, "You win with a flawless run."),
        ((-0.1, 0.9, 1), (-0.3, 0, 2), 1, "You win, on skill."),
        ((-0.3, 0.9, 2), (-0.1, 0, 1), 1, "You win, by luck."),
        ((0, -0.5, 0), (-0.1, 0, 1), -1, "Wren wins, though you were flawless."),
        ((-0.1, 0, 1), (0, 0, 0), -1, "Wren wins with a flawless run."),
        ((0, 0, 0), (0, 0, 0), 0, "A dead heat, and a flawless run."),
    ],
)
def test_describe_result_attributes_outcome_to_decisions_or_noise(
    human_stats, rival_stats, outcome, expected
):
    scorecards = (
        Scorecard(decision_score + noise, decision_score, noise, (None,) * mistake_count)
        for decision_score, noise, mistake_count in (human_stats, rival_stats)
    )
    assert (
        describe_result(RaceResult(*scorecards, outcome), "Wren", is_rival_truncated=False)
        == expected
    )


def test_rival_mistakes_decrease_until_races_are_balanced():
    mistakes, points = np.mean([run_races("maze:level:1", seed, 8) for seed in range(5)], axis=0).T
    assert mistakes[0] > mistakes[1] > mistakes[4]
    assert points[0] > 0.9
    assert 0.2 < points[-3:].mean() < 0.8


def test_rival_learns_from_human_steps_except_hinted_ones(open_controller, press_key, monkeypatch):
    monkeypatch.setattr(race, "MAX_TRAINING_STEPS", 0)
    controller = play_race(open_controller(U_SHAPED_MAZE))
    assert controller.agent.steps == len(controller.rival_runner.steps) + len(
        controller.human_runner.steps
    )
    controller = open_controller(U_SHAPED_MAZE, should_create_agent=True)
    play_race(controller, before_step=lambda: press_key(controller, "g"))
    assert controller.agent.steps == len(controller.rival_runner.steps)


def test_stars_count_only_unhinted_races(open_controller, press_key, player):
    controller = open_controller(U_SHAPED_MAZE)
    press_key(controller, "g")
    assert play_race(controller).result.outcome == 1
    assert (controller.star_count, player.store.get_best_scores("hook")) == (0, {})
    assert (
        play_race(open_controller(U_SHAPED_MAZE, should_create_agent=True), [LEFT]).star_count == 1
    )
    play_race(open_controller(U_SHAPED_MAZE, should_create_agent=True, seed=2), [LEFT])
    assert (
        play_race(
            open_controller(U_SHAPED_MAZE, should_create_agent=True, seed=3), [LEFT]
        ).star_count
        == 2
    )
    assert (
        play_race(open_controller(U_SHAPED_MAZE, should_create_agent=True, seed=4)).star_count
        == levels.count_stars(player.store, "hook")
        == 3
    )


def test_next_race_waits_for_pending_training(open_controller, press_key):
    controller = open_controller(U_SHAPED_MAZE)
    press_key(controller, "space")
    press_key(controller, "enter")
    while not controller.result:
        controller.dispatch_results()
    race_step_count = len(controller.rival_runner.steps) + len(controller.human_runner.steps)
    press_key(controller, "n")
    controller.wait()
    assert (controller.human_runner.steps, controller.agent.steps) == (
        [],
        race_step_count + 8 * race.MIN_TRAINING_STEPS_PER_STATE,
    )


def test_close_before_scorer_is_ready_stores_result(open_controller, player, monkeypatch):
    ready = threading.Event()
    monkeypatch.setattr(race, "EpisodeScorer", lambda maze: ready.wait(10) and EpisodeScorer(maze))
    controller = open_controller(CORRIDOR_MAZE)
    controller.follow_corridor(RIGHT)
    assert controller.scorer is None
    threading.Timer(0.05, ready.set).start()
    open_controller.close()
    assert player.store.get_tally(world="line").game_count == 1


def test_race_resumes_from_stored_moves(open_controller):
    controller = open_controller("maze:level:3")
    for direction in ("up", "up", "right", "right"):
        controller.handle_direction(direction)
    resumed = open_controller("maze:level:3", seed=9)
    assert (resumed.human_runner.steps, resumed.rival_runner.steps) == (
        controller.human_runner.steps,
        controller.rival_runner.steps,
    )


def test_rival_name_is_shared_across_mazes(open_controller):
    names = [
        play_race(open_controller(level)).agent_name for level in ("maze:level:1", "maze:level:2")
    ]
    assert names == ["Wren", "Wren"]


@pytest.mark.parametrize("learner", registry.list_learner_names("mdp"))
def test_race_finishes_and_trains_with_every_learner(open_controller, learner):
    controller = play_race(open_controller("maze:4x3", learner=learner))
    assert controller.log.finished
    assert controller.agent.steps >= controller.training_step_count > 0


@pytest.mark.parametrize("level", LEVEL_TITLES)
def test_level_shortest_path_is_short_and_suboptimal(level):
    maze = resolve_environment(level)
    shortest_path_scorer = EpisodeScorer(maze.replace_cells(maze.cells.replace("M", "."), slip=0))
    runner = EpisodeRunner(maze.replace_cells(maze.cells, slip=0).mdp, 0)
    while not runner.is_terminated:
        runner.take_action(shortest_path_scorer.get_best_action(runner.state))
    assert len(runner.steps) <= 18
    assert EpisodeScorer(maze).score_episode(runner.steps).mistakes
