"""The bit-mask rules of ultimate tic-tac-toe, against a plain implementation on lists."""

import random

import numpy as np
import pytest

from tuirl.environments.board.two_player import GameState
from tuirl.environments.board.ultimate import Ultimate

ULTIMATE = Ultimate()
LINES = ("012", "345", "678", "036", "147", "258", "048", "246")


def find_winner(cells):
    """Return the piece, 1 or 2, that has a line in the nine `cells`, or 0."""
    for piece in (1, 2):
        if any(all(cells[int(index)] == piece for index in line) for line in LINES):
            return piece
    return 0


def would_win(cells, index, piece):
    return find_winner([*cells[:index], piece, *cells[index + 1 :]]) == piece


class ReferenceGame:
    def __init__(self, moves):
        self.boards = [[0] * 9 for _ in range(9)]
        for ply, move in enumerate(moves):
            self.boards[move // 9][move % 9] = ply % 2 + 1
        self.winners = list(map(find_winner, self.boards))
        self.open_boards = [
            index for index in range(9) if not self.winners[index] and 0 in self.boards[index]
        ]
        is_sent = moves and moves[-1] % 9 in self.open_boards
        self.live_boards = [moves[-1] % 9] if is_sent else self.open_boards
        self.winner = find_winner(self.winners)
        self.legal_moves = [
            9 * board + cell
            for board in self.live_boards
            for cell in range(9)
            if not self.boards[board][cell] and not self.winner
        ]

    def list_features(self, own_piece):
        """Return the features for `own_piece`, whose player has just moved."""
        other_piece, cells, boards, lines, replies = 3 - own_piece, [], [], [], [0] * 9

        def encode_winners(cells, index):
            return would_win(cells, index, own_piece) + 2 * would_win(cells, index, other_piece)

        for index, board in enumerate(self.boards):
            if index not in self.open_boards:
                cells += [0] * 9
                boards.append({own_piece: 4, other_piece: 5, 0: 6}[self.winners[index]])
                lines.append(0)
                continue
            values = [
                {own_piece: 4, other_piece: 5}.get(piece) or encode_winners(board, cell)
                for cell, piece in enumerate(board)
            ]
            cells += values
            boards.append(int(np.bitwise_or.reduce([value * (value < 4) for value in values])))
            lines.append(encode_winners(self.winners, index))
        for board, cell in (divmod(move, 9) for move in self.legal_moves):
            wins_board = would_win(self.boards[board], cell, other_piece)
            wins_game = wins_board and would_win(self.winners, board, other_piece)
            replies[cell] = max(replies[cell], 1 + wins_board + wins_game)
        live_board = self.live_boards[0] + 1 if len(self.live_boards) == 1 else 10
        return [*cells, *boards, *lines, *replies, live_board]


def play_random_game(seed):
    rng, game = random.Random(seed), GameState(ULTIMATE)
    while not game.is_terminal:
        game.apply_action(rng.choice(game.get_legal_actions()))
    return game


def test_legal_moves_and_results_match_the_reference():
    winners = set()
    for game in map(play_random_game, range(15)):
        for position in game.get_state_history():
            assert position.get_legal_actions() == ReferenceGame(position.moves).legal_moves
        assert game.winner == {0: None, 1: 0, 2: 1}[ReferenceGame(game.moves).winner]
        winners.add(game.winner)
    assert winners == {0, 1, None}


@pytest.mark.parametrize("seed", range(3))
def test_features_match_the_reference(seed):
    features = np.zeros(len(ULTIMATE.rules.feature_sizes), np.int16)
    for position in play_random_game(seed).get_state_history()[1:-1]:
        last_player = 1 - position.current_player
        ULTIMATE.rules.write_features(position.state, last_player, features)
        assert features.tolist() == ReferenceGame(position.moves).list_features(last_player + 1)
        assert (features < ULTIMATE.rules.feature_sizes).all()


def test_each_symmetry_maps_a_game_to_one_with_the_same_result():
    game, symmetries = play_random_game(0), ULTIMATE.rules.action_symmetries
    images = [GameState(ULTIMATE, moves) for moves in symmetries[:, game.moves].tolist()]
    assert len({tuple(image.moves) for image in images}) == 8
    assert {(image.is_terminal, image.winner) for image in images} == {(True, game.winner)}
