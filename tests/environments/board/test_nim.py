import numpy as np
import pytest

from tuirl import Agent
from tuirl.environments.board.nim import Nim
from tuirl.environments.board.positions import enumerate_positions
from tuirl.environments.board.two_player import GameState
from tuirl.errors import UsageError


def test_nim_is_won_by_taking_last_stone():
    game = GameState(Nim(), [2, 6, 10])
    assert (game.state.tolist(), game.get_legal_actions(), game.is_terminal) == (
        [0, 0, 1],
        [7],
        False,
    )
    assert (game.copy_with_moves(7).winner, game.winner) == (1, None)


def test_nim_rejects_move_larger_than_heap():
    with pytest.raises(UsageError, match="2 from A, which has fewer"):
        GameState(Nim(), [1, 1])


@pytest.mark.parametrize("heaps", [(), (3,), (0, 1), (3, 10**9), (1,) * 40])
def test_nim_rejects_out_of_range_heaps(heaps):
    with pytest.raises(UsageError, match="heaps"):
        Nim(heaps=heaps)


def test_enumerate_positions_covers_every_nim_state():
    table = enumerate_positions(Nim())
    assert table.state_ids.max() + 1 == 4 * 5 * 6
    assert table.canonical_ids.max() + 1 == len(
        {tuple(sorted(state)) for state in np.ndindex(4, 5, 6)}
    )


@pytest.mark.parametrize("learner", ["td", "rival"])
def test_learner_solves_nim_by_self_play(learner, tmp_path):
    agent = Agent.create("nim", learner, 1)
    assert not agent.solved
    agent.train(until_solved=True, episodes=100_000)
    agent.save(tmp_path / "nim.npz")
    agent = Agent.load(tmp_path / "nim.npz")
    assert agent.solved
    for opening in ([], *([move] for move in range(12) if move != 1)):
        for move in agent.best_moves(opening):
            assert np.bitwise_xor.reduce(GameState(Nim(), [*opening, move]).state) == 0
