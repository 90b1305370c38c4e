"""Hints on large boards: a proof where the search finds one, and otherwise a labelled opinion."""

from typing import Any

from tuirl.environments.board.two_player import GameState
from tuirl.games.board.controllers.commentary import create_commentary
from tuirl.games.board.controllers.opponents.base import Hint, Opponent
from tuirl.games.board.controllers.proof_line import ProofLine, describe_win
from tuirl.solvers.games.proof import Prover

NODE_LIMIT, INTERPRETED_NODE_LIMIT = 50_000, 10_000
MAX_DEFENCE_LENGTH = 3
NO_OPINION_TEXT = "No forced win found, and your rival has trained too little to give an opinion."


def compute_hint(opponent: Opponent, game: GameState[Any], *, compiled: bool) -> Hint:
    """Return the hint for the player to move. `compiled=False` starts at once, but proves less."""
    if opponent.is_exact:
        return opponent.compute_hint(game)
    prover = Prover(
        game.environment, NODE_LIMIT if compiled else INTERPRETED_NODE_LIMIT, compiled=compiled
    )
    format_move = game.environment.format_move
    if proof := prover.prove_position(game):
        move = proof.moves[0]
        text = (
            f"Proved: {describe_win(game, [move], proof.length)}."
            if proof.winner == game.current_player
            else f"Proved: your rival wins in {proof.length} at best play. Try {format_move(move)}."
            if proof.length
            else "Proved: every move loses at once."
        )
        return Hint(move, text=text, line=ProofLine(game, proof))
    moves, _ = prover.find_defences(game, MAX_DEFENCE_LENGTH)
    is_threatened = len(moves) < len(game.get_legal_actions())
    if is_threatened and len(moves) == 1:
        text = f"Proved: every move but {format_move(moves[0])} loses by force."
        return Hint(moves[0], text=text)
    merits = create_commentary(game.environment).get_move_merits(game)
    if opponent.has_opinion and (hint := opponent.compute_hint(game)).move in moves:
        move = hint.move or 0
        reason = f"which {merits[move]}" if move in merits else f"as {hint.reason}"
        return hint._replace(text=f"Opinion: try {format_move(move)}, {reason}.")
    if not is_threatened:
        for move, merit in merits.items():
            return Hint(move, text=f"No forced win found, but {format_move(move)} {merit}.")
        return Hint(None, text=NO_OPINION_TEXT)
    losing_moves = [move for move in game.get_legal_actions() if move not in moves]
    if len(losing_moves) < len(moves):
        names = ", ".join(map(format_move, losing_moves))
        return Hint(None, text=f"Proved: you lose by force after {names}.")
    text = f"Proved: all but {len(moves)} moves lose by force. Try {format_move(moves[0])}."
    return Hint(moves[0], text=text)
