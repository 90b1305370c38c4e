"""Find puzzles in the user's finished board games."""

from collections.abc import Callable
from itertools import takewhile
from random import Random
from typing import Any, NamedTuple

from tuirl.environments.board.two_player import PLAYER_INDICES, GameState, TwoPlayerGame
from tuirl.errors import TuirlError
from tuirl.gameplay.profile.store import GameLog, PlayerStore
from tuirl.gameplay.profile.worlds import find_loaded_environment
from tuirl.gameplay.puzzles.collection import load_scan_levels, save_scan
from tuirl.gameplay.puzzles.puzzle import (
    Puzzle,
    PuzzleSource,
    compute_puzzle_id,
    estimate_difficulty,
)
from tuirl.registry.user_games import is_user_game_name
from tuirl.solvers.games.proof import Prover

SOURCE_MODE = "duel"
MAX_SOLUTION_FRACTION = 0.5
"""A position in which a larger fraction of the moves wins is too easy."""
MAX_SHORT_LENGTH = 3
MAX_REWOUND_PLIES = 6
GAME_MOVE_PROBABILITY = 0.7
"""The probability that a variation's move is one of the source game's, which keeps it local."""


class ScanSettings(NamedTuple):
    level: int
    """A game is scanned again only at a higher level."""
    max_length: int
    node_limit: int
    """The limit for one position."""
    max_missed_count: int
    max_similar_count: int
    variation_count: int


QUICK_SCAN = ScanSettings(1, 5, 20_000, 3, 2, 20)
DEEP_SCAN = ScanSettings(2, 7, 300_000, 5, 5, 40)


class GameScanner:
    """Finds the puzzles of one game. The result depends only on the game and the settings."""

    def __init__(
        self,
        game: GameState[Any],
        log: GameLog,
        settings: ScanSettings,
        is_cancelled: Callable[[], bool],
    ) -> None:
        self.game, self.log, self.settings, self.is_cancelled = game, log, settings, is_cancelled
        self.positions = game.get_state_history()
        self.prover = Prover(game.environment, settings.node_limit)

    def find_puzzles(self) -> list[Puzzle]:
        first_ply, human_index = len(self.log.setup.get("opening", [])), self.log.setup["seat"]
        # Later positions come first, so that the transposition table helps with earlier ones.
        plies = range(first_ply, len(self.game.moves))[::-1]
        puzzles = [
            *self._find_conceded_wins([ply for ply in plies if ply % 2 != human_index]),
            *self._find_missed_wins([ply for ply in plies if ply % 2 == human_index]),
        ]
        return puzzles + self._find_similar_wins(puzzles)

    def _find_conceded_wins(self, plies: list[int]) -> list[Puzzle]:
        """Return the earliest position from which the rival kept a forced win to the end.

        If that win is long, a short one from the same attack is returned too.
        """
        if self.log.result != -1 and self.game.winner != 1 - self.log.setup["seat"]:
            return []
        lengths = takewhile(bool, (self._find_win_length(self.positions[ply]) for ply in plies))
        puzzles, max_length = [], self.settings.max_length
        for ply, length in reversed([*zip(plies, lengths, strict=False)]):
            if length and 1 < length <= max_length:
                position = self.positions[ply]
                if puzzle := self._create_puzzle(position, length, PuzzleSource.CONCEDED):
                    puzzles.append(puzzle)
                    max_length = MAX_SHORT_LENGTH if length > MAX_SHORT_LENGTH else 0
        return puzzles

    def _find_missed_wins(self, plies: list[int]) -> list[Puzzle]:
        """Return the missed wins. One that stayed open for several moves counts once."""
        puzzles: dict[tuple[int, ...], Puzzle] = {}
        for ply in plies:
            position = self.positions[ply]
            if not (length := self._find_win_length(position)):
                continue
            next_length = self.prover.find_win_length(
                self.positions[ply + 1], position.current_player, length - 1
            )
            if next_length is None:
                puzzle = self._create_puzzle(position, length, PuzzleSource.MISSED)
                if puzzle and puzzle.played_move not in puzzle.solutions:
                    puzzles[tuple(puzzle.solutions)] = puzzle
        return [*reversed(puzzles.values())][: self.settings.max_missed_count]

    def _find_similar_wins(self, originals: list[Puzzle]) -> list[Puzzle]:
        """Return wins in variations of `originals`, or of the game's end if there are none."""
        rng = Random(repr((self.game.moves, self.settings.level)))
        plies = [len(puzzle.moves) for puzzle in originals] or [len(self.game.moves)]
        seen_ids, puzzles = {*map(compute_puzzle_id, self.positions)}, list[Puzzle]()
        for _ in range(self.settings.variation_count):
            position = self._sample_variation(rng.choice(plies), rng)
            if position.is_terminal or (puzzle_id := compute_puzzle_id(position)) in seen_ids:
                continue
            seen_ids.add(puzzle_id)
            if (length := self._find_win_length(position)) and length > 1:
                puzzle = self._create_puzzle(position, length, PuzzleSource.SIMILAR)
                if puzzle and all(puzzle.solutions != other.solutions for other in puzzles):
                    puzzles.append(puzzle)
            if len(puzzles) == self.settings.max_similar_count:
                break
        return puzzles

    def _sample_variation(self, ply: int, rng: Random) -> GameState[Any]:
        """Return a position that branches from the game shortly before `ply`."""
        start_ply = max(0, ply - rng.randint(1, MAX_REWOUND_PLIES))
        position = self.positions[start_ply].copy_with_moves()
        for _ in range(ply - start_ply + rng.randint(0, 1)):
            if not (moves := position.get_legal_actions()):
                break
            game_moves = [move for move in self.game.moves[start_ply:] if move in moves]
            is_game_move = game_moves and rng.random() < GAME_MOVE_PROBABILITY
            position.apply_action(rng.choice(game_moves if is_game_move else moves))
        return position

    def _find_win_length(self, position: GameState[Any]) -> int | None:
        if self.is_cancelled():
            return None
        return self.prover.find_win_length(
            position, position.current_player, self.settings.max_length
        )

    def _create_puzzle(
        self, position: GameState[Any], length: int, source: PuzzleSource
    ) -> Puzzle | None:
        """Return the puzzle, or None if a move is undecided or too many moves win."""
        solutions = self.prover.list_winning_moves(position, length)
        max_solution_count = MAX_SOLUTION_FRACTION * len(position.get_legal_actions())
        if not solutions or len(solutions) > max_solution_count:
            return None
        return Puzzle(
            compute_puzzle_id(position),
            self.log.world,
            position.moves,
            solutions,
            length,
            estimate_difficulty(position, solutions, length),
            source,
            None if source == PuzzleSource.SIMILAR else self.game.moves[len(position.moves)],
            self.log.updated,
        )


def replay_moves(world: str, moves: list[int]) -> GameState[Any] | None:
    """Return the game after `moves`, or None unless `world` is loaded and they are legal in it."""
    environment = find_loaded_environment(world)
    try:
        return GameState(environment, moves) if isinstance(environment, TwoPlayerGame) else None
    except TuirlError:
        return None


def scan_game(
    store: PlayerStore,
    log: GameLog,
    settings: ScanSettings = QUICK_SCAN,
    is_cancelled: Callable[[], bool] = lambda: False,
) -> list[Puzzle]:
    """Store the puzzles of `log`, and return the new ones. A cancelled scan stores nothing."""
    game = replay_moves(log.world, log.moves) if log.setup.get("seat") in PLAYER_INDICES else None
    puzzles = GameScanner(game, log, settings, is_cancelled).find_puzzles() if game else []
    return [] if is_cancelled() else save_scan(store, log, settings.level, puzzles)


def list_unscanned_games(store: PlayerStore, settings: ScanSettings) -> list[GameLog]:
    """Return the games that have not been scanned at the level of `settings`, newest first.

    A user's game that is not loaded is left for a later scan.
    """
    levels = load_scan_levels(store)
    logs = store.list_games(mode=SOURCE_MODE, finished=True)
    return [
        log
        for log in logs
        if levels.get(str(log.number), 0) < settings.level
        and (not is_user_game_name(log.world) or find_loaded_environment(log.world))
    ]
