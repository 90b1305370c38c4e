"""Turn order and move selection follow a controller's participants."""

import pytest

from tuirl.gameplay.participants import AgentParticipant, Human
from tuirl.games.board.controllers.duel import DuelController


@pytest.fixture
def open_duel(open_controller, monkeypatch):
    def open_with_participants(*participants):
        monkeypatch.setattr(DuelController, "create_participants", lambda _: participants)
        return open_controller("tictactoe")

    return open_with_participants


def test_two_humans_alternate_undo_one_move_and_train_no_agent(open_duel, press_key):
    controller = open_duel(Human(), Human())
    for move in (0, 3, 1, 8):
        controller.play_human_move(move)
    press_key(controller, "u")
    assert controller.game.moves == [0, 3, 1]
    for move in (4, 2):
        controller.play_human_move(move)
    controller.wait()
    assert (controller.game.winner, controller.log.finished) == (0, True)
    assert controller.agent.episodes == 0


def test_duel_takes_agent_moves_from_participant_policy(open_duel):
    controller = open_duel(
        AgentParticipant(None, lambda game: game.get_legal_actions()[-1]), Human()
    )
    controller.play_human_move(0)
    assert controller.game.moves == [8, 0, 7]


def test_watch_alternates_first_player_against_fixed_player(open_controller):
    controller = open_controller("tictactoe", "watch", setup={"fixed": "perfect"})
    agent_indices = []
    while controller.results.game_count < 4:
        if not controller.game.moves:
            sessions = [participant.session for participant in controller.participants]
            agent_indices.append(sessions.index(controller.session))
        controller.train_one_step()
    assert agent_indices == [0, 1, 0, 1]
    assert controller.results.won == 0 < controller.results.lost
