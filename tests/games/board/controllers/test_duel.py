import shutil

import pytest

from tuirl.agents.budget import Budget
from tuirl.environments.board.k_in_a_row import create_tictactoe
from tuirl.environments.board.two_player import GameState
from tuirl.games.board.plugin import BoardGamePlugin
from tuirl.training.trainer import Trainer

SIDE_LINE_MOVES = [0, 3, 1, 8, 2]
SECOND_PLAYER_WIN_MOVES = [8, 0, 3, 1, 7, 2]
CORNER_TRAP_MOVES = [0, 4, 8, 2, 6, 3, 7]
DRAW_MOVES = [4, 0, 8, 2, 1, 7, 6, 3, 5]
LOSS_MOVES = [0, 4, 1, 2, 8, 6]


def select_option(menu, label_text):
    return next(option for option in menu.get_options() if label_text in option.label).run()


@pytest.mark.parametrize("learner", ["rival", "td"])
def test_human_win_lowers_saved_value_of_last_agent_move_for_both_players(
    open_controller, play_game, repository, learner
):
    controller = open_controller("tictactoe", learner=learner)
    play_game(controller, SIDE_LINE_MOVES)
    play_game(controller, SECOND_PLAYER_WIN_MOVES)
    open_controller.close()
    saved_learner = repository.load("Pip").learner
    assert (
        saved_learner.get_move_values(GameState(create_tictactoe(), SIDE_LINE_MOVES[:3]))[8] < 0.4
    )
    assert (
        saved_learner.get_move_values(GameState(create_tictactoe(), SECOND_PLAYER_WIN_MOVES[:4]))[7]
        < 0.4
    )
    assert [game.moves for game in saved_learner.replay_buffer.get_games()] == [
        tuple(SIDE_LINE_MOVES),
        tuple(SECOND_PLAYER_WIN_MOVES),
    ]


def test_generation_and_score_increase_only_on_human_win(open_controller, play_game):
    controller, snapshots = open_controller("tictactoe"), []
    for moves in (SIDE_LINE_MOVES, DRAW_MOVES, LOSS_MOVES, SECOND_PLAYER_WIN_MOVES):
        play_game(controller, moves)
        snapshots.append(
            (
                controller.human_index,
                controller.duel_result.result,
                controller.opponent.generation,
                controller.stats.beaten_generation_count,
            )
        )
    assert snapshots == [(0, 1, 1, 1), (1, 0, 1, 1), (0, -1, 1, 1), (1, 1, 2, 2)]
    reopened = open_controller("tictactoe")
    assert (reopened.opponent.generation, reopened.stats.beaten_generation_count) == (2, 2)
    assert reopened.stats.rating == controller.stats.rating
    assert reopened.stats.rating.game_count == 4


@pytest.mark.parametrize("key", ["g", "u"])
def test_hint_or_undo_disables_score_rating_and_trophy(
    open_controller, play_game, press_key, script_replies, key
):
    controller = open_controller("tictactoe")
    script_replies(3)
    controller.play_human_move(0)
    press_key(controller, key)
    assert controller.game.moves == ([] if key == "u" else [0, 3])
    play_game(controller, SIDE_LINE_MOVES)
    stats = open_controller("tictactoe").stats
    assert (stats.beaten_generation_count, stats.trophies, stats.rating.game_count) == (0, {}, 0)
    assert controller.store.get_best_scores() == {}


def test_opponent_recognises_and_refutes_rotated_trick(open_controller, play_game, script_replies):
    controller = open_controller("tictactoe", seed=2)
    play_game(controller, CORNER_TRAP_MOVES)
    assert (controller.duel_result.trick.name, controller.duel_result.is_new_trophy) == (
        "Corner trap",
        True,
    )
    play_game(controller, DRAW_MOVES)
    controller = open_controller("tictactoe")
    script_replies(4)
    controller.play_human_move(2)
    controller.play_human_move(6)
    assert controller.remarks[3].text.startswith(
        'You beat me from here in game 1 ("Corner trap"), and this time I take the '
    )
    assert controller.game.moves[-1] in (1, 3, 5, 7)


def test_trophies_persist_across_agents_and_symmetric_wins_count_once(
    open_controller, play_game, press_key
):
    controller = open_controller("tictactoe")
    for moves in (SIDE_LINE_MOVES, DRAW_MOVES, [8, 5, 7, 0, 6]):
        play_game(controller, moves)
    assert (controller.stats.distinct_win_count, controller.duel_result.is_new_trophy) == (1, False)
    controller = open_controller("tictactoe", should_create_agent=True)
    trophy_menu = press_key(controller, "c")
    assert (trophy_menu.title, controller.stats.beaten_generation_count) == (
        "Trophy book: 1 of 11",
        0,
    )
    assert select_option(trophy_menu, "★ Along the wall ×2").setup == {
        "moves": SIDE_LINE_MOVES,
        "seat": 0,
    }


def test_trophies_include_legacy_tricks(open_controller, play_game, player):
    controller = open_controller("tictactoe")
    play_game(controller, DRAW_MOVES)
    player.store.set_value(controller.agent.id, "tricks", ["0482637", "00", "nonsense"])
    assert [trick.name for trick in open_controller("tictactoe").stats.trophies] == ["Corner trap"]


def test_reopened_duel_restores_position_and_turn(open_controller, script_replies):
    script_replies(3)
    open_controller("tictactoe").play_human_move(0)
    controller = open_controller("tictactoe")
    controller.play_human_move(3)
    assert (controller.game.moves, controller.is_human_turn, controller.analysis.move) == (
        [0, 3],
        True,
        3,
    )


@pytest.mark.parametrize("environment_name", ["tictactoe", "nim"])
def test_hints_win_until_no_losing_lines_remain(open_controller, press_key, environment_name):
    controller = open_controller(environment_name)
    while controller.opponent.losing_line_count and controller.tally.game_count < 150:
        while not controller.game.is_terminal:
            press_key(controller, "g")
            controller.play_human_move(controller.hint.move)
        controller.wait()
        controller.start_next_game()
    assert controller.tally.won >= 6
    assert controller.tally.lost <= 2
    assert controller.opponent.losing_line_count == 0


def test_skip_ahead_trains_same_agent_without_scoring(open_controller, press_key):
    controller = open_controller("tictactoe")
    untrained_rating, agent_id = controller.opponent.current_rating.rating, controller.agent.id
    select_option(press_key(controller, "m"), "Sharp")
    controller.wait()
    assert (
        controller.agent.id,
        controller.agent.episodes,
        controller.stats.beaten_generation_count,
    ) == (agent_id, 800, 0)
    assert controller.opponent.current_rating.rating > untrained_rating + 300
    assert "Sharp" not in "".join(
        option.label for option in press_key(controller, "m").get_options()
    )


def test_retry_of_refuted_win_is_unscored(open_controller, play_game, player, repository):
    play_game(open_controller("tictactoe"), CORNER_TRAP_MOVES)
    open_controller.close()
    save_lock = repository.acquire_lock("Pip", "training")
    Trainer(save_lock.load(), Budget(episodes=20_000), save_lock=save_lock).start().wait()
    [win] = BoardGamePlugin().list_refuted_wins(player, player.list_rivals()[0])
    request = win.request
    controller = open_controller(
        mode=request.mode, agent_name=request.agent_name, setup=request.setup
    )
    assert (controller.game.moves[:3], controller.game.moves[3] % 2, controller.is_human_turn) == (
        [0, 4, 8],
        1,
        True,
    )
    assert controller.get_undo_index() is None
    while not controller.game.is_terminal:
        controller.play_human_move(controller.game.get_legal_actions()[0])
    assert (
        controller.log.result,
        controller.tally.game_count,
        controller.stats.rating.game_count,
    ) == (None, 1, 1)


def test_review_finds_worst_move_and_retries_from_its_position(
    open_controller, play_game, press_key
):
    duel_controller = open_controller("tictactoe")
    play_game(duel_controller, LOSS_MOVES)
    request = press_key(duel_controller, "r")
    review_controller = open_controller("tictactoe", request.mode, setup=request.setup)
    review_controller.wait()
    assert review_controller.expected_scores == [0.5, 0.5, 0.5, 0.5, 0.5, 0, 0]
    assert (
        review_controller.ply,
        review_controller.worst_mistake.better_move,
        review_controller.build_scene().markers,
    ) == (4, 6, {8: "?", 6: "★"})
    assert press_key(review_controller, "enter").setup == {"seat": 0, "opening": LOSS_MOVES[:4]}
    assert (
        select_option(press_key(review_controller, "r"), "Pip: you lost, 6 moves").setup
        == request.setup
    )


def test_review_finds_no_mistake_in_optimal_game(open_controller):
    controller = open_controller("tictactoe", "review", setup={"moves": DRAW_MOVES, "seat": 0})
    controller.wait()
    assert controller.is_analysed
    assert controller.worst_mistake is None


def test_watch_mode_learns_only_in_self_play(open_controller):
    versus_controller = open_controller("tictactoe", "watch", setup={"fixed": "perfect"})
    while versus_controller.results.game_count < 20:
        versus_controller.tick()
    assert (
        versus_controller.results.won
        == versus_controller.agent.episodes
        == 0
        < versus_controller.results.lost
    )
    self_play_controller = open_controller("tictactoe", "watch")
    while not self_play_controller.game.is_terminal:
        self_play_controller.tick()
    self_play_controller.wait()
    assert self_play_controller.last_update.visit_count == self_play_controller.agent.episodes == 1


STUDENT_SOURCE = """
from tuirl import Student

class Mine(Student):
    def learn(self, state, action, reward, successor, ended):
        self.q[state, action] += self.alpha * (reward - self.q[state, action]) * ended
"""


@pytest.mark.parametrize("environment_name", ["tictactoe", "nim"])
def test_student_agent_plays_with_and_without_source_file(
    open_controller, press_key, tmp_path, environment_name
):
    (tmp_path / "mine.py").write_text(STUDENT_SOURCE)
    for learner in (str(tmp_path / "mine.py"), None):
        duel_controller = open_controller(environment_name, agent_name="mine", learner=learner)
        while not duel_controller.game.is_terminal:
            press_key(duel_controller, "g")
            duel_controller.play_human_move(duel_controller.hint.move)
        duel_controller.wait()
        assert (duel_controller.agent.episodes, duel_controller.error_message) == (1, "")
    watch_controller = open_controller(environment_name, "watch", learner=str(tmp_path / "mine.py"))
    while not watch_controller.game.is_terminal:
        watch_controller.tick()
    watch_controller.wait()
    assert watch_controller.last_update.formula.startswith("your rule")


def test_game_number_follows_tally_after_resignation_and_copy(
    open_controller, play_game, press_key, repository
):
    controller = open_controller("tictactoe")
    play_game(controller, SIDE_LINE_MOVES)
    controller.start_next_game()
    select_option(press_key(controller, "n"), "Give up")
    assert (controller.log.setup["game"], controller.tally.game_count) == (3, 2)
    open_controller.close()
    shutil.copyfile(repository.get_path("Pip"), repository.get_path("Twin"))
    copy = open_controller("tictactoe", agent_name="Twin")
    assert (copy.log.setup["game"], copy.tally.game_count) == (1, 0)


def test_unlearned_game_has_result_remark(open_controller, play_game, monkeypatch):
    controller = open_controller("tictactoe")
    monkeypatch.setattr(type(controller.store), "enqueue_game", lambda *_: None)
    play_game(controller, LOSS_MOVES)
    assert controller.agent.episodes == 0
    assert controller.get_result_remark().text == (
        "On move 5, your bottom right turned a draw into a loss for you."
    )
