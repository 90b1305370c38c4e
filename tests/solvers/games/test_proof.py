"""Checks the proof search against a plain recursive solver."""

from functools import cache
from random import Random

import pytest

from tuirl.environments.base import resolve_environment
from tuirl.environments.board.k_in_a_row import Board
from tuirl.environments.board.nim import Nim, NimRules
from tuirl.environments.board.two_player import LOSS, UNDECIDED, GameState
from tuirl.jit.decorators import jitable
from tuirl.solvers.games.proof import Prover

MAX_LENGTH = 4
SMALL_BOARDS = [
    Board("tictactoe", 3, 3, 3),
    Board("4x3", 4, 3, 3),
    Board("4x4", 4, 4, 3),
    Board("5x4", 5, 4, 4),
    Board("gravity-3", 4, 4, 3, has_gravity=True),
    Board("gravity-4", 5, 4, 4, has_gravity=True),
]


class MisereNimRules(NimRules):
    is_vectorized = False

    @jitable
    def get_result(self, state, player):
        return UNDECIDED if state.any() else LOSS


class MisereNim(Nim):
    """Taking the last stone loses. It is searched through its rules, as it is not enumerable."""

    is_enumerable = False

    @property
    def rules(self):
        return MisereNimRules(*super().rules)


def create_reference_solver(board):
    """Return a function that lists the moves that win within a length, from the rules alone."""
    lines = board.lines.tolist()
    lines_by_cell = [[line for line in lines if cell in line] for cell in range(board.cell_count)]

    def iter_children(cells, piece):
        for move in range(board.action_count):
            column = range(move, len(cells), board.width) if board.has_gravity else [move]
            for cell in [cell for cell in column if not cells[cell]][-1:]:
                child = (*cells[:cell], piece, *cells[cell + 1 :])
                yield (
                    move,
                    child,
                    any(all(child[i] == piece for i in line) for line in lines_by_cell[cell]),
                )

    @cache
    def is_lost(cells, piece, length):
        return not all(cells) and all(
            not has_won and any(True for _ in iter_wins(child, 3 - piece, length))
            for _, child, has_won in iter_children(cells, piece)
        )

    def iter_wins(cells, piece, length):
        for move, child, has_won in iter_children(cells, piece):
            if has_won or (length > 1 and is_lost(child, 3 - piece, length - 1)):
                yield move

    return lambda game, length: [
        *iter_wins((*game.state.tolist(),), game.current_player + 1, length)
    ]


def sample_positions(environment, count):
    rng = Random(1)
    while count:
        game = GameState(environment)
        for _ in range(
            rng.randrange(environment.max_game_length // 4, environment.max_game_length)
        ):
            if moves := sorted({*game.get_legal_actions()} - {*game.get_winning_moves()}):
                game.apply_action(rng.choice(moves))
        if not game.is_terminal and not game.get_winning_moves():
            count -= 1
            yield game


@pytest.mark.parametrize("board", SMALL_BOARDS, ids=lambda board: board.name)
def test_winning_moves_equal_those_of_reference_solver(board):
    list_wins, prover, win_count = create_reference_solver(board), Prover(board), 0
    max_length = 3 if board.name in ("4x4", "5x4") else MAX_LENGTH
    for game in sample_positions(board, 30):
        expected = {length: list_wins(game, length) for length in range(1, max_length + 1)}
        for length, moves in expected.items():
            assert prover.list_winning_moves(game, length) == moves, (game.moves, length)
        shortest = next((length for length, moves in expected.items() if moves), None)
        assert prover.find_win_length(game, game.current_player, max_length) == shortest
        win_count += shortest is not None
    assert win_count


@pytest.mark.parametrize("environment", [*SMALL_BOARDS, Nim(), MisereNim(heaps=(2, 3, 4))], ids=str)
def test_line_ends_in_a_win_after_exactly_the_proved_length(environment):
    games = [*sample_positions(environment, 15)]
    proofs = [(game, Prover(environment).prove_position(game, MAX_LENGTH)) for game in games]
    assert any(proof for _, proof in proofs)
    for game, proof in proofs:
        if proof:
            plies = range(len(game.moves), len(game.moves) + len(proof.line))
            assert game.copy_with_moves(*proof.line).winner == proof.winner
            assert sum(ply % 2 == proof.winner for ply in plies) == proof.length


def test_rules_search_agrees_with_the_theory_of_misere_nim():
    environment = MisereNim(heaps=(2, 3, 4))
    for game in sample_positions(environment, 20):
        first, second, third = heaps = game.state.tolist()
        is_won = (first ^ second ^ third == 0) == (max(heaps) <= 1)
        assert (Prover(environment).prove_position(game).winner == game.current_player) == is_won


@pytest.mark.parametrize("compiled", [True, False])
def test_open_three_on_the_largest_board_wins_in_two(compiled):
    game = GameState(resolve_environment("gomoku:15x15"), [111, 0, 112, 14, 113, 224])
    proof = Prover(game.environment, 200_000, compiled=compiled).prove_position(game)
    assert proof[:3] == (0, 2, [110, 114])
    assert proof.line == [110, 109, 114]


def test_node_limit_gives_no_result_instead_of_a_wrong_one():
    board = resolve_environment("four-in-a-row")
    outcomes = set()
    for game in sample_positions(board, 20):
        expected = Prover(board).list_winning_moves(game, 5)
        prover = Prover(board)
        for prover.node_limit in (1, 30, 300, 10**7):
            moves = prover.list_winning_moves(game, 5)
            assert moves in (None, expected)
            outcomes.add(moves is None)
    assert outcomes == {True, False}
