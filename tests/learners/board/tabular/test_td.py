import pytest

from tuirl import Agent
from tuirl.environments.board.k_in_a_row import create_tictactoe
from tuirl.environments.board.positions import enumerate_positions
from tuirl.environments.board.two_player import GameState

X_WINS = [0, 3, 1, 4, 2]
DRAW_MOVES = [4, 0, 8, 2, 1, 7, 6, 3, 5]


def get_trajectory_values(agent, moves):
    return agent.learner.get_position_values()[
        enumerate_positions(create_tictactoe()).get_trajectory(moves)[1:]
    ].tolist()


def create_td_agent(**settings):
    return Agent.create("tictactoe", "td", 1, alpha=0.2, **settings)


def test_td_backs_up_win_to_previous_afterstate():
    agent = create_td_agent()
    agent.learn_from(X_WINS, seat=0)
    assert get_trajectory_values(agent, X_WINS) == pytest.approx([0.5, 0.5, 0.6, 0.5, 1])
    agent.learn_from(X_WINS, seat=0)
    assert get_trajectory_values(agent, X_WINS) == pytest.approx([0.52, 0.5, 0.68, 0.5, 1])


def test_td_backs_up_opponent_win():
    agent = create_td_agent()
    agent.learn_from(X_WINS, seat=1)
    assert get_trajectory_values(agent, X_WINS) == pytest.approx([0.5, 0.5, 0.5, 0.4, 1])


def test_td_skips_update_for_exploratory_move():
    agent = create_td_agent()
    agent.learner.learn_from_game(GameState(create_tictactoe(), X_WINS), 0, exploratory_plies=[4])
    assert get_trajectory_values(agent, X_WINS) == [0.5, 0.5, 0.5, 0.5, 1]


def test_draw_value_setting_sets_terminal_value():
    agent = create_td_agent(draw_value=0)
    agent.learn_from(DRAW_MOVES, seat=1)
    assert get_trajectory_values(agent, DRAW_MOVES)[-2:] == pytest.approx([0.4, 0])


def test_td_self_play_solves_tictactoe():
    agent = Agent.create("tictactoe", "td", 1)
    assert not agent.solved
    agent.train(episodes=200_000)
    assert agent.solved


@pytest.mark.parametrize(
    ("opponent", "margin"), [("random", 0.9), ("short-sighted", 0.1), ("perfect", 0)]
)
def test_td_reaches_win_margin_against_training_opponent(opponent, margin):
    def compute_win_margin():
        probabilities = agent.evaluate().facts["as_o"][opponent]
        return probabilities["wins"] - probabilities["loses"]

    agent = Agent.create("tictactoe", "td", 1, opponent=opponent)
    assert compute_win_margin() < margin - 0.5
    agent.train(episodes=200_000)
    assert compute_win_margin() >= margin


def test_learn_from_exploring_enables_exploratory_updates():
    agent = create_td_agent(learn_from_exploring="on")
    agent.learner.learn_from_game(GameState(create_tictactoe(), X_WINS), 0, exploratory_plies=[4])
    assert get_trajectory_values(agent, X_WINS) == pytest.approx([0.5, 0.5, 0.6, 0.5, 1])


@pytest.mark.parametrize(("symmetries", "size", "value"), [("on", 765, 0.6), ("off", 5478, 0.5)])
def test_symmetries_setting_shares_values_between_rotations(symmetries, size, value):
    agent = create_td_agent(symmetries=symmetries)
    agent.learn_from(X_WINS, seat=0)
    assert (
        len(agent.learner.export_table()["value"]),
        get_trajectory_values(agent, [8, 5, 7])[-1],
    ) == (size, value)


def test_reported_update_contains_target_when_alpha_is_zero():
    agent = Agent.create("tictactoe", "td", 1, alpha=0)
    update = agent.learner.learn_from_game(GameState(create_tictactoe(), X_WINS), 0, ())
    assert (update.entry_label, update.substituted_formula) == (
        "V(XX./O../...)",
        "0.50 + 0·(1.00 − 0.50)",
    )


def test_reported_update_excludes_skipped_plies():
    assert (
        create_td_agent().learner.learn_from_game(
            GameState(create_tictactoe(), X_WINS), 0, exploratory_plies=[2, 4]
        )
        is None
    )
    update = create_td_agent().learner.learn_from_game(
        GameState(create_tictactoe(), X_WINS), 0, exploratory_plies=[4]
    )
    assert (update.entry_label, update.visit_count) == ("V(X../.../...)", 1)
