import threading
from copy import replace

import pytest

from tuirl.evaluation.rating import RatingEvaluator
from tuirl.formatting import format_duration
from tuirl.gameplay.commands import TrainRequest
from tuirl.games.board.controllers import remarks
from tuirl.games.board.controllers.opponents import search
from tuirl.games.board.controllers.opponents.search import LargeBoardOpponent
from tuirl.games.board.progress import load_progress
from tuirl.learners.board import generations
from tuirl.learners.board.search.alpha_beta import run_iterative_deepening
from tuirl.learners.board.search.self_play import run_self_play

BOARD_NAME = "tictactoe:5x5:4"
FIRST_PLAYER_WIN_MOVES = [0, 24, 1, 18, 2, 20, 3]


@pytest.fixture
def open_compiled(open_controller):
    def open_and_compile(*arguments, **options):
        controller = open_controller(*arguments, **options)
        controller.jobs.first_frame_shown.set()
        controller.opponent.warm_up_task.wait()
        controller.tick()
        controller.wait()
        return controller

    return open_and_compile


@pytest.fixture
def win_game(monkeypatch):
    """Return a function that plays a scripted game, which the human wins as the first player."""

    def play_winning_moves(controller):
        with monkeypatch.context() as patch:
            patch.setattr(
                LargeBoardOpponent,
                "choose_move",
                lambda _, game, is_full_strength: FIRST_PLAYER_WIN_MOVES[len(game.moves)],
            )
            if controller.log.finished:
                controller.start_next_game(seat=0)
            for move in FIRST_PLAYER_WIN_MOVES[::2]:
                controller.play_human_move(move)
                controller.wait()

    return play_winning_moves


def test_agent_loss_starts_self_play_and_reports_game_count(open_compiled, win_game):
    controller = open_compiled(BOARD_NAME)
    win_game(controller)
    game_count = controller.agent.episodes - 1
    assert controller.post_game_trainer.learning_result.self_play_game_count == game_count > 0
    assert (controller.agent.learner.generation, controller.stats.beaten_generation_count) == (1, 1)
    assert controller.duel_result.rating_change > 0


def test_duel_runs_during_compilation_and_learns_queued_game_later(
    open_controller, open_compiled, win_game, monkeypatch
):
    compiled = threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(RatingEvaluator, "compile_kernels", lambda _: compiled.wait())
        for compiled_function in (run_self_play, run_iterative_deepening):
            patch.setattr(compiled_function, "function", None)
        controller = open_controller(BOARD_NAME)
        win_game(controller)
        assert (controller.post_game_trainer.remark, controller.agent.episodes) == (
            remarks.POSTPONED_REMARK,
            0,
        )
        controller.start_next_game(seat=0)
        controller.get_hint_callback()()
        controller.wait()
        assert controller.hint.text.startswith("No forced win found")
        open_controller.close()
        compiled.set()
    assert open_compiled(BOARD_NAME).agent.learner.replay_buffer.get_games()[0].moves == tuple(
        FIRST_PLAYER_WIN_MOVES
    )
    assert open_compiled(BOARD_NAME).agent.learner.replay_buffer.game_count[0] == 1


def test_training_command_requests_games_for_next_generation(
    open_compiled, win_game, press_key, monkeypatch
):
    monkeypatch.setattr(generations, "MAX_SELF_PLAY_CELLS", 0)
    controller = open_compiled(BOARD_NAME)
    assert [*controller.post_game_trainer.iter_next_game_remarks()] == []
    win_game(controller)
    (remark,), request = (
        controller.post_game_trainer.iter_next_game_remarks(),
        press_key(controller, "z"),
    )
    game_count, seconds = (
        request.budget.episodes,
        controller.agent.learner.estimate_next_generation().seconds,
    )
    assert isinstance(request, TrainRequest)
    assert (
        f"generation 1 I need {game_count} game of study, about {format_duration(seconds)}."
        in remark.text
    )
    controller.agent.train(episodes=game_count - 1, threads=1)
    assert controller.opponent.generation == 0
    controller.agent.train(episodes=1, threads=1)
    assert controller.opponent.generation == 1


def test_stronger_agent_is_handicapped_and_status_reports_handicap(
    open_compiled, win_game, press_key, player
):
    player.store.set_value(BOARD_NAME, "rating", [350.0, 20])
    controller = open_compiled(BOARD_NAME)
    controller.agent.train(episodes=3000, threads=1)
    controller.post_game_trainer.refresh_rating()
    controller.wait()
    assert controller.opponent.current_rating[:3] == (350, 350, True)
    assert "holding back" in controller.get_status()
    assert controller.no_score_reason == "I am holding back"
    win_game(controller)
    assert controller.no_score_reason == "I held back"
    assert (
        controller.stats.beaten_generation_count,
        controller.opponent.current_rating.rating,
    ) == (
        0,
        round(controller.stats.rating.rating),
    )
    next(
        option for option in press_key(controller, "m").get_options() if "Instinct" in option.label
    ).run()
    controller.wait()
    assert controller.opponent.current_rating.rating > 600
    assert "holding back" not in controller.get_status()


def test_study_durations_have_their_own_menu(open_compiled, press_key):
    controller = open_compiled(BOARD_NAME)
    requests = [option.run() for option in press_key(controller, "z").get_options()]
    assert [request.budget.seconds for request in requests] == [60, 300, 8 * 3600]
    level_results = [option.run() for option in press_key(controller, "m").get_options()]
    assert level_results
    assert not any(isinstance(result, TrainRequest) for result in level_results)


def test_review_finds_missed_block(open_compiled):
    controller = open_compiled(
        BOARD_NAME, "review", setup={"moves": FIRST_PLAYER_WIN_MOVES, "seat": 1}
    )
    assert (controller.worst_mistake.ply, controller.worst_mistake.better_move) == (5, 3)
    assert controller.expected_scores[-1] == 0


def test_review_names_no_better_move_among_tied_estimates(open_compiled):
    controller = open_compiled(BOARD_NAME, "review", setup={"moves": [20, 12], "seat": 0})
    controller.move_values[:2] = dict.fromkeys(range(25), 0.5) | {20: 0.0}, {12: 0.9}
    controller.ply = 0
    assert controller.find_mistake(0).better_move is None
    assert controller.build_scene().markers == {20: "?"}


def test_opponent_recognises_losing_line_only_while_moves_match(
    open_compiled, win_game, monkeypatch
):
    controller = open_compiled(BOARD_NAME)
    win_game(controller)
    monkeypatch.setattr(
        LargeBoardOpponent,
        "choose_move",
        lambda _, game, __: 24 - FIRST_PLAYER_WIN_MOVES[len(game.moves)],
    )
    controller.start_next_game(seat=0)
    for move in (24, 23, 12):
        controller.play_human_move(move)
        controller.wait()
    is_recognised = ["from here in game 1" in text for _, text in controller.remarks.values()]
    assert is_recognised == [False, True, False]


def test_win_counts_for_skipped_generations_without_enabling_handicap(open_compiled, win_game):
    controller = open_compiled(BOARD_NAME)
    for _ in range(4):
        win_game(controller)
    assert controller.stats.beaten_generation_count == controller.duel_result.generation + 1 > 4
    assert not controller.is_handicapped
    progress = load_progress(controller.store, controller.environment, controller.agent.id)
    assert len(progress.generations) == controller.stats.beaten_generation_count


def test_earlier_generation_plays_at_recorded_rating_and_sets_no_score(
    open_compiled, win_game, press_key
):
    def select_option(menu, label_text):
        return next(option for option in menu.get_options() if label_text in option.label).run()

    controller = open_compiled(BOARD_NAME)
    win_game(controller)
    generation, rating = controller.opponent.generation, controller.opponent.current_rating.rating
    controller.agent.train(episodes=1000, threads=1)
    controller.post_game_trainer.refresh_rating()
    controller.wait()
    menu = select_option(press_key(controller, "m"), "earlier generation")
    details = {option.label: option.detail for option in menu.get_options()}
    assert len(details) == controller.opponent.generation + 1
    assert details[f"Generation {generation}"] == f"rated {rating}"
    assert details[f"Generation {generation + 1}"].startswith("estimated at")
    menu.get_options()[-1 - generation].run()
    controller.wait()
    assert controller.opponent.current_rating.rating == pytest.approx(rating, abs=50)
    assert f"playing as {generation}" in controller.get_status()
    episode_count = controller.agent.episodes
    win_game(controller)
    assert controller.no_score_reason == "this is practice"
    assert controller.stats.beaten_generation_count == 1
    assert controller.agent.episodes == episode_count
    select_option(press_key(controller, "m"), "Instinct")
    controller.wait()
    assert controller.opponent.current_rating.rating > rating + 100


def test_third_winless_game_suggests_easier_level(open_compiled, win_game):
    controller, remark_counts = open_compiled(BOARD_NAME), []
    win_game(controller)
    for result in (-1, 0, -1):
        controller.tally = controller.tally.add_results(result)
        next_game_remarks = controller.post_game_trainer.iter_next_game_remarks()
        remark_counts.append(sum("press m" in text for _, text in next_game_remarks))
    assert remark_counts == [0, 0, 1]


def test_rival_is_handicapped_only_during_a_losing_streak(open_compiled, win_game, monkeypatch):
    monkeypatch.setattr(search, "HANDICAP_RATING_GAP", -1000)
    controller, levels = open_compiled(BOARD_NAME), []
    win_game(controller)
    for result in (-1, -1, -1, -1, -1, 0):
        controller.store.save_game(replace(controller.log, number=None, result=result))
        controller.opponent.measure_rating(0)()
        levels.append(controller.opponent.level)
    assert levels == [0, 0, 0, "even", "even", 0]
