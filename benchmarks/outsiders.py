"""External opponents and oracles for large boards: bitbully's solver and OpenSpiel's MCTS."""

import math
from collections.abc import Callable
from functools import cache
from random import Random
from typing import NamedTuple

from benchmarks.peers import call_peer
from tuirl.environments.board.k_in_a_row import Board, create_four_in_a_row
from tuirl.environments.board.two_player import GameState

Player = Callable[[GameState, Random], int]
VARIED_OPENING_PLIES = 12
"""The number of opening plies in which the perfect player varies its defense when losing."""


class Score(NamedTuple):
    wins: int
    draws: int
    losses: int

    @property
    def fraction(self) -> float:
        return (self.wins + self.draws / 2) / sum(self)

    def __str__(self) -> str:
        """Format the score with its 95% Wilson interval."""
        game_count, z = sum(self), 1.96
        center = self.fraction + z * z / (2 * game_count)
        half_width = z * math.sqrt(
            self.fraction * (1 - self.fraction) / game_count + (z / (2 * game_count)) ** 2
        )
        low, high = ((center + sign * half_width) / (1 + z * z / game_count) for sign in (-1, 1))
        record = f"+{self.wins} ={self.draws} -{self.losses}"
        return f"{self.fraction:.1%} ({record}; {max(low, 0):.0%} to {high:.0%})"


def play_game(
    board: Board, player: Player, opponent: Player, player_index: int, seed: int, opening=()
) -> float:
    """Play one game from `opening`, and return the points of `player`."""
    game, rng = GameState(board, opening), Random(seed)
    while not game.is_terminal:
        game.apply_action((player if game.current_player == player_index else opponent)(game, rng))
    return game.get_score(player_index)


def tally_points(points: list[float]) -> Score:
    return Score(*map(points.count, (1.0, 0.5, 0.0)))


@cache
def get_exact_scores(moves: tuple[int, ...]) -> dict[int, int]:
    """Return the solver's score of each move after `moves`: positive wins, and higher wins
    sooner.
    """
    return call_peer("connect_four:score_moves", list(moves))


def is_drawn(game: GameState) -> bool:
    return max(get_exact_scores(tuple(game.moves)).values()) == 0


def choose_longest_defense_move(game: GameState, rng: Random) -> int:
    """Return an optimal move, which in a lost position delays the loss the longest."""
    scores = get_exact_scores(tuple(game.moves))
    return rng.choice([move for move in sorted(scores) if scores[move] == max(scores.values())])


def choose_perfect_move(game: GameState, rng: Random) -> int:
    scores = get_exact_scores(tuple(game.moves))
    best_score = max(scores.values())
    moves = [move for move, score in scores.items() if score == best_score]
    if best_score < 0 and len(game.moves) < VARIED_OPENING_PLIES:
        plies = call_peer("connect_four:count_remaining_plies", list(game.moves), scores)
        moves = [move for move in scores if plies[move] >= VARIED_OPENING_PLIES] or moves
    return rng.choice(sorted(moves))


def score_against_perfect_play(player: Player, opponent: Player = choose_perfect_move) -> Score:
    return tally_points(
        [play_game(create_four_in_a_row(), player, opponent, 0, seed) for seed in range(200)]
    )


@cache
def generate_critical_positions(position_count: int, seed: int) -> list[tuple[GameState, set[int]]]:
    """Return `position_count` random positions, each with the moves that preserve its exact result.

    In each position, some move worsens the result and neither player has an immediate win.
    """
    board, rng, positions = create_four_in_a_row(), Random(seed), []
    while len(positions) < position_count:
        game = GameState(board)
        for _ in range(rng.randint(16, 30)):
            if not game.is_terminal:
                game.apply_action(rng.choice(game.get_legal_actions()))
        cells = [board.get_target_cell(game.state, move) for move in game.get_legal_actions()]
        if game.is_terminal or any(
            board.geometry.is_winning_cell(game.state, cell, piece)
            for cell in cells
            for piece in (1, 2)
        ):
            continue
        results = {
            move: (score > 0) - (score < 0)
            for move, score in get_exact_scores(tuple(game.moves)).items()
        }
        optimal_moves = {move for move in results if results[move] == max(results.values())}
        if len(optimal_moves) < len(results):
            positions.append((game, optimal_moves))
    return positions


def get_spiel_game_name(board: Board) -> str:
    if board.name == "four-in-a-row":
        return "connect_four"
    if board.name == "gomoku":
        return f"gomoku(size={board.width},connect={board.line_length})"
    return f"mnk(m={board.width},n={board.height},k={board.line_length})"


def create_mcts_player(board: Board, simulation_count: int, seed: int) -> Player:
    """Return a player that uses OpenSpiel's MCTS, with `simulation_count` simulations per move."""
    game_name = get_spiel_game_name(board)

    def choose_move(game: GameState, rng: Random) -> int:
        return call_peer(
            "spiel:choose_mcts_move", game_name, list(game.moves), simulation_count, seed
        )

    return choose_move


def count_rule_mismatches(board: Board, game_count: int) -> int:
    """Count the random games, of `game_count`, whose legal moves or result differ in OpenSpiel."""
    game_name, rng, mismatch_count = get_spiel_game_name(board), Random(0), 0
    for _ in range(game_count):
        game, legal_moves = GameState(board), []
        while not game.is_terminal:
            legal_moves.append(game.get_legal_actions())
            game.apply_action(rng.choice(legal_moves[-1]))
        result = 0 if game.winner is None else 1 - 2 * game.winner
        trace = call_peer("spiel:trace_game", game_name, list(game.moves))
        mismatch_count += trace != (legal_moves, result)
    return mismatch_count
