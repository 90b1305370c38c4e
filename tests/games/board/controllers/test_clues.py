"""Tests of the clues, the suggested next game and the earlier generations of enumerable games."""

from itertools import permutations
from random import Random

import pytest

from tuirl.environments.board.two_player import GameState
from tuirl.gameplay.profile.store import Tally
from tuirl.games.board.controllers.analysis import get_exact_move_values
from tuirl.games.board.controllers.clues import ClueLevel, find_clue

DRAW_MOVES = [4, 0, 8, 2, 1, 7, 6, 3, 5]
WIN_MOVES = [0, 3, 1, 8, 2]


def select_option(menu, label_text):
    return next(option for option in menu.get_options() if label_text in option.label).run()


def train_opponent(controller, game_count):
    controller.opponent.run_self_play(game_count)
    controller.post_game_trainer.refresh_rating()


def compute_win_probability(learner, game, human_index, list_human_moves):
    """Return the probability that the best of `list_human_moves` beats the ties of `learner`."""
    if game.is_terminal:
        return float(game.winner == human_index)
    is_human_turn = game.current_player == human_index
    probabilities = [
        compute_win_probability(learner, game.copy_with_moves(move), human_index, list_human_moves)
        for move in (list_human_moves if is_human_turn else learner.get_best_moves)(game)
    ]
    return max(probabilities) if is_human_turn else sum(probabilities) / len(probabilities)


def test_clues_escalate_with_winless_games_and_end_after_win(open_controller, play_game, press_key):
    controller, snapshots = open_controller("tictactoe"), []
    for _ in range(7):
        play_game(controller, DRAW_MOVES)
        keys = [command.keys for command in controller.get_commands()]
        snapshots.append((controller.post_game_trainer.clue_level, "f" in keys))
    assert snapshots == [
        *[(ClueLevel.NONE, False)] * 2,
        *[(ClueLevel.FIRST_MOVE, False)] * 2,
        *[(ClueLevel.EVERY_MOVE, False)] * 2,
        (ClueLevel.EVERY_MOVE, True),
    ]
    assert press_key(controller, "f").environment == "four-in-a-row"
    controller.start_next_game(seat=0)
    assert controller.build_scene().markers == {controller.clue.move: "★"}
    play_game(controller, WIN_MOVES)
    assert controller.stats.beaten_generation_count == 1
    controller.start_next_game()
    assert controller.clue is None


@pytest.mark.parametrize(("environment_name", "game_count"), [("tictactoe", 300), ("nim", 20)])
def test_following_clues_wins_with_highest_probability(
    open_controller, environment_name, game_count
):
    controller = open_controller(environment_name)
    train_opponent(controller, game_count)
    assert controller.opponent.losing_line_count
    controller.tally = Tally().add_results(0, 0, 0, 0, 0)
    human_index, opponent = controller.get_default_setup()["seat"], controller.opponent

    def list_clued_moves(game):
        clue = find_clue(opponent, game, ClueLevel.EVERY_MOVE)
        if "no way" in clue.text:
            return game.get_legal_actions()[:1]
        if clue.move is None:
            return [move for move, value in get_exact_move_values(game).items() if value == 1]
        return [clue.move]

    game = GameState(controller.environment)
    probability = compute_win_probability(opponent.learner, game, human_index, list_clued_moves)
    assert probability == pytest.approx(opponent.human_win_probabilities[human_index][0])
    assert probability > 0.5


def test_clue_calls_only_a_suboptimal_move_a_risk(open_controller):
    controller = open_controller("tictactoe")
    train_opponent(controller, 30)
    outcomes = set()
    for moves in permutations(range(9), 3):
        game = GameState(controller.environment, [*moves])
        clue = find_clue(controller.opponent, game, ClueLevel.EVERY_MOVE)
        if clue.move is not None:
            values = get_exact_move_values(game)
            outcomes.add((values[clue.move] < max(values.values()), "risk" in clue.text))
    assert outcomes == {(True, True), (False, False)}


def test_first_move_clue_marks_only_first_move(open_controller):
    controller = open_controller("tictactoe")
    controller.tally = Tally().add_results(0, -1, 0)
    controller.play_human_move(controller.clue.move)
    assert controller.clue is None


def test_unbeatable_rival_suggests_next_game_without_clue(open_controller, press_key):
    controller = open_controller("nim")
    controller.agent.train(until_solved=True)
    controller.post_game_trainer.refresh_rating()
    controller.tally = Tally().add_results(-1, -1, -1)
    assert controller.clue is None
    assert press_key(controller, "f").environment == "tictactoe"


def test_earlier_generation_plays_at_its_rating_and_changes_neither_score_nor_rival(
    open_controller, play_game, press_key
):
    controller = open_controller("tictactoe")
    play_game(controller, WIN_MOVES)
    recorded_rating = controller.opponent.current_rating.rating
    controller.start_next_game(seat=0)
    play_game(controller, WIN_MOVES)
    train_opponent(controller, 2000)
    controller.session.save()
    open_controller.close()

    controller, rng = open_controller("tictactoe"), Random(0)
    opponent, episode_count = controller.opponent, controller.agent.episodes
    assert opponent.current_rating.rating > recorded_rating + 100
    select_option(select_option(press_key(controller, "m"), "earlier"), "Generation 1")
    assert opponent.current_rating.rating == pytest.approx(recorded_rating, abs=2)
    while not (controller.duel_result and controller.duel_result.result > 0):
        assert controller.tally.game_count < 60
        if controller.log.finished:
            controller.start_next_game()
        values = get_exact_move_values(controller.game)
        controller.play_human_move(max(values, key=lambda move: (values[move], rng.random())))
        controller.wait()
    assert controller.no_score_reason == "this is practice"
    select_option(select_option(press_key(controller, "m"), "earlier"), "Generation 2")
    assert not controller.is_handicapped
    assert (opponent.generation, controller.stats.beaten_generation_count) == (2, 2)
    assert controller.agent.episodes == episode_count
