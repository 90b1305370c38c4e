"""bitbully's exact solver for four in a row."""

import bitbully

SOLVER = bitbully.BitBully()


def score_moves(moves: list[int]) -> dict[int, int]:
    """Return the exact score of each legal move after `moves`."""
    return SOLVER.score_all_moves(bitbully.Board(moves))


def count_remaining_plies(moves: list[int], scores: dict[int, int]) -> dict[int, int]:
    """Convert each of `scores`, for the position after `moves`, to the plies left in the game."""
    board = bitbully.Board(moves)
    return {move: SOLVER.score_to_moves_left(score, board) for move, score in scores.items()}
