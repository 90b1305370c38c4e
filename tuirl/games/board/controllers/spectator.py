"""The rival's remarks on a game between two people.

Until the game ends, a remark states only what has happened. It never evaluates a position or
names a move that was not played, so it helps neither player.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from tuirl.environments.board.two_player import GameState
from tuirl.formatting import format_quantity

MIN_REMARK_INTERVAL = 3
"""The fewest plies between two remarks."""
MAX_REMARK_INTERVAL = 8
MIN_REPEATED_PLIES = 3


class Spectator:
    def __init__(self, player_names: Sequence[str], earlier_games: Sequence[list[int]]) -> None:
        """`player_names` is by player index. `earlier_games` are the pair's finished games."""
        self.player_names, self.earlier_games = player_names, earlier_games
        self.remarks: dict[int, str] = {}
        """The remarks so far, by the index of the move that each follows."""
        self._block_counts = [0, 0]

    def observe_move(self, position: GameState[Any], move: int) -> None:
        """Record a remark on `move`, which is about to be played in `position`, if one is due."""
        ply, player_index = len(position.moves), position.current_player
        is_block = position.environment.has_threats and move in position.get_winning_moves(
            1 - player_index
        )
        self._block_counts[player_index] += is_block
        interval = ply - max(self.remarks, default=-MIN_REMARK_INTERVAL)
        if interval < MIN_REMARK_INTERVAL:
            return
        for remark in self._iter_remarks(position, move, is_block, interval):
            if remark not in self.remarks.values():
                self.remarks[ply] = remark
                return

    def _iter_remarks(
        self, position: GameState[Any], move: int, is_block: bool, interval: int
    ) -> Iterator[str]:
        """Yield the remarks that are true of `move`, in priority order."""
        name, move_name = (
            self.player_names[position.current_player],
            position.environment.format_move(move),
        )
        moves, option_count = [*position.moves, move], len(position.get_legal_actions())
        repeat_count = sum(game[: len(moves)] == moves for game in self.earlier_games)
        earlier_text = f"{repeat_count} of your earlier games"
        if is_block:
            block_count = self._block_counts[position.current_player]
            suffix = f" That is {block_count} blocks in this game." * (block_count > 1)
            yield f"{name} blocked a winning move with {move_name}.{suffix}"
        if not position.moves:
            suffix = f", as {earlier_text} began" * bool(repeat_count)
            yield f"{name} opens with {move_name}{suffix}."
        if option_count == 1:
            yield f"{name} had only one legal move."
        if repeat_count and len(moves) >= MIN_REPEATED_PLIES:
            yield f"These {len(moves)} moves also began {earlier_text}."
        if self.earlier_games and len(moves) > max(map(len, self.earlier_games)):
            yield "This is now the longest game that you two have played here."
        if interval >= MAX_REMARK_INTERVAL:
            options = format_quantity(option_count, "legal move")
            yield f"On move {len(moves)}, {name} chose {move_name} from {options}."

    def describe_finished_game(self, game: GameState[Any]) -> str:
        """Return the remark on the finished `game`, which may name the last missed win."""
        format_move = game.environment.format_move
        for position in reversed(game.get_state_history()[:-1]):
            ply, winning_moves = len(position.moves), position.get_winning_moves()
            if winning_moves and game.moves[ply] not in winning_moves:
                return (
                    f"Now I can say it: on move {ply + 1}, {self.player_names[ply % 2]} "
                    f"could have won at once with {format_move(winning_moves[0])}."
                )
        length_text = format_quantity(len(game.moves), "move")
        if game.winner is not None and game.winner != game.current_player:
            name, move_name = self.player_names[game.winner], format_move(game.moves[-1])
            return f"{name} won with {move_name}, after {length_text} in all."
        return f"That game lasted {length_text}, and nobody missed an immediate win."
