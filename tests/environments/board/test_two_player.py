"""Tests that a game that implements only `TwoPlayerGame` can be solved, learned and played."""

from dataclasses import dataclass

import numpy as np
import pytest

from tuirl import Agent, registry
from tuirl.environments.base import resolve_environment
from tuirl.environments.board.game import Game
from tuirl.environments.board.position_graph import encode_states
from tuirl.environments.board.two_player import LOSS, UNDECIDED, GameState, TwoPlayerGame
from tuirl.jit.decorators import kernel
from tuirl.solvers.games.minimax import compute_opening_values


class MisereSubtractionRules(Game):
    """A move removes 1 to 3 of 10 tokens. Removing the last token loses."""

    action_count, max_length = 3, 10

    def create_initial_state(self):
        return np.array([10])

    def is_legal(self, state, player, action):
        return action < state[0]

    def apply_action(self, state, player, action):
        state[0] -= action + 1

    def get_result(self, state, player):
        return UNDECIDED if state[0] else LOSS


@dataclass(frozen=True)
class MisereSubtractionGame(TwoPlayerGame):
    type_name = "poison"
    rules = MisereSubtractionRules()

    def format_move(self, move):
        return f"{move + 1} of them"


SUBTRACTION_GAME = MisereSubtractionGame("poison")


def test_misere_game_is_lost_by_last_mover():
    assert GameState(SUBTRACTION_GAME, [2, 2, 2, 0]).winner == 0
    assert compute_opening_values(SUBTRACTION_GAME) == {0: 1, 1: 0, 2: 0}


@pytest.mark.parametrize("learner", ["td", "rival", "evolution"])
def test_learner_finds_optimal_policy_in_custom_game(learner):
    fast_settings = (
        {"trials": 20, "population": 5, "mutations": 2} if learner == "evolution" else {}
    )
    agent = Agent.create(SUBTRACTION_GAME, learner, 1, **fast_settings)
    assert not agent.solved
    agent.learner.run(10**6, 4000, compiled=False)
    assert [agent.best_moves(moves) for moves in ([], [1], [2], [0, 2])] == [[0], [2], [1], [0]]


async def test_custom_game_is_playable_on_screen(run_app, get_screen_text, monkeypatch):
    monkeypatch.setitem(registry.GAMES, "poison", registry.GAMES["nim"])
    async with run_app(SUBTRACTION_GAME) as pilot:
        await pilot.press("down", "enter")
        assert pilot.app.screen.controller.game.moves[0] == 1
        assert "▸ [2] 2 of them" in get_screen_text(pilot)


@kernel
def step_game(rules, state, player, action, actions):
    rules.apply_action(state, player, action)
    return rules.get_result(state, player), rules.list_legal_actions(state, 1 - player, actions)


@pytest.mark.parametrize("name", ["nim", "tictactoe", "four-in-a-row"])
def test_compiled_rules_match_python_rules_on_single_states_and_batches(name):
    environment, rng = resolve_environment(name), np.random.default_rng(0)
    actions = np.zeros(environment.action_count, np.int64)
    for _ in range(20):
        game, state = GameState(environment), environment.initial_state
        while not game.is_terminal:
            player, action = game.current_player, rng.choice(game.get_legal_actions())
            batch = environment.apply_action(np.array([state, state]), action, player)
            game.apply_action(action)
            result, count = step_game(compiled=True)(
                environment.rules, state, player, action, actions
            )
            assert state.tolist() == game.state.tolist() == batch[1].tolist()
            assert result == (game.get_score(player) if game.is_terminal else UNDECIDED)
            assert result == environment.get_result(batch, player)[1]
            if not game.is_terminal:
                assert actions[:count].tolist() == game.get_legal_actions()
                assert environment.get_legal_action_mask(batch)[1].sum() == count


@pytest.mark.parametrize(("base", "length"), [(3, 9), (3, 60), (1000, 12)])
def test_state_codes_sort_by_last_element_first(base, length):
    states = np.random.default_rng(0).integers(base, size=(50, length)).repeat(2, axis=0)
    codes = encode_states(states)
    assert np.argsort(codes, kind="stable").tolist() == np.lexsort(states.T).tolist()
    assert codes[::2].tolist() == codes[1::2].tolist()
