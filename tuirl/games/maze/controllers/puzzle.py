"""The puzzle controller: piece placement, animation of attempts, and scoring."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.random import Generator

from tuirl.agents.agent import Agent
from tuirl.environments.maze.maze import ARROWS, DIRECTIONS, WALL
from tuirl.errors import UsageError
from tuirl.gameplay.commands import Command, MenuRequest, NotifyRequest, ShareRequest
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.participants import Human, Participant
from tuirl.gameplay.policy_view import PolicyView
from tuirl.gameplay.session import Session
from tuirl.games.maze.controllers.scene import (
    AGENT_STEP_MARK,
    Mark,
    Scene,
    Sprite,
    mark_visited_states,
    trace_greedy_route,
)
from tuirl.games.maze.puzzles import progress
from tuirl.games.maze.puzzles.book import find_puzzle
from tuirl.games.maze.puzzles.judge import Judge, Verdict
from tuirl.games.maze.puzzles.puzzle import UNIQUE_PIECE_TYPES, Piece, Puzzle
from tuirl.games.maze.puzzles.rules import format_flag
from tuirl.games.maze.puzzles.trial import PuzzleAttempt

PUT, TAKE, TRY, FAILED, HINT = "put", "take", "try", "failed", "hint"
FRAME_SECONDS, TRAINING_FRAME_COUNT = 1 / 16, 30
FIRST_FRAME_STEP_COUNT = 50
"""Training steps grow geometrically from this count, because the values change most at first."""
STEPS_PER_SPEED_INCREMENT = 20
"""The animation plays one more step per frame after each multiple of this step count."""
FLOWERS_MARK = Mark("✿", "danger")


@lru_cache(4)
def _get_cached_judges(key: str) -> list[Judge]:
    return [Judge(part) for part in find_puzzle(key).parts]


def _compute_verdicts(judges: Sequence[Judge], pieces: Sequence[Piece]) -> list[Verdict]:
    return [judge.compute_verdict(pieces) for judge in judges]


def _iter_frames(attempts: Sequence[PuzzleAttempt]) -> Iterator[int]:
    """Advance `attempts` in turn by one animation frame, yielding the index of the active one."""
    for index, attempt in enumerate(attempts):
        if attempt.is_training:
            practice = attempt.puzzle.practice
            for total in np.geomspace(FIRST_FRAME_STEP_COUNT, practice, TRAINING_FRAME_COUNT):
                attempt.train_agent(round(total) - attempt.training_step_count)
                yield index
        steps = attempt.iter_steps()
        while not attempt.is_finished:
            episode_count = len(attempt.failure_reasons)
            step_count = sum(map(len, attempt.runner.episodes))
            for _ in range(1 + step_count // STEPS_PER_SPEED_INCREMENT):
                next(steps)
                # Display each episode's last state for a frame.
                if len(attempt.failure_reasons) > episode_count:
                    break
            yield index


def mark_objective_states(puzzle: Puzzle) -> dict[int, Mark]:
    """Return the marks of the flowers, and of the flags of all roles."""
    return dict.fromkeys(puzzle.flower_states, FLOWERS_MARK) | {
        state: Mark(format_flag(puzzle, state), "you")
        for part in puzzle.parts
        for state in part.flag_states
    }


class PuzzleController(GameController):
    """Runs a puzzle with the puzzle's own agents, one for each role.

    The session's agent is neither used nor trained.
    """

    name, title, description = (
        progress.MODE,
        "Puzzles",
        "Trap it, teach it or bribe it, in few pieces.",
    )
    view, game_noun, is_competitive = "games.maze.views.puzzle:PuzzleView", "puzzle", False

    def __init__(self, session: Session, rng: Generator) -> None:
        super().__init__(session, rng)
        self.should_show_values = True

    @property
    def agent(self) -> Agent:
        return self.current_attempt.agent

    @property
    def agent_name(self) -> str:
        return self.current_attempt.puzzle.name

    @property
    def current_attempt(self) -> PuzzleAttempt:
        """The attempt of the role that is displayed."""
        return self.attempts[self.role_index]

    @property
    def environment_name(self) -> str:
        return progress.STORE_SCOPE

    def get_default_setup(self) -> dict[str, Any]:
        return {"puzzle": progress.get_next_key(self.store.get_best_scores(self.environment_name))}

    def create_participants(self) -> Sequence[Participant]:
        return (Human(),)

    def reset(self) -> None:
        self.puzzle = find_puzzle(self.log.setup["puzzle"])
        self.bests = self.store.get_best_scores(self.environment_name)
        self.pieces: list[Piece] = []
        self.attempt_count = self.hint_count = 0
        self.cursor, self.selected_piece_type = self.puzzle.maze.start, self.puzzle.piece_types[0]
        self.is_awaiting_direction = False
        """Whether the next direction key places a demonstration step."""
        self.judges, self.role_index = _get_cached_judges(self.puzzle.key), 0
        self._finished_attempts: list[PuzzleAttempt] = []
        self._reset_attempts()
        for judge in self.judges:
            self.jobs.submit_background(judge.compile_kernel)

    def _reset_attempts(self) -> None:
        self.jobs.cancel_queries()
        self.attempts = [
            judge.create_attempt(self.pieces, self.puzzle.seed, compiled=False)
            for judge in self.judges
        ]
        self.last_update = self.current_attempt.update
        self.has_started, self.rejection_message = False, ""
        self.is_judging = self._should_skip = False

    def apply_move(self, move: Any) -> None:
        """Apply `move`, ignoring an invalid piece: the log may predate the puzzle's map."""
        move_type = move[0]
        if move_type == PUT:
            with suppress(UsageError):
                self.puzzle.validate_pieces(pieces := self._get_pieces_with(Piece(*move[1:])))
                self.pieces = pieces
        elif move_type == TAKE:
            self.pieces = [piece for piece in self.pieces if piece != Piece(*move[1:])]
        self.attempt_count += move_type == TRY
        self.hint_count += move_type == HINT
        if move_type != FAILED:
            self._reset_attempts()

    def advance_game(self) -> None:
        """Judge the attempt that the last logged move began."""
        if self.log.moves[-1:] == [[TRY]]:
            self.has_started = self.is_judging = True
            self.jobs.submit_query(
                partial(_compute_verdicts, self.judges, [*self.pieces]), self._start_playback
            )

    # Piece placement

    def _get_pieces_with(self, piece: Piece) -> list[Piece]:
        """Return the pieces after adding `piece`.

        A cell holds one tile, but may hold several demonstration steps.
        """

        def is_replaced(other: Piece) -> bool:
            if other.state == piece.state:
                return other == piece or other.piece_type not in DIRECTIONS
            return other.piece_type == piece.piece_type and piece.piece_type in UNIQUE_PIECE_TYPES

        return [*(other for other in self.pieces if not is_replaced(other)), piece]

    def toggle_piece(self, piece_type: str) -> None:
        """Place a piece of `piece_type` at the cursor, or remove it if it is already there."""
        piece, self.selected_piece_type, self.rejection_message, self.is_awaiting_direction = (
            Piece(piece_type, self.cursor),
            piece_type,
            "",
            False,
        )
        if piece in self.pieces:
            self.record_move([TAKE, *piece])
            return
        try:
            self.puzzle.validate_pieces(self._get_pieces_with(piece))
        except UsageError as error:
            self.rejection_message = f"No: {error}."
        else:
            self.record_move([PUT, *piece])

    def handle_direction(self, direction: str) -> None:
        if not self.log.finished:
            self.rejection_message = ""
            if self.is_awaiting_direction:
                self.toggle_piece(direction)
            else:
                self.cursor = self.puzzle.maze.get_adjacent_state(
                    self.cursor, DIRECTIONS.index(direction)
                )

    def select_cell(self, state: int, *, is_drag: bool, is_erasing: bool) -> None:
        """Handle a click or drag on `state`.

        A demonstration step takes two adjacent cells, clicked or dragged.
        """
        if self.log.finished:
            return
        direction_by_neighbour = {
            self.puzzle.maze.get_adjacent_state(self.cursor, action): direction
            for action, direction in enumerate(DIRECTIONS)
        }
        if (
            self.is_awaiting_direction
            and state != self.cursor
            and state in direction_by_neighbour
            and not is_erasing
        ):
            self.toggle_piece(direction_by_neighbour[state])
        elif not is_drag:
            self.cursor, self.is_awaiting_direction = state, False
            (self._clear_cell if is_erasing else self._activate_cell)()

    def _activate_cell(self) -> None:
        if self.puzzle.kind == "teach":
            self.is_awaiting_direction, self.rejection_message = not self.is_awaiting_direction, ""
        else:
            self.toggle_piece(self.selected_piece_type)

    def _clear_cell(self) -> None:
        for piece in [other for other in self.pieces if other.state == self.cursor]:
            self.record_move([TAKE, *piece])

    def get_hint_callback(self) -> Callable[[], None] | None:
        return partial(self.record_move, [HINT]) if self.hint_count < self.puzzle.par else None

    @property
    def hinted_pieces(self) -> tuple[Piece, ...]:
        return self.puzzle.solution[: self.hint_count]

    def get_commands(self) -> Iterator[Command]:
        puzzle = self.puzzle
        if self.log.finished:
            open_next = partial(progress.create_next_request, self.bests, puzzle.key)
            yield Command("enter", "next", open_next, allows_repeat=False)
            yield Command(
                "n", "again", partial(progress.create_open_request, puzzle.key), "play it again"
            )
            if progress.is_daily(puzzle.key):
                yield Command(
                    "y", "copy", partial(ShareRequest, self.share_text), "copy a line for a friend"
                )
        else:
            if self.is_running:
                yield Command(
                    "enter", "skip", self._skip_animation, "skip to the end", allows_repeat=False
                )
            else:
                start_attempt = partial(self.play_move, [TRY])
                yield Command("enter", "try", start_attempt, "set it going", allows_repeat=False)
            yield from self._iter_placement_commands()
        if len(self.attempts) > 1 and not self.is_running:
            other_name = self.attempts[self.role_index - 1].puzzle.name
            yield Command("r", other_name, self._show_next_role, "show the other learner")
        menu = partial(progress.build_menu_options, self.store, puzzle.key)
        yield Command("b", "puzzles", partial(MenuRequest, "Puzzles", menu), "choose a puzzle")
        yield Command("o", "", partial(NotifyRequest, "A puzzle's learner keeps its settings."))
        yield from super().get_commands()

    def _iter_placement_commands(self) -> Iterator[Command]:
        is_teach_puzzle = self.puzzle.kind == "teach"
        description = (
            "then an arrow: show it that step"
            if is_teach_puzzle
            else "place a piece, or take it back"
        )
        yield Command(
            "space", "show" if is_teach_puzzle else "place", self._activate_cell, description
        )
        for number, piece_type in enumerate(() if is_teach_puzzle else self.puzzle.piece_types, 1):
            yield Command(
                str(number), "", partial(self.toggle_piece, piece_type), f"place: {piece_type}"
            )
        yield Command("backspace,delete", "", self._clear_cell, "clear the cell")
        if self.pieces:
            undo = partial(self.record_move, [TAKE, *self.pieces[-1]])
            yield Command("u", "undo", undo, "take back the last piece")
        if self.is_awaiting_direction:
            yield Command("escape", "cancel", self._activate_cell)

    # Attempt playback

    def _show_next_role(self) -> None:
        self.role_index = (self.role_index + 1) % len(self.attempts)

    def _start_playback(self, verdicts: Sequence[Verdict]) -> None:
        """Replay, for each role, a seed whose result is the verdict."""
        self.attempts = [
            judge.create_attempt(self.pieces, verdict.seed)
            for judge, verdict in zip(self.judges, verdicts, strict=True)
        ]
        self.is_judging, self.role_index = False, 0
        self._frames = _iter_frames(self.attempts)
        if self._should_skip:
            self._skip_animation()

    @property
    def is_running(self) -> bool:
        return self.has_started and not all(attempt.is_finished for attempt in self.attempts)

    def get_tick_interval(self) -> float | None:
        return FRAME_SECONDS if self.is_running and not self.is_judging else None

    def tick(self) -> None:
        if self.get_tick_interval():
            self.role_index = next(self._frames)
            self.last_update = self.current_attempt.update
            if not self.is_running:
                self._finish_attempt()

    def _skip_animation(self) -> None:
        self._should_skip = True
        while self.get_tick_interval():
            self.tick()

    def _finish_attempt(self) -> None:
        self._finished_attempts = self.attempts
        results = [attempt.is_solved for attempt in self.attempts]
        if not all(results):
            self.role_index = results.index(False)
            self.record_move([FAILED])
            return
        self.finish_game(None, self.star_count, {self.puzzle.key: self.star_count})
        self.bests = self.store.get_best_scores(self.environment_name)

    @property
    def star_count(self) -> int:
        return self.puzzle.count_stars(len(self.pieces)) * self.log.rated

    @property
    def share_text(self) -> str:
        return progress.format_share_text(
            self.puzzle, self.star_count, len(self.pieces), self.attempt_count, self.bests
        )

    @property
    def policy_view(self) -> PolicyView:
        """The displayed policy. That of the last practice stays while only late pieces change."""
        attempt = self.current_attempt
        if self.puzzle.late and self._finished_attempts and not self.has_started:
            finished_attempt = self._finished_attempts[self.role_index]
            if finished_attempt.practice_maze == attempt.practice_maze:
                return PolicyView(finished_attempt.practice_learner)
        return PolicyView(attempt.learner)

    def build_scene(self) -> Scene:
        attempt, puzzle = self.current_attempt, self.puzzle
        maze, policy_view, steps = attempt.maze, self.policy_view, attempt.runner.steps
        if self.is_running and attempt.is_training:
            maze = attempt.practice_maze
        marks: dict[int, Mark] = {}
        if puzzle.kind == "teach" and not self.has_started:
            zero_value_states = np.flatnonzero(
                attempt.learner.visits.any(axis=1) & ~attempt.learner.q.any(axis=1)
            )
            marks = dict.fromkeys(zero_value_states.tolist(), AGENT_STEP_MARK)
        if (attempt.is_finished and not puzzle.aim.chance) or not self.should_show_values:
            marks |= mark_visited_states(steps, AGENT_STEP_MARK._replace(glyph="•"))
        marks |= mark_objective_states(puzzle)
        marks |= {state: Mark("?", "goal") for _, state in self.hinted_pieces}
        for number, (piece_type, state) in enumerate(self.pieces, 1):
            if piece_type in DIRECTIONS:
                marks[state] = Mark(f"{number}{ARROWS[DIRECTIONS.index(piece_type)]}", "you")
            elif piece_type == "wall" and maze.cells[state] == WALL:
                marks[state] = Mark("▓", "you")
        sprite = Sprite.from_steps(maze, steps, "rival", self.agent_name)
        if attempt.is_training and attempt.training_step_count:
            sprite = sprite._replace(state=attempt.learner.current_state or 0)
        return Scene(
            maze,
            sprite.state if self.is_running else self.cursor,
            [sprite] if self.has_started and not self.is_judging else [],
            policy_view if self.should_show_values else None,
            trace_greedy_route(maze, policy_view),
            marks,
            None if self.is_running or self.log.finished else self.cursor,
        )
