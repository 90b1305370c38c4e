"""The tricks of tic-tac-toe."""

from tuirl.environments.board.k_in_a_row import Board, create_tictactoe
from tuirl.environments.board.two_player import GameState
from tuirl.games.board.controllers.tricks import Trick, TrickSet

SIDE_LINE = Trick("Along the wall", "an unblocked line on one side")
MIDDLE_LINE = Trick("Down the middle", "an unblocked middle row or column")
DIAGONAL_LINE = Trick("Long diagonal", "an unblocked line between corners")
BLUFF = Trick("Bluff", "win just after it missed a win")
COUNTER_FORK = Trick("Counter-fork", "block, and fork with the same move")
CORNER_TRAP = Trick("Corner trap", "a fork from three corners")
CENTRE_CELL, CORNER_CELLS = 4, (0, 2, 6, 8)
FORKS = {
    (False, 3): CORNER_TRAP,
    (True, 2): Trick("Triangle fork", "the centre and two corners"),
    (True, 1): Trick("Wedge fork", "the centre, a corner and an edge"),
    (True, 0): Trick("Windmill fork", "the centre and two edges"),
    (False, 2): Trick("Hook fork", "two corners and an edge"),
    (False, 1): Trick("Arrowhead fork", "a corner and both its edges"),
}
"""Fork tricks, keyed by whether the three pieces include the centre and by their corner count."""


def _classify_tictactoe_win(game: GameState[Board]) -> Trick:
    board, (before_threat, after_threat, _, _) = game.environment, game.get_state_history()[-4:]
    threat_move, threats = after_threat.moves[-1], after_threat.get_winning_moves(game.winner)
    if after_threat.get_winning_moves():
        return BLUFF
    winner_cells = set(after_threat.moves[game.winner :: 2])
    lines = [set(line) for line in board.lines.tolist()]
    threatened_lines = [
        line for line in lines if len(line & winner_cells) == 2 and line & set(threats)
    ]
    pieces = winner_cells & set().union(*(line for line in threatened_lines if threat_move in line))
    if len(threats) > 1 and len(pieces) == 3:
        fork = FORKS[CENTRE_CELL in pieces, len(pieces.intersection(CORNER_CELLS))]
        is_block = threat_move in before_threat.get_winning_moves(after_threat.current_player)
        return COUNTER_FORK if is_block and fork != CORNER_TRAP else fork
    line = board.get_winning_cells(game.state)
    return (
        SIDE_LINE
        if CENTRE_CELL not in line
        else DIAGONAL_LINE
        if set(line) & set(CORNER_CELLS)
        else MIDDLE_LINE
    )


TRICK_SET = TrickSet(
    create_tictactoe(),
    [SIDE_LINE, MIDDLE_LINE, DIAGONAL_LINE, BLUFF, *FORKS.values(), COUNTER_FORK],
    _classify_tictactoe_win,
)
