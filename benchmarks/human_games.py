"""Read the human four-in-a-row games of van Opheusden et al. (Nature, 2023).

The file is `data_hvh.txt` of github.com/basvanopheusden/fourinarow, and is not distributed here.
"""

from collections import defaultdict
from pathlib import Path

from tuirl.environments.base import resolve_environment
from tuirl.environments.board.two_player import GameState

ENVIRONMENT_NAME = "tictactoe:9x4:4"


def read_games(path: Path) -> dict[int, list[tuple[GameState, int]]]:
    """Return each participant's games in file order, with the participant's player index.

    The opponent's moves are recovered from the positions, because the file may omit their rows.
    """
    board, games = resolve_environment(ENVIRONMENT_NAME), defaultdict(list)
    for row in path.read_text().splitlines():
        black, white, _color, move, _milliseconds, _fold, participant = row.split()
        pieces, participant_games = int(black) | int(white), games[int(participant)]
        if pieces.bit_count() < 2:
            participant_games.append((GameState(board), pieces.bit_count()))
        game = participant_games[-1][0]
        if opponent_move := pieces - sum(1 << cell for cell in game.moves):
            game.apply_action(opponent_move.bit_length() - 1)
        game.apply_action(int(move).bit_length() - 1)
    for participant_games in games.values():
        for game, _ in participant_games:
            final_moves = game.get_winning_moves() or game.get_legal_actions()
            if final_moves and game.copy_with_moves(final_moves[0]).is_terminal:
                game.apply_action(final_moves[0])
    return dict(games)
