"""A session of puzzles, each played out against the best defence. It uses no agent."""

import time
from collections.abc import Iterator
from datetime import date
from enum import Enum, auto
from functools import partial
from threading import Event
from typing import Any, NamedTuple

from tuirl.environments.board.two_player import GameState
from tuirl.gameplay.commands import Command
from tuirl.gameplay.jobs import JobScheduler
from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.gameplay.profile.store import GameLog
from tuirl.gameplay.puzzles.collection import SET_SIZE, Attempt, PuzzleCollection
from tuirl.gameplay.puzzles.finder import QUICK_SCAN, list_unscanned_games, replay_moves, scan_game
from tuirl.gameplay.puzzles.puzzle import Puzzle
from tuirl.games.board.controllers.proof_line import ProofLine
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.solvers.games.proof import Proof, Prover

EXAMPLE_WORLD, EXAMPLE_MOVES, EXAMPLE_LENGTH = "tictactoe", [0, 1, 4, 8], 2
"""The position that explains puzzles to a user who has none."""


class Phase(Enum):
    LOADING = auto()
    IDLE = auto()
    """No puzzle is open: none is due, or a set is complete."""
    SOLVING = auto()
    SOLVED = auto()
    FAILED = auto()
    REVEALED = auto()


class Verdict(NamedTuple):
    remaining_length: int | None
    """The moves that the user still needs, or None if the move does not win in time."""
    reply: int | None
    """The best defence, or None if the game is over."""


def judge_move(game: GameState[Any], length: int) -> Verdict:
    """Judge the last move of `game`, after which its player had `length` moves left to win."""
    prover, attacker = Prover(game.environment), 1 - game.current_player
    remaining_length = prover.find_win_length(game, attacker, length)
    if game.is_terminal:
        return Verdict(remaining_length, None)
    if remaining_length is None:
        return Verdict(None, prover.find_refutation(game, length))
    return Verdict(remaining_length, prover.list_longest_defences(game, remaining_length)[0])


class PuzzleSession:
    def __init__(self, player: PlayerProfile) -> None:
        self.player, self.store, self.jobs = player, player.store, JobScheduler()
        self.phase = Phase.LOADING
        self.collection: PuzzleCollection | None = None
        self.puzzle: Puzzle | None = None
        self.game: GameState[Any] | None = None
        self.line: ProofLine | None = None
        self.remaining_length = 0
        self.results: dict[str, tuple[Puzzle, bool]] = {}
        """By id, each attempted puzzle of the current set and whether it was solved."""
        self.rating_change: int | None = None
        """The effect of the open puzzle on the rating."""
        self.unscanned_logs: list[GameLog] = []
        self._skipped_ids: set[str] = set()
        self._closed = Event()

    def load_puzzles(self) -> None:
        """Read the store, and scan any games that have not been scanned."""

        def list_logs() -> list[GameLog]:
            self.player.load_played_games()
            return list_unscanned_games(self.store, QUICK_SCAN)

        self.jobs.submit_query(list_logs, self._start_scan)

    def close(self) -> None:
        self._closed.set()
        self.jobs.close()

    def _start_scan(self, logs: list[GameLog]) -> None:
        was_scanning, self.unscanned_logs = bool(self.unscanned_logs), logs
        self._apply_collection(PuzzleCollection(self.store))
        if not was_scanning:
            self._scan_next_game()

    def _scan_next_game(self) -> None:
        def apply_scan(puzzles: list[Puzzle]) -> None:
            self.unscanned_logs = [other for other in self.unscanned_logs if other != log]
            if self.collection:
                self.collection.puzzles |= {puzzle.id: puzzle for puzzle in puzzles}
                self._apply_collection(self.collection)
            self._scan_next_game()

        if self.unscanned_logs:
            log = self.unscanned_logs[0]
            scan = partial(scan_game, self.store, log, QUICK_SCAN, self._closed.is_set)
            self.jobs.submit_background(scan, apply_scan)

    def _apply_collection(self, collection: PuzzleCollection) -> None:
        self.collection = collection
        if self.phase in (Phase.LOADING, Phase.IDLE) and not self.is_set_complete:
            self.open_next_puzzle()

    @property
    def due_puzzles(self) -> list[Puzzle]:
        puzzles = self.collection.list_due_puzzles(date.today()) if self.collection else []
        return [puzzle for puzzle in puzzles if puzzle.id not in self._skipped_ids]

    @property
    def is_set_complete(self) -> bool:
        return len(self.results) >= SET_SIZE

    @property
    def is_human_turn(self) -> bool:
        return self.phase == Phase.SOLVING and not self.jobs.has_pending_query

    @property
    def human_index(self) -> int:
        return len(self.puzzle.moves) % 2 if self.puzzle else 0

    def open_next_puzzle(self) -> None:
        self.jobs.cancel_queries()
        self.rating_change = None
        for puzzle in [] if self.is_set_complete else self.due_puzzles:
            if replay_moves(puzzle.world, puzzle.moves):
                self.puzzle = puzzle
                self.restart_puzzle()
                return
            self._skipped_ids.add(puzzle.id)
        self.phase = Phase.IDLE
        if not self.puzzle and (example := replay_moves(EXAMPLE_WORLD, EXAMPLE_MOVES)):
            self.game = example
            proof = Prover(example.environment).prove_position(example, EXAMPLE_LENGTH)
            self.line = proof and ProofLine(example, proof)

    def start_next_set(self) -> None:
        self.results.clear()
        self.open_next_puzzle()

    def skip_puzzle(self) -> None:
        """Open the next puzzle. One that is skipped before its result stays due."""
        if self.puzzle:
            self._skipped_ids.add(self.puzzle.id)
        self.open_next_puzzle()

    def restart_puzzle(self) -> None:
        assert self.puzzle
        self.jobs.cancel_queries()
        self.game = replay_moves(self.puzzle.world, self.puzzle.moves)
        self.phase, self.line, self.remaining_length = Phase.SOLVING, None, self.puzzle.win_in

    def play_move(self, move: int) -> None:
        """Play `move` for the user. Ignore it if it is illegal or out of turn."""
        if self.game and self.is_human_turn and move in self.game.get_legal_actions():
            self.game = self.game.copy_with_moves(move)
            query = partial(judge_move, self.game, self.remaining_length - 1)
            self.jobs.submit_query(query, self._apply_verdict)

    def _apply_verdict(self, verdict: Verdict) -> None:
        assert self.game
        if verdict.reply is not None:
            self.game = self.game.copy_with_moves(verdict.reply)
        if verdict.remaining_length is None:
            self._finish_puzzle(Phase.FAILED)
        elif self.game.is_terminal:
            self._finish_puzzle(Phase.SOLVED)
        else:
            self.remaining_length = verdict.remaining_length

    def reveal_solution(self) -> None:
        assert self.puzzle
        self.restart_puzzle()
        self._finish_puzzle(Phase.REVEALED)
        game = self.game
        assert game

        def show_proof(proof: Proof | None) -> None:
            self.line = proof and ProofLine(game, proof)

        query = partial(
            Prover(game.environment).build_proof, game, self.human_index, self.puzzle.win_in
        )
        self.jobs.submit_query(query, show_proof)

    def _finish_puzzle(self, phase: Phase) -> None:
        """Enter `phase`. Only the first result of a puzzle in a set is recorded."""
        assert self.puzzle
        assert self.collection
        self.phase, puzzle, collection = phase, self.puzzle, self.collection
        if puzzle.id not in self.results:
            previous_rating, is_solved = collection.rating, phase == Phase.SOLVED
            collection.record_attempt(Attempt(puzzle.id, time.time(), is_solved))
            self.results[puzzle.id] = puzzle, is_solved
            if collection.rating != previous_rating:
                self.rating_change = round(collection.rating.rating) - round(previous_rating.rating)

    def iter_commands(self) -> Iterator[Command]:
        if self.phase == Phase.IDLE and self.due_puzzles:
            yield Command("enter,n", "more puzzles", self.start_next_set)
        elif self.phase == Phase.SOLVING:
            yield Command("g", "solution", self.reveal_solution, "the solution; counts as a miss")
            yield Command("n", "skip", self.skip_puzzle, "leave this puzzle for another time")
        elif self.phase in (Phase.SOLVED, Phase.FAILED, Phase.REVEALED):
            yield Command("enter,n", "next", self.open_next_puzzle, allows_repeat=False)
            yield Command("r", "try again", self.restart_puzzle, "try again, unrated")
            if self.phase != Phase.REVEALED:
                yield Command("g", "solution", self.reveal_solution)
        if line := self.line:
            yield Command("right", "step", partial(line.move_index, 1), "", "←→")
            yield Command("left", "", partial(line.move_index, -1))

    def build_scene(self) -> BoardViewModel | None:
        if line := self.line:
            return BoardViewModel(line.position, self.human_index, markers=line.markers)
        return BoardViewModel(self.game, self.human_index) if self.game else None
