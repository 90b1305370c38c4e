"""Scripted players that simulate newcomers to ultimate tic-tac-toe.

They have their own implementation of the rules, and share no code with tuirl.
"""

import math
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from benchmarks.players import LINES

MASKS_WITH_LINE = {
    mask for mask in range(512) if any(all(mask >> cell & 1 for cell in line) for line in LINES)
}
EMPTY_CELLS = [[cell for cell in range(9) if not mask >> cell & 1] for mask in range(512)]
CASUAL_BLOCK_PROBABILITY = 0.5
KEEN_OVERSIGHT_PROBABILITY = 0.2
STRONG_PLAYOUT_COUNT, UCT_EXPLORATION = 250, 1.0


class Position(NamedTuple):
    cell_masks: tuple[int, ...] = (0,) * 18
    """At `9 * player + board`, the player's cells in that board."""
    board_masks: tuple[int, ...] = (0, 0)
    """By player, the won boards."""
    closed_mask: int = 0
    target_board: int | None = None
    """The only board in which the next move may be, or None for a free choice."""
    player: int = 0

    @property
    def is_lost(self) -> bool:
        return self.board_masks[1 - self.player] in MASKS_WITH_LINE

    def list_moves(self) -> list[int]:
        boards = range(9) if self.target_board is None else [self.target_board]
        return [
            9 * board + cell
            for board in ([] if self.is_lost else boards)
            if not self.closed_mask >> board & 1
            for cell in EMPTY_CELLS[self.cell_masks[board] | self.cell_masks[9 + board]]
        ]

    def is_board_win(self, move: int, player: int) -> bool:
        return self.cell_masks[9 * player + move // 9] | 1 << move % 9 in MASKS_WITH_LINE

    def apply_move(self, move: int) -> Position:
        (board, cell), is_win = divmod(move, 9), self.is_board_win(move, self.player)
        cell_masks, board_masks = [*self.cell_masks], [*self.board_masks]
        cell_masks[9 * self.player + board] |= 1 << cell
        board_masks[self.player] |= is_win << board
        is_full = cell_masks[board] | cell_masks[9 + board] == 511
        closed_mask = self.closed_mask | (is_win or is_full) << board
        target_board = None if closed_mask >> cell & 1 else cell
        return Position(
            tuple(cell_masks), tuple(board_masks), closed_mask, target_board, 1 - self.player
        )


def replay_moves(moves: list[int]) -> Position:
    position = Position()
    for move in moves:
        position = position.apply_move(move)
    return position


def choose_casual_move(game, rng: Random) -> int:
    """Win the game or a small board if possible, block half the time, and else move at random.

    It never considers where its move sends the opponent.
    """
    position = replay_moves(game.moves)
    moves, should_block = position.list_moves(), rng.random() < CASUAL_BLOCK_PROBABILITY
    return rng.choice(
        [move for move in moves if position.apply_move(move).is_lost]
        or [move for move in moves if position.is_board_win(move, position.player)]
        or [
            move
            for move in moves
            if should_block and position.is_board_win(move, 1 - position.player)
        ]
        or moves
    )


def choose_keen_move(game, rng: Random) -> int:
    """Win, block and build lines, and avoid giving away the game, a board or a free choice.

    On one move in five, it overlooks where it sends the opponent.
    """
    position, is_careful = replay_moves(game.moves), rng.random() >= KEEN_OVERSIGHT_PROBABILITY
    player = position.player

    def score_move(move: int) -> float:
        after = position.apply_move(move)
        neighbours = range(move - move % 9, move - move % 9 + 9)
        free_mask = ~after.cell_masks[9 * (1 - player) + move // 9]
        has_threat = any(
            free_mask >> other % 9 & 1 and after.is_board_win(other, player) for other in neighbours
        )
        score = (
            1_000 * after.is_lost
            + 5 * position.is_board_win(move, player)
            + 2 * position.is_board_win(move, 1 - player)
            + has_threat
        )
        if is_careful:
            replies = [
                reply for reply in after.list_moves() if after.is_board_win(reply, 1 - player)
            ]
            score -= 4 * bool(replies) + 2 * (after.target_board is None)
            score -= 100 * any(after.apply_move(reply).is_lost for reply in replies)
        return score + rng.random()

    return max(position.list_moves(), key=score_move)


@dataclass
class SearchNode:
    position: Position
    visit_count: int = 0
    total_score: float = 0.0
    """The sum of the scores of the player who moved into `position`."""
    children: dict[int, SearchNode] = field(default_factory=dict)


def run_playout(node: SearchNode, rng: Random) -> float:
    """Add one UCT playout to `node`, and return its score for the player who moved into it."""
    position, moves = node.position, node.position.list_moves()
    if moves and node.visit_count:
        if untried_moves := [move for move in moves if move not in node.children]:
            move = rng.choice(untried_moves)
            child = node.children[move] = SearchNode(position.apply_move(move))
        else:
            log_count = math.log(node.visit_count)
            child = max(
                node.children.values(),
                key=lambda child: (
                    child.total_score / child.visit_count
                    + UCT_EXPLORATION * math.sqrt(log_count / child.visit_count)
                ),
            )
        score = 1 - run_playout(child, rng)
    else:
        while moves:
            position = position.apply_move(rng.choice(moves))
            moves = position.list_moves()
        score = float(position.player == node.position.player) if position.is_lost else 0.5
    node.visit_count, node.total_score = node.visit_count + 1, node.total_score + score
    return score


def choose_strong_move(game, rng: Random) -> int:
    """Choose the most visited move of a UCT search with `STRONG_PLAYOUT_COUNT` random playouts."""
    root = SearchNode(replay_moves(game.moves), visit_count=1)
    for _ in range(STRONG_PLAYOUT_COUNT):
        run_playout(root, rng)
    children = root.children
    return max(children, key=lambda move: (children[move].visit_count, children[move].total_score))


ULTIMATE_PLAYERS = {
    "casual": choose_casual_move,
    "keen": choose_keen_move,
    "strong": choose_strong_move,
}
