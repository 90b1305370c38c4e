"""The interface of a two-player game's rules, and the state of a game in progress.

Games are deterministic and have perfect information. Players alternate, and player 0 moves first.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.base import Environment
from tuirl.environments.board import batches
from tuirl.environments.board.game import DRAW, LOSS, UNDECIDED, WIN, Game
from tuirl.environments.board.position_graph import (
    MAX_POSITIONS,
    PositionGraph,
    build_position_graph,
)
from tuirl.errors import UsageError
from tuirl.registry import Family

__all__ = ["DRAW", "LOSS", "PLAYER_INDICES", "UNDECIDED", "WIN", "GameState", "TwoPlayerGame"]

PLAYER_INDICES = (0, 1)
MAX_LISTED_MOVES = 6


@dataclass(frozen=True)
class TwoPlayerGame(Environment, ABC):
    """The environment of a `Game`, with its names and its text forms.

    The legal moves must follow from the state alone, and equal states must have equal value for the
    player who moved last. Methods accept one state, or a batch with one state in each row.
    """

    unit_names = ("move", "game", "result")
    has_compiled_dynamics = True

    @property
    @abstractmethod
    def rules(self) -> Game:
        """The rules, which can be called from Python and passed to a kernel."""

    @property
    def initial_state(self) -> Ints:
        return self.rules.create_initial_state()

    @cached_property
    def action_count(self) -> int:
        """The number of distinct moves, which are indexed from 0."""
        return self.rules.action_count

    @cached_property
    def max_game_length(self) -> int:
        """The maximum number of plies in a game."""
        return self.rules.max_length

    def get_legal_action_mask(self, states: Ints) -> Bools:
        """Return a boolean mask of the legal moves in `states`, which must be non-terminal."""
        return batches.get_legal_action_mask(self.rules, states)

    def apply_action(self, states: Ints, move: int, player_index: int) -> Ints:
        """Return the new states after `player_index` plays the legal `move` in `states`."""
        if self.has_gravity and states.ndim > 1:  # The target cell differs between states.
            return np.apply_along_axis(self.apply_action, -1, states, move, player_index)
        return batches.apply_action(self.rules, states, player_index, move)

    def get_result(self, states: Ints, player_index: int) -> Floats:
        """Return WIN, DRAW, LOSS or UNDECIDED for `player_index`, who moved last in `states`."""
        return batches.get_results(self.rules, states, player_index)

    def get_position_graph(self) -> PositionGraph | None:
        """Return all positions, or None if there are too many."""
        return build_position_graph(self.rules, MAX_POSITIONS) if self.is_enumerable else None

    @abstractmethod
    def format_move(self, move: int) -> str:
        """Return a description of `move` that completes the phrase "I took"."""

    def format_short_move(self, move: int) -> str:
        """Return the name of `move` in a game that is written as text."""
        return self.format_move(move)

    @property
    def command_line_name(self) -> str:
        """The WORLD argument that opens this game."""
        return self.name

    @property
    def description(self) -> str:
        """The rules in their author's words, as plain text, or "" for a built-in game."""
        return ""

    @property
    def native_lines_per_move(self) -> float:
        """The source lines per move that `rules` runs as native code, which cannot be traced."""
        return 0.0

    @property
    def symmetries(self) -> Ints:
        """The permutations of a state's elements that preserve its value, one per row."""
        return np.arange(len(self.initial_state))[None]

    @property
    def player_names(self) -> tuple[str, str]:
        return ("first", "second")

    @property
    def is_enumerable(self) -> bool:
        """Whether the state space is small enough to enumerate."""
        return True

    @property
    def shape(self) -> tuple[int, int] | None:
        """The row and column counts of the game's grid of cells, or None if it has no grid."""
        return self.rules.shape

    def get_cells(self, states: Ints) -> Ints:
        """Return the cells of `states` in row-major order: 0 if empty, else 1 + the owner's index.

        Without a `shape`, there are none.
        """
        return states[..., : math.prod(self.shape or [0])]

    @property
    def has_gravity(self) -> bool:
        """Whether a piece drops to the lowest empty cell of its column."""
        return False

    @property
    def has_threats(self) -> bool:
        """Whether a player's winning move can be blocked by making that move first."""
        return False

    def is_short_win(self, ply_count: int) -> bool:
        """Return whether a win after `ply_count` moves is nearly the fastest possible."""
        return False

    def list_translations(self, moves: Sequence[int]) -> list[tuple[int, ...]]:
        """Return `moves` at every offset on the board at which they form the same pattern."""
        return [tuple(moves)]

    @property
    def family(self) -> Family:
        return "small game" if self.is_enumerable else "large board"

    def estimate_training_length(self, unit: str) -> int:
        game_count = 20_000 if self.is_enumerable else 2_000
        return game_count if unit == "episodes" else 10 * game_count

    def format_state(self, state: Ints) -> str:
        """Return `state` as a short single-line string."""
        return ",".join(map(str, state.tolist()))

    def format_extra_state(self, state: Ints) -> str:
        """Return the elements of `state` after its cells, or "" if the grid shows everything."""
        return ""

    def format_diagram(self, state: Ints, markers: Mapping[int, str]) -> list[str]:
        """Return `state` as lines of text, with `markers` on legal moves if they have a cell."""
        return [self.format_state(state)]

    def get_illegal_move_reason(self, state: Ints, move: int) -> str:
        """Return why `move` is illegal in `state`, as text that completes "move 3 is"."""
        moves = self.get_legal_action_mask(state).nonzero()[0].tolist()
        names = [*map(self.format_short_move, moves[:MAX_LISTED_MOVES])]
        names += ["…"] * (len(moves) > MAX_LISTED_MOVES)
        return f"not legal there; the legal moves are {', '.join(names)}"


class GameState[W: TwoPlayerGame]:
    """The state and move history of a game. An illegal move raises `UsageError`."""

    def __init__(self, environment: W, moves: Iterable[int] = ()) -> None:
        self.environment = environment
        self.states = [environment.initial_state]
        """The states after 0, 1, 2... moves."""
        self.moves: list[int] = []
        self.is_terminal = False
        self.winner: int | None = None
        for move in moves:
            self.apply_action(move)

    @property
    def state(self) -> Ints:
        return self.states[-1]

    @property
    def current_player(self) -> int:
        """The index of the player to move."""
        return len(self.moves) % 2

    def get_legal_actions(self) -> list[int]:
        return (
            []
            if self.is_terminal
            else self.environment.get_legal_action_mask(self.state).nonzero()[0].tolist()
        )

    def apply_action(self, move: int) -> None:
        environment, player_index = self.environment, self.current_player
        if self.is_terminal:
            raise UsageError(f"move {move!r} comes after the end of the game")
        if not isinstance(move, int | np.integer) or not 0 <= move < environment.action_count:
            raise UsageError(f"move must be from 0 to {environment.action_count - 1}, not {move!r}")
        if not environment.get_legal_action_mask(self.state)[int(move)]:
            reason = environment.get_illegal_move_reason(self.state, move)
            raise UsageError(f"move {move} is {reason}")
        self.states.append(environment.apply_action(self.state, int(move), player_index))
        self.moves.append(int(move))
        result = float(environment.get_result(self.state, player_index))
        self.is_terminal = result != UNDECIDED
        self.winner = {WIN: player_index, LOSS: 1 - player_index}.get(result)

    def get_winning_moves(self, player_index: int | None = None) -> list[int]:
        """Return the moves that win immediately for `player_index` (default: the current
        player).
        """
        player_index, moves = (
            self.current_player if player_index is None else player_index,
            self.get_legal_actions(),
        )
        if not moves:
            return []
        next_states = np.array(
            [self.environment.apply_action(self.state, move, player_index) for move in moves]
        )
        return list(compress(moves, self.environment.get_result(next_states, player_index) == WIN))

    def is_losing_move(self, move: int) -> bool:
        """Return whether `move` ends the game as a loss, or lets the opponent win immediately."""
        game = self.copy_with_moves(move)
        return game.winner == game.current_player or bool(game.get_winning_moves())

    def get_canonical_key(self) -> tuple[int, ...]:
        """Return a hashable key that is equal for all symmetric variants of this state."""
        return tuple(min(self.state[self.environment.symmetries].tolist()))

    def get_state_history(self) -> list[GameState[W]]:
        """Return the game states after 0, 1, 2... moves, up to the current one."""
        return [*map(self.copy_at_ply, range(len(self.states)))]

    def get_score(self, player_index: int) -> float:
        """Return WIN, DRAW or LOSS for `player_index`. The game must be terminal."""
        return DRAW if self.winner is None else WIN if self.winner == player_index else LOSS

    def copy_at_ply(self, ply_count: int) -> GameState[W]:
        """Return a new game state that contains only the first `ply_count` moves."""
        game = self.copy_with_moves()
        del game.moves[ply_count:], game.states[len(game.moves) + 1 :]
        if len(game.moves) < len(self.moves):
            game.is_terminal, game.winner = False, None
        return game

    def copy_with_moves(self, *moves: int) -> GameState[W]:
        """Return a copy of this game state with `moves` applied."""
        game = object.__new__(type(self))  # Several times faster than `copy.copy`.
        game.environment = self.environment
        game.states, game.moves = self.states.copy(), self.moves.copy()
        game.is_terminal, game.winner = self.is_terminal, self.winner
        for move in moves:
            game.apply_action(move)
        return game
