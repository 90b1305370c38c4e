import pytest

from tuirl.games.board.controllers.opponents.base import Opponent


@pytest.fixture
def script_replies(monkeypatch):
    """Return a function that queues the opponent's next moves in an enumerable game."""
    pending_moves, original_choose_move = [], Opponent.choose_move
    monkeypatch.setattr(
        Opponent,
        "choose_move",
        lambda *args: pending_moves.pop(0) if pending_moves else original_choose_move(*args),
    )
    return lambda *moves: pending_moves.extend(moves)


@pytest.fixture
def play_game(script_replies):
    """Return a function that plays both sides' `moves` in a duel and waits for the agent to
    learn.
    """

    def play_moves(controller, moves):
        if controller.log.finished:
            script_replies(*moves[1 - controller.get_default_setup()["seat"] :: 2])
            controller.start_next_game()
        else:
            script_replies(*moves[len(controller.game.moves) + 1 :: 2])
        for move in moves[len(controller.game.moves) :: 2]:
            controller.play_human_move(move)
        controller.wait()
        assert controller.game.moves == moves

    return play_moves
