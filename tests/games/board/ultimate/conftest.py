from random import Random

import pytest

from benchmarks.ultimate_players import choose_keen_move
from tuirl.environments.board.two_player import GameState
from tuirl.environments.board.ultimate import Ultimate


@pytest.fixture(scope="session")
def sample_games():
    """Return finished games between random players, and between players who block."""
    games, rng = [], Random(5)
    for index in range(16):
        game = GameState(Ultimate())
        while not game.is_terminal:
            moves = game.get_legal_actions()
            game.apply_action(choose_keen_move(game, rng) if index % 2 else rng.choice(moves))
        games.append(game)
    return games
