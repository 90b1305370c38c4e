"""Retries of a refuted win: their starting position, their goal, and whether it was met."""

from typing import Any

from tuirl.environments.board.two_player import DRAW, LOSS, WIN, GameState, TwoPlayerGame
from tuirl.evaluation.refutations import Refutation
from tuirl.games.board.controllers.analysis import get_exact_move_values
from tuirl.solvers.games.proof import Prover

NODE_LIMIT, MAX_LOSS_LENGTH = 10_000, 3
RETRY_KEYS = ("seat", "opening", "earnest", "goal", "swapped")
"""The keys of `GameLog.setup` that define a retry."""


def create_retry_setup(board: TwoPlayerGame, refutation: Refutation) -> dict[str, Any]:
    """Return a duel setup that starts after the new move. Its `goal` is the minimum score.

    In an enumerable game the goal is the result of perfect play. If the new move leaves the human
    a lost position, the human takes the agent's seat before that move, with the goal to win.
    """
    game = GameState(board, [*refutation.opening, refutation.now])
    goal = _compute_goal(game)
    setup = {"seat": game.current_player, "opening": game.moves, "earnest": True, "goal": goal}
    if goal == LOSS:
        goal = DRAW if game.is_terminal and game.winner is None else WIN
        setup |= {"seat": 1 - game.current_player, "opening": refutation.opening}
        setup |= {"goal": goal, "swapped": True}
    return setup


def _compute_goal(game: GameState[Any]) -> float:
    """Return the best result that the player to move in `game` may still reach."""
    if game.is_terminal:
        return LOSS
    if exact_values := get_exact_move_values(game):
        return max(exact_values.values())
    if game.environment.has_threats:
        return WIN
    # The refutation of a game that is decided by a count is often among its last few moves.
    prover = Prover(game.environment, NODE_LIMIT, compiled=False)
    return (
        WIN
        if prover.find_win_length(game, 1 - game.current_player, MAX_LOSS_LENGTH) is None
        else LOSS
    )


def describe_goal(setup: dict[str, Any]) -> str:
    """Return the goal in `setup` as a phrase of at most 26 columns."""
    if setup.get("swapped"):
        return f"take its side and {'win' if setup['goal'] == WIN else 'draw'}"
    return "find another win" if setup["goal"] == WIN else "hold the draw"


def is_goal_met(setup: dict[str, Any], game: GameState[Any]) -> bool:
    return game.is_terminal and bool(game.get_score(setup["seat"]) >= setup["goal"])
