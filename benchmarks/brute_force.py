"""A plain minimax solver for "win in N", which shares no code with tuirl and prunes no move."""

import re
from functools import cache

import numpy as np
from numba import njit

BOARDS = {
    "tictactoe": (3, 3, 3, False),
    "four-in-a-row": (7, 6, 4, True),
    "gomoku": (9, 9, 5, False),
}
"""The width, height, line length and gravity of each named board."""
NIM_HEAPS = (3, 4, 5)
NIM_MOVES = [(heap, count + 1) for heap, size in enumerate(NIM_HEAPS) for count in range(size)]


def list_solutions(world: str, moves: list[int], length: int) -> list[int]:
    """Return the moves with which the player to move after `moves` wins within `length` moves."""
    if length == 0:
        return []
    if world == "nim":
        heaps = NIM_HEAPS
        for move in moves:
            heaps = take_stones(heaps, move)
        return [
            move for move in list_nim_moves(heaps) if wins_nim(take_stones(heaps, move), length)
        ]
    width, height, line_length, has_gravity = parse_board(world)
    grid, solutions = np.zeros((height, width), np.int64), []
    for ply, move in enumerate(moves):
        grid[find_cell(grid, has_gravity, move)] = 1 if (len(moves) - ply) % 2 == 0 else 2
    for move in range(width if has_gravity else width * height):
        row, column = find_cell(grid, has_gravity, move)
        if row >= 0 and is_won_after(grid, line_length, has_gravity, row, column, 1, length):
            solutions.append(move)
    return solutions


def parse_board(world: str) -> tuple[int, int, int, bool]:
    if world in BOARDS:
        return BOARDS[world]
    width, height, *line_length = map(int, re.findall(r"\d+", world))
    return width, height, line_length[0] if line_length else 5, False


def list_nim_moves(heaps: tuple[int, ...]) -> list[int]:
    return [move for move, (heap, count) in enumerate(NIM_MOVES) if heaps[heap] >= count]


def take_stones(heaps: tuple[int, ...], move: int) -> tuple[int, ...]:
    heap, count = NIM_MOVES[move]
    return tuple(size - count * (index == heap) for index, size in enumerate(heaps))


@cache
def wins_nim(heaps: tuple[int, ...], length: int) -> bool:
    """Return whether the move that left `heaps` is the first of a win within `length` moves."""
    replies = [take_stones(heaps, move) for move in list_nim_moves(heaps)]
    return all(
        length > 1
        and any(wins_nim(take_stones(reply, move), length - 1) for move in list_nim_moves(reply))
        for reply in replies
    )


@njit
def find_cell(grid, has_gravity, move):
    """Return the row and column that `move` fills. The row is -1 if the move is illegal."""
    height, width = grid.shape
    if not has_gravity:
        return (move // width if grid[move // width, move % width] == 0 else -1), move % width
    row = height - 1
    while row >= 0 and grid[row, move] != 0:
        row -= 1
    return row, move


@njit
def completes_line(grid, line_length, row, column, piece):
    height, width = grid.shape
    for row_step, column_step in ((0, 1), (1, 0), (1, 1), (1, -1)):
        count = 1
        for sign in (1, -1):
            y, x = row + sign * row_step, column + sign * column_step
            while 0 <= y < height and 0 <= x < width and grid[y, x] == piece:
                count, y, x = count + 1, y + sign * row_step, x + sign * column_step
        if count >= line_length:
            return True
    return False


@njit("boolean(int64[:, ::1], int64, boolean, int64, int64, int64, int64)")
def is_won_after(grid, line_length, has_gravity, row, column, piece, length):
    """Return whether piece 1 wins within `length` moves, this one included, after `piece` moves."""
    if completes_line(grid, line_length, row, column, piece):
        return piece == 1
    if piece == 1:
        length -= 1
    if length == 0:
        return False
    grid[row, column] = piece
    next_piece, is_won, is_decided = 3 - piece, False, False
    # Moves that complete a line come first. Only such a move can be a win in 1.
    for is_urgent_pass in (True, False):
        for move in range(grid.shape[1] if has_gravity else grid.size):
            y, x = find_cell(grid, has_gravity, move)
            if y < 0:
                continue
            is_urgent = completes_line(grid, line_length, y, x, next_piece) or completes_line(
                grid, line_length, y, x, piece
            )
            if is_urgent == is_urgent_pass:
                is_won = is_won_after(grid, line_length, has_gravity, y, x, next_piece, length)
                is_decided = is_won == (next_piece == 1)
                if is_decided:
                    break
        if is_decided or (length == 1 and next_piece == 1):
            break
    grid[row, column] = 0
    return is_won
