"""Mistakes in a finished game, which are either proved or the opinion of an evaluator."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from tuirl.environments.board.two_player import GameState
from tuirl.solvers.games.proof import Proof, Prover

NODE_LIMIT = 20_000
"""The limit of each proof search in a review."""
EXTRA_DEFENCE_LENGTH = 1
"""How many moves beyond a conceded win the moves that stop it are searched."""


class Evidence(Enum):
    EXACT_VALUES = auto()
    MISSED_WIN = auto()
    """The human had a proved win, and the played move does not win as quickly."""
    CONCEDED_WIN = auto()
    """The played move gave the rival a proved win, which another move prevents."""
    OPINION = auto()


class Mistake(NamedTuple):
    ply: int
    better_move: int | None
    """None if the best estimates are tied, so that naming one would be arbitrary."""
    score_before: float
    score_after: float
    evidence: Evidence
    win_length: int = 0
    """The length of the missed or conceded win."""


class PositionProof(NamedTuple):
    proof: Proof | None = None
    defences: tuple[int, ...] = ()
    """If the played move conceded a proved win, the moves that prevent it."""


def prove_position(
    prover: Prover, position: GameState[Any], next_proof: Proof | None
) -> PositionProof:
    """Analyse `position`, given the proof of the position that followed it in the game."""
    if position.is_terminal:
        winner = position.winner
        return PositionProof(None if winner is None else Proof(winner, 0, [], []))
    proof, attacker = prover.prove_position(position), 1 - position.current_player
    if proof or not next_proof or next_proof.winner != attacker:
        return PositionProof(proof)
    moves, length = prover.find_defences(position, next_proof.length + EXTRA_DEFENCE_LENGTH)
    return PositionProof(None, tuple(moves) if length >= max(1, next_proof.length) else ())


def find_proved_mistake(
    ply: int,
    played_move: int,
    before: PositionProof,
    after: Proof | None,
    move_values: Mapping[int, float],
) -> Mistake | None:
    """Return the mistake at `ply` that the proofs show. `move_values` only breaks ties."""
    proof, player_index = before.proof, ply % 2
    if proof and proof.winner == player_index and played_move not in proof.moves:
        score_after = float(after.winner == player_index) if after else 0.5
        return Mistake(ply, proof.moves[0], 1.0, score_after, Evidence.MISSED_WIN, proof.length)
    if before.defences and after:
        move = max(before.defences, key=lambda move: move_values.get(move, 0.0))
        return Mistake(ply, move, 0.5, 0.0, Evidence.CONCEDED_WIN, after.length)
    return None
