"""A reproducible estimate of how slow a user's rules are: the lines of theirs that a move runs."""

import sys
from functools import cache
from types import FrameType
from typing import Any

import numpy as np

from tuirl.environments.board.user import dispatch
from tuirl.environments.board.user.playouts import play_random_games
from tuirl.environments.board.user.rules import UserRules

SAMPLE_MOVE_COUNT = 4


@cache
def count_lines_per_move(rules: UserRules) -> float:
    """Return the mean count of lines to list the legal actions, apply one and get the result."""
    declaration, game = rules.metadata.declaration, play_random_games(rules, 1, seed=0)
    run_operation = dispatch.create_dispatcher(declaration, declaration.methods)
    plies = np.linspace(0, len(game.actions) - 1, SAMPLE_MOVE_COUNT, dtype=np.int64).tolist()
    output, line_count = np.zeros(rules.action_count, np.int64), 0

    def count_line(frame: FrameType, event: str, argument: object) -> Any:
        nonlocal line_count
        line_count += event == "line"
        return count_line if frame.f_code.co_filename in declaration.source.paths else None

    previous_trace = sys.gettrace()
    sys.settrace(count_line)
    try:
        for ply in plies:
            state, action = game.states[ply].copy(), int(game.actions[ply])
            for operation in (
                dispatch.LIST_LEGAL_ACTIONS,
                dispatch.APPLY_ACTION,
                dispatch.GET_RESULT,
            ):
                run_operation(operation, state, ply % 2, action, output)
    finally:
        sys.settrace(previous_trace)
    return line_count / SAMPLE_MOVE_COUNT
